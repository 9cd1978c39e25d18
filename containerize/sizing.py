"""A job's /dev/shm budget, the size that it is granted, and the remedy for too little.

gen, validate, smoke and diagnose all take their figures from here, so following the advice of one leaves
the others silent. docs/explanation/shm.md has the sources.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from containerize.knowledge import nccl_shm
from containerize.knowledge.nccl_shm import NcclUse
from containerize.model.budget import Budget, Loader
from containerize.model.changes import Change, SetMemory, SetShm
from containerize.model.fact import Fact, Facts, value_of
from containerize.model.resolved import ResolvedWorkload
from containerize.model.tuples import NamedTuple
from containerize.model.units import GIB, KIB, MIB, plural, round_up, show_bytes

if TYPE_CHECKING:
    from containerize.model.profile import Profile
    from containerize.model.workload import Gpus

_LOADER_OVERHEAD = 256 * KIB  # for each rank; under 0.2 MiB was measured
_HELD_BATCHES = 2  # the one in use, and the last one of the epoch before
_MPI_SEGMENT = 16 * MIB  # Open MPI maps one for each rank
_HEADROOM = 1.25
_GRANT_WITHOUT_PROFILE = 8 * GIB
_SLICE_PARTS = 7  # a 1g slice is a seventh of its card
# One process, before any model or data (estimates).
_LEAST_RAM_PER_RANK = 128 * MIB  # less than importing torch takes
_LIKELY_RAM_PER_RANK = 512 * MIB
_AMPLE_RAM_PER_RANK = 2 * GIB  # with CUDA and torch loaded


class Demand(NamedTuple):
    """What is known of one container's use of /dev/shm."""

    ranks: int
    facts: Facts = Facts()
    nccl: NcclUse | None = None
    mpi: bool = False
    store_bytes: int = 0  # Ray's object store
    serves: bool = False  # a server, which has no DataLoader


NO_BUDGET = Budget(floor=0, peak=0, floor_text="", peak_text="", ranks=0, batch_unknown=True)


class _Term(NamedTuple):
    text: str
    size: int


def budget(demand: Demand) -> Budget:
    ranks = demand.ranks
    facts = demand.facts
    workers = value_of(facts.workers)
    if workers is None and demand.serves:
        workers = 0
    loader = Loader(
        workers=workers,
        prefetch=facts.prefetch.value,
        batch_bytes=value_of(facts.batch_bytes),
        extra_bytes=value_of(facts.extra_bytes) or 0,
    )
    nccl_floor = nccl_shm.least_bytes(demand.nccl) if demand.nccl else 0
    nccl_peak = nccl_shm.likely_bytes(demand.nccl) if demand.nccl else 0
    floor_terms = [_named("NCCL", nccl_floor)]
    peak_terms = [_named("NCCL", nccl_peak)]
    margin = 0
    if loader.workers and facts.batch_bytes and facts.batch_bytes.value:
        batches = _batches(ranks, loader)
        peak_terms.append(batches)
        if facts.batch_bytes.certain:
            floor_terms.append(batches)
            margin = ranks * facts.batch_bytes.value  # a worker can fill the next before the last is dropped
    other_data = f"{plural(ranks, 'rank')} x {show_bytes(loader.extra_bytes)} of other data"
    peak_terms.append(_Term(text=other_data, size=ranks * loader.extra_bytes))
    if demand.mpi and ranks > 1:
        peak_terms.append(_named("Open MPI", ranks * _MPI_SEGMENT))
    store = _named("Ray's object store", demand.store_bytes)
    floor = _total([*floor_terms, store])
    peak = _total([*peak_terms, store])
    if facts.shm_peak:
        return _measured_budget(demand, facts.shm_peak, loader, nccl_floor=nccl_floor, nccl_peak=nccl_peak)
    return Budget(
        floor=floor.size,
        peak=peak.size,
        floor_text=floor.text,
        peak_text=peak.text,
        ranks=ranks,
        batch_unknown=loader.workers is None or (loader.workers > 0 and loader.batch_bytes is None),
        loader=loader,
        margin=margin,
    )


def _measured_budget(
    demand: Demand, seen: Fact, loader: Loader, *, nccl_floor: int, nccl_peak: int
) -> Budget:
    """A measured peak replaces the estimate of all that it covered."""
    floor_terms = []
    peak_terms = []
    if demand.facts.peaks_lack_gpus:
        floor_terms.append(_named("NCCL", nccl_floor))
        peak_terms.append(_named("NCCL", nccl_peak))
    if seen.certain:
        floor_terms.append(_named("a measured", seen.value))
        peak_terms.append(_named("a measured", seen.value))
    else:
        text = f"{show_bytes(seen.value)} (scaled from a measurement of the job before it was changed)"
        peak_terms.append(_Term(text=text, size=seen.value))
    floor = _total(floor_terms)
    peak = _total(peak_terms)
    return Budget(
        floor=floor.size,
        peak=peak.size,
        floor_text=floor.text,
        peak_text=peak.text,
        ranks=demand.ranks,
        batch_unknown=False,
        loader=loader,
    )


