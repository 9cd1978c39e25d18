"""Random `docker run` options, as we read them and as the real engine does."""

import json
import random
import shlex

import pytest

from containerize.api.validate import inspect_spec, validate_paths

pytestmark = pytest.mark.engine

CHOICES = {
    "--shm-size": ["1g", "512M", "1.5g", "2GB", "1GiB", "4096", "0", "1e9", "1Gi", "1,5g"],
    "--ipc": ["host", "private", "shareable", "none"],
    "--gpus": [
        "all",
        "2",
        "0",
        "0,1",
        "device=1",
        "device=1,0",
        '"device=0,2"',
        "device=0:1",
        "count=3",
        "none",
    ],
    "--memory": ["1g", "768m", "2G", "1Gi"],
    "--env": ["A=1", "A=x y", "B=", "C=a=b", "D=$é'\""],
    "--ulimit": ["memlock=-1", "stack=67108864", "nofile=1024:4096", "memlock=unlimited", "nofile=9:8"],
    "--label": ["a=b"],
    "--workdir": ["/tmp"],
}
SHORT = {"--memory": "-m", "--env": "-e", "--label": "-l", "--workdir": "-w"}
REFUSALS = {"invalid-value", "shm-bad-size", "gpus-quoting"}


def random_options(rng):
    words = rng.sample(["-it", "--init", "--rm=false", "-P"], rng.randint(0, 2))
    for name in rng.choices(list(CHOICES), k=rng.randint(1, 6)):
        if name in ("--gpus", "--memory", "--shm-size", "--ulimit") and any(name in word for word in words):
            continue
        value, short = rng.choice(CHOICES[name]), SHORT.get(name, name)
        short = name if name == "--memory" and rng.random() < 0.5 else short
        words += rng.choice([[name, value], [f"{name}={value}"], [short, value]])
    return words


@pytest.mark.parametrize("seed", range(60))
def test_inspect_agrees_with_docker_create(seed, engine, tiny_image, tmp_path):
    rng = random.Random(seed)
    arguments = [*random_options(rng), tiny_image, "torchrun", *rng.sample(["--shm-size=9g", "a b", "-e"], 2)]
    script = tmp_path / "run.sh"
    script.write_text(shlex.join(["docker", "run", *arguments]))
    created = engine.docker("create", *arguments, check=False)
    if created.returncode:
        errors = {finding.rule for finding in validate_paths(script).findings if finding.severity == "error"}
        assert errors & REFUSALS, created.stderr
        return
    try:
        (real,) = json.loads(engine.docker("inspect", created.stdout.strip()).stdout)
    finally:
        engine.docker("rm", created.stdout.strip())
    (ours,) = inspect_spec(script)
    host, config = real["HostConfig"], real["Config"]
    request = (host["DeviceRequests"] or [{"Count": 0, "DeviceIDs": None}])[-1]
    devices = tuple(request["DeviceIDs"] or ())
    assert ours.gpus[:2] == (len(devices) or {-1: "all"}.get(request["Count"], request["Count"]), devices)
    assert ours.ipc == host["IpcMode"].replace("shareable", "private")
    assert ours.shm_bytes == (host["ShmSize"] if ours.ipc == "private" else None)
    assert ours.memory_bytes == (host["Memory"] or None)
    assert ours.ulimits == {limit["Name"]: limit["Soft"] for limit in host["Ulimits"] or ()}
    assert list(ours.command) == config["Cmd"]
    assert ours.env == dict(entry.split("=", 1) for entry in config["Env"] if not entry.startswith("PATH="))


def test_an_existing_container_is_checked(engine, tiny_image):
    options = ["--gpus", '"device=2,3"', "-e", "HF_TOKEN=very-secret", "--ulimit", "nofile=128"]
    made = engine.docker(
        "create", *options, tiny_image, "torchrun", "--nproc_per_node=4", "t.py"
    ).stdout.strip()
    try:
        report = validate_paths(containers=[made])
    finally:
        engine.docker("rm", made)
    assert {finding.rule for finding in report.findings} == {
        "shm-too-small",
        "too-few-gpus",
        "open-files-too-low",
    }
    assert not any(f.fixable or "very-secret" in f.labels[0].span.source.text for f in report.findings)


def random_image(rng):
    parts = rng.choices(
        ["a", "b1", "Cd", "e.f", "g-", "h+i", "j_k", "l--m"], weights=[6, 6, 1, 2, 1, 1, 2, 1], k=4
    )
    marks = rng.choices("/:", weights=[3, 1], k=3)
    return "localhost/" + "".join(part + mark for part, mark in zip(parts, [*marks, ""], strict=True))


@pytest.mark.parametrize("seed", range(40))
def test_an_images_name_is_refused_where_docker_refuses_it(seed, engine, tmp_path):
    image = random_image(random.Random(seed))
    script = tmp_path / "run.sh"
    script.write_text(f"docker run --gpus 1 --ipc=host {image}")
    said = engine.docker("create", "--pull=never", image, check=False).stderr
    rules = [finding.rule for finding in validate_paths(script).findings]
    assert rules == (["invalid-value"] if "invalid reference format" in said else []), said


@pytest.mark.parametrize("options", ["--rm -it", "-it --rm", "--init --ipc=host", "", "--init", "-it"])
def test_a_quoted_variable_is_refused_where_docker_refuses_it(options, engine, tiny_image, tmp_path):
    script = tmp_path / "run.sh"
    script.write_text(f'MORE="{options}"\ndocker run --gpus all "$MORE" {tiny_image} true\n')
    created = engine.docker("create", "--pull", "never", options, tiny_image, "true", check=False)
    if not created.returncode:
        engine.docker("rm", created.stdout.strip())
    refusals = [finding for finding in validate_paths(script).findings if "refused" in finding.message]
    assert bool(refusals) == bool(created.returncode), created.stderr
