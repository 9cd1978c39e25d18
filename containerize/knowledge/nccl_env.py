"""The variables that NCCL, torch's NCCL back end and the EFA plugin read.

nccl_env.tsv takes its names and versions from the source of NCCL 2.3.5 to 2.30.7, the 2.32.7 library
and torch's headers. Its types, values and notes are partly model-written from NCCL's guide.
"""

from __future__ import annotations

import functools
import os
import re

from containerize.errors import nearest
from containerize.knowledge.cuda import parse_version
from containerize.model.budget import Version
from containerize.model.tuples import NamedTuple
from containerize.syntax.patterns import pattern, rare

PREFIXES = ("NCCL_", "TORCH_NCCL_", "TORCH_FR_", "OFI_NCCL_", "FI_EFA_")

# Network plugins and build scripts have NCCL_ names of their own.
_OTHER_READERS = pattern(
    r"NCCL_(GPUDIRECT|FASTRAK|SHIM|TUNER_|NET_|LIB|HOME|ROOT|INCLUDE|DYNAMIC_|USE_|IBEXT|SHARP|UCX|PLUGIN|TESTS_)"
)
_OF_PLUGINS_ALONE = ("NCCL_SHARP_", "NCCL_UCX_", "NCCL_IBEXT_", "NCCL_FASTRAK_", "NCCL_GPUDIRECT")
_NEIGHBOURS = (
    "CUDA_VISIBLE_DEVICES",
    "NVIDIA_VISIBLE_DEVICES",
    "NVIDIA_DRIVER_CAPABILITIES",
    "GLOO_SOCKET_IFNAME",
)
_LOOKS_OURS = rare(
    r"^(?:(torch[_-])?(nccl|ncl|ncll|nncl|ncccl)[_-]|(cuda|nvidia)_(vis|driver_cap)|gloo_sock)",
    marks=("cl", "_vis", "_driver", "gloo"),
)
_INTEGER = pattern(r"\s*[-+]?(0x[0-9a-f]+|\d+)\s*", re.I | re.A)


class Variable(NamedTuple):
    name: str
    read_by: str  # "none" for names that are seen in the wild and read by nothing
    kind: str
    allowed: str
    first: str
    last: str
    replaced_by: str
    note: str

    def gone_in(self, version: Version) -> bool:
        return bool(self.last) and version > parse_version(self.last)

    def accepts(self, value: str) -> bool:
        choices = self.allowed.split("|")
        if self.kind == "int":
            return bool(_INTEGER.fullmatch(value))
        if self.kind == "bool" and self.allowed:
            return value.lower() in choices
        if self.kind == "enum":
            return value in choices or ("<int>" in choices and bool(_INTEGER.fullmatch(value)))
        if self.kind == "enum_nocase":
            return value.upper() in map(str.upper, choices) or value.upper() == "NONE"
        if self.kind == "list_nocase" and not re.search("[:;]", value):
            return {part.strip() for part in value.upper().lstrip("^").split(",")} <= {
                *map(str.upper, choices)
            }
        return True

    @property
    def expected(self) -> str:
        return self.allowed.replace("|", ", ").replace("<int>", "a number") or "a plain number"


@functools.cache
def _table() -> str:
    with open(os.path.join(os.path.dirname(__file__), "nccl_env.tsv"), encoding="utf-8") as table:
        return table.read()


def variable(name: str) -> Variable | None:
    """A spec sets a few of the hundreds, so only its row is split."""
    _, found, rest = _table().partition(f"\n{name}\t")
    is_row = found and name.isidentifier()
    return Variable(name, *rest.partition("\n")[0].split("\t")) if is_row else None


@functools.cache
def _names_in_use() -> list[str]:
    _heading, *lines = _table().splitlines()
    rows = (Variable(*line.split("\t")) for line in lines)
    return [row.name for row in rows if row.read_by != "none" and not row.last]


def is_tuning_name(name: str) -> bool:
    """Whether a name is, or looks meant as, one of these variables."""
    return name not in _NEIGHBOURS and (name.startswith(PREFIXES) or bool(_LOOKS_OURS.search(name.lower())))


def belongs_to_plugin(name: str) -> bool:
    return bool(_OTHER_READERS.match(name)) or name.startswith("FI_")


@functools.lru_cache(maxsize=256)
def intended_name(name: str) -> str | None:
    if name.startswith(_OF_PLUGINS_ALONE):
        return None
    return nearest(name, [*_names_in_use(), *_NEIGHBOURS], cutoff=0.88)
