"""Users' own metrics: a Python function, or a prompt with its allowed labels."""

import math
import re
from collections.abc import Callable
from typing import Any, NoReturn, cast

from pytest_rageval.files.jsondata import fingerprint
from pytest_rageval.files.secrets import hide_in_error, secrets_hidden
from pytest_rageval.metrics.base import (
    SECRET_IS_GONE,
    Attempt,
    Metric,
    Pending,
    Unscorable,
    passage_texts,
    with_answer_version,
)
from pytest_rageval.model import Case, Passage, Question, Response, Score, Verdict, copied

PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
PLACEHOLDERS: dict[str, Callable[[Attempt], str]] = {
    "query": lambda attempt: attempt.case.query,
    "history": lambda attempt: "\n".join(
        f"{turn.get('role')}: {turn.get('content')}" for turn in attempt.case.history
    ),
    "answer": lambda attempt: attempt.answer.shown,
    "contexts": lambda attempt: "\n\n".join(passage_texts(attempt.response)),
    "expected_answer": lambda attempt: attempt.case.expected_answer or "",
    "rubric": lambda attempt: attempt.case.rubric or "",
}
_FROM_THE_CASE = ("expected_answer", "rubric")
# What a function's scores pair by. Adding a field here would unpair the stored ones.
_READ_BY_FUNCTIONS = (
    *("query", "expected_answer", "accepted_answers", "expected_evidence_ids", "expected_quotes"),
    *("forbidden_evidence_ids", "filters", "should_refuse", "required_facts", "must_not_contain"),
    *("expected_fields", "rubric", "history", "inputs", "user_rights"),
)


def function_metric(
    name: str, load: Callable[[], Callable[..., Any]], version: str, *, higher_is_better: bool
) -> Metric:
    """Make a metric of a user's function of a case and a response. `load` imports it."""

    def reads(case: Case) -> object:
        return {name: value for name in _READ_BY_FUNCTIONS if (value := getattr(case, name))}

    def score(attempt: Attempt) -> Score | None:
        with secrets_hidden():
            function = load()
        # It may be looking for a leaked key, and must not pass because we hid that.
        if attempt.original.secrets_hidden_in:
            raise Unscorable(SECRET_IS_GONE)
        unknown = attempt.response.contexts_unknown
        try:
            # Copies, so that sorting the passages or the like can't change another metric's score.
            value = function(copied(attempt.case), _without_unknown(copied(attempt.original)))
            number = None if value is None else float(value)
        except _NotRecorded:
            raise Unscorable(unknown) from None
        except Exception as error:
            if unknown and isinstance(error, AttributeError) and error.name == "text":
                raise Unscorable(unknown) from None
            message = hide_in_error(f"{name} raised {type(error).__name__}: {error}")
            raise Unscorable(message) from None
        if number is None:
            return Score(None, unanswered=True) if attempt.unanswered else None
        if math.isnan(number) or not 0 <= number <= 1:
            returned = hide_in_error(f"{name} returned {value!r}")
            raise Unscorable(f"{returned}; return a number from 0 to 1, or a bool")
        return Score(number, unanswered=attempt.unanswered)

    return Metric(
        name,
        lambda case: [reads(case)],
        score,
        "cases for which its function returns a number",
        needs_answer=True,
        watches_unanswered=True,
        higher_is_better=higher_is_better,
        is_own=True,
        version=version,
    )


class _NotRecorded(BaseException):
    """Not an Exception, so that a function's own `except` can't turn it into a score."""


class _UnknownPassages:
    """Stands for the passages that a trace left out. It may be printed and copied, but not read."""

    def _read(self, *_: object) -> NoReturn:
        raise _NotRecorded

    __iter__ = __len__ = __getitem__ = __eq__ = __add__ = __radd__ = sort = copy = _read


def _without_unknown(response: Response) -> Response:
    """Make reading what a trace left out raise, so that only a function that needs it fails."""
    if response.contexts_unknown and not response.contexts:
        response.contexts = cast("list[Passage]", _UnknownPassages())
    elif response.contexts_unknown and not any(passage.text for passage in response.contexts):
        for passage in response.contexts:
            del passage.text
    return response


def prompt_metric(
    name: str, prompt: str, labels: dict[str, float], *, higher_is_better: bool
) -> Metric:
    used = set(PLACEHOLDER.findall(prompt))
    required = [field for field in _FROM_THE_CASE if field in used]
    needs_answer = "answer" in used

    def reads(case: Case) -> object:
        values = [getattr(case, field) for field in required]
        return all(values) and not case.should_refuse and [True, *values]

    def score(attempt: Attempt) -> Score | Pending:
        unanswered = needs_answer and attempt.unanswered
        if unanswered and not attempt.answer.shown:
            return Score(None, unanswered=True, note="no answer")

        def finish(verdict: Verdict) -> Score:
            note = f"{verdict.label}: {verdict.reason}"
            return Score(labels[verdict.label], unanswered=unanswered, note=note)

        # One pass, so that braces in an answer stay text.
        filled = PLACEHOLDER.sub(lambda match: PLACEHOLDERS[match[1]](attempt), prompt)
        return Pending(Question("label", prompt=filled, labels=tuple(sorted(labels))), finish)

    metric = Metric(
        name,
        reads,
        score,
        f"cases with {' and '.join(required)}" if required else "cases without should_refuse",
        needs_answer=needs_answer,
        watches_unanswered=needs_answer,
        judged="label",
        higher_is_better=higher_is_better,
        is_own=True,
        version=fingerprint([prompt, labels]),
    )
    return with_answer_version(metric) if needs_answer else metric
