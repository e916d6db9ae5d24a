"""Writing and reading the baseline."""

import json

import pytest
from support.scenario import PASSAGE, accept, baseline_text, build, cases, traces

RECALL = {"metric": "recall@5", "max_drop": 0.05}
MATCH = {"metric": "answer_match", "max_drop": 0.05}


def entries(project):
    return {row["id"]: row for row in map(json.loads, baseline_text(project).splitlines()[1:])}


def test_it_is_versioned_sorted_and_the_same_whatever_the_order_of_cases(project):
    build(project, RECALL, MATCH, count=12)
    first = baseline_text(project)
    assert json.loads(first.splitlines()[0])["version"] == 1
    assert list(entries(project)) == sorted(f"c{n}" for n in range(12))
    assert entries(project)["c3"]["answer"] == PASSAGE
    assert entries(project)["c3"]["retrieved"] == ["d3"]
    project.cases(reversed(cases(12)))
    project.config(MATCH, RECALL)
    accept(project)
    assert baseline_text(project) == first


def test_it_is_written_only_on_request(project):
    build(project, RECALL, missed=(0,))
    before = baseline_text(project)
    project.traces(traces(10))
    assert project.gate().status == 0
    assert baseline_text(project) == before


def test_an_update_accepts_a_drop_and_prints_it(project):
    build(project, RECALL)
    project.traces(traces(10, missed=(4, 5)))
    assert "recall@5: 1.000 → 0.800; worse: c4, c5" in accept(project).output
    assert project.gate().status == 0


@pytest.mark.parametrize("now", [traces(10, missed=(0, 1)), traces(9)], ids=["min", "max_errors"])
def test_an_update_writes_nothing_when_an_absolute_rule_fails(project, now):
    build(project, RECALL | {"min": 0.9}, MATCH)
    before = baseline_text(project)
    project.traces(now)
    outcome = project.gate("--rag-update-baseline")
    assert outcome.status == 1
    assert "The baseline was not updated" in outcome.output
    assert baseline_text(project) == before


def test_an_errored_case_keeps_its_old_line(project):
    build(project, RECALL | {"max_errors": 1})
    before = entries(project)["c9"]
    project.traces(traces(9))
    accept(project)
    assert entries(project)["c9"] == before


@pytest.mark.parametrize("subset", [("--rag-tag", "P0"), ("--rag-smoke",)])
def test_a_subset_updates_only_its_cases_and_never_prunes(project, subset):
    build(project, RECALL, tags={"P0": (0,)}, smoke=1)
    before = entries(project)
    project.cases(cases(9, {"P0": (0,)}))
    project.traces(traces(9, missed=range(9)))
    accept(project, *subset)
    after = entries(project)
    assert after["c0"]["scores"]["recall@5"]["value"] == 0
    assert {**after, "c0": None} == {**before, "c0": None}


@pytest.mark.parametrize("choice", [("-k", "recall_at_5"), ("--rag-retrieval-only",)])
def test_an_update_changes_only_the_metrics_that_ran(project, choice):
    build(project, RECALL, MATCH)
    project.cases(cases(9))
    project.traces(traces(9, missed=(0,), answers={0: "No idea at all, maybe 3."}))
    accept(project, *choice)
    scores = entries(project)["c0"]["scores"]
    assert (scores["recall@5"]["value"], scores["answer_match"]["value"]) == (0, 1)
    assert "c9" in entries(project)


def test_a_full_run_prunes_cases_and_metrics(project):
    build(project, RECALL, MATCH)
    project.cases(cases(7))
    project.config(RECALL)
    assert "removed: c7, c8, c9" in accept(project).output
    assert [list(entry["scores"]) for entry in entries(project).values()] == [["recall@5"]] * 7


def test_another_baseline_by_path(project):
    build(project, RECALL)
    project.write("main.jsonl", baseline_text(project))
    project.traces(traces(10, missed=(0,)))
    accept(project)
    assert project.gate("--rag-baseline=main.jsonl").status == 1
    assert project.gate("--rag-baseline=absent.jsonl").status == 4


def test_a_baseline_saved_on_windows_reads_the_same(project):
    build(project, RECALL)
    project.write(
        "baseline.jsonl", "\ufeff" + baseline_text(project).replace("\n", "\r\n") + "\r\n"
    )
    assert project.gate().gate("recall@5")["paired"] == 10


@pytest.mark.parametrize(
    ("damage", "says"),
    [
        (
            lambda rows: [*rows[:2], "<<<<<<< HEAD", *rows[2:]],
            ":3: the baseline has merge-conflict",
        ),
        (lambda rows: [rows[0].replace(":1", ":2"), *rows[1:]], "newer pytest-rageval"),
        (lambda rows: [*rows[:-1], rows[-1][:30]], ":11: the baseline is damaged"),
        (lambda rows: [*rows, rows[1]], "holds 'c0' twice"),
        (lambda rows: [rows[0], rows[1].replace("1.0", '"high"')], ":2: the baseline is damaged"),
        (lambda rows: rows[1:], "this is not a baseline"),
    ],
)
def test_a_damaged_baseline_says_so_and_is_left_alone(project, damage, says):
    build(project, RECALL)
    damaged = "\n".join(damage(baseline_text(project).splitlines()))
    project.write("baseline.jsonl", damaged)
    outcome = project.gate("--rag-update-baseline")
    assert outcome.status == 4
    assert says in outcome.output
    assert baseline_text(project) == damaged
