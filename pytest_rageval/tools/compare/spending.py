"""What each variant spends, and which variants no other beats on both quality and cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pytest_rageval.gate.statistics import EPSILON
from pytest_rageval.metrics.base import Metric
from pytest_rageval.model import Result
from pytest_rageval.tools.compare.run import Criterion
from pytest_rageval.tools.compare.tables import ScoreTable, score_table

# A case that one variant has no figure for is left out for all, so only a few may be.
_MOST_MISSING = 0.1


@dataclass
class Spending:
    """Tokens or cost. Its table holds only the variants that were measured."""

    table: ScoreTable
    # By each other variant, why it wasn't.
    unmeasured: dict[str, str]


class Point(NamedTuple):
    quality: float
    cost: float


@dataclass
class Frontier:
    quality: Criterion
    cost: Criterion
    # By variant, for those whose cost is known.
    points: dict[str, Point]

    @property
    def unbeaten(self) -> list[str]:
        """The variants that no other equals on one of the two and beats on the other."""
        found = [name for name in self.points if not any(self._beats(o, name) for o in self.points)]
        return sorted(found, key=lambda name: self.points[name].cost)

    def _beats(self, one: str, other: str) -> bool:
        ours, theirs = self.points[one], self.points[other]
        gains = self.quality.metric.gain(theirs.quality, ours.quality), theirs.cost - ours.cost
        return min(gains) >= -EPSILON and max(gains) > EPSILON


def spending_of(metric: Metric, results: Mapping[str, Sequence[Result]]) -> Spending:
    """Line up the variants that have this figure."""
    whys = {name: _why_unmeasured(metric, column) for name, column in results.items()}
    measured = {name: results[name] for name, why in whys.items() if not why}
    table = score_table(Criterion(metric.name, metric), measured)
    return Spending(table, {name: why for name, why in whys.items() if why})


def frontier_of(tables: Sequence[ScoreTable], spending: Sequence[Spending]) -> Frontier | None:
    """Set the first metric of quality against money or, if more variants have those, tokens."""
    costs = {each.table.criterion.metric.name for each in spending}
    quality = next((t for t in tables if _is_quality(t.criterion.metric, costs)), None)
    known = (each.table for each in reversed(spending) if each.table.cases)
    cost = max(known, key=lambda table: len(table.values), default=None)
    if not (quality and quality.cases and cost and len(cost.values) > 1):
        return None
    points = {name: Point(quality.value(name) or 0, cost.value(name) or 0) for name in cost.values}
    return Frontier(quality.criterion, cost.criterion, points)


def _is_quality(metric: Metric, costs: set[str]) -> bool:
    return metric.name not in costs and (metric.bounded or metric.higher_is_better)


def _why_unmeasured(metric: Metric, results: Sequence[Result]) -> str:
    scores = [result.scores.get(metric.name) for result in results if result.response]
    errors = [score.error for score in scores if score and score.error]
    if len(errors) > _MOST_MISSING * len(scores):
        some = f"in {len(errors):,} of {len(scores):,} cases, " if len(errors) < len(scores) else ""
        return some + errors[0]
    return "" if any(scores) else "no case has a figure"
