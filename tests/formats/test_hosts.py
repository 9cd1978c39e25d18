"""Launches inside other files: each is found at its line, and fixed in the host's own spelling."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from containerize.errors import UsageError
from containerize.formats import read_spec, refuse_fragment
from containerize.model.source import Source
from containerize.validate import check_source
from containerize.validate.check import Options
from containerize.validate.discover import search
from containerize.validate.fix import apply_fixes
from containerize.validate.run import Run
from containerize.workspace import Workspace
from tests.formats.host_samples import JOB, SAMPLES
from tests.support import SHARED, needs_shared

PROJECTS = SHARED / "cases" / "projects"
PAIRS = "01 02 03 04 05 07 08 09 10 11 12 13 14 15 27 28".split()
WORKFLOW = ".github/workflows/gpu.yml"
RUN = f"docker run --gpus 4 img {JOB}"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def validate(path=".", fix="no"):
    run = Run(Options(), Workspace(), fix=fix)
    run.add_paths([str(path)])
    return run.report()


def rules(name, text):
    return [f"{found.severity} {found.rule}" for found in check_source(Source(name, text)).findings]


def workloads(name, text):
    return read_spec(Source(name, text)).workloads


def fix(name, text):
    return apply_fixes(read_spec(Source(name, text)), Options(), Workspace())


def test_what_a_page_has_commented_out_is_passed_over():
    block = "```sh\ndocker run --gpus 2 --name {} a/b torchrun t.py\n```"
    page = f"<!-- Soon:\n{block.format('old')} -->\n\n<!-- a remark -->\n{block.format('new')}\n"
    assert [workload.name for workload in workloads("README.md", page)] == ["new"]


def steps(*scripts, job=""):
    listed = "".join(f"      - run: {json.dumps(script)}\n" for script in scripts)
    return f"jobs:\n  test:\n{job}    steps:\n{listed}"


@pytest.mark.parametrize("saved", ["plain", "crlf", "bom", "utf-16"])
@pytest.mark.parametrize("sample", SAMPLES)
def test_a_launch_is_found_at_its_line_and_fixed_in_place(sample, saved):
    name, marked = SAMPLES[sample]
    marked = marked.replace("\n", "\r\n") if saved == "crlf" else marked
    encoding = {"bom": "utf-8-sig", "utf-16": "utf-16"}.get(saved, "utf-8")
    pieces = marked.replace("»", "«").split("«")
    before = "".join(pieces[::2])
    path = write(name, before.encode(encoding))
    if saved == "utf-16" and not path.suffix:
        assert validate(path).findings  # a search takes it for a binary
        return
    (finding,) = validate().findings
    assert (finding.rule, finding.path, finding.fixable) == ("shm-too-small", name, True)
    assert "nproc_per_node" in before.splitlines()[finding.line - 1]
    assert before.splitlines()[finding.line - 1][finding.column - 1 :].startswith("--nproc_per_node")
    report = validate(fix="write")
    assert (report.refused, report.findings) == ((), ())
    assert path.read_bytes() == "".join(pieces).encode(encoding)


@needs_shared
@pytest.mark.parametrize("number", PAIRS)
def test_the_shared_projects(number):
    (project,) = PROJECTS.glob(f"p{number}-*")
    causes = dict(line.split("\t")[:2] for line in (PROJECTS / "expected.tsv").read_text().splitlines())
    found = {finding.cause for finding in validate(project / "bad").findings if finding.severity != "note"}
    assert found == {causes[f"{project.name}/bad"]}
    assert validate(project / "good").findings == ()


def test_make_runs_the_fixed_recipe_with_one_more_word():
    name, marked = SAMPLES["make"]
    write(name, "".join(marked.replace("»", "«").split("«")[::2]))

    def words():
        return shlex.split(subprocess.check_output(["make", "-n", "fit"], text=True).replace("\\\n", ""))

    before = words()
    validate(fix="write")
    assert [word for word in words() if word not in before] == ["--shm-size=8g"]


def test_bash_writes_the_fixed_compose_file():
    name, marked = SAMPLES["appended here-documents"]
    write(name, "".join(marked.replace("»", "«").split("«")[::2]))
    validate(fix="write")
    subprocess.run(["bash", name, "gpu"], check=True)
    service = YAML(typ="safe").load(Path("stack.yaml"))["services"]["fit"]
    assert (service["shm_size"], service["gpus"], service["image"]) == ("8g", [{"count": 4}], "img:1")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Makefile", f"RUN = docker run --gpus 4 img\na:\n\t$(RUN) {JOB}\nb:\n\t$(RUN) ls\n"),
        ("Makefile", f"RUN = docker run --gpus 4 img\nifeq ($(RUN),x)\nendif\na:\n\t$(RUN) {JOB}\n"),
        (WORKFLOW, f"jobs:\n  a:\n    steps:\n      - run: &same {RUN}\n        name: *same\n"),
    ],
)
def test_an_edit_that_would_reach_another_part_of_the_host_is_refused(name, text):
    result = fix(name, text)
    assert result.after == {}
    assert "would also change" in result.refused[0]


def test_a_make_variable_that_others_use_is_left_alone():
    text = f"SIZE = 1m\na:\n\tdocker run --gpus 4 --shm-size=$(SIZE) img {JOB}\nb:\n\ttruncate -s $(SIZE) f\n"
    assert "SIZE = 1m\n" in fix("Makefile", text).spec.source.text


@pytest.mark.parametrize(
    "later",
    [
        f'docker exec "$id" {JOB}',
        f"docker exec $(docker ps -lq) {JOB}",
        f"docker exec -i $id bash <<END\n{JOB}\nEND",
    ],
)
def test_a_later_step_enters_the_container_by_its_id(later):
    start = 'id=$(docker run -d --gpus 4 img sleep 9)\necho "id=$id" >> "$GITHUB_ENV"'
    assert rules(WORKFLOW, steps(start, later)) == ["error shm-too-small"]


def test_a_step_gets_the_jobs_variables_and_not_an_earlier_steps():
    text = steps("docker run -e A -e B -e C -e D ${{ env.A }}", job="    env: {A: a, C: '${{ inputs.c }}'}\n")
    first = "      - run: echo D=d >> $GITHUB_ENV\n        env: {B: b}\n"
    (ours,) = workloads(WORKFLOW, text.replace("      - run", first + "      - run"))
    assert {name: word.text for name, word in ours.env.items() if word.known} == {"A": "a", "D": "d"}
    assert ours.image.text == "a"


@pytest.mark.parametrize(
    "options",
    [
        "--gpus 4 --shm-size '${{ inputs.size }}'",
        "--gpus ${{ matrix.gpus }} --ipc=host",
        "--gpus 4 ${{ inputs.options }}",
        "${GPU_FLAG:-} --ipc=host",
        "--gpus 4 ${{ inputs.big && '--ipc=host' || '' }}",
        "--gpus 4 --shm-size << parameters.size >>",
    ],
)
def test_what_the_runner_fills_in_is_unknown(options):
    assert rules(WORKFLOW, steps(f"docker run {options} pytorch/pytorch {JOB}")) == []


def test_jobs_and_examples_do_not_run_side_by_side():
    server = "docker run -d --gpus device=0 --ipc=host vllm/vllm-openai --model m"
    assert rules("run.sh", f"{server}\n{server}\n") != []
    assert rules("README.md", f"```\n{server}\n{server}\n```\n") == []
    assert rules(".gitlab-ci.yml", f"a:\n  script: [{server}]\nb:\n  script: [{server}]\n") == []


def test_a_page_makes_its_mistake_once_and_an_open_quote_spoils_one_block():
    page = f"```\ndocker isn't installed\n```\n\n```sh\n{RUN}\n```\n\n```sh\n{RUN}\n```\n"
    (finding,) = check_source(Source("README.md", page)).findings
    assert (finding.line, "at line 10" in finding.help) == (6, True)


def test_a_comment_in_the_host_suppresses():
    assert rules("Makefile", f"a:\n\t# containerize: ignore[shm-too-small]\n\t{RUN}\n") == []


def test_a_secret_of_the_host_is_not_shown():
    text = f"HF_TOKEN = hf_{'a1B' * 12}\na:\n\tdocker run --gpus 4 -e HF_TOKEN=$(HF_TOKEN) img {JOB}\n"
    (finding,) = check_source(Source("Makefile", text)).findings
    assert not any("a1Ba1B" in label.span.source.text for label in finding.labels)


@pytest.mark.parametrize(
    ("text", "needle"),
    [
        ('{"image": "i", "runArgs": ["--gpus=all",], // last\n}', '"--gpus=all", "--shm-size='),
        ('{\n\t"image": "i",\n\t"hostRequirements": {"gpu": true}\n}', '\t"runArgs": ["--shm-size='),
        ('{"image": "i", "runArgs": ["--gpus", "2", "--shm-size", "64m"]}', 'g"]}'),
    ],
)
def test_a_dev_container_gets_its_option_in_run_args(text, needle):
    text = text.replace('"i"', '"nvcr.io/nvidia/pytorch:24.01-py3"')
    assert needle in fix(".devcontainer/devcontainer.json", text).spec.source.text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("start.js", f"execSync('{RUN}')\n"),
        ("start.py", f"import os\nstart(command='{RUN}')\n"),
        ("pod.yaml.j2", "apiVersion: v1\n{% for c in cs %}\n  limits: {nvidia.com/gpu: 1}\n{% endfor %}\n"),
    ],
)
def test_a_launch_that_cannot_be_read_is_reported_as_such(name, text):
    write(name, text)
    (file,) = validate().files
    assert (file.status, file.has_unread_launch) == ("skipped", True)
    assert "cannot be read" in file.reason


@pytest.mark.parametrize(("ranks", "expected"), [(1, []), (4, [("too-few-gpus", "warning")])])
def test_a_template_for_terraform_is_read_with_its_first_branches(ranks, expected):
    text = f"""\
