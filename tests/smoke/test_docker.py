"""smoke on `docker run` specs, on a real engine."""

import subprocess

import pytest

from tests.rigs.daemon import TINY
from tests.smoke.support import TRAIN, derived_image, docker_run, smoke
from tests.support import CLI

pytestmark = pytest.mark.engine

NODE = "torchrun --nnodes=2 --node_rank={} --master_addr=first --master_port=1234 train.py"


def test_default_shm_fails_at_its_line_with_the_change(private, write):
    spec = write(
        "run.sh",
        "#!/bin/sh\n" + docker_run("--gpus all \\\n  --shm-size=32m \\\n "),
    )
    result = smoke(spec, "--cpu", env=private.env)
    assert result.failures == {"shm": "shm"}
    assert (result.checks["shm"]["path"], result.checks["shm"]["line"]) == (str(spec), 3)
    assert "--shm-size=8g" in result.checks["shm"]["help"]
    text = subprocess.run(
        [*CLI, "smoke", spec, "--cpu"], env=private.env, capture_output=True, text=True
    ).stdout
    assert f"--> {spec}:3" in text and text.splitlines()[-1].startswith("failed: 1 failed")


def test_without_torch_shm_and_sockets_are_still_checked(private):
    spec = docker_run("--gpus all --shm-size=8g -d -it --restart=always").replace(" --rm", "")
    result = smoke(spec, "--cpu", env=private.env)
    assert result.failures == {}
    assert [result.report[key] for key in ("version", "verdict", "backend", "world_size")] == [
        1,
        "partial",
        "sockets",
        2,
    ]
    assert {"shm", "rendezvous", "all-reduce"} <= set(result.having("passed"))
    assert {"gpus", "backend", "launcher"} <= set(result.having("unverified"))
    assert result.report["containers"][0]["shm_bytes"] == 8 << 30
    assert smoke(docker_run("--shm-size=1g"), "--cpu", "--strict", env=private.env).code == 1


@pytest.mark.parametrize(
    ("options", "args", "failures"),
    [
        ("--shm-size=1g --tmpfs /dev/shm:size=16m", (), {"shm": "shm"}),
        ("--shm-size=1g --ipc=none", (), {"shm": "shm"}),
        ("--shm-size=1g -v models:/dev/shm", (), {"shm": "shm"}),
        ("--shm-size=100m", ("--full",), {"shm": "shm"}),
        ("--shm-size=100m", (), {}),
        ("--ipc=host", ("--full",), {}),
        ("--shm-size=1g", ("--set", "workers=4", "--set", "batch_bytes=64m"), {"shm": "shm"}),
        ("--shm-size=250m", ("--set", "workers=2", "--set", "batch_bytes=16m"), {"shm": "shm"}),
        ("--shm-size=272m", ("--set", "workers=2", "--set", "batch_bytes=16m"), {}),
        ("--shm-size=2g -m 1g", ("--set", "workers=4", "--set", "batch_bytes=64m"), {"memory": "host-oom"}),
        ("--shm-size=1g -m 12m --memory-swap 12m", (), {"memory": "host-oom"}),
        ("--shm-size=1g -e NCCL_SOCKET_IFNAME=ens5", (), {"interface": "network"}),
        ("--shm-size=1g -e NCCL_SOCKET_IFNAME=^lo,docker --network host", (), {}),
        ("--shm-size=1Gi", (), {"start": "syntax"}),
    ],
)
def test_settings(private, options, args, failures):
    assert smoke(docker_run(f"--gpus all {options}"), "--cpu", *args, env=private.env).failures == failures


