"""Measure how much a gate moves when nothing has changed, and find settings that keep it quiet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_rageval.gate.base import Gate
from pytest_rageval.gate.statistics import EPSILON, SEED, Units, units_of
from pytest_rageval.model import Result

# A limit that noise alone breaks more often than this gets a proposal from the audit.
FALSE_ALARMS = 0.05
# Proposals aim lower, since the noise is itself estimated from a few repeats.
_RARE = 0.01
# Each repeat costs a whole run, so past five it is left to `confidence`.
_REPEATS = (2, 3, 5)
_PAIRS, _FEWEST_PAIRS, _VALUES_DRAWN = 2000, 200, 10_000_000
# A wider tolerance would forgive a case that has lost most of its score.
_WIDEST_TOLERANCE = 0.5
# Up to here, a mean of repeats still shows a case that now always fails. A larger count doesn't.
_WIDEST_WITH_REPEATS = 0.8

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Noise:
    """Simulated pairs of runs of the unchanged system, and what they do to one gate."""

    gate: Gate
    # Of the cases that have several values, how many had different ones.
    cases: int
    varying: int
    # For each pair: how much worse the gate's value came out, and how much worse each case did.
    drops: Values
    losses: Values
    # For each pair: the size of the first run's value, of which `max_increase` is a share.
    levels: Values
    units: Units = None

    @property
    def deviation(self) -> float:
        return float(self.drops.std())

    @property
    def false_alarms(self) -> float:
        """How often noise alone breaks a rule that compares with the baseline."""
        return float((self.too_far | self.too_many).mean())

    @property
    def too_far(self) -> NDArray[np.bool_]:
        rules = self.gate.rules
        limits = [limit for limit in (rules.max_drop, rules.max_drift) if limit is not None]
        past = self.drops > min(limits, default=math.inf) + EPSILON
        if rules.max_increase is not None:
            past |= self.drops > rules.max_increase * self.levels + EPSILON
        if rules.confidence is not None and rules.on_inconclusive == "pass":
            # The normal limit of the gate's paired test.
            losses = self.losses
            if self.units:
                losses = np.column_stack([losses[:, unit].sum(axis=1) for unit in self.units])
            spread = np.sqrt((losses**2).sum(axis=1))
            past &= losses.sum(axis=1) > NormalDist().inv_cdf(rules.confidence) * spread
        return past

    @property
    def too_many(self) -> NDArray[np.bool_]:
        most, is_latency = self.gate.rules.max_regressions, self.gate.metric.percentile is not None
        return self._regressions > (math.inf if most is None or is_latency else most)

    @property
    def _regressions(self) -> NDArray[np.int_]:
        return np.asarray((self.losses > self.gate.rules.case_tolerance + EPSILON).sum(axis=1))

    def quiet_drop(self) -> float:
        """A `max_drop` that noise seldom breaks."""
        return _limit_above(self.drops)

    def quiet_increase(self) -> float | None:
        """A `max_increase` that noise seldom breaks. None if the value may be 0."""
        return _limit_above(self.drops / self.levels) if self.levels.min() > EPSILON else None

    def quiet_regressions(self, widest: float = _WIDEST_TOLERANCE) -> dict[str, Any]:
        """The `case_tolerance`, or else the `max_regressions`, that noise seldom breaks."""
        allowed = self.gate.rules.max_regressions or 0
        tolerance = _limit_above(np.sort(self.losses, axis=1)[:, -1 - allowed])
        if tolerance <= widest or not self.gate.metric.bounded:
            return {"case_tolerance": tolerance}
        return {"max_regressions": math.ceil(np.quantile(self._regressions, 1 - _RARE))}

    def under(self, settings: dict[str, Any]) -> "Noise":
        rules = self.gate.rules.model_copy(update=settings)
        return replace(self, gate=replace(self.gate, rules=rules))


@dataclass(frozen=True)
class Remedy:
    """The `repeats`, and the settings of each gate by its id, under which noise is seldom red."""

    repeats: int
    settings: dict[str, dict[str, Any]]
    # Each gate that varies, by its id: as it is today, and with those.
    before: dict[str, Noise]
    after: dict[str, Noise]


def measure_noise(
    gate: Gate, results: Sequence[Result], repeats: int | None = None, size: int = 0
) -> Noise | None:
    """Simulate pairs of runs from the results' repeats. Return None if no case has any.

    The simulated runs ask each case `repeats` times, or as often as the results did. If the results
    are a sample, `size` is the number of cases that they stand for.
    """
    metric = gate.metric
    scores = ((r.case, r.scores.get(metric.name)) for r in results if gate.covers(r.case))
    scored = [(case, s.samples or (s.value,)) for case, s in scores if s and s.value is not None]
    samples = [values for _, values in scored]
    if not (repeated := sum(len(values) > 1 for values in samples)):
        return None
    varying = sum(max(values) - min(values) > EPSILON for values in samples)
    # Each copy of a conversation in the sample stands for another conversation.
    copies = [divmod(index, len(scored)) for index in range(max(size, len(scored)))]
    samples, names = [samples[at] for _, at in copies], [case.conversation for case, _ in scored]
    units = units_of(names[at] and f"{copy} {names[at]}" for copy, at in copies)
    rng = np.random.default_rng(SEED)
    before, after = (_simulated_runs(samples, units, repeats, rng) for _ in range(2))
    sign, levels = 1 if metric.higher_is_better else -1, _gate_values(before, metric.percentile)
    drops = levels - _gate_values(after, metric.percentile)
    losses = np.minimum(sign * (before - after), 1 if metric.bounded else np.inf)
    return Noise(gate, repeated, varying, sign * drops, losses, np.abs(levels), units)


def remedy(sizes: Sequence[tuple[Gate, int]], results: Sequence[Result], repeats: int) -> Remedy:
    """Find the fewest repeats that quiet the gates, each given with its number of cases.

    No `max_drop` is loosened. `on_inconclusive: pass` lets a drop in only a few cases through, so
    it is kept for the gates that repeats can't quiet.
    """

    def measured(count: int) -> dict[str, Noise]:
        found = (measure_noise(gate, results, count, size) for gate, size in sizes)
        return {noise.gate.id: noise for noise in found if noise and noise.varying}

    before = after = measured(repeats)
    for more in (count for count in _REPEATS if count > repeats):
        if all(noise.false_alarms <= _RARE for noise in after.values()):
            break
        repeats, after = more, measured(more)
    settings = {}
    for gate_id, noise in after.items():
        wanted: dict[str, Any] = {}
        if before[gate_id].too_far.mean() > _RARE and noise.gate.rules.confidence is None:
            wanted["confidence"] = 0.95
        if noise.too_far.mean() > 2 * _RARE:
            wanted["on_inconclusive"] = "pass"
            if noise.under(wanted).too_far.mean() > 2 * _RARE:
                wanted["confidence"] = max(0.99, noise.gate.rules.confidence or 0)
        if noise.too_many.mean() > 2 * _RARE:
            wanted |= noise.quiet_regressions(_WIDEST_WITH_REPEATS)
        settings[gate_id] = {k: v for k, v in wanted.items() if getattr(noise.gate.rules, k) != v}
    quieted = {gate_id: noise.under(settings[gate_id]) for gate_id, noise in after.items()}
    return Remedy(repeats, {k: v for k, v in settings.items() if v}, before, quieted)


def _simulated_runs(
    samples: list[tuple[float, ...]], units: Units, repeats: int | None, rng: np.random.Generator
) -> Values:
    """Draw each case's mean from its own repeats. The result has a row for each run.

    The turns of a conversation are drawn from the same playing of it.
    """
    pairs = max(_FEWEST_PAIRS, min(_PAIRS, _VALUES_DRAWN // len(samples)))
    means = np.empty((pairs, len(samples)))
    for unit in units or ([index] for index in range(len(samples))):
        # By the number of values, since a turn has none for a repeat that it left unanswered.
        chosen: dict[int, NDArray[np.int64]] = {}
        for index in unit:
            values = np.array(samples[index])
            count, mean = len(values), values.mean()
            if values.min() == values.max():
                means[:, index] = mean
                continue
            if count not in chosen:
                chosen[count] = rng.integers(0, count, (pairs, repeats or count))
            # Drawing from a sample understates the spread by this much.
            widening = math.sqrt(count / (count - 1))
            means[:, index] = mean + widening * (values[chosen[count]].mean(axis=1) - mean)
    return means


def _gate_values(runs: Values, percentile: float | None) -> Values:
    summary = runs.mean(axis=1) if percentile is None else np.percentile(runs, percentile, axis=1)
    return np.asarray(summary)


def _limit_above(values: Values) -> float:
    """Choose a limit that few of the values exceed, rounded up to two significant digits."""
    limit = max(float(np.quantile(values, 1 - _RARE)), EPSILON)
    step = 10.0 ** (math.floor(math.log10(limit)) - 1)
    return float(f"{math.ceil(limit / step - 1e-6) * step:.2g}")
