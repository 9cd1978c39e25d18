"""The recorded runs of NCCL."""

import csv

from containerize.catalog.profiles import read_profile
from containerize.knowledge.cuda import image_stack, show_version
from tests.specs import source
from tests.support import ROOT

# NCCL's own host code over simulated GPUs; docs/explanation/shm.md has the method.
MEASURED = list(
    csv.DictReader((ROOT / "tests/knowledge/nccl-shm.tsv").read_text().splitlines(), delimiter="\t")
)
IMAGES = {
    show_version(image_stack(image).nccl): image
    for image in (f"pytorch/pytorch:2.{minor}.0" for minor in (0, 1, 5, 7, 8, 14))
}
DRIVERS = {"11.8": "520.61.05", "12.2": "535.183.01", "12.8": "570.133.20"}


def as_a_spec(row, shm=""):
    """What a user's files would show of a measured case: never its traffic, channels or communicators."""
    settings = dict(setting.split("=") for setting in row["settings"].split())
    options = [f"-e {name}={value}" for name, value in settings.items() if name.startswith("NCCL_")]
    if settings.get("numa_calls") == "allowed":
        options.append("--cap-add SYS_NICE")
    link = "pcie" if row["topology"].startswith("pcie") else "nvlink"
    machine = f"p2p: {settings['profile_p2p']}, link: {link}, driver: {DRIVERS[settings['driver_cuda']]}"
    profile = read_profile(source(f"{{version: 1, gpus: 8 x A100 80GB, {machine}}}"))
    command = f"{IMAGES[row['nccl_version']]} torchrun --nproc_per_node={row['ranks']} t.py"
    return f"docker run --gpus {row['ranks']} {shm} {' '.join(options)} {command}", profile
