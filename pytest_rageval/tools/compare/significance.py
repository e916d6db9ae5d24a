"""Test whether two variants differ, and correct for making many such tests."""

import math
from collections.abc import Sequence

from pytest_rageval.gate.statistics import (
    EPSILON,
    Units,
    mean_interval,
    percentile_interval,
    sign_flip_p,
    summarize,
)
from pytest_rageval.metrics.base import Metric

ALPHA = 0.05
# About the smallest p that sign_flip_p's draws can show.
_FINEST_DRAWN = 1e-4


def two_sided_p(gains: Sequence[float]) -> float:
    """Return how often flipping each gain's sign at random would move the sum at least as far."""
    total = math.fsum(gains)
    if abs(total) <= EPSILON:
        return 1.0
    # Random draws have a floor, which a correction for hundreds of comparisons would lift past
    # ALPHA, however plain the difference. Hoeffding's bound on the exact p has none.
    bound = 2 * math.exp(-(total**2) / (2 * math.fsum(gain * gain for gain in gains)))
    if bound < _FINEST_DRAWN:
        return bound
    return min(1.0, 2 * sign_flip_p([-gain for gain in gains] if total > 0 else gains))


def changes_needed(comparisons: int) -> int:
    """Count how many cases must change, all in one direction, for the corrected test to pass."""
    return math.ceil(math.log2(2 * comparisons / ALPHA))


def holm(p_values: Sequence[float]) -> list[float]:
    """Raise the p-values, so that the chance of any false finding among them is at most ALPHA."""
    corrected, highest = [1.0] * len(p_values), 0.0
    for passed, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, p_values[index] * (len(p_values) - passed))
        corrected[index] = min(highest, 1.0)
    return corrected


def value_interval(
    metric: Metric, values: Sequence[float], units: Units = None
) -> tuple[float, float] | None:
    """Give a 95% interval for one variant's own value, using the intervals for changes."""
    if not values:
        return None
    if metric.percentile is not None:
        return percentile_interval([0.0] * len(values), values, metric.percentile, units)
    # Scores from 0 to 1 are stretched to the range of a change, from -1 to 1.
    centre, half = (0.5, 0.5) if metric.bounded else (summarize(values), 1.0)
    low, high = mean_interval([(v - centre) / half for v in values], units, bounded=metric.bounded)
    least = 0.0 if min(values) >= 0 else -math.inf  # a user's own metric may be negative
    return max(centre + low * half, least), centre + high * half
