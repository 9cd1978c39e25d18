"""Gather what follows a run's ending, for `aftermath` and `impossible` to judge."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Sequence

from containerize.diagnose.catalog import ENDED, RANKS, REFUSED, SEVERAL_RANKS, START_UP
from containerize.diagnose.hits import (
    LONGER_THAN_A_BUFFER,
    cause_of,
    ends_the_job,
    is_ending,
    stands_alone,
    steps_of,
)
from containerize.diagnose.lines import is_ordinary
from containerize.diagnose.scan import Hit, Line
from containerize.model.units import KIB

PLAIN_START = 3  # lines of start-up; one or two may be a slow rank's
ONE_BUFFER = 8 * KIB
ASKED_AFTERWARDS = ("host-oom", "driver", "external")  # what dmesg, kubectl and sacct add to a log
OFTEN_FALLOUT = ("unknown", "network", "p2p", "application", *ASKED_AFTERWARDS)
WAITING_IN_VAIN = ("rendezvous-unreachable", "peer-unreachable", "peer-gone", "collective-timeout")

_PYTHON = re.compile(r"/python3\.\d+/")


class Sequel:
    """`before` is the run up to and with the message of its `ending`."""

    def __init__(
        self,
        *,
        before: Sequence[Hit],
        ending: Hit,
        after: Sequence[Hit],
        tail: Sequence[Line],
        reopening: int | None,
    ) -> None:
        self.before = before
        self.ending = ending
        self.after = after
        self.lines = [line for line in tail if line.offset > ending.message_end]
        self.topics_before = {hit.topic for hit in before}
        self.topics_after = {hit.topic for hit in after}
        self.life = list(itertools.takewhile(lambda hit: not is_ending(hit), after))  # up to the next ending
        self.steps = steps_of(ending.process, self.life)
        self.failure = self._another_failure()
        troubles = filter(is_trouble, after)
        self.trouble = next((hit for hit in troubles if hit.topic not in self.topics_before), None)
        # The log of another node, which waited for this one, opens with the same lines too.
        reopens = reopening is not None and reopening > ending.offset and not self.waits_in_vain()
        self.reopening = reopening if reopens else None
        self.starts = sum(hit.topic == START_UP for hit in self.life)
        if reopens or self._warns_from_another_python():
            self.starts += PLAIN_START

    def _warns_from_another_python(self) -> bool:
        """Imports warn as a program starts, and all the ranks of a job run one version of Python."""
        warnings = (
            line.text
            for line in self.lines
            if "Warning: " in line.text and "resource_tracker" not in line.text
        )
        later = {match[0] for text in warnings if (match := _PYTHON.search(text))}
        if not later:
            return False
        earlier = {match[0] for hit in self.before if (match := _PYTHON.search(hit.message.text))}
        return bool(earlier) and earlier.isdisjoint(later)

    def _another_failure(self) -> Hit | None:
        later = failures_in(self.after)
        own = failures_in(self.before) if later else []
        for hit in later:
            if not hit.raised and cause_of(hit) in ASKED_AFTERWARDS and not self.is_refusal(hit):
                own.append(hit)
            elif (stands_alone(hit) or ends_the_job(self.ending)) and _differs(hit, own):
                return hit
        return None

    def is_refusal(self, failure: Hit) -> bool:
        return any(hit.topic == REFUSED and hit.shares_message(failure) for hit in self.after)

    def ordinary_lines(self) -> int:
        """How many there are up to the next ending."""
        stop = next((hit.offset for hit in self.after if is_ending(hit)), math.inf)
        return sum(is_ordinary(line.text) for line in self.lines if line.offset < stop)

    def waits_in_vain(self) -> bool:
        return self.trouble is not None and self.trouble.topic in WAITING_IN_VAIN

    def shows_ranks(self) -> bool:
        return bool(self.ending.process) or SEVERAL_RANKS in self.topics_before

    def has_other_ranks(self) -> bool:
        """Until the launcher has reported the death of one rank, the others are still in the same run."""
        process = self.ending.process
        if ends_the_job(self.ending):
            return False
        if process and any(hit.raised and hit.process not in (process, "") for hit in self.after):
            return True
        if not any(hit.sign.weight == "exit" or hit.topic == ENDED for hit in self.after):
            return False
        # With no sign of several ranks so far, a report is of a later run if that run has its own failure.
        return self.shows_ranks() or self.failure is None


def is_trouble(hit: Hit) -> bool:
    return RANKS[hit.sign.weight] >= RANKS["warning"] and not hit.sign.needs


def failures_in(hits: Sequence[Hit]) -> list[Hit]:
    """The signs that name a cause. An exception's class names none where its message does."""
    failures = [hit for hit in hits if stands_alone(hit) or _is_seldom_fallout(hit)]
    named = [hit for hit in failures if not hit.sign.generic]
    return [hit for hit in failures if not (hit.sign.generic and any(map(hit.shares_message, named)))]


def _is_seldom_fallout(hit: Hit) -> bool:
    return hit.sign.weight == "suspect" and not hit.sign.needs and cause_of(hit) not in OFTEN_FALLOUT


def _differs(failure: Hit, earlier: Sequence[Hit]) -> bool:
    """A launcher's report repeats a rank's error, and so do the other ranks."""
    if not earlier:
        return failure.raised is not None and failure.fatal and not failure.raised.chained
    if cause_of(failure) == "application":
        return all(hit.message.text[-40:] != failure.message.text[-40:] for hit in earlier)
    last = earlier[-1]
    return cause_of(last) != cause_of(failure) or last.offset < failure.offset - LONGER_THAN_A_BUFFER
