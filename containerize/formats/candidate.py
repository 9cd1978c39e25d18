"""A text whose format is not yet known, with what all formats ask about it worked out once."""

from __future__ import annotations

import os
import re

from containerize.errors import ParseError
from containerize.model.source import Source
from containerize.model.spec import Skipped
from containerize.syntax.patterns import pattern, rare
from containerize.syntax.yaml import Node, parse_documents

YAML_SUFFIXES = (".yaml", ".yml", ".json")
SHELL_SUFFIXES = (".sh", ".bash", ".zsh", ".sbatch", ".slurm")
PAGE_SUFFIXES = (
    ".md",
    ".markdown",
    ".mdx",
    ".rst",
    ".qmd",
    ".rmd",
    ".adoc",
    ".ipynb",
    "readme",
    "readme.txt",
)
JENKINS_SUFFIXES = (".groovy", "jenkinsfile", ".jenkins")
COMMAND_LINE_SUFFIXES = tuple("justfile .just .service .toml package.json .bat .cmd .ps1".split())
TEMPLATE_SUFFIXES = tuple(
    "template .tmpl .tpl .tftpl .j2 .jinja .jinja2 .envsubst .in .example .sample .dist".split()
)
# Languages in which people start containers, and which we do not read.
OTHER_CODE_SUFFIXES = tuple(".tf .hcl .nomad .js .ts .go .rs .rb .java .jsonnet .html".split())

_HELM_TEMPLATE = Skipped("it is a template", command="helm template CHART | containerize validate -")
_SPEC_KEY = pattern(
    r"""^(?:["']?(?:services|apiVersion)["']?\s*:|include:\s*\n\s*- )|^\s*"apiVersion":|\A\s*\{\s*["\w]""",
    re.M,
)
_HELM = pattern(r"""^[^#\n]*\{\{[^{}\n]{0,200}(?:\.Values|\.Release\.|\.Chart\.|\binclude ")""", re.M)
_FLOW_VARIABLE = pattern(r"[\[{][^\n]*\$\{\w+\}")
_VARIABLE_AS_LINE = pattern(r"(?m)^[ \t]*\$\{\w+\}[ \t\r]*$")
_HEREDOC = pattern(
    r"""^[^#\n]{0,500}\b(?:cat|tee|kubectl|oc|docker|docker-compose)\b[^\n]{0,500}<<-? *['"\\]?\w""", re.M
)
_RUN = rare(
    r"(?:docker|podman|nerdctl)\b[^\n]{0,200}\b(?:run|create)\b", marks=("docker", "podman", "nerdctl")
)


class Candidate:
    """Raises ParseError for YAML that is broken, unless a template's placeholders are what breaks it."""

    def __init__(self, source: Source, language: str | None = None) -> None:
        """`language` is that of a fragment, whose name is its host's and so says nothing."""
        self.source = source
        self.name = "" if language else os.path.basename(source.path).lower()
        self.host = _host_by_name(self.name, source.text)  # the module of hosts/ that finds what it holds
        self.is_yaml = False
        self.is_script = False
        self.documents: list[Node] = []
        self.template: Skipped | None = None  # why it must be rendered before it can be read
        if self.host or self.name.endswith(OTHER_CODE_SUFFIXES):
            return
        self.is_yaml = language == "yaml" if language else is_yaml(self.name, source.text)
        self.is_script = not self.is_yaml
        if self.is_yaml:
            self._parse()
        elif "<<" in source.text and _HEREDOC.search(source.text):
            self.host = "heredocs"

    @property
    def is_known_as_script(self) -> bool:
        """Any text may be tried as a script, but only these are at fault if they are none."""
        suffix = os.path.splitext(self.name)[1]
        return suffix in ("", ".txt", *SHELL_SUFFIXES) or self.source.text.startswith("#!")

    @property
    def has_api_objects(self) -> bool:
        return any(document["apiVersion"] and document["kind"] for document in self.documents)

    def _parse(self) -> None:
        text = self.source.text
        if "{{" in text and "apiVersion" in text and _HELM.search(text):
            self.template = _HELM_TEMPLATE
            return
        if self.name and "{" in text and _is_template_of_spec(text):
            self.host = "templates"
            return
        try:
            self.documents = parse_documents(self.source)
        except ParseError as error:
            if self.name and _has_marks_to_fill_in(self.source, error):
                self.host = "templates"
            elif _is_placeholder(self.source, error):
                self.template = _HELM_TEMPLATE if "apiVersion" in text else Skipped("it is a template")
            else:
                raise
        if self.name and self.documents and not self.has_api_objects and _may_hold_commands(text):
            self.host = "pipelines"


