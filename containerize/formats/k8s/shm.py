"""/dev/shm in a pod's container."""

from __future__ import annotations

import re

from containerize.formats.daemon import clean_path
from containerize.formats.faults import (
    SHM_BAD_SIZE,
    tiny_shm,
)
from containerize.formats.k8s import operators
from containerize.formats.k8s.pods import PodContainer
from containerize.formats.k8s.values import setting
from containerize.model.finding import Label, Rule
from containerize.model.names import SHM_PATH
from containerize.model.units import MIB
from containerize.model.workload import Shm
from containerize.syntax.patterns import pattern
from containerize.syntax.sizes import parse_quantity, parse_size
from containerize.syntax.yaml import ABSENT, Node

_NOT_MOUNTED = Rule("shm-not-mounted")
_NOT_MEMORY = Rule("shm-not-memory")

_SHM_LIKE = pattern(r"shm|shared[-_]?mem", re.I)
_NEARLY_SHM = pattern(r"/?dev/sh[\w/]*|(/run|/var/run|/tmp)?/(shm|shmem)/?", re.I)


def shm_mount(container: Node) -> Node:
    mounts = container["volumeMounts"].items
    return next((m for m in mounts if clean_path(m["mountPath"].text or "") == SHM_PATH), ABSENT)


def volume_of(pod: Node, mount: Node) -> Node:
    return next((v for v in pod["volumes"].items if mount and v["name"].text == mount["name"].text), ABSENT)


def intended_volume(found: PodContainer) -> Node:
    """A memory volume that looks meant for /dev/shm, though this container does not mount it there."""
    for volume in found.pod["volumes"].items:
        if volume["emptyDir"]["medium"].text != "Memory":
            continue
        mounts = [
            m
            for c in _containers(found)
            for m in c["volumeMounts"].items
            if m["name"].text == volume["name"].text
        ]
        names = [volume["name"].text or "", *(mount["mountPath"].text or "" for mount in mounts)]
        if any(map(_SHM_LIKE.search, names)):
            return volume
    return ABSENT


def misplaced_mount(found: PodContainer, volume: Node) -> Node:
    """This container's mount of `volume` at a path that is nearly /dev/shm."""
    mounts = (m for m in found.container["volumeMounts"].items if m["name"].text == volume["name"].text)
    return next((mount for mount in mounts if _NEARLY_SHM.fullmatch(mount["mountPath"].text or "")), ABSENT)


def is_mounted_elsewhere(found: PodContainer, volume: Node) -> bool:
    mounts = (mount for container in _containers(found) for mount in container["volumeMounts"].items)
    paths = {clean_path(m["mountPath"].text or "") for m in mounts if m["name"].text == volume["name"].text}
    return bool(paths - {SHM_PATH})


def _containers(found: PodContainer) -> list[Node]:
    return [*found.pod["initContainers"].items, *found.pod["containers"].items] or [found.container]


def _memory(resources: Node, part: str = "limits") -> int | None:
    size = parse_quantity(resources[part]["memory"].text or "")
    return int(size) if size and size >= MIB else None  # a slip of the unit is reported as such


def pod_memory_limit(found: PodContainer) -> int | None:
    """The pod's own limit, or the sum over its containers when every one has a limit."""
    if own := _memory(found.pod["resources"]):
        return own
    if not all(_memory(container["resources"]) for container in _containers(found)):
        return None
    running = found.pod["containers"].items or [found.container]
    starting = [_memory(container["resources"]) or 0 for container in found.pod["initContainers"].items]
    return max([sum(_memory(container["resources"]) or 0 for container in running), *starting])


def read_shm(found: PodContainer) -> Shm:
    mount = shm_mount(found.container)
    if mount:
        return _mounted(found, mount)
    if found.pod["hostIPC"].text == "true":
        return Shm("host", size=None, span=found.pod.entry_span("hostIPC"))
    if operators.is_ray_container(found):
        resources = found.container["resources"]
        size = _memory(resources) or _memory(resources, "requests")
        return Shm("sized" if size else "unknown", size=size)
    if operators.runtime_decides_shm(found):
        return Shm("unknown", size=None)
    return _unmounted(found)


