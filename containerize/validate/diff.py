"""What a fix changes, as a diff with no secret in it."""

from __future__ import annotations

import re

from containerize.formats import read_spec
from containerize.model.tuples import NamedTuple
from containerize.syntax.control import without_controls
from containerize.syntax.lines import unified_lines
from containerize.validate.redaction import Redactor
from containerize.validate.run import Edit
from containerize.workspace import Workspace

_USUAL_CONTEXT = 3


class Diff(NamedTuple):
    text: str
    masked: bool  # a secret or a control character is hidden, so `patch -p1` will not take it


def unified_diff(edit: Edit, workspace: Workspace) -> Diff:
    path = without_controls(edit.before.path.lstrip("/"))
    bom = "\ufeff" if edit.before.bom else ""
    redactor = Redactor(read_spec(edit.before, workspace), workspace)
    before = bom + edit.before.text
    after = bom + edit.after.text
    masked_before = bom + without_controls(redactor.source(edit.before).text)
    masked_after = bom + without_controls(redactor.source(edit.after).text)
    has_nothing_to_hide = masked_before == before and masked_after == after
    for context in (_USUAL_CONTEXT, 1, 0):  # less context may leave the secret out
        text = _diff(path, before, after, context=context)
        if has_nothing_to_hide or text == _diff(path, masked_before, masked_after, context=context):
            return Diff(text, masked=edit.before.cr_only)
    return Diff(_diff(path, masked_before, masked_after, context=_USUAL_CONTEXT), masked=True)


def _diff(path: str, before: str, after: str, *, context: int) -> str:
    hunks = list(unified_lines(_lines(before), _lines(after), context))
    if not hunks:
        return ""
    lines = [f"--- a/{path}\n", f"+++ b/{path}\n", *hunks]
    return "".join(
        line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines
    )


def _lines(text: str) -> list[str]:
    """As `patch` sees them: str.splitlines would also split at a form feed or a lone carriage return."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)
