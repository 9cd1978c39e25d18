"""A script, a Compose file or a manifest with marks for envsubst, Jinja, Go or Terraform to fill in."""

from __future__ import annotations

import itertools
import re

from containerize.formats.candidate import Candidate, is_yaml
from containerize.formats.hosts.expressions import MARKS, filled_in
from containerize.formats.hosts.fragment import (
    Extract,
    Fidelity,
    Fragment,
    FragmentBuilder,
    lines_of,
    unknown_value,
    whole,
)
from containerize.model.source import Source, Span
from containerize.syntax.patterns import pattern

_YAML_MARKS = pattern(
    r"\$\{\w[\w.]*\}|(?<!\{)\{[A-Za-z_][\w -]{0,60}\}"
    r"|\$?\{\{(?:(?!\{\{).){0,500}?\}\}|\{%(?:(?!\{%).){0,500}?%\}"
)
_STATEMENT = pattern(
    r"\s*(?:(?:\{%[-+]?|%\{~?) *(\w+)|\{\{-? *(if|else|end|range|with|/\*|\$\w+ :?=)|\{#).*\}\s*"
)
_ANY_SETTINGS = pattern(r"\s*(?:\$\w+|\$\{.*\}|\{\{.*\}\}|\$\([A-Z0-9_]+\))\s*")
_KEY_OF_NO_CONCERN = pattern(
    r"\s*(?:labels|matchLabels|annotations|nodeSelector|affinity|tolerations|imagePullSecrets|ports):\s*"
)
_OPENS = ("if", "for", "range", "with")


def extract(candidate: Candidate) -> Extract:
    source = candidate.source
    if is_yaml(candidate.name, source.text):
        return Extract(fragments=[yaml_template(source)])
    script = FragmentBuilder(source)
    script.copy_with(whole(source), MARKS, filled_in)
    return Extract(fragments=[script.build()])


def yaml_template(source: Source) -> Fragment:
    """One text that the template can give: with the first branch of each condition, and each loop once."""
    written = lines_of(whole(source))
    kept = _first_branches(written)
    settled = [line for line in kept if not _ANY_SETTINGS.fullmatch(line.text)]
    fidelity: Fidelity = "exact"
    if _may_add_settings(kept) or re.search(r"\{%-? *(?:include|extends)", source.text):
        fidelity = "sketch"
    elif len(settled) < len(written) or "{%" in source.text:
        fidelity = "approximate"
    lines = FragmentBuilder(source, "yaml")
    lines.copy_lines(settled)
    text = source if fidelity == "exact" else lines.build()
    document = FragmentBuilder(source, "yaml", fidelity=fidelity)
    document.copy_with(whole(text), _YAML_MARKS, lambda mark: unknown_value(mark[0], "yaml"))
    return document.build()


def _may_add_settings(lines: list[Span]) -> bool:
    """Whether a mark has a line to itself, other than as the whole value of a key such as `labels`."""
    return any(
        _ANY_SETTINGS.fullmatch(line.text) and not _KEY_OF_NO_CONCERN.fullmatch(above.text)
        for above, line in itertools.pairwise(lines)
    )


def _first_branches(lines: list[Span]) -> list[Span]:
    kept = []
    depth = 0
    skipped_from: int | None = None  # the depth of the statement whose later branch is being passed over
    for line in lines:
        statement = _STATEMENT.fullmatch(line.text[:1000])
        keyword = (statement[1] or statement[2]) if statement else None
        if not statement and skipped_from is None:
            kept.append(line)
        elif keyword in _OPENS and not re.search(r"(\{[{%]-?|%\{~?) *end", line.text):
            depth += 1
        elif keyword in ("else", "elif") and skipped_from is None:
            skipped_from = depth
        elif keyword in ("end", "endif", "endfor"):
            skipped_from = None if skipped_from == depth else skipped_from
            depth -= 1
    return kept
