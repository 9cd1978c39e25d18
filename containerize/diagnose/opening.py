"""A program that is run again prints its first lines again, whatever they are."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable

from containerize.diagnose.lines import is_ordinary
from containerize.diagnose.scan import Line, Log

_OPENING_LINES = 3
_WORD = re.compile(r"\b[^\W\d]{2,}\b")


def last_reopening(log: Log) -> int | None:
    """Where the log's first lines last come again, with other numbers or the same."""
    opening = list(itertools.islice(_worded(log.head), _OPENING_LINES))
    words = [_WORD.findall(line.text) for line in opening]
    if len(set(map(tuple, words))) < _OPENING_LINES or not any(is_ordinary(line.text) for line in opening):
        return None  # an excerpt, which starts in the middle of the work or of an error
    lines = [line for line in _worded(log.tail) if line.offset > opening[-1].offset]
    for index in reversed(range(len(lines) - _OPENING_LINES + 1)):
        if all(_WORD.findall(lines[index + ahead].text) == words[ahead] for ahead in range(_OPENING_LINES)):
            return lines[index].offset
    return None


def _worded(lines: Iterable[Line]) -> Iterable[Line]:
    return (line for line in lines if _WORD.search(line.text))
