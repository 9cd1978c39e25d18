"""Read options from a command line whose full grammar we do not have."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from containerize.model.source import Word, cover
from containerize.model.workload import EMPTY


def _canonical(name: str) -> str:
    return name.replace("_", "-")


class Flags:
    """Options by name, with `_` read as `-`. A value's span covers its flag too. The last one holds.

    `arity` names the options that take no value, or two; it also makes reading stop at the first
    positional word, which `end` then points at. Without it the whole line is read.
    """

    def __init__(self, words: Sequence[Word], start: int, arity: Mapping[str, int] | None = None) -> None:
        self.all: list[tuple[str, Word]] = []
        self.open = False  # an unknown word may hide more options
        index = start
        while index < len(words):
            word = words[index]
            if not word.text.startswith("-") or word.text == "--":
                hides_options = not word.known and word.text.startswith("$") and "." not in word.text
                self.open = self.open or (hides_options and word.text != "$@")
                if arity is not None and word.text != "--" and not (hides_options and words[index + 1 :]):
                    break
                index += 1
                continue
            name, equals, value = word.text.partition("=")
            name = _canonical(name)
            following = words[index + 1 : index + 2]
            takes = (arity or EMPTY).get(name, 1)
            if equals:
                takes = 0
                found = word.with_text(value)
            elif not takes or not following or following[0].text.startswith("--"):
                takes = 0
                found = word.with_text("")
            else:
                text, span, known, via = following[0]
                found = Word(text, cover(word.span, span), known, via)
            self.all.append((name, found))
            index += 1 + takes
        self.end = min(index, len(words))

    def get(self, *names: str, shortest: int = 0) -> Word | None:
        """The last value of any of `names`. As in argparse, a prefix will do if `shortest` is given."""
        for given, value in reversed(self.all):
            if given in names or (shortest and len(given) >= shortest and names[0].startswith(given)):
                return value
        return None


def flags_of(words: Sequence[str], start: int = 0, arity: Mapping[str, int] | None = None) -> Flags:
    return Flags([Word(word) for word in words], start, arity)


def valueless(names: str) -> dict[str, int]:
    return dict.fromkeys(names.split(), 0)
