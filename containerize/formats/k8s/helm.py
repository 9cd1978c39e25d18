"""A Helm chart, rendered by Helm itself with its own values, or with one more file of values."""

from __future__ import annotations

import json
import os
import posixpath
import re
from collections.abc import Sequence

from containerize.engine.renderers import Content, helm_template, unpack_chart
from containerize.errors import EngineError, InputError
from containerize.formats.hosts.fragment import lines_of, whole
from containerize.formats.k8s.helm_places import ChartPlaces
from containerize.formats.k8s.helm_required import StandIns
from containerize.formats.k8s.helm_switches import Switch, asks_for_gpus, switches_off
from containerize.formats.k8s.places import relocate
from containerize.formats.k8s.sources import NO_GPUS, Rendered, Sources, documents_of, start_of
from containerize.model.finding import Fault, Label, Rule
from containerize.model.source import Source, Span
from containerize.model.spec import Skipped
from containerize.syntax.yaml import ABSENT, Node
from containerize.workspace import Workspace

CHART_FILE = "Chart.yaml"
VALUES_FILE = "values.yaml"

_TOP = "chart"  # the chart's folder in the copy
_OWN_VALUES = "overrides.yaml"
_STAND_INS = "stand-ins.json"
_HELPERS = f"{_TOP}/templates/_stand-ins.tpl"
_DEEPEST = 12  # folders, with those of subcharts
# A schema can refer to others by URL, which Helm would fetch. The rest only matter to `helm dependency`.
_LEFT_OUT = ("values.schema.json", "Chart.lock", "requirements.lock", "NOTES.txt", ".git")
_MOST_RETRIES = 12
_FAILED_TEMPLATE = re.compile(r"[ (][^/ (]+/((?:charts/[^/]+/)*templates/(?:[\w.-]+/)*[^\W_][\w.-]*)")
_PARSE_ERROR = re.compile(r"parse error at \([^/]+/([^:]+):(\d+)\): (.*)")
_MISUSED_CALL = re.compile(
    r" [^/ ]+/([^: ]+):(\d+):\d+:? executing \S+ at <[^>]*>: "
    r"((?:can't give argument to non-function|wrong number of args|\w+ is not a method but has arguments).*)"
)
_SOURCE_COMMENT = re.compile(r"(?m)^---\n# Source: [^/\n]*/(.*)\n")


def render(source: Source, workspace: Workspace) -> Rendered:
    """`source` is the chart's Chart.yaml, or a file of values for it."""
    name = os.path.basename(source.path)
    own_folder = os.path.dirname(source.path) or os.curdir
    folder = own_folder if _is_chart(own_folder, workspace) else _chart_near(source, workspace)
    if folder is None:
        return Rendered([], skip=Skipped("it is not a Compose file or a manifest"))
    if _is_subchart(folder, workspace):
        return Rendered([], skip=Skipped("it is checked with the chart that holds it"))
    if name == VALUES_FILE and folder == own_folder:
        rendered = _render_once(folder, workspace)
        return rendered._replace(skip_unless_named=Skipped(f"it is checked with {CHART_FILE}"))
    if name == CHART_FILE:
        return _render_once(folder, workspace)
    # What kept the chart itself from rendering has been said of its Chart.yaml.
    rendered = _render(folder, source, workspace)
    if rendered.documents or rendered.skip:
        return rendered._replace(notes=())
    return rendered._replace(skip_unless_named=Skipped("its chart was not rendered with these values"))


def _is_chart(folder: str, workspace: Workspace) -> bool:
    return workspace.is_file(os.path.join(folder, CHART_FILE))


def _chart_near(values: Source, workspace: Workspace) -> str | None:
    """The one chart that has all keys of a file of GPU values: near that, or at the top of the project."""
    keys = _first_document(values).entries.keys()
    if not keys or "gpu" not in values.text.lower():
        return None
    sources = Sources(values.folder, workspace)
    parent = os.path.relpath(os.path.join(values.folder, os.pardir))
    root = os.path.relpath(workspace.project_root(values.folder))
    folders = {parent: None}
    for above in filter(
        sources.holds, (values.folder or os.curdir, parent, root, os.path.join(root, "charts"))
    ):
        folders |= dict.fromkeys(
            os.path.relpath(os.path.join(above, name)) for name in workspace.listing(above)
        )
    charts = [folder for folder in folders if _is_chart(folder, workspace) and sources.holds(folder)]
    fitting = [
        chart
        for chart in charts
        if keys <= _first_document(sources.add(chart, os.path.join(chart, VALUES_FILE))).entries.keys()
    ]
    return fitting[0] if len(fitting) == 1 else None


def _is_subchart(folder: str, workspace: Workspace) -> bool:
    parent = os.path.dirname(os.path.abspath(folder))
    holder = os.path.join(os.path.dirname(parent), CHART_FILE)
    return os.path.basename(parent) == "charts" and workspace.is_file(holder)


