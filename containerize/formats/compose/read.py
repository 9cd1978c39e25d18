"""A Compose project as workloads."""

from __future__ import annotations

import posixpath

from containerize.errors import InputError
from containerize.formats import daemon
from containerize.formats.candidate import Candidate
from containerize.formats.compose.build import read_build
from containerize.formats.compose.gpus import read_requests
from containerize.formats.compose.misplaced import option_as_command, refused_shm_key, shm_under_build
from containerize.formats.compose.project import (
    ComposeService,
    Project,
    folder_of,
    read_env_file,
)
from containerize.formats.compose.refused import refused_keys
from containerize.formats.compose.settings import ServiceSettings
from containerize.formats.faults import (
    FILE_MISSING,
    INVALID_VALUE,
    broken_request,
    missing_env_file,
)
from containerize.formats.idle_settings import amd_without_render_nodes, overruled_variable
from containerize.formats.invalid_values import (
    invalid_capability,
    invalid_image,
    invalid_port,
    invalid_restart,
)
from containerize.formats.local_paths import located
from containerize.model.finding import Fault, Label, Rule
from containerize.model.platform import Platform
from containerize.model.source import Amount, Span, Word
from containerize.model.spec import Spec
from containerize.model.workload import Gpus, Group, Mount, Network, Port, Shm, Workload
from containerize.syntax.patterns import pattern
from containerize.syntax.sizes import parse_int
from containerize.workspace import Workspace

# A terminal with no command is often there only to colour a server's log.
PLATFORM = Platform(starts_together=True, declares_networks=True, terminal_is_typed_into=False)

# The keys and flags whose values the rules need.
_SIZES_THE_JOB = pattern(
    r"(size|ipc|mem_limit|memory|count|ids|gpus?|runtime|per.node|nodes|processes|workers|shard|tp|np)\W*$"
)


def read(candidate: Candidate, workspace: Workspace) -> Spec:
    project = Project(candidate.source, candidate.documents, workspace)
    workloads = {name: _read_service(service, workspace) for name, service in project.services.items()}
    faults = tuple(
        FILE_MISSING.note(
            f"{word.text} cannot be read", at=Label(word.span), help="what it holds was not checked"
        )
        for word in project.missing
    )
    resolved = tuple(_with_shared_shm(workload, workloads) for workload in workloads.values())
    return Spec(
        candidate.source,
        format="compose",
        workloads=resolved,
        faults=faults,
        includes=project.paths[1:],
        file_variables=tuple(project.file_variables),
        origin=project.documents,
    )


def _with_shared_shm(workload: Workload, workloads: dict[str, Workload]) -> Workload:
    if workload.shm.kind != "shared" or not isinstance(workload.origin, ComposeService):
        return workload
    ipc = ServiceSettings(workload.origin).last("ipc")
    owner = workloads.get(ipc.text.removeprefix("service:")) if ipc else None
    return workload._replace(shm=workload.shm._replace(size=owner.shm.size)) if owner else workload


