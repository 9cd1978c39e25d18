"""Follow a run's processes through start, work and shutdown, and keep the signs that they never got over."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from containerize.diagnose.catalog import (
    EXIT_1,
    FINISHED,
    PROGRESS,
    RANKS,
    SERVING,
    SHUTDOWN,
    load_catalog,
)
from containerize.diagnose.hits import PROGRESS_LINES, cause_of, goes_on_long, stands_alone, steps_of
from containerize.diagnose.lines import has_level, is_warning, may_be_one_process
from containerize.diagnose.scan import Hit

_CATCHABLE = ("exception", "error")
_MILD = ("omen", "warning", "hint", "noise")
_STOP_SIGNALS = ("stopped", "interrupted")
_ROUTINE_LINES = 2
_JUST_ABOVE = 600  # bytes between a native library's message and the traceback that it leads to
_STRAGGLERS = 1000  # bytes of progress that other ranks may print after one has finished
_ABOUT_GPUS = re.compile(r"cuda|gpu|nccl|device", re.I)
_RUNS_ON_THE_CPU = ("gpu-runtime", "driver")


def applying(hits: Sequence[Hit], topics: Collection[str]) -> list[Hit]:
    """The signs of problems whose conditions hold for this job."""
    problems = load_catalog().problems
    return [
        hit
        for hit in hits
        if hit.topic in problems
        and all(topic in topics for topic in hit.sign.needs)
        and not any(topic in topics for topic in hit.sign.without)
    ]


def standing(faults: Sequence[Hit], hits: Sequence[Hit]) -> list[Hit]:
    """Those of `faults` that may have ended the run whose `hits` these are."""
    timeline = _Timeline(hits, faults)
    left = [hit for hit in faults if not timeline.got_over(hit)]
    left = _without_outlived(left)
    left = _without_noise_of_stopping(left, timeline)
    return _without_noise_of_exit(left, timeline)


class _Timeline:
    def __init__(self, hits: Sequence[Hit], faults: Sequence[Hit]) -> None:
        self.hits = hits
        self.steps = [hit for hit in hits if hit.topic == PROGRESS]
        self.last = {hit.topic: hit.offset for hit in hits if not hit.sign.needs}
        self._last_failure = max((hit.offset for hit in faults if stands_alone(hit)), default=-1)
        self._last_trouble = max((hit.offset for hit in faults if hit.sign.weight not in _MILD), default=-1)

    def then(self, topic: str, hit: Hit) -> bool:
        return self.last.get(topic, -1) > hit.offset

    def got_over(self, hit: Hit) -> bool:
        """The graver the sign, the more that takes."""
        sign = hit.sign
        if any(self.then(topic, hit) for topic in sign.cleared_by):
            return True
        if sign.lasting or sign.weight == "context":
            return False
        if hit.raised and hit.raised.fate == "ignored" and sign.weight in (*_CATCHABLE, "hint", "noise"):
            return True
        if self.then(SERVING, hit) or self._logged_on(hit):
            return True
        steps = [step for step in self.steps if step.offset > hit.offset]
        worked_on = len(steps) >= PROGRESS_LINES
        finished = self.then(FINISHED, hit) and (bool(steps) or not hit.raised)
        served_on = SERVING in self.last and bool(steps)  # a server outlives an error in one request
        if sign.weight in _MILD:
            return finished or served_on or worked_on or (bool(steps) and len(steps) == len(self.steps))
        own_steps = steps_of(hit.process, steps)
        if len(own_steps) >= PROGRESS_LINES and self._last_failure > own_steps[PROGRESS_LINES - 1].offset:
            return True  # it failed anew later, and not just by the other ranks noticing this
        if hit.message.handled and (steps or finished):
            return True
        if goes_on_long(hit, own_steps) and cause_of(hit) not in _RUNS_ON_THE_CPU:
            return True
        if sign.weight not in _CATCHABLE:
            return (worked_on and (finished or served_on)) or self._left_behind(hit, own_steps)
        if self.then(EXIT_1, hit):
            # Status 1 is how Python dies of an exception, whatever other ranks printed meanwhile.
            return False
        return worked_on or served_on or (bool(steps) and finished)

    def _logged_on(self, hit: Hit) -> bool:
        """Whether the process that printed this went on with its usual business."""
        weight = hit.sign.weight
        if hit.fatal or weight in ("omen", "symptom", "exit") or hit.sign.cleared_by:
            return False
        if weight in (*_CATCHABLE, "hint", "noise") and SERVING in self.last:
            return hit.went_on >= 1
        if weight in ("hint", "noise") and hit.message.handled and not has_level(hit.message.text):
            return True
        if (
            weight in ("error", "hint")
            and hit.sign.in_error
            and hit.spoke_on
            and hit.offset < self._last_trouble
        ):
            return True
        # Lines with no label, or with a node's, may be another rank's.
        surely_its_own = hit.process.startswith("pid=")
        slight = weight in ("error", "hint", "noise") and not hit.raised
        warned = (
            is_warning(hit.message.before) and cause_of(hit) not in _RUNS_ON_THE_CPU and weight != "proof"
        )
        return hit.went_on >= _ROUTINE_LINES and (surely_its_own or slight or warned)

    def _left_behind(self, hit: Hit, own_steps: Sequence[Hit]) -> bool:
        """A message that is no exception, after which the job works to the log's end."""
        return (
            len(own_steps) >= PROGRESS_LINES
            and self._last_trouble < own_steps[0].offset
            and not re.search(r"\w(Error|Exception): ", hit.message.text)
            and cause_of(hit) not in _RUNS_ON_THE_CPU
        )


