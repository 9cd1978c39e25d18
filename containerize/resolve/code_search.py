"""The files of a project that a container may run."""

from __future__ import annotations

import itertools
import os
from collections import deque
from collections.abc import Iterator
from typing import Literal

from containerize.knowledge.prose import PAGES
from containerize.model.source import Source
from containerize.model.tuples import NamedTuple
from containerize.resolve.project import Project
from containerize.syntax.patterns import pattern

MOST_ENTRIES = 5000  # files and folders, the nearest to the top first
SMALL_PROJECT = 100  # Python files. In a larger one, examples and notebooks say little of what people run
CODE_FILES = (".py", ".sh", ".ipynb", ".cu")

# What may be run: the code of a project that trains, any of the code, its tests too, or an inference engine.
Scope = Literal["training", "code", "tests", "engine"]

_PACKAGE_FILES = ("pyproject.toml", "setup.py")
_SETTINGS_FILES = (".yaml", ".yml", ".toml", ".gin")
_PASSED_OVER = pattern(r"\..*|node_modules|site-packages|__pycache__|venv|env|third.?party|vendor|docs?")
_TESTS = pattern(r"(^|/)(tests?|testing|test_utils|qa)/|_test\.py$")
_EXAMPLES = pattern(
    r"(^|/)(([\w-]+[_-])?examples?|benchmarks?|demos?|samples|contrib|tutorials|archived?|research|references"
    r"|experimental)/"
)
_NAMED_FILE = pattern(r"[\w.-]+\.(?:py|sh|ipynb)\b")


class Area(NamedTuple):
    """A folder, without the one below it that holds the spec's own neighbours."""

    folder: str
    without: str = ""


def files_in(folder: str, project: Project) -> list[str]:
    return project.once(
        ("files", folder), lambda: list(itertools.islice(_walk(folder, project), MOST_ENTRIES))
    )


def is_cut_short(folder: str, project: Project) -> bool:
    return len(files_in(folder, project)) == MOST_ENTRIES


def _walk(top: str, project: Project) -> Iterator[str]:
    """Links to folders are not followed, so there are no cycles."""
    waiting = deque([top])
    while waiting:
        for entry in project.workspace.scan(waiting.popleft()) or ():
            yield os.path.normpath(entry.path)
            if entry.is_dir(follow_symlinks=False) and not _PASSED_OVER.fullmatch(entry.name):
                waiting.append(entry.path)


def areas_of(folder: str, project: Project) -> list[Area]:
    """A spec in examples/a/ has to do with that folder and with the project's core, not with examples/b/."""
    steps = os.path.relpath(project.folder, folder).split(os.sep)
    if len(steps) < 2 or steps[0].startswith(".") or _PASSED_OVER.fullmatch(steps[0]):
        return [Area(folder)]
    below = project.upwards(project.folder)[: len(steps) - 1]
    own = next((each for each in below if _has_code(each, project)), project.folder)
    # An example with an image of its own stands alone, and so does a package.
    marks = ("Dockerfile",) if is_an_example(steps[0] + os.sep) else _PACKAGE_FILES
    if project.has_any(own, marks) and has_modules(own, project):
        return [Area(own)]
    return [Area(own), Area(folder, without=steps[0])]


def _has_code(folder: str, project: Project) -> bool:
    return any(name.endswith((".py", ".ipynb")) or name == "src" for name in project.listing(folder))


def paths_below(folder: str, project: Project) -> list[str]:
    """Of its code and its configs, relative to the folder."""

    def search() -> list[str]:
        found = (path for path in files_in(folder, project) if path.endswith(CODE_FILES + _SETTINGS_FILES))
        return [os.path.relpath(path, folder) for path in found]

    return project.once(("code and configs", folder), search)


def paths_in(area: Area, project: Project, scope: Scope) -> list[str]:
    """Relative to the area's folder, with the best to point at first: the project's own training code."""
    paths = paths_below(area.folder, project)
    is_small = count_modules(paths) <= SMALL_PROJECT
    if area.without:
        paths = [path for path in paths if not path.startswith(area.without + os.sep)]
    if scope != "tests":
        paths = [path for path in paths if not is_a_test(path)]
    if not is_small:
        paths = [path for path in paths if not is_an_example(path) and not path.endswith(".ipynb")]
    return sorted(paths, key=_rank)


def count_modules(paths: list[str]) -> int:
    return sum(path.endswith(".py") for path in paths)


def _rank(path: str) -> tuple[bool, bool, bool]:
    return is_an_example(path), not path.endswith(".py"), "train" not in path


def has_modules(folder: str, project: Project) -> bool:
    return any(path.endswith((".py", ".ipynb", ".cu")) for path in paths_below(folder, project))


def is_a_test(path: str) -> bool:
    return bool(_TESTS.search(path))


def is_for_users(path: str) -> bool:
    """The scripts and configs with which people train, and which tests seldom run."""
    return path.startswith(("tools/", "projects/")) or "configs/" in path


def is_an_example(path: str) -> bool:
    return bool(_EXAMPLES.search(path))


def has_training_script(paths: list[str]) -> bool:
    return any(("train" in path and path.count(os.sep) <= 2) or path == "main.py" for path in paths)


def paths_named_in(source: Source, folder: str, project: Project) -> list[str]:
    """The folder's scripts whose paths a page or a CI job gives, wherever in the project they are."""
    names = project.once(("named files", source.path), lambda: set(_NAMED_FILE.findall(source.text)))
    paths = [path for path in paths_below(folder, project) if os.path.basename(path) in names]
    if source.path.endswith(PAGES):  # it names a test as a model for new ones
        paths = [path for path in paths if not is_a_test(path)]
    return [path for path in paths if path in source.text]
