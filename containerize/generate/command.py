"""The command: the launcher with its rendezvous, and the program."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from containerize.errors import UsageError
from containerize.formats.writing import DEFAULT_OUTPUT
from containerize.generate.devices import Allocation
from containerize.generate.fit import Fit, global_batch
from containerize.generate.inputs import CONFIG_SUFFIXES, fill
from containerize.generate.notices import Notices
from containerize.generate.parts import CommandRow
from containerize.generate.ports import LOOPBACK
from containerize.generate.request import Request
from containerize.knowledge.launchers import read_launch
from containerize.knowledge.launchers.registry import named_by
from containerize.knowledge.launchers.writer import (
    Placement,
    rank_variables,
    torchrun_variables,
    with_variables,
)
from containerize.knowledge.launchers.writing import JOINING, LauncherWriter, Rendezvous, launcher_writer
from containerize.model.decisions import OPERATOR_KINDS
from containerize.model.launch import Launch
from containerize.model.source import Word
from containerize.model.symbols import MASTER_ADDRESS, MASTER_PORT, NODE_RANK
from containerize.model.target import PLACEHOLDER, Target
from containerize.model.tuples import NamedTuple
from containerize.model.units import plural
from containerize.model.workload import Workload

_SCRIPT_FLAGS = ("-m", "--module", "--no-python", "--no_python", "--run-path", "--run_path")


class UserCommand(NamedTuple):
    """A whole command of the user's."""

    words: tuple[str, ...]
    launch: Launch

    @property
    def joinable(self) -> bool:
        """A torchrun command, to which gen can add the rendezvous."""
        return bool(self.words) and os.path.basename(self.words[0]) == JOINING.name

    @property
    def writer(self) -> LauncherWriter | None:
        """That of the launcher which the command starts with, where no wrapper comes before it."""
        named = named_by([Word(word) for word in self.words]) if self.words else None
        return named[0].writer if named else None

    @property
    def has_rendezvous(self) -> bool:
        return bool(self.launch.standalone or self.launch.node_rank or self.launch.master_addr)

    def leaves_host(self, containers: int) -> bool:
        """Whether the command itself asks for other hosts. A count that cannot be read asks for none."""
        launch = self.launch
        if launch.kind != "train":
            return False
        if launch.nodes is not None:
            return launch.nodes > containers
        return bool(launch.master_addr and launch.master_addr.text not in (LOOPBACK, "localhost"))


def whole_command(words: tuple[str, ...]) -> UserCommand:
    alone = Workload(name="", format=DEFAULT_OUTPUT, args=tuple(map(Word, words)))
    return UserCommand(words=words, launch=read_launch(alone))


def find_user_command(args: tuple[str, ...], target: Target) -> UserCommand | None:
    """What follows `--`, if it is a whole command and not a script or extra arguments."""
    if not args:
        return None
    if len(args) == 1 and _is_quoted_command(args[0]):
        raise UsageError("the command after -- is one quoted word", "remove the quotes around it")
    user_command = whole_command(args)
    if program_writer(target) and not user_command.launch.launcher and not _starts_a_program(args[0]):
        return None
    if user_command.launch.launcher or not (args[0].startswith("-") or args[0].endswith(".py")):
        return user_command
    if lacks_script(args, target):
        message = f'what follows -- starts with "{args[0]}", and no script'
        remedy = "name the script first, as in -- train.py --epochs 3; gen's own options go before --"
        raise UsageError(message, remedy)
    if args[0].endswith(".py") and not target.takes_script:
        remedy = "pass a config with --set config=FILE, or write the whole command, with its launcher"
        raise UsageError(f"{target.name} has its own script, and {args[0]} follows --", remedy)
    return None


def program_writer(target: Target) -> LauncherWriter | None:
    """The launcher whose own command is the target's program, as `trl sft` is."""
    writer = launcher_writer(target.recipes[0].launcher)
    return writer if writer.is_program else None


def _starts_a_program(word: str) -> bool:
    """Anything else is an argument of the target's program: an option, `key=value`, a config or a model."""
    if word.startswith("-") or "=" in word or word.endswith(CONFIG_SUFFIXES):
        return False
    return "/" not in word or "/bin/" in word or word.endswith((".sh", ".py"))


def _is_quoted_command(word: str) -> bool:
    if " " not in word:
        return False
    if re.match(r"\S*(python[\d.]*|\.py) ", word):
        return True
    launch = whole_command(tuple(word.split())).launch
    return launch.launcher is not None


def lacks_script(args: tuple[str, ...], target: Target) -> bool:
    """Whether what follows `--` is only a program's options, where the program should come first."""
    return bool(target.takes_script and args and args[0].startswith("-") and args[0] not in _SCRIPT_FLAGS)


