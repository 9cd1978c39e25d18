"""Put a verdict into words, with the lines that back it and the ones that only look as if they matter."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Literal

from containerize.diagnose.advice import next_steps
from containerize.diagnose.scan import Hit
from containerize.diagnose.weigh import Verdict, problem_of
from containerize.knowledge.secrets import redact, values_in
from containerize.model.diagnosis import Diagnosis, Evidence, Role

_MOST_LINES = {"decisive": 1, "supporting": 3, "fallout": 2, "noise": 1}
_LONGEST_QUOTE = 600


def describe(verdict: Verdict, hide: Callable[[str], str] = str) -> Diagnosis:
    """`hide` takes out the secrets that are known from elsewhere than the log."""
    problem = verdict.problem
    decisive = verdict.decisive
    quoted = _quoted(verdict)
    hits = (*(hit for hit, _ in quoted), *verdict.others)
    secrets = values_in("\n".join(dict.fromkeys(hit.message.text + hit.message.rest for hit in hits)))

    def without_secrets(text: str) -> str:
        return redact(hide(text), secrets)

    named = decisive is not None and problem.cause != "unknown"
    summary = problem.summary
    if verdict.doubt:
        summary += " The log may hold several runs."
        summary += f" If one starts after line {verdict.doubt.line}, diagnose that one alone."
    elif named and not verdict.certain:
        summary += " This is likely, but the log does not prove it."
    if verdict.earlier:
        summary += f" An earlier run in it failed at line {verdict.earlier.line}."
    confidence: Literal["certain", "likely"] | None = None
    if named:
        confidence = "certain" if verdict.certain else "likely"
    message = without_secrets(decisive.message.text + decisive.message.rest) if decisive else ""
    return Diagnosis(
        cause=problem.cause,
        line=decisive.line if decisive else None,
        container_to_blame=problem.blame,
        summary=summary,
        evidence=tuple(
            Evidence(hit.line, _shortened(without_secrets(hit.message.text)), role, hit.path or None)
            for hit, role in quoted
        ),
        next_steps=next_steps(verdict, message),
        confidence=confidence,
        problem=problem.name,
        source=decisive.sign.source if decisive else None,
        suspects=problem.suspects,
        path=decisive.path or None if decisive else None,
    )


def _quoted(verdict: Verdict) -> list[tuple[Hit, Role]]:
    """The decisive line first, then the others in the log's order. Each sign is quoted once."""
    chosen: list[tuple[Hit, Role]] = []
    for hit, role in _roles(verdict):
        said = any(
            other.sign == hit.sign or (other.path, other.line) == (hit.path, hit.line) for other, _ in chosen
        )
        if not said and sum(other == role for _, other in chosen) < _MOST_LINES[role]:
            chosen.append((hit, role))
    return sorted(chosen, key=lambda pair: (pair[1] != "decisive", pair[0].path, pair[0].line))


def _roles(verdict: Verdict) -> Iterator[tuple[Hit, Role]]:
    cause = verdict.problem.cause
    if verdict.decisive:
        yield verdict.decisive, "decisive"
    if verdict.earlier and verdict.problem.name == "silent":
        yield verdict.earlier, "supporting"
    for hit in verdict.grounds:
        yield hit, "supporting"
    for hit in (*verdict.others, *verdict.outlived):
        weight = hit.sign.weight
        if weight in ("noise", "hint", "error"):
            continue
        if problem_of(hit).cause == cause:
            yield hit, "supporting"
        elif weight in ("symptom", "suspect"):
            yield hit, "fallout"
        elif weight == "context" and cause != "unknown":
            yield hit, "noise"


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..."
