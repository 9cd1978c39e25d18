"""A container as it will really run, whichever format described it."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal

from containerize.model.finding import Fault
from containerize.model.platform import Platform
from containerize.model.source import Amount, Span, Word
from containerize.model.tuples import NamedTuple
from containerize.model.units import MIB

Ipc = Literal["private", "host", "shared", "none"]
Vendor = Literal["nvidia", "amd", "other"]

DEFAULT_SHM = 64 * MIB
EMPTY: Mapping[str, Any] = MappingProxyType({})

# Labels that let validate and smoke work without flags.
LABEL_PREFIX = "containerize."


def is_mig_device(device: str) -> bool:
    """Whether a device id names a MIG slice: `MIG-<uuid>`, `0:1` or CDI's `mig0:1`."""
    gpu, _, part = device.removeprefix("mig").partition(":")
    return device.upper().startswith("MIG-") or (gpu.isdigit() and part.isdigit())


class Gpus(NamedTuple):
    """The GPUs that a container is granted. `number` is 0 for none and None when unknown."""

    number: int | Literal["all"] | None = 0
    devices: tuple[str, ...] = ()
    span: Span | None = None
    slice_profile: str | None = None  # "1g.10gb", where the request names one
    capabilities: Word | None = None  # driver capabilities that the request names, comma-separated
    vendor: Vendor = "nvidia"
    up_to_the_image: bool = False  # only the runtime is named, so the image's variables pick the GPUs
    zero_count: bool = False  # the request says 0, as if that were the first GPU
    declined: bool = False  # the request says `none` or `void`
    for_each_replica: bool = False  # as Swarm allots them. Compose's replicas all get the same ones

    @property
    def nvidia(self) -> bool:
        return self.vendor == "nvidia"

    @property
    def granted(self) -> bool:
        return self.number != 0

    @property
    def in_container_order(self) -> list[str]:
        """Inside, devices are numbered in the host's order, however they were listed."""
        return sorted(self.devices, key=lambda device: (len(device), device))

    @property
    def mig(self) -> bool:
        return self.slice_profile is not None or any(map(is_mig_device, self.devices))


class Shm(NamedTuple):
    """What is mounted at /dev/shm. `size` is the size in force, or None where the file cannot tell."""

    kind: Literal["default", "sized", "host", "shared", "disk", "missing", "unknown"] = "default"
    size: int | None = DEFAULT_SHM
    span: Span | None = None
    asked: int | None = None  # the size written, which host IPC or a pod's memory limit can overrule
    misplaced: Fault | None = None  # a setting meant for /dev/shm that does not do what it seems to


class Mount(NamedTuple):
    kind: Literal["bind", "volume", "tmpfs", "claim"]
    source: str
    target: str
    read_only: bool = False
    span: Span | None = None
    local_path: str | None = None  # the source as a path from our own working folder, where it is the user's


class Port(NamedTuple):
    """A port of the container. `host` is None unless the spec fixes the port that publishes it."""

    container: int
    host: int | None = None
    protocol: str = "tcp"
    span: Span | None = None
    length: int = 1  # of a range, which starts at `container` and at `host`
    address: str | None = None  # of the host, on which it is published; None is every address


class Cpus(NamedTuple):
    """A limit on CPU time, in cores. `number` is None when unknown."""

    number: float | None
    span: Span | None = None


class Build(NamedTuple):
    """How the image is built. Paths lead from our own working folder, and are None if unknown or remote."""

    context: str | None
    dockerfile: str | None
    target: str | None = None
    args: Mapping[str, Word] = EMPTY
    span: Span | None = None


class Network(NamedTuple):
    """`private` is a user-defined or pod network, where peers have names; `bridge` is Docker's default."""

    mode: Literal["bridge", "private", "host", "none", "unknown"] = "bridge"
    span: Span | None = None
    names: tuple[str, ...] = ()  # the networks that it joins
    aliases: tuple[str, ...] = ()  # host names by which peers reach it
    pod_stem: str | None = None  # numbered pods are called STEM-0.SUBDOMAIN and so on
    subdomain: str | None = None
    namespace: str | None = None
    service_links: bool = False  # each Service of the namespace becomes variables
    cluster_dns: bool = True
    hostname: str | None = None  # the container's own, where the spec states it


