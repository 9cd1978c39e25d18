"""Find the last run in a log. nohup, schedulers and restart policies append each run to the one before."""

from __future__ import annotations

from collections.abc import Sequence

from containerize.diagnose.aftermath import is_a_new_run, may_be_a_new_run, start_of
from containerize.diagnose.catalog import (
    BEGINS,
    EXIT_1,
    FINISHED,
    LAUNCH,
    OUTCOMES,
    PROGRESS,
    SHUTDOWN,
)
from containerize.diagnose.clock import Jump, last_jump
from containerize.diagnose.hits import (
    PROGRESS_LINES,
    cause_of,
    is_ending,
    may_end_a_run,
    steps_of,
    without_harmless,
)
from containerize.diagnose.lines import is_ordinary, is_warning
from containerize.diagnose.opening import last_reopening
from containerize.diagnose.scan import Hit, Log
from containerize.diagnose.sequel import Sequel
from containerize.model.tuples import NamedTuple

_NODES_START_WITHIN = 120  # seconds
_OUTCOMES = (FINISHED, *OUTCOMES)
_NEVER_BEFORE_A_START = (*_OUTCOMES, PROGRESS, SHUTDOWN, EXIT_1)


class Run(NamedTuple):
    hits: tuple[Hit, ...]
    earlier: tuple[Hit, ...]  # of the runs before it
    start: int  # the offset that the runs before it are known to reach
    doubt: Hit | None  # an ending in it, whose aftermath could as well be another run


def last_run(log: Log) -> Run:
    hits = _one_for_each_step(without_harmless(log.hits))
    reopening = last_reopening(log)
    run = _from_last_launch(hits)
    run = _from_last_beginning(run, reopening)
    run, doubt = _from_last_ending(run, log, reopening)
    jump = last_jump(log, hits)
    if jump and jump.last.offset >= _end_of(_without(hits, run)):
        run = _from_jump(run, jump)
    earlier = _without(hits, run)
    start = max(_end_of(earlier), jump.last.offset if jump else 0)
    return Run(hits=tuple(run), earlier=tuple(earlier), start=start, doubt=doubt)


def _without(hits: Sequence[Hit], others: Sequence[Hit]) -> list[Hit]:
    known = set(map(id, others))
    return [hit for hit in hits if id(hit) not in known]


def _end_of(hits: Sequence[Hit]) -> int:
    return hits[-1].message_end if hits else 0


def _from_last_ending(hits: list[Hit], log: Log, reopening: int | None) -> tuple[list[Hit], Hit | None]:
    """The run after the last ending that has one, and the last ending since then that may have one."""
    doubt = None
    for index in reversed(range(len(hits))):
        ending = hits[index]
        if not may_end_a_run(ending):
            continue
        end = _end_of_message(hits, index)
        sequel = Sequel(
            before=hits[:end], ending=ending, after=hits[end:], tail=log.tail, reopening=reopening
        )
        if is_a_new_run(sequel):
            return _with_preamble(hits[end:], start_of(sequel)), doubt
        if doubt is None and may_be_a_new_run(sequel):
            doubt = ending
    return hits, doubt


def _from_last_beginning(hits: list[Hit], reopening: int | None) -> list[Hit]:
    """A job that is at work does not begin. So the run before was cut off, or ended without a word."""
    beginnings = [hit for hit in hits if hit.topic == BEGINS]
    starts = [hit.message_start for hit in beginnings] + ([reopening] if reopening else [])
    steps = steps_of("", hits)
    for start in sorted(starts, reverse=True):
        done = [step for step in steps if step.offset < start]
        if len(done) < PROGRESS_LINES:
            break
        before = [hit for hit in hits if hit.offset <= done[-1].offset]
        later = hits[len(before) :]
        first = min(other for other in starts if other > done[-1].offset)
        if any(_is_a_failure(hit) for hit in later if hit.offset < first):
            continue
        if first == reopening or any(hit.topic in (BEGINS, FINISHED) for hit in before):
            return _with_preamble(later, first)
        # The steps may have been this run's own, as it prepared its data.
        return [*filter(_describes_the_job, before), *_with_preamble(later, first)]
    return hits


