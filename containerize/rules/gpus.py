"""The GPUs that a container is granted, against those that its command uses."""

from __future__ import annotations

import re
from collections.abc import Iterator

from containerize.knowledge.image_names import only_watches_gpus, repository
from containerize.model.changes import AddDriverCapability
from containerize.model.finding import Fault, Fix, Label, Rule
from containerize.model.names import DRIVER_CAPABILITIES
from containerize.model.resolved import ResolvedWorkload
from containerize.model.source import Word
from containerize.model.units import plural
from containerize.rules.context import RuleContext
from containerize.rules.hidden_devices import hidden_devices
from containerize.rules.questions import (
    env_fix,
    expects_cuda,
    grant_fix,
    image_is_gpu_option,
    known_variable,
    launchers_overfill_node,
    looks_like_training,
    ranks_label,
    request_is_sound,
    tasks_per_node,
    unit,
)
from containerize.rules.registry import rule
from containerize.syntax.patterns import pattern

_DEVICE_ID = pattern(
    r"(gpu|mig)?\d+(:\d+)?|(GPU|MIG)-.+|[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.\d|.+/.+=.+", re.I
)
_VIDEO_CODECS = ("_nvenc", "_cuvid", "nvdec")  # as FFmpeg names them
_OF_CUDA_IMAGES = ["compute", "utility"]
_RENDERERS = ("MUJOCO_GL", "PYOPENGL_PLATFORM", "QT_XCB_GL_INTEGRATION")
_LIBRARIES = {
    "compute": "CUDA driver library",
    "utility": "NVML for NCCL",
    "video": "library for NVENC and NVDEC",
    "graphics": "library for EGL",
}
_SLICE_TYPE = pattern(r"\dg\.\d+gb")


