"""YAML files that hold shell commands: CI workflows, Ansible's playbooks, and others of their shape.

Each job becomes one script, so that a step can use the image that an earlier one built or started.
"""

from __future__ import annotations

import re
import shlex
from collections import ChainMap
from collections.abc import Iterator
from typing import Any, cast

from containerize.errors import EditError
from containerize.formats.candidate import Candidate
from containerize.formats.hosts import container_steps, runners
from containerize.formats.hosts.ci_values import CI_MARKS, JobValues, Variables
from containerize.formats.hosts.expressions import MARKS, filled_in
from containerize.formats.hosts.fragment import (
    Extract,
    Fragment,
    FragmentBuilder,
    folder_above,
    unknown_value,
)
from containerize.formats.hosts.scalars import value_of, without
from containerize.knowledge.image_names import CUDA_IMAGE, brings_rocm
from containerize.model.source import Source, Span, Splice, Word
from containerize.syntax.patterns import pattern
from containerize.syntax.yaml import ABSENT, Node

_SCRIPT_KEYS = frozenset(
    "run script before_script after_script command commands cmd cmds shell bash raw "
    "ansible.builtin.shell ansible.builtin.command ansible.builtin.raw".split()
)
_VARIABLE_KEYS = ("variables", "vars", "environment", "env")
_CI_FOLDERS = (".github", ".circleci", ".gitlab", ".buildkite", ".gitea", ".forgejo", ".azure", ".ci")
_CHECKOUT = "/__w/checkout"  # where the runner mounts it, but for the repository's name
_END_OF_STEP = "END_OF_THE_STEP"

_NAME = pattern(r"[A-Za-z_]\w*", re.A)
_ENGINE = pattern(r"docker|podman|nerdctl|<<", re.I)
_HANDED_ON = pattern(r"""^([ \t]*)echo "?(\w+)=([^"'\n]*?)"? *>> *"?\$\{?GITHUB_ENV\b""", re.M)
_NEVER = pattern(r"(\$\{\{ *)?false( *\}\})?")
_MAYBE_SET = pattern(r"\$\{([A-Z_][A-Z0-9_]*):?-\}")
_LINE_BREAK_OR_MARK = pattern(r"\$\{\{.{0,500}?\}\}|\$\([\w.]+\)|\n", re.S)


def extract(candidate: Candidate) -> Extract:
    used: set[Node] = set()
    fragments: list[Fragment] = []
    folder = folder_above(candidate.source, _CI_FOLDERS)
    for document in candidate.documents:
        jobs = [
            _Job(name, node, document=document, folder=folder, used=used) for name, node in _jobs(document)
        ]
        for job in jobs:
            fragments += job.fragments()
        fragments += container_steps.docker_section(document, folder=folder)
        for name, container in _azure_containers(document).items():
            if container not in (job.container for job in jobs):  # a template in another file uses it
                fragments += _Job(name, ABSENT, document=document, folder=folder, used=used).idle(container)
    return Extract(
        fragments=fragments, rest=lambda: [without(document, used) for document in candidate.documents]
    )


def _azure_containers(document: Node) -> dict[str, Node]:
    return {item["container"].text or "": item for item in document.at("resources", "containers").items}


def _jobs(document: Node) -> Iterator[tuple[str, Node]]:
    if not document.entries or document["steps"] or document["script"]:
        yield "job", document
        return
    for key, pair in document.entries.items():
        if key in ("jobs", "commands", "tasks") and pair.value.entries:
            yield from ((name, job.value) for name, job in pair.value.entries.items())
        elif key in ("stages", "jobs") and pair.value.items:  # Azure lists them
            yield from ((job["job"].text or "job", job) for job in _listed_jobs(pair.value))
        else:
            yield key, pair.value


def _listed_jobs(jobs: Node) -> Iterator[Node]:
    """They may stand in stages, or under an expression such as `${{ each ... }}`."""
    for item in jobs.items:
        inner = [pair.value for key, pair in item.entries.items() if key == "jobs" or key.startswith("${{")]
        if inner and not item["steps"] and all(node.items for node in inner):
            yield from (job for node in inner for job in _listed_jobs(node))
        else:
            yield item


def _variables_of(node: Node) -> dict[str, Node]:
    variables = {}
    for key in _VARIABLE_KEYS:
        variables.update({name: pair.value for name, pair in node[key].entries.items()})
        variables.update({item["name"].text or "": item["value"] for item in node[key].items})
    return {
        name: value for name, value in variables.items() if _NAME.fullmatch(name) and value.text is not None
    }


