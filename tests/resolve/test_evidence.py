"""What the project shows decides whether there is a finding."""

import pytest

from containerize.api.validate import validate_paths
from tests.resolve.projects import LOADS, SERVES, TORCH, inspected, mounted, said, write

SHM = ["warning shm-too-small"]
NO_GPU = ["warning no-gpu"]
TRITON = "docker run --gpus 1 {} -v ./models:/models nvcr.io/nvidia/tritonserver:{}-py3 tritonserver --model-store=/models"


@pytest.mark.parametrize(
    ("code", "arguments", "workers"),
    [
        ("N = 2 * 3\nDataLoader(d, num_workers=N)", "", 6),
        ("p.add_argument('-j', '--jobs', default=4)\nDataLoader(d, num_workers=a.jobs)", "", 4),
        ("p.add_argument('-j', '--jobs', default=4)\nDataLoader(d, num_workers=a.jobs)", "-j 12", 12),
        ("p.add_argument('--jobs', default=4)\nDataLoader(d, num_workers=a.jobs)", "--jobs=0", None),
        ("def load(count=5):\n    return DataLoader(d, num_workers=count)\nload()", "", 5),
        ("def load(count=5):\n    return DataLoader(d, num_workers=count)\nload(count=0)", "", None),
        ("def never_called():\n    return DataLoader(d, num_workers=5)", "", None),
        ("@click.command()\ndef main():\n    DataLoader(d, num_workers=5)", "", 5),
        ("DataLoader(d, num_workers=os.cpu_count())", "", None),
    ],
)
def test_workers_are_read_from_literals_and_options(tmp_path, code, arguments, workers):
    facts = inspected(tmp_path, {"run.sh": mounted(f"python fit.py {arguments}"), "fit.py": code}).facts
    assert (facts["workers"].value if "workers" in facts else None) == workers


@pytest.mark.parametrize(
    ("gpus", "code", "expected"),
    [
        (4, SERVES, []),
        (4, SERVES + "    torch.multiprocessing.spawn(work, nprocs=4)", SHM),
        (4, SERVES + "    Trainer(net).train()", SHM),
        (4, "import someones_trainer\nsomeones_trainer.go()", SHM),
        (4, SERVES + "    runner.start('accelerate launch fit.py')", SHM),
        (1, LOADS, SHM),
        (1, "DataLoader(d, num_workers=settings.jobs)", SHM),
        (1, "DataLoader(MNIST(transform=ToTensor()), batch_size=64, num_workers=2)", []),
        (1, "import vllm\nvllm.LLM(tensor_parallel_size=torch.cuda.device_count())", []),
        ("all", "import vllm\nvllm.LLM(tensor_parallel_size=torch.cuda.device_count())", SHM),
    ],
)
def test_the_program_decides_on_the_default_shm(tmp_path, gpus, code, expected):
    assert said(tmp_path, {"run.sh": mounted("python app.py", f"--gpus {gpus}"), "app.py": code}) == expected


@pytest.mark.parametrize("command", ["bash", "sleep infinity", '"$@"', "jupyter lab", "pytest tests"])
def test_a_container_that_may_run_any_of_the_project(tmp_path, command):
    spec = {"run.sh": mounted(command, "-it --gpus 1")}
    assert said(tmp_path, spec | {"kelp/web.py": SERVES}) == []
    assert said(tmp_path, spec | {"kelp/data.py": LOADS}) == SHM


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("--gpus 2 ubuntu sleep infinity", SHM),
        ("--gpus 1 ubuntu sleep infinity", []),
        ("--gpus 2 ubuntu nvidia-smi", []),
        ("--gpus 2 busybox sleep 600", []),
        ("--gpus 1 -it nvcr.io/nvidia/pytorch:24.05-py3", SHM),
        ("--gpus 2 nvcr.io/nim/meta/llama:1", SHM),
        ("--gpus 1 --shm-size 1g nvcr.io/nim/meta/llama:1", []),
        ("a/app:latest-gpu --port 80", NO_GPU),
        ("a/app:latest-gpu make docs", []),
        ("a/app:gpu\ndocker run --gpus 1 a/app:gpu", []),
    ],
)
def test_what_the_spec_alone_shows(tmp_path, command, expected):
    assert said(tmp_path, {"run.sh": f"docker run {command}"}) == expected


