"""Commands and pages that only prepare for a job."""

import pytest

from containerize.knowledge.chores import is_chore
from containerize.model.source import Word


def words(command):
    return [Word(text) for text in command.split()]


@pytest.mark.parametrize(
    "command",
    [
        "./install.sh",
        "bash scripts/build_engines.sh --model big",
        "python3 -u tools/export_model.py --train-config a.yaml",
        "python -m tf2onnx.convert --input a.pb",
        "python weights_to_onnx.py",
        "kelp convert weights",
        "make -j 8",
        "make -C docs html",
        "docker push kelp",
        "/opt/efa/bin/fi_info -p efa",
        "list-model-profiles",
    ],
)
def test_a_chore(command):
    assert is_chore(words(command))


@pytest.mark.parametrize(
    "command",
    [
        "./install_and_run.sh",
        "./build/solver",
        "python convert_test.py",
        "python main.py --export",
        "python fit.py export",
        "python docs/run.py",
        "make test",
        "make run",
        "bash",
        "",
    ],
)
def test_no_chore(command):
    assert not is_chore(words(command))
