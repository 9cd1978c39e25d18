"""From a spec to its Dockerfile, scripts and Python code."""

import json
import os
import subprocess
import sys

import pytest

from containerize.api.validate import inspect_spec, validate_paths
from containerize.knowledge.python import modules
from containerize.knowledge.scripts import MOST_DEPTH, MOST_SCRIPTS
from containerize.syntax import dockerfile
from tests.resolve.projects import EIGHT_RANKS, LOADS, TORCH, inspected, mounted, said, write
from tests.support import run

IMAGE = f"FROM {TORCH}\nWORKDIR /app\nCOPY . .\n"
TRAINS = IMAGE + 'CMD ["bash", "train.sh"]\n'


@pytest.mark.parametrize(
    ("script", "arguments", "ranks"),
    [
        ("torchrun --nproc_per_node=$1 t.py", "4", 4),
        ("torchrun --nproc_per_node=${1:-3} t.py", "", 3),
        ('exec "$@"', "torchrun --nproc_per_node=5 t.py", 5),
        ('bash "$(dirname "$0")/inner/next.sh" 6', "", 6),
        ('HERE=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)\n$HERE/bin/inner/next.sh 6', "", 6),
        ("cd bin/inner\n./next.sh 7", "", 7),
        ("case $1 in\n a) torchrun --nproc_per_node=8 t.py;;\n b|c) bin/inner/next.sh 2;;\nesac", "c", 2),
        (
            'if [ "$1" = big ]; then n=8; elif [ $# -eq 0 ]; then n=3; else n=2; fi\nbin/inner/next.sh $n',
            "",
            3,
        ),
        ('if [ "$1" = big ]; then n=8; else n=2; fi\nbin/inner/next.sh $n', "small", 2),
        ('if [ -n "$SOMETHING" ]; then n=8; else n=2; fi\nbin/inner/next.sh $n', "", None),
        (
            "n=8\nwhile [ $# -gt 0 ]; do case $1 in -n) n=$2;; esac; shift; done\nbin/inner/next.sh $n",
            "-v -n 2",
            None,
        ),
        ("unused() { torchrun --nproc_per_node=8 t.py; }\nbin/inner/next.sh 2", "", 2),
        ("exec bin/inner/next.sh 2\ntorchrun --nproc_per_node=8 t.py", "", 2),
    ],
)
def test_scripts_are_followed_with_their_arguments(tmp_path, script, arguments, ranks):
    files = {
        "run.sh": mounted(f"bash bin/start.sh {arguments}"),
        "bin/start.sh": script,
        "bin/inner/next.sh": "torchrun --nproc_per_node=$1 t.py",
    }
    summary = inspected(tmp_path, files)
    assert (summary.launcher, summary.ranks) == ("torchrun", ranks)


@pytest.mark.parametrize(
    ("image", "others", "certain"),
    [
        ("a/b:1", {"Makefile": "image:\n\tdocker build -t a/b:1 .\n", "Dockerfile": TRAINS}, True),
        (
            "a/b",
            {
                "docker/make.sh": "docker build -f docker/job -t a/b .",
                "docker/job": TRAINS,
                "Dockerfile": IMAGE,
            },
            True,
        ),
        ("a/b", {"compose.yaml": "services: {b: {image: a/b, build: .}}", "Dockerfile": TRAINS}, True),
        ("ghcr.io/a/kelp:2", {"README.md": "# Kelp\n", "docker/Dockerfile": TRAINS}, False),
        ("a/kelp:gpu", {"README.md": "# Kelp\n", "Dockerfile": IMAGE, "Dockerfile.gpu": TRAINS}, False),
        ("trainer", {"Dockerfile": TRAINS}, False),
        ('"$IMAGE"', {"Dockerfile": TRAINS}, False),
    ],
)
def test_the_images_dockerfile_is_found(tmp_path, image, others, certain):
    summary = inspected(
        tmp_path, {"run.sh": f"docker run --gpus 8 {image}", "train.sh": EIGHT_RANKS, **others}
    )
    assert (summary.ranks, summary.base_image, summary.followed[0].certain) == (8, TORCH, certain)


