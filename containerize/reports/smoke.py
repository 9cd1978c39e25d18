"""A smoke run, as text and as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from containerize.model.units import plural
from containerize.reports.terminal import dim, printable, table, wrap
from containerize.smoke.probe.checks import show_counts

if TYPE_CHECKING:
    from containerize.smoke.report import Check, SmokeReport

_COLOURS = {"passed": "green", "failed": "red", "unverified": "yellow", "partial": "yellow"}
_CHECKS_THAT_LOGS_EXPLAIN = ("launcher", "rendezvous", "all-reduce", "dataloader")
_LOG_LINES = 12
_SOURCE_CHARS = 200


def as_json(report: SmokeReport) -> dict[str, Any]:
    return report._asdict() | {
        "checks": [check._asdict() for check in report.checks],
        "containers": [container._asdict() for container in report.containers],
        "seconds": round(report.seconds, 2),
    }


def as_text(report: SmokeReport) -> str:
    if report.plan:
        return printable(report.plan)
    advised = _worth_advice(report.checks)
    rows = [
        check._replace(detail="see below") if check.status == "failed" and check in advised else check
        for check in report.checks
    ]
    return "\n\n".join([_checks_table(rows), *map(_advice, advised), _verdict(report)])


def progress(text: str) -> str:
    return dim(f"smoke: {printable(text)}")


def notes(report: SmokeReport) -> list[str]:
    """Lines for standard error: what was changed for the run, the logs of a failure, and what was kept."""
    lines = []
    if report.dropped:
        lines.append(progress("left out of the spec, or changed:"))
        lines += [dim(f"  {printable(text)}") for text in report.dropped]
    if any(check.status == "failed" and check.name in _CHECKS_THAT_LOGS_EXPLAIN for check in report.checks):
        for container in report.containers:
            tail = container.log.splitlines()[-_LOG_LINES:]
            lines += [dim(printable(f"{container.name} | {line}")) for line in tail]
    if report.kept:
        lines.append("kept for debugging. To read its log, and to remove it:")
        lines += [f"  {command}" for command in report.kept]
    return lines


def _status(status: str) -> str:
    return click.style(status, fg=_COLOURS[status], bold=status == "failed")


def _checks_table(checks: Sequence[Check]) -> str:
    has_several_jobs = len({check.name for check in checks}) < len(checks)
    rows = []
    for check in checks:
        row = [_status(check.status)]
        if has_several_jobs:
            row.append(printable(check.workload or ""))
        rows.append([*row, check.name, printable(check.detail)])
    return table(rows)


def _worth_advice(checks: Sequence[Check]) -> list[Check]:
    """Advice on what is merely unverified would distract from a failure."""
    failed = [check for check in checks if check.status == "failed" and (check.path or check.help)]
    return failed or [check for check in checks if check.help]


def _advice(check: Check) -> str:
    heading = wrap(printable(check.detail), first=f"{check.status}[{check.cause or check.name}]: ", rest="  ")
    # The colour is added after wrapping, because its escape codes would count as width.
    lines = [heading.replace(check.status, _status(check.status), 1)]
    if check.path:
        lines.append(f" --> {printable(check.path)}:{check.line}")
        lines.append(f"  | {printable(check.source_line or '').strip()[:_SOURCE_CHARS]}")
    if check.help:
        lines.append(wrap(printable(check.help), first="  = fix: "))
    return "\n".join(lines)


def _verdict(report: SmokeReport) -> str:
    text = show_counts(check.status for check in report.checks)
    if report.backend and report.world_size:
        text += f"; {plural(report.world_size, 'rank')} over {report.backend}"
    return f"{_status(report.verdict)}: {text}, in {report.seconds:.1f} s"
