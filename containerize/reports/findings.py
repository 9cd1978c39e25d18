"""One finding: as text in the style of a compiler, as one line, and as JSON."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from containerize.formats.candidate import PAGE_SUFFIXES
from containerize.reports.snippets import frame, gutter_width, labelled_source
from containerize.reports.terminal import printable, severity_style, wrap

if TYPE_CHECKING:
    from containerize.model.finding import Finding


def render_findings(findings: Iterable[Finding]) -> Iterator[str]:
    """Pages copy their commands from one another, so a person is shown such a mistake once."""
    groups: dict[object, list[Finding]] = {}
    for position, finding in enumerate(findings):
        is_in_a_page = finding.path.lower().endswith(PAGE_SUFFIXES)
        key = (finding.rule, finding.severity, finding.message) if is_in_a_page else position
        groups.setdefault(key, []).append(finding)
    for first, *copies in groups.values():
        yield render_finding(first, copies=[f"{copy.path}:{copy.line}" for copy in copies])


def render_finding(finding: Finding, copies: Iterable[str] = ()) -> str:
    """`copies` are the places of the same finding in other pages."""
    title = f"{finding.severity}[{finding.rule}]"
    heading = wrap(printable(finding.message), first=f"{title}: ", rest="  ")
    # The colour is added after wrapping, because its escape codes would count as width.
    heading = heading.replace(title, severity_style(finding.severity, title), 1)
    gutter = " " * gutter_width(finding.labels)
    place = ":".join(str(part) for part in (finding.path, finding.line, finding.column) if part)
    rows = [heading, f"{gutter}{frame('-->')} {printable(place)}"]
    if finding.line:
        bar = frame(f"{gutter} |")
        rows += [bar, *labelled_source(finding.labels, finding.severity), bar]
    footnotes = {"need": finding.need, "symptom": finding.symptom, "fix": finding.help}
    footnotes["also in"] = ", ".join(copies)
    for name, text in footnotes.items():
        if text:
            rows.append(wrap(printable(text), first=f"{gutter} = {name}: "))
    return "\n".join(rows)


def finding_sentences(finding: Finding) -> str:
    """For a reader that shows the place by itself."""
    need = f" Need: {finding.need}." if finding.need else ""
    return f"{finding.message}.{need} Fix: {finding.help}."


def finding_json(finding: Finding) -> dict[str, Any]:
    related = [
        {"path": span.source.path, "line": span.line, "column": span.column, "text": text}
        for span, text in finding.labels[1:]
        if span
    ]
    return {
        "rule": finding.rule,
        "cause": finding.cause,
        "severity": finding.severity,
        "path": finding.path,
        "line": finding.line,
        "column": finding.column,
        "workload": finding.workload,
        "message": finding.message,
        "help": finding.help,
        "fixable": finding.fixable,
        "unsafely_fixable": finding.unsafely_fixable,
        "need": finding.need or None,
        "related": related,
    }
