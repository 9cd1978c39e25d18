"""Read specs into the model, and turn changes to the model into edits of their text."""

from __future__ import annotations

import re

from containerize.errors import UsageError, suggest
from containerize.formats.candidate import Candidate
from containerize.formats.edits import TextEdit
from containerize.formats.registry import all_formats, find_format, format_of
from containerize.model.changes import Change, Relocate, Respell, SetShm
from containerize.model.source import Source, Span
from containerize.model.spec import Skipped, Spec
from containerize.model.workload import Workload
from containerize.workspace import Workspace

__all__ = [
    "all_formats",
    "describe_unread",
    "find_format",
    "format_of",
    "looks_like_spec",
    "may_be_gpu_job",
    "names_of",
    "plan_edit",
    "read_spec",
    "refuse_fragment",
    "searched_suffixes",
    "select",
]


def searched_suffixes() -> tuple[str, ...]:
    """How the names of the files end that are worth trying when a folder is searched."""
    return tuple(dict.fromkeys(suffix for format in all_formats() for suffix in format.sniffer.SUFFIXES))


def looks_like_spec(text: str) -> bool:
    """Whether text that does not parse was meant as a Compose file, a manifest or a GPU run."""
    return bool(re.search(r"""^\W{0,3}(?:services|apiVersion|include)["']?\s*:|--gpus[ =]""", text, re.M))


def may_be_gpu_job(text: str) -> bool:
    """For text that cannot be read, whose faults are ours to report only if it is one."""
    return bool(re.search(r"(?i)gpu|nvidia|cuda|nccl|torch|vllm|shm", text))


def read_spec(source: Source, workspace: Workspace | None = None) -> Spec:
    """The reading of the first format that finds something to check. Raises ParseError."""
    workspace = workspace or Workspace()
    candidate = Candidate(source)
    spec = _read_format(candidate, workspace)
    if candidate.host and (spec.skip or candidate.is_script):
        # Most files are no host, and are spared loading this.
        from containerize.formats.hosts.read import read_host

        spec = read_host(candidate, spec, workspace, read_format=_read_format)
    if spec.skip and not spec.skip.command:
        return _with_unread_launch(spec, candidate)
    return spec


def _read_format(candidate: Candidate, workspace: Workspace) -> Spec:
    if candidate.template:
        return Spec(candidate.source, format=None, skip=candidate.template)
    spec = Spec(candidate.source, format=None, skip=_no_format(candidate))
    for format in all_formats():
        if format.sniffer.sniff(candidate):
            spec = format.reader.read(candidate, workspace)
            if not spec.skip:
                break
    return spec


def _with_unread_launch(spec: Spec, candidate: Candidate) -> Spec:
    """A file that seems to start a GPU container is never passed over as one that has none."""
    from containerize.formats.search import gpu_launches

    unread = spec.unread
    if not unread and candidate.host != "pages":  # prose names commands that it does not give
        unread = tuple(gpu_launches(spec.source, in_yaml=bool(candidate.template))[:1])
    return spec._replace(unread=unread, skip=Skipped(describe_unread(unread))) if unread else spec


def describe_unread(launches: tuple[Span, ...]) -> str:
    return f"line {launches[0].line} seems to start a GPU container, in a form that cannot be read"


def _no_format(candidate: Candidate) -> Skipped:
    if candidate.is_yaml:
        return Skipped("it is not a Compose file or a manifest")
    return Skipped("it is not a Compose file, a manifest, an sbatch script or a docker run command")


def select(spec: Spec, name: str | None) -> tuple[Workload, ...]:
    """The workloads that `--workload` names: all of them for None."""
    if name is None:
        return spec.workloads
    chosen = tuple(
        workload for workload in spec.workloads if name.lower() in map(str.lower, names_of(workload))
    )
    if not chosen:
        choices = dict.fromkeys(workload.name for workload in spec.workloads)
        raise UsageError(f'{spec.source.path} has no workload "{name}"', suggest(name, choices))
    return chosen


def refuse_fragment(workload: Workload) -> None:
    """For a verb that hands the whole file to an engine's client, which cannot read a host file."""
    span = workload.span
    if span and span.in_file.source is not span.source:
        message = f'"{workload.name}" is only a part of {span.source.path}, or has values yet to be filled in'
        raise UsageError(message, "write it out to a file of its own, and name that")


def names_of(workload: Workload) -> list[str]:
    """A container in a pod also answers to any run of `Kind/object/role/container`."""
    owners = [part for part in workload.owner or () if part]
    parts = [*owners, workload.name]
    names = [workload.name]
    for start in range(len(parts)):
        for end in range(start + 1, len(parts) + 1):
            names.append("/".join(parts[start:end]))
    return names + [f"{owner}/{workload.name}" for owner in owners]


def plan_edit(workload: Workload, change: Change, attempt: int = 0) -> TextEdit:
    """Raises EditError. Attempt 0 edits a setting where it is written; later ones avoid what is shared."""
    if isinstance(change, Relocate):
        edit = plan_edit(workload, change.respell, attempt)
        return edit._replace(deletes=not change.misplaced, rescues=change.misplaced)
    if isinstance(change, Respell):
        spellings = (change.splices, *change.alternatives)
        meant = (change.meant,) if change.meant else ()
        return TextEdit(splices=spellings[min(attempt, len(spellings) - 1)], meant=meant)
    shm = workload.shm
    if isinstance(change, SetShm) and shm.kind == "sized" and shm.size == change.size and not shm.misplaced:
        return TextEdit()
    return format_of(workload).editor.edit(workload, change, attempt)