def _describes_the_job(hit: Hit) -> bool:
    return hit.sign.lasting or (hit.sign.weight == "context" and _may_be_preamble(hit))


def _is_a_failure(hit: Hit) -> bool:
    return may_end_a_run(hit) or hit.sign.weight in ("suspect", "symptom", "exit") or hit.raised is not None


def _from_jump(hits: list[Hit], jump: Jump) -> list[Hit]:
    later = [hit for hit in hits if hit.message_start > jump.last.offset]
    # A run's first time may be that of its launcher's report, which follows its error.
    return _with_preamble(later, jump.first.offset) if is_ordinary(jump.first.text) else later


def _one_for_each_step(hits: Sequence[Hit]) -> list[Hit]:
    """A line with a step, a loss and a speed is one line of progress."""
    kept = []
    step = None
    for hit in hits:
        if hit.topic == PROGRESS:
            if step and hit.offset < step.offset + min(step.message.length, 120):
                continue
            step = hit
        kept.append(hit)
    return kept


def _end_of_message(hits: Sequence[Hit], index: int) -> int:
    ending = hits[index]
    while index < len(hits) and hits[index].offset < ending.message_end:
        index += 1
    return index


def _with_preamble(hits: Sequence[Hit], start: int) -> list[Hit]:
    """The run that is surely under way at `start`. Before that, `hits` mix its preamble with an aftermath."""
    return [hit for hit in hits if hit.message_end > start or _may_be_preamble(hit)]


def _may_be_preamble(hit: Hit) -> bool:
    """A job may describe its machine, and its imports may warn, before it announces itself."""
    if cause_of(hit) is None:
        return hit.topic not in _NEVER_BEFORE_A_START and not is_ending(hit)
    if cause_of(hit) in ("unknown", "external"):
        return False
    return hit.sign.weight in ("omen", "warning", "context") or is_warning(hit.message.before)


def _from_last_launch(hits: Sequence[Hit]) -> list[Hit]:
    """The last run, by the lines that are printed once for each launch."""
    first = 0  # of the hits that may be that run's
    start = None
    launches: list[Hit] = []
    over = None  # the last sign that a run was under way or over, since the latest launch
    faulty = False
    for index, hit in enumerate(hits):
        if hit.topic == LAUNCH:
            again = faulty and any(other.sign is hit.sign for other in launches)
            if (again or over is not None) and not _is_another_node(hit, launches, hits[first:index]):
                first = index if over is None else _start_of_preamble(hits, over, index, again=again)
                start = hit
                launches = []
                faulty = False
            launches.append(hit)
            over = None
        elif _shows_a_run(hit):
            over = index
        elif hit.sign.weight not in ("context", "noise", "hint"):
            faulty = True
            if hit.raised or hit.sign.weight == "symptom":
                over = index
    return _with_preamble(hits[first:], start.message_start) if start else list(hits)


def _shows_a_run(hit: Hit) -> bool:
    if hit.topic == PROGRESS:
        return not hit.process  # a labelled line may be of a node that started sooner
    return is_ending(hit) or hit.topic in _OUTCOMES or hit.sign.weight == "exit"


def _start_of_preamble(hits: Sequence[Hit], over: int, launch: int, *, again: bool) -> int:
    """If the earlier run has not plainly ended, only the warnings just above the launch are the new run's."""
    if is_ending(hits[over]) or hits[over].sign.weight == "exit":
        return min(_end_of_message(hits, over), launch)
    first = launch
    while not again and first - 1 > over and is_warning(hits[first - 1].message.before):
        first -= 1
    return first


def _is_another_node(launch: Hit, launches: Sequence[Hit], before: Sequence[Hit]) -> bool:
    """The logs of a job's nodes, one after the other, start together and so go back in time."""
    time = launch.time
    if time is None:
        return False
    together = any(other.time and abs(other.time - time) <= _NODES_START_WITHIN for other in launches)
    return together and any(hit.time and hit.time > time for hit in before)
