"""Calls of the Docker SDK for Python, as the `docker run` commands that they amount to. Nothing is run."""

from __future__ import annotations

import ast
import shlex
from collections.abc import Callable

from containerize.errors import EditError
from containerize.formats.candidate import Candidate
from containerize.formats.hosts import python_commands
from containerize.formats.hosts.fragment import Extract, Fragment, FragmentBuilder, unknown_value
from containerize.model.source import Source, Span, Splice
from containerize.syntax.python import TOO_DENSE, Offsets, Placed, is_too_dense, parse_python
from containerize.syntax.shell.command import LimitError, check_length

_OPTIONS = {
    "ipc_mode": "--ipc",
    "mem_limit": "--memory",
    "name": "--name",
    "network": "--network",
    "network_mode": "--network",
    "runtime": "--runtime",
    "shm_size": "--shm-size",
    "user": "--user",
    "working_dir": "--workdir",
}
_SWITCHES = {
    "detach": "--detach",
    "privileged": "--privileged",
    "stdin_open": "--interactive",
    "tty": "--tty",
}
# These may hold what a rule would otherwise miss, such as a mount of /dev/shm.
_MAY_HIDE_OPTIONS = (None, "mounts", "tmpfs", "ulimits", "volumes", "volumes_from")


def extract(candidate: Candidate) -> Extract:
    source = candidate.source
    if "containers." not in source.text and "docker" not in source.text:
        return Extract(fragments=[])
    check_length(source.text, Span(source, 0, 1))
    if is_too_dense(source.text):
        raise LimitError(f"the program is {TOO_DENSE}", Span(source, 0, 1))
    module = parse_python(source.text)
    if module is None:
        return Extract(fragments=[])
    offsets = Offsets(source.text)

    def span_of(node: Placed) -> Span:
        return Span(source, offsets.start(node), offsets.end(node))

    calls = [node for node in ast.walk(module) if isinstance(node, ast.Call) and _starts_container(node)]
    calls.sort(key=lambda call: call.lineno)
    fragments = [_Call(call, source, span_of).fragment() for call in calls]
    fragments += python_commands.fragments(module, source, span_of)
    # An edit stays inside a call's parentheses, so there is no other part of the file that it could reach.
    return Extract(fragments=fragments)


def _starts_container(call: ast.Call) -> bool:
    method = call.func
    if not isinstance(method, ast.Attribute) or method.attr not in ("run", "create"):
        return False
    return isinstance(method.value, ast.Attribute) and method.value.attr == "containers"


def _literal(node: ast.expr | None) -> object:
    """None for what only a run could tell."""
    try:
        return ast.literal_eval(node) if node else None
    except (ValueError, TypeError, RecursionError):
        return None


def _word(value: object, name: str) -> str:
    return shlex.quote(str(value)) if isinstance(value, (str, int)) else unknown_value(name)


class _Call:
    def __init__(self, call: ast.Call, source: Source, span_of: Callable[[Placed], Span]) -> None:
        self._call = call
        self._source = source
        self._span = span_of
        self._builder = FragmentBuilder(source)
        self._arguments = dict(zip(("image", "command"), call.args, strict=False))
        self._arguments.update((keyword.arg, keyword.value) for keyword in call.keywords if keyword.arg)

    def fragment(self) -> Fragment:
        builder = self._builder
        builder.write("docker run", stands_for=self._span(self._call.func))
        for keyword in self._call.keywords:
            self._write_keyword(keyword)
        builder.write(" ")
        builder.open_slot(
            add=self._add_option, describe=lambda option: f"pass {_as_keyword(option) or option}"
        )
        image = self._arguments.get("image")
        builder.write(_word(_literal(image), "image"), stands_for=self._span(image or self._call))
        if command := self._arguments.get("command"):
            builder.write(" ")
            self._write_command(command)
        return builder.build()

    def _write_command(self, command: ast.expr) -> None:
        if not isinstance(command, (ast.List, ast.Tuple)):
            self._write_value(_command_line(command), command)
            return
        for element in command.elts:
            self._write_value(_word(_literal(element), "argument"), element)
            self._builder.write(" ")

    def _write_value(self, text: str, node: ast.expr) -> None:
        """A string that is spelt the same for a shell can be edited in place."""
        place = self._span(node)
        if place.text[1:-1] == text:
            self._builder.copy(Span(place.source, place.start + 1, place.end - 1))
        else:
            self._builder.write(text, stands_for=place)

    def _write_keyword(self, keyword: ast.keyword) -> None:
        builder = self._builder
        value = _literal(keyword.value)
        place = self._span(keyword.value)
        builder.write(" ")
        if keyword.arg not in _OPTIONS:
            options = _options_for(keyword, value, names_shm="/dev/shm" in self._source.text)
            builder.write(options, stands_for=self._span(keyword))
            return
        builder.write(f"{_OPTIONS[keyword.arg]}=", stands_for=self._span(keyword)._replace(end=place.start))
        self._write_value(_word(value, keyword.arg), keyword.value)

    def _add_option(self, option: str) -> list[Splice]:
        keyword = _as_keyword(option)
        arguments: list[ast.expr | ast.keyword] = [*self._call.args, *self._call.keywords]
        if not keyword or not arguments or keyword.partition("=")[0] in self._arguments:
            raise EditError("the call has no plain argument for it", span=self._span(self._call))
        last = max(map(self._span, arguments), key=lambda span: span.end)
        margin = self._source.text[self._source.line_start(last.start) : last.start]
        gap = " " if margin.strip() else self._source.newline + margin
        return [Splice(last._replace(start=last.end), f",{gap}{keyword}")]


