"""Whether a container's command leaves open which of the project's code will run in it."""

from __future__ import annotations

import posixpath

from containerize.knowledge.chores import TRAINING, names_a_chore
from containerize.model.evidence import Program
from containerize.model.launch import Launch
from containerize.model.workload import Workload
from containerize.resolve.container_files import ContainerFiles
from containerize.syntax.patterns import pattern
from containerize.syntax.shell.wrappers import is_python

_NOTEBOOK = pattern(r"jupyter.*|start-notebook.*|code-server|marimo")
_RUNS_WHAT_IT_FINDS = pattern(r"ipython|sshd|tmux|screen|fish|pytest|py\.test|tox|nox|unittest|make|wandb")
_PASSES_OVER_DATA = pattern(r"(?i)(?<![a-z])(eval|test|experiment|reproduce|bench)")
_INFERENCE = pattern(r"(?i)(?<![a-z])(predict|infer|generate|sample|detect|transcribe)")
_TEST_FOLDER = pattern(r"(^|/)tests?/")
_PLACEHOLDER = pattern(r"[<\[{].*|\.\.\.|(?i:.*(your|my)[_-]?(script|command|program).*)")
_PORTS_OF_TOOLS = frozenset((22, 5678, 6006, 8097, *range(8888, 8900)))  # ssh, a debugger, plots and Jupyter


def may_run_any_of_the_project(
    workload: Workload, launch: Launch, files: ContainerFiles, program: Program | None
) -> bool:
    if program:
        # A program that builds its parts from a config or a registry reaches them by no import.
        trains = program.trains and not names_inference(launch)
        may_train = launch.kind == "train" or trains or names_training(launch)
        hides_its_launcher = any(not word.known for word in launch.argv[:1])
        return (may_train or hides_its_launcher) and not program.shows_its_loaders
    if launch.kind == "train":
        return True
    if not launch.argv and launch.kind in ("shell", "opaque"):
        return _default_command_is_open(workload, launch, files)
    if launch.kind == "shell" or launch.waits:
        return not workload.execs
    if launch.kind != "opaque":
        return False
    names = _program_names(launch)
    if not launch.argv[0].known or is_notebook(launch) or names_training(launch):
        return True
    if len(launch.argv) == 1 and is_python(launch.argv[0]):
        return workload.interactive and not workload.script
    is_for_the_reader = any(_PLACEHOLDER.fullmatch(name) for name in names[:2])
    runs_anything = any(_RUNS_WHAT_IT_FINDS.fullmatch(name) for name in names)
    is_among_tests = any(_TEST_FOLDER.search(word.text) for word in launch.argv[:2])
    passes_over_data = any(map(_PASSES_OVER_DATA.search, names[:2]))
    return is_for_the_reader or runs_anything or is_among_tests or passes_over_data


def only_builds(workload: Workload) -> bool:
    """A CI job that is named for packaging or for the documentation, and that starts no tests."""
    texts = (workload.name, *(word.text for command in workload.execs for word in command))
    return names_a_chore(workload.name) and not any("test" in text for text in texts)


def is_notebook(launch: Launch) -> bool:
    return any(map(_NOTEBOOK.fullmatch, _program_names(launch)))


def names_training(launch: Launch) -> bool:
    """By its program or its subcommand. An option such as --train-data says little."""
    return any(map(TRAINING.search, _program_names(launch)))


def names_inference(launch: Launch) -> bool:
    """Such a program imports its model from beside the code that trains it."""
    return any(map(_INFERENCE.search, _program_names(launch)[:2]))


def _program_names(launch: Launch) -> list[str]:
    """The first words, without their folders and without options."""
    return [posixpath.basename(word.text) for word in launch.argv[:4] if not word.text.startswith("-")]


def _default_command_is_open(workload: Workload, launch: Launch, files: ContainerFiles) -> bool:
    """The image's command is not known. A base image has a shell, and one that is given ports a server."""
    if workload.execs:
        return False
    ports = [port.container for port in workload.ports]
    may_be_a_server = bool(ports) and _PORTS_OF_TOOLS.isdisjoint(ports)
    if launch.kind == "shell":
        return files.own is not None or not may_be_a_server or files.mounts_the_project()
    return not may_be_a_server and bool(files.own or ports or files.mounts_the_project())
