"""The Dockerfile from which the project builds a workload's image."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from containerize.errors import ParseError
from containerize.knowledge.image_names import is_published, repository
from containerize.knowledge.prose import PAGES
from containerize.model.evidence import Gap
from containerize.model.source import Source, Word
from containerize.model.stage import Stage
from containerize.model.tuples import NamedTuple
from containerize.model.workload import Build, Workload
from containerize.resolve.builds import TaggedBuild, builds_in
from containerize.resolve.project import IMAGE_FOLDER, Project
from containerize.syntax.patterns import pattern

_MOST_FILES = 100  # that are searched for builds in one folder
_MOST_LEVELS = 4  # of folders, from a spec up to a Dockerfile that only its place links to it
_SHORTEST_NAME = 3
_MOST_NAME_PARTS = 12
_MOST_PACKAGES = 5
_DOCKERFILE = pattern(r"(?i)(docker|container)file([._-](?!.*(ignore|md|j2|in)$).+)?|.+\.dockerfile")
_MAY_BUILD = pattern(
    r"(?i).*\.(sh|bash|mk)|makefile|justfile|build.*|(readme|install|docker).*|.*compose.*\.ya?ml"
)
_DESCRIBES_PROJECT = ("README.md", "README.rst", "pyproject.toml", "setup.py", "setup.cfg")
_PROJECT_NAME = pattern(r"""(?m)^\s*name\s*=\s*["']?([\w.-]+)|^# +\W*([\w.-]+)|<h1[^>]*>\W*([\w.-]+)""")
_CLONED = pattern(r"git clone [^\n]*?\w[:/][\w.-]+/([\w.-]+?)(?:\.git)?(?![\w./-])")
_VARIANT_WORDS = frozenset("cpu cuda dev devel docker dockerfile gpu image latest".split())
_COMMON_PACKAGES = frozenset("api app core data lib model models server src test tests tools utils".split())
_VARIANT_FOLDER = pattern(r"(?i)([\w-]*[_-])?(cpu|gpu|cuda|dockerfiles)")
_SHOWS_A_DOCKERFILE = pattern(r"(?m)^[ \t]*FROM \S")
_PATH_IN_COMMAND = pattern(r"[\w./-]+\.(?:py|sh)\b|^/[\w./-]+")


class OwnImage(NamedTuple):
    build: Build
    dockerfile: Source
    certain: bool  # the project says that it builds the image so

    def stage(self, project: Project) -> Stage:
        from containerize.syntax.dockerfile import parse_dockerfile, read_stage  # it loads the parser

        source = self.dockerfile
        instructions = project.once(("Dockerfile", source.path), lambda: parse_dockerfile(source))
        return read_stage(instructions, arguments=self.build.args, target=self.build.target)


def find_own_image(workload: Workload, project: Project, *, is_gpu_job: bool) -> OwnImage | None:
    """Any service may share a folder with a GPU job's Dockerfile, so weak signs count only for a GPU job."""
    if workload.build and (own := _built_by(workload.build, project, certain=True)):
        return own
    image = workload.image
    if image is None or is_published(image.text):
        return None
    if workload.span and (own := _by_tag(image, builds_in(workload.span.in_file.source, project), project)):
        return own
    nearby = _dockerfiles_near(project)
    if not nearby:
        return None
    builds = project.once(("nearby builds", project.folder), lambda: list(_nearby_builds(project)))
    own = _by_tag(image, builds, project) or _by_name(workload, image, nearby, project)
    if own or not is_gpu_job:
        return own
    return _by_command(workload, nearby, project) or _only_one(workload, image, nearby, project)


def why_not_found(workload: Workload, project: Project) -> Gap | None:
    """Where the search for an image's build was cut short."""
    if workload.image is None or is_published(workload.image.text):
        return None
    folder = project.once(("crowded folder", project.folder), lambda: _crowded_folder(project))
    if folder is None:
        return None
    reason = f"only {_MOST_FILES} files of {os.path.basename(folder)}/ were searched for its image's build"
    return Gap(workload.image.span, reason, "build the image in this file, or give --inspect-images")


