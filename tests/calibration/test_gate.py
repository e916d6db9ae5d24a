"""The `judge_agreement` gate, and the calibration that reports show."""

import json

import pytest
from support import scenario
from support.judge_server import Reply
from support.labelled import always, rows

GATE = {"metric": "judge_agreement", "min": 0.8}


@pytest.fixture
def build(project, judge):
    def write(labels, *gates):
        project.jsonl("labels.jsonl", labels)
        gates = gates or [GATE]
        settings = {"labels": "labels.jsonl", **judge.settings}
        scenario.build(project, *gates, count=4, tags={"P0": [0]}, accepted=False, **settings)

    return write


def calibration(outcome):
    return outcome.report["runs"][0]["calibration"]


def test_a_judge_that_agrees_passes_and_is_then_cached(project, judge, build):
    build(rows(9, 1, 3, 7))

    cold = project.gate()
    asked = len(judge.requests)
    warm = project.gate()

    assert cold.status == warm.status == 0, cold.output
    assert cold.gate("judge_agreement")["value"] == pytest.approx(0.8)
    assert cold.gate("judge_agreement")["scored"] == 20
    assert "balanced accuracy 0.80 (" in calibration(cold)
    assert asked == len(judge.requests) == 40
    assert cold.report["cases"] == [], "the system has no part in it"


def test_always_yes_fails_on_lopsided_labels(project, judge, build):
    build(rows(45, 0, 0, 5))
    judge.script = always(1)

    outcome = project.gate()

    assert outcome.status == 1
    assert outcome.gate("judge_agreement")["value"] == 0.5
    assert "It passed 5 of the 5 labelled no" in outcome.output
    assert "Read them: rageval calibrate" in outcome.output
    assert outcome.report["advice"].startswith("Fix the judge first")


@pytest.mark.parametrize("labels", [rows(9, 0, 0, 9), rows(20, 0, 0, 4), rows(20, 0, 0, 0), []])
def test_too_few_labels_are_an_error(project, build, labels):
    build(labels)

    outcome = project.gate()

    assert outcome.status == 75, outcome.output
    assert "too few labels" in outcome.gate("judge_agreement")["reasons"][0]


def test_the_weakest_of_several_labelled_metrics_decides(project, build):
    # The fair judge finds each expected answer in the passages, whatever the label says.
    labels = [
        row
        | {
            "expected_answer": row["contexts"][1],
            "labels": {"faithfulness": label, "context_recall": label},
        }
        for row in rows()
        for label in [row["labels"]["faithfulness"]]
    ]
    build(labels)

    outcome = project.gate()

    assert (outcome.status, outcome.gate("judge_agreement")["value"]) == (1, 0.5)
    assert "disagrees with the context_recall labels" in outcome.output


def test_a_row_that_the_judge_fails_on_is_an_error_unless_allowed(project, judge, build):
    judge.script = lambda request: Reply("no", 400) if "office 3 " in request.prompt else None
    build(rows())
    strict = project.gate()
    build(rows(), GATE | {"max_errors": 1})
    lenient = project.gate()

    assert (strict.status, lenient.status) == (75, 0)
    assert "1 labelled row could not be judged" in strict.output
    assert lenient.gate("judge_agreement")["errors"] == 1


def test_a_judge_that_is_down_never_passes(project, judge, build):
    build(rows(), GATE | {"max_errors": 100})
    judge.stop()

    assert project.gate().status == 75


def test_bad_settings_and_labels_are_bad_input(project, judge, build):
    build(rows(), GATE | {"max_drop": 0.1, "tag": "P0"})
    relative = project.gate()
    build([rows()[0] | {"labels": {"faithfulness": 0.7}}, rows()[1] | {"contexts": []}])
    fraction = project.gate()
    project.config(GATE, **judge.settings)
    unnamed = project.gate()

    assert relative.status == fraction.status == unnamed.status == 4
    assert relative.output.count("does nothing for judge_agreement") == 2
    assert "labels.jsonl:1: labels: expected yes or no, got 0.7" in fraction.output
    assert "no label file is named" in unnamed.output


