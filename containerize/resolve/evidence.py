"""What the project shows of a workload, beside the command that was followed."""

from __future__ import annotations

import os

from containerize.knowledge import project_signs as signs
from containerize.knowledge.image_names import is_client
from containerize.knowledge.prose import PAGES
from containerize.knowledge.python.commands import entry_of
from containerize.model.evidence import Evidence, Gap, Program, Survey
from containerize.model.launch import Launch
from containerize.model.source import Span, Word
from containerize.model.workload import DEFAULT_SHM, Workload
from containerize.resolve import code_search
from containerize.resolve.container_files import ContainerFiles
from containerize.resolve.open_ended import (
    may_run_any_of_the_project,
    names_training,
    only_builds,
)

_WORDS_FOR_SERVING = ("serving", "serve_", "inference", "deployment")


def gather_evidence(
    workload: Workload, launch: Launch, files: ContainerFiles, *, program: Program | None, runs_later: bool
) -> Evidence:
    """`runs_later` says that a job is started in the container from outside, as by a step of a CI job."""
    base = files.stage.base if files.stage else None
    evidence = Evidence(base_image=base, program=program)
    starts_triton = _script_starts_triton(files) or _page_starts_triton(workload, launch, base)
    if starts_triton or _may_serve_with_triton(workload, launch, base):
        from containerize.resolve.triton import find_python_models  # few specs serve with Triton

        return evidence._replace(python_models=find_python_models(workload, launch.argv, files))
    if program and program.complete:
        return evidence
    if runs_later and only_builds(workload):
        return evidence
    runs_tests = runs_later or any("test" in word.text for word in launch.argv[:3])
    is_open = runs_later or may_run_any_of_the_project(workload, launch, files, program)
    survey = _what_may_be_run(workload, launch, files, is_open=is_open, runs_tests=runs_tests)
    if _only_serves(workload, launch):
        survey = _without_training(survey)
    spec = workload.span and workload.span.in_file.source
    if _may_lack_shm(workload) and _may_have_a_twin(workload):
        from containerize.resolve.other_launches import larger_shm_of_twin  # few files set it for some only

        survey = survey._replace(larger_shm=larger_shm_of_twin(workload, files.project))
    for place in filter(None, (survey.loader, survey.ranks)):
        if place.source is not spec:
            files.add_to_trail(place.source, "code that may be run", certain=False)
    return evidence._replace(survey=survey)


def _only_serves(workload: Workload, launch: Launch) -> bool:
    """By the name of its image, or of its file or that file's folder."""
    path = workload.span.in_file.source.path if workload.span else ""
    names = " ".join([workload.image_name or "", *path.split(os.sep)[-2:]]).lower()
    says_so = any(word in names for word in _WORDS_FOR_SERVING)
    return says_so and "train" not in names and launch.kind != "train" and not names_training(launch)


def _without_training(survey: Survey) -> Survey:
    is_of_training = survey.ranks is not None and _speaks_of_training(survey.ranks)
    return survey._replace(loader=None, ranks=None if is_of_training else survey.ranks)


def _speaks_of_training(place: Span) -> bool:
    """The name of its file, or the rest of its command."""
    source = place.source
    rest = source.text[place.start : source.line_end(place.start)]
    return "train" in os.path.basename(source.path) or "train" in rest


def _may_lack_shm(workload: Workload) -> bool:
    if not workload.gpus.granted or workload.gpus.vendor == "other":
        return False
    return workload.shm.size is not None and workload.shm.size <= DEFAULT_SHM


def _may_have_a_twin(workload: Workload) -> bool:
    """Its file names its image again, and sets /dev/shm somewhere."""
    if not workload.image or not workload.image.span:
        return False
    image = workload.image.span.in_file
    text = image.source.text
    return ("shm" in text or "ipc" in text) and text.count(image.text) > 1


def _may_serve_with_triton(workload: Workload, launch: Launch, base: Word | None) -> bool:
    """Its image is also a base for programs that have nothing to do with the server."""
    if launch.kind not in ("opaque", "train"):
        return False
    if entry_of(launch.argv) and not any("triton" in word.text for word in launch.argv):
        return False
    return any(name and "tritonserver" in name.text for name in (workload.image, base, *launch.argv))


def _script_starts_triton(files: ContainerFiles) -> bool:
    """After a step that prepares the models, which may be taken for the job."""
    scripts = (file.source for file in files.followed.values() if file.role == "shell script")
    return any(signs.first_place(signs.STARTS_TRITON, script) for script in scripts)


def _page_starts_triton(workload: Workload, launch: Launch, base: Word | None) -> bool:
    """It opens a shell in the server's image, and goes on to type the server's command."""
    image = base or workload.image
    place = workload.span and workload.span.in_file
    if launch.kind != "shell" or not place or not image or "tritonserver" not in image.text:
        return False
    return not is_client(image.text) and bool(signs.first_place(signs.STARTS_TRITON, place.source, place.end))


def _what_may_be_run(
    workload: Workload, launch: Launch, files: ContainerFiles, *, is_open: bool, runs_tests: bool
) -> Survey:
    """A survey reads many files, so it is made only where its answer can give a finding."""
    if not _may_lack_shm(workload):
        return Survey()
    if is_open:
        return _survey(workload, launch, files, scope="tests" if runs_tests else "code")
    dockerfile = files.own.dockerfile.text if files.own else ""
    if launch.kind == "opaque" and signs.NAMES_SHARDING_ENGINE.search(dockerfile):
        # An application that starts an inference engine may shard it, and trains nothing.
        return Survey(ranks=_survey(workload, launch, files, scope="engine").ranks)
    return Survey()


def _survey(workload: Workload, launch: Launch, files: ContainerFiles, *, scope: code_search.Scope) -> Survey:
    folders = [folder for folder in files.code_folders() if code_search.has_modules(folder, files.project)]
    if not folders and (files.own or not launch.launcher) and (likely := files.likely_code_folder()):
        folders = [likely]
        scope = "training"
    found = Survey()
    if folders:
        from containerize.resolve.survey import survey  # it loads Python's parser

        spec = workload.span.in_file.source if workload.span else None
        image = files.own.dockerfile.text if files.own else workload.image_name or ""
        found = survey(folders, files.project, scope=scope, spec=spec, image=image)
    if not found.loader and (reason := _limit_reached(found, folders, files)):
        files.gaps.append(Gap(workload.span, reason, "state its workers in the label containerize.workers"))
    if found.ranks or launch.launcher:
        return found
    return found._replace(ranks=_launcher_in_sight(workload, launch, files))


def _limit_reached(found: Survey, folders: list[str], files: ContainerFiles) -> str | None:
    if any(code_search.is_cut_short(folder, files.project) for folder in folders):
        return f"only the project's first {code_search.MOST_ENTRIES:,} files were searched for DataLoaders"
    return "the project has more modules with DataLoaders than are parsed" if found.cut_short else None


def _launcher_in_sight(workload: Workload, launch: Launch, files: ContainerFiles) -> Span | None:
    """One that the container's scripts keep in a variable, or that its page goes on to type into it."""
    if launch.kind != "shell" and not launch.waits:
        scripts = (file.source for file in files.followed.values() if file.role == "shell script")
        return next(filter(None, (signs.first_place(signs.LAUNCHES_RANKS, each) for each in scripts)), None)
    place = workload.span and workload.span.in_file
    if not place or not place.source.path.endswith(PAGES):
        return None
    return signs.first_place(signs.LAUNCHES_RANKS, place.source, place.end)
