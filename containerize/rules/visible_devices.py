"""The variables that narrow which GPUs a job sees."""

from __future__ import annotations

import re
from collections.abc import Iterator

from containerize.model.changes import SetEnv
from containerize.model.finding import Fault, Fix, Label, Rule
from containerize.model.resolved import ResolvedWorkload
from containerize.model.units import plural
from containerize.rules.context import RuleContext
from containerize.rules.hidden_devices import hidden_devices
from containerize.rules.questions import env_fix, known_variable, request_is_sound
from containerize.rules.registry import rule

_VARIABLE = "CUDA_VISIBLE_DEVICES"
_HIDES_ON_PURPOSE = ("", "-1", "none", "NoDevFiles")


@rule("cuda-visible-devices", applies=request_is_sound)
def names_no_device(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    hidden = hidden_devices(resolved)
    if not hidden or all(entry.isdecimal() for entry in hidden.entries):
        return
    value = hidden.variable.text
    on_purpose = value in _HIDES_ON_PURPOSE
    if on_purpose and resolved.launch.kind not in ("train", "serve"):
        return
    if re.fullmatch(r"""["'][\d,]+["']""", value):
        remedy = "remove the quotes, which are part of the value"
        fix = env_fix(resolved, _VARIABLE, value.strip("\"'"))
    else:
        remedy = "remove it, or list numbers: 0,1"
        fix = env_fix(resolved, _VARIABLE, None, safe=value.lower() == "all")
    yield rule.fault(
        "warning" if on_purpose else "error",
        f"hides its GPUs: {_VARIABLE}={value} names none of its devices",
        at=Label(hidden.variable.span),
        help=remedy,
        fix=fix,
        cause="env",
    )


@rule("cuda-visible-devices", applies=request_is_sound)
def hosts_numbers(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    hidden = hidden_devices(resolved)
    if not hidden or not all(entry.isdecimal() for entry in hidden.entries):
        return
    gpus = resolved.workload.gpus
    count = resolved.granted_gpus or 0
    on_host = gpus.in_container_order
    renumbered = [str(on_host.index(entry)) for entry in hidden.entries if entry in on_host]
    every = [str(number) for number in range(count)]
    all_are_granted = len(renumbered) == len(hidden.entries)
    right = ",".join(renumbered if all_are_granted else every[: len(hidden.entries)])
    yield rule.fault(
        "error" if hidden.seen < (resolved.ranks or 1) else "warning",
        f"sees {hidden.seen} of its {plural(count, 'GPU')}: inside, they are numbered from 0",
        at=Label(hidden.variable.span, "the host's numbers"),
        related=[Label(gpus.span, plural(count, "GPU"))],
        help=f"remove {_VARIABLE}, or set it to {right}",
        fix=env_fix(resolved, _VARIABLE, right, safe=all_are_granted),
    )


@rule("cuda-visible-devices", applies=request_is_sound)
def hosts_numbers_in_a_variable(
    rule: Rule, resolved: ResolvedWorkload, context: RuleContext
) -> Iterator[Fault]:
    """One variable picks the host's GPUs and is passed in too. Only 0, 1 and so on work like that."""
    workload = resolved.workload
    word = workload.env.get(_VARIABLE)
    request = workload.gpus.span
    if not word or word.known or not request or workload.privileged or workload.platform.scheduler_picks_gpus:
        return
    variable = re.fullmatch(r"\$\{?(\w+)\}?", word.text)
    if variable and re.search(rf"(device|NV_GPU|VISIBLE_DEVICES)=\W*\$\{{?{variable[1]}\b", request.text):
        yield rule.warning(
            f"gets the host's GPU numbers in {_VARIABLE}, but inside they are numbered from 0",
            at=Label(word.span, "the host's numbers"),
            related=[Label(request, "the same variable picks the GPUs")],
            help=f"remove {_VARIABLE}: the container sees only the GPUs that it is granted",
            fix=env_fix(resolved, _VARIABLE, None, safe=False),
        )


@rule("cuda-visible-devices")
def unusable_list(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    word = known_variable(resolved, _VARIABLE)
    traits = resolved.launch.traits
    if not word or resolved.launch.overrides_visible_devices or hidden_devices(resolved):
        return
    entries = word.text.split(",")
    if len(set(entries)) < len(entries):
        yield rule.error("lists a GPU twice", at=Label(word.span), help="name each GPU once")
    elif traits.needs_device_numbers and word.text.startswith("MIG-"):
        yield rule.error(
            f"gives {traits.title} a UUID, where it expects a number",
            at=Label(word.span),
            help="remove it, and grant only that slice",
            cause="mig",
        )


@rule("nvidia-visible-devices-in-pod")
def overrides_allocation(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    workload = resolved.workload
    word = workload.env.get("NVIDIA_VISIBLE_DEVICES")
    if word and workload.partial and word.text in ("", "none", "void"):
        return  # a template hides the GPUs in the branch that asks for none
    if (
        workload.platform.grants_by_variable
        and word
        and word.known
        and workload.gpus.granted
        and workload.gpus.span
    ):
        remedy = "remove NVIDIA_VISIBLE_DEVICES"
        yield rule.warning(
            "overrides the GPUs that the kubelet allots it",
            at=Label(word.span, "replaces the allocation"),
            related=[Label(workload.gpus.span)],
            help=remedy,
            fix=Fix(title=remedy, changes=(SetEnv("NVIDIA_VISIBLE_DEVICES", None),), safe=False),
        )
