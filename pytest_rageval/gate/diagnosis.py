"""One cause for each case, by written rules, from the scores at hand.

The rules run in the order of the pipeline, since a fault upstream explains those after it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pytest_rageval.metrics.base import Metric
from pytest_rageval.metrics.evidence import EvidenceMode, evidence_of, evidence_ranks, id_ranks
from pytest_rageval.metrics.filters import matches
from pytest_rageval.metrics.retrieval import FORMULAS
from pytest_rageval.model import Case, Response, Result

CAUSES = {
    "ok": "nothing measured is wrong",
    "system_error": "the system raised, timed out or left no trace",
    "stale_case": "the expected evidence is no longer in the corpus; update the case",
    "retrieval_miss": "the evidence was not retrieved",
    "ranked_low": "the evidence was found, but ranked too low",
    "stale_evidence": "a superseded document came back",
    "noisy_context": "the context is mostly irrelevant, or breaks the filters",
    "hallucination": "the evidence was there, and the answer says what it doesn't",
    "wrong_answer": "the evidence was there, and the answer is not the expected one",
    "off_topic": "the answer is not about the question",
    "truncated": "the answer was cut off",
    "false_refusal": "an answerable question was refused or left empty",
    "missed_refusal": "a question that should be refused was answered",
    "undetermined": "the scores at hand don't tell",
}
RETRIEVAL_CAUSES = ("retrieval_miss", "ranked_low", "stale_evidence", "noisy_context")

# Below these, a graded score is a fault.
LOW = 0.5
LOW_FAITHFULNESS = 1.0
_MUST_BE_FULL = ("answer_match", "fact_coverage", "answer_grade", "answer_full_marks", "field_")
_MUST_NOT_BE_LOW = ("answer_correctness", "answer_similarity")


@dataclass(frozen=True)
class Diagnoser:
    metrics: Mapping[str, Metric]
    mode: EvidenceMode = "quotes"
    # The case's evidence that has left the corpus; empty where the corpus isn't known.
    missing_from_corpus: Callable[[Case], list[str]] = lambda case: []

    def __call__(self, result: Result) -> str:
        response = result.response
        if response is None:
            return "system_error"
        values = {name: s.value for name, s in result.scores.items() if s.value is not None}
        answered = any(self.metrics[name].needs_answer for name in result.scores)
        if result.case.should_refuse and (answered or response.answer):
            return "ok" if result.refused else "missed_refusal"
        cause = self._retrieval(result, response, values)
        if cause is None and (answered or response.answer):
            cause = self._generation(result, response, values)
        if cause is None and self._is_noisy(result.case, response, values):
            cause = "noisy_context"
        unclear = not result.scores or any(score.error for score in result.scores.values())
        return cause or ("undetermined" if unclear else "ok")

    def cutoff(self, result: Result) -> int | None:
        """The k by which evidence counts as found: the first recall gate's, or any ranking's."""
        ranking = [name for name in result.scores if name.partition("@")[0] in FORMULAS]
        first = next((name for name in ranking if name.startswith("recall@")), None)
        return self.metrics[first or ranking[0]].k if ranking else None

    def _retrieval(
        self, result: Result, response: Response, values: dict[str, float]
    ) -> str | None:
        case, k = result.case, self.cutoff(result)
        stale = case.forbidden_evidence_ids and id_ranks(
            case.forbidden_evidence_ids, response.contexts[:k]
        )
        evidence = evidence_of(case, self.mode)
        if any(s.error for name, s in result.scores.items() if self.metrics[name].k):
            return "undetermined"
        ranks = {} if values.get(f"recall@{k}") == 1 else self._ranks(case, response)
        missing = [
            piece
            for piece in ([] if values.get(f"recall@{k}") == 1 else evidence)
            if piece not in ranks or (k is not None and ranks[piece] > k)
        ]
        if missing and self.missing_from_corpus(case):
            return "stale_case"
        if stale:
            return "stale_evidence"
        if missing:
            lower = ranks | evidence_ranks(case, response.candidates, self.mode)
            return "ranked_low" if all(piece in lower for piece in missing) else "retrieval_miss"
        if not evidence and values.get("context_recall", 1) < LOW:
            return "retrieval_miss"
        return None

    def _ranks(self, case: Case, response: Response) -> dict[str, int]:
        return evidence_ranks(case, response.contexts, self.mode)

    def _generation(
        self, result: Result, response: Response, values: dict[str, float]
    ) -> str | None:
        if result.refused or not ((response.answer or "").strip() or response.fields):
            return "truncated" if response.finish_reason == "length" else "false_refusal"
        if response.finish_reason == "length":
            return "truncated"
        if values.get("answer_relevancy", 1) < LOW:
            return "off_topic"
        unsupported = values.get("faithfulness", 1) < LOW_FAITHFULNESS
        wrong = values.get("forbidden_text", 0) > 0 or any(
            value < (1 if name.startswith(_MUST_BE_FULL) else LOW)
            for name, value in values.items()
            if name.startswith(_MUST_BE_FULL + _MUST_NOT_BE_LOW)
        )
        if not unsupported and not wrong:
            return None
        if not evidence_of(result.case, self.mode) and "context_recall" not in values:
            # Nothing says whether the evidence was there, so neither stage can be blamed.
            return "undetermined" if response.contexts else "retrieval_miss"
        if unsupported:
            return "hallucination"
        return "noisy_context" if self._is_noisy(result.case, response, values) else "wrong_answer"

    def _is_noisy(self, case: Case, response: Response, values: dict[str, float]) -> bool:
        if case.filters and not all(matches(p.meta, case.filters) for p in response.contexts):
            return True
        return min(values.get("context_precision", 1), values.get("context_relevance", 1)) < LOW
