"""Decide on a Job: its workloads, and the reason for each of their settings."""

from __future__ import annotations

import os
from collections.abc import Iterator

from containerize.catalog.targets import DEFAULT_TARGET, builtin_targets
from containerize.generate import (
    command,
    compatibility,
    devices,
    header,
    identity,
    options,
    ports,
    resources,
    storage,
)
from containerize.generate.choices import Choices, rows
from containerize.generate.code import Code, find_code
from containerize.generate.command import UserCommand
from containerize.generate.identity import Identity
from containerize.generate.notices import Notices
from containerize.generate.own_image import OwnImage, Start, own_image
from containerize.generate.parts import CommandRow, PlannedMount, Variable, bind
from containerize.generate.request import Request
from containerize.generate.storage import Storage
from containerize.knowledge import nccl
from containerize.knowledge.launchers.registry import starts_server
from containerize.knowledge.launchers.writing import launcher_writer
from containerize.model.decisions import Decisions, Reasons, Reservation, Row
from containerize.model.job import Job
from containerize.model.profile import Profile
from containerize.model.source import Amount, Word
from containerize.model.symbols import as_word
from containerize.model.target import Target
from containerize.model.workload import Gpus, Group, Mount, Network, Port, Shm, Workload
from containerize.resolve import Given, resolve
from containerize.resolve.catalog import find_stack


def make_job(
    request: Request,
    target: Target,
    profile: Profile,
    notices: Notices,
    user_command: UserCommand | None = None,
) -> Job:
    """The job for a checked request. What the user should know is added to `notices`.

    `user_command` is one from somewhere other than the request's arguments.
    """
    asked = request
    if own_target := _target_of_command(request, target):
        target = own_target
        request = request._replace(target=target.name)
    with own_image(request, notices) as own:
        choices = Choices(request, target, profile, user_command=user_command, own=own, notices=notices)
        job = _Planner(choices, own, notices).job()
    return job._replace(decisions=job.decisions._replace(header=header.lines(asked, job, notices)))


def _target_of_command(request: Request, target: Target) -> Target | None:
    """The built-in target of a command such as `trl sft`, which the default image could not run."""
    if request.target != DEFAULT_TARGET or request.base or request.recipe or request.settings:
        return None
    if command.lacks_script(request.args, target):
        return None  # the options are for the image's own program
    user_command = command.find_user_command(request.args, target)
    writer = user_command.writer if user_command else None
    if writer is None or not writer.is_program or (request.image and not writer.api):
        return None
    return next((each for each in builtin_targets() if each.recipes[0].launcher == writer.name), None)


