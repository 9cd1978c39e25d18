import codecs
import json
import os
import subprocess
import sys

import pytest

from tests.support import CLI, run

BAD = "services:\n  train:\n    image: i  # é\n    gpus: all\n    command: torchrun --nproc_per_node=4 t.py\n"
GOOD = BAD + "    shm_size: 8g\n"
WARNED = "docker run -it --gpus all img\n"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write(files):
    for name, text in files.items():
        os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
        with open(name, "wb") as file:
            file.write(text if isinstance(text, bytes) else text.encode())


def report(*args, **options):
    return json.loads(run("validate", "--format", "json", *args, **options).stdout)


def test_a_mistake_that_pages_share_is_shown_once_but_reported_for_each():
    launch = "docker run --gpus 2 img torchrun --nproc_per_node=2 t.py\n"
    page = f"# Train\n\n```sh\n{launch}```\n"
    write({"README.md": page, "de/README.md": page, "a.sh": launch, "b.sh": launch})
    text = run("validate", ".").stdout
    assert text.count("[shm-too-small]") == 3
    assert text.count("also in") == 1
    assert "also in: de/README.md:4" in text
    assert len(report(".")["findings"]) == 4


def test_a_finding_underlines_both_places():
    write({"c.yaml": BAD.replace("gpus: all", "gpus: [{count: 2}]\n    ipc: host")})
    assert run("validate", "c.yaml").stdout.splitlines()[:8] == [
        'error[too-few-gpus]: service "train" starts 4 ranks on 2 GPUs',
        " --> c.yaml:4:13",
        "  |",
        "4 |     gpus: [{count: 2}]",
        "  |             ^^^^^^^^ 2 GPUs",
        "6 |     command: torchrun --nproc_per_node=4 t.py",
        "  |                       ------------------ 4 ranks",
        "  |",
    ]


@pytest.mark.parametrize(
    ("text", "args", "code"),
    [(GOOD, [], 0), (BAD, [], 1), (WARNED, [], 0), (WARNED, ["--strict"], 1), ("a: 1\n", [], 2), ("", [], 2)],
)
def test_exit_codes(text, args, code):
    assert run("validate", "-", *args, input=text).exit_code == code


@pytest.mark.parametrize(
    "args",
    [[], ["absent"], ["-", "--fix", "--diff"], ["-", "--workload", "trian"], ["-", "--baseline", "absent"]],
)
def test_bad_usage_says_what_to_do(args):
    result = run("validate", *args, input=BAD)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "error:" in result.stderr


def test_a_broken_file_has_its_line_and_the_others_are_checked():
    write({"a.yaml": "services:\n  a:\n    image: i\n   gpus: all\n", "b.yaml": BAD})
    result = report(".")
    assert [file["status"] for file in result["files"]] == ["unreadable", "checked"]
    assert [(f["cause"], f["line"]) for f in result["findings"]] == [("syntax", 4), ("shm", 5)]


def test_a_folder_search_honours_gitignore_and_passes_over_other_files():
    patch = "apiVersion: v1\nkind: Pod\nspec: {containers: [{name: c}]}\n"
    write({".git/x": "", ".gitignore": "build/\n*.gen.yaml\n", "a/.gitignore": "!keep.gen.yaml\n"})
    write(
        {"a/keep.gen.yaml": BAD, "a/x.gen.yaml": BAD, "a/build/c.yaml": BAD, "a/Makefile": f"a:\n\t{WARNED}"}
    )
    write({"a/other.yaml": "a: [", "a/patch.yaml": patch, "a/run.sh": WARNED})
    os.symlink("..", "a/loop")
    assert {file["path"]: file["status"] for file in report("a")["files"]} == {
        "a/Makefile": "checked",
        "a/keep.gen.yaml": "checked",
        "a/other.yaml": "skipped",
        "a/patch.yaml": "skipped",
        "a/run.sh": "checked",
    }


def git(*arguments):
    subprocess.run(["git", *arguments], check=True, capture_output=True)


@pytest.mark.parametrize("folder", [".", "tools"])
def test_a_file_that_git_tracks_is_found_although_gitignore_matches_it(folder):
    write({".gitignore": "models/\n*.sh\n", "tools/run.sh": WARNED, "tools/mine.sh": WARNED})
    write({"tools/models/é/compose.yaml": BAD, "tools/models/downloaded.yaml": BAD})
    git("init")
    git("add", "--force", "tools/run.sh", "tools/models/é/compose.yaml")
    found = sorted(file["path"] for file in report(folder)["files"])
    assert found == ["tools/models/é/compose.yaml", "tools/run.sh"]


