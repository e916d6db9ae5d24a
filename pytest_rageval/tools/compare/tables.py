"""Line up the variants' scores on the same cases, so that none gains from a missing score."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from pytest_rageval.gate.statistics import summarize, summarize_known, units_of
from pytest_rageval.metrics.base import Attempt, Metric, refuses
from pytest_rageval.model import Case, Result
from pytest_rageval.tools.compare.run import Criterion
from pytest_rageval.tools.compare.significance import value_interval


@dataclass
class ScoreTable:
    """Every variant's scores on one criterion, case by case."""

    criterion: Criterion
    cases: list[Case] = field(default_factory=list)
    # By variant, a value for each of the cases.
    values: dict[str, list[float]] = field(default_factory=dict)
    # By variant, the cases that get the worst value because they have no real response.
    forfeits: dict[str, list[str]] = field(default_factory=dict)
    # By case, why some variant's response could not be scored. Such a case is left out for all.
    unscored: dict[str, str] = field(default_factory=dict)

    def value(self, variant: str) -> float | None:
        return summarize_known(self.values[variant], self.criterion.metric.percentile)

    def interval(self, variant: str) -> tuple[float, float] | None:
        units = units_of(case.conversation for case in self.cases)
        return value_interval(self.criterion.metric, self.values[variant], units)

    def only(self, wanted: Callable[[Case], bool]) -> "ScoreTable":
        kept = [index for index, case in enumerate(self.cases) if wanted(case)]
        values = {name: [column[index] for index in kept] for name, column in self.values.items()}
        return ScoreTable(self.criterion, [self.cases[index] for index in kept], values)


def score_table(criterion: Criterion, results: Mapping[str, Sequence[Result]]) -> ScoreTable:
    metric = criterion.metric
    table = ScoreTable(
        criterion, [], {name: [] for name in results}, {name: [] for name in results}
    )
    worst = _worst(metric, results)
    # Latency needs an answer where there is one, but mere retrievers can be timed too.
    responses = (r.response for column in results.values() for r in column if r.response)
    of_answers = metric.needs_answer and any(r.answer or r.fields or r.refused for r in responses)
    for row in zip(*results.values(), strict=True):
        case = row[0].case
        scores = {name: r.scores.get(metric.name) for name, r in zip(results, row, strict=True)}
        if not criterion.covers(case) or not any(scores.values()):
            continue
        if errors := [f"{name}: {s.error}" for name, s in scores.items() if s and s.error]:
            table.unscored[case.id] = errors[0]
            continue
        table.cases.append(case)
        for name, result in zip(results, row, strict=True):
            real, attempts = _real_values(metric, result, of_answers), 1 + len(result.repeats)
            table.values[name].append(summarize(real + [worst] * (attempts - len(real))))
            if len(real) < attempts:
                table.forfeits[name].append(case.id)
    return table


def unanswered_share(results: Sequence[Result]) -> float:
    """Return the share of the answerable cases that got no answer."""
    due = [result for result in results if not result.case.should_refuse]
    return summarize([float(not _answered_attempts(result)) for result in due]) if due else 0.0


def _real_values(metric: Metric, result: Result, of_answers: bool) -> list[float]:
    """Return the values of the case's attempts, less those that refused or came back empty."""
    score = result.scores.get(metric.name)
    if result.response is None or score is None or score.value is None:
        return []
    values = list(score.samples or [score.value])
    attempts = len(values)
    if of_answers and not result.case.should_refuse:
        attempts = min(_answered_attempts(result), len(result.repeats) + 1 - score.unanswered)
    elif not of_answers and not metric.higher_is_better:
        # Retrieving nothing is the surest way to retrieve nothing forbidden.
        attempts = sum(bool(response.contexts) for response in [result.response, *result.repeats])
    # An attempt that doesn't count has the value zero, if it has one, so drop the lowest.
    return sorted(values, reverse=True)[:attempts]


def _answered_attempts(result: Result) -> int:
    """Count the attempts at a case that gave an answer."""
    responses = [result.response, *result.repeats] if result.response else []
    return sum(
        not Attempt(result.case, r, refuses(result.case, r), {}).unanswered for r in responses
    )


def _worst(metric: Metric, results: Mapping[str, Sequence[Result]]) -> float:
    """Return the metric's worst value. If it has none, take the worst that any variant got."""
    if metric.worst is not None:
        return metric.worst
    scores = (r.scores.get(metric.name) for column in results.values() for r in column)
    values = [score.value for score in scores if score and score.value is not None]
    return min(values, key=lambda value: metric.gain(0, value), default=0.0)
