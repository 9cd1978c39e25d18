"""Sizes as Docker, Kubernetes and people write them."""

from __future__ import annotations

import re

from containerize.model.units import GIB, KIB, MIB
from containerize.syntax.patterns import pattern

_NUMBER = r"(\d{1,30}\.?\d{0,30}|\.\d{1,30})"
_DOCKER = pattern(rf"\+?{_NUMBER}(e[-+]?\d{{1,2}})? ?(?:([kmgtp])(?:i?b)?|b)?", re.I | re.A)
_QUANTITY = pattern(rf"\+?{_NUMBER}([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d{{1,2}})?", re.A)
_LENIENT = pattern(rf"{_NUMBER}\s*(?:([kmgt])i?b?|b|bytes?)?", re.I | re.A)
_INTEGER = pattern(r"[-+]?[0-9]{1,20}")
_DECIMAL = {"n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}


def _binary(letter: str | None) -> int:
    return int(KIB ** ("kmgtpe".index(letter.lower()) + 1)) if letter else 1


def parse_docker_size(text: str) -> int | None:
    """Bytes, or None if Docker and Compose refuse it. Every unit is binary; a bare number is bytes."""
    match = _DOCKER.fullmatch(text)
    return int(float(match[1] + (match[2] or "")) * _binary(match[3])) if match else None


def parse_quantity(text: str) -> float | None:
    """A Kubernetes quantity, or None if the API server refuses it. `8m` is 0.008."""
    match = _QUANTITY.fullmatch(text)
    if not match:
        return None
    number = match[1]
    suffix = match[2] or ""
    if suffix.endswith("i"):
        return float(number) * _binary(suffix[0])
    return float(f"{number}e{_DECIMAL[suffix]}" if suffix in _DECIMAL else number + suffix)


def parse_size(text: str) -> int | None:
    """A size in our own options and files: `8g`, `8 GB`, `8Gi` and `8 GiB` are all 8 GiB."""
    match = _LENIENT.fullmatch(text.strip())
    return int(float(match[1]) * _binary(match[2])) if match else None


def parse_int(text: str | None) -> int | None:
    """A plain decimal integer, or None."""
    return int(text) if text and _INTEGER.fullmatch(text) else None


def _whole_unit(size: int, suffixes: tuple[str, str, str]) -> str:
    for unit, suffix in zip((GIB, MIB, KIB), suffixes, strict=True):
        if size and size % unit == 0:
            return f"{size // unit}{suffix}"
    return str(size)


def docker_size(size: int) -> str:
    return _whole_unit(size, ("g", "m", "k"))


def quantity(size: int) -> str:
    return _whole_unit(size, ("Gi", "Mi", "Ki"))
