"""The pages of the manual, and the commands that they show."""

import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

from tests.support import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMAND_LANGUAGES = ("sh", "console")

# A page's commands run in order, in test_docs.py or test_docs_on_engines.py. These need another setting.
RUN_BY = {
    "tests/rigs/install-tools.sh": ".ci/run",
    "make test-images": ".ci/run",
    "make test": ".ci/run",
    "pip install .": "tests/project/test_docs_of_the_checkout.py",
    "pip install compose-lint": "tests/project/test_docs_of_the_checkout.py",
    "make demo": "tests/project/test_docs_of_the_checkout.py",
    "make bench": "tests/project/test_docs_of_the_checkout.py",
    "cp -r docs/examples /tmp/examples && cd /tmp/examples": "tests/project/test_docs_of_the_checkout.py",
    "containerize detect > machine.yaml": "tests/project/test_docs_of_the_checkout.py",
    "make gpu-check": "tests/smoke/test_gpu_check.py",
    "docker build -t fastchat-deps - < Dockerfile": "tests/targets/test_fastchat_trains.py",
    "./finetune.sh": "tests/targets/test_fastchat_trains.py",
}
NOT_RUN = {
    "sudo nvidia-ctk cdi generate --output=/var/run/cdi/nvidia.yaml": (
        "It is NVIDIA's, needs their kernel driver, and rewrites a file of the host."
    ),
}

_FENCE = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```$")
_SHELL_SYNTAX = re.compile(r"[|<>;&$]")


class Command(NamedTuple):
    text: str
    comment: str
    shown_output: str | None = None

    @property
    def exit_code(self):
        # Every log in the manual is that of a failed job.
        return int("exits with 1" in self.comment or self.text.startswith("containerize diagnose "))

    @property
    def needs_cluster(self):
        return bool(re.search(r"\bkubectl |--pod |containerize smoke .*--namespace", self.text))

    @property
    def starts_the_job(self):
        return self.text.endswith("./run.sh")

    @property
    def is_a_benchmark(self):
        return self.text.startswith("python -m benchmarks.")

    @property
    def needs_docker(self):
        starts_one = re.search(r"containerize (smoke|measure) ", self.text) and "--dry-run" not in self.text
        names_one = re.search(r"--container |(^|\| )docker ", self.text)
        return bool(starts_one or names_one or self.starts_the_job) and not self.needs_cluster

    @property
    def needs_engine(self):
        return self.needs_cluster or self.needs_docker


def name_of(page):
    return str(page.relative_to(ROOT))


def is_generated(page):
    return "<!-- Written by `make docs`" in page.read_text()


def blocks(page):
    """Each fenced block's language and text."""
    return [(language, textwrap.dedent(text)) for language, text in _FENCE.findall(page.read_text())]


def prose(page):
    return _FENCE.sub("", page.read_text())


def _command(line, shown_output=None):
    text, _, comment = line.partition("  #")
    return Command(text.strip(), comment, shown_output)


def commands(page):
    """An `sh` block holds only commands. In a `console` block each has a prompt, and its output follows."""
    found = []
    for language, text in blocks(page):
        if language == "sh":
            found += [_command(line) for line in text.replace("\\\n", " ").splitlines() if line]
        elif language == "console":
            before, *sessions = re.split(r"(?m)^\$ ", text)
            assert not before, f"{name_of(page)}: a console block starts with a prompt"
            found += [_command(*session.split("\n", 1)) for session in sessions]
    return found


def runnable(page):
    """Those that run in a copy of docs/examples."""
    listed = RUN_BY | NOT_RUN
    return [
        command for command in commands(page) if command.text not in listed and not command.is_a_benchmark
    ]


def matches(shown, output):
    """A line of `...` stands for any lines, and `...` within a line for the rest of that line."""
    pattern = ""
    for line in shown.splitlines():
        if line == "...":
            pattern += r"(?:.*\n)*?"
        else:
            pattern += re.escape(line).replace(re.escape("..."), ".*") + r"\n"
    return re.fullmatch(pattern, output) is not None


def _in_bash(text, env):
    path = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", text],
        env={**env, "PATH": path, "COLUMNS": "110"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    return done.returncode, done.stdout


def check(command, env=None):
    """Run a command in the current folder. A plain one runs in this process, which is much quicker."""
    if env is None and command.text.startswith("containerize ") and not _SHELL_SYNTAX.search(command.text):
        result = run(*shlex.split(command.text)[1:], env={"COLUMNS": "110"})
        exit_code, output = result.exit_code, result.output
    else:
        exit_code, output = _in_bash(command.text, env or os.environ)
    report = f"$ {command.text}\n{output}"
    assert "Traceback (most recent call last):\n" not in output, report
    assert exit_code == command.exit_code, report
    assert command.shown_output is None or matches(command.shown_output, output), report
    return output
