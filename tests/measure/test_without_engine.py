"""Consent, the label, the samplers and the chart."""

import json
import os
import pty
import random
import re
import subprocess
import sys

import click
import pytest

from containerize.formats import format_of, read_spec
from containerize.formats.rehearsal import Attempt, Role, RunOptions
from containerize.knowledge.measured import label_value, parse_label
from containerize.measure.channel import INTERPRETERS, Channel
from containerize.measure.plan import choose_jobs, copies_of
from containerize.measure.run import lift
from containerize.model.measurement import Measurement
from containerize.model.source import Source
from containerize.reports.chart import PLAIN, chart
from containerize.resolve import Given
from containerize.workspace import Workspace
from tests.measure.support import MIB, command, docker_run
from tests.support import run

NO_ENGINE = {"DOCKER_HOST": "unix:///nonexistent/docker.sock"}


def test_with_no_terminal_nothing_runs_and_no_secret_is_shown():
    text = "docker run -v /data:/data -v /ref:/ref:ro -e HF_TOKEN=s3cr3tvalue img train --token s3cr3tvalue\n"
    result = run("measure", "-", input=text, env=NO_ENGINE)
    assert result.exit_code == 2
    assert "pass --yes" in result.stderr
    assert re.findall("can write: (.*)", result.stderr) == ["/data at /data"]
    assert "s3cr3t" not in result.output


@pytest.mark.parametrize(("answer", "message"), [(b"\n", "nothing was run"), (b"y\n", "no Docker engine")])
def test_on_a_terminal_only_yes_goes_on(answer, message, tmp_path):
    (tmp_path / "run.sh").write_text(docker_run("pass"))
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    done = subprocess.run(
        command(tmp_path / "run.sh"), stdin=theirs, env=os.environ | NO_ENGINE, capture_output=True, text=True
    )
    os.close(ours)
    os.close(theirs)
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize(
    ("args", "text", "message"),
    [
        ([], "", "name a spec"),
        (["-", "--pod", "a"], "", "but not both"),
        (["--container", "a", "--fix"], "", "only watched"),
        (["-", "--seconds", "0"], "", "not a time limit"),
        (["-", "--fix"], "", "standard input"),
        (["-"], "docker run img torchrun --nnodes 2 --master_addr head a.py", "one of 2 nodes"),
    ],
)
def test_bad_usage(args, text, message):
    result = run("measure", "--yes", *args, input=text, env=NO_ENGINE)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_label_is_valid_in_kubernetes_and_reads_back():
    rng = random.Random(1)
    for _ in range(200):
        measurement = Measurement(
            shm=rng.randrange(4 << 20) * MIB,
            processes=rng.choice((None, rng.randrange(4 << 20) * MIB)),
            ranks=rng.choice((None, 1, 16)),
            workers=rng.choice((None, 0, 64)),
            batch=rng.choice((None, 1, 65536)),
            without_gpus=rng.random() < 0.5,
        )
        value = label_value(measurement)
        assert re.fullmatch(r"[a-z0-9][a-z0-9.]{0,61}[a-z0-9]", value)
        assert parse_label(value) == measurement
    assert parse_label("ram3m.shm-1") is None


@pytest.mark.parametrize(
    ("shm", "batch", "severities"),
    [("300m", 8, []), ("200m", 8, ["error"]), ("300m", 16, ["warning"]), ("500m", 16, [])],
)
def test_validate_goes_by_the_label_and_doubts_it_once_the_job_has_changed(shm, batch, severities):
    label = "--label containerize.measured=shm236m.ram600m.batch8"
    text = f"docker run --gpus 1 --shm-size={shm} {label} img train --batch-size {batch}\n"
    findings = json.loads(run("validate", "-", "--format", "json", input=text).stdout)["findings"]
    assert [finding["severity"] for finding in findings] == severities


def test_the_containers_together_never_get_more_than_is_free():
    rng = random.Random(2)
    for _ in range(200):
        free = rng.randrange(64 * MIB, 1 << 42)
        containers = rng.randint(1, 16)
        lifted = lift(free, containers)
        assert 0 < lifted.shm <= lifted.memory <= free / containers


@pytest.mark.skipif(sys.platform != "linux", reason="a sampler reads /proc")
@pytest.mark.parametrize("interpreter", [INTERPRETERS[0], INTERPRETERS[-1]], ids=["python", "shell"])
@pytest.mark.parametrize(
    ("folder", "stat", "memory"),
    [
        ("", "anon 5000\nfile 90000\nshmem 700\nanon_thp 1\nshmem_thp 2\n", 5700),
        ("memory", "cache 9\nrss 1\nshmem 2\ntotal_cache 90000\ntotal_rss 5000\ntotal_shmem 700\n", 5700),
        ("elsewhere", "", None),
    ],
    ids=["v2", "v1", "hidden"],
)
def test_samplers_count_memory_without_the_page_cache(interpreter, folder, stat, memory, tmp_path):
    (tmp_path / folder).mkdir(exist_ok=True)
    (tmp_path / folder / "memory.stat").write_text(stat)
    channel = Channel([*interpreter.command("watch", shm=str(tmp_path)), tmp_path], interpreter.ask_seconds)
    assert channel.answers(60), channel.complaint
    channel.close()
    assert not channel.is_open
    assert channel.peak.memory == memory


def test_the_chart_keeps_a_brief_peak_and_draws_the_limit():
    points = [(index / 100, 100 * MIB if index == 555 else MIB) for index in range(1001)]
    assert list(map(click.unstyle, chart(points, 50 * MIB, width=10, glyphs=PLAIN))) == [
        "  100 MiB |     #",
        "          |     #",
        "          |-----#---- limit 50 MiB",
        "          |     #",
        "        0 |.....#....",
        "           0   10.0 s",
    ]


def test_the_nodes_of_a_job_look_for_this_runs_rank_0():
    text = run(
        "gen", "ddp", "--profile", "g6.12xlarge", "--format", "k8s", "--nodes", "2", "--", "train.py"
    ).stdout
    workspace = Workspace()
    spec = read_spec(Source("job.yaml", text), workspace)
    (resolved,) = choose_jobs(spec, None, Given(), workspace)[0]
    options = RunOptions(timeout=1, progress=print, dry_run=True, real_program=True)
    rehearsal = format_of(spec).rehearser.rehearse(spec, spec.workloads, options, workspace)
    address = resolved.launch.master_addr.text
    role = Role(resolved.workload, copies=copies_of(resolved), master_addr=address)
    document = rehearsal.describe(Attempt(run="run", labels={}, roles=(role,), with_data=True))
    assert '"completions": 2' in document
    assert "run-0-0.run-s0" in document
    assert address not in document
