"""Do inspect, validate and smoke tell the truth? Random specs, each really run with a DataLoader job.

    python -m benchmarks.agreement [--specs 102] [--seed 1] [--record FILE]

It needs the test rigs (docs/contributing/testing.md).
With --record, runs are saved to FILE and a later call resumes.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import random
import re
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.timing import Row, print_rows
from tests.rigs.cluster import TOOLS, Cluster
from tests.rigs.daemon import TORCH, Engine, PrivateEngine, wait_for
from tests.support import CLI, run

FORMATS = ("docker", "compose", "k8s")
MIB = 1 << 20

_LIKELY_PROCESS_MIB = 200  # only to draw limits near the edge
_JOB = """\
import os, sys, time
shm = os.statvfs("/dev/shm") if os.path.isdir("/dev/shm") else None
os.write(1, b"measured %d\\n" % (shm.f_blocks * shm.f_frsize if shm else 0))
import torch, torch.distributed as dist
workers, size = int(sys.argv[2]), int(sys.argv[4])
class Samples(torch.utils.data.Dataset):
    def __len__(self): return 4 * (2 * workers + 4)
    def __getitem__(self, index): return torch.ones(size // 16)
dist.init_process_group("gloo")
loader = torch.utils.data.DataLoader(Samples(), batch_size=4, num_workers=workers, timeout=30)
for epoch in range(2):
    for step, batch in enumerate(loader):
        time.sleep(0.5 if step == 1 else 0.01)
        dist.all_reduce(batch.mean())
dist.destroy_process_group()
"""


class Case(NamedTuple):
    name: str
    format: str
    ranks: int
    workers: int
    batch_mib: int
    shm_mib: int | None
    tmpfs_mib: int | None  # a mount at /dev/shm; in a pod, 0 is a Memory emptyDir with no sizeLimit
    ipc: str | None
    memory_mib: int | None


class Trial(NamedTuple):
    """What happened to one case."""

    case: Case
    crashed: bool
    measured: int | None  # 0 where there is no /dev/shm
    smoke_failed: bool


def draw(seed: int, index: int) -> Case:
    """Sizes are drawn around the job's need, where a wrong formula would show."""
    rng, form = random.Random(f"{seed}-{index}"), FORMATS[index % len(FORMATS)]
    ranks, workers, batch = (
        rng.choice((1, 1, 1, 2, 2, 2, 3, 4)),
        rng.choice((1, 2, 2, 4)),
        rng.choice((2, 4, 8, 16, 32)),
    )
    need = ranks * (2 * workers + 2) * batch

    def near() -> int:
        return max(2, int(need * rng.choice((0.25, 0.5, 0.8, 0.95, 1.05, 1.25, 2, 4))))

    shm = near() if form != "k8s" and rng.random() < 0.75 else None
    tmpfs = near() if rng.random() < (0.75 if form == "k8s" else 0.25) else None
    if form == "k8s" and tmpfs and rng.random() < 0.25:
        tmpfs = 0
    ipc = rng.choice((None,) * 5 + ("host",) + (() if form == "k8s" else ("private", "shareable", "none")))
    processes = (ranks + 1) * _LIKELY_PROCESS_MIB
    memory = int((processes + need) * rng.choice((0.7, 0.85, 1, 1.2, 1.5, 3))) if rng.random() < 0.5 else None
    return Case(f"study-{seed}-{index}", form, ranks, workers, batch, shm, tmpfs, ipc, memory)


def _command(case: Case) -> list[str]:
    launcher = ["torchrun", f"--nproc_per_node={case.ranks}", "--no-python", "python3", "-c", _JOB]
    return [*launcher, "--num_workers", str(case.workers), "--batch", str(case.batch_mib * MIB)]


def _present(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value}


def _daemon_settings(case: Case) -> tuple[str | None, ...]:
    sizes = [f"{size}m" if size else None for size in (case.shm_mib, case.memory_mib)]
    return (*sizes, f"/dev/shm:size={case.tmpfs_mib}m" if case.tmpfs_mib else None, case.ipc)


def _docker_spec(case: Case, command: list[str], labels: dict[str, str]) -> str:
    settings = _present(
        dict(zip(("shm-size", "memory", "tmpfs", "ipc"), _daemon_settings(case), strict=True))
    )
    options = [
        f"--{name}={value}"
        for name, value in (*settings.items(), *(("label", f"{k}={v}") for k, v in labels.items()))
    ]
    return shlex.join(["docker", "run", "--rm", *options, TORCH, *command]) + "\n"


def _compose_spec(case: Case, command: list[str], labels: dict[str, str]) -> str:
    settings = dict(zip(("shm_size", "mem_limit", "tmpfs", "ipc"), _daemon_settings(case), strict=True))
    service = _present({"image": TORCH, "command": command, "labels": labels, **settings})
    return json.dumps({"services": {"train": service}}, indent=2)


def _k8s_spec(case: Case, command: list[str], labels: dict[str, str]) -> str:
    container: dict[str, Any] = {"name": "train", "image": TORCH, "command": command}
    pod = _present({"restartPolicy": "Never", "hostIPC": case.ipc == "host", "containers": [container]})
    if case.memory_mib:
        container["resources"] = {"limits": {"memory": f"{case.memory_mib}Mi"}}
    if case.tmpfs_mib is not None:
        volume = _present({"medium": "Memory", "sizeLimit": case.tmpfs_mib and f"{case.tmpfs_mib}Mi"})
        pod["volumes"] = [{"name": "shm", "emptyDir": volume}]
        container["volumeMounts"] = [{"name": "shm", "mountPath": "/dev/shm"}]
    metadata = _present({"name": case.name, "labels": labels})
    return json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod}, indent=2)


