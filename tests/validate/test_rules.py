import re

import pytest

from containerize.catalog.profiles import load_profile, read_profile
from containerize.rules.catalog import all_rules
from containerize.validate import check_source
from tests.specs import findings, fixed, pod, source
from tests.support import ROOT

RULES = pytest.mark.parametrize("rule", all_rules(), ids=lambda rule: rule.id)


def profile_of(rule):
    if rule.profile and rule.profile.startswith("{"):
        return read_profile(source(rule.profile))
    return rule.profile and load_profile(rule.profile)


@RULES
def test_the_wrong_example_gets_this_finding_alone(rule):
    (finding,) = check_source(source(rule.wrong), profile_of(rule)).findings
    assert finding.rule == rule.id
    assert finding.line
    assert finding.help
    assert all((rule.summary, rule.why, rule.symptom, rule.source))


@RULES
def test_the_right_example_gets_silence(rule):
    report = check_source(source(rule.right), profile_of(rule))
    assert (report.status, report.findings) == ("checked", ())


@pytest.mark.parametrize("rule", [rule for rule in all_rules() if not rule.profile], ids=lambda rule: rule.id)
def test_a_finding_is_fixable_exactly_if_a_fix_clears_it(rule):
    (finding,) = check_source(source(rule.wrong)).findings
    if rule.id != "syntax-error":
        assert (findings(fixed(rule.wrong)) == []) == finding.fixable
        assert (findings(fixed(rule.wrong, unsafe=True)) == []) == (
            finding.fixable or finding.unsafely_fixable
        )


def test_every_rule_id_in_the_source_has_a_page():
    text = "".join(path.read_text() for path in (ROOT / "containerize").rglob("*.py"))
    used = set(re.findall(r'\b(?:Fault|Rule|rule)\(\s*"([a-z-]+)"', text))
    assert len(used) > 25
    assert used <= {rule.id for rule in all_rules()}


def services(*bodies):
    return "services:\n" + "".join(
        f"  n{i}: {{image: i, ipc: host, {body}}}\n" for i, body in enumerate(bodies)
    )


def node(rank, address="n0", more=""):
    return f"gpus: [{{count: 1}}], command: 'torchrun --nnodes=2 --node_rank={rank} --master_addr={address} t'{more}"


def indexed_job(address="j-0.j", service="clusterIP: None", spec="subdomain: j", completions=2):
    command = f"[torchrun, --nnodes=2, --master_addr={address}, t.py]"
    return (
        f"apiVersion: v1\nkind: Service\nmetadata: {{name: j}}\nspec: {{{service}}}\n---\n"
        "apiVersion: batch/v1\nkind: Job\nmetadata: {name: j}\n"
        f"spec: {{completionMode: Indexed, completions: {completions}, parallelism: {completions}, "
        f"template: {{spec: {{{spec}, containers: [{{name: c, image: i, command: {command}}}]}}}}}}\n"
    )


RUN = "docker run --gpus 2 --ipc=host"
TWO_RANKS = "torchrun --nproc_per_node=2 t.py"


