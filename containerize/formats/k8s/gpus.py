"""The GPUs of a pod's container: extended resources, and DRA claims."""

from __future__ import annotations

import re
from collections.abc import Mapping

from containerize.errors import nearest
from containerize.formats.daemon import vendor_of
from containerize.formats.faults import (
    GPU_REQUEST_INVALID,
    fix_of,
)
from containerize.formats.k8s.pods import PodContainer
from containerize.formats.k8s.values import setting
from containerize.knowledge.mig import from_resource, is_slice_name
from containerize.model.changes import Respell, SetGpus
from containerize.model.finding import Fault, Fix, Label, Rule
from containerize.model.names import GPU_RESOURCE, SLICE_RESOURCE_PREFIX
from containerize.model.source import Span, Splice, Word
from containerize.model.workload import Gpus
from containerize.syntax.patterns import pattern
from containerize.syntax.sizes import parse_int, parse_quantity
from containerize.syntax.yaml import ABSENT, Node

_OTHER_VENDORS = pattern(r"amd\.com/gpu|gpu\.intel\.com/")
_NOT_GPUS = pattern(r"habana\.ai/|aws\.amazon\.com/neuron|google\.com/tpu|huawei\.com/")
_SHARES_OF_A_GPU = pattern(
    r"nvidia\.com/(gpu\.shared|gpu-\d+gb|[A-Za-z_-]*\d[\w.-]*)|alpha\.kubernetes\.io/nvidia-gpu|[\w.]+/v?gpu(-mem|-number)?"
)
# Device plugins offer these too, as pgpu for Kata Containers and vgpu for a share.
_KIND_OF_GPU = pattern(r"nvidia\.com/[a-fh-z]gpu")
_SHARE_ANNOTATIONS = ("gpu-fraction", "gpu-memory")  # Run:ai and KAI
GPU_MODEL_LABELS = (
    "nvidia.com/gpu.product",
    "cloud.google.com/gke-accelerator",
    "karpenter.k8s.aws/instance-gpu-name",
)
_GKE_LABELS = ("cloud.google.com/gke-accelerator", "cloud.google.com/compute-class")
INSTANCE_TYPE_LABELS = ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type")
_NOT_FOR_NVIDIA = ("false", "none", "no-gpu", "non-gpu", "amd", "intel")
DRIVER_LABELS = ("nvidia.com/cuda.driver.major", "nvidia.com/cuda.driver-version.major")


def resources_key(container: Node) -> str:
    return "resourcesPerNode" if container["resourcesPerNode"] else "resources"


def is_nvidia_resource(name: str) -> bool:
    return name == GPU_RESOURCE or name.startswith(SLICE_RESOURCE_PREFIX)


def read_gpus(found: PodContainer, claims: Mapping[str, Node], strict: bool, faults: list[Fault]) -> Gpus:
    """`strict` is for a whole pod spec, to which the API server's own rules apply as it stands."""
    resources = found.container[resources_key(found.container)]
    granted = []
    for name in dict.fromkeys([*resources["limits"].entries, *resources["requests"].entries]):
        gpus = _resource(name, found, strict, faults)
        if gpus:
            granted.append(gpus)
    if strict and not granted and (stray := _stray_request(found)):
        message = f"will be refused: its {GPU_RESOURCE} is not under the container's resources.limits"
        remedy = "indent it under resources.limits, in the container"
        faults.append(GPU_REQUEST_INVALID.error(message, at=Label(stray), help=remedy, cause="gpu-runtime"))
        granted.append(Gpus(None, span=stray))
    for notes in (node["metadata"]["annotations"] for node in found.ancestors()[-2:]):
        granted += [Gpus(None, span=notes.entry_span(key)) for key in _SHARE_ANNOTATIONS if notes[key]]
    total = _sum([gpus for gpus in granted + _claimed(found, claims) if gpus.granted] or granted)
    if total.granted and not total.mig:
        return total._replace(slice_profile=_selected_slice(found.pod))
    return total


def _stray_request(found: PodContainer) -> Span | None:
    """A GPU that is asked for a level too high or too low, where Kubernetes has no such field."""
    container = found.container
    holders = [container, container["resources"], container["limits"], container["resources"]["limit"]]
    if len(found.pod["containers"].items) == 1:
        holders.append(found.pod["resources"]["limits"])
    return next(filter(None, (holder.entry_span(GPU_RESOURCE) for holder in holders)), None)


