"""What the project shows of a container that asks for no GPU."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from containerize.knowledge.image_names import brings_cuda, is_published, names_gpu_variant
from containerize.model.evidence import Ungranted
from containerize.model.source import Span, Word
from containerize.model.stage import Stage
from containerize.model.workload import Workload
from containerize.resolve.container_files import ContainerFiles
from containerize.resolve.own_image import OwnImage
from containerize.resolve.project import Project
from containerize.syntax.patterns import pattern
from containerize.syntax.shell.command import Command

_CUDA_PACKAGES = (
    r"whl/cu\d|\+cu1\d\d|\b(onnxruntime|tensorflow|paddlepaddle)-gpu|cupy-cuda|jax\[cuda|flash.attn"
    r"|\b(pytorch-cuda|cudatoolkit|cuda-toolkit|libcudnn|tensorflow\[and-cuda|nvidia-[\w-]+-cu1\d)"
)
_INSTALLS_CUDA = pattern(_CUDA_PACKAGES)
_PACKAGE_LIST = pattern(r"(?:-r|--requirement|-f|--file)[ =]+([\w./-]+\.(?:txt|ya?ml))")
_REQUIRES_CUDA = pattern(
    rf"(?m)^[^#\n]{{0,200}}?({_CUDA_PACKAGES})|^(vllm|xformers|tensorrt|pycuda|auto.gptq)(?![\w-])"
)
_BRANCHES = pattern(r"\b(if|case) ")
_OVERRIDE_FILE = pattern(r"(?i).*(gpu|nvidia|cuda|override).*\.ya?ml")
_GPU_SUFFIX = pattern(r"[-_](gpu|cuda|nvidia)$")
_GPU_REQUEST = pattern(r"gpus:|: *nvidia\b|\[.?gpu\b|- gpu\b")


def read_ungranted(workload: Workload, files: ContainerFiles, commands: Iterable[Command]) -> Ungranted:
    """`commands` are those that the container runs, through its scripts."""
    probes = (each.words[0].span for each in commands if each.certain and each.words[0].text == "nvidia-smi")
    is_gpu_variant = files.own is not None and _is_named_for_gpus(files.own)
    base = files.stage.base if files.stage else None
    cuda_base = base.span if base and brings_cuda(base.text) else None
    return Ungranted(
        cuda_base=cuda_base,
        cuda_package=None if cuda_base else _cuda_package(files),
        request_for_image=None if cuda_base else _request_for_image(workload, files.project),
        gpu_variant=(workload.image or workload).span if is_gpu_variant else None,
        probe=next(probes, None),
        is_the_way_in=_is_the_way_in(workload, files),
        granted_elsewhere=workload.platform.starts_together
        and _is_granted_elsewhere(workload, files.project),
    )


def _is_the_way_in(workload: Workload, files: ContainerFiles) -> bool:
    if not workload.span or not files.own:
        return False
    folder, name = os.path.split(os.path.abspath(workload.span.in_file.source.path))
    if name.lower().startswith("readme"):
        is_the_images_own = folder == os.path.dirname(os.path.abspath(files.own.dockerfile.path))
        return folder == files.project.root or (is_the_images_own and workload.interactive)
    return name.endswith((".sh", "devcontainer.json"))


def _is_named_for_gpus(own: OwnImage) -> bool:
    return names_gpu_variant(f"{os.path.basename(own.dockerfile.path)} {own.build.target or ''}")


def _cuda_package(files: ContainerFiles) -> Span | None:
    if not files.stage:
        return None
    installs = (run.span for run in _plain_runs(files.stage) if _INSTALLS_CUDA.search(run.text))
    return next(installs, None) or _requirement_of_cuda(files)


def _plain_runs(stage: Stage) -> list[Word]:
    return [run for run in stage.runs if not _BRANCHES.search(run.text)]


def _requirement_of_cuda(files: ContainerFiles) -> Span | None:
    """The line that asks for CUDA in a list of packages which the Dockerfile installs."""
    if not files.stage or not files.own:
        return None
    for run in _plain_runs(files.stage):
        for name in _PACKAGE_LIST.findall(run.text):
            for path in (*files.stage.sources_of(files.stage.path_of(name)), name):
                source = files.project.read(os.path.join(files.own.build.context or "", path))
                if source and (found := _REQUIRES_CUDA.search(source.text)):
                    return Span(source, *found.span())
    return None


def _request_for_image(workload: Workload, project: Project) -> Span | None:
    if not workload.image or is_published(workload.image.text):
        return None  # such an image serves too many ends
    from containerize.resolve.other_launches import gpu_request_for_image  # most specs are spared this

    return gpu_request_for_image(workload, project)


def _is_granted_elsewhere(workload: Workload, project: Project) -> bool:
    """As compose.gpu.yaml does for the services of compose.yaml."""
    return workload.name in project.once(("overridden", project.folder), lambda: _keys_of_overrides(project))


def _keys_of_overrides(project: Project) -> set[str]:
    """Of the files beside the spec that are named as overrides, and ask for GPUs."""
    keys = set()
    for name in filter(_OVERRIDE_FILE.fullmatch, project.listing(project.folder)):
        other = project.read(os.path.join(project.folder, name))
        if other and _GPU_REQUEST.search(other.text):
            keys.update(re.findall(r"(?m)^[ \t]+([\w.-]+):", other.text))
            keys.update(re.findall(r"(?m)^[ \t]+service: *([\w.-]+)", other.text))  # that it extends
    return keys | {_GPU_SUFFIX.sub("", key) for key in keys}
