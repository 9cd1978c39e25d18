"""Work grows with a file's length, and no faster. Calls are counted here; benchmarks/growth.py times it."""

import cProfile
import pstats

import pytest

from tests.long_files import LONG, many_variables
from tests.support import run


def calls(path, text, flags):
    path.write_text(text)
    with cProfile.Profile() as profile:
        result = run("validate", *flags, path)
    assert result.exit_code == 1
    assert ("would correct" in result.stderr) == bool(flags)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("flags", [(), ("--diff",)], ids=["check", "diff"])
@pytest.mark.parametrize("name", LONG)
def test_ten_times_the_file_takes_at_most_twelve_times_the_calls(name, flags, tmp_path):
    make, usual = LONG[name]
    count = usual // 20
    calls(tmp_path / name, make(count), flags)  # loads the modules and tables
    small = calls(tmp_path / name, make(count), flags)
    assert calls(tmp_path / name, make(10 * count), flags) <= 12 * small


def test_a_long_script_without_a_loop_is_checked(tmp_path):
    (tmp_path / "long.sh").write_text(many_variables(5000))
    assert "500 errors; 1 file checked" in run("validate", tmp_path / "long.sh").stderr


@pytest.mark.parametrize("line_end", ["", "\ndocker run i "], ids=["in one line", "in many"])
def test_syntax_errors_cost_the_same_each(line_end, tmp_path):
    def cost(count):
        (tmp_path / "run.sh").write_text("docker run --gpus 1 -e " + f"A_))B {line_end}" * count + " i\n")
        with cProfile.Profile() as profile:
            run("validate", tmp_path / "run.sh")
        return pstats.Stats(profile).total_calls

    cost(20)
    assert cost(200) <= 12 * cost(20)
