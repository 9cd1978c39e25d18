"""What the files that a spec runs show about its job, and the way by which they were reached."""

from __future__ import annotations

from containerize.model.fact import Facts
from containerize.model.source import Source, Span, Word
from containerize.model.tuples import NamedTuple


class LoaderUse(NamedTuple):
    """A DataLoader that has workers, or may have."""

    span: Span | None  # of the setting that gives it workers
    facts: Facts = Facts()


class Program(NamedTuple):
    """What a Python program does. Each place is the first that shows it."""

    uses_cuda: Span | None = None
    needs_cuda: Span | None = None  # it has no way to run without
    backend: Word | None = None  # of its process group, where it names exactly one
    joins_group: Span | None = None
    starts_ranks: Span | None = None  # by itself, on several GPUs
    loader: LoaderUse | None = None  # the one that needs the most
    complete: bool = False  # all of it was read, and it calls nothing that starts processes out of sight
    only_monitors: bool = False  # it asks NVML about the GPUs, and computes nothing on them
    trains: bool = False
    shows_its_loaders: bool = False  # it makes DataLoaders itself, and their workers could be read

    @property
    def is_one_process(self) -> bool:
        """Loader workers do not count."""
        return self.complete and not self.joins_group and not self.starts_ranks


class Survey(NamedTuple):
    """What could be started in a container that holds the project's code."""

    loader: Span | None = None
    ranks: Span | None = None
    larger_shm: Span | None = None  # that the same file gives the same job elsewhere
    keeps_to_one_gpu: bool = False  # the work is the project's own, and none of it spreads over GPUs
    cut_short: bool = False  # more modules might have loaders than could be parsed


class PythonModels(NamedTuple):
    """The models that Triton serves through its Python back end."""

    span: Span | None
    instances: int = 1


class Ungranted(NamedTuple):
    """What the project shows of a container that asks for no GPU."""

    cuda_base: Span | None = None  # the image with CUDA that its Dockerfile starts from
    cuda_package: Span | None = None  # else the line that installs a package's build for CUDA
    gpu_variant: Span | None = None  # it is built from a Dockerfile or a stage that is named for GPUs
    request_for_image: Span | None = None  # another file starts the same image with GPUs
    probe: Span | None = None  # a call of nvidia-smi that it always makes
    is_the_way_in: bool = False  # a script, a dev container or its README starts its own image so
    granted_elsewhere: bool = False  # a file that is laid over the spec asks for GPUs


class Evidence(NamedTuple):
    base_image: Word | None = None  # that the project's Dockerfile starts from
    program: Program | None = None
    survey: Survey = Survey()
    python_models: PythonModels | None = None
    ungranted: Ungranted = Ungranted()


class Followed(NamedTuple):
    source: Source
    role: str  # such as "Dockerfile"
    certain: bool  # the spec leads to it; otherwise it only looks like the file that is meant


class Gap(NamedTuple):
    """Something that could not be followed."""

    span: Span | None
    reason: str
    remedy: str = ""  # only where the file is at hand, and was passed over


class Trail(NamedTuple):
    files: tuple[Followed, ...] = ()
    gaps: tuple[Gap, ...] = ()
    certain: bool = True  # an error may rest on what was followed

    def holds(self, span: Span | None) -> bool:
        return span is not None and any(span.source is file.source for file in self.files)
