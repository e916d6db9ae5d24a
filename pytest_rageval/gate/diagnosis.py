"""Name the cause of each case's fault, by fixed rules, from the scores that it has.

The rules run in the order of the pipeline, since a fault upstream explains those after it.
docs/diagnosis.md lists them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_rageval.metrics.agents import found_at, searches
from pytest_rageval.metrics.base import Metric, accepted_answers, unread
from pytest_rageval.metrics.evidence import (
    EvidenceMode,
    evidence_of,
    evidence_ranks,
    id_ranks,
    scored_by_quotes,
)
from pytest_rageval.metrics.filters import matches
from pytest_rageval.metrics.near_quotes import near_quote
from pytest_rageval.metrics.retrieval import FORMULAS
from pytest_rageval.model import Case, Passage, Response, Result, Score
from pytest_rageval.text.answer import is_blank
from pytest_rageval.text.phrases import mentions

CAUSES = {
    "ok": "nothing measured is wrong",
    "system_error": "the system raised, timed out or left no trace",
    "access_leak": "the user was shown or told something outside their rights",
    "stale_case": "the expected evidence is no longer in the corpus; update the case",
    "inexact_quote": "a retrieved passage holds nearly all of the quote; update the quote",
    "never_searched": "the agent answered without searching",
    "retrieval_miss": "the evidence was not retrieved",
    "lost_evidence": "a step found the evidence, and it was lost before the answer",
    "ranked_low": "the evidence was found, but ranked too low",
    "stale_evidence": "a superseded document came back",
    "noisy_context": "the context is mostly irrelevant, or breaks the filters",
    "wrong_tool": "a required tool was not used, or a forbidden one was",
    "hallucination": "the evidence was there, and the answer says what it doesn't",
    "wrong_answer": "the evidence was there, and the answer is not the expected one",
    "wrong_citation": "a statement has no citation, or cites the wrong passage",
    "off_topic": "the answer is not about the question",
    "truncated": "the answer was cut off",
    "false_refusal": "an answerable question was refused or left empty",
    "missed_refusal": "a question that should be refused was answered",
    "high_cost": "the response takes more tokens, money or steps than its gate allows",
    "undetermined": "the scores at hand don't tell",
}
RETRIEVAL_CAUSES = (
    *("never_searched", "retrieval_miss", "lost_evidence"),
    *("ranked_low", "stale_evidence", "noisy_context"),
)
# Metrics that name the cause themselves, whenever a case falls short of their best score.
_CAUSE_OF = {
    "access_leaks": "access_leak",
    "tool_use": "wrong_tool",
    "filter_violations_strict": "noisy_context",
    **dict.fromkeys(
        ("citation_validity", "citation_precision", "citation_recall"), "wrong_citation"
    ),
}

# Below this, a graded score says no.
LOW = 0.5
_MUST_BE_FULL = ("answer_match", "fact_coverage", "answer_grade", "answer_full_marks", "field_")
_AGAINST_EXPECTED = (*_MUST_BE_FULL, "answer_correctness", "answer_similarity")
_OF_SUPPORT = ("faithfulness", "hallucination_rate")
_CUT_OFF = ("length", "max_tokens", "max_output_tokens")


def says_yes(metric: str, score: Score) -> bool:
    """Read a score as a yes or a no. One unsupported claim is a no, however long the answer."""
    if metric == "faithfulness" and score.claims:
        return all(claim.supported for claim in score.claims)
    return (score.value or 0) >= (1 if metric.startswith(_MUST_BE_FULL) else LOW)


class _Roles(NamedTuple):
    """A case's metrics, sorted by what each can show. Most cases of a run have the same."""

    cutoff: int | None
    ranking: list[str]
    forbidden: list[str]
    against_expected: list[str]
    # Those that check the answer's claims against the passages.
    support: list[Metric]
    # Users' own from 0 to 1, of which the rules know only which direction is better.
    own: list[Metric]
    needs_answer: bool
    # Those in _CAUSE_OF, each with its cause.
    telling: list[tuple[Metric, str]]


