"""Load the signatures: problems, the signs that point at each, and facts that give signs their context."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping
from typing import Literal, get_args

from containerize.catalog.fields import Field, read_document
from containerize.catalog.lookup import read_builtin
from containerize.model.causes import Cause
from containerize.model.tuples import NamedTuple

Weight = Literal[
    "proof",  # the message names the cause
    "likely",  # it seldom has another cause
    "exception",  # a Python exception of a class that means a bug
    "suspect",  # it points at a cause, but is often the fallout of another
    "error",  # any other exception, or an unknown error whose words point at a cause
    "omen",  # a warning that explains a symptom, if the job got no further
    "symptom",  # fatal, and silent on why
    "warning",  # it matters only if the job got no further
    "hint",  # one telling word in an error line: the last resort
    "exit",  # a process failed
    "noise",  # an alarming word
    "context",  # never a failure by itself
]

RANKS: Mapping[Weight, int] = {
    "proof": 10,
    "likely": 9,
    "exception": 8,
    "suspect": 7,
    "error": 7,  # level with a suspect, so the earlier wins: a wrapper is raised after what it wraps
    "omen": 6,
    "symptom": 5,
    "warning": 4,
    "hint": 3,
    "exit": 2,
    "noise": 1,
    "context": 0,
}
STANDS_ALONE = ("proof", "likely", "exception")

# The facts that give a log its structure. signatures/phases.yaml says what each means.
LAUNCH = "launch"
COMMAND = "command"
START_UP = "start-up"
BEGINS = "begins"
SEVERAL_RANKS = "several-ranks"
CONNECTED = "connected"
PROGRESS = "progress"
NO_PROGRESS = "no-progress"  # has no signs: it holds where no progress shows
LOADING = "loading"
OUTPUT = "output"
RESULT = "result"
SERVING = "serving"
FINISHED = "finished"
SHUTDOWN = "shutdown"
ENDED = "ended"
NONE_LEFT = "none-left"
DIED = "died"
REFUSED = "refused"
EXIT_1 = "exit-1"
SHELL_SAW_THE_KILL = "shell-saw-the-kill"
HARMLESS = "harmless"
OUTCOMES = (SERVING, RESULT, OUTPUT)

_FOLDER = os.path.join(os.path.dirname(__file__), "signatures")
_PROBLEM_KEYS = (
    *("cause", "blame", "summary", "confirm", "steps", "steps_if"),
    *("becomes", "suspects", "at_exit", "signs"),
)
_SIGN_KEYS = (
    *("text", "weight", "source"),
    *("before", "after", "near", "above", "unless", "unless_before", "unless_above", "in_error"),
    *("needs", "without", "cleared_by", "leads", "lasting", "generic"),
)


class Problem(NamedTuple):
    name: str
    cause: Cause
    blame: bool | None
    summary: str
    confirm: str | None  # a test, for when the evidence falls short of proof
    steps: tuple[str, ...]
    steps_if: Mapping[str, tuple[str, ...]]  # fact -> steps to give instead
    becomes: Mapping[str, str]  # fact -> the problem that the same signs then mean
    suspects: tuple[Cause, ...]
    at_exit: bool  # a job that has finished may print this on its way out


class Sign(NamedTuple):
    """Any of `texts`, in any letter case, where the guards agree. Guards are regular expressions."""

    topic: str  # the problem or fact that it shows
    texts: tuple[str, ...]
    weight: Weight
    before: str | None  # matches up to the text
    after: str | None  # matches from the text on
    near: str | None  # is found on either side of it
    above: str | None  # is found in the lines above
    unless: str | None  # is not found in the message
    unless_before: str | None  # is not found in the line before the text
    unless_above: str | None
    in_error: bool  # the line must report an error, and not be a warning or a note
    needs: tuple[str, ...]  # topics that the log must show too
    without: tuple[str, ...]  # and those that it must not
    cleared_by: tuple[str, ...]  # topics that show, further down, that this passed
    leads: bool  # if its cause wins, this line explains it best
    lasting: bool  # the job may run on, but not as it should
    generic: bool  # it is any exception of some class, so its meaning depends on who raised it
    source: str | None


class Catalog(NamedTuple):
    problems: Mapping[str, Problem]
    signs: tuple[Sign, ...]


@functools.cache
def load_catalog() -> Catalog:
    problems = {}
    signs = []
    for file in sorted(name for name in os.listdir(_FOLDER) if name.endswith(".yaml")):
        source = read_builtin(os.path.join(_FOLDER, file))
        root = read_document(source, "the signature file", ("problems", "facts"), version=None)
        for name, field in root["problems"].entries().items():
            problems[name] = _problem(name, field.only(_PROBLEM_KEYS))
            signs += [_sign(name, item) for item in field["signs"].items()]
        for name, field in root["facts"].entries().items():
            signs += [_sign(name, item) for item in field.items()]
    return Catalog(problems, tuple(signs))


def _problem(name: str, field: Field) -> Problem:
    causes = get_args(Cause)
    return Problem(
        name=name,
        cause=field.need("cause").choice(causes) or "unknown",
        blame=field["blame"].flag(),
        summary=field.need("summary").string(),
        confirm=field["confirm"].text(),
        steps=field.need("steps").strings(),
        steps_if={fact: steps.strings() for fact, steps in field["steps_if"].entries().items()},
        becomes={fact: other.string() for fact, other in field["becomes"].entries().items()},
        suspects=tuple(cause for item in field["suspects"].items() if (cause := item.choice(causes))),
        at_exit=bool(field["at_exit"].flag()),
    )


def _sign(topic: str, field: Field) -> Sign:
    given = field.only(_SIGN_KEYS).entries()  # most keys are absent, and this runs at every start

    def names(key: str) -> tuple[str, ...]:
        return given[key].strings() if key in given else ()

    def text(key: str) -> str | None:
        return given[key].text() if key in given else None

    def flag(key: str) -> bool:
        return key in given and bool(given[key].flag())

    return Sign(
        topic=topic,
        texts=tuple(text.lower() for text in field.need("text").strings()),
        weight=field["weight"].choice(get_args(Weight)) or "context",
        before=text("before"),
        after=text("after"),
        near=text("near"),
        above=text("above"),
        unless=text("unless"),
        unless_before=text("unless_before"),
        unless_above=text("unless_above"),
        in_error=flag("in_error"),
        needs=names("needs"),
        without=names("without"),
        cleared_by=names("cleared_by"),
        leads=flag("leads"),
        lasting=flag("lasting"),
        generic=flag("generic"),
        source=text("source"),
    )
