"""What an image's name says of what is in it."""

from __future__ import annotations

from containerize.syntax.patterns import pattern

CUDA_IMAGE = pattern(r"nvcr\.io/|cuda|cu1\d\d|[-:]gpu|vllm-openai|sglang|text-\w+-inference")
# Frameworks and engines in their builds for CUDA. NVIDIA's registry also has clients, web servers and bases.
_GPU_FRAMEWORK_IMAGE = pattern(
    r"nvcr\.io/(nim/|nvidia/(pytorch|tensorflow|tritonserver|mxnet|jax|paddlepaddle|dgl|pyg|nemo[:@]"
    r"|vllm|deepstream|isaac-|clara|modulus|physicsnemo|merlin|tao|rapidsai|morpheus|riva/riva-speech))"
    r"|(^|/)((axolotlai|winglian)/axolotl|unsloth/unsloth|hiyouga/llamafactory|verlai/verl|openmmlab/lmdeploy)"
    r"|(^|/)(pytorch/pytorch(:|$)|rapidsai/(base|notebooks|rapidsai)|vllm/vllm-openai|lmsysorg/sglang)"
    r"|(^|/)(horovod/horovod|cupy/cupy|projectmonai/monai)(:|$)"
)
_CUDA_TOOLKIT_IMAGE = pattern(
    r"(?<![a-z])(cuda|cudnn|cu1\d\d)|l4t-|tensorrt|nvidia/(opencl|opengl|vulkan)|:(.*-)?nvidia|-nvidia([:@]|$)"
)
_SERVER_WITHOUT_NCCL = pattern(r"(torchserve|tensorflow/serving|ollama|localai)\Z|llama.?cpp")
_ROCM_IMAGE = pattern(r"(?<![a-z])rocm(?![a-z])")
_GPU_MONITOR = pattern(r"exporter|monitor|nvtop|nvitop|gpustat|smi$")
# Inference engines that spread a model over GPUs.
ENGINE_IMAGE = pattern(r"vllm/vllm-openai|lmsysorg/sglang|rocm/(vllm|sgl)|(trtllm|vllm)-python-py3")
# NVIDIA's instructions for each of these give --shm-size or --ipc=host.
NIM_IMAGE = pattern(r"nvcr\.io/nim/")
_NIM_FOR_TEXT = pattern(
    r"nvcr\.io/nim/(?!.*(embed|rerank|vision|-vl\b)).*(llama|mi[sx]tral|qwen|gemma|phi-|deepseek|gpt-oss)"
)
NVIDIA_TRAINING_IMAGE = pattern(
    r"nvcr\.io/nvidia/(pytorch|tensorflow|mxnet|jax|paddlepaddle|dgl|pyg|nemo(-[a-z]+)?|clara-train-sdk"
    r"|clara/(bionemo|monai)[\w-]*|(modulus|physicsnemo|merlin|tao|tensorrt-llm)/[\w-]+):"
)
# AMD's instructions give both for these.
AMD_TRAINING_IMAGE = pattern(r"(^|/)rocm/(pytorch(-training)?|megatron-lm|primus)(:|$)")

_PUBLISHERS = tuple(
    "nvcr.io/nvidia/ nvcr.io/nim/ nvidia/ tensorflow/ vllm/ lmsysorg/ ollama/ rayproject/ rocm/ jupyter/ "
    "pytorch/pytorch- horovod/ bitnami/ grafana/ prom/ minio/ ghcr.io/huggingface/text- "
    "registry.k8s.io/".split()
)
_OFFICIAL_IMAGES = frozenset(
    "alpine bash busybox caddy centos debian docker elasticsearch fedora gcc golang hello-world httpd "
    "mariadb memcached mongo mysql neo4j nginx node postgres python rabbitmq redis registry rockylinux rust "
    "traefik ubuntu pytorch/pytorch".split()
)
# Jetson Linux was called L4T, and its releases are numbered r32.7.1, r36.4.0 and so on.
_JETSON = pattern(r"(?<![a-z])(l4t|jetson|jetpack)|[:-]r3\d\.\d+\.\d")
# "input" contains "npu", and names no hardware.
_OTHER_HARDWARE = pattern(
    r"(?i)cpu|rocm|xpu|intel(?!l)|gaudi|hpu|neuron|(?<!ou)tpu|(?<!i)npu|npu(?!t)|ascend|openvino|(?<!bare)metal"
    r"|no[-_]?(gpu|cuda)|xeon|codespace|\bbinder\b"
)
_VERSION_OF_CUDA = pattern(r"nvidia/cuda|cuda[-_:]?(\d|\$)")
_GPU_VARIANT = pattern(r"(?i)(?<![a-z])(?<!no-)(?<!no_)(gpu|cuda)(?![a-z])")
# What manages or watches GPUs, and runs on none.
_GPU_TOOL = pattern(
    r"(?i)gpu[-_.]?(operator|optimi[sz]er|schedul|manager|admission|controller|autoscal|dashboard|monitor)"
)


