"""Launchers that spread their processes over a list of hosts: mpirun, horovodrun and Colossal-AI's."""

from __future__ import annotations

from containerize.knowledge.launchers.counts import number, per_node
from containerize.knowledge.launchers.definition import Launcher, training
from containerize.knowledge.launchers.flags import Flags, valueless
from containerize.model.launch import Launch, Relaunch, Traits
from containerize.model.source import Word
from containerize.syntax.shell.command import Command

_MPI_PAIRS = "-mca --mca -gmca --gmca --prtemca --pmixmca --gpmixmca -genv -env".split()
_MPI_SWITCHES = (
    "allow-run-as-root oversubscribe tag-output timestamp-output display-map display-allocation "
    "report-bindings use-hwthread-cpus merge-stderr-to-stdout nolocal pernode quiet verbose q v"
).split()
_MPI_ARITY = {
    **dict.fromkeys(_MPI_PAIRS, 2),
    **{dashes + name: 0 for dashes in ("-", "--") for name in _MPI_SWITCHES},
}
_MPI_TOTALS = ("-np", "-n", "--np", "--n", "-c")
_HOROVOD_SWITCHES = valueless("--gloo --mpi --jsrun --verbose --autotune --disable-cache --no-stall-check")


def _spread(command: Command, flags: Flags, *, total: Word | None, each: Word | None) -> Launch:
    """`total` counts the processes of all hosts, and `each` those of one."""
    hosts = flags.get("-H", "--host", "-host", "--hosts", "-hosts")
    nodes: int | None = 1
    processes = number(total)
    host_file = flags.get("--hostfile", "-hostfile", "--machinefile", "-machinefile", "-f")
    if flags.open or host_file or (not hosts and "OMPI_MCA_orte_default_hostfile" in command.env):
        nodes = None
        processes = None
    elif hosts:
        nodes = len({host.partition(":")[0] for host in hosts.text.split(",")}) if hosts.known else None
        processes = per_node(processes, nodes)
    if each:
        processes = number(each)
        if nodes == 1 and processes and (number(total) or 0) > processes:
            nodes = per_node(number(total), processes)
    launch = training(command, processes=processes, stated_by=each or total)
    return launch._replace(program_at=flags.end, nodes=nodes)


def _total_of_all_programs(command: Command, total: Word) -> Word:
    """mpirun starts several programs, each with its own count, where `:` stands between them."""
    for index, word in enumerate(command.words):
        if word.text == ":" and (more := Flags(command.words, index + 1, _MPI_ARITY).get(*_MPI_TOTALS)):
            first = number(total)
            second = number(more)
            total = total._replace(text="" if first is None or second is None else str(first + second))
    return total


def _exported(flags: Flags) -> dict[str, Word]:
    env = {}
    for flag, word in flags.all:
        name, equals, value = word.text.partition("=")
        if flag == "-x" and equals:
            env[name] = word._replace(text=value)
    return env


def _read_mpirun(command: Command, start: int) -> Launch:
    flags = Flags(command.words, start, _MPI_ARITY)
    total = flags.get(*_MPI_TOTALS)
    if total:
        total = _total_of_all_programs(command, total)
    each = flags.get("-N", "--npernode", "-npernode", "-ppn")
    mapping = flags.get("--map-by", "-map-by")
    if mapping and mapping.text.startswith("ppr:") and mapping.text.split(":")[2:3] == ["node"]:
        each = mapping._replace(text=mapping.text.split(":")[1])  # as in ppr:4:node
    return _spread(command, flags, total=total, each=each)._replace(env=_exported(flags))


def _read_horovodrun(command: Command, start: int) -> Launch:
    flags = Flags(command.words, start, _HOROVOD_SWITCHES)
    total = flags.get("--num-proc", "-np", shortest=5) or flags.get("--min-np")
    return _spread(command, flags, total=total, each=None)


def _read_colossalai(command: Command, start: int) -> Launch:
    flags = Flags(command.words, start, valueless("-m"))
    launch = _spread(command, flags, total=None, each=flags.get("--nproc-per-node"))
    return launch._replace(master_addr=flags.get("--master-addr"), master_port=flags.get("--master-port"))


LAUNCHERS = (
    Launcher(
        name="mpirun",
        commands=("mpirun", "mpiexec"),
        read=_read_mpirun,
        traits=Traits(
            uses_mpi=True,
            starts_remote_ranks=True,
            ranks_may_share_gpus=True,
            relaunch=Relaunch(style="mpi", in_python=False),
        ),
    ),
    Launcher(
        name="horovodrun",
        commands=("horovodrun",),
        read=_read_horovodrun,
        traits=Traits(
            uses_mpi=True, starts_remote_ranks=True, uses_horovod=True, relaunch=Relaunch(style="mpi")
        ),
    ),
    Launcher(name="colossalai", commands=("colossalai run",), read=_read_colossalai),
)
