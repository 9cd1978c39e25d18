"""Pick the root cause among the signs that still stand at the end of the last run."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from containerize.diagnose.catalog import (
    FINISHED,
    LOADING,
    NO_PROGRESS,
    OUTPUT,
    PROGRESS,
    RANKS,
    RESULT,
    SERVING,
    Problem,
    Weight,
    load_catalog,
)
from containerize.diagnose.hits import stands_alone, steps_of
from containerize.diagnose.lines import is_ordinary
from containerize.diagnose.phases import applying, standing
from containerize.diagnose.runs import Run, last_run
from containerize.diagnose.scan import Hit, Log
from containerize.diagnose.work import ends_in_figures, ends_in_work
from containerize.model.tuples import NamedTuple

_WORKED_ON = 5  # lines
_SAYS_LITTLE = ("RuntimeError", "OSError", "PermissionError", "ImportError", "Exception", "SystemError")


class Verdict(NamedTuple):
    problem: Problem
    topics: frozenset[str]
    decisive: Hit | None = None
    certain: bool = False
    grounds: tuple[Hit, ...] = ()  # the facts without which it would not have won
    others: tuple[Hit, ...] = ()  # that still stand
    outlived: tuple[Hit, ...] = ()
    doubt: Hit | None = None  # an ending, after which another run may have begun
    earlier: Hit | None = None  # what ended the run before, where the last one may be just its aftermath


def problem_of(hit: Hit) -> Problem:
    return load_catalog().problems[hit.topic]


def judge(logs: Sequence[Log], facts: Collection[str] = ()) -> Verdict:
    """The `logs` are of one job. `facts` are known from elsewhere, such as its spec."""
    problems = load_catalog().problems
    runs = [last_run(log) for log in logs]
    hits = [hit for run in runs for hit in run.hits]
    # Signs with `needs` cannot satisfy another sign's `needs`.
    topics = frozenset((*facts, *(hit.topic for hit in hits if not hit.sign.needs)))
    faults: list[Hit] = []
    left: list[Hit] = []
    for run, log in zip(runs, logs, strict=True):
        own = _without_bare_errors(applying(run.hits, topics))
        faults += own
        left += _attributed([hit for hit in standing(own, run.hits) if not _is_worked_past(hit, log)])
    if len(logs) > 1 and FINISHED in topics:  # warnings go to one file, and the good news to another
        left = [hit for hit in left if _outweighs_success(hit)]
    left.sort(key=_precedence)
    earlier = _earlier_failure(runs)
    if not left or left[0].sign.weight == "context":
        if any(_shows_work(run, log) for run, log in zip(runs, logs, strict=True)):
            return Verdict(problems["healthy"], topics, others=tuple(left), earlier=earlier)
        return Verdict(problems["silent"], topics, others=tuple(left), earlier=earlier)
    outlived = tuple(hit for hit in faults if hit.sign.weight in ("proof", "likely"))
    verdict = _verdict(left, hits, topics)._replace(outlived=outlived)
    if doubt := _doubt(runs, [hit for hit in left if hit.topic == left[0].topic]):
        verdict = verdict._replace(doubt=doubt, certain=False)
    return verdict if stands_alone(left[0]) else verdict._replace(earlier=earlier)


def _doubt(runs: Sequence[Run], grounds: Sequence[Hit]) -> Hit | None:
    """An ending that may be an earlier run's, if the verdict rests on nothing after it."""
    for run in runs:
        doubt = run.doubt
        if doubt and all(hit.path == doubt.path and hit.offset < doubt.message_end for hit in grounds):
            return doubt
    return None


def _earlier_failure(runs: Sequence[Run]) -> Hit | None:
    failures = [hit for run in runs for hit in run.earlier if stands_alone(hit)]
    return failures[-1] if failures else None


def _verdict(left: Sequence[Hit], hits: Sequence[Hit], topics: frozenset[str]) -> Verdict:
    problems = load_catalog().problems
    strongest = _what_ended_it(left)
    problem = problem_of(strongest)
    facts = strongest.sign.needs
    if not steps_of(strongest.process, hits):
        topics |= {NO_PROGRESS}
    if fact := next((fact for fact in problem.becomes if fact in topics), None):
        problem = problems[problem.becomes[fact]]
        facts = (*facts, fact)
    decisive = strongest
    for hit in left:
        if hit.sign.leads and problem_of(hit).cause == problem.cause:
            decisive = hit
            problem = problem_of(hit)
            break
    first_of = {hit.topic: hit for hit in reversed(hits)}
    rivals = {problem_of(hit).cause for hit in left if hit.sign.weight == "proof"} - {
        problem_of(strongest).cause
    }
    return Verdict(
        problem=problem,
        topics=topics,
        decisive=decisive,
        certain=_is_certain(strongest) and not rivals,
        grounds=tuple(first_of[fact] for fact in facts if fact != PROGRESS and fact in first_of),
        others=tuple(hit for hit in left if hit is not decisive),
    )


