"""Join a workload with its launcher, target and machine, once. gen, validate and smoke all start here."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from containerize import sizing
from containerize.knowledge.launchers import read_launch
from containerize.model.evidence import Evidence, Trail
from containerize.model.fact import Facts
from containerize.model.launch import Launch
from containerize.model.resolved import ResolvedWorkload
from containerize.model.tuples import NamedTuple
from containerize.model.workload import EMPTY, Workload
from containerize.resolve import catalog, facts, gpus, nccl
from containerize.resolve.leads import has_leads
from containerize.workspace import Workspace

if TYPE_CHECKING:
    from containerize.model.profile import Profile
    from containerize.model.target import Target


class Given(NamedTuple):
    """What the user said beside the spec. A workload's labels stand in for what is missing."""

    profile: Profile | None = None
    target: Target | None = None
    settings: Mapping[str, str] = EMPTY
    follows: bool = True  # the files that the spec runs are read too


NOTHING_GIVEN = Given()


class _Found(NamedTuple):
    """What the files that a workload runs add to it."""

    launch: Launch
    target: Target | None = None
    configured: Facts = Facts()
    evidence: Evidence = Evidence()
    trail: Trail = Trail()


def resolve(
    workload: Workload, workspace: Workspace, given: Given = NOTHING_GIVEN, launch: Launch | None = None
) -> ResolvedWorkload:
    """`launch` saves reading the command again, where the caller has done so already."""
    launch = launch or read_launch(workload)
    profile = given.profile or catalog.find_profile(workload, workspace)
    granted = gpus.count_granted(workload, profile)
    found = _Found(launch)
    if given.follows and has_leads(workload, launch, workspace):
        found = _follow(workload, launch, workspace, given, granted_gpus=granted)
    launch = found.launch
    target = found.target or given.target or catalog.find_target(workload, launch, workspace)
    visible = gpus.count_visible(launch, granted)
    known = facts.find_facts(
        workload,
        launch,
        target,
        given.settings,
        visible_gpus=visible,
        configured=found.configured,
        program=found.evidence.program,
    )
    if known.ranks and found.trail.holds(known.ranks.span):
        known = known._replace(ranks=known.ranks._replace(basis="config"))
    resolved = ResolvedWorkload(
        workload=workload,
        launch=launch,
        profile=profile,
        target=target,
        stack=catalog.find_stack(workload, target),
        granted_gpus=granted,
        visible_gpus=visible,
        facts=known,
        budget=sizing.NO_BUDGET,
        evidence=found.evidence,
        trail=found.trail,
    )
    return _with_budget(resolved, ranks=resolved.ranks or visible or 1)


def _follow(
    workload: Workload, launch: Launch, workspace: Workspace, given: Given, *, granted_gpus: int | None
) -> _Found:
    # A spec with nothing to follow does not pay for loading these.
    from containerize.resolve.configs import read_configs
    from containerize.resolve.follow import Follower

    follower = Follower(workload, launch, workspace)
    target = given.target or catalog.find_target(workload, follower.launch, workspace)
    configured = read_configs(follower.launch, target, follower.read, granted_gpus=granted_gpus)
    return _Found(
        launch=configured.launch,
        target=target,
        configured=configured.facts,
        evidence=follower.evidence(),
        trail=follower.trail(*configured.gaps),
    )


def with_ranks(resolved: ResolvedWorkload, ranks: int) -> ResolvedWorkload:
    """The same workload, sized for a number of ranks that only a run can tell."""
    return _with_budget(resolved, ranks=ranks)


def _with_budget(resolved: ResolvedWorkload, *, ranks: int) -> ResolvedWorkload:
    launch = resolved.launch
    demand = sizing.Demand(
        ranks=ranks,
        facts=resolved.facts,
        nccl=nccl.find_use(resolved, ranks=ranks),
        mpi=launch.traits.uses_mpi,
        store_bytes=(launch.store.value or 0) if launch.store else 0,
        serves=launch.kind == "serve",
    )
    return resolved._replace(budget=sizing.budget(demand))
