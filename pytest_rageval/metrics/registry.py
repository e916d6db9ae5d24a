"""Looking up a built-in metric by its name."""

import re
from collections.abc import Iterable

from pytest_rageval.errors import suggest
from pytest_rageval.metrics import (
    access,
    agents,
    answers,
    citations,
    cost,
    fields,
    judged,
    retrieval,
)
from pytest_rageval.metrics.agreement import JUDGE_AGREEMENT
from pytest_rageval.metrics.base import Metric
from pytest_rageval.metrics.scoring import DEFAULT_SCORING, Scoring

NAMED = {
    metric.name: metric
    for metric in (
        *(
            *answers.METRICS,
            *cost.METRICS,
            *judged.METRICS,
        ),
        *(*agents.METRICS, *access.METRICS, JUDGE_AGREEMENT),
    )
}
# Those that the config's settings bear on.
_CONFIGURED = {"cost": cost.cost_metric, **citations.METRICS}
# Built in since users could first name their own. Theirs win, so that their configs keep working.
_ADDED_LATER = re.compile(
    r"hallucination_rate|citation_\w+|tokens(\..+)?|cost|steps|tool_use|access_leaks"
    rf"|filter_violations_strict@.+|{'|'.join(retrieval.FAMILIES)}"
)
_RANKING = re.compile(r"(\w+)(?:@([1-9]\d{0,5}))?")
_LATENCY = re.compile(r"latency_p([1-9]\d?|100)(?:\.(.+))?")


def find_metric(name: str, scoring: Scoring = DEFAULT_SCORING) -> Metric | None:
    """Return the built-in metric with this name. Capitals don't matter: `nDCG@10` is found."""
    if (plain := name.strip().lower()) in NAMED:
        return NAMED[plain]
    if plain in _CONFIGURED:
        return _CONFIGURED[plain](scoring)
    if (match := _RANKING.fullmatch(plain)) and match[1] in retrieval.FAMILIES:
        k = int(match[2]) if match[2] else None
        return retrieval.FAMILIES[match[1]](match[1], k, scoring.evidence)
    family, dot, detail = name.strip().partition(".")
    if family.lower() in fields.FAMILIES:
        return fields.field_metric(family.lower(), detail or None)
    if match := _LATENCY.fullmatch(family.lower() + dot + detail):
        return cost.latency_metric(match[1], match[2])
    return None


def is_reserved(name: str) -> bool:
    """Whether a user's own metric can't have this name."""
    return bool(find_metric(name)) and not _ADDED_LATER.fullmatch(name.strip().lower())


def known_names(k: str = "5") -> list[str]:
    at_k = [f"{family}@{k}" for family in retrieval.FAMILIES]
    whole = ["recall", "hit", "precision"]
    return [*at_k, *whole, *NAMED, *_CONFIGURED, *fields.FAMILIES, "latency_p50", "latency_p95"]


def nearest_metric(name: str, own: Iterable[str] = ()) -> str:
    name = re.sub(r"^(input|output)_tokens$", r"tokens.\1", name)
    cutoff = re.search(r"[1-9]\d*", name)
    return suggest(name, [*known_names(cutoff[0] if cutoff else "5"), *own])
