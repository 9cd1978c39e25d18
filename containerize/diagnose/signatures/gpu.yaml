# Which GPUs the container has.
problems:
  toolkit-missing:
    cause: gpu-runtime
    blame: true
    summary: The engine has no way to hand out GPUs. The NVIDIA Container Toolkit is not installed, or not registered with it.
    steps:
      - Install nvidia-container-toolkit on the host, run `sudo nvidia-ctk runtime configure --runtime=docker`, and restart the engine.
      - Check with `docker run --rm --gpus all ubuntu nvidia-smi`.
    signs:
      - {weight: proof, text: "could not select device driver", unless: "driver\\W+cdi", source: "moby/moby daemon/errors.go"}
      - {weight: proof, text: ["Unknown runtime specified", "unknown or invalid runtime name"], source: "moby/moby"}
      - {weight: proof, text: "failed to discover GPU vendor from CDI", source: "moby/moby daemon/devices_amd_linux.go"}
      - {weight: proof, text: ["no runtime for ", "RuntimeClass "], after: "\\W+nvidia\\W+(is configured|not found)", source: "containerd and the Kubernetes API server (partly from memory)"}
      - {weight: proof, text: ["nvidia-container-runtime", "nvidia-container-toolkit", "nvidia-container-cli", "nvidia-cdi-hook", "nvidia-ctk"], after: "[\\w-]*\\W+(executable file not found|no such file)", source: "Go, os/exec (partly from memory)"}
      - {weight: proof, text: ["Incompatible strategy detected", "Detected non-NVML platform", "did you configure the NVIDIA Container Toolkit"], source: "NVIDIA/k8s-device-plugin (partly from memory)"}

  cdi-missing:
    cause: gpu-runtime
    blame: true
    summary: The spec names a CDI device that the engine cannot find.
    steps:
      - Run `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`, also after every MIG or driver change, and compare with `nvidia-ctk cdi list`.
      - Docker has CDI from version 25. With an older one, use `--gpus`.
    signs:
      - {weight: proof, text: ["unresolvable CDI devices", "CDI device injection failed", "failed to inject CDI devices"], source: "NVIDIA/nvidia-container-toolkit"}
      - {weight: proof, text: "could not select device driver", after: "\\W+cdi", source: "moby/moby daemon/errors.go"}
      - {weight: proof, text: ["setting up CDI devices", "failed to stat CDI host device", "stat nvidia.com/"], source: "Podman and the CDI library (from a report)"}

  toolkit-failed:
    cause: gpu-runtime
    blame: true
    summary: The NVIDIA Container Toolkit failed while it set the container up.
    confirm: run `docker run --rm --gpus all ubuntu nvidia-smi`. If that fails too, the host is at fault and not this image.
    steps:
      - Run `nvidia-smi` and `nvidia-container-cli info` on the host. Docker's snap package cannot reach the host's driver.
      - If the message says that a file exists, the image carries driver libraries of its own. Rebuild it without them.
    steps_if:
      jetson:
        - On a Jetson, start the container with `--runtime=nvidia`, from an image built for the host's JetPack release.
      wsl:
        - Upgrade Docker Desktop, the toolkit and the Windows driver, and install no driver inside WSL. Docker Desktop for Linux cannot reach the host's driver.
        - If the message says that a file exists, the image carries driver libraries of its own. Rebuild it without them.
    signs:
      - {weight: likely, text: "nvidia-container-cli", after: "(\\.real)?: (initialization|mount|ldcache|container|detection|permission) error", source: "NVIDIA/libnvidia-container src/cli/configure.c (from a report)"}
      - {weight: likely, text: ["unsupported capabilities found in", "unknown driver capability"], source: "NVIDIA/nvidia-container-toolkit"}
      - {weight: suspect, text: ["error running hook #", "error running prestart hook", "error running createContainer hook"], after: ".*(nvidia|auto-detected mode)", source: "opencontainers/runc libcontainer/configs/config.go (partly from memory)"}
      - {weight: likely, text: "while adding custom device", after: "\\W+/dev/nvidia", source: "moby/moby (from memory)"}
      - {weight: suspect, text: "Allocate failed due to", source: "kubernetes/kubernetes (from a report)"}
      - {weight: suspect, text: "OS call failed or operation not supported on this OS", source: "CUDA, cudaGetErrorString"}
      - {weight: suspect, text: "Could not find real path of /sys/class/pci_bus", source: "NVIDIA/nccl, in old versions (from a report)"}
      - {weight: likely, text: ["no healthy devices present", "cannot allocate unhealthy devices", "cannot allocate unregistered device"], source: "kubernetes/kubernetes, the device manager (from memory)"}
      - {weight: suspect, text: "nvidia.sh exited with return code", source: "NVIDIA/enroot (from memory)"}
      - {weight: likely, text: "MPS client failed to connect", source: "CUDA, cudaGetErrorString"}
      - {weight: likely, text: "named symbol not found", near: "cuInit|cudaGetDeviceCount|DriverError", source: "CUDA, cudaGetErrorString"}
      - {weight: suspect, text: ["nvmlDeviceGetHandleByIndex(", "nvmlDeviceGetCudaComputeCapability(", "nvmlDeviceGetP2PStatus("], after: ".{0,40}failed", without: mig, source: NVIDIA/nccl}

  gpu-not-granted:
    cause: gpu-runtime
    blame: true
    summary: The container has no GPU. It was started without one, or the runtime did not bring the driver in.
    confirm: run `nvidia-smi -L` on the host and in the container, and `echo $CUDA_VISIBLE_DEVICES` in the container.
    steps:
      - "Grant GPUs: `--gpus all` for Docker, a device reservation in Compose, `nvidia.com/gpu` in a pod's limits, `--gres=gpu:N` with `--nv` under Slurm and Apptainer."
      - Leave CUDA_VISIBLE_DEVICES unset. Inside the container, GPUs are numbered from 0.
    steps_if:
      rocm:
        - For an AMD GPU, pass `--device /dev/kfd --device /dev/dri --group-add video`, and check `rocminfo` in the container. A card that ROCm does not list needs HSA_OVERRIDE_GFX_VERSION.
      jetson:
        - On a Jetson, start the container with `--runtime=nvidia`, from an image built for the host's JetPack release.
    becomes: {no-driver: gpu-not-granted, mig: mig-slice-missing, visible-devices-offset: gpus-hidden}
    signs:
      - {weight: omen, leads: true, lasting: true, text: "The NVIDIA Driver was not detected", source: "NGC and CUDA images, start-up banner (from a report)"}
      - {weight: likely, text: ["Found no NVIDIA driver on your system", "No CUDA GPUs are available", "only supported with GPUs, no GPUs found"], source: "pytorch/pytorch"}
      - {weight: likely, text: ["no CUDA-capable device is detected", "CUDA_ERROR_NO_DEVICE", "cudaErrorNoDevice"], unless_above: "cuInit:? ?\\w*:? ?$", source: "CUDA, cudaGetErrorString (partly from memory)"}
      - {weight: likely, text: "Attempting to deserialize object on a CUDA device", source: "pytorch/pytorch"}
      - {weight: likely, text: ["Failed to infer device type"], source: "vllm-project/vllm vllm/config/device.py"}
      - {weight: likely, text: ["no GPU resources available"], source: "deepspeedai/DeepSpeed deepspeed/launcher/runner.py"}
      - {weight: likely, text: ["No supported gpu backend found", "Torch is not able to use GPU"], source: "Lightning and Stable Diffusion web UI (from a report)"}
      - {weight: likely, text: "nvidia-smi", after: "\\W+(command not found|not found|executable file not found)", source: "the shell, or runc (from a report)"}
      - {weight: likely, text: ["NVML Shared Library Not Found", "could not load NVML library", "couldn't find libnvidia-ml.so"], source: "nvidia-ml-py, pynvml.py (partly from memory)"}
      - {weight: likely, text: ["CUDA is not available", "CUDA not available", "No GPU found", "No GPUs found", "No GPU available", "No CUDA device"], before: "(Error|Exception): .{0,60}", source: "programs that test torch.cuda.is_available()"}
      - {weight: warning, lasting: true, text: ["failed call to cuInit", "/proc/driver/nvidia/version does not exist"], source: "tensorflow/tensorflow"}
      - {weight: warning, text: ["Can't initialize NVML"], source: "pytorch/pytorch torch/cuda/__init__.py"}
      - {weight: warning, text: ["cuda.is_available()", "cuda available"], after: "\\W{1,6}False", source: "programs that print torch.cuda.is_available()"}
      - {weight: warning, text: ["Could not find any nv files on this host", "Could not find any nv libraries on this host"], lasting: true, without: gpu-in-use, source: "Apptainer, --nv (from memory)"}
      - {weight: likely, text: "CUDA driver version is insufficient for CUDA runtime version", needs: no-driver, source: "CUDA, cudaGetErrorString"}
      - {weight: likely, text: "CUDA driver initialization failed, you might not have a CUDA gpu", source: "pytorch/pytorch (from memory)"}
      - {weight: likely, text: ["Error: ", "Exception: "], before: "(?-i:[A-Z]\\w+)", after: ".{0,200}(GPU|cuda\\b|by zero|'Half'|bf16|fp16)", unless: "libcuda", needs: no-gpu, source: "programs that find no GPU"}
      - {weight: likely, text: ["but no GPUs are available", "only 0 Devices available", "No visible GPU devices", "No devices were found", "only found 0 CUDA devices"], source: "Triton server, CUDA's samples, JAX, nvidia-smi and TGI (partly from memory)"}
      - {weight: omen, lasting: true, text: ["no compatible GPUs were discovered", "no usable GPU found", "No GPU/TPU found, falling back to CPU"], source: "Ollama, llama.cpp and JAX (partly from memory)"}
      - {weight: omen, text: ["No platform detected, vLLM is running on UnspecifiedPlatform", "No CUDA runtime is found"], source: "vLLM and PyTorch"}
      - {weight: warning, text: ["GPUs Available", "GPU available", "device_count()", "GPU count"], after: "\\s*[:=]\\s*(0\\b|False|\\[\\])", source: programs that count their GPUs}
      - {weight: likely, text: "0 active drivers (", source: "triton-lang/triton (from memory)"}
      - {weight: likely, text: "Cannot access accelerator device when none is available", source: pytorch/pytorch}
      - {weight: likely, text: ["hipErrorNoDevice", "No HIP GPUs are available", "Error 101: hipErrorInvalidDevice", "no ROCm-capable device", "Unable to open /dev/kfd"], source: "ROCm and PyTorch (partly from memory)"}
      - {weight: omen, text: "libcuda.so not found", source: "bitsandbytes (from memory)"}

  ran-on-the-cpu:
    cause: gpu-runtime
    summary: The program found no GPU that it could use, and went on with the CPU.
    confirm: run `nvidia-smi -L` in the container. If it lists the GPU, the image has a build without CUDA.
    steps:
      - "Grant GPUs: `--gpus all` for Docker, a device reservation in Compose, `nvidia.com/gpu` in a pod's limits, `--gres=gpu:N` with `--nv` under Slurm and Apptainer."
      - If the container has them, install the CUDA build of the framework, for a CUDA that the driver supports.
    signs:
      - {weight: omen, lasting: true, text: "inference compute", after: ".{0,20} library=cpu", source: ollama/ollama}
      - {weight: omen, lasting: true, text: ["cudart init failure: ", "cuda driver library init failure: ", "nvcuda init failure: "], after: "(100|3|34)\\b", without: gpu-in-use, source: "ollama/ollama, with CUDA's numbers for no device and no driver (from a report)"}
      - {weight: warning, lasting: true, text: ["Setting accelerator to CPU", "GPU available: False, used: False", "FP16 is not supported on CPU", "but no accelerator is found", "Failed to create CUDAExecutionProvider", "Falling back to cpu", "fall back to CPU", "not compiled with GPU offload support"], unless: "^fall\\w* back to cpu (for|impl|dec)", without: gpu-in-use, source: "DeepSpeed, Lightning, Whisper, PyTorch, ONNX Runtime, JAX and llama.cpp (partly from memory)"}
      - {weight: omen, lasting: true, text: ["ggml_cuda_init: failed to initialize CUDA", "CUDA initialization: Found no NVIDIA driver", "CUDA initialization: CUDA driver initialization failed"], without: gpu-in-use, source: "llama.cpp and PyTorch (from memory)"}
      - {weight: warning, lasting: true, text: ["cuda.is_available()", "cuda available"], after: "\\W{1,6}False", without: gpu-in-use, source: "programs that print torch.cuda.is_available()"}
      - {weight: warning, lasting: true, text: "Skipping registering GPU devices", without: [gpu-in-use, uses-torch], source: "tensorflow/tensorflow (from memory)"}
      - {weight: warning, lasting: true, text: ["Using device", "Running on", "Training on", "Device set to use", "Use pytorch device"], after: "(_name| device)?:? +['\"]?cpu\\b", without: gpu-in-use, source: programs that name their device}
      - {weight: warning, lasting: true, text: ["CUDA is not available", "CUDA not available", "no GPU detected", "no GPU found", "no GPU available"], near: "\\bcpu\\b", without: gpu-in-use, source: programs that fall back to the CPU}

  graphics-driver-missing:
    cause: gpu-runtime
    blame: true
    summary: The program renders, and finds only Mesa's software device. NVIDIA's EGL or Vulkan driver is not in the container.
    confirm: run `ldconfig -p | grep EGL_nvidia` and `ls /usr/share/glvnd/egl_vendor.d` in the container.
    steps:
      - Set NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics, and install libglvnd with its 10_nvidia.json in the image.
    signs:
      - {weight: likely, text: "EGL devices in total", before: "unable to find .*", source: "mosra/magnum (from a report)"}
      - {weight: suspect, text: ["Cannot initialize a EGL device display", "Cannot initialize a headless EGL display", "eglInitialize() failed", "Failed to initialize EGL", "ErrorIncompatibleDriver"], cleared_by: progress, source: "MuJoCo, dm_control, nvdiffrast and Vulkan (from memory)"}

  driver-libraries-missing:
    cause: gpu-runtime
    blame: true
    summary: The driver's libraries are not in the container. The runtime brings them in; they never come from the image or from pip.
    confirm: run `ldconfig -p | grep libcuda` in the container.
    steps:
      - Grant the container a GPU, and keep both `compute` and `utility` in NVIDIA_DRIVER_CAPABILITIES or Compose's `capabilities`.
      - Video codecs need the `video` capability too, and rendering needs `graphics`. No GPU is there while an image is built.
    signs:
      - {weight: proof, text: ["libcuda.so", "libnvidia-ml.so", "libnvcuvid.so", "libnvidia-encode.so"], after: "(\\.1)?: cannot open shared object", before: "(Error|libraries|failed|WARN)[^;]{0,140}", unless_above: "(nvidia-container-cli|WARNING|dlerror|Warning)(?:(?!Traceback|File \")[^\\n]){0,200}$", source: "glibc, the dynamic loader (partly from memory)"}
      - {weight: warning, text: ["libcuda.so.1: cannot open shared object"], source: "glibc, the dynamic loader (from a report)"}
      - {weight: likely, text: ["Cannot load libcuda.so", "Cannot load libnvcuvid.so", "Cannot load libnvidia-encode.so"], source: "FFmpeg, nv-codec-headers (from memory)"}
      - {weight: likely, text: ["libcuda.so cannot found"], source: "triton-lang/triton third_party/nvidia/backend/driver.py (from memory)"}
      - {weight: likely, text: ["CUDA driver is a stub library"], source: "CUDA, cudaGetErrorString"}
      - {weight: likely, text: "Failed to open libnvidia-ml.so", source: "NVIDIA/nccl src/os/linux.cc"}
      - {weight: omen, leads: true, text: ["libcuda.so.1: file too short", "libnvidia-ml.so.1: file too short"], source: "glibc, the dynamic loader (partly from memory)"}
      - {weight: suspect, text: ["cannot find -lcuda:", "libGLX_nvidia.so.0", "libEGL_nvidia.so.0", "libnvoptix.so", "ERROR_INCOMPATIBLE_DRIVER"], near: "cannot (find|open)|fail", cleared_by: progress, unless_above: "WARN[^\\n]{0,200}$", source: "ld, the dynamic loader and Vulkan (from memory)"}
      - {weight: proof, text: "PTX JIT compiler library not found", source: "CUDA, cudaGetErrorString"}

  gpu-access-lost:
    cause: gpu-runtime
    blame: true
    summary: The container is denied its GPU devices. If it had them before, a systemd reload or a container update on the host took them away.
    confirm: run `nvidia-smi` on the host, where it should work, and in the container, where it should not.
    steps:
      - Restart the container to get them back.
      - To stop it recurring, request the GPUs through CDI, name /dev/nvidia* with `--device`, or move the engine to the cgroupfs driver. Check that `no-cgroups` is false in the toolkit's config.toml.
    signs:
      - {weight: proof, text: "Failed to initialize NVML", after: ": (unknown error|GPU access blocked)", source: "nvidia-smi (from a report)"}
      - {weight: likely, text: ["nvmlInit_v2() failed", "nvmlInit() failed"], unless: mismatch, source: "NVIDIA/nccl src/misc/nvmlwrap.cc (from memory)"}
      - {weight: likely, text: "NVMLError_Unknown", after: ": ", source: "nvidia-ml-py, pynvml.py (from memory)"}

  device-list-unquoted:
    cause: gpu-count
    blame: true
    summary: Docker split the `--gpus` value at its comma, and read the rest as a count. The toolkit is fine.
    steps:
      - "Use both pairs of quotes: `--gpus '\"device=0,1\"'`. In Compose, give `count` or `device_ids`, not both."
    signs:
      - {weight: proof, text: "cannot set both Count and DeviceIDs", source: "moby/moby daemon/devices_nvidia_linux.go"}
      - {weight: proof, text: "--gpus", before: "invalid argument .{1,200} for \\W+", source: "docker/cli opts/gpus.go (from a report)"}

  too-few-gpus:
    cause: gpu-count
    blame: true
    summary: The job asks for a GPU that the container does not have. It runs more processes than it has GPUs, or names a GPU by the host's number.
    confirm: compare `nvidia-smi -L` in the container with the launcher's process count. If it lists MIG devices, a process can use only one of them.
    steps:
      - Grant as many GPUs as the job has processes, or lower `--nproc_per_node` or the parallel size.
      - Inside the container GPUs are numbered from 0. Leave CUDA_VISIBLE_DEVICES unset, and never change it after importing torch.
    becomes: {mig: mig-one-slice-a-process}
    signs:
      - {weight: proof, text: ["invalid device ordinal", "CUDA_ERROR_INVALID_DEVICE:", "cudaErrorInvalidDevice:"], source: "CUDA, cudaGetErrorString (partly from memory)"}
      - {weight: proof, text: "device >= 0 && device < num_gpus", source: "pytorch/pytorch"}
      - {weight: likely, text: "Invalid device id", before: "Error: ", source: "pytorch/pytorch torch/cuda/__init__.py"}
      - {weight: proof, text: "Attempting to deserialize object on CUDA device", after: " \\d+ but", source: "pytorch/pytorch torch/serialization.py (from memory)"}
      - {weight: proof, text: "The number of required GPUs exceeds", before: "Error: ", source: "vllm-project/vllm vllm/executor/ray_utils.py, up to 0.7 (from a report)"}
      - {weight: omen, leads: true, text: "The number of required GPUs exceeds", without: ray-knows-another-address, source: "vllm-project/vllm"}
      - {weight: proof, text: ["larger than the number of available GPUs", "Cannot provide a placement group"], source: "vllm-project/vllm"}
      - {weight: proof, text: ["is greater than the number of available GPUs", "than max local gpu count"], source: "vllm-project/vllm, the executors up to 0.8 (partly from memory)"}
      - {weight: proof, text: "local rank", after: " \\d+ is out of bounds", source: "vllm-project/vllm"}
      - {weight: proof, text: ["But your machine only has"], source: "Lightning-AI/pytorch-lightning, device_parser.py"}
      - {weight: proof, text: "No slot '", after: "\\d+' specified on host", source: "deepspeedai/DeepSpeed deepspeed/launcher/runner.py"}
      - {weight: proof, text: "'visible_device_list' listed an invalid", source: "tensorflow/tensorflow"}
      - {weight: proof, text: "Invalid number of GPUs", after: ": \\d+ requested", source: "NVIDIA/nccl-tests src/common.cu"}
      - {weight: omen, text: "No available node types can fulfill resource request", after: ".{0,80}GPU", unless: "'node:", source: "ray-project/ray ray/autoscaler/v2/event_logger.py"}
      - {weight: likely, text: "Error: list index out of range", above: "(gpus|physical_devices|gpu_ids|device_ids)\\[[^\\n]*rank(?:(?!Traceback|File \").){0,300}$", source: "CPython, where a rank indexes a list of GPUs (from memory)"}
      - {weight: likely, text: "Attempting to start raylet with", source: "ray-project/ray ray/_private/resource_and_label_spec.py"}
      - {weight: likely, text: ["not enough GPUs", "insufficient GPUs", "insufficient CUDA devices", "GPUs, but only", "GPUs but only", "GPUs are available, but"], before: "Error: .{0,100}", source: "programs that count their GPUs"}
      - {weight: likely, text: "Invalid CUDA '", source: "ultralytics, select_device"}
      - {weight: proof, text: "NotEnoughCUDADevices", unless: "found 0", source: "huggingface/text-generation-inference (from memory)"}
      - {weight: likely, text: ["is less than total desired GPUs", "invalid or unsupported gpu id", "Devices available, "], unless_above: "only 0 $", in_error: true, source: "verl, Triton server and CUDA's samples (from memory)"}
      - {weight: omen, text: "exceeds available GPUs", without: ray-knows-another-address, source: "vllm-project/vllm, which also prints it at every start on several nodes"}
      - {weight: warning, text: "Waiting for creating a placement group", source: vllm-project/vllm}
      - {weight: warning, text: "resource request cannot be scheduled right now", after: ".{0,60}GPU", source: "ray-project/ray (from memory)"}
      - {weight: likely, text: "Ray does not allocate any GPUs on the driver node", source: "vllm-project/vllm (from a report)"}
      - {weight: proof, text: "You requested gpu: ", source: Lightning-AI/pytorch-lightning}
      - {weight: likely, text: "AssertionError", above: "assert [^\\n]{0,80}(<=? ?[\\w.]*device_count\\(\\)|device_count\\(\\) ?[>=]=? ?(?![01]\\b)\\w)(?:(?!Traceback|File \").){0,200}$", source: "programs that assert on torch.cuda.device_count()"}
      - {weight: likely, text: "but available devices are", before: "/device:GPU:\\d+ ", after: ".*device:GPU:0", source: "tensorflow/tensorflow (from memory)"}

  gpus-hidden:
    cause: gpu-count
    blame: true
    summary: CUDA sees no GPU, and CUDA_VISIBLE_DEVICES is empty or holds the host's numbers. Inside the container GPUs are numbered from 0.
    confirm: run `env -u CUDA_VISIBLE_DEVICES python -c "import torch; print(torch.cuda.device_count())"` in the container.
    steps:
      - Choose GPUs with `--gpus` or `device_ids` alone, and leave CUDA_VISIBLE_DEVICES unset.

  gpu-shared-by-ranks:
    cause: gpu-count
    blame: true
    summary: Two ranks are on the same GPU, which NCCL refuses. There are more ranks than GPUs, or the script does not pick a GPU for each.
    steps:
      - Compare `nvidia-smi -L` in the container with the process count, and grant one GPU a rank.
      - If they agree, call `torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))` before the first collective. MIG slices of one card count as one GPU.
    becomes: {mig: mig-under-nccl}
    signs:
      - {weight: proof, text: ["Duplicate GPU detected", "Multiple Ranks are using the same GPU", "Multiple ranks detected using the same GPU"], source: "NVIDIA/nccl"}

  no-such-device:
    cause: gpu-count
    blame: true
    summary: The spec asks for a GPU that this host does not have.
    steps:
      - Compare the indices, UUIDs or count in the spec with `nvidia-smi -L` on the host.
    signs:
      - {weight: proof, text: "device error: ", after: ".{0,90}unknown device", source: "NVIDIA/libnvidia-container src/cli/configure.c (from a report)"}

  gpus-unschedulable:
    cause: gpu-count
    summary: The scheduler has no node with as many free GPUs as the job asks for.
    confirm: compare the request with `kubectl describe nodes`, or with `sinfo -o "%N %G"`.
    steps:
      - Ask for fewer GPUs in each pod or task, or wait for other jobs to end. If nodes show no GPUs at all, check the NVIDIA device plugin.
    becomes: {mig: mig-slice-missing}
    signs:
      - {weight: likely, text: "Insufficient nvidia.com/gpu", cleared_by: [started, progress], source: "kubernetes/kubernetes pkg/scheduler/framework/plugins/noderesources/fit.go (from a report)"}
      - {weight: likely, text: "requested number of devices unavailable", source: "kubernetes/kubernetes"}
      - {weight: proof, text: "nvidia.com/gpu", after: " limit\\b", before: "must be equal to ", source: "kubernetes/kubernetes pkg/apis/core/validation/validation.go (from a report)"}
      - {weight: likely, text: "Invalid generic resource (gres) specification", source: "SchedMD/slurm src/common/slurm_errno.c"}
      - {weight: likely, text: "exceeded quota", after: ".*nvidia\\.com/gpu", source: "kubernetes/kubernetes, resource quotas (from memory)"}
      - {weight: likely, text: ["QOSMaxGRES", "AssocGrpGRES", "QOSGrpGRES", "AssocMaxGRES"], source: SchedMD/slurm}
      - {weight: suspect, text: "Requested node configuration is not available", above: "gres|gpus", source: SchedMD/slurm}

  mig-one-slice-a-process:
    cause: mig
    blame: true
    summary: The job treats MIG slices as separate GPUs, but a CUDA process sees only one slice, as device 0.
    confirm: run `python -c "import torch; torch.zeros(1, device='cuda:1')"` in the container. It fails although `nvidia-smi -L` lists several slices.
    steps: &one-slice-each
      - Prefer one larger slice, or whole GPUs.
      - Otherwise run one container for each slice, each using device 0, and join them with gloo. `containerize gen --profile auto` writes that.

  mig-under-nccl:
    cause: mig
    blame: true
    summary: The ranks are on MIG slices of one card. Those share a bus id, so NCCL takes them for one GPU and refuses. Its support for MIG starts, as an experiment, in 2.31.
    steps: *one-slice-each

  mig-name-refused:
    cause: mig
    blame: true
    summary: The program expects whole GPUs with numbers, and was given a MIG slice.
    confirm: run the same container on a whole GPU.
    steps:
      - Give the slice to the container itself (`--gpus device=MIG-...` or the pod's resource), and leave CUDA_VISIBLE_DEVICES unset.
      - If it still fails, upgrade the program. NVML refuses queries about a card in MIG mode.
    signs:
      - {weight: proof, text: "invalid literal for int() with base 10: ", after: "\\W{1,3}MIG-", source: "CPython, int()"}
      - {weight: likely, text: ["NVMLError_NoPermission", "NVMLError_NotSupported", "NVMLError_InvalidArgument", "NVMLError_NotFound"], after: ": ", needs: mig, source: "nvidia-ml-py, pynvml.py (from memory)"}
      - {weight: suspect, text: "Insufficient Permissions", before: "(failed|error)[^|]{0,120}", needs: mig, source: "NVML, nvmlErrorString"}
      - {weight: likely, text: ["nvmlDeviceGetHandleByPciBusId", "nvmlDeviceGetHandleByUUID", "nvmlDeviceGetP2PStatus", "nvmlDeviceGetMemoryInfo"], after: ".{0,30}failed", needs: mig, source: "NVIDIA/nccl, and other callers of NVML"}

  mig-slice-missing:
    cause: mig
    blame: true
    summary: The container got no usable MIG slice. A card in MIG mode runs nothing by itself, and a slice's UUID changes whenever it is made anew.
    confirm: run `nvidia-smi -L` on the host and in the container. Each should list a MIG device under the GPU.
    steps:
      - Name a slice that exists, by its UUID or as `0:0`. Create one with `sudo nvidia-smi mig -cgi PROFILE -C`, or turn MIG off.
      - In Kubernetes, ask for `nvidia.com/mig-PROFILE` under the mixed strategy and `nvidia.com/gpu` under single.
    signs:
      - {weight: proof, text: "device error: ", after: "(MIG-|\\d+:\\d).{0,90}unknown device", needs: no-such-device, source: "NVIDIA/libnvidia-container src/cli/configure.c (from a report)"}
      - {weight: likely, text: "Insufficient nvidia.com/mig-", cleared_by: [started, progress], source: "kubernetes/kubernetes pkg/scheduler/framework/plugins/noderesources/fit.go (from memory)"}
      - {weight: omen, leads: true, text: "No MIG devices found", source: "nvidia-smi (from memory)"}
      - {weight: likely, text: "nvidia.com/mig-", before: "(request for|Resource:|devices unavailable for) \\W?", source: "NVIDIA/k8s-device-plugin and the kubelet (from memory)"}

facts:
  gpu-in-use:
    - {text: ["cuda:", "device: cuda", "Using cuda", "GPU available: True", "library=cuda", "NCCL version", "Created device /job", "ds_accelerator to cuda", "detected platform cuda", "CUDA out of memory"], unless: "^cuda:(?!\\d)"}
  uses-torch:
    - {text: ["-packages/torch", "-packages/transformers", "checkpoint shards", "'grad_norm'"]}
  rocm:
    - {text: ["hipError", "HIP GPUs", "/dev/kfd", "ROCm-capable", "hipGetDeviceCount"]}
  mig:
    - {text: "mig", before: "^|\\W", after: "[ -](\\dc\\.)?\\dg\\.\\d+gb|-(GPU-)?[0-9a-f]{4}"}
    - {text: " mig", after: "(?<=(?-i:MIG))\\b", unless: "^ mig(\\W+M\\b| mode(?!\\W{0,3}(is )?enabled)| device\\s*:|.{0,24}(disabled|N/A|off\\b|not |strategy)|\\s*\\|)"}
    - {text: "MIG devices:"}
    - {text: "Enabled", above: "MIG Mode\\s[^\\n]{0,80}\\n?[^\\n]{0,80}Current\\s*: $"}
  no-driver:
    - {text: &no-driver ["The NVIDIA Driver was not detected", "Found no NVIDIA driver", "libcuda.so.1: cannot open"]}
    - {text: "nvidia-smi", after: "\\W+(command )?not found"}
  no-gpu:
    - {text: *no-driver}
    - {text: ["failed call to cuInit", "Setting accelerator to CPU", "running on UnspecifiedPlatform"]}
    - {text: ["cuda.is_available()", "cuda available", "GPU available"], after: "\\W{1,6}False"}
  visible-devices-offset:
    - {text: "CUDA_VISIBLE_DEVICES", after: "\\s*[=:]\\s*([\"']?[1-9]|\"\"|''|$)"}
  started:
    - {text: ["Successfully assigned", "Started container"]}
