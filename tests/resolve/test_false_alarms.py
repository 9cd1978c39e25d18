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


def pod_with(resources, selector=""):
    container = f"{{name: a, image: a/b, resources: {{{resources}}}}}"
    return POD.format("Pod", f"spec: {{nodeSelector: {{{selector}}}, containers: [{container}]}}")


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        ("nvidia.com/pgpu: 1", []),
        ("nvidia.com/vgpu: 1", []),
        ("nvidia.com/gpus: 1", ["error gpu-resource-misspelt"]),
        ("nvidia.com/gpu: __GPUS__", []),
        ("nvidia.com/gpu: '%GPUS%'", []),
        ("nvidia.com/gpu: replaced-by-kustomize", []),
        ("nvidia.com/gpu: all", ["error gpu-request-invalid"]),
    ],
)
def test_other_kinds_of_gpu_and_marks_to_fill_in(tmp_path, limit, expected):
    assert said(tmp_path, {"pod.yaml": pod_with(f"limits: {{{limit}}}")}) == expected


@pytest.mark.parametrize(
    ("limits", "selector", "severity"),
    [
        ("", "cloud.google.com/gke-accelerator: nvidia-l4", "warning"),
        ("nvidia.com/gpu: 2", "cloud.google.com/gke-accelerator: nvidia-l4", "error"),
        ("", "", "error"),
    ],
)
def test_autopilot_fills_in_a_missing_limit(tmp_path, limits, selector, severity):
    pod = pod_with(f"requests: {{nvidia.com/gpu: 1}}, limits: {{{limits}}}", selector)
    assert said(tmp_path, {"pod.yaml": pod}) == [f"{severity} gpu-request-unlike-limit"]


@pytest.mark.parametrize(
    ("option", "severity"), [("--device /dev/kfd --device /dev/dri", "warning"), ("--gpus 8", "error")]
)
def test_nccls_least_need_is_no_proof_for_amd(tmp_path, option, severity):
    script = f"docker run {option} a/b torchrun --nproc_per_node=8 a.py"
    assert said(tmp_path, {"run.sh": script}) == [f"{severity} shm-too-small"]


@pytest.mark.parametrize(
    ("options", "rule"),
    [("--gpus device=list-of-gpus", "device-not-found"), ("--gpus 1 -e CUDA_VISIBLE_DEVICES=$IDS", None)],
)
def test_words_that_the_reader_of_a_page_replaces(tmp_path, options, rule):
    script = f"IDS=...\ndocker run {options} --ipc=host a/b\n"
    found = said(tmp_path, {"README.md": f"```sh\n{script}```\n", "run.sh": script})
    assert found == ([f"error {rule}"] if rule else [])


def test_a_diff_is_no_command(tmp_path):
    page = "```diff\n docker run \\\n-  --runtime=nvidia \\\n+  --gpus all \\\n   --ipc=host a/b\n```\n"
    assert said(tmp_path, {"README.md": "# kelp\n" + page}) == []


@pytest.mark.parametrize(("shown", "expected"), [("FROM nginx", []), ("", ["warning no-gpu"])])
def test_a_page_that_shows_its_own_dockerfile(tmp_path, shown, expected):
    files = {
        "docs/proxy.md": f"```\n{shown}\n```\n```sh\ndocker run --ipc=host -p 80:80 balancer\n```\n",
        "Dockerfile": "FROM nvidia/cuda:12.4.1-base-ubuntu22.04\nCMD vllm serve a\n",
    }
    assert said(tmp_path, files) == expected


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("generic_resources: [{discrete_resource_spec: {kind: gpu, value: 1}}]", []),
        ("devices: [{count: 1, capabilities: [gpu]}]", ["warning gpu-memory-oversubscribed"]),
    ],
)
def test_swarm_gives_each_replica_its_own_gpu(tmp_path, request_, expected):
    deploy = f"{{replicas: 2, resources: {{reservations: {{{request_}}}}}}}"
    service = f"{{image: vllm/vllm-openai, command: --model a, ipc: host, deploy: {deploy}}}"
    assert said(tmp_path, {"compose.yaml": f"services:\n  llm: {service}\n"}) == expected


@pytest.mark.parametrize(("folder", "expected"), [("base", []), ("prod", ["error service-link-collision"])])
def test_an_overlay_may_rename_the_service_of_its_base(tmp_path, folder, expected):
    pod = pod_with("limits: {nvidia.com/gpu: 1}").replace("a/b", "vllm/vllm-openai")
    service = "apiVersion: v1\nkind: Service\nmetadata: {name: vllm}\nspec: {ports: [{port: 80}]}\n"
    assert said(tmp_path, {f"{folder}/all.yaml": f"{pod}---\n{service}"}) == expected


@pytest.mark.parametrize(("driver", "expected"), [("amd", []), ("rocm", ["error gpu-request-invalid"])])
def test_dockers_driver_for_amd(tmp_path, driver, expected):
    service = f"{{image: a/b, ipc: host, gpus: [{{driver: {driver}}}]}}"
    assert said(tmp_path, {"compose.yaml": f"services:\n  a: {service}\n"}) == expected