def check_user_command(user_command: UserCommand, allocation: Allocation, notices: Notices) -> None:
    launch = user_command.launch
    ranks = allocation.ranks
    bare = "pass only the script and its arguments after --, and gen writes the launcher"
    if launch.kind == "train" and isinstance(launch.processes, int) and launch.processes > ranks:
        has = "one MIG slice, as a process can use only one" if allocation.mig else plural(ranks, "GPU")
        message = f"the command starts {launch.processes} processes in a container that has {has}"
        raise UsageError(message, f"lower that count, or {bare}")
    if allocation.containers == 1:
        is_sized_by_gen = user_command.writer is not None and user_command.writer.api is not None
        if launch.launcher and launch.processes == 1 and ranks > 1 and not is_sized_by_gen:
            notices.warn(f"The command starts one process, and is granted {ranks} GPUs.", "gpu-count")
        elif not launch.launcher and ranks > 1 and (script := _plain_script(user_command.words)):
            notices.report(f"{script} starts once. To start it on each of the {ranks} GPUs, {bare}.")
        return
    joined = f"gen joins {allocation.containers} containers"
    writer = user_command.writer
    if writer is None and _takes_variables(user_command):
        names = ", ".join(rank_variables(Placement(ranks, Rendezvous(nodes=None))))
        notices.note(
            f"The command gets {names}, and must pass them to its launcher. "
            f"{JOINING.name} reads them by itself, as it also gets each with PET_ in front."
        )
        return
    if writer is None or not writer.joins_containers:
        raise UsageError(
            f"{joined}, and cannot do so for a command that starts with {user_command.words[0]}", bare
        )
    if user_command.has_rendezvous or launch.nodes not in (None, 1, allocation.containers):
        message = f"{joined}, and the command has a rendezvous of its own"
        raise UsageError(message, f"remove those options, or {bare}")


def _takes_variables(user_command: UserCommand) -> bool:
    """Whether it is a script that may start a launcher, or a shell's line that leaves the rank open."""
    launch = user_command.launch
    if launch.launcher:
        return launch.node_rank is not None and not launch.node_rank.known
    return _plain_script(user_command.words) is None


def _plain_script(words: tuple[str, ...]) -> str | None:
    """The script in `python train.py`."""
    runs_script = len(words) > 1 and os.path.basename(words[0]).startswith("python")
    return words[1] if runs_script and words[1].endswith(".py") else None


def recipe_rows(
    fit: Fit, values: Mapping[str, str], world_size: int, extra: tuple[str, ...]
) -> list[CommandRow]:
    """The recipe's command, less the options that the `extra` arguments give again."""
    replaced = {word.partition("=")[0] for word in extra if word.startswith("--")}
    rows = []
    for line in fit.recipe.args:
        remaining = _without(line, replaced)
        why = _batch_why(fit, world_size) if "{accumulation}" in remaining else ""
        if words := fill(remaining, values):
            rows.append(CommandRow(words, why=why))
        elif remaining and line is fit.recipe.args[0]:  # without it, the command would start with an option
            missing = next(key for key in PLACEHOLDER.findall(" ".join(line)) if key not in values)
            raise UsageError(
                f"the program needs {{{missing}}}, which has no value", f"pass --set {missing}=VALUE"
            )
    return rows


def _without(line: tuple[str, ...], options: set[str]) -> tuple[str, ...]:
    """A line less each of these options that it gives as `--option VALUE`."""
    groups: list[list[str]] = [[]]
    for word in line:
        if word.startswith("--"):
            groups.append([])
        groups[-1].append(word)
    return tuple(word for group in groups if len(group) != 2 or group[0] not in options for word in group)


def _batch_why(fit: Fit, world_size: int) -> str:
    total = global_batch(fit, world_size)
    whose = "the recipe's" if total == fit.recipe.global_batch else "a"
    return f"x {plural(world_size, 'GPU')} = {whose} global batch of {total}"


def pick_launcher(fit: Fit, request: Request, allocation: Allocation) -> LauncherWriter:
    """The recipe's, unless that one works only alone in a container whose GPUs it may number itself."""
    launcher = launcher_writer(fit.recipe.launcher)
    alone = (
        allocation.containers == 1 and not request.writer.shares_host and request.kind not in OPERATOR_KINDS
    )
    return JOINING if launcher.has_stand_in and not alone else launcher


def launcher_row(launcher: LauncherWriter, request: Request, allocation: Allocation) -> CommandRow:
    """The words in front of the program. They serve every container, since what differs is a symbol."""
    words = launcher.before_program(allocation.ranks, _rendezvous(launcher, request, allocation))
    return CommandRow(words, why=_why_no_rendezvous(launcher, request))


def join(
    user_command: UserCommand, request: Request, allocation: Allocation
) -> tuple[CommandRow, tuple[str, ...]]:
    """A whole command with its ranks and its peers: the words that may differ by container, and the rest."""
    words = user_command.words
    writer = user_command.writer
    placement = Placement(
        ranks=allocation.ranks,
        rendezvous=_rendezvous(writer, request, allocation),
        pinned=request.image is None and request.runtime != "none",
    )
    named = named_by([Word(word) for word in words])
    if named and writer:
        joined = writer.join(words, named[1], placement)
    else:
        joined = with_variables(rank_variables(placement) | torchrun_variables(placement), words)
    return CommandRow(joined.front, why=_why_no_rendezvous(writer, request)), joined.rest


def _operator_tells(launcher: LauncherWriter | None, request: Request) -> bool:
    return launcher is not None and launcher.reads_operator_variables and request.kind in OPERATOR_KINDS


def _why_no_rendezvous(launcher: LauncherWriter | None, request: Request) -> str:
    return "the operator sets the rank and the address" if _operator_tells(launcher, request) else ""


def _rendezvous(launcher: LauncherWriter | None, request: Request, allocation: Allocation) -> Rendezvous:
    if _operator_tells(launcher, request):
        return Rendezvous(nodes=None if request.base else allocation.containers)  # a base's replicas decide
    if allocation.containers > 1:
        return Rendezvous(
            nodes=allocation.containers, node_rank=NODE_RANK, address=MASTER_ADDRESS, port=MASTER_PORT
        )
    # Unlike --standalone, loopback needs no host name that resolves.
    # On the host's own network, another job may hold the usual port.
    return Rendezvous(nodes=1, address=LOOPBACK, port=MASTER_PORT if request.writer.shares_host else None)