def is_makefile(name: str) -> bool:
    return name.endswith(".mk") or ("makefile" in name and not name.endswith((".py", *SHELL_SUFFIXES)))


def is_dockerfile(name: str) -> bool:
    return "dockerfile" in name and not name.endswith(
        (".py", *YAML_SUFFIXES, *SHELL_SUFFIXES, *PAGE_SUFFIXES)
    )


def is_dev_container(name: str) -> bool:
    return name.endswith(".json") and "devcontainer" in name and "feature" not in name


def is_jenkinsfile(name: str) -> bool:
    return name.endswith(JENKINS_SUFFIXES) or name.startswith("jenkinsfile")


def _host_by_name(name: str, text: str) -> str | None:
    if name.endswith(PAGE_SUFFIXES) or is_dockerfile(name):
        return "pages"
    if is_jenkinsfile(name):
        return "jenkins"
    if name.endswith(COMMAND_LINE_SUFFIXES):
        return "command_lines"
    if is_makefile(name):
        return "makefiles"
    if is_dev_container(name):
        return "devcontainers"
    if name.endswith(".py"):
        return "sdk"
    is_template = name.endswith(TEMPLATE_SUFFIXES) or (name.endswith(SHELL_SUFFIXES) and _has_jinja(text))
    if is_template and not _HELM.search(text):
        return "templates"
    return None


def _has_jinja(text: str) -> bool:
    """Docker's own `--format` takes braces too, but those are in quotes."""
    return "{{" in text and bool(re.search(r"""(?m)^[^#'"\n]*[ =]\{\{ \w+[\w.| ]* \}\}""", text))


def _is_template_of_spec(text: str) -> bool:
    """A statement on a line of its own, or a mark outside quotes, which YAML would take for a mapping."""
    if "{{" not in text and "{%" not in text:
        return False
    mark = re.search(r"(?m)^[ \t]*\{%|^[ \t-]*(?:image|name|[\w./]*gpu): +\{\{", text)
    return bool(mark and _SPEC_KEY.search(text)) and "argoproj.io" not in text


def _may_hold_commands(text: str) -> bool:
    if any(word in text for word in ("options:", "container:", "docker#", "--gpus")):
        return True
    return "<<" in text.replace("<<:", "") or _has_run(text)


def _has_run(text: str) -> bool:
    return bool(_RUN.search(text.lower()))


def is_yaml(name: str, text: str) -> bool:
    """The content decides, and the name only where the content does not."""
    if text.startswith("#!"):
        return False
    if "<<" in text and not name.endswith(YAML_SUFFIXES) and _starts_as_script(text):
        return False
    if _SPEC_KEY.search(text):
        return not (name.endswith(SHELL_SUFFIXES) and _has_run(text))
    if not name.endswith(YAML_SUFFIXES):
        return False
    return not _has_run(text) or bool(re.search(r"(?m)^(?:- +)?[\w.-]+:\s", text))


def _starts_as_script(text: str) -> bool:
    """Whether the first key of a spec stands in a here-document."""
    key = _SPEC_KEY.search(text)
    return bool(key and _HEREDOC.search(text, 0, key.start()))


def _line_of(error: ParseError, source: Source) -> str:
    if not error.span:
        return ""
    return source.text[source.line_start(error.span.start) : source.line_end(error.span.start)]


def _is_placeholder(source: Source, error: ParseError) -> bool:
    if re.search(r"(?m)^\s*\{[{%]", source.text):
        return True
    return "{{" in _line_of(error, source)


def _has_marks_to_fill_in(source: Source, error: ParseError) -> bool:
    """Compose reads the YAML before it fills in variables, so there `[${NAME}]` is a real fault."""
    line = _line_of(error, source)[:1000]
    if re.search(r"[:-] +\{[A-Za-z_][\w -]*\}\S", line):  # for the reader to fill in, as in `{user}/app`
        return True
    has_marks = _FLOW_VARIABLE.search(line) or _VARIABLE_AS_LINE.search(source.text)
    return "apiVersion" in source.text and bool(has_marks)
