"""Real trainers and launchers from PyPI, on two CPU ranks, under the scripts that gen writes.

A script is run as written, but for three changes: it asks for no GPU, a local CPU image takes the place of
the official one, and its rendezvous has a port that is free on this machine.
"""

import contextlib
import json
import os
import re
import subprocess
import uuid
import warnings

import pytest

from containerize.api.gen import generate_spec
from containerize.catalog.targets import load_target
from tests.generate.support import MEMLOCK, free_port, write_profile
from tests.targets.tiny_model import output_weights, write_model
from tests.targets.trainer_image import build_on_torch

pytestmark = pytest.mark.engine

SAMPLES = 16
CONFIG = """\
model_name_or_path: tiny
output_dir: trained
use_cpu: true
bf16: false
per_device_train_batch_size: 2
dataloader_num_workers: 1
num_train_epochs: 1
learning_rate: 0.01
logging_steps: 1
report_to: none
"""
STEPS_ON_TWO_RANKS = SAMPLES // (2 * 2)  # one rank alone would take twice as many
ALL_REDUCE = """\
import sys, torch, torch.distributed as dist
dist.init_process_group("gloo")
total = torch.ones(1)
dist.all_reduce(total)
print(f"rank {dist.get_rank()} counts {int(total)} with {sys.argv[1:]}")
dist.destroy_process_group()
"""


def pinned_version(target):
    return load_target(target).image.rpartition(":")[2]


@pytest.fixture(scope="module")
def trl_image(torch_image, tmp_path_factory):
    version = pinned_version("trl")
    tag = f"containerize-test:trl-{version}"
    modules = ["trl.scripts.sft", "trl.cli", "trl.trainer.sft_trainer", "accelerate.commands.launch"]
    modules.append("transformers.models.llama.modeling_llama")
    build_on_torch(tmp_path_factory.mktemp("trl"), tag, [f"trl=={version}"], modules)
    return tag


@pytest.fixture(scope="module")
def llama_factory_image(torch_image, tmp_path_factory):
    version = pinned_version("llama-factory")
    tag = f"containerize-test:llamafactory-{version}"
    pins = [f"llamafactory=={version}", "torch==2.10.0", "torchvision==0.25.0", "torchaudio==2.10.0"]
    # PyPI's builds of these two need CUDA. Text needs neither, but LLaMA-Factory imports the second.
    without_cuda = [
        "python -m pip uninstall -y torchvision torchaudio",
        "touch /opt/conda/lib/python3.11/site-packages/torchaudio.py",
    ]
    build_on_torch(
        tmp_path_factory.mktemp("llama-factory"), tag, pins, ["llamafactory.train.tuner"], without_cuda
    )
    return tag


@pytest.fixture(scope="module")
def deepspeed_image(torch_image, tmp_path_factory):
    tag = "containerize-test:deepspeed-0.20.3"
    pins = ["--no-build-isolation", "deepspeed==0.20.3"]
    build_on_torch(tmp_path_factory.mktemp("deepspeed"), tag, pins, ["deepspeed.launcher.launch"])
    return tag


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_model(tmp_path / "tiny")
    (tmp_path / "data").mkdir()
    sample = {"text": "one two three four", "instruction": "count on", "input": "", "output": "one two three"}
    (tmp_path / "data" / "train.jsonl").write_text(f"{json.dumps(sample)}\n" * SAMPLES)
    (tmp_path / "all_reduce.py").write_text(ALL_REDUCE)
    return tmp_path


def wait_for_host(host, log):
    """On a busy machine, torch 2.10's gloo may deadlock after TRL's last line. The results are still checked.

    DDP's destructor holds the GIL while it joins gloo's threads, one of which needs the GIL to free a tensor.
    """
    for _ in range(20):
        was_done = "Model saved to" in log.read_text()
        with contextlib.suppress(subprocess.TimeoutExpired):
            assert host.wait(timeout=20) == 0, log.read_text()[-6000:]
            return
        if was_done:
            warnings.warn("the trainer finished, and did not exit", stacklevel=2)
            return
    pytest.fail(f"the job did not finish:\n{log.read_text()[-6000:]}")


