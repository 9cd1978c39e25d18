"""The user's launcher without its program, and the rendezvous of its ranks."""

from __future__ import annotations

import random
import re
from collections.abc import Sequence

from containerize.model.launch import Launch, Relaunch
from containerize.model.names import TORCH_PORT
from containerize.model.source import Word
from containerize.model.workload import Workload
from containerize.smoke.probe.config import LOOPBACK, Launcher, Rendezvous
from containerize.smoke.probe.launch import HOROVOD_LAUNCHER
from containerize.syntax.shell.wrappers import is_python

_ACTIVATION = re.compile(
    r"(?:activate|(?:conda|mamba) run.{0,500}? (?:-n|--name|-p|--prefix))[ =]+([\w./-]+)"
    r"|(?<!\S)(\S+)/bin/activate"
)
# Options that say what kind of program follows, that restart it, or that send its output elsewhere.
_OF_THE_PROGRAM = re.compile(
    r"--|-m|--module|--no-python|--run-path|--max-restarts|-r|--redirects|-t|--tee|--log-?dir|"
    r"--local-ranks-filter|--?output-filename|--enable-each-rank-log|--save-pid"
)
_HOSTS = re.compile(r"-H|-f|--?hosts?|--?hostfile|--?machinefile|--host-discovery-script")
_PRIVATE_PORTS = range(20000, 29000)  # below the ephemeral range, and torch's own 29400 and 29500


def _options(words: Sequence[Word]) -> list[list[str]]:
    groups: list[list[str]] = []
    for word in words:
        if re.match(r"--?[A-Za-z]|--$", word.text) or not groups:
            groups.append([])
        elif not word.known and "=" in groups[-1][0]:
            groups.append([])  # it may hold further options, but it is no value of this one
        groups[-1].append(word.text)
    return groups


def _stays(option: Sequence[str]) -> bool:
    flag = option[0].partition("=")[0].replace("_", "-")
    if _HOSTS.fullmatch(flag):
        return bool(re.fullmatch(r"(.*=)?(localhost|127\.0\.0\.1)(:\d+)?", option[-1]))
    return not _OF_THE_PROGRAM.fullmatch(flag)


def _command_length(argv: Sequence[Word], relaunch: Relaunch) -> int:
    """The words of `torchrun`, `accelerate launch` or `python -u -m torch.distributed.run`."""
    if is_python(argv[0]) or not argv[0].known:
        return next((i + 1 for i, word in enumerate(argv) if i and not word.text.startswith("-")), 1)
    return 1 + relaunch.subcommands


def read_launcher(launch: Launch, *, cpu: bool, chosen_python: str | None) -> Launcher:
    """A launcher that takes no program of the user's, or would reach other hosts, is left to the probe."""
    python = chosen_python or next((w.text for w in launch.argv if w.known and is_python(w)), None)
    relaunch = launch.traits.relaunch
    if relaunch is None or launch.program_at is None:
        starts_ranks = launch.launcher and (launch.processes != 1 or launch.nodes != 1)
        why = f"{launch.launcher} was not run, since it would start the job itself" if starts_ranks else ""
        stand_in = HOROVOD_LAUNCHER if relaunch is None and launch.traits.uses_horovod else Launcher()
        return stand_in._replace(python=python, bypassed=why)
    if launch.nodes != 1 and relaunch.style != "elastic":
        why = f"{launch.launcher} was not run, since it could reach other hosts"
        return Launcher(python=python, bypassed=why)
    if cpu and relaunch.needs_gpus:
        return Launcher(python=python, bypassed=f"{launch.launcher} was not run, since it needs GPUs")
    length = _command_length(launch.argv, relaunch)
    command = [word.text if word.known else "python3" for word in launch.argv[:length]]
    if chosen_python and relaunch.module:
        command = [chosen_python, "-m", command[-1] if length > 1 else relaunch.module]
    return Launcher(
        name=launch.launcher,
        command=command,
        options=list(filter(_stays, _options(launch.argv[length : launch.program_at]))),
        python=python,
        style=relaunch.style,
        added_options=relaunch.options,
        in_python=relaunch.in_python,
    )


def activated_environments(workload: Workload) -> list[str]:
    text = " ".join(word.text for word in workload.command)
    found = [name or folder for name, folder in _ACTIVATION.findall(text)]
    environments = [f"./{name}" if name.startswith(".") else name for name in found]
    if "uv run" in text:
        environments.append("./.venv")
    return environments


def private_port() -> str:
    return str(random.choice(_PRIVATE_PORTS))


def rendezvous_alone() -> Rendezvous:
    """For one container by itself: on its own loopback, at a port that the probe finds free."""
    return Rendezvous(moved=True)


def _written_port(launch: Launch) -> str:
    if launch.master_port:
        return launch.master_port.text
    return "29400" if any("c10d" in word.text for word in launch.argv) else TORCH_PORT


def read_rendezvous(launch: Launch, *, nodes: int, port: str | None) -> Rendezvous:
    """`port` replaces the spec's own, where that could belong to a job that is running."""
    node_rank = launch.node_rank.text if launch.node_rank else ""
    return Rendezvous(
        nodes=nodes,
        node_rank="0" if nodes == 1 else node_rank,
        address=launch.master_addr.text if launch.master_addr else LOOPBACK,
        port=port or _written_port(launch),
        moved=port is not None,
    )
