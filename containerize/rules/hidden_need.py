"""A need for more than the default /dev/shm, on which the project puts no number."""

from __future__ import annotations

from containerize.knowledge.image_names import (
    AMD_TRAINING_IMAGE,
    ENGINE_IMAGE,
    NIM_IMAGE,
    NVIDIA_TRAINING_IMAGE,
    cannot_run_cuda,
    is_for_jetson,
    is_nim_for_text,
    serves_without_nccl,
)
from containerize.model.finding import Label
from containerize.model.resolved import ResolvedWorkload
from containerize.model.source import Span
from containerize.model.tuples import NamedTuple
from containerize.rules.questions import image_names, image_or_name, looks_like_training
from containerize.syntax.patterns import pattern

_FRAMEWORK = pattern(r"(?i)torch|tensorflow|jax|nccl|mpi|llm|sglang|triton")
_SCRIPT_OR_LOGIN = pattern(r"python|\.py\b|sh\b|jupyter|sshd")
_WITHOUT_TORCH = pattern(r"(nvidia|tensorflow)/(tensorflow|jax)(:|$)")  # they load data in threads
_ONE_GPU_MACHINE = pattern(r"DGX.Spark|Jetson")
_HOLDS_A_NODE = pattern(r"balloon|over-?provision|placeholder")
_TITLE_CHARS = 1500
_SEVERAL_DEVICES = pattern(r"CUDA_VISIBLE_DEVICES=\W?\d+,\d")
_WEB_APPLICATION = pattern(r"(?<![a-z])(app|api|server?|webui|gradio|streamlit|uvicorn|gunicorn)(?![a-z])")
_FOR_BATCHES = "room for two batches for each worker, and two more, on every rank"
_FOR_RANKS = "about 1 GiB for each rank, for NCCL and DataLoader batches"
_FOR_OTHER_RANKS = "probably more than the default; no figure is known for this accelerator's libraries"
_BY_ITS_MAKER = "more than the default, as {}'s instructions for this image say"
_WORKERS = "workers pass their batches through /dev/shm"


class Need(NamedTuple):
    label: Label  # on what makes it
    text: str


def hidden_need(resolved: ResolvedWorkload, ranks: Label) -> Need | None:
    return _of_loaders(resolved) or _of_ranks(resolved, ranks) or _of_what_may_run(resolved)


def _of_what_may_run(resolved: ResolvedWorkload) -> Need | None:
    """The command shows no need, and leaves room for a program that has one."""
    of_project = _of_project(resolved)
    guessed = _guessed(resolved)
    of_image = _of_image(resolved)
    of_twin = _of_twin(resolved)
    if not (of_project or guessed or of_image or of_twin):
        return None
    from containerize.rules import purpose  # only a guess needs it

    if purpose.only_prepares(resolved) or purpose.keeps_nccl_out_of_shm(resolved):
        return None
    if purpose.hands_out_jobs(resolved):
        return None
    if purpose.neighbour_has_shm(resolved):
        of_project = None
        guessed = guessed if resolved.visible_gpus else None
    if of_project and purpose.page_does_not_run(resolved, of_project.label.span):
        of_project = None
    images = [image.text for image in image_names(resolved)]
    only_for_nccl = any(_WITHOUT_TORCH.search(image) or ENGINE_IMAGE.search(image) for image in images)
    if resolved.launch.kind != "serve" and purpose.page_shows_no_work(resolved, only_for_nccl=only_for_nccl):
        of_image = None
    return of_project or guessed or of_image or of_twin


def _of_loaders(resolved: ResolvedWorkload) -> Need | None:
    launch = resolved.launch
    program = resolved.evidence.program
    workers = resolved.facts.workers
    if not resolved.budget.batch_unknown or (workers and workers.value == 0):
        return None
    if _only_imports_its_loader(resolved):
        return None
    if program and program.loader:
        return Need(Label(program.loader.span, _WORKERS), _FOR_BATCHES)
    if not resolved.workload.gpus.granted:
        return None
    if launch.workers and launch.workers.value != 0:
        return Need(Label(launch.workers.span, _WORKERS), _FOR_BATCHES)
    if workers and workers.basis == "config":
        return Need(Label(workers.span, _WORKERS), _FOR_BATCHES)
    return None


def _only_imports_its_loader(resolved: ResolvedWorkload) -> bool:
    """A web application gets one request at a time. The library behind it also has loaders for data sets."""
    program = resolved.evidence.program
    place = program.loader.span if program and program.loader and not program.trains else None
    command = " ".join(word.text for word in resolved.launch.argv[:3])
    if place is None or not resolved.workload.ports or not _WEB_APPLICATION.search(command):
        return False
    return place.source.path.rpartition("/")[2].removesuffix(".py") not in command


