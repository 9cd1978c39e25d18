"""The manual's commands that run in a clone, and not among the examples."""

import os
import shutil
import subprocess
import sys

import pytest

from containerize import load_profile
from tests.project import manual
from tests.project.manual import Command
from tests.smoke.conftest import stand_in_driver  # noqa: F401 (a fixture)
from tests.support import ROOT

BENCHMARKS = [
    command.text for page in manual.PAGES for command in manual.commands(page) if command.is_a_benchmark
]
# An option that is given again overrides the page's, so that a study of an hour takes seconds.
SMALL_SCALE = {
    "benchmarks.agreement": "--specs 1 --seed 6",
    "benchmarks.measure_agreement": "--specs 1 --seed 6",
    "benchmarks.measure_cost": "--rounds 1 --seconds 2",
}


def run(text, **variables):
    return manual.check(Command(text, comment=""), os.environ | variables)


@pytest.fixture(autouse=True)
def in_the_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.mark.engine
def test_a_new_user_installs_it_and_runs_the_demo(tiny_image, tmp_path, monkeypatch):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "__pycache__", "outputs"))
    monkeypatch.chdir(clone)
    subprocess.run([sys.executable, "-m", "venv", ".venv"], check=True)

    def in_venv(text):
        return run(f"source .venv/bin/activate && {text}")

    in_venv("pip install .")
    assert "dgx-mig" in in_venv("cd / && containerize list")
    assert "all-reduce" in in_venv("make demo")
    assert "was skipped" in run("make demo", DOCKER_HOST=f"unix://{tmp_path}/no-engine.sock")
    in_venv("pip install compose-lint")


def test_the_examples_are_copied(tmp_path):
    text = "cp -r docs/examples /tmp/examples && cd /tmp/examples".replace("/tmp/", f"{tmp_path}/")
    assert "sigbus.log" in run(f"{text} && ls")


def test_detect_saves_a_profile(stand_in_driver, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    run(
        "containerize detect > machine.yaml",
        LD_LIBRARY_PATH=str(stand_in_driver),
        NVIDIA_VISIBLE_DEVICES="0,1",
    )
    assert len(load_profile("machine.yaml").gpus) == 2


def test_make_bench_prints_figures():
    already_installed = f"VENV={sys.prefix} --assume-old={sys.prefix}/.test"
    assert "NCCL" in run(f"make bench BENCH=nccl_shm {already_installed}")


@pytest.mark.parametrize("text", [text for text in BENCHMARKS if "CLONES" in text])
def test_a_benchmark_of_other_projects_says_that_none_is_cloned(text, tmp_path):
    assert "cloned | 0 of " in run(text.replace("CLONES", str(tmp_path)))


@pytest.mark.engine
@pytest.mark.parametrize("text", [text for text in BENCHMARKS if "CLONES" not in text])
def test_a_study_runs_on_a_small_scale(text, gpu_engine, torch_image):
    assert run(f"{text} {SMALL_SCALE[text.split()[2]]}").count("\n| ") >= 3
