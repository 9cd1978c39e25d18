"""How often diagnose names the right cause of whole logs that people committed to public repositories.

Run `python -m benchmarks.public_logs CLONES [PART] [COMMAND]`. CLONES is a folder that holds a mirror of
each repository in public-logs.tsv as OWNER+NAME. With no part, each is measured in turn. COMMAND is another
containerize to measure.

The logs were model-labelled before diagnose first ran on them. The part `aside3` is set aside: never write
code from it. The parts `open`, `aside` and `aside2` have been used in development, wholly or in part, so they
only guard against regressions.

The last rows count the changed logs that keep the cause which the log has alone. They need no label, and
measure this checkout whatever COMMAND is.
"""

import csv
import io
import itertools
import json
import random
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import CONTAINERIZE, Row, print_rows
from containerize.diagnose import diagnose_stream
from containerize.model.diagnosis import Diagnosis
from tests.diagnose.changes import HARMLESS, WIDTHS, WRAPS, wrapped

TABLE = Path(__file__).with_name("public-logs.tsv")
PARTS = ("aside3", "aside", "aside2", "open")
SEED = 0
PAIRS = 400
HARMLESS_LINES = 3  # for each log

Changed = tuple[str, str, str]  # the log's name, what was done to it, and its text after that


class Answer(NamedTuple):
    log: str
    label: str
    cause: str
    right: bool
    certain: bool


def name_of(row: dict[str, str]) -> str:
    return f"{row['repository']} {row['commit'][:7]} {row['path']}"


def clone_of(clones: Path, row: dict[str, str]) -> Path:
    return clones / row["repository"].replace("/", "+")


def read_log(clones: Path, row: dict[str, str]) -> bytes:
    show = ["git", "-C", str(clone_of(clones, row)), "show", f"{row['commit']}:{row['path']}"]
    result = subprocess.run(show, capture_output=True, check=False)
    if result.returncode:
        raise SystemExit(
            f"cannot read {row['path']}: clone {row['repository']}, with its history, in {clones}"
        )
    return result.stdout


def answer(clones: Path, row: dict[str, str], command: str) -> Answer:
    diagnose = [command, "diagnose", "--format=json", "-"]
    result = json.loads(subprocess.run(diagnose, input=read_log(clones, row), stdout=subprocess.PIPE).stdout)
    return Answer(
        log=name_of(row),
        label=row["cause"],
        cause=result["cause"],
        right=result["cause"] in (row["cause"], *row["also_ok"].split(",")),
        certain=result["confidence"] == "certain",
    )


def share(answers: list[Answer]) -> str:
    return f"{sum(one.right for one in answers)} of {len(answers)}"


def with_an_earlier_run(logs: Mapping[str, str]) -> Iterator[Changed]:
    """Nothing is put between the two, and the first need not have ended."""
    pairs = list(itertools.permutations(logs, 2))
    for earlier, name in random.Random(SEED).sample(pairs, min(PAIRS, len(pairs))):
        yield name, f"after {earlier}", f"{logs[earlier].rstrip()}\n{logs[name]}"


def with_a_harmless_line(logs: Mapping[str, str]) -> Iterator[Changed]:
    chance = random.Random(SEED)
    for name, log in logs.items():
        lines = log.split("\n")
        for harmless in chance.sample(HARMLESS, HARMLESS_LINES):
            at = chance.choice([0, len(lines), chance.randrange(len(lines))])
            yield name, f"with {harmless!r} after line {at}", "\n".join([*lines[:at], harmless, *lines[at:]])


def with_wrapped_lines(logs: Mapping[str, str]) -> Iterator[Changed]:
    for name, width, style in itertools.product(logs, WIDTHS, WRAPS):
        yield name, f"wrapped at {width}, {style}", wrapped(logs[name], width, style)


def diagnosis_of(log: str) -> Diagnosis:
    return diagnose_stream(io.BytesIO(log.encode()))


def unchanged(changed: Iterable[Changed], causes: Mapping[str, str]) -> str:
    total = 0
    misses = []
    for name, change, log in changed:
        total += 1
        result = diagnosis_of(log)
        if result.cause != causes[name]:
            misses.append(result)
            print(f"{name}, {change}: {result.cause}, not {causes[name]}", file=sys.stderr)
    same = f"{total - len(misses)} of {total}"
    certain = sum(miss.confidence == "certain" for miss in misses)
    return f"{same} ({certain} of the rest certain)" if misses else same


def steadiness(clones: Path, rows: list[dict[str, str]]) -> list[Row]:
    logs = {name_of(row): as_text(read_log(clones, row)) for row in rows}
    causes = {name: diagnosis_of(log).cause for name, log in logs.items()}
    return [
        ("  same cause with an earlier run in front", unchanged(with_an_earlier_run(logs), causes), ""),
        ("    with a harmless line", unchanged(with_a_harmless_line(logs), causes), "all"),
        ("    wrapped at 80 and 119 columns", unchanged(with_wrapped_lines(logs), causes), "all"),
    ]


def as_text(log: bytes) -> str:
    return log.decode(json.detect_encoding(log), "replace")  # PowerShell saves logs as UTF-16


def measure_part(clones: Path, part: str, command: str) -> list[Row]:
    table = csv.DictReader(TABLE.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    listed = [row for row in table if row["part"] == part]
    rows = [row for row in listed if clone_of(clones, row).exists()]
    cloned = (f"logs of the part `{part}` that are cloned", f"{len(rows)} of {len(listed)}", "all")
    if not rows:
        return [cloned]
    answers = [answer(clones, row, command) for row in rows]
    for one in answers:
        if not one.right:
            print(f"{one.log}: {one.cause}, not {one.label}", file=sys.stderr)
    return [
        cloned,
        ("  right", share(answers), "at least 88%"),
        ("    of the failed jobs", share([one for one in answers if one.label != "none"]), ""),
        ("    of the healthy jobs", share([one for one in answers if one.label == "none"]), ""),
        (
            "    of the answers given as certain",
            share([one for one in answers if one.certain]),
            "at least 95%",
        ),
        (
            "    of the answers `application`",
            share([one for one in answers if one.cause == "application"]),
            "",
        ),
        *steadiness(clones, rows),
    ]


def measure(clones: str, part: str | None = None, command: str = CONTAINERIZE) -> list[Row]:
    parts = [part] if part else PARTS
    return [row for each in parts for row in measure_part(Path(clones), each, command)]


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 4:
        raise SystemExit(__doc__)
    print_rows(measure(*sys.argv[1:]))
