"""Find where a log's timestamps pass from one run to another."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from containerize.diagnose.hits import ends_the_job
from containerize.diagnose.lines import DAY, HOUR, is_ordinary, seconds_between, time_of
from containerize.diagnose.scan import Hit, Line, Log
from containerize.model.tuples import NamedTuple

TIME_ZONES = 15 * HOUR  # two loggers of one job may differ by this much
LONGEST_HANG = 14 * DAY

_LEAST_STAMPS = 3  # fewer may be stray lines, such as those of a program with a wrong clock

# A logger puts only labels and a level before its time. Any other date is data, such as a file's age.
_STAMPED = re.compile(
    r"""(?: \([^()\n]{1,50}\) | \[[\w:,|./-]{1,50}\] | [\w.-]{1,40}\ +\| | \d{1,4}:\  | [\s:|\[]
    | INFO | WARNING | ERROR | DEBUG | [IWE] | time= | slurmstepd:.{0,80}CANCELLED\ AT ){0,8}
    (?:20\d\d[-/]?)?\d\d[-/]?\d\d[\ T_]\d\d:\d\d:\d\d[.,]?""",
    re.X,
)


class Stamp(NamedTuple):
    line: Line
    time: int
    form: str  # the same for all the lines of one logger


class Jump(NamedTuple):
    last: Line  # with a time of the earlier run
    first: Line  # with a time of the later one


def last_jump(log: Log, hits: Sequence[Hit]) -> Jump | None:
    stretches = [stretch for stretch in _stretches(_stamps(log, hits)) if len(stretch) >= _LEAST_STAMPS]
    endings = [hit.offset for hit in hits if ends_the_job(hit)]
    jump = None
    run: list[Stamp] = []
    for stretch in stretches:
        if run and _are_two_runs(run, stretch, endings):
            jump = Jump(last=run[-1].line, first=stretch[0].line)
            run = []
        run += stretch
    return jump


def _stretches(stamps: Iterable[Stamp]) -> list[list[Stamp]]:
    stretches: list[list[Stamp]] = []
    for stamp in stamps:
        if not stretches or abs(seconds_between(stretches[-1][-1].time, stamp.time)) > TIME_ZONES:
            stretches.append([])
        stretches[-1].append(stamp)
    return stretches


def _stamps(log: Log, hits: Sequence[Hit]) -> Iterator[Stamp]:
    """Between the log's two ends, only the lines with a sign are still known."""
    lines = {line.offset: line for line in (*log.head, *log.tail)}
    for hit in hits:
        if hit.time:
            lines.setdefault(hit.message_start, Line(hit.message_start, hit.message.text))
    for line in sorted(lines.values()):
        lead = _STAMPED.match(line.text)
        if lead and (time := time_of(lead[0])):
            yield Stamp(line, time, form=re.sub(r"\(.*\)|\[.*\]|[\w\s]", "", lead[0]))


def _are_two_runs(before: Sequence[Stamp], after: Sequence[Stamp], endings: Sequence[int]) -> bool:
    last = before[-1]
    first = after[0]
    pause = seconds_between(last.time, first.time)
    if abs(pause) <= TIME_ZONES:
        return False
    if pause < 0:  # another node's log goes back too, but no further than the job's start
        return seconds_between(before[0].time, first.time) < -TIME_ZONES
    if pause > LONGEST_HANG and not is_ordinary(first.line.text):
        return True
    # A server may idle for days, and an epoch may take as long, but then the same logger goes on.
    ended = any(last.line.offset <= ending < first.line.offset for ending in endings)
    same_logger = any(stamp.form == last.form for stamp in after)
    return is_ordinary(first.line.text) and (ended or not same_logger)
