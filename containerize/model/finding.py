"""What a rule or a reader reports."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, TypedDict

from containerize.model.causes import Cause
from containerize.model.changes import Change
from containerize.model.source import Span, Splice
from containerize.model.tuples import NamedTuple

if TYPE_CHECKING:
    from typing_extensions import Unpack

    class _More(TypedDict, total=False):
        related: Sequence[Label]
        fix: Fix | None
        need: str
        cause: Cause | None


Severity = Literal["error", "warning", "note"]


class Label(NamedTuple):
    span: Span | None
    text: str = ""


class Fix(NamedTuple):
    """Changes are made in order. A fix that changes what the job does is not `safe`.

    One that deletes or moves something is unsafe whatever it says here: see validate/safety.py.
    """

    changes: tuple[Change, ...]
    title: str  # what it does, in a few words
    safe: bool = True


class Fault(NamedTuple):
    """One mistake in one workload. The first label is its place."""

    rule: str
    severity: Severity
    message: str
    labels: tuple[Label, ...]
    help: str
    fix: Fix | None = None
    need: str = ""
    cause: Cause | None = None  # where it is not the rule's usual one
    symptom: str = ""  # likewise


class Rule(NamedTuple):
    """Makes the faults of one rule. A message continues a sentence that starts with the workload's name."""

    id: str

    def fault(
        self,
        severity: Severity,
        message: str,
        *,
        at: Label,
        help: str,
        related: Sequence[Label] = (),
        fix: Fix | None = None,
        need: str = "",
        cause: Cause | None = None,
    ) -> Fault:
        return Fault(
            rule=self.id,
            severity=severity,
            message=message,
            labels=(at, *related),
            help=help,
            fix=fix,
            need=need,
            cause=cause,
        )

    def error(self, message: str, *, at: Label, help: str, **more: Unpack[_More]) -> Fault:
        return self.fault("error", message, at=at, help=help, **more)

    def warning(self, message: str, *, at: Label, help: str, **more: Unpack[_More]) -> Fault:
        return self.fault("warning", message, at=at, help=help, **more)

    def note(self, message: str, *, at: Label, help: str, **more: Unpack[_More]) -> Fault:
        return self.fault("note", message, at=at, help=help, **more)


class Finding(NamedTuple):
    """A fault as it is reported, with no secret in it."""

    rule: str
    cause: Cause
    severity: Severity
    path: str
    line: int | None
    column: int | None
    workload: str | None
    message: str
    help: str
    fixable: bool = False  # by --fix
    unsafely_fixable: bool = False  # only by --fix --unsafe-fixes
    need: str = ""
    symptom: str = ""
    labels: tuple[Label, ...] = ()
    fix_title: str = ""  # what its fix does, in a few words
    fix_edits: tuple[Splice, ...] = ()  # the edits of the text that make the fix
