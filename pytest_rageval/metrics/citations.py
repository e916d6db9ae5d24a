"""The metrics of an answer's citations."""

from collections.abc import Callable

from pytest_rageval.metrics.base import Metric
from pytest_rageval.metrics.scoring import Scoring

METRICS: dict[str, Callable[[Scoring], Metric]] = {}
