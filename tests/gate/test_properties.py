"""Seeded properties of whole runs."""

import random

import pytest
from support.scenario import accept

METRICS = ["recall@3", "hit@3", "precision@3", "mrr@3", "ndcg@3", "map@3", "answer_match"]
GATES = [{"metric": metric, "max_drop": 0, "max_regressions": 0} for metric in METRICS]
DOCUMENTS = [f"d{n}" for n in range(8)]
ANSWERS = ["I don't know.", "12 days", "15 days"]
SYSTEM = """
import json, random, time
from pathlib import Path

rows = Path(__file__).with_name("traces.jsonl").read_text().splitlines()
traces = {row["query"]: row for row in map(json.loads, rows)}

def ask(query):
    time.sleep(random.random() / 500)
    return {key: traces[query][key] for key in ("answer", "contexts")}
"""


def random_cases(rng):
    return [
        {
            "id": f"c{n}",
            "query": f"question {n}",
            "expected_answer": "15 days",
            "expected_evidence_ids": {d: rng.randint(1, 3) for d in rng.sample(DOCUMENTS, 3)},
            "tags": [rng.choice("abc")],
        }
        for n in range(40)
    ]


def random_traces(rng, cases):
    return [
        {"query": c["query"], "answer": rng.choice(ANSWERS), "contexts": rng.sample(DOCUMENTS, 5)}
        for c in cases
    ]


def record_baseline(project, cases, traces):
    project.cases(cases)
    project.traces(traces)
    project.config(
        *({**gate, "max_unanswered": 1} if "@" not in gate["metric"] else gate for gate in GATES)
    )
    accept(project)


@pytest.mark.parametrize("seed", range(3))
def test_order_and_concurrency_never_change_a_result(project, seed):
    rng = random.Random(seed)
    cases = random_cases(rng)
    record_baseline(project, cases, random_traces(rng, cases))
    project.traces(random_traces(rng, cases))
    project.write("app.py", SYSTEM)
    gates = [*GATES, {"metric": "ndcg@5", "name": "noisy", "min": 0.9}]
    reports = []
    for concurrency in (1, 8):
        rng.shuffle(cases)
        project.cases(cases)
        project.config(*gates, system={"python": "app:ask", "concurrency": concurrency})
        reports.append(project.gate().report)
    first, second = reports
    assert first["status"] == "failed"
    assert (first["gates"], first["advice"]) == (second["gates"], second["advice"])
    assert {c["id"]: c for c in first["cases"]} == {c["id"]: c for c in second["cases"]}


@pytest.mark.parametrize("seed", range(8))
def test_a_strictly_better_run_never_fails_a_relative_gate(project, seed):
    rng = random.Random(seed)
    cases = random_cases(rng)
    traces = random_traces(rng, cases)
    record_baseline(project, cases, traces)
    for case, trace in zip(cases, traces, strict=True):
        ranking, grades = trace["contexts"], case["expected_evidence_ids"]
        high, low = sorted(rng.sample(range(5), 2))
        if grades.get(ranking[low], 0) > grades.get(ranking[high], 0):
            ranking[high], ranking[low] = ranking[low], ranking[high]
        trace["answer"] = rng.choice(ANSWERS[ANSWERS.index(trace["answer"]) :])
    project.traces(traces)
    project.config(*GATES)
    outcome = project.gate()
    assert outcome.status == 0, outcome.output
    assert any(gate["won"] for gate in outcome.report["gates"])
