"""Name the root cause of a failed job from its logs.

`stream` reads a log and `unwrap` joins its wrapped lines. `scan` finds the signs of `catalog`, with what
`context`, `lines` and `tracebacks` read around each. `runs` finds the last run, by `clock`, `opening`
and what `aftermath` makes of the `sequel` of each ending. `phases` and `work` drop what its processes got
over, `weigh` picks the cause among the rest, and `report` and `advice` put that into words.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Collection, Sequence
from typing import BinaryIO

from containerize.diagnose.report import describe
from containerize.diagnose.scan import Log, find_signs
from containerize.diagnose.stream import read_chunks
from containerize.diagnose.weigh import judge
from containerize.errors import InputError
from containerize.model.diagnosis import Diagnosis


def read_log(file: BinaryIO, name: str) -> Log:
    """Read a log of any size once, in constant memory."""
    return find_signs(read_chunks(file, name), name)


def diagnose_logs(
    logs: Sequence[Log], name: str, facts: Collection[str] = (), hide: Callable[[str], str] = str
) -> Diagnosis:
    """The `logs` are of one job. `facts` and `hide`, which takes out secrets, come from its spec."""
    if all(log.blank for log in logs):
        raise InputError(f"{name} is empty", "errors go to standard error: capture it too, with 2>&1")
    return describe(judge([log for log in logs if not log.blank], facts), hide)


def diagnose_stream(file: BinaryIO, name: str = "the log") -> Diagnosis:
    return diagnose_logs([find_signs(read_chunks(file, name))], name)


def diagnose_text(text: str) -> Diagnosis:
    """Diagnose a log that is in memory. An empty one is `unknown`."""
    return describe(judge([find_signs(read_chunks(io.BytesIO(text.encode("utf-8", "replace")), "the log"))]))
