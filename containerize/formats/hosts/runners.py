"""What the machine of a CI job means for the containers that the job starts."""

from __future__ import annotations

from containerize.formats.docker.options import DockerRun
from containerize.formats.faults import INVALID_VALUE
from containerize.model.finding import Label, Rule
from containerize.model.source import Word
from containerize.model.workload import Workload
from containerize.syntax.patterns import pattern
from containerize.syntax.shell.wrappers import program

_HOSTED = pattern(r"(?:^|(?:&&|\|\|) *')(ubuntu-(?:latest|\d\d\.\d\d)(?:-arm)?)(?:$|')")
_NAMES_GPUS = pattern(
    r"(?<![a-z])(?:gpus?|nvidia|cuda|[ah]100|a10g|h200|v100|l40s?|aws-(?:g\d|p\d)\w*)(?![a-z])"
)
# AWS's instances and CircleCI's resource classes, by their makers' tables.
_HAS_ONE_GPU = pattern(
    r"\b(?:g(?:4dn|5|6e?)[.-]?(?:2|4|8|16)?xl(?:arge)?|p3[.-]2xlarge|single-gpu)\b"
    r"|^gpu\.(?:small|nvidia\.(?:small|medium|large)(?:\.gen2)?)$"
)
_INSTANCE_TYPE = pattern(r"\b[gp]\d[a-z]{0,2}[.-]\d{0,2}xlarge\b")
_MAKES_A_TERMINAL = pattern(r"\bssh |\bscript ['\"]?-|faketty|unbuffer|tmux|screen ")
_ELSEWHERE = pattern(
    r"\bssh[ :]|uses:.*(?:ssh-action|ssh-remote|run-command|azure/cli)|DOCKER_(?:HOST|CONTEXT)"
    r"|docker +(?:-H|--host|--context|context use)\b"
)
_LOOKS_FOR_GPUS = pattern(r"(?i)\bif:? [^\n]{0,200}(?:nvidia-smi|gpu)|--gpus\b[^\n]{0,500}\|\| *docker ")


def looks_for_gpus(steps: str) -> bool:
    """Such steps are written to run on a machine with none too."""
    return bool(_LOOKS_FOR_GPUS.search(steps))


def may_launch_elsewhere(job: str) -> bool:
    """A job that deploys starts its containers on another machine, of which its runner says nothing."""
    return bool(_ELSEWHERE.search(job))


def names_gpus(runner: str) -> bool:
    return bool(_NAMES_GPUS.search(runner.lower()))


def is_a_machine(runner: str) -> bool:
    """Any other runner with GPUs is mostly a pod, which passes them on to the job's container."""
    return "self-hosted" in runner or bool(_INSTANCE_TYPE.search(runner))


def on_runner(workload: Workload, runner: Word) -> Workload:
    is_one_machine = "$" not in runner.text and "multi" not in runner.text
    if workload.gpus.number == "all" and is_one_machine and _HAS_ONE_GPU.search(runner.text):
        return workload._replace(gpus=workload.gpus._replace(number=1))
    must_ask_for_gpus = is_a_machine(runner.text) or not workload.execs
    if must_ask_for_gpus and "$" not in runner.text and names_gpus(runner.text):
        workload = workload._replace(gpu_machine=runner.span)
    hosted = _HOSTED.search(runner.text)
    if not hosted:
        return workload
    workload = workload._replace(platform=workload.platform._replace(may_have_gpus=False))
    request = workload.gpus.span
    # A request that an expression gives may well be left out on that runner.
    if not request or not request.in_file.text.startswith("--gpus"):
        return workload
    fault = Rule("no-gpu").warning(
        f"cannot start on {hosted[1]}, which has no GPU",
        at=Label(request, "Docker refuses this there"),
        related=[Label(runner.span, "the runner")],
        help="run the job on a runner with GPUs, or ask for them only there",
    )
    return workload._replace(faults=(*workload.faults, fault))


def with_no_terminal(workload: Workload) -> Workload:
    """Docker's client refuses `-it` where its standard input is no terminal. Podman's goes on."""
    run = workload.origin
    if not isinstance(run, DockerRun) or not run.span or "docker" not in program(run.client[0]):
        return workload
    is_attached = run.client[-1].text == "run" and not run.switch("--detach") and not run.open
    if not (is_attached and run.switch("--interactive") and run.switch("--tty")):
        return workload
    option = next(option.words[0] for option in run.options if option.name == "--tty")
    # A variable may well hold it only where there is a terminal.
    if option.via or _MAKES_A_TERMINAL.search(run.span.in_file.source.text):
        return workload
    fault = INVALID_VALUE.error(
        'will be refused: "the input device is not a TTY"',
        at=Label(option.span, "a step of a CI job has no terminal"),
        help="leave out -t or -i",
    )
    return workload._replace(faults=(*workload.faults, fault))
