"""`rageval check-judge`."""

import shutil
from collections import Counter
from pathlib import Path

import pytest
from support.judge_server import Reply
from support.labelled import FACTS, always, write_corpus

ROOT = Path(__file__).parents[2]
GATE = {"metric": "faithfulness"}


@pytest.fixture
def check(project, judge):
    write_corpus(project)
    project.cases([{"id": "c", "query": "Who?"}])
    project.traces([{"id": "c", "answer": FACTS[0], "contexts": FACTS}])
    project.config(GATE, corpus="corpus.jsonl", **judge.settings)
    return lambda: project.cli("check-judge", "--size", 10)


def test_a_fair_judge_passes_and_both_rounds_reach_it_every_time(project, judge, check):
    outcome = check()
    check()

    assert outcome.status == 0, outcome.output
    assert "10 sentences from the corpus" in outcome.output
    for kind in ("unchanged", "number changed", "name changed", "negation changed"):
        assert f"\n{kind} " in outcome.output
    verdicts = Counter(request.prompt for request in judge.requests if request.kind == "verdicts")
    assert (len(verdicts), set(verdicts.values())) == (20, {4})
    assert "warning" not in outcome.output
    assert "passed check-judge at 1.00" in project.gate().report["runs"][0]["calibration"]


@pytest.mark.parametrize(("verdict", "mistake"), [(1, "accepted, "), (0, "rejected, unchanged")])
def test_a_judge_that_always_says_the_same_fails(judge, check, verdict, mistake):
    judge.script = always(verdict)

    outcome = check()

    assert outcome.status == 1
    assert "accuracy       0.50" in outcome.output and "repeatability  1.00" in outcome.output
    assert mistake in outcome.output


def test_an_accurate_judge_that_changes_its_mind_fails(judge, check):
    seen = Counter()

    def wavering(statement):
        seen[text := statement["statement"]] += 1
        return 0 if text in FACTS[:3] and seen[text] == 2 else statement["verdict"]

    judge.script = always(wavering)

    outcome = check()

    assert outcome.status == 1
    assert "accuracy       0.93" in outcome.output and "repeatability  0.85" in outcome.output


def test_unusable_replies_fail_it_but_an_outage_is_not_its_fault(judge, check):
    judge.script = lambda request: "not JSON"
    garbled = check()

    def crash(request):
        judge.stop()
        return Reply(fault="drop")

    judge.script = crash
    died, down = check(), check()

    assert garbled.status == 1 and "40 judgings gave no verdict" in garbled.output
    assert died.status == down.status == 75
    assert "FAILED" not in died.output + down.output


def test_with_no_corpus_it_takes_the_retrieved_passages_and_notices_the_generator(
    project, judge, check
):
    trace = {"id": "c", "answer": FACTS[0], "contexts": FACTS, "versions": {"llm": "Model_A"}}
    project.traces([trace])
    project.config(GATE, **judge.settings)

    outcome = check()

    assert "10 sentences from the retrieved passages" in outcome.output
    assert "the judge is the system's own generator (`versions.llm`)" in outcome.output


def test_it_notices_the_generator_in_the_systems_settings(project, judge, check):
    systems = {
        "`answer_model`": {
            "reference": {
                "corpus": "corpus.jsonl",
                "answer_url": judge.url,
                "answer_model": "judge",
            }
        },
        "the request's `model`": {
            "http": {"url": judge.url, "body": {"model": "real/model-a", "q": "{{query}}"}}
        },
    }
    for where, system in systems.items():
        project.config(GATE, corpus="corpus.jsonl", system=system, **judge.settings)
        assert f"own generator ({where})" in check().output


def test_too_few_sentences_are_bad_input(project, judge, check):
    write_corpus(project, FACTS[:4])

    outcome = check()

    assert outcome.status == 4 and "the corpus gave 4 sentences" in outcome.output
    assert not judge.requests


@pytest.mark.models
def test_the_embedded_judge_passes_on_the_example(project):
    shutil.copytree(ROOT / "ground_truth", project.path / "ground_truth")
    shutil.copy(ROOT / "thresholds.yaml", project.path)

    outcome = project.cli("check-judge", "--size", 15)

    assert outcome.status == 0, outcome.output
    assert "repeatability  1.00" in outcome.output
