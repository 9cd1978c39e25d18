"""NCCL's and torch's variables."""

from __future__ import annotations

import re
from collections.abc import Iterator

from containerize.errors import nearest
from containerize.formats.exports import unexported_faults
from containerize.knowledge import nccl_env
from containerize.knowledge.cuda import TORCH_PREFIX_FROM, show_version
from containerize.knowledge.nccl_env import Variable
from containerize.model.finding import Fault, Fix, Label, Rule, Severity
from containerize.model.resolved import ResolvedWorkload
from containerize.model.source import Word
from containerize.model.tuples import NamedTuple
from containerize.rules.context import RuleContext
from containerize.rules.questions import env_fix, known_variable, respelling_fix
from containerize.rules.registry import rule
from containerize.syntax.patterns import rare


class _Form(NamedTuple):
    pattern: str
    in_words: str


class _Leftover(NamedTuple):
    values: str  # a pattern
    effect: str


class _Outdated(NamedTuple):
    why: str
    replacement: str | None
    severity: Severity = "warning"
    safe: bool = False


_OLDEST_NCCL_IN_USE = (2, 14)
_ON = r"1|true|t|yes|y"
_AS_NUMBER = {"true": "1", "yes": "1", "on": "1", "false": "0", "no": "0", "off": "0"}
_TORCH_FORMS = {
    "TORCH_DISTRIBUTED_DEBUG": _Form("off|info|detail", "OFF, INFO or DETAIL"),
    "PYTORCH_CUDA_ALLOC_CONF": _Form(
        r"\s*\w+\s*:[^=;'\"]+", "option:value pairs, as expandable_segments:True"
    ),
}
_IS_FOR_DEBUGGING = rare(r"(?<![a-z])(debug|tests?)(?![a-z])", marks=("debug", "test"))
_LEFTOVERS = {
    "CUDA_LAUNCH_BLOCKING": _Leftover("1", "makes every kernel launch wait"),
    "TORCH_DISTRIBUTED_DEBUG": _Leftover("detail", "adds a check across ranks to every collective"),
    "NCCL_DEBUG": _Leftover("trace", "logs every call"),
    "NCCL_CHECK_POINTERS": _Leftover("1", "checks pointers on every call"),
    "NCCL_SHM_DISABLE": _Leftover("1", "sends traffic between local GPUs through the network stack"),
    "NCCL_BLOCKING_WAIT": _Leftover(_ON, "blocks the CPU on every collective"),
    "TORCH_NCCL_BLOCKING_WAIT": _Leftover(_ON, "blocks the CPU on every collective"),
    "TORCH_NCCL_DESYNC_DEBUG": _Leftover(_ON, "records every collective"),
    "TORCH_NCCL_NAN_CHECK": _Leftover(_ON, "scans every tensor that is sent"),
}
_LOGS_COLLECTIVES = _Leftover(r"(?!\^)(.*,)?(all|coll|call)(,.*)?", "logs every collective")
_RDMA_UNUSED = _Leftover("1", "leaves the InfiniBand devices that it is given unused")


def _tuning_variables(resolved: ResolvedWorkload) -> Iterator[tuple[str, Word]]:
    """Those that the spec sets, and that look as if they were meant for NCCL or torch."""
    for name, word in resolved.launch.env.items():
        if word.span and nccl_env.is_tuning_name(name):
            yield name, word


def _variable_in_use(name: str) -> Variable | None:
    variable = nccl_env.variable(name)
    return variable if variable and variable.read_by != "none" else None


def _rename(resolved: ResolvedWorkload, word: Word, *, old: str, new: str, safe: bool) -> Fix | None:
    return None if new in resolved.launch.env else respelling_fix(word, old=old, new=new, safe=safe)


