"""Paths in a spec that name the user's own files."""

from __future__ import annotations

import contextlib
import os

from containerize.errors import InputError
from containerize.model.workload import Mount
from containerize.syntax.patterns import pattern, rare
from containerize.workspace import Workspace

_HERE = rare(r"^(?:\$\{?(?:PWD|CURDIR)\}?|\$\((?:shell )?pwd(?: -P)?\)|`pwd`)(?=/|$)", marks=("$", "`"))
_HOME = rare(r"^\$\{?HOME\}?(?=/|$)", marks=("HOME",))
_UNKNOWN_FOLDER = pattern(r"^(?!\$\{?HOME\b)(?:[$`].*[)}`]|\$\w+)/")
_NOT_LOCAL = pattern(r"[$`]|://|^git@|^-?$")


def local_path(text: str, folder: str, workspace: Workspace) -> str | None:
    """`folder` holds the spec, and we take it to be run from there. None for a URL or an unknown path."""
    text = _HOME.sub("~", _HERE.sub(".", text))
    return None if _NOT_LOCAL.search(text) else workspace.resolve_path(folder, text)


def located(mount: Mount, folder: str, workspace: Workspace) -> Mount:
    if mount.kind != "bind":
        return mount
    return mount._replace(local_path=local_path(mount.source, folder, workspace))


def text_of_named_file(path: str, folder: str, workspace: Workspace) -> str | None:
    """Of a file that a script in `folder` names, as `$(dirname "$0")/common.sh`. None outside the project."""
    below = _UNKNOWN_FOLDER.sub("", path)
    if _NOT_LOCAL.search(below) or below.startswith(("/", "~")):
        return None
    root = workspace.project_root(folder)
    inside = os.path.join(workspace.real_path(root), "")
    for start in (folder, root):
        found = workspace.resolve_path(start, below)
        if workspace.is_file(found) and workspace.real_path(found).startswith(inside):
            with contextlib.suppress(InputError):
                return workspace.read(found).text
    return None
