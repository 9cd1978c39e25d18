"""What a workload can count on from whatever starts it. Readers state this, so rules never ask the format."""

from __future__ import annotations

from typing import Literal

from containerize.model.tuples import NamedTuple


class Platform(NamedTuple):
    """The defaults describe `docker run`."""

    single_host: bool = True  # all workloads of one file run on the same machine
    starts_together: bool = False  # one command starts them all, so they certainly run side by side
    scheduler_picks_gpus: bool = False  # the spec gives a number, and never names devices
    grants_by_variable: bool = False  # the scheduler hands its choice over in NVIDIA_VISIBLE_DEVICES
    has_ulimits: bool = True  # the spec can set them
    peers_by: Literal["container-name", "pod-name", "host-name"] = "container-name"
    declares_networks: bool = False  # the file would show a network that spans hosts
    may_add_interfaces: bool = False  # a container can get more than eth0 from outside the file
    expands_parentheses: bool = False  # $(NAME) in a command is filled in with no shell
    terminal_is_typed_into: bool = True  # a terminal with no command means that a person works there
    has_shm_size: bool = True  # the spec can give it a /dev/shm of its own
    may_have_gpus: bool = True  # a hosted CI runner has none
    starts_tasks: bool = False  # a scheduler starts copies of the command, with or without a container

    @property
    def is_started_alone(self) -> bool:
        """By a command of its own, and not as one of a file's services or pods."""
        return self.single_host and not self.starts_together and not self.starts_tasks
