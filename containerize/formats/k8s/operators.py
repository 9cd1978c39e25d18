"""What controllers and operators add to a pod, and how they group pods."""

from __future__ import annotations

from containerize.formats.k8s.pods import PodContainer
from containerize.model.source import Amount, Word
from containerize.model.workload import Group
from containerize.syntax.sizes import parse_int
from containerize.syntax.yaml import ABSENT, Node

_BUILT_IN_GROUPS = ("", "apps", "batch", "extensions")
# Operators whose source shows that they add no /dev/shm.
_PLAIN_GROUPS = (
    "kubeflow.org",
    "trainer.kubeflow.org",
    "jobset.x-k8s.io",
    "leaderworkerset.x-k8s.io",
    "batch.volcano.sh",
    "argoproj.io",
    "serving.knative.dev",
)
_STANDALONE_KINDS = ("Pod", "Deployment", "ReplicaSet", "DaemonSet", "Job", "CronJob")
_RENDEZVOUS = ("PET_NNODES", "PET_NODE_RANK", "PET_MASTER_ADDR", "PET_MASTER_PORT")


def is_built_in(found: PodContainer) -> bool:
    return found.api_group in _BUILT_IN_GROUPS


def is_ray_container(found: PodContainer) -> bool:
    """KubeRay gives the first container of each pod a /dev/shm of its own making."""
    return found.container_path[-1] == 0 and bool({"headGroupSpec", "workerGroupSpecs"} & set(found.pod_path))


def is_completed_by_kserve(found: PodContainer) -> bool:
    """KServe merges it with a runtime or a preset from another file. A custom predictor uses none."""
    is_custom = not found.inline and bool(found.container["image"])
    return found.kind == "LLMInferenceService" or (found.kind == "InferenceService" and not is_custom)


def runtime_decides_shm(found: PodContainer) -> bool:
    """The pod is completed from a runtime in another file, which may or may not mount /dev/shm."""
    from_runtime = found.kind == "TrainJob" or is_completed_by_kserve(found)
    has_unread_patch = not found.patched and any(node["podSpecPatch"] for node in _around(found))
    return from_runtime or has_unread_patch or (found.inline and found.api_group != "argoproj.io")


def _around(found: PodContainer) -> list[Node]:
    """The nodes that hold the container, innermost first."""
    return found._replace(pod_path=found.container_path).ancestors()[::-1]


def _nearest(found: PodContainer, *keys: str) -> Node:
    return next((node[key] for node in _around(found) for key in keys if node[key].text), ABSENT)


def job_spec(found: PodContainer) -> Node:
    """The spec of the Indexed Job that makes this pod, if one does."""
    return next((node for node in _around(found) if node["completionMode"].text == "Indexed"), ABSENT)


def read_group(found: PodContainer) -> Group:
    spec = found.document["spec"]
    replicas = parse_int(_nearest(found, "parallelism", "replicas", "numNodes").text or "1")
    group = Group(
        replicas=replicas,
        foreign=found.api_group not in (*_BUILT_IN_GROUPS, *_PLAIN_GROUPS),
        joins_roles=found.kind in ("PyTorchJob", "MPIJob", "LeaderWorkerSet", "JobSet"),
        roles_are_nodes=found.kind == "PyTorchJob",
    )
    if is_ray_container(found):
        return group._replace(nodes=None, command=_ray_start(found))
    if found.kind == "TrainJob" and (each := spec["trainer"]["numProcPerNode"]).text:
        group = group._replace(
            ranks=Amount(parse_int(each.text), spec["trainer"].entry_span("numProcPerNode"))
        )
    if "leaderWorkerTemplate" in found.pod_path:
        return group._replace(nodes=parse_int(_nearest(found, "size").text or "1"))
    if found.kind == "MPIJob":
        return _mpi_group(found, group)
    mpi = spec["mlPolicy"]["mpi"]  # of a runtime of Kubeflow's Trainer
    if mpi and found.role == "launcher" and mpi["runLauncherAsNode"].text != "true":
        return group._replace(nodes=None, remote=True)
    if found.kind == "PyTorchJob":
        roles = spec["pytorchReplicaSpecs"].entries.values()
        return group._replace(nodes=sum(parse_int(role.value["replicas"].text) or 1 for role in roles))
    if found.kind == "Job" and job_spec(found):
        return group._replace(nodes=parse_int(spec["completions"].text))
    alone = found.kind in _STANDALONE_KINDS and is_built_in(found)
    return group if alone or (found.kind == "StatefulSet" and replicas == 1) else group._replace(nodes=None)


def _ray_start(found: PodContainer) -> tuple[Word, ...]:
    parameters = next((node["rayStartParams"] for node in _around(found) if node["rayStartParams"]), ABSENT)
    options = (Word(f"--{name}={pair.value.text}", pair.span) for name, pair in parameters.entries.items())
    return Word("ray"), Word("start"), *options


def _mpi_group(found: PodContainer, group: Group) -> Group:
    spec = found.document["spec"]
    if found.role == "Launcher":
        return group._replace(nodes=None, remote=True)
    if found.container_path[-1] != 0:
        return group._replace(nodes=None)  # the operator starts the ranks in a worker's first container
    slots = Amount(parse_int(spec["slotsPerWorker"].text or "1"), spec.entry_span("slotsPerWorker"))
    return group._replace(nodes=group.replicas, ranks=slots)


def injected_env(found: PodContainer, group: Group) -> dict[str, Word]:
    """Variables that the operator sets. Most of their values are its own choice."""
    spec = found.document["spec"]
    names: tuple[str, ...]
    if found.kind == "PyTorchJob":
        names = (*_RENDEZVOUS, "MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE", "RANK")
        each = spec["nprocPerNode"] or spec["elasticPolicy"]["nProcPerNode"]
    elif found.kind == "TrainJob" or spec["mlPolicy"]["torch"]:
        names = _RENDEZVOUS
        each = spec["trainer"]["numProcPerNode"] or spec.at("mlPolicy", "torch", "numProcPerNode")
    elif "leaderWorkerTemplate" in found.pod_path and group.nodes:
        return {"LWS_GROUP_SIZE": Word(str(group.nodes))}
    else:
        return {}
    env = {name: Word(f"${name}", known=False) for name in names}
    if found.kind == "PyTorchJob" and not spec["elasticPolicy"]:
        env["PET_NNODES"] = Word(str(group.nodes))
    return env | {"PET_NPROC_PER_NODE": Word(each.text, each.span) if each.text else Word("auto")}
