"""What a sign that was found means for its run: a failure, an ending, or work."""

from __future__ import annotations

from collections.abc import Sequence

from containerize.diagnose.catalog import DIED, ENDED, HARMLESS, PROGRESS, REFUSED, STANDS_ALONE, load_catalog
from containerize.diagnose.lines import is_warning
from containerize.diagnose.scan import Hit
from containerize.model.units import KIB

PROGRESS_LINES = 3  # other ranks may print a line or two after one of them has died
LONGER_THAN_A_BUFFER = 32 * KIB  # a process's standard output may reach the log after its death

_FATAL_ONLY_LATER = ("gpu-runtime", "driver", "mig", "env")  # a job may start in spite of these


def cause_of(hit: Hit) -> str | None:
    """None for a fact, which is no problem."""
    problem = load_catalog().problems.get(hit.topic)
    return problem.cause if problem else None


def stands_alone(hit: Hit) -> bool:
    """Whether this is a failure in its own right, and not what a process says when another one fails."""
    if hit.sign.needs:
        return False
    if hit.sign.generic and hit.raised:
        return hit.raised.owner != "system" and hit.raised.fate != "ignored"
    return hit.sign.weight in STANDS_ALONE


def ends_the_job(hit: Hit) -> bool:
    return hit.topic in (ENDED, REFUSED)


def is_ending(hit: Hit) -> bool:
    """Whether the job, or at least one of its processes, ends here."""
    return ends_the_job(hit) or hit.topic == DIED or hit.fatal


def may_end_a_run(hit: Hit) -> bool:
    """A log may be cut off after an error, or its program may exit with no word more."""
    if is_ending(hit):
        return True
    if not stands_alone(hit) or is_warning(hit.message.before):
        return False
    return hit.raised is not None or cause_of(hit) not in _FATAL_ONLY_LATER


def without_harmless(hits: Sequence[Hit]) -> list[Hit]:
    """No problem counts inside a message that is known to be harmless, unless a process dies of it."""
    harmless = [hit for hit in hits if hit.topic == HARMLESS]

    def is_excused(hit: Hit) -> bool:
        return any(other.line <= hit.line and other.shares_message(hit) for other in harmless)

    return [hit for hit in hits if hit.fatal or cause_of(hit) is None or not is_excused(hit)]


def steps_of(process: str, hits: Sequence[Hit]) -> list[Hit]:
    return [hit for hit in hits if hit.topic == PROGRESS and hit.process in (process, "")]


def goes_on_long(start: Hit, steps: Sequence[Hit]) -> bool:
    return len(steps) >= 3 * PROGRESS_LINES and steps[-1].offset - start.offset > LONGER_THAN_A_BUFFER