@dataclass(frozen=True)
class Diagnoser:
    metrics: Mapping[str, Metric]
    mode: EvidenceMode = "quotes"
    # The case's evidence that has left the corpus; empty where the corpus isn't known.
    missing_from_corpus: Callable[[Case], list[str]] = lambda case: []
    _known: dict[tuple[str, ...], _Roles] = field(default_factory=dict, init=False, repr=False)

    def __call__(self, result: Result) -> str:
        if result.response is None:
            return "system_error"
        roles, response = self._roles(result), result.response
        shown = _causes_shown(result.scores, roles.telling) if roles.telling else ()
        if "access_leak" in shown:
            return "access_leak"
        if response.answer_unknown and roles.needs_answer:
            return "undetermined"
        generated = roles.needs_answer or bool(response.answer or response.fields or result.refused)
        if result.case.should_refuse and generated and _missed_refusal(result):
            return "undetermined" if unread(result.case, response) else "missed_refusal"
        for attempt in (response, *result.repeats):
            if cause := self._retrieval(result, attempt, roles):
                return _kind_of_miss(cause, attempt)
        if "wrong_tool" in shown:
            return "wrong_tool"
        cause = self._generation(result, response, roles) if generated else None
        if shown and cause in (None, "undetermined"):
            return shown[0]
        return _kind_of_miss(cause, response) if cause else _lesser_fault(result, response, roles)

    def cutoff(self, result: Result) -> int | None:
        """Return the rank within which evidence counts as found, preferably a recall gate's k."""
        return self._roles(result).cutoff

    def _roles(self, result: Result) -> _Roles:
        scored = tuple(result.scores)
        if scored not in self._known:
            # In the config's order, which a kept run or another worker may not have.
            metrics = [metric for name, metric in self.metrics.items() if name in scored]
            built_in = [metric.name for metric in metrics if not metric.is_own]
            ranking = [metric.name for metric in metrics if metric.family in FORMULAS]
            first = [metric.name for metric in metrics if metric.family == "recall"] or ranking
            kinds = [(m, m.family or m.name) for m in metrics if not m.is_own]
            self._known[scored] = _Roles(
                self.metrics[first[0]].k if first else None,
                ranking,
                [metric.name for metric in metrics if metric.family == "forbidden"],
                [name for name in built_in if name.startswith(_AGAINST_EXPECTED)],
                [metric for metric in metrics if metric.name in _OF_SUPPORT and not metric.is_own],
                [metric for metric in metrics if metric.is_own and metric.bounded],
                any(metric.needs_answer for metric in metrics),
                [(metric, _CAUSE_OF[kind]) for metric, kind in kinds if kind in _CAUSE_OF],
            )
        return self._known[scored]

    def _retrieval(self, result: Result, response: Response, roles: _Roles) -> str | None:
        case, scores, k = result.case, result.scores, roles.cutoff
        if any(scores[name].error for name in roles.ranking):
            return "undetermined"
        checkable = self._can_check_evidence(case, response)
        missing: list[str] = []
        if checkable and _value(scores, f"recall@{k}", 0) < 1:
            ranks = evidence_ranks(case, response.contexts, self.mode)
            deepest = k or len(response.contexts)
            missing = [
                p for p in evidence_of(case, self.mode) if not 0 < ranks.get(p, 0) <= deepest
            ]
        inexact = bool(missing) and self._nearly_retrieved(case, missing, response.contexts[:k])
        if missing and not inexact and self.missing_from_corpus(case):
            return "stale_case"
        if case.forbidden_evidence_ids and (
            id_ranks(case.forbidden_evidence_ids, response.contexts[:k])
            or any(scores[name].value for name in roles.forbidden)
        ):
            return "stale_evidence"
        if missing:
            among = evidence_ranks(case, response.candidates, self.mode)
            # What one search found and a reranker dropped is ranked low, as in any pipeline.
            ranked = ranks if len(searches(response)) > 1 else ranks | among
            if found_at(case, response, self.mode).keys() & set(missing) - ranked.keys():
                return "lost_evidence"
            lower = ranks | among
            if all(piece in lower for piece in missing):
                return "ranked_low"
            return "inexact_quote" if inexact else "retrieval_miss"
        if not checkable and _value(scores, "context_recall", 1) < LOW:
            return "retrieval_miss"
        return None

    def _nearly_retrieved(self, case: Case, missing: list[str], top: list[Passage]) -> bool:
        found = (near_quote(case, quote, top) for quote in missing)
        return scored_by_quotes(case, self.mode) and all(n and not n.changes_fact for n in found)

    def _can_check_evidence(self, case: Case, response: Response) -> bool:
        """Whether the case names its evidence, in a form that these passages can be matched by."""
        passages = response.contexts
        if response.contexts_unknown and not passages:
            return False
        if scored_by_quotes(case, self.mode):
            return not passages or any(passage.text for passage in passages)
        named = not passages or any(passage.id or passage.doc_id for passage in passages)
        return named and bool(case.expected_evidence_ids)

    def _generation(self, result: Result, response: Response, roles: _Roles) -> str | None:
        scores = result.scores
        said_forbidden = _value(scores, "forbidden_text", 0) > 0
        if result.case.should_refuse:
            return "wrong_answer" if said_forbidden else None
        if any((r.finish_reason or "").lower() in _CUT_OFF for r in (response, *result.repeats)):
            return "truncated"
        if _false_refusal(result, response):
            return "false_refusal"
        as_expected = _answers(scores, roles.against_expected)
        # An answer that is the expected one is on the topic, whatever the judge makes of it.
        if False in _answers(scores, ["answer_relevancy"]) and as_expected != {True}:
            return "off_topic"
        unsupported = any(_is_unsupported(metric, scores[metric.name]) for metric in roles.support)
        if not (unsupported or said_forbidden or False in as_expected):
            return None
        if not self._evidence_was_there(result, response):
            if unsupported and not response.contexts:
                return "retrieval_miss"
            return "noisy_context" if _is_noisy(result, response) else "undetermined"
        if unsupported:
            return "hallucination"
        return "noisy_context" if _is_noisy(result, response) else "wrong_answer"

    def _evidence_was_there(self, result: Result, response: Response) -> bool:
        """Whether anything shows that the passages held the evidence. No miss was seen."""
        if self._can_check_evidence(result.case, response):
            return True
        if True in _answers(result.scores, ["context_recall", "context_relevance"]):
            return True
        answers = accepted_answers(result.case)
        return any(mentions(p.text, answer) for p in response.contexts for answer in answers)


