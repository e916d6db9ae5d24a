"""Files that an earlier version stored, which every later one must open whole.

Never edit or regenerate a version's folder. A new format gets a folder of its own.
"""

import json
import shutil
from pathlib import Path

import pytest

VERSIONS = sorted(Path(__file__).parent.glob("v[0-9]*"))


@pytest.fixture(params=VERSIONS, ids=lambda folder: folder.name)
def stored(request, project, judge, monkeypatch):
    shutil.copytree(request.param, project.path, dirs_exist_ok=True)
    monkeypatch.setenv("JUDGE_URL", judge.url)
    return project


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()[1:]]


def values(project):
    """The baseline less its keys, which change with a metric's version."""
    entries = rows(project.path / "baseline.jsonl")
    for entry in entries:
        for score in entry["scores"].values():
            del score["key"]
    return entries


@pytest.mark.parametrize("system", ["recorded", "kept"])
def test_scored_again_every_score_of_the_baseline_pairs_and_is_the_same(stored, system):
    before = values(stored)
    assert stored.cli("baseline", "rejudge", "run.jsonl").status == 0
    assert values(stored) == before
    outcome = stored.gate(f"--rag-system={system}")
    assert outcome.status == 0, outcome.output
    scores = [s for row in rows(stored.path / "baseline.jsonl") for s in row["scores"].values()]
    gates = outcome.report["gates"]
    assert sum(gate["paired"] for gate in gates) == sum(s["value"] is not None for s in scores)
    assert {gate["delta"] for gate in gates} == {0}
    assert not any(gate["stale"] for gate in gates)


def test_an_update_from_the_same_responses_loses_nothing(stored):
    before = values(stored)
    assert stored.gate("--rag-update-baseline").status == 0
    assert values(stored) == before


def test_the_run_opens_whole(stored):
    explained = stored.cli("explain", "leave", "--run", "run.jsonl")
    assert explained.status == 0
    for text in ("Everyone gets a horse.", "not in the context", "Answer from the passages."):
        assert text in explained.output
    compared = stored.cli("diff", "baseline", "run.jsonl")
    assert compared.status == 0
    assert "faithfulness" in compared.output


def test_the_labels_open_whole(stored):
    outcome = stored.cli("calibrate")
    assert "2 labels" in outcome.output


def test_exported_verdicts_import(stored):
    outcome = stored.cli("cache", "import", "verdicts.jsonl")
    assert outcome.status == 0
    assert f"{len(rows(stored.path / 'verdicts.jsonl'))} " in outcome.output


def test_cases_that_name_their_format_can_be_rewritten(stored):
    before = rows(stored.path / "cases.jsonl")
    assert stored.cli("cases", "review", "--accept", "draft").status == 0
    *kept, accepted = rows(stored.path / "cases.jsonl")
    assert kept == before[:-1]
    assert accepted.get("review", "accepted") == "accepted"


@pytest.mark.parametrize("name", ["cases.jsonl", "traces.jsonl", "baseline.jsonl"])
def test_a_newer_format_says_so(stored, name):
    header, rest = (stored.path / name).read_text(encoding="utf-8").split("\n", 1)
    stored.write(name, json.dumps(json.loads(header) | {"version": 99}) + "\n" + rest)
    outcome = stored.gate()
    assert outcome.status == 4
    assert "newer pytest-rageval" in outcome.output
