"""A container that is meant for a GPU, and is granted none."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Literal

from containerize.formats.wording import describe
from containerize.knowledge.image_names import is_plain_system
from containerize.model.changes import SetGpus
from containerize.model.finding import Fault, Label, Rule
from containerize.model.names import NO_AMD_GPU
from containerize.model.resolved import ResolvedWorkload
from containerize.model.units import plural
from containerize.rules.amd_gpus import how_to_grant, sign_of_amd_job
from containerize.rules.context import RuleContext
from containerize.rules.gpu_signs import find_sign
from containerize.rules.left_out import is_left_out_on_purpose, is_up_to_others, launcher_does_without
from containerize.rules.main_work import is_named_for_gpus
from containerize.rules.questions import (
    avoids_cuda,
    env_fix,
    expects_cuda,
    grant_fix,
    is_in_a_base,
    request_is_sound,
)
from containerize.rules.registry import rule
from containerize.syntax.patterns import pattern

_VARIABLE_FOR_A_COUNT = pattern(r"(?i)\$\{?\w*(count|num)")  # whoever sets it to 0 means none


def _gets_no_gpu(resolved: ResolvedWorkload) -> bool:
    workload = resolved.workload
    if workload.gpus.granted or workload.group.remote or workload.group.foreign:
        return False
    if workload.privileged and workload.platform.grants_by_variable:
        return False  # such a pod has all of its node's devices
    folder = os.path.basename(workload.span.in_file.source.folder) if workload.span else ""
    if folder.lower() in ("cpu", "xeon"):
        return False
    if workload.owner and workload.span and is_in_a_base(workload.span.in_file.source):
        return False
    return request_is_sound(resolved) and not resolved.evidence.ungranted.granted_elsewhere


def seems_to_lack_a_gpu(resolved: ResolvedWorkload) -> bool:
    """With no launcher and no request, only such a sign makes it a GPU job."""
    return _gets_no_gpu(resolved) and bool(find_sign(resolved) or sign_of_amd_job(resolved))


@rule("no-gpu", applies=_gets_no_gpu)
def zero_taken_for_an_index(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    gpus = resolved.workload.gpus
    if gpus.zero_count and not (gpus.span and _VARIABLE_FOR_A_COUNT.search(gpus.span.text)):
        # Compose's key says that it is a count, and people set it to 0 to turn the GPUs off.
        is_spelt_out = gpus.span is not None and gpus.span.text.startswith("count:")
        may_be_meant = is_spelt_out and resolved.launch.kind not in ("train", "serve")
        said = "this turns the GPUs off" if may_be_meant else "a number here is a count, not an index"
        yield rule.fault(
            "note" if may_be_meant else "warning",
            "is granted no GPU",
            at=Label(gpus.span, said),
            help="ask for device=0, or for a count of 1 or more",
            fix=grant_fix(resolved.ranks or 1),
        )


@rule("no-gpu", applies=request_is_sound)
def promised_to_ray(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    """Ray takes the number on trust, and sends the node tasks that need a GPU."""
    promised = resolved.launch.claimed_gpus
    workload = resolved.workload
    if resolved.launch.kind != "ray" or not promised or not promised.value:
        return
    if workload.gpus.granted or workload.gpus.span or workload.privileged:
        return
    # Some pods take all of their node's GPUs through the variable.
    if not workload.partial and not context.spec.is_chart and "NVIDIA_VISIBLE_DEVICES" not in workload.env:
        place = Label(promised.span, f"Ray is told of {plural(promised.value, 'GPU')}")
        remedy = describe(workload, SetGpus(promised.value))
        yield rule.warning("is granted no GPU", at=place, help=remedy, fix=grant_fix(promised.value))


@rule("no-gpu", applies=_gets_no_gpu)
def under_a_launcher(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    workload = resolved.workload
    launch = resolved.launch
    starts_ranks_elsewhere = launch.nodes is None and launch.traits.starts_remote_ranks
    if workload.gpus.zero_count or launch.kind not in ("train", "serve") or starts_ranks_elsewhere:
        return
    is_named_so = launch.kind == "train" and is_named_for_gpus(workload) and not avoids_cuda(resolved)
    if not (expects_cuda(resolved) or is_named_so) or launcher_does_without(resolved, context):
        return
    if workload.gpus.span:
        place = Label(workload.gpus.span, "grants none")
    elif launch.kind == "serve" and workload.image:
        place = Label(workload.image.span, "this needs one")
    else:
        place = Label(launch.processes_span, "this needs one")
    if resolved.trail.holds(place.span):
        yield _lacks_a_gpu(rule, resolved, at=Label(None), related=[place])
    else:
        yield _lacks_a_gpu(rule, resolved, at=place, related=[])


@rule("no-gpu", applies=_gets_no_gpu)
def with_no_launcher(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    sign = find_sign(resolved)
    if sign and not is_left_out_on_purpose(resolved, sign, context):
        yield _lacks_a_gpu(rule, resolved, at=Label(resolved.workload.span), related=[sign.label])


@rule("no-gpu", applies=_gets_no_gpu)
def on_amds_software(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    sign = sign_of_amd_job(resolved)
    workload = resolved.workload
    if sign and workload.platform.may_have_gpus and not is_up_to_others(workload, context):
        remedy = how_to_grant(resolved)
        fault = rule.warning("is granted no GPU", at=Label(workload.span), related=[sign], help=remedy)
        yield fault._replace(symptom=NO_AMD_GPU)


@rule("no-gpu", applies=request_is_sound)
def runtime_alone(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    workload = resolved.workload
    image = resolved.evidence.base_image or workload.image
    if not workload.gpus.up_to_the_image or workload.partial or not image or not resolved.trail.certain:
        return
    # The runtime takes an image that states CUDA_VERSION for an old one of NVIDIA's, and gives it every GPU.
    names_its_gpus = "NVIDIA_VISIBLE_DEVICES" in resolved.launch.env or "CUDA_VERSION" in resolved.launch.env
    if is_plain_system(image.text) and not names_its_gpus:
        yield rule.warning(
            "is granted no GPU",
            at=Label(workload.gpus.span, "this adds only those in NVIDIA_VISIBLE_DEVICES"),
            related=[Label(image.span, "this image does not set it")],
            help="set NVIDIA_VISIBLE_DEVICES to all",
            fix=env_fix(resolved, "NVIDIA_VISIBLE_DEVICES", "all", safe=False),
        )


def _lacks_a_gpu(rule: Rule, resolved: ResolvedWorkload, *, at: Label, related: list[Label]) -> Fault:
    workload = resolved.workload
    unknown_need: int | Literal["all"] = 1 if workload.platform.scheduler_picks_gpus else "all"
    number = resolved.ranks or unknown_need
    remedy = describe(workload, SetGpus(number))
    return rule.warning("is granted no GPU", at=at, related=related, help=remedy, fix=grant_fix(number))