def test_git_starts_no_program_that_the_repository_names(here):
    write({".gitignore": "*.sh\n", "run.sh": WARNED, "watch": "#!/bin/sh\ntouch watched\n"})
    os.chmod("watch", 0o755)
    git("init")
    git("add", "--force", "run.sh")
    git("config", "core.fsmonitor", str(here / "watch"))
    assert [file["path"] for file in report(".")["files"]] == ["run.sh"]
    assert not os.path.exists("watched")
    git("ls-files")
    assert os.path.exists("watched")


def test_without_git_gitignore_alone_decides(monkeypatch):
    write({".gitignore": "*.sh\n", "run.sh": WARNED, "compose.yaml": GOOD})
    git("init")
    git("add", "--force", "run.sh")
    monkeypatch.setenv("PATH", "")
    assert [file["path"] for file in report(".")["files"]] == ["compose.yaml"]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (BAD.replace("t.py", "t.py  # containerize: ignore[shm-too-small]"), 0),
        (BAD.replace("  train:", "  # containerize: ignore\n  train:"), 0),
        ("# containerize: ignore-file[no-gpu, shm-too-small]\n" + BAD, 0),
        (BAD.replace("t.py", "t.py  # containerize: ignore[no-gpu]"), 1),
        (f"# containerize: ignore\n{WARNED}{WARNED}", 1),
    ],
)
def test_suppression_by_comment(text, left):
    assert len(report("-", input=text)["findings"]) == left


def test_settings_exclude_ignore_and_give_a_profile_to_a_path():
    eight = "docker run --gpus 8 -it img\n"
    settings = "exclude: [old/]\nignore: [shm-too-small]\npaths:\n  - {match: aws/, profile: g6.12xlarge}\n"
    write({".containerize.yaml": settings, "old/a.yaml": "services: [", "aws/b.sh": eight, "c.sh": eight})
    assert [(f["path"], f["rule"]) for f in report(".")["findings"]] == [("aws/b.sh", "device-not-found")]


def test_a_mistake_in_the_settings_has_its_line():
    write({".containerize.yaml": "version: 1\nignore: [shm-to-small]\n", "c.yaml": BAD})
    result = run("validate", "c.yaml")
    assert result.exit_code == 2
    assert ".containerize.yaml:2:" in result.stderr
    assert "shm-too-small" in result.stderr


def test_a_baseline_hides_old_findings_only():
    write({"old.yaml": BAD})
    assert run("validate", ".", "--baseline", "b.json", "--update-baseline").exit_code == 0
    write({"old.yaml": "# moved down\n" + BAD, "new.yaml": BAD})
    assert [finding["path"] for finding in report(".", "--baseline", "b.json")["findings"]] == ["new.yaml"]


def test_sarif_and_annotations_carry_the_place():
    write({"a b,c.yaml": BAD})
    sarif = json.loads(run("validate", ".", "--format", "sarif").stdout)
    place = sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]
    assert (sarif["version"], place["artifactLocation"]["uri"], place["region"]["startLine"]) == (
        "2.1.0",
        "a%20b%2Cc.yaml",
        5,
    )
    assert run("validate", ".", "--format", "github").stdout.startswith(
        "::error file=a b%2Cc.yaml,line=5,col=23,"
    )


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.encode("latin-1"),
        lambda text: text.rstrip().encode(),
    ],
)
def test_a_fix_keeps_the_encoding_line_ends_mode_and_symlink(save, here):
    write({"real/c.yaml": save(BAD)})
    os.chmod("real/c.yaml", 0o640)
    os.symlink("real/c.yaml", "link.yaml")
    assert run("validate", "--fix", "link.yaml").exit_code == 0
    assert (here / "real/c.yaml").read_bytes() == save(GOOD)
    assert os.stat("link.yaml").st_mode & 0o777 == 0o640
    assert os.path.islink("link.yaml")
    assert os.listdir("real") == ["c.yaml"]


def test_the_diff_applies_and_writes_nothing(here):
    write({"c.yaml": BAD})
    diff = run("validate", "--diff", "c.yaml").stdout_bytes
    assert (here / "c.yaml").read_text() == BAD
    subprocess.run(["git", "apply", "-"], input=diff, check=True)
    assert (here / "c.yaml").read_text() == GOOD


@pytest.mark.parametrize("text", [BAD, GOOD])
def test_fixing_standard_input_prints_the_text(text):
    assert run("validate", "--fix", "-", input=text).stdout == GOOD