def batches_bytes(ranks: int, loader: Loader) -> int:
    """What the DataLoaders of these ranks, and the target's extras, keep in /dev/shm."""
    return _batches(ranks, loader).size + ranks * loader.extra_bytes


def _batches(ranks: int, loader: Loader) -> _Term:
    if not loader.workers or not loader.batch_bytes:
        return _Term(text="", size=0)
    in_flight = loader.workers * loader.prefetch + _HELD_BATCHES
    queue = f"{plural(loader.workers, 'worker')} x {loader.prefetch} + {_HELD_BATCHES}"
    return _Term(
        text=f"{plural(ranks, 'rank')} x ({queue}) x {show_bytes(loader.batch_bytes)}",
        size=ranks * (in_flight * loader.batch_bytes + _LOADER_OVERHEAD),
    )


def _named(name: str, size: int) -> _Term:
    return _Term(text=f"{name} {show_bytes(size)}", size=size)


def _total(terms: list[_Term]) -> _Term:
    terms = [term for term in terms if term.size]
    size = sum(term.size for term in terms)
    text = " + ".join(term.text for term in terms)
    if len(terms) > 1 or " x " in text:
        text += f" = {show_bytes(size)}"
    return _Term(text=text or "nothing that the spec shows", size=size)


def size_without_warning(need: Budget) -> int:
    """NCCL's own advice covers it in practice, so only a known loader's batches can ask for more."""
    if need.loader.workers and need.loader.batch_bytes:
        return need.peak
    return min(need.peak, nccl_shm.ADVISED_BY_NCCL)


def budget_to_prove(resolved: ResolvedWorkload) -> Budget:
    """What smoke holds a container to. What it accepts must not crash, so the floor includes the margin."""
    need = resolved.budget
    if need.margin:
        floor_text = f"{need.floor_text}, and {show_bytes(need.margin)} more while batches change hands"
        need = need._replace(floor=need.floor + need.margin, floor_text=floor_text)
    if need.floor >= need.peak:
        need = need._replace(peak=need.floor, peak_text=need.floor_text)
    return need


def machine_share(profile: Profile, gpus: Gpus, count: int | None) -> float:
    """A container's part of the machine, going by its `count` of the GPUs or slices. None is all of them."""
    cards = max(sum(not gpu.display for gpu in profile.gpus), 1)
    each = _slice_share(profile, gpus) if gpus.mig else 1
    return min((count or cards) * each / cards, 1)


def _slice_share(profile: Profile, gpus: Gpus) -> float:
    for gpu, part in profile.slices:
        names = (part.uuid, f"{gpu.number}:{part.position}")
        if part.profile == gpus.slice_profile or not set(names).isdisjoint(gpus.devices):
            return min(_compute_parts(part.profile) / _SLICE_PARTS, 1 / len(gpu.slices))
    return _compute_parts(gpus.slice_profile) / _SLICE_PARTS


def _compute_parts(slice_profile: str | None) -> int:
    """The 3 of 3g.40gb."""
    first = (slice_profile or "")[:1]
    return int(first) if first.isdecimal() else 1


