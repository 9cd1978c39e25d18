"""Text that was read, and places in it."""

from __future__ import annotations

import bisect
import os
import re
from collections import Counter

from containerize.model.tuples import NamedTuple


class Source:
    """One file's text, with what is needed to write it back byte for byte."""

    __slots__ = ("_breaks", "_uses", "bom", "cr_only", "encoding", "path", "text")

    def __init__(
        self, path: str, text: str, encoding: str = "utf-8", bom: bytes = b"", *, cr_only: bool = False
    ) -> None:
        self.path = path
        self.text = text
        self.encoding = encoding
        self.bom = bom
        self.cr_only = cr_only  # the file ends its lines with CR alone, and `text` has LF for each
        self._breaks: list[int] | None = None
        self._uses: Counter[str] | None = None

    @property
    def newline(self) -> str:
        first = self.text.find("\n")
        return "\r\n" if first > 0 and self.text[first - 1] == "\r" else "\n"

    @property
    def folder(self) -> str:
        """Where its commands are taken to be run from."""
        return os.path.dirname(self.path)

    def sections(self) -> tuple[int, ...]:
        """Where those parts of a script start that are parsed by themselves, as the steps of a CI job are."""
        return ()

    def place_in_file(self, span: Span) -> Span:
        """A file is its own host. A fragment of one overrides this and the next two methods."""
        return span

    def splices_in_file(self, splice: Splice) -> list[Splice]:
        return [splice]

    def how_to_add(self, option: str) -> str | None:
        """An instruction for a person, where options are not written on a command line."""
        return None

    def with_text(self, text: str) -> Source:
        return Source(self.path, text, self.encoding, self.bom, cr_only=self.cr_only)

    def encode(self) -> bytes:
        text = self.text.replace("\n", "\r") if self.cr_only else self.text
        return self.bom + text.encode(self.encoding, "surrogateescape")

    def line_number(self, index: int) -> int:
        if self._breaks is None:
            self._breaks = [match.start() for match in re.finditer("\n", self.text)]
        return bisect.bisect_left(self._breaks, index) + 1

    def count_uses(self, variable: str) -> int:
        """How often the text has `$variable` or `${variable`."""
        if self._uses is None:
            self._uses = Counter(re.findall(r"\$\{?(\w+)", self.text))
        return self._uses[variable]

    def line_start(self, index: int) -> int:
        return self.text.rfind("\n", 0, index) + 1

    def line_end(self, index: int) -> int:
        """Where the line that holds `index` ends, before its line break."""
        end = self.text.find("\n", index)
        if end < 0:
            return len(self.text)
        return end - 1 if end > index and self.text[end - 1] == "\r" else end


class Span(NamedTuple):
    """A range of characters in a source."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.line_number(self.start)

    @property
    def column(self) -> int:
        """In the source's own text. A report takes that of `in_file`."""
        return self.start - self.source.line_start(self.start) + 1

    @property
    def in_file(self) -> Span:
        """The same place in the user's file, of which the source may be a fragment."""
        return self.source.place_in_file(self)

    def find(self, text: str, after: int = 0) -> Span | None:
        """The first place inside this span, from index `after`, that spells `text`."""
        start = self.source.text.find(text, max(self.start, after), self.end) if text else -1
        return Span(self.source, start, start + len(text)) if start >= 0 else None


def _is_used_once(assignment: Span) -> bool:
    name = re.match(r"(\w+)=", assignment.text)
    return not name or assignment.source.count_uses(name[1]) <= 1


def _last_whole(part: str, span: Span) -> Span | None:
    """The last place in a span that spells `part`, and is no piece of a longer word or number."""
    text = span.source.text
    start = text.rfind(part, span.start, span.end)
    while start >= 0:
        end = start + len(part)
        if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
            return Span(span.source, start, end)
        start = text.rfind(part, span.start, end - 1)
    return None


class Word(NamedTuple):
    """A string as the container gets it. If not `known`, `text` keeps the `$VAR` that hides the value."""

    text: str
    span: Span | None = None
    known: bool = True
    via: tuple[Span, ...] = ()  # where the variables in it got their values

    def with_text(self, text: str) -> Word:
        return Word(text, self.span, self.known, self.via)

    def locate(self, part: str) -> Span | None:
        """Where `part` of this word is written: in place, or in a variable that nothing else uses."""
        if not part:
            return None
        for span in (self.span, *filter(_is_used_once, self.via)):
            if span and (found := _last_whole(part, span)):
                return found
        return None


class Amount(NamedTuple):
    """A number that the spec sets. `value` is None when unknown, and -1 for unlimited."""

    value: int | None
    span: Span | None = None

    @property
    def finite(self) -> int | None:
        """The value, if it is known and really limits."""
        return self.value if self.value is not None and self.value > 0 else None


class Splice(NamedTuple):
    """Put `text` in place of `span`."""

    span: Span
    text: str

    def in_file(self) -> list[Splice]:
        """The edits of the user's file that make this one. Raises EditError."""
        return self.span.source.splices_in_file(self)


def cover(first: Span | None, last: Span | None) -> Span | None:
    """One span from the start of `first` to the end of `last`, where they are in order in one source."""
    if first and last and first.source is last.source and first.start <= last.start:
        return Span(first.source, first.start, last.end)
    return first or last


def apply_splices(source: Source, splices: list[Splice]) -> Source:
    """Apply splices that do not overlap. Insertions at one place keep their order."""
    parts = []
    done = 0
    for span, text in sorted(splices, key=lambda splice: (splice.span.start, splice.span.end)):
        parts += [source.text[done : span.start], text]
        done = max(done, span.end)
    return source.with_text("".join(parts) + source.text[done:])