def _read_service(service: ComposeService, workspace: Workspace) -> Workload:
    settings = ServiceSettings(service)
    faults: list[Fault] = []
    env = _env(settings, workspace, faults)
    mounted = _mounts(settings, workspace)
    mounts = [mount for mount, _ in mounted]
    devices = [settings.word(item["source"] or item, layer) for item, layer in settings.items("devices")]
    image = settings.last("image")
    network = _network(settings)
    labels = {name: word.text if word else "" for name, word, _, _ in settings.assignments("labels")}
    build = read_build(settings, workspace)
    workdir = settings.last("working_dir")
    user = settings.last("user")
    cpus = settings.last("deploy", "resources", "limits", "cpus") or settings.last("cpus")
    ports = _ports(settings)
    inline_files = _inline_configs(settings)
    settings.unset.clear()  # only variables in the settings below are worth a note
    # Without an image this is a fragment, to be merged into a file that we were not given.
    is_a_fragment = service.incomplete or not (image or build)
    # The tool that fills in a dev container's template may add to it.
    partial = is_a_fragment or any("${templateOption:" in layer.node.span.text for layer in service.layers)
    # Swarm takes no request for devices, so its GPU nodes have NVIDIA's runtime as their default.
    is_for_swarm = bool(settings.nodes("deploy", "placement") or settings.nodes("deploy", "mode"))
    requests = read_requests(settings, faults)
    runtime = settings.last("runtime")
    gpus = daemon.granted_gpus(requests, devices, runtime, env)
    ipc = settings.last("ipc")
    faults += filter(None, [daemon.invalid_ipc(ipc), daemon.misspelt_request(devices, runtime)])
    args = settings.argv("command") or ()
    faults += filter(None, [option_as_command(args, settings)])
    shm = daemon.effective_shm(settings.last("shm_size"), ipc, mounts, daemon.shm_tmpfs(mounted))
    if shm.kind == "default":
        shm = shm_under_build(settings) or (Shm("unknown", size=None) if partial else shm)
    memory = settings.last("deploy", "resources", "limits", "memory") or settings.last("mem_limit")
    pids = settings.last("deploy", "resources", "limits", "pids") or settings.last("pids_limit")
    replicas = settings.last("deploy", "replicas") or settings.last("scale") or Word("1")
    rdma = daemon.rdma_request(devices, mounts)
    privileged = _is_true(settings.last("privileged"))
    shm = refused_shm_key(settings) or shm
    reported = [*faults, *filter(None, [shm.misplaced])]
    refused = list(refused_keys(service, reported, is_whole=not partial))
    faults += refused
    faults += filter(None, [*map(invalid_port, settings.words("ports"))])
    faults += filter(None, [invalid_restart(settings.last("restart")), invalid_image(image)])
    faults += filter(None, map(invalid_capability, settings.words("cap_add")))
    faults += filter(None, [overruled_variable(requests, env)])
    if not (partial or privileged):
        faults += filter(None, [amd_without_render_nodes(devices, mounts)])
    own = next(layer for layer in service.layers if not layer.inherited)
    if not gpus.granted:
        gpus = broken_request(refused, own.node.span) or gpus
    return Workload(
        name=service.name,
        format="compose",
        span=own.root["services"].entries[service.name].key.span,
        image=image,
        build=build,
        entrypoint=settings.argv("entrypoint"),
        args=args,
        workdir=workdir,
        user=user,
        env=env,
        partial=partial,
        gpus=Gpus(None) if (partial or is_for_swarm) and not gpus.granted else gpus,
        ipc=daemon.read_ipc(ipc),
        shm=shm,
        memory=daemon.read_memory(memory, faults),
        cpus=daemon.read_cpus(cpus),
        pids=pids and Amount(parse_int(pids.text), pids.span),
        ulimits=_ulimits(settings, faults),
        network=network,
        ports=ports,
        mounts=tuple(mounts),
        inline_files=inline_files,
        rdma=rdma,
        capabilities=daemon.linux_capabilities([word.text for word in settings.words("cap_add")]),
        privileged=privileged,
        seccomp=daemon.has_default_seccomp(settings.words("security_opt"), privileged),
        interactive=_is_true(settings.last("stdin_open")) or _is_true(settings.last("tty")),
        labels=labels,
        group=Group(replicas=parse_int(replicas.text)),
        profiles=tuple(word.text for word in settings.words("profiles")),
        platform=PLATFORM,
        origin=service,
        faults=(*faults, *_unset_note(settings.unset)),  # last, since the lines above add to both
    )


def _is_true(word: Word | None) -> bool:
    return word is not None and word.text.lower() in ("true", "yes", "on", "y")


def _lead_up(span: Span) -> str:
    return span.source.text[max(span.start - 60, 0) : span.start]


def _unset_note(unset: list[Word]) -> list[Fault]:
    unset = [word for word in unset if not word.span or _SIZES_THE_JOB.search(_lead_up(word.span))]
    if not unset:
        return []
    names = ", ".join(dict.fromkeys(word.text for word in unset))
    message = f"uses variables that are not set, so their settings were not checked: {names}"
    remedy = "set them in the environment or in .env, or give a default: ${NAME:-value}"
    return [Rule("variable-unset").note(message, at=Label(unset[0].span), help=remedy)]


