"""Settings that are written where Compose does not look for them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from containerize.formats.compose.project import Layer
from containerize.formats.compose.settings import ServiceSettings
from containerize.formats.faults import (
    MISSPELT_SETTING,
)
from containerize.model.changes import Relocate, Respell
from containerize.model.finding import Fault, Fix, Label, Rule
from containerize.model.source import Splice, Word
from containerize.model.workload import Shm
from containerize.syntax.patterns import pattern
from containerize.syntax.sizes import parse_size
from containerize.syntax.yaml import Node

_SIZE_KEY = pattern(r"shm(em)?([-_ ]?size)?|shared[-_]?memory([-_]?size)?", re.I)
_DOCKERS_OPTION = pattern(r"--gpus[ =]all\b|--runtime[ =]nvidia|(?P<of_shm>--shm-size[ =]\w+|--ipc[ =]host)")
_WRONG_PARENTS = (
    ("deploy",),
    ("deploy", "resources"),
    ("deploy", "resources", "limits"),
    ("deploy", "resources", "reservations"),
)


def refused_shm_key(settings: ServiceSettings) -> Shm | None:
    paths: list[tuple[str, ...]] = [()]
    if settings.nodes("deploy"):
        paths += _WRONG_PARENTS
    for path in paths:
        for parent, layer in settings.nodes(*path):
            for name, pair in parent.entries.items():
                is_right = name == "shm_size" and not path
                if name[:2].lower() == "sh" and not is_right and _SIZE_KEY.fullmatch(name):
                    fault = MISSPELT_SETTING.error(
                        f"will be refused: Compose has no {'.'.join((*path, name))}",
                        at=Label(pair.span),
                        help="write shm_size, directly under the service",
                        fix=_rename_or_delete(name, parent, layer),
                        cause="shm",
                    )
                    return Shm(asked=parse_size(settings.word(pair.value, layer).text), misplaced=fault)
    return None


def _rename_or_delete(name: str, parent: Node, layer: Layer) -> Fix:
    # A sound file needs no editor.
    from containerize.formats.yaml_edits import respell_mapping
    from containerize.syntax.yaml_edit import DELETE

    if parent is layer.node and "shm_size" not in parent.entries:
        renaming = Respell((Splice(parent.entries[name].key.span, "shm_size"),))
        return Fix(changes=(renaming,), title="write shm_size")
    deletion = Relocate(respell_mapping(layer.root, parent, {name: DELETE}), misplaced=True)
    return Fix(changes=(deletion,), title=f"delete the misplaced {name}")


def shm_under_build(settings: ServiceSettings) -> Shm | None:
    word = settings.last("build", "shm_size")
    if word is None:
        return None
    asked = f", not {word.text}" if word.known else ""
    fault = Rule("shm-under-build").warning(
        f"runs with 64 MiB of /dev/shm{asked}",
        at=Label(word.span, "applies only while the image is built"),
        help="set shm_size on the service",
    )
    return Shm(asked=parse_size(word.text), misplaced=fault)


def option_as_command(words: Sequence[Word], settings: ServiceSettings) -> Fault | None:
    """An option of `docker run` that was carried over as the command, and so goes to the program."""
    if not words or not words[0].text.startswith("--") or settings.nodes("entrypoint"):
        return None
    option = _DOCKERS_OPTION.match(" ".join(word.text for word in words[:2]))
    if not option:
        return None
    return MISSPELT_SETTING.warning(
        f"passes {option[0]} to its program, though that is an option of docker run",
        at=Label(words[0].span),
        help="delete it from the command, and set it on the service",
        cause="shm" if option["of_shm"] else "gpu-runtime",
    )
