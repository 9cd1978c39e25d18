"""Find the files in a folder that may be specs."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from containerize.errors import InputError
from containerize.files import peek
from containerize.formats import searched_suffixes
from containerize.formats.search import may_be_host, may_hold_launch
from containerize.model.spec import Skipped
from containerize.model.tuples import NamedTuple
from containerize.workspace import Workspace

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_NO_LAUNCH = Skipped("it has no launch")
_NEVER_SEARCHED = frozenset(
    (".git", ".hg", ".svn", "node_modules", "site-packages", "__pycache__", "__snapshots__", "testdata")
)


class Found(NamedTuple):
    path: str
    is_spec_by_name: bool  # it is listed in the report even if it holds nothing to check
    skip: Skipped | None = None  # why it need not be read


class _GitIgnore(NamedTuple):
    folder: str  # absolute, with a separator at its end
    patterns: GitIgnoreSpec


class _Folder(NamedTuple):
    path: str  # as it is reported
    absolute: str
    ignores: tuple[_GitIgnore, ...]  # those of the folders above it, outermost first


def patterns(lines: Iterable[str]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):
            return False  # git passes over such a line too
        return True

    return GitIgnoreSpec.from_lines(filter(is_valid, lines))


def search(top: str, workspace: Workspace) -> Iterator[Found]:
    """In sorted order. Links to folders are not followed, so there are no cycles."""
    suffixes = searched_suffixes()
    root = workspace.project_root(top)
    project = os.path.join(workspace.real_path(root), "")

    def is_left_out(absolute: str, ignores: tuple[_GitIgnore, ...]) -> bool:
        if not _is_ignored(absolute, ignores):
            return False
        return absolute not in workspace.once(("tracked", root), lambda: _tracked_paths(root, workspace))

    pending = [_top_folder(top, workspace)]
    while pending:
        folder = pending.pop()
        entries = workspace.scan(folder.path)
        if entries is None:
            yield Found(folder.path, is_spec_by_name=True)  # reading it gives the reason
            continue
        ignores = folder.ignores
        if any(entry.name == ".gitignore" for entry in entries):
            ignores += _gitignore_in(folder.absolute, workspace)
        below = []
        prefix = os.path.join(folder.absolute, "")
        for entry in entries:
            path = entry.path.removeprefix(os.curdir + os.sep)
            absolute = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in _NEVER_SEARCHED and not is_left_out(absolute + "/", ignores):
                    below.append(_Folder(path=path, absolute=absolute, ignores=ignores))
                continue
            if entry.is_symlink() and not workspace.real_path(path).startswith(project):
                found = _link_out(entry, path, suffixes)
            else:
                found = _look_at(entry, path, suffixes)
            # Git's patterns are slow to match, so they are asked last.
            if found and not is_left_out(absolute, ignores):
                yield found
        pending += reversed(below)


def _tracked_paths(root: str, workspace: Workspace) -> set[str]:
    """Git ignores no file that it tracks. Their folders are listed too, with a separator at the end."""
    if not workspace.exists(os.path.join(root, ".git")):
        return set()
    from containerize.engine.git import tracked_though_ignored

    paths = set()
    for path in tracked_though_ignored(root):
        paths.add(os.path.join(root, path))
        while path := os.path.dirname(path):
            paths.add(os.path.join(root, path, ""))
    return paths


def _link_out(entry: os.DirEntry[str], path: str, spec_suffixes: tuple[str, ...]) -> Found | None:
    if not entry.name.lower().endswith(spec_suffixes):
        return None
    skip = Skipped("it is a link out of the project", command=f"containerize validate {shlex.quote(path)}")
    return Found(path, is_spec_by_name=True, skip=skip)


def _look_at(entry: os.DirEntry[str], path: str, spec_suffixes: tuple[str, ...]) -> Found | None:
    name = entry.name.lower()
    is_spec_by_name = name.endswith(spec_suffixes)
    if not is_spec_by_name and (entry.is_symlink() or not may_be_host(name)):
        return None  # a page or script that a link leads to is found where it lies
    try:
        if not entry.is_file():
            return None
    except OSError:  # a link that leads round in a circle
        return None
    data = peek(path)
    if data is None:  # reading it gives the reason
        return Found(path, is_spec_by_name) if is_spec_by_name else None
    if may_hold_launch(name, data):
        return Found(path, is_spec_by_name)
    return Found(path, is_spec_by_name, skip=_NO_LAUNCH) if is_spec_by_name else None


def _top_folder(path: str, workspace: Workspace) -> _Folder:
    absolute = os.path.abspath(path)
    ignores: tuple[_GitIgnore, ...] = ()
    for parent in reversed(_parents_in_repository(absolute, workspace)):
        ignores += _gitignore_in(parent, workspace)
    if _is_ignored(absolute + "/", ignores):  # the user named it, so it is searched all the same
        ignores = ()
    return _Folder(path=path, absolute=absolute, ignores=ignores)


def _parents_in_repository(folder: str, workspace: Workspace) -> list[str]:
    """The nearest comes first. There are none outside a repository."""
    parents = []
    while not workspace.exists(os.path.join(folder, ".git")):
        parent = os.path.dirname(folder)
        if parent == folder:
            return []
        parents.append(parent)
        folder = parent
    return parents


def _gitignore_in(folder: str, workspace: Workspace) -> tuple[_GitIgnore, ...]:
    try:
        source = workspace.read(os.path.join(folder, ".gitignore"))
    except InputError:
        return ()
    return (_GitIgnore(folder=os.path.join(folder, ""), patterns=patterns(source.text.splitlines())),)


def _is_ignored(path: str, ignores: tuple[_GitIgnore, ...]) -> bool:
    """The innermost .gitignore that has a line for the path decides."""
    for gitignore in reversed(ignores):
        verdict = gitignore.patterns.check_file(path.removeprefix(gitignore.folder)).include
        if verdict is not None:
            return verdict
    return False
