"""A pod template for one run, without what could touch the user's things."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from containerize.engine.kubernetes import Object
from containerize.formats.k8s.operators import is_ray_container
from containerize.formats.k8s.pods import PodContainer
from containerize.formats.rehearsal import (
    ONLY_THE_TARGET,
    REACHES_OUT,
    REFUSED_HERE,
    Attempt,
    Omissions,
    Role,
    escape_dollars,
)
from containerize.formats.rehearsal.mounts import is_below, shapes_shm
from containerize.model.names import SHM_PATH
from containerize.model.workload import Workload

# A priority could evict running pods, and the others refer to labels that this run's pods do not have.
_POD_DROPPED = (
    "initContainers ephemeralContainers priority priorityClassName preemptionPolicy readinessGates "
    "schedulingGates topologySpreadConstraints"
).split()
_PLACEMENT = ["nodeSelector", "nodeName", "affinity", "runtimeClassName", "schedulerName", "resourceClaims"]
_CONTAINER_DROPPED = "lifecycle livenessProbe readinessProbe startupProbe ports volumeDevices".split()
_INLINE_KEPT = (
    "command args env envFrom resources securityContext volumeMounts imagePullPolicy workingDir".split()
)
_ORDINARY_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_GPU_RESOURCE = re.compile(r"gpu|/mig-")


def origin_of(workload: Workload) -> PodContainer:
    assert isinstance(workload.origin, PodContainer)
    return workload.origin


def container_name(workload: Workload) -> str:
    return "main" if origin_of(workload).inline else workload.name


def mappings(value: Any) -> list[Object]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _mapping(holder: Object, key: str) -> Object:
    value = holder.get(key)
    return value if isinstance(value, dict) else {}


def _has_sub_path(mount: Object) -> bool:
    return bool(mount.get("subPath") or mount.get("subPathExpr"))


def _stays_on_host(volume: Object, mounts: Sequence[Object], attempt: Attempt) -> bool:
    """The kubelet creates a missing subPath, also in a read-only volume."""
    missing = f"volume {volume.get('name')}" in attempt.refused
    return "hostPath" in volume and not missing and not any(map(_has_sub_path, mounts))


def _shm_host_paths(pod: Object, container: Object) -> list[tuple[Object, Object]]:
    """Each hostPath volume that shapes the container's /dev/shm, with its mount."""
    return [
        (volume, mount)
        for volume in mappings(pod.get("volumes"))
        for mount in mappings(container.get("volumeMounts"))
        if "hostPath" in volume and mount.get("name") == volume.get("name")
        if shapes_shm(str(mount.get("mountPath")))
    ]


def why_shm_is_unknown(workload: Workload, attempt: Attempt) -> str:
    found = origin_of(workload)
    for volume, mount in _shm_host_paths(found.pod.data() or {}, found.container.data()):
        if not _stays_on_host(volume, [mount], attempt):
            return f'the volume "{volume.get("name")}" was left out: its folder could be created on the node'
    if workload.shm.kind == "unknown" and not workload.shm.span:
        return "the pod is completed from something that the file does not hold"
    return ""


def mount_own_shm(pod: Object, container: Object, size: int) -> None:
    """In place of whatever the container has at /dev/shm."""
    name = f"shm-{container['name']}"
    mounts = mappings(container.get("volumeMounts"))
    container["volumeMounts"] = [
        mount for mount in mounts if str(mount.get("mountPath")).rstrip("/") != SHM_PATH
    ]
    container["volumeMounts"].append({"name": name, "mountPath": SHM_PATH})
    pod["volumes"].append({"name": name, "emptyDir": {"medium": "Memory", "sizeLimit": str(size)}})


def _mounts_of(containers: Sequence[Object]) -> list[Object]:
    return [mount for container in containers for mount in mappings(container.get("volumeMounts"))]


def _lift_memory(resources: Object, size: int) -> None:
    """The request stays as it was. Without one, it would rise with the limit."""
    resources["requests"] = {"memory": resources["limits"]["memory"], **_mapping(resources, "requests")}
    resources["limits"]["memory"] = str(size)


