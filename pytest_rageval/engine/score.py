"""The second step: scoring results. All the questions for the judge are asked in one batch."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pytest_rageval.errors import JudgeError
from pytest_rageval.files.memory import collector_paused
from pytest_rageval.gate.base import Gate
from pytest_rageval.gate.statistics import summarize
from pytest_rageval.metrics.base import (
    Attempt,
    Metric,
    Pending,
    Unscorable,
    as_played,
    pairing_key,
    refuses,
)
from pytest_rageval.metrics.custom import Awaited
from pytest_rageval.model import Question, Result, Score, Verdict

if TYPE_CHECKING:
    from pytest_rageval.judges.session import JudgeSession

# Results, each with the metrics that it is to be scored on.
Work = Iterable[tuple[Result, Iterable[Metric]]]
# A score still to be made from its parts, one for each repeat; with its pairing key.
_Waiting = tuple[Result, Metric, str, list[Score | Pending]]


def score_results(
    results: Iterable[Result], metrics: Sequence[Metric], judge: "JudgeSession | None" = None
) -> None:
    """Score every result on every metric that applies to it."""
    score_each(((result, metrics) for result in results), judge)


def score_each(work: Work, judge: "JudgeSession | None" = None) -> None:
    """Score each result on its own metrics. A score that it has already is not made again.

    What can't be scored, as when the judge is down, gets a score that holds the error.
    """
    waiting = _after_awaiting(_score_without_judge(work))
    questions = [p.question for *_, parts in waiting for p in parts if isinstance(p, Pending)]
    verdicts = iter(_ask(judge, questions) if questions else ())
    for result, metric, key, parts in waiting:
        scores = [_finish(p, next(verdicts)) if isinstance(p, Pending) else p for p in parts]
        result.scores[metric.name] = replace(_over_repeats(scores, metric), key=key)


def needed_by(
    gates: Sequence[Gate], results: Iterable[Result]
) -> Iterator[tuple[Result, list[Metric]]]:
    """Each result, with the metrics of the gates that cover its case."""
    for result in results:
        yield result, [gate.metric for gate in gates if gate.covers(result.case)]


def score_or_question(metric: Metric, result: Result) -> Score | Pending | None:
    """How a result would be scored, short of asking the judge. None if it would not be."""
    key, attempts = pairing_key(metric, result.case), _attempts(result)
    if not (key and attempts) or (part := _score(metric, attempts[0], key)) is None:
        return None
    return next((parts[0] for *_, parts in _after_awaiting([(result, metric, key, [part])])), None)


@collector_paused()
def _score_without_judge(work: Work) -> list[_Waiting]:
    waiting: list[_Waiting] = []
    for result, metrics in work:
        attempts = _attempts(result)
        keys: dict[object, str | None] = {}
        for name, metric in {metric.name: metric for metric in metrics}.items():
            reader = (metric.reads, metric.version, metric.needs_answer)
            if reader not in keys:
                keys[reader] = pairing_key(metric, result.case)
            if (key := keys[reader]) is None or name in result.scores:
                continue
            if not attempts:
                result.scores[name] = Score(metric.worst, key)
                continue
            parts = [part for a in attempts if (part := _score(metric, a, key)) is not None]
            if len(parts) == 1 and type(parts[0]) is Score:
                result.scores[name] = parts[0]
            elif parts:
                waiting.append((result, metric, key, parts))
    return waiting


def _after_awaiting(waiting: list[_Waiting]) -> list[_Waiting]:
    """Put the scores of users' async functions in their places, and drop those that don't apply."""
    calls: dict[str, list[Awaited]] = {}
    for part in (part for *_, parts in waiting for part in parts if isinstance(part, Awaited)):
        calls.setdefault(part.metric, []).append(part)
    if not calls:
        return waiting
    from pytest_rageval.engine.awaiting import await_scores  # asyncio is slow to import

    scores = {name: iter(await_scores(each)) for name, each in calls.items()}
    for *_, parts in waiting:
        found = [next(scores[p.metric]) if isinstance(p, Awaited) else p for p in parts]
        parts[:] = [part for part in found if part is not None]
    return [each for each in waiting if each[-1]]


def _attempts(result: Result) -> list[Attempt]:
    if result.response is None:
        return []
    case = result.case
    first = Attempt(as_played(case, result.response), result.response, result.refused, {})
    return [first, *[Attempt(as_played(case, r), r, refuses(case, r), {}) for r in result.repeats]]


def _score(metric: Metric, attempt: Attempt, key: str) -> Score | Pending | None:
    # A cost needs an answer to have been generated, but doesn't read it.
    if attempt.response.answer_unknown and metric.needs_answer and not metric.is_cost:
        return Score(None, key, error=attempt.response.answer_unknown)
    try:
        part = metric.score(attempt)
    except Unscorable as reason:
        return Score(None, key, error=str(reason))
    if isinstance(part, float | int):
        return Score(float(part), key)
    if isinstance(part, Score):
        part.key = key
    return part


def _ask(judge: "JudgeSession | None", questions: list[Question]) -> Sequence[Verdict | JudgeError]:
    assert judge is not None
    try:
        return judge.ask(questions)
    except JudgeError as error:
        return [error] * len(questions)


def _finish(pending: Pending, verdict: Verdict | JudgeError) -> Score:
    if isinstance(verdict, JudgeError):
        return Score(None, error=str(verdict))
    return pending.finish(verdict)


def _over_repeats(scores: list[Score], metric: Metric) -> Score:
    """Average the repeats, keeping the notes and claims of the worst. One error spoils them all."""
    failed = [score for score in scores if score.error]
    valued = [(score.value, score) for score in scores if score.value is not None]
    if failed or not valued or len(scores) == 1:
        return (failed or scores)[0]
    values = tuple(value for value, _ in valued)
    _, worst = min(valued, key=lambda item: metric.gain(0, item[0]))
    unanswered = any(score.unanswered for score in scores)
    return replace(worst, value=summarize(values), unanswered=unanswered, samples=values)
