"""Tell the aftermath of a run's ending from the next run, where no launcher announces that one.

The aftermath is whatever the ended run can still print: the same error from other ranks, their timeouts and
lost connections, the reports of launcher, shell and scheduler, and what `dmesg` or `kubectl` add afterwards.
Anything else is of a new run. Where the text allows both readings it is one run, because splitting a run
would blame the fallout for the failure.
"""

from __future__ import annotations

import itertools

from containerize.diagnose.catalog import (
    COMMAND,
    CONNECTED,
    DIED,
    ENDED,
    FINISHED,
    OUTCOMES,
    OUTPUT,
    PROGRESS,
    REFUSED,
    RESULT,
    SERVING,
    SEVERAL_RANKS,
    SHELL_SAW_THE_KILL,
    STANDS_ALONE,
    START_UP,
)
from containerize.diagnose.hits import PROGRESS_LINES, cause_of, ends_the_job, is_ending, stands_alone
from containerize.diagnose.impossible import is_beyond_any_rank, is_launched_anew
from containerize.diagnose.scan import Hit
from containerize.diagnose.sequel import (
    OFTEN_FALLOUT,
    ONE_BUFFER,
    PLAIN_START,
    Sequel,
    failures_in,
    is_trouble,
)
from containerize.diagnose.work import ends_in_a_series, ends_in_work

_MANY_LINES = 10  # ordinary ones
_A_WHOLE_START = 50
_MANY_RESULTS = 9  # a script may print a few, such as its total time, after a failure too
_SIGNS_OF_LIFE = (COMMAND, START_UP, PROGRESS, SERVING, OUTPUT)


def is_a_new_run(sequel: Sequel) -> bool:
    if not is_ending(sequel.ending):
        return _starts_and_fails(sequel)
    if is_beyond_any_rank(sequel):
        return True
    if sequel.has_other_ranks():
        # A slow rank may still start after another has died, but the job gets no further.
        return sequel.starts >= PLAIN_START and bool(sequel.failure or sequel.steps or _is_cancelled(sequel))
    if sequel.ending.topic == REFUSED and _runs_all_the_same(sequel):
        return True
    tests = (_works, _starts_and_ends, _talks_on, _fails_anew, _is_killed_again)
    return any(test(sequel) for test in tests)


def may_be_a_new_run(sequel: Sequel) -> bool:
    """Whether an aftermath has news, and no launcher's report ties that to the ending."""
    if not is_ending(sequel.ending):
        return sequel.failure is not None and sequel.failure.sign.weight in STANDS_ALONE
    if sequel.starts >= PLAIN_START or REFUSED in sequel.topics_after:
        return True
    if SHELL_SAW_THE_KILL in sequel.topics_after and not sequel.shows_ranks():
        return True
    if sequel.has_other_ranks():
        return not sequel.shows_ranks() and (sequel.starts > 0 or len(sequel.steps) >= PROGRESS_LINES)
    news = sequel.trouble is not None and sequel.trouble.topic != "peer-gone"
    starts = sequel.starts > 0 or sequel.ordinary_lines() >= _A_WHOLE_START
    return news or starts or FINISHED in sequel.topics_after


def start_of(sequel: Sequel) -> int:
    """The offset from which all is surely of the new run."""
    signs = (hit for hit in sequel.after if hit.topic in _SIGNS_OF_LIFE or hit is sequel.failure)
    if first := next(signs, sequel.trouble):
        return min(first.message_start, sequel.reopening or first.message_start)
    reports = [sequel.ending, *(hit for hit in sequel.life if hit.sign.weight == "exit")]
    return sequel.reopening or reports[-1].message_end


def _starts_and_fails(sequel: Sequel) -> bool:
    """After an error that may have ended nothing, a new run must show its start and its own failure."""
    if sequel.ending.topic in sequel.topics_after and not sequel.ending.sign.generic:
        return False
    dies = any(hit.fatal and not hit.sign.generic for hit in failures_in(sequel.after))
    if is_launched_anew(sequel) or (dies and sequel.ordinary_lines() >= _A_WHOLE_START):
        return True
    failure = sequel.failure
    if failure is None or _is_chained(failure):
        return False
    if sequel.reopening:
        return True
    starts = any(hit.topic == START_UP and hit.offset < failure.offset for hit in sequel.after)
    return starts and not sequel.has_other_ranks()