ONE_MISTAKE = [
    (
        "docker run -it --rm --gpus all -v /home/ubuntu:/workspace nvcr.io/nvidia/tao/tao-toolkit:5.0.0-tf1.15.5",
        "warning shm-too-small",
    ),
    ("docker run --gpus 1 img python t.py --num_workers 8", "warning shm-too-small"),
    ("docker run img torchrun --nproc_per_node=4 t.py", "warning shm-too-small"),
    ("docker run --gpus 4 --shm-size=128m pytorch/pytorch:2.1.2 deepspeed t.py", "error shm-too-small"),
    ("docker run --gpus 4 --shm-size=128m img deepspeed t.py", "warning shm-too-small"),
    (f"{RUN} -e NVIDIA_DRIVER_CAPABILITIES=utility img {TWO_RANKS}", "warning driver-capabilities"),
    (
        "docker run --gpus 4 --shm-size=2g img torchrun --nproc_per_node=4 scripts/train.py configs/opensora-v1-2/train/stage1.py",
        "warning shm-too-small",
    ),
    ("docker run --gpus 1 --tmpfs /dev/shm:size=2gb img", "error shm-bad-size"),
    (
        pod(
            "volumeMounts: [{name: s, mountPath: /dev/shm}]",
            "volumes: [{name: s, emptyDir: {medium: Memory, sizeLimit: 8m}}]",
        ),
        "error shm-bad-size",
    ),
    (
        pod(
            "volumeMounts: [{name: s, mountPath: /dev/shm}]",
            "volumes: [{name: s, emptyDir: {medium: memory}}]",
        ),
        "error shm-not-memory",
    ),
    ("services:\n  s: {image: i, gpus: all, deploy: {shm_size: 8g}}", "error misspelt-setting"),
    (f"{RUN} -m 64 img", "error memory-too-low"),
    ("G=${G:-0}\ndocker run --gpus $G img", "warning no-gpu"),
    ("docker run --gpus 0,1 --ipc=host img torchrun --nproc_per_node=2 t.py", "warning gpus-quoting"),
    (f"{RUN} img deepspeed --include localhost:2,3 t.py", "error too-few-gpus"),
    (f"{RUN} -e CUDA_VISIBLE_DEVICES=0 img {TWO_RANKS}", "error too-few-gpus"),
    (f"{RUN} -e CUDA_VISIBLE_DEVICES=all img", "error cuda-visible-devices"),
    (f"{RUN} img bash -c 'CUDA_VISIBLE_DEVICES=2,3 {TWO_RANKS}'", "error cuda-visible-devices"),
    (services("gpus: [{device_ids: [0, 1]}]"), "error gpu-request-invalid"),
    (
        services("deploy: {resources: {reservations: {devices: [{count: 1}]}}}"),
        "error gpu-request-invalid",
    ),
    (pod(gpus="0.5"), "error gpu-request-invalid"),
    (pod("resources: {limits: {nvidia.com/mig-1g-10gb: 1}}"), "error mig-slice-name"),
    (
        pod(
            "resources: {limits: {nvidia.com/mig-1g.5gb: 1}}",
            "nodeSelector: {nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB}",
        ),
        "error mig-slice-name",
    ),
    (pod("env: [{name: NCCL_IB_DISABLE, value: 1}]", gpus=1), "error invalid-value"),
    (f"{RUN} -e NCCL_DEBUG=1 img", "warning env-bad-value"),
    (f"{RUN} -e nccl_debug=INFO img", "warning env-misspelt"),
    (f"{RUN} -e CUDA_VISIBLE_DEVICE=0 img", "warning env-misspelt"),
    (f"{RUN} -e NCCL_IB_GDR_LEVEL=2 img", "warning env-renamed"),
    (f"export NCCL_P2P_DISABLE=1\n{RUN} img", "warning env-not-exported"),
    (f"NCCL_P2P_DISABLE=1\n{RUN} -e NCCL_P2P_DISABLE img", "warning env-not-exported"),
    (services(node(0), node(1, "localhost")), "error rendezvous-address"),
    (services(node(0, "master"), node(1, "master")), "error rendezvous-address"),
    (services(node(0), node(0)), "error rendezvous-members"),
    (services(node(0), node(1, more=", networks: [other]")), "error network-mode"),
    (f"{RUN} --network none img torchrun --standalone t.py", "error network-mode"),
    (indexed_job("j-0"), "error rendezvous-address"),
    (indexed_job(service="type: ClusterIP"), "error rendezvous-address"),
    (indexed_job(spec="subdomain: j, hostNetwork: true"), "error rendezvous-address"),
    (indexed_job(completions=1), "error rendezvous-members"),
    (indexed_job(service="clusterIP: None, selector: {app: other}"), "error rendezvous-address"),
    (services(node("0 --master_port=1"), node("1 --master_port=2")), "error rendezvous-address"),
    ("docker run --gpus 1 vllm/vllm-openai:v0.10.0 vllm serve m", "warning image-mismatch"),
    (services(node(0), node(1, "master")), "error rendezvous-address"),
    (
        f"{RUN} --network host img torchrun --nnodes=2 --master_addr=192.0.2.1:29500 t",
        "error rendezvous-address",
    ),
    (services("gpus: all, command: 'ray start --address=localhost:6379'"), "warning rendezvous-address"),
    (f"{RUN} -e CUDA_VISIBLE_DEVICES=0,0 img", "error cuda-visible-devices"),
    ("docker run --gpus device=1 img python t.py --device cuda:1", "warning too-few-gpus"),
    ("docker run --gpus 1 img yolo detect train data=d.yaml", "warning shm-too-small"),
    ("docker run --device nvidia.com/gpus=all img", "error invalid-value"),
    (pod("env: [{name: RANK, value: $(JOB_COMPLETION_INDEX)}]", gpus=1), "warning command-not-expanded"),
    (
        "for i in 1 2; do docker run --gpus device=$i -e CUDA_VISIBLE_DEVICES=$i img; done",
        "error cuda-visible-devices",
    ),
    (
        "docker run -l containerize.batch_bytes=32m img torchrun t.py --workers 2 --backend gloo",
        "error shm-too-small",
    ),
    (services("gpus: [{driver: nvida}]"), "error gpu-request-invalid"),
    ("docker run --gpus 4 --shm_size=8g img torchrun --nproc_per_node=4 t.py", "error misspelt-setting"),
    (
        "docker run -i --gpus 4 img bash <<EOF\ntorchrun --nproc_per_node=4 t.py\nEOF\n",
        "error shm-too-small",
    ),
    ("docker run --gpus 1 img sh -c 'vllm serve a & vllm serve b'", "warning gpu-memory-oversubscribed"),
    ("docker run --gpus device=MIG-aa -e CUDA_VISIBLE_DEVICES=MIG-bb img", "error cuda-visible-devices"),
    (f"{RUN} -e PYTORCH_CUDA_ALLOC_CONF=expandable_segments=True img", "warning env-bad-value"),
    (pod("command: ['torchrun --nproc_per_node=1 t.py']", gpus=1), "error command-not-split"),
    (pod("command: ['/bin/sh -c'], args: [./serve]", gpus=1), "error command-not-split"),
    ("docker run --gpus 1 --entrypoint 'python -m app serve' img", "error command-not-split"),
    ("docker run --gpus 1 --entrypoint './serve --port 80' img", "error command-not-split"),
    (
        pod("", "hostIPC: true, nodeSelector: {node.kubernetes.io/instance-type: g5.12xlarge}", 8),
        "error device-not-found",
    ),
    (
        "apiVersion: ray.io/v1\nkind: RayCluster\nspec: {headGroupSpec: {rayStartParams: {num-gpus: '4'}, template: "
        "{spec: {containers: [{name: c, image: i, resources: {limits: {nvidia.com/gpu: 1}}}]}}}}",
        "warning too-few-gpus",
    ),
]


