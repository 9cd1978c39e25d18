"""Fill in the parameters of an Argo workflow or an OpenShift Template, where the file gives their values."""

from __future__ import annotations

import re
from collections.abc import Mapping

from containerize.formats.k8s.places import walk
from containerize.syntax.patterns import pattern
from containerize.syntax.yaml import Node, Scalar

_OPENSHIFT = pattern(r"\$\{\{(\w+)\}\}|\$\{(\w+)\}")
_ARGO = pattern(r"\{\{\s*((?:workflow|inputs)\.parameters\.[\w-]+)\s*\}\}")
_MOST_CHARS = 2000  # of one parameter's value


def fill_parameters(document: Node) -> None:
    """The nodes keep their places, and take the text that the container will get."""
    group = (document["apiVersion"].text or "").rpartition("/")[0]
    if document["kind"].text == "Template" and group in ("template.openshift.io", ""):
        _fill(document["objects"], _OPENSHIFT, _values(document["parameters"]))
    elif group == "argoproj.io":
        _fill_workflow(document["spec"]["workflowSpec"] or document["spec"])


def _values(parameters: Node) -> dict[str, str]:
    """A parameter with no value, or an empty one, is left for whoever starts the job."""
    values = {}
    for parameter in parameters.items:
        name = parameter["name"].text
        value = parameter["value"].text or parameter["default"].text
        if name and value and len(value) <= _MOST_CHARS and not parameter["valueFrom"]:
            values[name] = value
    return values


def _fill_workflow(spec: Node) -> None:
    arguments = _values(spec["arguments"]["parameters"])
    _fill(spec, _ARGO, {f"workflow.parameters.{name}": value for name, value in arguments.items()})
    callers: dict[str | None, list[Node]] = {spec["entrypoint"].text: [spec]}
    for entry in walk(spec["templates"]):
        if called := entry.value["template"].text:
            callers.setdefault(called, []).append(entry.value)
    for template in spec["templates"].items:
        inputs = _inputs(template, callers.get(template["name"].text, []))
        _fill(template, _ARGO, {f"inputs.parameters.{name}": value for name, value in inputs.items()})


def _inputs(template: Node, callers: list[Node]) -> dict[str, str]:
    """Those that have the same value in every call."""
    declared = template["inputs"]["parameters"]
    defaults = _values(declared)
    calls = []
    for caller in callers:
        passed = caller["arguments"]["parameters"]
        unknown = {item["name"].text or "": "" for item in passed.items}
        calls.append(defaults | unknown | _values(passed))
    inputs = {}
    for name in (item["name"].text or "" for item in declared.items):
        value, *others = {call.get(name, "") for call in calls or [defaults]}
        if value and not others and "{{" not in value:
            inputs[name] = value
    return inputs


def _fill(node: Node, reference: re.Pattern[str], values: Mapping[str, str]) -> None:
    def value_of(match: re.Match[str]) -> str:
        return values.get(match[match.lastindex or 0], match[0])

    for entry in walk(node):
        scalar = entry.value
        if isinstance(scalar, Scalar) and reference.search(scalar.value):
            scalar.set_string(reference.sub(value_of, scalar.value))


def is_parameter(node: Node) -> bool:
    """Whether this value, or a part of it, was filled in."""
    if not isinstance(node, Scalar):
        return False
    written = _OPENSHIFT.findall(node.span.text) + _ARGO.findall(node.span.text)
    return len(written) > len(_OPENSHIFT.findall(node.value) + _ARGO.findall(node.value))
