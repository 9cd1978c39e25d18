"""Follow a batch script through srun, containers and shells to the programs that do its work."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from containerize.formats.slurm.allocation import Allocation, job_variables, step_allocation
from containerize.formats.slurm.options import SRUN, Options, parse_options
from containerize.formats.slurm.runtimes import Container, read_apptainer, read_pyxis
from containerize.knowledge.launchers.registry import IDLE, recognise
from containerize.model.source import Span, Word
from containerize.model.tuples import NamedTuple
from containerize.syntax.patterns import pattern
from containerize.syntax.shell.command import Command, LimitError
from containerize.syntax.shell.wrappers import is_python, program, unwrap

MOST_STEPS = 1000

_HOUSEKEEPING = frozenset(
    "[[ apt-get awk bc conda curl cut dirname enroot getent git grep gzip head hostname "
    "ifconfig ip lscpu mamba ml module mv nproc rocm-smi rsync sbatch sbcast scancel scontrol sed seq shift "
    "sinfo sort squeue tar tr uniq unset unzip wc wget which".split()
)
_FIELD = pattern(r"(?:\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`|\S)+")
_ENDS_WITH_AMPERSAND = pattern(r"[^\n]{0,2000}(?<![&>|])&[ \t]*(?:#[^\n]*)?\r?(?:\n|$)")


class Step(NamedTuple):
    """One program, with what it runs under."""

    command: Command  # the program itself, with the variables that reach it
    span: Span | None  # of the whole command in the batch script
    allocation: Allocation
    srun: Options | None = None  # None where the batch script starts it itself, once, on the first node
    container: Container | None = None
    in_a_job: bool = True  # False where srun makes the allocation itself

    @property
    def is_one_task(self) -> bool:
        """Whether each task has GPUs of its own, and so counts by itself."""
        return self.srun is not None and self.allocation.binds_gpus

    @property
    def in_background(self) -> bool:
        return bool(self.span and _ENDS_WITH_AMPERSAND.match(self.span.source.text, self.span.end))

    @property
    def has_launcher(self) -> bool:
        return bool(self.command.words and recognise(self.command))

    @property
    def runs_python(self) -> bool:
        words = self.command.words
        if not words or any(word.text == "-c" for word in words[1:2]):  # a one-line check
            return False
        return is_python(words[0]) or words[0].text.endswith(".py")


def check_step_count(count: int, span: Span | None) -> None:
    if count > MOST_STEPS:
        raise LimitError(f"the script is over the limit of {MOST_STEPS:,} job steps", span)


def find_steps(commands: Sequence[Command], directives: Options, job: Allocation) -> list[Step]:
    """What srun starts, and each launcher. With neither, the program that the script itself ends on."""
    steps: list[Step] = []
    direct = []
    for outer in commands:
        check_step_count(len(steps), outer.span)
        for command in _unwrapped(outer):
            if program(command.words[0]) == "srun":
                steps += _srun_steps(command, outer.span, directives, job)
                continue
            for step in _programs(Step(command=command, span=outer.span, allocation=job)):
                if step.has_launcher:
                    steps.append(step)
                else:
                    direct.append(step)
    return steps or _main_programs(direct if directives.given else [])


def _unwrapped(command: Command) -> list[Command]:
    inner = unwrap(_with_variables_split(command), keep=("srun",))
    return [_with_variables_split(each) for each in inner if each.words]


def _with_variables_split(command: Command) -> Command:
    """Split `$LAUNCHER` into words also where its value holds a `$(...)`, such as the first node's name."""
    words: list[Word] = []
    for word in command.words:
        is_bare_variable = word.span and re.fullmatch(r"\$\{?\w+\}?", word.span.text)
        is_script = bool(words) and words[-1].text == "-c"
        if word.known or not is_bare_variable or is_script:
            words.append(word)
            continue
        for text in _FIELD.findall(word.text):
            words.append(word._replace(text=text, known=not re.search("[$`]", text)))
    return command._replace(words=tuple(words))


def _srun_steps(command: Command, span: Span | None, directives: Options, job: Allocation) -> list[Step]:
    options, words = parse_options(command.words[1:], SRUN)
    allocation = step_allocation(job, directives, options)
    both = Options(given=(*directives.given, *options.given))
    env = _exported(command.env, options.last("export"))
    for name, word in job_variables(allocation, both).items():
        # srun sets these anew for each task. What it was not told stays as the script has it.
        if name != "SLURM_JOB_NUM_NODES" and (name != "CUDA_VISIBLE_DEVICES" or allocation.gpus):
            env[name] = word
    step = Step(
        command=command._replace(words=words, env=env),
        span=span,
        allocation=allocation,
        srun=options,
        container=read_pyxis(both),
        in_a_job=bool(directives.given),
    )
    return _main_programs(list(_programs(step)))


def _exported(env: Mapping[str, Word], export: Word | None) -> dict[str, Word]:
    """The variables that `srun --export` lets through."""
    entries = export.text.split(",") if export and export.known else ["ALL"]
    passes_all = any(entry.upper() == "ALL" for entry in entries)
    passed = {name: word for name, word in env.items() if passes_all or name in entries}
    for entry in entries:
        name, equals, value = entry.partition("=")
        if export and equals and name not in passed:  # under ALL, the script's own value wins
            passed[name] = export._replace(text=value)
    return passed


def _programs(step: Step) -> Iterator[Step]:
    for command in _unwrapped(step.command):
        found = None if step.container else read_apptainer(command)
        if found is None:
            if not _is_housekeeping(command):
                yield step._replace(command=command)
            continue
        container, inside = found
        in_container = step._replace(command=inside, container=container)
        if inside.words:
            yield from _programs(in_container)
        else:
            yield in_container  # the image's own run script


def _is_housekeeping(command: Command) -> bool:
    name = program(command.words[0])
    return name in IDLE or name in _HOUSEKEEPING or bool(re.match(r"\w+=|-", name))


def _main_programs(steps: list[Step]) -> list[Step]:
    launchers = [step for step in steps if step.has_launcher]
    likely = [step for step in steps if step.runs_python or step.container]
    return launchers or (likely or steps)[-1:]