def _env(settings: ServiceSettings, workspace: Workspace, faults: list[Fault]) -> dict[str, Word]:
    env: dict[str, Word] = {}
    for item, layer in settings.items("env_file"):
        path = settings.word(item["path"] or item, layer)
        try:
            source = workspace.read(workspace.resolve_path(folder_of(layer.root), path.text))
            env |= read_env_file(source, env | dict(layer.variables))
        except InputError:
            if item["required"].text != "false":
                faults.append(missing_env_file(path))
    return env | settings.variables("environment")


def _mounts(settings: ServiceSettings, workspace: Workspace) -> list[tuple[Mount, daemon.Tmpfs | None]]:
    by_target: dict[str, tuple[Mount, daemon.Tmpfs | None]] = {}
    for item, layer in settings.items("volumes"):
        if item.text:
            mount = daemon.read_volume(settings.word(item, layer))
            tmpfs = None
        else:
            mount = daemon.typed_mount(
                settings.word(item["type"], layer).text,
                source=settings.word(item["source"], layer).text,
                target=settings.word(item["target"], layer).text,
                read_only=item["read_only"].text == "true",
                span=item.span,
            )
            size = item["tmpfs"]["size"]
            sized = settings.word(size, layer, item["tmpfs"].entry_span("size")) if size else None
            tmpfs = daemon.Tmpfs(sized, kernel_syntax=False)
        by_target[mount.target] = located(mount, folder_of(layer.root), workspace), tmpfs
    return [*by_target.values(), *map(daemon.read_tmpfs, settings.words("tmpfs"))]


def _ports(settings: ServiceSettings) -> tuple[Port, ...]:
    words = []
    for item, layer in settings.items("ports"):
        if item.text:
            words.append(settings.word(item, layer))
        else:
            published = settings.word(item["published"], layer).text
            target = settings.word(item["target"], layer).text
            protocol = settings.word(item["protocol"], layer).text or "tcp"
            address = settings.word(item["host_ip"], layer).text
            words.append(Word(f"{address}:{published}:{target}/{protocol}", item.span))
    return daemon.read_ports(words)


def _inline_configs(settings: ServiceSettings) -> dict[str, Word]:
    """The configs whose content is written in the project, by their path in the container."""
    files = {}
    for item, layer in settings.items("configs"):
        name = settings.word(item["source"] or item, layer).text
        target = settings.word(item["target"], layer).text or name
        for definer in settings.service.layers:
            if content := definer.root["configs"][name]["content"]:
                files[posixpath.join("/", target)] = settings.word(content, definer)
    return files


def _ulimits(settings: ServiceSettings, faults: list[Fault]) -> dict[str, Amount]:
    limits = {}
    entries = {
        name: (pair, layer)
        for node, layer in settings.nodes("ulimits")
        for name, pair in node.entries.items()
    }
    for name, (pair, layer) in entries.items():
        value = pair.value
        if value.entries and not (value["soft"] and value["hard"]):
            message = f"will be refused: its {name} limit needs both soft and hard"
            remedy = "give both, or one number"
            cause = daemon.ulimit_cause(name)
            faults.append(INVALID_VALUE.error(message, at=Label(pair.span), help=remedy, cause=cause))
        elif value.tag != "!reset":
            soft = settings.word(value["soft"] or value, layer, pair.span if value.text else None)
            limits[name] = daemon.read_ulimit(
                name, soft, settings.word(value["hard"] or value, layer), faults
            )
    return limits


def _network(settings: ServiceSettings) -> Network:
    names = [word.text for word in settings.words("networks")]
    aliases = [settings.service.name]
    aliases += [word.text for key in ("container_name", "hostname") if (word := settings.last(key))]
    for node, layer in settings.nodes("networks"):
        names += node.entries
        aliases += [
            settings.word(a, layer).text
            for pair in node.entries.values()
            for a in pair.value["aliases"].items
        ]
    mode = settings.last("network_mode")
    network = daemon.read_network(mode) if mode else Network("private", names=tuple(names or ["default"]))
    definitions = [
        layer.root["networks"][name] for layer in settings.service.layers for name in network.names
    ]
    if any(node["external"] or node["driver"].text not in (None, "bridge") for node in definitions):
        network = network._replace(mode="unknown")  # an overlay, say, which reaches other hosts
    return network._replace(aliases=tuple(aliases), hostname=daemon.known_text(settings.last("hostname")))