def host_shm(profile: Profile | None) -> Fact | None:
    """The size of the machine's own /dev/shm."""
    if profile and profile.shm_bytes:
        return Fact(value=profile.shm_bytes, basis="stated")
    if profile and profile.ram_bytes:
        return Fact(value=profile.ram_bytes // 2, basis="default")  # as Linux sizes a tmpfs
    return None


def least_grant(need: Budget) -> int:
    covers_the_need = round_up(max(need.peak * _HEADROOM, need.floor + need.margin), GIB)
    return max(covers_the_need, need.ranks * GIB)


def grant(resolved: ResolvedWorkload) -> int:
    """The size of /dev/shm to ask for. It is generous, since tmpfs costs nothing until it is written."""
    size = least_grant(resolved.budget)
    if not resolved.budget.batch_unknown:
        return size
    profile = resolved.profile
    if not profile or not profile.ram_bytes:
        return max(size, _GRANT_WITHOUT_PROFILE)
    ram = profile.ram_bytes * machine_share(profile, resolved.workload.gpus, resolved.visible_gpus)
    return max(size, int(ram) // 4 // GIB * GIB)


def collated_bytes(need: Budget) -> int:
    """Each DataLoader worker holds the samples of one batch in its own memory, beside /dev/shm."""
    return need.ranks * (need.loader.workers or 0) * (need.loader.batch_bytes or 0)


def memory_to_cover(shm_bytes: int, ranks: int, *, collated: int = 0) -> int:
    """The lowest memory limit that holds a full /dev/shm and the processes beside it."""
    processes = max(ranks * _AMPLE_RAM_PER_RANK, ranks * _LIKELY_RAM_PER_RANK + collated)
    return round_up(shm_bytes + processes, GIB)


def memory_for(resolved: ResolvedWorkload, shm_bytes: int) -> int:
    need = resolved.budget
    estimate = memory_to_cover(shm_bytes, need.ranks, collated=collated_bytes(need))
    seen = resolved.facts.process_memory
    return max(estimate, round_up(shm_bytes + seen.value * _HEADROOM, GIB)) if seen else estimate


def least_memory(resolved: ResolvedWorkload) -> int:
    """Under a lower limit, the job is certain to be killed."""
    return resolved.budget.floor + resolved.budget.ranks * _LEAST_RAM_PER_RANK


def likely_memory(resolved: ResolvedWorkload) -> int:
    """What the job takes before any model or data."""
    each = resolved.launch.traits.ram_per_rank or _LIKELY_RAM_PER_RANK
    processes = resolved.budget.ranks * each
    if seen := resolved.facts.process_memory:
        processes = max(seen.value, processes) if resolved.facts.peaks_lack_gpus else seen.value
    return resolved.budget.peak + processes


def better_shm(resolved: ResolvedWorkload) -> int:
    """What the user asked for if that will do; else our grant, within the memory limit if it can be."""
    need = resolved.budget
    asked = resolved.workload.shm.asked or 0
    if asked >= GIB and asked >= need.peak + need.margin:
        return asked
    return max(asked, _grant_within_limit(resolved))


def _grant_within_limit(resolved: ResolvedWorkload) -> int:
    size = grant(resolved)
    if limit := resolved.workload.memory_limit:
        half_the_limit = limit // 2 // GIB * GIB
        size = min(size, max(half_the_limit, least_grant(resolved.budget)))
    return size


def room_for_unknown_batches(resolved: ResolvedWorkload) -> int:
    """Under this size of /dev/shm, smoke cannot vouch for the job. It is never more than we would grant."""
    if not resolved.budget.batch_unknown:
        return 0
    size = _grant_within_limit(resolved)
    if limit := resolved.workload.memory_limit:
        # A limit that we raised to hold a smaller grant must not then call for a larger one.
        beside_processes = (limit - memory_for(resolved, 0)) // GIB * GIB
        size = min(size, max(beside_processes, least_grant(resolved.budget)))
    host = host_shm(resolved.profile)
    if resolved.workload.shm.kind == "host" and host and host.value >= size:
        return GIB  # the job's own machine has the room, and a rehearsal may be on a smaller one
    return size


def shm_remedy(resolved: ResolvedWorkload) -> tuple[Change, ...]:
    """The changes that give a job enough /dev/shm. Its files count against the memory limit."""
    return _changes_for_shm(resolved, better_shm(resolved))


def unknown_batches_remedy(resolved: ResolvedWorkload) -> tuple[Change, ...]:
    """Our grant, for a job that has asked for less and whose batches nobody has measured."""
    asked = resolved.workload.shm.asked or 0
    return _changes_for_shm(resolved, max(asked, _grant_within_limit(resolved)))


def _changes_for_shm(resolved: ResolvedWorkload, size: int) -> tuple[Change, ...]:
    limit = resolved.workload.memory_limit
    if limit and size >= limit:
        return SetMemory(memory_for(resolved, size)), SetShm(size)
    return (SetShm(size),)


def measured_remedy(resolved: ResolvedWorkload, *, shm: int | None, limit: int | None) -> tuple[Change, ...]:
    """The changes for a job that has been measured, and now gets `shm` under this memory `limit`.

    Runs differ, so a size that only just holds the peak is raised too. None is ever lowered.
    """
    need = resolved.budget
    changes: list[Change] = []
    written = resolved.workload.shm.asked or 0
    is_overruled = resolved.workload.shm.kind == "missing"  # as by `ipc: none`, whatever size is written
    if is_overruled and need.peak:
        written = max(written, least_grant(need))
        changes.append(SetShm(written))
    elif shm is not None and max(shm, written) < min(least_grant(need), 2 * need.peak):
        written = least_grant(need)
        changes.append(SetShm(written))
    if limit and (limit < written or limit < likely_memory(resolved) * _HEADROOM):
        size = memory_for(resolved, written or least_grant(need))
        if size > limit:
            changes.insert(0, SetMemory(size))
    return tuple(changes)


def memory_remedy(resolved: ResolvedWorkload) -> SetMemory:
    """A limit that holds the processes and all of /dev/shm, and is above the one that proved too low."""
    shm = resolved.workload.shm
    room = least_grant(resolved.budget)
    if shm.kind == "sized" and shm.asked:
        room = max(room, shm.asked)
    size = memory_for(resolved, room)
    limit = resolved.workload.memory_limit
    if limit and size <= limit:
        return SetMemory(2 * limit)
    return SetMemory(size)


def enough_shm(need: Budget) -> int:
    """A size that a team's own manifest may keep, although we would grant more."""
    return max(need.peak, GIB) if need.batch_unknown else need.peak
