"""Follow a script's variables, branches, loops and functions to the commands that it would run."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from containerize.errors import ParseError
from containerize.model.source import Span, Word
from containerize.model.tuples import NamedTuple
from containerize.model.workload import EMPTY
from containerize.syntax.patterns import pattern
from containerize.syntax.shell.command import MAX_SCRIPT_CHARS, Command, Output, check_length
from containerize.syntax.shell.expand import Expander
from containerize.syntax.shell.scope import Moment, Outcome, Scope, Variables, Work, unknown
from containerize.syntax.shell.tree import parse
from containerize.syntax.sizes import parse_int

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_DEPTH = 100

_MAX_ROUNDS = 64
_MAX_SOURCED = 20  # the variables of any further file are unknown
_NODE_COST = 40
_ASSIGNMENT = pattern(r"([A-Za-z_]\w*)(\[[^\]]*\])?(\+?)=", re.A)
_OUTPUT = pattern(r"1?>(>?)\s*(?!/dev/)([^\s&>]+)")
_RANGE = pattern(r"\{(\d{1,3})\.\.(\d{1,3})\}", re.A)
_NOT_WORDS = frozenset(("comment", "file_redirect", "heredoc_redirect", "herestring_redirect", "(", ")"))

Place = Callable[[int, int], "Span | None"]
ReadSourced = Callable[[Word], "str | None"]  # gives the text of a file that `source` names


class Script(NamedTuple):
    commands: list[Command]
    breaks: list[Span]  # broken continuations, read as if they were whole
    damage: list[Span]  # what the parser could not make sense of
    assignments: list[tuple[str, tuple[Word, ...]]]  # each name and value, in order
    expanded: set[Span]  # the words that were followed; a test, a case or a redirection is not
    exported: set[str]  # every variable that any command gets
    sourced: list[tuple[str, Word]]  # the variables that came from other files
    unsourced: Word | None  # the first file past the limit of those that are sourced


def read_script(
    text: str,
    place: Place,
    env: Mapping[str, Word] = EMPTY,
    positional: tuple[Word, ...] | None = None,
    outputs: Mapping[str, str] = EMPTY,
    sections: Sequence[int] = (),
    read_sourced: ReadSourced | None = None,
    taken: Span | None = None,
) -> Script:
    """`place` turns a range of `text` into a span of its source. The branch that holds `taken` runs."""
    check_length(text, place(0, 1))
    tree = parse(text, sections)
    scope = Scope(env, positional)
    scope.taken = taken
    walker = Walker(tree.text, place, scope, outputs, read_sourced)
    for root in tree.roots:
        walker.visit(root)
    walker.visit_uncalled_functions()
    breaks = [span for pair in tree.breaks if (span := place(*pair))]
    exported = set(scope.exported.names())
    return Script(
        commands=walker.commands,
        breaks=breaks,
        damage=walker.damage,
        assignments=walker.assignments,
        expanded=walker.expanded,
        exported=exported,
        sourced=walker.sourced,
        unsourced=walker.unsourced,
    )


def _without_own_value(name: str, raw: str) -> str:
    """`ARGS="$ARGS --rm"` starts a list of options where the script has not set ARGS."""
    own = re.match(r"""("?)\$\{?(\w+)\}?(?=["']? +-)""", raw)
    return own[1] + raw[own.end() :] if own and own[2] == name else raw


class Walker:
    def __init__(
        self,
        text: str,
        place: Place,
        scope: Scope,
        outputs: Mapping[str, str],
        read_sourced: ReadSourced | None = None,
    ) -> None:
        self.sourced: list[tuple[str, Word]] = []
        self.unsourced: Word | None = None
        self.commands: list[Command] = []
        self.damage: list[Span] = []
        self.assignments: list[tuple[str, tuple[Word, ...]]] = []
        self.expanded: set[Span] = set()
        self._text = text
        self._place = place
        self._scope = scope
        self._outputs = outputs
        self._read_sourced = read_sourced
        self._work = Work(len(text), place(0, 1))
        self._depth = 0
        self._functions: dict[str, Node] = {}
        self._called: set[str] = set()
        self._running: set[str] = set()
        self._export_all = False
        self._in_branches = 0
        self._has_unread_source = False
        self._sources_left = _MAX_SOURCED

    def visit(self, node: Node) -> None:
        if self._depth > MAX_DEPTH:
            raise ParseError(f"nested more than {MAX_DEPTH} levels deep", "flatten it", self._span(node))
        self._work.spend(_NODE_COST)
        if (node.is_error or node.is_missing) and (span := self._span(node)):
            self.damage.append(span)
        self._depth += 1
        getattr(self, "_on_" + node.type, self._visit_children)(node)
        self._depth -= 1

    def visit_uncalled_functions(self) -> None:
        for name in list(self._functions):
            if name not in self._called:
                self._call(name, None)

    def _visit_children(self, node: Node) -> None:
        for child in node.children:
            if child.child_count or child.is_error or child.is_missing:
                self.visit(child)

    def _span(self, node: Node) -> Span | None:
        return self._place(node.start_byte, node.end_byte)

    def _raw(self, node: Node) -> str:
        return self._text[node.start_byte : node.end_byte]

    def _expander(self, start: int, end: int) -> Expander:
        span = self._place(start, end)
        if span:
            self.expanded.add(span)
        return Expander(self._scope, self._work, self._outputs, span)

    def _word_ranges(self, nodes: list[Node]) -> Iterator[tuple[int, int]]:
        """tree-sitter splits some words, as at a continuation: join the parts that touch."""
        start = -1
        end = -1
        for node in nodes:
            if node.type in _NOT_WORDS or node.start_byte == node.end_byte:
                continue
            raw = self._raw(node)
            if node.has_error or "$(" in raw or "`" in raw:
                self.visit(node)
            if start >= 0 and self._text[end : node.start_byte].replace("\\\n", ""):
                yield start, end
                start = -1
            if start < 0:
                start = node.end_byte - len(raw.lstrip())
            end = node.end_byte
        if start >= 0:
            yield start, end

    def _words(self, nodes: list[Node]) -> tuple[Word, ...]:
        ranges = self._word_ranges(nodes)
        return tuple(word for a, b in ranges for word in self._expander(a, b).fields(self._text[a:b]))

    def _branches(self, *branches: list[Node]) -> None:
        """Walk each branch from the same state. An empty one stands for "none of them ran"."""
        outcomes = []
        self._in_branches += 1
        for branch in branches:
            before = self._scope.now
            for node in branch:
                self.visit(node)
            outcome = self._rewind(before)
            if not (branch and re.match(r"(exit|return)\b", self._raw(branch[-1]))):
                outcomes.append(outcome)
        self._in_branches -= 1
        self._work.spend(
            len(outcomes) * sum(len(outcome.scalars) + len(outcome.arrays) for outcome in outcomes)
        )
        self._scope.join(outcomes)

    def _rewind(self, moment: Moment) -> Outcome:
        self._work.spend(self._scope.scalars.now - moment.scalars)
        return self._scope.rewind(moment)

    def _on_variable_assignment(self, node: Node) -> str | None:
        match = _ASSIGNMENT.match(self._text, node.start_byte, node.end_byte)
        if not match:
            return None
        name, subscript, append = match.groups()
        scope = self._scope
        value = node.child_by_field_name("value")
        if value and value.type == "array":
            scope.arrays[name] = (scope.arrays.get(name, ()) if append else ()) + self._words(value.children)
        elif subscript:
            scope.arrays[name] = (*scope.arrays.get(name, ()), unknown(name))
        else:
            self._visit_children(node)
            raw = (f"${{{name}}}" if append else "") + self._text[match.end() : node.end_byte]
            if scope.get(name) is None and not self._has_unread_source:
                raw = _without_own_value(name, raw)
            scope.scalars[name] = self._expander(node.start_byte, node.end_byte).single(raw)
            scope.arrays.pop(name, None)
        self.assignments.append(
            (name, scope.arrays[name] if name in scope.arrays else (scope.scalars[name],))
        )
        if self._export_all:
            scope.exported[name] = True
        return name

    def _on_declaration_command(self, node: Node) -> None:
        exports = re.match(r"export\b|\w+\s+-\w*x", self._raw(node))
        for child in node.named_children:
            assigns = child.type == "variable_assignment"
            name = self._on_variable_assignment(child) if assigns else self._raw(child)
            if name and exports:
                self._scope.exported[name] = True

    def _on_unset_command(self, node: Node) -> None:
        for child in node.named_children:
            self._scope.scalars.pop(self._raw(child), None)

    def _on_redirected_statement(self, node: Node) -> None:
        first = len(self.commands)
        self._visit_children(node)
        body = node.child_by_field_name("body")
        if not body or len(self.commands) == first:
            return
        # The parser hangs the redirection of `a | b <<END` or `a && b <<END` on the whole, and not on b.
        while body.type in ("pipeline", "list") and body.named_children:
            body = body.named_children[-1]
        span = self._span(body)
        position = next(
            (at for at in range(first, len(self.commands)) if self.commands[at].span == span), None
        )
        if body.type == "command" and position is not None:
            self.commands[position] = self._redirected(self.commands[position], node)

    def _redirected(self, command: Command, node: Node) -> Command:
        for part in node.named_children:
            if part.type == "heredoc_redirect":
                command = self._redirected(command, part)
            elif part.type == "heredoc_start":
                command = command._replace(expands_heredoc=not re.search(r"['\"\\]", self._raw(part)))
            elif part.type == "heredoc_body":
                command = command._replace(heredoc=Word(self._raw(part), self._span(part)))
            elif part.type == "file_redirect" and (output := _OUTPUT.match(self._raw(part))):
                path = re.sub(r"[\"'{}]", "", output[2])
                command = command._replace(output=Output(path=path, appends=bool(output[1])))
        return command

    def _on_command(self, node: Node) -> None:
        prefixes = [child for child in node.children if child.type == "variable_assignment"]
        words = self._words([child for child in node.children if child.type != "variable_assignment"])
        scope = self._scope
        before = scope.now
        for name in filter(None, map(self._on_variable_assignment, prefixes)):
            scope.exported[name] = True
        if words and words[0].text in self._functions:
            self._call(words[0].text, words[1:])
        elif words:
            self._run_builtin(words)
            command = Command(
                words,
                self._span(node),
                env=Variables(scope, exported=True),
                unexported=Variables(scope, exported=False),
                certain=not self._in_branches,
            )
            self.commands.append(command)
        if prefixes:
            self._rewind(before)

    def _run_builtin(self, words: tuple[Word, ...]) -> None:
        name, *args = (word.text for word in words)
        if name in ("read", "getopts", "mapfile", "readarray"):
            self._scope.scalars.update({arg: unknown(arg) for arg in args if arg.isidentifier()})
        elif name in ("source", ".") and args:
            self._source(words[1])
        elif name == "shift" and self._scope.positional:
            self._scope.positional = self._scope.positional[parse_int(args[0]) if args else 1 :]
        elif name == "set" and args[:1] == ["--"]:
            self._scope.positional = words[2:]
        elif name == "set" and any(re.fullmatch(r"-\w*a\w*|allexport", arg) for arg in args):
            self._export_all = True

    def _source(self, path: Word) -> None:
        """Only the file's variables are taken, and with no places: its own commands are checked with it."""
        self._sources_left -= 1
        if self._sources_left == -1:
            self.unsourced = path
        text = self._read_sourced(path) if self._read_sourced and self._sources_left >= 0 else None
        if text is None or len(text) > MAX_SCRIPT_CHARS:
            self._has_unread_source = True
            return
        self._work.spend(len(text))
        tree = parse(text)
        walker = Walker(tree.text, lambda start, end: None, self._scope, self._outputs)
        walker._work = self._work
        walker.visit(tree.root)
        self.sourced += [(name, words[0]) for name, words in walker.assignments if words]
        # Its functions are not followed, and may set more.
        self._has_unread_source |= walker._has_unread_source or bool(walker._functions)

    def _on_function_definition(self, node: Node) -> None:
        name = node.child_by_field_name("name")
        body = node.child_by_field_name("body")
        if name and body:
            self._functions[self._raw(name)] = body

    def _call(self, name: str, arguments: tuple[Word, ...] | None) -> None:
        if name in self._running:
            return
        self._called.add(name)
        self._running.add(name)
        scope = self._scope
        saved = scope.positional
        scope.positional = arguments
        self.visit(self._functions[name])
        scope.positional = saved
        self._running.discard(name)

    def _on_list(self, node: Node) -> None:
        steps = []
        while node.type == "list" and node.named_child_count > 1:  # `a && b && c` nests to the left
            steps.append((node.children[1].type, node.named_children[-1]))
            node = node.named_children[0]
        if node.type == "list":
            self._visit_children(node)
        else:
            self.visit(node)
        tested = node.type == "test_command" or re.match(
            r"test |command -v|which |nvidia-smi", self._raw(node)
        )
        for operator, step in reversed(steps):
            if tested or operator == "||":
                self._branches([step], [])
            else:
                self.visit(step)

    def _on_if_statement(self, node: Node) -> None:
        clauses = [child for child in node.named_children if child.type in ("elif_clause", "else_clause")]
        first = [child for child in node.named_children if child not in clauses]
        branches = [first, *(clause.named_children for clause in clauses)]
        if not any(clause.type == "else_clause" for clause in clauses):
            branches.append([])
        self._branches(*branches)

    def _on_case_statement(self, node: Node) -> None:
        self._branches(*(item.named_children for item in node.named_children if item.type == "case_item"), [])

    def _on_while_statement(self, node: Node) -> None:
        self._branches(node.named_children, [])

    def _on_c_style_for_statement(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        if counter := re.match(r"for\s*\(\(\s*(\w+)", self._raw(node)):
            self._scope.scalars[counter[1]] = unknown(counter[1])
        self._branches([body] if body else [], [])

    def _on_for_statement(self, node: Node) -> None:
        variable = node.child_by_field_name("variable")
        body = node.child_by_field_name("body")
        if not variable or not body:
            return
        name = self._raw(variable)
        values: list[Word] = []
        for word in self._words(node.children_by_field_name("value")):
            bounds = _RANGE.fullmatch(word.text)
            numbers = range(int(bounds[1]), int(bounds[2]) + 1) if bounds else None
            values += [word] if numbers is None else [Word(str(n)) for n in numbers]
        listed = 0 < len(values) <= _MAX_ROUNDS and all(w.known and "*" not in w.text for w in values)
        if not listed:
            values = [unknown(name)]
        for value in values:
            self._scope.scalars[name] = Word(value.text, known=value.known)  # the list is no place for a fix
            self.visit(body)

    def _on_command_substitution(self, node: Node) -> None:
        before = self._scope.now
        self._visit_children(node)
        self._rewind(before)

    _on_subshell = _on_command_substitution
