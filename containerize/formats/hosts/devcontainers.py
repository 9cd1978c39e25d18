"""devcontainer.json, as the `docker build` and `docker run` commands that an editor makes of it."""

from __future__ import annotations

import json
import os
import re
import shlex

from containerize.errors import EditError, ParseError
from containerize.formats.candidate import Candidate
from containerize.formats.hosts.fragment import Extract, FragmentBuilder, unknown_value, whole
from containerize.formats.hosts.scalars import value_of, without
from containerize.model.source import Source, Span, Splice
from containerize.syntax.patterns import pattern
from containerize.syntax.yaml import ABSENT, Node, parse_documents

_WORKSPACE = "/workspaces/project"
_IMAGE = "devcontainer"

# Strings come first, so that the slashes of a URL are left alone.
_NOT_YAML = pattern(r'"(?:[^"\\\n]|\\.)*"|(//[^\n]*|/\*.*?(?:\*/|\Z)|\t)', re.S)
_SPECIAL = pattern(r'\$\{([^}]*)\}|[$`"\\]')


def extract(candidate: Candidate) -> Extract:
    source = candidate.source
    try:
        [root, *_] = parse_documents(_as_yaml(source)) or [ABSENT]
    except ParseError as error:
        if not error.message.startswith("not valid YAML"):
            raise
        remedy = "check the commas, quotes and brackets on this line and the one above"
        raise ParseError(error.message.replace("YAML", "JSON", 1), remedy, error.span) from None
    if not (root["image"].text or _dockerfile(root).text):  # a Compose file, which is checked by itself
        return Extract(fragments=[])
    command = _Command(root, source)
    return Extract(fragments=[command.builder.build()], rest=lambda: without(root, command.used))


def _as_yaml(source: Source) -> Source:
    """JSON is YAML once its comments and tabs are blanks."""
    builder = FragmentBuilder(source, "yaml")
    done = 0
    for match in _NOT_YAML.finditer(source.text):
        if match[1]:
            builder.copy(Span(source, done, match.start()))
            builder.write(re.sub(r"[^\r\n]", " ", match[1]), stands_for=Span(source, *match.span()))
            done = match.end()
    builder.copy(whole(source)._replace(start=done))
    return builder.build()


def _dockerfile(root: Node) -> Node:
    return root["build"]["dockerfile"] or root["dockerFile"]


def _project_of(source: Source) -> str:
    above, found, _ = (os.sep + source.folder).rpartition(os.sep + ".devcontainer")
    return above[1:] if found else source.folder