def _causes_shown(scores: Mapping[str, Score], telling: list[tuple[Metric, str]]) -> list[str]:
    def falls_short(metric: Metric, score: Score) -> bool:
        if score.claims:
            return not all(claim.supported for claim in score.claims)
        return score.value not in (None, float(metric.higher_is_better))

    return [cause for metric, cause in telling if falls_short(metric, scores[metric.name])]


def _kind_of_miss(cause: str, response: Response) -> str:
    is_idle = response.steps is not None and not (response.contexts or searches(response))
    return "never_searched" if cause == "retrieval_miss" and is_idle else cause


def _value(scores: Mapping[str, Score], name: str, otherwise: float) -> float:
    score = scores.get(name)
    return otherwise if score is None or score.value is None else score.value


def _answers(scores: Mapping[str, Score], names: Sequence[str]) -> set[bool]:
    """Read each of these metrics as a yes or a no, leaving out those that have no value."""
    return {says_yes(n, scores[n]) for n in names if n in scores and scores[n].value is not None}


def _is_unsupported(metric: Metric, score: Score) -> bool:
    if score.value is None:
        return False
    return not says_yes(metric.name, score) if metric.higher_is_better else score.value > 0


def _missed_refusal(result: Result) -> bool:
    # `refused` is of the first response; the scores cover its repeats.
    scores = result.scores
    wrong = _value(scores, "refusal_accuracy", 1) < 1 or _value(scores, "false_answer_rate", 0) > 0
    return wrong or not result.refused


def _false_refusal(result: Result, response: Response) -> bool:
    if result.refused or (is_blank(response.answer or "") and not response.fields):
        return True
    scores = result.scores
    wrong = _value(scores, "refusal_accuracy", 1) < 1 or _value(scores, "false_refusal_rate", 0) > 0
    return wrong or any(score.unanswered for score in scores.values())


def _is_noisy(result: Result, response: Response) -> bool:
    filters, passages = result.case.filters, response.contexts
    # Passages that come without their `meta` break no filter.
    is_checkable = filters and any(passage.meta for passage in passages)
    if is_checkable and not all(matches(passage.meta, filters) for passage in passages):
        return True
    return False in _answers(result.scores, ["context_precision", "context_relevance"])


def _lesser_fault(result: Result, response: Response, roles: _Roles) -> str:
    """Diagnose a case whose evidence was found and whose answer shows no fault."""
    scores = result.scores
    # Found within the cutoff, and yet past a stricter gate's k.
    if any(scores[name].value == 0 for name in roles.ranking):
        return "ranked_low"
    if _is_noisy(result, response):
        return "noisy_context"
    is_unclear = not scores or any(score.error for score in scores.values())
    is_poor = any(metric.gain(LOW, _value(scores, metric.name, LOW)) < 0 for metric in roles.own)
    return "undetermined" if is_unclear or is_poor else "ok"
