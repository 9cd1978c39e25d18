"""A script that a Dockerfile writes with RUN, by echo, printf or a here-document."""

from __future__ import annotations

import posixpath

from containerize.model.source import Word
from containerize.model.stage import Stage
from containerize.syntax.patterns import pattern

_TARGET = r"(?P<redirection>>>?) *(?P<path>[\w./-]+)"
_PRINTS = pattern(rf"""\b(?:echo(?: -e)?|printf) +(?P<text>'[^']*'|"(?:\\.|[^"\\])*") *{_TARGET}""")
_HERE_DOCUMENT = pattern(r"""\bcat (?=[^\n]*<<-?["']?(?P<end>\w+))[^\n>]*""" + _TARGET + r"[^\n]*\n")


def written_file(stage: Stage, path: str) -> Word | None:
    """Its text, with the place of the last RUN that writes to it."""
    written = None
    name = posixpath.basename(path)
    for run in stage.runs:
        if name not in run.text:
            continue
        for match in (*_PRINTS.finditer(run.text), *_HERE_DOCUMENT.finditer(run.text)):
            if stage.path_of(match["path"]) != path:
                continue
            if "end" in match.groupdict():
                text = run.text[match.end() :].partition(f"\n{match['end']}")[0]
            else:
                text = _printed(match["text"])
            if match["redirection"] == ">":
                written = Word(text, run.span)
            elif written:  # what is added to a file of the base image is not the whole of it
                written = Word(f"{written.text}\n{text}", run.span)
    return written


def _printed(quoted: str) -> str:
    text = quoted[1:-1].replace("\\n", "\n")
    return text.replace('\\"', '"').replace("\\$", "$") if quoted.startswith('"') else text