def _crowded_folder(project: Project) -> str | None:
    if not _dockerfiles_near(project):
        return None
    for folder in dict(_nearby_folders(project)):
        if any(len(_names_like(names, folder, project)) > _MOST_FILES for names in (_DOCKERFILE, _MAY_BUILD)):
            return os.path.abspath(folder)
    return None


def _built_by(build: Build, project: Project, *, certain: bool) -> OwnImage | None:
    if not build.dockerfile:
        return None
    dockerfile = project.read(build.dockerfile)
    folder, name = os.path.split(build.dockerfile)
    if dockerfile is None and name == "Dockerfile":  # Docker then tries the name in lower case
        dockerfile = project.read(os.path.join(folder, "dockerfile"))
    return OwnImage(build=build, dockerfile=dockerfile, certain=certain) if dockerfile else None


def spelling(image: str) -> str:
    """`$IMAGE`, `${IMAGE}` and `$(IMAGE)` are one, and so are `app` and `app:latest`."""
    return re.sub(r"[{}() ]", "", image).removesuffix(":latest")


def _by_tag(image: Word, builds: list[TaggedBuild], project: Project) -> OwnImage | None:
    name = spelling(image.text)
    same = [build for tag, build in builds if spelling(tag) == name]
    alike = [build for tag, build in builds if repository(spelling(tag)) == repository(name)]
    rivals = {build.dockerfile for build in same or alike}
    if not same and len(rivals) != 1:
        return None
    return _built_by((same or alike)[0], project, certain=bool(same) and len(rivals) == 1 and image.known)


def _nearby_folders(project: Project) -> Iterator[tuple[str, str]]:
    """Each folder in which projects keep such files, with the folder that it serves."""
    for folder in project.upwards(project.folder):
        serves_parent = IMAGE_FOLDER.fullmatch(os.path.basename(os.path.abspath(folder)))
        yield folder, project.upwards(folder)[:2][-1] if serves_parent else folder
        for name in project.listing(folder):
            if IMAGE_FOLDER.fullmatch(name):
                images = os.path.normpath(os.path.join(folder, name))
                yield images, folder
                for variant in project.listing(images):
                    if _VARIANT_FOLDER.fullmatch(variant):
                        yield os.path.join(images, variant), folder


def _names_like(names: re.Pattern[str], folder: str, project: Project) -> list[str]:
    return project.once(
        (names.pattern, folder), lambda: list(filter(names.fullmatch, project.listing(folder)))
    )


def _files_named(names: re.Pattern[str], folder: str, project: Project) -> Iterator[Source]:
    for name in _names_like(names, folder, project)[:_MOST_FILES]:
        if source := project.read(os.path.join(folder, name)):
            yield source


def _dockerfiles_near(project: Project) -> list[OwnImage]:
    return project.once(("Dockerfiles", project.folder), lambda: list(_nearby_dockerfiles(project)))


def _nearby_dockerfiles(project: Project) -> Iterator[OwnImage]:
    for folder, context in dict(_nearby_folders(project)).items():
        if os.path.basename(folder) in ("doc", "docs"):
            continue  # that one builds the pages
        for source in _files_named(_DOCKERFILE, folder, project):
            build = Build(context=context, dockerfile=source.path)
            yield OwnImage(build=build, dockerfile=source, certain=False)


def files_near(names: re.Pattern[str], project: Project) -> Iterator[Source]:
    for folder in dict(_nearby_folders(project)):
        yield from _files_named(names, folder, project)


def _nearby_builds(project: Project) -> Iterator[TaggedBuild]:
    for source in files_near(_MAY_BUILD, project):
        yield from builds_in(source, project)


