"""Faults of spelling that more than one format's reader reports."""

from __future__ import annotations

import re

from containerize.model.causes import Cause
from containerize.model.changes import Change, SetMemory, respelling
from containerize.model.finding import Fault, Fix, Label, Rule
from containerize.model.source import Span, Word
from containerize.model.units import GIB, KIB, MIB, show_bytes
from containerize.model.workload import Gpus, Shm
from containerize.syntax.sizes import parse_int

# The rules that more than one reader reports.
INVALID_VALUE = Rule("invalid-value")
MISSPELT_SETTING = Rule("misspelt-setting")
SHM_BAD_SIZE = Rule("shm-bad-size")
GPU_REQUEST_INVALID = Rule("gpu-request-invalid")
FILE_MISSING = Rule("file-missing")


def fix_of(change: Change | None, *, title: str) -> Fix | None:
    """None where the change could not be worked out."""
    return Fix(changes=(change,), title=title) if change else None


def invalid(word: Word, *, expected: str, help: str, cause: Cause, right: str | None = None) -> Fault:
    """A value that the engine refuses. With `right`, the fix writes that in its place."""
    fix = None
    if right and right != word.text:
        fix = fix_of(respelling(word, word.text, right), title=f"write {right}")
    message = f'will be refused: "{word.text}" is not {expected}'
    return INVALID_VALUE.error(message, at=Label(word.span), help=help, fix=fix, cause=cause)


def _meant(word: Word) -> int:
    """What a size under 1 MiB stands for: it is always a slip of the unit."""
    number = parse_int(word.text.rstrip("mkKbB")) or 0
    return number * (GIB if number < KIB and word.text.isdigit() else MIB)


def _slip(word: Word) -> Label:
    if word.text.isdigit():
        return Label(word.span, "a bare number is bytes")
    if word.text.endswith("m"):
        return Label(word.span, "m is a thousandth of a byte")
    return Label(word.span, "too small a unit")


def tiny_shm(word: Word, size: float) -> Shm:
    message = f"gets {show_bytes(size)} of /dev/shm"
    fault = SHM_BAD_SIZE.error(message, at=_slip(word), help="give the size its unit")
    return Shm("sized", size=int(size), span=word.span, asked=_meant(word) or None, misplaced=fault)


def tiny_memory(word: Word, size: float) -> Fault:
    meant = _meant(word)
    return Rule("memory-too-low").error(
        f"is limited to {show_bytes(size)} of memory",
        at=_slip(word),
        help="give the limit its unit",
        fix=fix_of(SetMemory(meant), title=f"set the limit to {show_bytes(meant)}") if meant else None,
    )


def missing_env_file(path: Word) -> Fault:
    message = f"reads variables from {path.text}, which cannot be read"
    return FILE_MISSING.note(message, at=Label(path.span), help="run validate where the file exists")


def cause_of_setting(names: str) -> Cause:
    """What a slip breaks, from the names of the setting and of those above it."""
    if re.search(r"shm|\bipc|hostIPC|emptyDir|sizeLimit|medium", names):
        return "shm"
    if re.search(
        r"gpu|nvidia|\bruntime\b|reservations (?:devices|count|driver|capabilities|device_ids)", names
    ):
        return "gpu-runtime"
    return "syntax"


def broken_request(faults: list[Fault], settings: Span) -> Gpus | None:
    """A slip in a request still shows a GPU job, if the settings around it name GPUs."""
    for fault in faults:
        if fault.cause == "gpu-runtime" and re.search("gpu|nvidia", settings.text):
            return Gpus(None, span=fault.labels[0].span)
    return None
