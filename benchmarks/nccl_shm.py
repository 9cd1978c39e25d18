"""NCCL's constants in docs/explanation/shm.md, worked out from the recorded runs.

Run `python -m benchmarks.nccl_shm`. It does not run NCCL again.
"""

from benchmarks.timing import Row, print_rows
from containerize.model.units import MIB
from tests.knowledge.nccl_runs import MEASURED, as_a_spec
from tests.specs import job

Run = dict[str, str]


def _version(run: Run) -> tuple[int, ...]:
    return tuple(map(int, run["nccl_version"].split(".")))


def _mib_for_each_rank(run: Run) -> float:
    return int(run["shm_bytes_peak"]) / int(run["ranks"]) / MIB


def _span(values: list[float]) -> str:
    return " to ".join(dict.fromkeys((f"{min(values):.1f}", f"{max(values):.1f}"))) + " MiB"


def _has_only_a_ring(run: Run) -> bool:
    """A new NCCL with no peer access and no settings keeps one buffer for each rank and channel."""
    return (
        _version(run) >= (2, 22)
        and run["settings"] == "profile_p2p=false driver_cuda=12.8 numa_calls=refused"
    )


def _has_only_pools(run: Run) -> bool:
    is_over_nvlink = (
        run["topology"] == "nvswitch-a100" and run["settings"] == "profile_p2p=true driver_cuda=12.2"
    )
    return "NCCL_SHM_DISABLE=1" in run["settings"] or (is_over_nvlink and _version(run) < (2, 22))


def _is_within_budget(run: Run) -> bool:
    budget = job(*as_a_spec(run)).budget
    return budget.floor <= int(run["shm_bytes_peak"]) <= budget.peak


def measure() -> list[Row]:
    within = sum(map(_is_within_budget, MEASURED))
    plain = sorted((run for run in MEASURED if run["communicators"] == "1"), key=_version)
    buffers = [_mib_for_each_rank(run) / int(run["channels"]) for run in plain if _has_only_a_ring(run)]
    pools: dict[str, list[float]] = {}
    for run in filter(_has_only_pools, plain):
        pools.setdefault(run["nccl_version"], []).append(_mib_for_each_rank(run))
    return [
        ("recorded runs of NCCL between the floor and the peak", f"{within} of {len(MEASURED)}", "all"),
        ("  one buffer", _span(buffers), ""),
        *((f"  one rank's proxy pool in {version}", _span(sizes), "") for version, sizes in pools.items()),
    ]


if __name__ == "__main__":
    print_rows(measure())
