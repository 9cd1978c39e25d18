"""Find the `docker run` commands in a script."""

from __future__ import annotations

import bisect
import itertools
import re
import shlex
from collections import Counter

from containerize.errors import ParseError
from containerize.formats.candidate import Candidate
from containerize.formats.docker.build import image_key, read_builds
from containerize.formats.docker.continuations import broken_continuation, join_cut_commands
from containerize.formats.docker.options import DockerRun, parse_exec, parse_run
from containerize.formats.docker.other_branches import with_faults_of_other_branches
from containerize.formats.docker.other_verbs import refused_options
from containerize.formats.docker.pasted import pasted_characters, pasted_fault
from containerize.formats.docker.workload import read_run
from containerize.formats.local_paths import text_of_named_file
from containerize.formats.script_check import ExpandedScript
from containerize.knowledge import nccl_env
from containerize.model.finding import Fault, Label, Rule
from containerize.model.source import Source, Span, Splice, Word, apply_splices
from containerize.model.spec import Skipped, Spec
from containerize.model.tuples import NamedTuple
from containerize.model.workload import Gpus, Workload
from containerize.syntax.patterns import pattern
from containerize.syntax.shell.command import Command
from containerize.syntax.shell.script import Place, Script, read_script
from containerize.syntax.shell.wrappers import unwrap
from containerize.workspace import Workspace

_MOST_LOOKED_BACK = 20
_RUN = pattern(r"(?:docker|podman)\s+run\b")
_START = pattern(r"(?i)(docker|podman|nerdctl|container)\W* start\b")
_STOP = pattern(r"(docker|podman) (container )?(rm|stop|kill|wait)\b")
_TUNING_NAME = pattern(r"(\$\{?)?\b((?:TORCH_)?NCCL_\w+)")


def read(candidate: Candidate, workspace: Workspace) -> Spec:
    try:
        return read_shell(candidate.source, workspace)
    except ParseError as error:
        if candidate.is_known_as_script:
            raise
        reason = f"it is of an unknown kind, and no shell script: {error.message}"
        return Spec(candidate.source, format=None, skip=Skipped(reason))


def read_shell(source: Source, workspace: Workspace) -> Spec:
    repairs = pasted_characters(source, source.text)
    script = _walk(source, workspace, repairs)
    if not source.sections():  # one broken block of a page or step of a job does not spoil the others
        _refuse_open_quote(script)
    return with_faults_of_other_branches(
        _spec(source, script, workspace, repairs),
        script,
        read_with=lambda taken: _spec(source, _walk(source, workspace, repairs, taken), workspace, repairs),
    )


def _walk(source: Source, workspace: Workspace, repairs: list[Splice], taken: Span | None = None) -> Script:
    return read_script(
        apply_splices(source, repairs).text,
        place=_placer(source, repairs),
        env={name: Word(value) for name, value in workspace.shell_variables().items()},
        positional=() if workspace.runs_here else None,
        outputs=workspace.command_outputs(),
        sections=[_repaired_offset(start, repairs) for start in source.sections()],
        read_sourced=lambda path: _sourced_text(path, source.folder, workspace),
        taken=taken,
    )


def _sourced_text(path: Word, folder: str, workspace: Workspace) -> str | None:
    from containerize.knowledge.sourced import without_secrets  # few scripts source a file

    text = text_of_named_file(path.text, folder, workspace)
    return None if text is None else without_secrets(text)


def _repaired_offset(index: int, repairs: list[Splice]) -> int:
    return index + sum(len(text) - (span.end - span.start) for span, text in repairs if span.end <= index)


def _placer(source: Source, repairs: list[Splice]) -> Place:
    """Map offsets of the repaired text back: a long dash may have become two hyphens."""
    shifts = [0, *itertools.accumulate(len(text) - (span.end - span.start) for span, text in repairs)]
    ends = [splice.span.end + shift for splice, shift in zip(repairs, shifts[1:], strict=True)]

    def original(index: int) -> int:
        return min(index - shifts[bisect.bisect_right(ends, index)], len(source.text))

    return lambda start, end: Span(source, original(start), original(end))


def _refuse_open_quote(script: Script) -> None:
    """The first `docker run` that does not parse decides, since all the text from there on is split."""
    seen_to = -1
    for span in script.damage:
        if span.end <= seen_to:
            continue
        source = span.source
        seen_to = source.line_end(span.end)
        start = source.line_start(span.start)
        while source.text.endswith(("\\\n", "\\\r\n"), 0, start):
            start = source.line_start(start - 1)
        if not _RUN.search(source.text, start, seen_to):
            continue
        try:
            shlex.split(source.text[start:], comments=True)
        except ValueError:
            quote = re.compile("[\"']").search(source.text, span.start)
            place = Span(source, *quote.span()) if quote else span
            raise ParseError("a quote is never closed", "close it, or escape it with \\", place) from None
        return


class _Start(NamedTuple):
    """A `docker run` command, and what the rest of the script says about its container."""

    run: DockerRun
    stays: bool  # it surely starts, and is not stopped again
    execs: list[tuple[Word, ...]]  # what `docker exec` starts in it


