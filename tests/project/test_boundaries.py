"""Only formats/ knows the formats, and only the Workspace and `files` touch a user's files."""

from fnmatch import fnmatch

import pytest

from tests.project.boundaries import PACKAGE, file_access, format_knowledge, in_package

# A module, or `module:function`, and why it may open files.
MAY_OPEN_FILES = {
    "measure/sampler.py": "it runs in the container, and reads its /proc, cgroup and /dev/shm",
    "engine/renderers.py": "it gives helm and kustomize a scratch copy of the files that the Workspace listed",
    "workspace.py": "it is the way to a user's files",
    "files.py": "it reads and writes them for the Workspace",
    "smoke/probe/*": "it runs inside the container, where the rest of the package is absent",
    "detect/host.py": "it reads /proc, /sys and /dev/shm",
    "engine/ownership.py:_read_proc": "it reads /proc",
    "engine/ownership.py:_process_space": "it reads /proc",
    "validate/parallel.py:_usable_cores": "it reads /proc",
    "catalog/lookup.py:builtin_names": "it lists our own profiles and targets",
    "knowledge/nccl_env.py:_table": "it reads our own table",
    "diagnose/catalog.py:load_catalog": "it lists our own signatures",
    "smoke/bundle.py:_sources": "it reads the probe's own source",
    "engine/image.py:ImageFiles": "it unpacks an archive that the engine sent",
    "cli/__init__.py:main": "it opens /dev/null",
    "cli/output.py:_writing": "it opens /dev/null",
}


def covers(exception, module, offence):
    return fnmatch(module, exception) or exception == f"{module}:{offence.scope}"


def test_nothing_outside_formats_branches_on_a_format():
    found = [
        f"{module}:{offence.line}: {offence.code}"
        for module, offence in in_package(format_knowledge)
        if not module.startswith("formats/")
    ]
    assert found == [], "ask the format, or the workload's platform, for what differs"


def test_nothing_but_the_workspace_opens_a_users_file():
    accesses = in_package(file_access)
    found = [
        f"{module}:{offence.line}: {offence.code}"
        for module, offence in accesses
        if not any(covers(exception, module, offence) for exception in MAY_OPEN_FILES)
    ]
    assert found == [], "ask the Workspace"
    needless = [name for name in MAY_OPEN_FILES if not any(covers(name, *access) for access in accesses)]
    assert needless == []


def planted(code):
    """A real module with the code at its end, and the line on which the code starts."""
    text = (PACKAGE / "sizing.py").read_text(encoding="utf-8")
    return text + code, text.count("\n") + 1


@pytest.mark.parametrize(
    "code",
    [
        'if workload.format != "k8s": pass',
        'is_local = kind in ("docker", "compose")',
        'LOCAL = {"docker", "compose"}; is_local = kind in LOCAL',
        'SLURM = "slurm"; is_batch = SLURM == kind',
        'ADVICE = {"docker": "--shm-size", "compose": "shm_size"}',
        "advice = ADVICE[workload.format]",
        "service = workload.origin",
    ],
)
def test_a_planted_branch_on_a_format_is_caught(code):
    text, line = planted(code)
    assert [offence.line for offence in format_knowledge(text)] == [line]


def test_a_planted_match_on_a_format_is_caught():
    text, line = planted('match kind:\n    case "compose" | "other": pass')
    assert [offence.line for offence in format_knowledge(text)] == [line + 1]


@pytest.mark.parametrize(
    "code",
    [
        "text = open(path).read()",
        "import os; found = os.path.isfile(path)",
        "import os; found = filter(os.path.exists, paths)",
        "from os import path as where; found = where.isdir(name)",
        "from pathlib import Path; text = Path(name).read_text()",
        "import gzip as zipped; log = zipped.open(path)",
    ],
)
def test_a_planted_read_is_caught(code):
    text, line = planted(code)
    assert [offence.line for offence in file_access(text)] == [line]


def test_the_proper_ways_are_no_offence():
    text, _ = planted(
        'writer = find_format(request.format); run(["docker", "ps"]); workspace.is_file(os.path.join(a, b))'
    )
    assert format_knowledge(text) + file_access(text) == []
