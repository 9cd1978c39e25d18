"""What the Docker daemon makes of a container's settings, whether the CLI or Compose sent them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping, Sequence

from containerize.errors import nearest
from containerize.formats.faults import SHM_BAD_SIZE, invalid, tiny_memory, tiny_shm
from containerize.model.causes import Cause
from containerize.model.finding import Fault, Label, Rule
from containerize.model.names import DRIVER_CAPABILITIES, RDMA_DEVICES, SHM_PATH
from containerize.model.source import Amount, Span, Word
from containerize.model.tuples import NamedTuple
from containerize.model.units import MIB, show_bytes
from containerize.model.workload import Cpus, Gpus, Ipc, Mount, Network, Port, Rdma, Shm, Vendor, Workload
from containerize.syntax.patterns import pattern
from containerize.syntax.sizes import parse_docker_size, parse_int, parse_size

CDI_PREFIX = "nvidia.com/gpu="
RECREATE_CONTAINER = "recreate the container; a restart keeps the old size"

_OTHER_ACCELERATORS = (
    "/dev/kfd",
    "/dev/dxg",  # any GPU under WSL
    "/dev/davinci",
    "/dev/accel",
    "/dev/neuron",
    "/dev/alixpu",
    "/dev/cambricon",
    "/dev/mxcd",
    "/dev/tenstorrent",
    "/dev/xpu",
    "amd.com/gpu",
    "intel.com/gpu",
)
_CPUS = pattern(r"\d{1,9}\.?\d*|\.\d+", re.A)
_PORTS = r"(\d{1,5})(?:-(\d{1,5}))?"
_PUBLISHED = pattern(rf"(?:(?:.*:)?(?:{_PORTS})?:)?{_PORTS}(?:/([A-Za-z]+))?", re.A)
_TMPFS_SIZE = pattern(r"\d+[kmgtKMGT]?")


class Tmpfs(NamedTuple):
    size: Word | None
    kernel_syntax: bool  # `--tmpfs` hands its size to the kernel, which knows fewer spellings


def clean_path(path: str) -> str:
    return posixpath.normpath(path) if path else path


def named_gpus(word: Word) -> Gpus:
    """From a list as NVIDIA_VISIBLE_DEVICES takes it, or of CDI names."""
    names = tuple(name.strip().removeprefix(CDI_PREFIX) for name in word.text.split(",") if name.strip())
    if not word.known:
        return Gpus(None, span=word.span)
    if "void" in names or names == ("none",):
        return Gpus(0, span=word.span, declined=True)
    names = tuple(dict.fromkeys(names))
    return Gpus("all", span=word.span) if "all" in names else Gpus(len(names), devices=names, span=word.span)


def with_capabilities(gpus: Gpus, word: Word) -> Gpus:
    """A request's driver capabilities replace the image's, if it names any."""
    named = [name for name in word.text.split(",") if name in DRIVER_CAPABILITIES]
    return gpus._replace(capabilities=word._replace(text=",".join(named))) if named else gpus


def winning_request(requests: Sequence[Gpus]) -> Gpus | None:
    """Each request sets NVIDIA_VISIBLE_DEVICES anew, so the last one wins, also over the environment."""
    return next((request for request in reversed(requests) if request.granted), None)


def granted_gpus(
    requests: Sequence[Gpus], devices: Sequence[Word], runtime: Word | None, env: Mapping[str, Word]
) -> Gpus:
    if request := winning_request(requests):
        return request
    if cdi := [word for word in devices if word.text.startswith(CDI_PREFIX)]:
        names = ",".join(word.text for word in cdi)
        return named_gpus(Word(names, cdi[0].span, all(word.known for word in cdi)))
    if runtime and not runtime.known:
        return Gpus(None, span=runtime.span)
    if runtime and (runtime.text.startswith("nvidia") or _misspells_nvidia(runtime.text)):
        visible = env.get("NVIDIA_VISIBLE_DEVICES")  # CUDA images set it to "all"
        return named_gpus(visible) if visible else Gpus("all", span=runtime.span, up_to_the_image=True)
    for word in devices:
        if word.text.startswith(("/dev/nvidia", *_OTHER_ACCELERATORS)):
            return Gpus(None, span=word.span, vendor=vendor_of(word.text))
    if runtime and runtime.text in ("habana", "amd", "ascend"):
        return Gpus(None, span=runtime.span, vendor=vendor_of(runtime.text))
    return requests[-1]._replace(zero_count=not requests[-1].declined) if requests else Gpus()


def vendor_of(name: str) -> Vendor:
    """From the name of a device, a runtime, a driver or a Kubernetes resource."""
    if "nvidia" in name:
        return "nvidia"
    return "amd" if "amd" in name or "kfd" in name else "other"


def misspelt_request(devices: Sequence[Word], runtime: Word | None) -> Fault | None:
    for word in devices:
        if word.text.startswith("nvidia.com/gpus="):
            right = word.text.replace("gpus=", "gpu=")
            return invalid(
                word, expected="a CDI device", help=f"write {right}", cause="gpu-runtime", right=right
            )
        if word.known and re.fullmatch(r"gpus?|all|cuda(:\d)?|nvidia|\d(,\d)*|nvidia\.com/gpu", word.text):
            return invalid(word, expected="a device", help=f"write {CDI_PREFIX}all", cause="gpu-runtime")
    if runtime and runtime.known and _misspells_nvidia(runtime.text):
        return invalid(
            runtime,
            expected="the name of NVIDIA's runtime",
            help="write nvidia",
            cause="gpu-runtime",
            right="nvidia",
        )
    return None


def _misspells_nvidia(runtime: str) -> bool:
    if runtime.startswith("nvidia-docker") or runtime in ("gpu", "gpus", "cuda", "all"):
        return True
    # A host may name further runtimes, such as nvidia-cdi.
    return not runtime.startswith("nvidia") and len(runtime) < 9 and bool(nearest(runtime, ["nvidia"], 0.8))


def overruled_request(requests: Sequence[Gpus]) -> Fault | None:
    named = [request for request in requests if request.devices]
    if len(named) < 2 or not set(named[-2].devices) - set(named[-1].devices):
        return None
    devices = ",".join(dict.fromkeys(device for request in named for device in request.devices))
    # From Docker 29.2, --gpus goes through CDI where the host has a CDI spec, and there requests add up.
    message = f"gets only the last of its {len(named)} GPU requests, except on Docker 29.2 or later with CDI"
    return Rule("gpus-repeated").warning(
        message,
        at=Label(named[-1].span, "this one wins"),
        related=[Label(named[-2].span, "overruled")],
        help=f"name all devices in one request: {devices}",
    )


def read_ipc(word: Word | None) -> Ipc:
    text = word.text if word else ""
    if text.startswith(("container:", "service:")):
        return "shared"
    if text == "host":
        return "host"
    return "none" if text == "none" else "private"


def invalid_ipc(word: Word | None) -> Fault | None:
    if not word or not word.known or word.text in ("", "private", "shareable") or read_ipc(word) != "private":
        return None
    lower = word.text.lower()
    right = lower if lower in ("host", "none", "private", "shareable") else None
    return invalid(
        word, expected="an IPC mode", help="write host, private, shareable or none", cause="shm", right=right
    )


def effective_shm(size: Word | None, ipc: Word | None, mounts: Sequence[Mount], tmpfs: Tmpfs | None) -> Shm:
    """A mount at /dev/shm beats the IPC mode, which beats the size."""
    sized = _sized(size) if size else Shm()
    mount = next((m for m in reversed(mounts) if clean_path(m.target) in (SHM_PATH, "/dev")), None)
    if sized.misplaced and sized.size is None:
        return sized  # refused, whatever else is set
    if mount and mount.kind == "tmpfs" and tmpfs and tmpfs.size:
        return _sized(tmpfs.size, tmpfs.kernel_syntax)
    if mount:
        return _mounted(mount)._replace(asked=sized.asked)
    if ipc and not ipc.known:
        return Shm("unknown", size=None, span=ipc.span, asked=sized.asked)
    mode = read_ipc(ipc)
    if ipc and mode != "private":
        return Shm("missing" if mode == "none" else mode, size=None, span=ipc.span, asked=sized.asked)
    return sized


def _mounted(mount: Mount) -> Shm:
    if mount.read_only:
        return Shm("missing", size=None, span=mount.span)
    if mount.kind == "bind" and clean_path(mount.source) in (SHM_PATH, "/dev", "/run/shm"):
        return Shm("host", size=None, span=mount.span)
    return Shm(
        "disk" if mount.kind == "volume" and not mount.source else "unknown", size=None, span=mount.span
    )


def _sized(word: Word, kernel_syntax: bool = False) -> Shm:
    if not word.known or (kernel_syntax and (word.text.endswith("%") or word.text == "0")):
        return Shm("unknown", size=None, span=word.span)
    size = parse_docker_size(word.text)
    if size is None or (kernel_syntax and not _TMPFS_SIZE.fullmatch(word.text)):
        message = f'will not start: its /dev/shm size "{word.text}" is refused'
        refused = SHM_BAD_SIZE.error(
            message,
            at=Label(word.span, "not a size that Docker takes"),
            help="write a whole number and a unit, as in 8g",
        )
        return Shm(
            "unknown",
            size=None,
            span=word.span,
            asked=parse_size(word.text.replace(",", ".")),
            misplaced=refused,
        )
    if size == 0:
        return Shm(span=word.span)
    if size < MIB:
        return tiny_shm(word, size)
    return Shm("sized", size=size, span=word.span, asked=size)


def read_memory(word: Word | None, faults: list[Fault]) -> Amount | None:
    if not word:
        return None
    size = parse_docker_size(word.text) if word.known else None
    if word.known and size is None and word.text != "-1":
        right = re.sub(r"(?i)(?<=[kmgt])i$", "", word.text)
        faults.append(
            invalid(
                word,
                expected="a size that Docker takes",
                help="write it as 64g",
                cause="host-oom",
                right=right,
            )
        )
    if size and size < MIB:
        faults.append(tiny_memory(word, size))
        size = None
    return None if size == 0 else Amount(size, word.span)


def swap_for(new_memory: int, memory: Word | None, swap: Word | None) -> int | None:
    """The limit on memory plus swap must rise with the memory limit. None where it need not."""
    old_swap = parse_docker_size(swap.text) if swap else None
    if not old_swap or old_swap >= new_memory:
        return None
    old_memory = parse_docker_size(memory.text) if memory else None
    return new_memory + max(old_swap - (old_memory or 0), 0)


def raised_hard_limit(hard: str, soft: int) -> int:
    """The hard limit to go with a new soft one. It is never lowered."""
    old = parse_int(hard) or 0
    return -1 if -1 in (old, soft) else max(old, soft)


def ulimit_cause(name: str) -> Cause:
    return "memlock" if name == "memlock" else "limits"


def read_ulimit(name: str, soft: Word, hard: Word, faults: list[Fault]) -> Amount:
    cause = ulimit_cause(name)
    for word in (soft, hard):
        if word.known and parse_int(word.text) is None:
            unlimited = word.text.lower() in ("unlimited", "infinity")
            fault = invalid(
                word,
                expected=f"a value for the {name} limit",
                help="write a plain number, or -1 for no limit",
                cause=cause,
                right="-1" if unlimited else str(parse_size(word.text) or ""),
            )
            faults.append(fault)
            return Amount(None, soft.span)
    low = parse_int(soft.text)
    high = parse_int(hard.text)
    if low is not None and high is not None and high != -1 and (low > high or low == -1):
        faults.append(
            invalid(soft, expected=f"within the hard {name} limit", help="lower the soft limit", cause=cause)
        )
    return Amount(low, soft.span)


def read_cpus(word: Word | None) -> Cpus | None:
    if word is None:
        return None
    if not _CPUS.fullmatch(word.text):
        return Cpus(None, word.span)
    number = float(word.text)
    return Cpus(number, word.span) if number else None  # 0 lifts the limit


def read_ports(words: Sequence[Word]) -> tuple[Port, ...]:
    """Each word is `[[ADDRESS:]HOST:]CONTAINER[/PROTOCOL]`. A port that a variable hides is left out."""
    ports: dict[Port, Port] = {}
    for word in words:
        # A variable may hide the host's side alone, as in `${PORT}:80`.
        match = _PUBLISHED.fullmatch(word.text) or _PUBLISHED.fullmatch(word.text.rpartition(":")[2])
        if not match:
            continue
        host, host_end, first, last, protocol = match.groups()
        length = int(last or first) - int(first) + 1
        engine_picks = host in (None, "0") or (host_end is not None and length == 1)
        port = Port(
            container=int(first),
            host=None if engine_picks else int(host),
            protocol=(protocol or "tcp").lower(),
            length=length,
            address=_host_address(word.text),
        )
        ports.setdefault(port, port._replace(span=word.span))
    return tuple(ports.values())


def _host_address(published: str) -> str | None:
    """As it is written, so an IPv6 address keeps its brackets and a variable its name."""
    without_variables = re.sub(r"\$\{[^}]*\}", lambda variable: "x" * len(variable[0]), published)
    address, *ports = without_variables.rsplit(":", 2)
    if len(ports) < 2:
        return None
    return published[: len(address)] or None


def read_network(mode: Word | None) -> Network:
    if mode is None or mode.text in ("bridge", "default", ""):
        return Network(span=mode and mode.span)
    if not mode.known or mode.text.startswith(("container:", "service:")):
        return Network("unknown", mode.span)
    if mode.text in ("host", "none"):
        return Network("host" if mode.text == "host" else "none", mode.span)
    return Network("private", span=mode.span, names=(mode.text,))


def read_volume(word: Word) -> Mount:
    """`SOURCE:TARGET:OPTIONS`, or a target alone."""
    parts = re.split(r":(?![^{]*\})", word.text)
    if len(parts) == 1:
        return Mount("volume", source="", target=word.text, span=word.span)
    named = re.fullmatch(r"\w[\w.-]*", parts[0])
    read_only = "ro" in ",".join(parts[2:]).split(",")
    return Mount(
        "volume" if named else "bind", source=parts[0], target=parts[1], read_only=read_only, span=word.span
    )


def typed_mount(kind: str | None, *, source: str, target: str, read_only: bool, span: Span | None) -> Mount:
    """A mount in the long form, which states its type."""
    if kind in ("bind", "tmpfs"):
        return Mount(
            "bind" if kind == "bind" else "tmpfs",
            source=source,
            target=target,
            read_only=read_only,
            span=span,
        )
    return Mount("volume", source=source, target=target, read_only=read_only, span=span)


def read_tmpfs(word: Word) -> tuple[Mount, Tmpfs]:
    """`TARGET:OPTIONS`."""
    target, _, options = word.text.partition(":")
    sizes = [option.removeprefix("size=") for option in options.split(",") if option.startswith("size=")]
    size = word._replace(text=sizes[-1], known="$" not in sizes[-1]) if sizes else None
    mount = Mount("tmpfs", source="", target=target, read_only="ro" in options.split(","), span=word.span)
    return mount, Tmpfs(size, kernel_syntax=True)


def shm_tmpfs(mounts: Sequence[tuple[Mount, Tmpfs | None]]) -> Tmpfs | None:
    return next((tmpfs for mount, tmpfs in reversed(mounts) if clean_path(mount.target) == SHM_PATH), None)


def rdma_request(devices: Sequence[Word], mounts: Sequence[Mount]) -> Rdma | None:
    words = [*devices, *(Word(mount.source, mount.span) for mount in mounts)]
    return next((Rdma("infiniband", word.span) for word in words if word.text.startswith(RDMA_DEVICES)), None)


def has_default_seccomp(security_options: Sequence[Word], privileged: bool) -> bool:
    profile = "builtin"
    for word in security_options:
        if word.text.startswith(("seccomp=", "seccomp:")):
            profile = word.text[len("seccomp=") :]
    return not privileged and profile == "builtin"


def known_text(word: Word | None) -> str | None:
    return word.text if word and word.known else None


def linux_capabilities(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(name.upper().removeprefix("CAP_") for name in names)


def describe_shm(workload: Workload, size: int, *, how: str) -> str:
    """A mount at /dev/shm, or the lack of one under `ipc: none`, overrules the size, so it must go."""
    shm = workload.shm
    overruled = shm.kind in ("missing", "disk") or any(
        mount.span is shm.span for mount in workload.mounts if mount.span
    )
    if overruled:
        return f"give it {show_bytes(size)}: in place of this setting, {how}"
    return f"give it {show_bytes(size)}: {how}"