def _steps(node: Node, variables: Variables, is_script: bool = False) -> Iterator[tuple[Node, Variables]]:
    """Each script below a node, in order, with the variables that are set on the way to it."""
    if is_script and node.text:
        yield node, variables
    if (node["uses"].text or "").startswith("actions/github-script"):
        return  # its script is JavaScript
    for item in node.items:
        yield from _steps(item, variables, is_script)
    if own := _variables_of(node):
        variables = ChainMap(own, cast("Any", variables))
    # GitLab runs before_script first, wherever it is written.
    for key, pair in sorted(node.entries.items(), key=lambda entry: entry[0] != "before_script"):
        names_the_shell = key == "shell" and (node["run"] or node["command"])
        if key not in _VARIABLE_KEYS and not names_the_shell:
            yield from _steps(pair.value, variables, is_script=key in _SCRIPT_KEYS)


class _Job:
    def __init__(self, name: str, node: Node, *, document: Node, folder: str, used: set[Node]) -> None:
        self._name = name
        self._node = node
        self._document = document
        self._folder = folder
        self._used = used
        self._values = JobValues(node, document)
        self._marks = CI_MARKS if document["variables"] or node["variables"] else MARKS
        self._variables = {**_variables_of(document), **_variables_of(node)}
        self._steps = list(_steps(node, self._variables))
        container = self._values.resolved(node["container"])
        self.container = _azure_containers(document).get(container.text or "", container)

    def fragments(self) -> Iterator[Fragment]:
        for name, pair in self._node["services"].entries.items():
            if _has_options(pair.value):
                yield self._container(name, pair.value, runs_steps=False).build()
        image = _image_of(self.container).text
        is_for_gpus = image and (self._has_gpu_runner() or CUDA_IMAGE.search(image) or brings_rocm(image))
        if _has_options(self.container) or is_for_gpus:
            yield self._job_container(self.container)
        elif any(_ENGINE.search(MARKS.sub(self._fill_in, step.text or "")) for step, _ in self._steps):
            yield self._script()
        yield from container_steps.fragments(self._node, folder=self._folder, fill_in=self._fill_in)

    def idle(self, container: Node) -> list[Fragment]:
        return [self._job_container(container)] if _has_options(container) else []

    def _has_gpu_runner(self) -> bool:
        runner = self._node["runs-on"] or self._node["pool"]
        return runners.names_gpus(self._values.with_defaults(runner.span.text))

    def _fill_in(self, mark: re.Match[str]) -> str:
        return self._values.text_for(mark, self._variables)

    def _copy(self, builder: FragmentBuilder, node: Node, variables: Variables) -> None:
        self._used.add(node)
        builder.copy_with(value_of(node), self._marks, lambda mark: self._values.text_for(mark, variables))

    def _copy_assignment(self, builder: FragmentBuilder, name: str, node: Node) -> None:
        builder.write(f"{name}=")
        if re.search(r'["`\\\n]', MARKS.sub(self._fill_in, node.text or "")):
            builder.write(unknown_value(name), stands_for=node.span)
            return
        builder.write('"')
        self._copy(builder, node, self._variables)
        builder.write('"')

    def _builder(self, source: Source) -> FragmentBuilder:
        # A job that is turned off runs nothing, so nothing is guessed of its work.
        is_off = _NEVER.fullmatch(self._node["if"].text or "")
        builder = FragmentBuilder(source, folder=self._folder, fidelity="sketch" if is_off else "exact")
        if runner := self._node["runs-on"] or self._node["resource_class"]:
            builder.runner = Word(runner.text or runner.span.text, runner.span)
        # CircleCI, Travis and Buildkite give their steps one.
        is_github_or_azure = self._node["runs-on"] or self._node["pool"] or self._document["pool"]
        builder.has_terminal = not (is_github_or_azure or source.path.endswith(".gitlab-ci.yml"))
        return builder

    def _script(self) -> Fragment:
        builder = self._builder(self._node.source)
        if runners.may_launch_elsewhere(self._node.span.text + self._document["env"].span.text):
            builder.runner = None
            builder.has_terminal = True
        elif runners.looks_for_gpus(self._node["steps"].span.text):
            builder.runner = None
        texts = "\n".join(step.text or "" for step, _ in self._steps)
        # An action or the runner may set what `${NAME:-}` reads, as PyTorch's runners do with GPU_FLAG.
        for name in dict.fromkeys(_MAYBE_SET.findall(texts)):
            builder.write(f"{name}={unknown_value(name)}\n")
        in_force: Variables = {}
        for step, variables in self._steps:
            builder.start_section()
            if variables is not in_force:
                self._change_variables(builder, old=in_force, new=variables)
            in_force = variables
            builder.start_section()
            self._copy(builder, step, variables)
            builder.start_section()
            self._hand_on(builder, step)
        return builder.build()

    def _change_variables(self, builder: FragmentBuilder, *, old: Variables, new: Variables) -> None:
        for name in sorted(old.keys() - new.keys()):
            builder.write(f"unset {name}\n")
        for name, node in new.items():
            if old.get(name) is not node:
                builder.write("export ")
                self._copy_assignment(builder, name, node)
                builder.write("\n")

    def _hand_on(self, builder: FragmentBuilder, step: Node) -> None:
        """What a step writes to $GITHUB_ENV. An indented line is taken to stand under a condition."""
        for indent, name, value in _HANDED_ON.findall(MARKS.sub(filled_in, step.text or "")):
            assignment = f'export {name}="{value}"'
            builder.write(f"if true; then {assignment}; fi\n" if indent else f"{assignment}\n")

    def _container(self, name: str, container: Node, *, runs_steps: bool) -> FragmentBuilder:
        """The command that GitHub's runner makes of a job's container or a service."""
        builder = self._builder(container.source)
        options = container["options"]
        image = _image_of(container)
        builder.write(
            "docker run", stands_for=container.entries["options"].key.span if options else image.span
        )
        builder.write(f" --detach --network github --name {shlex.quote(name)} ")
        if runs_steps:
            builder.write(f'-v "$PWD":{_CHECKOUT} -w {_CHECKOUT} ')
        self._write_variables(
            builder, {**_variables_of(container), **(self._variables if runs_steps else {})}
        )
        for volume in container["volumes"].items:
            if volume.text:
                builder.write('-v "')
                self._copy(builder, volume, self._variables)
                builder.write('" ')
        is_a_machine = bool(self._node["runs-on"]) and runners.is_a_machine(self._node["runs-on"].span.text)
        is_for_gpus = not options.text and self._has_gpu_runner() and not is_a_machine
        gets_gpus_anyway = is_for_gpus or "NVIDIA_VISIBLE_DEVICES" in container["env"].entries
        if gets_gpus_anyway and not re.search(r"--gpus|--runtime|\$", options.text or ""):
            builder.write(f"--gpus={unknown_value('gpus')}", stands_for=image.span)
            builder.write(" ")
        if options.text:
            self._write_options(builder, options)
        else:
            builder.fidelity = "approximate"  # the runner's own settings decide
            builder.open_slot(add=_refuse, describe=lambda option: f"give its container `options: {option}`")
        # An unknown word that is named so cannot be taken for more options.
        if CI_MARKS.search(image.text or ""):
            known = CI_MARKS.sub(self._fill_in, image.text or "")
            builder.write(unknown_value("image") if "$" in known else known, stands_for=image.span)
        else:
            self._copy(builder, image, self._variables)
        return builder

    def _write_options(self, builder: FragmentBuilder, options: Node) -> None:
        self._used.add(options)
        text = value_of(options)
        builder.copy_with(text, _LINE_BREAK_OR_MARK, self._in_one_line)
        builder.write(" ")
        builder.open_slot(
            add=lambda option: _append(text, option), describe=lambda option: f"add {option} to its options"
        )

    def _write_variables(self, builder: FragmentBuilder, variables: Variables) -> None:
        for name, node in variables.items():
            builder.write("-e ")
            self._copy_assignment(builder, name, node)
            builder.write(" ")

    def _in_one_line(self, mark: re.Match[str]) -> str:
        return self._marks.sub(self._fill_in, mark[0]).replace("\n", " ")

    def _job_container(self, container: Node) -> Fragment:
        builder = self._container(self._name, container, runs_steps=True)
        builder.write(" tail -f /dev/null\n")
        own_steps = _steps(self._node["steps"], self._variables)
        for step, variables in own_steps:
            builder.start_section()
            builder.write("docker exec ")
            if isinstance(variables, ChainMap):  # the step has some of its own
                self._write_variables(builder, variables.maps[0])
            builder.write(f"{shlex.quote(self._name)} bash <<'{_END_OF_STEP}'\n")
            self._copy(builder, step, variables)
            builder.write(f"\n{_END_OF_STEP}\n")
        return builder.build()


def _has_options(container: Node) -> bool:
    return bool(container["image"].text and container["options"].text)


def _image_of(container: Node) -> Node:
    return container if container.text else container["image"]


def _refuse(option: str) -> list[Splice]:
    raise EditError(f"the container has no options to add {option} to")


def _append(options: Span, option: str) -> list[Splice]:
    if "'" in option:  # the runner splits the options itself, and knows only double quotes
        raise EditError("it needs quotes that the runner does not understand", span=options)
    end = len(options.text.rstrip())
    return [Splice(Span(options.source, end, end), f" {option}")]
