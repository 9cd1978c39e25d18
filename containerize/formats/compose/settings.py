"""A service's settings after merging and interpolation."""

from __future__ import annotations

import re
from collections.abc import Iterator

from containerize.formats.compose.interpolate import interpolate
from containerize.formats.compose.project import ComposeService, Layer
from containerize.model.source import Span, Word
from containerize.syntax.patterns import pattern
from containerize.syntax.shell.command import check_length
from containerize.syntax.shell.wrappers import placer
from containerize.syntax.yaml import Node, Scalar

# A command given as a string is split without a shell, and ends at an unquoted operator.
_WORD = pattern(
    r"""\s*(?!\d>)((?:\$\([^)]*\)|`[^`]*`|[^\s'"\\;&|<>]|\\.|'[^']*'|"(?:[^"\\]|\\.)*"|['"\\])+)""", re.S
)
_MAY_BE_TYPED = pattern(r"[-+.\dxoa-fA-F]{1,24}|True|TRUE|False|FALSE")
_QUOTING = pattern(r"""\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)\"""", re.S)


def _as_printed(node: Node) -> str:
    """Compose reads plain scalars as YAML numbers and booleans, and prints them again."""
    text = node.text or ""
    if not _MAY_BE_TYPED.fullmatch(text) or not (isinstance(node, Scalar) and node.untyped):
        return text
    if re.fullmatch(r"0o?[0-7]+|0x[0-9a-fA-F]+", text):
        return str(int(text, 16 if "x" in text else 8))
    value = node.data()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return text if isinstance(value, str) else str(value).lower()


def _unquote(match: re.Match[str]) -> str:
    if match[2] is not None:
        return match[2]
    escaped = match[0] if match[1] else match[3]
    return re.sub(r"\\(.)", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), escaped, flags=re.S)


class ServiceSettings:
    def __init__(self, service: ComposeService) -> None:
        self.service = service
        self._keys = {key for layer in service.layers for key in layer.node.entries}
        self.unset: list[Word] = []  # variables that were wanted and not found

    def nodes(self, *path: str) -> list[tuple[Node, Layer]]:
        """What each layer gives for a key, less what `!reset` and `!override` have dropped."""
        found: list[tuple[Node, Layer]] = []
        if path and path[0] not in self._keys:
            return found
        for layer in self.service.layers:
            node = layer.node
            for key in path:
                if key not in node.entries:
                    break
                node = node.entries[key].value
                if node.tag in ("!reset", "!override"):
                    found = []
                    if node.tag == "!reset":
                        break
            else:
                found.append((node, layer))
        return found

    def word(self, node: Node, layer: Layer, span: Span | None = None) -> Word:
        word = Word(_as_printed(node), span or node.span)
        if "$" in word.text:
            word = interpolate(word, layer.variables, self.unset)
        return word._replace(via=(*word.via, node.span)) if node.alias else word

    def last(self, *path: str) -> Word | None:
        """A scalar setting. Its span covers its key too."""
        if path[0] not in self._keys or not (found := self.nodes(*path)):
            return None
        node, layer = found[-1]
        if node.text is None:
            return None
        return self.word(node, layer, layer.node.at(*path[:-1]).entry_span(path[-1]))

    def items(self, *path: str) -> list[tuple[Node, Layer]]:
        """A list, over all layers. One scalar alone is a list of one."""
        if path[0] not in self._keys:
            return []
        return [
            (item, layer)
            for node, layer in self.nodes(*path)
            for item in ([node] if node.text else node.items)
        ]

    def words(self, *path: str) -> list[Word]:
        if path[0] not in self._keys:
            return []
        return [self.word(item, layer) for item, layer in self.items(*path) if item.text]

    def assignments(self, *path: str) -> Iterator[tuple[str, Word | None, Span, Layer]]:
        """A mapping, or a list of NAME=value. A name alone has no value."""
        for node, layer in self.nodes(*path):
            for name, pair in node.entries.items():
                span = pair.span
                has_value = pair.value.text is not None and pair.value.tag != "!reset"
                yield name, self.word(pair.value, layer, span) if has_value else None, span, layer
            for item in node.items:
                span = item.span
                word = self.word(item, layer, span)
                name, equals, text = word.text.partition("=")
                if name:
                    yield name, word.with_text(text) if equals else None, span, layer

    def variables(self, *path: str) -> dict[str, Word]:
        """Assignments in which a name alone takes its value from Compose's own environment."""
        variables = {}
        for name, word, span, layer in self.assignments(*path):
            if word is None:
                passed = layer.variables.get(name) or Word(f"${name}", known=False)
                variables[name] = passed._replace(span=span)
            else:
                variables[name] = word
        return variables

    def argv(self, key: str) -> tuple[Word, ...] | None:
        for node, layer in self.nodes(key)[-1:]:
            if node.text is not None:
                return tuple(_split(self.word(node, layer)))
            if node.flow or node.items:
                return tuple(self.word(item, layer) for item in node.items)
        return None


def _split(command: Word) -> Iterator[Word]:
    check_length(command.text, command.span)
    place = placer(command)
    plain = not _QUOTING.search(command.text)
    index = 0
    while match := _WORD.match(command.text, index):
        text = match[1] if plain else _QUOTING.sub(_unquote, match[1])
        yield Word(text, place(*match.span(1)), known=command.known or "${" not in text, via=command.via)
        index = match.end()
