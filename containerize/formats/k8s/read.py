"""A Kubernetes manifest as workloads."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from containerize.formats.candidate import Candidate
from containerize.formats.daemon import known_text, linux_capabilities
from containerize.formats.faults import (
    INVALID_VALUE,
    broken_request,
)
from containerize.formats.k8s import is_kustomization, may_be_of_a_chart, operators
from containerize.formats.k8s.gpus import (
    DRIVER_LABELS,
    GPU_MODEL_LABELS,
    INSTANCE_TYPE_LABELS,
    gpu_machine,
    read_gpus,
    resources_key,
    selected,
)
from containerize.formats.k8s.pods import PodContainer, find_containers, objects
from containerize.formats.k8s.schema import refused_fields
from containerize.formats.k8s.shm import read_shm
from containerize.formats.k8s.values import expand, first_line, is_not_a_string, read_memory, setting
from containerize.formats.k8s.volumes import config_map_files, read_mount
from containerize.model.causes import Cause
from containerize.model.changes import Respell
from containerize.model.finding import Fault, Fix, Label
from containerize.model.platform import Platform
from containerize.model.source import Source, Span, Word
from containerize.model.spec import Service, Skipped, Spec
from containerize.model.tuples import NamedTuple
from containerize.model.workload import (
    LABEL_PREFIX,
    Cpus,
    Gpus,
    Network,
    Owner,
    Port,
    Rdma,
    Shm,
    Workload,
)
from containerize.syntax.patterns import pattern
from containerize.syntax.sizes import parse_int, parse_quantity
from containerize.syntax.yaml import ABSENT, Node
from containerize.syntax.yaml_edit import rewrite_scalar
from containerize.workspace import Workspace

if TYPE_CHECKING:
    from containerize.formats.k8s.sources import Rendered

PLATFORM = Platform(
    single_host=False,
    scheduler_picks_gpus=True,
    grants_by_variable=True,
    has_ulimits=False,
    peers_by="pod-name",
    may_add_interfaces=True,
    expands_parentheses=True,
    terminal_is_typed_into=False,
)

_PATCH = Skipped("it is a patch", command="kubectl kustomize FOLDER | containerize validate -")
_WITH_PARAMETERS = ("Template", "Workflow", "WorkflowTemplate", "ClusterWorkflowTemplate", "CronWorkflow")
_RDMA_RESOURCE = pattern(r"rdma|vpc\.amazonaws\.com/efa|nvidia\.com/(hostdev|mlnx)|infiniband")


class _Neighbours(NamedTuple):
    """Other objects of the file that a pod can refer to by name, and whether a kustomization lists it."""

    config_maps: dict[str, Node]
    claims: dict[str, Node]
    is_kustomized: Callable[[], bool]  # this reads other files, and few pods need the answer


def read(candidate: Candidate, workspace: Workspace) -> Spec:
    # Few files are charts or overlays, so the others do not pay for loading the code that renders them.
    if is_kustomization(candidate):
        from containerize.formats.k8s import kustomize

        return _read_rendered(candidate.source, kustomize.render(candidate.source, workspace))
    if may_be_of_a_chart(candidate):
        from containerize.formats.k8s import helm

        rendered = helm.render(candidate.source, workspace)
        return _read_rendered(candidate.source, rendered)._replace(is_chart=True)
    return _read_documents(
        candidate.source,
        candidate.documents,
        is_kustomized=lambda: _is_kustomized(candidate.source, workspace),
    )


def _is_kustomized(source: Source, workspace: Workspace) -> bool:
    from containerize.formats.k8s import kustomize

    return workspace.once(("kustomized", source.path), lambda: kustomize.is_listed(source, workspace))


def _read_rendered(source: Source, rendered: Rendered) -> Spec:
    """No edit of a template or a patch could be checked against the text that it gives, so none is made."""
    spec = _read_documents(source, rendered.documents, is_kustomized=lambda: False)
    if rendered.has_made_up_numbers:
        spec = spec._replace(workloads=tuple(map(_with_unknown_gpus, spec.workloads)))
    return spec._replace(
        faults=rendered.notes,
        skip=rendered.skip or (None if rendered.notes else spec.skip),
        skip_unless_named=rendered.skip_unless_named,
        read_only=True,
    )


def _with_unknown_gpus(workload: Workload) -> Workload:
    gpus = workload.gpus
    return workload._replace(gpus=gpus._replace(number=None)) if gpus.granted else workload


def _read_documents(source: Source, documents: list[Node], is_kustomized: Callable[[], bool]) -> Spec:
    neighbours = _Neighbours(config_maps={}, claims={}, is_kustomized=is_kustomized)
    services = []
    for node in (node for root in documents for node, _ in objects(root)):
        kind = node["kind"].text
        if kind in _WITH_PARAMETERS:
            from containerize.formats.k8s.parameters import fill_parameters  # few manifests have any

            fill_parameters(node)
        name = setting(node["metadata"], "name")
        spec = node["spec"]
        if name and kind == "ConfigMap":
            neighbours.config_maps[name.text] = node["data"]
        elif name and kind in ("ResourceClaim", "ResourceClaimTemplate"):
            neighbours.claims[name.text] = spec["spec"] or spec
        elif name and kind == "Service" and node["apiVersion"].text == "v1":
            headless = spec["clusterIP"].text == "None"
            selector = {key: pair.value.text or "" for key, pair in spec["selector"].entries.items()}
            services.append(
                Service(
                    name, namespace=node["metadata"]["namespace"].text, headless=headless, selector=selector
                )
            )
    containers = [found for root in documents for found in find_containers(root)]
    workloads = tuple(_read_container(found, neighbours) for found in containers)
    return Spec(
        source,
        format="k8s",
        workloads=workloads,
        services=tuple(services),
        skip=None if workloads else Skipped("it has no pods"),
        skip_unless_named=_PATCH if any(map(_is_patch, containers)) else None,
        origin=documents,
    )


def _is_patch(found: PodContainer) -> bool:
    """A container with no image is to be merged into a manifest that we were not given."""
    return not found.container["image"] and operators.is_built_in(found)


def _read_container(written: PodContainer, neighbours: _Neighbours) -> Workload:
    found = written
    if written.api_group == "argoproj.io":
        from containerize.formats.k8s.pod_patch import with_pod_patches

        found = with_pod_patches(written)
    pod = found.pod
    container = found.container
    faults: list[Fault] = []
    group = operators.read_group(found)
    env = operators.injected_env(found, group) | _env(container, neighbours, faults)
    image = setting(container, "image")
    partial = _is_patch(found)
    resources = container[resources_key(container)]
    gpus = read_gpus(
        found, neighbours.claims, strict=not (partial or found.inline or group.foreign), faults=faults
    )
    if operators.is_built_in(found) and not (partial or found.inline):
        refused = list(refused_fields(found, faults))
        faults += refused
        if not gpus.granted:
            gpus = broken_request(refused, pod.span) or gpus
    shm = read_shm(found)
    limit = setting(resources["limits"], "memory") or setting(pod["resources"]["limits"], "memory")
    security = container["securityContext"]
    privileged = security["privileged"].text == "true"
    seccomp = security["seccompProfile"] or pod["securityContext"]["seccompProfile"]
    arguments = [*container["command"].items, *container["args"].items]
    faults += _unquoted(arguments, neighbours, what="argument", cause="syntax")
    return Workload(
        name=container["name"].text or _inline_name(found),
        format="k8s",
        span=_place_of(found),
        image=image,
        entrypoint=tuple(expand(item, env) for item in container["command"].items) or None,
        args=tuple(expand(item, env) for item in container["args"].items),
        script=setting(container, "source"),  # of an Argo script
        workdir=setting(container, "workingDir"),
        user=_user(found),
        env=env,
        partial=partial or operators.is_completed_by_kserve(found),
        gpus=Gpus(None) if image is None and not gpus.granted else gpus,
        ipc="host" if pod["hostIPC"].text == "true" else "private",
        shm=Shm("unknown", size=None) if partial and shm.kind == "default" else shm,
        memory=read_memory(limit, faults),
        cpus=_cpus(found, resources),
        network=_network(found),
        ports=_ports(container),
        mounts=tuple(read_mount(pod, mount) for mount in container["volumeMounts"].items),
        inline_files=config_map_files(found, neighbours.config_maps),
        rdma=_rdma(resources["limits"]),
        capabilities=linux_capabilities([item.text or "" for item in security["capabilities"]["add"].items]),
        privileged=privileged,
        seccomp=seccomp["type"].text == "RuntimeDefault" and not privileged,
        interactive="true" in (container["stdin"].text, container["tty"].text),
        labels=_labels(found),
        gpu_selector=selected(pod, GPU_MODEL_LABELS),
        instance_type=selected(pod, INSTANCE_TYPE_LABELS),
        driver_branch=selected(pod, DRIVER_LABELS),
        gpu_machine=gpu_machine(pod),
        group=group,
        owner=Owner(kind=found.kind, name=found.object_name or "", role=found.role or ""),
        platform=PLATFORM,
        faults=tuple(faults),
        origin=written,
    )


def _place_of(found: PodContainer) -> Span:
    """Its name, unless that stands in a chart's values: a setting is added in the template."""
    name = found.container.entry_span("name") or first_line(found.container.span)
    listed = found.pod.entries.get("containers")
    if listed and listed.key.source is not name.source and f"templates{os.sep}" in listed.key.source.path:
        return listed.key.span
    return name


