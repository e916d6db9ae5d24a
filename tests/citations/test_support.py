"""Precision and recall: on the scripted server, through Ragas's prompt, and on the real models."""

import re
from random import Random

import pytest
from support.judge_server import Reply

from pytest_rageval import evaluate, score
from pytest_rageval.errors import NotMeasured
from pytest_rageval.metrics.scoring import Scoring
from pytest_rageval.model import Citation, Passage, Response
from pytest_rageval.tools.audit.citation_faults import (
    cross_citation,
    drop_citations,
    invent_citation,
)

LEAVE, CARRY = "Staff get 15 days of leave", "Unused leave expires in March"
PRICE, DESK = "The Pro plan costs $25", "Desks are booked at reception"
PASSAGES = [
    Passage("leave", f"{LEAVE}. {CARRY}.", "leave.md"),
    Passage("price", f"{PRICE}.", "https://example.com/price"),
    Passage("desk", f"{DESK}.", "desk.md"),
]
METRICS = ["citation_precision", "citation_recall"]


def by_parts(request):
    """A statement is supported when the context has each of its parts, whatever leads into it."""
    if request.kind != "verdicts":
        return None
    context, replies = request.given["context"], []
    for statement in request.given["statements"]:
        parts = re.split(" and ", statement.rpartition(": ")[2].rstrip("."))
        held = all(part in context for part in parts)
        replies.append({"statement": statement, "reason": "compared", "verdict": int(held)})
    return {"statements": replies}


@pytest.fixture
def scored(judge, tmp_path):
    judge.script = by_parts
    (tmp_path / "thresholds.yaml").write_text("version: 1")

    def scored(answer, contexts=PASSAGES, metrics=METRICS, **fields):
        response = {"answer": answer, "contexts": contexts, **fields}
        return list(score("Why?", response, metrics, judge=judge.config(retries=0)).values())

    return scored


def values(scores):
    return tuple(round(each.value, 2) for each in scores)


def faults(found):
    return [(claim.text, claim.reason, claim.passage) for claim in found.claims]


def test_each_fault_is_named_with_the_passage_that_should_have_been_cited(scored):
    answer = f"{LEAVE} [1]. {PRICE} [3]. {CARRY}. {DESK} [9]. Lunch is free [1]."
    precision, recall = scored(answer)
    assert values([precision, recall]) == (0.25, 0.2)
    assert faults(precision) == [
        (
            f"{PRICE}.",
            "it cites [3] (passage 3), which does not support it; it should cite passage 2 (price)",
            1,
        ),
        (
            f"{DESK}.",
            "it cites [9], which names none of the 3 retrieved passages; "
            "it should cite passage 3 (desk)",
            2,
        ),
        (
            "Lunch is free.",
            "it cites [1] (passage 1), which does not support it, "
            "and no retrieved passage supports it",
            None,
        ),
    ]
    uncited = (f"{CARRY}.", "it has no citation; it should cite passage 1 (leave)", 0)
    assert faults(recall) == [faults(precision)[0], uncited, *faults(precision)[1:]]


def test_citations_may_support_a_statement_together(scored):
    both = f"{LEAVE} and {PRICE}"
    assert values(scored(f"{LEAVE} [1] and {PRICE} [2].")) == (1, 1)
    precision, recall = scored(f"{both} [1-3].")
    assert values([precision, recall]) == (0.67, 1)
    assert "[3] (passage 3), which adds nothing" in precision.claims[0].reason
    precision, recall = scored(f"{both} [1].")
    assert (recall.value, recall.claims[0].passage) == (0, 1)
    assert values(scored(f"{PRICE} [1][2].", [f"{PRICE}.", f"{PRICE} now."])) == (1, 1)


