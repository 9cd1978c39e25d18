"""A GPU request that a script makes only in one branch."""

import pytest

from containerize.validate import check_source
from tests.specs import findings, fixed, source

SCRIPTS = [
    'if [ -z "$1" ]; then G="--gpus all"; else G="--gpus {}"; fi\ndocker run $G --ipc=host app\n',
    'G="--rm"\ncase $1 in\n a) G+=" --gpus {}";;\n *) G+=" --gpus all";;\nesac\ndocker run $G --ipc=host app\n',
    'if [ "$1" ]; then G=(--gpus {}); else G=(--gpus all); fi\ndocker run "${{G[@]}}" --ipc=host app\n',
]


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize("value", ["device=1,2", "devices=1", "$CUDA_VISIBLE_DEVICES"])
def test_a_wrong_value_is_a_warning_at_its_assignment(script, value):
    text = script.format(value)
    [finding] = check_source(source(text)).findings
    assert (finding.severity, finding.rule) == ("warning", "gpus-quoting")
    assert value in text.splitlines()[finding.line - 1]
    assert fixed(text, unsafe=True) == text


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize("value", ["device=1", "2", "device=$1"])
def test_a_sound_value_gets_nothing(script, value):
    assert not findings(script.format(value))


def test_a_value_that_no_command_gets_is_no_fault():
    assert not findings('[ -n "$1" ] && HINT="--gpus devices=1"\ndocker run --gpus 1 --ipc=host app\n')


def test_a_value_in_the_branch_that_is_followed_is_reported_once():
    text = '[ -n "$1" ] && G="--gpus devices=1"\ndocker run $G --ipc=host app\n'
    assert findings(text) == ["error gpus-quoting"]