def _as_keyword(option: str) -> str | None:
    flag, _, value = option.partition("=")
    return next((f'{keyword}="{value}"' for keyword, name in _OPTIONS.items() if name == flag), None)


def _options_for(keyword: ast.keyword, value: object, *, names_shm: bool) -> str:
    if keyword.arg in _SWITCHES:
        return _SWITCHES[keyword.arg] if value else ""
    if keyword.arg == "device_requests":
        return _gpus(keyword.value)
    if keyword.arg == "devices" and isinstance(value, list):
        return " ".join(f"--device={shlex.quote(str(device))}" for device in value)
    if keyword.arg == "entrypoint":
        return f"--entrypoint={_word(value if ' ' not in str(value) else None, 'entrypoint')}"
    if keyword.arg == "environment" and isinstance(value, (dict, list)):
        entries = [f"{name}={text}" for name, text in value.items()] if isinstance(value, dict) else value
        return " ".join(f"-e {shlex.quote(str(entry))}" for entry in entries)
    if keyword.arg == "volumes" and (volumes := _volumes(keyword.value)) is not None:
        return " ".join(f"-v {volume}" for volume in volumes)
    if keyword.arg not in _MAY_HIDE_OPTIONS:
        return ""
    # The name tells the reader of options whether /dev/shm may be among them.
    return unknown_value("options" if keyword.arg is None or names_shm else f"extra_{keyword.arg}")


def _volumes(node: ast.expr) -> list[str] | None:
    """None unless every path in the container is known."""
    listed = _literal(node)
    if isinstance(listed, list):
        return [shlex.quote(str(volume)) for volume in listed]
    if not isinstance(node, ast.Dict):
        return None
    volumes = []
    for source, settings in zip(node.keys, map(_literal, node.values), strict=True):
        if not isinstance(settings, dict) or "bind" not in settings:
            return None
        volumes.append(f"{_word(_literal(source), 'folder')}:{shlex.quote(str(settings['bind']))}")
    return volumes


def _gpus(requests: ast.expr) -> str:
    if isinstance(requests, ast.List) and len(requests.elts) == 1 and isinstance(requests.elts[0], ast.Call):
        fields = {keyword.arg: _literal(keyword.value) for keyword in requests.elts[0].keywords}
        count = fields.get("count")
        devices = fields.get("device_ids")
        if isinstance(count, int) and count:
            return f"--gpus={'all' if count < 0 else count}"
        if isinstance(devices, list) and devices and "all" not in devices:
            return "--gpus=" + shlex.quote('"device=' + ",".join(map(str, devices)) + '"')
    return f"--gpus={unknown_value('gpus')}"


def _command_line(command: ast.expr) -> str:
    """The SDK splits a string as a shell would, and expands nothing in it."""
    text = _literal(command)
    try:
        return shlex.join(shlex.split(text)) if isinstance(text, str) else unknown_value("command")
    except ValueError:
        return unknown_value("command")
