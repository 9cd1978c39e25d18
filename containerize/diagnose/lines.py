"""What a line says of itself: which process printed it, when, and whether that process went on."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

HOUR = 3600
DAY = 24 * HOUR

_DAYS_BEFORE_MONTH = (0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334)
_YEAR = 365 * DAY
_LEAD = 160  # of a line, in which its label and its level stand
_LABEL = re.compile(
    r"""\[(?:rank|default)(?P<rank>\d+)\] | \[\d+,(?P<mpi>\d+)\]<std  # torch and torchrun, mpirun
    | (?P<pid>pid=\d+)(?:,\ ip=[\d.]+)?\)  # vLLM and Ray
    | ^\ {0,3}(?P<task>\d{1,4}):\  | ^(?P<service>[a-z][\w.-]*)\ +\|\  | ^\[(?P<pod>pod/[^\]]+)\]""",
    re.X,
)
_TIME = re.compile(
    r"(?:(?<=20\d\d[-/])|(?<=20\d\d)|(?<![\d/-]))(0[1-9]|1[0-2])[-/]?([0-3]\d)[ T_](\d\d):(\d\d):(\d\d)"
)
_ROUTINE = re.compile(r"I(?<!NCCL I)(?<!\wI)(?:NFO\b|\d{4} )|level=info")
_LEVEL = re.compile(r"error\W|exception|fatal|critical|\b[EF]\d{4} |NCCL WARN", re.I)
_WARNING = re.compile(r"(?<!NCCL )WARN|Warning|\bW\d{4} ")
_WINDING_DOWN = re.compile(
    r"shut|exit|terminat|kill|stop|clos|clean|destroy|abort|cancel|signal|error|fail|exception|retry|wait"
)

# All that a job can print as it ends: errors, stack frames, and what launchers and schedulers report.
_OF_AN_ENDING = re.compile(
    r"""shut|exit|terminat|kill|stop|clos|clean|destroy|abort|cancel|signal|err|fail|exception|retry|wait
    | fatal|timeout|timed\ out|died|dead|fault|leak|traceback|stack|cannot|could\ not|unable|raise
    | nccl\ warn|->\ \d|0x[\da-f]{6}|file\ "|frame|wandb:|root\ cause|^\s|:\ {3}|^\W*$""",
    re.X,
)


def process_of(lead: str) -> str:
    """The innermost label in the start of a line. It is empty where the launcher gives none."""
    labels = [match[match.lastgroup or 0] for match in _LABEL.finditer(lead)]
    return labels[-1] if labels else ""


def is_a_task(lead: str) -> bool:
    """Whether the line has the label that `srun --label` gives to every line of its tasks."""
    label = _LABEL.match(lead)
    return label is not None and label.lastgroup == "task"


def may_be_one_process(label: str, other: str) -> bool:
    """torch labels a rank's traceback but not what it prints, so a missing label fits any process."""
    return label == other or not label or not other


def time_of(line: str) -> int | None:
    """Seconds into the year, which many loggers leave out."""
    match = _TIME.search(line)
    if not match:
        return None
    month, day, hour, minute, second = map(int, match.groups())
    return (_DAYS_BEFORE_MONTH[month - 1] + day) * DAY + hour * HOUR + minute * 60 + second


def seconds_between(first: int, second: int) -> int:
    """The shorter way round the year. It is negative if `second` is the earlier time."""
    return (second - first + _YEAR // 2) % _YEAR - _YEAR // 2


def has_level(line: str) -> bool:
    """Whether the line calls itself an error, beyond saying that something failed."""
    return bool(_LEVEL.search(line))


def is_warning(lead: str) -> bool:
    return bool(_WARNING.search(lead))


def is_ordinary(line: str) -> bool:
    """Whether this is a program's own business, and nothing that belongs to the end of a job."""
    return not _OF_AN_ENDING.search(line.lower())


def speaks_on(below: Sequence[str], process: str) -> bool:
    """Whether that very process printed one of these lines, with no word of trouble."""
    return any(_is_calm(line, process) for line in below if line.strip())


def logs_on(below: Sequence[str], process: str) -> int:
    """How many of these lines that very process logged as its usual business, up to two."""
    routine = (line for line in below if _ROUTINE.search(line[:_LEAD]) and _is_calm(line, process))
    return len(list(itertools.islice(routine, 2)))


def _is_calm(line: str, process: str) -> bool:
    return process_of(line[:_LEAD]) == process and not _WINDING_DOWN.search(line.lower())
