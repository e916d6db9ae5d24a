"""`repeats: N`, and the noise that the audit measures from it."""

import json
import re

import pytest
import yaml
from support import scenario

# Odd cases find their evidence in the rounds that pattern.txt marks with a 1.
ALTERNATING = """
from collections import Counter
from pathlib import Path

asked = Counter()
pattern = Path(__file__).with_name("pattern.txt").read_text()

def ask(query):
    with Path(__file__).with_name("calls.log").open("a") as calls:
        calls.write(query + "\\n")
    asked[query] += 1
    n, mark = int(query.split()[-1]), pattern[asked[query] - 1]
    if n % 2 and mark == "!":
        raise RuntimeError("down")
    found = n % 2 == 0 or mark == "1"
    return {"answer": "15 days", "contexts": [{"id": f"d{n}" if found else "other"}]}
"""
# Every other case is a coin toss, in its ranking and in how many of four facts it states.
RANDOM = """
from pathlib import Path
from random import Random

rng = Random(Path(__file__).with_name("seed.txt").read_text())

def ask(query):
    n = int(query.split()[-1])
    ids = [f"d{n}"] if n % 2 or rng.random() < 0.5 else ["other"]
    facts = ["red", "green", "blue"] + ["gold"] * (n % 2 or rng.random() < 0.5)
    return {"answer": " ".join(facts), "contexts": [{"id": name} for name in ids]}
"""
SYSTEM = {"python": "app:ask", "concurrency": 1}


def run(project, pattern, *args):
    project.write("pattern.txt", pattern)
    return project.gate(*args)


@pytest.fixture
def alternating(project):
    project.write("app.py", ALTERNATING)
    gate = {"metric": "recall@5", "max_drop": 0.1}
    scenario.build(project, gate, count=2, accepted=False, system=SYSTEM, repeats=4)


def test_a_case_scores_the_mean_of_its_repeats_in_the_baseline_too(project, alternating):
    accepted = run(project, "1101", "--rag-update-baseline")
    stored = json.loads(scenario.baseline_text(project).splitlines()[-1])["scores"]["recall@5"]
    assert scenario.calls(project) == ["question 0"] * 4 + ["question 1"] * 4

    same, worse = run(project, "0111"), run(project, "1001")

    assert accepted.case("c1")["scores"]["recall@5"] == stored["value"] == 0.75
    assert accepted.case("c1")["diagnosis"] == "retrieval_miss", "though not in the first response"
    assert (same.status, same.gate("recall@5")["delta"]) == (0, 0)
    assert (worse.status, worse.gate("recall@5")["delta"]) == (1, -0.125)


def test_one_failed_repeat_is_the_cases_failure(project, alternating):
    outcome = run(project, "11!1", "--rag-update-baseline")

    assert outcome.status == 1 and outcome.case("c1")["diagnosis"] == "system_error"


def test_a_steady_system_has_no_noise(project, alternating):
    run(project, "1111", "--rag-update-baseline")

    assert "No noise: every repeat" in project.cli("audit").output


def noise(outcome, gate):
    [line] = [line for line in outcome.output.splitlines() if line.startswith(f"{gate}  ")]
    return re.split(r"\s{2,}", line)[1:]


def test_the_proposed_limits_quiet_the_false_alarms(project):
    def rerun(gates, seeds):
        project.config(*gates.values(), system=SYSTEM, repeats=5)
        return [project.write("seed.txt", str(seed)) and project.gate().statuses for seed in seeds]

    gates = {
        "drop": {"metric": "recall@5", "name": "drop", "max_drop": 0.01},
        "each": {"metric": "fact_coverage", "name": "each", "max_regressions": 0},
        "flips": {"metric": "hit@5", "name": "flips", "max_regressions": 0},
        "lax": {"metric": "recall@5", "name": "lax", "max_drop": 0.5},
        "floor": {"metric": "recall@5", "name": "floor", "min": 0.1},
    }
    facts = {"required_facts": ["red", "green", "blue", "gold"]}
    project.cases(case | facts for case in scenario.cases(40))
    project.write("app.py", RANDOM)
    project.write("seed.txt", "baseline")
    project.config(*gates.values(), system=SYSTEM, repeats=5)
    scenario.accept(project)

    audit = project.cli("audit")
    before = rerun(gates, range(6))
    for name in ("drop", "each", "flips"):
        gates[name] |= yaml.safe_load(noise(audit, name)[-1].partition(", or")[0])
    after = rerun(gates, range(6))

    # Twenty coins, each tossed five times in each of two runs.
    assert float(noise(audit, "drop")[1]) == pytest.approx((2 * 20 * 0.25 / 5) ** 0.5 / 40, rel=0.2)
    assert "or {confidence: 0.95, on_inconclusive: pass}" in noise(audit, "drop")[-1]
    assert 0 < gates["each"]["case_tolerance"] <= 0.3 and 0 < gates["flips"]["max_regressions"] < 20
    assert noise(audit, "lax")[2:] == ["0%", "-"]
    assert noise(audit, "floor")[3] == f"max_drop: {gates['drop']['max_drop']}"
    for name in ("drop", "each", "flips"):
        assert "failed" in [statuses[name] for statuses in before]
        assert "failed" not in [statuses[name] for statuses in after]
