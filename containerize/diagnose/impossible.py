"""What cannot follow an ending within one run, even if some of its ranks live on."""

from __future__ import annotations

from containerize.diagnose.catalog import (
    BEGINS,
    COMMAND,
    ENDED,
    NONE_LEFT,
    OUTCOMES,
    REFUSED,
    SERVING,
    SHELL_SAW_THE_KILL,
    SHUTDOWN,
)
from containerize.diagnose.clock import LONGEST_HANG, TIME_ZONES
from containerize.diagnose.hits import (
    LONGER_THAN_A_BUFFER,
    cause_of,
    ends_the_job,
    goes_on_long,
    is_ending,
    steps_of,
)
from containerize.diagnose.lines import is_a_task, seconds_between
from containerize.diagnose.scan import Hit
from containerize.diagnose.sequel import (
    ASKED_AFTERWARDS,
    ONE_BUFFER,
    PLAIN_START,
    WAITING_IN_VAIN,
    Sequel,
    failures_in,
    is_trouble,
)


def is_beyond_any_rank(sequel: Sequel) -> bool:
    return (
        goes_on_long(sequel.ending, sequel.steps)
        or any(hit.topic == SERVING and not hit.process for hit in sequel.life)
        or (sequel.waits_in_vain() and NONE_LEFT in sequel.topics_before)
        or is_launched_anew(sequel)
        or _follows_a_clean_stop(sequel)
        or _is_of_another_day(sequel)
        or _is_stopped_much_later(sequel)
        or _is_a_later_job_step(sequel)
        or _is_another_program(sequel)
    )


def is_launched_anew(sequel: Sequel) -> bool:
    """The shell is back, so no rank is left. A command with no outcome may be just a look around."""
    if sequel.failure is not None and sequel.is_refusal(sequel.failure):
        return True
    command = next((hit for hit in sequel.life if hit.topic == COMMAND), None)
    if command is None or command.process:
        return False
    later = [hit for hit in sequel.after if hit.offset >= command.offset]
    fails = any(is_trouble(hit) or hit.sign.weight == "hint" for hit in later)
    return fails or bool(steps_of("", later)) or any(hit.topic in OUTCOMES for hit in later)


def _follows_a_clean_stop(sequel: Sequel) -> bool:
    """A server that has shut down in good order leaves only interrupts and lost connections behind."""
    if not ends_the_job(sequel.ending) or SHUTDOWN not in sequel.topics_before or failures_in(sequel.before):
        return False
    trouble = sequel.trouble
    if trouble is None or cause_of(trouble) == "external" or trouble.topic == "peer-gone":
        return not sequel.topics_after.isdisjoint((REFUSED, BEGINS))
    return cause_of(trouble) not in ("unknown", "application") or sequel.ordinary_lines() >= PLAIN_START


def _is_of_another_day(sequel: Sequel) -> bool:
    """Fallout comes within hours of the failure. Only a timeout or the scheduler may take days."""
    near = (hit for hit in reversed(sequel.before) if hit.offset > sequel.ending.offset - ONE_BUFFER)
    failed_at = next((hit.time for hit in near if hit.time and (cause_of(hit) or is_ending(hit))), None)
    trouble = sequel.trouble
    if failed_at is None or trouble is None or trouble.time is None:
        return False
    if trouble.sign.weight in ("warning", "omen"):
        return False  # it may have waited in a buffer since the run began
    waits = trouble.topic == "collective-timeout" or cause_of(trouble) in ASKED_AFTERWARDS
    delay = seconds_between(failed_at, trouble.time)
    return not -TIME_ZONES <= delay <= (LONGEST_HANG if waits else TIME_ZONES)


def _is_stopped_much_later(sequel: Sequel) -> bool:
    """A job that hangs after an error prints next to nothing until it is cancelled."""
    stop = sequel.trouble
    if stop is None or cause_of(stop) != "external":
        return False
    between = [hit for hit in sequel.after if hit.message_end <= stop.message_start]
    last = max((hit.offset for hit in between if is_trouble(hit) or is_ending(hit)), default=0)
    return stop.offset - max(last, sequel.ending.offset) > LONGER_THAN_A_BUFFER


def _is_a_later_job_step(sequel: Sequel) -> bool:
    """A traceback without srun's label is none of its tasks', and a rank would have the label too."""
    trouble = sequel.trouble
    if not sequel.ending.fatal or sequel.ending.process or trouble is None:
        return False
    # A numbered list looks the same, so srun must show in the log as well.
    return is_a_task(trouble.message.before) and ENDED in sequel.topics_after


def _is_another_program(sequel: Sequel) -> bool:
    """The ranks of a job run one script. Another may be a client or a parent, but is no peer."""
    script = _script_of(sequel.ending)
    if script is None:
        return False
    kills = (hit.message.text for hit in sequel.after if hit.topic == SHELL_SAW_THE_KILL)
    if any(".py" in command and script not in command for command in kills):
        return True
    peers = (hit for hit in sequel.after if hit.topic in WAITING_IN_VAIN and hit.topic != "peer-gone")
    return any(_script_of(peer) not in (None, script) for peer in peers)


def _script_of(hit: Hit) -> str | None:
    return hit.raised.script if hit.raised else None
