"""A rare pattern's marks may only save time, and must never hide a match."""

import importlib
import pkgutil
import random
import re

import containerize
from containerize.syntax import patterns
from tests.fuzz import mutate
from tests.fuzz_parsers import PARSERS


def rare_patterns():
    for found in pkgutil.walk_packages(containerize.__path__, "containerize."):
        if not found.name.endswith("__main__") and ".probe" not in found.name:
            module = importlib.import_module(found.name)
            yield from (value for value in vars(module).values() if isinstance(value, patterns._RarePattern))


def test_a_text_without_a_mark_is_passed_over():
    digits = patterns.rare(r"\d", marks=("1",))
    assert digits.sub("x", "21") == "xx"
    assert digits.search("21")[0] == "2"
    assert digits.sub("x", "2") == "2"
    assert digits.search("2") is None


def test_every_match_holds_a_mark():
    rng = random.Random(0)
    seeds = [
        seed for area in ("shell", "yaml", "hosts") for each in PARSERS[area].values() for seed in each.seeds
    ]
    texts = [mutate(rng, seeds)[:2000] for _ in range(300)]
    texts += {word for text in texts for word in text.lower().split()}
    matches = 0
    for rare in set(rare_patterns()):
        for text in filter(re.compile(rare.pattern).search, texts):
            matches += 1
            assert rare.search(text), (rare.pattern, text)
    assert matches > 100
