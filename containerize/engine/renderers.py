"""Run `helm template` and `kustomize build` on a scratch copy of files that the caller has vetted."""

from __future__ import annotations

import os
import shutil
import tarfile
import tempfile
from collections.abc import Callable, Mapping, Sequence

from containerize.engine.client import call
from containerize.errors import EngineError
from containerize.model.source import Source
from containerize.model.units import MIB

SECONDS = 20
RELEASE = "release"

_MOST_PACKED_BYTES = 20 * MIB  # of one packed chart, once unpacked
_START_CHARS = 150
_END_CHARS = 250

Content = Source | bytes | str  # a string is the path of a file to take as it is
Files = Mapping[str, Content]  # by path in the copy


def unpack_chart(path: str) -> dict[str, bytes]:
    """The plain files of a packed chart, by name. There are none if it is broken or too large."""
    files = {}
    size = 0
    try:
        with tarfile.open(path, "r|gz") as archive:
            for member in archive:
                size += member.size + tarfile.BLOCKSIZE
                if size > _MOST_PACKED_BYTES:
                    return {}
                stays_inside = not {"", os.pardir} & set(member.name.replace("\\", "/").split("/"))
                if member.isfile() and stays_inside and (file := archive.extractfile(member)):
                    files[member.name] = file.read()
    except (OSError, tarfile.TarError, EOFError):
        return {}
    return files


def helm_template(files: Files, *, chart: str, values: Sequence[str], turned_on: Sequence[str] = ()) -> str:
    """Raises EngineError. Helm asks no cluster and fetches nothing for a chart that is a folder."""

    def arguments(top: str) -> list[str]:
        options = [f"--values={os.path.join(top, name)}" for name in values]
        options += [f"--set={name}=true" for name in turned_on]
        return ["template", RELEASE, os.path.join(top, chart), "--skip-tests", *options]

    return _render("helm", files, arguments)


def kustomize_build(files: Files, *, folder: str) -> str:
    """Raises EngineError. Plugins, functions and Helm stay off, as they are unless an option asks."""
    return _render("kustomize", files, lambda top: ["build", os.path.join(top, folder)])


def _render(name: str, files: Files, arguments: Callable[[str], list[str]]) -> str:
    program = shutil.which(name)
    if program is None:
        raise EngineError(f"{name} is not installed", f"install {name}, and put it on PATH")
    with tempfile.TemporaryDirectory(prefix="containerize-") as scratch:
        top = os.path.join(os.path.realpath(scratch), "files")
        _copy(files, top)
        # With no PATH it can start nothing else, such as git. Nor does it get the user's plugins or cluster.
        nothing = os.path.join(scratch, "nothing")
        env = {"PATH": "", "HELM_PLUGINS": nothing, "KUBECONFIG": nothing, "HELM_NAMESPACE": "default"}
        try:
            reply = call([program, *arguments(top)], env=env, seconds=SECONDS)
        except EngineError as error:
            raise EngineError(error.message, f"render it with {name}, and check the result") from None
    if reply.code:
        said = _complaint(reply.errors.replace(top + os.sep, ""))
        remedy = f"render it with {name} as you deploy it, and pipe that to containerize validate -"
        raise EngineError(f"{name} says: {said}", remedy)
    return reply.output


def _copy(files: Files, top: str) -> None:
    try:
        for name, content in files.items():
            path = os.path.join(top, name)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            if isinstance(content, str):
                shutil.copyfile(content, path)
                continue
            with open(path, "wb") as file:
                file.write(content if isinstance(content, bytes) else content.text.encode(errors="replace"))
    except OSError as error:
        remedy = "check that its files can be read, and that TMPDIR has room"
        raise EngineError(f"its files cannot be copied: {error.strerror}", remedy) from None


def _complaint(errors: str) -> str:
    """Warnings may come before the error, and advice on --debug after it."""
    said = errors.partition("Error: ")[2] or errors
    # Kustomize first names each base on its way to the one that failed.
    said = said.rpartition("recursed accumulation of path ")[2]
    said = " ".join(said.partition("\n\n")[0].split())
    if len(said) <= _START_CHARS + _END_CHARS:
        return said
    # Helm names the template first, then each include on its way, and the cause last.
    return f"{said[:_START_CHARS]} ... {said[-_END_CHARS:]}"
