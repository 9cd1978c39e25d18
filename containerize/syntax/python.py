"""Python text as a tree, and the places of its nodes. Nothing is run."""

from __future__ import annotations

import ast
import bisect
import re
import warnings
from itertools import accumulate

# A tree takes about 1 kB for each token while it is built. Ordinary code has a token to four characters.
MOST_TOKENS = 100_000
TOO_DENSE = f"over the limit of {MOST_TOKENS:,} words and signs"

_TOKEN = r"\w+|[^\w \t\r]"
_LINE = r"[^\r\n]*(?:\r\n?|\n|$)"

Placed = ast.expr | ast.keyword | ast.stmt


def is_too_dense(text: str) -> bool:
    return len(text) > MOST_TOKENS and re.subn(_TOKEN, "", text, count=MOST_TOKENS + 1)[1] > MOST_TOKENS


def parse_python(text: str) -> ast.Module | None:
    """None for a text that is too dense, or in a syntax that this Python does not know."""
    if is_too_dense(text):
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the user's bad escapes are not ours to report
            return ast.parse(text.encode(errors="replace").decode())
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class Offsets:
    """Where nodes lie in their text. `ast` gives a line, and a column in bytes of UTF-8."""

    def __init__(self, text: str) -> None:
        self._lines: list[str] = re.findall(_LINE, text)
        self._starts = [0, *accumulate(map(len, self._lines))]
        self._byte_ends: dict[int, list[int]] = {}  # of each character, in the lines that are not ASCII

    def start(self, node: Placed) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Placed) -> int:
        return self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)

    def end_of_first_line(self, node: Placed) -> int:
        length = len(self._lines[node.lineno - 1].rstrip("\r\n"))
        return min(self.end(node), self._starts[node.lineno - 1] + length)

    def _offset(self, number: int, column: int) -> int:
        line = self._lines[number - 1]
        if not line.isascii():
            if number not in self._byte_ends:
                sizes = (len(character.encode(errors="replace")) for character in line)
                self._byte_ends[number] = list(accumulate(sizes))
            column = bisect.bisect_right(self._byte_ends[number], column)
        return self._starts[number - 1] + column
