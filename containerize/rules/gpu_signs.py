"""What shows that a container with no launcher is meant for a GPU."""

from __future__ import annotations

from itertools import pairwise

from containerize.knowledge.chores import TRAINING
from containerize.knowledge.image_names import (
    ENGINE_IMAGE,
    NVIDIA_TRAINING_IMAGE,
    is_base_for_work,
    is_gpu_variant,
    is_plain_system,
    is_published,
    names_gpu_variant,
    repository,
    serves_without_nccl,
)
from containerize.knowledge.prose import claim_of_gpus
from containerize.model.finding import Label
from containerize.model.resolved import ResolvedWorkload
from containerize.model.source import Span
from containerize.model.tuples import NamedTuple
from containerize.rules.main_work import (
    does_its_main_work,
    is_a_service,
    is_named_for_gpus,
    names_model_work,
    only_helps,
    runs_tests_in_ci,
    takes_any_work,
)
from containerize.rules.questions import (
    avoids_cuda,
    cuda_image,
    cuda_software,
    image_names,
    looks_like_training,
)
from containerize.syntax.patterns import pattern

_GPU_VARIABLE = pattern(
    r"(?i)\w*DEVICE(_TYPE)?=(cuda(:\d)?|gpu)|(\w+_)?(USE|ENABLE)_(GPU|CUDA)=(1|true|yes)|\w*GPU_LAYERS=-?[1-9]\d*"
)
_BUILD_SCRIPT = pattern(r"(^|/)(build|setup|configure|install)\.\w+$")
_PICKS_GPUS = pattern(r"CUDA_VISIBLE_DEVICES=\d[\d,]*")
_FOR_THE_RUNTIME = pattern(
    r"NVIDIA_VISIBLE_DEVICES=(all|\d.*|GPU-.*)|NVIDIA_DRIVER_CAPABILITIES=.*(all|compute).*"
)
_GPU_ARGUMENT = pattern(
    r"(?i)-{0,2}[\w.-]*(device|accelerator)[= ](cuda(:\d)?|gpu)( .*)?"
    r"|--(use[-_])?(gpu|cuda)( -.*| |[= ]true.*)|(-ngl|--(n[-_])?gpu[-_]layers)[= ][1-9].*"
)
_OPTION_ABOUT_GPUS = pattern(r"--(?!no|disable|skip|without)([a-z]+-)*gpus?(-[a-z]+)*(=[1-9].*)?")


class Sign(NamedTuple):
    label: Label
    is_stated: bool  # otherwise the container only has the software for a GPU


def find_sign(resolved: ResolvedWorkload) -> Sign | None:
    """The strongest."""
    workload = resolved.workload
    if workload.gpus.span or resolved.launch.kind not in ("opaque", "shell", "idle") or avoids_cuda(resolved):
        return None
    if stated := _in_program(resolved) or _in_settings(resolved):
        return Sign(stated, is_stated=True)
    if workload.platform.starts_tasks or only_helps(resolved):
        return None
    implied = None
    if does_its_main_work(resolved):
        if stated := _in_introduction(resolved):
            return Sign(stated, is_stated=True)
        implied = _in_names(resolved)
        if not _is_triton(resolved):
            implied = implied or _in_image(resolved) or _in_tuning(resolved)
        implied = implied or _in_other_files(resolved)
    implied = implied or _in_placement(resolved) or _in_service(resolved)
    return Sign(implied, is_stated=False) if implied else None


def _is_triton(resolved: ResolvedWorkload) -> bool:
    """Its one image serves on CPUs too, and its guides enlarge /dev/shm for that as well."""
    images = [image.text for image in image_names(resolved)]
    is_only_a_base = resolved.launch.kind == "shell" and resolved.evidence.base_image is not None
    has_an_engine = any(map(ENGINE_IMAGE.search, images))
    return any("tritonserver" in image for image in images) and not (is_only_a_base or has_an_engine)


