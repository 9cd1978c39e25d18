"""Options, values and images for which Docker refuses a `docker run` command."""

from __future__ import annotations

import re
from collections.abc import Iterator

from containerize.errors import nearest, suggest
from containerize.formats.daemon import ulimit_cause
from containerize.formats.docker.names import DOCKERS, FOR_GPUS
from containerize.formats.docker.options import DockerRun, Option
from containerize.formats.faults import INVALID_VALUE, MISSPELT_SETTING, cause_of_setting, invalid
from containerize.formats.invalid_values import (
    invalid_capability,
    invalid_image,
    invalid_port,
    invalid_restart,
    invalid_volume,
)
from containerize.model.finding import Fault, Label
from containerize.model.source import Word
from containerize.syntax.patterns import pattern
from containerize.syntax.shell.wrappers import program

# A path, an assignment, a size, ports or a mount. Words such as IMAGE or <tag> are for a reader to replace.
_NO_IMAGE = pattern(
    r"(?:\.{0,2}|~)/[\w./:-]*|[\w.-]*=[\w.,:/=-]*|\d+(?:[:,]\d+)*|\d*[gGmM][bB]?|[\w./-]+:/(?!/)[\w./:-]*"
    r"|all|host|nvidia|true|false|run|docker|gpus|[\\^`]|[a-z][\w./-]*:|:[\w./-]+| +[\w./:=-]+"
)
_EMPTY_IMAGE = pattern(r"(?i)\$\{?\w*(image|img)\w*\}?[\s\\]+$")
_JOINED = pattern(r"(--[a-z][a-z-]*|-[dit]+) +-[a-z-]")
_QUOTED_VARIABLE = pattern(r'"\$\{?(\w+)\}?"')
_LIMITS = (
    "core cpu data fsize locks memlock msgqueue nice nofile nproc rss rtprio rttime sigpending stack".split()
)
_MOUNT_FIELDS = pattern(
    r"type|source|src|target|dst|destination|readonly|ro|consistency|(?:bind|volume|tmpfs|image)-.+"
    r"|relabel|rw|U|chown|idmap|subpath|no\w+|[zZ]"  # Podman's
)


def _is_dockers(run: DockerRun) -> bool:
    return program(run.client[0]) in ("docker", "docker.exe", "nvidia-docker")


def unknown_option(run: DockerRun) -> Fault | None:
    """The first that resembles none of Docker's. Docker gains options, so few of these are errors."""
    for option in run.options if _is_dockers(run) else ():
        if not option.name and not option.words[0].text.startswith("-"):
            return None  # this unknown word may be the image
        if not _is_unknown(option):
            continue
        written = option.words[0].text.partition("=")[0]
        is_for_gpus = option.name in FOR_GPUS or "gpu" in written
        return MISSPELT_SETTING.fault(
            "error" if is_for_gpus else "warning",
            f"will be refused: Docker has no option {written}",
            at=Label(option.words[0].span),
            help="ask for GPUs with --gpus"
            if is_for_gpus
            else "delete it, or move it after the image if it is the program's",
            cause="gpu-runtime" if is_for_gpus else cause_of_setting(written),
        )
    return None


def _is_unknown(option: Option) -> bool:
    word = option.words[0]
    if option.name:
        return option.name not in DOCKERS and bool(re.fullmatch(r"--[a-z][a-z\d-]*", option.name))
    return word.known and bool(re.fullmatch(r"-[a-zA-Z]+", word.text))


def joined_options(run: DockerRun) -> Fault | None:
    """As in `docker run "$OPTIONS"`, where the quotes keep the shell from splitting them."""
    for option in run.options:
        word = option.words[0]
        if joined := _JOINED.match(word.text):
            return MISSPELT_SETTING.error(
                f"will be refused: {joined[1]} and the options after it arrive as one word",
                at=Label(word.span),
                help='leave out the quotes, or keep the options in an array and write "${NAME[@]}"',
                cause=cause_of_setting(word.text),
            )
    return None


