"""Metrics of the ranking, with no model. They equal trec_eval's where that is defined."""

from collections.abc import Callable
from functools import cache
from math import log2
from typing import NamedTuple

from pytest_rageval.metrics.base import Attempt, Metric, Unscorable, retrieved
from pytest_rageval.metrics.evidence import (
    EvidenceMode,
    evidence_of,
    evidence_ranks,
    id_ranks,
    scored_by_quotes,
)
from pytest_rageval.metrics.filters import matches, unknown_keys
from pytest_rageval.model import Case, Score
from pytest_rageval.text.counting import listed


class Found(NamedTuple):
    """Where a case's evidence is. Each piece counts once, at the first rank that holds it."""

    # By rising rank: the grades of the pieces that the passage there adds.
    hits: list[tuple[int, list[float]]]
    missed: list[float]
    total: int


def recall(found: Found, k: int) -> float:
    return sum([len(grades) for rank, grades in found.hits if rank <= k]) / found.total


def hit(found: Found, k: int) -> float:
    return 1.0 if found.hits and found.hits[0][0] <= k else 0.0


def precision(found: Found, k: int) -> float:
    return sum([rank <= k for rank, _ in found.hits]) / k


def mrr(found: Found, k: int) -> float:
    return 1 / found.hits[0][0] if hit(found, k) else 0.0


def average_precision(found: Found, k: int) -> float:
    hits = enumerate(found.hits, 1)
    return sum([len(new) * seen / rank for seen, (rank, new) in hits if rank <= k]) / found.total


def ndcg(found: Found, k: int) -> float:
    # Pieces that share a passage share one place in the ideal ranking too.
    gains = [(rank, sum(grades)) for rank, grades in found.hits if rank <= k]
    beyond = [grade for rank, grades in found.hits if rank > k for grade in grades]
    ideal = sorted([gain for _, gain in gains] + beyond + found.missed, reverse=True)[:k]
    best = sum([gain / log2(rank + 1) for rank, gain in enumerate(ideal, 1)])
    return sum([gain / log2(rank + 1) for rank, gain in gains]) / best


FORMULAS: dict[str, Callable[[Found, int], float]] = {
    "recall": recall,
    "hit": hit,
    "precision": precision,
    "mrr": mrr,
    "ndcg": ndcg,
    "map": average_precision,
}


def ranking_metric(family: str, k: int | None, mode: EvidenceMode) -> Metric:
    formula = FORMULAS[family]

    def score(attempt: Attempt) -> float:
        if "found" not in attempt.shared:
            attempt.shared["found"] = _find(attempt, mode)
        found = attempt.shared["found"]
        if k:
            return formula(found, k)
        # The ideal ranking has all the evidence, however few passages came back.
        size = len(attempt.response.contexts)
        return formula(found, max(size, 1 if formula is precision else found.total))

    needs = "cases with expected_evidence_ids or expected_quotes"
    return _metric(family, k, _evidence_reader(mode), score, needs)


def forbidden_metric(family: str, k: int | None, mode: EvidenceMode) -> Metric:
    def score(attempt: Attempt) -> Score:
        _require_ids(attempt)
        found = id_ranks(attempt.case.forbidden_evidence_ids, attempt.response.contexts[:k])
        note = ", ".join(f"{name} came back at rank {rank}" for name, rank in found.items())
        return Score(float(bool(found)), note=note)

    return _metric(
        family,
        k,
        lambda case: sorted(case.forbidden_evidence_ids),
        score,
        "cases with forbidden_evidence_ids",
    )


def filter_metric(family: str, k: int | None, mode: EvidenceMode) -> Metric:
    is_strict = family.endswith("_strict")

    def score(attempt: Attempt) -> Score:
        top, filters = retrieved(attempt.response)[:k], attempt.case.filters
        if top and not is_strict:
            _require_keys(attempt, k)
        broken = []
        for passage in top:
            name = passage.id or passage.doc_id or "a passage"
            if not matches(passage.meta, filters):
                broken.append(name)
            elif is_strict and (absent := unknown_keys([passage.meta or {}], filters)):
                broken.append(f"{name} (it has no {' or '.join(map(repr, absent))})")
        note = f"outside the filters: {', '.join(broken)}" if broken else ""
        return Score(len(broken) / len(top) if top else 0.0, note=note)

    return _metric(family, k, lambda case: case.filters, score, "cases with filters")


def _metric(
    family: str,
    k: int | None,
    reads: Callable[[Case], object],
    score: Callable[[Attempt], float | Score],
    needs: str,
) -> Metric:
    name = f"{family}@{k}" if k else family
    return Metric(
        name, reads, score, needs, higher_is_better=family in FORMULAS, family=family, k=k
    )


FAMILIES: dict[str, Callable[[str, int | None, EvidenceMode], Metric]] = {
    **dict.fromkeys(FORMULAS, ranking_metric),
    "forbidden": forbidden_metric,
    "filter_violations": filter_metric,
    "filter_violations_strict": filter_metric,
}


@cache
def _evidence_reader(mode: EvidenceMode) -> Callable[[Case], object]:
    # One function for all ranking metrics, so that a case is fingerprinted once for them all.
    def reads(case: Case) -> object:
        evidence = evidence_of(case, mode)
        if scored_by_quotes(case, mode):
            return sorted(evidence)
        return {name: float(grade) for name, grade in evidence.items()}

    return reads


def _find(attempt: Attempt, mode: EvidenceMode) -> Found:
    case, passages = attempt.case, retrieved(attempt.response)
    evidence, ranks = evidence_of(case, mode), evidence_ranks(case, passages, mode)
    if not ranks and not scored_by_quotes(case, mode):
        _require_ids(attempt)
    elif not ranks and passages and not any(passage.text for passage in passages):
        raise Unscorable(
            attempt.response.contexts_unknown
            or "the case is scored by its quotes, but the passages have no text; "
            "return their `text`, or set `evidence: ids`"
        )
    by_rank: dict[int, list[float]] = {}
    for piece, rank in ranks.items():
        by_rank.setdefault(rank, []).append(evidence[piece])
    missed = [grade for piece, grade in evidence.items() if piece not in ranks]
    return Found(sorted(by_rank.items()), missed, len(evidence))


def _require_keys(attempt: Attempt, k: int | None) -> None:
    response = attempt.response
    if not any(passage.meta for passage in response.contexts[:k]):
        raise Unscorable("the passages have no `meta` to check the filters against; return it")
    metas = [passage.meta for passage in (*response.contexts, *response.candidates) if passage.meta]
    if unknown := unknown_keys(metas, attempt.case.filters):
        present = sorted({repr(key) for meta in metas for key in meta})
        raise Unscorable(
            f"no passage's `meta` has the filter's key {listed([repr(key) for key in unknown])} "
            f"(it has {listed(present, 20)}); use one name in both, "
            "and return the key as null on a passage that is for everyone"
        )


def _require_ids(attempt: Attempt) -> None:
    passages = retrieved(attempt.response)
    if passages and not any(passage.id or passage.doc_id for passage in passages):
        raise Unscorable(
            "the case names evidence by id, but the passages have no ids; "
            "return their `id`, or give the case expected_quotes"
        )
