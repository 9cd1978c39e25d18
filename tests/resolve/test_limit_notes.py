"""Each limit of the search says so when it is reached, and only then."""

import pytest

from containerize.knowledge.python_config import MOST_FILES
from containerize.resolve.survey import MOST_PARSED
from tests.resolve.projects import mounted, said

NOTE = ["note not-followed"]


@pytest.mark.parametrize(("count", "expected"), [(20, []), (21, NOTE)])
def test_files_that_a_script_sources(tmp_path, count, expected):
    script = "source settings.env\n" * count + "docker run --gpus 1 acme/kelp"
    assert said(tmp_path, {"run.sh": script, "settings.env": "A=1\n"}) == expected


@pytest.mark.parametrize(("count", "expected"), [(90, []), (110, NOTE)])
def test_files_that_may_build_the_image(tmp_path, count, expected):
    files = {f"step{number}.sh": "true" for number in range(count)}
    files |= {"run.sh": "docker run --gpus 1 acme/kelp --quiet", "Dockerfile": "FROM ubuntu"}
    assert said(tmp_path, files) == expected


@pytest.mark.parametrize(("count", "expected"), [(MOST_PARSED, []), (MOST_PARSED + 1, NOTE)])
def test_modules_that_may_have_loaders(tmp_path, count, expected):
    files = {f"part{number}.py": "DataLoader(pictures, num_workers=0)" for number in range(count)}
    assert said(tmp_path, {**files, "run.sh": mounted("bash", "-it --gpus 1")}) == expected


@pytest.mark.parametrize(("count", "expected"), [(MOST_FILES, []), (MOST_FILES + 1, NOTE)])
def test_the_bases_of_a_python_config(tmp_path, count, expected):
    files = {f"config{number}.py": f"_base_ = ['config{number + 1}.py']" for number in range(count - 1)}
    files[f"config{count - 1}.py"] = "num_workers = 0"
    options = "--gpus 1 --ipc host --label containerize.target=open-sora"
    files["run.sh"] = mounted("torchrun --nproc_per_node=1 scripts/train.py config0.py", options)
    assert said(tmp_path, files) == expected
