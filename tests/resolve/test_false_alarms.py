"""Sound launches that look like faulty ones, each beside the fault that it resembles."""

import pytest

from containerize.api.validate import validate_paths
from containerize.model.source import Word
from containerize.resolve.own_image import is_named_after
from containerize.resolve.project import Project
from containerize.workspace import Workspace
from tests.resolve.projects import mounted, said, write

SHM = ["warning shm-too-small"]
REQUEST = """\
```yaml
deploy:
  resources:
    reservations:
      devices:
        - driver: nvidia
        {} count: {}
          capabilities: [gpu]
```
"""
POD = """\
apiVersion: v1
kind: {}
metadata: {{name: a}}
{}
"""
POD_SPEC = "{containers: [{name: a, image: a/b, command: [sh], resources: {limits: {nvidia.com/gpu: 8}}}]}"


@pytest.mark.parametrize(("default", "expected"), [("=0", []), ("", SHM)])
def test_a_librarys_loader_has_no_workers_unless_asked(tmp_path, default, expected):
    code = f"""
        def load(count):
            return DataLoader(d, num_workers=count)
        def score(options, n_jobs{default}):
            return load(options.pick(n_jobs))
    """
    assert said(tmp_path, {"run.sh": mounted("bash", "-it --gpus 1"), "score.py": code}) == expected


@pytest.mark.parametrize(("tag", "expected"), [("2.1-r36.2.0", []), ("l4t", []), ("2.1", SHM)])
def test_a_jetson_has_one_gpu(tmp_path, tag, expected):
    assert said(tmp_path, {"run.sh": f"docker run --runtime nvidia -it a/train:{tag} bash"}) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [("all_reduce_perf -g 2", []), ("torchrun --nproc_per_node=2 a.py", ["warning env-debug-leftover"])],
)
def test_nccls_tests_may_turn_a_transport_off(tmp_path, command, expected):
    script = f"docker run --gpus 2 --shm-size 8g -e NCCL_SHM_DISABLE=1 a/b {command}"
    assert said(tmp_path, {"run.sh": script}) == expected


@pytest.mark.parametrize(
    ("kind", "body", "expected"),
    [("PodTemplate", f"template: {{spec: {POD_SPEC}}}", []), ("Pod", f"spec: {POD_SPEC}", SHM)],
)
def test_no_job_is_guessed_for_a_template_that_nothing_runs(tmp_path, kind, body, expected):
    assert said(tmp_path, {"pod.yaml": POD.format(kind, body)}) == expected


@pytest.mark.parametrize(("option", "expected"), [("--shm-size 8g", []), ("--rm", ["error shm-too-small"])])
def test_a_prompt_on_each_line_of_one_command(tmp_path, option, expected):
    command = f"$ docker run --gpus 8 \\\n$   {option} \\\n$   a/b torchrun --nproc_per_node=8 a.py"
    assert said(tmp_path, {"README.md": f"```console\n{command}\n```\n"}) == expected


@pytest.mark.parametrize("option", ["gpus=all", "runtime=nvidia"])
def test_a_gpu_option_without_its_dashes(tmp_path, option):
    assert said(tmp_path, {"run.sh": f"docker run {option} -it a/b"}) == ["error gpu-request-invalid"]
    assert said(tmp_path, {"run.sh": f"docker run --{option} a/b nvidia-smi"}) == []


@pytest.mark.parametrize(("dash", "count", "lines"), [("-", "all", [6]), (" ", "all", []), (" ", "<n>", [])])
def test_a_page_that_shows_only_the_gpu_request(tmp_path, dash, count, lines):
    page = write(tmp_path, {"gpu.md": REQUEST.format(dash, count)}) / "gpu.md"
    assert [finding.line for finding in validate_paths(page).findings] == lines


@pytest.mark.parametrize(("count", "expected"), [("{{.Gpus}}", []), ("0", ["warning no-gpu"])])
def test_a_count_of_gpus_that_a_template_fills_in(tmp_path, count, expected):
    spec = f"""spec:
  containers:
    - name: a
      image: vllm/vllm-openai
      resources:
        limits:
          nvidia.com/gpu: {count}"""
    assert said(tmp_path, {"pod.yaml": POD.format("Pod", spec)}) == expected


