"""Keys of a service for which Compose refuses the whole file."""

from __future__ import annotations

from collections.abc import Iterator

from containerize.formats.compose.project import ComposeService
from containerize.formats.faults import INVALID_VALUE, MISSPELT_SETTING
from containerize.model.causes import Cause
from containerize.model.finding import Fault, Label
from containerize.syntax.yaml import Mapping, Node

# Compose gains keys, so only those are named that people bring from `docker run` or Kubernetes.
_IN_PLACE_OF = {
    "args": "command",
    "cmd": "command",
    "device": "devices",
    "env": "environment",
    "enviroment": "environment",
    "environments": "environment",
    "gpu": "gpus",
    "ipc_mode": "ipc",
    "memlock": "ulimits.memlock",
    "memory": "mem_limit",
    "network": "network_mode",
    "port": "ports",
    "ulimit": "ulimits",
    "volume": "volumes",
    "workdir": "working_dir",
}
_ONE_VALUE = ("ipc", "runtime", "shm_size")


def refused_keys(service: ComposeService) -> Iterator[Fault]:
    for layer in service.layers:
        node = layer.node
        yield from _repeated_keys(node)
        for key in filter(_IN_PLACE_OF.__contains__, node.entries):
            at = Label(node.entries[key].key.span)
            remedy = f"write {_IN_PLACE_OF[key]}"
            cause: Cause | None = "gpu-runtime" if key == "gpu" else None
            yield MISSPELT_SETTING.error(
                f"will be refused: Compose has no {key}", at=at, help=remedy, cause=cause
            )
        if node["ulimits"].items:
            yield _wrong_shape(node, "ulimits", "is a list", help="write it as a mapping: {memlock: -1}")
        for key in _ONE_VALUE:
            if node[key].items or node[key].entries:
                cause = "gpu-runtime" if key == "runtime" else "shm"
                yield _wrong_shape(node, key, "is not one value", help=f"write {key}: VALUE")._replace(
                    cause=cause
                )
        if any(item.entries for item in node["environment"].items):
            yield _wrong_shape(node, "environment", "lists a mapping", help="write each item as NAME=value")


def _repeated_keys(node: Node) -> Iterator[Fault]:
    if not isinstance(node, Mapping):
        return
    first: dict[str, Node] = {}
    for key, value in node.pairs:
        if first.setdefault(key.value, key) is not key and key.value != "<<":
            yield INVALID_VALUE.error(
                f"will be refused: it has {key.value} twice",
                at=Label(key.span),
                related=[Label(first[key.value].span, "the first")],
                help="merge the two",
                cause="syntax",
            )
        if value.entries and not value.alias:
            yield from _repeated_keys(value)


def _wrong_shape(service: Node, key: str, problem: str, *, help: str) -> Fault:
    at = Label(service.entries[key].key.span)
    return INVALID_VALUE.error(f"will be refused: its {key} {problem}", at=at, help=help, cause="syntax")
