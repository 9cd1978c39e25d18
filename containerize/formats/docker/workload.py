"""One `docker run` command as a workload."""

from __future__ import annotations

import os

from containerize.errors import InputError
from containerize.formats import daemon
from containerize.formats.docker.gpus import read_gpus
from containerize.formats.docker.hidden import asks_for_gpus, may_set_shm
from containerize.formats.docker.misplaced import (
    misplaced_first_option,
    misplaced_gpus,
    misplaced_shm,
    misspelt_options,
    swallowed_option,
)
from containerize.formats.docker.options import DockerRun
from containerize.formats.docker.refused import (
    empty_word,
    joined_options,
    refused_values,
    stray_word,
    unknown_option,
)
from containerize.formats.envfile import read_docker_env
from containerize.formats.faults import (
    INVALID_VALUE,
    missing_env_file,
)
from containerize.formats.idle_settings import amd_without_render_nodes, overruled_variable
from containerize.formats.local_paths import located
from containerize.model.finding import Fault, Label, Rule
from containerize.model.source import Amount, Word
from containerize.model.workload import Gpus, Mount, Network, Shm, Workload
from containerize.syntax.shell.wrappers import program
from containerize.syntax.sizes import parse_int
from containerize.workspace import Workspace


def read_run(run: DockerRun, fallback_name: str, folder: str, workspace: Workspace) -> Workload:
    faults = misspelt_options(run)
    env = _env(run, folder, workspace, faults)
    # From such a slip on, the words are not what their writer meant, and get no findings of their own.
    slip = joined_options(run) or swallowed_option(run) or unknown_option(run)
    slip = slip or stray_word(run) or empty_word(run)
    if slip and (slip.cause == "gpu-runtime" or _names_gpus(run)):
        gpus = Gpus(None, span=slip.labels[0].span)
    else:
        gpus = _gpus(run, env, faults)
    mounted = _mounts(run)
    mounts = [located(mount, folder, workspace) for mount, _ in mounted]
    ipc = run.last("--ipc")
    size = run.last("--shm-size")
    shm = daemon.effective_shm(size, ipc, mounts, daemon.shm_tmpfs(mounted))
    if slip or (shm.kind == "default" and any(map(may_set_shm, run.unknown_words))):
        shm = Shm("unknown", size=None)
    elif shm.kind == "default":
        shm = misplaced_shm(run) or shm
    first_slip = slip or misplaced_first_option(run)
    faults += filter(None, [first_slip, _podman_conflict(run, size, ipc)])
    faults += filter(None, [] if slip else [daemon.invalid_ipc(ipc), *refused_values(run)])
    if not (slip or run.open or run.switch("--privileged")):
        faults += filter(None, [amd_without_render_nodes(run.values("--device"), mounts)])
    pids = run.last("--pids-limit")
    rdma = daemon.rdma_request(run.values("--device"), mounts)
    return Workload(
        name=daemon.known_text(run.last("--name")) or fallback_name,
        format="docker",
        span=run.span,
        image=run.image,
        entrypoint=_entrypoint(run),
        args=run.args,
        script=run.heredoc,
        workdir=run.last("--workdir"),
        user=run.last("--user"),
        env=env,
        partial=run.open,
        gpus=gpus,
        ipc=daemon.read_ipc(ipc),
        shm=shm,
        memory=daemon.read_memory(run.last("--memory"), faults),
        cpus=daemon.read_cpus(run.last("--cpus")),
        pids=pids and Amount(parse_int(pids.text), pids.span),
        ulimits=_ulimits(run, faults),
        network=_network(run),
        ports=daemon.read_ports(run.values("--publish")),
        mounts=tuple(mounts),
        rdma=rdma,
        capabilities=daemon.linux_capabilities([word.text for word in run.values("--cap-add")]),
        privileged=run.switch("--privileged"),
        seccomp=daemon.has_default_seccomp(run.values("--security-opt"), run.switch("--privileged")),
        interactive=run.switch("--interactive") or run.switch("--tty"),
        background=run.switch("--detach"),
        labels=_labels(run),
        faults=tuple(faults),
        origin=run,
    )


def _entrypoint(run: DockerRun) -> tuple[Word, ...] | None:
    word = run.last("--entrypoint")
    if word is None:
        return None
    return (word,) if word.text else ()  # an empty one clears the image's


def _labels(run: DockerRun) -> dict[str, str]:
    entries = (word.text.partition("=") for word in run.values("--label"))
    return {name: value for name, _, value in entries}