@pytest.mark.parametrize(
    ("launch", "expected"),
    [
        ("--gpus all -it a/torch-box bash", SHM),
        ("--gpus all a/torch-box /usr/sbin/sshd -D", SHM),
        ("--gpus 2 a/go-engine name=a", []),
        ("--gpus 2 a/go-engine python play.py", SHM),
        ("--gpus 4 pytorch/torchserve torchserve --start", []),
    ],
)
def test_a_guess_needs_a_sign_of_deep_learning(tmp_path, launch, expected):
    assert said(tmp_path, {"run.sh": f"docker run {launch}"}) == expected


@pytest.mark.parametrize(
    ("name", "expected"), [("SHARP_DISABLE", []), ("SHM_DISABL", ["warning env-misspelt"])]
)
def test_a_plugins_variable_that_looks_like_nccls(tmp_path, name, expected):
    assert said(tmp_path, {"run.sh": f"docker run --gpus 2 --ipc=host -e NCCL_{name}=1 a/b"}) == expected


@pytest.mark.parametrize(("base", "expected"), [("nvidia/cuda:12.4.1-devel", []), ("pytorch/pytorch", SHM)])
def test_a_shell_with_all_gpus_in_a_known_image(tmp_path, base, expected):
    script = "docker build -t a/b .\ndocker run -it --gpus all a/b bash"
    assert said(tmp_path, {"run.sh": script, "Dockerfile": f"FROM {base}"}) == expected


@pytest.mark.parametrize("mark", ["1.", "1)"])
def test_a_command_in_a_numbered_list(tmp_path, mark):
    page = f"{mark} docker run --gpus 8 a/b torchrun --nproc_per_node=8 a.py\n"
    assert said(tmp_path, {"README.md": page}) == ["error shm-too-small"]


def test_the_names_of_a_project_do_not_depend_on_what_was_asked_before(tmp_path):
    write(tmp_path, {"pyproject.toml": 'name = "kelp"', "maps/a.txt": ""})
    project = Project(str(tmp_path), Workspace())
    assert project.has_any(str(tmp_path), ["maps"])
    assert is_named_after(Word("acme/kelp"), str(tmp_path), project)
    assert not is_named_after(Word("acme/maps"), str(tmp_path), project)


SIDECAR = """\
  containers:
    - {{name: main, image: a/b, volumeMounts: [{{name: shm, mountPath: /dev/shm}}], resources: {}}}
    - {{name: other, image: "nvidia/cuda:12.6.3-base-ubuntu24.04", command: [./probe], resources: {}}}
  volumes: [{{name: shm, emptyDir: {{medium: Memory}}}}]
"""
ONE_GPU = "{limits: {nvidia.com/gpu: 1}}"


@pytest.mark.parametrize(
    ("resources", "expected"), [((ONE_GPU, "{}"), []), (("{}", ONE_GPU), ["warning shm-not-mounted"])]
)
def test_a_sidecar_need_not_mount_the_jobs_volume(tmp_path, resources, expected):
    pod = POD.format("Pod", "spec:\n" + SIDECAR.format(*resources))
    assert said(tmp_path, {"pod.yaml": pod}) == expected


@pytest.mark.parametrize(("tag", "severity"), [("25.04", "warning"), ("24.04", "error")])
def test_a_recent_ngc_image_may_keep_nccls_buffers_elsewhere_in_a_pod(tmp_path, tag, severity):
    spec = POD_SPEC.replace("a/b", f'"nvcr.io/nvidia/hpc-benchmarks:{tag}"')
    spec = spec.replace("[sh]", "[mpirun, -np, '8', all_reduce_perf]")
    assert said(tmp_path, {"pod.yaml": POD.format("Pod", f"spec: {spec}")}) == [f"{severity} shm-too-small"]
