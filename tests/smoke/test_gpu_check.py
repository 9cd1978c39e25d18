"""`make gpu-check` itself, against the stand-ins, so that it works the first time that it meets a GPU."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys

import pytest

from tests import gpu_check
from tests.rigs.daemon import HERE
from tests.support import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the probe runs in Linux containers")

ZEROS = "000000-0000-0000-0000-000000000000"
TWO_GPUS = f"GPU 0: Stand-in A100 (UUID: GPU-00{ZEROS})\nGPU 1: Stand-in A100 (UUID: GPU-10{ZEROS})"
SECRET = "tangerine7dream"


@pytest.fixture
def check(stand_in_driver, write, tmp_path):
    def check(listing, through_make=False, **variables):
        program = write("bin/nvidia-smi", f"#!/bin/sh\necho '{listing}'\necho \"$HF_TOKEN\" >&2\n")
        program.chmod(0o755)
        env = os.environ | {
            "PATH": f"{program.parent}:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": str(stand_in_driver),
            "PYTHONPATH": str(HERE / "stand_in_nccl"),
            "NVIDIA_VISIBLE_DEVICES": "0,1",
            "CONTAINERIZE_GPU_IMAGE": "",
            "CONTAINERIZE_GPU_PYTHON": sys.executable,
            "HF_TOKEN": SECRET,
        }
        report = tmp_path / "report.json"
        # The stand-in for torch has no DataLoader.
        options = ["--report", str(report), "--", "--set", "workers=0"]
        command = [sys.executable, "-m", "tests.gpu_check", *options]
        if through_make:  # which turns every failure into 2
            command = [
                *"make gpu-check".split(),
                f"VENV={sys.prefix}",
                f"GPU_CHECK_ARGS={shlex.join(options)}",
            ]
        done = subprocess.run(command, env=env | variables, cwd=ROOT, capture_output=True, text=True)
        assert not done.stderr and SECRET not in done.stdout + report.read_text()
        checks = json.loads(report.read_text())["checks"]
        return done, [check["status"] for check in checks]

    return check


def test_two_gpus(check):
    done, statuses = check(TWO_GPUS, through_make=True)
    assert (done.returncode, statuses) == (0, ["passed"] * 5 + ["skipped"] * 2), done.stdout


def test_a_fault_is_reported_and_the_other_checks_still_run(check):
    done, statuses = check(TWO_GPUS.splitlines()[0], STAND_IN_NCCL="corrupt")
    assert (done.returncode, statuses[:5]) == (1, ["failed", "failed", "passed", "passed", "skipped"])
    assert "the same GPUs" in done.stdout and "wrong sums" in done.stdout


def test_a_gpu_without_torch_is_no_pass(check):
    done, statuses = check(TWO_GPUS, PYTHONPATH="", CONTAINERIZE_GPU_PYTHON="false")
    assert (done.returncode, statuses.count("passed")) == (2, 1) and "CONTAINERIZE_GPU_PYTHON" in done.stdout


def test_no_gpu(check):
    done, statuses = check("No devices found.")
    assert (done.returncode, set(statuses)) == (2, {"skipped"}) and "no GPU" in done.stdout


def test_the_report_names_neither_the_host_nor_the_user(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    monkeypatch.setenv("USER", "ada")
    text = f"{socket.gethostname()}:7:7 [0] eth0:10.1.2.3<0> /home/ada/.cache /tmp/ada 535.104.05"
    assert gpu_check.anonymous([text]) == ["HOST:7:7 [0] eth0:ADDRESS<0> ~/.cache /tmp/USER 535.104.05"]


@pytest.mark.engine
@pytest.mark.parametrize(
    ("grant", "listing", "name", "evidence"),
    [
        ("0,1", TWO_GPUS, "a_generated_spec_passes_through_the_toolkit", "2.27.3+cuda12.8, over "),
        (
            "0:0,0:1",
            f"GPU 0: A100 (UUID: GPU-00{ZEROS})\n  MIG (UUID: MIG-01{ZEROS})\n  MIG (UUID: MIG-02{ZEROS})",
            "a_generated_spec_passes_across_mig_slices",
            "gloo works, and NCCL works over NET/Socket",
        ),
    ],
    ids=["whole", "slices"],
)
def test_generated_specs(
    private, stand_in_driver, tiny_image, write, tmp_path, monkeypatch, grant, listing, name, evidence
):
    shutil.copytree(HERE / "stand_in_nccl", tmp_path / "image" / "nccl")
    shutil.copytree(stand_in_driver, tmp_path / "image" / "driver")
    write("image/Dockerfile", f"FROM {tiny_image}\nCOPY . /\nENV PYTHONPATH=/nccl LD_LIBRARY_PATH=/driver\n")
    private.docker("build", "-t", "stand-in-torch", tmp_path / "image")
    program = write("bin/nvidia-smi", f"#!/bin/sh\necho '{listing}'\n")
    program.chmod(0o755)
    variables = {"LD_LIBRARY_PATH": str(stand_in_driver), "NVIDIA_VISIBLE_DEVICES": grant}
    monkeypatch.setattr(os, "environ", private.env | variables)
    os.environ["PATH"] = f"{program.parent}:{os.environ['PATH']}"
    memlock = ["--ulimit", "memlock=65536"]  # an engine in a sandbox cannot lift it
    machine = gpu_check.Machine("stand-in-torch", smoke_options=["--set", "workers=0"], gen_options=memlock)
    # The tiny image has no launcher, which has to be the only thing that keeps the check from passing.
    with pytest.raises(gpu_check.Failed, match=r"but launcher: torchrun is not in the image[^;]*$"):
        getattr(gpu_check, name)(machine)
    assert evidence in machine.commands[-1]["stdout"] and private.take_grants()