def _in_program(resolved: ResolvedWorkload) -> Label | None:
    program = resolved.evidence.program
    if program and program.needs_cuda and resolved.launch.kind == "opaque":
        return Label(program.needs_cuda, "this needs one")
    workload = resolved.workload
    commands = (workload.command, resolved.launch.argv, *workload.execs)
    calls = (words[0].span for words in commands if words and words[0].text == "nvidia-smi")
    probe = resolved.evidence.ungranted.probe or next(calls, None)
    if probe and not _may_fail(probe):
        return Label(probe, "this is there only with a GPU")
    return None


def _may_fail(call: Span) -> bool:
    """As in `nvidia-smi || true` and `if nvidia-smi; then`."""
    source = call.source
    line = source.text[source.line_start(call.start) : source.line_end(call.start)]
    return any(mark in line for mark in ("||", "if ", "/dev/null", "which ", "command -v"))


def _in_settings(resolved: ResolvedWorkload) -> Label | None:
    workload = resolved.workload
    for name, value in workload.env.items():
        entry = f"{name}={value.text}"
        if _GPU_VARIABLE.fullmatch(entry) or (_PICKS_GPUS.fullmatch(entry) and _gpu_software(resolved)):
            return Label(value.span, "this counts on one")
        if _FOR_THE_RUNTIME.fullmatch(entry) and workload.platform.single_host:
            return Label(value.span, "only NVIDIA's runtime reads this")
    scripts = (word.text for word in resolved.launch.argv[:2] if word.text.endswith((".py", ".sh")))
    if any(_BUILD_SCRIPT.search(script) for script in scripts):
        return None  # its --use-cuda says what to compile for
    for word, following in pairwise((*resolved.launch.argv, None)):
        if word and _GPU_ARGUMENT.fullmatch(f"{word.text} {following.text if following else ''}"):
            return Label(word.span, "this counts on one")
    return None


def _in_introduction(resolved: ResolvedWorkload) -> Label | None:
    workload = resolved.workload
    if not workload.span or not workload.platform.is_started_alone or not _may_have_gpu_software(resolved):
        return None
    claim = claim_of_gpus(workload.span.in_file)
    return Label(claim, "it is said to use one") if claim else None


def _in_names(resolved: ResolvedWorkload) -> Label | None:
    workload = resolved.workload
    if variant := _gpu_variant(resolved):
        return Label(variant, "this image is built for GPUs")
    software = _gpu_software(resolved)
    for word in resolved.launch.argv[:3]:
        if names_gpu_variant(word.text) and not word.text.startswith("-") and word.known:
            return Label(word.span, "this is named for GPUs")
    for word in workload.args if software else ():
        if _OPTION_ABOUT_GPUS.fullmatch(word.text):
            return Label(word.span, "this counts on one")
    if runs_tests_in_ci(resolved):
        words = (word for command in workload.execs for word in command)
        if marker := next((word for word in words if word.text in ("gpu", "cuda")), None):
            return Label(marker.span, "these tests are for GPUs")
        software = software or (workload.image or workload).span
    if software and is_named_for_gpus(workload):
        return Label(software, "it is named for GPUs, and this can use one")
    return None


def _in_image(resolved: ResolvedWorkload) -> Label | None:
    """People run all kinds of things in a CUDA image, so something else must show a job."""
    software = _chosen_for_cuda(resolved)
    if not software:
        return None
    program = resolved.evidence.program
    is_the_main_use = _is_the_main_use(resolved)
    if program and program.uses_cuda and (resolved.workload.args or is_the_main_use):
        return Label(program.uses_cuda, "it runs on the CPU instead")
    # People also start the bare toolkit to compile in it.
    is_the_toolkit = repository(resolved.workload.image_name or "").endswith("nvidia/cuda")
    is_given_model_work = names_model_work(resolved) and (resolved.workload.args or is_the_main_use)
    if is_given_model_work or (is_the_main_use and takes_any_work(resolved) and not is_the_toolkit):
        return Label(software, "the image is built on CUDA")
    return None


def _chosen_for_cuda(resolved: ResolvedWorkload) -> Span | None:
    """A package's build for CUDA also runs on a CPU, and often comes with a frozen list of requirements."""
    is_a_gpu_job = looks_like_training(resolved) or resolved.workload.shm.kind in ("sized", "host")
    return cuda_software(resolved) if is_a_gpu_job else cuda_image(resolved)