SCOPES = {
    f"{LEAVE}. {CARRY}. [1]": (1, 1),
    f"{LEAVE}. {PRICE} [1][2].": (1, 1),
    f"{LEAVE}. {CARRY}.\n\n[1]": (1, 1),
    f"{LEAVE}.\n\n{CARRY} [1].": (1, 0.5),
    f"{LEAVE} [1]. {CARRY}.": (1, 0.5),
    f"{PRICE} [2]. {LEAVE}. {CARRY} [1].": (1, 0.67),
    f"- {LEAVE}. {CARRY} [1].\n- {PRICE} [2].": (1, 1),
    f"- {LEAVE}.\n- {CARRY} [1].": (1, 1),
    f"Here are the rules [1]:\n\n- {LEAVE}.\n- {CARRY}.\n\n{LEAVE} and {CARRY}.": (1, 0.67),
    f"{LEAVE}.\nSource: leave.md\n\n{PRICE}.\nSource: desk.md": (0.5, 0.5),
    f"{LEAVE}.\n\n{PRICE}.\n\nSources:\n- leave.md\n- desk.md": (0.5, 0.5),
    f"{LEAVE} [7].\n\nSources:\n[1] leave.md": (0, 0),
    f"Passage 1 says that {LEAVE}. Passage 2 says that {PRICE}.": (1, 1),
    f"No. {LEAVE}. [leave] {PRICE} [price].": (1, 1),
    f"{LEAVE} [1]. I couldn't find anything about lunch. Hope this helps!": (1, 1),
    f"{LEAVE}. {PRICE}.": (0, 0),
    f"{LEAVE}.\n\n{PRICE}.\n\nSources:\n- leave.md\n\n{CARRY}.": (1, 0.67),
    f"{DESK} [1].\n\nSources:\n[1] desk.md: {DESK} in 2 steps.": (1, 1),
    f"| Rule | Source |\n|-|-|\n| {LEAVE} | leave |\n| {PRICE} | desk.md |": (0.5, 0.5),
    f"According to leave.md: {LEAVE}. {CARRY} [1].": (1, 1),
    f'{{"claims": [{{"text": "{LEAVE}.", "source": "leave"}}, {{"x": "{DESK}.", "source": 2}}]}}': (
        0.5,
        0.5,
    ),
}


def test_which_statements_a_marker_is_for(scored):
    assert {answer: values(scored(answer)) for answer in SCOPES} == SCOPES


def test_which_statements_an_item_of_the_responses_list_is_for(scored):
    answer, at = f"{LEAVE}. {PRICE}.", len(LEAVE) + 2
    lists = [
        (["leave", "price", "desk"], (0.67, 1)),
        ([{"id": "price", "statement": LEAVE}, {"id": "price", "claim": PRICE}], (0.5, 0.5)),
        ([{"source": "price", "text": LEAVE}, {"source": "price", "text": PRICE}], (0.5, 0.5)),
        ([{"start": at, "end": at + 7, "document_ids": ["leave", "price"]}], (0.5, 0.5)),
        ([{"type": "file_citation", "file_id": "leave", "index": at - 1}], (1, 0.5)),
        ([{"id": "price", "quote": "Pro plan", "start": 4, "end": 12}], (1, 0.5)),
    ]
    assert [values(scored(answer, citations=own)) for own, _ in lists] == [v for _, v in lists]


def test_only_the_cited_part_of_joined_passages_counts(scored):
    joined = [f"a.pdf#page=1: {LEAVE}.\n\na.pdf#page=2: {PRICE}."]
    _, recall = scored(f"{LEAVE} [a.pdf#page=1]. {PRICE} [a.pdf#page=1].", joined)
    assert recall.value == 0.5
    assert recall.claims[0].reason.endswith("it should cite passage 2 (a.pdf#page=2)")
    assert recall.claims[0].passage == 0


def test_a_server_is_asked_once_for_each_passage_and_then_only_what_changed(scored, judge):
    scored(f"{LEAVE} [1]. {CARRY} [1]. {PRICE} [2].")
    assert sorted(len(request.given["statements"]) for request in judge.requests) == [1, 2]
    judge.requests.clear()
    scored(f"{PRICE} [price]. {LEAVE} [leave.md]. {DESK} [3].")
    assert [request.given["statements"] for request in judge.requests] == [[f"{DESK}."]]


def test_the_progress_line_names_citations(project, judge):
    row = {"id": "a", "query": "Why?"}
    project.cases([row])
    project.traces([row | {"answer": f"{LEAVE} [1].", "contexts": [f"{LEAVE}."]}])
    project.config({"metric": METRICS[0], "min": 1}, judge="j", judges={"j": judge.config()})
    assert "judging citations with" in project.gate().output


