"""The values with which a chart turns its GPUs on. Many charts come with them off."""

from __future__ import annotations

from collections.abc import Iterator

from containerize.model.source import Span
from containerize.model.tuples import NamedTuple
from containerize.syntax.patterns import pattern
from containerize.syntax.yaml import Node

# As in gpu.enabled, nvidia.enable, useGPU and gpu_enabled.
_SWITCH = pattern(r"(?i)(^|\.)((use|enable|with)[-_]?)?(gpus?|nvidia|cuda)([-_.]?enabled?)?$")
_PLAIN_KEY = pattern(r"[\w-]+")
_GPU_REQUEST = pattern(r"""(?m)^[^#\n]*\.com/gpu["']?: *["']?[1-9]""")


class Switch(NamedTuple):
    name: str  # as `--set` takes it
    span: Span


def asks_for_gpus(rendered: str) -> bool:
    return bool(_GPU_REQUEST.search(rendered))


def switches_off(values: Node, above: str = "") -> Iterator[Switch]:
    for key, pair in values.entries.items():
        name = above + key
        if not _PLAIN_KEY.fullmatch(key):
            continue  # a label or an annotation
        if pair.value.text == "false" and _SWITCH.search(name):
            yield Switch(name, pair.span)
        yield from switches_off(pair.value, above=f"{name}.")
