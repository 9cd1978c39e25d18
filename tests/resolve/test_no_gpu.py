"""When a container that is granted no GPU was meant to have one."""

import pytest

from containerize.api.validate import validate_paths
from tests.resolve.projects import TORCH, said, write

NO_GPU = ["warning no-gpu"]
REFUSED = ["error gpu-request-invalid"]
NGC = "nvcr.io/nvidia/pytorch:24.05-py3"
POD = """
    apiVersion: apps/v1
    kind: {kind}
    metadata: {{name: kelp}}
    spec:
      template:
        spec:
          nodeSelector: {{{selector}}}
          containers:
            - {{name: app, image: "{image}"}}
            {more}
"""
JOB = """
    jobs:
      check:
        runs-on: {runner}
        container: {image}
        steps:
          - run: {step}
"""


def service(settings):
    return f"services:\n  app:\n    {settings}\n"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("-e MODEL_DEVICE=cuda a/b", NO_GPU),
        ("-e USE_GPU=false a/b", []),
        ("a/b python fit.py --use_cuda", NO_GPU),
        ("a/b python tools/build.py --use_cuda", []),
        ("-p 80:80 a/b:gpu", NO_GPU),
        ("-p 80:80 --device /dev/dri a/b:gpu", []),
        ("--gpus ${GPU_ID:-0} a/b", NO_GPU),
        ("--gpus ${GPU_COUNT:-0} a/b", []),
        ("-e NVIDIA_VISIBLE_DEVICES=all a/b", NO_GPU),
        ("-e NVIDIA_API_KEY=k a/b", []),
        (f"-e CUDA_VISIBLE_DEVICES=0 {TORCH} ./kelp", NO_GPU),
        ("-e CUDA_VISIBLE_DEVICES=0 a/b ./kelp", []),
        ("a/b kelp --device cuda:0", NO_GPU),
        ("a/b --n-gpu-layers 40", NO_GPU),
        ("a/b --n-gpu-layers 0", []),
        ("a/b ./gpu_burn", NO_GPU),
        ("-it example.com/gpu-images/python bash", NO_GPU),
        (f"-it {NGC}", NO_GPU),
        (f"-it -e DEVICE=cpu {NGC}", []),
        (f"{NGC} python predict.py", NO_GPU),
        (f"{NGC} python predict.py --help", []),
        (f"{NGC} python export_onnx.py", []),
        ("-it a/kelp:manylinux2014-cuda12.4", []),
        ("-it a/kelp-build:cuda12.4", []),
        ("-it nvidia/cuda:12.4.1-devel-ubuntu22.04", []),
        ("-it nvcr.io/nvidia/tritonserver:24.05-py3-sdk", []),
        ("--ipc=host --ulimit memlock=-1 --ulimit stack=67108864 -it a/nvidia-kelp", NO_GPU),
        ("--runtime=nvidia python:3.12 python app.py", NO_GPU),
        ("--runtime=nvidia -e NVIDIA_VISIBLE_DEVICES=0 python:3.12 python app.py", []),
        ("--runtime=nvidia a/b", []),
        ("--runtime=nvidia --gpus 1 ubuntu nvidia-smi", []),
    ],
)
def test_what_a_command_shows(tmp_path, command, expected):
    assert said(tmp_path, {"run.sh": f"docker run {command}"}) == expected


@pytest.mark.parametrize(
    ("dockerfile", "expected"),
    [
        (f"FROM {TORCH}", NO_GPU),
        (f"ARG BASE={NGC}\nFROM $BASE", NO_GPU),
        ("FROM python\nRUN pip install onnxruntime-gpu", []),
        ("FROM nvcr.io/nvidia/base/ubuntu:22.04", []),
    ],
)
def test_a_development_container_on_the_projects_image(tmp_path, dockerfile, expected):
    compose = service("build: .\n    command: sh -c 'while sleep 1000; do :; done'")
    assert said(tmp_path, {"compose.yaml": compose, "Dockerfile": dockerfile}) == expected


@pytest.mark.parametrize(("base", "expected"), [("a/base", NO_GPU), ("python", [])])
def test_training_with_more_shared_memory(tmp_path, base, expected):
    script = "docker run --shm-size 8g kelp python train.py"
    assert said(tmp_path, {"run.sh": script, "Dockerfile": f"FROM {base}"}) == expected


