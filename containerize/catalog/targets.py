"""Load a training target: a built-in one by name, or the user's own file."""

from __future__ import annotations

import functools
import os
import re
import shlex
from collections.abc import Collection, Mapping

from containerize.catalog.fields import Field, read_document
from containerize.catalog.lookup import builtin_names, builtin_source, is_file
from containerize.catalog.table import Record
from containerize.catalog.target_keys import FORMAT_VERSION, RECIPE, TARGET
from containerize.errors import UsageError, suggest
from containerize.knowledge.launchers.registry import DEFAULT_LAUNCHER
from containerize.model.budget import Loader
from containerize.model.source import Source
from containerize.model.target import (
    PLACEHOLDER,
    Breakage,
    Cache,
    Caution,
    ConfigKeys,
    Dependencies,
    Input,
    Memory,
    Package,
    Recipe,
    Target,
    Untuned,
)
from containerize.syntax.typography import is_typeset
from containerize.workspace import Workspace

DEFAULT_TARGET = "ddp"
COMPUTED_INPUTS = ("batch_size", "accumulation", "workers", "recipe", "backend")  # gen fills these in


def target_names() -> list[str]:
    """The built-in targets, the default first."""
    return sorted(builtin_names("targets"), key=lambda name: (name != DEFAULT_TARGET, name))


def builtin_targets() -> list[Target]:
    return [_load_builtin(name) for name in target_names()]


@functools.cache
def _load_builtin(name: str) -> Target:
    return read_target(builtin_source("targets", name))


def load_target(name_or_path: str | os.PathLike[str], *, workspace: Workspace | None = None) -> Target:
    """A built-in target by its name in any letter case, or a YAML file; `-` is standard input."""
    given = os.fspath(name_or_path)
    name = given.strip().lower()
    if isinstance(name_or_path, str) and name in target_names():
        return _load_builtin(name)
    if name.endswith(".py"):
        raise UsageError(f'no target "{given}"', f"a script goes after two dashes: -- {given}")
    workspace = workspace or Workspace()
    if is_file(name_or_path, workspace):
        return read_target(workspace.read(given))
    longer = [known for known in target_names() if name and known.startswith(name)]
    remedy = f'did you mean "{longer[0]}"?' if longer else suggest(name, target_names())
    raise UsageError(f'no target "{given}"', remedy)


def read_target(source: Source) -> Target:
    target = Record(TARGET, read_document(source, "the target", TARGET.keys, FORMAT_VERSION))
    inputs = {name: _input(record) for name, record in target["inputs"].items()}
    recipes = target["recipes"] or {"default": RECIPE.read(target.field["recipes"])}
    loader = target["loader"]
    marks = target["recognise"]
    return target.build(
        Target,
        name=target["name"].lower(),
        image=target["image"],
        recipes=tuple(_recipe(name.lower(), recipe, target, inputs) for name, recipe in recipes.items()),
        checkout=target["checkout"] or None,
        inputs=inputs,
        env={name: _value_and_reason(variable) for name, variable in target["env"].items()},
        caches=tuple(cache.build(Cache) for cache in target["caches"]),
        loader=loader.build(Loader, workers=loader["workers"]) if loader.field else None,
        sample_bytes=loader["sample_bytes"],
        config=_config_keys(target["config"]),
        packages=_packages(target, recipes),
        breakages=tuple(_breakage(breakage, recipes) for breakage in target["broken_by"]),
        image_marks=tuple(mark.lower() for mark in marks["images"]),
        command_marks=tuple(mark.lower() for mark in marks["commands"]),
        cautions=tuple(
            caution.build(Caution, recipes=_recipe_names(caution, recipes)) for caution in target["cautions"]
        ),
    )


def _config_keys(config: Record) -> ConfigKeys | None:
    if not config.field:
        return None
    untuned = config["untuned"]
    return config.build(ConfigKeys, untuned=untuned.build(Untuned) if untuned.field else None)


def _input(record: Record) -> Input:
    field = record.field
    if field.name in COMPUTED_INPUTS:
        raise field.error(f"gen sets {{{field.name}}} itself", "remove it from inputs")
    return record.build(Input) if field.is_mapping else Input(default=field.text())


def _value_and_reason(variable: Record) -> tuple[str, str]:
    if variable.field.is_mapping:
        return variable["value"], variable["why"]
    return variable.short(), ""


def _packages(target: Record, recipes: Mapping[str, Record]) -> tuple[Package, ...]:
    """The target's packages, then those that only some recipes need."""
    users: dict[tuple[str, str], list[str]] = {}
    for recipe_name, recipe in recipes.items():
        for package in recipe["packages"].items():
            users.setdefault(package, []).append(recipe_name.lower())
    packages = [Package(name=name, module=module) for name, module in target["packages"].items()]
    for (name, module), recipe_names in users.items():
        packages.append(Package(name=name, module=module, recipes=tuple(recipe_names)))
    return tuple(packages)


def _recipe_names(record: Record, recipes: Collection[str]) -> tuple[str, ...]:
    return tuple((item.choice(list(recipes)) or "").lower() for item in record.field["recipes"].items())


def _breakage(breakage: Record, recipes: Collection[str]) -> Breakage:
    for package in breakage["unless"]:
        breakage.field["unless"].need(package)
    return breakage.build(Breakage, recipes=_recipe_names(breakage, recipes))


def _recipe(name: str, recipe: Record, target: Record, inputs: Mapping[str, Input]) -> Recipe:
    def stating(key: str) -> Record:
        return recipe if recipe.field[key] else target

    field = recipe.field
    program = stating("program").field["program"]
    if not program or not program.items():
        raise field.error(f'recipe "{name}" has no program', "add program: with the script that trains")
    known = (*inputs, *COMPUTED_INPUTS)
    lines = (*program.items(), *target.field["args"].items(), *field["args"].items())
    if batch_size := recipe["batch_size"]:
        field["min_batch_size"].integer(least=1, most=batch_size)
    elif field["global_batch"]:
        raise field["global_batch"].error("global_batch needs a batch_size", "add the one for each GPU")
    field["defaults"].only(inputs)
    field["match"].only(inputs)
    dependencies = stating("dependencies")["dependencies"]
    return recipe.build(
        Recipe,
        name=name,
        args=tuple(_words(line, known) for line in lines),
        launcher=stating("launcher")["launcher"] or DEFAULT_LAUNCHER,
        memory=recipe["memory"].build(Memory),
        origin=stating("origin")["origin"],
        dependencies=dependencies.build(Dependencies) if dependencies.field else None,
    )


def _words(line: Field, known: Collection[str]) -> tuple[str, ...]:
    """One line of a command: a list of words, or text that is split as a shell would."""
    words = line.strings() if line.is_list else _split(line)
    if not words:
        raise line.error("this line of the command is empty", "delete it")
    for name in PLACEHOLDER.findall(" ".join(words)):
        if name not in known:
            raise line.error(f"{{{name}}} is not an input", suggest(name, known))
    return words


def _split(line: Field) -> tuple[str, ...]:
    text = line.string()
    if is_typeset(text):
        message = "this line has a curly quote, long dash or no-break space from a web page"
        raise line.error(message, "retype it; if it is meant, write the line as a list of words")
    try:
        return tuple(shlex.split(text) if re.search(r"['\"\\]", text) else text.split())
    except ValueError:
        raise line.error("this line has an unclosed quote", "close it, or write a list of words") from None