def test_no_judge_skips_it_and_needs_no_labels(project, judge, build):
    build([], GATE, {"metric": "recall@5", "min": 1})
    (project.path / "labels.jsonl").unlink()

    outcome = project.gate("--rag-no-judge")

    assert (outcome.status, outcome.statuses["judge_agreement"]) == (0, "skipped")
    assert not judge.requests


def test_a_subset_is_held_to_all_the_labels(project, build):
    build(rows(10, 0, 6, 4), GATE, {"metric": "recall@5", "min": 1})

    for subset in ("--rag-smoke", "--rag-tag=P0"):
        gate = project.gate(subset).gate("judge_agreement")
        assert (gate["status"], gate["scored"]) == ("failed", 20)


def test_a_failing_judge_writes_no_baseline_and_a_passing_one_is_not_in_it(project, build):
    faithfulness = {"metric": "faithfulness", "max_drop": 0}
    build(rows(10, 0, 6, 4), GATE, faithfulness)
    refused = project.gate("--rag-update-baseline")
    assert refused.status == 1 and not (project.path / "baseline.jsonl").exists()

    build(rows(), GATE, faithfulness)
    accepted = scenario.accept(project)

    assert "judge_agreement" not in scenario.baseline_text(project)
    assert "judge_agreement: 1.000, new" not in accepted.output
    assert project.gate().status == 0


def test_workers_judge_each_label_once_even_with_no_cache(project, judge, build):
    build(rows(10, 0, 6, 4), GATE, GATE | {"name": "lax", "min": 0.6}, {"metric": "recall@5"})
    project.write(".rageval/cache", "a file, so nothing can be cached")

    outcome = project.gate("-n", "2", fresh=True)

    assert outcome.statuses == {"judge_agreement": "failed", "lax": "passed", "recall@5": "passed"}
    assert len(judge.requests) == outcome.report["judge"]["requests"] == 40
    assert "0.70 (" in calibration(outcome)


def test_shards_leave_the_labels_to_the_merge(project, judge, build):
    build(rows(10, 0, 6, 4), GATE, {"metric": "recall@5", "min": 1})
    for index in (1, 2):
        project.pytest("--rag-gate", f"--rag-shard={index}/2", f"--rag-json={index}.json")
    assert not judge.requests

    merged = project.cli("merge", "1.json", "2.json", "--json", "all.json")
    report = json.loads((project.path / "all.json").read_bytes())
    judge.root = "real/model-b"
    elsewhere = project.cli("merge", "1.json", "2.json")

    assert merged.status == 1, merged.output
    assert report["gates"][0]["value"] == pytest.approx(0.7)
    assert len(judge.requests) == report["judge"]["requests"] == 40
    assert elsewhere.status == 75
    assert "is not the one that scored the shards" in elsewhere.output


def test_reports_show_the_last_calibration_of_this_very_judge(project, judge, build):
    build(rows(9, 1, 1, 9), {"metric": "faithfulness"})

    before = project.gate()
    assert project.cli("calibrate").status == 0
    after = project.gate("--rag-markdown=r.md", "--rag-html=r.html")
    judge.root = "real/model-b"
    other = project.gate()

    assert "calibration: none for this judge" in before.output
    assert calibration(after).startswith("balanced accuracy 0.90 (")
    for report in ("r.md", "r.html"):
        assert "on 20 faithfulness labels, on 20" in (project.path / report).read_text()
    assert calibration(other).startswith("none for this judge")


def test_a_damaged_record_of_calibrations_stops_nothing(project, build):
    build(rows(), {"metric": "faithfulness"})
    project.write(".rageval/calibrations.jsonl", b"\xff<<<<<<< not JSON")

    assert calibration(project.gate()).startswith("none")
    project.cli("calibrate")
    assert calibration(project.gate()).startswith("balanced accuracy 1.00")


def test_validate_checks_the_labels_without_the_judge(project, judge, build):
    build(rows())
    sound = project.cli("validate")
    build([rows()[0] | {"contexts": []}])
    broken = project.cli("validate")

    assert sound.status == 0, sound.output
    assert broken.status == 4 and "the row has no `contexts`" in broken.output
    assert not judge.requests
