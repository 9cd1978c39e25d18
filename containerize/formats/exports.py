"""The mistake of assigning a setting in a shell and not exporting it, in a command or a script."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from containerize.knowledge import nccl_env
from containerize.model.changes import Respell
from containerize.model.finding import Fault, Fix, Label, Rule
from containerize.model.source import Splice, Word

_ALSO_NEED_EXPORT = ("CUDA_VISIBLE_DEVICES", "GLOO_SOCKET_IFNAME")


def is_read_by_nccl(name: str) -> bool:
    return name.startswith(nccl_env.PREFIXES) and nccl_env.variable(name) is not None


def unexported_faults(
    unexported: Mapping[str, Word], *, env: Mapping[str, Word], text: str
) -> Iterator[Fault]:
    """A variable that the shell's `text` reads may be passed on in another way, and is left alone."""
    for name, word in unexported.items():
        if name in env or not (is_read_by_nccl(name) or name in _ALSO_NEED_EXPORT):
            continue
        if re.search(rf"\$\{{?{name}\b|\bexport +{name}\b", text):
            continue
        yield Rule("env-not-exported").warning(
            f"never gets {name}",
            at=Label(word.span, "a variable of the shell alone"),
            help="put export in front of it",
            fix=_export_fix(name, word),
        )


def _export_fix(name: str, word: Word) -> Fix | None:
    if not word.span or not word.span.text.startswith(f"{name}="):
        return None
    in_front = word.span._replace(end=word.span.start)
    return Fix(title=f"export {name}", changes=(Respell((Splice(in_front, "export "),)),), safe=False)