def _unmounted(found: PodContainer) -> Shm:
    volume = intended_volume(found)
    if not volume or _is_sidecar_of_its_user(found):
        return Shm()
    if wrong := misplaced_mount(found, volume):
        at = Label(wrong.entry_span("mountPath"), f"not {SHM_PATH}")
    else:
        at = Label(volume.entry_span("name"), "not mounted in this container")
    remedy = f'mount "{volume["name"].text}" at {SHM_PATH} in this container'
    fault = _NOT_MOUNTED.warning("keeps the default 64 MiB of /dev/shm", at=at, help=remedy)
    return Shm(asked=parse_size(volume["emptyDir"]["sizeLimit"].text or ""), misplaced=fault)


def _is_sidecar_of_its_user(found: PodContainer) -> bool:
    """The pod's GPUs and its /dev/shm both go to another container."""
    users = (each for each in found.pod["containers"].items if shm_mount(each))
    return not _names_gpus(found.container) and any(map(_names_gpus, users))


def _names_gpus(container: Node) -> bool:
    resources = container["resources"]
    return any("gpu" in name for part in ("limits", "requests") for name in resources[part].entries)


def _mounted(found: PodContainer, mount: Node) -> Shm:
    volume = volume_of(found.pod, mount)
    if mount["readOnly"].text == "true":
        return Shm("missing", size=None, span=mount.entry_span("readOnly"))
    if not volume and (found.inline or not found.container["image"]):
        return Shm("unknown", size=None, span=mount.span)
    if not volume:
        message = f'will be refused: it mounts "{mount["name"].text}", which is not among the volumes'
        fault = _NOT_MOUNTED.error(message, at=Label(mount.entry_span("name")), help="add the volume")
        return Shm("unknown", size=None, span=mount.span, misplaced=fault)
    if volume["hostPath"]:
        on_host = clean_path(volume["hostPath"]["path"].text or "") == SHM_PATH
        return Shm("host" if on_host else "unknown", size=None, span=volume.span)
    if not volume["emptyDir"] and len(volume.entries) > 1:
        return Shm("unknown", size=None, span=volume.span)
    return _empty_dir(found, volume)


def _empty_dir(found: PodContainer, volume: Node) -> Shm:
    medium = setting(volume["emptyDir"], "medium")
    limit = setting(volume["emptyDir"], "sizeLimit")
    span = limit.span if limit else volume.entry_span("emptyDir") or volume.span
    unknown = Shm("unknown", size=None, span=span)
    meant = parse_size(limit.text) if limit else None
    if not medium or not medium.text:
        place = volume.entries["emptyDir"].key.span if volume["emptyDir"].entries else span
        message = "has its /dev/shm on the node's disk"
        fault = _NOT_MEMORY.warning(message, at=Label(place, "no medium"), help="add medium: Memory")
        return Shm("disk", size=None, span=span, asked=meant, misplaced=fault)
    if medium.text.lower() == "memory" and medium.text != "Memory":
        message = f'will never start: the kubelet knows no medium "{medium.text}"'
        fault = _NOT_MEMORY.error(message, at=Label(medium.span), help="write medium: Memory")
        return unknown._replace(asked=meant, misplaced=fault)
    if medium.text != "Memory" or (limit and not limit.known):
        return unknown
    asked = parse_quantity(limit.text) if limit else 0
    if limit and asked is None:
        message = f'will be refused: "{limit.text}" is not a Kubernetes quantity'
        fault = SHM_BAD_SIZE.error(message, at=Label(span), help="write it as 8Gi")
        return unknown._replace(asked=meant, misplaced=fault)
    if limit and asked and asked < MIB:
        return tiny_shm(limit, asked)
    sizes = [size for size in (int(asked or 0), pod_memory_limit(found)) if size]
    return Shm("sized", size=min(sizes, default=None), span=span, asked=int(asked or 0) or None)