def _name_parts(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", name.lower())


def _plain_name(name: str) -> str:
    return "".join(part for part in _name_parts(name) if part not in _VARIANT_WORDS)


def _names_of(folder: str, project: Project) -> set[str]:
    """What a project calls itself: its folder, its package, and its README's title and first clone."""
    names = [os.path.basename(os.path.abspath(folder))]
    for file in _DESCRIBES_PROJECT:
        source = project.read(os.path.join(folder, file))
        matches = [_PROJECT_NAME.search(source.text), _CLONED.search(source.text)] if source else []
        names += [name for match in matches if match for name in match.groups() if name]
    for parent in (folder, os.path.join(folder, "src")):
        folders = (name for name in project.listing(parent) if "." not in name)
        packages = [name for name in folders if "__init__.py" in project.listing(os.path.join(parent, name))]
        if len(packages) <= _MOST_PACKAGES:  # a folder with more is a collection of projects
            names += packages
    return {name for name in map(_plain_name, names) if len(name) >= _SHORTEST_NAME}


def is_named_after(image: Word, folder: str, project: Project) -> bool:
    name = _plain_name(repository(image.text).rpartition("/")[2])
    return name in project.once(("names", folder), lambda: _names_of(folder, project))


def mentions_project(image: Word, folder: str, project: Project) -> bool:
    """As `kelp-ci-gpu` does for the project kelp."""
    parts = _name_parts(repository(image.text).rpartition("/")[2])[:_MOST_NAME_PARTS]
    runs = {"".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end)}
    names = project.once(("names", folder), lambda: _names_of(folder, project))
    return is_named_after(image, folder, project) or not runs.isdisjoint(names - _COMMON_PACKAGES)


def _by_name(workload: Workload, image: Word, nearby: list[OwnImage], project: Project) -> OwnImage | None:
    named = [own for own in nearby if is_named_after(image, own.build.context or os.curdir, project)]
    return _best_variant(workload, named)


def _best_variant(workload: Workload, candidates: list[OwnImage]) -> OwnImage | None:
    """`Dockerfile.gpu` for `app:gpu` or for a container with GPUs, and otherwise the plain one."""
    wanted = set(_name_parts((workload.image_name or "").rpartition("/")[2]))
    if workload.gpus.span:
        wanted |= {"gpu", "cuda", "nvidia"} if workload.gpus.nvidia else {"rocm", "amd"}

    def variant(own: OwnImage) -> set[str]:
        folder, name = os.path.split(own.dockerfile.path)
        parts = set(_name_parts(name))
        if _VARIANT_FOLDER.fullmatch(os.path.basename(folder)):
            parts.update(_name_parts(os.path.basename(folder)))
        return parts - {"dockerfile", "dockerfiles", "containerfile"}

    fitting = [own for own in candidates if variant(own) <= wanted]
    if not fitting and len(candidates) == 1:
        return candidates[0]
    return max(fitting, key=lambda own: len(variant(own)), default=None)


def _by_command(workload: Workload, nearby: list[OwnImage], project: Project) -> OwnImage | None:
    """The Dockerfile that copies or compiles a file which the command names."""
    words = [*workload.command, *(word for later in workload.execs for word in later)]
    paths = [path for word in words for path in _PATH_IN_COMMAND.findall(word.text)]
    paths = [path for path in paths if not path.startswith(("/bin/", "/usr/bin/", "/dev/"))]

    def provides(own: OwnImage, path: str) -> bool:
        try:
            stage = own.stage(project)
        except ParseError:
            return False
        copied = (
            os.path.join(own.build.context or "", each) for each in stage.sources_of(stage.path_of(path))
        )
        return any(map(project.read, copied)) or stage.compiler_of(path) is not None

    providers = [own for own in nearby if any(provides(own, path) for path in paths)]
    return _best_variant(workload, providers)


def _only_one(workload: Workload, image: Word, nearby: list[OwnImage], project: Project) -> OwnImage | None:
    """A name with no registry and no owner cannot be pulled, and a placeholder stands for one's own."""
    is_placeholder = image.text.startswith(("$", "<")) and not image.known
    if "/" in image.text and not is_placeholder:
        return None
    spec = workload.span.in_file.source if workload.span else None
    if spec and spec.path.endswith(PAGES) and _SHOWS_A_DOCKERFILE.search(spec.text):
        return None  # the reader is to build that one
    context = nearby[0].build.context
    if context not in project.upwards(project.folder)[:_MOST_LEVELS]:
        return None
    nearest = [own for own in nearby if own.build.context == context]
    return _best_variant(workload, nearest)