apiVersion: v1
kind: Pod
spec:
  hostIPC: true
  containers:
    - name: train
      image: ${{var.image}}
%{{ if is_small ~}}
      command: [torchrun, --nproc_per_node={ranks}, train.py]
%{{ else ~}}
      command: [torchrun, --nproc_per_node=8, train.py]
%{{ endif ~}}
      resources: {{limits: {{nvidia.com/gpu: 2, memory: ${{var.memory}}}}}}
"""
    write("pod.tftpl", text)
    (file,) = validate().files
    assert file.status == "checked"
    assert [(each.rule, each.severity) for each in file.findings if each.severity != "note"] == expected


@pytest.mark.parametrize("name", ["notes.org", "main.c", "guide.rst", "guide.md", "tool.py"])
def test_a_kind_of_file_that_is_no_script_is_never_a_syntax_error(name):
    report = check_source(Source(name, "Use docker run if it's there.\n"))
    assert (report.status, report.findings) == ("skipped", ())


@needs_shared
def test_the_search_passes_over_no_spec_of_the_corpus():
    workspace = Workspace()
    passed_over = [found.path for found in search(str(SHARED / "corpus"), workspace) if found.skip]
    assert [path for path in passed_over if read_spec(workspace.read(path)).workloads] == []


def test_a_file_with_no_launch_is_never_read():
    for name in ("a.md", "b.py", "c.yaml", "d.sh", "Makefile", "LICENSE"):
        write(name, "nothing: here\n")
    write("run.sh", RUN)
    workspace = Workspace()
    Run(Options(), workspace).add_paths(["."])
    assert not set(workspace.paths_read) & {"a.md", "c.yaml", "LICENSE"}
    assert [(file.path, file.status) for file in validate().files] == [
        ("c.yaml", "skipped"),
        ("d.sh", "skipped"),
        ("run.sh", "checked"),
    ]


@pytest.mark.parametrize(
    ("branches", "gpus"),
    [
        ('if x; then G="--gpus 2"; fi', 2),
        ('G=--rm; if x; then G="$G --gpus 2"; fi', 2),
        ("if x; then G=--gpus=all; else G=--runtime=nvidia; fi", "all"),
        ('if x; then G="--gpus 1"; else G="--gpus 16"; fi', None),
    ],
)
def test_options_that_a_branch_gives_count_as_given(branches, gpus):
    (ours,) = workloads("run.sh", f"{branches}\ndocker run $G img:1 ls\n")
    assert ours.gpus.number == gpus


REFUSED = ["-name x", "-net host", "-rm", "-shm-size=1g", "-p 7860:", "-p 7860: 7860", "-p 70000:80"]
REFUSED += ["--ipc-host", "--shm-size:1g", "--v /a:/b", "--port 80:80", "--priviledged"]
REFUSED += ["--it", "--cap_add=IPC_LOCK", "'--ipc host'"]
ACCEPTED = ["--name x", "-p 7860", "-p :80", "-p 127.0.0.1::80", "-p 1.2.3.4:80-81:90-91"]


@pytest.mark.parametrize("option", [*REFUSED, *ACCEPTED])
def test_options_that_docker_refuses(option):
    found = rules("run.sh", f"docker run --gpus 1 {option} img ls\n")
    assert [rule.split()[0] for rule in found] == (["error"] if option in REFUSED else [])


@pytest.mark.parametrize(
    "options",
    [
        "--gpus N --shm-size SIZE",
        "--gpus {gpus} --shm-size=xxg",
        "--gpus [GPU_IDS] --shm-size {{ size }}",
        "--gpus '\"device=<GPU ids>\"' --ipc=host",
        "--gpus device=GPU_ID --ipc=host -m your_limit",
        "--gpus device=GPU-xxxxxxxx-xxxx --ipc=host",
        "--gpus device=gpu_id --ipc=host --ulimit memlock=LIMIT",
        "--runtime nvidia -e NVIDIA_VISIBLE_DEVICES=... --ipc=host",
        "[OPTIONS]",
        "...",
    ],
)
def test_what_the_reader_of_a_page_is_to_replace_is_unknown(options):
    assert rules("README.md", f"```\ndocker run {options} pytorch/pytorch {JOB}\n```\n") == []


def test_a_slip_on_a_page_is_an_error_but_an_annotated_command_is_a_note():
    assert rules("a.md", "```\n> docker run --gpus al img\n```\n") == ["error gpus-quoting"]
    assert rules("a.md", "```\ndocker run --gpus 1 \\  # one\n  img ls\n```\n") == [
        "note broken-continuation"
    ]


def test_a_link_out_of_the_project_is_passed_over_with_a_note():
    write("outside.sh", RUN)
    write("project/inside.txt", RUN)
    Path("project/a.sh").symlink_to("inside.txt")
    Path("project/b.sh").symlink_to("../outside.sh")
    inside, outside = validate("project").files
    assert (inside.status, outside.status) == ("checked", "skipped")
    assert outside.skip.command == "containerize validate project/b.sh"


def test_only_a_file_of_its_own_can_be_handed_to_an_engine():
    compose = "services: {a: {image: i}}\n"
    refuse_fragment(*workloads("compose.yaml", compose))
    with pytest.raises(UsageError, match="only a part of"):
        refuse_fragment(*workloads("up.sh", f"cat <<END >c.yaml\n{compose}END\n"))


def test_a_page_says_which_of_its_launches_was_not_read():
    whole = "docker run --gpus 1 --ipc=host -v </path/to/data>:/data img:<yy.mm> ls"
    page = f"Try `docker run --gpus 1 a/b ls` first.\n```\n{whole}\ndocker run --gpus 1 -v a:/b\n```\n"
    report = check_source(Source("a.md", page))
    assert [ours.span.line for ours in report.spec.workloads] == [1, 3]
    assert (report.status, report.reason[:7]) == ("checked", "line 4 ")


@pytest.mark.engine
@pytest.mark.parametrize("option", [*REFUSED, *ACCEPTED])
def test_docker_refuses_just_those(engine, option):
    """An option that Docker accepts lets it get as far as the image, which is not there."""
    command = ["docker", "create", "--pull", "never", *shlex.split(option), "containerize-test:absent"]
    said = subprocess.run(command, env=engine.env, capture_output=True, text=True).stderr
    assert ("No such image" not in said) == (option in REFUSED), said
