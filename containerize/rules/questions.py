"""What several rules ask about a workload."""

from __future__ import annotations

import os
import re
from typing import Literal

from containerize.knowledge.image_names import CUDA_IMAGE, brings_cuda, names_other_hardware
from containerize.model.changes import SetEnv, SetGpus, respelling
from containerize.model.finding import Fix, Label
from containerize.model.launch import Launch
from containerize.model.resolved import ResolvedWorkload
from containerize.model.source import Source, Span, Word
from containerize.model.units import plural
from containerize.model.workload import Workload
from containerize.syntax.patterns import pattern

_TRAINS = pattern(r"train|fine[-_]?tun|\bsft\b|\bddp\b|distributed", re.I)
_TRAINING_IMAGE = pattern(
    r"train|fine-?tun|axolotl|llama-?factory|unsloth|deepspeed|horovod|megatron|nemo:|/pytorch:|ultralytics",
    re.I,
)
_WORDS_FOR_GPUS = frozenset("gpu cuda cuda:0 --gpu_ids --gpu-ids --multi_gpu --multi-gpu".split())
_HINTS_OF_GPUS = ("gpu", "cuda", "nvidia", "cu1", "-ngl", "pytorch", "rocm", "rapids", "lmsysorg/", "vllm/")
_PLACEHOLDER = pattern(r"\$|\{\{|^<.*>$|\.\.\.|…")
_GPU_REQUEST_RULES = frozenset(
    ("gpus-quoting", "gpus-repeated", "gpus-after-image", "gpu-request-invalid", "gpu-request-unlike-limit")
)


def is_gpu_job(workload: Workload, launch: Launch) -> bool:
    """Whether the spec says that it is one, or that it is meant to be one."""
    asks_for_gpus = bool(workload.gpus.span) or request_is_faulty(workload)
    return asks_for_gpus or launch.kind in ("train", "serve", "ray")


def image_is_gpu_option(workload: Workload) -> bool:
    """As in `docker run gpus=all app`. No image has `=` in its name."""
    return (workload.image_name or "").startswith(("gpus=", "runtime=nvidia"))


def mentions_gpus(workload: Workload) -> bool:
    """This is asked of every workload, so it compiles no pattern."""
    words = [*workload.command, *workload.env.values(), *(later[0] for later in workload.execs if later)]
    names = [workload.image_name or "", workload.name, *workload.profiles, *workload.env]
    if workload.span:
        names += workload.span.in_file.source.path.split(os.sep)[-2:]
    text = " ".join(names + [word.text for word in words]).lower()
    return bool(workload.gpu_selector or workload.gpu_machine) or any(word in text for word in _HINTS_OF_GPUS)


def shows_gpu_work(resolved: ResolvedWorkload) -> bool:
    """Whether the files that it runs show a GPU job, where the spec does not."""
    evidence = resolved.evidence
    program = evidence.program
    if resolved.launch.kind in ("train", "serve", "ray") or evidence.python_models:
        return True
    if program and program.needs_cuda:
        return True
    workload = resolved.workload
    is_misspelt = workload.shm.misplaced or any(fault.severity == "error" for fault in workload.faults)
    uses_gpus = program and (program.uses_cuda or program.loader)
    return bool(is_misspelt or uses_gpus) and has_cuda_image(resolved) and not _is_named_for_cpus(workload)


def _is_named_for_cpus(workload: Workload) -> bool:
    return "cpu" in (workload.image_name or "")


def image_names(resolved: ResolvedWorkload) -> list[Word]:
    """Its image, and the one that the project builds it on."""
    return [image for image in (resolved.workload.image, resolved.evidence.base_image) if image]


def has_cuda_image(resolved: ResolvedWorkload) -> bool:
    return any(CUDA_IMAGE.search(image.text) for image in image_names(resolved))


def cuda_image(resolved: ResolvedWorkload) -> Span | None:
    """The base of its Dockerfile, or else its image, if that is known to bring CUDA."""
    image = resolved.workload.image
    by_name = image.span if image and brings_cuda(image.text) else None
    return resolved.evidence.ungranted.cuda_base or by_name


def cuda_software(resolved: ResolvedWorkload) -> Span | None:
    return cuda_image(resolved) or resolved.evidence.ungranted.cuda_package


def request_is_faulty(workload: Workload) -> bool:
    """The GPU request has a finding of its own, so what follows from it is not reported again."""
    if image_is_gpu_option(workload):
        return True
    return any(fault.rule in _GPU_REQUEST_RULES or fault.cause == "gpu-runtime" for fault in workload.faults)


def request_is_sound(resolved: ResolvedWorkload) -> bool:
    return not request_is_faulty(resolved.workload)


def _argument_values(resolved: ResolvedWorkload) -> set[str]:
    return {part for word in resolved.launch.argv for part in word.text.lower().split("=")}


def is_for_other_hardware(resolved: ResolvedWorkload) -> bool:
    return any(names_other_hardware(image.text) for image in image_names(resolved))


def avoids_cuda(resolved: ResolvedWorkload) -> bool:
    return chooses_the_cpu(resolved) or is_for_other_hardware(resolved)


