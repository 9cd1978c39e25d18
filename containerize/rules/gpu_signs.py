"""What shows that a container with no launcher is meant for a GPU."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import pairwise

from containerize.knowledge.chores import TRAINING, is_chore, is_tool, names_a_chore, page_shows_only_chores
from containerize.knowledge.image_names import (
    is_client,
    is_gpu_variant,
    is_plain_system,
    names_gpu_variant,
    repository,
    serves_without_nccl,
)
from containerize.knowledge.prose import claim_of_gpus
from containerize.model.finding import Label
from containerize.model.resolved import ResolvedWorkload
from containerize.model.source import Span, Word
from containerize.model.tuples import NamedTuple
from containerize.model.workload import Workload
from containerize.rules.questions import avoids_cuda, cuda_software
from containerize.syntax.patterns import pattern

_GPU_VARIABLE = pattern(r"(?i)\w*DEVICE(_TYPE)?=(cuda(:\d)?|gpu)|(\w+_)?(USE|ENABLE)_(GPU|CUDA)=(1|true|yes)")
_PICKS_GPUS = pattern(r"CUDA_VISIBLE_DEVICES=\d[\d,]*")
_FOR_THE_RUNTIME = pattern(
    r"NVIDIA_VISIBLE_DEVICES=(all|\d.*|GPU-.*)|NVIDIA_DRIVER_CAPABILITIES=.*(all|compute).*"
)
_GPU_ARGUMENT = pattern(
    r"(?i)-{0,2}[\w.-]*(device|accelerator)[= ](cuda(:\d)?|gpu)( .*)?"
    r"|--(use[-_])?(gpu|cuda)( -.*| |[= ]true.*)|(-ngl|--(n-)?gpu-layers)[= ][1-9].*"
)
_TESTS = pattern(r"(?<!la)test")
_MODEL_WORK = pattern(r"(?i)infer|predict|demo|webui|gradio|jupyter|notebook|tritonserver|bench")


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
    if workload.platform.starts_tasks or not _does_its_main_work(resolved):
        return None
    if stated := _in_introduction(resolved):
        return Sign(stated, is_stated=True)
    implied = _in_names(resolved) or _in_image(resolved) or _in_tuning(resolved)
    return Sign(implied, is_stated=False) if implied else None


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
    for word, following in pairwise((*resolved.launch.argv, None)):
        if word and _GPU_ARGUMENT.fullmatch(f"{word.text} {following.text if following else ''}"):
            return Label(word.span, "this counts on one")
    return None


def _in_introduction(resolved: ResolvedWorkload) -> Label | None:
    workload = resolved.workload
    if not workload.span or not workload.platform.is_started_alone or not _gpu_software(resolved):
        return None
    claim = claim_of_gpus(workload.span.in_file)
    return Label(claim, "it is said to use one") if claim else None


def _in_names(resolved: ResolvedWorkload) -> Label | None:
    workload = resolved.workload
    if variant := _gpu_variant(resolved):
        return Label(variant, "this image is built for GPUs")
    software = _gpu_software(resolved)
    if software and workload.gpu_selector:
        return Label(workload.gpu_selector.span, "this only picks the node")
    for word in resolved.launch.argv[:3]:
        if names_gpu_variant(word.text) and not word.text.startswith("-") and word.known:
            return Label(word.span, "this is named for GPUs")
    file_name = os.path.basename(workload.span.in_file.source.path) if workload.span else ""
    if software and any(map(names_gpu_variant, (_own_name(workload), file_name, *workload.profiles))):
        return Label(software, "it is named for GPUs, and this can use one")
    return None


def _in_image(resolved: ResolvedWorkload) -> Label | None:
    software = cuda_software(resolved)
    program = resolved.evidence.program
    if software and program and program.uses_cuda:
        return Label(program.uses_cuda, "it runs on the CPU instead")
    # People also start the bare toolkit to compile in it.
    is_the_toolkit = repository(resolved.workload.image_name or "").endswith("nvidia/cuda")
    is_open = _is_worked_in(resolved) or _runs_own_command(resolved.workload) or _runs_tests_in_ci(resolved)
    if software and (_names_model_work(resolved) or (is_open and not is_the_toolkit)):
        return Label(software, "the image is built on CUDA")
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
    file_name = os.path.basename(workload.span.in_file.source.path) if workload.span else ""
    follows_nvidias_advice = {"memlock", "stack"} <= workload.ulimits.keys()
    if trains or follows_nvidias_advice or names_gpu_variant(f"{_own_name(workload)} {file_name}"):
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


def _does_its_main_work(resolved: ResolvedWorkload) -> bool:
    """Whether it runs what a GPU would be for, or waits for a person who will."""
    workload = resolved.workload
    launch = resolved.launch
    program = resolved.evidence.program
    if _is_only_built(workload) or is_client(workload.image_name or "") or _does_a_chore(resolved):
        return False
    if _runs_tests_in_ci(resolved):
        return True
    if program and (program.uses_cuda or program.trains or program.complete):
        return bool(program.uses_cuda or program.trains)
    if launch.kind != "opaque":
        return _is_worked_in(resolved)
    runs_a_script = any(word.text.endswith((".py", ".sh")) or "gpu" in word.text for word in launch.argv[:3])
    return (
        runs_a_script
        or _runs_tests(launch.argv)
        or _names_model_work(resolved)
        or _runs_own_command(workload)
    )


def _does_a_chore(resolved: ResolvedWorkload) -> bool:
    workload = resolved.workload
    if names_a_chore(_own_name(workload)) or is_chore(resolved.launch.argv):
        return True
    is_a_pages_shell = resolved.in_documentation and resolved.launch.kind == "shell"
    return is_a_pages_shell and workload.span is not None and page_shows_only_chores(workload.span.in_file)


def _is_worked_in(resolved: ResolvedWorkload) -> bool:
    workload = resolved.workload
    is_kept_for_a_person = workload.interactive or not workload.platform.is_started_alone
    return resolved.launch.kind == "shell" or (resolved.launch.waits and is_kept_for_a_person)


def _runs_tests_in_ci(resolved: ResolvedWorkload) -> bool:
    """A script of tests is often meant for any machine, but a job picks its image for its runner."""
    return any(_runs_tests(command) for command in resolved.workload.execs)


def _runs_tests(command: Sequence[Word]) -> bool:
    return any(_TESTS.search(word.text) for word in command[:3]) and not is_tool(command[0])


def _names_model_work(resolved: ResolvedWorkload) -> bool:
    return any(
        TRAINING.search(word.text) or _MODEL_WORK.search(word.text) for word in resolved.launch.argv[:3]
    )


def _own_name(workload: Workload) -> str:
    """A container that is given no name is called after its image."""
    return "" if workload.name in (workload.image_name or "") else workload.name


def _runs_own_command(workload: Workload) -> bool:
    return workload.entrypoint is None and all(word.text.startswith("-") for word in workload.args[:1])


def _is_only_built(workload: Workload) -> bool:
    """A Compose file also serves as a list of images to build and push."""
    for_running = (workload.ports, workload.mounts, workload.env, workload.command, workload.interactive)
    return workload.build is not None and workload.image is not None and not any(for_running)
