"""A batch script as workloads.

A workload is what shares one set of GPUs: one node of a step, or one task where each has GPUs of its own.
"""

from __future__ import annotations

import functools
import re
from collections import Counter

from containerize.formats.candidate import Candidate
from containerize.formats.slurm import faults
from containerize.formats.slurm.allocation import Allocation, gpu_request, job_allocation, job_variables
from containerize.formats.slurm.directives import Directives, read_directives, read_labels
from containerize.formats.slurm.steps import Step, check_step_count, find_steps
from containerize.formats.slurm.vendors import named_vendor
from containerize.knowledge.launchers import read_launch
from containerize.model.platform import Platform
from containerize.model.source import Amount, Source, Span, Word
from containerize.model.spec import Skipped, Spec
from containerize.model.tuples import NamedTuple
from containerize.model.workload import Gpus, Group, Network, Shm, Workload
from containerize.syntax.patterns import pattern
from containerize.syntax.shell.command import check_length
from containerize.syntax.shell.script import Script, read_script
from containerize.syntax.shell.wrappers import program
from containerize.workspace import Workspace

_PLATFORM = Platform(
    single_host=False,
    scheduler_picks_gpus=True,
    has_ulimits=False,
    has_shm_size=False,
    starts_tasks=True,
    peers_by="host-name",
)
# The batch script runs as the first task of the first node, so these are 0 in all that it expands itself.
_IN_THE_BATCH_SCRIPT = dict.fromkeys(("SLURM_PROCID", "SLURM_NODEID", "SLURM_LOCALID"), Word("0"))
_WRITES_A_SCRIPT = pattern(r"""<<|["']#!/|^#!/|^[^#\n]*\bsbatch\b""", re.M)
_SRUN_LINE = pattern(r"^[ \t]*srun\b", re.M)
_MAY_BRING_GPUS = ("partition", "constraint", "exclusive", "nodelist", "qos", "reservation")


class BatchScript(NamedTuple):
    """The whole text as it was read, against which edits are checked."""

    directives: Directives
    script: Script


def read(candidate: Candidate, workspace: Workspace) -> Spec:
    source = candidate.source
    check_length(source.text, Span(source, 0, 1))
    directives = read_directives(source)
    check_step_count(len(_SRUN_LINE.findall(source.text)), Span(source, 0, 1))  # before the costly parsing
    if _only_writes_a_script(directives):
        return Spec(
            source, format=None, skip=Skipped("it writes a batch script: check the one that it writes")
        )
    job = job_allocation(directives.options)
    env = job_variables(job, directives.options)
    if directives.options.given:
        env |= _IN_THE_BATCH_SCRIPT
    script = read_script(source.text, functools.partial(_place, source), env)
    steps = find_steps(script.commands, directives.options, job)
    labels = read_labels(source)
    taken: Counter[str] = Counter()
    workloads = []
    for step in steps:
        name = _name(step, directives)
        taken[name] += 1
        workload = _workload(step, directives, job)
        workloads.append(
            workload._replace(name=name if taken[name] == 1 else f"{name}-{taken[name]}", labels=labels)
        )
    if workloads and (ignored := faults.ignored_directive(directives)):
        workloads[0] = workloads[0]._replace(faults=(ignored, *workloads[0].faults))
    return Spec(
        source,
        format="slurm",
        workloads=tuple(workloads),
        skip=None if workloads else Skipped("it starts no program"),
        has_loops=True,
        origin=BatchScript(directives=directives, script=script),
    )


def _place(source: Source, start: int, end: int) -> Span:
    return Span(source, min(start, len(source.text)), min(end, len(source.text)))


def _only_writes_a_script(directives: Directives) -> bool:
    """Directives in a here-document or a string belong to another script."""
    first = directives.first_command
    late = directives.ignored.given[0][1].span if directives.ignored.given else None
    if directives.options.given or not first or not late:
        return False
    return bool(_WRITES_A_SCRIPT.search(first.source.text, first.start, late.start))