def _spec(source: Source, script: Script, workspace: Workspace, repairs: list[Splice]) -> Spec:
    workloads: list[Workload] = []
    copies: Counter[str] = Counter()
    unread = _unread_settings(source)
    commands = [inner._replace(certain=outer.certain) for outer in script.commands for inner in unwrap(outer)]
    commands, unmarked = join_cut_commands(commands)
    breaks = sorted([*script.breaks, *unmarked], key=lambda span: span.start)
    builds = read_builds(commands, source.folder, workspace)
    for run, stays, execs in _starts(commands):
        workload = read_run(run, _default_name(run), source.folder, workspace)
        found = (
            pasted_fault(run, repairs),
            broken_continuation(run, breaks),
            _not_passed(run, workload, unread),
        )
        is_never_started = run.client[-1].text == "create" and not _START.search(source.text)
        if is_never_started and not workload.gpus.granted:
            workload = workload._replace(gpus=Gpus(None))  # it is made only to copy files out of it
        name = workload.name
        copies[name] += 1
        workload = workload._replace(
            name=name if copies[name] == 1 else f"{name}-{copies[name]}",
            build=builds.get(image_key(workload.image_name or "")),
            background=workload.background and stays,
            execs=tuple(execs),
            faults=(*filter(None, found), *workload.faults),
        )
        workloads.append(workload)
    # A command in a loop is written once.
    refused = {fault.labels[0].span: fault for command in commands for fault in refused_options(command)}
    return Spec(
        source,
        format="docker",
        workloads=tuple(workloads),
        faults=(*refused.values(), *_past_the_limit(script, workloads)),
        skip=None if workloads or refused else Skipped("it has no docker run command"),
        has_loops=True,
        read_only=source.path.endswith((".log", ".out", ".err")),  # it records a run, and starts none
        file_variables=tuple(script.sourced),
        origin=ExpandedScript(script, commands),
    )


def _past_the_limit(script: Script, workloads: list[Workload]) -> list[Fault]:
    if not script.unsourced or not any(workload.gpus.granted for workload in workloads):
        return []
    message = "the script sources more files than are read, so the variables of the rest are unknown"
    return [Rule("not-followed").note(message, at=Label(script.unsourced.span), help="source fewer files")]


def _starts(commands: list[Command]) -> list[_Start]:
    last_stop = max((index for index, command in enumerate(commands) if _stops(command)), default=-1)
    starts = []
    latest: dict[str, _Start] = {}  # by the container's name
    for index, command in enumerate(commands):
        run = parse_run(command)
        if run and run.image:
            start = _Start(run, stays=command.certain and index > last_stop, execs=[])
            starts.append(start)
            name = run.last("--name")
            latest[name.text if name else ""] = start
        elif later := parse_exec(command):
            container, words = later
            if entered := latest.get(container.text) or _started_as(container, starts):
                entered.execs.append(words)
    return starts


def _started_as(container: Word, starts: list[_Start]) -> _Start | None:
    """The container whose id a word holds: from `id=$(docker run ...)`, or from `docker ps`."""
    if container.known or not starts:
        return None
    if re.search(r"\b(?:docker|podman) (?:container )?(?:ps|ls)\b", container.text):
        return starts[-1]
    for start in reversed(starts[-_MOST_LOOKED_BACK:]):
        command = start.run.span
        if command and any(span.start <= command.start < span.end for span in container.via):
            return start
    return None


def _stops(command: Command) -> bool:
    return bool(_STOP.match(" ".join(word.text for word in command.words[:3])))


def _default_name(run: DockerRun) -> str:
    image = run.image if run.image and run.image.known else Word("container")
    return image.text.rpartition("/")[2].partition(":")[0].partition("@")[0] or "container"


def _unread_settings(source: Source) -> list[str]:
    """The variables of NCCL that the script names, and never reads itself."""
    mentions = _TUNING_NAME.findall(source.text)
    read = {name for dollar, name in mentions if dollar}
    names = dict.fromkeys(name for _, name in mentions if name not in read)
    return [name for name in names if nccl_env.variable(name)]


def _not_passed(run: DockerRun, workload: Workload, unread: list[str]) -> Fault | None:
    """NCCL settings made in the script, which stay on the host."""
    if run.open or run.values("--env-file"):
        return None
    for name in unread:
        word = run.env.get(name) or run.unexported.get(name)
        passed = name in workload.env and (name in run.env or workload.env[name].known)
        if word and word.span and not passed and _in_one_section(word.span, run.span):
            remedy = f"pass it to the container: -e {name}={shlex.quote(word.text)}"
            return Rule("env-not-exported").warning(
                f"never gets {name}", at=Label(word.span, "stays on the host"), help=remedy
            )
    return None


def _in_one_section(setting: Span, command: Span | None) -> bool:
    """What another block of a page or step of a job sets may well be meant for something else."""
    sections = setting.source.sections()
    return not command or bisect.bisect(sections, setting.start) == bisect.bisect(sections, command.start)
