"""Does measure find the peak, and does its fix hold? The agreement study's specs, with no batch size stated.

    python -m benchmarks.measure_agreement [--specs 100] [--seed 3] [--record FILE]

It needs the test rigs (docs/contributing/testing.md).
With --record, runs are saved to FILE and a later call resumes.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from benchmarks.agreement import MIB, Case, Rigs, draw, own_rigs, spec_text
from benchmarks.timing import Row, print_rows
from containerize import ContainerizeError, measure_spec, validate_paths

_FILE_NAMES = {"docker": "run.sh", "compose": "compose.yaml", "k8s": "pod.yaml"}
_TOLERANCE = 0.1
# The ranks are forked after one import of torch, which is most of what a run costs.
# Their parent takes the job's own reading, every 2 ms.
_JOB = """\
import os, sys, time, torch, torch.distributed as dist
ranks, workers, size = map(int, sys.argv[1:])
class Samples(torch.utils.data.Dataset):
    def __len__(self): return 4 * (2 * workers + 3)
    def __getitem__(self, index): return torch.ones(1).expand(size // 16)
def train(rank):
    torch.set_num_threads(1)
    dist.init_process_group("gloo", "file:///tmp/store", rank=rank, world_size=ranks)
    loader = torch.utils.data.DataLoader(Samples(), batch_size=4, num_workers=workers, timeout=60)
    for step, batch in enumerate(loader):
        time.sleep(0.5 if step == 1 else 0.01)
        dist.all_reduce(batch[0, 0].clone())
    dist.destroy_process_group()
children = [torch.multiprocessing.get_context("fork").Process(target=train, args=[n]) for n in range(ranks)]
[child.start() for child in children]
peak = 0
while any(child.is_alive() for child in children) and not any(child.exitcode for child in children):
    shm = os.statvfs("/dev/shm")
    peak = max(peak, (shm.f_blocks - shm.f_bfree) * shm.f_frsize)
    time.sleep(0.002)
print("own peak", peak, flush=True)
os._exit(any(child.exitcode for child in children))
"""


class Trial(NamedTuple):
    """What happened to one case. Where measure gave no answer, `error` says why."""

    name: str
    measured: int | None = None
    own: int | None = None
    fitted: bool | None = None  # before the fix
    crashed: bool = True  # after it
    findings: int = 0  # errors and warnings of validate, after it
    error: str = ""

    @property
    def agrees(self) -> bool:
        return bool(self.own and self.measured and abs(self.measured - self.own) <= _TOLERANCE * self.own)


def trial(rigs: Rigs, case: Case) -> Trial:
    command = ["python3", "-c", _JOB, str(case.ranks), str(case.workers), str(case.batch_mib * MIB)]
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder, _FILE_NAMES[case.format])
        spec.write_text(spec_text(case, command=command))
        try:
            report = measure_spec(spec, confirm=lambda planned: True, fix=True, pull="never")
        except ContainerizeError as error:
            return Trial(case.name, error=error.message)
        findings = [finding for finding in validate_paths(spec).findings if finding.severity != "note"]
        code, _ = rigs.run(case, spec.read_text())
    result = report.workloads[0]
    own = re.search(r"own peak (\d+)", result.log)
    return Trial(
        case.name,
        measured=result.shm_peak_bytes,
        own=int(own[1]) if own else None,
        fitted=result.fits,
        crashed=code != 0,
        findings=len(findings),
        error="; ".join(report.not_fixed),
    )


def summarise(trials: Sequence[Trial]) -> list[Row]:
    def count(found: Sequence[bool]) -> str:
        return f"{sum(found)} of {len(trials)}"

    return [
        ("specs really run", str(len(trials)), "100 or more"),
        ("peak within 10% of the job's own reading", count([each.agrees for each in trials]), "95%"),
        ("did not fit, says measure", count([each.fitted is False for each in trials]), "reported"),
        ("crashed after measure --fix", count([each.crashed for each in trials]), "0"),
        ("validate objects after measure --fix", count([each.findings > 0 for each in trials]), "0"),
    ]


def read_record(record: Path) -> list[Trial]:
    lines = record.read_text().splitlines() if record.exists() else []
    return [Trial(*json.loads(line)) for line in lines]


def run_cases(rigs: Rigs, cases: Sequence[Case], record: Path, threads: int = 2) -> None:
    """measure runs in this process, whose environment must lead to the rigs."""
    with ThreadPoolExecutor(threads) as pool, record.open("a") as file:
        for done in as_completed([pool.submit(trial, rigs, case) for case in cases]):
            print(json.dumps(done.result()), file=file, flush=True)


def run_study(specs: int, seed: int, record: Path) -> list[Trial]:
    cases = [draw(seed, index) for index in range(specs)]
    done = {each.name for each in read_record(record)}
    if remaining := [case for case in cases if case.name not in done]:
        with own_rigs(remaining) as rigs:
            os.environ.update(rigs.engine.env | rigs.cluster.env)
            os.environ["PATH"] = f"{Path(rigs.compose[0]).parent}:{os.environ['PATH']}"
            run_cases(rigs, remaining, record)
    return [each for each in read_record(record) if each.name in {case.name for case in cases}]


def measure(specs: int = 100, seed: int = 3, record: Path | None = None) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        return summarise(run_study(specs, seed, record or Path(scratch, "trials.jsonl")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--specs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument("--record", type=Path)
    print_rows(measure(**vars(parser.parse_args())))
