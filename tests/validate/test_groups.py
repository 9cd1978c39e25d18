"""A file of rules is loaded only for the workloads that it concerns, which must never cost a finding."""

import re
import subprocess
import sys
from pathlib import Path

from containerize import rules
from containerize.model.source import Source
from containerize.rules.catalog import all_rules
from containerize.rules.groups import GROUPS
from containerize.validate import check_source
from tests.validate.test_rules import profile_of


def test_every_file_of_rules_is_a_group():
    files = Path(rules.__file__).parent.glob("*.py")
    assert {file.stem for file in files if re.search(r"(?m)^@rule\(", file.read_text())} == set(GROUPS)


def findings_of_examples():
    examples = [(text, profile_of(rule)) for rule in all_rules() for text in (rule.wrong, rule.right)]
    reports = [check_source(Source("spec", text), profile) for text, profile in examples]
    return [[(finding.rule, finding.message) for finding in report.findings] for report in reports]


def test_all_groups_together_find_no_more(monkeypatch):
    chosen = findings_of_examples()
    for group in GROUPS:
        monkeypatch.setitem(GROUPS, group, lambda resolved: True)
    assert findings_of_examples() == chosen


def test_a_plain_job_loads_no_rules_for_slices_or_several_nodes(tmp_path):
    (tmp_path / "run.sh").write_text("docker run --gpus 2 a/b torchrun --nproc_per_node=2 train.py")
    code = "import sys, containerize as c; c.validate_paths('run.sh'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "containerize.rules.gpus" in loaded
    assert not {"containerize.rules.mig", "containerize.rules.rendezvous"} & set(loaded)