@pytest.mark.parametrize(("text", "expected"), ONE_MISTAKE)
def test_one_mistake_gives_one_finding(text, expected):
    assert findings(text) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "docker run --gpus all nvidia/cuda:12.4.1-base-ubuntu22.04 nvidia-smi",
        "docker run --gpus 1 img python serve.py --workers 4",
        "docker run --gpus 1 --entrypoint '/opt/My App/serve' img",
        "docker run --gpus 1 img 'python serve.py'",  # the image's entrypoint may be `sh -c`
        "services: {a: {image: img, gpus: all, ipc: host, entrypoint: python serve.py}}",
        "apiVersion: ray.io/v1\nkind: RayCluster\nspec: {headGroupSpec: {template: {spec: {containers: "
        "[{name: c, image: i, command: ['python prepare.py'], resources: {limits: {nvidia.com/gpu: 1}}}]}}}}",
        "docker run --gpus 8 --shm-size=1g img torchrun --nproc_per_node=8 t.py",
        "docker run --gpus 4 --shm-size=$SHM img torchrun --nproc_per_node=4 t.py",
        "docker run $OPTIONS nvcr.io/nvidia/pytorch:24.10-py3 torchrun --nproc_per_node=4 t.py",
        "docker run --gpus $N --shm-size=1g --ipc=host img torchrun --nproc_per_node=4 t.py",
        "docker run img torchrun --nproc_per_node=4 t.py --backend gloo",
        "docker run --shm-size=8 -e NCCL_X=1 nginx",
        "docker run --ipc=host vllm/vllm-openai-cpu --model m",
        f"{RUN} --privileged -e CUDA_VISIBLE_DEVICES=4,5 img",
        f"{RUN} -e NCCL_DEBUG=info -e NCCL_P2P_DISABLE=1 -e NCCL_VERSION=2.18 -e NCCL_FASTRAK_X=1 img",
        f"{RUN} --network host -e NCCL_SOCKET_IFNAME=ens5 img {TWO_RANKS}",
        f"{RUN} --device /dev/infiniband --cap-add IPC_LOCK img",
        "services:\n  web: {build: {context: ., shm_size: 1g}, volumes: [undefined:/x]}",
        "services:\n  fragment: {command: torchrun --nproc_per_node=4 t.py}",
        services(node(0, "localhost"), node(1)),
        services(*(f"gpus: all, profiles: [{name}], command: vllm serve m" for name in "ab")),
        indexed_job(),
        indexed_job("j-0.j.default.svc.cluster.local"),
        pod(gpus="'${GPUS}'"),
        pod("args: [vllm, serve, m], resources: {limits: {nvidia.com/A100: 1}}"),
        "docker run vllm/vllm-openai --help",
        "docker run -d --gpus 1 vllm/vllm-openai\ndocker rm -f a\ndocker run -d --gpus 1 vllm/vllm-openai",
        "case $1 in a) docker run -d --gpus 1 vllm/vllm-openai;; b) docker run -d --gpus 1 vllm/vllm-openai;; esac",
        pod("args: [python, train.py], resources: {limits: {google.com/tpu: 4}}"),
        "apiVersion: a.io/v1\nkind: Custom\nspec: {worker: {resources: {limits: {gpu: '1'}}}}",
        "docker run --gpus 1 -e CUDA_VISIBLE_DEVICES=0,1 img",
    ],
)
def test_a_sound_or_unknowable_spec_gets_silence(text):
    assert findings(text) == []