def _rdma(limits: Node) -> Rdma | None:
    for name, pair in limits.entries.items():
        if _RDMA_RESOURCE.search(name):
            return Rdma(kind="efa" if "efa" in name else "infiniband", span=pair.span)
    return None


def _inline_name(found: PodContainer) -> str:
    holder = found._replace(pod_path=found.container_path[:-1]).ancestors()[-1]
    return holder["name"].text or str(found.container_path[-1])


def _labels(found: PodContainer) -> dict[str, str]:
    labels = {}
    for metadata in (node["metadata"] for node in found.ancestors()):
        # A value that is no valid label, such as a profile's path, is kept as an annotation.
        ours = {
            key: pair for key, pair in metadata["annotations"].entries.items() if key.startswith(LABEL_PREFIX)
        }
        labels.update(
            {key: pair.value.text or "" for key, pair in (metadata["labels"].entries | ours).items()}
        )
    return labels


def _env(container: Node, neighbours: _Neighbours, faults: list[Fault]) -> dict[str, Word]:
    env = {}
    for entry in container["envFrom"].items:
        data = neighbours.config_maps.get(entry["configMapRef"]["name"].text or "", ABSENT)
        for name, pair in data.entries.items():
            env[(entry["prefix"].text or "") + name] = Word(pair.value.text or "", pair.span)
    for entry in container["env"].items:
        name = entry["name"].text or ""
        reference = entry["valueFrom"]["configMapKeyRef"]
        mapped = neighbours.config_maps.get(reference["name"].text or "", ABSENT)[reference["key"].text or ""]
        if mapped.text is not None:
            env[name] = Word(mapped.text, entry.span, via=(mapped.span,))
        elif entry["valueFrom"]:
            env[name] = Word(f"$({name})", entry.span, known=False)
        elif name:
            env[name] = expand(entry["value"], env, entry.span)
    values = [entry["value"] for entry in container["env"].items]
    faults += _unquoted(values, neighbours, what="variable's value", cause="env")
    return env


