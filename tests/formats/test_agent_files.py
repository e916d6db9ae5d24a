"""Files of version 1 with turns, users, steps, citations and usage. Never regenerate them."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture
def stored(project):
    shutil.copytree(Path(__file__).with_name("agent-v1"), project.path, dirs_exist_ok=True)
    return project


@pytest.mark.parametrize("system", ["recorded", "kept"])
def test_the_traces_and_the_run_replay_to_the_baselines_scores(stored, system):
    outcome = stored.gate(f"--rag-system={system}")
    gates = outcome.report["gates"]
    assert (outcome.status, {gate["delta"] for gate in gates}) == (0, {0})
    assert [gate["paired"] for gate in gates] == [1, 2, 2, 2, 2, 2]


def test_the_run_opens_whole(stored):
    explained = stored.cli("explain", "C/2", "--run", "run.jsonl").output
    for text in ("assistant: Leave is 15 days.", "calculator  15 * 2", "total_tokens 900"):
        assert text in explained
    assert "found board  [outside the user's rights]" in explained
    assert "leave (rank 1)" in stored.cli("explain", "C/1", "--run", "run.jsonl").output
