"""gen takes the same facts from a config as validate does."""

import re

import pytest

from containerize.api.gen import generate_spec
from containerize.api.gen_inputs import RecordingWorkspace
from tests.configs.projects import write
from tests.configs.test_training_configs import BUCKETS
from tests.support import run


@pytest.mark.parametrize("format", ["docker", "k8s"])
def test_gen_sizes_a_config_by_its_content_and_not_by_its_name(project, format):
    stage1 = "configs/opensora-v1-2/train/stage1.py"
    edited = BUCKETS.replace("(0.4, 20)", "(0.4, 40)") + "num_workers = 32\n"
    write(project, {"my.py": BUCKETS + "num_workers = 8\n", stage1: edited})

    def peak(config):
        spec = run(
            "gen", "open-sora", "--profile=g6.12xlarge", f"--format={format}", f"--set=config={config}"
        )
        return int(re.search(r"peak: .* = (\d+) GiB", spec.stdout)[1])

    assert peak("my.py") in (87, 88)  # 86.5 GiB, and NCCL's share
    assert 615 < peak(stage1) < 625


def test_gen_does_not_search_the_project_for_a_command_that_may_run_anything(project):
    write(project, {"tools/other.py": "import torch\n"})
    workspace = RecordingWorkspace(asks_engine=False)
    generate_spec(profile="g6.12xlarge", entrypoint="sh", workspace=workspace)
    assert not [path for path in workspace.paths_read if path.endswith("other.py")]
