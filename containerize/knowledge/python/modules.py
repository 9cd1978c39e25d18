"""A script and the project's own modules that it imports, parsed."""

from __future__ import annotations

import ast
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from containerize.knowledge.container_file import ContainerFile
from containerize.model.source import Span
from containerize.model.tuples import NamedTuple
from containerize.syntax.python import Offsets, Placed, is_too_dense, parse_python

MOST_MODULES = 80
MOST_NODES = 150_000  # of all the modules of one program, and about 1.5 MB of ordinary code

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Module:
    def __init__(self, file: ContainerFile, tree: ast.Module) -> None:
        self.file = file
        self.path = file.source.path
        self.nodes: list[ast.AST] = []  # those that run when it is imported
        self.definitions: dict[str, list[ast.AST]] = {}  # and those that run only once a name is used
        self.main: list[ast.AST] = []  # and those that run only where it is the script
        self.size = 0  # in nodes
        for statement in tree.body:
            nodes = [node for node in ast.walk(statement) if not isinstance(node, ast.expr_context)]
            self.size += len(nodes)
            nodes = [node for node in nodes if not isinstance(node, ast.Constant)]
            # A decorator may hand the function to a framework, which calls it without naming it.
            if isinstance(statement, Definition) and not _is_handed_on(statement):
                self.definitions.setdefault(statement.name, []).extend(nodes)
            elif _is_main_guard(statement):
                self.main += nodes
            else:
                self.nodes += nodes
        self._offsets = Offsets(file.source.text)

    def span(self, node: Placed) -> Span | None:
        """The node, up to the end of its first line."""
        return self.file.place(self._offsets.start(node), self._offsets.end_of_first_line(node))


def _is_main_guard(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.If) or statement.orelse:
        return False
    return isinstance(statement.test, ast.Compare) and ast.unparse(statement.test) == "__name__ == '__main__'"


def _is_handed_on(definition: Definition) -> bool:
    names = (ast.unparse(decorator) for decorator in definition.decorator_list)
    return any(not name.startswith(("torch.", "functools.", "dataclass", "contextlib.")) for name in names)


class Code(NamedTuple):
    """What a program may run."""

    nodes: list[tuple[Module, ast.AST]]  # the script's come first
    packages: frozenset[str]  # the top-level names that it imports from outside the project
    complete: bool  # each of the project's modules that was found has been read
    cut_short: bool = False  # by the limit
    too_dense: str | None = None  # the path of a module that was passed over


class Unparsable(NamedTuple):
    """A file that is there, and that is too dense or in a syntax that this Python does not know."""

    path: str
    too_dense: bool


Load = Callable[[str], "Module | Unparsable | None"]


def parse(file: ContainerFile) -> Module | Unparsable:
    source = file.source
    tree = parse_python(source.text)
    return Module(file, tree) if tree else Unparsable(source.path, too_dense=is_too_dense(source.text))


def whole_module(module: Module) -> Code:
    """With every function, as if something called them all."""
    nodes = [*module.nodes, *module.main, *(node for nodes in module.definitions.values() for node in nodes)]
    imported = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    imported += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    packages = frozenset(name.partition(".")[0] for name in imported)
    return Code(nodes=[(module, node) for node in nodes], packages=packages, complete=False)


def gather_code(script: Module, roots: Sequence[str], load: Load, called: Sequence[str] = ()) -> Code:
    """`roots` are the folders in which Python looks for modules. A server may have `called` some names."""
    gatherer = _Gatherer(roots, load)
    gatherer.add_module(script, is_script=True)
    for name in called:
        gatherer.use(name)
    return gatherer.finish()


class _Gatherer:
    """A function or class counts once code that counts has its name. A module's own hides the others'."""

    def __init__(self, roots: Sequence[str], load: Load) -> None:
        self._roots = roots
        self._load = load
        self._waiting: deque[tuple[Module, ast.AST]] = deque()
        self._modules: dict[str, Module] = {}
        self._used: set[str] = set()
        self._used_at_home: set[tuple[str, str]] = set()  # a module's path, and a name that it defines
        self._packages: set[str] = set()
        self._size = 0
        self._complete = True
        self._cut_short = False
        self._too_dense: str | None = None

    def finish(self) -> Code:
        nodes = []
        while self._waiting:
            module, node = self._waiting.popleft()
            nodes.append((module, node))
            if isinstance(node, ast.Name) and node.id in module.definitions:
                self._use_at_home(module, node.id)
            elif isinstance(node, ast.Name):
                self.use(node.id)
            elif isinstance(node, ast.Attribute):
                self.use(node.attr)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                self._import(module, node)
        complete = self._complete and not self._cut_short
        return Code(
            nodes,
            packages=frozenset(self._packages),
            complete=complete,
            cut_short=self._cut_short,
            too_dense=self._too_dense,
        )

    def use(self, name: str) -> None:
        if name not in self._used:
            self._used.add(name)
            for module in self._modules.values():
                if name in module.definitions:
                    self._use_at_home(module, name)

    def _use_at_home(self, module: Module, name: str) -> None:
        if (module.path, name) not in self._used_at_home:
            self._used_at_home.add((module.path, name))
            self._waiting += ((module, node) for node in module.definitions[name])

    def add_module(self, module: Module, *, is_script: bool = False) -> None:
        if module.path in self._modules:
            return
        self._size += module.size
        if len(self._modules) == MOST_MODULES or self._size > MOST_NODES:
            self._cut_short = True
            return
        self._modules[module.path] = module
        self._waiting += ((module, node) for node in module.nodes)
        if is_script:
            self._waiting += ((module, node) for node in module.main)
        for name in module.definitions:
            if name in self._used:
                self._use_at_home(module, name)

    def _import(self, module: Module, node: ast.Import | ast.ImportFrom) -> None:
        folders = self._roots
        package: list[str] = []
        if isinstance(node, ast.ImportFrom):
            package = node.module.split(".") if node.module else []
            if node.level:
                folders = [os.path.join(os.path.dirname(module.path), *[os.pardir] * (node.level - 1))]
        for alias in node.names:
            if self._cut_short:
                return  # looking for a module parses it
            parts = [*package, *alias.name.split(".")]
            if alias.asname:
                self.use(parts[-1])
            found = list(self._files_of(parts, folders))
            if not found and folders is self._roots:
                self._packages.add(parts[0])
            for each in found:
                if isinstance(each, Module):
                    self.add_module(each)
                else:
                    self._complete = False
                    self._too_dense = each.path if each.too_dense else self._too_dense

    def _files_of(self, parts: list[str], folders: Sequence[str]) -> Iterator[Module | Unparsable]:
        """Importing a.b.c runs a, then a.b, then a.b.c."""
        for folder in folders:
            stems = (os.path.join(folder, *parts[:length]) for length in range(len(parts), 0, -1))
            files = (self._load(f"{stem}.py") or self._load(f"{stem}/__init__.py") for stem in stems)
            if found := list(filter(None, files)):
                yield from found
                return
