"""Simulate the gate's statistics, and print their coverage, false alarms and power.

    python benchmarks/gate_statistics.py

Each trial draws a baseline and a run whose true difference is known, and reads the interval and
the paired test from the comparison that the gate itself uses. The last tables are of
conversations, beside what treating each turn as independent would give.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from pytest_rageval.gate.pairing import Comparison, Pair
from pytest_rageval.metrics.registry import find_metric

SIZES = (10, 20, 100, 1000)
CONFIDENCE = 0.95
# Every system below scores this on average.
MEAN = 0.9

Draw = Callable[[np.random.Generator, int], tuple[np.ndarray, np.ndarray]]


class Scenario(NamedTuple):
    name: str
    draw: Draw
    # The true change, of which a trial sees only a sample.
    change: float = 0.0
    metric: str = "recall@5"


def steady(rng, count):
    """Each case scores 0 or 1, and the same in every run."""
    return (rng.random(count) < MEAN) * np.ones((2, 1))


def flaky(rng, count, share=0.2):
    """Each case scores 0 or 1, and for a share of the cases that is a coin toss in each run."""
    kind = rng.random(count)
    chance = np.where(kind < share, 0.5, kind < MEAN + share / 2)
    return (rng.random((2, count)) < chance) * 1.0


def graded(rng, count):
    """Each case scores the supported share of one to five claims, drawn anew in each run."""
    claims = rng.integers(1, 6, count)
    return rng.binomial(claims, MEAN, (2, count)) / claims


def continuous(rng, count):
    """No two scores tie, so the test raises as many false alarms as its level allows."""
    return rng.beta(10 * MEAN, 10 * (1 - MEAN), (2, count))


def dropping(name: str, system: Draw, drop: float) -> Scenario:
    """Make a scenario in which enough cases fall to 0 to lower the mean by `drop`."""

    def draw(rng, count):
        before, after = system(rng, count)
        return before, after * (rng.random(count) >= drop / MEAN)

    return Scenario(f"{name}, drop {drop:g}" if drop else name, draw, -drop)


def growing_context(rng, count):
    before = rng.normal(3000, 600, count)
    return before, before + 800 * (rng.random(count) < 0.1)


def slower(rng, count):
    return rng.lognormal(0, 0.5, count), 1.2 * rng.lognormal(0, 0.5, count)


SYSTEMS = {"0/1, steady": steady, "0/1, 20% flaky": flaky, "graded": graded}
COVERAGE = [
    *(dropping("0/1, steady", steady, drop) for drop in (0.006, 0.03, 0.1, 0.3)),
    dropping("0/1, 20% flaky", flaky, 0.05),
    dropping("graded", graded, 0.05),
    Scenario("context_size, 10% grow", growing_context, 80, "context_size"),
    Scenario("latency_p50, 20% slower", slower, 0.2, "latency_p50"),
]
UNCHANGED = [
    dropping("0/1, 4% flaky", partial(flaky, share=0.04), 0),
    dropping("0/1, 20% flaky", flaky, 0),
    dropping("graded", graded, 0),
    dropping("continuous", continuous, 0),
]
WORSE = [
    dropping(name, system, drop) for name, system in SYSTEMS.items() for drop in (0.05, 0.1, 0.3)
]


# The number of turns in each conversation. 1 is a lone case.
SHAPES = {
    "5 of 4 turns": [4] * 5,
    "20 of 5": [5] * 20,
    "100 of 3": [3] * 100,
    "40 of 1 to 10": list(range(1, 11)) * 4,
    "one of 30, 20 lone": [30] + [1] * 20,
    "one of 20, 200 lone": [20] + [1] * 200,
    "3 of 15, 60 lone": [15] * 3 + [1] * 60,
    "5 of 10, 100 lone": [10] * 5 + [1] * 100,
}


def shared(rng, sizes, alike=1.0):
    """Draw for each turn. A share `alike` of the turns take their conversation's common draw."""
    count = sum(sizes)
    return np.where(
        rng.random(count) < alike, rng.random(len(sizes)).repeat(sizes), rng.random(count)
    )


def breaking(chance, alike=1.0):
    """Every turn scores 1, until it breaks."""
    return lambda rng, sizes: (np.ones(sum(sizes)), 1.0 * (shared(rng, sizes, alike) >= chance))


def derailing(rng, sizes):
    """In each run, a fifth of the conversations go wrong at some turn and never recover."""
    turn = np.concatenate([np.arange(size) / size for size in sizes])
    return [1.0 * ((shared(rng, sizes) >= 0.2) | (turn < shared(rng, sizes))) for _ in range(2)]


def drifting(drop):
    """Continuous scores. Half of a turn's luck is its conversation's."""

    def draw(rng, sizes):
        before, after = ((shared(rng, sizes) + rng.random(sum(sizes))) / 4 for _ in range(2))
        return 0.5 + before, 0.5 + after - drop

    return draw


def skewed(factor):
    """Log-normal amounts, most of whose spread is the conversation's."""

    def draw(rng, sizes):
        before, after = (
            np.exp(rng.normal(0, 0.45, len(sizes)).repeat(sizes) + rng.normal(0, 0.2, sum(sizes)))
            for _ in range(2)
        )
        return before, factor * after

    return draw


