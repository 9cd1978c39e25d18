"""The benchmark of fix commits: its table, and its verdicts on a repository made here."""

import subprocess

import pytest

from benchmarks import fix_commits

RUN = "docker run --gpus all {} pytorch/pytorch torchrun --nproc_per_node 4 train.py\n"


def test_no_one_chose_what_is_set_aside_and_none_of_it_is_developed_on():
    cases = fix_commits.read_cases(fix_commits.TABLE)
    held_out = {case.repository for case in cases if case.split == "held-out"}
    assert len(held_out) > 20
    assert all(map(fix_commits.is_set_aside, held_out))
    assert held_out.isdisjoint(case.repository for case in cases if case.split == "dev")


def test_a_renamed_repository_does_not_bring_a_commit_in_twice():
    commits = [case.commit for case in fix_commits.read_cases(fix_commits.TABLE)]
    assert sorted(commits) == sorted(set(commits))


def commit(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    git = ["git", "-C", str(folder), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run([*git, "add", "."], check=True)
    subprocess.run([*git, "commit", "--quiet", "--no-gpg-sign", "--message=change"], check=True)


@pytest.fixture
def clones(tmp_path):
    """A fault, a change that leaves it, and its fix, among files that must not get in the way."""
    source = tmp_path / "source"
    subprocess.run(["git", "init", "--quiet", str(source)], check=True)
    others = {
        ".gitattributes": "run.sh export-ignore\n",
        "click.py": "raise SystemExit('the project was imported')\n",
        "large.txt": "x" * (fix_commits.LARGEST_FILE + 1),
        "binary.dat": "\0",
    }
    commit(source, {"run.sh": RUN.format(""), **others})
    commit(source, {"run.sh": RUN.format("--rm")})
    commit(source, {"run.sh": RUN.format("--ipc=host")})
    subprocess.run(["git", "clone", "--quiet", "--bare", source, tmp_path / "clones/owner+name"], check=True)
    return tmp_path / "clones"


def test_an_export_holds_the_small_text_files(clones, tmp_path):
    folder = fix_commits.export(clones / "owner+name", "HEAD", tmp_path / "cache")
    assert sorted(file.name for file in folder.iterdir()) == [".gitattributes", "click.py", "run.sh"]
    assert folder.name == "name"


@pytest.mark.parametrize(
    ("revision", "path", "cause", "verdict"),
    [
        ("HEAD", "run.sh", "shm", "right"),
        ("HEAD^", "run.sh", "shm", "still reported"),
        ("HEAD", "other.sh", "shm", "missed"),
        ("HEAD", "run.sh", "mig", "missed"),
    ],
)
def test_verdicts(clones, tmp_path, revision, path, cause, verdict):
    case = fix_commits.Case(
        repository="owner/name",
        commit=revision,
        paths=[path],
        split="dev",
        causes=[cause],
        evidence="shown",
        place="script",
        why="",
    )
    assert fix_commits.verdict(fix_commits.run_case(case, clones, tmp_path / "cache")) == verdict
