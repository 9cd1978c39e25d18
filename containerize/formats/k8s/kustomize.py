"""A Kustomize overlay, built by Kustomize itself once all that it refers to is known to be local."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import PurePath

from containerize.engine.renderers import kustomize_build
from containerize.errors import EngineError
from containerize.formats.k8s import KUSTOMIZATION_FILES
from containerize.formats.k8s.kustomize_places import OverlayPlaces
from containerize.formats.k8s.places import embedded_documents, relocate
from containerize.formats.k8s.sources import NO_GPUS, Rendered, Sources, documents_of, start_of
from containerize.formats.k8s.values import first_line
from containerize.model.source import Source
from containerize.model.spec import Skipped
from containerize.model.tuples import NamedTuple
from containerize.syntax.yaml import Node
from containerize.workspace import Workspace

# Kustomize reads its keys in any letter case, so these are in lower case.
_FOLDER_KEYS = ("resources", "bases", "components")
_INLINE_KEY = "patchesstrategicmerge"  # each item is a path, or a patch itself
_FILE_KEYS = ("crds", "configurations", _INLINE_KEY)
_PATCH_KEYS = ("patches", "patchesjson6902", "replacements", "openapi")
_GENERATOR_KEYS = ("configmapgenerator", "secretgenerator")
_PLUGIN_KEYS = ("generators", "transformers", "validators", "helmcharts", "helmchartinflationgenerator")
_CHANGES_NO_POD = ("apiversion", "kind", "metadata", "namespace", "resources")
_REMOTE = re.compile(r"(?i)[:@?]|^github\.com")
_RENDER_IT_YOURSELF = "pipe kustomize build to containerize validate -"


def render(source: Source, workspace: Workspace) -> Rendered:
    if any(document["kind"].text == "Component" for document in documents_of(source)):
        return Rendered([], skip=Skipped("it is checked with the overlays that use it"))
    overlay = _Overlay(source, workspace)
    sources = overlay.sources
    place = start_of(source)
    if not sources.speaks_of_gpus:
        return Rendered([], skip=NO_GPUS)
    if sources.is_full:
        sources.note_too_many(at=place)
    if sources.notes:
        return sources.passed_over()
    overlay.stand_in_for_missing_files()
    try:
        output = kustomize_build(sources.files, folder=overlay.name_of(overlay.folder))
    except EngineError as error:
        sources.note(f"the overlay was not built: {error.message}", at=place, help=error.help)
        return sources.passed_over()
    documents = documents_of(Source(source.path, output))
    places = OverlayPlaces(overlay.documents)
    for document in documents:
        relocate(document, places.locator(document), place)
    only_lists = Skipped("it only lists files, which are checked by themselves")
    return Rendered(
        documents,
        notes=tuple(sources.notes),
        skip_unless_named=only_lists if overlay.only_lists_files else None,
    )


def is_listed(manifest: Source, workspace: Workspace) -> bool:
    """Whether a kustomization in the manifest's folder, or above it in the project, refers to it."""
    path = workspace.real_path(manifest.path)
    sources = Sources(manifest.folder, workspace)
    for folder in PurePath(path).parents:
        for name in KUSTOMIZATION_FILES:
            file = os.path.join(folder, name)
            if not sources.holds(file) or not workspace.is_file(file):
                continue
            fields = (field for root in documents_of(sources.add(file, file)) for field in _fields(root))
            parts = ((key, value) for key, value in fields if key not in _GENERATOR_KEYS)  # those stay text
            listed = (written for key, value in parts for _, written in _references(key, value))
            if any(_path_of(written, str(folder)) == path for written in listed):
                return True
    return False


class _MissingInput(NamedTuple):
    """A file from which a ConfigMap or a Secret is made. Those with secrets are seldom committed."""

    reference: Node
    path: str
    generator: str  # its name