class _Command:
    def __init__(self, root: Node, source: Source) -> None:
        self.builder = FragmentBuilder(source, folder=_project_of(source))
        self.used: set[Node] = {root["runArgs"]}
        self._root = root
        self._source = source
        self._workspace = root["workspaceFolder"].text or _WORKSPACE
        if not root["image"].text:
            self._write_build()
        self._write_run()

    def _word(self, node: Node, prefix: str = "") -> None:
        self.used.add(node)
        self.builder.write(" ")
        is_plain = not prefix and shlex.quote(node.text or "") == node.text
        quote = "" if is_plain else '"'
        self.builder.write(quote + _SPECIAL.sub(self._for_the_shell, prefix))
        self.builder.copy_with(value_of(node), _SPECIAL, self._for_the_shell)
        self.builder.write(quote)

    def _for_the_shell(self, special: re.Match[str]) -> str:
        variable = special[1]
        if variable is None:
            return "\\" + special[0]
        known = {
            "localWorkspaceFolder": "${PWD}",
            "localEnv:HOME": "${HOME}",
            "containerWorkspaceFolder": _WORKSPACE if "$" in self._workspace else self._workspace,
        }
        return known.get(variable) or unknown_value(variable)

    def _option(self, flag: str, node: Node, prefix: str = "") -> None:
        if node.text is not None:
            self.builder.write(f" {flag}")
            self._word(node, prefix)

    def _write_build(self) -> None:
        build = self._root["build"]
        own_folder = os.path.relpath(self._source.folder or os.curdir, self.builder.folder or os.curdir)

        def prefix_for(path: Node) -> str:
            return "" if (path.text or "").startswith(("$", "/")) else f"{own_folder}/"

        self.builder.write(f"docker build -t {_IMAGE}", stands_for=_dockerfile(self._root).span)
        self._option("-f", _dockerfile(self._root), prefix_for(_dockerfile(self._root)))
        self._option("--target", build["target"])
        for name, pair in build["args"].entries.items():
            self._option("--build-arg", pair.value, prefix=f"{name}=")
        context = build["context"] or self._root["context"]
        if context.text:
            self._word(context, prefix_for(context))
        else:
            self.builder.write(f" {shlex.quote(own_folder)}")
        self.builder.write("\n")

    def _write_run(self) -> None:
        root = self._root
        builder = self.builder
        key = next(key for key in ("runArgs", "image", "build", "dockerFile") if root[key])
        builder.write("docker run", stands_for=root.entries[key].key.span)
        workspace = _SPECIAL.sub(self._for_the_shell, self._workspace)
        builder.write(f' -it -w "{workspace}"')
        if root["workspaceMount"].text:
            self._option("--mount", root["workspaceMount"])
        else:
            builder.write(f' -v "$PWD:{workspace}"')
        for mount in root["mounts"].items:
            self._write_mount(mount)
        for name, pair in root["containerEnv"].entries.items():
            self._option("-e", pair.value, prefix=f"{name}=")
        for capability in root["capAdd"].items:
            self._option("--cap-add", capability)
        if root["privileged"].text == "true":
            builder.write(" --privileged")
        self._write_gpus()
        for argument in root["runArgs"].items:
            if argument.text:
                self._word(argument)
        builder.write(" ")
        builder.open_slot(add=self._add_option, describe=lambda option: f'add "{option}" to runArgs')
        image = root["image"]
        if not image.text:
            builder.write(_IMAGE, stands_for=_dockerfile(root).span)
        else:
            builder.write(
                unknown_value("image") if "$" in image.text else shlex.quote(image.text), image.span
            )
        if root["overrideCommand"].text != "false":
            builder.write(" sleep infinity")

    def _write_mount(self, mount: Node) -> None:
        self._option("--mount", mount)
        if mount.entries:
            fields = ",".join(f"{key}={pair.value.text}" for key, pair in mount.entries.items())
            self.builder.write(f' --mount "{_SPECIAL.sub(self._for_the_shell, fields)}"', mount.span)

    def _write_gpus(self) -> None:
        """The editor adds `--gpus all` for a container that says it needs a GPU."""
        needed = self._root["hostRequirements"]["gpu"]
        asks_itself = any((item.text or "").startswith("--gpus") for item in self._root["runArgs"].items)
        if needed and needed.text != "false" and not asks_itself:
            self.builder.write(" ")
            self.builder.write("--gpus=all", stands_for=needed.span)

    def _add_option(self, option: str) -> list[Splice]:
        """The YAML text has the file's offsets, so its places are the file's too."""
        source = self._source
        words = [json.dumps(word) for word in shlex.split(option)]
        arguments = self._root["runArgs"]
        if arguments.items:
            last = arguments.items[-1]
            gap = self._gap_before(last)
            return [Splice(Span(source, last.end, last.end), "".join(f",{gap}{word}" for word in words))]
        if arguments and arguments.span.text.startswith("["):
            return [Splice(Span(source, arguments.start + 1, arguments.start + 1), ", ".join(words))]
        if arguments:
            raise EditError("runArgs is not a list", span=arguments.span)
        first = next(iter(self._root.entries.values())).key
        entry = f'"runArgs": [{", ".join(words)}],{self._gap_before(first)}'
        return [Splice(Span(source, first.start, first.start), entry)]

    def _gap_before(self, node: Node) -> str:
        """A new line with the same indentation if the node starts its line, or else a space."""
        margin = self._source.text[self._source.line_start(node.start) : node.start]
        return " " if margin.strip() else self._source.newline + margin
