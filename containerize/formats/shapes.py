"""The keys and types that an engine takes in YAML, and where a text departs from them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from containerize.errors import nearest
from containerize.formats.faults import INVALID_VALUE, MISSPELT_SETTING, cause_of_setting
from containerize.model.finding import Fault, Label
from containerize.model.tuples import NamedTuple
from containerize.syntax.patterns import pattern
from containerize.syntax.yaml import Mapping as MappingNode
from containerize.syntax.yaml import Node, Sequence

Path = tuple[str, ...]

# What a template's tool, or the reader of a page, is still to fill in.
_UNFILLED = pattern(r"\$|\{\{|\{%|\.\.\.|…|^<.*>$|^\[.*\]$|^[A-Z_#%@]{4,}$")


class Shape(NamedTuple):
    """The forms that a setting may take."""

    value: bool = False
    items: Shape | None = None
    keys: Mapping[str, Shape] | None = None  # an empty one allows any


class Schema(NamedTuple):
    engine: str
    in_place_of: Mapping[str, str]  # keys that people bring from other tools
    takes_null: bool


class Slip(NamedTuple):
    path: Path
    fault: Fault


ANY = Shape(value=True)  # known by its identity
VALUE = Shape(value=True)
VALUES = Shape(items=VALUE)
MAPPING = Shape(keys={})


def each(names: str, shape: Shape) -> dict[str, Shape]:
    return dict.fromkeys(names.split(), shape)


def slips(node: Node, shape: Shape, schema: Schema, around: Mapping[str, Shape]) -> Iterator[Slip]:
    """`around` holds the shapes in which a key that is indented wrongly may belong, by their names."""

    def visit(node: Node, shape: Shape, path: Path, at: Label) -> Iterator[Slip]:
        if shape is ANY or node.tag == "!reset":
            return
        if isinstance(node, Sequence) and shape.items is not None:
            for item in node.items:
                if not _is_a_plain_value(item, shape.items):
                    yield from visit(item, shape.items, path, Label(item.span))
        elif isinstance(node, MappingNode) and shape.keys is not None:
            for key, pair in node.entries.items() if shape.keys else ():
                inner = (*path, key)
                if key in shape.keys:
                    if not _is_a_plain_value(pair.value, shape.keys[key]):
                        yield from visit(pair.value, shape.keys[key], inner, Label(pair.key.span))
                elif not key.startswith("x-") and not _UNFILLED.search(key):
                    yield Slip(
                        inner, _unknown_key(inner, pair.value, Label(pair.key.span), shape, schema, around)
                    )
        elif found := _wrong_form(node, shape, schema):
            subject = "an item of its" if at.span == node.span else "its"
            fault = INVALID_VALUE.error(
                f"will be refused: {subject} {'.'.join(path)} is {found}",
                at=at,
                help=f"write it as {_forms(shape)}",
                cause=cause_of_setting(" ".join(path)),
            )
            yield Slip(path, fault)

    return visit(node, shape, (), Label(node.span)) if node.entries else iter(())


def _is_a_plain_value(node: Node, shape: Shape) -> bool:
    return shape.value and node.text is not None


def _wrong_form(node: Node, shape: Shape, schema: Schema) -> str | None:
    if node.text is not None:
        return None if shape.value or _UNFILLED.search(node.text) else "one value"
    if not isinstance(node, (Sequence, MappingNode)):
        return None if schema.takes_null or shape.value else "empty"
    if (
        node.flow
        and _UNFILLED.search(node.span.text)
        and (isinstance(node, MappingNode) or "..." in node.span.text)
    ):
        return None
    return "a list" if isinstance(node, Sequence) else "a mapping"


def _forms(shape: Shape) -> str:
    forms = {
        "one value": shape.value,
        "a list": shape.items is not None,
        "a mapping": shape.keys is not None,
    }
    return " or ".join(form for form, is_taken in forms.items() if is_taken)


def _unknown_key(
    path: Path, value: Node, at: Label, parent: Shape, schema: Schema, around: Mapping[str, Shape]
) -> Fault:
    """Engines gain keys, so it is an error only where something shows what was meant."""
    key = path[-1]
    known = parent.keys or {}
    right = schema.in_place_of.get(key, "")
    if right.partition(".")[0] not in known:
        right = nearest(key, known, cutoff=0.8) or ""
    homes = (home for name, shape in around.items() for home in _homes(key, shape, (name,)))
    if not right and (home := min(homes, key=len, default=None)):
        remedy = f"move it under {'.'.join(home[1:]) or home[0]}"
    elif not right and re.fullmatch(r"[A-Z][A-Z\d_]+", key):
        remedy = "move it among the variables"
    else:
        remedy = right and f"write {right}"
    held = re.findall(r"\.com/gpu|/dev/shm|shm_size|^nvidia$", value.span.text)
    return MISSPELT_SETTING.fault(
        "error" if remedy else "warning",
        f"will be refused: {schema.engine} has no {'.'.join(path)}",
        at=at,
        help=remedy or f"delete it, unless a later version of {schema.engine} takes it",
        cause=cause_of_setting(" ".join((*path, right, *held))),
    )


def _homes(key: str, shape: Shape, path: Path) -> Iterator[Path]:
    if shape.items is not None:
        yield from _homes(key, shape.items, path)
    for name, inner in (shape.keys or {}).items():
        if name == key:
            yield path
        yield from _homes(key, inner, (*path, name))
