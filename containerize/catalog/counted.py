"""A machine that is given as a count and a card, such as `8 x H200`, with no file."""

from __future__ import annotations

import re

from containerize.catalog.profile_keys import MAX_GPUS
from containerize.errors import UsageError, nearest
from containerize.knowledge.gpus import Card, card_names, find_card, other_words, same_memory, smallest_size
from containerize.model.profile import Gpu, Link, Profile
from containerize.syntax.patterns import pattern

COUNTED = pattern(r"(\d{1,9})\s*[xX\u00d7*][\s-]*(\S.*)", re.S)

# What nvidia-smi and the vendors put around a model's name.
_TRIMMINGS = (
    r"NVIDIA|GEFORCE|TESLA|GPUS?|SXM\d?|PCIE|NVL|HBM\d?E?|AC"
    r"|BLACKWELL|GENERATION|SERVER|WORKSTATION|EDITION|MAX|Q"
)
_WRITE_A_FILE = "or describe the machine in a file: containerize detect writes one"
_LINK_NAMES = {"nvlink": "NVLink", "pcie": "PCIe"}


def counted_profile(text: str) -> Profile | None:
    """None if the text is not a count and a name. The profile's name loads it again, and fits in a label."""
    match = COUNTED.fullmatch(text.strip())
    if match is None:
        return None
    count = int(match[1])
    if not 1 <= count <= MAX_GPUS:
        remedy = "count the GPUs of one machine, and use --nodes for more"
        raise UsageError(f"a machine has from 1 to {MAX_GPUS} GPUs, not {count}", remedy)
    written = match[2]
    named = _known_card(written)
    card = named if named.memory_mib else smallest_size(named)
    words = other_words(written, card)
    card = _with_stated_size(card, words, written)
    link = _link(card, words)
    model = _model(card, link, words)
    assumed = ["link", "own_machine", "fabric"]
    if card.memory_mib and not named.memory_mib and not _size_among(words):
        assumed.append("gpus.memory_mib")
    profile = Profile(
        name=f"{count}x-{_model(named, link, words).lower().replace(' ', '-')}",
        gpus=tuple(
            Gpu(number=number, name=card.name, memory_mib=card.memory_mib, capability=card.capability)
            for number in range(count)
        ),
        description=f"{count} x {model}",
        link=link,
        p2p=True if link == "nvlink" else card.p2p,
        assumed=tuple(assumed),
    )
    return profile._replace(assumption=_assumption(profile))


def _known_card(written: str) -> Card:
    card = find_card(written)
    if card is None:
        containing = (name for name in card_names() if written.upper() in name.upper().split())
        match = next(containing, None) or nearest(written, card_names())
        guess = f'did you mean "{match}"?' if match else "Name a card such as H200 or L40S,"
        raise UsageError(f'unknown GPU "{written}"', f"{guess} {_WRITE_A_FILE}")
    for word in sorted(other_words(written, card)):
        if not re.fullmatch(rf"{_TRIMMINGS}|\d{{1,3}}GB", word):
            remedy = f'write one count and one card, such as "2 x {card.name}", {_WRITE_A_FILE}'
            raise UsageError(f'unknown GPU "{written}"', remedy)
    return card


def _size_among(words: set[str]) -> str | None:
    return min((word for word in words if word.endswith("GB")), default=None)


def _with_stated_size(card: Card, words: set[str], written: str) -> Card:
    size = _size_among(words)
    if size is None:
        return card
    memory_mib = int(size.removesuffix("GB")) * 1024
    if card.memory_mib is None and memory_mib:
        return card._replace(memory_mib=memory_mib)
    if not same_memory(card.memory_mib or 1, memory_mib):
        raise UsageError(f'no known GPU has the memory of "{written}"', f"check the size, {_WRITE_A_FILE}")
    return card


def _link(card: Card, words: set[str]) -> Link:
    return "nvlink" if card.nvlink and not words & {"PCIE", "NVL"} else "pcie"


def _model(card: Card, link: Link, words: set[str]) -> str:
    """The card's name, with what else was said that matters."""
    parts = [card.name]
    if size := _size_among(words):
        parts.append(size)
    if card.nvlink and link == "pcie":
        parts.append("PCIe")
    return " ".join(parts)


def _assumption(profile: Profile) -> str:
    gpu = profile.gpus[0]
    assumed = []
    if "gpus.memory_mib" in profile.assumed:
        assumed.append("the smaller card")
    if profile.link and len(profile.gpus) > 1:
        assumed.append(_LINK_NAMES[profile.link])
    assumed += ["Ethernet between hosts", "a shared machine"]
    unknown = "RAM and CPUs" if gpu.memory_mib else "GPU memory, RAM and CPUs"
    return f"Assumes {', '.join(assumed)}. {unknown} are unknown."
