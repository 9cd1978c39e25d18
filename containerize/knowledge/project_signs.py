"""What a project's text shows, with no parsing, of loader workers and ranks.

Thousands of files are searched. So a sign is several patterns that each start with a literal, which is
many times faster than one pattern with alternatives.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from containerize.model.source import Source, Span
from containerize.syntax.patterns import pattern

Sign = tuple[re.Pattern[str], ...]

_LONGEST_LINE = 400
_CALL = pattern(r"[\w.]+\(")
_LONGEST_DOCSTRING = 10_000
_QUOTES = '"""'
_DEFINES = pattern(r"\s*(def|class) \w*")
_BEFORE_A_DOCSTRING = pattern(r"(\A|\n|:[ \t\r]*\n[ \t]+)r?\Z")
_ABOVE_ZERO = r"""["']?\s*[:= ]\s*[1-9]\d*"""


def _sign(*patterns: str) -> Sign:
    return tuple(map(pattern, patterns))


# Settings that mean DataLoader workers and nothing else: Hugging Face's, kohya's, OpenMMLab's, Detectron2's.
LOADER_SETTING = _sign(
    "dataloader_num_workers" + _ABOVE_ZERO,
    "max_data_loader_n_workers" + _ABOVE_ZERO,
    "--persistent_data_loader_workers",
    "workers_per_gpu" + _ABOVE_ZERO,
    r"DATALOADER\.NUM_WORKERS" + _ABOVE_ZERO,
)
# Thread pools and web servers have workers too, so this counts only beside another setting of a loader.
WORKER_SETTING = _sign(r"n(um)?[_-]?workers" + _ABOVE_ZERO, "NUM_WORKERS" + _ABOVE_ZERO)
OTHER_LOADER_SETTING = pattern(r"(?i)batch[_-]?size|pin[_-]memory|persistent[_-]workers|data_?loader")
# Commands whose DataLoaders have workers by default.
LOADING_COMMAND = pattern(r"nnUNet(v2)?_(train|predict)|fairseq-(hydra-)?train")
# Samples that take a few kilobytes are tiny pictures and the states of a simulator. These match lower case.
SMALL_SAMPLES = pattern(r"mnist|cifar|\bd4rl\b")
LARGE_SAMPLES = pattern(r"imagenet|image_?folder|coco|resize|\bcv2\b|\bpil\b|audio|video|lsun|celeba")

LAUNCHES_RANKS = _sign(
    r"--nproc.per.node[= ](?!1\b)\S+",
    r"accelerate launch",
    r"mpi(run|exec) [^\n]{0,200}?-np? +(?!1\b)\S+",
    r"horovodrun ",
    r"all_reduce_perf",
    r"--tensor.parallel.size[= ]([2-9]|\$)",
    r"--tp(.size)?[= ][2-9]",
    r"NPROC_PER_NODE=[2-9]",
    r"deepspeed +--(num.gpus[= ](?!1\b)|include|hostfile)",
    r"paddle\.distributed\.launch",
    r"ray start [^\n]{0,200}?--num.gpus[= ][2-9]",
)
STARTS_RANKS = LAUNCHES_RANKS + _sign(
    r"""init_process_group\((?!\s*(backend\s*=\s*)?["']gloo)""",
    r"DataParallel\((?![\w.]+, *(device_ids *= *)?\[0\])",
    r"MirroredStrategy\(",
    r"DDPStrategy\(",
    r"""strategy\s*[:=]\s*["']?ddp""",
    r"deepspeed\.initialize\(",
    r"hvd\.init\(",
    r"ncclCommInit(Rank|All)\(",
    r"tensor_parallel_size\s*[:=]\s*([2-9]|torch\.cuda\.device_count)",
    r"""--tensor-parallel-size["'],\s*(str\(|f["']|[a-z_])""",
)
TURNS_SHM_OFF = pattern(r"""NCCL_SHM_DISABLE["']?\]? ?[=:] *["']?1""")
STARTS_TRITON = _sign(r"tritonserver +--model-")
WORDS_ABOUT_RANKS = "torch.distributed world_size nccl NCCL horovod tensor_parallel tensor-parallel".split()
# These spread a job over all the GPUs that they see, or over as many as their user asks for.
MAY_START_RANKS = _sign(
    r"Trainer\(", r"Accelerator\(", r"import (vllm|sglang|ray)\b", r"from (vllm|sglang|ray)\b"
)

IMPORTS_FRAMEWORK = _sign(
    r"import (torch|tensorflow|jax|paddle)\b", r"from (torch|tensorflow|jax|paddle|\w*lightning)\b"
)
NAMES_SHARDING_ENGINE = pattern(r"(?i)vllm|sglang")
NAMES_FRAMEWORK = pattern(r"(?i)torch|tensorflow|jax|paddle|nccl|vllm|sglang|deepspeed|nemo|train")


def places_of(sign: Sign, source: Source, start: int = 0) -> Iterator[Span]:
    """Outside comments and a notebook's outputs, and where Python code does more than name the thing."""
    is_module = source.path.endswith(".py")
    for each in sign:
        for match in each.finditer(source.text, start):
            if source.path.endswith(".ipynb") and _is_in_an_output(match):
                continue
            before = source.text[max(match.start() - _LONGEST_LINE, 0) : match.start()]
            before = before.rpartition("\n")[2]
            if "#" not in before and not (is_module and _is_only_named(match, before=before)):
                yield Span(source, *match.span())


def _is_in_an_output(match: re.Match[str]) -> bool:
    text = match.string
    return text.rfind('"outputs":', 0, match.start()) > text.rfind('"source":', 0, match.start())


def _is_only_named(match: re.Match[str], *, before: str) -> bool:
    """In a definition, a quotation, a message or a docstring."""
    is_call_in_a_string = _CALL.fullmatch(match[0]) and before.count('"') % 2 == 1
    if is_call_in_a_string or before.endswith("`") or _DEFINES.fullmatch(before):
        return True
    text = match.string
    start = max(match.start() - _LONGEST_DOCSTRING, 0)
    quotes = text.rfind(_QUOTES, start, match.start())
    return quotes >= 0 and _opens_a_docstring(text, quotes)


def _opens_a_docstring(text: str, quotes: int) -> bool:
    """One that holds a command stands after `=` or `(`."""
    above = text[max(quotes - _LONGEST_LINE, 0) : quotes]
    return bool(_BEFORE_A_DOCSTRING.search(above)) and text.count(_QUOTES, 0, quotes) % 2 == 0


def first_place(sign: Sign, source: Source, start: int = 0) -> Span | None:
    return next(places_of(sign, source, start), None)
