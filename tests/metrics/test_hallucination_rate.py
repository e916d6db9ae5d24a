"""`hallucination_rate`, from its gates to the tools that read its scores."""

import json

import pytest
from support import labelled
from support.reported import FAITHFULNESS, RECALL, accept, case, invented, trace

RATE = "hallucination_rate"
FALSE = "It has a free canteen."


def one_invented(project):
    project.traces([invented(0), *map(trace, range(1, 4))])


@pytest.mark.parametrize(
    ("rule", "tight", "loose"),
    [("max", 0.2, 0.25), ("max_drop", 0.2, 0.25), ("max_regressions", 0, 1)],
)
def test_one_false_statement_fails_the_gate_and_is_named(project, judge, rule, tight, loose):
    accept(project, RECALL, {"metric": RATE, rule: tight}, **judge.settings)
    one_invented(project)

    outcome = project.gate()

    assert (outcome.status, outcome.gate(RATE)["value"]) == (1, 0.25)
    assert "c0  0.000 → 1.000  hallucination" in outcome.output
    assert f"unsupported: {FALSE}" in outcome.output
    assert outcome.report["advice"].startswith("Start with generation: in 1 case")
    project.config(RECALL, {"metric": RATE, rule: loose}, **judge.settings)
    assert project.gate().status == 0


def test_fewer_hallucinations_are_a_win(project, judge):
    accept(project, {"metric": RATE, "max_drop": 0, "max_regressions": 0}, **judge.settings)
    one_invented(project)
    project.gate("--rag-update-baseline")
    project.traces(map(trace, range(4)))
    outcome = project.gate()
    assert (outcome.status, outcome.gate(RATE)["won"]) == (0, ["c0"])


@pytest.mark.parametrize(
    ("response", "value"), [({"answer": "I don't know."}, None), ({"contexts": []}, 1)]
)
def test_what_needs_no_verdict_still_cant_pass(project, judge, response, value):
    project.cases([case(0)])
    project.traces([trace(0, **response)])
    project.config({"metric": RATE, "max": 0}, **judge.settings)
    outcome = project.gate()
    assert (outcome.status, outcome.case("c0")["scores"].get(RATE)) == (1, value)
    assert judge.requests == []


def test_one_verdict_serves_both_metrics_and_is_shown_once(project, judge):
    accept(project, FAITHFULNESS, {"metric": RATE, "max": 0}, **judge.settings)
    assert len(judge.requests) == 2 * 4
    one_invented(project)

    outcome = project.gate("--rag-markdown=r.md", "--rag-csv=r.csv", "--rag-html=r.html")

    assert outcome.case("c0")["scores"] == {"faithfulness": 0.5, RATE: 1}
    assert (project.path / "r.csv").read_text().count(f": {FALSE}") == 1
    assert (project.path / "r.md").read_text().count("unsupported") == 1
    assert RATE in (project.path / "r.html").read_text()
    assert project.cli("explain", "c0").output.count(f"): {FALSE}") == 1
    assert "Worse" in project.cli("diff", "baseline", "last").output


def test_the_audit_sees_it_catch_an_invented_sentence(project, judge):
    accept(project, {"metric": RATE, "max_regressions": 0}, **judge.settings)
    lines = project.cli("audit").output.splitlines()
    [row] = [line for line in lines if line.startswith("invented sentence  ")]
    assert "1 case" in row and row.endswith(RATE)


def test_it_is_labelled_as_faithfulness(project, judge):
    accept(project, {"metric": RATE}, **judge.settings)
    outcome = project.cli("label", "--metric", RATE, "--size", 1, stdin="y\n")
    assert "Do the passages support everything" in outcome.output
    assert json.loads((project.path / "labels.jsonl").read_text())["labels"] == {"faithfulness": 1}


def test_its_labels_are_the_opposite_of_faithfulness(project, judge):
    project.config({"metric": RATE}, **judge.settings)
    rows = [
        row | {"labels": {RATE: 1 - row["labels"]["faithfulness"]}} for row in labelled.rows(12)
    ]
    project.jsonl("labels.jsonl", rows)
    outcome = project.cli("calibrate", "labels.jsonl")
    assert "faithfulness: 22 labels (12 yes, 10 no)" in outcome.output


def test_a_users_own_metric_of_that_name_still_wins(project):
    project.write("own.py", "def rate(case, response):\n    return 0.25\n")
    own = {RATE: {"python": "own:rate", "higher_is_better": False}}
    outcome = accept(project, RECALL, {"metric": RATE, "max": 0.3}, metrics=own)
    assert outcome.gate(RATE)["value"] == 0.25
    assert outcome.case("c0")["diagnosis"] == "ok"
