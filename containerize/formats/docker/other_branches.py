"""GPU requests that a script makes only in a branch other than the one that its workloads follow."""

from __future__ import annotations

from collections.abc import Callable

from containerize.model.finding import Fault, Label
from containerize.model.source import Span
from containerize.model.spec import Spec
from containerize.model.workload import Workload
from containerize.syntax.shell.script import Script

_MOST_BRANCHES = 8  # each costs another walk of the script
_OF_THE_REQUEST = ("gpus-quoting", "gpu-request-invalid")


def with_faults_of_other_branches(spec: Spec, script: Script, *, read_with: Callable[[Span], Spec]) -> Spec:
    """`read_with` reads the script again, through the branch that holds an assignment."""
    workloads = spec.workloads
    for assignment in _requests(script)[:_MOST_BRANCHES] if workloads else ():
        in_branch = {workload.span: workload for workload in read_with(assignment).workloads}
        workloads = tuple(
            _with_new_faults(workload, in_branch.get(workload.span, workload), assignment)
            for workload in workloads
        )
    return spec._replace(workloads=workloads)


def _requests(script: Script) -> list[Span]:
    """The assignments that name `--gpus` with a value that can be wrong."""
    places = []
    for _, words in script.assignments:
        text = " ".join(word.text for word in words).replace("=all", " all")
        if "--gpus" in text.replace("--gpus all", ""):
            places += [word.span for word in words if word.span and "--gpus" in word.span.text]
    return list(dict.fromkeys(places))


def _with_new_faults(workload: Workload, in_branch: Workload, assignment: Span) -> Workload:
    known = {fault.message for fault in workload.faults}
    new = (
        fault for fault in in_branch.faults if fault.rule in _OF_THE_REQUEST and fault.message not in known
    )
    return workload._replace(faults=(*workload.faults, *(_in_a_branch(fault, assignment) for fault in new)))


def _in_a_branch(fault: Fault, assignment: Span) -> Fault:
    """The branch may never run. An edit is checked along the usual branches, which would not show it."""
    labels = (Label(assignment, "where this branch runs"), *fault.labels)
    return fault._replace(severity="warning", labels=labels, fix=None)