class _Overlay:
    """All that a kustomization refers to. A note in `sources` means that it must not be built."""

    def __init__(self, kustomization: Source, workspace: Workspace) -> None:
        self.folder = os.path.dirname(kustomization.path) or os.curdir
        self.sources = Sources(self.folder, workspace)
        self.documents: list[Node] = []  # of resources and patches; later ones are applied to earlier ones
        self.only_lists_files = True
        self._workspace = workspace
        self._missing: list[_MissingInput] = []
        self._replacing_keys: dict[str, set[str]] = {}  # by the generator that they are taken from
        self.sources.files[self.name_of(kustomization.path)] = kustomization
        self._add_kustomization(kustomization)

    def name_of(self, path: str) -> str:
        """In the copy, which has the project's own layout."""
        top = self._workspace.real_path(self.folder)
        return os.path.relpath(os.path.join(top, os.path.relpath(path, self.folder)), self.sources.root)

    def stand_in_for_missing_files(self) -> None:
        """Each gets the keys that replacements take from it, with values that are read as unknown."""
        for missing in self._missing:
            keys = sorted(self._replacing_keys.get(missing.generator, ()))
            text = "".join(f"{key}=${{{key}}}\n" for key in keys)
            self.sources.files[self.name_of(missing.path)] = text.encode()
            message = f"the overlay was checked without {os.path.basename(missing.path)}, which is missing"
            self.sources.note(
                message, at=missing.reference.span, help="create it, to have its values checked"
            )

    def _add_kustomization(self, source: Source) -> None:
        folder = os.path.dirname(source.path)
        documents = documents_of(source)
        if len(documents) != 1:
            message = "the overlay was not built: this file is not one YAML document"
            self.sources.note(message, at=start_of(source), help="check it with kustomize build")
            return
        fields = list(_fields(documents[0]))
        self.only_lists_files = self.only_lists_files and all(key in _CHANGES_NO_POD for key, _ in fields)
        for key, value in sorted(fields, key=lambda field: field[0] not in _FOLDER_KEYS):
            if key in _PLUGIN_KEYS and value.items:
                message = f"the overlay was not built: its {key} may run programs or fetch files"
                self.sources.note(message, at=first_line(value.span), help=_RENDER_IT_YOURSELF)
            for reference, path in _references(key, value):
                self._add(reference, path, folder)
            for patch in _inline_patches(key, value):
                self.documents += embedded_documents(patch)
            if key in _GENERATOR_KEYS:
                self._missing += self._missing_inputs(key, value, folder)
            elif key == "replacements":
                self._add_replacing_keys(value)

    def _missing_inputs(self, key: str, generators: Node, folder: str) -> Iterator[_MissingInput]:
        for generator in generators.items:
            for reference, written in _references(key, generator):
                path = _path_of(written, folder)
                if not self._workspace.exists(path):
                    yield _MissingInput(reference, path=path, generator=generator["name"].text or "")

    def _add_replacing_keys(self, replacements: Node) -> None:
        for source in (item["source"] for item in replacements.items):
            if taken := re.fullmatch(r"data\.(\w+)", source["fieldPath"].text or ""):
                self._replacing_keys.setdefault(source["name"].text or "", set()).add(taken[1])

    def _add(self, reference: Node, written: str, folder: str) -> None:
        sources = self.sources
        path = _path_of(written, folder)
        if _REMOTE.search(written):
            message = "the overlay was not built: this refers to a remote source"
            sources.note(message, at=reference.span, help=_RENDER_IT_YOURSELF)
        elif os.path.isabs(written) or not sources.holds(path) or self.name_of(path).startswith(os.pardir):
            sources.note_outside(written, at=reference.span)
        elif self._workspace.is_folder(path):
            self.only_lists_files = False
            self._add_folder(path)
        elif self._workspace.is_file(path) and self.name_of(path) not in sources.files:
            self.documents += documents_of(sources.add(self.name_of(path), path))

    def _add_folder(self, folder: str) -> None:
        for name in KUSTOMIZATION_FILES:
            path = os.path.join(folder, name)
            is_new = self.name_of(path) not in self.sources.files and not self.sources.is_full
            if is_new and self._workspace.is_file(path) and self.sources.holds(path):
                if source := self.sources.add(self.name_of(path), path):
                    self._add_kustomization(source)
                else:  # what it refers to is not known
                    del self.sources.files[self.name_of(path)]


def _path_of(written: str, folder: str) -> str:
    return os.path.normpath(os.path.join(folder, written.replace("\0", "")))


def _fields(node: Node) -> Iterator[tuple[str, Node]]:
    return ((key.casefold(), pair.value) for key, pair in node.entries.items())


def _members(node: Node, *keys: str) -> Iterator[Node]:
    """The strings that these keys of a table hold, alone or in a list."""
    for key, value in _fields(node):
        if key in keys:
            yield from (each for each in value.items or [value] if each.text)


def _is_inline(node: Node) -> bool:
    return any(document.entries for document in embedded_documents(node))


def _references(key: str, value: Node) -> Iterator[tuple[Node, str]]:
    """Each node that names a file or folder, with that path."""
    for item in value.items or [value]:
        if key in _GENERATOR_KEYS:
            for node in _members(item, "files", "envs", "env"):
                yield node, (node.text or "").split("=", 1)[-1]  # as in KEY=path
        elif key in _PATCH_KEYS and item.entries:
            yield from ((node, node.text or "") for node in _members(item, "path"))
        elif item.text and (key in _FOLDER_KEYS or key in _FILE_KEYS or key in _PATCH_KEYS):
            may_be_inline = key == _INLINE_KEY
            if not (may_be_inline and _is_inline(item)):
                yield item, item.text


def _inline_patches(key: str, value: Node) -> Iterator[Node]:
    for item in value.items:
        if key in _PATCH_KEYS:
            yield from _members(item, "patch")
        elif key == _INLINE_KEY and _is_inline(item):
            yield item
