"""What Open MPI maps in /dev/shm for each rank. Run `python -m benchmarks.open_mpi`."""

import subprocess

from benchmarks.timing import Row, print_rows
from containerize.model.units import MIB
from tests.rigs.daemon import TORCH

_RANKS = 2
_JOB = """
import os
from mpi4py import MPI
MPI.COMM_WORLD.Barrier()
if MPI.COMM_WORLD.rank == 0:
    print(sum(file.stat().st_size for file in os.scandir("/dev/shm")), MPI.get_vendor()[1][0])
MPI.COMM_WORLD.Barrier()
"""


def measure() -> list[Row]:
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", str(_RANKS)]
    command = ["docker", "run", "--rm", "--pull", "never", TORCH, *launcher, "python3", "-c", _JOB]
    size, version = subprocess.check_output(command, text=True).split()
    return [(f"/dev/shm for each rank of Open MPI {version}", f"{int(size) / _RANKS / MIB:.0f} MiB", "")]


if __name__ == "__main__":
    print_rows(measure())
