""".containerize.yaml: what to leave out, and which profile goes with which path."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from containerize.errors import UsageError
from containerize.files import STDIN
from containerize.model.tuples import NamedTuple
from containerize.validate.check import Options
from containerize.workspace import Workspace

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

    from containerize.catalog.fields import Field

FILE_NAME = ".containerize.yaml"
FORMAT_VERSION = 1

_OPTION_KEYS = ("profile", "target", "ignore")

Loaded = TypeVar("Loaded")


class Section(NamedTuple):
    paths: GitIgnoreSpec | None  # None is every path
    options: Options
    profile_reference: str | None = None  # what loads its profile again from the current folder


class SettingsFile(NamedTuple):
    folder: str
    exclude: GitIgnoreSpec
    sections: tuple[Section, ...]  # later ones override earlier ones

    def excludes(self, path: str) -> bool:
        return self.exclude.match_file(os.path.relpath(path, self.folder))

    def options_for(self, path: str, given: Options) -> Options:
        """What the command line gives comes first."""
        for section in self._sections_for(path):
            given = given._replace(
                profile=given.profile or section.options.profile,
                target=given.target or section.options.target,
                ignore=(*given.ignore, *section.options.ignore),
            )
        return given

    def profile_reference_for(self, path: str) -> str | None:
        references = (section.profile_reference for section in self._sections_for(path))
        return next(filter(None, references), None)

    def _sections_for(self, path: str) -> list[Section]:
        """The one that counts most comes first."""
        relative = os.path.relpath(path, self.folder)
        return [
            section
            for section in reversed(self.sections)
            if section.paths is None or section.paths.match_file(relative)
        ]


class SettingsFinder:
    """The nearest settings file at or above a path, within its repository."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._by_folder: dict[str, SettingsFile | None] = {}

    def find(self, path: str) -> SettingsFile | None:
        folder = os.path.dirname(os.path.abspath(path))
        visited = []
        while folder not in self._by_folder:
            visited.append(folder)
            file = os.path.join(folder, FILE_NAME)
            parent = os.path.dirname(folder)
            if self._workspace.is_file(file):
                self._by_folder[folder] = load_settings(os.path.relpath(file), self._workspace)
            elif self._workspace.exists(os.path.join(folder, ".git")) or parent == folder:
                self._by_folder[folder] = None
            else:
                folder = parent
        found = self._by_folder[folder]
        self._by_folder.update(dict.fromkeys(visited, found))
        return found


def load_settings(path: str, workspace: Workspace) -> SettingsFile:
    # Most runs have no settings file.
    from containerize.catalog.fields import read_document
    from containerize.validate.discover import patterns

    folder = os.path.dirname(path) or os.curdir
    keys = ("version", "exclude", "paths", *_OPTION_KEYS)
    root = read_document(workspace.read(path), "the settings file", keys, None)
    version = root["version"].integer(least=1) or FORMAT_VERSION
    if version > FORMAT_VERSION:
        raise root["version"].error("this file is for a later release", "upgrade containerize")
    sections = [_section(root, None, folder, workspace)]
    for field in root["paths"].items():
        match = field.only(("match", *_OPTION_KEYS)).need("match")
        sections.append(_section(field, patterns(match.strings()), folder, workspace))
    return SettingsFile(folder=folder, exclude=patterns(root["exclude"].strings()), sections=tuple(sections))


def _section(field: Field, paths: GitIgnoreSpec | None, folder: str, workspace: Workspace) -> Section:
    return Section(
        paths=paths,
        options=_options(field, folder, workspace),
        profile_reference=_reference(field["profile"], folder, workspace) if field["profile"] else None,
    )


def _reference(field: Field, folder: str, workspace: Workspace) -> str:
    """A file beside the settings comes before a built-in name. Standard input is never read."""
    name = field.string()
    beside = os.path.join(folder, name)
    return beside if workspace.is_file(beside) or name == STDIN else name


def _options(section: Field, folder: str, workspace: Workspace) -> Options:
    from containerize.catalog.profiles import load_profile
    from containerize.catalog.targets import load_target
    from containerize.rules.catalog import all_rules

    def load(key: str, loader: Callable[[str], Loaded]) -> Loaded | None:
        field = section[key]
        if not field:
            return None
        try:
            return loader(_reference(field, folder, workspace))
        except UsageError as error:
            raise field.error(error.message, error.help) from None

    rule_ids = [rule.id for rule in all_rules()] if section["ignore"] else []
    return Options(
        profile=load("profile", load_profile),
        target=load("target", load_target),
        ignore=tuple(item.choice(rule_ids) or "" for item in section["ignore"].items()),
    )