def spec_text(case: Case, labelled: bool = False, command: list[str] | None = None) -> str:
    """A labelled spec states its batch size, which validate can then count."""
    labels = {"containerize.batch_bytes": str(case.batch_mib * MIB)} if labelled else {}
    write = {"docker": _docker_spec, "compose": _compose_spec, "k8s": _k8s_spec}[case.format]
    return write(case, command or _command(case), labels)


def _read(verb: str, text: str) -> Any:
    return json.loads(run(verb, "-", "--format", "json", input=text).stdout)


def _smoke(case: Case, env: dict[str, str]) -> Any:
    command = [*CLI, "smoke", "-", f"--set=batch_bytes={case.batch_mib}m", "--format", "json"]
    done = subprocess.run(command, input=spec_text(case), env=env, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout)


class Rigs(NamedTuple):
    engine: Engine
    compose: Sequence[str]
    cluster: Cluster

    def run(self, case: Case, text: str | None = None) -> tuple[int, str]:
        """Run the spec as it stands, by its own client."""
        text = text or spec_text(case)
        if case.format == "k8s":
            return self._run_pod(case.name, text)
        project = [*self.compose, "-p", case.name, "-f", "-"]
        command = ["bash"] if case.format == "docker" else [*project, "up", "--exit-code-from", "train"]
        try:
            done = subprocess.run(command, input=text, env=self.engine.env, capture_output=True, text=True)
        finally:
            if case.format == "compose":
                subprocess.run(
                    [*project, "down"], input=text, env=self.engine.env, capture_output=True, text=True
                )
        return done.returncode, done.stdout

    def _run_pod(self, name: str, text: str) -> tuple[int, str]:
        kubectl = self.cluster.kubectl
        kubectl("create", "-f", "-", input=text)
        try:
            code = "jsonpath={.status.containerStatuses[0].state.terminated.exitCode}"
            ended = wait_for(lambda: kubectl("get", "pod", name, "-o", code).stdout, name, 900, pause=1)
            return int(ended), kubectl("logs", name).stdout
        finally:
            kubectl("delete", "pod", name, "--grace-period=1", "--wait=false")

    def trial(self, case: Case) -> Trial:
        code, output = self.run(case)
        env = self.cluster.env if case.format == "k8s" else self.engine.env
        smoke = _smoke(case, env)
        printed = re.search(r"measured (\d+)", output)
        probed = next((container["shm_bytes"] for container in smoke["containers"]), None)
        measured = int(printed[1]) if printed else probed  # the job may die before it can say
        return Trial(case, code != 0, measured, smoke["verdict"] == "failed")