@pytest.mark.parametrize(
    ("command", "ranks"),
    [
        ("bash -c 'cd /w && export N=3 && torchrun --nproc_per_node $N t.py'", 3),
        ("deepspeed --num_gpus 3 t.py", 3),
        ("accelerate launch --num_processes 3 t.py", 3),
        ("mask_rcnn train -e spec.txt --gpus 3", 3),
        ("vllm serve model --tensor-parallel-size 3", 3),
        ("bash", 4),
        ("./train.sh", 4),
    ],
)
def test_every_kind_of_command_gets_its_ranks(private, command, ranks):
    result = smoke(docker_run("--gpus 4 --shm-size=2g -it", command), "--cpu", env=private.env)
    assert (result.failures, result.report["world_size"]) == ({}, ranks)


def test_a_server_is_not_held_to_a_dataloader(private):
    spec = docker_run("--gpus 2 --shm-size=2g", "vllm serve model --tensor-parallel-size 2")
    result = smoke(spec, "--cpu", env=private.env)
    assert "dataloader" not in result.checks and "DataLoader" not in result.checks["shm"]["detail"]


def test_a_mistake_in_what_a_rehearsal_leaves_out_still_fails(private):
    result = smoke(docker_run("--gpus device=0,1 --shm-size=1g"), "--cpu", env=private.env)
    assert list(result.failures) == ["spec"] and result.checks["spec"]["line"] == 1


def test_an_unexported_variable_fails(private):
    spec = docker_run("--shm-size=1g", f"bash -c 'NCCL_P2P_DISABLE=1; {TRAIN}'")
    assert smoke(spec, "--cpu", env=private.env).failures == {"env": "env"}


def test_what_only_the_target_can_give_is_unverified(private):
    options = (
        "--gpus all --shm-size=1g --device /dev/infiniband/uverbs0 --cpus 4096 --ulimit nofile=2000000000"
    )
    result = smoke(docker_run(f"{options} $UNSET_FLAGS"), "--cpu", env=private.env)
    assert result.failures == {}
    assert {"host-device", "host-cpus", "nofile"} <= set(result.having("unverified"))


def test_a_missing_gpu_fails_and_suggests_a_rehearsal(private):
    result = smoke(docker_run("--gpus all --shm-size=1g"), env=private.env)
    assert result.failures == {"gpus": "gpu-runtime"}
    assert "--cpu" in result.checks["gpus"]["help"]


def test_two_containers_meet_by_their_old_names(private):
    spec = "".join(
        docker_run(f"-d --name {name} --network train", NODE.format(rank))
        for rank, name in [(1, "second"), (0, "first")]
    )
    result = smoke(spec, "--cpu", env=private.env)
    assert result.failures == {}
    assert result.checks["rendezvous"]["detail"] == "2 ranks joined, in 2 containers"


def test_containers_on_the_hosts_network_meet_there(private):
    spec = "".join(docker_run("-d --network host", NODE.format(rank)) for rank in range(2))
    assert smoke(spec, "--cpu", env=private.env).checks["rendezvous"]["status"] == "passed"


def test_one_node_of_a_larger_job_is_rehearsed_alone(private):
    result = smoke(docker_run("--network host", NODE.format(1)), "--cpu", env=private.env)
    assert (result.failures, result.report["world_size"]) == ({}, 1)
    assert result.checks["nodes"]["status"] == "unverified"


def test_each_job_of_a_script_is_smoked(private):
    spec = (
        "docker run -d redis\n"
        + docker_run("--name good --gpus 2 --shm-size=8g")
        + docker_run("--name bad --gpus 2 --shm-size=8m")
    )
    checks = smoke(spec, "--cpu", env=private.env).report["checks"]
    assert {c["workload"]: c["status"] for c in checks if c["name"] == "shm"} == {
        "good": "passed",
        "bad": "failed",
    }
    assert smoke(spec, "--cpu", "--workload", "good", env=private.env).failures == {}


