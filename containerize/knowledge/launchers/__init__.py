"""Read what a container's command starts: which launcher, how many processes, and their rendezvous."""

from __future__ import annotations

import re

from containerize.errors import ParseError
from containerize.knowledge.launchers.arguments import counted_gpus, with_arguments
from containerize.knowledge.launchers.counts import number, per_node
from containerize.knowledge.launchers.registry import IDLE, recognise, recognise_image
from containerize.model.launch import Launch, Traits
from containerize.model.source import Word
from containerize.model.tuples import NamedTuple
from containerize.model.workload import Workload
from containerize.syntax.shell.command import Command
from containerize.syntax.shell.wrappers import SHELLS, program, unwrap

_OF_A_CLUSTER = ("MASTER_ADDR", "NODE_RANK", "RANK", "RAY_ADDRESS")
_OF_A_PLAIN_PROGRAM = Traits(joins_by_address=True)  # through torch's MASTER_ADDR


class _Found(NamedTuple):
    launch: Launch
    command: Command


def read_launch(workload: Workload) -> Launch:
    """By the workload's own words, with no other file."""
    later = [Command(words, env=workload.env) for words in workload.execs]
    return launch_among(
        workload,
        commands=_commands_in(_container_command(workload)),
        later=[inner for command in later for inner in _commands_in(command)],
    )


def _container_command(workload: Workload) -> Command:
    return Command(workload.command or workload.group.command, env=workload.env, heredoc=workload.script)


def launch_among(workload: Workload, commands: list[Command], later: list[Command]) -> Launch:
    """`commands` are what the container's command comes down to. Those `later` are started from outside."""
    container = _container_command(workload)
    if server := recognise_image(workload, container):
        commands = [container]
        found = [_Found(server, container)]
    else:
        # With several slots, each runs a copy of what is started later, and the slots are the ranks.
        has_slots = workload.group.ranks is not None and workload.group.ranks.value != 1
        found = _launches_among(commands) or _launches_among([] if has_slots else later)
    if not found:
        found = [_without_launcher(workload, commands or [container])]
    launch, command = max(found, key=_weight)
    if launch.argv and launch.argv[-1].text in ("--help", "--version"):
        launch = Launch(kind="idle", argv=launch.argv)
    launch = launch._replace(env={**command.env, **launch.env}, unexported=command.unexported)
    ray = next((other.launch for other in found if other.launch.kind == "ray"), None)
    if ray:
        launch = launch._replace(uses_ray=True, store=ray.store, claimed_gpus=ray.claimed_gpus)
    if launch.gpu_fraction:
        launch = launch._replace(rival_fractions=_rival_fractions(command, found))
    helpers = (other for other in commands if other is not command)
    joins_cluster = ray is not None or "RAY_ADDRESS" in launch.env or any(map(_starts_ray, helpers))
    launch = with_arguments(launch, labelled_backend=workload.label("backend"))
    launch = _within_group(workload, launch, joins_cluster)
    if launch.launcher is None:
        return launch._replace(traits=_OF_A_PLAIN_PROGRAM)
    return launch._replace(overrides_visible_devices=_overrides_visible_devices(launch))


def _overrides_visible_devices(launch: Launch) -> bool:
    if launch.traits.sets_visible_devices == "with_a_count":
        return launch.processes != "gpus"
    return launch.traits.sets_visible_devices == "always"


def _commands_in(container: Command) -> list[Command]:
    if not container.words:
        return []
    try:
        return [command for command in unwrap(container) if command.words]
    except ParseError:  # a script too large to follow hides the job, like one in a file
        return [container]


def _launches_among(commands: list[Command]) -> list[_Found]:
    return [
        _Found(launch, command) for command in commands if command.words and (launch := recognise(command))
    ]


def _rival_fractions(main: Command, launches: list[_Found]) -> tuple[Word, ...]:
    def devices(command: Command) -> str | None:
        return command.env["CUDA_VISIBLE_DEVICES"].text if "CUDA_VISIBLE_DEVICES" in command.env else None

    rivals = (
        launch
        for launch, command in launches
        if command is not main and command.certain and main.certain and devices(command) == devices(main)
    )
    return tuple(launch.gpu_fraction for launch in rivals if launch.gpu_fraction)


def _starts_ray(command: Command) -> bool:
    """Whether this looks like a helper script that joins a Ray cluster."""
    return any(re.search(r"(?<![a-z])ray(?![a-z])", word.text) for word in command.words[:4])


def _weight(found: _Found) -> tuple[bool, int]:
    """The job is the launch with the most processes. An unknown count is taken to be more than one."""
    launch = found.launch
    return launch.kind != "ray", launch.processes if isinstance(launch.processes, int) else 2


def _without_launcher(workload: Workload, commands: list[Command]) -> _Found:
    busy = [command for command in commands if not command.words or program(command.words[0]) not in IDLE]
    # In `while sleep 1000; do :; done`, the body says nothing.
    command = (busy or [each for each in commands if each.words[0].text != ":"] or commands)[-1]
    if not busy:
        return _Found(Launch(kind="idle", argv=command.words), command)
    return _Found(_read_plain_program(workload, command), command)


def _waits_for_a_person(workload: Workload, words: tuple[Word, ...]) -> bool:
    if not words:
        return workload.interactive
    return program(words[0]) in SHELLS and all(word.text.startswith("-") for word in words[1:])


def _read_plain_program(workload: Workload, command: Command) -> Launch:
    words = command.words
    env = command.env
    if _waits_for_a_person(workload, words):
        return Launch(kind="shell", argv=words)
    world = env.get("WORLD_SIZE")
    if world and "RANK" in env and "MASTER_ADDR" in env and not workload.group.roles_are_nodes:
        return Launch(
            kind="train",
            argv=words,
            program_at=0,
            processes=1,
            processes_span=world.span,
            nodes=number(world),
            node_rank=env["RANK"],
            master_addr=env["MASTER_ADDR"],
            master_port=env.get("MASTER_PORT"),
        )
    size = env.get("PET_NNODES") if workload.group.roles_are_nodes else None
    alone = workload.group.nodes == 1 and not any(name in env for name in _OF_A_CLUSTER)
    return Launch(argv=words, nodes=number(size, absent=1), claimed_gpus=counted_gpus(words, alone))


def _within_group(workload: Workload, launch: Launch, joins_cluster: bool) -> Launch:
    """A stated total may be spread over the containers of a group, or of a Ray cluster."""
    group = workload.group
    if group.remote:
        return launch._replace(processes=None, nodes=None)
    if group.ranks and launch.launcher is None:
        return launch._replace(kind="train", processes=group.ranks.value, processes_span=group.ranks.span)
    if launch.kind != "serve" or launch.nodes != 1 or not isinstance(launch.processes, int):
        return launch
    if launch.processes <= (workload.gpus.number if isinstance(workload.gpus.number, int) else 1):
        return launch
    if group.nodes and group.nodes > 1:
        return launch._replace(processes=per_node(launch.processes, group.nodes), nodes=group.nodes)
    if joins_cluster or (launch.uses_ray and (group.nodes is None or workload.network.mode == "host")):
        return launch._replace(processes="gpus", nodes=None)
    return launch
