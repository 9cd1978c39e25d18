"""What a project's code could start, for a container in which anything may be run."""

from __future__ import annotations

import os
from collections.abc import Iterator

from containerize import sizing
from containerize.knowledge import project_signs as signs
from containerize.knowledge.container_file import ContainerFile
from containerize.knowledge.python.loaders import LOADING_CALLS
from containerize.knowledge.python.modules import MOST_NODES, Module, parse, whole_module
from containerize.knowledge.python.program import read_program
from containerize.model.evidence import LoaderUse, Survey
from containerize.model.source import Source, Span
from containerize.model.workload import DEFAULT_SHM
from containerize.resolve import code_search
from containerize.resolve.code_search import Area, Scope
from containerize.resolve.project import Project
from containerize.syntax.patterns import pattern

MOST_PARSED = 40

_FEW_WORKERS = 8
_SHARE_ABOUT_RANKS = 0.02
_NEAR = 400  # characters between two settings of one loader
_NONE_BY_DEFAULT = pattern(r"(num|n)_(workers|threads|jobs)(: int)? ?= ?0\b")
_CALLS_A_LOADER = pattern(r"loader\w{0,3}[(,]")


def survey(folders: list[str], project: Project, *, scope: Scope, spec: Source | None, image: str) -> Survey:
    """`image` is the text of the image's Dockerfile, or else its name."""
    found = [_Surveyor.of_named_files(spec, folder, project) for folder in folders if spec]
    for folder in folders:
        found += [_Surveyor.of_area(area, project, scope) for area in code_search.areas_of(folder, project)]
    ranks = next((each.ranks for each in found if each.ranks), None)
    if scope != "engine":
        ranks = ranks or _launcher_in_readme(folders, project)
    # An image may bring a framework for programs that are kept elsewhere.
    has_only_own_code = any(each.has_code for each in found) and not signs.NAMES_FRAMEWORK.search(image)
    shows_the_work = has_only_own_code or any(each.uses_framework for each in found)
    return Survey(
        loader=next(filter(None, (each.loader or each.worker_setting() for each in found)), None),
        ranks=ranks,
        keeps_to_one_gpu=shows_the_work and not ranks and not any(each.may_start_ranks for each in found),
        cut_short=any(each.cut_short for each in found),
    )


def _launcher_in_readme(folders: list[str], project: Project) -> Span | None:
    """The project's front page starts several ranks, whichever library then runs them."""
    pages = filter(None, (project.read(os.path.join(folder, "README.md")) for folder in folders))
    return next(filter(None, (signs.first_place(signs.LAUNCHES_RANKS, page) for page in pages)), None)


def _sources(paths: list[str], folder: str, project: Project) -> Iterator[Source]:
    return filter(None, (project.skim(os.path.normpath(os.path.join(folder, path))) for path in paths))