def chooses_the_cpu(resolved: ResolvedWorkload) -> bool:
    launch = resolved.launch
    hides_gpus = launch.env.get("CUDA_VISIBLE_DEVICES", Word("all")).text in ("", "-1")
    if launch.env.get("NVIDIA_VISIBLE_DEVICES", Word("")).text == "void":
        return True
    names_it = launch.backend == "gloo" or bool({"cpu", "--cpu"} & _argument_values(resolved))
    names_it |= any(name.endswith("DEVICE") and word.text == "cpu" for name, word in launch.env.items())
    return names_it or (hides_gpus and not launch.launcher)


def expects_cuda(resolved: ResolvedWorkload) -> bool:
    """Whether the image, the command or the program shows that the job is meant for NVIDIA GPUs."""
    if avoids_cuda(resolved):
        return False
    workload = resolved.workload
    launch = resolved.launch
    values = _argument_values(resolved)
    program = resolved.evidence.program
    names = (*values, *launch.env, workload.image_name or "")
    asks_for_nccl = any("nccl" in name.lower() for name in names)
    counts_gpus = launch.traits.counts_gpus or not values.isdisjoint(_WORDS_FOR_GPUS)
    needs_cuda = program is not None and program.needs_cuda is not None
    has_cuda = has_cuda_image(resolved) or cuda_software(resolved) is not None
    picks_a_gpu_node = bool(workload.gpu_selector or workload.gpu_machine)
    # Simulations on CPUs use such networks too.
    picks_a_gpu_node |= workload.rdma is not None and looks_like_training(resolved)
    gets_gpus_elsewhere = resolved.evidence.ungranted.request_for_image is not None
    return has_cuda or picks_a_gpu_node or gets_gpus_elsewhere or asks_for_nccl or counts_gpus or needs_cuda


def is_in_a_base(source: Source) -> bool:
    """Kustomize's overlays complete such a file: they rename its objects, and ask for their own hardware."""
    return os.path.basename(source.folder) in ("base", "bases")


def image_or_name(resolved: ResolvedWorkload) -> str:
    """A service that is only built has no image, and its name is the next best hint."""
    workload = resolved.workload
    return workload.image.text if workload.image else workload.name


def looks_like_training(resolved: ResolvedWorkload) -> bool:
    # An option such as --train-data=x names an input, and not what is done.
    words = (word.text for word in resolved.launch.argv[:4])
    command = " ".join(re.sub(r"^--[\w-]+=", "", text) for text in words)
    return bool(resolved.target or _TRAINS.search(command) or _TRAINING_IMAGE.search(image_or_name(resolved)))


def known_variable(resolved: ResolvedWorkload, name: str) -> Word | None:
    """A variable whose value is plain to see, and no placeholder."""
    word = resolved.launch.env.get(name)
    if word and word.known and not _PLACEHOLDER.search(word.text):
        return word
    return None


def env_fix(resolved: ResolvedWorkload, name: str, value: str | None, *, safe: bool = True) -> Fix | None:
    """Change a variable where it is set: in the container's settings, or in its command. None removes it."""
    title = f"remove {name}" if value is None else f"set {name} to {value}"
    word = resolved.launch.env.get(name)
    if word is None or word is resolved.workload.env.get(name):
        return Fix(title=title, changes=(SetEnv(name, value),), safe=safe)
    return respelling_fix(word, old=word.text, new=value, safe=safe) if value else None


def grant_fix(number: int | Literal["all"]) -> Fix:
    title = "grant all GPUs" if number == "all" else f"grant {plural(number, 'GPU')}"
    return Fix(title=title, changes=(SetGpus(number),), safe=False)


def respelling_fix(word: Word, *, old: str, new: str, safe: bool = True) -> Fix | None:
    """None where the place of `old` in the text cannot be found."""
    change = respelling(word, old, new)
    return Fix(title=f"write {new}", changes=(change,), safe=safe) if change else None


def unit(resolved: ResolvedWorkload) -> str:
    """What a message calls one copy of the workload."""
    return "task" if resolved.workload.platform.starts_tasks else "container"


def tasks_per_node(resolved: ResolvedWorkload) -> int:
    """The copies of the command that certainly run on one node."""
    tasks = resolved.workload.group.tasks
    return (tasks.value or 1) if tasks else 1


def tasks_are_on_one_host(resolved: ResolvedWorkload) -> bool:
    return tasks_per_node(resolved) > 1 and resolved.workload.platform.single_host


def launchers_overfill_node(resolved: ResolvedWorkload) -> bool:
    """Whether several tasks each start ranks of their own, and together more than their GPUs."""
    is_started_anew = resolved.launch.launcher is not None and resolved.launch.program_at is not None
    tasks = tasks_per_node(resolved)
    if not is_started_anew or tasks == 1 or not resolved.workload.group.tasks_share_gpus:
        return False
    return bool(resolved.visible_gpus) and tasks * (resolved.ranks or 0) > (resolved.visible_gpus or 0)


def ranks_label(resolved: ResolvedWorkload, text: str = "") -> Label:
    ranks = plural(resolved.ranks, "rank") if resolved.ranks else "its ranks"
    return Label(resolved.launch.processes_span or resolved.workload.span, f"{ranks} {text}".strip())
