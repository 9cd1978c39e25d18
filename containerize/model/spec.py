"""One file, read."""

from __future__ import annotations

from collections.abc import Mapping

from containerize.model.finding import Fault
from containerize.model.source import Source, Span, Word
from containerize.model.tuples import NamedTuple
from containerize.model.workload import Workload


class Service(NamedTuple):
    """A Kubernetes Service."""

    name: Word
    namespace: str | None
    headless: bool
    selector: Mapping[str, str]


class Skipped(NamedTuple):
    """Why there is nothing to check in a file."""

    reason: str
    command: str | None = None  # one that would check it

    def __str__(self) -> str:
        return f"{self.reason}: {self.command}" if self.command else self.reason


class Spec(NamedTuple):
    source: Source
    format: str | None  # its name in the registry of formats
    workloads: tuple[Workload, ...] = ()
    faults: tuple[Fault, ...] = ()  # spelling faults that belong to no one workload
    services: tuple[Service, ...] = ()
    skip: Skipped | None = None
    skip_unless_named: Skipped | None = None  # for a part of a spec that the search of a folder came across
    has_loops: bool = False  # workloads with the same span are runs of one command, which is written once
    file_variables: tuple[tuple[str, Word], ...] = ()  # from .env files; any setting may hold their values
    read_only: bool = False  # as a running container is
    is_chart: bool = False  # whoever installs it chooses its values
    documentation: bool = False  # a page, whose examples may leave out what is not their point
    alternatives: bool = False  # each command is an example or a Make target, and is run by itself
    parts: tuple[Spec, ...] = ()  # of a host file, such as its CI jobs; `workloads` are theirs, in order
    unread: tuple[Span, ...] = ()  # launches that the file holds, in a form that cannot be read
    includes: tuple[str, ...] = ()  # other files that were merged into this one
    origin: object = None  # the format's own reading of the whole text, against which edits are checked
