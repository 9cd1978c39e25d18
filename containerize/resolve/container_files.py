"""The project's file that a container sees at a path: through a ConfigMap, a mount or COPY."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator

from containerize.knowledge.container_file import ContainerFile, inline_file
from containerize.knowledge.image_names import is_published
from containerize.knowledge.prose import PAGES
from containerize.model.evidence import Followed, Gap
from containerize.model.source import Source, Span, Word
from containerize.model.stage import Stage
from containerize.model.tuples import NamedTuple
from containerize.model.workload import Mount, Workload
from containerize.resolve.host_paths import host_folders
from containerize.resolve.leads import may_be_given_code
from containerize.resolve.namesakes import find_namesake
from containerize.resolve.own_image import OwnImage, mentions_project
from containerize.resolve.project import MOST_CHARS, Project
from containerize.resolve.written_files import written_file

# Only such a file is taken for the project's own because its name fits.
_GUESSED_SUFFIXES = (".py", ".sh", ".yaml", ".yml", ".json", ".toml")
_PACKAGE_FILES = frozenset(("pyproject.toml", "setup.py", "requirements.txt", "environment.yml"))


class _Candidate(NamedTuple):
    path: str  # on the host
    certain: bool
    through: Span | None = None  # the mount or the build


class ContainerFiles:
    """It keeps the files that it gave out, and those that it would not read."""

    def __init__(
        self, workload: Workload, project: Project, own: OwnImage | None, stage: Stage | None
    ) -> None:
        self.project = project
        self.followed: dict[Source, Followed] = {}
        self.gaps: list[Gap] = []
        self._workload = workload
        self.own = own
        self.stage = stage
        self._binds = {mount: self._folders_of(mount) for mount in workload.mounts if mount.kind == "bind"}
        self._mounts = {
            posixpath.join(posixpath.normpath(mount.target), ""): mount
            for mount in workload.mounts
            if posixpath.isabs(mount.target)
        }

    def read(self, path: str, role: str) -> ContainerFile | None:
        """`role` says in the trail what the file is."""
        return self._read(path, role, self._candidates(path))

    def read_exactly(self, path: str, role: str) -> ContainerFile | None:
        """No file is taken for this one only because its name fits."""
        return self._read(path, role, (each for each in self._candidates(path) if each.certain))

    def read_namesake(self, path: str, role: str) -> ContainerFile | None:
        """The last resort for a script. Another project's image has its own."""
        if (self._has_published_image() and not self._workload.mounts) or not self._is_the_projects_spec():
            return None
        namesake = find_namesake(path, self.project)
        source = self.project.read(namesake) if namesake else None
        if source is None:
            return None
        self.add_to_trail(source, role, certain=False)
        return ContainerFile(source)

    def note_unread(self, host_path: str | None, place: Span | None) -> None:
        """Say why a file that the spec names was not read, if it is there."""
        if host_path and (gap := self._why_not_read(_Candidate(host_path, certain=True, through=place))):
            self.gaps.append(gap)

    def _read(self, path: str, role: str, candidates: Iterator[_Candidate]) -> ContainerFile | None:
        if content := self._workload.inline_files.get(path):
            return inline_file(path, content)
        if self.stage and not self._mount_over(path) and (content := written_file(self.stage, path)):
            return inline_file(path, content)
        for candidate in candidates:
            if source := self.project.read(candidate.path):
                self.add_to_trail(source, role, certain=candidate.certain)
                return ContainerFile(source)
            if candidate.certain and (gap := self._why_not_read(candidate)):
                self.gaps.append(gap)
                return None
        return self._in_local_image(path, role)

    def host_folder(self, path: str) -> str | None:
        folders = (candidate.path for candidate in self._candidates(path))
        return next(filter(self.project.is_folder, folders), None)

    def code_folders(self) -> list[str]:
        """The project's folders that are in the container, as far as can be seen."""
        folders = [self._widest(candidates) for candidates in self._binds.values() if candidates]
        if self.own and self.own.build.context:
            folders.append(self.own.build.context)
        if (image := self._workload.image) and not self._has_published_image():
            above = self.project.upwards(self.project.folder)
            folders += [folder for folder in above if mentions_project(image, folder, self.project)]
        return [folder for folder in dict.fromkeys(folders) if self.project.is_folder(folder)]

    def mounts_the_project(self) -> bool:
        above = self.project.upwards(self.project.folder)
        mounted = (folder for candidates in self._binds.values() for folder in candidates)
        return any(folder in above or self._holds_code(folder) for folder in mounted)

    def likely_code_folder(self) -> str | None:
        """What a package's own scripts and pages start on a user's machine is mostly meant to run it."""
        workload = self._workload
        if not may_be_given_code(workload) or not workload.span or not self._is_the_projects_spec():
            return None
        if workload.span.in_file.source.path.endswith(PAGES) and self._only_borrows_an_image():
            return None
        above = self.project.upwards(self.project.folder)
        packages = (each for each in above if self.project.has_any(each, _PACKAGE_FILES))
        return next(packages, above[-1] if above else None)

    def _is_the_projects_spec(self) -> bool:
        """Standard input and a running container are none of its files."""
        place = self._workload.span
        return place is not None and self.project.workspace.is_file(place.source.path)

    def _only_borrows_an_image(self) -> bool:
        """It is another project's, and nothing is brought into it."""
        owner, _, name = (self._workload.image_name or "").rpartition("/")
        if not owner or self.own or self._binds or self._has_published_image():
            return False
        return not mentions_project(
            Word(f"{owner.rpartition('/')[2]}-{name}"), self.project.root, self.project
        )

    def add_to_trail(self, source: Source, role: str, *, certain: bool) -> None:
        self.followed.setdefault(source, Followed(source, role=role, certain=certain))

    def _widest(self, candidates: list[str]) -> str:
        """A script in docker/ that mounts $PWD is started from the folder that holds the code."""
        with_code = next(filter(self._holds_code, candidates), None)
        return with_code or next(filter(self.project.is_folder, reversed(candidates)), candidates[0])

    def _holds_code(self, folder: str) -> bool:
        return any(name.endswith((".py", ".toml")) or name == ".git" for name in self.project.listing(folder))

    def _has_published_image(self) -> bool:
        return is_published(self._workload.image_name or "")

    def _folders_of(self, mount: Mount) -> list[str]:
        """A script that mounts $PWD may also be started from a folder above its own."""
        if mount.local_path and not any(sign in mount.source for sign in "$`"):
            return [mount.local_path]
        return host_folders(mount.source, self.project.folder, self.project)

    def _candidates(self, path: str) -> Iterator[_Candidate]:
        mount = self._mount_over(path)
        # A mount hides what the image has there. Its source may be a folder of someone else's machine.
        if mount and any(map(self.project.workspace.exists, self._binds.get(mount, ()))):
            below = posixpath.relpath(path, mount.target)
            for position, folder in enumerate(self._binds[mount]):
                yield _Candidate(_join(folder, below), certain=position == 0, through=mount.span)
            return
        if self.own and self.stage and self.own.build.context and not mount:
            build = self.own.build
            for source in self.stage.sources_of(path):
                yield _Candidate(_join(build.context or "", source), self.own.certain, through=build.span)
        if path.endswith(_GUESSED_SUFFIXES):
            for guess in self._guesses(path):
                yield _Candidate(guess, certain=False)

    def _guesses(self, path: str) -> Iterator[str]:
        """The image may have the project from a clone or an install, or the working folder is unknown."""
        folders = []
        if not posixpath.isabs(path):
            folders += [folder for candidates in self._binds.values() for folder in candidates]
        if self.own and self.own.build.context:
            folders.append(self.own.build.context)
        may_be_mounted = self._mount_over(path) or (self._binds and not posixpath.isabs(path))
        if self.own or may_be_mounted or not self._has_published_image():
            folders += self.project.upwards(self.project.folder)
        parts = [part for part in path.split("/") if part not in ("", "..")]
        # /app/train.py may be the project's train.py, but hardly /opt/tool/examples/train.py.
        most_dropped = min(max(len(parts) - 2, 2), len(parts) - 1)
        for dropped in range(most_dropped + 1):
            for folder in folders:
                yield _join(folder, "/".join(parts[dropped:]))

    def _mount_over(self, path: str) -> Mount | None:
        """The innermost one."""
        holder = max(
            (folder for folder in self._mounts if f"{path}/".startswith(folder)), key=len, default=""
        )
        return self._mounts.get(holder)

    def _why_not_read(self, candidate: _Candidate) -> Gap | None:
        name = os.path.basename(candidate.path)
        if not self.project.workspace.is_file(candidate.path):
            return None
        if not self.project.holds(candidate.path):
            remedy = "check a folder that holds both, or bring the file into the project"
            return Gap(candidate.through, f"{name} lies outside the project", remedy)
        if name.endswith(_GUESSED_SUFFIXES) or "dockerfile" in name.lower():
            reason = f"{name} is not readable text of at most {MOST_CHARS:,} characters"
            return Gap(candidate.through, reason, "check its mode and size")
        return None

    def _in_local_image(self, path: str, role: str) -> ContainerFile | None:
        image = self._workload.image
        if not image or self.own or self._mount_over(path) or not posixpath.isabs(path):
            return None
        source = self.project.workspace.image_file(image.text, path)
        if source is None:
            return None
        self.add_to_trail(source, role, certain=True)
        return ContainerFile(source)


def _join(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))
