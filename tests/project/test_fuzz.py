import random
import sys
from pathlib import Path

import pytest

from containerize.formats import hosts
from tests import fuzz
from tests.fuzz_parsers import PARSERS, Parser

BY_NAME = {name: parser for parsers in PARSERS.values() for name, parser in parsers.items()}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", BY_NAME)
def test_mutated_input_raises_nothing_but_our_own_errors(name):
    parser = BY_NAME[name]
    parser.read(parser.seeds[0])  # a sample that is refused would lead the mutations nowhere
    rng = random.Random(0)
    inputs = {fuzz.mutate(rng, parser.seeds) for _ in range(12 + 2 * len(parser.seeds))}
    assert len(inputs) > 8
    for text in sorted(inputs):
        fuzz.try_input(parser, text)


def test_the_samples_reach_each_reader_of_host_files():
    entered = set()
    sys.setprofile(
        lambda frame, event, argument: entered.add((frame.f_code.co_filename, frame.f_code.co_name))
    )
    try:
        for sample in BY_NAME["host-file"].seeds:
            BY_NAME["host-file"].read(sample)
    finally:
        sys.setprofile(None)
    called = {Path(file) for file, function in entered if function.isidentifier() and function.islower()}
    modules = set(Path(hosts.__file__).parent.glob("[!_]*.py"))
    assert modules - called == set()


POD = "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n"
ONCE_AT_FAULT = {
    "a name that is a mapping": (
        "smoke-plan",
        POD + "  - {name: {}, image: i, args: [t], resources: {limits: {nvidia.com/gpu: 1}}}",
    ),
    "thousands of containers": ("base", POD + "  - name: a\n" * 2000),
    "a long word in a command": ("smoke-plan", f"docker run --gpus 2 i torchrun t.py {'x' * 60_000}"),
}


@pytest.mark.parametrize("case", ONCE_AT_FAULT)
def test_an_input_that_was_slow_or_crashed(case):
    name, text = ONCE_AT_FAULT[case]
    assert fuzz.fault_of(BY_NAME[name], text) is None


def spin(text):
    while True:
        pass


@pytest.mark.parametrize(("read", "kind"), [(int, "crash"), (spin, "hang")])
def test_a_fault_is_reported_and_its_input_is_kept(read, kind, monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(PARSERS, "broken", {"parser": Parser(["one two"], read)})
    monkeypatch.setattr(fuzz, "HANG_SECONDS", 0.05)
    assert fuzz.fuzz("broken", 0.02, tmp_path) == 1
    report = capsys.readouterr().out
    assert report.startswith(f"{kind}: ")
    assert Path(report.splitlines()[1].split()[-1]).is_file()
