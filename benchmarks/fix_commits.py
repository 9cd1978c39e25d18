"""How many of the faults that people fixed in their own GPU containers validate finds beforehand.

Run `python -m benchmarks.fix_commits [CLONES]`. CLONES, by default $CONTAINERIZE_CLONES, is a folder that
holds a clone of each repository in fix_commits.tsv, named OWNER+NAME.

Each row is a commit that fixed a fault. It was model-labelled before validate first ran on it: `paths` are
the files that were fixed, `causes` are the causes that describe the fault, and `evidence` says whether the
parent commit showed the fault to a careful reader (`shown`) or not (`hidden`).

The split `held-out` is kept from whoever writes rules; docs/explanation/accuracy.md gives its figure.
It holds the repositories of the newest collections for which `is_set_aside` is true.
"""

import argparse
import csv
import hashlib
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import Row, print_rows

TABLE = Path(__file__).with_suffix(".tsv")
LARGEST_FILE = 1_000_000


class Case(NamedTuple):
    repository: str
    commit: str
    paths: list[str]
    split: str
    causes: list[str]
    evidence: str
    place: str
    why: str


class Finding(NamedTuple):
    path: str
    line: int | None
    severity: str
    rule: str
    cause: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.severity} {self.rule} ({self.cause}): {self.message}"


class Outcome(NamedTuple):
    case: Case
    before: list[Finding]
    after: list[Finding]


def is_set_aside(repository: str) -> bool:
    """Half of all repositories, by a rule that no one's choice can bend."""
    return int(hashlib.sha256(repository.lower().encode()).hexdigest(), 16) % 2 == 0


def read_cases(table: Path) -> list[Case]:
    rows = csv.DictReader(table.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    return [
        Case(**{**row, "paths": row["paths"].split(","), "causes": row["causes"].split(",")}) for row in rows
    ]


def git(clone: Path, *arguments: str) -> str:
    result = subprocess.run(["git", "-C", str(clone), *arguments], capture_output=True, check=False)
    if result.returncode:
        raise SystemExit(f"{clone} must be a clone with its history: {os.fsdecode(result.stderr).strip()}")
    return os.fsdecode(result.stdout)


def large_files(clone: Path, commit: str) -> list[str]:
    """A clone that was made with a size filter lacks its largest files, and git gives no size for those."""
    paths = []
    for entry in git(clone, "ls-tree", "-r", "-l", "-z", commit).split("\0")[:-1]:
        fields, path = entry.split("\t", 1)
        size = fields.split()[-1]
        if not size.isdigit() or int(size) > LARGEST_FILE:
            paths.append(path)
    return paths


def unpack_text_files(archive: tarfile.TarFile, folder: Path) -> None:
    for member in archive:
        if not member.isfile() or ".." in member.name.split("/"):
            continue
        if os.path.basename(member.name) == ".gitignore":
            continue  # in a clone it hides none of these files, since Git tracks them
        content = archive.extractfile(member).read()
        if b"\0" in content:
            continue
        file = folder / member.name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        file.chmod(member.mode)


def export(clone: Path, revision: str, cache: Path) -> Path:
    """A folder with the text files of a revision, without large files and symlinks."""
    commit = git(clone, "rev-parse", "--verify", f"{revision}^{{commit}}").strip()
    # Images are often named after the checkout, which has the repository's name.
    folder = cache / commit / clone.name.rpartition("+")[2]
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    # An export that is interrupted must not be taken for a whole one.
    partial = Path(tempfile.mkdtemp(dir=folder.parent))
    left_out = [f":(exclude,literal){path}" for path in large_files(clone, commit)]
    # A bare clone has no work tree, so this turns off `export-ignore`, which often hides the CI files.
    command = ["git", "-C", str(clone), "archive", "--worktree-attributes", commit, "--", *left_out]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as process,
        tarfile.open(fileobj=process.stdout, mode="r|") as archive,
    ):
        unpack_text_files(archive, partial)
        process.stdout.read()
    if process.returncode:
        raise SystemExit(f"cannot export {commit} from {clone}")
    return partial.rename(folder)


def validate(folder: Path) -> list[Finding]:
    """The errors and warnings of a folder."""
    # -I keeps the project's own modules off the import path.
    command = [sys.executable, "-I", "-m", "containerize", "validate", ".", "--format=json", "--allow-empty"]
    # Compose files read variables, so the caller's must not reach them.
    env = {name: os.environ[name] for name in ("PATH", "HOME")}
    result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    if not result.stdout:
        raise SystemExit(f"validate gave no report in {folder}:\n{result.stderr}")
    reported = json.loads(result.stdout)["findings"]
    findings = [Finding(**{name: one[name] for name in Finding._fields}) for one in reported]
    return [finding for finding in findings if finding.severity != "note"]


