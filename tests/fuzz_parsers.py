"""Each of our parsers as a function of one text, with its samples, grouped into the areas that are fuzzed."""

import io
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

from containerize.api.convert import FORMATS, convert_spec
from containerize.api.diagnose import diagnose_log
from containerize.api.gen import generate_spec
from containerize.api.smoke import smoke_spec
from containerize.api.validate import inspect_spec, validate_paths
from containerize.catalog.counted import counted_profile
from containerize.catalog.profiles import read_profile
from containerize.catalog.targets import read_target
from containerize.detect.render import profile_yaml
from containerize.diagnose import diagnose_logs, read_log
from containerize.engine.existing import Process
from containerize.engine.runs import ContainerState
from containerize.errors import ContainerizeError
from containerize.formats import read_spec
from containerize.formats.compose.interpolate import interpolate
from containerize.formats.live import read_live
from containerize.knowledge.entrypoint import read_entrypoint
from containerize.measure.answers import Answers
from containerize.measure.judge import judge
from containerize.measure.observation import observe
from containerize.measure.report import MeasureReport
from containerize.model.source import Source, Word
from containerize.model.workload import Gpus, Workload
from containerize.reports import diagnose as diagnose_report
from containerize.reports import inspect as inspect_report
from containerize.reports import measure as measure_report
from containerize.reports.chart import BLOCKS
from containerize.reports.findings import render_finding
from containerize.syntax import sizes
from containerize.validate import check_source
from containerize.validate.check import Options
from containerize.validate.fix import apply_fixes
from containerize.workspace import Workspace
from tests import fuzz_seeds as seeds
from tests.convert.test_convert import COMPOSE, POD
from tests.detect.test_paste import LISTING, SAMPLES, TABLE, TOPOLOGY, detect
from tests.followed_files import PROJECTS
from tests.specs import resolved_alone
from tests.support import run

# No engine is asked and no client is started, whatever a mutated text may come to name.
NO_ENGINE = {"DOCKER_HOST": "unix:///nonexistent/docker.sock", "PATH": "/nonexistent"}
ONE_RUN = "docker run --gpus 2 -m 2g i torchrun --nproc_per_node=2 t.py"


class Parser(NamedTuple):
    seeds: Sequence[str]
    read: Callable[[str], object]


def check_and_fix_host(text):
    name, _, text = text.partition("\n")
    check_and_fix(text, name[:100])


def check_and_fix(text, name="spec"):
    report = check_source(Source(name, text))
    for finding in report.findings:
        render_finding(finding)
    if report.findings and report.status == "checked":
        apply_fixes(report.spec, Options(), Workspace(), unsafe=True)


def read_command(text):
    for args in (text.split(" "), ["bash", "-c", text]):
        resolved_alone(Workload("w", "docker", args=tuple(map(Word, args)), gpus=Gpus(2)))


def read_sizes(text):
    for parse in (sizes.parse_docker_size, sizes.parse_quantity, sizes.parse_size, sizes.parse_int):
        parse(text)


def read_paste(text):
    profile = detect(text)
    try:
        read_back = read_profile(Source("machine.yaml", profile_yaml(profile)))
    except ContainerizeError as error:
        raise AssertionError(f"detect wrote a profile that does not load: {error}") from None
    assert read_back == profile


def convert(text):
    convert_spec(Source("spec", text), to=FORMATS[len(text) % len(FORMATS)])


def plan_smoke(text):
    """Not for Compose files, which Compose itself reads for a smoke run."""
    with mock.patch.dict(os.environ, NO_ENGINE):
        smoke_spec(Source("spec", text), cpu=len(text) % 2 == 0, dry_run=True)


def complete_base(text):
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, NO_ENGINE):
        Path(folder, "base").write_bytes(text.encode(errors="surrogateescape"))
        generate_spec(profile="dgx-a100", base=str(Path(folder, "base")))


