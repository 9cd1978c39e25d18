"""Whether a job is short of /dev/shm, and how sure that is."""

from __future__ import annotations

from containerize import sizing
from containerize.knowledge import triton
from containerize.model.finding import Label, Severity
from containerize.model.resolved import ResolvedWorkload
from containerize.model.tuples import NamedTuple
from containerize.model.units import plural, show_bytes
from containerize.model.workload import DEFAULT_SHM
from containerize.rules.hidden_need import hidden_need
from containerize.rules.questions import expects_cuda, image_names, ranks_label


class Shortfall(NamedTuple):
    severity: Severity
    label: Label  # on what makes the need
    need: str
    more: tuple[Label, ...] = ()

    @property
    def labels(self) -> tuple[Label, ...]:
        return self.label, *self.more


def shortfall(resolved: ResolvedWorkload) -> Shortfall | None:
    workload = resolved.workload
    size = 0 if workload.shm.kind == "missing" else workload.shm.size
    size_is_certain = True
    if workload.shm.kind == "host" and (host := sizing.host_shm(resolved.profile)):
        size = host.value
        size_is_certain = host.certain
    if size is None or workload.group.remote or (does_no_work(resolved) and not resolved.facts.shm_peak):
        return None
    label = _sharing_label(resolved, size)
    if resolved.facts.shm_peak:
        short = _below_measured(resolved, size, label)
    elif short := _below_budget(resolved, size, label):
        short = _with_loader(resolved, short)
    elif size <= DEFAULT_SHM and (need := hidden_need(resolved, label)):
        short = Shortfall(severity="warning", label=need.label, need=need.text)
    else:
        short = _of_python_models(resolved, size)
    if short and not size_is_certain:
        return short._replace(severity="warning")
    return short


def does_no_work(resolved: ResolvedWorkload) -> bool:
    """A container that only waits does count: people exec into it to train."""
    return resolved.launch.kind == "idle" and not resolved.launch.waits


def _sharing_label(resolved: ResolvedWorkload, size: int) -> Label:
    if size == 0:
        return ranks_label(resolved)
    share = "shares" if resolved.ranks == 1 else "share"
    default = "the default " if resolved.workload.shm.kind == "default" else ""
    return ranks_label(resolved, f"{share} {default}{show_bytes(size)}")


def _below_measured(resolved: ResolvedWorkload, size: int, label: Label) -> Shortfall | None:
    """A run has shown the need, whatever the file shows of ranks and workers."""
    budget = resolved.budget
    if size < budget.floor:
        return Shortfall(severity="error", label=label, need=f"{budget.floor_text} at the least")
    if size < budget.peak:
        return Shortfall(severity="warning", label=label, need=f"{budget.peak_text} at the peak")
    return None


def _below_budget(resolved: ResolvedWorkload, size: int, label: Label) -> Shortfall | None:
    budget = resolved.budget
    launch = resolved.launch
    unseen = ""
    if budget.batch_unknown and launch.kind not in ("serve", "ray"):
        unseen = ", plus DataLoader batches, which this file does not show"
    if launch.store and size < budget.floor:
        label = Label(launch.store.span, "must fit in /dev/shm")
        return Shortfall(severity="error", label=label, need=budget.floor_text)
    if resolved.ranks and size < budget.floor:
        severity: Severity = "error" if _floor_applies(resolved) else "warning"
        return Shortfall(severity=severity, label=label, need=f"{budget.floor_text} at the least{unseen}")
    if resolved.ranks and size < budget.floor + budget.margin:
        need = f"{budget.floor_text}, and on a busy machine one more batch a rank"
        return Shortfall(severity="warning", label=label, need=need)
    if (
        resolved.ranks or resolved.target or _knows_its_batches(resolved)
    ) and size < sizing.size_without_warning(budget):
        return Shortfall(severity="warning", label=label, need=f"{budget.peak_text} at the peak{unseen}")
    return None


def _knows_its_batches(resolved: ResolvedWorkload) -> bool:
    return bool(resolved.facts.workers and resolved.facts.batch_bytes)


def _floor_applies(resolved: ResolvedWorkload) -> bool:
    if resolved.workload.group.foreign:
        return False  # an operator that we do not know may add a /dev/shm
    if resolved.workload.gpus.vendor == "amd" and resolved.launch.backend != "gloo":
        return False  # the floor was measured with NCCL, and not with AMD's RCCL
    # With no sign of a GPU the job may not use NCCL. Under gloo the floor is stated batches alone.
    return resolved.workload.gpus.granted or expects_cuda(resolved) or resolved.launch.backend == "gloo"


def _with_loader(resolved: ResolvedWorkload, short: Shortfall) -> Shortfall:
    """Add the line of the code or config that gives the workers, where they are a part of the need."""
    workers = resolved.facts.workers
    if not workers or not workers.value or not resolved.trail.holds(workers.span):
        return short
    label = Label(workers.span, f"{plural(workers.value, 'worker')} for each rank")
    return short._replace(more=(label,))


def _of_python_models(resolved: ResolvedWorkload, size: int) -> Shortfall | None:
    models = resolved.evidence.python_models
    if models is None:
        return None
    each = max((triton.bytes_per_instance(image.text) for image in image_names(resolved)), default=0)
    if size > max(models.instances * each, DEFAULT_SHM):
        return None
    need = (
        f"{plural(models.instances, 'Python model instance')} x {show_bytes(each)}, and the tensors in flight"
    )
    from containerize.rules.purpose import only_prepares  # few specs serve with Triton

    if only_prepares(resolved):
        return None
    label = Label(models.span, "Triton's Python back end passes tensors through /dev/shm")
    return Shortfall(severity="warning", label=label, need=need)
