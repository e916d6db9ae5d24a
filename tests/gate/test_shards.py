"""A CI matrix: shards, and merging them."""

import json

import pytest
from support.scenario import PASSAGE, baseline_text, build, cases, traces

GATES = (
    {"metric": "recall@5", "max_drop": 0.05, "confidence": 0.9},
    {"metric": "hit@1", "tag": "P0", "max_regressions": 0},
)
TAGS = {"P0": (0, 1)}


def run_shards(project, count, *arguments, prefix="shard"):
    files = [f"{prefix}-{index}.json" for index in range(1, count + 1)]
    for index, file in enumerate(files, 1):
        shard = f"--rag-shard={index}/{count}"
        outcome = project.pytest("--rag-gate", shard, f"--rag-json={file}", *arguments)
        assert outcome.status == 0, outcome.output
    return files


def merged(project, *arguments):
    outcome = project.cli("merge", *arguments, "--json", "merged.json")
    report = project.path / "merged.json"
    outcome.report = json.loads(report.read_text()) if report.exists() else None
    return outcome


@pytest.mark.parametrize("count", [1, 3, 13])
def test_merging_gives_exactly_the_one_machine_verdict(project, judge, count):
    faithful = {"metric": "faithfulness", "max_drop": 0}
    build(project, *GATES, faithful, count=12, tags=TAGS, **judge.settings)
    project.traces(traces(12, missed=(0, 3, 4, 5), answers={7: f"{PASSAGE} Pigs fly."}))
    whole, parts = project.gate(), merged(project, *reversed(run_shards(project, count)))
    assert parts.status == whole.status == 1
    for field in ("status", "complete", "gates", "cases", "advice"):
        assert parts.report[field] == whole.report[field]
    assert "c0  1.000 → 0.000" in parts.output


def test_a_shard_alone_never_reports_a_pass(project):
    build(project, *GATES, tags=TAGS)
    outcome = project.gate("--rag-shard=1/2")
    assert (outcome.report["status"], outcome.report["complete"]) == ("skipped", False)
    assert set(outcome.statuses.values()) == {"skipped"}
    assert "rageval merge" in outcome.output
    assert project.gate("--rag-shard=1/2", "--rag-update-baseline").status == 4
    assert project.gate("--rag-shard=3/2").status == 4


def test_merging_kept_runs_and_updating_the_baseline(project):
    build(project, *GATES, tags=TAGS)
    expected = baseline_text(project)
    (project.path / "baseline.jsonl").unlink()
    run_shards(project, 2)
    kept = sorted(project.path.glob(".rageval/runs/*.jsonl"))[-2:]
    assert merged(project, *kept).status == 75
    assert merged(project, *kept, "--update-baseline").status == 0
    assert baseline_text(project) == expected


def test_merging_refuses_shards_that_arent_one_run(project):
    def refusal(*files):
        outcome = merged(project, *files)
        assert (outcome.status, outcome.report) == (4, None)
        return outcome.output

    build(project, *GATES, tags=TAGS)
    one, two = run_shards(project, 2)
    assert "shard 2/2 is missing" in refusal(one)
    assert "shard 1/2 is repeated" in refusal(one, one, two)
    assert "number of shards" in refusal(one, run_shards(project, 3, prefix="thirds")[1])
    assert "subset" in refusal(one, run_shards(project, 2, "--rag-smoke", prefix="smoke")[1])
    assert "measured gates" in refusal(one, run_shards(project, 2, "-k", "hit", prefix="k")[1])
    assert "not a shard" in refusal(one, "report.json")
    project.cases(cases(11, TAGS))
    assert "other cases than these: c10" in refusal(one, two)
    project.config(*GATES, smoke=3)
    assert "another thresholds.yaml" in refusal(one, two)


def test_merging_refuses_shards_from_two_judges(project, judge):
    build(project, {"metric": "faithfulness"}, count=4, accepted=False, **judge.settings)
    first = run_shards(project, 2)[0]
    judge.root = "real/model-b"
    outcome = merged(project, first, run_shards(project, 2, prefix="later")[1])
    assert outcome.status == 4
    assert "its judge is not" in outcome.output


def test_merging_needs_none_of_the_systems_variables(project, monkeypatch):
    monkeypatch.setenv("TRACES", "traces.jsonl")
    build(project, *GATES, tags=TAGS, missed=(5,), system={"replay": "${TRACES}"})
    files = run_shards(project, 2)
    monkeypatch.delenv("TRACES")
    assert merged(project, *files).status == 0
    assert project.gate().status == 4
