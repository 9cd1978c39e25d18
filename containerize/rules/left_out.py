"""Whether a container that could use a GPU is started without one on purpose."""

from __future__ import annotations

import os

from containerize.knowledge import prose
from containerize.knowledge.chores import is_chore
from containerize.knowledge.image_names import is_for_jetson, names_other_hardware
from containerize.model.resolved import ResolvedWorkload
from containerize.model.source import Span
from containerize.model.workload import Workload
from containerize.rules.context import RuleContext
from containerize.rules.gpu_signs import Sign
from containerize.rules.questions import image_names
from containerize.syntax.patterns import pattern

_PLAIN_RUNTIME = pattern(r"--runtime[= ]runc\b")  # named only to get round a default that has GPUs


def is_left_out_on_purpose(resolved: ResolvedWorkload, sign: Sign, context: RuleContext) -> bool:
    """The weaker the sign, the less it takes to explain it away."""
    workload = resolved.workload
    place = workload.span and workload.span.in_file
    if not place or _is_named_for_other_hardware(workload, place) or is_up_to_others(workload, context):
        return True
    if workload.gpus.declined or _PLAIN_RUNTIME.search(place.text):
        return True
    if prose.counts_on_default_runtime(place.source):
        return True
    if _is_for_a_jetson(resolved, place) or (not workload.mounts and prose.is_only_copied_from(place)):
        return True
    # Intel's and AMD's GPUs come as that device, and some people bring NVIDIA's driver in themselves.
    if "/dev/dri" in place.text or any("libcuda" in mount.target for mount in workload.mounts):
        return True
    # Then this is the job's form for the CPU, or a helper beside it.
    has_a_twin = context.runs_on_gpus_too(workload)
    if sign.is_stated:
        return has_a_twin and not workload.platform.is_started_alone  # services often share their settings
    if has_a_twin or not workload.platform.may_have_gpus or (workload.partial and not workload.execs):
        return True
    return prose.is_said_to_be_for_cpus(place) or prose.leaves_gpus_to_the_reader(place.source)


def launcher_does_without(resolved: ResolvedWorkload, context: RuleContext) -> bool:
    """A launcher or a server is a strong sign, so little explains it away."""
    workload = resolved.workload
    if not workload.span:
        return False
    place = workload.span.in_file
    # A server's image may have tools too, as NIM has download-to-cache. A chart's user sizes its server.
    if resolved.launch.kind == "serve" and (is_chore(workload.command) or context.spec.is_chart):
        return True
    is_said_so = resolved.in_documentation and prose.is_said_to_be_for_cpus(place)
    return is_said_so or "cpu" in os.path.basename(place.source.path).lower()


def _is_for_a_jetson(resolved: ResolvedWorkload, place: Span) -> bool:
    """Its guides have people make NVIDIA's runtime Docker's default."""
    names = [image.text for image in image_names(resolved)] + place.source.path.split(os.sep)[-2:]
    return any(map(is_for_jetson, names))


def _is_named_for_other_hardware(workload: Workload, place: Span) -> bool:
    folder, name = os.path.split(place.source.path)
    return any(map(names_other_hardware, (workload.name, os.path.basename(folder), name, *workload.profiles)))


def is_up_to_others(workload: Workload, context: RuleContext) -> bool:
    """A node's agent takes no GPU, a pod's other container has them, and a chart's user sets them."""
    if workload.owner is None:
        return workload.partial and not workload.platform.is_started_alone
    is_an_agent = workload.owner.kind == "DaemonSet"
    # The GPUs of Kubeflow's and KServe's runtimes come from the job or service that names them.
    is_a_template = context.spec.read_only or workload.owner.kind.endswith("Runtime")
    return is_an_agent or is_a_template or workload.partial or workload.owner in context.owners_with_gpus
