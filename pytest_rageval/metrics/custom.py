"""Users' own metrics: a Python function, or a prompt with its allowed labels."""

import inspect
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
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
    *("expected_fields", "rubric", "history", "inputs"),
)
# The statistics square the scores, which would overflow not far above this.
_LARGEST = 1e100
_WHAT_TO_RETURN = 'return a number, a (number, reason) pair or {"value": ..., "reason": ...}'


@dataclass(kw_only=True)
class Awaited(Score):
    """Stands for the score of an async function, until the engine has awaited it."""

    metric: str
    # It may raise Unscorable, and gives None where the metric doesn't apply.
    start: Callable[[], Awaitable[Score | None]]
    timeout: float
    concurrency: int


def function_metric(
    name: str,
    load: Callable[[], Callable[..., Any]],
    version: str,
    *,
    higher_is_better: bool,
    bounded: bool,
    timeout: float,
    concurrency: int,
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

        def call() -> Any:
            # Copies, so that sorting the passages or the like can't change another metric's score.
            return function(copied(attempt.case), _without_unknown(copied(attempt.original)))

        async def when_ready(begun: Awaitable[Any] | None) -> Score | None:
            with _faults_explained(name, attempt):
                return _score_of(await (call() if begun is None else begun), name, attempt, bounded)

        begun = None
        if not inspect.iscoroutinefunction(function):
            with _faults_explained(name, attempt):
                if not inspect.isawaitable(begun := call()):
                    return _score_of(begun, name, attempt, bounded)
        start = partial(when_ready, begun)
        return Awaited(None, metric=name, start=start, timeout=timeout, concurrency=concurrency)

    return Metric(
        name,
        lambda case: [reads(case)],
        score,
        "cases for which its function returns a number",
        needs_answer=True,
        watches_unanswered=True,
        higher_is_better=higher_is_better,
        bounded=bounded,
        is_own=True,
        version=version,
    )


@contextmanager
def _faults_explained(name: str, attempt: Attempt) -> Iterator[None]:
    """Turn whatever a user's function raises into Unscorable."""
    unknown = attempt.response.contexts_unknown
    try:
        yield
    except Unscorable as reason:
        raise Unscorable(hide_in_error(str(reason))) from None
    except _NotRecorded:
        raise Unscorable(unknown) from None
    except Exception as error:
        if unknown and isinstance(error, AttributeError) and error.name == "text":
            raise Unscorable(unknown) from None
        raise Unscorable(hide_in_error(f"{name} raised {type(error).__name__}: {error}")) from None


def _score_of(returned: Any, name: str, attempt: Attempt, bounded: bool) -> Score | None:
    value, reason = _value_and_reason(returned, name)
    note = "" if reason is None else hide_in_error(str(reason))
    if value is None:
        return Score(None, unanswered=True, note=note) if attempt.unanswered else None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        raise Unscorable(f"{name} returned {returned!r}; {_WHAT_TO_RETURN}") from None
    is_usable = abs(number) < _LARGEST  # which NaN is not
    if bounded and not 0 <= number <= 1:
        fix = ", or give the metric `bounded: false`" if is_usable else ""
        raise Unscorable(f"{name} returned {value!r}; return a number from 0 to 1, or a bool{fix}")
    if not is_usable:
        raise Unscorable(f"{name} returned {value!r}; return a finite number, below {_LARGEST:g}")
    return Score(number, unanswered=attempt.unanswered, note=note)


def _value_and_reason(returned: Any, name: str) -> tuple[Any, Any]:
    if isinstance(returned, Score):
        if returned.error:
            raise Unscorable(f"{name}: {returned.error}")
        return returned.value, returned.note or None
    is_pair = isinstance(returned, tuple | list) and len(returned) == 2
    # Two numbers are more likely a precision and a recall than a value and its reason.
    if is_pair and not isinstance(returned[1], int | float):
        return returned[0], returned[1]
    if isinstance(returned, Mapping) and len(keys := returned.keys() & {"value", "score"}) == 1:
        return returned[keys.pop()], returned.get("reason")
    return returned, None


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
