"""The variables of a script at one point in it."""

from __future__ import annotations

import bisect
from collections.abc import Iterator, Mapping, MutableMapping
from operator import itemgetter
from typing import TypeVar

from containerize.model.source import Span, Word
from containerize.model.tuples import NamedTuple
from containerize.syntax.shell.branches import choose
from containerize.syntax.shell.command import LimitError

T = TypeVar("T")

MOST_PLACES = 8  # that are kept of where a value came from

# About one unit for each character that is expanded.
_BASE_WORK = 1_000_000
_WORK_PER_CHAR = 20


class Work:
    """A budget that loops, calls and expansions draw on, so that no script reads for ever."""

    def __init__(self, script_chars: int, span: Span | None) -> None:
        self._span = span
        self._left = _BASE_WORK + _WORK_PER_CHAR * script_chars

    def spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise LimitError("the script expands beyond the limit", self._span)


def unknown(name: str, span: Span | None = None) -> Word:
    return Word(f"${name}", span, known=False)


class Journal(MutableMapping[str, T]):
    """A mapping that remembers its past, so that no command or branch needs a copy of it."""

    def __init__(self, initial: Mapping[str, T]) -> None:
        self._history: dict[str, list[tuple[int, T | None]]] = {}
        self._written: list[str] = []
        self.update(initial)

    @property
    def now(self) -> int:
        return len(self._written)

    def at(self, name: str, moment: int) -> T | None:
        history = self._history.get(name, [])
        count = bisect.bisect_left(history, moment, key=itemgetter(0))
        return history[count - 1][1] if count else None

    def names(self) -> Iterator[str]:
        """Every name that ever had a value."""
        return iter(self._history)

    def rewind(self, moment: int) -> dict[str, T | None]:
        """Undo what was written since `moment`, and return it."""
        undone = {name: self.get(name) for name in self._written[moment:]}
        for name in undone:
            self._write(name, self.at(name, moment))
        return undone

    def _write(self, name: str, value: T | None) -> None:
        self._history.setdefault(name, []).append((self.now, value))
        self._written.append(name)

    def __getitem__(self, name: str) -> T:
        value = self._history[name][-1][1]
        if value is None:
            raise KeyError(name)
        return value

    def __setitem__(self, name: str, value: T) -> None:
        self._write(name, value)

    def __delitem__(self, name: str) -> None:
        self._write(name, None)

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._history if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Moment(NamedTuple):
    scalars: int
    arrays: int
    exported: int
    positional: tuple[Word, ...] | None


class Outcome(NamedTuple):
    """What one branch wrote. None is for a variable that it unset."""

    scalars: dict[str, Word | None]
    arrays: dict[str, tuple[Word, ...] | None]
    exported: dict[str, bool | None]

    def has_value_from(self, place: Span) -> bool:
        words = [*self.scalars.values(), *(word for array in self.arrays.values() for word in array or ())]
        return any(word and place in (word.span, *word.via) for word in words)


class Scope:
    def __init__(self, env: Mapping[str, Word], positional: tuple[Word, ...] | None = None) -> None:
        self.scalars = Journal(env)
        self.arrays: Journal[tuple[Word, ...]] = Journal({})
        self.exported = Journal(dict.fromkeys(env, True))
        self.positional = positional  # None: the caller's arguments, which cannot be seen
        self.taken: Span | None = None  # an assignment whose branch is taken to run

    @property
    def now(self) -> Moment:
        return Moment(self.scalars.now, self.arrays.now, self.exported.now, self.positional)

    def rewind(self, moment: Moment) -> Outcome:
        self.positional = moment.positional
        return Outcome(
            self.scalars.rewind(moment.scalars),
            self.arrays.rewind(moment.arrays),
            self.exported.rewind(moment.exported),
        )

    def get(self, name: str) -> Word | None:
        if name.isdigit():
            index = int(name[:9]) - 1
            words = self.positional or ()
            return Word(words[index].text, known=words[index].known) if 0 <= index < len(words) else None
        if name in self.arrays:
            return self.arrays[name][0] if self.arrays[name] else None
        return self.scalars.get(name)

    def join(self, outcomes: list[Outcome]) -> None:
        """Take on the result of branches of which any one may have run."""
        if self.taken:
            outcomes = [outcome for outcome in outcomes if outcome.has_value_from(self.taken)] or outcomes
        for name in dict.fromkeys(name for outcome in outcomes for name in outcome.scalars):
            values = [outcome.scalars.get(name, self.scalars.get(name)) for outcome in outcomes]
            if any(values):
                self.scalars[name] = _one_scalar(name, values)
        for name in dict.fromkeys(name for outcome in outcomes for name in outcome.arrays):
            before = self.arrays.get(name, ())
            after = [outcome.arrays.get(name, before) or () for outcome in outcomes]
            changed = [words for words in after if words != before]
            if changed:
                self.arrays[name] = _one_array(name, before=before, changed=changed)
            elif any(outcome.arrays.get(name) == () for outcome in outcomes):
                self.arrays[name] = before
        for outcome in outcomes:
            self.exported.update({name: True for name, exported in outcome.exported.items() if exported})


def _one_scalar(name: str, values: list[Word | None]) -> Word:
    """None is for a branch that leaves the variable unset."""
    given = [value for value in values if value]
    last = given[-1]
    if all(value and value.text == last.text for value in values):
        return last
    chosen = choose([value.text for value in given])
    if chosen is not None:
        return given[chosen]
    return unknown(name, last.span)._replace(via=_places_of(given[:-1]))


def _one_array(name: str, *, before: tuple[Word, ...], changed: list[tuple[Word, ...]]) -> tuple[Word, ...]:
    """An option that one branch appends is kept. Rival branches leave the rest open."""
    if len({tuple(word.text for word in words) for words in changed}) == 1:
        return changed[0]
    appended = [words[len(before) :] if words[: len(before)] == before else words for words in changed]
    chosen = choose([" ".join(word.text for word in words) for words in appended])
    if chosen is not None:
        return changed[chosen]
    if all(word.text.startswith("-") for words in appended for word in words):
        return changed[0]
    return *before, unknown(name)._replace(via=_places_of([word for words in appended for word in words]))


def _places_of(words: list[Word]) -> tuple[Span, ...]:
    places = dict.fromkeys(span for word in words for span in (word.span, *word.via) if span)
    return tuple(places)[:MOST_PLACES]


class Variables(Mapping[str, Word]):
    """The exported variables, or the others, as they are when this is made."""

    def __init__(self, scope: Scope, exported: bool) -> None:
        self._scope = scope
        self._moment = scope.now
        self._exported = exported

    def __getitem__(self, name: str) -> Word:
        word = self._scope.scalars.at(name, self._moment.scalars)
        if word is None or bool(self._scope.exported.at(name, self._moment.exported)) != self._exported:
            raise KeyError(name)
        return word

    def __iter__(self) -> Iterator[str]:
        journal = self._scope.exported if self._exported else self._scope.scalars
        return (name for name in journal.names() if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)