def _unquoted(nodes: list[Node], neighbours: _Neighbours, what: str, cause: Cause) -> Iterator[Fault]:
    wrong = [node for node in nodes if is_not_a_string(node, neighbours.is_kustomized)]
    if not wrong:
        return
    quoted = Respell(tuple(rewrite_scalar(node, node.text) for node in wrong))
    yield INVALID_VALUE.error(
        f"will be refused: each {what} must be a string",
        at=Label(wrong[0].span),
        help="put it in quotes",
        fix=Fix(changes=(quoted,), title="put it in quotes"),
        cause=cause,
    )


def _user(found: PodContainer) -> Word | None:
    own = found.container["securityContext"]
    shared = found.pod["securityContext"]
    user = setting(own, "runAsUser") or setting(shared, "runAsUser")
    group = setting(own, "runAsGroup") or setting(shared, "runAsGroup")
    if user and group:
        return user._replace(text=f"{user.text}:{group.text}", known=user.known and group.known)
    return user


def _cpus(found: PodContainer, resources: Node) -> Cpus | None:
    limit = setting(resources["limits"], "cpu") or setting(found.pod["resources"]["limits"], "cpu")
    return Cpus(parse_quantity(limit.text), limit.span) if limit else None


def _ports(container: Node) -> tuple[Port, ...]:
    ports = []
    for entry in container["ports"].items:
        if number := parse_int(entry["containerPort"].text):
            protocol = (entry["protocol"].text or "tcp").lower()
            host = parse_int(entry["hostPort"].text) or None
            ports.append(Port(container=number, host=host, protocol=protocol, span=entry.span))
    return tuple(ports)


def _network(found: PodContainer) -> Network:
    pod = found.pod
    spec = found.document["spec"]
    on_host = pod["hostNetwork"].text == "true"
    numbered = found.kind == "StatefulSet" or (found.kind == "Job" and operators.job_spec(found))
    return Network(
        "host" if on_host else "private",
        span=pod.entry_span("hostNetwork"),
        pod_stem=found.object_name if numbered else None,
        subdomain=spec["serviceName"].text if found.kind == "StatefulSet" else pod["subdomain"].text,
        namespace=found.document["metadata"]["namespace"].text,
        service_links=pod["enableServiceLinks"].text != "false" and not found.inline,
        cluster_dns=not on_host or pod["dnsPolicy"].text == "ClusterFirstWithHostNet",
        hostname=known_text(setting(pod, "hostname")),
    )