def _of_ranks(resolved: ResolvedWorkload, ranks: Label) -> Need | None:
    launch = resolved.launch
    program = resolved.evidence.program
    if resolved.workload.gpus.granted and launch.uses_ray:
        return Need(ranks._replace(text="Ray keeps its objects in /dev/shm"), "30% of the RAM, by default")
    if not _may_start_several_ranks(resolved):
        return None
    if resolved.workload.gpus.vendor == "other":
        return Need(ranks, _FOR_OTHER_RANKS) if launch.kind == "train" or (resolved.ranks or 1) > 1 else None
    serves_on_several = launch.kind == "serve" and (resolved.ranks or launch.processes == "gpus")
    if resolved.ranks == 1:
        return Need(Label(resolved.workload.gpus.span, "a job on several GPUs needs more"), _FOR_RANKS)
    if launch.kind == "train" or serves_on_several:
        return Need(ranks, _FOR_RANKS)
    spread = (program and program.starts_ranks) or _option_for_several_gpus(resolved)
    return Need(Label(spread, "this spreads the job over the GPUs"), _FOR_RANKS) if spread else None


def _option_for_several_gpus(resolved: ResolvedWorkload) -> Span | None:
    """As `--num_gpus 4` of a Python program. `--device cuda:1` only picks one."""
    launch = resolved.launch
    claimed = launch.claimed_gpus
    if launch.kind != "opaque" or not claimed or not claimed.span or (claimed.value or 0) < 2:
        return None
    runs_python = any("python" in word.text or word.text.endswith(".py") for word in launch.argv[:2])
    return claimed.span if runs_python and "cuda" not in claimed.span.text else None


def _of_project(resolved: ResolvedWorkload) -> Need | None:
    survey = resolved.evidence.survey
    if not resolved.workload.gpus.granted:
        return None
    may_have_torch = not _WITHOUT_TORCH.search(resolved.workload.image_name or "")
    if survey.loader and resolved.budget.batch_unknown and may_have_torch:
        return Need(Label(survey.loader, f"the project's {_WORKERS}"), _FOR_BATCHES)
    if survey.ranks and _may_start_several_ranks(resolved):
        return Need(Label(survey.ranks, "the project's ranks talk through /dev/shm"), _FOR_RANKS)
    return None


def _of_twin(resolved: ResolvedWorkload) -> Need | None:
    """A page often shows a command first without the setting, and then with it."""
    place = resolved.evidence.survey.larger_shm
    if place is None or resolved.in_documentation:
        return None
    return Need(Label(resolved.workload.span), f"as much as the same job gets at line {place.line}")


def _of_image(resolved: ResolvedWorkload) -> Need | None:
    if not resolved.workload.gpus.granted or not resolved.workload.gpus.span:
        return None
    for image in image_names(resolved):
        needs_it_for_ranks = _WITHOUT_TORCH.search(image.text) or is_nim_for_text(image.text)
        if needs_it_for_ranks and not _may_start_several_ranks(resolved):
            continue
        trains = NVIDIA_TRAINING_IMAGE.search(image.text) and _is_worked_in(resolved)
        if trains or (NIM_IMAGE.search(image.text) and resolved.launch.kind == "serve"):
            return Need(Label(image.span, "this image needs more"), _BY_ITS_MAKER.format("NVIDIA"))
        if AMD_TRAINING_IMAGE.search(image.text) and _is_worked_in(resolved):
            return Need(Label(image.span, "this image needs more"), _BY_ITS_MAKER.format("AMD"))
        has_an_engine = ENGINE_IMAGE.search(image.text) and resolved.workload.gpus.vendor != "other"
        is_open = _has_a_shell(resolved) or resolved.launch.waits
        if has_an_engine and is_open and _may_start_several_ranks(resolved):
            return Need(Label(image.span, "its engine shards a model over NCCL"), _FOR_RANKS)
    return None


def _guessed(resolved: ResolvedWorkload) -> Need | None:
    """Documentation seldom shows what runs in a container, so there little is guessed."""
    trains_on_stated_gpus = resolved.visible_gpus and resolved.launch.argv and looks_like_training(resolved)
    if resolved.in_documentation and not trains_on_stated_gpus:
        return None
    gpus = resolved.workload.gpus
    if gpus.number is None or not _may_start_several_ranks(resolved):
        return None
    if gpus.number == "all" and not _may_use_all(resolved):
        return None
    if resolved.launch.kind == "opaque" and serves_without_nccl(image_or_name(resolved)):
        return None
    if _is_for_an_autoscaler(resolved):
        return None
    launch = resolved.launch
    has_a_program = launch.kind == "opaque" and _may_use_a_framework(resolved)
    waits_for_a_job = launch.waits and not cannot_run_cuda(image_or_name(resolved))
    may_run_anything = _counts_on_its_gpus(resolved) and (has_a_program or waits_for_a_job)
    if may_run_anything or _has_a_shell(resolved) or _takes_logins(resolved) or looks_like_training(resolved):
        return Need(Label(gpus.span, "a job on several GPUs needs more"), _FOR_RANKS)
    return None