def run_on_cpus(folder, local_image, target, *, nodes, **options):
    """The output of each host. Together they have two ranks."""
    profile = write_profile(folder, f"gpus: {2 // nodes} x L4\nram: 16 GiB\nfabric: {{interface: lo}}")
    env = {"HF_HUB_OFFLINE": "1", **options.pop("env", {})}
    mine = f"test.run={uuid.uuid4()}"
    spec = generate_spec(
        target, profile=profile, nodes=nodes, ulimits=MEMLOCK, env=env, labels=[mine], **options
    )
    assert {finding.rule for finding in spec.findings} <= {"network-interface"}  # both hosts are on loopback
    script, deleted = re.subn(r"(?m)^ *--gpus .*\n", "  --pull never\n", spec.text)
    assert deleted == 1
    script = script.replace(load_target(target).image, local_image).replace("29500", str(free_port()))
    (folder / "run.sh").write_text(script)
    variables = {**os.environ, "HF_HOME": str(folder / "hf"), "MASTER_ADDR": "127.0.0.1"}
    logs = [folder / f"host-{rank}.log" for rank in range(nodes)]
    hosts = []
    try:
        for rank, log in enumerate(logs):
            with log.open("w") as output:
                env = {**variables, "NODE_RANK": str(rank)}
                hosts.append(subprocess.Popen(["bash", "run.sh"], env=env, stdout=output, stderr=output))
        for host, log in zip(hosts, logs, strict=True):
            wait_for_host(host, log)
    finally:
        left = subprocess.check_output(["docker", "ps", "-q", "--filter", f"label={mine}"], text=True).split()
        if left:
            subprocess.run(["docker", "rm", "-f", *left], capture_output=True)
        for host in hosts:
            host.wait()
    return [log.read_text() for log in logs]


def check_trained(folder, state):
    assert json.loads(state.read_text())["global_step"] == STEPS_ON_TWO_RANKS
    before = output_weights(folder / "tiny")
    after = output_weights(folder / "trained")
    assert 0.001 < max(abs(old - new) for old, new in zip(before, after, strict=True)) < 0.1


@pytest.mark.parametrize(
    ("nodes", "own_image"),
    [
        (2, False),
        pytest.param(1, False, marks=pytest.mark.slow),
        pytest.param(2, True, marks=pytest.mark.slow),
    ],
    ids=["two-containers", "one-container", "with-accelerates-options"],
)
def test_trl_trains(nodes, own_image, trl_image, project):
    (project / "sft.yaml").write_text(f"{CONFIG}dataset_name: data\nmax_length: 16\n")
    image = trl_image if own_image else None
    run_on_cpus(project, trl_image, "trl", nodes=nodes, image=image, args=["sft.yaml"])
    check_trained(project, project / "trained" / f"checkpoint-{STEPS_ON_TWO_RANKS}" / "trainer_state.json")


@pytest.mark.slow
@pytest.mark.parametrize("nodes", [1, 2])
def test_llama_factory_trains(nodes, llama_factory_image, project):
    (project / "data" / "dataset_info.json").write_text(
        json.dumps({"counting": {"file_name": "train.jsonl"}})
    )
    own = "stage: sft\ndo_train: true\nfinetuning_type: full\ndataset: counting\ntemplate: default\n"
    (project / "train.yaml").write_text(CONFIG + own)
    run_on_cpus(project, llama_factory_image, "llama-factory", nodes=nodes, args=["cutoff_len=32"])
    check_trained(project, project / "trained" / "trainer_state.json")


def check_joined(logs, arguments):
    for rank, log in enumerate(logs):
        assert f"rank {rank} counts 2 with {arguments}" in log


@pytest.mark.slow
def test_accelerate_joins_two_hosts(trl_image, project):
    command = ["accelerate", "launch", "--num_processes", "1", "all_reduce.py", "--epochs", "3"]
    check_joined(run_on_cpus(project, trl_image, "ddp", nodes=2, args=command), ["--epochs", "3"])


@pytest.mark.slow
def test_deepspeed_joins_two_hosts_and_passes_the_local_rank(deepspeed_image, project):
    command = ["deepspeed", "--num_gpus", "1", "all_reduce.py", "--epochs", "3"]
    logs = run_on_cpus(project, deepspeed_image, "ddp", nodes=2, args=command, env={"DS_ACCELERATOR": "cpu"})
    check_joined(logs, ["--local_rank=0", "--epochs", "3"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    ["", "--nnodes $NNODES --node_rank $NODE_RANK --master_addr $MASTER_ADDR --master_port $MASTER_PORT"],
    ids=["bare", "reads-the-variables"],
)
def test_a_users_script_joins_two_hosts(options, torch_image, project):
    (project / "train.sh").write_text(f"set -eu\ntorchrun {options} all_reduce.py\n")
    check_joined(run_on_cpus(project, torch_image, "ddp", nodes=2, args=["bash", "train.sh"]), [])
