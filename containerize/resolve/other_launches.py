"""How the files around a spec start the same image."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from containerize.errors import InputError
from containerize.formats import read_spec
from containerize.knowledge.image_names import repository
from containerize.knowledge.prose import GPU_OPTION
from containerize.model.source import Source, Span
from containerize.model.workload import Workload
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
            requests = project.once(
                ("requests", source.path), functools.partial(_requests_in, source, project)
            )
            if request := requests.get(spelling(image.text)):
                return request
    return None


def _with_requests(project: Project) -> Iterator[Source]:
    return (source for source in files_near(_MAY_LAUNCH, project) if GPU_OPTION.search(source.text))


def _requests_in(source: Source, project: Project) -> dict[str, Span]:
    try:
        spec = read_spec(source, project.workspace)
    except InputError:  # the file's own check reports that
        return {}
    workloads = (workload for part in spec.parts or (spec,) for workload in part.workloads)
    return {
        spelling(workload.image.text): workload.gpus.span.in_file
        for workload in workloads
        if workload.image and workload.gpus.granted and workload.gpus.span
    }
