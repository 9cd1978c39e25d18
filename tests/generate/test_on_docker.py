"""Generated scripts and Compose files, on the real tools."""

import os
import pty
import shutil
import signal
import subprocess

import pytest

from containerize.api.gen import generate_spec
from tests.generate.support import MEMLOCK, every_spec, hostile_job
from tests.rigs.daemon import wait_for
from tests.support import unavailable

pytestmark = pytest.mark.engine

# Four ranks that each write 32 MiB to /dev/shm, as NCCL does when it connects them.
FILLS_SHM = """
import mmap, tempfile, torch.distributed as dist
dist.init_process_group("gloo")
file = tempfile.TemporaryFile(dir="/dev/shm")
file.truncate(32 << 20)
mmap.mmap(file.fileno(), 0).write(bytes(32 << 20))
dist.barrier()
print("finished\\n", end="")
dist.destroy_process_group()
"""
# Stands where torchrun would be in an image without it, to time how each container ends.
FAKE_TORCHRUN = """#!/bin/sh
case "$*" in *--node_rank=1*) eval "$RANK_1" ;; *) eval "$RANK_0" ;; esac
"""
VARIANTS = (
    {"profile": "p5.48xlarge", "nodes": 4},
    {"profile": "nd96asr-v4", "nodes": 2, "user": "host"},
    {"profile": "dgx-a100", "shell": True, "ulimits": ["nofile=1024:4096"], "volumes": ["scratch:/scratch"]},
    {"profile": "dgx-a100", "mig": "1g.10gb:7", "args": ["train.py", "--layers", "1,2"]},
)


def save(folder, specs, suffix):
    paths = []
    for number, spec in enumerate(specs):
        paths.append(folder / f"{number}{suffix}")
        paths[-1].write_text(spec.text)
    return paths


def variants(format):
    return [generate_spec(format=format, name=f"variant{n}", **options) for n, options in enumerate(VARIANTS)]


def start(spec, folder, engine, *args, **variables):
    (folder / "run.sh").write_text(spec.text)
    env = {**engine.env, "HOME": str(folder), "HF_HOME": str(folder / "hf"), **variables}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(
        ["bash", "run.sh", *args], cwd=folder, env=env, text=True, start_new_session=True, **pipes
    )


def finish(process):
    output, _ = process.communicate(timeout=240)
    return process.returncode, output


def two_slices(folder, image, format="docker"):
    (folder / "torchrun").write_text(FAKE_TORCHRUN)
    (folder / "torchrun").chmod(0o755)
    options = {"volumes": ["./torchrun:/usr/bin/torchrun"], "env": {"RANK_0": None, "RANK_1": None}}
    return generate_spec(profile="dgx-mig", format=format, image=image, ulimits=MEMLOCK, **options)


