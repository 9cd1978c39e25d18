"""Work that only prepares for a job: building, installing, fetching, converting and reporting.

Only names are judged, so this may silence a guess, and never what a program's own code shows.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from containerize.model.source import Span, Word
from containerize.syntax.patterns import pattern

TRAINING = pattern(r"(?i)(?<!s)train(?!ed)|fine.?tun|(?<![a-z])(fit|sft)(?![a-z])")

_TOOLS = frozenset(
    "apt apt-get awk aws basename black buildah cc chown clang cmake curl cut devicequery dirname dnf docker "
    "doxygen fi_info find flake8 g++ gcc gh git grep groupadd gsutil gzip head hf hostname huggingface-cli "
    "ibstat ibv_devinfo isort jq kubectl ldconfig lspci mkdocs mv mypy ninja nproc podman polygraphy "
    "pre-commit pylint readlink realpath rocm-smi rocminfo rsync ruff sed seq sort ssh-keygen "
    "tar tr trtexec twine unzip useradd usermod wc wget which yum zip".split()
)
_CHORE = pattern(
    r"(?i)(?<![a-z])(build|compile|install|wheels?|package|release|publish|lint|sphinx|docs?|documentation"
    r"|download|export(er)?|convert(er)?|conversion|to.(onnx|trt|tensorrt|json|hf|gguf|torchscript)"
    r"|list|version|sync|check.env|collect.env)(?![a-z])|[a-z]2(onnx|trt)"
)
_ACTS_ON_WHAT_FOLLOWS = pattern(r"(plot|download|convert|export)[_-]")  # as in download_training_data
_WORK = pattern(r"(?i)test|bench|eval|infer|predict|serv|(?<![a-z])and(?![a-z])")
_RUNS_ANOTHER = pattern(r"python[\d.]*|(ba|z)?sh")
_LEADING_WORDS = 4

_HEADING = pattern(r"(?m)^#{2,6} |^[=~^*-]{4,}$")
_SECTION_CHARS = 1000  # on each side of a command
_BUILDS_DOCS = pattern(r"(?i)\b(build|generat)\w* (the )?doc(s|umentation)\b")
_CHORE_IN_PROSE = pattern(
    r"(?i)\bexport(ing)?( (the|to|an?|and|your)\b|\w*\.py)|\bconver(t|sion)|2onnx|trtexec|sphinx"
)
_TYPED_CHARS = 600  # after the command that opens a shell
_TYPES_INFERENCE = pattern(
    r"(?m)^\W*python[\d.]* +(-m +)?\S*(?<![a-z])(server?|chat|webui|app|gradio|demo)(?![a-z])[\w.-]*(\s|$)"
)
_RANKS = r"multi.gpu|horovod|torchrun|mpirun|mpiexec|nccl"
RANKS_IN_PROSE = pattern(rf"(?i)(multiple|several) gpus|tensor.parallel|(tp|world).size|{_RANKS}")
WORK_IN_PROSE = pattern(rf"(?i)(?<![a-z])(pre-?)?train(?!ed)|fine.?tun|distributed|num.workers|{_RANKS}")


def is_tool(word: Word) -> bool:
    """Whether it is a program that starts no job, whatever its arguments are."""
    return posixpath.basename(word.text).lower() in _TOOLS


def names_a_chore(name: str) -> bool:
    """As `build-wheels` and `export_onnx.py` do, and `build-and-test` does not."""
    if _WORK.search(name):
        return False
    return bool(_ACTS_ON_WHAT_FOLLOWS.match(name) or (_CHORE.search(name) and not TRAINING.search(name)))


def is_chore(argv: Sequence[Word]) -> bool:
    """By the name of its program or script, or by its subcommand."""
    if not argv:
        return False
    if is_tool(argv[0]):
        return True
    # An entrypoint may be handed a whole command as one word.
    texts = " ".join(word.text for word in argv[:_LEADING_WORDS]).split()[:_LEADING_WORDS]
    if texts[:1] == ["make"]:
        targets = " ".join(text for text in texts[1:] if not re.match(r"-|\w+=|\d|\$\(nproc", text))
        return not targets or names_a_chore(targets)
    if texts and _RUNS_ANOTHER.fullmatch(posixpath.basename(texts[0])):
        texts = [text for text in texts[1:] if text not in ("-m", "-u")]
    names = [posixpath.basename(text) for text in texts[:1] if not text.startswith("-")]
    names += [text for text in texts[1:2] if re.fullmatch(r"[a-z][\w-]*", text)]
    return names_a_chore(" ".join(names))


def page_shows_only_chores(place: Span) -> bool:
    """Whether the section around a command is about a chore, and nothing from there on is about training."""
    text = place.source.text
    start = max(place.start - _SECTION_CHARS, 0)
    start = max((found.start() for found in _HEADING.finditer(text, start, place.start)), default=start)
    end = _end_of_section(place, most_chars=_SECTION_CHARS)
    if _BUILDS_DOCS.search(text[start : place.start].partition("\n")[0]):
        return True  # whatever the documentation is about
    if not _CHORE_IN_PROSE.search(text, start, end) and not _BUILDS_DOCS.search(text, start, end):
        return False
    return not WORK_IN_PROSE.search(text, start)


def page_only_serves(place: Span) -> bool:
    """Whether a page goes on to type a server or a demo into a shell, and speaks of no larger job."""
    text = place.source.text
    if not _TYPES_INFERENCE.search(text, place.end, _end_of_section(place, most_chars=_TYPED_CHARS)):
        return False
    return not WORK_IN_PROSE.search(text) and not RANKS_IN_PROSE.search(text)


def _end_of_section(place: Span, most_chars: int) -> int:
    furthest = place.end + most_chars
    below = _HEADING.search(place.source.text, place.end, furthest)
    return below.start() if below else furthest
