"""Find the containers in a manifest, in kinds that we know and kinds that we do not."""

from __future__ import annotations

from collections.abc import Iterator

from containerize.model.tuples import NamedTuple
from containerize.syntax.shell.command import LimitError
from containerize.syntax.yaml import ABSENT, Node
from containerize.syntax.yaml_edit import Path

MOST_CONTAINERS = 100  # each is judged beside all the others of its pod

_WITHOUT_PODS = ("ConfigMap", "Secret", "CustomResourceDefinition", "ResourceQuota", "LimitRange", "Service")
_STRUCTURE = frozenset(("spec", "template", "containers", "container", "script", "items", "podTemplate"))


class PodContainer(NamedTuple):
    document: Node  # the object, which within a List is not the root
    pod: Node  # where its volumes are
    container: Node
    root: Node
    pod_path: Path
    container_path: Path
    inline: bool = False  # container fields in a custom kind, with no pod spec around them
    patched: bool = False  # `pod` and `container` have had their podSpecPatch merged in

    @property
    def kind(self) -> str:
        return self.document["kind"].text or ""

    @property
    def api_group(self) -> str:
        return (self.document["apiVersion"].text or "").rpartition("/")[0]

    @property
    def object_name(self) -> str:
        metadata = self.document["metadata"]
        return metadata["name"].text or metadata["generateName"].text or ""

    def ancestors(self) -> list[Node]:
        """The nodes from the root down to the pod spec."""
        nodes = [self.root]
        for step in self.pod_path:
            nodes.append(nodes[-1].items[step] if isinstance(step, int) else nodes[-1][step])
        return nodes

    @property
    def role(self) -> str:
        """What tells this pod from the object's others: "Worker", or a replicated job's name."""
        for step, node in reversed(list(zip(self.pod_path, self.ancestors()[1:], strict=True))):
            if node is self.document:
                break
            if isinstance(step, int):
                return node["name"].text or node["groupName"].text or str(step)
            if step not in _STRUCTURE and step != "jobTemplate":
                return step
        return ""


def objects(node: Node, path: Path = ()) -> Iterator[tuple[Node, Path]]:
    """The objects of a document, with those of a List unpacked."""
    if (node["kind"].text or "").endswith("List") and node["items"]:
        for index, item in enumerate(node["items"].items):
            yield from objects(item, (*path, "items", index))
    elif node.entries:
        yield node, path


def find_containers(root: Node) -> Iterator[PodContainer]:
    for document, path in objects(root):
        if document["kind"].text not in _WITHOUT_PODS or "knative" in (document["apiVersion"].text or ""):
            blank = PodContainer(
                document=document, pod=ABSENT, container=ABSENT, root=root, pod_path=path, container_path=path
            )
            for key, pair in document.entries.items():
                if key not in ("metadata", "status"):
                    yield from _search(blank, pair.value, (*path, key))


def _search(found: PodContainer, node: Node, path: Path) -> Iterator[PodContainer]:
    if node["apiVersion"].text and node["kind"].text and node["spec"]:
        found = found._replace(document=node)  # an object wrapped in another
    if node["volumes"].items or (node.entries and not found.pod):
        found = found._replace(pod=node, pod_path=path)
    containers = node["containers"].items
    if len(containers) + len(node["initContainers"].items) > MOST_CONTAINERS:
        message = f"a pod is over the limit of {MOST_CONTAINERS} containers"
        raise LimitError(message, node.entry_span("containers"))
    for index, container in enumerate(containers):
        if container.entries:
            at = (*path, "containers", index)
            pod = found._replace(container=container, container_path=at)
            yield pod if path[-1] == "containerSet" else pod._replace(pod=node, pod_path=path)
    if not containers and _is_inline_container(node, path):
        yield found._replace(container=node, container_path=path, inline=True)
        return
    for key, pair in node.entries.items():
        if (
            key not in ("containers", "initContainers", "metadata", "volumes", "affinity")
            and pair.value.text is None
        ):
            yield from _search(found, pair.value, (*path, key))
    for index, item in enumerate(node.items):
        yield from _search(found, item, (*path, index))


def _is_inline_container(node: Node, path: Path) -> bool:
    resources = node["resources"] or node["resourcesPerNode"]
    asks_gpu = any(
        "gpu" in name or "/mig-" in name
        for part in ("limits", "requests")
        for name in resources[part].entries
    )
    runs = node["image"].text and path[-1] in ("container", "script", "trainer")
    return bool(asks_gpu or runs or (path[-1] == "trainer" and node["command"]))
