"""Settings that look like a fault and are meant, each beside the fault that it resembles."""

import json

import pytest

from tests.resolve.projects import mounted, said

SHM = ["warning shm-too-small"]
NO_GPU = ["warning no-gpu"]
RANKS = "torch.distributed.init_process_group('nccl')"
MPI_JOB = """\
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata: {name: a}
spec:
  slotsPerWorker: 4
  mpiReplicaSpecs:
    Launcher:
      template: {spec: {containers: [{name: l, image: a/b, command: [mpirun, python, train.py]}]}}
    Worker:
      template:
        spec:
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
          containers:
          - {name: job, image: a/b, resources: {limits: {nvidia.com/gpu: 4}}, volumeMounts: MOUNTS}
          - {name: metrics, image: a/metrics}
"""
EXAMPLE = """\
```yaml
services:
  a:
    image: a/b
    runtime: nvidia
    ipc: host
    {}
```
"""


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", NO_GPU),
        ("--gpus 0", NO_GPU),
        ("--gpus device=none", []),
        ("--runtime=runc", []),
        ("--runtime nvidia -e NVIDIA_VISIBLE_DEVICES=void", []),
    ],
)
def test_a_container_may_decline_the_gpus(tmp_path, options, expected):
    script = f"docker run {options} --ipc=host nvcr.io/nvidia/pytorch:24.01-py3 python train.py"
    assert said(tmp_path, {"run.sh": script}) == expected


def test_a_launcher_still_needs_the_gpus_that_are_declined(tmp_path):
    script = mounted("torchrun --nproc_per_node 2 train.py", "--gpus device=none --ipc=host")
    assert said(tmp_path, {"run.sh": script, "train.py": RANKS}) == NO_GPU


@pytest.mark.parametrize(("mounts", "count"), [("[{name: shm, mountPath: /dev/shm}]", 0), ("[]", 1)])
def test_an_mpi_workers_sidecar_has_no_ranks(tmp_path, mounts, count):
    found = said(tmp_path, {"job.yaml": MPI_JOB.replace("MOUNTS", mounts)})
    assert [finding.split()[1] for finding in found] == ["shm-not-mounted"] * count


@pytest.mark.parametrize(("more", "severity"), [("", "warning"), ("-e NCCL_SOCKET_IFNAME=eth0", "note")])
def test_a_misspelt_variable_does_no_harm_beside_the_right_one(tmp_path, more, severity):
    script = f"docker run --gpus 1 --ipc=host -e NCCL_SOCKET_IFNAM=eth0 {more} a/b"
    assert said(tmp_path, {"run.sh": script}) == [f"{severity} env-misspelt"]


@pytest.mark.parametrize(
    ("volume", "expected"), [("{clips path}:/clips", []), ("{data}/a:/a", []), ("{a: b", ["syntax-error"])]
)
def test_braces_in_an_example_are_for_the_reader_to_replace(tmp_path, volume, expected):
    found = said(tmp_path, {"README.md": EXAMPLE.format(f"volumes:\n    - {volume}")})
    assert [finding.split()[1] for finding in found] == expected


@pytest.mark.parametrize(("folder", "severity"), [("docs", "error"), ("docs/proposals", "warning")])
def test_a_design_proposal_gets_no_error(tmp_path, folder, severity):
    page = EXAMPLE.format("restart: sometimes")
    assert said(tmp_path, {f"{folder}/a.md": page}) == [f"{severity} invalid-value"]


@pytest.mark.parametrize(("source", "output", "expected"), [(RANKS, "", SHM), ("", RANKS, [])])
def test_what_a_notebook_printed_is_not_its_code(tmp_path, source, output, expected):
    cell = {"cell_type": "code", "outputs": [{"text": [output]}], "source": [source]}
    files = {
        "README.md": f"```sh\n{mounted('bash', '-it --gpus all')}```",
        "demo.ipynb": json.dumps({"cells": [cell]}, indent=1),
    }
    assert said(tmp_path, files) == expected


@pytest.mark.parametrize(("subcommand", "expected"), [("worker", SHM), ("web", [])])
def test_another_subcommand_is_another_job(tmp_path, subcommand, expected):
    run = "docker run --gpus 1 {} a/b tool start {}\n"
    script = run.format("--ipc=host", "worker") + run.format("", subcommand)
    assert said(tmp_path, {"run.sh": script, "a.py": "import torch"}) == expected


@pytest.mark.parametrize(
    ("value", "expected"), [("''", []), ("all", ["warning nvidia-visible-devices-in-pod"])]
)
def test_a_template_may_hide_the_gpus_in_a_branch(tmp_path, value, expected):
    pod = f"""
        apiVersion: v1
        kind: Pod
        metadata: {{name: a}}
        spec:
          containers:
          - name: a
            image: a/b
            resources: {{limits: {{nvidia.com/gpu: 1}}}}
            env:
            {{% if not gpus %}}
            - {{name: NVIDIA_VISIBLE_DEVICES, value: {value}}}
            {{% endif %}}
    """
    assert said(tmp_path, {"pod.yaml.template": pod}) == expected