@pytest.mark.parametrize("image", ["someone/else:1", "redis", TORCH])
def test_another_image_does_not_get_the_projects_dockerfile(tmp_path, image):
    files = {"run.sh": f"docker run --gpus 8 {image}", "train.sh": EIGHT_RANKS, "Dockerfile": TRAINS}
    assert inspected(tmp_path, files).followed == ()


def test_a_mount_hides_the_images_file(tmp_path):
    files = {
        "run.sh": 'docker build -t job .\ndocker run --gpus 8 -v "$PWD/other.sh":/app/train.sh job',
        "Dockerfile": TRAINS,
        "train.sh": EIGHT_RANKS,
        "other.sh": "torchrun --nproc_per_node=2 train.py",
    }
    assert inspected(tmp_path, files).ranks == 2


def test_a_script_is_found_on_the_path(tmp_path):
    image = f'FROM {TORCH}\nCOPY tools/*.sh /usr/local/bin/\nENTRYPOINT ["go.sh"]'
    files = {
        "run.sh": "docker build -t j .\ndocker run --gpus 8 j",
        "Dockerfile": image,
        "tools/go.sh": EIGHT_RANKS,
    }
    assert inspected(tmp_path, files).ranks == 8


def test_a_config_maps_script_is_followed_to_its_line(tmp_path):
    manifest = f"""
        apiVersion: v1
        kind: ConfigMap
        metadata: {{name: job}}
        data:
          run.sh: |
            set -e
            torchrun --nproc_per_node=8 train.py
        ---
        apiVersion: v1
        kind: Pod
        metadata: {{name: p}}
        spec:
          containers:
            - name: c
              image: {TORCH}
              command: [bash, /job/run.sh]
              resources: {{limits: {{nvidia.com/gpu: 2}}}}
              volumeMounts: [{{name: job, mountPath: /job}}]
          volumes: [{{name: job, configMap: {{name: job}}}}]
    """
    findings = validate_paths(write(tmp_path, {"pod.yaml": manifest})).findings
    (finding,) = [finding for finding in findings if finding.rule == "too-few-gpus"]
    assert (finding.severity, [label.span.line for label in finding.labels]) == ("error", [17, 7])


@pytest.mark.parametrize(
    ("command", "others"),
    [
        ("python -m kelp.fit", {"kelp/fit.py": LOADS}),
        ("python fit.py", {"fit.py": "from kelp import data", "src/kelp/data.py": LOADS}),
        ("uvicorn kelp.web:app", {"kelp/web.py": "from . import data", "kelp/data.py": LOADS}),
        (
            "kelp-fit",
            {"pyproject.toml": '[project.scripts]\nkelp-fit = "kelp.cli:main"', "kelp/cli.py": LOADS},
        ),
    ],
)
def test_the_python_program_is_found(tmp_path, command, others):
    workers = inspected(tmp_path, {"run.sh": mounted(command), **others}).facts["workers"]
    assert (workers.value, workers.basis, workers.line) == (8, "config", 3)


def test_a_finding_points_at_the_spec_and_at_what_makes_it_wrong(tmp_path):
    files = {
        "run.sh": "\n" + mounted("bash go.sh", "--gpus 8"),
        "go.sh": f"set -e\n{EIGHT_RANKS}",
        "train.py": LOADS,
    }
    (finding,) = validate_paths(write(tmp_path, files)).findings
    places = [(os.path.basename(label.span.source.path), label.span.line) for label in finding.labels]
    assert (finding.severity, places) == ("error", [("run.sh", 1), ("go.sh", 2), ("train.py", 3)])