def _render_once(folder: str, workspace: Workspace) -> Rendered:
    return workspace.once(("chart", folder), lambda: _render(folder, None, workspace))


def _render(folder: str, overrides: Source | None, workspace: Workspace) -> Rendered:
    sources = Sources(folder, workspace)
    chart_path = os.path.normpath(os.path.join(folder, CHART_FILE))
    try:
        chart = workspace.read(chart_path)
    except InputError as error:
        return Rendered([], skip=Skipped(error.message))
    if _first_document(chart)["type"].text == "library":
        return Rendered([], skip=Skipped("it is a library chart"))
    place = start_of(overrides or chart)
    _add_chart(sources, folder, _TOP, at=place)
    if overrides:
        sources.files[_OWN_VALUES] = overrides
    if not sources.speaks_of_gpus:
        return Rendered([], skip=NO_GPUS)
    if sources.is_full:
        sources.note_too_many(at=place)
        return sources.passed_over()
    stand_ins = StandIns(sources.files)
    try:
        output = _run(sources, stand_ins, values=[_OWN_VALUES] if overrides else [], at=place)
    except EngineError as error:
        sources.note(f"the chart was not rendered: {error.message}", at=place, help=error.help)
        sources.notes += _broken_template(sources, error)
        return sources.passed_over()
    if not overrides and not asks_for_gpus(output):
        output = _with_gpus_on(sources, stand_ins) or output
    if stand_ins.names:
        message = f"the chart was checked without your values for {', '.join(stand_ins.names)}"
        sources.note(message, at=place, help="put them in a file such as values-prod.yaml beside it")
    return Rendered(
        documents=_placed(output, sources, overrides, otherwise=place),
        notes=tuple(sources.notes),
        has_made_up_numbers=stand_ins.has_numbers,
    )


def _run(sources: Sources, stand_ins: StandIns, *, values: list[str], at: Span) -> str:
    """Helm stops at the first missing value or failed template, so each costs one more run."""
    retries = 0
    while True:
        try:
            return _template(sources, stand_ins, values=values)
        except EngineError as error:
            retries += 1
            if retries > _MOST_RETRIES:
                raise
            said = error.message
            stands_in = (
                stand_ins.add_for(said, chart=_TOP)
                or stand_ins.add_section_for(said)
                or stand_ins.add_helper_for(said)
            )
            if not stands_in and not _leave_out(sources, error, at=at):
                raise


def _template(
    sources: Sources, stand_ins: StandIns, *, values: Sequence[str] = (), turned_on: Sequence[str] = ()
) -> str:
    files = {**sources.files, _STAND_INS: stand_ins.as_file(), _HELPERS: stand_ins.helpers_file()}
    return helm_template(files, chart=_TOP, values=[*values, _STAND_INS], turned_on=turned_on)


def _with_gpus_on(sources: Sources, stand_ins: StandIns) -> str | None:
    """None where the chart has no switch for them, or needs more from its user than that."""
    switches = list(switches_off(_first_document(sources.files.get(f"{_TOP}/{VALUES_FILE}"))))
    if not switches:
        return None
    try:
        output = _template(sources, stand_ins, turned_on=[switch.name for switch in switches])
    except EngineError as error:
        sources.notes += _broken_template(sources, error, switches=switches)
        return None
    return output if asks_for_gpus(output) else None


def _leave_out(sources: Sources, error: EngineError, *, at: Span) -> bool:
    """Go on without the template that failed, unless it may be one of the chart's own GPU pods."""
    failed = _FAILED_TEMPLATE.search(error.message)
    template = sources.files.get(f"{_TOP}/{failed[1]}") if failed else None
    if not failed or not isinstance(template, Source):
        return False
    if failed[1].startswith("templates/") and re.search(r"containers:|(?i:gpu)", template.text):
        return False
    del sources.files[f"{_TOP}/{failed[1]}"]
    sources.note(f"{failed[1]} was passed over: {error.message}", at=at, help=error.help)
    return True


def _broken_template(sources: Sources, error: EngineError, switches: Sequence[Switch] = ()) -> list[Fault]:
    """No values mend such a template. A function may be one that another Helm has."""
    found = _PARSE_ERROR.search(error.message) or _MISUSED_CALL.search(error.message)
    template = sources.files.get(f"{_TOP}/{found[1]}") if found else None
    if not found or not isinstance(template, Source) or "not defined" in found[3]:
        return []
    lines = lines_of(whole(template))
    when = " with its GPUs on" if switches else ""
    verb = "parse" if "parse error" in found[0] else "run"
    fault = Rule("syntax-error").warning(
        f"the chart will not install{when}: Helm cannot {verb} this template: {found[3]}",
        at=Label(lines[min(int(found[2]), len(lines)) - 1]),
        related=[Label(switch.span, "set to true") for switch in switches],
        help="correct it, and check it with helm lint",
    )
    return [fault]


