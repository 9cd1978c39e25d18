"""Read a Python traceback upwards from its exception, past the lines of other ranks."""

from __future__ import annotations

import re
from typing import Literal

from containerize.diagnose.lines import process_of
from containerize.model.tuples import NamedTuple

REACH = 24 * 1024  # how far above its exception a traceback may start

Owner = Literal[
    "user",  # the user's own code
    "checks",  # a library that checks its caller's arguments and data
    "system",  # anything else, which may well have tripped over the container
]
Fate = Literal[
    "uncaught",  # it ended its process
    "ignored",  # it was raised while the process was ending anyway
    "caught",  # it was logged, or ended only a thread
]

_HEADER = "Traceback (most recent call last)"
_EXCEPTION = re.compile(
    r"""(?:^|(?<=[\s:\]]))(?<!raise\ )(?<!except\ )
    (?: (?:\w+\.)*(?:[A-Z]\w*)?(?:Error|Exception|Interrupt|Iteration)(?=:|\s*$)
      | (?:\w+\.)+[A-Z]\w+(?=:\ ) )""",
    re.X,
)
_FRAME = re.compile(
    r"""File\ "(?P<path>[^"\n]+)",\s+line\s+\d+(?:,\s+in\s+(?P<name>\S+))?
    | (?:File|│)\ (?P<drawn>\S+\.py):\d+,?\ in\ (?P<drawn_name>[\w<>]+)  # IPython and rich""",
    re.X,
)
_ENTRY_POINTS = ("<module>", "_run_module_as_main", "_bootstrap")
_LOGGED = re.compile(r"\b(ERROR|WARNING|INFO|DEBUG)\b|\b[EWI]\d{4} ")
_CHAINED = re.compile(r"another\s+exception\s+occurred|the\s+following\s+exception|Original\s*$")
_IGNORED = re.compile(r"Exception ignored|Error in atexit|Error in sys.excepthook|--- Logging error")
# Hydra and torch.multiprocessing cut the top off an uncaught traceback.
_RELAYED = re.compile(r"Error executing job with overrides|terminated with the following error")
_MOST_LINES_BELOW_FRAME = 12
_MOST_CHARS_BELOW_FRAME = 4000

_INSTALLED = re.compile(r"(?:site|dist)-packages/(.+)")
_STANDARD = re.compile(r"/lib/python3[\d.]*/(.+)|<frozen (.+)", re.I)
_CHECKOUT = re.compile(  # frameworks that their own images install from a checkout
    r"/(?:(vllm|deepspeed|flashinfer|triton|transformers)/|python/(?=sglang/|ray/))((?:\1|sglang|ray)/.+)",
    re.I,
)
_SCRIPT_OR_CYTHON = re.compile(r"/bin/[\w-]+$|\.p(yx|xi)$")
_STANDARD_SYSTEM = re.compile(
    r"subprocess|socket|ssl|http|urllib|multiprocessing|concurrent|asyncio|threading|queue|ctypes|selectors"
)
_CHECKING = re.compile(
    r"""(?: transformers | datasets | tokenizers | peft | trl | diffusers | sentence_transformers
    | timm | evaluate | (?:pytorch_)?lightning\w* | keras | tensorflow | flax | mm\w+ | ultralytics
    | llamafactory | axolotl | verl | huggingface_hub
    | numpy | pandas | scipy | sklearn | PIL | imageio | matplotlib | einops | h5py | pyarrow | safetensors
    | yaml | hydra | omegaconf | pydantic | jinja2 | torch(?:vision|audio|metrics|_geometric) )/
    | accelerate/(?!commands|state) | deepspeed/runtime/
    | torch/(?: nn/(?!parallel) | optim/ | autograd/ | distributions/ | functional | serialization | _tensor
        | utils/data/(?!dataloader|_utils/(?:signal|pin)) )
    | (?:vllm|sglang)/.*(?: config | arg_utils | server_args | entrypoints/ | models/ | model_loader
        | transformers_utils )""",
    re.X,
)


class Raised(NamedTuple):
    name: str  # of the exception's class
    owner: Owner  # of the frame that raised it
    fate: Fate
    chained: bool  # it was raised while another was handled
    length: int  # of its traceback
    script: str | None  # the name of the user's file in which the process started


def exception_in(line: str) -> re.Match[str] | None:
    return _EXCEPTION.search(line)


def read_traceback(above: str, name: str, process: str) -> Raised | None:
    """`above` ends where the exception's `name` starts. None if no frame leads to it."""
    start = _header(above, process)
    frames = [
        frame
        for frame in _FRAME.finditer(above, max(start, 0))
        if process_of(_lead(above, frame.start())) == process
    ]
    if not frames or not _leads_to_exception(above[frames[-1].end() :], name, process):
        return None
    preamble = above[max(start - 400, 0) : start] if start >= 0 else ""
    last_lines = "\n".join(preamble.split("\n")[-4:])
    return Raised(
        name=name.rpartition(".")[2],
        owner=_owner(frames[-1]["path"] or frames[-1]["drawn"]),
        fate=_fate(frames[0], _lead(above, frames[0].start()), last_lines),
        chained=bool(_CHAINED.search(last_lines)),
        length=len(above) - (start if start >= 0 else frames[0].start()),
        script=_script(frames[0]),
    )


def _script(first_frame: re.Match[str]) -> str | None:
    path = first_frame["path"]
    if first_frame["name"] != "<module>" or not path.endswith(".py") or _owner(path) != "user":
        return None
    return re.split(r"[/\\]", path)[-1]


def _lead(text: str, index: int) -> str:
    lead = text[max(index - 200, 0) : index]
    return lead[max(lead.rfind("\n"), lead.rfind("\r")) + 1 :]


def _header(above: str, process: str) -> int:
    start = above.rfind(_HEADER)
    while start >= 0 and process_of(_lead(above, start)) != process:
        start = above.rfind(_HEADER, 0, start)
    return start


def _leads_to_exception(between: str, name: str, process: str) -> bool:
    """Whether the last frame is this exception's, and not that of one before it."""
    if len(between) > _MOST_CHARS_BELOW_FRAME:
        return False
    lines = [line for line in between.split("\n")[1:] if process_of(line) == process and "│" not in line]
    names = {match[0] for line in lines if (match := exception_in(line))}
    return len(lines) <= _MOST_LINES_BELOW_FRAME and names <= {name, "Error"}  # a logger's word


def _fate(first_frame: re.Match[str], lead: str, preamble: str) -> Fate:
    if _IGNORED.search(preamble):
        return "ignored"
    if _LOGGED.search(lead):
        return "caught"
    function = first_frame["name"] or first_frame["drawn_name"]  # a syntax error has none
    if function is None or function in _ENTRY_POINTS or _RELAYED.search(preamble):
        return "uncaught"
    return "caught"


def _owner(path: str) -> Owner:
    path = path.replace("\\", "/")
    if library := _INSTALLED.search(path) or _CHECKOUT.search(path):
        return "checks" if _CHECKING.match(library[library.lastindex or 0]) else "system"
    if module := _STANDARD.search(path):
        return "system" if _STANDARD_SYSTEM.match(module[1] or module[2]) else "checks"
    return "system" if _SCRIPT_OR_CYTHON.search(path) else "user"
