"""Mutation fuzzing of our own parsers: python -m tests.fuzz [CPU_SECONDS [AREA...]]

Only a ContainerizeError may come out of a parser, and it must come soon. Any other exception is a crash, and
an input that takes seconds is slow or hangs. test_fuzz.py runs a short seeded slice of this.
"""

import collections
import contextlib
import os
import random
import re
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from containerize.errors import ContainerizeError
from tests.fuzz_parsers import PARSERS

SLOW_SECONDS = 2
HANG_SECONDS = 10
WORD = re.compile(r"[\w./-]+")
TOKENS = [
    *"$ ${ } $( ) $(( )) ' \" ` \\ : = , - -- @ # [ ] { ; & | < > * ! ~ . 0 -1 9 1e99 99999999999999999999999".split(),
    *"$@ ${a[@]} ${A:- ${A:+ :? $A ²  é \u2013 \u201c &a *a <<: !reset null [] {} 0:1 MIG- all gpu 8m 8Gi".split(),
    *[
        "\n",
        "\r\n",
        "\t",
        " ",
        "\\\n",
        "\n  ",
        "\n- ",
        "9" * 5000,
        "\f",
        "\r",
        "\x1b[",
        "\udcff",
        "\u2028",
        "\x85",
    ],
]


class Hang(BaseException):
    """Not an Exception, so that no handler of the product's can swallow it."""


def mutate(rng, samples):
    text = rng.choice(samples)
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(text))
        other = rng.choice(samples)
        at = rng.randrange(len(other))
        new = rng.choice(["", rng.choice(TOKENS), rng.choice(TOKENS), other[at : at + rng.randint(1, 40)]])
        end = start + rng.choice([0, 0, 1, 3, 12])
        kind = rng.random()
        if kind < 0.3 and (words := list(WORD.finditer(text))):  # this leaves the syntax whole more often
            start, end = rng.choice(words).span()
        elif kind < 0.45:
            start = end = text.rfind("\n", 0, start) + 1
            new = rng.choice(other.splitlines(keepends=True))
        elif kind < 0.452:  # a parser that is quadratic, or that recurses, shows only on a long run
            new = (new or text[start : start + 8])[:12] * 2000
        text = text[:start] + new + text[end:]
    return text


def try_input(parser, text):
    with contextlib.suppress(ContainerizeError):
        parser.read(text)


def _raise_hang(number, frame):
    raise Hang


def fault_of(parser, text):
    """The kind of fault and where it arose, or None. Time is the CPU's, so a busy machine changes nothing."""
    signal.signal(signal.SIGPROF, _raise_hang)
    signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
    began = time.process_time()
    try:
        try_input(parser, text)
    except (Exception, Hang) as error:
        frames = traceback.extract_tb(error.__traceback__)
        frame = [each for each in frames if f"containerize{os.sep}" in each.filename] or frames
        kind = "hang" if isinstance(error, Hang) else "crash"
        return kind, f"{type(error).__name__} at {frame[-1].filename}:{frame[-1].lineno}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    seconds = time.process_time() - began
    return ("slow", f"{seconds:.1f} s for {len(text)} characters") if seconds > SLOW_SECONDS else None


def fuzz(area, cpu_seconds, folder):
    """Saves the shortest input of each fault in `folder`, and returns how many faults there are."""
    rng = random.Random()
    runs = collections.Counter()
    shortest = {}
    began = time.process_time()
    while time.process_time() - began < cpu_seconds:
        for name, parser in PARSERS[area].items():
            turn_ends = time.process_time() + min(1, cpu_seconds / len(PARSERS[area]))
            while time.process_time() < turn_ends:
                text = mutate(rng, parser.seeds)
                runs[name] += 1
                if fault := fault_of(parser, text):
                    _record(fault, text, shortest, folder / f"{name}-{len(shortest)}")
    kinds = collections.Counter(kind for kind, _ in shortest)
    counts = ", ".join(f"{name} {count}" for name, count in runs.items())
    faults = ", ".join(f"{kind} {kinds[kind]}" for kind in ("crash", "hang", "slow"))
    print(f"{area}: {time.process_time() - began:.0f} CPU seconds; inputs: {counts}; {faults}", flush=True)
    return len(shortest)


def _record(fault, text, shortest, new_path):
    if fault not in shortest:
        print(f"{fault[0]}: {fault[1]}\n  the input is in {new_path}", flush=True)
    path, length = shortest.get(fault, (new_path, sys.maxsize))
    if len(text) < length:
        path.write_bytes(text.encode(errors="surrogateescape"))
        shortest[fault] = (path, len(text))


def main(cpu_seconds=600, *areas):
    folder = Path(tempfile.mkdtemp(prefix="containerize-fuzz-"))
    os.chdir(tempfile.mkdtemp(dir=folder))  # a spec belongs to the current folder, which may be searched
    return bool(sum(fuzz(area, float(cpu_seconds), folder) for area in areas or PARSERS))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
