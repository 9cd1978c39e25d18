"""Argo's `podSpecPatch`: a strategic merge patch, in a string, for the pod that a template makes."""

from __future__ import annotations

import copy

from containerize.formats.k8s.places import embedded_documents
from containerize.formats.k8s.pods import PodContainer
from containerize.syntax.yaml import Mapping, Node, Pair, Sequence

_MAIN = "main"  # Argo's name for a template's container


def with_pod_patches(found: PodContainer) -> PodContainer:
    """The pod and container as patched, to be read and never edited. As they were if a patch is unknown."""
    holders = found._replace(pod_path=found.container_path).ancestors()
    written = [node["podSpecPatch"] for node in holders if node["podSpecPatch"]]
    if not written:
        return found
    name = _MAIN if found.inline else found.container["name"].text
    pod = found.pod
    container = found.container
    for text in written:  # the workflow's, then the template's
        documents = embedded_documents(text)
        if len(documents) != 1 or not _is_known(documents[0]):
            return found
        patch = documents[0]
        pod = _merged(pod, patch, leave_out="containers")
        for item in patch["containers"].items:
            if item["name"].text == name:
                container = _merged(container, item, leave_out="name")
    return found._replace(pod=pod, container=container, patched=True)


def _is_known(patch: Node) -> bool:
    """An expression may stand for a whole list or table, and so for a volume."""
    containers = patch["containers"]
    parts = [containers, patch["volumes"], *(item["volumeMounts"] for item in containers.items)]
    hides_a_list = any(part and not isinstance(part, Sequence) for part in parts)
    return bool(patch.entries) and not hides_a_list and all(item["name"].text for item in containers.items)


def _merged(base: Node, patch: Node, leave_out: str = "") -> Node:
    if isinstance(base, Mapping) and isinstance(patch, Mapping):
        table = copy.copy(base)
        table.entries = dict(base.entries)
        for key, pair in patch.entries.items():
            if key != leave_out:
                table.entries[key] = Pair(pair.key, _merged(base[key], pair.value))
        return table
    if isinstance(base, Sequence) and patch.items and all(map(_merge_key, patch.items)):
        items = {_merge_key(item): item for item in base.items}
        for item in patch.items:
            name = _merge_key(item)
            items[name] = _merged(items[name], item) if name in items else item
        merged = copy.copy(base)
        merged.items = list(items.values())
        return merged
    return patch


def _merge_key(item: Node) -> str | None:
    return item["mountPath"].text or item["name"].text