def generate_for_profile(text):
    generate_spec(
        profile=read_profile(Source("machine.yaml", text)), format=FORMATS[len(text) % len(FORMATS)]
    )


def generate_for_target(text):
    generate_spec(read_target(Source("mine.yaml", text)), profile="g6.12xlarge")


def beside_a_spec(name, samples, option=None):
    """A file that validate finds by its name, or is given with an option."""

    def read(text):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "run.sh").write_text(ONE_RUN)
            Path(folder, name).write_bytes(text.encode(errors="surrogateescape"))
            run("validate", folder, *([option, Path(folder, name)] if option else []))

    return Parser(samples, read)


def diagnose(text):
    """A form feed ends one log of the job, and starts the next."""
    parts = text.encode(errors="surrogateescape").split(b"\f")
    logs = [read_log(io.BytesIO(part), f"{number}.log") for number, part in enumerate(parts)]
    diagnosis = diagnose_logs(logs, "the logs")
    diagnose_report.as_text(diagnosis, spec=None)
    diagnose_report.as_json(diagnosis)


def followed(project):
    def read(text):
        with tempfile.TemporaryDirectory() as folder:
            project._replace(text=text).write(Path(folder))
            for finding in validate_paths(folder, fix="preview", unsafe_fixes=True).findings:
                render_finding(finding)
            inspect_report.as_text(inspect_spec(Path(folder, "run.sh")))

    return Parser([project.text], read)


def rendered(names, sample):
    """The renderer is not run, since a mutated file could name a source on the network."""

    def read(text):
        *texts, output = text.split("\f")
        with tempfile.TemporaryDirectory() as folder:
            for name, content in zip(names, texts, strict=False):
                Path(folder, name).parent.mkdir(exist_ok=True)
                Path(folder, name).write_bytes(content.encode(errors="surrogateescape"))
            with mock.patch(
                "containerize.engine.renderers._render", return_value=output.encode(errors="replace").decode()
            ):
                for finding in validate_paths(folder).findings:
                    render_finding(finding)

    return Parser([sample], read)


