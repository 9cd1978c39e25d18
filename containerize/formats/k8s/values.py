"""Values as the API server and the kubelet read them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from containerize.formats.faults import invalid, tiny_memory
from containerize.model.finding import Fault
from containerize.model.source import Amount, Span, Word
from containerize.model.units import MIB
from containerize.syntax.patterns import pattern
from containerize.syntax.sizes import parse_quantity, parse_size, quantity
from containerize.syntax.yaml import Node, Scalar
from containerize.syntax.yaml_render import YAML11_WORDS

_REFERENCE = pattern(r"\$\$|\$\(([A-Za-z_][\w.-]*)\)")
_TEMPLATED = pattern(r"\$|\{\{|^<.*>$|^(###|__|%|@).*\1$|^[A-Z][A-Z_]{3,}$|^replaced?[-_]")
_MAX_CHARS = 200_000


def first_line(span: Span) -> Span:
    return span._replace(end=min(span.end, span.source.line_end(span.start)))


def setting(parent: Node, key: str) -> Word | None:
    """A typed field. One that envsubst or a person has yet to fill in is unknown."""
    node = parent[key]
    # With no quotes, a template's `{{.Count}}` is a mapping to YAML.
    text = node.span.text if node.flow and node.span.text.startswith("{{") else node.text
    if text is None:
        return None
    return Word(text, parent.entry_span(key), known=not _TEMPLATED.search(text), via=(node.span,))


def expand(node: Node, env: Mapping[str, Word], span: Span | None = None) -> Word:
    """`$(NAME)` takes a variable's value, and `$$` becomes `$`."""
    text = node.value if isinstance(node, Scalar) and node.text is not None else ""
    used: list[Word] = []
    size = 0

    def replace(match: re.Match[str]) -> str:
        nonlocal size
        value = env.get(match[1]) if match[1] else Word("$")
        if value is None or not value.known or (size := size + len(value.text)) > _MAX_CHARS:
            value = Word(match[0], known=not match[1].isupper())  # `$(pwd)` is for a shell
        used.append(value)
        return value.text

    text = _REFERENCE.sub(replace, text)
    known = all(word.known for word in used) and "{{" not in text
    return Word(text, span or node.span, known=known, via=tuple(word.span for word in used[:8] if word.span))


def is_not_a_string(node: Node, is_kustomized: Callable[[], bool]) -> bool:
    """Whether kubectl reads a number or a boolean here. Kustomize quotes words such as `on` and `no`."""
    if not isinstance(node, Scalar) or not node.untyped or node.text is None:
        return False
    if not isinstance(node.data(), str):
        return True
    return node.value.lower() in YAML11_WORDS and not is_kustomized()


def read_memory(word: Word | None, faults: list[Fault]) -> Amount | None:
    if word is None:
        return None
    size = parse_quantity(word.text) if word.known else None
    if size is None and word.known:
        meant = parse_size(word.text)
        right = quantity(meant) if meant else None
        faults.append(
            invalid(
                word, expected="a Kubernetes quantity", help="write it as 64Gi", cause="host-oom", right=right
            )
        )
    if size and size < MIB:
        faults.append(tiny_memory(word, size))
        size = None
    return Amount(None if size is None else int(size), word.span)
