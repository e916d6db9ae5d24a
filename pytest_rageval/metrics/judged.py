"""Metrics that need a judge: what each one asks, and what is settled without asking."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from pytest_rageval.metrics.base import (
    Attempt,
    Metric,
    Pending,
    accepted_answers,
    answerable,
    passage_texts,
    with_answer_version,
)
from pytest_rageval.metrics.fields import extracted_fields, field_lines, prose_of
from pytest_rageval.model import Case, Question, Score, Verdict
from pytest_rageval.text.claims import split_claims
from pytest_rageval.text.refusal import is_refusal, without_refusal
from pytest_rageval.text.sentences import sentence_spans

Scorer = Callable[[Attempt], Score | Pending]


def faithfulness(attempt: Attempt) -> Score | Pending:
    statement = asserted(attempt)
    if not split_claims(statement):
        return Score(None, unanswered=True, note="refused" if attempt.refused else "no answer")
    contexts = passage_texts(attempt.response)
    if not contexts:
        return Score(0.0, unanswered=attempt.refused, note="answered with no retrieved context")
    question = replace(_about("faithfulness", attempt.case), answer=statement, contexts=contexts)
    return Pending(question, partial(_scored, unanswered=attempt.refused))


def hallucination_rate(attempt: Attempt) -> Score | Pending:
    """Score 1 if any claim is unsupported. The verdict is the one that faithfulness uses."""
    asked = faithfulness(attempt)
    if isinstance(asked, Score):
        return _any_unsupported(asked)
    return Pending(asked.question, lambda verdict: _any_unsupported(asked.finish(verdict)))


def _any_unsupported(faithful: Score) -> Score:
    if faithful.value is None:
        return faithful
    # With no passages there are no claims, and nothing is supported.
    supported = [claim.supported for claim in faithful.claims] or [faithful.value == 1]
    return replace(faithful, value=float(not all(supported)))


def _context_scorer(name: str, *, with_reference: bool) -> Scorer:
    def score(attempt: Attempt) -> Score | Pending:
        contexts = passage_texts(attempt.response)
        if not contexts:
            return Score(0.0, note="nothing was retrieved")
        reference = _reference(attempt.case) if with_reference else ""
        question = replace(_about(name, attempt.case), contexts=contexts, reference=reference)
        return Pending(question, _scored)

    return score


def _answer_scorer(ask: Callable[[Case], Question], *, full_marks_only: bool = False) -> Scorer:
    def score(attempt: Attempt) -> Score | Pending:
        answer = asserted(attempt)
        if not split_claims(answer):
            return Score(0.0, unanswered=True, note="refused" if attempt.refused else "no answer")

        def finish(verdict: Verdict) -> Score:
            if full_marks_only and verdict.value is not None:
                verdict = replace(verdict, value=float(verdict.value == 1))
            return _scored(verdict, unanswered=attempt.refused)

        return Pending(replace(ask(attempt.case), answer=answer), finish)

    return score


def asserted(attempt: Attempt) -> str:
    """Return all that the system asserted: its answer without any refusal, and its fields."""
    text, case = attempt.answer.text, attempt.case
    if attempt.refused and is_refusal(attempt.answer.shown, case.query, case.own_refusals):
        text = without_refusal(text, case.own_refusals)
    elif attempt.refused and text:
        # Flagged, in words that we don't know: the first sentence is taken for the refusal.
        spans = sentence_spans(text)
        text = text[spans[1][0] :] if len(spans) > 1 else ""
    response = attempt.response
    fields = extracted_fields(response) if response.fields or attempt.case.expected_fields else None
    if fields is None:
        return text or (response.fields if isinstance(response.fields, str) else "")
    prose = text if response.fields else prose_of(text)
    return "\n".join([prose, *field_lines(fields)]).strip()


def _about(name: str, case: Case) -> Question:
    history = tuple((turn.get("role", ""), turn.get("content", "")) for turn in case.history)
    return Question(name, query=case.query, history=history)


def _reference(case: Case) -> str:
    return next(iter(accepted_answers(case)), "")


def _grading(case: Case) -> Question:
    return replace(
        _about("answer_grade", case),
        reference=_reference(case),
        accepted=tuple(accepted_answers(case)[1:]),
        rubric=case.rubric or "",
    )


def _scored(verdict: Verdict, *, unanswered: bool = False) -> Score:
    if verdict.value is None:
        return Score(None, error=verdict.reason or "the judge found nothing to check")
    claims = tuple(verdict.claims)
    return Score(verdict.value, unanswered=unanswered, note=verdict.reason, claims=claims)


def _grade_reads(case: Case) -> object:
    return accepted_answers(case) and [accepted_answers(case), case.rubric]


_ANSWERABLE = "cases without should_refuse"
_WITH_REFERENCE = "cases with expected_answer"


def _context_metric(name: str, *, with_reference: bool) -> Metric:
    reads, needs = (_reference, _WITH_REFERENCE) if with_reference else (answerable, _ANSWERABLE)
    scorer = _context_scorer(name, with_reference=with_reference)
    return Metric(name, reads, scorer, needs, judged=name)


def _answer_metric(
    name: str, reads: Callable[[Case], object], score: Scorer, judged: str | None = None
) -> Metric:
    needs = _ANSWERABLE if reads is answerable else _WITH_REFERENCE
    metric = Metric(
        name, reads, score, needs, needs_answer=True, watches_unanswered=True, judged=judged or name
    )
    return with_answer_version(metric)


METRICS = [
    _context_metric("context_recall", with_reference=True),
    _context_metric("context_precision", with_reference=True),
    _context_metric("context_relevance", with_reference=False),
    _answer_metric("faithfulness", answerable, faithfulness),
    replace(
        _answer_metric("hallucination_rate", answerable, hallucination_rate, judged="faithfulness"),
        higher_is_better=False,
    ),
    _answer_metric(
        "answer_relevancy", answerable, _answer_scorer(partial(_about, "answer_relevancy"))
    ),
    _answer_metric(
        "answer_correctness",
        _reference,
        _answer_scorer(
            lambda case: replace(_about("answer_correctness", case), reference=_reference(case))
        ),
    ),
    _answer_metric(
        "answer_similarity",
        _reference,
        _answer_scorer(lambda case: Question("answer_similarity", reference=_reference(case))),
    ),
    _answer_metric("answer_grade", _grade_reads, _answer_scorer(_grading)),
    _answer_metric(
        "answer_full_marks",
        _grade_reads,
        _answer_scorer(_grading, full_marks_only=True),
        judged="answer_grade",
    ),
]
