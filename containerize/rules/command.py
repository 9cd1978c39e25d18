"""A command that does not reach its program as it was meant, or an image that cannot run it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from containerize.knowledge.launchers import read_launch
from containerize.knowledge.launchers.registry import server_of_official_image
from containerize.model.finding import Fault, Label, Rule
from containerize.model.resolved import ResolvedWorkload
from containerize.model.source import Word
from containerize.model.workload import Workload
from containerize.rules.context import RuleContext
from containerize.rules.questions import respelling_fix
from containerize.rules.registry import rule
from containerize.syntax.patterns import pattern

_SHELL_VARIABLE = pattern(r"\$\{(\w+)\}|\$([A-Za-z_]\w*)")
_SET_BY_CONTROLLERS = frozenset(
    "JOB_COMPLETION_INDEX LWS_WORKER_INDEX LWS_LEADER_ADDRESS LWS_GROUP_SIZE "
    "SLURM_PROCID SLURM_NODEID".split()
)
_PROGRAM_WITH_ARGUMENTS = pattern(
    r"([\w./-]*/)?((python[\d.]*|bash|sh|sleep|tail|jupyter|uvicorn|streamlit) +\S|[\w.-]+ +--?[a-zA-Z])"
)
_WITHOUT_TORCH = pattern(r"(^|/)nvidia/cuda:|^ubuntu(:|$)|nvcr\.io/nvidia/tensorflow:|/tao-toolkit:.*-tf\d")


def _direct_words(resolved: ResolvedWorkload) -> tuple[Word, ...]:
    """The launcher and its own options, if no shell stands between the spec and the launcher."""
    launch = resolved.launch
    if launch.launcher and launch.argv and resolved.workload.command[-len(launch.argv) :] == launch.argv:
        return launch.argv[: launch.program_at]
    return ()


def _joined_entrypoint(workload: Workload) -> Word | None:
    """An entrypoint that is a whole command in one word. A path may have spaces, so it must show more."""
    if not workload.entrypoint:
        return None
    first = workload.entrypoint[0]
    if " " not in first.text or not first.known:
        return None
    # Some operators hand the command to a shell, as KubeRay does.
    if _PROGRAM_WITH_ARGUMENTS.match(first.text) and not workload.group.foreign:
        return first
    if first.text.startswith("/"):
        return None
    split = workload._replace(entrypoint=tuple(map(Word, first.text.split())))
    return first if read_launch(split).launcher else None


@rule("command-not-split")
def not_split(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    options = (word for word in _direct_words(resolved) if word.known and re.match(r"--[\w-]+ \S", word.text))
    joined = next(options, None) or _joined_entrypoint(resolved.workload)
    if joined:
        yield rule.error(
            "passes several words as one",
            at=Label(joined.span, "no shell splits this at its spaces"),
            help="make each an item of its own",
        )


@rule("command-not-expanded")
def not_expanded(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    workload = resolved.workload
    for word in _direct_words(resolved):
        match = _SHELL_VARIABLE.search(word.text) if word.known else None
        if match is None:
            continue
        name = match[1] or match[2]
        if name not in workload.env and name not in _SET_BY_CONTROLLERS:
            continue  # it may be a placeholder that envsubst fills in before the file is used
        remedy = "run the command through sh -c"
        fix = None
        if workload.platform.expands_parentheses:
            remedy = f"write $({name})"
            fix = respelling_fix(word, old=match[0], new=f"$({name})")
        message = f"passes {match[0]} literally: no shell expands it"
        yield rule.warning(message, at=Label(word.span), help=remedy, fix=fix)


@rule("command-not-expanded")
def index_not_expanded(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    """The Job's controller adds its variable after the pod's own, which see only those above them."""
    workload = resolved.workload
    if not workload.platform.expands_parentheses or "JOB_COMPLETION_INDEX" in workload.env:
        return
    for word in workload.env.values():
        if "$(JOB_COMPLETION_INDEX)" in word.text:
            yield rule.warning(
                "gets $(JOB_COMPLETION_INDEX) literally, not its index",
                at=Label(word.span),
                help="use it in args, "
                "or take the annotation batch.kubernetes.io/job-completion-index by fieldRef",
            )


def _image_is_known(resolved: ResolvedWorkload) -> bool:
    image = resolved.workload.image
    return image is not None and image.known


def _image_label(workload: Workload) -> Label:
    return Label(workload.image.span if workload.image else None)


@rule("image-mismatch", applies=_image_is_known, chain="image")
def other_vendors_image(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    workload = resolved.workload
    gpus = workload.gpus
    image = workload.image_name or ""
    if workload.image and workload.image.via and len(context.vendors) > 1:
        return  # the script has a branch for each, and its caller names the image
    if gpus.number and gpus.nvidia and re.search(r"\brocm", image):
        message = "has a ROCm image and NVIDIA GPUs"
        remedy = "take a CUDA image"
    elif gpus.vendor == "amd" and re.search(r"nvcr\.io/nvidia/|nvidia/cuda:", image):
        message = "has a CUDA image and AMD GPUs"
        remedy = "take a ROCm image"
    else:
        return
    yield rule.warning(message, at=_image_label(workload), related=[Label(gpus.span)], help=remedy)


@rule("image-mismatch", applies=_image_is_known, chain="image")
def image_without_torch(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    workload = resolved.workload
    words = _direct_words(resolved)
    # Started by a path or through Python, it may come from a mounted environment.
    by_its_name = bool(words) and words[0].text == resolved.launch.launcher
    if (
        by_its_name
        and resolved.launch.traits.needs_torch
        and _WITHOUT_TORCH.search(workload.image_name or "")
    ):
        yield rule.warning(
            f"runs {words[0].text} in an image that comes without PyTorch",
            at=_image_label(workload),
            related=[Label(words[0].span)],
            help="take an image with PyTorch",
        )


@rule("image-mismatch", applies=_image_is_known, chain="image")
def repeats_entrypoint(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    workload = resolved.workload
    server = server_of_official_image(workload.image_name or "")
    if server is None or workload.entrypoint is not None or not workload.args:
        return
    first = workload.args[0]
    if first.text in (server.name, "python", "python3"):
        yield rule.warning(
            f"starts {server.traits.title}, which the image's entrypoint does already",
            at=_image_label(workload),
            related=[Label(first.span)],
            help=f"give only {server.traits.title}'s arguments, or replace the entrypoint",
        )
