"""Upgrading with a baseline whose answers an earlier version scored.

That version wrote both samples: `v1` under a server judge, `embedded-v1` under the embedded one.
"""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from support.judge_server import sentences
from support.reported import LUNCH, case, invented, trace

from pytest_rageval.judges import local
from pytest_rageval.model import Claim, Verdict

SAMPLES = Path(__file__).parent
WHY = "was scored by an earlier version of pytest-rageval"
TARGET = "--rag-baseline=git:main"


def word_for_word(self, questions, deliver):
    for index, question in enumerate(questions):
        said = sentences(question.answer or question.reference)
        claims = [Claim(text, text in " ".join(question.contexts), "") for text in said]
        deliver(index, Verdict(sum(claim.supported for claim in claims) / len(claims), claims))


@pytest.fixture
def embedded(project, monkeypatch):
    shutil.copytree(SAMPLES / "embedded-v1", project.path, dirs_exist_ok=True)
    monkeypatch.setattr(local.LocalJudge, "judge", word_for_word)
    return project


@pytest.fixture
def served(project, judge, monkeypatch):
    shutil.copytree(SAMPLES / "v1", project.path, dirs_exist_ok=True)
    monkeypatch.setenv("JUDGE_URL", judge.url)
    return project


def judges(project):
    return json.loads((project.path / "baseline.jsonl").read_text().split("\n")[0])["judges"]


def set_gates(project, *gates):
    config = yaml.safe_load((project.path / "thresholds.yaml").read_text())
    project.write("thresholds.yaml", yaml.safe_dump(config | {"gates": list(gates)}))


def open_pull_request(project):
    project.git("init", "-q", "-b", "main")
    project.git("add", "-A")
    project.git("commit", "-q", "-m", "main")
    project.git("switch", "-q", "-c", "upgrade")


@pytest.mark.parametrize("arguments", [(), ("-n", "2")])
def test_one_message_says_why_and_what_to_run(served, arguments):
    outcome = served.gate(*arguments, fresh=bool(arguments))

    assert outcome.status == 75
    assert outcome.output.count(WHY) == outcome.output.count("rageval baseline rejudge") == 1
    assert "edited" not in outcome.output and "embedded" not in outcome.output
    unpaired = [gate for gate, status in outcome.statuses.items() if status == "error"]
    assert sorted(unpaired) == [
        *("answer_match", "fact_coverage", "faithfulness"),
        *("field_f1", "forbidden_text", "refusal_accuracy"),
    ]
    assert outcome.gate("recall@2")["paired"] == 3


def test_a_server_judge_keeps_its_identity(served):
    before = judges(served)
    served.gate()
    assert served.cli("baseline", "rejudge").status == 0
    assert judges(served) == before
    assert served.gate().status == 0


def test_every_report_has_the_message_once(embedded, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    outcome = embedded.gate("--rag-markdown=r.md", "--rag-html=r.html")

    assert outcome.status == 75
    assert outcome.output.count("::error") == 1
    assert "the embedded judge has a new method" in outcome.report["runs"][0]["upgrade"][1]
    assert outcome.gate("context_recall")["outdated"] == ["c0", "c1", "c2", "c3"]
    for name in ("r.md", "r.html"):
        assert (embedded.path / name).read_text().count(WHY) == 1
    assert "different versions" in embedded.cli("diff", "baseline", "last").output
    assert "edited" not in embedded.cli("explain", "c0").output


def test_a_drop_in_retrieval_still_fails(embedded):
    embedded.traces([*map(trace, range(3)), trace(3, contexts=[LUNCH])])
    outcome = embedded.gate()
    assert (outcome.status, outcome.gate("recall@2")["lost"]) == (1, ["c3"])


@pytest.mark.parametrize(
    "step",
    [lambda p: p.cli("baseline", "rejudge"), lambda p: p.gate("--rag-update-baseline")],
    ids=["rejudge", "update"],
)
def test_either_command_ends_it_and_leaves_no_old_scores(embedded, step):
    [old] = judges(embedded)
    embedded.gate()

    assert step(embedded).status == 0

    outcome = embedded.gate()
    assert outcome.status == 0
    assert "upgrade:" not in outcome.output
    assert old not in (embedded.path / "baseline.jsonl").read_text()


def test_rejudging_scores_the_stored_answers_so_a_regression_is_still_caught(embedded):
    set_gates(embedded, {"metric": "faithfulness"}, {"metric": "hallucination_rate", "max_drop": 0})
    embedded.traces([invented(0), *map(trace, range(1, 4))])
    embedded.gate()

    assert "hallucination_rate: 0.000 on 4 cases" in embedded.cli("baseline", "rejudge").output

    outcome = embedded.gate()
    assert (outcome.status, outcome.gate("hallucination_rate")["lost"]) == (1, ["c0"])


def test_other_passages_cant_be_rejudged(embedded):
    embedded.traces([trace(0, contexts=[LUNCH]), *map(trace, range(1, 4))])
    embedded.gate()
    outcome = embedded.cli("baseline", "rejudge")
    assert outcome.status == 4
    assert "other responses to 1 case (c0)" in outcome.output


def test_without_a_judge_the_rest_is_carried_over(embedded):
    assert "rageval baseline rejudge --no-judge" in embedded.gate("--rag-no-judge").output
    assert embedded.cli("baseline", "rejudge", "--no-judge").status == 0
    assert embedded.gate("--rag-no-judge").status == 0
    assert "this run on context_recall, faithfulness." in embedded.gate().output


def test_an_edited_case_is_not_taken_for_an_upgrade(embedded):
    embedded.cases([case(0, expected_answer="At nine"), *map(case, range(1, 4))])
    gate = embedded.gate().gate("answer_match")
    assert (gate["edited"], gate["outdated"]) == (["c0"], ["c1", "c2", "c3"])


def test_a_floor_is_still_checked(embedded):
    set_gates(embedded, {"metric": "faithfulness", "min": 0.9})
    assert embedded.gate().status == 0
    embedded.traces(map(invented, range(4)))
    outcome = embedded.gate()
    assert outcome.status == 1
    assert "may not suit the new ones" in outcome.output


def test_the_first_pull_request_needs_a_new_baseline_and_the_label(embedded):
    open_pull_request(embedded)
    assert embedded.gate(TARGET, "--rag-accept").status == 75
    assert embedded.cli("baseline", "rejudge").status == 0

    unapproved = embedded.gate(TARGET)
    assert unapproved.status == 75
    assert unapproved.output.count(WHY) == unapproved.output.count("--rag-accept") == 1
    assert "rageval baseline rejudge" not in unapproved.output
    assert "Every response is the same as in git:main." in unapproved.output
    assert embedded.gate(TARGET, "--rag-accept").status == 0

    embedded.git("commit", "-qam", "upgrade")
    embedded.git("branch", "-f", "main")
    merged = embedded.gate(TARGET)
    assert (merged.status, WHY in merged.output) == (0, False)


def test_a_pull_request_cant_hide_a_drop_behind_the_upgrade(embedded):
    open_pull_request(embedded)
    embedded.traces([invented(0), *map(trace, range(1, 4))])
    assert embedded.gate("--rag-update-baseline").status == 0
    outcome = embedded.gate(TARGET)
    assert outcome.status == 75
    assert "not the same as in git:main for 1 case: c0" in outcome.output
