"""A job's training config, read by the keys that its target names."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from containerize.knowledge.buckets import largest_batch
from containerize.knowledge.config_file import Config, Setting, read_yaml_config
from containerize.knowledge.container_file import ReadFile
from containerize.knowledge.launchers.arguments import settings
from containerize.knowledge.launchers.counts import number
from containerize.knowledge.launchers.flags import Flags
from containerize.model.evidence import Gap
from containerize.model.fact import Fact, Facts
from containerize.model.launch import Launch
from containerize.model.source import Amount, Word

if TYPE_CHECKING:
    from containerize.model.target import ConfigKeys

_SUFFIXES = (".yaml", ".yml", ".json", ".py")
_UNKNOWN = Setting(known=False)


class TrainingConfig:
    """The file's settings, with those of the command line on top."""

    def __init__(self, keys: ConfigKeys, launch: Launch, read: ReadFile) -> None:
        self.keys = keys
        self._settings: dict[str, Setting] = {}
        self._complete = True  # all that the program is given has been read, so its defaults hold
        self.gaps: list[Gap] = []
        arguments = _program_arguments(launch)
        self._named = _config_word(keys, arguments)
        if self._named:
            self._read_file(self._named, read)
        elif keys.option is None and not (arguments and arguments[0].text.startswith("-")):
            self._complete = False  # it takes a config, and the command does not show which
        if Flags(arguments, 0).open or any(word.text in ("$@", "${@}") for word in arguments):
            self._complete = False
        for name, word in settings(arguments):
            text = None if word.text.lower() in ("none", "null") else word.text
            key = name.lstrip("-").replace("-", "_")
            self._settings[key] = Setting(span=word.span, text=text, known=word.known)

    def _read_file(self, name: Word, read: ReadFile) -> None:
        path = name.text
        self._complete = False
        if path.endswith(".py"):
            from containerize.knowledge.python_config import read_python_config  # it loads Python's parser

            if found := read_python_config(path, read):
                self._settings.update(found.settings)
                self._complete = found.complete
            if found and found.cut_short:
                reason = f"{path} and its bases are too long to read, or form a cycle"
                self.gaps.append(
                    Gap(name.span, reason, "state its workers in the label containerize.workers")
                )
        elif (file := read(path)) and (config := read_yaml_config(file)):
            self._settings.update(config)
            self._complete = True

    def stated(self, keys: Sequence[str]) -> Config:
        found = {key: self._settings[key] for key in keys if key in self._settings}
        return {key: setting for key, setting in found.items() if not setting.is_null}

    def first(self, keys: Sequence[str]) -> Setting:
        """The first that is set, or else the program's default."""
        if stated := self.stated(keys):
            return next(iter(stated.values()))
        default = next((self.keys.defaults[key] for key in keys if key in self.keys.defaults), None)
        return Setting(text=default) if self._complete and default is not None else _UNKNOWN

    def loader_facts(self, world_size: int | None) -> Facts:
        keys = self.keys
        workers = self._fact(keys.workers)
        prefetch = self._fact(keys.prefetch)
        untuned = keys.untuned
        if untuned and self._complete and not self.stated(untuned.keys):
            place = self._named.span if self._named else None
            workers = _config_fact(Amount(world_size and world_size * untuned.workers_per_rank, place))
            prefetch = _config_fact(Amount(untuned.prefetch, place))
        return Facts(
            workers=workers,
            prefetch=prefetch or Facts().prefetch,
            batch_bytes=_config_fact(self._batch()),
        )

    def _fact(self, keys: Sequence[str]) -> Fact | None:
        setting = self.first(keys)
        return _config_fact(Amount(number(setting.word), setting.span))

    def _batch(self) -> Amount | None:
        keys = self.keys
        if keys.buckets:
            return largest_batch(self.first([keys.buckets])) if self._complete else None
        samples = self.first(keys.batch_size)
        tokens = self.first(keys.tokens)
        if self.stated(keys.media) or not keys.token_bytes:
            return None
        size = (number(samples.word) or 0) * (number(tokens.word) or 0) * keys.token_bytes
        return Amount(size or None, samples.span or tokens.span)

    def least_gpus(self) -> Amount | None:
        sizes = [
            Amount(number(setting.word), setting.span)
            for setting in self.stated(self.keys.parallel_sizes).values()
        ]
        if not sizes:
            return None
        largest = max(sizes, key=lambda size: size.value or 1)
        return Amount(math.prod(size.value or 1 for size in sizes), largest.span)


def _config_fact(amount: Amount | None) -> Fact | None:
    if amount is None or amount.value is None:
        return None
    return Fact(value=amount.value, basis="config", span=amount.span)


def _program_arguments(launch: Launch) -> tuple[Word, ...]:
    """What follows the script. A launcher with a program of its own has only a subcommand before them."""
    if launch.program_at is not None:
        return launch.argv[launch.program_at + 1 :]
    if launch.launcher:
        return launch.argv[2:]
    script = next((index for index, word in enumerate(launch.argv) if word.text.endswith(".py")), 0)
    return launch.argv[script + 1 :]


def _config_word(keys: ConfigKeys, arguments: tuple[Word, ...]) -> Word | None:
    if keys.option:
        return Flags(arguments, 0).get(keys.option.replace("_", "-"))
    for before, word in pairwise((Word(""), *arguments)):
        is_value = before.text.startswith("-") and "=" not in before.text
        if word.text.endswith(_SUFFIXES) and not is_value and "=" not in word.text:
            return word
    return None
