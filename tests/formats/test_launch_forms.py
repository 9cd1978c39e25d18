"""The many forms in which people write one launch: each is found, and a sound one stays silent."""

import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from containerize.formats import read_spec
from containerize.model.source import Source
from containerize.syntax.shell.branches import choose
from containerize.validate.check import Options
from containerize.validate.run import Run
from containerize.workspace import Workspace
from tests.resolve.projects import said
from tests.support import run

JOB = "torchrun --nproc_per_node=4 t.py"
GPUS = "--gpus all"
RUN = f"docker run {GPUS} img:1 {JOB}"
WORKFLOW = ".github/workflows/gpu.yml"
POD = f"""\
apiVersion: v1
kind: Pod
spec:
  containers:
  - name: a
    image: IMAGE
    command: [sh, -c, {JOB}]
"""
LIMIT = "    resources:\n      limits:\n        nvidia.com/gpu: 4\n"
REQUEST = "{reservations: {devices: [{driver: nvidia, count: 4, capabilities: [gpu]}]}}"

# Four ranks on the default /dev/shm. The text of GPUS is written once in each.
EDITABLE = {
    "rival branches": ("a.sh", f'if x; then G="-e CPU=1"; else G="{GPUS}"; fi\ndocker run $G img:1 {JOB}'),
    "growing command": ("a.sh", f'C="docker run"\nif x; then C="$C {GPUS}"; fi\n$C img:1 {JOB}'),
    "rival arrays": (
        "a.sh",
        f'case $1 in a) A+=({GPUS});; b) A+=(-v a:/b);; esac\ndocker run "${{A[@]}}" img:1 {JOB}',
    ),
    "substitution in a list": ("a.sh", f'O="-u $(id -u) {GPUS}"\ndocker run $O img:1 {JOB}'),
    "appended to nothing": ("a.sh", f'O+=" {GPUS}"\ndocker run $O img:1 {JOB}'),
    "options for other things": ("a.sh", f"docker run {GPUS} $VOLUMES ${{T:+-e T=$T}} img:1 {JOB}"),
    "computed image": (
        "a.sh",
        f"IMAGE=$(pick)\ndocker run {GPUS} $IMAGE -d 1 && docker exec $(docker ps -lq) {JOB}",
    ),
    "make's braces": ("Makefile", f"a:\n\tdocker run {GPUS} -v ${{shell pwd}}:/w img:1 {JOB}"),
    "azure's loop": (
        "a.yml",
        "jobs:\n- ${{ each c in parameters.c }}:\n  - job: a\n    container:\n      image: $(my-image)\n"
        f"      options: {GPUS}\n    steps:\n    - script: {JOB}",
    ),
    "retry": ("a.sh", f"retry 3 {RUN}"),
    "tmux": ("a.sh", f'tmux new -d "{RUN}"'),
    "no first line": ("start", RUN),
    "make branches": (
        "Makefile",
        f"ifdef X\n\tG = {GPUS}\nelse\n\tG = -e A\nendif\na:\n\tdocker run $(G) $(ARGS) img:1 {JOB}",
    ),
    "make call": ("Makefile", f"define R\ndocker run {GPUS} img:1 $(1)\nendef\na:\n\t$(call R,{JOB})"),
    "make target's variable": ("Makefile", f"a: G = {GPUS}\na:\n\tdocker run $(G) img:1 {JOB}"),
    "prose": ("README", f"Don't forget:\n\n{RUN}"),
    "html": ("a.md", f"<pre><code>{RUN}</code></pre>"),
    "on the fence": ("a.md", f"```docker run {GPUS} \\\n  img:1 {JOB}```"),
    "other language": ("a.md", f"```python\n{RUN}\n```"),
    "root's prompt": ("a.md", f"```\n# {RUN}\n```"),
    "other prompt": ("a.md", f"```\n(base) ~/a $ {RUN}\n```"),
    "after an open fence": ("a.md", f"```sh\nls\n\nSee (this.\n\n```sh\n{RUN}\n```"),
    "built in place": ("a.sh", f"docker run {GPUS} $(docker build -q .) {JOB}"),
    "table": ("a.md", f"| a | `{RUN}` |"),
    "apostrophe": ("a.md", f"```sh\nLet's go\n{RUN}\n```"),
    "optional flags": ("a.md", f"```\ndocker run [--rm] [-v a:/b] {GPUS} img:1 {JOB}\n```"),
    "notebook": ("a.ipynb", json.dumps({"cells": [{"source": ['a = "b"\n', f"!{RUN}"]}]}, indent=1)),
    "dockerfile's comment": ("Dockerfile", f"FROM a\n# docker run {GPUS} \\\n#   img:1 {JOB}"),
    "matrix": (
        WORKFLOW,
        f"jobs:\n  a:\n    strategy: {{matrix: {{include: [{{o: --rm}}, {{o: {GPUS}}}]}}}}\n"
        f"    steps:\n      - run: docker run ${{{{ matrix.o }}}} img:1 {JOB}",
    ),
    "azure's resources": (
        "a.yml",
        f"resources:\n  containers:\n    - container: g\n      image: i\n      options: {GPUS}\n"
        f"jobs:\n  - job: a\n    container: g\n    steps:\n      - script: {JOB}",
    ),
    "azure's variables": (
        "a.yml",
        f"variables: [{{name: G, value: {GPUS}}}]\ncontainer:\n  image: i\n  options: $(G)\n"
        f"steps:\n  - script: {JOB}",
    ),
    "taskfile": (
        "Taskfile.yml",
        f"vars: {{G: {GPUS}}}\ntasks:\n  a:\n    cmds:\n      - docker run {{{{.G}}}} img:1 {JOB}",
    ),
}
APPROXIMATE = {
    "python string": ("a.py", f'import os\nos.system(f"docker run {GPUS} -v {{d}}:/d img:1 {JOB}")'),
    "python list": (
        "a.py",
        f'c = ["docker", "run"]\nif x:\n    c += "{GPUS}".split()\nc.extend({["i", *JOB.split()]})',
    ),
    "jenkins step": ("Jenkinsfile", f'node {{ sh "docker run {GPUS} ${{env.IMG}} {JOB}" }}'),
    "jenkins agent": (
        "Jenkinsfile",
        f"stage('a') {{\n agent {{ docker {{\n image 'i'\n args '{GPUS}'\n }} }}\n steps {{ sh '{JOB}' }}\n}}",
    ),
    "justfile": ("justfile", f'g := "{GPUS}"\na:\n    docker run {{{{g}}}} img:1 {JOB}'),
    "batch file": ("a.bat", f"docker run {GPUS} ^\n-v %cd%:/w img:1 {JOB}"),
    "package.json": ("package.json", json.dumps({"scripts": {"a": RUN}})),
    "docker section": ("a.yaml", f"docker: {{image: i, gpu_args: {GPUS}, command: {JOB}}}"),
    "action": (
        WORKFLOW,
        "jobs:\n  a:\n    steps:\n      - uses: a/docker-run-action@v3\n"
        f"        with: {{image: i, options: {GPUS}, run: {JOB}}}",
    ),
}
BY_KEYS = {
    "buildkite": (
        "a.yml",
        f"steps:\n  - command: {JOB}\n    plugins:\n      - docker#v5: {{image: i, gpus: all}}",
    ),
    "ansible": (
        "a.yml",
        f"- docker_container: {{image: i, command: {JOB}, device_requests: [{{count: -1}}]}}",
    ),
    "gpu runner": (
        WORKFLOW,
        f"jobs:\n  a:\n    runs-on: [gpu]\n    container: i\n    steps:\n      - run: {JOB}",
    ),
    "go template": ("a.yaml", POD.replace("IMAGE", "{{.Image}}") + LIMIT),
    "jinja": ("a.yaml", f"{POD}{{% if gpu %}}\n{LIMIT}{{% else %}}\n    resources: {{}}\n{{% endif %}}"),
    "unlabelled block": ("a.md", f"```\nservices:\n  a: {{image: i, gpus: all, command: {JOB}}}\n```"),
}
FORMS = EDITABLE | APPROXIMATE | BY_KEYS


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text + "\n")


