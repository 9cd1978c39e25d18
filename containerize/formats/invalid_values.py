"""Ports, volumes and restart policies that the daemon refuses, whether the CLI or Compose sent them."""

from __future__ import annotations

import re

from containerize.formats.faults import cause_of_setting, invalid
from containerize.model.finding import Fault
from containerize.model.source import Word
from containerize.syntax.patterns import pattern

_HIGHEST_PORT = 65535
_VOLUME_MODES = pattern(
    r"r[ow]|rro|[zZUO]|r?(?:shared|slave|private|bind)|cached|delegated|consistent|no\w+|exec|suid|dev|copy|idmap"
)


def invalid_port(word: Word) -> Fault | None:
    """Only numbers are judged: a word such as HOST_PORT is for the reader of a page to replace."""
    if not word.known or not re.fullmatch(r"[\d.:,; -]+", word.text, re.A) or "..." in word.text:
        return None
    ports = [int(port[:6]) for port in re.findall(r"(?<![\d.])\d+(?![\d.])", word.text)]
    if (
        word.text[-1].isdigit()
        and not re.search("[ ,;]", word.text)
        and max(ports, default=0) <= _HIGHEST_PORT
    ):
        return None
    remedy = f"write HOST:CONTAINER with no space, each up to {_HIGHEST_PORT}"
    return invalid(word, expected="a port to publish", help=remedy, cause="syntax")


def invalid_volume(word: Word) -> Fault | None:
    """The host's side is not judged, as it is often for the reader of a page to replace."""
    found = re.fullmatch(r"[^:]{2,}:([a-z.][\w./-]*|/[\w./-]*)(?::([a-z,]+))?", word.text)
    if not found or re.search(r"\$\{[^}]*$", word.text[: found.start(1)]) or "..." in word.text:
        return None
    target, modes = found.groups()
    if not word.span or f":{target}" not in word.span.text:
        return None  # a variable's default, which its user may well replace
    if not target.startswith("/") and not re.search("path|dir|folder|container", target):
        remedy = "write HOST:CONTAINER, with a path in the container that starts with /"
    elif modes and not all(map(_VOLUME_MODES.fullmatch, modes.split(","))):
        remedy = "end it with :ro or :rw, or with the path"
    else:
        return None
    return invalid(word, expected="a volume", help=remedy, cause=cause_of_setting(target))


def invalid_restart(word: Word | None) -> Fault | None:
    if not word or not word.known or not re.fullmatch(r"[a-z_-]+", word.text):
        return None
    # Podman takes never, and Compose none and any.
    if word.text in ("no", "never", "none", "any", "always", "on-failure", "unless-stopped"):
        return None
    remedy = "write no, always, on-failure or unless-stopped"
    return invalid(word, expected="a restart policy", help=remedy, cause="syntax")
