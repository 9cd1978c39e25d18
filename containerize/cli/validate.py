"""containerize validate"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from containerize.cli.completion import complete_profile, complete_target
from containerize.cli.live import cluster_options
from containerize.cli.options import format_option
from containerize.cli.output import echo, note, print_json, warn, write_bytes
from containerize.errors import InputError, UsageError
from containerize.reports.findings import render_findings
from containerize.reports.terminal import printable
from containerize.reports.validate import as_json, summary

if TYPE_CHECKING:
    from containerize.validate.run import FixMode, ValidationReport


@click.command(short_help="Check specs for GPU faults, and fix them.")
@click.argument("paths", nargs=-1, type=click.Path(readable=False), metavar="PATH...")
@click.option(
    "--profile",
    metavar="P",
    shell_complete=complete_profile,
    help='Also check against a machine, such as "8 x H100".',
)
@click.option(
    "--target", metavar="T", shell_complete=complete_target, help="The job's target, if it is not recognised."
)
@click.option("--workload", metavar="NAME", help="Only this service or container.")
@click.option(
    "--container", "containers", multiple=True, metavar="NAME", help="Check an existing Docker container."
)
@click.option("--pod", "pods", multiple=True, metavar="NAME", help="Check an existing Kubernetes pod.")
@cluster_options
@click.option("--inspect-images", is_flag=True, help="Ask the local engine what each image runs and sets.")
@click.option("--fix", is_flag=True, help="Fix the files. For -, print the fixed text.")
@click.option(
    "--diff", is_flag=True, help="Print what --fix would change, or a container's corrected command."
)
@click.option(
    "--unsafe-fixes", is_flag=True, help="Also make fixes that delete, move or change what the job does."
)
@click.option("--allow-empty", is_flag=True, help="Exit with 0 if no file is a spec, as a Git hook should.")
@click.option("--strict", is_flag=True, help="Exit with 1 on warnings too.")
@click.option(
    "--baseline", type=click.Path(readable=False), metavar="FILE", help="Leave out the findings in this file."
)
@click.option("--update-baseline", is_flag=True, help="Record the present findings in the baseline.")
@format_option("text", "json", "sarif", "github", help="json also says why each file was skipped.")
@click.pass_context
def command(
    ctx: click.Context,
    /,
    paths: tuple[str, ...],
    fix: bool,
    diff: bool,
    allow_empty: bool,
    strict: bool,
    form: str,
    **options: Any,
) -> None:
    """Check Compose files, Kubernetes manifests, docker run scripts and sbatch scripts for GPU faults.

    A folder is searched, and - is standard input. Nothing is executed.

    \b
    Examples:
      containerize validate compose.yaml
      containerize validate --fix --profile g6.12xlarge .
      helm template my-chart | containerize validate -
      containerize validate --container my-job --diff
      containerize validate --pod trainer-0 --namespace research
    """
    from containerize.api.validate import validate_paths
    from containerize.validate.parallel import MOST_PROCESSES

    names_live = bool(options["containers"] or options["pods"])
    if not paths and not names_live:
        raise UsageError("nothing to check", "name a file, a folder such as ., or - for standard input")
    if fix and diff:
        raise UsageError("--fix and --diff exclude each other", "preview with --diff, then run --fix")
    prints_text = diff or (fix and "-" in paths)
    if prints_text and form != "text":
        raise UsageError(
            f"the diff or the fixed text takes the place of --format {form}", "leave out --format"
        )

    mode = _fix_mode(fix=fix, diff=diff)
    report = validate_paths(paths, fix=mode, processes=MOST_PROCESSES, **options)
    if diff:
        _print_diffs(report)
    elif prints_text:
        _print_fixed_input(report)
    _print_findings(report, form, err=prints_text)
    if options["update_baseline"]:
        note(f"Recorded the present findings in {printable(options['baseline'])}.")
    for line in summary(report, paths=paths, mode=mode, expects_specs=not allow_empty):
        note(line)
    if names_live and diff:
        _print_corrections(options)
    elif names_live and any(finding.severity != "note" for finding in report.findings):
        note("A container or pod is never changed. For its corrected command or manifest, use --diff.")
    if not allow_empty and all(file.status == "skipped" for file in report.files):
        remedy = "name a Compose file, a manifest, an sbatch script or a script with docker run"
        raise InputError("nothing to check", remedy)
    ctx.exit(_exit_code(report, strict=strict))


def _fix_mode(*, fix: bool, diff: bool) -> FixMode:
    if fix:
        return "write"
    return "preview" if diff else "no"


def _exit_code(report: ValidationReport, *, strict: bool) -> int:
    if report.unwritten or any(file.status == "unreadable" for file in report.files):
        return 2
    failing = ("error", "warning") if strict else ("error",)
    return 1 if any(finding.severity in failing for finding in report.findings) else 0


def _print_diffs(report: ValidationReport) -> None:
    from containerize.validate.diff import unified_diff
    from containerize.workspace import Workspace

    for edit in report.edits:
        diff = unified_diff(edit, Workspace())
        write_bytes(diff.text.encode(errors="surrogateescape"))
        if diff.masked:
            path = printable(edit.before.path)
            warn(f"a secret or a control character is masked in the diff of {path}, so it will not apply")


def _print_corrections(options: dict[str, Any]) -> None:
    from containerize.api.live import correct_live
    from containerize.reports.live import correction_notes

    shared = {
        key: options[key] for key in ("profile", "target", "workload", "unsafe_fixes", "inspect_images")
    }
    cluster = {key: options[key] for key in ("namespace", "context")}
    corrections = [correct_live(container=name, **shared) for name in options["containers"]]
    corrections += [correct_live(pod=name, **cluster, **shared) for name in options["pods"]]
    for correction in corrections:
        write_bytes(correction.text.encode(errors="surrogateescape"))
        for line in correction_notes(correction):
            note(line)


def _print_fixed_input(report: ValidationReport) -> None:
    for edit in report.edits:
        if edit.before.path == "<stdin>":
            write_bytes(edit.after.encode())


def _print_findings(report: ValidationReport, form: str, *, err: bool) -> None:
    if form == "json":
        print_json(as_json(report))
    elif form == "sarif":
        from containerize.reports.sarif import as_sarif

        print_json(as_sarif(report.findings))
    elif form == "github":
        from containerize.reports.github import annotation

        for finding in report.findings:
            echo(annotation(finding))
    else:
        for text in render_findings(report.findings):
            echo(f"{text}\n", err=err)