@pytest.mark.parametrize(
    ("name", "comment", "expected"),
    [
        ("compose.gpu.yaml", "", NO_GPU),
        ("nvidia/compose.yaml", "", NO_GPU),
        ("compose.yaml", "", []),
        ("compose.gpu.yaml", "# runtime: nvidia", []),
    ],
)
def test_a_server_for_either_in_a_file_that_is_named_for_gpus(tmp_path, name, comment, expected):
    assert said(tmp_path, {name: service(f"image: ollama/ollama\n    {comment}")}) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("Start it:", "", NO_GPU),
        ("If you don't have a GPU:", "", []),
        ("Start it:", "Add `--gpus all` if you can.", []),
        ("Make nvidia the default runtime, and start it:", "", []),
        ("Start it:", "Or `docker compose up app-cpu`, on a CPU.", NO_GPU),
        ("Start it:", "```sh\ndocker run --gpus 1 a/kelp:gpu\n```", []),
        ("With GPU support:", "```sh\ndocker run --gpus 1 a/kelp:gpu\n```", NO_GPU),
        ("On a CPU:\n```sh\ndocker run a/kelp\n```\nOn a GPU:", "", NO_GPU),
    ],
)
def test_what_a_page_says_around_a_command(tmp_path, before, after, expected):
    page = f"{before}\n```sh\ndocker run -p 80:80 a/kelp:gpu\n```\n{after}\n"
    assert said(tmp_path, {"README.md": page}) == expected


@pytest.mark.parametrize(
    ("runner", "image", "step", "expected"),
    [
        ("self-hosted", NGC, "pytest", NO_GPU),
        ("ubuntu-latest", NGC, "pytest", []),
        ("self-hosted", NGC, "make wheel", []),
        ("[self-hosted, h100]", NGC, "pytest", NO_GPU),
        ("linux-gpu-l4", "nvidia/cuda:12.4.1-devel-ubuntu22.04", "nvidia-smi", []),
        ("self-hosted", "nvidia/cuda:12.4.1-devel-ubuntu22.04", "nvidia-smi", NO_GPU),
    ],
)
def test_the_container_of_a_ci_job(tmp_path, runner, image, step, expected):
    workflow = JOB.format(runner=runner, image=image, step=step)
    assert said(tmp_path, {".github/workflows/ci.yml": workflow}) == expected


@pytest.mark.parametrize(
    ("kind", "image", "selector", "more", "expected"),
    [
        ("Deployment", "a/b:gpu", "", "", NO_GPU),
        ("DaemonSet", "a/b:gpu", "", "", []),
        ("ClusterTrainingRuntime", "a/b:gpu", "", "", []),
        ("Deployment", "ollama/ollama", "cloud.google.com/gke-accelerator: nvidia-l4", "", NO_GPU),
        ("Deployment", "nginx", "cloud.google.com/gke-accelerator: nvidia-l4", "", []),
        ("Deployment", "a/b:gpu", "", "- {name: b, image: c, resources: {limits: {nvidia.com/gpu: 1}}}", []),
    ],
)
def test_a_pod(tmp_path, kind, image, selector, more, expected):
    pod = POD.format(kind=kind, image=image, selector=selector, more=more)
    assert said(tmp_path, {"pod.yaml": pod}) == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("deploy: {resources: {limits: {nvidia.com/gpu: 1}}}", REFUSED),
        ("deploy: {resources: {reservations: {gpus: 1}}}", REFUSED),
        ("deploy: {resources: {reservations: {devices: [{capabilities: [[gpu]]}]}}}", REFUSED),
        ("gpus: [{driver: cuda, count: 1}]", REFUSED),
        ("gpus: [{driver: i915, count: 1}]", REFUSED),
        ("gpu: all", ["error misspelt-setting"]),
    ],
)
def test_requests_that_compose_or_docker_refuses(tmp_path, settings, expected):
    assert said(tmp_path, {"compose.yaml": service(f"image: a/b\n    {settings}")}) == expected


@pytest.mark.parametrize(
    ("capabilities", "rest", "is_reported"),
    [
        ("compute,utility", "a/b ffmpeg -c:v h264_nvenc", True),
        ("compute,video", "a/b ffmpeg -c:v h264_nvenc", False),
        ("compute", "-e MUJOCO_GL=egl a/b", True),
        ("compute", "-e MUJOCO_GL=osmesa a/b", False),
        ("compute,graphic", "a/b", True),
    ],
)
def test_driver_capabilities(tmp_path, capabilities, rest, is_reported):
    script = f"docker run --gpus 1 -e NVIDIA_DRIVER_CAPABILITIES={capabilities} {rest}"
    assert said(tmp_path, {"run.sh": script}) == ["warning driver-capabilities"] * is_reported