def validate(fix="no"):
    run = Run(Options(), Workspace(), fix=fix)
    run.add_paths(["."])
    return run.report()


def rules():
    return [f"{found.severity} {found.rule}" for found in validate().findings]


@pytest.mark.parametrize("form", FORMS)
def test_the_launch_is_found(form):
    name, text = FORMS[form]
    write(name, text)
    assert [(found.path, found.rule) for found in validate().findings] == [(name, "shm-too-small")]


@pytest.mark.parametrize("form", [*EDITABLE, *APPROXIMATE])
def test_a_size_beside_the_gpus_is_seen(form):
    name, text = FORMS[form]
    write(name, text.replace(GPUS, f"{GPUS} --shm-size=8g"))
    assert rules() == []


@pytest.mark.parametrize("form", EDITABLE)
def test_the_fix_adds_one_option(form):
    name, text = FORMS[form]
    write(name, text)
    assert validate(fix="write").findings == ()
    fixed = Path(name).read_text().replace("--shm-size=8g", "")
    assert fixed.replace("\\\n", "").split() == text.replace("\\\n", "").split()


@pytest.mark.parametrize("form", APPROXIMATE)
def test_what_is_read_only_roughly_gets_no_error_and_no_edit(form):
    name, text = FORMS[form]
    write(name, text)
    assert [(found.severity, found.fixable) for found in validate(fix="write").findings] == [
        ("warning", False)
    ]
    assert Path(name).read_text() == text + "\n"


