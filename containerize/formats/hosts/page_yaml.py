"""The Compose files and manifests that a page shows, whole or in part."""

from __future__ import annotations

import re

from containerize.formats.hosts.blocks import Block, dedented
from containerize.formats.hosts.fragment import Fragment, FragmentBuilder, unknown_value, whole
from containerize.syntax.patterns import pattern

_LANGUAGES = frozenset(("yaml", "yml", "docker-compose", "compose", "docker", "text", ""))
_SPEC = pattern(r"^(?:services|apiVersion):", re.M)
_ELISION = pattern(
    r"[\s#(\[<-]*(?:\.\.\.|…)|\s*#.*\b(?:other|rest of|existing|omitted|snip)\b|\s*#.*\.\.\.\s*$", re.I
)
_SERVICE_KEY = pattern(r"^(?:deploy|runtime|gpus|shm_size):", re.M)
_KEY_OF_NAMED_SERVICE = pattern(r"^ {1,4}(?:deploy|runtime|gpus):", re.M)
_PRINTED_BY_A_CLUSTER = pattern(r"^  uid: ", re.M)  # as by kubectl get
_PROPOSAL = pattern(r"(?i)(^|/)(proposals|keps|rfcs?|enhancements)/")  # its API may not exist yet
_ASKS_FOR_GPUS = pattern(r"nvidia|\bgpus?\b")
_PLACEHOLDER = pattern(
    r"""(?<!<)<[A-Za-z][^<>\n]{0,80}>|\{\{[^{}\n]{1,80}\}\}|(?<=: )(?:\.\.\.|…)|(?<=count: )[A-Z_]+\b"""
    r"|\[[A-Za-z]+ [\w ]{1,80}\](?=[/:])|(?<![$\w])\{[A-Za-z][\w -]{0,80}\}(?=:?/)"
)


def as_spec(block: Block, *, folder: str) -> Fragment | None:
    """None for a block that is neither a spec nor a part of a Compose file that asks for GPUs."""
    if block.language not in _LANGUAGES:
        return None
    kept = block._replace(lines=dedented([line for line in block.lines if not _ELISION.match(line.text)]))
    above = _keys_above(kept.text)
    if above is None or _PRINTED_BY_A_CLUSTER.search(kept.text):
        return None
    is_whole = not above and len(kept.lines) == len(block.lines) and ": ..." not in kept.text
    source = block.lines[0].source
    document = FragmentBuilder(source, "yaml", folder=folder, fidelity="exact" if is_whole else "excerpt")
    if _PROPOSAL.search(source.path):
        document.fidelity = "sketch"
    lines = FragmentBuilder(source, "yaml")
    if above:
        for depth, key in enumerate(above):
            lines.write(f"{'  ' * depth}{key}:\n")
        for line in kept.lines:
            lines.write("  " * len(above))
            lines.copy_lines([line])
    else:
        lines.copy_lines(kept.lines)
    document.copy_with(whole(lines.build()), _PLACEHOLDER, lambda mark: unknown_value(mark[0], "yaml"))
    return document.build()


def _keys_above(text: str) -> tuple[str, ...] | None:
    """Those that the page leaves out, where it shows only a service or some of its settings."""
    if not re.match(r"(?:(?:#.*|---|[ \t]*)\n)*[\w.-]+:", text):
        return None
    if _SPEC.search(text):
        return ()
    if not _ASKS_FOR_GPUS.search(text):
        return None
    if _SERVICE_KEY.search(text):
        return "services", "example"
    return ("services",) if _KEY_OF_NAMED_SERVICE.search(text) and "devices:" in text else None