@pytest.mark.parametrize(("devices", "expected"), [("/dev/neuron0", []), ("/dev/fuse", NO_GPU)])
def test_another_accelerator_through_the_sdk(tmp_path, devices, expected):
    call = f"client.containers.run('vllm/vllm-openai', '--model m', devices=['{devices}'])"
    assert said(tmp_path, {"start.py": f"import docker\n{call}"}) == expected


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        (f"docker run -it {NGC} bash", []),
        (f"docker run -it -v /data:/data {NGC} bash", NO_GPU),
        ("docker create vllm/vllm-openai  # then restart", []),
        ("docker create --name a vllm/vllm-openai\ndocker start a", NO_GPU),
    ],
)
def test_a_page_that_only_looks_into_an_image(tmp_path, commands, expected):
    assert said(tmp_path, {"README.md": f"```sh\n{commands}\n```\n"}) == expected


@pytest.mark.parametrize(("image", "expected"), [("a/kelp", NO_GPU), ("redis", [])])
def test_a_page_that_promises_a_gpu(tmp_path, image, expected):
    page = f"To run on a GPU:\n```sh\ndocker run {image}\n```\n"
    assert said(tmp_path, {"README.md": page, "app.py": ""}) == expected


@pytest.mark.parametrize(
    "settings",
    [
        "shm_size: ${templateOption:size}",
        "deploy: {resources: {reservations: {generic_resources: "
        "[discrete_resource_spec: {kind: gpu, value: 0}]}}}",
    ],
)
def test_services_whose_gpus_come_from_elsewhere(tmp_path, settings):
    compose = service(f"image: a/kelp:gpu\n    {settings}")
    assert "warning no-gpu" not in said(tmp_path, {"compose.yaml": compose})


@pytest.mark.parametrize(
    ("name", "expected"), [("unit-tests", []), ("latest", ["warning env-debug-leftover"])]
)
def test_debugging_settings_are_meant_in_tests(tmp_path, name, expected):
    script = f"docker run --name {name} --gpus 1 -e CUDA_LAUNCH_BLOCKING=1 a/b"
    assert said(tmp_path, {"run.sh": script}) == expected


@pytest.mark.parametrize(("tests", "expected"), [("pytest -m gpu", NO_GPU), ("pytest -m slow", [])])
def test_a_script_that_runs_gpu_tests_in_a_container(tmp_path, tests, expected):
    script = f"docker run -d --name a example.com/kelp sleep infinity\ndocker exec a {tests}"
    assert said(tmp_path, {"run.sh": script, "app.py": ""}) == expected


@pytest.mark.parametrize(
    "options",
    [
        "--gpus --shm-size=8g",
        "--gpus --name a --shm-size=8g",
        "--runtime --nvidia",
        "--tmpfs --shm-size 8g --gpus 2",
    ],
)
def test_an_option_with_no_value_is_one_finding(tmp_path, options):
    assert said(tmp_path, {"run.sh": f"docker run {options} -it {NGC}"}) == ["error misspelt-setting"]


def test_a_dockerfile_in_the_build_folder(tmp_path):
    files = {"README.md": "# kelp\n```sh\ndocker run -p 80:80 a/kelp\n```", "app.py": ""}
    assert said(tmp_path, files | {"build/Dockerfile": "FROM nvidia/opencl\nCMD kelp"}) == NO_GPU


@pytest.mark.parametrize(("folder", "expected"), [("base", []), ("deploy", NO_GPU)])
def test_a_base_leaves_its_gpus_to_the_overlays(tmp_path, folder, expected):
    pod = POD.format(kind="Deployment", image="vllm/vllm-openai", selector="", more="")
    assert said(tmp_path, {f"{folder}/pod.yaml": pod}) == expected


@pytest.mark.parametrize(
    ("packages", "expected"),
    [
        ("numpy\nonnxruntime-gpu==1.18\n", NO_GPU),
        ("--extra-index-url https://example.com/whl/cu121\ntorch\n", NO_GPU),
        ("vllm>=0.6\n", NO_GPU),
        ("onnxruntime  # or onnxruntime-gpu\n", []),
        ("vllm-client\n", []),
    ],
)
def test_requirements_that_bring_cuda(tmp_path, packages, expected):
    files = {
        "compose.yaml": service("build: .\n    shm_size: 8g"),
        "Dockerfile": "FROM python:3.12\nCOPY deps/all.txt /tmp/\nRUN pip install -r /tmp/all.txt\nCMD kelp",
        "deps/all.txt": packages,
    }
    assert said(tmp_path, files) == expected


