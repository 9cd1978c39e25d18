"""What a container is for, where that speaks against a guess at its need for /dev/shm."""

from __future__ import annotations

from containerize.errors import ParseError
from containerize.knowledge import chores
from containerize.knowledge.project_signs import TURNS_SHM_OFF
from containerize.knowledge.scripts import is_busy
from containerize.model.resolved import ResolvedWorkload
from containerize.model.source import Span
from containerize.model.workload import Shm, Workload
from containerize.syntax.patterns import pattern
from containerize.syntax.shell.command import Command
from containerize.syntax.shell.wrappers import unwrap

_GOES_ON_TO_WORK = pattern(r"tritonserver |uvicorn |jupyter |pytest|train\w*\.py")
_SETS_SHM = pattern(r"""(?m)^[^#\n]*(shm.size|ipc["']?[=: ] *["']?host|[:=]/dev/shm|tmpfs /dev/shm)""")


def only_prepares(resolved: ResolvedWorkload) -> bool:
    """Whether all that runs in it builds, installs, fetches, converts or reports."""
    workload = resolved.workload
    launch = resolved.launch
    if launch.kind in ("train", "ray"):
        return False
    if resolved.in_documentation and workload.span and (launch.kind == "shell" or launch.waits):
        return chores.page_shows_only_chores(workload.span.in_file)
    scripts = (file.source.text for file in resolved.trail.files if file.role == "shell script")
    if launch.kind == "shell" or any(map(_GOES_ON_TO_WORK.search, scripts)):
        return False
    try:
        commands = _own_commands(workload)
    except ParseError:
        return False
    return bool(commands) and all(chores.is_chore(command.words) for command in commands)


def _own_commands(workload: Workload) -> list[Command]:
    """Those that the spec itself gives, and that do something."""
    given = [Command(workload.command, env=workload.env, heredoc=workload.script)]
    given += [Command(words, env=workload.env) for words in workload.execs]
    commands = (inner for outer in given if outer.words for inner in unwrap(outer))
    return [command for command in commands if command.words and is_busy(command)]


def page_shows_no_work(resolved: ResolvedWorkload, *, only_for_nccl: bool) -> bool:
    """A page may borrow a training image only for the libraries in it."""
    place = resolved.workload.span
    if not resolved.in_documentation or place is None:
        return False
    text = place.in_file.source.text
    if only_for_nccl:
        return not resolved.visible_gpus and not chores.RANKS_IN_PROSE.search(text)
    return not chores.WORK_IN_PROSE.search(text)


def page_does_not_run(resolved: ResolvedWorkload, code: Span | None) -> bool:
    """Where a page only serves, the code in the project's other files is not what the reader runs."""
    place = resolved.workload.span
    if not resolved.in_documentation or place is None or code is None:
        return False
    is_on_the_page = code.in_file.source.path == place.in_file.source.path
    return not is_on_the_page and chores.page_only_serves(place.in_file)


def keeps_nccl_out_of_shm(resolved: ResolvedWorkload) -> bool:
    """Whoever turns that transport off has met the limit, and has chosen another remedy."""
    workload = resolved.workload
    setting = resolved.launch.env.get("NCCL_SHM_DISABLE")
    later = (word.text for words in workload.execs for word in words)
    return (setting is not None and setting.text == "1") or any(map(TURNS_SHM_OFF.search, later))


def hands_out_jobs(resolved: ResolvedWorkload) -> bool:
    """A CI system's agent starts each job in another container, through the engine's socket."""
    workload = resolved.workload
    has_the_socket = any(mount.target.endswith("docker.sock") for mount in workload.mounts)
    names = (workload.name, workload.image_name or "", *workload.env)
    return has_the_socket and any("runner" in name.lower() for name in names)


def neighbour_has_shm(resolved: ResolvedWorkload) -> bool:
    """A spec that enlarges it for some containers leaves out the others by choice. A page may forget."""
    workload = resolved.workload
    if resolved.in_documentation or workload.shm != Shm() or not workload.platform.single_host:
        return False
    names = (workload.name, *(word.text for word in resolved.launch.argv[:4]))
    if resolved.launch.kind == "train" or any(map(chores.TRAINING.search, names)):
        return False
    return workload.span is not None and bool(_SETS_SHM.search(workload.span.in_file.source.text))
