"""What inference servers need of the container around them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from containerize.model.changes import DisableServiceLinks
from containerize.model.finding import Fault, Fix, Label, Rule
from containerize.model.resolved import ResolvedWorkload
from containerize.model.source import Word
from containerize.rules.context import RuleContext
from containerize.rules.questions import is_in_a_base, known_variable
from containerize.rules.registry import rule
from containerize.syntax.patterns import pattern

_WHOLE = 1.001  # with room for rounding
_MOST_GPUS = 64
_FRACTION = pattern(r"\d{0,3}\.?\d{1,9}", re.A)


def _fraction(word: Word | None) -> float:
    return float(word.text) if word and _FRACTION.fullmatch(word.text) else 0.0


def _fractions(resolved: ResolvedWorkload) -> list[Word]:
    launch = resolved.launch
    return [word for word in (launch.gpu_fraction, *launch.rival_fractions) if word]


def _claims_gpu_memory(resolved: ResolvedWorkload) -> bool:
    return any(map(_fraction, _fractions(resolved)))


@rule("gpu-memory-oversubscribed", applies=_claims_gpu_memory, chain="gpu memory")
def within_container(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    words = _fractions(resolved)
    total = sum(map(_fraction, words))
    if total > _WHOLE:
        first, *others = (Label(word.span or resolved.launch.processes_span) for word in words)
        yield rule.fault(
            "warning" if others else "error",  # several servers may not run at the same time
            f"claims {total:.0%} of a GPU's memory",
            at=first,
            related=others,
            help="keep the sum of the fractions below 1",
        )


def _devices_used(resolved: ResolvedWorkload) -> list[str]:
    """The host's devices that the server loads its model on, as far as the file shows."""
    gpus = resolved.workload.gpus
    if gpus.number is None or not resolved.ranks or not resolved.workload.background or gpus.for_each_replica:
        return []
    count = min(gpus.number, _MOST_GPUS) if isinstance(gpus.number, int) else _MOST_GPUS
    granted = gpus.in_container_order or [str(number) for number in range(count)]
    if "CUDA_VISIBLE_DEVICES" not in resolved.launch.env:
        return granted[: resolved.ranks]
    visible = known_variable(resolved, "CUDA_VISIBLE_DEVICES")
    if visible is None:
        return []
    by_number = {str(number): device for number, device in enumerate(granted)}
    return [by_number.get(entry, entry) for entry in visible.text.split(",")][: resolved.ranks]


def _claim(resolved: ResolvedWorkload) -> float:
    return _fraction(resolved.launch.gpu_fraction) * (resolved.workload.group.replicas or 1)


def _run_together(first: ResolvedWorkload, second: ResolvedWorkload) -> bool:
    ours = set(first.workload.profiles)
    theirs = set(second.workload.profiles)
    return bool(ours & theirs) or not (ours or theirs)


def _is_spelt_out(resolved: ResolvedWorkload) -> bool:
    """Whether the file names the devices and the fraction, so that nothing is taken at a default."""
    fraction = resolved.launch.gpu_fraction
    return bool(resolved.workload.gpus.devices and fraction and fraction.span)


@rule("gpu-memory-oversubscribed", applies=_claims_gpu_memory, chain="gpu memory")
def across_containers(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    workload = resolved.workload
    if workload.platform.scheduler_picks_gpus or context.lists_alternatives:
        return
    earlier = [
        other for other in context.before(resolved) if _claim(other) and _run_together(resolved, other)
    ]
    for device in _devices_used(resolved):
        rivals = [other for other in earlier if device in _devices_used(other)]
        total = sum(map(_claim, (resolved, *rivals)))
        if total <= _WHOLE:
            continue
        certain = workload.platform.starts_together and all(map(_is_spelt_out, (resolved, *rivals)))
        names = " and ".join(f'"{other.workload.name}"' for other in rivals[:3]) or "its replicas"
        yield rule.fault(
            "error" if certain else "warning",
            f"claims {total:.0%} of GPU {device}'s memory together with {names}",
            at=Label(workload.gpus.span),
            related=[Label(other.workload.gpus.span, "the same GPU") for other in rivals[:1]],
            help="give each server its own GPU, or fractions that add up to less than 1",
        )
        return


@rule("service-link-collision")
def service_links(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    """Kubernetes makes a variable of each Service: NAME_PORT=tcp://10.0.0.1:8000."""
    name = resolved.launch.traits.port_variable
    network = resolved.workload.network
    if not name or not network.service_links or name in resolved.launch.env:
        return
    if is_in_a_base(context.spec.source):
        return
    for service in context.spec.services:
        variable = service.name.text.upper().replace("-", "_") + "_PORT"
        if variable != name or service.headless or service.namespace != network.namespace:
            continue
        # Early releases do not read the variable, and only the official image's is known to be late.
        official = (resolved.workload.image_name or "").startswith("vllm/vllm-openai")
        yield rule.fault(
            "error" if official else "warning",
            f"gets {name}=tcp://... from a Service, and takes it for its own setting",
            at=Label(service.name.span, f"becomes {name}"),
            help="set enableServiceLinks: false on the pod, or rename the Service",
            fix=Fix(title="turn service links off", changes=(DisableServiceLinks(),)),
        )
