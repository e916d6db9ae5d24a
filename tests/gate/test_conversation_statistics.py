"""Intervals and tests count a conversation as one unit, and still pair each turn by itself."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from pytest_rageval import evaluate
from pytest_rageval.gate.noise import measure_noise
from pytest_rageval.gate.rules import CaseGate
from pytest_rageval.gate.settings import GateConfig
from pytest_rageval.gate.statistics import mean_interval
from pytest_rageval.metrics.registry import find_metric
from pytest_rageval.model import Case, Place, Result, Score

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "gate_statistics.py"
simulation = SimpleNamespace(**runpy.run_path(str(SCRIPT)))
SCENARIOS = {scenario.name: scenario for scenario in simulation.TURN_COVERAGE}


def turns(name, count=6):
    return [{"query": f"{name} {n}", "expected_evidence_ids": ["d"]} for n in range(count)]


def missing(names):
    return lambda query, history=None: {
        "answer": "Yes.",
        "contexts": [{"id": "x" if query[0] in names else "d"}],
    }


@pytest.mark.parametrize("rule", ["max_drop", "max_drift"])
def test_one_conversation_going_wrong_is_one_piece_of_evidence(project, rule):
    def verdict(rows, names):
        gates = [{"metric": "hit@5", rule: 0.05, "confidence": 0.95}]
        return evaluate(
            rows, missing(names), gates, baseline=evaluate(rows, missing(""), ["hit@5"])
        )

    conversations = [{"id": name, "turns": turns(name)} for name in "ABCDEF"]
    one = verdict(conversations, "A")
    assert one.status == "error"
    assert "0 won, 6 lost of 36" in str(one)
    assert "chance could explain it (p = 0.5 " in str(one)
    assert verdict(conversations, "ABCDE").status == "failed"
    assert verdict([turn for name in "ABCDEF" for turn in turns(name)], "A").status == "failed"


def test_units_of_one_case_give_the_interval_of_lone_cases():
    changes = [0, 0, -1, 0.25, 0, -0.5, 0, 0]
    assert mean_interval(changes, [[n] for n in range(8)]) == pytest.approx(mean_interval(changes))


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("0/1, 30% break whole", "one of 30, 20 lone"),
        ("0/1, 30% break whole", "5 of 10, 100 lone"),
        ("tokens, 20% more", "20 of 5"),
        ("latency_p50, 20% slower", "3 of 15, 60 lone"),
    ],
)
def test_the_interval_covers_where_independent_turns_would_not(name, shape):
    assert simulation.turn_coverage(SCENARIOS[name], shape, 300) >= 0.93
    assert simulation.turn_coverage(SCENARIOS[name], shape, 300, grouped=False) < 0.9


def test_unchanged_conversations_seldom_raise_an_alarm():
    derailing = simulation.TURN_UNCHANGED[0]
    assert simulation.turn_alarms(derailing, "20 of 5", 300) <= 0.05
    assert simulation.turn_alarms(derailing, "20 of 5", 300, grouped=False) > 0.1


def test_noise_takes_a_conversations_turns_from_the_same_repeat():
    gate = CaseGate(find_metric("hit@5"), GateConfig(metric="hit@5", max_drop=0.1), Place())

    def deviation(conversation, size=0):
        scores = {"hit@5": Score(0.5, samples=(0, 1, 0, 1))}
        cases = (Case("q", f"c{n}", conversation=conversation) for n in range(9))
        return measure_noise(gate, [Result(c, scores=scores) for c in cases], size=size).deviation

    assert deviation("C") == pytest.approx(3 * deviation(""), rel=0.1)
    assert deviation("C", size=81) == pytest.approx(deviation(""), rel=0.1)