def test_inspect_shows_the_trail(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"run.sh": mounted("bash go.sh"), "go.sh": EIGHT_RANKS}))
    (workload,) = json.loads(run("inspect", "run.sh", "--format", "json").stdout)["workloads"]
    assert workload["facts"]["ranks"] == {"value": 8, "basis": "config", "path": "go.sh", "line": 1}
    assert workload["followed"] == [{"path": "go.sh", "role": "shell script", "certain": True}]
    reason = "train.py is not among the project's files"
    assert workload["not_followed"] == [{"reason": reason, "path": "go.sh", "line": 1}]
    text = run("inspect", "run.sh").stdout
    assert "8, by torchrun (read at go.sh:1)" in text
    assert f"{reason} (go.sh:1)" in text


@pytest.mark.parametrize(
    "script",
    [f"if [ -f big ]; then\n{EIGHT_RANKS}fi", "source sizes.env\ntorchrun --nproc_per_node=${N:-8} train.py"],
)
def test_a_launch_that_is_in_doubt_gives_no_error(tmp_path, script):
    assert said(tmp_path, {"run.sh": mounted("bash go.sh"), "go.sh": script}) == ["warning too-few-gpus"]


def test_an_inferred_dockerfile_gives_no_error_and_takes_none_away(tmp_path):
    files = {"run.sh": "docker run --gpus device=a --shm-size 8g j\ndocker run --gpus 2 --shm-size 8g j"}
    found = said(tmp_path, files | {"Dockerfile": TRAINS, "train.sh": EIGHT_RANKS})
    assert (found.count("error device-not-found"), found[-1]) == (1, "warning too-few-gpus")
    assert "error too-few-gpus" not in found


def test_files_as_windows_saves_them_give_the_same_facts(tmp_path):
    files = {"Dockerfile": TRAINS, "train.sh": f"# é\n{EIGHT_RANKS}", "train.py": LOADS}
    clean = inspected(tmp_path, {"run.sh": "docker run --gpus 8 job", **files})
    for name in files:
        path = tmp_path / name
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert inspect_spec(tmp_path / "run.sh") == (clean,)
    assert (clean.ranks, clean.facts["workers"].value) == (8, 8)


def test_nothing_is_run_or_imported(tmp_path):
    mark = tmp_path / "ran"
    files = {
        "run.sh": mounted("bash go.sh"),
        "go.sh": f"touch {mark}\nN=$(touch {mark})\npython fit.py",
        "fit.py": f"import helper\nopen('{mark}', 'w')",
        "helper.py": f"open('{mark}', 'w')",
    }
    assert [os.path.basename(file.path) for file in inspected(tmp_path, files).followed] == [
        "go.sh",
        "fit.py",
    ]
    assert not mark.exists()


def notes(folder):
    return [(finding.rule, finding.message.partition(": ")[2]) for finding in validate_paths(folder).findings]


@pytest.mark.parametrize("way", ["link", "parent", "build"])
def test_a_way_out_of_the_project_is_passed_over(tmp_path, way):
    write(tmp_path, {"outside/go.sh": EIGHT_RANKS, "outside/Dockerfile": TRAINS})
    project = write(tmp_path / "project", {"run.sh": mounted("bash go.sh")})
    name = "go.sh"
    if way == "link":
        (project / "go.sh").symlink_to("../outside/go.sh")
    elif way == "parent":
        write(project, {"run.sh": mounted("bash go.sh").replace('"$PWD"', "../outside")})
    else:
        write(project, {"run.sh": "docker build -t j ../outside\ndocker run --gpus 1 j"})
        name = "Dockerfile"
    assert notes(project) == [("not-followed", f"{name} lies outside the project")]


def test_a_repository_is_one_project(tmp_path):
    (tmp_path / ".git").mkdir()
    write(tmp_path, {"go.sh": EIGHT_RANKS, "deploy/run.sh": mounted("bash go.sh").replace('"$PWD"', "..")})
    assert [finding.rule for finding in validate_paths(tmp_path / "deploy").findings] == ["too-few-gpus"]