@rule("env-misspelt")
def read_by_nothing(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    for name, word in _tuning_variables(resolved):
        if _variable_in_use(name):
            continue
        message = f"sets {name}, which nothing reads"
        intended = nccl_env.intended_name(name)
        if intended and intended in resolved.launch.env:
            yield rule.note(message, at=Label(word.span), help=f"remove it: {intended} is set too")
        elif intended:
            fix = respelling_fix(word, old=name, new=intended, safe=False)
            yield rule.warning(message, at=Label(word.span), help=f"did you mean {intended}?", fix=fix)
        elif myth := nccl_env.variable(name):
            yield rule.warning(message, at=Label(word.span), help=myth.note)
        elif name.startswith(nccl_env.PREFIXES) and not nccl_env.belongs_to_plugin(name):
            yield rule.note(message, at=Label(word.span), help="remove it, unless a plugin reads it")


def _outdated(resolved: ResolvedWorkload, variable: Variable) -> _Outdated | None:
    if variable.read_by == "nccl" and variable.gone_in(resolved.stack.nccl or _OLDEST_NCCL_IN_USE):
        return _Outdated(why=f"NCCL last read in {variable.last}", replacement=variable.replaced_by)
    if variable.read_by != "torch":
        return None
    torch = resolved.stack.torch
    if torch and torch < TORCH_PREFIX_FROM:
        old_name = variable.name.removeprefix("TORCH_")
        had_an_old_name = old_name != variable.name and nccl_env.variable(old_name)
        if variable.replaced_by or not had_an_old_name or old_name in resolved.launch.env:
            return None
        return _Outdated(why=f"torch {show_version(torch)} does not read yet", replacement=old_name)
    if not variable.replaced_by or variable.replaced_by in resolved.launch.env:
        return None
    if torch is None:
        return _Outdated(why="torch 2.2 renamed", replacement=variable.replaced_by, severity="note")
    return _Outdated(why="torch 2.2 renamed", replacement=variable.replaced_by, safe=True)


@rule("env-renamed")
def renamed(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    for name, word in _tuning_variables(resolved):
        variable = _variable_in_use(name)
        outdated = _outdated(resolved, variable) if variable else None
        if outdated is None:
            continue
        if outdated.replacement:
            remedy = f"use {outdated.replacement}"
            fix = _rename(resolved, word, old=name, new=outdated.replacement, safe=outdated.safe)
        else:
            remedy = "remove it"
            fix = env_fix(resolved, name, None)
        message = f"sets {name}, which {outdated.why}"
        yield rule.fault(outdated.severity, message, at=Label(word.span), help=remedy, fix=fix)


@rule("env-bad-value")
def bad_value(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    for name, _ in _tuning_variables(resolved):
        variable = _variable_in_use(name)
        word = known_variable(resolved, name)
        if not variable or not word or not word.text or variable.accepts(word.text):
            continue
        if _outdated(resolved, variable):
            continue
        if variable.kind in ("int", "bool"):
            meant = _AS_NUMBER.get(word.text.lower())
        else:
            meant = nearest(word.text, variable.allowed.split("|"), 0.7)
        yield rule.warning(
            f'sets {name} to "{word.text}", which is not read as meant',
            at=Label(word.span),
            help=f"write {meant}" if meant else f"it takes {variable.expected}",
            fix=env_fix(resolved, name, meant, safe=False) if meant else None,
        )


@rule("env-bad-value")
def refused_by_torch(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    for name, form in _TORCH_FORMS.items():
        word = known_variable(resolved, name)
        if word and word.text and not re.fullmatch(form.pattern, word.text, re.I):
            message = f'sets {name} to "{word.text}", which torch refuses'
            yield rule.warning(message, at=Label(word.span), help=f"it takes {form.in_words}")


@rule("env-not-exported")
def not_exported(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    command = " ".join(part.text for part in resolved.workload.command)
    scripts = [file.source.text for file in resolved.trail.files]
    text = "\n".join([command, *scripts])
    yield from unexported_faults(resolved.launch.unexported, env=resolved.launch.env, text=text)


@rule("env-debug-leftover")
def debug_leftovers(rule: Rule, resolved: ResolvedWorkload, context: RuleContext) -> Iterator[Fault]:
    if _IS_FOR_DEBUGGING.search(resolved.workload.name.lower()):
        return  # there they are meant
    leftovers = {name: leftover for name, leftover in _LEFTOVERS.items() if name in resolved.launch.env}
    level = known_variable(resolved, "NCCL_DEBUG")
    if level and level.text.upper() == "INFO":
        leftovers["NCCL_DEBUG_SUBSYS"] = _LOGS_COLLECTIVES
    if resolved.workload.rdma and resolved.launch.nodes != 1:
        leftovers["NCCL_IB_DISABLE"] = _RDMA_UNUSED
    if any(word.text.endswith("_perf") for word in resolved.launch.argv):
        # NCCL's own tests are run with one transport turned off in order to measure another.
        leftovers.pop("NCCL_SHM_DISABLE", None)
    nccl_is_idle = resolved.ranks == 1 and not resolved.is_distributed
    for name, leftover in leftovers.items():
        word = known_variable(resolved, name)
        if (
            not word
            or not re.fullmatch(leftover.values, word.text.lower())
            or (nccl_is_idle and "NCCL" in name)
        ):
            continue
        yield rule.warning(
            f"is slowed by {name}={word.text}",
            at=Label(word.span, leftover.effect),
            help="remove it once the bug is found",
            fix=env_fix(resolved, name, None, safe=False),
        )