@pytest.mark.parametrize(
    ("profile", "options", "expected"),
    [
        ("g6.12xlarge", "--gpus 8 --ipc=host img", ["error device-not-found"]),
        ("g6.12xlarge", "--gpus all --ipc=host img torchrun --nproc_per_node=8 t", ["error too-few-gpus"]),
        ("g6.12xlarge", "--gpus all --ipc=host -e NCCL_P2P_DISABLE=1 img", []),
        ("g6.12xlarge", "--gpus all img deepspeed t.py", ["error shm-too-small"]),
        ("dgx-station-a100", "--gpus all --ipc=host img", ["warning device-not-found"]),
        ("dgx-mig", "--gpus device=0:5 img", ["error device-not-found"]),
        ("dgx-mig", "--gpus device=0:1 img", []),
        ("dgx-h100", "--gpus 1 nvidia/cuda:11.4.3-base", ["warning gpu-arch-unsupported"]),
    ],
)
def test_against_a_profile(profile, options, expected):
    assert findings(f"docker run {options}", load_profile(profile)) == expected


@pytest.mark.parametrize(
    ("command", "too_many"),
    [
        ("python t.py --num-gpus 4", True),
        ("python t.py --ngpus=2", False),
        ("python t.py trainer.devices=8 trainer.num_nodes=2", True),
        ("python t.py +trainer.n_gpus_per_node=4", True),
        ("python t.py --world_size 4", True),
        ("python t.py --world_size 4 --rank 0 --dist-url tcp://a:1", False),
        ("env MASTER_ADDR=a python t.py --world_size 4", False),
        ("python t.py --gpus 2,3", True),
        ("bash tools/dist_train.sh c.py 4", True),
        ("python t.py --gpus 0,1", False),
        ("python convert_checkpoint.py --tp_size 4", False),
        ("torchrun --nproc_per_node=2 t.py --tensor-model-parallel-size 4", True),
        ("python t.py --num-gpus $N", False),
        ("ray job submit -- python t.py --num-gpus 16", False),
    ],
)
def test_an_unknown_programs_own_count_of_gpus(command, too_many):
    assert findings(f"docker run --gpus 2 --ipc=host img {command}") == ["warning too-few-gpus"] * too_many