def _resource(name: str, found: PodContainer, strict: bool, faults: list[Fault]) -> Gpus | None:
    """What one extended resource grants. None if it is no accelerator."""
    resources = found.container[resources_key(found.container)]
    limit = setting(resources["limits"], name)
    request = setting(resources["requests"], name)
    word = limit or request
    if not word:
        return None
    if found.inline and "/" not in name and "gpu" in name:
        return Gpus(None, span=word.span)  # a custom kind's own way to ask
    if _NOT_GPUS.match(name):
        return Gpus(None, vendor="other")
    if misspelt := _misspelt(name, resources):
        faults.append(misspelt)
        return Gpus(None, span=word.span)
    if not (is_nvidia_resource(name) or _OTHER_VENDORS.match(name)):
        is_a_gpu = _KIND_OF_GPU.fullmatch(name) or _SHARES_OF_A_GPU.fullmatch(name)
        return Gpus(None, span=word.span) if is_a_gpu else None
    number = _whole_number(name, word, faults)
    if number is not None and (unlike := _unlike(name, number, limit, request)):
        if strict and not limit and selected(found.pod, _GKE_LABELS):
            message = f"will be refused unless the cluster is GKE Autopilot: its {name} request has no limit"
            faults.append(unlike._replace(severity="warning", message=message))
        elif strict:
            faults.append(unlike)
        elif found.kind == "TrainJob":  # its runtime may bring the limit
            faults.append(unlike._replace(severity="warning"))
    is_slice = name.startswith(SLICE_RESOURCE_PREFIX)
    return Gpus(
        number,
        span=word.span,
        slice_profile=name.removeprefix(SLICE_RESOURCE_PREFIX) if is_slice else None,
        vendor=vendor_of(name),
    )


def _selected_slice(pod: Node) -> str | None:
    """On GKE, and under the `single` strategy, a slice is called a GPU. Only the node's labels tell."""
    if partition := selected(pod, ("cloud.google.com/gke-gpu-partition-size",)):
        return partition.text
    if model := selected(pod, GPU_MODEL_LABELS):
        return model.text.partition("-MIG-")[2].removesuffix("-SHARED") or None
    return None


def _sum(parts: list[Gpus]) -> Gpus:
    if not parts:
        return Gpus()
    counted = [part for part in parts if isinstance(part.number, int)] or parts
    numbers = [part.number for part in counted if isinstance(part.number, int)]
    main = next((part for part in counted if part.mig), counted[0])
    return main._replace(number=sum(numbers)) if numbers else main


def _misspelt(name: str, resources: Node) -> Fault | None:
    if name == GPU_RESOURCE or _KIND_OF_GPU.fullmatch(name) or not re.search(r"(?i)gp|mig|nvid", name):
        return None
    if match := re.fullmatch(r"(?i)(?:nvidia\.com/)?mig[-._]?(.*)", name):
        profile = match[1]
        if (
            name.startswith(SLICE_RESOURCE_PREFIX)
            and is_slice_name(from_resource(profile))
            and "+" not in name
        ):
            return None
        return _not_offered(Rule("mig-slice-name"), name, resources, right=_slice_resource(profile))
    is_short = name.lower() in ("gpu", "gpus", "nvidia/gpu", "nvidia-gpu", "nvidia.com")
    if is_short or nearest(name, [GPU_RESOURCE], cutoff=0.91):
        return _not_offered(Rule("gpu-resource-misspelt"), name, resources, right=GPU_RESOURCE)
    return None


def _slice_resource(profile: str) -> str | None:
    """The resource for a profile that is written loosely, as `1g-10` or `1g.10gb+me` are."""
    shape = re.fullmatch(r"(?i)(\d)g[-._]?(\d+)g?i?b?(\+[a-z.]+)?", from_resource(profile.replace("+", ".")))
    if not shape:
        return None
    suffix = (shape[3] or "").replace("+", ".")
    return f"{SLICE_RESOURCE_PREFIX}{shape[1]}g.{shape[2]}gb{suffix}"