@pytest.mark.parametrize(
    ("release", "options", "backend", "expected"),
    [
        ("22.07", "--shm-size 128m", "python", SHM),
        ("22.07", "--shm-size 1g", "python", []),
        ("24.01", "--shm-size 128m", "python", []),
        ("24.01", "", "python", SHM),
        ("24.01", "", "onnxruntime", []),
    ],
)
def test_tritons_python_models(tmp_path, release, options, backend, expected):
    config = f'backend: "{backend}"\ninstance_group [{{ count: 3 }}]'
    assert (
        said(tmp_path, {"run.sh": TRITON.format(options, release), "models/a/config.pbtxt": config})
        == expected
    )


@pytest.mark.parametrize(
    ("code", "others", "expected"),
    [
        (SERVES, {}, NO_GPU),
        ("import torch\nprint(torch.ones(1))", {}, []),
        (SERVES, {"compose.gpu.yaml": "services:\n  app:\n    gpus: all"}, []),
        (SERVES, {"compose.gpu.yaml": "services:\n  app-gpu:\n    gpus: all"}, []),
        (SERVES, {"compose.gpu.yaml": "services:\n  other-gpu:\n    gpus: all"}, NO_GPU),
        ("if torch.cuda.is_available():\n    net.cuda()", {}, NO_GPU),
        (
            "if torch.cuda.is_available():\n    net.cuda()",
            {"Dockerfile": "FROM python\nRUN pip install torch\nCOPY . .\nCMD python app.py"},
            [],
        ),
    ],
)
def test_a_cuda_program_with_no_gpu(tmp_path, code, others, expected):
    files = {
        "compose.yaml": "services:\n  app:\n    build: .",
        "Dockerfile": f"FROM {TORCH}\nCOPY . .\nCMD python app.py",
        "app.py": code,
    }
    assert said(tmp_path, files | others) == expected


def test_a_script_on_gloo_needs_no_gpu_for_each_rank(tmp_path):
    files = {"run.sh": mounted("torchrun --nproc_per_node=4 fit.py")}
    assert said(tmp_path, files | {"fit.py": "init_process_group('gloo')"}) == []
    assert said(tmp_path, files | {"fit.py": "init_process_group('nccl')"}) == ["error too-few-gpus"]


def test_a_page_gets_one_finding_and_only_with_evidence(tmp_path):
    command = mounted("bash", "-it --gpus all")
    write(tmp_path, {"README.md": f"```sh\n{command}```\nOr:\n```sh\n{command}```\n"})
    assert validate_paths(tmp_path).findings == ()
    (finding,) = validate_paths(write(tmp_path, {"train.py": LOADS})).findings
    assert finding.line == 2
    assert finding.help.endswith("likewise in 1 more command, at line 6")


@pytest.mark.parametrize(
    ("value", "expected"), [("^lo,eth", ["error network-interface"]), ("^docker,lo", []), ("^=eth", [])]
)
def test_an_interface_list_that_excludes_the_only_one(tmp_path, value, expected):
    command = "torchrun --nnodes=2 --node_rank=1 --master_addr=10.0.0.1 fit.py"
    spec = f"docker run --gpus 1 --ipc=host --network jobs -e NCCL_SOCKET_IFNAME={value} a/b {command}"
    assert said(tmp_path, {"run.sh": spec}) == expected


@pytest.mark.parametrize(
    ("head", "own", "expected"),
    [("127.0.0.1", "10.0.0.2", 1), ("10.0.0.1", "127.0.0.1", 1), ("10.0.0.1", "10.0.0.2", 0)],
)
def test_a_ray_worker_on_the_hosts_network(tmp_path, head, own, expected):
    spec = f"docker run --gpus all --ipc=host --net=host -e VLLM_HOST_IP={own} a/b ray start --address={head}:6379"
    assert said(tmp_path, {"run.sh": spec}) == ["warning rendezvous-address"] * expected