def _runs_all_the_same(sequel: Sequel) -> bool:
    """A job that was refused has no process that could start, work, warn or raise."""
    if sequel.starts >= PLAIN_START or _has_an_outcome(sequel):
        return True
    trouble = sequel.trouble
    if trouble is None or cause_of(trouble) == "external" or not failures_in(sequel.before):
        return any(hit.raised for hit in sequel.after)  # anything else may say why it was refused
    # With a launcher's report in between, other nodes may have started and waited in vain.
    return not any(hit.topic == ENDED and hit.message_end < trouble.offset for hit in sequel.after)


def _works(sequel: Sequel) -> bool:
    if len(sequel.steps) >= PROGRESS_LINES:
        return True
    life = sequel.life
    if not ends_the_job(sequel.ending):
        life = list(itertools.takewhile(lambda hit: hit is not sequel.trouble, life))
    # What lies so far on cannot have waited in the buffer of the process that died.
    far = [hit for hit in life if hit.offset > sequel.ending.message_end + ONE_BUFFER]
    results = sum(hit.topic == RESULT and not hit.process for hit in far)
    return results >= _MANY_RESULTS or any(hit.topic == OUTPUT for hit in far)


def _starts_and_ends(sequel: Sequel) -> bool:
    if not sequel.starts:
        return False
    if sequel.failure or _has_an_outcome(sequel):
        return True
    if _is_another_node(sequel) and not _was_under_way(sequel):
        return False  # one node may fail before the others have started
    if ends_the_job(sequel.ending) and (_is_cancelled(sequel) or _has_trouble_of_its_own(sequel)):
        return True
    # A start alone may be the standard output of the run that failed, saved after its errors.
    troubled = any(hit.sign.weight not in ("context", "noise", "exit") for hit in sequel.after)
    finished = any(hit.topic == FINISHED for hit in sequel.life)
    return (troubled or finished) and sequel.starts >= PLAIN_START


def _talks_on(sequel: Sequel) -> bool:
    """The last words of a script or a scheduler are ordinary too, but no work or death follows them."""
    starts = sequel.starts >= PLAIN_START
    if _is_another_node(sequel) or not (starts or sequel.ordinary_lines() >= _MANY_LINES):
        return False
    if sequel.trouble is not None and any(map(is_ending, sequel.after)):
        return any(hit.fatal for hit in sequel.after)
    if sequel.ending.topic == DIED:
        return False  # native code keeps its results in a buffer until it exits
    calm = max((hit.offset for hit in sequel.after if is_trouble(hit)), default=0)
    if any(hit.topic == OUTPUT and hit.offset > calm for hit in sequel.after):
        return True
    lines = [line.text for line in sequel.lines if line.offset > calm]
    return ends_in_work(lines) if starts else ends_in_a_series(lines)


def _fails_anew(sequel: Sequel) -> bool:
    """Whether a second failure is a run of its own, although nothing shows that run's start."""
    failure = sequel.failure
    if failure is None or _is_chained(failure):
        return False
    ends_again = any(is_ending(hit) and hit.message_end > failure.offset for hit in sequel.after)
    return ends_the_job(sequel.ending) or ends_again or failure.sign.weight == "proof"


def _is_killed_again(sequel: Sequel) -> bool:
    """A job that is over cannot be killed. One that was only told to stop can."""
    if not ends_the_job(sequel.ending):
        return False  # after a traceback, a process may hang or kill itself, as SGLang does
    stops = (hit for hit in sequel.before if cause_of(hit) == "external")
    # A launcher reports the SIGTERM that it sent to the other ranks, which is only a warning here.
    if any(stop.sign.weight != "warning" or stop.shares_message(sequel.ending) for stop in stops):
        return False
    return any(hit.topic == SHELL_SAW_THE_KILL and not hit.process for hit in sequel.after)


def _has_an_outcome(sequel: Sequel) -> bool:
    return bool(sequel.steps) or any(hit.topic in OUTCOMES for hit in sequel.life)


def _has_trouble_of_its_own(sequel: Sequel) -> bool:
    if any(map(stands_alone, sequel.life)):
        return True
    trouble = sequel.trouble
    return _was_under_way(sequel) and trouble is not None and cause_of(trouble) not in OFTEN_FALLOUT


def _was_under_way(sequel: Sequel) -> bool:
    return not sequel.topics_before.isdisjoint((PROGRESS, CONNECTED, SERVING))


def _is_another_node(sequel: Sequel) -> bool:
    return sequel.waits_in_vain() and SEVERAL_RANKS in sequel.topics_before


def _is_cancelled(sequel: Sequel) -> bool:
    reports = [hit for hit in sequel.after if hit.topic == ENDED]
    stops = [hit for hit in sequel.after if cause_of(hit) == "external"]
    return any(stop.shares_message(report) for stop in stops for report in reports)


def _is_chained(failure: Hit) -> bool:
    return failure.raised is not None and failure.raised.chained
