"""Whether a workload leads to any other file. This is asked of every workload, so it parses nothing."""

from __future__ import annotations

import os
import re

from containerize.knowledge.image_names import CUDA_IMAGE, is_base_for_work, is_published, is_pytorch
from containerize.model.launch import Launch
from containerize.model.workload import Workload
from containerize.resolve.project import Project, project_of
from containerize.workspace import Workspace

# Of the names of files and folders that show a project with code or an image of its own.
_STARTS_OF_CODE = ("dockerfile", "container", "scripts", "src")
_ENDS_OF_CODE = ("docker", "dockerfile", ".py", "pyproject.toml")


def may_be_gpu_job(workload: Workload, launch: Launch) -> bool:
    """By the spec's own words."""
    asks_for_gpus = workload.gpus.granted or workload.gpus.span is not None
    return asks_for_gpus or launch.kind in ("train", "serve", "ray")


def has_leads(workload: Workload, launch: Launch, workspace: Workspace) -> bool:
    image = workload.image_name or ""
    if workload.build or "tritonserver" in image or (image and workspace.image(image)):
        return True
    if launch.kind == "train" and launch.launcher and launch.program_at is None:
        return True  # a trainer with no script of the user's has configs and defaults of its own
    if may_be_gpu_job(workload, launch) or CUDA_IMAGE.search(image):
        runs_inline_code = not launch.launcher and any(word.text == "-c" for word in launch.argv)
        if runs_inline_code or workload.inline_files or _mounts_lead_on(workload, launch, workspace):
            return True
    may_lack_shm = workload.gpus.granted and workload.shm.kind == "default" and not launch.launcher
    if not image or (is_published(image) and not (may_lack_shm and may_be_given_code(workload))):
        return False
    project = project_of(workload, workspace)
    if _names_a_script(workload) and may_be_gpu_job(workload, launch) and _has_named_file(workload, project):
        return True
    return project.once(("has code", project.folder), lambda: _has_code(project))


def _names_a_script(workload: Workload) -> bool:
    return any(".sh" in word.text or ".py" in word.text for word in workload.command)


def may_be_given_code(workload: Workload) -> bool:
    """A published image gets the project through a mount that we cannot place, or by a clone inside."""
    image = workload.image_name or ""
    if not workload.platform.single_host or "manylinux" in image:  # that is for building wheels
        return False
    has_a_mount = any(mount.kind == "bind" for mount in workload.mounts)
    return not is_published(image) or is_pytorch(image) or (is_base_for_work(image) and has_a_mount)


def _mounts_lead_on(workload: Workload, launch: Launch, workspace: Workspace) -> bool:
    """Under a launcher, only a file that the command names can add to what the spec says."""
    if not _mounts_own_files(workload, workspace):
        return False
    if launch.kind != "train" or not launch.launcher:
        return True
    project = project_of(workload, workspace)
    names = _names_in_command(workload)
    for path in filter(None, (mount.local_path for mount in workload.mounts)):
        is_outside = not project.holds(path) and not os.path.isabs(path)
        if is_outside or workspace.is_file(path) or project.has_any(path, names):
            return True
    return _has_named_file(workload, project)


def _names_in_command(workload: Workload) -> set[str]:
    """Each part of a path or of a module's dotted name. A module may also lie under src/."""
    words = [
        *workload.command,
        *filter(None, [workload.script]),
        *(w for later in workload.execs for w in later),
    ]
    parts = {part for word in words for part in re.split(r"""[\s/="';]""", word.text)}
    if "-m" not in parts and "--module" not in parts:
        return parts
    modules = {part.partition(".")[0] for part in parts}
    return parts | modules | {f"{module}.py" for module in modules} | {"src"}


def _mounts_own_files(workload: Workload, workspace: Workspace) -> bool:
    binds = [mount.source for mount in workload.mounts if mount.kind == "bind"]
    if any(not os.path.isabs(source) and not source.startswith(("~", "$HOME")) for source in binds):
        return True
    return any(project_of(workload, workspace).holds(source) for source in binds)


def _has_named_file(workload: Workload, project: Project) -> bool:
    """Whether a folder or file near the spec has a name that is part of a path in the command."""
    parts = _names_in_command(workload)
    return any(project.has_any(folder, parts) for folder in project.upwards(project.folder))


def _has_code(project: Project) -> bool:
    names = (name.lower() for folder in project.upwards(project.folder) for name in project.listing(folder))
    return any(name.startswith(_STARTS_OF_CODE) or name.endswith(_ENDS_OF_CODE) for name in names)
