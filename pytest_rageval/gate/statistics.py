"""Paired statistics that stay honest on ten cases and on sparse 0/1 changes.

The turns of a conversation tend to change together, so it counts as one unit of evidence. `Units`
gives the positions of each unit's values. None means that every value is a unit of its own.
"""

import math
from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import Any

# A value this close to a limit is on it.
EPSILON = 1e-9
SEED = 0
_EXACT_UP_TO = 16
_DRAWS = 20_000
_NORMAL_FROM = 2_000

Units = Sequence[Sequence[int]] | None


def units_of(conversations: Iterable[str]) -> Units:
    """Group positions by their conversation, which is "" for a case that stands alone."""
    names, units = list(conversations), dict[str | int, list[int]]()
    for position, name in enumerate(names if any(names) else ()):
        units.setdefault(name or position, []).append(position)
    return list(units.values()) if 0 < len(units) < len(names) else None


def unit_sums(values: Sequence[float], units: Units) -> Sequence[float]:
    return [math.fsum(values[at] for at in unit) for unit in units] if units else values


def typical_size(units: Units) -> float:
    """The size of the unit that a case is in, on average. Long ones weigh more, as in a mean."""
    return sum(len(unit) ** 2 for unit in units) / sum(map(len, units)) if units else 1


def standard_error(values: Sequence[float], units: Units = None) -> float:
    """That of the values' mean. It is 0 where there is only one unit."""
    sizes = [len(unit) for unit in units] if units else [1] * len(values)
    return _mean_and_error(unit_sums(values, units), sizes)[1] if len(sizes) > 1 else 0.0


def summarize(values: Sequence[float], percentile: float | None = None) -> float:
    """The mean, or a percentile (interpolated, as numpy's default is). Order never matters."""
    if percentile is None:
        return math.fsum(values) / len(values)
    ordered = sorted(values)
    position = (len(ordered) - 1) * percentile / 100
    low, high = ordered[math.floor(position)], ordered[math.ceil(position)]
    return low + (high - low) * (position % 1)


def summarize_known(
    values: Iterable[float | None], percentile: float | None = None
) -> float | None:
    """Summarize the values that are not None. With no such value, the result is None."""
    known = [value for value in values if value is not None]
    return summarize(known, percentile) if known else None


def mean_interval(
    changes: Sequence[float], units: Units = None, *, bounded: bool = True, scale: float = 0
) -> tuple[float, float]:
    """A 95% interval for the mean of paired changes.

    It is Student's interval after adding one largest possible gain and one largest possible loss
    (Bonett and Price's adjustment for paired proportions). So ten unchanged cases don't claim
    that no case could have changed, as a bootstrap would. An unbounded metric has no largest
    change; its usual size, `scale`, or the largest change seen stands in.
    """
    reach = 1.0 if bounded else max(abs(scale), *map(abs, changes))
    if units:
        # What has not been seen to change may be a whole conversation, so two of those are added.
        added = typical_size(units)
        sizes = [*map(len, units), added, added]
        sums = [*unit_sums(changes, units), added * reach, -added * reach]
        centre, error = _mean_and_error(sums, sizes)
        # Kish's effective number of units, which is small when a few long ones carry the mean.
        count = sum(sizes) ** 2 / sum(size**2 for size in sizes)
        # Those few may agree by luck, so they are taken to vary as much as the others do.
        means = [unit_sum / size for unit_sum, size in zip(sums, sizes, strict=True)]
        error = max(error, standard_error(means) * math.sqrt(len(means) / count))
    else:
        padded = [*changes, reach, -reach]
        centre, count = summarize(padded), len(padded)
        variance = math.fsum([(change - centre) ** 2 for change in padded]) / (count - 1)
        error = math.sqrt(variance / count)
    margin = _student_975(count - 1) * error
    observed = summarize(changes)
    low, high = min(centre - margin, observed), max(centre + margin, observed)
    return (max(low, -1.0), min(high, 1.0)) if bounded else (low, high)


def percentile_interval(
    before: Sequence[float], after: Sequence[float], percentile: float, units: Units = None
) -> tuple[float, float] | None:
    """A cautious interval for a percentile's change, from order statistics.

    None when there are too few cases to bound the percentile at all.
    """
    share, count = percentile / 100, len(after)
    # At worst, all the turns of a conversation fall on the same side of the percentile.
    size = typical_size(units)
    spread = 1.96 * math.sqrt(size * count * share * (1 - share)) + (size - 1) / 2
    low, high = math.floor(count * share - spread) - 1, math.ceil(count * share + spread)
    if low < 0 or high >= count:
        return None
    old, new = sorted(before), sorted(after)
    return new[low] - old[high], new[high] - old[low]


def sign_flip_p(gains: Sequence[float]) -> float:
    """One-sided: how often chance alone, flipping each case's sign, would lose at least as much.

    Exact for 0/1 scores and for a few changed cases, seeded draws for more, and the normal limit
    for thousands.
    """
    moved = [gain for gain in gains if abs(gain) > EPSILON]
    sizes, observed = sorted(map(abs, moved)), math.fsum(moved) + EPSILON
    if len(sizes) >= _NORMAL_FROM:
        return NormalDist().cdf((observed + sizes[0]) / math.hypot(*sizes))
    if not sizes or sizes[-1] - sizes[0] <= EPSILON:
        wins = sum(gain > 0 for gain in moved)
        return float(sum(math.comb(len(sizes), n) for n in range(wins + 1)) / 2 ** len(sizes))

    import numpy as np

    def every_sum(some: Sequence[float]) -> Any:
        sums = np.zeros(1)
        for size in some:
            sums = np.concatenate([sums + size, sums - size])
        return sums

    if len(sizes) <= _EXACT_UP_TO:
        return float(np.mean(every_sum(sizes) <= observed))
    random, totals = np.random.default_rng(SEED), np.zeros(_DRAWS)
    # One random byte gives the signs of eight cases.
    for start in range(0, len(sizes), 8):
        sums = every_sum(sizes[start : start + 8])
        totals += sums.take(random.integers(0, len(sums), _DRAWS, dtype=np.uint8))
    share = (int(np.sum(totals <= observed)) + 1) / (_DRAWS + 1)
    # The seed is fixed, so its luck would not average out: it counts against raising an alarm.
    return min(share + 2 * math.sqrt(share * (1 - share) / _DRAWS), 1.0)


def _mean_and_error(sums: Sequence[float], sizes: Sequence[float]) -> tuple[float, float]:
    """The mean over all cases, and its cluster-robust standard error, from each unit's sum."""
    total = sum(sizes)
    mean = math.fsum(sums) / total
    # A long unit pulls the mean toward itself, which would hide how far off it is.
    squares = (
        (unit_sum - size * mean) ** 2 / (1 - size / total)
        for unit_sum, size in zip(sums, sizes, strict=True)
    )
    return mean, math.sqrt(math.fsum(squares)) / total


def _student_975(freedom: float) -> float:
    # The Cornish-Fisher series, since importing scipy would take longer than a whole smoke run.
    z = NormalDist().inv_cdf(0.975)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))
