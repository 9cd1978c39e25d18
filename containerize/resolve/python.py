"""The Python program that a step starts, with the project's modules that it imports."""

from __future__ import annotations

import os
import posixpath

from containerize.knowledge.container_file import ContainerFile
from containerize.knowledge.python.commands import Entry
from containerize.knowledge.python.modules import (
    MOST_MODULES,
    MOST_NODES,
    Code,
    Module,
    Unparsable,
    gather_code,
    parse,
)
from containerize.knowledge.python.program import read_program
from containerize.knowledge.scripts import Step
from containerize.model.evidence import Gap, Program
from containerize.model.fact import Fact
from containerize.resolve.container_files import ContainerFiles
from containerize.resolve.project import Project
from containerize.syntax.python import TOO_DENSE

_ROLE = "Python"
_IF_TOO_LARGE = "state its workers and batch in labels: containerize.workers, containerize.batch_bytes"
_IF_UNPARSABLE = "fix its syntax, or run containerize under a Python as new as the job's"


def load_module(path: str, project: Project) -> Module | Unparsable | None:
    source = project.read(path)
    if source is None:
        return None
    return project.once(("Python", source.path), lambda: parse(ContainerFile(source)))


def read_entry(entry: Entry, script: ContainerFile, step: Step, files: ContainerFiles) -> Program | None:
    project = files.project
    is_in_project = script.source is project.read(script.source.path)
    module = _parsed(script, project)
    if isinstance(module, Unparsable) and module.too_dense:
        files.gaps.append(Gap(entry.word.span, f"its Python code is {TOO_DENSE}", _IF_TOO_LARGE))
        return None
    if isinstance(module, Unparsable):
        files.gaps.append(Gap(entry.word.span, "its Python code cannot be parsed", _IF_UNPARSABLE))
        return None
    if is_in_project:
        key = ("imports", module.path, entry.called)
        code = project.once(key, lambda: _with_project_modules(module, entry, project))
    elif entry.kind == "inline" and _only_checks(entry.word.text):
        code = gather_code(module, [], lambda path: None)
    else:
        code = gather_code(module, [step.folder], lambda path: _load_beside(path, files), entry.called)
    if code.cut_short:
        reason = f"{entry.word.text} imports more than {MOST_MODULES} of the project's modules, "
        reason += f"or more than {MOST_NODES:,} statements and expressions in them"
        files.gaps.append(Gap(entry.word.span, reason, _IF_TOO_LARGE))
    elif code.too_dense:
        reason = f"{entry.word.text} imports {os.path.basename(code.too_dense)}, which is {TOO_DENSE}"
        files.gaps.append(Gap(entry.word.span, reason, _IF_TOO_LARGE))
    if not is_in_project:
        return read_program(code, entry.arguments)
    program = _read_once(code, module, entry, project)
    _add_to_trail(program, files, certain=files.followed[script.source].certain)
    return program


def _read_once(code: Code, script: Module, entry: Entry, project: Project) -> Program:
    """Several services, or the translations of a page, often start one script in the same way."""
    call = ("program", script.path, entry.called)

    def with_own_words() -> Program:
        return project.once((call, tuple(entry.arguments)), lambda: read_program(code, entry.arguments))

    texts = tuple(word.text for word in entry.arguments)
    alike = project.once((call, "alike", texts), with_own_words)
    # Only a loader's facts can stand on a command's words.
    return with_own_words() if alike.loader else alike


def _only_checks(code: str) -> bool:
    """As `import app; print(app.__version__)` does. Following each such line of a CI job is slow."""
    statements = filter(None, map(str.strip, code.replace(";", "\n").splitlines()))
    return all(statement.startswith(("import ", "from ", "print", "assert ")) for statement in statements)


def _with_project_modules(script: Module, entry: Entry, project: Project) -> Code:
    """An installed package may have its root in any folder above the script."""
    roots: list[str] = []
    for folder in project.upwards(os.path.dirname(script.path) or os.curdir):
        is_package = "__init__.py" in project.listing(folder)
        if not is_package or (not roots and entry.kind == "script"):
            roots.append(folder)
        if "src" in project.listing(folder):
            roots.append(os.path.join(folder, "src"))
    return gather_code(script, roots, lambda path: load_module(path, project), entry.called)


def _load_beside(path: str, files: ContainerFiles) -> Module | Unparsable | None:
    file = files.read_exactly(posixpath.normpath(path), _ROLE)
    if file is None:
        return None
    return _parsed(file, files.project)


def _parsed(file: ContainerFile, project: Project) -> Module | Unparsable:
    """A file of the project is parsed once for each run."""
    is_in_project = file.source is project.read(file.source.path)
    return (load_module(file.source.path, project) if is_in_project else None) or parse(file)


def _add_to_trail(program: Program, files: ContainerFiles, *, certain: bool) -> None:
    """Of the imported modules, only those that show something."""
    places = [program.uses_cuda, program.joins_group, program.starts_ranks]
    if program.loader:
        places += [
            program.loader.span,
            *(fact.span for fact in program.loader.facts if isinstance(fact, Fact)),
        ]
    for span in places:
        if span and span.source.path.endswith(".py"):
            files.add_to_trail(span.source, _ROLE, certain=certain)