@pytest.mark.parametrize(
    ("files", "command", "reason"),
    [
        ({"0.sh": "bash 1.sh", "1.sh": "bash 0.sh"}, "bash 0.sh", "0.sh calls itself"),
        (
            {f"{n}.sh": f"bash {n + 1}.sh" for n in range(20)},
            "bash 0.sh",
            f"more than {MOST_DEPTH} scripts deep",
        ),
        ({"0.sh": "bash 1.sh\n" * 99, "1.sh": "true"}, "bash 0.sh", f"after {MOST_SCRIPTS} other scripts"),
        ({"0.sh": "true\n" * 100_000}, "bash 0.sh", "at most 400,000 characters"),
        (
            {f"m{n}.py": f"import m{n + 1}" for n in range(99)},
            "python m0.py",
            f"more than {modules.MOST_MODULES} of",
        ),
    ],
)
def test_each_limit_gives_one_note(tmp_path, files, command, reason):
    ((rule, message),) = notes(write(tmp_path, {"run.sh": mounted(command, "--gpus 1"), **files}))
    assert rule == "not-followed"
    assert reason in message


def test_python_that_cannot_be_parsed_is_only_unknown(tmp_path):
    summary = inspected(tmp_path, {"run.sh": mounted("python fit.py"), "fit.py": "print 'old'"})
    assert [gap.reason for gap in summary.not_followed] == ["its Python code cannot be parsed"]
    assert summary.ranks is None


def test_fix_changes_the_spec_and_no_file_that_it_runs(tmp_path):
    script = f"export NCCL_SOCKET_IFNAME=ens5 NCCL_DEBGU=INFO\n{EIGHT_RANKS}"
    write(tmp_path, {"run.sh": mounted("bash go.sh", "--gpus 8"), "go.sh": script})
    report = validate_paths(tmp_path, fix="write", unsafe_fixes=True)
    assert (tmp_path / "go.sh").read_text() == script
    assert "--shm-size" in (tmp_path / "run.sh").read_text()
    assert {finding.rule for finding in report.findings} == {"network-interface", "env-misspelt"}
    assert not any(finding.fixable or finding.unsafely_fixable for finding in report.findings)


def test_a_followed_files_secrets_are_not_printed(tmp_path, monkeypatch):
    files = {
        "run.sh": mounted("bash go.sh", "--gpus 2"),
        "go.sh": "HF_TOKEN=swordfish-77\ntorchrun --nproc_per_node=8 train.py $HF_TOKEN --api-key=marlin-4242",
        "train.py": 'DataLoader(load(password="halibut-9000"), num_workers=8)',
    }
    monkeypatch.chdir(write(tmp_path, files))
    output = "".join(run(*args).output for args in (["validate", "."], ["inspect", "run.sh"]))
    assert "num_workers=8" in output
    assert [secret for secret in ("swordfish", "marlin", "halibut") if secret in output] == []


def test_a_file_that_many_specs_run_is_parsed_once(tmp_path, monkeypatch):
    parsed = []
    parse_dockerfile = dockerfile.parse_dockerfile
    module_type = modules.Module.__init__
    monkeypatch.setattr(
        dockerfile, "parse_dockerfile", lambda source: parsed.append("image") or parse_dockerfile(source)
    )
    monkeypatch.setattr(modules.Module, "__init__", lambda *args: parsed.append("code") or module_type(*args))
    specs = {f"{n}.sh": "docker run --gpus 1 job python fit.py" for n in range(3)}
    assert len(said(tmp_path, specs | {"Dockerfile": IMAGE, "fit.py": LOADS})) == 3
    assert parsed == ["image", "code"]


def test_a_spec_with_nothing_to_follow_loads_no_follower(tmp_path):
    write(tmp_path, {"run.sh": "docker run --gpus 2 --ipc=host -v /data:/data a/b torchrun train.py"})
    code = "import sys, containerize as c; c.validate_paths('run.sh'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "containerize.rules" in loaded
    assert "containerize.resolve.follow" not in loaded