_SIGMA = np.hypot(0.45, 0.2)
TURN_COVERAGE = [
    *(Scenario(f"0/1, {p:.0%} break whole", breaking(p), -p) for p in (0.02, 0.1, 0.3, 0.5)),
    Scenario("0/1, 10% break, half alike", breaking(0.1, 0.5), -0.1),
    Scenario("0/1, 10% break independently", breaking(0.1, 0), -0.1),
    Scenario("0/1, derailing", derailing),
    Scenario("continuous, drop 0.05", drifting(0.05), -0.05),
    Scenario("tokens, 20% more", skewed(1.2), 0.2 * np.exp(_SIGMA**2 / 2), "tokens"),
    Scenario("latency_p50, 20% slower", skewed(1.2), 0.2, "latency_p50"),
    Scenario("latency_p90, 20% slower", skewed(1.2), 0.2 * np.exp(1.2816 * _SIGMA), "latency_p90"),
]
TURN_UNCHANGED = [
    Scenario("0/1, derailing", derailing),
    Scenario("continuous", drifting(0)),
    Scenario("tokens", skewed(1), metric="tokens"),
]
TURN_WORSE = [
    Scenario("0/1, 30% break whole", breaking(0.3)),
    Scenario("continuous, drop 0.05", drifting(0.05)),
]


def of_turns(scenario: Scenario, shape: str, trials: int, *, grouped: bool) -> Iterator[Comparison]:
    rng, sizes = np.random.default_rng(list(f"{shape} {scenario.name}".encode())), SHAPES[shape]
    units = [f"u{unit}" for unit, size in enumerate(sizes) for _ in range(size)]
    ids, metric = [f"c{n}" for n in range(len(units))], find_metric(scenario.metric)
    conversations = dict(zip(ids, units, strict=True)) if grouped else {}
    for _ in range(trials):
        pairs = list(map(Pair, ids, *(values.tolist() for values in scenario.draw(rng, sizes))))
        yield Comparison(metric, "", pairs, conversations=conversations)


def turn_coverage(scenario: Scenario, shape: str, trials: int, *, grouped=True) -> float | None:
    """None where there are too few conversations for the percentile to have an interval."""
    intervals = [paired.interval for paired in of_turns(scenario, shape, trials, grouped=grouped)]
    if None in intervals:
        return None
    return sum(low <= scenario.change <= high for low, high in intervals) / trials


def turn_alarms(scenario: Scenario, shape: str, trials: int, *, grouped=True) -> float:
    tests = [paired.p_worse for paired in of_turns(scenario, shape, trials, grouped=grouped)]
    return sum(p <= 1 - CONFIDENCE for p in tests) / trials


def print_turn_table(title: str, figure: Callable, scenarios: list[Scenario], trials: int) -> list:
    print(f"\n| {title} (with turns as independent) | {' | '.join(SHAPES)} |")
    print("|---" * (len(SHAPES) + 1) + "|")
    figures = []
    for scenario in scenarios:
        row = [
            [figure(scenario, shape, trials, grouped=grouped) for grouped in (True, False)]
            for shape in SHAPES
        ]
        cells = ("{} ({})".format(*("-" if x is None else f"{x:.1%}" for x in two)) for two in row)
        print(f"| {scenario.name} | {' | '.join(cells)} |", flush=True)
        figures += [ours for ours, _ in row if ours is not None]
    return figures


def comparisons(scenario: Scenario, count: int, trials: int) -> Iterator[Comparison]:
    rng, metric = (
        np.random.default_rng([count, *scenario.name.encode()]),
        find_metric(scenario.metric),
    )
    for _ in range(trials):
        before, after = (values.tolist() for values in scenario.draw(rng, count))
        yield Comparison(metric, "", list(map(Pair, [""] * count, before, after)))


def coverage(scenario: Scenario, count: int, trials: int) -> float:
    intervals = [paired.interval for paired in comparisons(scenario, count, trials)]
    return sum(low <= scenario.change <= high for low, high in intervals) / trials


def alarms(scenario: Scenario, count: int, trials: int) -> float:
    """Return how often a gate with `max_drop: 0` fails, where the paired test alone decides."""
    tests = [paired.p_worse for paired in comparisons(scenario, count, trials)]
    return sum(p <= 1 - CONFIDENCE for p in tests) / trials


def print_table(
    title: str, figure: Callable, scenarios: list[Scenario], sizes, trials: int
) -> list:
    print(f"\n| {title} | {' | '.join(f'{size:,} cases' for size in sizes)} |")
    print("|---" * (len(sizes) + 1) + "|")
    figures = []
    for scenario in scenarios:
        row = [figure(scenario, size, trials) for size in sizes]
        print(f"| {scenario.name} | {' | '.join(f'{share:.1%}' for share in row)} |", flush=True)
        figures += row
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=4000, help="a quarter as many for the power")
    parser.add_argument("--cases", type=int, nargs="+", default=SIZES)
    parser.add_argument("--only", choices=["cases", "conversations"])
    options = parser.parse_args()
    sizes, trials = options.cases, options.trials
    if options.only != "conversations":
        covered = min(print_table("Coverage", coverage, COVERAGE, sizes, trials))
        alarmed = max(print_table("False alarms", alarms, UNCHANGED, sizes, trials))
        print_table("Power", alarms, WORSE, sizes, trials // 4)
        print(f"\nLowest coverage {covered:.1%}; most false alarms {alarmed:.1%}")
    if options.only != "cases":
        covered = min(print_turn_table("Coverage", turn_coverage, TURN_COVERAGE, trials))
        alarmed = max(print_turn_table("False alarms", turn_alarms, TURN_UNCHANGED, trials))
        print_turn_table("Power", turn_alarms, TURN_WORSE, trials // 4)
        print(f"\nConversations: lowest coverage {covered:.1%}; most false alarms {alarmed:.1%}")
    chance = 2 * (CONFIDENCE * (1 - CONFIDENCE) / trials) ** 0.5
    print(f"With {trials:,} trials, either is within about {chance:.1%} of its true value")


if __name__ == "__main__":
    main()
