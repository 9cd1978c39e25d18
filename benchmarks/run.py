"""Print each figure that the docs quote: python -m benchmarks.run [NAME...]

A benchmark that lacks what it needs says so, and the others still run. The two studies at the end take about
45 minutes each; name the benchmarks that you want to leave them out.
"""

import importlib
import os
import shutil
import subprocess
import sys

from benchmarks.timing import Row, print_rows

CLONES = os.environ.get("CONTAINERIZE_CLONES", "")
NEEDS = {
    "validate": None,
    "growth": None,
    "gen": None,
    "startup": "valgrind",
    "limits": None,
    "diagnose": None,
    "nccl_shm": None,
    "open_mpi": "the test images",
    "smoke": "the test images",
    "measure_cost": "the test images",
    "fix_commits": "$CONTAINERIZE_CLONES",
    "public_logs": "$CONTAINERIZE_CLONES",
    "agreement": "the test images",
    "measure_agreement": "the test images",
}


def is_at_hand(need: str) -> bool:
    if need == "$CONTAINERIZE_CLONES":
        return bool(CLONES)
    if need == "the test images":
        question = ["docker", "image", "inspect", "containerize-test:tiny", "containerize-test:torch"]
        return bool(shutil.which("docker")) and not subprocess.run(question, capture_output=True).returncode
    return bool(shutil.which(need))


def rows_of(name: str) -> list[Row]:
    need = NEEDS[name]
    if need and not is_at_hand(need):
        return [(name, f"not run: it needs {need}", "")]
    benchmark = importlib.import_module(f"benchmarks.{name}")
    return benchmark.measure(CLONES) if need == "$CONTAINERIZE_CLONES" else benchmark.measure()


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NEEDS):
        raise SystemExit(f"no benchmark {min(unknown)}: choose from {', '.join(NEEDS)}")
    print_rows([("What", "Result", "Goal"), ("---", "---", "---")])
    for name in sys.argv[1:] or NEEDS:
        print_rows(rows_of(name))
