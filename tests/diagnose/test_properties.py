"""What never changes the cause: a harmless line, an earlier run, and a console's wrapping."""

import functools
import io
import random
import textwrap

import pytest

from containerize.diagnose import diagnose_text, read_log
from containerize.diagnose.catalog import COMMAND, LAUNCH, START_UP
from containerize.diagnose.hits import is_ending
from tests.diagnose.changes import HARMLESS, WIDTHS, WRAPS, wrapped
from tests.diagnose.labelled import labelled_logs
from tests.support import ROOT

PATHS = sorted((ROOT / "docs" / "examples").rglob("*.log"))
PATHS += [path for path, _ in labelled_logs("recorded", "reports", "field", "nccl")]
LOGS = {
    f"{path.parent.name}/{path.stem}": path.read_text(errors="replace").replace("\0", "") for path in PATHS
}
each_log = pytest.mark.parametrize("name", LOGS)


@functools.cache
def cause_of(name):
    return diagnose_text(LOGS[name]).cause


LAUNCHES = [
    "nohup: ignoring input",
    "Setting OMP_NUM_THREADS environment variable for each process to be 1 in default",
    "[INFO] [runner.py:605:main] cmd = python -u -m deepspeed.launcher.launch train.py",
    "INFO [api_server.py:1977] vLLM API server version 0.11.1",
]


@each_log
def test_a_harmless_line_anywhere(name):
    chance = random.Random(name)
    lines = LOGS[name].splitlines()
    cause = cause_of(name)
    for harmless in chance.sample(HARMLESS, 4):
        at = chance.choice([0, len(lines), chance.randrange(len(lines))])
        if name == "field/r33" and at == 3:  # the middle of a wrapped line is no place for another
            continue
        assert diagnose_text("\n".join([*lines[:at], harmless, *lines[at:]])).cause == cause, (harmless, at)


@each_log
def test_an_earlier_run_in_front(name):
    """Each run starts with its launcher's line. Most of these logs are excerpts, which have lost theirs."""
    chance = random.Random(name)
    cause = cause_of(name)
    for earlier in chance.sample(sorted(LOGS), 3):
        launch = chance.choice(LAUNCHES)
        log = "\n".join([launch, LOGS[earlier].rstrip(), launch, LOGS[name]])
        assert diagnose_text(log).cause == cause, (earlier, launch)


RECORDED = [name for name in LOGS if name.startswith("recorded/")]


def signs_in(log):
    return read_log(io.BytesIO(log.encode()), "log").hits


def is_a_whole_run(log):
    """It shows a start and an ending of its own, which no aftermath does."""
    signs = signs_in(log)
    return any(hit.topic in (LAUNCH, COMMAND, START_UP) for hit in signs) and any(map(is_ending, signs))


def assert_last_run_or_doubt(earlier, name):
    """The earlier cause may stay only where the two logs also read as one run, and is then never certain."""
    result = diagnose_text(f"{earlier.rstrip()}\n{LOGS[name]}")
    if result.cause == cause_of(name):
        return
    assert result.confidence != "certain", earlier
    if any(map(is_ending, signs_in(earlier))):
        assert not is_a_whole_run(LOGS[name]), earlier
        assert "may hold several runs" in result.summary, earlier


@pytest.mark.parametrize("name", RECORDED)
def test_every_recorded_run_in_front_with_no_line_of_a_launcher(name):
    for earlier in RECORDED:
        # Runs whose times overlap are the nodes of one job, and these were recorded side by side.
        assert_last_run_or_doubt(LOGS[earlier].replace("1225 ", "1224 ").replace("-12-25", "-12-24"), name)


@each_log
def test_a_run_that_has_exited_in_front_with_no_line_of_a_launcher(name):
    """Half of these logs are excerpts that have lost their ending, so each gets one."""
    for earlier in random.Random(name).sample(sorted(LOGS), 2):
        assert_last_run_or_doubt(f"{LOGS[earlier].rstrip()}\ntrainer exited with code 1\n", name)


@each_log
def test_wrapping(name):
    cause = cause_of(name)
    log = LOGS[name].replace("but not \nset", "but not set")  # a console wraps only once
    for width in WIDTHS:
        for style in WRAPS:
            assert diagnose_text(wrapped(log, width, style)).cause == cause, (width, style)


def test_lines_are_counted_as_the_wrapped_file_has_them():
    long = "INFO loading the weights of a model from a folder whose name is long enough to be wrapped, and then some more\n"
    log = (
        long * 2
        + "ValueError: Error initializing torch.distributed using env:// rendezvous: environment variable RANK expected, but not set"
    )
    lines = [part for line in log.split("\n") for part in textwrap.wrap(line, 80)]
    result = diagnose_text("\n".join(lines))
    assert result.cause == "env"
    assert "expected" in lines[result.line - 1]


def test_long_lines_of_several_ranks_are_not_taken_for_wrapped_ones():
    warning = "node:{0}:{0} [0] misc/shmutils.cc:88 NCCL WARN Error: failed to extend /dev/shm/nccl-a{0} to 9637892 bytes, which is a good deal more than it has left"
    log = "".join(f"{warning.format(rank)}\ninit failed on a rank\n" for rank in range(4))
    assert diagnose_text(log).evidence[0].text == warning.format(0)
