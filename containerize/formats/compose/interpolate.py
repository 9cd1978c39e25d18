"""`${VAR}` as Compose expands it."""

from __future__ import annotations

import re
from collections.abc import Mapping

from containerize.errors import ParseError
from containerize.knowledge.secret_names import is_secret
from containerize.model.source import Word
from containerize.syntax.patterns import pattern

_MAX_NESTING = 20
_MAX_VARIABLES = 5000
_MAX_CHARS = 1_000_000
_START = pattern(r"\$(?:(\$)|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(:?[-+?]|(?=\})))", re.A)
# As hosts/ marks what it cannot know, and as a dev container's template marks its options.
_FILLED_IN_BY_HOST = pattern(r"(?<!\$)\$(?:\([A-Z0-9_]+\)|\{templateOption:)")
_BRACE = pattern(r"[{}]")


def interpolate(word: Word, variables: Mapping[str, Word], unset: list[Word], depth: int = 0) -> Word:
    """A variable that is not set stays as written, makes the word unknown, and is added to `unset`.

    A secret's value is never put in, so that it cannot reach any output.
    """
    text = word.text
    if "$" not in text:
        return word
    if depth == 0 and text.count("${") > _MAX_VARIABLES:
        raise ParseError(f"more than {_MAX_VARIABLES} variables in one value", "use fewer", word.span)
    expanded = ""
    known = not _is_filled_in_by_host(text)
    via = []
    index = 0
    while match := _START.search(text, index):
        if depth > _MAX_NESTING or len(expanded) - index > _MAX_CHARS:
            raise ParseError("variables expand beyond the limit", "nest fewer of them", word.span)
        expanded += text[index : match.start()]
        name = match[2] or match[3]
        operator = match[4] or ""
        index = _closing_brace(text, match.end()) + 1 if match[3] else match.end()
        value = variables.get(name) if name else Word("$")
        missing = value is None or (operator.startswith(":") and not value.text)
        if operator.endswith("+") and missing:
            continue
        if operator.endswith("+") or (operator.endswith("-") and missing):
            value = interpolate(word.with_text(text[match.end() : index - 1]), variables, unset, depth + 1)
        elif value is None or (missing and operator):
            unset.append(Word(name, word.span and (word.span.find(match[0]) or word.span)))
            value = None
        elif name and is_secret(name, value.text):
            value = None
        if value is None:
            expanded += f"${{{name}}}"
            known = False
            continue
        expanded += value.text
        known = known and value.known
        if value.span and value.span != word.span:
            via.append(value.span)
    return Word(expanded + text[index:], word.span, known=known, via=tuple(via[:8]))


def _is_filled_in_by_host(text: str) -> bool:
    return ("$(" in text or "templateOption" in text) and bool(_FILLED_IN_BY_HOST.search(text))


def _closing_brace(text: str, start: int) -> int:
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.start()
    return len(text)