def clone_of(repository: str, clones: Path) -> Path:
    return clones / repository.replace("/", "+")


def findings_of_fault(case: Case, folder: Path) -> list[Finding]:
    return [one for one in validate(folder) if one.cause in case.causes and one.path in case.paths]


def run_case(case: Case, clones: Path, cache: Path) -> Outcome:
    clone = clone_of(case.repository, clones)
    before = findings_of_fault(case, export(clone, f"{case.commit}^", cache))
    if not before:
        return Outcome(case, before=[], after=[])
    after = findings_of_fault(case, export(clone, case.commit, cache))
    return Outcome(case, before=before, after=after)


def verdict(outcome: Outcome) -> str:
    if not outcome.before:
        return "missed"
    return "still reported" if outcome.after else "right"


def print_outcome(outcome: Outcome) -> None:
    case = outcome.case
    print(f"{verdict(outcome)}: {case.repository} {case.commit[:10]} {case.paths[0]}", end=" ")
    print(f"({case.causes[0]}, {case.evidence})", flush=True)
    for finding in outcome.before:
        print(f"    before: {finding}")
    for finding in outcome.after:
        print(f"    after: {finding}")


def measure_fixes(cases: list[Case], clones: Path, cache: Path, details: bool) -> list[Row]:
    verdicts: dict[str, list[str]] = {"shown": [], "hidden": []}
    for case in cases:
        outcome = run_case(case, clones, cache)
        verdicts[case.evidence].append(verdict(outcome))
        if details:
            print_outcome(outcome)
    rows = []
    for evidence, goal in (("shown", "at least 70%"), ("hidden", "")):
        total = len(verdicts[evidence])
        found = total - verdicts[evidence].count("missed")
        right = verdicts[evidence].count("right")
        rows.append((f"{evidence} faults that are found before the fix", f"{found} of {total}", ""))
        rows.append(("  and are silent after it", f"{right} of {total}", goal))
    return rows


def measure_heads(cases: list[Case], clones: Path, cache: Path, details: bool) -> list[Row]:
    """Whether a finding on a head is false is for a reader to judge."""
    repositories = sorted({case.repository for case in cases})
    severities = []
    for repository in repositories:
        for finding in validate(export(clone_of(repository, clones), "HEAD", cache)):
            severities.append(finding.severity)
            if details:
                print(f"{repository} {finding}", flush=True)
    return [
        (f"errors on {len(repositories)} heads", str(severities.count("error")), "none false"),
        ("warnings on them", str(severities.count("warning")), "at most one in ten false"),
    ]


def of_cloned(
    study: Callable[..., list[Row]], cases: list[Case], clones: Path, cache: Path, details: bool
) -> list[Row]:
    cloned = [case for case in cases if clone_of(case.repository, clones).exists()]
    count = ("cases whose repository is cloned", f"{len(cloned)} of {len(cases)}", "all")
    return [count, *study(cloned, clones, cache, details=details)]


def measure(clones: str) -> list[Row]:
    cases = [case for case in read_cases(TABLE) if case.split == "held-out"]
    with tempfile.TemporaryDirectory() as cache:
        fixes = of_cloned(measure_fixes, cases, Path(clones), Path(cache), details=False)
        return fixes + of_cloned(measure_heads, cases, Path(clones), Path(cache), details=False)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", nargs="?", type=Path, default=os.environ.get("CONTAINERIZE_CLONES"))
    parser.add_argument("--split", choices=["dev", "held-out"], default="dev")
    parser.add_argument("--heads", action="store_true", help="check each repository's head instead")
    parser.add_argument("--details", action="store_true", help="print the cases of `held-out` too")
    parser.add_argument("--only", default="", metavar="TEXT", help="only repositories with this in the name")
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path(tempfile.gettempdir(), "containerize-fix-commits"),
        help="where the exported commits are kept (default: %(default)s)",
    )
    options = parser.parse_args(arguments)
    if options.clones is None:
        parser.error("name the folder of clones, or set CONTAINERIZE_CLONES")
    cases = [case for case in read_cases(TABLE) if case.split == options.split]
    cases = [case for case in cases if options.only in case.repository]
    if not cases:
        parser.error(f"no repository of `{options.split}` has `{options.only}` in its name")
    study = measure_heads if options.heads else measure_fixes
    details = options.details or options.split == "dev"
    print_rows(of_cloned(study, cases, options.clones, options.cache, details=details))


if __name__ == "__main__":
    main(sys.argv[1:])
