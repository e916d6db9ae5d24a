"""Metrics of extraction: a response's fields against a case's expected_fields."""

import json
import re
from typing import Any

from pytest_rageval.files.jsondata import dumps
from pytest_rageval.files.limits import too_deep
from pytest_rageval.metrics.base import Attempt, Metric, with_answer_version
from pytest_rageval.model import Case, Response, Score
from pytest_rageval.text.answer import parse_answer
from pytest_rageval.text.phrases import canonical

FAMILIES = ("field_precision", "field_recall", "field_f1")
_NO_VALUE = {"", "unknown", "null"}
_FENCED = re.compile(r"```(?:json)?\s*(.*?)```", re.DOTALL)


def field_metric(family: str, field: str | None) -> Metric:
    """Make the metric of one of the FAMILIES, over all the fields or for one of them."""

    def in_scope(fields: dict[str, Any]) -> dict[str, Any]:
        flat = flatten(fields)
        if field is None:
            return flat
        return {name: v for name, v in flat.items() if f"{name}.".startswith(f"{field}.")}

    def reads(case: Case) -> object:
        expected = in_scope(case.expected_fields)
        # There is nothing to recall where no value is expected.
        return expected if family != "field_recall" or _with_values(expected) else None

    def score(attempt: Attempt) -> Score:
        extracted = extracted_fields(attempt.response)
        if extracted is None:
            note = "the output is not a JSON object"
            return Score(0.0, unanswered=attempt.unanswered, note=note)
        return _compare(family, in_scope(attempt.case.expected_fields), in_scope(extracted))

    metric = Metric(
        f"{family}.{field}" if field else family,
        reads,
        score,
        f"cases with {field!r} in expected_fields" if field else "cases with expected_fields",
        needs_answer=True,
        watches_unanswered=True,
    )
    return with_answer_version(metric)


def extracted_fields(response: Response) -> dict[str, Any] | None:
    """The response's `fields`, or else its answer read as JSON. None when neither parses."""
    if isinstance(response.fields, dict):
        # As JSON holds them, so that a Decimal, a date or a tuple equals its expected value.
        return dict(json.loads(dumps(response.fields)))
    text = parse_answer(response.fields or response.answer or "").shown
    fenced = _FENCED.search(text)
    try:
        parsed = json.loads(fenced[1] if fenced else text)
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) and not too_deep(parsed) else None


def prose_of(answer: str) -> str:
    """What an answer says beside the fenced JSON that its fields were read from."""
    return _FENCED.sub("", answer, count=1).strip() if _FENCED.search(answer) else ""


def lines_of_fields(response: Response) -> list[str]:
    """All that the response's `fields` say, whether or not they were parsed."""
    fields = response.fields
    return field_lines(fields) if isinstance(fields, dict) else [fields or ""]


def field_lines(fields: dict[str, Any]) -> list[str]:
    """Write each field that has a value as a statement for a judge."""
    flat = flatten(fields)
    return [f"{name}: {_as_text(flat[name])}" for name in sorted(_with_values(flat))]


def flatten(fields: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        nested = isinstance(value, dict)
        flat |= flatten(value, f"{prefix}{name}.") if nested else {f"{prefix}{name}": value}
    return flat


def _compare(family: str, expected: dict[str, Any], extracted: dict[str, Any]) -> Score:
    wanted, given = _with_values(expected), _with_values(extracted)
    wrong = sorted(name for name in wanted | given if wanted.get(name) != given.get(name))
    right = len(wanted.keys() - wrong)
    note = "; ".join(
        f"{name}: expected {expected.get(name)!r}, got {extracted.get(name)!r}" for name in wrong
    )
    if not wanted and not given:
        return Score(1.0)
    if family == "field_precision":
        return Score(right / len(given) if given else None, unanswered=not given, note=note)
    total = len(wanted) if family == "field_recall" else (len(wanted) + len(given)) / 2
    return Score(right / total, unanswered=not given, note=note)


def _with_values(fields: dict[str, Any]) -> dict[str, frozenset[str]]:
    """Put the fields that have a value in a form that can be compared. A list becomes a set."""
    values = {
        name: frozenset(
            canonical(_as_text(item)) for item in (value if isinstance(value, list) else [value])
        )
        - _NO_VALUE
        for name, value in fields.items()
    }
    return {name: value for name, value in values.items() if value}


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