@pytest.mark.parametrize(
    "script",
    [
        "docker run --gpus all $DOCKER_ARGS",
        "docker run --gpus all $SHM_FLAG",
        "docker run --gpus all $(cat options)",
        'source missing.sh\nO="$O --gpus all"\ndocker run $O',
        'if x; then O=--shm-size=8g; else O="--shm-size=1m"; fi\ndocker run --gpus all $O',
    ],
)
def test_a_word_that_may_hold_the_size_keeps_it_unknown(script):
    write("a.sh", f"{script} img:1 {JOB}")
    assert rules() == []


@pytest.mark.parametrize(("options", "found"), [(GPUS, ["error shm-too-small"]), (f"{GPUS} --ipc=host", [])])
def test_a_sourced_file_gives_its_variables(options, found):
    write("lib/common.sh", f'O="{options}"')
    write("lib/a.sh", f'. "$(dirname "$0")/common.sh"\ndocker run $O img:1 {JOB}')
    assert rules() == found


def test_a_file_outside_the_project_is_not_sourced(monkeypatch):
    write("common.sh", 'O="--gpus 2"')
    write("project/a.sh", "")
    monkeypatch.chdir("project")
    (ours,) = read_spec(Source("a.sh", "source ../common.sh\ndocker run $O img:1 ls\n")).workloads
    assert ours.gpus.number is None


def test_a_missing_backslash_is_added():
    write("a.sh", "docker() { echo $#; }\n/bin/docker run --rm \\\n  --gpus 1\n  -u$(id -u) \\\n  img ls")
    assert rules() == ["error broken-continuation"]
    assert validate(fix="write").findings == ()
    script = Path("a.sh").read_text().replace("/bin/docker", "docker")
    assert subprocess.check_output(["bash", "-c", script], text=True) == "7\n"


@pytest.mark.parametrize(
    "settings_of_service",
    [
        f"    environment: {{deploy: {{resources: {REQUEST}}}}}",
        f"    resources: {REQUEST}",
        f"    deploy: {REQUEST}",
        "    deploy: {runtime: nvidia}",
        f"  deploy: {{resources: {REQUEST}}}",
    ],
)
def test_a_request_under_the_wrong_key_is_refused(settings_of_service):
    write("compose.yaml", f"services:\n  a:\n    image: i\n{settings_of_service}")
    assert rules() == ["error gpu-request-invalid"]


REFUSED_BY_COMPOSE = [
    "tty: true, tty: false",
    "ipc_mode: host",
    "ulimits: [memlock=-1]",
    "ipc: [host]",
    "environment: [{A: b}]",
    "deploy: {resources: {reservations: {devices: {capabilities: [gpu]}}}}",
    "deploy: {resources: {reservations: {devices: [{capabilities: [gpu], device_id: ['0']}]}}}",
]


@pytest.mark.parametrize("keys", REFUSED_BY_COMPOSE)
def test_keys_that_compose_refuses(keys):
    write("compose.yaml", f"services:\n  a: {{image: i, runtime: nvidia, shm_size: 8g, {keys}}}")
    assert [rule.split()[0] for rule in rules()] == ["error"]


def test_dockers_option_as_a_services_command():
    write("compose.yaml", "services:\n  a: {image: i, runtime: nvidia, shm_size: 8g, command: --gpus all}")
    assert rules() == ["warning misspelt-setting"]


def test_a_job_container_with_no_options_has_no_gpu():
    (ours,) = read_spec(Source(WORKFLOW, "jobs:\n  a:\n    container: nvidia/cuda:12.4.1-base\n")).workloads
    assert (ours.gpus.number, ours.partial) == (0, True)


def test_a_pods_request_under_the_wrong_key_is_refused():
    write("a.yaml", POD.replace(JOB, "ls") + "    resources: {nvidia.com/gpu: 1}")
    assert rules() == ["error gpu-request-invalid"]


@pytest.mark.parametrize(("indent", "found"), [("    ", []), ("  ", ["error gpu-request-invalid"])])
def test_a_page_that_leaves_settings_out_is_judged_by_those_that_it_shows(indent, found):
    service = f"services:\n  a:\n    ...\n    image: i\n    command: {JOB}\n"
    write("a.md", f"```yaml\n{service}{indent}deploy: {{resources: {REQUEST}}}\n```")
    assert rules() == found


@pytest.mark.parametrize(("size", "found"), [("", ["error shm-too-small"]), (", shm_size: 8g", [])])
def test_a_gpu_overlay_is_read_with_its_base(size, found):
    write("compose.yaml", f"services:\n  a: {{image: i{size}}}")
    write("compose.gpu.yaml", f"services:\n  a: {{gpus: all, command: {JOB}}}")
    assert rules() == found


