"""Changes to a Compose service, as splices of the file that has the last word on the setting."""

from __future__ import annotations

from typing import Any, cast

from containerize.errors import EditError
from containerize.formats.compose.gpus import RESERVATIONS
from containerize.formats.compose.project import ComposeService
from containerize.formats.compose.settings import ServiceSettings
from containerize.formats.daemon import clean_path, raised_hard_limit, swap_for
from containerize.formats.edits import TextEdit, combined
from containerize.formats.yaml_edits import patch_edit
from containerize.model import changes
from containerize.model.names import SHM_PATH
from containerize.model.source import Splice
from containerize.model.workload import Workload
from containerize.syntax.patterns import rare
from containerize.syntax.sizes import docker_size
from containerize.syntax.yaml import ABSENT, Node
from containerize.syntax.yaml_edit import DELETE, Items, at_path

_VARIABLE_WITH_DEFAULT = rare(r"\A(\$\{\w+:?-)([^${}]+)\}\Z", marks=("${",))
_LIMITS = ("deploy", "resources", "limits")
_DEVICES = (*RESERVATIONS, "devices")


def edit(workload: Workload, change: changes.Change, attempt: int) -> TextEdit:
    editor = _Editor(cast("ComposeService", workload.origin), isolate=attempt > 0)
    match change:
        case changes.SetShm(size):
            return editor.set_shm(docker_size(size))
        case changes.SetMemory(size):
            return editor.set_memory(size)
        case changes.SetLimit("pids", value):
            return editor.set_twins((*_LIMITS, "pids"), ("pids_limit",), value)
        case changes.SetLimit(name, value):
            return editor.set_ulimit(name, value)
        case changes.SetGpus(number):
            return editor.set_gpus(number)
        case changes.AddDriverCapability(name):
            return editor.patch_request({"capabilities": Items({}, (name,))})
        case changes.SetEnv(name, value):
            return editor.set_entry("environment", name, value and _escape(value))
        case changes.SetLabel(name, value):
            return editor.set_entry("labels", name, _escape(value))
        case changes.UseHostNetwork():
            return editor.set((), {"network_mode": "host", "ports": DELETE, "networks": DELETE})
        case changes.SetImage(image):
            return editor.set(("image",), image)
        case changes.SetCommand(argv):
            return editor.set((), {"command": [*map(_escape, argv)], "entrypoint": DELETE})
    raise EditError("this change does not apply to a Compose service")


def _escape(text: str) -> str:
    return text.replace("$", "$$")


class _Editor:
    def __init__(self, service: ComposeService, isolate: bool) -> None:
        self._settings = ServiceSettings(service)
        self._own = [layer for layer in service.layers if not layer.inherited]
        self._isolate = isolate

    def existing(self, *paths: tuple[str, ...]) -> tuple[str, ...]:
        return next((path for path in paths if self._settings.nodes(*path)), paths[-1])

    def current(self, path: tuple[str, ...]) -> Node:
        """The node that an edit at `path` would change."""
        return next((node for layer in reversed(self._own) if (node := layer.node.at(*path))), ABSENT)

    def set(self, path: tuple[str, ...], patch: Any) -> TextEdit:
        layer = next((layer for layer in reversed(self._own) if layer.node.at(*path)), self._own[0])
        node = self.current(path)
        word = self._settings.last(*path) if path else None
        default = _VARIABLE_WITH_DEFAULT.search(node.text or "")
        at = ("services", layer.name, *path)
        if not (default and word and word.text == default[2] and isinstance(patch, (str, int))):
            return patch_edit(layer.root, at_path(at, patch), self._isolate)
        # `${SIZE:-64m}` keeps its variable.
        edit = patch_edit(layer.root, at_path(at, f"{default[1]}{patch}}}"), self._isolate)
        place = node.span.find(default[0])
        if place and not self._isolate and not node.alias:
            value = place._replace(start=place.start + len(default[1]), end=place.end - 1)
            return edit._replace(splices=(Splice(value, str(patch)),))
        return edit

    def set_twins(self, new: tuple[str, ...], old: tuple[str, ...], value: str | int) -> TextEdit:
        """A limit with two spellings. Compose refuses a file in which they differ."""
        paths = [path for path in (new, old) if self._settings.nodes(*path)] or [old]
        return combined(*(self.set(path, value) for path in paths))

    def set_ulimit(self, name: str, value: int) -> TextEdit:
        path = ("ulimits", name)
        hard = self._settings.last(*path, "hard")
        if not hard and not self.current(path).entries:
            return self.set(path, value)
        return self.set(path, {"soft": value, "hard": raised_hard_limit(hard.text if hard else "", value)})

    def set_memory(self, size: int) -> TextEdit:
        last = self._settings.last
        swap = swap_for(size, last(*_LIMITS, "memory") or last("mem_limit"), last("memswap_limit"))
        edit = self.set_twins((*_LIMITS, "memory"), ("mem_limit",), docker_size(size))
        return combined(edit, self.set(("memswap_limit",), docker_size(swap))) if swap else edit

    def set_shm(self, size: str) -> TextEdit:
        tmpfs = self.current(("tmpfs",))
        for index, item in enumerate(tmpfs.items or [tmpfs]):
            target, _, options = (item.text or "").partition(":")
            if clean_path(target) == SHM_PATH:
                kept = [option for option in options.split(",") if option and not option.startswith("size=")]
                text = f"{target}:{','.join([*kept, f'size={size}'])}"
                return self.set(("tmpfs",), Items({index: text}) if tmpfs.items else text)
        for index, item in enumerate(self.current(("volumes",)).items):
            if item["type"].text == "tmpfs" and clean_path(item["target"].text or "") == SHM_PATH:
                return self.set(("volumes",), Items({index: {"tmpfs": {"size": size}}}))
        ipc = self._settings.last("ipc")
        if ipc and ipc.text == "none" and not tmpfs.text:  # Docker then mounts no /dev/shm of its own
            return self.set(("tmpfs",), Items({}, (f"{SHM_PATH}:size={size}",)))
        return self.set(("shm_size",), size)

    def patch_request(self, patch: dict[str, Any]) -> TextEdit:
        path = self.existing(("gpus",), _DEVICES)
        requests = self.current(path).items
        if not requests:
            raise EditError("its GPU request is inherited", "change it where it is written")
        return self.set(path, Items({len(requests) - 1: patch}))

    def set_gpus(self, number: int | str) -> TextEdit:
        if self._settings.nodes("gpus") or self._settings.nodes(*_DEVICES):
            return self.patch_request({"count": number, "device_ids": DELETE})
        return self.set(_DEVICES, [{"driver": "nvidia", "count": number, "capabilities": ["gpu"]}])

    def set_entry(self, key: str, name: str, value: str | None) -> TextEdit:
        """In a setting that is either a mapping or a list of NAME=VALUE."""
        env = self.current((key,))
        if not env.items:
            return self.set((key,), {name: DELETE if value is None else value})
        entry = DELETE if value is None else f"{name}={value}"
        found = {i: entry for i, item in enumerate(env.items) if (item.text or "").partition("=")[0] == name}
        return self.set((key,), Items(found, () if found or value is None else (entry,)))