def test_no_verdict_and_no_text_give_no_score(scored, judge):
    with pytest.raises(NotMeasured, match="return each passage's `text`"):
        scored(f"{LEAVE} [1].", [{"id": "a"}, {"id": "b", "text": LEAVE}])
    assert values(scored(f"{LEAVE} [1].", [])) == (0, 0)
    judge.script = lambda request: Reply("down", 500)
    with pytest.raises(NotMeasured, match="citation_recall"):
        scored(f"{LEAVE} [1].")


CITING = [
    Response(f"{LEAVE} [1]. {PRICE} [2].", PASSAGES),
    Response(f"{LEAVE} [1].", [Passage("", passage.text) for passage in PASSAGES]),
    Response(f"{LEAVE} and {PRICE} [1-2].", PASSAGES),
    Response(f"According to document 1, {LEAVE}.", PASSAGES),
    Response(f"{LEAVE} [leave].", PASSAGES),
    Response("The [Pro plan](https://example.com/price) costs $25.", PASSAGES),
    Response(f"{DESK} [1].\n\nSources:\n1. desk.md", PASSAGES),
    Response(f"{DESK}.\n\nSources:\n- desk.md", PASSAGES),
    Response(f"{DESK}.", PASSAGES, citations=[Citation(["desk"], quote=DESK)]),
    Response(f"{PRICE} [1].", PASSAGES, citations=[Citation(["https://example.com/price"])]),
]


@pytest.mark.parametrize("response", CITING, ids=range(len(CITING)))
def test_the_audits_faults_are_what_they_say(scored, response):
    def after(fault):
        changed = fault(response, Scoring(), Random(0))
        metrics = ["citation_validity", *METRICS]
        return values(
            scored(changed.answer, changed.contexts, metrics, citations=changed.citations)
        )

    assert after(lambda *_: response) == (1, 1, 1)
    validity, precision, _ = after(cross_citation)
    assert precision < validity == 1
    assert after(invent_citation)[0] < 1
    assert after(drop_citations) == (0, 0, 0)


def test_an_answer_that_cites_nothing_can_have_no_such_fault():
    for fault in (cross_citation, invent_citation, drop_citations):
        assert fault(Response(f"{LEAVE}.", PASSAGES), Scoring(), Random(0)) is None


@pytest.mark.models
def test_the_embedded_judge_reads_no_more_than_faithfulness_did(tmp_path, monkeypatch):
    from pytest_rageval.judges.local import entailment

    readings, classify = [], entailment.classify
    monkeypatch.setattr(entailment, "classify", lambda *a: readings.append(a) or classify(*a))
    (tmp_path / "thresholds.yaml").write_text("version: 1")
    contexts = ["全职员工每年享有15天带薪年假。", "报销申请由财务部审批。", "访客停车免费。"]
    leave, claims = "全职员工每年有15天带薪年假", "报销申请需要由财务部审批"

    def scores(answer, metrics):
        given = {"answer": answer, "contexts": contexts}
        run = evaluate([{"query": "有哪些规定？"}], lambda _: given, metrics, judge="local")
        return list(run.results[0].scores.values())

    scores(f"{leave}。{claims}。", ["faithfulness"])
    assert len(readings) == 2
    assert values(scores(f"{leave}[1]。{claims}[2]。", METRICS)) == (1, 1)
    precision, recall = scores(f"{leave}[1]。{claims}[3]。", METRICS)
    assert values([precision, recall]) == (0.5, 0.5)
    assert precision.claims[0].passage == 1
    assert len(readings) == 2


@pytest.mark.models
def test_the_embedded_judge_tells_passages_with_the_same_words_apart():
    contexts = ["未使用的年假不能结转到下一年。", "未使用的年假可以结转到下一年。"]
    for number, right in ((1, 0), (2, 1)):
        response = {"answer": f"未使用的年假可以结转到下一年[{number}]。", "contexts": contexts}
        assert values(score("年假能结转吗？", response, METRICS).values()) == (right, right)


@pytest.mark.models
def test_the_embedded_judge_credits_each_passage_that_gives_a_part():
    contexts = ["全职员工每年享有十五天带薪年假，须提前申请。", "病假另计。", "访客停车免费。"]
    answer = "全职员工每年享有十五天带薪年假，须提前申请，病假另计[1][2][3]。"
    precision, recall = score("年假", {"answer": answer, "contexts": contexts}, METRICS).values()
    assert values([precision, recall]) == (0.67, 1)
    assert "[3] (passage 3), which adds nothing" in precision.claims[0].reason
