"""GPU settings that the daemon takes, and that do not give the container what they name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from containerize.formats.daemon import named_gpus, winning_request
from containerize.model.finding import Fault, Label, Rule
from containerize.model.names import NO_AMD_GPU
from containerize.model.source import Word
from containerize.model.workload import Gpus, Mount

_VARIABLE = "NVIDIA_VISIBLE_DEVICES"


def overruled_variable(requests: Sequence[Gpus], env: Mapping[str, Word]) -> Fault | None:
    """Docker sets the variable anew from the request. It matters only where that gives other GPUs."""
    request = winning_request(requests)
    word = env.get(_VARIABLE)
    if not request or not word or not request.nvidia or request.for_each_replica or request.number is None:
        return None
    if not _picks_other_gpus(word, request):
        return None
    return Rule("gpus-repeated").warning(
        f"gets the GPUs of its request, and not those in {_VARIABLE}",
        at=Label(word.span, "overruled"),
        related=[Label(request.span, "this one wins")],
        help=f"name the devices in the request, and remove {_VARIABLE}",
    )


def _picks_other_gpus(variable: Word, request: Gpus) -> bool:
    if not variable.known:
        return request.number != "all" and not request.devices
    wanted = named_gpus(variable).devices
    if not wanted or request.devices:
        return not set(wanted) <= set(request.devices) and all(map(str.isdecimal, wanted + request.devices))
    # A count gives the first GPUs, and those are also the ones that a program takes of all.
    are_the_first = set(wanted) == set(map(str, range(len(wanted))))
    return not are_the_first or (isinstance(request.number, int) and request.number < len(wanted))


def amd_without_render_nodes(devices: Sequence[Word], mounts: Sequence[Mount]) -> Fault | None:
    """ROCm finds its GPUs through /dev/kfd, and then opens each one's node in /dev/dri."""
    shared = next((word for word in devices if word.text.startswith("/dev/kfd")), None)
    may_have_them = any("/dev/dri" in word.text or not word.known for word in devices)
    if not shared or may_have_them or any(mount.target.startswith("/dev/dri") for mount in mounts):
        return None
    fault = Rule("no-gpu").warning(
        "cannot use its GPUs",
        at=Label(shared.span, "ROCm also needs each GPU's node in /dev/dri"),
        help="give it the device /dev/dri too",
    )
    return fault._replace(symptom=NO_AMD_GPU)