def _without_outlived(faults: Sequence[Hit]) -> list[Hit]:
    """A process that dies of a bug in the user's code has outlived whatever it printed before."""
    for death in reversed(faults):
        raised = death.raised
        if not (raised and death.fatal and death.sign.generic and raised.owner == "user") or raised.chained:
            continue
        named = any(
            other.shares_message(death)
            and RANKS[other.sign.weight] > RANKS["warning"]
            and not other.sign.generic
            for other in faults
        )
        if named or _ABOUT_GPUS.search(death.message.text):
            continue
        start = death.offset - raised.length
        is_a_bug = any(hit.sign.weight == "exception" and hit.shares_message(death) for hit in faults)
        return [hit for hit in faults if not _came_before(hit, death, start, is_a_bug)]
    return list(faults)


def _came_before(hit: Hit, death: Hit, start: int, is_a_bug: bool) -> bool:
    if hit.offset >= start or hit.raised or not may_be_one_process(hit.process, death.process):
        return False
    if cause_of(hit) == "external":
        return False
    may_explain_it = not is_a_bug or (hit.sign.weight == "proof" and not is_warning(hit.message.before))
    return hit.sign.weight != "context" and not (may_explain_it and start - hit.offset < _JUST_ABOVE)


def _without_noise_of_stopping(faults: Sequence[Hit], timeline: _Timeline) -> list[Hit]:
    """Once a sound job is told to stop, its processes trip over each other on the way out."""
    requests = [hit for hit in timeline.hits if hit.topic == SHUTDOWN]
    requests += [hit for hit in faults if cause_of(hit) == "external" or hit.topic in _STOP_SIGNALS]
    if not requests:
        return list(faults)
    request = min(requests, key=lambda hit: hit.offset)
    before = [hit for hit in faults if hit.offset < request.offset and not hit.shares_message(request)]
    after = faults[len(before) :]
    if any(RANKS[hit.sign.weight] >= RANKS["symptom"] and hit.sign.weight != "omen" for hit in before):
        return [*before, *(hit for hit in after if hit.topic != "sigkill")]
    told = [
        hit for hit in after if cause_of(hit) == "external" or hit.topic in _STOP_SIGNALS or _is_news(hit)
    ]
    if timeline.last.get(SERVING, request.offset) < request.offset:  # which is how a server's work ends
        before = [hit for hit in before if hit.sign.lasting]
        told = [hit for hit in told if hit.topic not in _STOP_SIGNALS]
    return [*before, *told]


def _is_news(hit: Hit) -> bool:
    return hit.sign.weight == "proof" or (hit.sign.weight == "likely" and not hit.raised)


def _without_noise_of_exit(faults: Sequence[Hit], timeline: _Timeline) -> list[Hit]:
    """After the work is done, NCCL and the like complain of the peers that have left."""
    finish = timeline.last.get(FINISHED, -1)
    if finish < 0 or not timeline.steps:
        return list(faults)
    after = [hit for hit in faults if hit.offset > finish]
    problems = load_catalog().problems
    if (
        any(hit.fatal or hit.sign.weight == "exit" for hit in after)
        or timeline.steps[-1].offset > finish + _STRAGGLERS
    ):
        return list(faults)
    noise = [hit for hit in after if problems[hit.topic].at_exit]
    return [hit for hit in faults if not any(map(hit.shares_message, noise)) and not _trails(hit, noise)]


def _trails(hit: Hit, noise: Sequence[Hit]) -> bool:
    return bool(noise) and hit.offset > noise[0].offset and hit.sign.weight in ("hint", "noise")