class _Surveyor:
    """It keeps the first place that shows each thing."""

    def __init__(self) -> None:
        self.loader: Span | None = None
        self.ranks: Span | None = None
        self.has_code = False
        self.uses_framework = False
        self.may_start_ranks = False
        self.cut_short = False
        self._setting: Span | None = None
        self._names_loaders = False
        self._parsed = 0
        self._parsed_nodes = 0
        self._about_ranks = 0  # files

    @classmethod
    def of_area(cls, area: Area, project: Project, scope: Scope) -> _Surveyor:
        def search() -> _Surveyor:
            surveyor = cls()
            paths = code_search.paths_in(area, project, scope)
            surveyor.has_code = any(path.endswith((".py", ".cu")) for path in paths)
            if scope == "tests":
                paths = [path for path in paths if not code_search.is_for_users(path)]
            if scope != "training" or code_search.has_training_script(paths):
                surveyor.read(paths, area.folder, project, examples_count=False)
            if scope != "engine":
                surveyor.weigh_ranks(code_search.count_modules(paths))
            return surveyor

        return project.once(("survey", area, scope), search)

    @classmethod
    def of_named_files(cls, spec: Source, folder: str, project: Project) -> _Surveyor:
        def search() -> _Surveyor:
            surveyor = cls()
            paths = code_search.paths_named_in(spec, folder, project)
            surveyor.read(paths, folder, project, examples_count=True)
            return surveyor

        return project.once(("survey of named files", spec.path, folder), search)

    def read(self, paths: list[str], folder: str, project: Project, *, examples_count: bool) -> None:
        is_small = code_search.count_modules(paths) <= code_search.SMALL_PROJECT
        for path in paths:
            source = next(_sources([path], folder, project), None)
            if source is None:
                continue
            # A large suite always has some test of a loader, on a few made-up samples.
            if is_small or not code_search.is_a_test(path):
                self._look_for_loaders(source)
            # Most projects have some example on several GPUs, which says little of the project's own work.
            counts = examples_count or not code_search.is_an_example(path)
            if counts and path.endswith(code_search.CODE_FILES):
                self._look_for_gpu_work(source)
            if self.loader:
                return

    def weigh_ranks(self, modules: int) -> None:
        """In a large project, a few files that start ranks are a corner which most users never enter."""
        if modules > code_search.SMALL_PROJECT and self._about_ranks < modules * _SHARE_ABOUT_RANKS:
            self.ranks = None

    def worker_setting(self) -> Span | None:
        """A number of workers in a config, for a loader whose call does not show it."""
        return self._setting if self._names_loaders else None

    def _look_for_gpu_work(self, source: Source) -> None:
        self._about_ranks += any(word in source.text for word in signs.WORDS_ABOUT_RANKS)
        if not self.ranks and not signs.TURNS_SHM_OFF.search(source.text):
            self.ranks = signs.first_place(signs.STARTS_RANKS, source)
        self.uses_framework = self.uses_framework or bool(signs.first_place(signs.IMPORTS_FRAMEWORK, source))
        self.may_start_ranks = self.may_start_ranks or bool(signs.first_place(signs.MAY_START_RANKS, source))

    def _look_for_loaders(self, source: Source) -> None:
        text = source.text.lower()
        is_module = source.path.endswith(".py")
        names_loaders = any(name in text for name in ("dataloader", "data_loader", "datamodule"))
        through_a_library = is_module and _may_load_through_a_library(text)
        if not (names_loaders or through_a_library or "workers" in text):
            return
        self.loader = signs.first_place(signs.LOADER_SETTING, source)
        if self.loader:
            return
        has_small_samples = bool(signs.SMALL_SAMPLES.search(text)) and not signs.LARGE_SAMPLES.search(text)
        if through_a_library or (is_module and "num_workers" in text and _CALLS_A_LOADER.search(text)):
            self.loader = self._loader_in_module(source, has_small_samples=has_small_samples)
        if has_small_samples:
            return
        self._names_loaders |= names_loaders
        # The parsing of a module that makes its own loader is surer than a search of its text.
        if self._setting is None and not (is_module and "dataloader(" in text):
            self._setting = next(filter(_is_of_a_loader, signs.places_of(signs.WORKER_SETTING, source)), None)

    def _loader_in_module(self, source: Source, *, has_small_samples: bool) -> Span | None:
        if self._parsed == MOST_PARSED or self._parsed_nodes > MOST_NODES:
            self.cut_short = True
            return None
        self._parsed += 1
        module = parse(ContainerFile(source))
        if not isinstance(module, Module):
            return None
        self._parsed_nodes += module.size
        loader = read_program(whole_module(module)).loader
        if loader is None or _is_small(loader):
            return None
        workers = loader.facts.workers
        # One worker for each core fills 64 MiB even with small samples.
        has_few_workers = workers.value <= _FEW_WORKERS if workers else "cpu_count" not in source.text
        if has_small_samples and has_few_workers:
            return None
        # A library's loader whose workers are its caller's to choose may well get none.
        return loader.span if workers or not _NONE_BY_DEFAULT.search(source.text) else None


def _may_load_through_a_library(text: str) -> bool:
    imported = (name for name in LOADING_CALLS if f"import {name}" in text or f"from {name}" in text)
    return any(f"{name.lower()}(" in text for package in imported for name in LOADING_CALLS[package])


def _is_of_a_loader(setting: Span) -> bool:
    around = setting.source.text[max(setting.start - _NEAR, 0) : setting.end + _NEAR]
    return bool(signs.OTHER_LOADER_SETTING.search(around))


def _is_small(loader: LoaderUse) -> bool:
    need = sizing.budget(sizing.Demand(ranks=1, facts=loader.facts))
    return not need.batch_unknown and need.peak <= DEFAULT_SHM
