"""How much /dev/shm, memory and CPU each container asks for, and whether it shares the host's IPC."""

from __future__ import annotations

from containerize import sizing
from containerize.errors import UsageError
from containerize.generate.devices import Allocation
from containerize.generate.notices import Notices
from containerize.generate.request import Request
from containerize.model.budget import Budget
from containerize.model.decisions import Adapters
from containerize.model.job import Job
from containerize.model.names import RDMA_DEVICES
from containerize.model.profile import FABRIC_NAMES, Profile
from containerize.model.resolved import ResolvedWorkload
from containerize.model.source import Amount
from containerize.model.tuples import NamedTuple
from containerize.model.units import GIB, MIB, round_up, show_bytes
from containerize.model.workload import Gpus, Rdma, Shm
from containerize.syntax.sizes import parse_size

_ALLOCATABLE = 0.85  # of a node's RAM and cores; the system and its daemons keep the rest
_THREADS_PER_CORE = 2
_MAX_SHM = 1 << 50


def _share(allocation: Allocation, profile: Profile) -> float:
    ids = tuple(device.id for device in allocation.groups[0])
    return sizing.machine_share(profile, Gpus(number=len(ids), devices=ids), len(ids))


class _IpcChoice(NamedTuple):
    host: bool
    why: str


def with_sizes(
    job: Job,
    request: Request,
    resolved: ResolvedWorkload,
    profile: Profile,
    allocation: Allocation,
    *,
    ram_per_rank: int,
    notices: Notices,
) -> Job:
    """`resolved` is one of the job's workloads, and `ram_per_rank` the recipe's own use of RAM."""
    budget = resolved.budget
    share = _share(allocation, profile)
    scheduled = request.writer.platform.scheduler_picks_gpus
    memory = _plan_memory(
        resolved,
        profile,
        ranks=allocation.ranks,
        containers_per_host=len(allocation.groups),
        share=share,
        ram_per_rank=ram_per_rank,
        asked_shm=_asked_size(request),
    )
    if scheduled and memory.room and memory.need > memory.room:
        need = f"A container may need {show_bytes(memory.need)} for /dev/shm and its processes"
        notices.warn(f"{need}, and a node can give it about {show_bytes(memory.room)}.", "host-oom")
    ipc = _ipc(request, profile, allocation, budget, notices)
    if ipc.host:
        shm = Shm(kind="host", size=None, asked=memory.shm)
    else:
        shm = Shm(kind="sized", size=memory.shm, asked=memory.shm)
    limit = Amount(memory.limit) if scheduled and memory.limit else None
    workloads = tuple(
        workload._replace(shm=shm, ipc="host" if ipc.host else "private", memory=limit)
        for workload in job.workloads
    )
    busy = allocation.ranks * (1 + (budget.loader.workers or 0))
    threads = _allocatable_cores(profile, share)
    reservation = job.decisions.reservation._replace(
        memory_request=memory.request,
        memory_share=memory.limit,
        cpu_request=min(busy, threads) if threads else None,
        # Many Slurm clusters count a core as one CPU, and refuse a job that asks for its threads.
        cpu_limit=busy if threads is None else max(threads // _THREADS_PER_CORE, 1),
    )
    processes = f"{show_bytes(memory.processes)} for processes (estimate)"
    reasons = job.decisions.reasons._replace(
        shm=_shm_why(request, budget),
        ipc=ipc.why,
        memory=f"{show_bytes(memory.reserved_shm)} of /dev/shm + {processes}",
    )
    return Job(
        workloads=workloads, decisions=job.decisions._replace(reservation=reservation, reasons=reasons)
    )


class _MemoryPlan(NamedTuple):
    """What one container asks for, in bytes."""

    shm: int
    reserved_shm: int  # the part of it that the request covers
    processes: int
    need: int  # of the reserved part and the processes together
    room: int | None  # what a node can give it
    request: int
    limit: int | None  # its share of the node


def _plan_memory(
    resolved: ResolvedWorkload,
    profile: Profile,
    *,
    ranks: int,
    containers_per_host: int,
    share: float,
    ram_per_rank: int,
    asked_shm: int | None,
) -> _MemoryPlan:
    """`ram_per_rank` is the recipe's own use of RAM, and `share` the container's part of the machine."""
    collated = sizing.collated_bytes(resolved.budget)
    processes = max(sizing.memory_to_cover(0, ranks, collated=collated), round_up(ranks * ram_per_rank, GIB))
    if resolved.facts.process_memory:
        processes = max(processes, sizing.memory_for(resolved, 0))
    room = _allocatable_ram(profile, 1 / containers_per_host)
    shm = asked_shm or sizing.grant(resolved)
    if room and asked_shm is None and shm + processes > room:
        # Only the allowance for unknown batches gives way.
        shm = max(_round_down(room - processes), sizing.least_grant(resolved.budget))
    # A scheduler sets the whole request aside, so the allowance for unknown batches stays out of it.
    reserved = asked_shm or sizing.least_grant(resolved.budget)
    need = round_up(reserved + processes, 64 * MIB)
    request = min(need, room or need)
    fair = _allocatable_ram(profile, share)
    when_full = round_up(shm + processes, 64 * MIB)
    limit = max(fair, min(when_full, room or when_full)) if fair else None
    return _MemoryPlan(
        shm=shm,
        reserved_shm=reserved,
        processes=processes,
        need=need,
        room=room,
        request=request,
        limit=limit,
    )


def _allocatable_ram(profile: Profile, share: float) -> int | None:
    """The RAM that a scheduler can give this share of a node."""
    return _round_down(profile.ram_bytes * _ALLOCATABLE * share) if profile.ram_bytes else None


def _allocatable_cores(profile: Profile, share: float) -> int | None:
    return int(profile.cpus * _ALLOCATABLE * share) if profile.cpus else None


def _round_down(size: float) -> int:
    unit = GIB if size >= 4 * GIB else 64 * MIB
    return max(int(size // unit) * unit, unit)


def _asked_size(request: Request) -> int | None:
    if request.shm_size is None:
        return None
    size = parse_size(request.shm_size)
    if size is None or not MIB <= size <= _MAX_SHM:
        raise UsageError(f'--shm-size cannot be "{request.shm_size}"', "write a size with a unit, such as 8g")
    return size


def _shm_why(request: Request, budget: Budget) -> str:
    if budget.peak and budget.batch_unknown:
        text = f"peak: {budget.peak_text}, plus room for batches of unknown size"
    elif budget.peak:
        text = f"peak: {budget.peak_text}"
    elif budget.batch_unknown:
        text = "room for DataLoader batches of unknown size"
    else:
        text = "the least for one rank"
    return text if request.shm_size is None else f"from --shm-size; {text}"


def _ipc(
    request: Request, profile: Profile, allocation: Allocation, budget: Budget, notices: Notices
) -> _IpcChoice:
    writer = request.writer
    if writer.shares_host:
        if request.shm_size or request.ipc == "private":
            notices.warn("Under Slurm /dev/shm is the host's, and has no size to set: --mem covers it.")
        return _IpcChoice(host=True, why="/dev/shm is the host's")
    host_shm = sizing.host_shm(profile)
    too_small = bool(host_shm and host_shm.value < budget.peak)
    if request.ipc != "host":
        if reason := _why_no_host_ipc(request, profile, allocation, too_small=too_small):
            return _IpcChoice(host=False, why=f"no host IPC: {reason}")
    elif writer.host_ipc_refusal:
        notices.warn(f"Baseline {writer.host_ipc_refusal} refuses hostIPC.")
        return _IpcChoice(host=True, why="from --ipc host: /dev/shm is the node's")
    elif too_small:
        notices.warn(f"The host's /dev/shm is below the job's peak of {show_bytes(budget.peak)}.", "shm")
    why = f"in force: the host's /dev/shm. Delete it and {writer.shm_setting} takes over"
    return _IpcChoice(host=True, why=why)


def _why_no_host_ipc(
    request: Request, profile: Profile, allocation: Allocation, *, too_small: bool
) -> str | None:
    if request.writer.host_ipc_refusal:
        return f"{request.writer.host_ipc_refusal} refuses it"
    if request.ipc == "private":
        return "--ipc private"
    if allocation.mig:
        return "MIG slices are meant to be isolated"
    if not profile.own_machine:
        return "other people's jobs may run on this machine"
    if too_small:
        return "the host's /dev/shm is below the peak"
    return None


def with_fabric(
    job: Job, request: Request, profile: Profile, allocation: Allocation, notices: Notices
) -> Job:
    adapters = _adapters(request, profile, allocation, notices)
    if adapters is None:
        return job
    rdma = Rdma(kind="efa" if profile.fabric.kind == "efa" else "infiniband")
    return Job(
        workloads=tuple(workload._replace(rdma=rdma) for workload in job.workloads),
        decisions=job.decisions._replace(adapters=adapters),
    )


def _adapters(
    request: Request, profile: Profile, allocation: Allocation, notices: Notices
) -> Adapters | None:
    """The adapters between hosts. A job on MIG slices goes over TCP, and has no use for them."""
    fabric = profile.fabric
    if allocation.nodes == 1 or allocation.mig:
        return None
    name = FABRIC_NAMES[fabric.kind]
    if fabric.note:
        notices.note(f"{name}: {fabric.note}.")
    if fabric.kind == "ethernet":
        return None
    if request.writer.has_cluster_network and not fabric.resource:
        remedy = "name your cluster's RDMA resource as fabric.resource in a profile"
        notices.warn(f"The pods get no {name} adapters, so NCCL will use slower sockets: {remedy}.")
        return None
    adapters = max(int(fabric.adapters * _share(allocation, profile)), 1)
    return Adapters(
        device=RDMA_DEVICES,
        resource=fabric.resource,
        adapters=adapters,
        why=f"{name} between the hosts (unverified)",
    )
