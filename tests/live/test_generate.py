"""`rageval cases generate` through a real server, named by RAGEVAL_LIVE_URL and RAGEVAL_LIVE_MODEL.

A tiny model writes few usable questions, so this holds whatever the number of drafts: every reply
must fit its schema, quote the corpus, and be either drafted or dropped for a stated reason.
"""

import json
import os
import re

import pytest

URL = os.environ.get("RAGEVAL_LIVE_URL")
pytestmark = [pytest.mark.live, pytest.mark.skipif(not URL, reason="RAGEVAL_LIVE_URL is not set")]

CORPUS = {
    "parking": "The car park has 40 spaces. Staff reserve a space in the Facilities app.",
    "lunch": 'The canteen serves lunch from noon. A "green meal" costs 6 euros in the canteen.',
    "badges": "A lost badge is replaced by reception. Staff pay 10 euros for a new badge.",
    "loans-2023": "The library lends books for 14 days. The library is on the third floor.",
    "loans-2026": "The library lends books for 28 days. The library is on the third floor.",
    "打印": "彩色打印每页收费两元。打印机在二楼的茶水间旁边。",
}


def test_a_real_model_drafts_from_the_corpus_and_a_second_run_asks_nothing_twice(project):
    import httpx

    served = httpx.get(f"{URL}/models", timeout=30, trust_env=False).json()["data"][0]
    judge = {
        "kind": "vllm" if served["owned_by"] == "vllm" else "openai",
        "url": URL,
        "model": os.environ.get("RAGEVAL_LIVE_MODEL", served["id"]),
        "max_tokens": 200,
        "timeout": 900,
    }
    for name, text in CORPUS.items():
        project.write(f"docs/{name}.md", text)
    cases = project.write("cases.jsonl", "")
    project.config({"metric": "recall@3"}, judges={"live": judge})
    command = ["cases", "generate", "docs", "--count=5"]
    command.append("--mix=fact,paraphrase,cross-document,version,unanswerable")

    first = project.cli(*command)
    print(first.output, cases.read_text())

    drafts = [json.loads(line) for line in cases.read_text().splitlines()]
    dropped = sum(map(int, re.findall(r"\d+", "".join(re.findall("Dropped: .*", first.output)))))
    failed = int(found[1]) if (found := re.search(r"(\d+) calls? failed", first.output)) else 0
    assert first.status == 0 or (first.status == 75 and "reply was unusable twice" in first.output)
    assert len(drafts) + dropped >= 5 > failed / 2
    # The server held the model to the passage's own sentences.
    assert "not in the corpus" not in first.output
    for draft in drafts:
        assert draft["review"] == "draft" and "synthetic" in draft["tags"]
        for source, quote in zip(
            draft.get("expected_evidence_ids", ()), draft.get("expected_quotes", ()), strict=True
        ):
            assert quote in CORPUS[source]

    second = project.cli(*command)

    # Only a failed call is made again, with its further try and perhaps a check.
    calls = re.search(r"live \(.*\): (\d+) calls?, ", second.output)
    assert (int(calls[1]) if calls else 0) <= 4 * failed
    queries = [json.loads(line)["query"] for line in cases.read_text().splitlines()]
    assert queries[: len(drafts)] == [draft["query"] for draft in drafts]
    assert len(set(queries)) == len(queries) <= len(drafts) + failed
