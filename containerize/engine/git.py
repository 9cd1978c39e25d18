"""Ask Git which files it tracks."""

from __future__ import annotations

from containerize.engine.client import call
from containerize.errors import EngineError

_SECONDS = 20


def tracked_though_ignored(root: str) -> list[str]:
    """The files that a repository tracks although a .gitignore matches them, relative to its top.

    There are none if Git is not installed, or does not read the repository.
    """
    # A repository's config can name a program that watches its files, and a remote to fetch objects from.
    git = ["git", "-C", root, "-c", "core.fsmonitor="]
    listing = ["ls-files", "-z", "--cached", "--ignored", "--exclude-per-directory=.gitignore"]
    try:
        reply = call([*git, *listing], env={"GIT_ALLOW_PROTOCOL": ""}, seconds=_SECONDS)
    except EngineError:
        return []
    return reply.output.split("\0")[:-1]
