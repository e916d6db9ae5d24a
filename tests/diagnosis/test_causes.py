"""Each cause, and which one wins when a case shows several."""

import pytest
from support.judge_server import Reply

from pytest_rageval.gate.diagnosis import CAUSES

FACT = "Leave is 15 days."
INVENTED = "Staff also get a horse."
REFUSAL = "I don't know."
EVIDENCE = {"id": "leave", "text": f"{FACT} Ask a manager first."}
OLD = {"id": "leave-2020", "text": "Leave is 12 days."}
LUNCH, PARKING = {"id": "lunch", "text": "Lunch at noon."}, {"id": "cars", "text": "Park here."}
CASE = {
    "query": "Is leave 15 days?",
    "expected_answer": FACT,
    "expected_evidence_ids": ["leave"],
    "forbidden_evidence_ids": ["leave-2020"],
}
UNLABELLED = {"expected_evidence_ids": [], "expected_answer": None}
UNANSWERABLE = UNLABELLED | {"should_refuse": True}


def diagnose(project, gated, situations, **settings):
    """Run the situations, each (cause, changes to the case, changes to a sound response)."""
    named = {f"c{n}": situation for n, situation in enumerate(situations)}
    sound = {"answer": FACT, "contexts": [EVIDENCE, LUNCH]}
    project.cases(CASE | {"id": name} | case for name, (_, case, _) in named.items())
    project.traces(
        {"id": name} | sound | trace for name, (*_, trace) in named.items() if trace is not None
    )
    project.config(*(g if isinstance(g, dict) else {"metric": g} for g in gated), **settings)
    outcome = project.gate()
    assert outcome.report, outcome.output
    found = {case["id"]: case["diagnosis"] for case in outcome.report["cases"]}
    assert found == {name: cause for name, (cause, *_) in named.items()}


EVERY_CAUSE = [
    ("ok", {}, {}),
    ("ok", UNANSWERABLE, {"answer": REFUSAL}),
    ("system_error", {}, None),
    ("stale_case", {"expected_evidence_ids": ["deleted"]}, {}),
    ("inexact_quote", {"expected_quotes": [EVIDENCE["text"] + " Thanks."]}, {}),
    ("retrieval_miss", {}, {"contexts": [LUNCH, PARKING]}),
    ("retrieval_miss", {}, {"contexts": []}),
    ("ranked_low", {}, {"contexts": [LUNCH, PARKING, EVIDENCE]}),
    ("ranked_low", {}, {"contexts": [LUNCH, PARKING], "candidates": [LUNCH, EVIDENCE]}),
    ("stale_evidence", {}, {"contexts": [OLD, EVIDENCE]}),
    (
        "noisy_context",
        {"filters": {"site": "EU"}},
        {"contexts": [EVIDENCE | {"meta": {"site": "US"}}]},
    ),
    ("hallucination", {}, {"answer": f"{FACT} {INVENTED}"}),
    ("wrong_answer", {"expected_answer": "20 days"}, {}),
    ("wrong_answer", {"must_not_contain": ["manager"]}, {"answer": EVIDENCE["text"]}),
    ("off_topic", {}, {"answer": LUNCH["text"]}),
    ("truncated", {}, {"answer": "Leave is", "finish_reason": "length"}),
    ("truncated", {}, {"answer": "", "finish_reason": "MAX_TOKENS"}),
    ("false_refusal", {}, {"answer": REFUSAL}),
    ("false_refusal", {}, {"answer": " "}),
    ("missed_refusal", UNANSWERABLE, {}),
    ("undetermined", UNLABELLED, {"answer": f"{FACT} {INVENTED}"}),
    ("access_leak", {"user_rights": {"id": "leave"}}, {}),
    ("never_searched", {}, {"contexts": [], "steps": []}),
    ("lost_evidence", {}, {"contexts": [LUNCH], "steps": [{"contexts": [EVIDENCE]}]}),
    ("wrong_tool", {"forbidden_tools": ["web"]}, {"steps": [{"tool": "web"}]}),
    ("wrong_citation", {"tags": ["cited"]}, {"answer": f"{FACT} [2]"}),
    ("ok", {"tags": ["cited"]}, {"answer": f"{FACT} [1]"}),
    ("high_cost", {"tags": ["billed"]}, {"usage": {"cost": 2}}),
]
METRICS = ["recall@2", "refusal_accuracy", "answer_match", "forbidden_text"]
JUDGED = ["faithfulness", "answer_relevancy"]


