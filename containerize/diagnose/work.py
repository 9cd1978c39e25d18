"""Recognise work by its shape, in the last lines of a job that prints no familiar progress."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable

_LAST_LINES = 20
_LAST_FIGURES = 10
_LAST_ROWS = 5
_LAST_WORDS = 3  # lines
_LEAST_ROWS = 2
_LEAST_REPEATS = 4

_ROW_OF_FIGURES = re.compile(
    r"(?:\d\.\d[\de+-]*[ \t,|]+-?){2}\d|\d\.\d+[ \t,|]+-?\d+\.\d+\W*$|^\W*\d+\.\d{4,}\W*$"
)
_CLOCK = re.compile(r"(?:\d{2,4}[-/]?){2,3}[ T_]\d\d:\d\d:\d\d[.,\d]*|\d+:\d\d(?::\d\d)?[.,\d]*")
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e[+-]?\d+)?")
_MEASURE = re.compile(r"(?<![\w.])\d+\.\d+(?![\d.])|\d ?(?:/|of) ?\d")
# A job also counts while it starts, and while it waits for something that never comes.
_NO_WORK = re.compile(
    r"load|wait|retr|attempt|connect|sleep|poll|pending|captur|compil|build|init|warm|shard|layer"
    r"|nccl|ucx|rank|worker|gpu|cuda|debug|warn|heartbeat|health|elapsed",
    re.I,
)
# What was measured has more digits than what was set.
_NAMED_FIGURE = re.compile(
    r"\w\)?['\"]? ?[:=|\uff1a] *\[?-?(?:\d+\.\d+ ?%|(?=[\d.]*(?:[1-8][09.]*){3})\d+\.\d\d+(?![\d.]))"
)
_SETTING_OR_SIZE = re.compile(
    r"version|param|mem|size|\blr\b|learning.rate|mean|std|eps|\d ?[kmg]i?b\b"
    r"|cpu|usage|used|util|efficien|energy|power|units|mips",
    re.I,
)
_DONE = re.compile(r"\b(?:completed?|finished|done|saved|success(?:ful(?:ly)?)?)\b|完成|保存|완료|完了", re.I)
_PREPARATION = re.compile(
    r"install|pull|start|creat|set ?up|prepar|tokeniz|import|config|cach|\bnot\b"
    r"|fetch|resolv|extract|generating \w+ split|\bmap\b|filter|scanning|tun(?:e|ing)",
    re.I,
)
_ANSWER = re.compile(
    r"^\W*(?:\w+ )?(?:response|answer|prediction|predicted \w+)\b.{0,20}(?::| is )|generated_text|</think>",
    re.I,
)
_LISTENS = re.compile(r"(?:listening|running|serving) (?:on|at):? https?://", re.I)
_BAR = re.compile(r"\| *[1-9]\d*/\d+ \[[\d:<]+, *\d")  # tqdm's, with a speed in whatever unit


def ends_in_work(tail: Iterable[str]) -> bool:
    lines = _with_words(tail)
    return ends_in_figures(lines) or _says_so(lines)


def ends_in_figures(tail: Iterable[str]) -> bool:
    lines = _with_words(tail)
    return ends_in_a_series(lines) or sum(map(_has_a_result, lines[-_LAST_FIGURES:])) >= _LEAST_ROWS


def ends_in_a_series(tail: Iterable[str]) -> bool:
    """A scheduler's report of what a job used has figures too, but no table of them and no counter."""
    lines = _with_words(tail)
    rows = [line for line in lines[-_LAST_ROWS:] if _ROW_OF_FIGURES.search(line)]
    return len(rows) >= _LEAST_ROWS or _counts_up(lines[-_LAST_LINES:])


def _with_words(lines: Iterable[str]) -> list[str]:
    return [line for line in lines if re.search(r"\w", line)]


def _has_a_result(line: str) -> bool:
    if _NO_WORK.search(line) or _SETTING_OR_SIZE.search(line):
        return False
    return bool(_NAMED_FIGURE.search(_CLOCK.sub("", line)))


def _says_so(lines: list[str]) -> bool:
    """Whether the last words are a model's answer, a server's address, or how much of the work is done."""
    if any(_ANSWER.search(line) or _LISTENS.search(line) for line in lines[-_LAST_FIGURES:]):
        return True
    done = (line for line in lines[-_LAST_WORDS:] if _DONE.search(line) or _BAR.search(line))
    return any(not (_NO_WORK.search(line) or _PREPARATION.search(line)) for line in done)


def _counts_up(lines: list[str]) -> bool:
    """Whether one message comes again and again, with a counter that rises and a measure or a total."""
    numbers_by_shape = defaultdict(list)
    for line in lines:
        message = _CLOCK.sub("", line)
        if _MEASURE.search(message) and not _NO_WORK.search(message):
            shape = "".join(_NUMBER.sub("#", message).split())
            numbers_by_shape[shape].append(_NUMBER.findall(message))
    repeated = [rows for rows in numbers_by_shape.values() if len(rows) >= _LEAST_REPEATS]
    return any(_is_counter(column) for rows in repeated for column in zip(*rows, strict=False))


def _is_counter(column: tuple[str, ...]) -> bool:
    if not all(number.isdigit() for number in column):
        return False
    return all(int(first) < int(second) for first, second in itertools.pairwise(column))