def _what_ended_it(left: Sequence[Hit]) -> Hit:
    """Of two proofs, the one that a process died of names the cause. That cause's first line shows it."""
    proofs = [hit for hit in left if hit.sign.weight == "proof"]
    fatal = next((hit for hit in proofs if hit.fatal), None)
    if fatal is None or proofs[0].raised:
        return left[0]
    return next(hit for hit in proofs if problem_of(hit).cause == problem_of(fatal).cause)


def _is_certain(hit: Hit) -> bool:
    if hit.sign.generic:
        return hit.sign.weight == "exception" and hit.raised is not None and hit.raised.owner == "user"
    return hit.sign.weight in ("proof", "exception")


def _precedence(hit: Hit) -> tuple[int, bool, int, int]:
    """The weightier sign, then the earlier, then the reading of one message that has more context."""
    second_hand = hit.sign.weight == "symptom" and (
        hit.topic == "peer-gone" or problem_of(hit).cause == "external"
    )
    # With nothing but alarming words to go by, the last of them is nearest to the end.
    place = -hit.offset if hit.sign.weight == "noise" else hit.offset
    return -RANKS[hit.sign.weight], second_hand, place, -len(hit.sign.needs)


def _outweighs_success(hit: Hit) -> bool:
    if hit.sign.lasting or hit.fatal or hit.sign.weight == "exit":
        return True
    return RANKS[hit.sign.weight] >= RANKS["symptom"] and hit.sign.weight not in ("omen", "error")


def _without_bare_errors(faults: Sequence[Hit]) -> list[Hit]:
    """A bare `SomeError:`, or its wording, says nothing where another problem's sign is in the message."""
    named = [hit for hit in faults if RANKS[hit.sign.weight] >= RANKS["warning"] and not hit.sign.generic]

    def explains(other: Hit, hit: Hit) -> bool:
        inside = hit.offset < other.offset or (hit.sign.generic and other.sign.weight != "error")
        return other.topic != hit.topic and inside and other.shares_message(hit)

    return [
        hit
        for hit in faults
        if hit.sign.weight != "error" or not any(explains(other, hit) for other in named)
    ]


def _attributed(faults: Sequence[Hit]) -> list[Hit]:
    """An exception clears the container only if it is the program's own. Any other is left unexplained."""
    hits = []
    for hit in faults:
        if hit.sign.generic and not _is_the_programs_own(hit):
            hint = next((other for other in faults if _hints_at(other, hit)), None)
            hit = _reweighed(hint, hint.topic) if hint else _reweighed(hit, "unexplained-error")
        elif hit.sign.weight == "hint" and hit.topic == "python-exception" and _is_from_the_system(hit):
            continue
        hits.append(hit)
    return hits


def _is_the_programs_own(hit: Hit) -> bool:
    means_a_bug = hit.sign.weight == "exception"
    if hit.raised is None:
        return means_a_bug
    if hit.raised.owner == "checks":
        return means_a_bug or hit.raised.name not in _SAYS_LITTLE
    return hit.raised.owner == "user"


def _is_from_the_system(hit: Hit) -> bool:
    return hit.raised is not None and hit.raised.owner == "system"


def _hints_at(hint: Hit, error: Hit) -> bool:
    if hint.sign.weight != "hint" or not hint.shares_message(error) or problem_of(hint).cause == "unknown":
        return False
    return hint.topic != "python-exception" or not _is_from_the_system(error)


def _reweighed(hit: Hit, topic: str, weight: Weight = "symptom") -> Hit:
    return hit._replace(sign=hit.sign._replace(topic=topic, weight=weight, generic=False))


def _is_worked_past(hit: Hit, log: Log) -> bool:
    """An alarming word counts for nothing if the program goes on from it to its results."""
    if hit.sign.weight not in ("noise", "hint") or hit.fatal:
        return False
    later = [line.text for line in log.tail[-2 * _WORKED_ON :] if line.offset > hit.offset]
    return sum(map(is_ordinary, later)) >= _WORKED_ON and ends_in_figures(later)


def _shows_work(run: Run, log: Log) -> bool:
    last = {hit.topic: hit.offset for hit in run.hits}
    if last.keys() & {PROGRESS, FINISHED, SERVING}:
        return True
    if max(last.get(RESULT, -1), last.get(OUTPUT, -1)) > last.get(LOADING, -1):
        return True
    return ends_in_work(line.text for line in log.tail if line.offset >= run.start)
