"""How the spec and the files around it start the same image."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from containerize.errors import InputError
from containerize.formats import read_spec
from containerize.knowledge.image_names import repository
from containerize.knowledge.prose import GPU_OPTION
from containerize.model.source import Source, Span
from containerize.model.workload import DEFAULT_SHM, Workload
from containerize.resolve.own_image import files_near, spelling
from containerize.resolve.project import Project
from containerize.syntax.patterns import pattern

_MAY_LAUNCH = pattern(r"(?i).*\.(sh|md|rst)|makefile|.*compose.*\.ya?ml")


def gpu_request_for_image(workload: Workload, project: Project) -> Span | None:
    """Where another file asks for GPUs for it."""
    image = workload.image
    if not image or not workload.span:
        return None
    name = repository(image.text)
    if "$" in name or "<" in name:
        return None  # a placeholder may stand for another image in each file
    for source in project.once(("GPU launches", project.folder), lambda: list(_with_requests(project))):
        if name in source.text and source.text != workload.span.in_file.source.text:
            for other in _on_gpus(source, project).get(spelling(image.text), ()):
                return other.gpus.span and other.gpus.span.in_file
    return None


def larger_shm_of_twin(workload: Workload, project: Project) -> Span | None:
    """Where the same file gives more /dev/shm to the same command, in the same image and on as many GPUs."""
    if not workload.image or not workload.span:
        return None
    source = workload.span.in_file.source
    by_job = project.once(("larger shm", source), lambda: dict(_jobs_with_more_shm(source, project)))
    return by_job.get(_job(workload))


def _jobs_with_more_shm(source: Source, project: Project) -> Iterator[tuple[object, Span]]:
    for workloads in _on_gpus(source, project).values():
        for workload in workloads:
            is_larger = workload.shm.kind == "host" or (workload.shm.size or 0) > DEFAULT_SHM
            if is_larger and workload.shm.span:
                yield _job(workload), workload.shm.span.in_file


def _job(workload: Workload) -> object:
    commands = (workload.command, *workload.execs[-1:])
    programs = tuple(word.text for command in commands for word in command[:2])
    subcommand = tuple(word.text for word in workload.command[2:3] if word.text.isalpha())
    return workload.image_name, workload.gpus.number, programs, subcommand


def _with_requests(project: Project) -> Iterator[Source]:
    return (source for source in files_near(_MAY_LAUNCH, project) if GPU_OPTION.search(source.text))


def _on_gpus(source: Source, project: Project) -> dict[str, list[Workload]]:
    """By their images."""
    return project.once(("on GPUs", source), functools.partial(_read_on_gpus, source, project))


def _read_on_gpus(source: Source, project: Project) -> dict[str, list[Workload]]:
    try:
        spec = read_spec(source, project.workspace)
    except InputError:  # the file's own check reports that
        return {}
    by_image: dict[str, list[Workload]] = {}
    for workload in spec.workloads:
        if workload.image and workload.gpus.granted and workload.gpus.span:
            by_image.setdefault(spelling(workload.image.text), []).append(workload)
    return by_image