class PodEditor:
    def __init__(self, attempt: Attempt, omissions: Omissions, *, cpu: bool) -> None:
        self._attempt = attempt
        self._omissions = omissions
        self._cpu = cpu

    def pod(self, found: PodContainer, containers: Sequence[Object]) -> Object:
        pod: Object = found.pod.data()
        if found.inline:
            pod = {"volumes": pod.get("volumes")}
        names = [container["name"] for container in containers]
        others = [other for other in mappings(pod.get("containers")) if other.get("name") not in names]
        with_data = self._attempt.with_data
        self._drop(pod, [key for key in _POD_DROPPED if not (with_data and key == "initContainers")])
        self._drop(_mapping(pod, "affinity"), ("podAffinity", "podAntiAffinity"))
        if "serviceaccount" in self._attempt.refused:
            self._drop(pod, ("serviceAccountName", "serviceAccount"), REFUSED_HERE)
        placement = [key for key in _PLACEMENT if self._cpu and pod.pop(key, None)]
        if placement:
            self._omissions.leave_unverified(", ".join(placement), ONLY_THE_TARGET, name="placement")
        self._resources(pod)
        if with_data:
            self._keep_data(pod, [*containers, *others])
        else:
            self._keep_from_data(pod, containers, others)
        pod.pop("activeDeadlineSeconds", None)
        pod.update(restartPolicy="Never", terminationGracePeriodSeconds=1)
        mounts = _mounts_of(containers)
        if is_ray_container(found) and not any(shapes_shm(str(mount.get("mountPath"))) for mount in mounts):
            pod["volumes"].append({"name": "shared-mem", "emptyDir": {"medium": "Memory"}})  # as KubeRay does
            containers[0].setdefault("volumeMounts", []).append(
                {"name": "shared-mem", "mountPath": "/dev/shm"}
            )
        return pod

    def _keep_from_data(self, pod: Object, containers: Sequence[Object], others: Sequence[Object]) -> None:
        for container in containers:
            self._spare_the_nodes_shm(pod, container)
        mounts = _mounts_of(containers)
        volumes = [
            volume
            for volume in mappings(pod.get("volumes"))
            if any(mount.get("name") == volume.get("name") for mount in mounts)
        ]
        pod["volumes"] = [self._volume(volume, mounts) for volume in volumes]
        pod["containers"] = [*containers, *(self._stand_in(other, containers[0]) for other in others)]
        pod["automountServiceAccountToken"] = False

    def _keep_data(self, pod: Object, containers: Sequence[Object]) -> None:
        """Sidecars and init containers run as they are, since they may well bring the data."""
        pod["containers"] = list(containers)
        pod["volumes"] = mappings(pod.get("volumes"))
        everyone = [*containers, *mappings(pod.get("initContainers"))]
        for container in everyone:
            self._drop(container, ["ports"])
            self._resources(container)
        declared = {volume.get("name") for volume in pod["volumes"]}
        for name in dict.fromkeys(mount.get("name") for mount in _mounts_of(everyone)):
            if name not in declared:  # a StatefulSet's claim template
                self._omissions.drop(f'the volume "{name}"', "replaced by an empty folder")
                pod["volumes"].append({"name": name, "emptyDir": {}})

    def container(self, role: Role, *, image: str, variables: Mapping[str, str]) -> Object:
        workload = role.workload
        found = origin_of(workload)
        container: Object = found.container.data()
        if found.inline:
            container.setdefault("resources", container.get("resourcesPerNode"))
            container = {key: container[key] for key in _INLINE_KEPT if container.get(key)}
        self._drop(container, _CONTAINER_DROPPED)
        for key in ("stdin", "stdinOnce", "tty"):
            container.pop(key, None)
        self._resources(container)
        if role.memory_bytes and _mapping(_mapping(container, "resources"), "limits").get("memory"):
            _lift_memory(container["resources"], role.memory_bytes)
        written = (
            mappings(container.get("env")) if self._attempt.with_data else self._env(container, workload)
        )
        env = [entry for entry in written if entry.get("name") not in variables]
        env += [{"name": name, "value": value} for name, value in variables.items()]
        container.update(name=container_name(workload), image=image)
        if role.program:
            container.pop("args", None)
            container["command"] = escape_dollars(role.program)
        elif container.get("command"):  # a cluster does not tell an image's entrypoint
            container["command"] = [*escape_dollars(role.wrapper), *container["command"]]
        container["env"] = env
        return container

    def _spare_the_nodes_shm(self, pod: Object, container: Object) -> None:
        """It stays writable, so a mount point or working folder below it would be created on the node."""
        folders = [str(mount["mountPath"]) for _, mount in _shm_host_paths(pod, container)]
        if pod.get("hostIPC"):
            folders.append(SHM_PATH)

        def is_on_node(path: str) -> bool:
            return not shapes_shm(path) and any(is_below(path, folder) for folder in folders)

        why = "it could be created on the node"
        for mount in mappings(container.get("volumeMounts")):
            if is_on_node(str(mount.get("mountPath"))):
                container["volumeMounts"].remove(mount)
                self._omissions.drop(f"the mount at {mount['mountPath']}", why)
        if is_on_node(str(container.get("workingDir"))):
            self._drop(container, ["workingDir"], why)

    def _drop(self, holder: Object, keys: Sequence[str], why: str = REACHES_OUT) -> None:
        for key in keys:
            if holder.pop(key, None):
                self._omissions.drop(key, why)

    def _env(self, container: Object, workload: Workload) -> list[Object]:
        """The file's ConfigMaps are not created, so their values go in directly. Others may be missing."""
        entries = mappings(container.get("env"))
        listed = {entry.get("name") for entry in entries}
        known = {
            name: word.text.replace("$", "$$")
            for name, word in workload.env.items()
            if word.known and word.span
        }
        for entry in entries:
            if "configMapKeyRef" in _mapping(entry, "valueFrom") and entry.get("name") in known:
                del entry["valueFrom"]
                entry["value"] = known[entry["name"]]
        for holder in (
            *mappings(container.get("envFrom")),
            *(_mapping(entry, "valueFrom") for entry in entries),
        ):
            for key in ("configMapRef", "secretRef", "configMapKeyRef", "secretKeyRef"):
                _mapping(holder, key)["optional"] = True
        return [
            {"name": name, "value": value} for name, value in known.items() if name not in listed
        ] + entries

    def _resources(self, holder: Object) -> None:
        """A rehearsal keeps the memory limit, which sizes /dev/shm, but reserves nothing."""
        resources = _mapping(holder, "resources")
        if not self._cpu or not resources:
            return
        limits = _mapping(resources, "limits")
        requests = _mapping(resources, "requests")
        reserved = []
        for name, amount in {**limits, **requests}.items():
            if amount == "0":
                continue
            if _GPU_RESOURCE.search(name):
                self._omissions.drop(f"{name}: {amount}", ONLY_THE_TARGET)
            else:
                reserved.append(f"{name} {amount}")
        if reserved:
            what = f"the request for {', '.join(reserved)}"
            self._omissions.leave_unverified(what, ONLY_THE_TARGET, name="requests")
        kept = {name: amount for name, amount in limits.items() if name in _ORDINARY_RESOURCES}
        holder["resources"] = {"limits": kept, "requests": dict.fromkeys(kept, "0")}

    def _volume(self, volume: Object, all_mounts: Sequence[Object]) -> Object:
        name = volume.get("name")
        mounts = [mount for mount in all_mounts if mount.get("name") == name]
        at_shm = any(shapes_shm(str(mount.get("mountPath"))) for mount in mounts)
        if self._cpu and str(_mapping(volume, "emptyDir").get("medium")).startswith("HugePages"):
            return {"name": name, "emptyDir": {}}
        if "emptyDir" in volume:
            return volume
        if _stays_on_host(volume, mounts, self._attempt):
            host = _mapping(volume, "hostPath")
            host["type"] = str(host.get("type") or "Directory").removesuffix("OrCreate")  # create nothing
            if not at_shm:
                for mount in mounts:
                    mount["readOnly"] = True
                self._omissions.drop(f'the volume "{name}"', "made read-only")
            return volume
        self._omissions.drop(f'the volume "{name}"', "replaced by an empty folder")
        for mount in mounts:
            if mount.pop("subPath", None) or mount.pop("subPathExpr", None):  # it may stand for a single file
                mount["mountPath"] = f"/containerize-unused{mount.get('mountPath')}"
        return {"name": name, "emptyDir": {}}

    def _stand_in(self, sidecar: Object, main: Object) -> Object:
        """It ends at once. Its memory limit stays, since the pod's total caps /dev/shm."""
        self._omissions.drop(f'the container "{sidecar.get("name")}"', "only its memory limit is kept")
        limit = _mapping(_mapping(sidecar, "resources"), "limits").get("memory")
        # A program of ours starts with Python or a shell. Beside the user's own, a shell is the best guess.
        program = self._attempt.roles[0].program or ("sh",)
        return {
            **{key: main[key] for key in ("image", "imagePullPolicy", "securityContext") if key in main},
            "name": sidecar.get("name"),
            "command": [program[0], "-c", ""],
            "resources": {"limits": {"memory": limit}, "requests": {"memory": "0"}} if limit else {},
        }
