"""Metrics of the answer's text, and of refusing, with no model."""

from collections.abc import Callable
from functools import partial

from pytest_rageval.metrics.base import (
    SECRET_IS_GONE,
    Attempt,
    Metric,
    Unscorable,
    accepted_answers,
    answerable,
    unread,
    with_answer_version,
)
from pytest_rageval.metrics.fields import lines_of_fields
from pytest_rageval.model import Score
from pytest_rageval.text.answer import is_literal, parse_answer
from pytest_rageval.text.phrases import mentions
from pytest_rageval.text.refusal import without_refusal


def answer_match(attempt: Attempt) -> Score:
    found = any(_states(attempt, accepted) for accepted in accepted_answers(attempt.case))
    return Score(float(found), unanswered=attempt.unanswered)


def fact_coverage(attempt: Attempt) -> Score:
    facts = attempt.case.required_facts
    missing = [fact for fact in facts if not _states(attempt, fact)]
    note = f"missing: {'; '.join(missing)}" if missing else ""
    return Score(1 - len(missing) / len(facts), unanswered=attempt.unanswered, note=note)


def forbidden_text(attempt: Attempt) -> Score:
    # What is forbidden may be a key, or its prefix.
    response = attempt.original
    answer, lines = parse_answer(response.answer or ""), lines_of_fields(response)
    # A link or a list of sources can leak a name, and markup can stand in the middle of one.
    output = "\n".join([answer.shown, answer.plain, *lines])
    said = [text for text in attempt.case.must_not_contain if mentions(output, text)]
    if not said and not {"answer", "fields"}.isdisjoint(response.secrets_hidden_in):
        raise Unscorable(SECRET_IS_GONE)
    note = f"must not say: {'; '.join(said)}" if said else ""
    return Score(float(bool(said)), unanswered=attempt.unanswered, note=note)


def _states(attempt: Attempt, phrase: str) -> bool:
    text = attempt.answer.shown if is_literal(phrase) else attempt.answer.plain
    # "I can't tell whether it is 15 days" doesn't state 15 days.
    if attempt.refused:
        text = without_refusal(text, attempt.case.own_refusals)
    return mentions(text, phrase)


def _refusal_score(value_when_right: float) -> Callable[[Attempt], Score]:
    def score(attempt: Attempt) -> Score:
        if not attempt.refused and (language := unread(attempt.case, attempt.response)):
            raise Unscorable(
                f"the answer seems to be in {language}, in which refusals are not recognised; list "
                "the system's sentences for declining under `refusals:`, or return a `refused` flag"
            )
        if attempt.blank:
            note = "the answer is empty: neither an answer nor a refusal"
        elif attempt.refused == attempt.case.should_refuse:
            return Score(value_when_right)
        else:
            note = "refused an answerable question" if attempt.refused else "should have refused"
        return Score(1 - value_when_right, note=note)

    return score


_text_metric = partial(Metric, needs_answer=True, watches_unanswered=True)
_refusal_rate = partial(Metric, needs_answer=True, higher_is_better=False)

_METRICS = [
    _text_metric(
        "answer_match",
        lambda case: sorted(accepted_answers(case)),
        answer_match,
        "cases with expected_answer or accepted_answers",
    ),
    _text_metric(
        "fact_coverage",
        lambda case: answerable(case) and sorted(case.required_facts),
        fact_coverage,
        "cases with required_facts",
    ),
    _text_metric(
        "forbidden_text",
        lambda case: sorted(case.must_not_contain),
        forbidden_text,
        "cases with must_not_contain",
        higher_is_better=False,
    ),
    Metric(
        "refusal_accuracy",
        lambda case: [case.should_refuse],
        _refusal_score(1.0),
        needs_answer=True,
    ),
    _refusal_rate(
        "false_refusal_rate", answerable, _refusal_score(0.0), "cases without should_refuse"
    ),
    _refusal_rate(
        "false_answer_rate",
        lambda case: case.should_refuse,
        _refusal_score(0.0),
        "cases with should_refuse",
    ),
]
METRICS = [with_answer_version(metric) for metric in _METRICS]
