"""Paired statistics that stay honest on ten cases and on sparse 0/1 changes."""

import math
from collections.abc import Sequence
from statistics import NormalDist

# A value this close to a limit is on it.
EPSILON = 1e-9
SEED = 0
_EXACT_UP_TO = 16
_DRAWS = 20_000
_NORMAL_FROM = 2_000


def summarize(values: Sequence[float], percentile: float | None = None) -> float:
    """The mean, or a percentile (interpolated, as numpy's default is). Order never matters."""
    if percentile is None:
        return math.fsum(values) / len(values)
    ordered = sorted(values)
    position = (len(ordered) - 1) * percentile / 100
    low, high = ordered[math.floor(position)], ordered[math.ceil(position)]
    return low + (high - low) * (position % 1)


def mean_interval(changes: Sequence[float], *, bounded: bool = True) -> tuple[float, float]:
    """A 95% interval for the mean of paired changes.

    It is Student's interval after adding one largest possible gain and one largest possible loss
    (Bonett and Price's adjustment for paired proportions). So ten unchanged cases don't claim
    that no case could have changed, as a bootstrap would.
    """
    reach = 1.0 if bounded else max(map(abs, changes))
    padded = [*changes, reach, -reach]
    centre = summarize(padded)
    variance = math.fsum([(change - centre) ** 2 for change in padded]) / (len(padded) - 1)
    margin = _student_975(len(padded) - 1) * math.sqrt(variance / len(padded))
    observed = summarize(changes)
    low, high = min(centre - margin, observed), max(centre + margin, observed)
    return (max(low, -1.0), min(high, 1.0)) if bounded else (low, high)


def percentile_interval(
    before: Sequence[float], after: Sequence[float], percentile: float
) -> tuple[float, float] | None:
    """A cautious interval for a percentile's change, from order statistics.

    None when there are too few cases to bound the percentile at all.
    """
    share, count = percentile / 100, len(after)
    spread = 1.96 * math.sqrt(count * share * (1 - share))
    low, high = math.floor(count * share - spread) - 1, math.ceil(count * share + spread)
    if low < 0 or high >= count:
        return None
    old, new = sorted(before), sorted(after)
    return new[low] - old[high], new[high] - old[low]


def sign_flip_p(gains: Sequence[float]) -> float:
    """One-sided: how often chance alone, flipping each case's sign, would lose at least as much.

    Exact for a few changed cases, seeded draws for more, and the normal limit for thousands.
    """
    moved = sorted(gain for gain in gains if abs(gain) > EPSILON)
    observed = math.fsum(moved) + EPSILON
    if len(moved) >= _NORMAL_FROM:
        spread = math.sqrt(math.fsum(gain * gain for gain in moved))
        return NormalDist().cdf((observed + min(map(abs, moved))) / spread)

    import numpy as np

    if len(moved) <= _EXACT_UP_TO:
        sums = np.zeros(1)
        for gain in moved:
            sums = np.concatenate([sums + gain, sums - gain])
        return float(np.mean(sums <= observed))
    random, sizes, as_bad = np.random.default_rng(SEED), np.array(moved), 0
    for _ in range(_DRAWS // 1000):
        signs = random.integers(0, 2, (1000, len(moved)), dtype=np.int8) * 2 - 1
        as_bad += int(np.sum(signs @ sizes <= observed))
    return (as_bad + 1) / (_DRAWS + 1)


def _student_975(freedom: int) -> float:
    # The Cornish-Fisher series, since importing scipy would take longer than a whole smoke run.
    z = NormalDist().inv_cdf(0.975)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))