class Group(NamedTuple):
    """What a controller or operator arranges around a container."""

    replicas: int | None = 1  # copies of this container
    nodes: int | None = 1  # containers that its process group can span
    ranks: Amount | None = None  # processes that the operator starts in each, such as MPI slots
    remote: bool = False  # the command starts its ranks in other containers, as an MPI launcher does
    command: tuple[Word, ...] = ()  # that the operator runs in the container
    foreign: bool = False  # an operator that we do not know makes the pod, and may add to it
    joins_roles: bool = False  # all roles of its owner share one process group
    roles_are_nodes: bool = False  # the operator numbers the pods of all roles as the nodes of one job
    tasks: Amount | None = None  # copies of the command that a scheduler starts on each node
    tasks_share_gpus: bool = False  # they all see the same GPUs


class Owner(NamedTuple):
    """The object that holds a workload, such as a Job, or one role of a PyTorchJob."""

    kind: str
    name: str = ""
    role: str = ""

    def __str__(self) -> str:
        return "/".join(filter(None, self))


class Rdma(NamedTuple):
    """A request for InfiniBand or EFA devices."""

    kind: Literal["infiniband", "efa"]
    span: Span | None = None


class Workload(NamedTuple):
    name: str
    format: str  # its name in the registry of formats
    span: Span | None = None
    image: Word | None = None
    build: Build | None = None
    entrypoint: tuple[Word, ...] | None = None  # None leaves the image's own in force
    args: tuple[Word, ...] = ()
    script: Word | None = None  # what a shell that is the command gets to run
    execs: tuple[tuple[Word, ...], ...] = ()  # commands that the same script starts in it later
    workdir: Word | None = None  # None leaves the image's own in force
    user: Word | None = None  # USER or USER:GROUP, by name or number
    env: Mapping[str, Word] = EMPTY  # each span covers the whole entry
    partial: bool = False  # more settings may come from somewhere that cannot be read
    gpus: Gpus = Gpus()
    ipc: Ipc = "private"
    shm: Shm = Shm()
    memory: Amount | None = None
    cpus: Cpus | None = None
    pids: Amount | None = None
    ulimits: Mapping[str, Amount] = EMPTY  # soft limits
    network: Network = Network()
    ports: tuple[Port, ...] = ()
    mounts: tuple[Mount, ...] = ()
    inline_files: Mapping[str, Word] = EMPTY  # by path: texts that the spec holds, as in a ConfigMap
    rdma: Rdma | None = None
    capabilities: tuple[str, ...] = ()  # added Linux capabilities, without CAP_
    privileged: bool = False
    seccomp: bool = True  # the runtime's default seccomp profile is in force
    interactive: bool = False
    background: bool = True  # it runs at the same time as the others in its file
    labels: Mapping[str, str] = EMPTY
    gpu_selector: Word | None = None  # the GPU model that a node selector names
    instance_type: Word | None = None  # and the machine
    driver_branch: Word | None = None  # and the driver, as "535"
    gpu_machine: Span | None = None  # what steers it to one with GPUs, such as a toleration
    group: Group = Group()
    owner: Owner | None = None
    platform: Platform = Platform()
    profiles: tuple[str, ...] = ()  # Compose profiles
    faults: tuple[Fault, ...] = ()  # faults of spelling, which only the format's reader can see
    origin: object = None  # the format's own handle on the text, for edits

    @property
    def command(self) -> tuple[Word, ...]:
        return (*(self.entrypoint or ()), *self.args)

    @property
    def image_name(self) -> str | None:
        return self.image.text if self.image else None

    @property
    def memory_limit(self) -> int | None:
        return self.memory.finite if self.memory else None

    def has_capability(self, name: str) -> bool:
        return name in self.capabilities or "ALL" in self.capabilities

    def label(self, name: str) -> str | None:
        return self.labels.get(LABEL_PREFIX + name)
