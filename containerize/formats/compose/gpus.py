"""Every way in which a Compose service asks for GPUs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from containerize.errors import nearest
from containerize.formats import daemon
from containerize.formats.compose.project import Layer
from containerize.formats.compose.settings import ServiceSettings
from containerize.formats.faults import (
    GPU_REQUEST_INVALID,
    fix_of,
)
from containerize.model.changes import Respell
from containerize.model.finding import Fault, Label
from containerize.model.source import Span, Word
from containerize.model.workload import Gpus
from containerize.syntax.sizes import parse_int
from containerize.syntax.yaml import Node, Scalar

RESERVATIONS = ("deploy", "resources", "reservations")
_REQUEST_KEYS = ("capabilities", "count", "device_ids", "driver", "options")
_KEYS_FOR_GPUS = ("nvidia.com/gpu", "gpu", "gpus")
_NO_DEVICE_DRIVERS = ("i915", "xe", "amdgpu", "radeon", "rocm")  # Docker's for AMD is called amd
_LIMITED_DEVICES = ("deploy", "resources", "limits", "devices")


def read_requests(settings: ServiceSettings, faults: list[Fault]) -> list[Gpus]:
    requests: list[Gpus] = []
    if borrowed := _borrowed_request(settings):
        faults.append(borrowed)
        return [Gpus(None, span=borrowed.labels[0].span)]
    if not (settings.nodes("deploy") or settings.nodes("gpus")):
        return _misplaced(settings, faults)
    for node, layer in settings.items(*RESERVATIONS, "generic_resources"):
        resource = node["discrete_resource_spec"]
        if "gpu" in (resource["kind"].text or "").lower():
            # Swarm's users write 0 to share a GPU that the node's default runtime hands out.
            number = parse_int(settings.word(resource["value"], layer).text) or None
            requests.append(Gpus(number, span=node.span, for_each_replica=True))
    for node, layer in settings.items(*RESERVATIONS, "devices"):
        requests += filter(None, [_request(settings, node, layer, faults, needs_capabilities=True)])
    for node, _ in settings.nodes(*RESERVATIONS, "devices"):
        if node.entries:
            faults.append(
                _grants_none(node.span, "its devices are not a list", "put a dash before the first key")
            )
            requests.append(Gpus(None, span=node.span))
    for node, layer in settings.items("gpus"):
        if node.text is None:
            requests += filter(None, [_request(settings, node, layer, faults, needs_capabilities=False)])
        else:
            requests.append(_short_form(settings, node, layer, faults))
    faults += filter(None, [daemon.overruled_request(requests), _under_limits(settings)])
    return requests or _misplaced(settings, faults)


def _borrowed_request(settings: ServiceSettings) -> Fault | None:
    """A request in the manner of Kubernetes, such as `nvidia.com/gpu: 1` under limits."""
    for resources, _ in settings.nodes("deploy", "resources"):
        for holder in (resources, *(pair.value for pair in resources.entries.values())):
            for key in filter(holder.entries.__contains__, _KEYS_FOR_GPUS):
                remedy = "ask for it under deploy.resources.reservations.devices"
                return _grants_none(holder.entry_span(key), f"Compose has no resource {key}", remedy)
    return None


def _misplaced(settings: ServiceSettings, faults: list[Fault]) -> list[Gpus]:
    """A request that is indented too far or too little, or that lacks one of the keys above it."""
    service = settings.service
    for layer in service.layers:
        text = layer.node.span.text
        if "nvidia" not in text and "gpu" not in text:
            continue
        if stray := _stray_runtime(settings, layer):
            faults.append(stray)
            return [Gpus(None, span=stray.labels[0].span)]
        for path, node in _requests_below(layer.node, path=()):
            if path in ((*RESERVATIONS, "devices"), ("gpus",), _LIMITED_DEVICES):
                continue
            if service.name == "deploy" and path[0] == "resources":
                why = "deploy is indented as a service of its own"
                remedy = "indent it under the service that needs the GPU"
            else:
                why = f"its GPU request stands under {'.'.join(path)}"
                remedy = "move it to deploy.resources.reservations.devices"
            span = node.entry_span("driver") or node.entry_span("capabilities")
            faults.append(_grants_none(span, why, remedy))
            return [Gpus(None, span=span)]
    return []


def _stray_runtime(settings: ServiceSettings, layer: Layer) -> Fault | None:
    for key in ("build", "deploy"):
        if layer.node[key]["runtime"].text == "nvidia" and not settings.nodes("runtime"):
            span = layer.node[key].entry_span("runtime")
            return _grants_none(span, f"its runtime stands under {key}", "move it directly under the service")
    return None


def _requests_below(node: Node, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Node]]:
    if path and (node["driver"].text == "nvidia" or any(i.text == "gpu" for i in node["capabilities"].items)):
        yield path, node
        return
    for item in node.items:
        yield from _requests_below(item, path)
    for key, pair in node.entries.items():
        if not key.startswith("x-") and pair.value.tag != "!reset":
            yield from _requests_below(pair.value, (*path, key))


def _refused(span: Span | None, why: str, remedy: str, change: Respell | None = None) -> Fault:
    fix = fix_of(change, title=remedy)
    return GPU_REQUEST_INVALID.error(f"will be refused: {why}", at=Label(span), help=remedy, fix=fix)


def _grants_none(span: Span | None, why: str, remedy: str, change: Respell | None = None) -> Fault:
    """The request as a whole is broken, and not only its count or ids."""
    return _refused(span, why, remedy, change)._replace(cause="gpu-runtime")


def _under_limits(settings: ServiceSettings) -> Fault | None:
    for node, _ in settings.nodes(*_LIMITED_DEVICES):
        remedy = "move them to deploy.resources.reservations"
        return _grants_none(node.span, "its devices are under limits", remedy)
    return None


def _short_form(settings: ServiceSettings, node: Node, layer: Layer, faults: list[Fault]) -> Gpus:
    word = settings.word(node, layer, layer.node.entry_span("gpus"))
    if word.text == "all" or not word.known:
        return Gpus("all" if word.known else None, span=word.span)
    remedy = "write gpus: all, or a list such as gpus: [{count: 2}]"
    faults.append(_refused(word.span, f'gpus takes "all" or a list, not "{word.text}"', remedy))
    return Gpus(None, span=word.span)


def _request(
    settings: ServiceSettings, node: Node, layer: Layer, faults: list[Fault], needs_capabilities: bool
) -> Gpus | None:
    driver = settings.word(node["driver"], layer).text
    capabilities = [settings.word(item, layer).text for item in node["capabilities"].items]
    if misspelt := _misspelt(node, driver):
        faults.append(misspelt)
        return Gpus(None, span=node.span)
    if not node.entries or (capabilities and "gpu" not in capabilities and driver not in ("nvidia", "cdi")):
        return None
    count = node["count"]
    ids = node["device_ids"]
    if needs_capabilities and not capabilities:
        from containerize.formats.yaml_edits import respell_mapping  # a sound file needs no editor

        fix = respell_mapping(layer.root, node, {"capabilities": ["gpu"]})
        why = "its capabilities are not a list" if node["capabilities"] else "its device has no capabilities"
        faults.append(_grants_none(node.span, why, "add capabilities: [gpu]", fix))
    if count and ids:
        remedy = "keep device_ids to name GPUs, or count to take the first ones"
        fault = _refused(node.entry_span("count"), "count and device_ids exclude each other", remedy)
        faults.append(fault._replace(labels=(*fault.labels, Label(node.entry_span("device_ids")))))
    if ids:
        gpus = _named(settings, node, layer, faults)
    elif count:
        gpus = _counted(settings.word(count, layer, node.entry_span("count")), faults)
    else:
        gpus = Gpus("all", span=node.span)
    if driver not in ("", "nvidia") and "nvidia" not in ids.span.text and "$" not in driver:
        gpus = gpus._replace(vendor="amd" if "amd" in driver + ids.span.text else "other")
    return daemon.with_capabilities(gpus, Word(",".join(capabilities), node.entry_span("capabilities")))


def _misspelt(node: Node, driver: str) -> Fault | None:
    slips = [
        (item, "gpu")
        for item in node["capabilities"].items
        if re.fullmatch("(?i)gpus?|cuda", item.text or "")
    ]
    for nested in (item for item in node["capabilities"].items if item.items):
        return _grants_none(nested.span, "its capabilities are a list of lists", "write capabilities: [gpu]")
    for key, pair in node.entries.items():
        if key not in _REQUEST_KEYS and (right := nearest(key, _REQUEST_KEYS, 0.75)):
            return _grants_none(pair.key.span, f"a device has no {key}", f"write {right}")
    if driver in _NO_DEVICE_DRIVERS:
        remedy = "list /dev/dri under the service's devices, with /dev/kfd for AMD"
        return _grants_none(node["driver"].span, f'Docker has no device driver "{driver}"', remedy)
    if driver in ("gpu", "cuda") or (driver not in ("", "nvidia") and nearest(driver, ["nvidia"], 0.7)):
        slips.append((node["driver"], "nvidia"))
    for item, right in slips:
        if item.text != right:
            return _grants_none(
                item.span,
                f'no device driver knows "{item.text}"',
                f"write {right}",
                _rewriting([(item, right)]),
            )
    return None


def _rewriting(values: Sequence[tuple[Node, str | None]]) -> Respell:
    from containerize.syntax.yaml_edit import rewrite_scalar  # a sound file needs no editor

    return Respell(tuple(rewrite_scalar(node, value) for node, value in values))


def _named(settings: ServiceSettings, node: Node, layer: Layer, faults: list[Fault]) -> Gpus:
    ids = node["device_ids"]
    span = node.entry_span("device_ids")
    numbers = [
        item for item in ids.items if isinstance(item, Scalar) and isinstance(item.data(), (int, float))
    ]
    if numbers:
        fix = _rewriting([(item, item.text) for item in numbers])
        faults.append(_refused(span, "device_ids must be strings", "put each id in quotes", fix))
    elif ids.text is not None:
        faults.append(_refused(span, "device_ids must be a list", 'write device_ids: ["0", "1"]'))
    words = [settings.word(item, layer) for item in ids.items or [ids]]
    return daemon.named_gpus(
        Word(",".join(word.text for word in words), span, known=all(word.known for word in words))
    )


def _counted(count: Word, faults: list[Fault]) -> Gpus:
    number = -1 if count.text.lower() == "all" else parse_int(count.text)
    if number is None and count.known:
        listed = re.fullmatch(r"[\d, ]+", count.text)
        remedy = "use device_ids to name GPUs" if listed else 'write a number, or "all"'
        faults.append(_refused(count.span, f'"{count.text}" is not a count', remedy))
    return Gpus("all" if number is not None and number < 0 else number, span=count.span)