def _env(run: DockerRun, folder: str, workspace: Workspace, faults: list[Fault]) -> dict[str, Word]:
    env: dict[str, Word] = {}
    for path in run.values("--env-file"):
        try:
            env |= read_docker_env(workspace.read(os.path.join(folder or os.curdir, path.text)))
        except InputError:
            faults.append(missing_env_file(path))
    for word in run.values("--env"):
        name, equals, value = word.text.partition("=")
        if equals:
            env[name] = word._replace(text=value)
        elif name in run.env:
            exported = run.env[name]
            env[name] = exported._replace(span=word.span, via=(exported.span,) if exported.span else ())
        else:
            env[name] = Word(f"${name}", word.span, known=False)
    return env


def _names_gpus(run: DockerRun) -> bool:
    words = [*(word for option in run.options for word in option.words), *run.args]
    return any(word.text.startswith(("--gpus", "--runtime")) for word in words)


def _gpus(run: DockerRun, env: dict[str, Word], faults: list[Fault]) -> Gpus:
    requests = [read_gpus(word, faults) for word in run.values("--gpus")]
    runtime = run.last("--runtime")
    if program(run.client[0]) == "nvidia-docker":
        runtime = run.client[0]._replace(text="nvidia")
        if "NV_GPU" in run.env:
            env = env | {"NVIDIA_VISIBLE_DEVICES": run.env["NV_GPU"]}
    faults += filter(None, [daemon.overruled_request(requests), overruled_variable(requests, env)])
    faults += filter(None, [daemon.misspelt_request(run.values("--device"), runtime)])
    gpus = daemon.granted_gpus(requests, run.values("--device"), runtime, env)
    nodes = [word for word in run.values("--device") if word.text.startswith("/dev/nvidia")]
    has_control_node = any("ctl" in word.text for word in nodes)
    if gpus.number is None and nodes and gpus.span == nodes[0].span and not has_control_node:
        at = Label(gpus.span, "a device node alone, with no driver library")
        faults.append(Rule("no-gpu").warning("cannot use its GPU", at=at, help="ask for it with --gpus"))
    if not gpus.granted and run.open:
        return Gpus(None, span=next((word.span for word in run.unknown_words if asks_for_gpus(word)), None))
    if not gpus.granted:
        faults += filter(None, [misplaced_gpus(run)])
    return gpus


def _mounts(run: DockerRun) -> list[tuple[Mount, daemon.Tmpfs | None]]:
    return [
        *((daemon.read_volume(word), None) for word in run.values("--volume")),
        *map(_long_mount, run.values("--mount")),
        *map(daemon.read_tmpfs, run.values("--tmpfs")),
    ]


def _long_mount(word: Word) -> tuple[Mount, daemon.Tmpfs]:
    import csv

    try:
        parts = next(csv.reader([word.text]), [])
    except csv.Error:
        parts = word.text.split(",")
    fields = {key.lower(): value for key, _, value in (part.partition("=") for part in parts)}

    def field(*keys: str) -> str | None:
        return next((fields[key] for key in keys if key in fields), None)

    size = field("tmpfs-size")
    mount = daemon.typed_mount(
        field("type"),
        source=field("source", "src") or "",
        target=field("target", "dst", "destination") or "",
        read_only=field("readonly", "ro") in ("", "1", "true"),
        span=word.span,
    )
    sized = word._replace(text=size, known="$" not in size) if size and size != "0" else None
    return mount, daemon.Tmpfs(sized, kernel_syntax=False)


def _ulimits(run: DockerRun, faults: list[Fault]) -> dict[str, Amount]:
    limits = {}
    for word in run.values("--ulimit"):
        name, _, value = word.text.partition("=")
        soft, colon, hard = value.partition(":")
        hard = hard if colon else soft
        limits[name] = daemon.read_ulimit(name, word._replace(text=soft), word._replace(text=hard), faults)
    return limits


def _network(run: DockerRun) -> Network:
    mode = run.last("--network")
    network = Network("unknown") if mode is None and run.open else daemon.read_network(mode)
    names = [word for option in ("--name", "--network-alias", "--hostname") for word in run.values(option)]
    hostname = daemon.known_text(run.last("--hostname"))
    return network._replace(aliases=tuple(word.text for word in names), hostname=hostname)


def _podman_conflict(run: DockerRun, size: Word | None, ipc: Word | None) -> Fault | None:
    if program(run.client[0]) != "podman" or not size or not ipc or ipc.text != "host":
        return None
    message = "will be refused: Podman takes no --shm-size beside --ipc=host"
    return INVALID_VALUE.error(
        message, at=Label(size.span), related=[Label(ipc.span)], help="delete one of the two", cause="shm"
    )
