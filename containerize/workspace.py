"""All that lies outside a spec's own text: other files, unsaved edits, the environment and images.

Readers and resolvers ask a Workspace, and never the machine, so a caller decides what they may see.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, TypeVar, cast

from containerize.files import STDIN, read_source
from containerize.model.source import Source
from containerize.model.workload import EMPTY

if TYPE_CHECKING:
    from containerize.model.image import Image

Result = TypeVar("Result")


class Workspace:
    """`unsaved` holds texts to use in place of what is on disk, by path.

    `runs_here` says that a script is about to be run on this machine. Its variables then have this
    machine's values, where otherwise they are unknown. Without `find_image`, no engine is ever asked.
    """

    def __init__(
        self,
        *,
        unsaved: Mapping[str, Source] = EMPTY,
        environment: Mapping[str, str] = os.environ,
        runs_here: bool = False,
        find_image: Callable[[str], Image | None] | None = None,
        read_image_file: Callable[[str, str], str | None] | None = None,
    ) -> None:
        self.environment = environment
        self.runs_here = runs_here
        self.paths_read: dict[str, None] = {}  # in order
        self._unsaved = {os.path.normpath(path): source for path, source in unsaved.items()}
        self._find_image = find_image
        self._read_image_file = read_image_file
        self._images: dict[str, Image | None] = {}
        self._results: dict[Hashable, object] = {}
        self._projects: list[str] = []

    def with_unsaved(self, sources: Mapping[str, Source]) -> Workspace:
        """A view with more unsaved texts. What it reads is recorded here too."""
        view = Workspace(
            unsaved={**self._unsaved, **sources},
            environment=self.environment,
            runs_here=self.runs_here,
            find_image=self._find_image,
            read_image_file=self._read_image_file,
        )
        view.paths_read = self.paths_read
        view._images = self._images
        view._results = self._results
        view._projects = self._projects
        return view

    def read(self, path: str) -> Source:
        """Raises InputError."""
        source = self._unsaved.get(os.path.normpath(path)) or read_source(path)
        self.paths_read[path] = None
        return source

    def exists(self, path: str) -> bool:
        return os.path.normpath(path) in self._unsaved or os.path.exists(path)

    def is_file(self, path: str) -> bool:
        return os.path.normpath(path) in self._unsaved or os.path.isfile(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def listing(self, folder: str) -> list[str]:
        """The names in a folder, sorted. There are none in a folder that cannot be read."""
        return [entry.name for entry in self.scan(folder) or ()]

    def scan(self, folder: str) -> list[os.DirEntry[str]] | None:
        """A folder's entries by name, which tell links from folders. None if it cannot be read."""
        try:
            return sorted(os.scandir(folder), key=lambda entry: entry.name)
        except (OSError, ValueError):
            return None

    def real_path(self, path: str) -> str:
        """With links followed, so that two names of one file compare equal."""
        folder, name = os.path.split(path)
        if not folder or name in ("", os.curdir, os.pardir) or os.path.islink(path):
            return os.path.realpath(path)
        # A search asks this of every file, and most files share their folders.
        return os.path.join(self.once(("real path", folder), lambda: os.path.realpath(folder)), name)

    def group_of(self, path: str) -> int | None:
        try:
            return os.stat(path).st_gid
        except OSError:
            return None

    def resolve_path(self, folder: str, path: str) -> str:
        """A path that a file in `folder` names. Never `-`, which would be read as standard input."""
        path = os.path.expanduser(path.replace("\0", ""))
        joined = os.path.normpath(os.path.join(folder, path))
        return os.path.join(os.curdir, joined) if joined == STDIN else joined

    def shell_variables(self) -> dict[str, str]:
        """The variables that a script starts with, as far as they are known."""
        if not self.runs_here:
            return {}
        variables = {**self.environment, "PWD": os.getcwd()}
        if hasattr(os, "getuid"):
            variables["UID"] = str(os.getuid())
        return variables

    def command_outputs(self) -> dict[str, str]:
        """What the usual command substitutions print, as far as that is known. Nothing is run."""
        if not self.runs_here:
            return {}
        outputs = {"pwd": os.getcwd(), "pwd -P": os.getcwd(), "nproc": str(os.cpu_count())}
        if hasattr(os, "getuid"):
            outputs["id -u"] = str(os.getuid())
            outputs["id -g"] = str(os.getgid())
        return outputs

    def image(self, name: str) -> Image | None:
        """None where the image is not at hand, or where this workspace may not ask."""
        if self._find_image and name not in self._images:
            self._images[name] = self._find_image(name)
        return self._images.get(name)

    def add_image(self, image: Image) -> None:
        """One that the caller has got from an engine itself, as after a pull."""
        self._images[image.name] = image

    def image_file(self, name: str, path: str) -> Source | None:
        """A text file of an image that is at hand, where this workspace may look into images."""
        read = self._read_image_file
        if read is None or self.image(name) is None:
            return None

        def as_source() -> Source | None:
            text = read(name, path)
            return None if text is None else Source(f"{name}:{path}", text)

        return self.once(("image file", name, path), as_source)

    def once(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """What many specs of one run need, such as a parsed Dockerfile, is worked out for the first."""
        if key not in self._results:
            self._results[key] = compute()
        return cast("Result", self._results[key])

    def add_project(self, folder: str) -> None:
        """A folder that the user named, and that is therefore a project or a part of one."""
        self._projects.append(folder)

    def project_root(self, folder: str) -> str:
        """The top of the repository that holds a folder; with none, the named or the current folder."""
        here = os.path.abspath(folder)
        above = [here]
        while (parent := os.path.dirname(above[-1])) != above[-1]:
            above.append(parent)
        too_wide = (above[-1], os.path.expanduser("~"))
        above = [each for each in above if each not in too_wide]
        repositories = (each for each in above if os.path.exists(os.path.join(each, ".git")))
        named = (each for each in map(os.path.abspath, (*self._projects, os.curdir)) if each in above)
        return next(repositories, None) or next(named, here)