def empty_word(run: DockerRun) -> Fault | None:
    """A quoted variable stays a word when it is empty. A branch may still set it, so this is no error."""
    image = run.image
    variable = _QUOTED_VARIABLE.fullmatch(image.span.text) if image and image.span else None
    if not image or image.text or not variable or not run.args or run.open:
        return None
    if re.search(r"(?i)im(a?g)|tag|repo|container", variable[1]) and not run.args[0].text.startswith("-"):
        return None  # its user is still to fill the image in
    return INVALID_VALUE.warning(
        f"will be refused while {variable[1]} is empty: Docker takes the empty word for the image",
        at=Label(image.span),
        help=f'write ${{{variable[1]}:+"${variable[1]}"}}, or keep the options in an array',
        cause="syntax",
    )


def stray_word(run: DockerRun) -> Fault | None:
    """A word that belongs to no option ends them, and is taken for the image."""
    image = run.image
    if not image or not image.known or run.open or run.switch("--rootfs"):
        return None
    if not _NO_IMAGE.fullmatch(image.text) or not image.span or "$" in image.span.text:
        return None
    if image.text.startswith(("gpus=", "runtime=")) or "path" in image.text.lower():
        return None  # a rule reports the lost dashes, and a path may be for the reader to replace
    if _EMPTY_IMAGE.search(image.span.source.text, max(image.span.start - 80, 0), image.span.start):
        return None  # its user is still to fill that variable in
    options_follow = bool(run.args) and run.args[0].text.startswith("-")
    if image.text == "docker" and not (run.args and run.args[0].text == "run"):
        return None  # there is such an image
    last = run.options[-1] if run.options else None
    is_a_value = re.fullmatch(r"all|host|nvidia|=|[\d,]+|\d*[gGmM][bB]?", image.text)
    owner = last.name if last and is_a_value else ""
    return INVALID_VALUE.error(
        f'will be refused: Docker takes "{image.text}" for the image',
        at=Label(image.span),
        help="join it to its option, or delete it" if options_follow or is_a_value else "name the image here",
        cause=cause_of_setting(f"{owner} {image.text.partition('=')[0]}"),
    )


def refused_values(run: DockerRun) -> Iterator[Fault | None]:
    yield from map(invalid_port, run.values("--publish"))
    yield from map(invalid_volume, run.values("--volume"))
    yield from map(_invalid_mount, run.values("--mount"))
    yield from map(invalid_capability, run.values("--cap-add"))
    if _is_dockers(run) and not run.open:  # Podman also takes a transport, as in oci-archive:app.tar
        yield invalid_image(run.image)
    restart = run.last("--restart")
    yield invalid_restart(restart)
    if restart and restart.known and restart.text != "no" and run.switch("--rm") and _is_dockers(run):
        message = "will be refused: --restart and --rm exclude each other"
        yield INVALID_VALUE.error(message, at=Label(restart.span), help="delete one of the two")
    workdir = run.last("--workdir")
    if workdir and workdir.span and re.fullmatch(r"(-w|--workdir)[ =]+[a-z.][\w./:-]*", workdir.span.text):
        yield invalid(workdir, expected="an absolute path", help="start it with /", cause="syntax")
    yield from map(_unknown_limit, run.values("--ulimit"))
    name = run.last("--name")
    if name and name.known and re.fullmatch(r"[\w.-]+[:/][\w.:/-]+", name.text):
        remedy = "use only letters, digits, dots, hyphens and underscores"
        yield invalid(name, expected="a container's name", help=remedy, cause="syntax")


def _unknown_limit(word: Word) -> Fault | None:
    name, equals, _ = word.text.partition("=")
    if not equals or not re.fullmatch("[a-z_-]+", name) or name in _LIMITS:
        return None
    cause = ulimit_cause(nearest(name, _LIMITS) or name)
    return invalid(word, expected="a limit that Docker has", help=suggest(name, _LIMITS), cause=cause)


def _invalid_mount(word: Word) -> Fault | None:
    if not word.known or not re.fullmatch(r"[\w.,:/=~-]+", word.text) or not re.search("[:=]", word.text):
        return None
    if all(
        _MOUNT_FIELDS.fullmatch(field.partition("=")[0].lower()) or len(field) == 1
        for field in word.text.split(",")
    ):
        return None
    remedy = "write type=bind,source=FOLDER,target=FOLDER"
    return invalid(word, expected="a mount", help=remedy, cause=cause_of_setting(word.text))