def _name(step: Step, directives: Directives) -> str:
    stated = (step.srun and step.srun.last("job-name")) or directives.options.last("job-name")
    if stated and stated.known and stated.text:
        return stated.text
    words = step.command.words
    return program(words[0]) if words and words[0].known and program(words[0]) else "job"


def _workload(step: Step, directives: Directives, job: Allocation) -> Workload:
    container = step.container
    # With --exclusive, a job gets all of a node's GPUs, whatever it asks for.
    may_have_more = bool(directives.options.last("exclusive")) and step.srun is None
    hides_options = bool((step.srun and step.srun.open) or (container and container.partial))
    workload = Workload(
        name="",
        format="slurm",
        span=step.span,
        image=container.image if container else None,
        entrypoint=None if container and container.runs_entrypoint else (),
        args=step.command.words,
        env={name: word for name, word in step.command.env.items() if word.span},
        partial=hides_options or may_have_more or directives.heterogeneous,
        gpus=_gpus(step, directives),
        ipc="host",
        shm=Shm(kind="unknown" if container and container.own_shm else "host", size=None),
        memory=_memory(step),
        network=Network(mode="host"),
        mounts=container.mounts if container else (),
        workdir=container.workdir if container else None,
        seccomp=False,
        background=step.in_background,
        platform=_PLATFORM._replace(single_host=step.allocation.nodes == 1),
        faults=faults.faults_of(step),
        origin=step,
    )
    return workload._replace(group=_group(workload, step, job))


def _gpus(step: Step, directives: Directives) -> Gpus:
    allocation = step.allocation
    request = allocation.gpus
    if request is None:
        if ignored := gpu_request(directives.ignored):
            return Gpus(number=None, span=ignored.word.span)
        # Some sites hand out whole nodes, and a script with no directives gets its GPUs from its caller.
        asks_for_nothing = directives.options.given and not directives.options.last(*_MAY_BRING_GPUS)
        return Gpus(number=0 if asks_for_nothing and not (step.srun and step.srun.open) else None)
    return Gpus(
        number=allocation.gpus_per_task if step.is_one_task else allocation.gpus_per_node,
        span=request.word.span,
        slice_profile=request.slice_profile,
        vendor=(step.span and named_vendor(step.span.source)) or "nvidia",
    )


def _memory(step: Step) -> Amount | None:
    """A task is taken to use an even share of its node's."""
    memory = step.allocation.memory_per_node
    if memory is None or memory.value is None or not step.is_one_task:
        return memory
    tasks = step.allocation.tasks_per_node.value
    return memory._replace(value=memory.value // tasks if tasks else None)


def _group(workload: Workload, step: Step, job: Allocation) -> Group:
    allocation = step.allocation
    if step.srun is None:
        return _group_of_direct_command(workload, step, job)
    tasks = allocation.tasks_per_node
    # Steps in the background, or on a part of the job's nodes, may be started once for each node.
    is_whole = not step.in_background or allocation.nodes == job.nodes
    tasks_are_ranks = not step.is_one_task and step.runs_python and tasks.value != 1
    return Group(
        replicas=allocation.tasks,
        nodes=allocation.tasks if is_whole and not step.srun.last("nodelist", "relative") else None,
        ranks=tasks if tasks_are_ranks else None,
        tasks=tasks,
        tasks_share_gpus=not step.is_one_task,
    )


def _group_of_direct_command(workload: Workload, step: Step, job: Allocation) -> Group:
    """The batch script runs on one node, but what it starts may reach the others by itself."""
    launch = read_launch(workload)
    if launch.traits.uses_mpi and job.nodes != 1:
        return Group(nodes=job.nodes, remote=True)
    if launch.kind in ("serve", "ray"):
        return Group(nodes=job.nodes)
    over_ssh = any(program(word) == "ssh" for word in step.command.wrappers)
    has_hostfile = any("hostfile" in word.text for word in launch.argv)
    may_have_peers = over_ssh or has_hostfile or step.in_background or job.nodes is None
    return Group(nodes=None if may_have_peers else 1)
