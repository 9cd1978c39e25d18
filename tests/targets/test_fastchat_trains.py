"""FastChat's own training code, from its PyPI package, under an image and a spec that we generate.

A user who is not root runs recipe lora-7b on a tiny Llama, with containerize installed from its wheel. DeepSpeed's
launcher, ZeRO-2 and its compiled CPU Adam are the real ones. These are all the changes, each for want of a GPU:

1. The base image has the CPU build of the same torch.
2. flash-attn is a stand-in (without_gpu/flash_attn.py). The recipe imports it and never calls it.
3. DeepSpeed runs on CPUs and gloo (without_gpu/intel_extension_for_deepspeed.py, and CPU_VARIABLES).
4. fp16 and tf32 are off (CPU_ARGUMENTS).
5. The script's --gpus option is deleted, and memlock, which serves pinned GPU memory, is lower.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from containerize.catalog.targets import load_target
from tests.generate.support import MEMLOCK
from tests.support import ROOT, unavailable
from tests.targets.trainer_image import DEVEL, WITHOUT_GPU, build_base, output_of

pytestmark = pytest.mark.engine

BASE, IMAGE = "containerize-test:cpu-base", "containerize-test:fastchat"
UID = os.getuid() or 23456
CPU_VARIABLES = ("-e", "LOCAL_SIZE=2", "-e", "ACCELERATE_TORCH_DEVICE=cpu")
CPU_ARGUMENTS = ("--fp16", "False", "--tf32", "False")
# The package lacks the repository's DeepSpeed config and sample data.
ZERO_2 = {
    "zero_optimization": {"stage": 2, "offload_optimizer": {"device": "cpu"}},
    "fp16": {"enabled": "auto"},
    "train_micro_batch_size_per_gpu": "auto",
    "gradient_accumulation_steps": "auto",
}
TURNS = [(f"What follows {number}?", f"The number {number + 1} follows it.") for number in range(16)]


def as_user(folder, *command):
    """Run a command as a member of the engine's group who is not root."""
    identity = {}
    if os.getuid() == 0:
        identity = {"user": UID, "group": UID, "extra_groups": [os.stat("/var/run/docker.sock").st_gid]}
    env = {"PATH": os.environ["PATH"], "HOME": str(folder.parent), "PWD": str(folder)}
    env |= {name: value for name, value in os.environ.items() if name == "DOCKER_HOST"}
    return output_of(*command, cwd=folder, env=env, stdin=subprocess.DEVNULL, timeout=1800, **identity)


def install_wheel(folder):
    """The path of the containerize command, in an environment that holds nothing of this checkout."""
    output_of(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    output_of(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    python = folder / "venv" / "bin" / "python"
    output_of(sys.executable, "-m", "pip", "--python", python, "install", next(folder.glob("*.whl")))
    return python.with_name("containerize")


def build(containerize, folder):
    output_of(
        containerize, "gen", "fastchat", "--format=dockerfile", "--image", BASE, "-o", folder / "Dockerfile"
    )
    command = "docker build -t fastchat-deps - < Dockerfile".replace(
        "fastchat-deps", f"{IMAGE} --network host"
    )
    output_of("sh", "-c", command, cwd=folder)


def lay_out_project(folder, downloads):
    output_of(sys.executable, "-m", "pip", "download", "--no-deps", "-d", downloads, "fschat==0.2.36")
    with zipfile.ZipFile(next(downloads.glob("fschat-*.whl"))) as wheel:
        wheel.extractall(folder, [name for name in wheel.namelist() if name.startswith("fastchat/")])
    conversations = [
        {"conversations": [{"from": "human", "value": question}, {"from": "gpt", "value": answer}]}
        for question, answer in TURNS
    ]
    (folder / "chats.json").write_text(json.dumps(conversations))
    (folder / "zero2.json").write_text(json.dumps(ZERO_2))
    (folder / "text.txt").write_text("\n".join(f"USER: {asked} ASSISTANT: {said}" for asked, said in TURNS))
    shutil.copy(Path(__file__).with_name("tiny_llama.py"), folder)
    shutil.copy(WITHOUT_GPU / "intel_extension_for_deepspeed.py", folder)


def python_in_image(folder, *args):
    where = ("-v", f"{folder}:{folder}", "-w", folder, "--user", str(UID), "-e", "HOME=/tmp")
    return output_of(
        "docker", "run", "--rm", "--pull", "never", "--network", "none", *where, IMAGE, "python3", *args
    )


@pytest.fixture(scope="module")
def project(engine, tmp_path_factory):
    if not engine.has_image(DEVEL):
        unavailable(f"{DEVEL} is missing: run tests/rigs/build-images.sh devel")
    containerize = install_wheel(tmp_path_factory.mktemp("wheel"))
    (flash_attn,) = load_target("fastchat").recipe("lora-7b").dependencies.compiled
    build_base(tmp_path_factory.mktemp("base"), BASE, flash_attn.partition("==")[2])
    build(containerize, tmp_path_factory.mktemp("image"))
    with tempfile.TemporaryDirectory() as home:  # pytest's own folders are closed to other users
        folder = Path(home) / "FastChat"
        lay_out_project(folder, tmp_path_factory.mktemp("downloads"))
        output_of("chown", "-R", str(UID), home)
        python_in_image(folder, "tiny_llama.py", "text.txt", "tiny-7b")
        output_of(
            *(containerize, "gen", "fastchat", "--profile", "dgx-a100", "--gpus", "2", "--recipe", "lora-7b"),
            *("--image", IMAGE, "--set", "model=tiny-7b", "--set", "data=chats.json"),
            *("--set", "config=zero2.json", "--set", "max_length=256", "--ulimit", *MEMLOCK, *CPU_VARIABLES),
            *("-o", "run.sh", "--", *CPU_ARGUMENTS),
            cwd=folder,
        )
        yield SimpleNamespace(folder=folder, containerize=containerize)


def test_it_trains_on_two_ranks_and_the_user_can_read_the_weights(project):
    folder = project.folder
    script, deleted = re.subn(r"(?m)^ *--gpus .*\n", "", (folder / "run.sh").read_text())
    assert deleted == 1
    shutil.copy(folder / "run.sh", folder / "finetune.sh").write_text(script)
    log = as_user(folder, "./finetune.sh")
    assert "dist_world_size=2" in log

    results = folder / "outputs" / "fastchat-lora-7b"
    state = json.loads(as_user(folder, "cat", results / "trainer_state.json"))
    assert state["global_step"] == 12  # 3 epochs of 16 samples, 2 on each of 2 ranks
    losses = [entry["loss"] for entry in state["log_history"] if "loss" in entry]
    assert min(losses) > 0  # it is 0 where every label is masked
    as_user(folder, "cp", "-r", results, "copy")
    # LoRA's B matrices start as zeros, so only training can have changed them.
    changed = (
        "w = torch.load('copy/adapter_model.bin'); print([bool(w[k].any()) for k in w if 'lora_B' in k])"
    )
    assert python_in_image(folder, "-c", f"import torch; {changed}").strip() == str([True] * 4)
    assert list((folder.parent / ".cache" / "torch_extensions").rglob("cpu_adam.so"))


def test_smoke_accepts_the_same_spec(project):
    command = (project.containerize, "smoke", "run.sh", "--cpu", "--pull", "never", "--format", "json")
    report = json.loads(output_of(*command, cwd=project.folder))
    assert (report["verdict"], report["backend"], report["world_size"]) == ("partial", "gloo", 2)
    assert {check["name"]: check["status"] for check in report["checks"]}["packages"] == "passed"
