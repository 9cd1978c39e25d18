"""Paths, resource names and ports that specs share, whatever their format."""

SHM_PATH = "/dev/shm"
RDMA_DEVICES = "/dev/infiniband"  # EFA's are there too
GPU_RESOURCE = "nvidia.com/gpu"
SLICE_RESOURCE_PREFIX = "nvidia.com/mig-"
TORCH_PORT = "29500"
LOOPBACK_ADDRESSES = frozenset(("localhost", "127.0.0.1", "0.0.0.0", "::1"))
DRIVER_CAPABILITIES = ("compute", "utility", "video", "graphics", "display", "compat32", "ngx")
NO_AMD_GPU = '"No HIP GPUs are available"'  # as PyTorch's build for ROCm says it
