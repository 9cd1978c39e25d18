"""Stand-ins for the values that a chart requires of its user, so that the rest of it can be checked."""

from __future__ import annotations

import json
import re
from typing import Any

from containerize.engine.renderers import Files
from containerize.model.source import Source

_FAILED_AT = re.compile(r"execution error at \([^/]*/(?P<template>[^:]+):(?P<line>\d+):(?P<column>\d+)\)")
_VALUE = r"(?:\$\w*)?\.Values\.(?P<name>\w+(?:\.\w+)*)"
_REQUIRED = (
    re.compile(rf"""\brequired\s+"(?:[^"\\]|\\.)*"\s+{_VALUE}"""),
    re.compile(rf"{_VALUE}\s*\|\s*required\b"),
)
_MISSING_SECTION = re.compile(rf"at <{_VALUE}\.\w+>: nil pointer")
_MISSING_LIST = re.compile(rf"at <len {_VALUE}>: error calling len")
_BLOCK = re.compile(r"\{\{-?\s*(with|if|range|define|block|end)\b\s*(.*?)\s*-?\}\}")
_RELATIVE = re.compile(r"(?<=[\s({])\.(?=[a-z])")
_MISSING_HELPER = re.compile(r'no template "([\w.-]+)" associated')
_GIVES_METADATA = re.compile(r"(?i)name|label|annotation|image|secret|affinit|toleration|selector|probe")
_ARITHMETIC = re.compile(r"\b(int|int64|until|add|add1|sub|mul|div)\b")


class StandIns:
    """Each is `${name}`, which is read as unknown. One that the chart computes with must be a number."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._values: dict[str, object] = {}
        self.helpers: list[str] = []

    @property
    def names(self) -> list[str]:
        return list(self._values)

    @property
    def has_numbers(self) -> bool:
        return any(isinstance(value, int) for value in self._values.values())

    def add_for(self, complaint: str, *, chart: str) -> bool:
        """Whether Helm complains of a `required` value that has no stand-in yet."""
        failed = _FAILED_AT.search(complaint)
        template = self._files.get(f"{chart}/{failed['template']}") if failed else None
        if not failed or not isinstance(template, Source):
            return False
        lines = template.text.split("\n")
        line = "".join(lines[int(failed["line"]) - 1 :][:1])
        before = [*lines[: int(failed["line"]) - 1], line[: int(failed["column"])]]
        if scope := _scope_below(before):
            line = _RELATIVE.sub(f"{scope}.", line)
        required = [match["name"] for form in _REQUIRED for match in form.finditer(line)]
        # A subchart's values stand under its name, but for the global ones.
        section = "".join(f"{sub}." for sub in re.findall(r"charts/([^/]+)/", failed["template"]))
        paths = {name if name.startswith("global.") else section + name: name for name in required}
        path = next((path for path in paths if path not in self._values), None)
        if path is None:
            return False
        name = paths[path]
        is_number = any(f".Values.{name}" in each and _ARITHMETIC.search(_code(each)) for each in lines)
        self._values[path] = 1 if is_number else f"${{{path}}}"
        return True

    def add_section_for(self, complaint: str) -> bool:
        """Whether Helm complains of a section of the values that is not there. It becomes an empty one."""
        missing = _MISSING_SECTION.search(complaint) or _MISSING_LIST.search(complaint)
        if not missing or "/charts/" in complaint or missing["name"] in self._values:
            return False
        self._values[missing["name"]] = {}
        return True

    def add_helper_for(self, complaint: str) -> bool:
        """Whether Helm complains of a missing helper that can give only a name, labels or the like."""
        missing = _MISSING_HELPER.search(complaint)
        if not missing or missing[1] in self.helpers or not _GIVES_METADATA.search(missing[1]):
            return False
        self.helpers.append(missing[1])
        return True

    def helpers_file(self) -> bytes:
        return "".join(f'{{{{- define "{name}" }}}}{{{{ end -}}}}' for name in self.helpers).encode()

    def as_file(self) -> bytes:
        tree: dict[str, Any] = {}
        for name, value in self._values.items():
            *parents, key = name.split(".")
            table = tree
            for parent in parents:
                if not isinstance(table.get(parent), dict):
                    table[parent] = {}
                table = table[parent]
            table[key] = table.get(key, {}) if value == {} else value
        return json.dumps(tree).encode()


def _scope_below(lines: list[str]) -> str | None:
    """The value that `.` stands for after these lines, where `with` blocks have moved it."""
    scopes: list[str | None] = [None]
    for keyword, subject in _BLOCK.findall("\n".join(lines)):
        if keyword == "end":
            del scopes[max(len(scopes) - 1, 1) :]
        elif keyword == "if":
            scopes.append(scopes[-1])
        elif keyword == "with" and re.fullmatch(_VALUE, subject):
            scopes.append(subject)
        elif keyword == "with" and scopes[-1] and re.fullmatch(r"(\.\w+)+", subject):
            scopes.append(scopes[-1] + subject)
        else:
            scopes.append(None)
    return scopes[-1]


def _code(line: str) -> str:
    """Without its strings, whose words are no functions."""
    actions = " ".join(re.findall(r"\{\{.*?\}\}", line))
    return re.sub(r'"[^"]*"', "", actions)
