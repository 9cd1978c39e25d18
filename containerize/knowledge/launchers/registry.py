"""Find the launcher that a command or an image names. A new launcher is one file, and one line here."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Sequence

from containerize.knowledge.launchers.definition import Launcher
from containerize.knowledge.launchers.flags import Flags, valueless
from containerize.model.launch import Launch
from containerize.model.source import Word
from containerize.model.workload import Workload
from containerize.syntax.shell.command import Command
from containerize.syntax.shell.wrappers import SHELLS, is_python, program

# Each file, with the hints on which it is loaded: text in a command or in an image's name. A hint
# recognises nothing, so one that is too wide only costs an import.
FILES = {
    "torchrun": ("torchrun", "torch.distributed", " tune "),
    "deepspeed": ("deepspeed", " ds "),
    "accelerate": ("accelerate", " trl ", "axolotl"),
    "mpi": ("mpirun", "mpiexec", "horovodrun", "colossalai"),
    "tao": (" train ",),
    "fine_tuners": ("llamafactory", " lmf ", " swift ", " megatron ", "xtuner"),
    "composer": ("composer",),
    "lightning": (" fabric ", "--trainer."),
    "yolo": (" yolo ",),
    "nccl_tests": ("_perf ",),
    "vllm": ("vllm", "--tensor"),
    "sglang": ("sglang",),
    "tgi": ("text-generation",),
    "lmdeploy": ("lmdeploy",),
    "nvidia_servers": ("trtllm", "/nim/"),
    "single_process": ("llama.cpp", "text-embeddings"),
    "ray": (" ray ",),
}
# Those that a target may name, each with its file.
WRITTEN = {
    "torchrun": "torchrun",
    "deepspeed": "deepspeed",
    "tao": "tao",
    "llamafactory": "fine_tuners",
    "trl": "accelerate",
    "axolotl": "accelerate",
    "vllm": "vllm",
    "sglang": "sglang",
}
DEFAULT_LAUNCHER = "torchrun"
IDLE = frozenset(
    ": [ cat cd chmod cp date df echo env exit export false id kill ln ls mkdir nvcc nvidia-smi "
    "pip pip3 printenv printf pwd rm set sleep source . tail tee touch trap true ulimit uname "
    "wait watch whoami".split()
)
_PYTHON_SWITCHES = valueless("-m -u -B -O -s -E -I")
_LONGEST_NAME = 4  # in words


@functools.cache
def launchers_in(file: str) -> tuple[Launcher, ...]:
    launchers: tuple[Launcher, ...] = importlib.import_module(f"{__package__}.{file}").LAUNCHERS
    return launchers


@functools.lru_cache(maxsize=256)  # a command and an image's name are each asked about several times
def _hinted_at(*words: str) -> tuple[Launcher, ...]:
    text = f" {' '.join(words)} "
    launchers: tuple[Launcher, ...] = ()
    for file, hints in FILES.items():
        for hint in hints:
            if hint in text:
                launchers += launchers_in(file)
                break
    return launchers


def _named(launch: Launch, launcher: Launcher) -> Launch:
    if launch.kind == "opaque":
        return launch
    return launch._replace(launcher=launcher.name, traits=launcher.traits)


def named_by(words: Sequence[Word]) -> tuple[Launcher, int] | None:
    """The launcher that these words start with, and where its arguments begin."""
    start = 0
    if is_python(words[0]) or (not words[0].known and "PYTHON" in program(words[0]).upper()):
        start = Flags(words, 1, _PYTHON_SWITCHES).end
    if start < len(words):
        head = [program(words[start]), *(word.text for word in words[start + 1 : start + _LONGEST_NAME])]
        for launcher in _hinted_at(*head):
            for length in range(len(head), 0, -1):
                if " ".join(head[:length]) in launcher.commands:
                    return launcher, start + length
    return None


def recognise(command: Command) -> Launch | None:
    words = command.words
    if named := named_by(words):
        launcher, start = named
        return _named(launcher.read(command, start), launcher)
    for launcher in _hinted_at(*(word.text for word in words if word.text.startswith("--"))):
        if launcher.read_any_program and (launch := launcher.read_any_program(command)):
            return _named(launch, launcher)
    return None


def recognise_image(workload: Workload, command: Command) -> Launch | None:
    """The server that the image's own entrypoint starts, with the container's arguments."""
    server = _server_of_image(workload) if workload.entrypoint is None else None
    return server and _named(server.read(command, 0), server)


def server_of_official_image(name: str) -> Launcher | None:
    repository = name.partition(":")[0]
    return next((server for server in _hinted_at(repository) if server.official_image == repository), None)


def _is_image_of(server: str, workload: Workload) -> bool:
    """A name that only ends in a server's may be a client's, unless the container is set up like a server."""
    before, found, _ = (workload.image_name or "").partition(server)
    is_whole_name = not before or before.endswith("/")
    return bool(found) and (is_whole_name or bool(workload.args) or workload.gpus.span is not None)


def starts_server(image: str) -> bool:
    """Whether the image's name shows that its entrypoint is a server."""
    return any(name in image for server in _hinted_at(image) for name in server.images)


def _server_of_image(workload: Workload) -> Launcher | None:
    first = workload.args[0] if workload.args else None
    # Arguments that start with a program show a rebuilt image, whose entrypoint is gone.
    if first and (program(first) in SHELLS or program(first) in IDLE or is_python(first)):
        return None
    if first and any(
        server.images and server.name == program(first) for server in _hinted_at(program(first))
    ):
        return None
    image = workload.image.text if workload.image else ""
    for server in _hinted_at(image):
        if any(_is_image_of(name, workload) for name in server.images):
            return server
    if first and first.text.startswith("--"):
        flags = Flags(workload.args, 0)
        for server in _hinted_at(*(name for name, _ in flags.all)):
            if server.telltale_option and flags.get(server.telltale_option):
                return server
    return None
