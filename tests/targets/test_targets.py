"""The target format: what it reads, what it refuses, and its schema."""

import json
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from containerize.api.gen import generate_spec
from containerize.catalog.recognition import recognise
from containerize.catalog.targets import load_target, read_target, target_names
from containerize.errors import ContainerizeError, ParseError
from containerize.files import data_path, read_source
from containerize.model.source import Source
from containerize.model.units import MIB
from containerize.syntax.yaml import parse_documents
from tests.generate.support import argv, env, only, workloads
from tests.support import ROOT

SAMPLE = Path(__file__).parent.parent / "fixtures" / "formats" / "target-v1.yaml"
SCHEMA = json.loads((ROOT / "docs" / "schemas" / "target.schema.json").read_text())
SMALLEST = "version: 1\nname: mine\nimage: team/mine:1\nprogram: train.py\n"


def test_the_version_1_sample_needs_no_code():
    workload = only(generate_spec(SAMPLE, profile="g6.12xlarge"))
    assert " ".join(argv(workload)[4:]) == (
        "train.py --data data --out outputs/small --backbone vit-s --batch 16 --accumulate 4 --num-workers 2 "
        "--epochs 10 --logger csv --backend nccl --no-checkpointing"
    )
    assert env(workload)["OMP_NUM_THREADS"] == "4"
    assert (workload.label("target"), workload.label("recipe")) == (str(SAMPLE), "small")
    assert argv(workloads(generate_spec(SAMPLE, profile="dgx-mig"))[1])[-2] == "gloo"


def test_four_lines_are_a_target():
    target = read_target(Source("mine.yaml", SMALLEST))
    assert argv(only(generate_spec(target, profile="dgx-a100", args=["--fast"])))[-2:] == [
        "train.py",
        "--fast",
    ]


@pytest.mark.parametrize(
    ("extra", "line", "said"),
    [
        ("imgae: x", 5, '"image"'),
        ("args: --data {dta}\ninputs: {data: x}", 5, '"data"'),
        ('args: --name "open', 5, "close it"),
        ("args: \u2013\u2013fast", 5, "retype"),
        ("launcher: torchrn", 5, '"torchrun"'),
        ("inputs:\n  workers: 3", 6, "remove it"),
        ("env:\n  A B: x", 6, "rename"),
        ("caches:\n  - path: ../etc", 6, "under the home folder"),
        ("recipes:\n  a:\n    memory: {fixed: 20}", 7, "add a unit"),
        ("recipes:\n  a:\n    global_batch: 8", 7, "batch_size"),
        ("recipes:\n  a:\n    defaults: {model: x}", 7, "model"),
        ("broken_by:\n  - {package: a, since: new, why: b}", 6, "a version"),
    ],
)
def test_a_mistake_is_reported_at_its_line(extra, line, said):
    with pytest.raises(ParseError) as caught:
        read_target(Source("mine.yaml", f"{SMALLEST}{extra}\n"))
    assert caught.value.span.line == line
    assert said in caught.value.message + caught.value.help


@pytest.mark.parametrize("launcher", ["torchrun", "axolotl"])
@pytest.mark.parametrize(
    ("program", "said"), [("[]", "has no program"), ("run {config}", "needs {config}, which has no value")]
)
def test_a_command_never_lacks_its_program(launcher, program, said):
    text = (
        SMALLEST.replace("train.py", program) + f"launcher: {launcher}\ninputs: {{config: {{kind: path}}}}\n"
    )
    with pytest.raises(ContainerizeError, match=said):
        generate_spec(read_target(Source("mine.yaml", text)), profile="2xL4")


def test_a_later_format_asks_for_an_upgrade():
    with pytest.raises(ParseError, match="format version 2"):
        read_target(Source("mine.yaml", SMALLEST.replace("version: 1", "version: 2")))


@given(st.data())
def test_a_damaged_file_gives_a_spec_or_a_clear_error(data):
    lines = SAMPLE.read_text().splitlines()
    index = data.draw(st.integers(0, len(lines) - 1))
    value = data.draw(st.sampled_from(["", "[]", "{}", "0", "-1", "[[a]]", "{a: b}", "x y", "null", '""']))
    lines[index] = f"{lines[index].partition(':')[0]}: {value}"
    try:
        assert generate_spec(read_target(Source("t.yaml", "\n".join(lines))), profile="dgx-a100").text
    except ContainerizeError as error:
        assert error.span or error.help


@pytest.mark.parametrize(
    "path", [SAMPLE, *(data_path("profiles", "targets", f"{n}.yaml") for n in target_names())]
)
def test_the_schema_takes_what_the_loader_takes(path):
    jsonschema.validate(parse_documents(read_source(str(path)))[0].data(), SCHEMA)


@pytest.mark.parametrize(
    "extra",
    [
        "imgae: x",
        "launcher: torchrn",
        "env: {A B: x}",
        "caches: [{path: ../etc}]",
        "recipes: {a: {memory: {fixed: 20}}}",
        "dependencies: {pip: peft}",
        "broken_by: [{package: a, since: 1}]",
    ],
)
def test_the_schema_refuses_what_the_loader_refuses(extra):
    source = Source("mine.yaml", f"{SMALLEST}{extra}\n")
    with pytest.raises(ParseError):
        read_target(source)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(parse_documents(source)[0].data(), SCHEMA)


@pytest.mark.parametrize(
    ("image", "command", "name"),
    [
        ("a/b", "torchrun scripts/train.py configs/opensora-v1-1/train/stage1.py", "open-sora"),
        ("team/Open-Sora:1.2", "bash", "open-sora"),
        (None, "deepspeed llava/train/train_mem.py", "llava"),
        ("a/b", "mask_rcnn train -e spec.txt", "tao-mask-rcnn"),
        ("fastchat:1", "python3 -m fastchat.serve.model_worker", None),
        ("a/b", "torchrun scripts/train.py", None),
    ],
)
def test_a_target_is_recognised_by_what_only_it_runs(image, command, name):
    assert getattr(recognise(image, command.split()), "name", None) == name


def test_the_loader_follows_the_command():
    llava, sora = load_target("llava"), load_target("Open-Sora")
    loader = llava.loader_for(["--per_device_train_batch_size=32", "--dataloader_num_workers", "6"])
    assert (loader.workers, round(loader.batch_bytes / MIB)) == (6, 42)
    assert sora.loader_for(["configs/opensora-v1-2/train/stage3.py"]).batch_bytes == 1441 * MIB
    assert sora.loader_for(["mine.py"]).batch_bytes is None
    assert load_target("ddp").loader_for(["train.py"]) is None


def test_a_version_breaks_only_the_recipes_and_neighbours_that_it_does():
    def broken(recipe, **versions):
        return [breakage.package for breakage in load_target("fastchat").broken_by(versions, recipe)]

    assert broken("full-7b", transformers=(4, 35, 0)) == ["transformers"]
    assert broken("full-7b", transformers=(4, 34, 1)) == broken("lora-7b", transformers=(4, 35, 0)) == []
    assert broken(None, numpy=(2, 0), torch=(2, 1, 2)) == ["numpy"]
    assert broken(None, numpy=(2, 0), torch=(2, 3)) == []
