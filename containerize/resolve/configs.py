"""What a job's launcher and training configs add to its command."""

from __future__ import annotations

from typing import TYPE_CHECKING

from containerize.knowledge.container_file import ReadFile
from containerize.model.evidence import Gap
from containerize.model.fact import Facts
from containerize.model.launch import Launch
from containerize.model.source import Amount
from containerize.model.tuples import NamedTuple
from containerize.resolve import configs_deepspeed, gpus
from containerize.resolve.configs_launcher import with_launcher_files
from containerize.resolve.configs_training import TrainingConfig

if TYPE_CHECKING:
    from containerize.model.target import Target


class Configured(NamedTuple):
    launch: Launch  # with the processes, nodes and back end of a launcher's config
    facts: Facts = Facts()  # they give way to what the spec states, and outrank code and recipes
    gaps: tuple[Gap, ...] = ()


def read_configs(
    launch: Launch, target: Target | None, read: ReadFile, *, granted_gpus: int | None
) -> Configured:
    """`read` takes a path as the job's command would."""
    if launch.kind not in ("train", "opaque") or not launch.argv:
        return Configured(launch)
    deepspeed_file = configs_deepspeed.named_on_the_command(launch)
    if target is None or target.config is None:
        launch = with_launcher_files(launch, {}, read)
        return Configured(_with_deepspeed_file(launch, deepspeed_file, read))
    keys = target.config
    config = TrainingConfig(keys, launch, read)
    launch = with_launcher_files(launch, config.stated(keys.launcher_keys), read)
    launch = _with_deepspeed_file(launch, deepspeed_file or config.first(keys.deepspeed_json).text, read)
    launch = _counting_on(launch, config.least_gpus())
    if config.first(keys.backend).text == "gloo":
        launch = launch._replace(backend="gloo")
    facts = config.loader_facts(world_size=_world_size(launch, granted_gpus))
    return Configured(launch, facts=facts, gaps=tuple(config.gaps))


def _with_deepspeed_file(launch: Launch, path: str | None, read: ReadFile) -> Launch:
    if path is None or launch.kind != "train":
        return launch
    return _counting_on(launch, configs_deepspeed.least_gpus(path, read))


def _counting_on(launch: Launch, claim: Amount | None) -> Launch:
    """A config counts the GPUs of the whole job, so it says nothing of one node among several."""
    claimed = launch.claimed_gpus.value if launch.claimed_gpus else None
    if claim is None or launch.nodes != 1 or (claim.value or 0) <= (claimed or 1):
        return launch
    return launch._replace(claimed_gpus=claim)


def _world_size(launch: Launch, granted_gpus: int | None) -> int | None:
    each = gpus.count_visible(launch, granted_gpus) if launch.processes == "gpus" else launch.processes
    return each * launch.nodes if each and launch.nodes else None
