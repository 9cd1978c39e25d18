"""A guess at a container's need for /dev/shm gives way to what the container is for."""

import pytest

from tests.resolve.projects import LOADS, SERVES, mounted, said

SHM = ["warning shm-too-small"]
NGC = "nvcr.io/nvidia/pytorch:25.01-py3"
WORKFLOW = """
    jobs:
      nightly:
        runs-on: self-hosted
        container: {{image: acme/kelp, options: --gpus 2}}
        steps:
          - run: {}
"""


def page(before, after, image=NGC, title="Kelp"):
    command = f'docker run -it --gpus all -v "$PWD":/app {image} bash'
    return f"# {title}\n\n## {before}\n\n```sh\n{command}\n```\n\n{after}\n"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("./install.sh", []),
        ("python plot_training.py", []),
        ("bash -c 'cmake . && make -j8'", []),
        ("bash -c './install.sh && python work.py'", SHM),
        ("bash build.sh", SHM),
    ],
)
def test_a_container_that_only_prepares(tmp_path, command, expected):
    files = {"run.sh": mounted(command, "--gpus 2"), "build.sh": "make\npython train_all.py\n"}
    assert said(tmp_path, files) == expected


@pytest.mark.parametrize(
    ("step", "expected"),
    [("docker build -t kelp . && docker push kelp", []), ("NCCL_SHM_DISABLE=1 pytest", []), ("pytest", SHM)],
)
def test_the_steps_of_a_ci_job(tmp_path, step, expected):
    assert said(tmp_path, {".github/workflows/ci.yml": WORKFLOW.format(step), "train.py": LOADS}) == expected


@pytest.mark.parametrize(
    ("heading", "rest", "expected"),
    [
        ("Export the model", "Then serve it.", []),
        ("Building the documentation", "It covers training.", []),
        ("Convert the data", "## Training\n\nStart it.", SHM),
        ("Set up", "export DATA=/data", SHM),
    ],
)
def test_what_a_page_opens_a_shell_for(tmp_path, heading, rest, expected):
    assert said(tmp_path, {"README.md": page(heading, rest), "train.py": LOADS}) == expected


@pytest.mark.parametrize(("rest", "expected"), [("Try a pre-trained model.", []), ("Fine-tune it.", SHM)])
def test_a_page_that_only_borrows_a_training_image(tmp_path, rest, expected):
    assert said(tmp_path, {"README.md": page("Set up", rest)}) == expected


@pytest.mark.parametrize(("title", "expected"), [("Kelp on a DGX Spark", []), ("Kelp on a DGX", SHM)])
def test_a_page_for_a_machine_with_one_gpu(tmp_path, title, expected):
    text = page("Set up", "torchrun --nproc_per_node=$N a.py", image="pytorch/pytorch", title=title)
    assert said(tmp_path, {"README.md": text, "setup.py": ""}) == expected


@pytest.mark.parametrize(("gpus", "expected"), [(1, []), (2, SHM)])
def test_tensorflow_needs_it_only_for_nccl(tmp_path, gpus, expected):
    script = f"docker run -it --gpus {gpus} nvcr.io/nvidia/tensorflow:25.01-tf2-py3 bash"
    assert said(tmp_path, {"run.sh": script}) == expected


@pytest.mark.parametrize(("command", "expected"), [("bash", []), ("kelp train", SHM)])
def test_a_file_that_enlarges_it_for_another_container(tmp_path, command, expected):
    script = mounted("python train.py", "--gpus 1 --shm-size 8g") + mounted(command, "-it --gpus 1")
    assert said(tmp_path, {"run.sh": script, "train.py": LOADS}) == expected


@pytest.mark.parametrize(("call", "expected"), [("main()", []), ("library.main()", SHM)])
def test_the_main_of_an_imported_module_runs_only_if_it_is_called(tmp_path, call, expected):
    library = """
        def main():
            DataLoader(pictures, num_workers=8)
        if __name__ == "__main__":
            main()
    """
    script = f"import torch, library\ndef main():\n    net.cuda()\n{call}\n"
    files = {"run.sh": mounted("python work.py", "--gpus 1"), "work.py": script, "library.py": library}
    assert said(tmp_path, files) == expected


