"""Ragas through a real server, named by RAGEVAL_LIVE_URL and RAGEVAL_LIVE_MODEL.

These prove the wiring. They pass with a model far too weak to judge, so they assert no score.
"""

import json
import os
import shutil
from pathlib import Path

import pytest
import yaml
from support.judged import case, error_of, trace, write_project

URL = os.environ.get("RAGEVAL_LIVE_URL")
ROOT = Path(__file__).parents[2]
pytestmark = [pytest.mark.live, pytest.mark.skipif(not URL, reason="RAGEVAL_LIVE_URL is not set")]

METRICS = [
    *("faithfulness", "context_recall", "context_precision", "context_relevance"),
    *("answer_relevancy", "answer_correctness", "answer_similarity", "answer_grade", "polite"),
]
POLITE = {"prompt": "Is this answer polite? {answer}", "labels": ["polite", "rude"]}


@pytest.fixture(scope="module")
def served():
    import httpx

    return httpx.get(f"{URL}/models", timeout=30, trust_env=False).json()["data"][0]


@pytest.fixture
def judge(served):
    return {
        "kind": "vllm" if served["owned_by"] == "vllm" else "openai",
        "url": URL,
        "model": os.environ.get("RAGEVAL_LIVE_MODEL", served["id"]),
        # A small model rambles, and a CPU is slow.
        "max_tokens": 600,
        "timeout": 900,
    }


def all_scored_or_rejected(outcome, metric):
    """The scores, having checked that any other case failed only on the model's own reply."""
    rows = outcome.report["cases"]
    for error in filter(None, (row["errors"].get(metric) for row in rows)):
        assert "reply was unusable twice" in error
    values = [row["scores"][metric] for row in rows if row["scores"].get(metric) is not None]
    assert all(0 <= value <= 1 for value in values)
    return values


def test_the_smoke_subset_is_judged_and_then_cached(project, judge, served):
    shutil.copytree(ROOT / "ground_truth", project.path / "ground_truth")
    config = yaml.safe_load((ROOT / "thresholds.yaml").read_bytes())
    metrics = ["faithfulness", "context_recall"]
    gates = [{"metric": metric, "max_errors": 2} for metric in metrics]
    config |= {"judge": "live", "judges": {"live": judge}, "gates": gates}
    project.write("thresholds.yaml", yaml.safe_dump(config))

    cold = project.gate("--rag-smoke")

    assert cold.status == 0, cold.output
    scored = [value for metric in metrics for value in all_scored_or_rejected(cold, metric)]
    assert len(scored) >= 10
    cost = cold.report["judge"]
    assert cost["requests"] >= len(scored) and cost["prompt_tokens"] > cost["completion_tokens"] > 0
    if served["owned_by"] == "vllm":
        assert cost["model"] == served["root"]
        [note] = [note for note in cost["notes"] if "prefix cache" in note]
        assert " 0%" not in note

    again = project.gate("--rag-smoke")

    # A small model may give an unusable reply. Such an error is not cached, and is asked again.
    failed = {row["id"] for row in cold.report["cases"] if row["errors"]}
    assert again.report["judge"]["cache_hits"] == len(scored)
    assert (again.report["judge"]["requests"] > 0) == bool(failed)

    # The other cases cost no request at all, and keep their scores.
    clean = {row["id"]: row["scores"] for row in cold.report["cases"] if row["id"] not in failed}
    rows = map(json.loads, (ROOT / "ground_truth/cases.jsonl").read_bytes().splitlines())
    project.jsonl("ground_truth/cases.jsonl", (row for row in rows if row["id"] in clean))

    cached = project.gate()

    assert cached.report["judge"]["requests"] == 0 < cached.report["judge"]["cache_hits"]
    assert {row["id"]: row["scores"] for row in cached.report["cases"]} == clean


def test_every_metric_gives_a_score(project, judge):
    write_project(project, judge, *METRICS, count=3, metrics={"polite": POLITE})
    answers = ["Office 0 opens at nine.", 'The sign says "nine".', "二号办公室九点开门。"]
    project.traces(trace(n, answer=answer) for n, answer in enumerate(answers))

    outcome = project.gate()

    unscored = [metric for metric in METRICS if not all_scored_or_rejected(outcome, metric)]
    assert not unscored, outcome.output


def test_a_prompt_that_does_not_fit_is_an_error_and_is_never_cut(project, judge):
    write_project(project, judge, "context_recall")
    project.cases([case(0)])
    project.traces([trace(0, contexts=[{"text": "The lift is slow. " * 60_000}])])

    assert "Contexts are never cut" in error_of(project.gate(), "context_recall")


def test_a_wrong_model_is_named_before_any_call(project, judge):
    write_project(project, judge | {"model": "no-such-model"})

    outcome = project.gate()

    assert outcome.status == 75
    assert "does not serve the model 'no-such-model'" in outcome.output


def test_citations_are_judged_once_for_precision_and_recall(project, judge):
    metrics = ["citation_precision", "citation_recall"]
    write_project(project, judge, *metrics, count=2)
    contexts = [{"text": "The office opens at nine."}, {"text": "食堂十二点开门。"}]
    answers = ["The office opens at nine [1].", "食堂十二点开门[1]。"]
    project.traces(trace(n, answer=answer, contexts=contexts) for n, answer in enumerate(answers))

    cold, again = project.gate(), project.gate()

    scores = [all_scored_or_rejected(cold, metric) for metric in metrics]
    assert scores[0] == scores[1] != [], cold.output
    assert cold.report["judge"]["requests"] >= len(answers)
    assert (again.report["judge"]["requests"] == 0) == (len(scores[0]) == len(answers))
