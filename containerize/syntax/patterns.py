"""Regular expressions that are compiled on first use. A run needs few, and compiling all slows start-up."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, cast


class _LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self._arguments = (source, flags)

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(re.compile(*self._arguments), name)
        setattr(self, name, attribute)
        return attribute


class _RarePattern(_LazyPattern):
    def __init__(self, source: str, marks: tuple[str, ...]) -> None:
        super().__init__(source, 0)
        self._marks = marks

    def _may_match(self, text: str) -> bool:
        return any(map(text.__contains__, self._marks))

    def search(self, text: str, *bounds: int) -> re.Match[str] | None:
        if not bounds and not self._may_match(text):
            return None
        return re.compile(*self._arguments).search(text, *bounds)

    def sub(self, replacement: str | Callable[[re.Match[str]], str], text: str) -> str:
        return re.compile(*self._arguments).sub(replacement, text) if self._may_match(text) else text


def pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    return cast("re.Pattern[str]", _LazyPattern(source, flags))


def rare(source: str, *, marks: tuple[str, ...]) -> re.Pattern[str]:
    """One that few texts match. `search` and `sub` pass over a text that has none of the literal `marks`."""
    return cast("re.Pattern[str]", _RarePattern(source, marks))
