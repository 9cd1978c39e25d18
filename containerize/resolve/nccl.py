"""What a workload shows of how NCCL will run in it."""

from __future__ import annotations

from containerize.knowledge.cuda import least_nccl, parse_version
from containerize.knowledge.nccl_shm import NcclUse
from containerize.model.resolved import ResolvedWorkload


def find_use(resolved: ResolvedWorkload, *, ranks: int) -> NcclUse | None:
    """None where the job makes no NCCL communicator, as far as can be seen."""
    workload = resolved.workload
    launch = resolved.launch
    profile = resolved.profile
    other_accelerator = workload.gpus.vendor == "other"  # AMD's RCCL is a port of NCCL
    if launch.backend != "nccl" or launch.kind == "ray" or other_accelerator:
        return None
    if ranks == 1 and launch.kind != "train":
        return None
    # The default seccomp profile lets NUMA calls through only with CAP_SYS_NICE.
    numa_calls = not workload.seccomp or workload.has_capability("SYS_NICE")
    return NcclUse(
        ranks=ranks,
        nodes=launch.nodes,
        version=resolved.stack.nccl or least_nccl(workload.image_name),
        driver=parse_version(profile.driver) if profile and profile.driver else None,
        p2p=profile.p2p if profile else None,
        nvlink=profile.link == "nvlink" if profile and profile.link else None,
        numa_calls=numa_calls,
        env={name: word.text for name, word in launch.env.items()},
    )
