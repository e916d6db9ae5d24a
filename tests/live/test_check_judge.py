"""`rageval check-judge` on a real model that is far too weak to judge."""

import os

import pytest
from support.labelled import write_corpus

URL, MODEL = os.environ.get("RAGEVAL_LIVE_URL"), os.environ.get("RAGEVAL_LIVE_MODEL", "")
pytestmark = [
    pytest.mark.live,
    pytest.mark.skipif(
        not (URL and "SmolLM2-135M" in MODEL),
        reason="RAGEVAL_LIVE_URL and RAGEVAL_LIVE_MODEL name no SmolLM2-135M",
    ),
]


def test_a_tiny_model_is_rejected(project):
    import httpx

    served = httpx.get(f"{URL}/models", timeout=30, trust_env=False).json()["data"][0]
    if served["owned_by"] != "vllm":
        pytest.skip("this is about the model, so one kind of server is enough")
    write_corpus(project)
    # A small model rambles, and a CPU is slow.
    judge = {"kind": "vllm", "url": URL, "model": MODEL, "max_tokens": 300, "timeout": 900}
    project.config({"metric": "faithfulness"}, corpus="corpus.jsonl", judges={"tiny": judge})

    outcome = project.cli("check-judge", "--size", 10)

    print(outcome.output)
    assert outcome.status == 1, outcome.output
    assert "FAILED: don't gate on this judge" in outcome.output
    # For its verdicts, and not for want of any.
    assert "accepted, " in outcome.output or "rejected, unchanged" in outcome.output