def test_the_users_script_data_and_containers_are_left_alone(private, write, tmp_path):
    write("data/json.py", "open('/tmp/imported', 'w'); raise SystemExit('the probe imported a user file')")
    options = "--name mine -p 80:80 --cidfile cid -v cache:/cache "
    options += "-v $PWD/data:/w -w /w -v $PWD/new:/new --tmpfs /w/scratch"
    spec = write("run.sh", f"touch ran\ndocker rm -f mine\n{docker_run(f'{options} --shm-size=1g')}")
    private.docker("run", "-d", "--name", "mine", TINY, "sleep", "300")
    try:
        before = sorted(tmp_path.rglob("*"))
        assert smoke(spec, "--cpu", env=private.env, cwd=tmp_path).failures == {}
        assert sorted(tmp_path.rglob("*")) == before
        assert private.docker("inspect", "-f", "{{.State.Running}}", "mine").stdout.strip() == "true"
    finally:
        private.docker("rm", "-f", "mine")


def test_read_only_root_and_nameless_user(private):
    result = smoke(docker_run("--shm-size=1g --read-only --user 4321:4321 --init"), "--cpu", env=private.env)
    assert result.failures == {}
    assert "TMPDIR" in result.checks["tmpdir"]["detail"] and "USER" in result.checks["user"]["detail"]


def test_an_images_own_entrypoint_is_read_but_not_run(private):
    image = derived_image(private, "own-entrypoint", 'ENTRYPOINT ["torchrun", "--nproc_per_node=3"]')
    result = smoke(docker_run("--shm-size=1g", "train.py", image), "--cpu", env=private.env)
    assert (result.failures, result.report["world_size"]) == ({}, 3)


def test_python_is_found_off_the_path_or_named(private):
    image = derived_image(
        private,
        "odd-python",
        "RUN mkdir -p /opt/py/bin && cp /usr/bin/python3 /opt/py/bin && rm /usr/bin/python3",
    )
    spec = docker_run("--shm-size=1g -e PYTHONHOME=/usr", image=image)
    assert smoke(spec, "--cpu", env=private.env).failures == {}
    assert smoke(spec, "--cpu", "--python", "/opt/py/bin/python3", env=private.env).failures == {}
    assert smoke(spec, "--cpu", "--python", "/no/python", env=private.env).code == 2


@pytest.mark.parametrize("options", ["", "--init"])
def test_an_image_without_python(private, options):
    image = derived_image(private, "no-python", "RUN rm /usr/bin/python3")
    result = smoke(docker_run(options, image=image), "--cpu", env=private.env)
    assert result.code == 2 and "has no Python" in result.stderr and "--python" in result.stderr


@pytest.mark.parametrize("args", [(), ("--pull", "never")])
def test_no_such_image(private, args):
    result = smoke(docker_run(image="localhost:1/absent"), "--cpu", *args, env=private.env)
    assert (result.code, result.stdout) == (2, "")
    assert "localhost:1/absent" in result.stderr and ("pulling" in result.stderr) == (not args)


def test_a_package_that_breaks_the_target_fails(private, write, tmp_path):
    write("transformers-4.40.0.dist-info/METADATA", "Name: transformers\nVersion: 4.40.0\n")
    options = (
        "--gpus 1 --shm-size=1g --label containerize.target=fastchat --label containerize.recipe=full-7b"
    )
    assert (
        smoke(docker_run(options, "bash"), "--cpu", env=private.env).having("unverified")["packages"]
        == "image"
    )
    result = smoke(
        docker_run(f"{options} -v {tmp_path}:/p -e PYTHONPATH=/p", "bash"), "--cpu", env=private.env
    )
    assert result.failures == {"packages": "image"}


def test_keep_leaves_the_container_until_its_command_removes_it(private):
    before = private.objects()
    look, remove = smoke(docker_run("--shm-size=1g --network n"), "--cpu", "--keep", env=private.env).report[
        "kept"
    ]
    smoke(docker_run("--shm-size=1g"), "--cpu", env=private.env)
    assert len(private.objects() - before) == 2
    assert "all-reduce" in subprocess.check_output(look, shell=True, env=private.env, text=True)
    subprocess.run(remove, shell=True, env=private.env, check=True)
