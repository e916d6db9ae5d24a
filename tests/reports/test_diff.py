import pytest
from support.reported import FAITHFULNESS, RECALL, accept, case, invented, missed, run_id, trace


def diff(project, a, b):
    outcome = project.cli("diff", a, b)
    assert outcome.status == 0, outcome.output
    return " ".join(outcome.output.split())


def test_every_way_of_naming_the_earlier_side_gives_the_gates_own_figures(project):
    first = run_id(accept(project))
    project.git("init")
    project.git("add", ".")
    project.git("commit", "-m", "first")
    project.traces([trace(0), missed(1), trace(2), trace(3)])
    low, high = project.gate().gate("recall@2")["interval"]

    file = f".rageval/runs/{first}.jsonl"
    for earlier in ("previous", first, file, "baseline", "baseline.jsonl", "git:HEAD"):
        text = diff(project, earlier, "last")
        assert f"recall@2 1.000 0.750 -0.250 {low:+.3f} to {high:+.3f} 0/1 4" in text
        assert "version changed: index: v1 → v2" in text
        assert text.endswith(
            "Worse in B: 1 case c1 retrieval_miss When does office 1 open? recall@2 1.000 → 0.000"
        )
    assert "Better in B: 1 case c1 When" in diff(project, "last", "baseline")


def test_edited_added_and_removed_cases_do_not_pair(project):
    accept(project)
    project.cases([case(0), case(1, expected_quotes=["parking"]), case(2), case(4)])
    project.traces(map(trace, range(5)))
    project.gate()
    text = diff(project, "previous", "last")
    assert "recall@2 1.000 1.000 +0.000" in text
    assert text.endswith("0/0 2 edited, not paired: c1 only in A: c3 only in B: c4")


def test_different_judges_do_not_pair(project, judges):
    accept(project, RECALL, FAITHFULNESS, **judges)
    project.traces(map(invented, range(4)))
    project.gate()
    assert "faithfulness 1.000 0.500" in diff(project, "baseline", "last")
    project.gate("--rag-judge=b")
    text = diff(project, "baseline", "last")
    assert "faithfulness: not compared, since the judges differ: real/model-a" in text
    assert "0.500" not in text
    assert "recall@2 1.000 1.000" in text


def test_a_crash_and_a_refusal_are_losses(project, judges):
    accept(project, FAITHFULNESS, count=2, **judges)
    project.traces([{"id": "c0", "error": "timed out"}, trace(1, answer="I don't know.")])
    project.gate()
    text = diff(project, "previous", "last")
    assert "no response in B: c0" in text
    assert "Worse in B: 2 cases" in text
    assert "faithfulness 1.000 → unanswered" in text


def test_a_metric_that_one_side_lacks_is_named(project):
    accept(project)
    project.config({"metric": "hit@1"})
    project.gate()
    text = diff(project, "previous", "last")
    assert "no score that can be compared" in text
    assert "hit@1: scored only in B recall@2: scored only in A" in text


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ("nope", "no kept run is 'nope'"),
        ("baseline", "there is no baseline at baseline.jsonl"),
        ("cases.jsonl", "this is not a run"),
        ("git:nope", "doesn't resolve"),
    ],
)
def test_a_side_that_is_not_there_is_an_error(project, side, message):
    accept(project)
    (project.path / "baseline.jsonl").unlink()
    outcome = project.cli("diff", side, "last")
    assert outcome.status == 4
    assert message in outcome.output
