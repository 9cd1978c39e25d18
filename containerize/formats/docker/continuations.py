"""A `docker run` command of several lines that ends too early, as a backslash is missing or not last."""

from __future__ import annotations

import bisect
import itertools
import re

from containerize.formats.docker.options import DockerRun, parse_run
from containerize.model.changes import Respell
from containerize.model.finding import Fault, Fix, Label, Rule
from containerize.model.source import Span, Splice, cover
from containerize.syntax.shell.command import Command

_MOST_JOINED = 100


def join_cut_commands(commands: list[Command]) -> tuple[list[Command], list[Span]]:
    """The commands as they were meant, and the line ends that lack a backslash."""
    joined: list[Command] = []
    breaks: list[Span] = []
    for command in commands:
        position = _position_above(command, joined)
        above = joined[position] if position >= 0 and len(breaks) < _MOST_JOINED else None
        gap = _line_break_between(above, command) if above else None
        if above is None or gap is None:
            joined.append(command)
            continue
        del joined[position]
        joined.append(above._replace(words=above.words + command.words, span=cover(above.span, command.span)))
        breaks.append(gap)
    return joined, breaks


def _position_above(command: Command, earlier: list[Command]) -> int:
    """The command's own substitutions, such as `$(id -u)`, come just before it in the list."""
    position = len(earlier) - 1
    own = command.span
    while own and position >= 0 and (span := earlier[position].span) and own.start < span.start < own.end:
        position -= 1
    return position


def _line_break_between(first: Command, command: Command) -> Span | None:
    """Where the command is really the next line of the `docker run` above it."""
    above = first.span
    below = command.span
    if not (above and below and command.words) or above.source is not below.source:
        return None
    gap = Span(above.source, above.end, below.start)
    indent = re.fullmatch(r"[ \t\r]*\n([ \t]*)", gap.text) if 0 < gap.end - gap.start < 200 else None
    run = parse_run(first) if indent else None
    if not indent or not run or run.open:
        return None
    is_indented = len(indent[1]) >= above.column
    if command.words[0].text.startswith("-") or (run.image is None and is_indented):
        return gap._replace(end=gap.source.line_end(gap.start) + 1)
    return None


def broken_continuation(run: DockerRun, breaks: list[Span]) -> Fault | None:
    """`breaks` are in order."""
    if not run.span:
        return None
    first = bisect.bisect_right(breaks, run.span.start, key=lambda span: span.start)
    last = bisect.bisect_left(breaks, run.span.end, key=lambda span: span.end)
    mine = [span for span in breaks[first:last] if span.start < span.end]
    if not mine:
        return _escaped_space(run)
    fix: Fix | None
    if all(map(_is_only_spaces, mine)):
        at = Label(mine[0], "space after the backslash")
        remedy = "make the backslash the last character of its line"
        splices = tuple(Splice(span, "\\\r" if span.text.endswith("\r") else "\\") for span in mine)
        fix = Fix(changes=(Respell(splices),), title="delete the spaces after the backslash")
    elif all(span.text.isspace() for span in mine):
        at = Label(mine[0]._replace(start=mine[0].start - 1, end=mine[0].start), "no backslash follows")
        remedy = "end each line but the last with a backslash"
        splices = tuple(Splice(span._replace(end=span.end - 1), " \\") for span in mine)
        # With none at all, it may be laid out only to be read.
        has_others = "\\\n" in run.span.text.replace("\r", "")
        fix = Fix(changes=(Respell(splices),), title="add the backslash") if has_others else None
    else:
        comment = next((span for span in mine if "#" in span.text), None)
        at = Label(comment, "a comment ends the command") if comment else Label(mine[0])
        remedy = "move the comment above the command" if comment else "end each line with a backslash"
        fix = None
    rule = Rule("broken-continuation")
    image = run.image.span if run.image else None
    if image and image.start <= mine[0].start:
        return rule.warning("ends here, and loses the arguments below", at=at, help=remedy, fix=fix)
    return rule.error("ends here, before its image", at=at, help=remedy, fix=fix)


def _escaped_space(run: DockerRun) -> Fault | None:
    """Lines that were joined keep their backslashes, and each makes a space part of the next word."""
    words = [run.client[-1], *(word for option in run.options for word in option.words), run.image]
    spans = [word.span for word in words if word and word.span]
    for before, after in itertools.pairwise(spans):
        gap = Span(before.source, before.end, after.start)
        if before.source is after.source and gap.end - gap.start < 20 and re.fullmatch(r" +\\ +", gap.text):
            return Rule("broken-continuation").error(
                "will be refused: a backslash within the line makes a space part of the next word",
                at=Label(gap),
                help="delete the backslash, or end the line after it",
            )
    return None


def _is_only_spaces(broken: Span) -> bool:
    return broken.text.rstrip() == "\\"