def test_every_script_passes_shellcheck(tmp_path):
    if not shutil.which("shellcheck"):
        unavailable("shellcheck is missing")
    options, _ = hostile_job(tmp_path / "in")
    specs = [*every_spec("docker"), *variants("docker"), *every_spec("slurm")]
    specs += [
        generate_spec(profile="g6.12xlarge", format=format, **options) for format in ("docker", "slurm")
    ]
    specs += [generate_spec(profile="dgx-mig", nodes=2)]
    specs += [
        generate_spec("llava", profile="p5.48xlarge", nodes=2, runtime=name) for name in ("pyxis", "none")
    ]
    done = subprocess.run(["shellcheck", *save(tmp_path, specs, ".sh")], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("which", ["compose", "old_compose"])
def test_every_compose_file_loads(which, request, tmp_path, monkeypatch):
    monkeypatch.setenv("NODE_RANK", "0")
    monkeypatch.setenv("MASTER_ADDR", "192.0.2.1")
    paths = save(tmp_path, [*every_spec("compose"), *variants("compose")], ".yaml")
    files = [word for path in paths for word in ("-f", path)]  # each is checked, and no two share a service
    done = subprocess.run(
        [*request.getfixturevalue(which), *files, "config", "--services"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert len(done.stdout.split()) > len(paths)


def test_each_container_gets_its_own_slice(gpu_engine, tiny_image, tmp_path):
    gpu_engine.take_grants()
    before = gpu_engine.objects()
    code, output = finish(
        start(two_slices(tmp_path, tiny_image), tmp_path, gpu_engine, RANK_0="sleep 1", RANK_1=":")
    )
    assert code == 0, output
    assert sorted(gpu_engine.take_grants()) == ["0:0", "0:1"]
    assert gpu_engine.objects() == before


def test_the_display_gpu_is_skipped(gpu_engine, tiny_image, tmp_path):
    gpu_engine.take_grants()
    spec = generate_spec(profile="dgx-station-a100", image=tiny_image, ulimits=MEMLOCK, args=["true"])
    assert finish(start(spec, tmp_path, gpu_engine)) == (0, "")
    assert gpu_engine.take_grants() == ["0,1,2,4"]


def test_one_failure_ends_every_container(gpu_engine, tiny_image, tmp_path):
    before = gpu_engine.objects()
    script = start(
        two_slices(tmp_path, tiny_image), tmp_path, gpu_engine, RANK_0="sleep 600", RANK_1="exit 7"
    )
    assert finish(script)[0] == 7
    assert gpu_engine.objects() == before


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupt_cleans_up_and_a_second_run_touches_nothing(
    number, code, gpu_engine, tiny_image, tmp_path
):
    before = gpu_engine.objects()
    spec, stubborn = two_slices(tmp_path, tiny_image), "trap '' INT TERM; sleep 600"
    script = start(spec, tmp_path, gpu_engine, RANK_0=stubborn, RANK_1=stubborn)
    running = wait_for(lambda: len(ids := gpu_engine.docker("ps", "-q").stdout.split()) == 2 and ids, "both")
    (tmp_path / "again").mkdir()
    assert finish(start(spec, tmp_path / "again", gpu_engine))[0] != 0
    assert gpu_engine.docker("ps", "-q").stdout.split() == running
    (os.killpg if number == signal.SIGINT else os.kill)(script.pid, number)  # Ctrl-C reaches the whole group
    assert finish(script)[0] == code
    assert gpu_engine.objects() == before


def test_the_shell_opens_with_and_without_a_terminal(gpu_engine, tiny_image, tmp_path):
    spec = generate_spec("llava", profile="g6.12xlarge", image=tiny_image, ulimits=MEMLOCK, shell=True)
    code, output = finish(start(spec, tmp_path, gpu_engine, "-c", "[ -t 0 ] || exit 5"))
    assert code == 5
    assert "To train: deepspeed --num_gpus 4 llava/train/train_mem.py" in output
    _, terminal = pty.openpty()
    env = {**gpu_engine.env, "HF_HOME": str(tmp_path / "hf")}
    command = ["bash", "run.sh", "-c", "[ -t 0 ] && exit 6"]
    assert (
        subprocess.run(command, cwd=tmp_path, env=env, stdin=terminal, stdout=terminal, timeout=60).returncode
        == 6
    )


def test_hostile_values_reach_a_docker_container(gpu_engine, tiny_image, tmp_path):
    options, check = hostile_job(tmp_path / "in")
    spec = generate_spec(profile="g6.12xlarge", image=tiny_image, ulimits=MEMLOCK, **options)
    here = tmp_path / "work, $here"
    here.mkdir()
    code, output = finish(start(spec, here, gpu_engine))
    assert code == 0, output
    check(output)


@pytest.mark.parametrize("which", ["compose", "old_compose"])
def test_hostile_values_reach_a_compose_service(which, request, gpu_engine, tiny_image, tmp_path):
    options, check = hostile_job(tmp_path / "in")
    spec = generate_spec(
        profile="dgx-station-a100", format="compose", image=tiny_image, ulimits=MEMLOCK, **options
    )
    (tmp_path / "compose.yaml").write_text(spec.text)
    compose = request.getfixturevalue(which)
    how = {"cwd": tmp_path, "env": {**gpu_engine.env, "PWD": str(tmp_path), "HF_HOME": str(tmp_path / "hf")}}
    gpu_engine.take_grants()
    done = subprocess.run(
        [*compose, "run", "--rm", "-T", "ddp"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        **how,
    )
    subprocess.run([*compose, "down"], capture_output=True, check=True, **how)
    assert done.returncode == 0, done.stderr
    check(done.stdout)
    assert gpu_engine.take_grants() == ["0,1,2,4"]


def test_the_job_that_dies_of_sigbus_runs_to_the_end(gpu_engine, torch_image, tmp_path):
    (tmp_path / "train.py").write_text(FILLS_SHM)
    image = gpu_engine.load(torch_image)
    launch = ("torchrun", "--nproc_per_node=4", "--master_addr=127.0.0.1", "/work/train.py")
    bare = gpu_engine.docker("run", "--rm", "-v", f"{tmp_path}:/work", image, *launch, check=False)
    assert "exitcode: -7" in bare.stderr
    spec = generate_spec(profile="dgx-a100", gpus=4, image=image, ulimits=MEMLOCK, args=["train.py"])
    assert "--ipc=host" not in spec.text
    code, output = finish(start(spec, tmp_path, gpu_engine))
    assert (code, output.count("finished")) == (0, 4), output


def test_two_slices_all_reduce(gpu_engine, torch_image, tmp_path):
    spec = generate_spec(
        profile="dgx-mig", image=gpu_engine.load(torch_image), ulimits=MEMLOCK, user="1234:1234"
    )
    code, output = finish(start(spec, tmp_path, gpu_engine))
    assert (code, output.count("all-reduce gave 2")) == (0, 2), output


def test_a_script_for_two_hosts_asks_for_the_rank(gpu_engine, tiny_image, tmp_path):
    """tests/project/test_docs_on_engines.py runs one on both."""
    spec = generate_spec(profile="g6.12xlarge", nodes=2, image=tiny_image, ulimits=MEMLOCK)
    code, output = finish(start(spec, tmp_path, gpu_engine))
    assert code != 0
    assert "NODE_RANK: the rank of this host" in output


def test_compose_gives_each_slice_a_service_and_reports_a_failure(compose, gpu_engine, tiny_image, tmp_path):
    (tmp_path / "compose.yaml").write_text(two_slices(tmp_path, tiny_image, "compose").text)
    variables = {"HF_HOME": str(tmp_path / "hf"), "RANK_0": "sleep 600", "RANK_1": "sleep 1; exit 7"}
    how = {"cwd": tmp_path, "env": {**gpu_engine.env, **variables}, "capture_output": True, "timeout": 120}
    gpu_engine.take_grants()
    done = subprocess.run([*compose, "up", "--abort-on-container-failure", "--timeout", "1"], **how)
    subprocess.run([*compose, "down"], check=True, **how)
    assert done.returncode == 7
    assert sorted(gpu_engine.take_grants()) == ["0:0", "0:1"]
