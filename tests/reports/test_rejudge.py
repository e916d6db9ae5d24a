import json

import pytest
from support.judge_server import Reply, fair_reply
from support.reported import FAITHFULNESS, RECALL, accept, case, invented, run_id, trace

CONTEXT_RECALL = {"metric": "context_recall", "max_drop": 0.05}


def baseline(project):
    return (project.path / "baseline.jsonl").read_text(encoding="utf-8")


def rejudge(project, run="last"):
    return project.cli("baseline", "rejudge", run, "--judge", "b")


def unchanged_by_rejudge(project, run="last"):
    before = baseline(project)
    outcome = rejudge(project, run)
    assert baseline(project) == before
    return outcome


def doubt_office_zero(request):
    reply = fair_reply(request)
    if request.kind == "verdicts" and "Office 0" in request.given["statements"][0]:
        reply["statements"][0]["verdict"] = 0
    return reply


def test_the_baseline_carries_over_without_the_system(project, judges, second_judge):
    kept = run_id(accept(project, RECALL, FAITHFULNESS, **judges))
    second_judge.script = doubt_office_zero
    before = [json.loads(line) for line in baseline(project).splitlines()]
    traces = (project.path / "traces.jsonl").rename(project.path / "away")
    outcome = rejudge(project, kept)

    assert outcome.status == 0, outcome.output
    assert f"Updated baseline.jsonl from the run {kept}." in outcome.output
    assert "faithfulness: 0.750 on 4 cases; 1.000 by real/model-a" in outcome.output
    assert "judge: b (vllm: real/model-b): 8 calls" in outcome.output
    header, *after = [json.loads(line) for line in baseline(project).splitlines()]
    [new] = header["judges"].keys() - before[0]["judges"].keys()
    values = [entry["scores"].pop(f"faithfulness by {new}")["value"] for entry in after]
    assert (values, after) == ([0, 1, 1, 1], before[1:])

    traces.rename(project.path / "traces.jsonl")
    assert [project.gate(f"--rag-judge={name}").status for name in "ab"] == [0, 0]
    project.traces(map(invented, range(4)))
    assert project.gate("--rag-judge=b").gate("faithfulness")["status"] == "failed"


@pytest.mark.parametrize(
    "changed",
    [invented(1), trace(1, contexts=trace(1)["contexts"][::-1]), trace(1, refused=True)],
    ids=["answer", "passages", "refusal"],
)
def test_other_responses_are_refused_and_the_right_run_is_named(
    project, judges, second_judge, changed
):
    right = run_id(accept(project, FAITHFULNESS, count=2, **judges))
    project.traces([trace(0), changed])
    project.gate()
    outcome = unchanged_by_rejudge(project)
    assert outcome.status == 4
    assert "other responses to 1 case (c1)" in outcome.output
    assert f"Use the run {right}" in outcome.output
    assert second_judge.requests == []


def test_an_edit_of_a_case_is_not_accepted_on_the_way(project, judges):
    right = run_id(accept(project, CONTEXT_RECALL, count=2, **judges))
    project.cases([case(0), case(1, expected_answer="It has a canteen.")])
    project.gate()
    assert "edits to 1 case (c1)" in unchanged_by_rejudge(project).output
    assert rejudge(project, right).status == 0
    assert project.gate("--rag-judge=b").gate("context_recall")["edited"] == ["c1"]


def test_a_subset_says_which_cases_it_left_behind(project, judges):
    accept(project, RECALL, FAITHFULNESS, **judges)
    project.gate("--rag-tag=odd", "--rag-no-judge")
    outcome = rejudge(project)
    assert outcome.status == 0
    assert "on 2 cases" in outcome.output
    assert "not yet compared under this judge: c0, c2." in outcome.output


def test_a_run_without_answers_carries_only_what_needs_none(project, judges):
    accept(project, RECALL, CONTEXT_RECALL, FAITHFULNESS, **judges)
    project.traces(trace(n, answer=None) for n in range(4))
    project.gate("--rag-retrieval-only")
    outcome = rejudge(project)
    assert "context_recall: 1.000 on 4 cases" in outcome.output
    assert "faithfulness: not carried over" in outcome.output
    assert baseline(project).count("faithfulness by") == 4


def test_a_judge_that_fails_on_one_case_writes_nothing(project, judges, second_judge):
    accept(project, FAITHFULNESS, **judges)
    second_judge.script = lambda request: Reply("no", 400) if "Office 2" in request.prompt else None
    outcome = unchanged_by_rejudge(project)
    assert outcome.status == 75
    assert "1 case could not be scored" in outcome.output


def test_a_limit_that_the_new_judge_misses_writes_nothing(project, judges, second_judge):
    accept(project, FAITHFULNESS | {"min": 0.9}, **judges)
    second_judge.script = doubt_office_zero
    outcome = unchanged_by_rejudge(project)
    assert outcome.status == 1
    assert "0.750 is below min 0.9" in outcome.output


def test_with_nothing_to_carry_over_it_says_what_to_do(project, judges):
    accept(project, RECALL, **judges)
    assert "no gate uses this judge" in unchanged_by_rejudge(project).output
    project.config(FAITHFULNESS, **judges)
    (project.path / "baseline.jsonl").unlink()
    outcome = rejudge(project)
    assert (outcome.status, "--rag-update-baseline" in outcome.output) == (4, True)