def _is_for_an_autoscaler(resolved: ResolvedWorkload) -> bool:
    """No job runs in it. It says which nodes to provide, or holds one until a real pod evicts it."""
    owner = resolved.workload.owner
    if owner is None:
        return False
    return owner.kind == "PodTemplate" or (resolved.launch.waits and bool(_HOLDS_A_NODE.search(owner.name)))


def _counts_on_its_gpus(resolved: ResolvedWorkload) -> bool:
    """Their number is stated, by the request or by a step that picks several of them."""
    later = (word.text for words in resolved.workload.execs for word in words)
    return bool(resolved.visible_gpus) or any(map(_SEVERAL_DEVICES.search, later))


def _may_use_all(resolved: ResolvedWorkload) -> bool:
    """People also ask for all GPUs to get the one that they have, and for work that is no deep learning."""
    if _counts_on_its_gpus(resolved):
        return True
    program = resolved.evidence.program
    if program and not program.joins_group and not resolved.evidence.survey.ranks:
        return False  # it was read, and shows no way to a second GPU
    if "DISPLAY" in resolved.workload.env and not looks_like_training(resolved):
        return False  # it draws on the user's screen, as a simulator does
    has_a_reason = looks_like_training(resolved) or _names_a_framework(resolved)
    image_is_unknown = not resolved.trail.files  # so it may hold anything
    return (has_a_reason or image_is_unknown) and not resolved.evidence.survey.keeps_to_one_gpu


def _takes_logins(resolved: ResolvedWorkload) -> bool:
    return any(word.text.endswith("sshd") for word in resolved.launch.argv[:1])


def _may_use_a_framework(resolved: ResolvedWorkload) -> bool:
    """A native program, or an application that is given only its settings, seldom uses /dev/shm."""
    argv = resolved.launch.argv
    if not argv:
        return "jupyter" in image_or_name(resolved)
    runs_scripts = any(_SCRIPT_OR_LOGIN.search(word.text) for word in argv[:3])
    may_hold_anything = not argv[0].known and not resolved.evidence.base_image
    return may_hold_anything or runs_scripts or _names_a_framework(resolved)


def _names_a_framework(resolved: ResolvedWorkload) -> bool:
    return any(_FRAMEWORK.search(word.text) for word in (*image_names(resolved), *resolved.launch.argv[:1]))


def _has_a_shell(resolved: ResolvedWorkload) -> bool:
    launch = resolved.launch
    return launch.kind == "shell" and (bool(launch.argv) or resolved.workload.platform.terminal_is_typed_into)


def _is_worked_in(resolved: ResolvedWorkload) -> bool:
    """Whether a person decides what runs in it."""
    launch = resolved.launch
    has_notebooks = any("jupyter" in word.text for word in launch.argv[:3])
    takes_any_command = launch.kind == "opaque" and bool(launch.argv) and launch.argv[0].text == "$@"
    # These images have no program of their own. A page that gives none only shows how to name the image.
    has_no_command = not launch.argv and not resolved.evidence.base_image and not resolved.in_documentation
    if launch.kind == "train":
        return False
    return launch.waits or has_no_command or has_notebooks or takes_any_command or _has_a_shell(resolved)


def _is_one_slot(resolved: ResolvedWorkload) -> bool:
    """An operator starts one process in the pod. With several GPUs, that is mostly a launcher."""
    program = resolved.evidence.program
    is_a_slot = resolved.workload.group.ranks is not None and resolved.launch.launcher is None
    return is_a_slot and not (program and program.is_one_process) and (resolved.visible_gpus or 0) > 1


def _is_for_one_gpu_machine(resolved: ResolvedWorkload) -> bool:
    """By its image, or by the top of its page."""
    place = resolved.workload.span if resolved.in_documentation else None
    top = place.in_file.source.text[:_TITLE_CHARS] if place else ""
    return is_for_jetson(image_or_name(resolved)) or bool(_ONE_GPU_MACHINE.search(top))


def _may_start_several_ranks(resolved: ResolvedWorkload) -> bool:
    gpus = resolved.workload.gpus
    needs_nothing = resolved.launch.backend == "gloo" and not resolved.budget.batch_unknown
    if (resolved.ranks == 1 and not _is_one_slot(resolved)) or gpus.mig or needs_nothing:
        return False
    if resolved.visible_gpus is None:
        return gpus.span is not None and not _is_for_one_gpu_machine(resolved)
    return resolved.visible_gpus > 1
