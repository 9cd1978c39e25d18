"""Check, and perhaps fix, a set of paths."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Literal

from containerize.errors import InputError, UsageError, suggest
from containerize.files import STDIN, write_atomic
from containerize.formats import looks_like_spec, may_be_gpu_job, names_of
from containerize.model.finding import Finding
from containerize.model.source import Source
from containerize.model.spec import Skipped, Spec
from containerize.model.tuples import NamedTuple
from containerize.validate.check import FileReport, Options, check, check_spec, skipped, unreadable
from containerize.validate.parallel import map_in_order
from containerize.validate.settings import SettingsFinder
from containerize.workspace import Workspace

FixMode = Literal["no", "preview", "write"]


class Edit(NamedTuple):
    before: Source
    after: Source


class ValidationReport(NamedTuple):
    """After fixing, `files` holds the findings that are left."""

    files: tuple[FileReport, ...]
    edits: tuple[Edit, ...] = ()
    fixed: int = 0
    refused: tuple[str, ...] = ()  # why fixes were not made
    unwritten: tuple[str, ...] = ()  # why files could not be written
    not_kept: tuple[str, ...] = ()  # what a file lost when it was replaced, such as its owner

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for file in self.files for finding in file.findings)


class _File(NamedTuple):
    path: str
    named: bool  # by the user, and not found by searching a folder
    always_listed: bool = True  # a page or a Makefile with no launch is left out of the report
    skip: Skipped | None = None  # why it need not be read


class _Checked(NamedTuple):
    report: FileReport
    names: list[str]  # those that --workload could mean


def _expand(paths: Sequence[str], workspace: Workspace) -> Iterator[_File]:
    """Each file once."""
    seen = set()
    for path in paths:
        named = path == STDIN or not workspace.is_folder(path)
        for file in [_File(path, named=True)] if named else _search(path, workspace):
            absolute = os.path.abspath(file.path) if len(paths) > 1 else file.path
            if absolute not in seen:
                seen.add(absolute)
                yield file


def _search(folder: str, workspace: Workspace) -> Iterator[_File]:
    from containerize.validate.discover import search  # a hook or an editor names files alone

    for file in search(folder, workspace):
        yield _File(file.path, named=False, always_listed=file.is_spec_by_name, skip=file.skip)


class Run:
    def __init__(
        self, options: Options, workspace: Workspace, *, fix: FixMode = "no", unsafe: bool = False
    ) -> None:
        self._options = options
        self._workspace = workspace
        self._fix = fix
        self._unsafe = unsafe
        self._settings = SettingsFinder(workspace)
        self._files: list[FileReport] = []
        self._edits: dict[str, Edit] = {}
        self._fixed = 0
        self._refused: list[str] = []
        self._unwritten: list[str] = []
        self._not_kept: list[str] = []
        self._names: dict[str, None] = {}
        self._reported: dict[tuple[object, ...], str] = {}

    def add_paths(self, paths: Sequence[str], processes: int = 1) -> None:
        # A fix can change a file that a later one includes, and only this process has standard input.
        if self._fix != "no" or STDIN in paths:
            processes = 1
        for folder in filter(self._workspace.is_folder, paths):
            self._workspace.add_project(folder)
        files = list(_expand(paths, self._workspace))
        to_read = [file for file in files if not file.skip]
        results = iter(map_in_order(self._visit, to_read, processes))
        for file in files:
            if file.skip:
                self._files.append(skipped(file.path, file.skip))
                continue
            checked = next(results)
            if file.always_listed or not checked.report.skip or checked.report.has_unread_launch:
                self._add(checked)

    def add_spec(self, spec: Spec) -> None:
        self._add(self._without_spec(check_spec(spec, self._options, self._workspace)))

    def report(self) -> ValidationReport:
        wanted = self._options.workload
        if wanted and self._names and wanted.lower() not in map(str.lower, self._names):
            raise UsageError(f'there is no workload "{wanted}"', suggest(wanted, self._names))
        return ValidationReport(
            files=tuple(self._files),
            edits=tuple(self._edits.values()),
            fixed=self._fixed,
            refused=tuple(self._refused),
            unwritten=tuple(self._unwritten),
            not_kept=tuple(self._not_kept),
        )

    def _visit(self, file: _File) -> _Checked:
        options = self._options
        settings = self._settings.find(file.path)
        if settings:
            if file.path != STDIN and settings.excludes(file.path):
                return _Checked(skipped(file.path, Skipped("it is excluded in the settings")), names=[])
            options = settings.options_for(file.path, options)
        return self._without_spec(self._check(file, options))

    def _without_spec(self, report: FileReport) -> _Checked:
        """Keeping each spec would make memory grow with the number of files."""
        names = []
        if report.spec and self._options.workload:
            names = [name for workload in report.spec.workloads for name in names_of(workload)]
        return _Checked(report._replace(spec=None), names=names)

    def _add(self, checked: _Checked) -> None:
        report = checked.report
        self._names.update(dict.fromkeys(checked.names))
        new = []
        for finding in report.findings:
            # A file that another one includes or overrides is read twice, and reported once.
            key = (os.path.abspath(finding.path), finding.line, finding.rule, finding.message)
            first_reported_for = self._reported.setdefault(key, report.path)
            if first_reported_for == report.path:
                new.append(finding)
        self._files.append(report._replace(findings=tuple(new)))

    def _check(self, file: _File, options: Options) -> FileReport:
        try:
            source = self._workspace.read(file.path)
        except InputError as error:
            if file.named:
                return unreadable(file.path, error, self._workspace)
            return skipped(file.path, Skipped(error.message))
        report = check(source, options, self._workspace)
        if not file.named and report.status == "unreadable" and report.has_unread_launch:
            # A large file that the search came across is not at fault, but the user must hear of it.
            passed_over = skipped(file.path, Skipped(report.reason or ""))
            return passed_over._replace(has_unread_launch=may_be_gpu_job(source.text))
        if not file.named and (skip := _reason_to_pass_over(report, source, self._workspace)):
            is_broken_launch = report.status == "unreadable" and '"--gpus' in source.text  # as in JSON
            return skipped(file.path, skip)._replace(has_unread_launch=is_broken_launch)
        if file.path == STDIN and self._fix == "write":
            # A filter passes its input on, whether or not there is something to fix.
            self._edits[source.path] = Edit(before=source, after=source)
        has_fix = any(finding.fixable or finding.unsafely_fixable for finding in report.findings)
        if report.spec and has_fix and self._fix != "no":
            return self._apply_fixes(report, report.spec, options)
        return report

    def _apply_fixes(self, report: FileReport, spec: Spec, options: Options) -> FileReport:
        # Only --fix and --diff pay for loading the code that edits.
        from containerize.validate.fix import apply_fixes
        from containerize.validate.redaction import Redactor

        result = apply_fixes(spec, options, self._workspace, unsafe=self._unsafe)
        if result.refused:
            redactor = Redactor(spec, self._workspace)
            self._refused += [f"{report.path}: {redactor.text(reason)}" for reason in result.refused]
        for path, original in result.before.items():
            after = result.after[path]
            if self._fix == "write" and path != "<stdin>":
                try:
                    self._not_kept += write_atomic(path, after.encode())
                except InputError as error:
                    self._unwritten.append(f"{error.message}: {error.help}")
                    return report
            before = self._edits[path].before if path in self._edits else original
            self._edits[path] = Edit(before=before, after=after)
        self._fixed += result.fixed
        if self._fix == "write":
            return check_spec(result.spec, options, self._workspace)
        # Later files must see the texts that --fix would have written by then.
        self._workspace = self._workspace.with_unsaved(result.after)
        return report


def _reason_to_pass_over(report: FileReport, source: Source, workspace: Workspace) -> Skipped | None:
    """For a file that the user did not name, and so may not mean."""
    if report.status == "unreadable" and not looks_like_spec(source.text):
        return Skipped(f"it is no spec, and cannot be parsed: {report.reason}")
    if report.status == "unreadable" and not may_be_gpu_job(source.text):
        return Skipped(f"it names no GPU, and cannot be parsed: {report.reason}")
    if report.skip and report.skip.command and _is_in_chart(source.path, workspace):
        return Skipped("it is checked with its chart")
    return report.spec.skip_unless_named if report.spec else None


def _is_in_chart(path: str, workspace: Workspace) -> bool:
    chart, found, _ = os.path.abspath(path).rpartition(f"{os.sep}templates{os.sep}")
    return bool(found) and workspace.is_file(os.path.join(chart, "Chart.yaml"))