@pytest.mark.parametrize(("command", "expected"), [("gradio app.py", []), ("python train.py", NO_GPU)])
def test_a_package_for_cuda_is_no_sign_by_itself(tmp_path, command, expected):
    files = {
        "compose.yaml": service(f"build: .\n    ports: ['80:80']\n    command: {command}"),
        "Dockerfile": "FROM python:3.12\nRUN pip install torch==2.4.0+cu121",
    }
    assert said(tmp_path, files) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [("uvicorn kelp:app", NO_GPU), ("tensorboard --logdir runs", []), ("kelp download", [])],
)
def test_a_service_that_is_built_on_cuda(tmp_path, command, expected):
    files = {
        "compose.yaml": service(f"build: .\n    command: {command}"),
        "Dockerfile": "FROM nvidia/cuda:12.4.1-runtime-ubuntu22.04",
    }
    assert said(tmp_path, files) == expected


@pytest.mark.parametrize(
    ("launch", "expected"),
    [
        ("a/kelp:2 kelp predict", NO_GPU),
        ("--ipc=host -it a/kelp:2 bash", NO_GPU),
        ("-it a/kelp:2 bash", []),
        ("a/kelp:2-slim kelp predict", []),
    ],
)
def test_an_image_that_another_file_gives_gpus(tmp_path, launch, expected):
    files = {
        "README.md": "```sh\ndocker run --gpus 1 --ipc=host a/kelp:2\n```\n",
        "scripts/run.sh": f"docker run {launch}",
    }
    assert said(tmp_path, files) == expected


@pytest.mark.parametrize(
    ("placement", "expected"),
    [
        ("tolerations: [{key: nvidia.com/gpu, operator: Exists}]", NO_GPU),
        ("nodeSelector: {pool: gpu-large}", NO_GPU),
        ("nodeSelector: {gpu: 'false'}", []),
        ("tolerations: [{key: spot, operator: Exists}]", []),
    ],
)
def test_training_that_is_steered_to_gpu_nodes(tmp_path, placement, expected):
    container = "{name: app, image: a/kelp, command: [python, train.py]}"
    pod = (
        f"apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec:\n  {placement}\n  containers: [{container}]"
    )
    assert said(tmp_path, {"pod.yaml": pod}) == expected


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        (f"docker run -it {NGC} bash\n\n# Keep them\ndocker cp kelp:/opt/examples .", []),
        (f"docker run -it {NGC} bash\ndocker cp data kelp:/data", NO_GPU),
        ("docker run -it nvcr.io/nvidia/l4t-pytorch:r35.2.1-pth2.0-py3", []),
    ],
)
def test_what_explains_a_missing_request(tmp_path, commands, expected):
    assert said(tmp_path, {"run.sh": commands}) == expected


@pytest.mark.parametrize(
    ("run", "expected"),
    [("pip install onnxruntime-gpu", NO_GPU), ('if [ "$GPU" ]; then pip install onnxruntime-gpu; fi', [])],
)
def test_a_package_that_only_one_branch_installs(tmp_path, run, expected):
    files = {"compose.yaml": service("build: .\n    shm_size: 8g"), "Dockerfile": f"FROM python\nRUN {run}"}
    assert said(tmp_path, files) == expected


@pytest.mark.parametrize(
    ("runner", "image", "expected"),
    [
        ("big", "rocm/pytorch", NO_GPU),
        ("{group: aws-g6-4xlarge}", NGC, NO_GPU),
        ("linux-gpu-pod", NGC, ["warning shm-too-small"]),
    ],
)
def test_a_jobs_container_with_no_options(tmp_path, runner, image, expected):
    job = JOB.format(runner=runner, image=image, step="pytest")
    assert said(tmp_path, {".github/workflows/ci.yml": job}) == expected


def test_amds_finding_has_amds_symptom(tmp_path):
    write(tmp_path, {"run.sh": "docker run --ipc=host rocm/vllm vllm serve a"})
    [finding] = validate_paths(tmp_path).findings
    assert "HIP" in finding.symptom


@pytest.mark.parametrize(("image", "expected"), [("a/kelp", ["note no-gpu"]), ("vllm/vllm-openai", NO_GPU)])
def test_a_count_of_zero_in_compose_turns_the_gpus_off(tmp_path, image, expected):
    request = "deploy: {resources: {reservations: {devices: [{capabilities: [gpu], count: 0}]}}}"
    assert said(tmp_path, {"compose.yaml": service(f"image: {image}\n    {request}")}) == expected