def test_every_cause(project, judge):
    project.jsonl("corpus.jsonl", [EVIDENCE, OLD, LUNCH, PARKING])

    tagged = [
        {"metric": "citation_precision", "tag": "cited"},
        {"metric": "cost", "tag": "billed", "max": 1},
    ]
    gated = [*METRICS, *JUDGED, "access_leaks", "tool_use", *tagged]

    diagnose(project, gated, EVERY_CAUSE, corpus="corpus.jsonl", **judge.settings)

    assert {cause for cause, *_ in EVERY_CAUSE} == CAUSES.keys()


def test_a_fault_upstream_explains_those_after_it(project, judge):
    partly = {"expected_evidence_ids": ["leave", "cars"]}
    situations = [
        ("retrieval_miss", {}, {"contexts": [LUNCH], "answer": INVENTED}),
        ("retrieval_miss", {}, {"contexts": [LUNCH], "answer": REFUSAL}),
        ("retrieval_miss", partly, {"contexts": [LUNCH, OLD | {"id": "x"}, EVIDENCE]}),
        ("stale_evidence", {}, {"contexts": [OLD, LUNCH], "answer": OLD["text"]}),
        ("stale_evidence", UNANSWERABLE, {"contexts": [OLD], "answer": REFUSAL}),
        ("missed_refusal", UNANSWERABLE, {"contexts": [OLD]}),
        ("truncated", {}, {"answer": INVENTED, "finish_reason": "length"}),
        ("hallucination", {}, {"answer": "Leave is 99 days."}),
        # The expected answer is on the topic, although it shares no word with the question.
        ("ok", {"query": "Holidays?"}, {}),
    ]

    diagnose(project, METRICS + JUDGED, situations, **judge.settings)


def test_a_corpus_that_holds_no_cases_evidence_makes_none_stale(project):
    project.jsonl("corpus.jsonl", [LUNCH])

    diagnose(
        project,
        ["recall@2"],
        [("retrieval_miss", {}, {"contexts": [LUNCH]})],
        corpus="corpus.jsonl",
    )


def test_a_quote_that_left_the_corpus_is_a_stale_case(project):
    project.jsonl("corpus.jsonl", [EVIDENCE, LUNCH])
    situations = [
        ("stale_case", {"expected_quotes": ["Leave is 12 days"]}, {}),
        ("retrieval_miss", {"expected_quotes": ["Leave is 15 days"]}, {"contexts": [LUNCH]}),
    ]

    diagnose(project, ["recall@2"], situations, corpus="corpus.jsonl")


def test_with_no_evidence_named_the_context_metrics_stand_in(project, judge):
    by_answer = {"expected_evidence_ids": []}
    situations = [
        ("retrieval_miss", by_answer, {"contexts": [LUNCH]}),
        ("hallucination", by_answer, {"answer": INVENTED}),
        ("noisy_context", by_answer, {"contexts": [LUNCH, PARKING, EVIDENCE]}),
        ("retrieval_miss", UNLABELLED, {"contexts": []}),
    ]

    diagnose(
        project,
        ["context_recall", "context_precision", "faithfulness"],
        situations,
        **judge.settings,
    )


def test_passages_without_ids_are_no_miss(project, judge):
    texts = {"contexts": [EVIDENCE["text"]]}
    situations = [
        ("ok", {}, texts),
        ("ok", {"filters": {"site": "EU"}}, texts),
        ("hallucination", {}, texts | {"answer": INVENTED}),
    ]

    diagnose(project, ["faithfulness"], situations, **judge.settings)


@pytest.mark.parametrize("metrics", [["recall@3", "hit@1"], ["hit@1", "recall@3"]])
def test_a_stricter_gates_cutoff_counts_once_nothing_else_is_wrong(project, metrics):
    second = {"contexts": [LUNCH, EVIDENCE]}
    situations = [("ranked_low", {}, second), ("false_refusal", {}, second | {"answer": REFUSAL})]

    diagnose(project, metrics, situations)


def test_what_was_not_scored_is_never_ok(project, judge):
    judge.script = lambda request: Reply("no", 400)
    project.write("mine.py", "def short(case, response):\n    return len(response.answer) < 20\n")
    own = {"short": {"python": "mine:short"}}

    diagnose(project, ["recall@2", "faithfulness"], [("undetermined", {}, {})], **judge.settings)
    situations = [("ok", {}, {}), ("undetermined", {}, {"answer": EVIDENCE["text"]})]
    diagnose(project, ["short"], situations, metrics=own)
