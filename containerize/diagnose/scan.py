"""Find the signs in a log. A search for literal texts picks out the few places worth a regular expression."""

from __future__ import annotations

import bisect
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from containerize.diagnose.catalog import Sign, load_catalog
from containerize.diagnose.context import Message, read_message
from containerize.diagnose.lines import has_level, logs_on, process_of, speaks_on, time_of
from containerize.diagnose.places import PlaceFinder
from containerize.diagnose.tracebacks import REACH, Raised, exception_in, read_traceback
from containerize.diagnose.unwrap import unwrap
from containerize.model.tuples import NamedTuple
from containerize.model.units import KIB, MIB

_WINDOW = 4 * MIB
_BELOW = 4 * KIB  # how far a process is followed after a message
_FIRST_HITS = 2  # of one sign, that are kept
_LAST_HITS = 12
_HEAD = 4 * KIB
_TAIL = 48 * KIB
_END_LINES = 400
_LINE = re.compile(rb"([^\r\n]{1,300})[^\r\n]*")  # of which the start is kept

_Place = tuple[int, int]  # the start and the length of a text


class Hit(NamedTuple):
    """One place where a log shows a sign."""

    sign: Sign
    offset: int
    message: Message
    process: str
    time: int | None
    raised: Raised | None = None
    went_on: int = 0  # routine lines that the same process printed next
    spoke_on: bool = False  # it called this no error, and printed something else next
    line: int = 0
    path: str = ""

    @property
    def topic(self) -> str:
        return self.sign.topic

    @property
    def message_start(self) -> int:
        return self.offset - self.message.lead

    @property
    def message_end(self) -> int:
        return self.offset + self.message.length

    @property
    def fatal(self) -> bool:
        return self.raised is not None and self.raised.fate == "uncaught"

    def shares_message(self, other: Hit) -> bool:
        return (
            self.path == other.path
            and self.message_start < other.message_end
            and other.message_start < self.message_end
        )


class Line(NamedTuple):
    offset: int
    text: str


class Log(NamedTuple):
    hits: tuple[Hit, ...]  # in the log's order
    head: tuple[Line, ...]  # its first lines
    tail: tuple[Line, ...]  # and its last, which are the same ones in a short log
    blank: bool


class _Window(NamedTuple):
    """A stretch of the log, with a margin on each side for the guards to read."""

    data: bytes
    offset: int
    line: int
    start: int  # texts that begin in [start, stop) are this window's to report
    stop: int
    joins: Sequence[int] = ()  # where wrapped lines were joined


def find_signs(chunks: Iterable[bytes], path: str = "") -> Log:
    signs = _signs_by_text()
    finder = PlaceFinder(tuple(signs))
    kept: dict[Sign, list[Hit]] = defaultdict(list)
    blank = True
    head: tuple[Line, ...] = ()
    for window in _windows(chunks):
        blank = blank and not window.data.strip()
        head = head or _lines(window, 0, _HEAD)
        found = []
        places = finder.find(window.data, window.start, window.stop)
        for sign in dict.fromkeys(sign for text in filter(places.get, signs) for sign in signs[text]):
            lacking = max(_FIRST_HITS - len(kept.get(sign, ())), 0)
            found += _first_and_last(window, sign, _places_of(sign, places), first=lacking)
        for hit in _in_context(window, found, path):
            kept[hit.sign].append(hit)
        for hits in kept.values():
            del hits[_FIRST_HITS:-_LAST_HITS]
    ordered = sorted(itertools.chain.from_iterable(kept.values()), key=lambda hit: hit.offset)
    tail = _lines(window, max(len(window.data) - _TAIL, 0), len(window.data))
    return Log(hits=tuple(ordered), head=head, tail=tail[-_END_LINES:], blank=blank)


def _lines(window: _Window, start: int, stop: int) -> tuple[Line, ...]:
    return tuple(
        Line(window.offset + match.start(), match[1].decode("utf-8", "replace"))
        for match in _LINE.finditer(window.data, start, stop)
    )


@functools.cache
def _signs_by_text() -> dict[bytes, list[Sign]]:
    signs = defaultdict(list)
    for sign in load_catalog().signs:
        for text in sign.texts:
            signs[text.encode()].append(sign)
    return dict(signs)


def _windows(chunks: Iterable[bytes]) -> Iterator[_Window]:
    data = bytearray()
    offset = start = 0
    line = 1
    for chunk in chunks:
        if len(data) >= start + _WINDOW + _BELOW:
            stop = len(data) - _BELOW
            yield _Window(bytes(data), offset, line, start, stop)
            drop = max(stop - REACH, 0)
            offset += drop
            line += data.count(b"\n", 0, drop)
            start = stop - drop
            del data[:drop]
        data += chunk
    if start:
        yield _Window(bytes(data), offset, line, start, len(data))
    else:  # only so short a log can have been copied from a console
        whole, joins = unwrap(bytes(data))
        yield _Window(whole, offset=0, line=1, start=0, stop=len(whole), joins=joins)


def _places_of(sign: Sign, places: Mapping[bytes, list[int]]) -> list[_Place]:
    texts = [text.encode() for text in sign.texts]
    return sorted((start, len(text)) for text in texts for start in places.get(text, ()))


def _first_and_last(window: _Window, sign: Sign, places: list[_Place], *, first: int) -> list[Hit]:
    last = list(itertools.islice(_hits(window, sign, reversed(places)), _LAST_HITS))
    if len(last) < _LAST_HITS:
        return last
    earlier = [place for place in places if window.offset + place[0] < last[-1].offset]
    return [*itertools.islice(_hits(window, sign, earlier), first), *last]


def _hits(window: _Window, sign: Sign, places: Iterable[_Place]) -> Iterator[Hit]:
    for start, length in places:
        if message := read_message(window.data, start, length, sign):
            yield Hit(sign, window.offset + start, message, process_of(message.before), time_of(message.text))


def _in_context(window: _Window, hits: list[Hit], path: str) -> Iterator[Hit]:
    """Each hit with its line, and those of problems with what their process printed above and below."""
    problems = load_catalog().problems
    line = window.line
    counted = 0
    previous = None
    for hit in sorted(hits, key=lambda hit: hit.offset):
        start = hit.offset - window.offset
        line += window.data.count(b"\n", counted, start)
        counted = start
        hit = hit._replace(line=line + bisect.bisect_right(window.joins, start), path=path)
        if hit.topic in problems:
            if previous is None or previous.message_start != hit.message_start:
                previous = _followed(window, hit)
            hit = hit._replace(raised=previous.raised, went_on=previous.went_on, spoke_on=previous.spoke_on)
        yield hit


def _followed(window: _Window, hit: Hit) -> Hit:
    start = hit.offset - window.offset
    below = window.data[start : start + _BELOW].decode("utf-8", "replace").split("\n")[1:]
    return hit._replace(
        raised=_raised(window, hit),
        went_on=logs_on(below, hit.process),
        spoke_on=not has_level(hit.message.text) and speaks_on(below, hit.process),
    )


def _raised(window: _Window, hit: Hit) -> Raised | None:
    start = max(hit.message_start - window.offset, 0)
    own = window.data[start : start + hit.message.lead + hit.message.length].decode("utf-8", "replace")
    exception = exception_in(own)
    if not exception:
        return None
    above = window.data[max(start - REACH, 0) : start].decode("utf-8", "replace")
    return read_traceback(above + own[: exception.start()], exception[0], hit.process)
