"""Images, ports, volumes and other values that the daemon refuses, whether the CLI or Compose sent them."""

from __future__ import annotations

import re

from containerize.errors import suggest
from containerize.formats.daemon import linux_capabilities
from containerize.formats.faults import cause_of_setting, invalid
from containerize.model.causes import Cause
from containerize.model.finding import Fault
from containerize.model.source import Word
from containerize.syntax.patterns import pattern

_HIGHEST_PORT = 65535
_VOLUME_MODES = pattern(
    r"r[ow]|rro|[zZUO]|r?(?:shared|slave|private|bind)|cached|delegated|consistent|no\w+|exec|suid|dev|copy|idmap"
)
_PATH_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_REFERENCE = pattern(
    rf"(?:[a-zA-Z0-9][\w.-]*(?::\d+)?/)?{_PATH_PART}(?:/{_PATH_PART})*(?::\w[\w.-]*)?(?:@\w+:\w+)?", re.A
)
_WRITTEN_OUT = pattern(r"[a-zA-Z][\w./:@+-]{0,250}", re.A)
# For the reader of a page to replace: words such as these, a part in capitals, and dots.
_TO_FILL_IN = pattern(
    r"(?i:your|name|image|tag|version|repo|path|user|project|xx)|\bmy|(?:^|/)[A-Z\d_-]+(?:[/:]|$)|\.\.|__"
)
_CAPABILITIES = (
    "ALL AUDIT_CONTROL AUDIT_READ AUDIT_WRITE BLOCK_SUSPEND BPF CHECKPOINT_RESTORE CHOWN DAC_OVERRIDE "
    "DAC_READ_SEARCH FOWNER FSETID IPC_LOCK IPC_OWNER KILL LEASE LINUX_IMMUTABLE MAC_ADMIN MAC_OVERRIDE "
    "MKNOD NET_ADMIN NET_BIND_SERVICE NET_BROADCAST NET_RAW PERFMON SETFCAP SETGID SETPCAP SETUID SYSLOG "
    "SYS_ADMIN SYS_BOOT SYS_CHROOT SYS_MODULE SYS_NICE SYS_PACCT SYS_PTRACE SYS_RAWIO SYS_RESOURCE SYS_TIME "
    "SYS_TTY_CONFIG WAKE_ALARM"
).split()


def invalid_image(word: Word | None) -> Fault | None:
    """Only a name that is written out is judged: a variable's default may be there to be replaced."""
    if not word or not word.known or not word.span or word.text not in word.span.text:
        return None
    name = word.text
    if "$" in word.span.text or not _WRITTEN_OUT.fullmatch(name) or _TO_FILL_IN.search(name):
        return None
    if _REFERENCE.fullmatch(name) or not re.search("[/:]", name):
        return None
    remedy = "write NAME:TAG, with the name in lower case and only letters, digits, _, . and - in the tag"
    return invalid(word, expected="an image's name", help=remedy, cause="syntax")


def invalid_capability(word: Word) -> Fault | None:
    [name] = linux_capabilities([word.text])
    if not word.known or not re.fullmatch("[A-Z_-]+", name) or name in _CAPABILITIES:
        return None
    cause: Cause = "memlock" if "LOCK" in name else "syntax"
    return invalid(word, expected="a Linux capability", help=suggest(name, _CAPABILITIES), cause=cause)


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
