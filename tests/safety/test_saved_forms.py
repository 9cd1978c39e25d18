"""Each kind of input, saved as editors and Windows save it, gives what the clean file gives."""

import re

import pytest

from containerize import convert_spec, diagnose_log, validate_paths
from tests.convert.test_convert import COMPOSE, POD, SBATCH
from tests.diagnose.test_structure import OOM, TIMEOUT, node, traceback
from tests.followed_files import PROJECTS
from tests.formats.host_samples import SAMPLES
from tests.support import run


def crlf(text):
    return text.replace("\n", "\r\n")


FORMS = {
    "CRLF": lambda text: crlf(text).encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16, as by PowerShell": lambda text: ("\ufeff" + crlf(text)).encode("utf-16-le"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    # A space after a backslash or a here-document's last word changes what the shell does.
    "trailing spaces": lambda text: re.sub(
        r"(?<![\\\n])(?<!\nEND)(?<!\tEND)(?<! END)\n", "  \n", text
    ).encode(),
}
each_form = pytest.mark.parametrize("form", FORMS)

# What --fix must add stands between « and ».
FIXABLE = SAMPLES | {
    "dev container": (
        ".devcontainer/devcontainer.json",
        '{\n\t// a comment\n\t"image": "nvcr.io/nvidia/pytorch:24.01-py3",\n'
        '\t"runArgs": ["--gpus", "4"«, "--shm-size=8g"»]\n}\n',
    ),
    "sbatch": (
        "job.sbatch",
        "#!/bin/bash\n#SBATCH -N 1\n#SBATCH --gres=gpu:4\n«export »NCCL_DEBUG=INFO\nsrun torchrun --standalone --nproc_per_node=4 t.py\n",
    ),
}


def found(folder):
    return [(each.rule, each.message, each.line) for each in validate_paths(folder).findings]


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


@each_form
@pytest.mark.parametrize("kind", PROJECTS)
def test_a_file_that_is_followed(kind, form, tmp_path):
    project = PROJECTS[kind]
    project._replace(text="").write(tmp_path)
    assert found(tmp_path) == []
    project.write(tmp_path)
    (expected,) = found(tmp_path)
    save(tmp_path / project.name, FORMS[form](project.text))
    assert found(tmp_path) == [expected]


@each_form
@pytest.mark.parametrize("kind", FIXABLE)
def test_a_fix_keeps_the_form(kind, form, tmp_path):
    name, marked = FIXABLE[kind]
    path = save(tmp_path / name, FORMS[form](re.sub("«[^»]*»", "", marked)))
    # Neither make nor the kernel reads UTF-16, so a search passes over such a file with no suffix.
    checked = path if "UTF-16" in form and not path.suffix else tmp_path
    assert validate_paths(checked, fix="write", unsafe_fixes=True).findings == ()
    expected = FORMS[form](re.sub("[«»]", "", marked))
    if form == "trailing spaces":  # new lines get none, and text may go before them or after
        assert path.read_bytes().split() == expected.split()
    else:
        assert path.read_bytes() == expected


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("Dockerfile", lambda text: re.sub(r"(?m)^[A-Z]+ | AS ", lambda word: word[0].lower(), text)),
        ("Dockerfile", lambda text: re.sub(r"(?m)^([A-Z]+) |^ +", r"\1\t", text)),
        ("Dockerfile", lambda text: re.sub(r"(?m)^([A-Z]+ )", r"  \1", text)),
        ("Dockerfile", lambda text: text.replace("\\\n", "\\ \n")),
        ("Python", lambda text: text.replace("    ", "\t")),
        ("Python config", lambda text: text.replace("    ", "\t")),
        ("DeepSpeed config", lambda text: text.replace("  ", "\t")),
        ("hostfile", lambda text: text.replace(" ", "\t")),
        ("script", lambda text: text.replace("  ", "\t")),
    ],
)
def test_letter_case_and_tabs(kind, change, tmp_path):
    project = PROJECTS[kind]
    project.write(tmp_path)
    (expected,) = found(tmp_path)
    project._replace(text=change(project.text)).write(tmp_path)
    assert found(tmp_path) == [expected]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("markdown", "README.MD"),
        ("rst", "GUIDE.RST"),
        ("make", "makefile"),
        ("make", "GNUmakefile"),
        ("run step", ".github/workflows/GPU.YML"),
        ("sbatch", "JOB.SLURM"),
    ],
)
def test_a_name_in_another_case(kind, name, tmp_path):
    save(tmp_path / name, re.sub("«[^»]*»", "", FIXABLE[kind][1]).encode())
    assert len(found(tmp_path)) == 1


@each_form
@pytest.mark.parametrize("text", [COMPOSE, POD, SBATCH], ids=["compose", "pod", "sbatch"])
def test_convert(text, form, tmp_path):
    path = save(tmp_path / "job", text.encode())
    expected = convert_spec(path, to="docker").text
    assert convert_spec(save(path, FORMS[form](text)), to="docker").text == expected


@each_form
def test_a_folder_of_logs(form, tmp_path):
    save(tmp_path / "NODE-0.LOG", FORMS[form](node(1, TIMEOUT)))
    save(tmp_path / "NODE-1.LOG", FORMS[form](node(2, traceback(OOM))))
    diagnosis = diagnose_log(tmp_path)
    assert (diagnosis.cause, diagnosis.line) == ("gpu-oom", 7)


@pytest.mark.parametrize("form", ["CRLF", "CR", "BOM", "UTF-16, as by PowerShell"])
def test_a_generated_file_is_current_and_is_updated_in_its_form(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    two, four = (run("gen", "--profile", f"{count}xL4", "--format", "compose").stdout for count in (2, 4))
    path = save(tmp_path / "compose.yaml", FORMS[form](two))
    assert run("gen", "--check", path).exit_code == 0
    save(path, FORMS[form](two.replace("--profile 2x", "--profile 4x")))
    assert run("gen", "--update", path).exit_code == 0
    assert path.read_bytes() == FORMS[form](four)
