"""A smaller run of benchmarks/gate_statistics.py, and the paired test against scipy's."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from pytest_rageval.gate.statistics import sign_flip_p

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "gate_statistics.py"
simulation = SimpleNamespace(**runpy.run_path(str(SCRIPT)))
TRIALS = 1000


@pytest.mark.parametrize("scenario", simulation.COVERAGE, ids=lambda scenario: scenario.name)
def test_the_interval_covers_the_true_change(scenario):
    for count in (10, 20, 100):
        assert simulation.coverage(scenario, count, TRIALS) >= 0.93


# Not the continuous one: its true rate is 5% itself, and the next tests pin its p down instead.
@pytest.mark.parametrize("scenario", simulation.UNCHANGED[:3], ids=lambda scenario: scenario.name)
def test_an_unchanged_system_seldom_raises_an_alarm(scenario):
    for count in (10, 20, 100):
        assert simulation.alarms(scenario, count, TRIALS) <= 0.05


@pytest.mark.parametrize(("count", "drop"), [(20, 0.5), (100, 0.2), (1000, 0.05)])
def test_a_real_drop_is_found(count, drop):
    scenario = simulation.dropping("flaky", simulation.flaky, drop)

    assert simulation.alarms(scenario, count, 100) >= 0.9


@pytest.mark.parametrize(("wins", "losses"), [(0, 4), (0, 5), (3, 9), (40, 60), (980, 1050)])
def test_on_0_1_scores_it_is_the_sign_test(wins, losses):
    from scipy.stats import binom

    expected = binom.cdf(wins, wins + losses, 0.5)

    assert sign_flip_p([1.0] * wins + [0.0] * 7 + [-1.0] * losses) == pytest.approx(expected, 1e-3)


@pytest.mark.parametrize("count", [9, 16, 17, 19])
def test_drawn_signs_are_close_to_all_signs_and_never_bolder(count):
    gains = np.random.default_rng(count).normal(-0.1, 0.25, count)
    signs = (np.arange(2**count)[:, None] >> np.arange(count) & 1) * 2 - 1
    exact = np.mean(signs @ gains <= gains.sum() + 1e-9)

    assert exact - 1e-12 <= sign_flip_p(gains.tolist()) <= exact + 0.015