def predicted_shm(case: Case) -> int | None:
    """None where inspect leaves the size to the host; 0 for no /dev/shm."""
    workload = _read("inspect", spec_text(case))["workloads"][0]
    return workload["shm_bytes"] or (0 if workload["ipc"] == "none" else None)


def _severities(case: Case, labelled: bool) -> set[str]:
    return {finding["severity"] for finding in _read("validate", spec_text(case, labelled))["findings"]}


def _errors(name: str, trials: Sequence[Trial], objects: Callable[[Trial], bool], goal: str) -> list[Row]:
    misses = [not objects(trial) for trial in trials if trial.crashed]
    alarms = [objects(trial) for trial in trials if not trial.crashed]
    return [
        (f"{name}: misses", f"{sum(misses)} of {len(misses)} crashes", goal),
        (f"{name}: false alarms", f"{sum(alarms)} of {len(alarms)} sound runs", "reported"),
    ]


def summarise(trials: Sequence[Trial]) -> list[Row]:
    pairs = [(predicted_shm(trial.case), trial.measured) for trial in trials]
    equal = [predicted == measured for predicted, measured in pairs if predicted is not None]
    bare, labelled = ({t.case: _severities(t.case, flag) for t in trials} for flag in (False, True))
    return [
        ("specs really run", str(len(trials)), "100 or more"),
        ("/dev/shm size as inspect predicts", f"{sum(equal)} of {len(equal)}", "all"),
        ("/dev/shm size that inspect leaves to the host", str(len(trials) - len(equal)), "reported"),
        *_errors("smoke, given the batch size", trials, lambda trial: trial.smoke_failed, "0"),
        *_errors(
            "validate errors, given the batch size", trials, lambda t: "error" in labelled[t.case], "reported"
        ),
        *_errors(
            "validate errors or warnings, given it",
            trials,
            lambda t: bool(labelled[t.case] - {"note"}),
            "reported",
        ),
        *_errors(
            "validate errors or warnings, not given it",
            trials,
            lambda t: bool(bare[t.case] - {"note"}),
            "reported",
        ),
    ]


@contextlib.contextmanager
def own_rigs(cases: Sequence[Case]) -> Iterator[Rigs]:
    engine, cluster = PrivateEngine(), Cluster()
    compose = TOOLS / "compose" / "bin" / "docker-compose"
    engine.env["PATH"] = f"{compose.parent}:{engine.env['PATH']}"
    with contextlib.ExitStack() as stack:
        stack.callback(engine.remove)
        stack.callback(cluster.remove)
        for rig in (engine, cluster) if any(case.format == "k8s" for case in cases) else (engine,):
            rig.start()
            rig.load(TORCH)
        yield Rigs(engine, [str(compose)], cluster)


def run_study(specs: int, seed: int, record: Path) -> list[Trial]:
    rows = [json.loads(line) for line in record.read_text().splitlines()] if record.exists() else []
    trials = {Case(*row[0]): Trial(Case(*row[0]), *row[1:]) for row in rows}
    cases = [draw(seed, index) for index in range(specs)]
    if remaining := [case for case in cases if case not in trials]:
        with own_rigs(remaining) as rigs, ThreadPoolExecutor(2) as pool, record.open("a") as file:
            for trial in pool.map(rigs.trial, remaining):
                trials[trial.case] = trial
                print(json.dumps(trial), file=file, flush=True)
    return [trials[case] for case in cases]


def measure(specs: int = 102, seed: int = 2, record: Path | None = None) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        return summarise(run_study(specs, seed, record or Path(folder, "trials.jsonl")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--specs", type=int, default=102)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--record", type=Path)
    print_rows(measure(**vars(parser.parse_args())))