@pytest.mark.parametrize(("script", "expected"), [("server.py", []), ("score.py", SHM)])
def test_a_web_application_that_only_imports_a_loader(tmp_path, script, expected):
    command = mounted(f"python {script}", "--gpus 1 -p 80:80")
    assert said(tmp_path, {"run.sh": command, script: "import library", "library.py": LOADS}) == expected


@pytest.mark.parametrize(("mark", "expected"), [("Dockerfile", []), ("notes.txt", SHM)])
def test_an_example_with_its_own_image_stands_alone(tmp_path, mark, expected):
    files = {
        "examples/a/run.sh": "docker run -it --gpus 1 -v ../..:/app pytorch/pytorch bash",
        f"examples/a/{mark}": "FROM pytorch/pytorch",
        "examples/a/show.py": SERVES,
        "train.py": LOADS,
    }
    assert said(tmp_path, files) == expected


@pytest.mark.parametrize(("devices", "expected"), [("0", []), ("0,1", SHM)])
def test_a_step_that_picks_several_gpus(tmp_path, devices, expected):
    workflow = WORKFLOW.format(f"CUDA_VISIBLE_DEVICES={devices} tox").replace("--gpus 2", "--gpus all")
    assert said(tmp_path, {".github/workflows/ci.yml": workflow, "kelp.py": SERVES}) == expected


@pytest.mark.parametrize(
    ("hosts", "expected"), [("", "error"), ("-e OMPI_MCA_orte_default_hostfile=/h", "warning")]
)
def test_a_host_file_in_a_variable_spreads_the_ranks(tmp_path, hosts, expected):
    script = f"docker run --gpus 8 --network host {hosts} acme/kelp mpirun -np 8 ./solve"
    assert said(tmp_path, {"run.sh": script}) == [f"{expected} shm-too-small"]


@pytest.mark.parametrize(("rest", "expected"), [("Train it.", []), ("Train it with Horovod.", SHM)])
def test_tensorflows_image_does_not_run_the_projects_torch_loaders(tmp_path, rest, expected):
    text = page("Set up", rest, image="nvcr.io/nvidia/tensorflow:25.01-tf2-py3")
    assert said(tmp_path, {"README.md": text, "train.py": LOADS}) == expected


@pytest.mark.parametrize(("option", "expected"), [("-e DISPLAY=:0", []), ("", SHM)])
def test_all_gpus_for_a_program_with_windows(tmp_path, option, expected):
    assert said(tmp_path, {"run.sh": f"docker run -it --gpus all {option} acme/kelp bash"}) == expected


@pytest.mark.parametrize(("folder", "expected"), [("a/b/c/d", []), ("a", SHM)])
def test_a_dockerfile_far_above_the_spec_is_not_taken_for_its_image(tmp_path, folder, expected):
    files = {
        f"{folder}/run.sh": "docker run --gpus 1 other",
        "Dockerfile": "FROM pytorch/pytorch\nCOPY . .\nCMD python train.py",
        "train.py": LOADS,
    }
    assert said(tmp_path, files) == expected


@pytest.mark.parametrize(("last", "expected"), [("tritonserver --model-repository=models", SHM), ("ls", [])])
def test_a_script_that_converts_models_and_then_serves_them(tmp_path, last, expected):
    files = {
        "run.sh": mounted("bash start.sh", "--gpus 1"),
        "start.sh": f"python convert.py\n{last}\n",
        "convert.py": SERVES,
        "models/a/config.pbtxt": 'backend: "python"',
    }
    assert said(tmp_path, files) == expected


@pytest.mark.parametrize(("modules", "expected"), [(150, []), (5, SHM)])
def test_a_loader_that_only_a_large_projects_tests_make(tmp_path, modules, expected):
    files = {f"kelp/part{number}.py": "import torch" for number in range(modules)}
    files |= {"run.sh": mounted("pytest", "--gpus 1"), "tests/test_data.py": LOADS}
    assert said(tmp_path, files) == expected