def _is_the_main_use(resolved: ResolvedWorkload) -> bool:
    """Of its image, and no example on a side page or helper in a Makefile."""
    workload = resolved.workload
    is_for_training = workload.platform.is_started_alone and NVIDIA_TRAINING_IMAGE.search(
        workload.image_name or ""
    )
    if is_for_training or resolved.evidence.ungranted.is_the_way_in:
        return True
    is_tuned = workload.shm.kind in ("sized", "host")
    if resolved.in_documentation:
        return is_tuned
    is_a_built_service = workload.build is not None and not workload.platform.is_started_alone
    return is_tuned or is_a_built_service or runs_tests_in_ci(resolved)


def _in_placement(resolved: ResolvedWorkload) -> Label | None:
    workload = resolved.workload
    machine = workload.gpu_selector.span if workload.gpu_selector else workload.gpu_machine
    if machine and (_gpu_software(resolved) or looks_like_training(resolved) or runs_tests_in_ci(resolved)):
        return Label(machine, "this only picks the node")
    return None


def _in_service(resolved: ResolvedWorkload) -> Label | None:
    """People run all kinds of one-off commands in a CUDA image, but build a service on one only to use it."""
    software = _chosen_for_cuda(resolved)
    is_the_projects = resolved.evidence.base_image is not None and not resolved.in_documentation
    is_meant_so = is_the_projects or is_named_for_gpus(resolved.workload)
    if software and is_meant_so and is_a_service(resolved):
        return Label(software, "the image is built on CUDA")
    return None


def _in_other_files(resolved: ResolvedWorkload) -> Label | None:
    """One image often has several uses, so this launch must look like a job too."""
    request = resolved.evidence.ungranted.request_for_image
    has_more_shm = resolved.workload.shm.kind in ("sized", "host")
    is_open = has_more_shm and takes_any_work(resolved) and not resolved.in_documentation
    if request and (names_model_work(resolved) or is_open):
        return Label(request, "the same image gets GPUs here")
    return None


def _in_tuning(resolved: ResolvedWorkload) -> Label | None:
    """Whoever enlarges /dev/shm for a model's work has a GPU job in mind."""
    workload = resolved.workload
    program = resolved.evidence.program
    if workload.shm.kind not in ("sized", "host") or not workload.platform.single_host:
        return None
    if program and program.uses_cuda:
        return Label(program.uses_cuda, "it runs on the CPU instead")
    base = resolved.evidence.base_image or workload.image
    if base and is_plain_system(base.text):
        return None  # gradient boosting and its like also train, and share their data between processes
    trains = any(TRAINING.search(word.text) for word in resolved.launch.argv[:3])
    runs_a_model = names_model_work(resolved) and _may_have_gpu_software(resolved)
    follows_nvidias_advice = {"memlock", "stack"} <= workload.ulimits.keys()
    # In compose.gpu.yaml, most services only stand beside the one with the GPU.
    is_named_so = workload.platform.is_started_alone and is_named_for_gpus(workload)
    if trains or runs_a_model or follows_nvidias_advice or is_named_so:
        return Label(workload.shm.span, "it is set up for a GPU job")
    return None


def _gpu_variant(resolved: ResolvedWorkload) -> Span | None:
    image = resolved.workload.image
    if image and is_gpu_variant(image.text):
        return image.span
    return resolved.evidence.ungranted.gpu_variant


def _gpu_software(resolved: ResolvedWorkload) -> Span | None:
    """It includes the servers that are as much at home on a CPU."""
    image = resolved.workload.image
    server = image.span if image and serves_without_nccl(image.text) else None
    return _gpu_variant(resolved) or cuda_software(resolved) or server


def _may_have_gpu_software(resolved: ResolvedWorkload) -> bool:
    """PyTorch's usual wheels bring CUDA into any image with Python."""
    if base := resolved.evidence.base_image:
        is_open = not is_published(base.text) or is_base_for_work(base.text)
    else:
        is_open = not is_published(resolved.workload.image_name or "")
    return is_open or _gpu_software(resolved) is not None
