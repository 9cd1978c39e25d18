"""What the machine of a CI job means for its containers."""

import pytest

from tests.resolve.projects import TORCH, inspected, said

REFUSED = ["error invalid-value"]
RUN = f"docker run {{}} --gpus all --ipc=host {TORCH} python -V"
WORKFLOW = ".github/workflows/ci.yml"


def workflow(step, runner="self-hosted"):
    return {WORKFLOW: f"jobs:\n  check:\n    runs-on: {runner}\n    steps:\n      - run: {step}\n"}


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (RUN.format("-it"), REFUSED),
        (RUN.format("--tty --interactive"), REFUSED),
        (RUN.format("-t"), []),
        (RUN.format("-i"), []),
        (RUN.format("-dit"), []),
        (RUN.format("-it").replace("docker", "podman"), []),
        ("ssh -tt host " + RUN.format("-it"), []),
        ("test -t 1 && TTY=-it; " + RUN.format("$TTY"), []),
        ("docker run -it alpine true", []),
    ],
)
def test_a_step_has_no_terminal(tmp_path, step, expected):
    assert said(tmp_path, workflow(step)) == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("azure-pipelines.yml", "pool: big\nsteps:\n  - bash: {}\n", REFUSED),
        (".gitlab-ci.yml", "check:\n  script:\n    - {}\n", REFUSED),
        ("Jenkinsfile", "sh '{}'\n", ["warning invalid-value"]),
        (".circleci/config.yml", "jobs:\n  check:\n    steps:\n      - run: {}\n", []),
        ("run.sh", "{}\n", []),
    ],
)
def test_which_systems_have_no_terminal(tmp_path, name, text, expected):
    assert said(tmp_path, {name: text.format(RUN.format("-it"))}) == expected


@pytest.mark.parametrize(
    ("runner", "count"),
    [
        ("linux.g5.4xlarge.nvidia.gpu", 1),
        ("{group: aws-g4dn-2xlarge}", 1),
        ("[self-hosted, single-gpu]", 1),
        ("linux.g5.12xlarge.nvidia.gpu", "all"),
        ("linux.g5.48xlarge.nvidia.gpu", "all"),
        ("self-hosted", "all"),
    ],
)
def test_all_gpus_of_a_runner_that_has_one(tmp_path, runner, count):
    assert inspected(tmp_path, workflow(RUN.format(""), runner), WORKFLOW).gpus.number == count


LAUNCH = RUN.format("")


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (LAUNCH, ["warning no-gpu"]),
        (f"ssh box {LAUNCH}", []),
        (f'gcloud compute ssh box --command "{LAUNCH}"', []),
        (LAUNCH.replace("docker", "docker --context box"), []),
        (f"DOCKER_HOST=tcp://box {LAUNCH}", []),
        (f"if nvidia-smi; then {LAUNCH}; fi", []),
        (f"{LAUNCH} || docker run alpine", []),
    ],
)
def test_a_hosted_runner_has_no_gpu_for_what_certainly_starts_on_it(tmp_path, step, expected):
    assert said(tmp_path, workflow(step, "ubuntu-latest")) == expected


@pytest.mark.parametrize("action", ["appleboy/ssh-action@v1", "actions/github-script@v7"])
def test_a_script_that_the_runners_shell_does_not_run(tmp_path, action):
    step = f"{{uses: {action}, with: {{script: {RUN.format('-it')}}}}}"
    assert said(tmp_path, {WORKFLOW: f"jobs:\n  a:\n    runs-on: ubuntu-latest\n    steps: [{step}]\n"}) == []


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("runs-on: big", ["warning shm-too-small"]),
        ("runs-on: big\n    if: ${{ false }}", []),
        ("runs-on: big\n    if: github.event.draft == false", ["warning shm-too-small"]),
        ("runs-on: fleet-g6exl", []),
        ("runs-on: fleet-g6e12xl", ["warning shm-too-small"]),
    ],
)
def test_no_ranks_are_guessed_for_a_job_that_is_off_or_has_one_gpu(tmp_path, settings, expected):
    step = f"docker run --gpus all {TORCH} torchrun --nproc_per_node=gpu train.py"
    text = f"jobs:\n  check:\n    {settings}\n    steps:\n      - run: {step}\n"
    assert said(tmp_path, {WORKFLOW: text}) == expected