def test_a_fix_that_changes_the_job_needs_its_flag():
    text = "docker run --gpus 2 --ipc=host img torchrun --nproc_per_node=4 t.py\n"
    assert run("validate", "--fix", "-", input=text).stdout == text
    assert run("validate", "--fix", "--unsafe-fixes", "-", input=text).stdout == text.replace(
        "gpus 2", "gpus 4"
    )


def test_a_write_that_runs_out_of_room_leaves_the_old_file_whole(here):
    import resource

    write({"c.yaml": BAD})
    result = subprocess.run(
        [*CLI, "validate", "--fix", "c.yaml"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)),
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
    )
    assert result.returncode == 2
    assert b"cannot write" in result.stderr
    assert ((here / "c.yaml").read_text(), os.listdir()) == (BAD, ["c.yaml"])


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("args", ["c.yaml", "--diff c.yaml", "--fix -"])
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_that_runs_out_of_room_is_an_error_with_a_remedy(args, unbuffered, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    write({"c.yaml": BAD})
    with open("/dev/full", "wb") as full:
        result = subprocess.run(
            [*CLI, "validate", *args.split()], input=BAD.encode(), stdout=full, stderr=subprocess.PIPE
        )
    assert result.returncode == 2
    assert b"free some space" in result.stderr
    assert b"Traceback" not in result.stderr


def test_a_kill_during_the_write_leaves_the_old_file_whole(here):
    write({"c.yaml": BAD})
    code = (
        "import os; os.fsync = lambda _: os.kill(os.getpid(), 9); from containerize.cli import main; main()"
    )
    assert subprocess.run([sys.executable, "-c", code, "validate", "--fix", "c.yaml"]).returncode == -9
    assert (here / "c.yaml").read_text() == BAD


SECRET = "s3cr3t-Va1ue"
LEAKY = [
    f"docker run -it --gpus all -e A=https://{SECRET}@h/ -e 'B=https://h/?sig={SECRET}2' -e C_WEBHOOK=h/{SECRET}3 img",
    f"docker run --gpus 2 img vllm serve m -tp 2 --api-key first-key {SECRET}",
    f"docker run -it --gpus all -e HF_TOKEN={SECRET} img",
    f'T={SECRET}; docker run -it --gpus all -e "WANDB_API_KEY=$T" -e URL=https://u:{SECRET}@h/ img',
    f"docker run --gpus 2 img mask_rcnn train -k {SECRET} --gpus 2",
    f"docker run --gpus 2 img vllm serve m -tp 2 --api-key {SECRET}",
    f"docker run --gpus 2 img bash -c 'export MY_PASSWORD=\"{SECRET} x\"; torchrun --nproc_per_node=2 t'",
    BAD + f"    environment:\n      HF_TOKEN: {SECRET}\n",
    BAD + f"    environment: ['X=${{DB_PASSWORD:-{SECRET}}}', 'Y=${{ENV_TOKEN}}', ENV_TOKEN]\n",
    f"services:\n  s: {{environment: {{HF_TOKEN: {SECRET}}}, image: [\n",
    f"services:\n  s:\n    HF_TOKEN: {SECRET}: x\n",
    "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - name: c\n    image: i\n"
    f"    resources: {{limits: {{nvidia.com/gpu: 2}}}}\n    args: [vllm, serve, -tp, '2', --api-key, {SECRET}]\n"
    f"    env:\n    - value: {SECRET}2\n      name: HF_TOKEN\n",
]


@pytest.mark.parametrize("text", LEAKY)
def test_no_secret_reaches_any_output(text):
    forms = [["validate", "--format", form] for form in ("text", "json", "sarif", "github")]
    for args in (*forms, ["validate", "--diff"], ["inspect"], ["inspect", "--format", "json"]):
        output = run(*args, "-", input=text, env={"ENV_TOKEN": SECRET}).output
        assert output
        assert SECRET not in output


def test_colour_follows_the_usual_variables():
    assert "\x1b[" in run("validate", "-", input=BAD, env={"FORCE_COLOR": "1", "NO_COLOR": None}).stdout
    assert "\x1b[" not in run("validate", "-", input=BAD, env={"FORCE_COLOR": "1", "NO_COLOR": "1"}).stdout


def test_a_narrow_terminal_gets_short_lines():
    lines = run("validate", "-", input=BAD, env={"COLUMNS": "50"}).stdout.splitlines()
    assert max(map(len, lines)) <= 50