@pytest.mark.parametrize(
    ("typed", "later", "expected"),
    [
        ("python3 tool/server/server.py --port 80", "", []),
        ("python -m tool.local_chat", "", []),
        ("python -m tool.local_chat", "## Fine-tuning\nUse the same shell.", SHM),
        ("python -m tool.local_chat", "It can spread over multiple GPUs.", SHM),
        ("python apply.py", "", SHM),
        ("", "## Elsewhere\n```sh\npython app.py\n```", SHM),
    ],
)
def test_a_page_that_types_only_a_server_into_its_shell_runs_no_loader(tmp_path, typed, later, expected):
    page = f"```sh\n{mounted('bash', '-it --gpus 1')}\n{typed}\n```\n{later}\n"
    assert said(tmp_path, {"README.md": page, "train.py": "DataLoader(d, num_workers=8)"}) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('raise Error("call dist.init_process_group() first")', []),
        ("dist.init_process_group()", SHM),
        ('run(["--tensor-parallel-size", str(n)])', SHM),
    ],
)
def test_a_message_that_names_a_call_starts_no_ranks(tmp_path, code, expected):
    page = f"```sh\n{mounted('bash', '-it --gpus all')}\n```\n"
    assert said(tmp_path, {"README.md": page, "train.py": code}) == expected


@pytest.mark.parametrize(
    ("name", "command", "expected"),
    [
        ("h100-balloon", "sleep, infinity", []),
        ("overprovisioning", "sleep, infinity", []),
        ("workbench", "sleep, infinity", SHM),
        ("balloon", "python, train.py", SHM),
    ],
)
def test_no_job_is_guessed_for_a_pod_that_keeps_a_node_warm(tmp_path, name, command, expected):
    pod = POD.format("Pod", f"spec: {POD_SPEC}").replace("{name: a}", f"{{name: {name}}}")
    assert said(tmp_path, {"pod.yaml": pod.replace("[sh]", f"[{command}]")}) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('"""Start it with\n\ntorchrun --nproc_per_node=8 a.py\n"""\n', []),
        ('def f():\n    """Run accelerate launch."""\n', []),
        ("def init_process_group(size):\n    pass\n", []),
        ("class OwnDDPStrategy(Strategy):\n    pass\n", []),
        ('os.environ["NCCL_SHM_DISABLE"] = "1"\ndist.init_process_group("nccl")\n', []),
        ('"""Trains.\n"""\ndist.init_process_group("nccl")\n', SHM),
        ('def f():\n    """Trains."""\n    dist.init_process_group("nccl")\n', SHM),
        ('os.system("""\ntorchrun --nproc_per_node=8 a.py\n""")\n', SHM),
    ],
)
def test_code_that_only_names_ranks_starts_none(tmp_path, code, expected):
    files = {"README.md": f"```\n{mounted('bash', '-it --gpus all')}```\n", "lib.py": code + "import torch\n"}
    assert said(tmp_path, files) == expected


@pytest.mark.parametrize(
    ("options", "model", "expected"),
    [
        ("--gpus 1", "meta/llama-3.1-8b-instruct", []),
        ("--gpus all", "meta/llama-3.1-8b-instruct", SHM),
        ("--gpus 1", "nvidia/llama-3.2-nv-rerankqa-1b-v2", SHM),
    ],
)
def test_a_language_models_nim_needs_more_only_on_several_gpus(tmp_path, options, model, expected):
    assert said(tmp_path, {"run.sh": f"docker run {options} nvcr.io/nim/{model}:1"}) == expected


@pytest.mark.parametrize(("target", "expected"), [("/var/run/docker.sock", []), ("/data", SHM)])
def test_a_ci_agent_runs_no_job_itself(tmp_path, target, expected):
    script = f"docker run -it --gpus 4 -v {target}:{target} team/github-runner bash"
    assert said(tmp_path, {"run.sh": script}) == expected


@pytest.mark.parametrize(("metadata", "expected"), [("uid: 3f2a", []), ("namespace: a", SHM)])
def test_a_page_may_show_what_kubectl_printed(tmp_path, metadata, expected):
    page = f"```yaml\napiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n  {metadata}\nspec: {{}}\n```\n"
    pod = POD_SPEC.replace("[sh]", "[vllm, serve, m, -tp, '8']").replace("gpu: 8", "gpu: 8, memory: 1Ti")
    findings = said(tmp_path, {"README.md": page.replace("{}", pod)})
    assert [finding.replace("error", "warning") for finding in findings] == expected


def test_an_intel_gpu_is_not_given_nccls_need(tmp_path):
    spec = POD_SPEC.replace("[sh]", "[vllm, serve, m, -tp, '8']").replace(
        "nvidia.com/gpu", "gpu.intel.com/xe"
    )
    [finding] = validate_paths(write(tmp_path, {"pod.yaml": POD.format("Pod", f"spec: {spec}")})).findings
    assert (finding.severity, finding.rule) == ("warning", "shm-too-small")
    assert "NCCL" not in finding.need