class _Planner:
    """Decides how the job starts, who runs it and what it mounts. Each of these rests on the one before."""

    def __init__(self, choices: Choices, own: OwnImage, notices: Notices) -> None:
        self.choices = choices
        self.own = own
        self.notices = notices
        self.request = choices.request
        self.target = choices.target
        self.profile = choices.profile
        self.allocation = choices.allocation
        self.writer = choices.request.writer
        # These belong below the notes on usage, which depend on what is decided here.
        self.later_notices = Notices()

        self.launch, whole_program = choices.command()
        self.name = options.job_name(self.request, self.target.name, notices)
        self.ports = self._ports([word for row in whole_program for word in row.words])
        whole_program += rows(self.ports.options)
        self.argv = [word for row in (self.launch, *whole_program) for word in row.words]
        options.check_image(self.request, choices.image)
        self.code = find_code(self.request, self.target, self.argv, choices.volumes, own, self.later_notices)
        self.start = self._start()
        self.program = self._without_entrypoint(whole_program)
        self.identity = self._identity()
        self.storage = self._storage(self.code)
        self.mounts = (*self.storage.mounts, *self._fabric_files())
        self.ulimits = options.ulimits(self.request)

        self.bare = Workload(
            name=self.name,
            format=self.writer.name,
            platform=self.writer.platform,
            image=Word(choices.image),
            labels=choices.labels(),
        )
        self.stack = find_stack(self.bare, self.target)
        self.env = self._env()

    def job(self) -> Job:
        job = Job(workloads=tuple(self._workloads()), decisions=self._decisions())
        self._tell(job)
        job = self._sized(job)
        options.warn_of_ulimits(self.request, self.notices)
        return resources.with_fabric(job, self.request, self.profile, self.allocation, self.notices)

    def _ports(self, program: list[str]) -> ports.Ports:
        return ports.plan_ports(
            self.request,
            self.choices.api,
            program,
            self.allocation,
            on_host_network=self.writer.shares_host or self._network() == "host",
            notices=self.later_notices,
        )

    def _start(self) -> Start:
        words = self.choices.program_entrypoint
        unread = self.own.image is None and self.request.entrypoint is None and not self.request.base
        if unread and starts_server(self.choices.image):
            return Start(entrypoint=(), why="the image's own would start the server again")
        if not words:
            return self.own.start(["bash"] if self.request.shell else self.argv, self.notices)
        if self._entrypoint_is_program:
            return Start(entrypoint=words, why="the program")
        return Start(entrypoint=(), why="the command has it")

    @property
    def _entrypoint_is_program(self) -> bool:
        """It stays the entrypoint only where no launcher or shell has to come before it."""
        return bool(self.choices.program_entrypoint) and not (self.launch.words or self.request.shell)

    def _without_entrypoint(self, program: tuple[CommandRow, ...]) -> tuple[CommandRow, ...]:
        if not self._entrypoint_is_program:
            return program
        return rows(tuple(self.argv[len(self.choices.program_entrypoint) :]))

    def _identity(self) -> Identity:
        obstacle = self.own.why_not_any_user(self.target, self.start)
        if self.own.image is None:
            obstacle = obstacle or self.target.needs_root
        if self.code.image_workdir and self.target.takes_script and not obstacle:
            obstacle = f"it may write beside its code in {self.code.image_workdir}"
        return identity.choose_identity(self.request, self.choices.volumes, obstacle, self.later_notices)

    def _storage(self, code: Code) -> Storage:
        values = self.choices.values
        inputs = {key: spec for key, spec in self.target.inputs.items() if key in values}
        entrypoint_scripts = [
            word
            for word in self.own.entrypoint_under(self.start)
            if word.startswith("/") and not self.request.workspace.exists(word) and self.own.has(word)
        ]
        files = storage.Files(
            paths=self.choices.paths(),
            results=self.choices.result_folders(),
            aliases=[(values[key], spec.mount_at) for key, spec in inputs.items() if spec.mount_at],
            image_workdir=code.image_workdir,
            image_files=(*code.image_files, *entrypoint_scripts),
            host_arguments=code.host_arguments,
            image_caches=self.own.own_caches(self.target),
            roots_home=self.identity.has_roots_home,
            serves=self.choices.api is not None,
        )
        return storage.plan_storage(
            self.request, self.target, self.choices.volumes, files, self.later_notices
        )

    def _fabric_files(self) -> list[PlannedMount]:
        can_mount = self.writer.sees_host_files and self.request.runtime != "none"
        if self.allocation.nodes == 1 or self.allocation.uses_gloo or not can_mount:
            return []
        why = "the fabric's settings name it"
        return [bind(path, path, read_only=True, why=why) for path in self.profile.fabric.files]

    def _network(self) -> nccl.Network | None:
        several = self.allocation.containers > 1
        if self.writer.has_cluster_network:
            return "private" if several else None
        user_command = self.choices.user_command
        if self.allocation.nodes > 1 or (
            user_command and user_command.leaves_host(self.allocation.containers)
        ):
            return "host"
        return "private" if several and not self.writer.shares_host else None

    def _env(self) -> list[Variable]:
        ours = self._nccl_variables()
        ours += [Variable(name, *value) for name, value in self.target.env.items()]
        ours += self.identity.env
        ours += self._python_path()
        ours += self.storage.env
        taken = {variable.name for variable in ours}
        ours += [variable for variable in self.start.env if variable.name not in taken]
        users = [Variable(name, value) for name, value in self.request.env.items() if value is not None]
        return [variable for variable in ours if variable.name not in self.request.env] + users

    def _nccl_variables(self) -> list[Variable]:
        topology = nccl.Topology(
            gpu=self.allocation.devices[0].gpu,
            ranks=self.allocation.ranks,
            nodes=self.allocation.nodes,
            network=self._network(),
            backend=self.allocation.backend,
        )
        variables = [Variable(*advice) for advice in nccl.settings(self.profile, topology, self.stack)]
        if self.writer.sees_host_files:
            return variables
        # The host's files would take a hostPath volume.
        return [variable for variable in variables if variable.value not in self.profile.fabric.files]

    def _python_path(self) -> list[Variable]:
        if not self.target.checkout:
            return []
        exported = {variable.name: variable.value for variable in self.start.env}
        images = {**self.own.env, **exported}.get("PYTHONPATH")
        path = storage.python_path(self.request, self.storage.workdir, images)
        return [Variable("PYTHONPATH", path, why="your checkout is the code that runs")] if path else []

    def _secrets(self) -> tuple[str, ...]:
        """The variables that pass by name."""
        env = self.request.env
        ours = [name for name in self.target.secrets if name not in env]
        return (*ours, *(name for name, value in env.items() if value is None))

    def _workloads(self) -> Iterator[Workload]:
        """The containers of one host. They differ only in name and devices, as the node rank is a symbol."""
        entrypoint = self.start.entrypoint
        shared = self.bare._replace(
            entrypoint=None if entrypoint is None else tuple(map(Word, entrypoint)),
            args=tuple(as_word(word) for row in (self.launch, *self.program) for word in row.words),
            workdir=as_word(self.storage.workdir) if self.storage.workdir else None,
            user=as_word(self.identity.user) if self.identity.user else None,
            env={variable.name: as_word(variable.value) for variable in self.env},
            ulimits={limit.name: Amount(limit.soft) for limit in self.ulimits},
            network=Network(mode=self._network() or "bridge"),
            ports=tuple(
                Port(container=port.container, host=port.host, protocol=port.protocol)
                for port in self.ports.published
            ),
            mounts=tuple(
                Mount(kind=mount.kind, source=mount.source, target=mount.target, read_only=mount.read_only)
                for mount in self.mounts
            ),
            group=Group(replicas=self.allocation.nodes, nodes=self.allocation.containers),
        )
        groups = self.allocation.groups
        by_type = self.writer.platform.scheduler_picks_gpus
        for replica, group in enumerate(groups):
            yield shared._replace(
                name=f"{self.name}-{replica}" if len(groups) > 1 else self.name,
                gpus=Gpus(
                    number=len(group),
                    devices=tuple(device.id for device in group),
                    slice_profile=self.allocation.slice_type if by_type else None,
                ),
            )

    def _decisions(self) -> Decisions:
        request = self.request
        gpus = devices.gpu_request(self.allocation, request, self.profile)
        several_slices = len(self.allocation.groups) > 1
        groups: tuple[int, ...] = ()
        if self.identity.why or request.user == "host":
            groups = identity.groups_for((".", *self.choices.paths()), request.workspace)
        return Decisions(
            name=self.name,
            named=request.name is not None,
            hosts=self.allocation.nodes,
            shell=request.shell,
            launcher_row=Row(length=len(self.launch.words), why=self.launch.why),
            program_rows=tuple(Row(length=len(row.words), why=row.why) for row in self.program),
            secrets=self._secrets(),
            hard_ulimits={limit.name: limit.hard for limit in self.ulimits},
            groups=groups,
            sources_to_create=tuple(mount.source for mount in self.mounts if mount.create),
            result_folders=self.storage.folders,
            saved_elsewhere=request.saved_elsewhere,
            reservation=Reservation(
                gpu_type=request.gres_type or self.allocation.slice_type, gpu_resource=gpus.resource
            ),
            health=None if request.shell else self.ports.health,
            port_addresses=tuple(port.address for port in self.ports.published),
            cluster=options.cluster(
                request, self.name, self.allocation, serves=self.ports.health is not None
            ),
            reasons=Reasons(
                entrypoint=self.start.why,
                user=self.identity.why,
                gpus=gpus.why,
                ports=self.ports.why,
                host_id="NCCL refuses slices that share a host identity" if several_slices else "",
                env={variable.name: variable.why for variable in self.env},
                ulimits={limit.name: limit.why for limit in self.ulimits},
                mounts=tuple(mount.why for mount in self.mounts),
            ),
        )

    def _tell(self, job: Job) -> None:
        request = self.request
        notices = self.notices
        recipe = self.choices.fit.recipe
        header.note_usage(request, self.target, self.code, self.choices.recipe_results(), notices)
        for text in self.writer.how_to_start(job):
            notices.note(text)
        if job.decisions.health and self.ports.published:
            notices.note(self.writer.how_to_reach(job))
        if request.kind == "deployment" and not (self.choices.api or self.ports.published):
            notices.warn("A Deployment starts the job again each time that it ends: train with --kind job.")
        header.note_defaults(self.choices.assumed_inputs(), notices)
        self.own.tell(self.target, notices)
        notices += self.later_notices
        compatibility.warn_of_base_image(request, self.target, recipe, notices)
        compatibility.note_image(request, self.target, self.allocation, self.profile, self.stack, notices)
        compatibility.note_requirements(
            request, self.target, self.profile, self.allocation, self.choices.image, notices
        )
        header.warn_of_command(request, launcher_writer(recipe.launcher), self.argv, notices)
        storage.report_unmounted(request, self.storage.mounts, notices)

    def _sized(self, job: Job) -> Job:
        """The budget is that of the job's own first workload, so validate finds the same one in the spec."""
        # An entrypoint either is the program, which `argv` starts with, or only prepares for it.
        running = job.workloads[0]._replace(entrypoint=None, args=tuple(map(as_word, self.argv)))
        # With the default size, the project would be searched for whatever might outgrow it.
        running = _in_this_folder(running)._replace(shm=Shm("unknown", size=None))
        resolved = resolve(running, self.request.workspace, Given(profile=self.profile, target=self.target))
        return resources.with_sizes(
            job,
            self.request,
            resolved,
            self.profile,
            self.allocation,
            ram_per_rank=self.choices.fit.recipe.memory.host_per_rank,
            notices=self.notices,
        )


def _in_this_folder(workload: Workload) -> Workload:
    """The user's config and script size the job also where they reach it later, as in a pod's image."""
    here = os.getcwd()
    folder = Mount(kind="bind", source=here, target=here, local_path=os.curdir)
    return workload._replace(workdir=Word(here), mounts=(*workload.mounts, folder))