def diagnose_with_spec(text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.log").write_bytes(text.encode(errors="surrogateescape"))
        Path(folder, "run.sh").write_text(ONE_RUN)
        diagnose_report.as_text(diagnose_log(folder, spec=Path(folder, "run.sh")), spec="run.sh")


def read_image_entrypoint(text):
    read_entrypoint(["/entry.sh"], {"/entry.sh": text}.get, command=["python", "t.py"])


def read_profile_name(text):
    profile = counted_profile(text)
    assert profile is None or counted_profile(profile.name).gpus == profile.gpus


def check_generated(text):
    run("gen", "--check", "-", input=text.encode(errors="surrogateescape"), env=NO_ENGINE)


def read_sampler(text):
    answers = Answers()
    for line in text.encode(errors="surrogateescape").decode(errors="replace").split("\n"):
        answers.add_line(line)
    spec = read_spec(Source("run.sh", "docker run --gpus 2 -m 4g i torchrun --nproc_per_node=2 t.py"))
    resolved = resolved_alone(spec.workloads[0])
    seen = observe(resolved, ContainerState("i"), answers, outcome="running", own_shm=answers.shm_size)
    report = MeasureReport((judge(spec, seen._replace(watched=len(text) % 2 == 0), resolved_alone),))
    measure_report.as_text(report, BLOCKS)


def _replace_values(value, replace):
    if isinstance(value, dict):
        return {key: _replace_values(child, replace) for key, child in value.items()}
    if isinstance(value, list):
        return [_replace_values(child, replace) for child in value]
    return value if isinstance(value, bool) else replace(value)


def engine_reply(sample, read):
    """An engine keeps to its schema, so only the values change. In the text, a form feed ends each one."""

    def read_values(text):
        values = iter(text.encode(errors="replace").decode().split("\f"))

        def replace(old):
            new = next(values, str(old))
            if isinstance(old, str):
                return new
            return int(new) if re.fullmatch(r"-?[0-9]{1,18}", new) else old

        read(_replace_values(sample, replace))

    values = []
    _replace_values(sample, values.append)
    return Parser(["\f".join(map(str, values))], read_values)


def _correct(workspace, **name):
    live = read_live(workspace, **name)
    result = apply_fixes(live.spec._replace(read_only=False), Options(), workspace, unsafe=True)
    live.recreation(result.spec.source.text)
    live.losses()
    return live


def read_container(attributes):
    attributes = attributes | {"Name": seeds.CONTAINER["Name"]}  # the engine allows only a plain one
    engine = SimpleNamespace(
        find=lambda name: attributes,
        image=lambda name: None,
        changed_paths=lambda name: ["/app", "/app/a"],
        processes=lambda name: [
            Process(pid=str(7 + number), parent=str(6 + number), command=command)
            for number, command in enumerate(attributes["Processes"])
        ],
    )
    with mock.patch("containerize.formats.live.container.ExistingContainers", lambda: engine):
        _correct(Workspace(), container="job")


def read_pod(pod):
    cluster = SimpleNamespace(find=lambda name: pod, config_maps=lambda names: [])
    with mock.patch("containerize.formats.live.pod.ExistingPods", lambda *names: cluster):
        _correct(Workspace(), pod="job")


PARSERS = {
    "shell": {
        "script": Parser(seeds.SCRIPTS, check_and_fix),
        "sbatch": Parser(seeds.BATCH_SCRIPTS, check_and_fix),
        "launcher": Parser(seeds.COMMANDS, read_command),
        "entrypoint": Parser(seeds.ENTRYPOINTS, read_image_entrypoint),
    },
    "yaml": {
        "document": Parser(seeds.DOCUMENTS, check_and_fix),
        "parameters": Parser(seeds.PARAMETERISED, check_and_fix),
        "chart": rendered(seeds.CHART_FILES, seeds.CHART),
        "overlay": rendered(seeds.OVERLAY_FILES, seeds.OVERLAY),
        "convert": Parser(seeds.CONVERTIBLE, convert),
    },
    "rewrites": {
        "smoke-plan": Parser([POD, *seeds.SCRIPTS, *seeds.MANIFESTS], plan_smoke),
        "base": Parser([COMPOSE, POD, *seeds.DOCUMENTS[::4]], complete_base),
    },
    "settings": {
        "profile": Parser(seeds.PROFILES, generate_for_profile),
        "target": Parser(seeds.TARGETS, generate_for_target),
        "settings": beside_a_spec(".containerize.yaml", seeds.SETTINGS),
        "baseline": beside_a_spec("known.json", seeds.BASELINES, "--baseline"),
    },
    "hosts": {"host-file": Parser(seeds.HOSTS, check_and_fix_host)},
    "projects": {name.lower().replace(" ", "-"): followed(project) for name, project in PROJECTS.items()},
    "logs": {
        "log": Parser(seeds.LOGS, diagnose),
        "log-and-spec": Parser(seeds.LOGS[::3], diagnose_with_spec),
    },
    "engines": {
        "nvidia-smi": Parser([*SAMPLES, LISTING + TABLE + TOPOLOGY], read_paste),
        "container": engine_reply(seeds.CONTAINER, read_container),
        "pod": engine_reply(seeds.LIVE_POD, read_pod),
        "sampler": Parser(seeds.SAMPLER_OUTPUT, read_sampler),
    },
    "options": {
        "header": Parser(seeds.HEADERS, check_generated),
        "profile-name": Parser(seeds.PROFILE_NAMES, read_profile_name),
        "measured-label": Parser(seeds.LABELLED, check_and_fix),
        "size": Parser(["8g", "1.5GiB", "8e9", ".5Mi", "64 bytes"], read_sizes),
        "interpolation": Parser(
            ["a${A:-${B:+x}}$$y$C${D?no}"], lambda text: interpolate(Word(text), {"B": Word("b")}, [])
        ),
    },
}
