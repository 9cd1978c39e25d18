"""A Python config in MMEngine's manner, read by `ast`: literals, `dict(...)`, `_base_` and `_delete_`."""

from __future__ import annotations

import ast
import operator
import posixpath
import re

from containerize.knowledge.config_file import DEEPEST, Config, Setting
from containerize.knowledge.container_file import ContainerFile, ReadFile
from containerize.model.source import Span
from containerize.model.tuples import NamedTuple
from containerize.syntax.python import Offsets, parse_python

MOST_FILES = 16  # a config with all of its bases
MOST_CHARS = 100_000  # of them all

_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}
_WHOLE_NUMBER = re.compile(r"[0-9]{1,9}")


class PythonConfig(NamedTuple):
    settings: Config
    complete: bool  # False where a base could not be read, and may set more
    cut_short: bool = False  # by the limit


def read_python_config(path: str, read: ReadFile) -> PythonConfig | None:
    """None where the file cannot be read."""
    opened: list[int] = []
    found = _read(path, read, opened=opened)
    if len(opened) > MOST_FILES or sum(opened) > MOST_CHARS:
        return PythonConfig(settings=found.settings if found else {}, complete=False, cut_short=True)
    return found


def _read(path: str, read: ReadFile, *, opened: list[int]) -> PythonConfig | None:
    """`opened` holds the length of each file that was asked for."""
    file = read(path) if len(opened) < MOST_FILES else None
    opened.append(len(file.source.text) if file else 0)
    tree = parse_python(file.source.text) if file and sum(opened) <= MOST_CHARS else None
    if file is None or tree is None:
        return None
    module = _Module(file, tree)
    complete = not module.imports_everything
    inherited: dict[str, Setting] = {}
    for base in _listed(module.names.pop("_base_", Setting())):
        found = None
        if base.text:
            base_path = posixpath.normpath(posixpath.join(posixpath.dirname(path), base.text))
            found = _read(base_path, read, opened=opened)
        if found:
            inherited.update(found.settings)
        complete = complete and found is not None and found.complete
    return PythonConfig(settings=_merged(inherited, module.names), complete=complete)


def _listed(setting: Setting) -> tuple[Setting, ...]:
    return () if setting.is_null else setting.items or (setting,)


def _merged(base: Config, own: Config, depth: int = 0) -> Config:
    """A table adds to the one that it inherits, unless it says `_delete_`."""
    merged = dict(base)
    for key, setting in own.items():
        entries = dict(setting.entries)
        delete = entries.pop("_delete_", None)
        replaces = key not in base or (delete is not None and delete.text == "True")
        if not setting.entries or depth == DEEPEST:
            merged[key] = setting
        elif replaces:
            merged[key] = setting._replace(entries=_merged({}, entries, depth + 1))
        else:
            known = setting.known and base[key].known
            both = _merged(base[key].entries, entries, depth + 1)
            merged[key] = setting._replace(entries=both, known=known)
    return merged


class _Module:
    """The names that a file assigns at its top level."""

    def __init__(self, file: ContainerFile, tree: ast.Module) -> None:
        self.names: dict[str, Setting] = {}
        self.imports_everything = False
        self._file = file
        self._offsets = Offsets(file.source.text)
        for statement in tree.body:
            self._run(statement)

    def _run(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                self.names[name] = self._value(value)._replace(span=self._place(statement, statement))
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                self.names[name] = self._value(value)._replace(span=self._place(statement, statement))
            case _:
                self._forget_what_it_may_change(statement)

    def _forget_what_it_may_change(self, statement: ast.stmt) -> None:
        """As an assignment under `if` does, or `table.update(...)`."""
        unknown = Setting(span=self._place(statement, statement), known=False)
        for node in ast.walk(statement):
            match node:
                case ast.alias(name="*"):
                    self.imports_everything = True
                case ast.alias():
                    self.names[node.asname or node.name] = unknown
                case ast.Name(id=name, ctx=ast.Store() | ast.Del()):
                    self.names[name] = unknown
                case ast.Subscript(value=ast.Name(id=name)) | ast.Attribute(value=ast.Name(id=name)):
                    if name in self.names:
                        self.names[name] = unknown

    def _value(self, node: ast.expr) -> Setting:
        place = self._place(node, node)
        match node:
            case ast.Constant(value=value):
                return Setting(span=place, text=None if value is None else str(value))
            case ast.Name(id=name) if name in self.names:
                return self.names[name]
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return Setting(span=place, items=tuple(map(self._value, items)))
            case ast.Dict(keys=keys, values=values):
                names = [self._value(key).text if key else None for key in keys]
                starts = [key or value for key, value in zip(keys, values, strict=True)]
                return self._table(place, list(zip(names, starts, values, strict=True)))
            case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords):
                return self._table(place, [(each.arg, each.value, each.value) for each in keywords])
            case ast.BinOp() if (result := self._computed(node)) is not None:
                return Setting(span=place, text=str(result))
        return Setting(span=place, known=False)

    def _table(self, place: Span | None, pairs: list[tuple[str | None, ast.expr, ast.expr]]) -> Setting:
        """Each pair is a key, the node at which the entry starts, and its value."""
        entries = {}
        for key, start, value in pairs:
            if key is None:  # `**other`, or a computed key
                return Setting(span=place, known=False)
            entries[key] = self._value(value)._replace(span=self._place(start, value))
        return Setting(span=place, entries=entries)

    def _computed(self, node: ast.BinOp) -> int | None:
        operation = _ARITHMETIC.get(type(node.op))
        left = self._value(node.left).text or ""
        right = self._value(node.right).text or ""
        if not operation or not _WHOLE_NUMBER.fullmatch(left) or not _WHOLE_NUMBER.fullmatch(right):
            return None
        return int(operation(int(left), int(right))) if int(right) else None

    def _place(self, first: ast.expr | ast.stmt, last: ast.expr | ast.stmt) -> Span | None:
        return self._file.place(self._offsets.start(first), self._offsets.end(last))