def is_published(image: str) -> bool:
    """Whether it is a well-known image of someone else's, which holds none of the project's files."""
    name = image.removeprefix("docker.io/").removeprefix("library/")
    return name.startswith(_PUBLISHERS) or repository(name) in _OFFICIAL_IMAGES


def is_pytorch(image: str) -> bool:
    return repository(image).endswith("/pytorch")


def is_base_for_work(image: str) -> bool:
    """Whether it is a published image with no program of its own, in which people install theirs."""
    return repository(image).rpartition("/")[2] in ("cuda", "cudagl", "python", "tensorflow", "ubuntu")


def cannot_run_cuda(image: str) -> bool:
    """NVIDIA's libraries need glibc. Such an image stands in for a job when a scheduler is tried out."""
    return repository(image).rpartition("/")[2] in ("busybox", "alpine", "pause")


def serves_without_nccl(image: str) -> bool:
    """These servers put a whole model on each GPU, or split it within one process."""
    return bool(_SERVER_WITHOUT_NCCL.search(repository(image)))


def is_nim_for_text(image: str) -> bool:
    """NVIDIA's manual of NIM for LLMs says that one GPU needs no larger /dev/shm."""
    return bool(_NIM_FOR_TEXT.search(image))


def is_for_jetson(image: str) -> bool:
    """A Jetson has one GPU."""
    return bool(_JETSON.search(image))


def repository(image: str) -> str:
    """The name without its tag and digest."""
    folder, slash, name = image.partition("@")[0].rpartition("/")
    return folder + slash + name.partition(":")[0]


def names_gpu_variant(name: str) -> bool:
    """As `app:gpu` and `Dockerfile.cuda` do."""
    return bool(_GPU_VARIANT.search(name)) and not _GPU_TOOL.search(name)


def is_gpu_variant(image: str) -> bool:
    """A version of CUDA does not count: that is how bases are named, in which people also build and test."""
    tag = image.removeprefix(repository(image))
    return names_gpu_variant(_VERSION_OF_CUDA.sub("", image)) or "nvidia" in tag


def brings_cuda(image: str) -> bool:
    kinds = (_CUDA_TOOLKIT_IMAGE, _GPU_FRAMEWORK_IMAGE, NVIDIA_TRAINING_IMAGE)
    has_cuda = any(kind.search(image) for kind in kinds)
    return (has_cuda or names_gpu_variant(image)) and not is_client(image)


def brings_rocm(image: str) -> bool:
    return bool(_ROCM_IMAGE.search(image))


def only_watches_gpus(image: str) -> bool:
    return bool(_GPU_MONITOR.search(repository(image)))


def is_plain_system(image: str) -> bool:
    """Such an image has no CUDA, and sets none of the variables that NVIDIA's runtime reads."""
    return repository(image.removeprefix("docker.io/")) in (
        "ubuntu",
        "debian",
        "python",
        "fedora",
        "rockylinux",
    )


def is_client(image: str) -> bool:
    """Such as Triton's SDK. It has the libraries of a GPU, and sends its work to a server."""
    return image.endswith("-sdk") or "client" in image


def names_other_hardware(name: str) -> bool:
    return bool(_OTHER_HARDWARE.search(name))
