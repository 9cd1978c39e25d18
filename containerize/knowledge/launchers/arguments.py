"""What the arguments of the user's own program show: DataLoader workers, GPUs, and the back end."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from containerize.knowledge.launchers.counts import number
from containerize.knowledge.launchers.flags import Flags
from containerize.model.launch import Launch
from containerize.model.source import Amount, Word
from containerize.syntax.patterns import pattern
from containerize.syntax.shell.wrappers import program

_PREFIX = r"[-+]*([\w-]+\.)*"  # dashes, or the path of a Hydra setting
_WORKER_FLAG = pattern(_PREFIX + r"((data-?loader-)?(num|n)-workers|workers|data-?loader-workers)")
_GPUS_PER_NODE = pattern(_PREFIX + r"((num-|n-)?gpus-per-node|nproc-per-node|trainer\.devices)")
_GPUS_IN_ALL = pattern(
    _PREFIX + r"((num-?|n-?)gpus?|gpus|(distributed-)?world-size|tensor(-model)?-parallel-size|tp-size)"
)
_GPU_LIST = pattern(_PREFIX + r"(gpus?|gpu-ids|devices?|device-ids)")
_SPANS_NODES = pattern(
    r"(?i)(nnodes|num.(nodes|machines))(?![= ]1\b)|node.rank|machine.rank|\brank\b|hostfile|dist.url|"
    r"init.method|\bray\b|slurm|submit"
)
_PREPARES_WEIGHTS = pattern(r"(?i)convert|build|export|quantiz|merge|shard")  # for GPUs that are elsewhere
_BACKEND_FLAGS = ("--ddp-backend", "--backend", "--dist-backend", "--distributed-backend")
_GLOO_IN_CODE = pattern(r"""init_process_group\(\s*(backend\s*=\s*)?\\?["']gloo""")


def settings(words: Sequence[Word]) -> Iterator[tuple[str, Word]]:
    """Both `--name value` and Hydra's `name=value`."""
    for word in words:
        name, _, value = word.text.partition("=")
        if value and not name.startswith("-"):
            yield name.replace("_", "-"), word.with_text(value)
    yield from Flags(words, 0).all


def counted_gpus(words: Sequence[Word], alone: bool) -> Amount | None:
    """The GPUs that an unknown program's options count on. A total holds only for a container `alone`."""
    counts = []
    for script, config, size in zip(words, words[1:], words[2:], strict=False):
        if script.text.endswith("dist_train.sh") and config.text.endswith(".py"):  # OpenMMLab's
            counts.append((number(size) or 0, size.span))
    totals = []
    for name, word in settings(words):
        if not word.text[:1].isdigit():
            continue
        if _GPU_LIST.fullmatch(name) and re.fullmatch(r"\d{1,3}(,\d{1,3})+", word.text, re.A):
            counts.append((max(map(int, word.text.split(","))) + 1, word.span))
        elif _GPUS_PER_NODE.fullmatch(name):
            counts.append((number(word) or 0, word.span))
        elif alone and _GPUS_IN_ALL.fullmatch(name):
            totals.append((number(word) or 0, word.span))
    if totals and not _SPANS_NODES.search(" ".join(word.text for word in words)):
        counts += totals
    programs = (program(word) for word in words[:3] if not word.text.startswith("-"))
    if not counts or any(map(_PREPARES_WEIGHTS.search, programs)):
        return None
    return Amount(*max(counts, key=lambda count: count[0]))


def with_arguments(launch: Launch, labelled_backend: str | None) -> Launch:
    words = launch.argv[launch.program_at or 0 :]
    backends = [
        launch.backend,
        labelled_backend,
        launch.env.get("PL_TORCH_DISTRIBUTED_BACKEND", Word("")).text,
    ]
    for name, word in settings(words):
        # Outside training, --workers is a web server's.
        loads = launch.kind == "train" or (launch.kind != "serve" and name != "--workers")
        if name in _BACKEND_FLAGS:
            backends.append(word.text.lower())
        elif name == "--device" and (index := number(word._replace(text=word.text.partition("cuda:")[2]))):
            launch = launch._replace(claimed_gpus=Amount(index + 1, word.span))
        elif name == "--tensor-model-parallel-size" and launch.kind == "train" and launch.nodes == 1:
            launch = launch._replace(claimed_gpus=Amount(number(word), word.span))
        elif name.endswith("prefetch-factor"):
            launch = launch._replace(prefetch=number(word))
        elif loads and name.endswith("workers") and _WORKER_FLAG.fullmatch(name):
            launch = launch._replace(workers=Amount(number(word), word.span))
    gloo = "gloo" in backends or any(
        "gloo" in word.text and _GLOO_IN_CODE.search(word.text) for word in words
    )
    return launch._replace(backend="gloo") if gloo else launch
