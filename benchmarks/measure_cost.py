"""What does measure cost the job that it measures?

    python -m benchmarks.measure_cost [--rounds 3] [--seconds 8]

A job that keeps one core busy runs alone and under measure, by turns. Steps for each second of its own CPU
time show whether it is disturbed. The CPU time that measure takes shows what it loses with no core to spare.
Neither needs a quiet machine, as steps for each second of the clock do.
"""

from __future__ import annotations

import argparse
import json
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.timing import Row, print_rows
from containerize import measure_spec
from containerize.measure.report import Listener
from tests.rigs.daemon import TINY

_JOB = """\
import glob, json, os, sys, time
def others():
    paths = [path for path in glob.glob("/proc/[0-9]*/stat") if path != "/proc/%d/stat" % os.getpid()]
    rows = [open(path).read().rpartition(")")[2].split() for path in paths]
    return sum(int(ticks) for row in rows for ticks in row[11:15]) / os.sysconf("SC_CLK_TCK")
beside, cpu, began, steps = others(), time.process_time(), time.monotonic(), 0
while time.monotonic() < began + float(sys.argv[1]):
    with open("/dev/shm/batch", "wb") as batch:
        batch.write(bytes(1 << 20))
    steps += sum(range(20000)) > 0
seconds = time.monotonic() - began
cpu = time.process_time() - cpu
beside = others() - beside
print(json.dumps({"by_cpu": steps / cpu, "by_clock": steps / seconds, "beside": beside / seconds}))
"""


def _measured(spec: Path) -> dict[str, float]:
    moments: list[tuple[float, float]] = []
    listener = Listener(readings=lambda readings: moments.append((time.monotonic(), time.process_time())))
    report = measure_spec(spec, confirm=lambda planned: True, pull="never", listener=listener)
    client = (moments[-1][1] - moments[0][1]) / (moments[-1][0] - moments[0][0])
    return {**json.loads(report.workloads[0].log), "client": client}


def measure(rounds: int = 3, seconds: float = 8) -> list[Row]:
    command = ["docker", "run", "--rm", "--pull", "never", TINY, "python3", "-c", _JOB, str(seconds)]
    pairs = []
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder, "run.sh")
        spec.write_text(shlex.join(command) + "\n")
        for _ in range(rounds):
            pairs.append((json.loads(subprocess.check_output(command)), _measured(spec)))

    def ratio(key: str) -> str:
        ratios = [measured[key] / alone[key] for alone, measured in pairs]
        return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"

    def share(key: str) -> str:
        return f"{statistics.median(measured[key] for _, measured in pairs):.1%} of a core"

    return [
        ("steps for each CPU second, measured / alone", ratio("by_cpu"), "0.95 or more"),
        ("steps for each second, measured / alone", ratio("by_clock"), "0.95 or more, on a quiet machine"),
        ("CPU time of the sampler", share("beside"), "under 5% with the next"),
        ("CPU time of measure itself", share("client"), "reported"),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=8)
    print_rows(measure(**vars(parser.parse_args())))
