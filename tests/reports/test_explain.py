import pytest
from support.reported import FAITHFULNESS, RECALL, accept, case, invented, missed, run_id, trace

from pytest_rageval.model import Passage
from pytest_rageval.reports.locate import quote_spans


def explained(project, *args):
    outcome = project.cli("explain", *args)
    assert outcome.status == 0, outcome.output
    return " ".join(outcome.output.split())


def test_it_shows_the_trace_beside_the_baseline(project, judges):
    accept(project, RECALL, FAITHFULNESS, count=1, **judges)
    moved = {"contexts": trace(0)["contexts"][::-1], "versions": {"index": "v2"}}
    project.traces([invented(0) | moved | {"prompt": "Be brief.", "timings": {"generate": 1.5}}])
    project.gate()
    text = explained(project, "c0")

    assert text.startswith("c0: hallucination (")
    assert "judge: a (vllm: real/model-a)" in text
    assert "evidence: office 0 OPENS at nine (at rank 1)" in text
    assert "free canteen. baseline answer: Office 0 opens at nine." in text
    assert "faithfulness 1.000 0.500 worse" in text
    assert "changed: index v1 → v2" in text
    order = ["1. hours-0 [evidence] was at rank 2", "UNSUPPORTED (faithfulness): It", "2. lunch"]
    assert sorted(order, key=text.index) == order
    assert "generate 1.500 s" in text
    assert text.endswith("Prompt Be brief.")


def test_scores_of_another_judge_or_an_edited_case_are_not_set_side_by_side(project, judges):
    accept(project, RECALL, FAITHFULNESS, count=1, **judges)
    project.cases([case(0, expected_quotes=["canteen"])])
    project.gate("--rag-judge=b")
    text = explained(project, "c0")
    assert "recall@2 1.000 not paired: the case or the metric was edited" in text
    assert "faithfulness 1.000 not paired: the baseline's score is another judge's" in text


def test_passages_are_marked_by_id_and_filter_and_candidates_are_looked_at(project):
    named = {"expected_evidence_ids": ["hours-0", "annex"], "forbidden_evidence_ids": ["old"]}
    project.cases([case(0, expected_quotes=[], filters={"region": "EU"}, **named)])
    old = {"id": "old#1", "text": "It opened at ten.", "meta": {"region": "US"}}
    contexts = [old, trace(0)["contexts"][1]]
    project.traces([trace(0, contexts=contexts, candidates=[*contexts, {"id": "annex"}])])
    project.config({"metric": "recall@2"})
    project.gate()
    text = explained(project, "c0")
    assert "baseline: there is none" in text
    assert "annex (only a candidate, at 3)" in text
    assert "1. old#1 [forbidden] [outside the filters] |" in text
    assert "2. hours-0 [evidence] |" in text


def test_it_takes_the_newest_run_that_has_the_case_or_the_one_named(project):
    first = run_id(accept(project))
    project.traces([missed(0), trace(1), {"id": "c2", "error": "timed out"}, trace(3)])
    second = run_id(project.gate())
    project.gate("--rag-tag=odd")

    assert f"run {second}" in explained(project, "c0")
    assert "(not retrieved)" in explained(project, "c0")
    assert "timed out" in explained(project, "c2")
    assert explained(project, "c0", "--run", first).startswith("c0: ok")
    absent = project.cli("explain", "c0", "--run", "last")
    assert (absent.status, "has no case 'c0'" in absent.output) == (4, True)


def test_what_is_unknown_is_an_error_with_the_fix(project):
    project.config(RECALL)
    assert "Run pytest --rag-gate" in project.cli("explain", "c0").output
    kept = run_id(accept(project))
    assert "Did you mean 'c1'?" in project.cli("explain", "C1").output
    assert "The ids are c0, c1, c2, c3." in project.cli("explain", "zzz").output
    assert kept in project.cli("explain", "c0", "--run", "nope").output


@pytest.mark.parametrize(
    ("quote", "texts", "marked"),
    [
        ("15 days of leave", ["Get 15  Days\nof leave.", "days"], [["15  Days\nof leave"], []]),
        ("每晚 650 元", ["😀上限为每晚６５０元。"], [["每晚６５０元"]]),
        (
            "leave lasts ten days",
            ["So leave lasts", "ten days, no more"],
            [["leave lasts"], ["ten days"]],
        ),
        ("leave lasts ten days", ["So leave lasts", "for ever"], [[], []]),
    ],
)
def test_a_quote_is_marked_as_the_passage_writes_it(quote, texts, marked):
    spans = quote_spans([quote], [Passage(f"d#{n}", text) for n, text in enumerate(texts)])
    assert [
        [text[a:b] for a, b in found] for text, found in zip(texts, spans, strict=True)
    ] == marked