def _first_document(source: Content | None) -> Node:
    return next(iter(documents_of(source)), ABSENT)


def _add_chart(sources: Sources, folder: str, name: str, *, at: Span) -> None:
    _add_folder(sources, folder, name, at=at)
    for listing in (CHART_FILE, "requirements.yaml"):
        key = f"{name}/{listing}"
        document = _first_document(sources.files.get(key))
        wanted = document["dependencies"].items
        present = [each.data() for each in wanted if _add_dependency(sources, each, folder, name)]
        if len(present) < len(wanted):  # Helm refuses a chart that lacks one, so its copy asks for fewer
            fields = {field: pair.value.text or pair.value.data() for field, pair in document.entries.items()}
            sources.files[key] = Source(key, json.dumps(fields | {"dependencies": present}))


def _add_folder(sources: Sources, folder: str, name: str, *, at: Span) -> None:
    workspace = sources.workspace
    if name.count("/") > _DEEPEST:
        message = f'"{os.path.basename(folder)}" was passed over: it is more than {_DEEPEST} folders deep'
        sources.note(
            message, at=at, help="render the chart yourself, and pipe that to containerize validate -"
        )
        return
    for entry in workspace.listing(folder):
        path = os.path.normpath(os.path.join(folder, entry))
        if _is_left_out(f"{name}/{entry}") or sources.is_full:
            continue
        if not sources.holds(path):
            sources.note_outside(entry, at=at)
        elif workspace.is_file(path) and entry.endswith(".tgz"):
            _add_packed(sources, path, name)
        elif workspace.is_file(path):
            sources.add(f"{name}/{entry}", path)
        elif name.endswith("/charts") and workspace.is_folder(path):
            _add_chart(sources, path, f"{name}/{entry}", at=at)
        elif workspace.is_folder(path):
            _add_folder(sources, path, f"{name}/{entry}", at=at)


def _is_left_out(name: str) -> bool:
    return posixpath.basename(name) in _LEFT_OUT or name.endswith(("/templates/tests", ".prov"))


def _add_packed(sources: Sources, path: str, name: str) -> None:
    """It is unpacked here, since Helm would take the schema inside it too."""
    for member, content in unpack_chart(path).items():
        if not _is_left_out(member) and not member.endswith(".tgz"):
            sources.files[f"{name}/{member}"] = content


def _add_dependency(sources: Sources, dependency: Node, folder: str, name: str) -> bool:
    """Whether the copy now has it."""
    wanted = dependency["name"].text or ""
    inside = f"{name}/charts/{wanted}"
    if f"{inside}/{CHART_FILE}" in sources.files:
        return True
    repository = dependency["repository"].text or ""
    place = dependency.entry_span("name") or dependency.span
    if not repository.startswith("file://") or not re.fullmatch(r"\w[\w.-]*", wanted):
        message = f'dependency "{wanted}" was passed over: it is not in charts/'
        sources.note(message, at=place, help="run helm dependency build, and check again")
        return False
    path = sources.workspace.resolve_path(folder, repository.removeprefix("file://"))
    if not sources.holds(path):
        sources.note_outside(wanted, at=place)
        return False
    _add_chart(sources, path, inside, at=place)
    return f"{inside}/{CHART_FILE}" in sources.files


def _placed(output: str, sources: Sources, overrides: Source | None, *, otherwise: Span) -> list[Node]:
    """Helm heads each document with the name of its template."""
    documents = []
    places: dict[str, ChartPlaces] = {}
    _, *parts = _SOURCE_COMMENT.split(output)
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        template = sources.files.get(f"{_TOP}/{name}")
        chart = posixpath.join(_TOP, name).partition("/templates/")[0]
        if chart not in places:
            places[chart] = _chart_places(sources, chart, overrides)
        for document in documents_of(Source(name, text)):
            if isinstance(template, Source):
                relocate(document, places[chart].locator(template), start_of(template))
            else:  # of a packed subchart, or one under an alias
                relocate(document, places[chart].locator(None), otherwise)
            documents.append(document)
    return documents


def _chart_places(sources: Sources, chart: str, overrides: Source | None) -> ChartPlaces:
    """A subchart's values give way to the section that its parent has for it."""
    values = [_first_document(overrides), _first_document(sources.files.get(f"{_TOP}/{VALUES_FILE}"))]
    folder = _TOP
    for subchart in chart.split("/charts/")[1:]:
        folder = f"{folder}/charts/{subchart}"
        values = [node[subchart] for node in values]
        values.append(_first_document(sources.files.get(f"{folder}/{VALUES_FILE}")))
    helpers = [
        file
        for name, file in sources.files.items()
        if isinstance(file, Source) and "/templates/" in name
        if posixpath.basename(name).startswith("_")
    ]
    return ChartPlaces(values=values, helpers=helpers)