def _not_offered(rule: Rule, name: str, resources: Node, right: str | None) -> Fault:
    keys = [resources[part].entries[name].key for part in ("limits", "requests") if resources[part][name]]
    if right:
        remedy = f"write {right}"
        fix = fix_of(Respell(tuple(Splice(key.span, right) for key in keys)), title=remedy)
    else:
        remedy = f"write {SLICE_RESOURCE_PREFIX}1g.10gb, with the name that nvidia-smi -L shows"
        fix = None
    message = f"will never be scheduled: no node offers {name}"
    return rule.error(message, at=Label(keys[0].span), help=remedy, fix=fix)


def _whole_number(name: str, word: Word, faults: list[Fault]) -> int | None:
    number = parse_quantity(word.text)
    if number is not None and number.is_integer():
        return int(number)
    if word.known:
        message = f'will be refused: {name} takes a whole number, not "{word.text}"'
        remedy = "ask for 1 or more; to share a GPU, use MIG slices or time-slicing"
        faults.append(GPU_REQUEST_INVALID.error(message, at=Label(word.span), help=remedy))
    return None


def _unlike(name: str, number: int, limit: Word | None, request: Word | None) -> Fault | None:
    if not request or not request.known or (limit and parse_quantity(request.text) == number):
        return None
    problem = "differs from the limit" if limit else "has no limit"
    return Rule("gpu-request-unlike-limit").error(
        f"will be refused: its {name} request {problem}",
        at=Label(request.span, "the request"),
        related=[Label(limit.span, "the limit")] if limit else [],
        help="give the limit alone, or the same number for both",
        fix=Fix(
            changes=(SetGpus(number, resource=name),),
            title=f"set the request and the limit to {number}",
            safe=(parse_quantity(request.text) or 0) <= number,
        ),
    )


def _claimed(found: PodContainer, claims: Mapping[str, Node]) -> list[Gpus]:
    granted = []
    for use in found.container["resources"]["claims"].items:
        entry = next(
            (c for c in found.pod["resourceClaims"].items if c["name"].text == use["name"].text), ABSENT
        )
        name = (entry["resourceClaimTemplateName"] or entry["resourceClaimName"]).text or ""
        if name not in claims:
            if re.search("gpu|mig", f"{name} {use['name'].text}"):
                granted.append(Gpus(None, span=use.span))
            continue
        for request in claims[name]["devices"]["requests"].items:
            if use["request"].text in (None, request["name"].text):
                granted += filter(None, [_claimed_devices(request["exactly"] or request, use)])
    return granted


def _claimed_devices(request: Node, use: Node) -> Gpus | None:
    device_class = request["deviceClassName"].text
    if device_class not in ("gpu.nvidia.com", "mig.nvidia.com"):
        return None
    named = re.search(r"profile\s*==\s*\\?['\"]([\w.+]+)", request["selectors"].span.text)
    profile = None
    if device_class == "mig.nvidia.com":
        profile = named[1] if named else ""
    everything = request["allocationMode"].text == "All"
    return Gpus(
        "all" if everything else parse_int(request["count"].text or "1"), span=use.span, slice_profile=profile
    )


def gpu_machine(pod: Node) -> Span | None:
    """A toleration or a node selector for machines with GPUs, of whichever model."""
    for toleration in pod["tolerations"].items:
        if toleration["key"].text == GPU_RESOURCE:
            return toleration["key"].span
    for label, pair in pod["nodeSelector"].entries.items():
        text = f"{label} {pod['nodeSelector'][label].text}".lower()
        if ("gpu" in text or "nvidia" in text) and not any(word in text for word in _NOT_FOR_NVIDIA):
            return pair.span
    return None


def selected(pod: Node, labels: tuple[str, ...]) -> Word | None:
    """The one value of these node labels that the pod is pinned to."""
    for label in labels:
        if word := setting(pod["nodeSelector"], label):
            return word
    terms = pod.at(
        "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"
    )
    if len(terms.items) != 1:  # a node needs to match only one term, so several pin nothing
        return None
    for rule in terms.items[0]["matchExpressions"].items:
        values = rule["values"].items
        if rule["key"].text in labels and rule["operator"].text == "In" and len(values) == 1:
            return Word(values[0].text or "", values[0].span)
    return None
