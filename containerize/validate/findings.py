"""Turn a rule's fault into the finding that is reported: named, placed, and with no secret in it."""

from __future__ import annotations

from containerize.formats.wording import subject
from containerize.model.finding import Fault, Finding, Label
from containerize.model.spec import Spec
from containerize.model.workload import Workload
from containerize.rules.catalog import find_rule
from containerize.validate.redaction import Redactor
from containerize.validate.safety import plan_fix


def as_finding(fault: Fault, *, spec: Spec, workload: Workload | None, redactor: Redactor) -> Finding:
    """`workload` is None for a fault of the whole file."""
    rule = find_rule(fault.rule)
    labels = [label for label in fault.labels if label.span]
    if not labels:
        labels = [Label(workload.span if workload else None)]
    elif spec.read_only and workload and _lacks_setting_elsewhere(fault, workload, labels[0]):
        labels.insert(0, Label(workload.span))
    place = labels[0].span
    message = f"{subject(workload)} {fault.message}" if workload else fault.message
    finding = Finding(
        rule=rule.id,
        cause=fault.cause or rule.cause,
        severity=fault.severity,
        path=place.source.path if place else spec.source.path,
        line=place.line if place else None,
        column=place.in_file.column if place else None,
        workload=workload.name if workload else None,
        message=redactor.text(message),
        help=redactor.text(fault.help),
        need=redactor.text(fault.need),
        symptom=(fault.symptom or rule.symptom) if workload and fault.severity != "note" else "",
        labels=tuple(redactor.label(label) for label in labels),
    )
    if not workload or not fault.fix:
        return finding
    plan = plan_fix(spec, workload, fault.fix)
    if plan is None:
        return finding
    return finding._replace(
        fixable=plan.safe,
        unsafely_fixable=not plan.safe,
        fix_title=redactor.text(fault.fix.title),
        fix_edits=tuple(redactor.splice(splice) for splice in plan.splices),
    )


def _lacks_setting_elsewhere(fault: Fault, workload: Workload, first: Label) -> bool:
    """As a chart's template lacks a volume, for ranks that its values give."""
    if fault.labels[0].span or not workload.span or not first.span:
        return False
    return first.span.source.path != workload.span.source.path