@pytest.mark.parametrize(
    ("runner", "options", "found"),
    [
        ("ubuntu-latest", GPUS, ["warning no-gpu"]),
        ("${{ a && 'own' || 'ubuntu-22.04' }}", GPUS, ["warning no-gpu"]),
        ("${{ a && 'own' || 'ubuntu-22.04' }}", "${{ a && '--gpus all' || ' ' }}", []),
        ("ubuntu-22.04-gpu", GPUS, []),
    ],
)
def test_githubs_own_runners_have_no_gpu(runner, options, found):
    container = f"    container:\n      image: i\n      options: {options} --ipc=host"
    write(WORKFLOW, f"jobs:\n  a:\n    runs-on: {runner}\n{container}")
    assert rules() == found


@pytest.mark.parametrize(
    ("command", "found"),
    [
        ("docker compose -f a.yml run --rm -e A=b --gpus all app", ["error misspelt-setting"]),
        ("docker exec -it --gpus=all app ls", ["error misspelt-setting"]),
        ("docker-compose up -d --gpus all", ["error misspelt-setting"]),
        ("docker compose run --rm app train --gpus 2", []),
        ("docker run --gpus 1 app -v /a:/b ls", ["error misspelt-setting"]),
        ("docker run --gpus 1 -v --shm-size=1g app ls", ["error misspelt-setting"]),
        ("docker run --gpus 1 app -v --port 80", []),
        ("docker exec app train --gpus 2", []),
    ],
)
def test_only_docker_run_takes_its_options(command, found):
    write("a.sh", command)
    assert rules() == found


def test_a_pages_spec_that_does_not_load_is_reported_at_its_line():
    write("a.md", "```yaml\nservices:\n  a:\n    image: i\n   runtime: nvidia\n```")
    assert [(found.severity, found.rule, found.line) for found in validate().findings] == [
        ("warning", "syntax-error", 5)
    ]


def test_a_file_beyond_a_limit_is_named_and_is_no_error():
    write("a.sh", f"{RUN}\n" + "#" * 400_000)
    (file,) = validate().files
    assert (file.status, file.has_unread_launch, file.findings) == ("skipped", True, ())
    assert "over the limit" in file.reason


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["", "-it", "--gpus 1", "--gpus 16", "--gpus 1 --rm", "x"]), min_size=1))
def test_no_count_of_gpus_stands_for_another(values):
    chosen = choose(values)
    counts = {value.split()[1] for value in values if "gpus" in value}
    if len(counts) > 1 or "x" in values:
        assert chosen is None
    elif counts:
        assert "--gpus" in values[chosen]


def test_another_tools_services_are_not_composes():
    write("a.yaml", "services:\n  a: {type: vllm, model: m, port: 80, image: vllm/vllm-openai}")
    assert [file.status for file in validate().files] == ["skipped"]


def test_a_placeholder_that_breaks_the_yaml_is_no_syntax_error():
    write("a.yaml", POD.replace("IMAGE", "{user}/app:1") + LIMIT)
    write("b.yaml", "apiVersion: v1\nkind: [Service")
    assert rules() == ["error shm-too-small"]


def test_an_option_and_its_value_in_one_item_are_joined_by_the_fix():
    write(".devcontainer.json", '{"image": "i", "runArgs": ["--gpus 1", "--ipc=host"]}')
    assert rules() == ["error misspelt-setting"]
    assert validate(fix="write").findings == ()
    assert '"--gpus=1"' in Path(".devcontainer.json").read_text()


def test_a_secret_of_a_sourced_file_is_never_put_in():
    write(".env", "export PASSWORD='pw1'\nN=2")
    (ours,) = read_spec(Source("a.sh", "source .env\ndocker run --gpus $N img:1 run $PASSWORD\n")).workloads
    assert (ours.gpus.number, ours.args[1].text) == (2, "${PASSWORD}")


def test_a_here_document_on_a_page_may_be_marked_as_yaml(tmp_path):
    page = """\
        ```yaml
        kubectl apply -f- << EOF
        apiVersion: v1
        kind: Pod
        metadata: {name: a}
        spec: {containers: [{name: a, image: a/b, resources: {limits: {nvidia.com/GPU: 1}}}]}
        EOF
        ```
    """
    assert said(tmp_path, {"README.md": page}) == ["error gpu-resource-misspelt"]


def test_a_dev_container_that_is_no_json_is_not_passed_over_in_silence(tmp_path):
    write(tmp_path / ".devcontainer/devcontainer.json", '{"image": "a", "runArgs": ["--gpus" "all"]}')
    assert "line 1: not valid JSON" in run("validate", "--allow-empty", tmp_path).output