@pytest.mark.parametrize(("form", "spec"), [("docker", "run.sh"), ("compose", "compose.yaml")])
def test_gen_sizes_by_the_users_script_and_validate_agrees(tmp_path, monkeypatch, form, spec):
    monkeypatch.setenv("PWD", str(tmp_path))
    script = LOADS.replace("64", "512") + "    Compose([CenterCrop(1024), ToTensor()])\n"
    monkeypatch.chdir(write(tmp_path, {"train.py": script}))
    run("gen", "ddp", "--profile", "dgx-a100", "--gpus", "2", "--format", form, "-o", spec, "--", "train.py")
    (summary,) = inspect_spec(spec)
    assert summary.followed[0].certain
    assert summary.facts["batch_bytes"].value == 512 * 3 * 1024 * 1024 * 4
    assert summary.shm_bytes > summary.shm_peak_bytes > 200 * 2**30
    assert validate_paths(spec).findings == ()


@pytest.mark.parametrize(
    "run",
    [
        r"echo '#!/bin/sh\ntorchrun --nproc_per_node=8 fit.py' > /go.sh && chmod +x /go.sh",
        "echo '#!/bin/sh' > /go.sh && \\\n echo \"torchrun --nproc_per_node=8 fit.py\" >> /go.sh",
        "cat <<'END' > /go.sh\ntorchrun --nproc_per_node=8 fit.py\nEND",
    ],
)
def test_a_script_that_the_dockerfile_writes(tmp_path, run):
    files = {
        "run.sh": "docker build -t a/b .\ndocker run --gpus 2 --ipc=host a/b",
        "Dockerfile": f'FROM pytorch/pytorch\nRUN {run}\nCMD ["/go.sh"]\n',
    }
    assert said(tmp_path, files) == ["error too-few-gpus"]


def test_a_trainer_among_more_programs_than_are_read(tmp_path):
    script = "python train.py\n" + "".join(f"python plot{number}.py\n" for number in range(9))
    code = "DataLoader(pictures, num_workers=4)"
    files = {"run.sh": mounted("bash go.sh", "--gpus 1"), "go.sh": script, "train.py": code}
    assert sorted(said(tmp_path, files)) == ["note not-followed", "warning shm-too-small"]


@pytest.mark.parametrize(("ranks", "expected"), [(8, ["warning too-few-gpus"]), (2, [])])
def test_variables_from_a_sourced_file(tmp_path, ranks, expected):
    script = 'source "$(dirname "$0")/sizes.env"\ntorchrun --nproc_per_node=${N:-4} train.py'
    files = {"run.sh": mounted("bash jobs/go.sh"), "jobs/go.sh": script, "jobs/sizes.env": f"N={ranks}"}
    assert said(tmp_path, files) == expected


@pytest.mark.parametrize("line", ["API_KEY=pw1", "export API_KEY='pw1'"])
def test_a_sourced_secret_is_not_shown(tmp_path, line):
    script = "source env.sh\ntorchrun --nproc_per_node=2 train.py $API_KEY"
    files = {"run.sh": mounted("bash go.sh"), "go.sh": script, "env.sh": line}
    shown = repr(inspected(tmp_path, files))
    assert "torchrun" in shown
    assert "pw1" not in shown


def test_commands_that_are_alike_each_have_their_own_place_for_a_fact(tmp_path):
    code = """
        parser.add_argument("--loaders", type=int, default=0)
        DataLoader(data, num_workers=args.loaders)
    """
    write(tmp_path, {"run.sh": mounted("python train.py --loaders 6") * 2, "train.py": code})
    workers = [summary.facts["workers"] for summary in inspect_spec(tmp_path / "run.sh")]
    assert [(each.value, each.line) for each in workers] == [(6, 1), (6, 2)]