@pytest.mark.parametrize(("nodes", "expected"), [("3", ["error rendezvous-members"]), ("2", []), ("1:4", [])])
def test_a_pytorchjobs_roles_make_up_its_nodes(nodes, expected):
    container = (
        f"{{name: pytorch, image: i, command: [torchrun, --nproc_per_node=1, '--nnodes={nodes}', t.py]}}"
    )
    roles = "".join(
        f"    {role}: {{template: {{spec: {{containers: [{container}]}}}}}}\n"
        for role in ("Master", "Worker")
    )
    assert (
        findings(
            f"apiVersion: kubeflow.org/v1\nkind: PyTorchJob\nmetadata: {{name: j}}\nspec:\n  pytorchReplicaSpecs:\n{roles}"
        )
        == expected
    )


@pytest.mark.parametrize(
    ("profile", "expected"), [("g4dn.12xlarge", ["warning gpu-arch-unsupported"]), ("g5.12xlarge", [])]
)
def test_flash_attention_needs_ampere(profile, expected):
    text = "docker run --gpus 1 img python t.py --attn_implementation flash_attention_2"
    assert findings(text, load_profile(profile)) == expected


def test_awq_needs_turing():
    volta = read_profile(source("{version: 1, gpus: 1 x V100 32GB}"))
    text = "docker run --gpus 1 vllm/vllm-openai --quantization awq"
    assert findings(text, volta) == ["warning gpu-arch-unsupported"]
    assert findings(text, load_profile("g4dn.12xlarge")) == []


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ("docker exec -it -w /app dev torchrun --nproc_per_node=4 t.py", ["error too-few-gpus"]),
        ("docker exec dev bash -c 'cd /app && torchrun --nproc_per_node=2 t.py'", []),
        (
            "docker exec -e CUDA_VISIBLE_DEVICES=0 dev torchrun --nproc_per_node=2 t.py",
            ["error too-few-gpus"],
        ),
        ("docker exec other torchrun --nproc_per_node=4 t.py", []),
        (
            "docker run -d --name dev --gpus 4 --ipc=host img\ndocker exec dev torchrun --nproc_per_node=4 t.py",
            [],
        ),
    ],
)
def test_what_docker_exec_starts_counts(later, expected):
    assert findings(f"docker run -d --name dev --gpus 2 --ipc=host img sleep infinity\n{later}\n") == expected


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ("-v /dev/shm img torchrun t.py", "shm-not-memory"),
        ("-e NVIDIA_DRIVER_CAPABILITIES=video img:cuda python train.py", "driver-capabilities"),
    ],
)
def test_a_training_job_without_memory_or_cuda_is_warned(options, rule):
    assert findings(f"docker run --gpus 1 {options}") == [f"warning {rule}"]