@rule("gpu-request-invalid")
def option_without_dashes(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    image = resolved.workload.image
    if image and image_is_gpu_option(resolved.workload):
        yield rule.error(
            f'will be refused: "{image.text}" is taken for its image',
            at=Label(image.span),
            help=f"write --{image.text}",
            cause="gpu-runtime",
        )


def _gpus_can_be_counted(resolved: ResolvedWorkload) -> bool:
    if not resolved.visible_gpus or resolved.launch.backend == "gloo":
        return False
    if resolved.uses_slices and resolved.visible_gpus > 1:
        return False  # several slices have a rule of their own
    return request_is_sound(resolved) and not hidden_devices(resolved)


def _is_narrowed(resolved: ResolvedWorkload) -> bool:
    return resolved.visible_gpus != resolved.granted_gpus


def _count_label(resolved: ResolvedWorkload) -> Label:
    """On whatever decides how many GPUs the job sees."""
    count = plural(resolved.visible_gpus or 0, "GPU")
    if _is_narrowed(resolved):
        return Label(resolved.launch.env["CUDA_VISIBLE_DEVICES"].span, count)
    return Label(resolved.workload.gpus.span, count)


@rule("too-few-gpus", applies=_gpus_can_be_counted, chain="gpu count")
def picks_an_absent_gpu(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    picked = resolved.launch.gpu_indices
    count = resolved.visible_gpus or 0
    if not picked or _is_narrowed(resolved) or resolved.workload.privileged:
        return
    absent = [index for index in picked.text.split(",") if index.isdecimal() and int(index[:9]) >= count]
    if absent:
        yield rule.error(
            f"picks GPU {absent[0]}, but its GPUs are numbered from 0 inside the {unit(resolved)}",
            at=Label(picked.span),
            related=[_count_label(resolved)],
            help=f"write {','.join(map(str, range(count)))}",
        )


@rule("too-few-gpus", applies=_gpus_can_be_counted, chain="gpu count")
def counts_on_more_gpus(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    claimed = resolved.launch.claimed_gpus
    if tasks_per_node(resolved) > 1 and not resolved.workload.group.tasks_share_gpus:
        return  # the program counts the GPUs of its node, and each task sees a part of them
    if claimed and (claimed.value or 0) > (resolved.visible_gpus or 0):
        yield rule.warning(
            f"counts on {claimed.value} GPUs",
            at=Label(claimed.span),
            related=[_count_label(resolved)],
            help=f"grant that many, or use the {unit(resolved)}'s own numbers",
        )


@rule("too-few-gpus", applies=_gpus_can_be_counted, chain="gpu count")
def a_launcher_in_each_task(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    tasks = resolved.workload.group.tasks
    if not tasks or not launchers_overfill_node(resolved):
        return
    ranks = tasks_per_node(resolved) * (resolved.ranks or 0)
    yield rule.fault(
        "warning" if resolved.launch.traits.ranks_may_share_gpus else "error",
        f"starts {ranks} ranks a node on {plural(resolved.visible_gpus or 0, 'GPU')}",
        at=Label(tasks.span, f"{tasks.value} tasks, and each runs the launcher"),
        related=[ranks_label(resolved, "in each task"), _count_label(resolved)],
        help="start one task on each node, and let the launcher start the ranks",
        need="one GPU for each rank",
    )


@rule("too-few-gpus", applies=_gpus_can_be_counted, chain="gpu count")
def more_ranks_than_gpus(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    gpus = resolved.workload.gpus
    count = resolved.visible_gpus or 0
    ranks = resolved.ranks or 0
    if ranks <= count:
        return
    is_a_plain_count = gpus.nvidia and gpus.number != "all" and not gpus.devices and not gpus.mig
    # Tasks with no launcher may be copies of a program that each need only a part of a GPU.
    are_tasks = resolved.workload.platform.starts_tasks and resolved.launch.launcher is None
    may_share = resolved.launch.traits.ranks_may_share_gpus or resolved.workload.privileged or are_tasks
    yield rule.fault(
        "warning" if may_share else "error",
        f"starts {ranks} ranks on {plural(count, 'GPU')}",
        at=_count_label(resolved),
        related=[ranks_label(resolved)],
        help=f"grant {ranks} GPUs, or start {plural(count, 'rank')}",
        fix=grant_fix(ranks) if is_a_plain_count and not _is_narrowed(resolved) else None,
        need="one GPU for each rank",
    )


@rule("too-few-gpus")
def one_gpu_for_two_nodes(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    workload = resolved.workload
    launch = resolved.launch
    joins_over_nccl = launch.kind == "train" and launch.backend == "nccl" and (launch.nodes or 1) > 1
    beside_its_peers = workload.platform.starts_together and workload.network.mode == "private"
    if (
        not joins_over_nccl
        or not beside_its_peers
        or workload.gpus.mig
        or "CUDA_VISIBLE_DEVICES" in launch.env
    ):
        return
    for other in context.before(resolved):
        shared = set(other.workload.gpus.devices) & set(workload.gpus.devices)
        if shared and context.same_job(other, resolved):
            yield rule.warning(
                f'shares GPU {min(shared)} with "{other.workload.name}", a node of the same job',
                at=Label(workload.gpus.span),
                related=[Label(other.workload.gpus.span, "the same GPU")],
                help="give each node its own GPUs",
            )
            return


def _bad_device_id(resolved: ResolvedWorkload) -> str | None:
    gpus = resolved.workload.gpus
    if not gpus.nvidia:
        return None
    named = [device for device in gpus.devices if not (device.isascii() and device.isdigit())]
    if resolved.in_documentation:  # a word with no digit, such as GPU_ID, is for the reader to replace
        named = [device for device in named if any(map(str.isdigit, device))]
    return next((device for device in named if not _DEVICE_ID.fullmatch(device)), None)


@rule("mig-slice-name", applies=request_is_sound)
def slice_type_as_device(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    device = _bad_device_id(resolved)
    if device is not None and _SLICE_TYPE.search(device):
        yield rule.error(
            f'will not start: "{device}" is no device id',
            at=Label(resolved.workload.gpus.span),
            help="name a slice by its MIG- UUID from nvidia-smi -L, or as GPU:SLICE",
        )


@rule("device-not-found", applies=request_is_sound)
def no_device_id(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    device = _bad_device_id(resolved)
    if device is not None and not _SLICE_TYPE.search(device):
        yield rule.error(
            f'will not start: "{device}" is no device id',
            at=Label(resolved.workload.gpus.span),
            help="use an index or a UUID from nvidia-smi -L",
        )


def _needed_capabilities(resolved: ResolvedWorkload, named: list[str]) -> list[str]:
    kind = resolved.launch.kind
    meant_for_cuda = expects_cuda(resolved) and (named == ["utility"] or looks_like_training(resolved))
    program = resolved.evidence.program
    if (program and program.only_monitors) or only_watches_gpus(resolved.workload.image_name or ""):
        return []
    if named == ["utility"] and program and not program.uses_cuda and kind == "opaque":
        return []  # what was read of it agrees with that choice
    needed = []
    if kind in ("train", "serve") or (meant_for_cuda and kind != "idle"):
        needed.append("compute")
    if resolved.is_distributed:
        needed.append("utility")  # it brings NVML, which NCCL loads
    if any(codec in word.text for word in resolved.launch.argv for codec in _VIDEO_CODECS):
        needed.append("video")
    if any(
        resolved.launch.env[name].text.endswith("egl") for name in _RENDERERS if name in resolved.launch.env
    ):
        needed.append("graphics")
    return needed


def _unknown_capabilities(rule: Rule, word: Word, named: list[str]) -> Iterator[Fault]:
    if unknown := [name for name in named if name and name not in DRIVER_CAPABILITIES]:
        yield rule.warning(
            f"will not start, unless its engine uses CDI: NVIDIA's hook has no capability {unknown[0]}",
            at=Label(word.span),
            help=f"write all, or some of {','.join(DRIVER_CAPABILITIES)}, with no quotes in the value",
        )


@rule("driver-capabilities")
def driver_capabilities(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    gpus = resolved.workload.gpus
    word = gpus.capabilities or known_variable(resolved, "NVIDIA_DRIVER_CAPABILITIES")
    if not word or not word.text or not gpus.granted or not gpus.nvidia:
        return
    if resolved.workload.platform.starts_tasks:
        return  # the site decides whether NVIDIA's hook runs at all
    named = [name.strip() for name in word.text.split(",")]
    missing = [name for name in _needed_capabilities(resolved, named) if name not in named]
    if "all" in named:
        return
    if not missing:
        yield from _unknown_capabilities(rule, word, named)
        return
    remedy = f"add {' and '.join(missing)}"
    if gpus.capabilities:
        fix: Fix | None = Fix(title=remedy, changes=tuple(map(AddDriverCapability, missing)))
    else:
        valid = [name for name in named if name in DRIVER_CAPABILITIES]
        fix = env_fix(resolved, "NVIDIA_DRIVER_CAPABILITIES", ",".join(valid + missing))
    # No error: an engine that goes through CDI mounts every library, whatever is named.
    yield rule.warning(
        f"gets no {_LIBRARIES[missing[0]]}, unless its engine uses CDI",
        at=Label(word.span, "NVIDIA's hook mounts only the capabilities named here"),
        help=remedy,
        fix=fix,
    )


@rule("driver-capabilities")
def capabilities_of_the_base(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    workload = resolved.workload
    gpus = workload.gpus
    base = resolved.evidence.base_image or workload.image
    if not base or not repository(base.text).endswith("nvidia/cuda") or not (gpus.granted and gpus.nvidia):
        return
    is_stated = gpus.capabilities or "NVIDIA_DRIVER_CAPABILITIES" in resolved.launch.env
    if is_stated or workload.partial or workload.platform.starts_tasks:
        return
    needed = _needed_capabilities(resolved, _OF_CUDA_IMAGES)
    if missing := [name for name in needed if name not in _OF_CUDA_IMAGES]:
        value = ",".join(_OF_CUDA_IMAGES + missing)
        yield rule.warning(
            f"gets no {_LIBRARIES[missing[0]]}, unless its engine uses CDI",
            at=Label(gpus.span),
            related=[Label(base.span, "this image asks only for compute and utility")],
            help=f"set NVIDIA_DRIVER_CAPABILITIES to {value}",
            fix=env_fix(resolved, "NVIDIA_DRIVER_CAPABILITIES", value),
        )
