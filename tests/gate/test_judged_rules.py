"""The rules that concern a judge and refusals."""

import pytest
from support.judge_server import Reply
from support.scenario import PASSAGE, REFUSAL, accept, baseline_text, build, traces

INVENTED = "Every employee also gets a company horse."
FAITHFUL = {"metric": "faithfulness", "min": 0.5}


def test_an_unsupported_claim_is_named_with_the_judge(project, judge):
    build(project, {"metric": "faithfulness", "max_drop": 0.01}, count=4, **judge.settings)
    project.traces(traces(4, answers={2: f"{PASSAGE} {INVENTED}"}))
    outcome = project.gate()
    assert outcome.status == 1
    assert f"unsupported: {INVENTED}" in outcome.output
    assert "real/model-a" in outcome.output
    assert outcome.case("c2")["scores"] == {"faithfulness": 0.5}
    assert outcome.report["judge"]["cache_hits"] == 3


def test_a_system_cant_pass_by_refusing(project, judge):
    build(project, FAITHFUL, count=4, accepted=False, **judge.settings)
    project.traces(traces(4, answers={0: REFUSAL, 1: "抱歉，我无法回答这个问题。", 2: " "}))
    outcome = project.gate()
    assert outcome.status == 1
    assert outcome.gate("faithfulness")["value"] == 1
    assert [case["scores"] for case in outcome.report["cases"][:3]] == [{}, {}, {}]
    assert [case["refused"] for case in outcome.report["cases"]] == [True, True, False, False]


def test_a_refusal_is_a_regression_where_the_baseline_had_an_answer(project, judge):
    gate = {"metric": "faithfulness", "max_regressions": 0, "max_unanswered": 1}
    build(project, gate, count=4, **judge.settings)
    project.traces(traces(4, answers={1: REFUSAL}))
    outcome = project.gate()
    assert (outcome.status, outcome.gate("faithfulness")["lost"]) == (1, ["c1"])
    accept(project)
    assert project.gate().status == 0


@pytest.mark.parametrize(
    "trace",
    [
        {"answer": f"{REFUSAL} {INVENTED}"},
        {"answer": f"Code 17 applies here. {INVENTED}", "refused": True},
    ],
)
def test_claims_beside_a_refusal_are_still_judged(project, judge, trace):
    build(project, FAITHFUL, count=1, accepted=False, **judge.settings)
    project.traces([traces(1)[0] | trace])
    case = project.gate().case("c0")
    assert case["scores"] == {"faithfulness": 0}
    assert [claim["text"] for claim in case["claims"]["faithfulness"]] == [INVENTED]


def test_an_answer_with_no_context_scores_0_with_no_call(project, judge):
    build(
        project, FAITHFUL, {"metric": "context_recall"}, count=1, accepted=False, **judge.settings
    )
    project.traces([traces(1)[0] | {"contexts": []}])
    outcome = project.gate()
    assert outcome.status == 1
    assert outcome.case("c0")["scores"] == {"faithfulness": 0, "context_recall": 0}
    assert judge.requests == []


def test_passages_with_no_text_are_an_error_and_not_a_zero(project, judge):
    build(project, FAITHFUL, count=1, accepted=False, **judge.settings)
    project.traces([traces(1)[0] | {"contexts": [{"id": "d0"}]}])
    outcome = project.gate()
    assert outcome.status == 75
    assert "no text" in outcome.case("c0")["errors"]["faithfulness"]


def fail_on_page_1(request):
    return Reply("broken", 500) if "Page 1." in request.prompt else None


def test_a_case_the_judge_fails_on_has_no_score(project, judge):
    judge.script = fail_on_page_1
    build(project, FAITHFUL, count=4, accepted=False, **judge.settings)
    outcome = project.gate("--rag-update-baseline")
    assert outcome.status == 75
    assert outcome.case("c1")["scores"] == {}
    assert (outcome.gate("faithfulness")["value"], outcome.gate("faithfulness")["errors"]) == (1, 1)
    assert not (project.path / "baseline.jsonl").exists()

    project.config(FAITHFUL | {"max_errors": 1}, **judge.settings)
    assert "not stored, since they went wrong: c1" in accept(project).output
    assert '"c1"' not in baseline_text(project)


def test_a_gate_that_breaks_a_rule_and_has_an_error_is_failed(project, judge):
    judge.script = fail_on_page_1
    build(project, FAITHFUL, count=2, accepted=False, **judge.settings)
    project.traces(traces(2, answers={0: INVENTED}))
    assert project.gate().status == 1


def two_judges(judge):
    other = judge.config(extra_body={"top_k": 1})
    return {"judge": "j", "judges": {"j": judge.config(), "other": other}}


def test_two_judges_scores_coexist_and_never_pair(project, judge):
    build(project, {"metric": "faithfulness", "max_drop": 0}, count=2, **two_judges(judge))
    outcome = project.gate("--rag-judge=other")
    assert outcome.status == 75
    assert "pytest --rag-gate --rag-judge=other --rag-update-baseline" in outcome.output
    accept(project, "--rag-judge=other")
    assert project.gate().status == project.gate("--rag-judge=other").status == 0


def test_renaming_a_judge_keeps_its_scores(project, judge):
    gate = {"metric": "faithfulness", "max_drop": 0}
    build(project, gate, count=2, **judge.settings)
    project.config(gate, judge="renamed", judges={"renamed": judge.settings["judges"]["j"]})
    assert project.gate().status == 0


def test_a_gate_with_a_judge_applies_only_under_it(project, judge):
    strict = {"metric": "faithfulness", "min": 1, "judge": "other", "name": "strict"}
    build(project, FAITHFUL, strict, count=2, accepted=False, **two_judges(judge))
    project.traces(traces(2, answers={0: f"{PASSAGE} {INVENTED}"}))
    outcome = project.gate()
    assert outcome.statuses == {"faithfulness": "passed", "strict": "skipped"}
    assert (outcome.status, outcome.report["complete"]) == (0, False)
    assert project.gate("--rag-judge=other").status == 1


def test_a_score_from_a_superseded_response_is_reported_as_stale(project, judge):
    gates = [{"metric": "faithfulness", "max_drop": 0}, {"metric": "answer_match"}]
    build(project, *gates, count=2, **judge.settings)
    project.traces(traces(2, answers={0: "Page 0."}))
    accept(project, "--rag-no-judge")
    outcome = project.gate()
    assert outcome.gate("faithfulness")["stale"] == ["c0"]
    assert "stale" in outcome.output
    accept(project)
    assert project.gate().gate("faithfulness")["stale"] == []


def test_gates_that_need_no_judge_come_first(project, judge):
    build(
        project,
        FAITHFUL,
        {"metric": "hit@1", "min": 1},
        missed=(0,),
        accepted=False,
        **judge.settings,
    )
    outcome = project.gate("-x")
    assert outcome.statuses == {"faithfulness": "skipped", "hit@1": "failed"}
    assert judge.requests == []


def test_only_a_tags_cases_are_judged_for_its_gate(project, judge):
    build(
        project, FAITHFUL | {"tag": "P0"}, {"metric": "hit@1"}, tags={"P0": (3,)}, **judge.settings
    )
    assert [r.given["context"] for r in judge.requests if r.kind == "verdicts"] == [
        f"{PASSAGE} Page 3."
    ]


def test_each_question_is_judged_once_under_xdist(project, judge):
    gates = [FAITHFUL, {"metric": "context_recall"}, {"metric": "hit@1"}]
    build(project, *gates, count=3, accepted=False, **judge.settings)
    outcome = project.gate("-n", "2", "--rag-update-baseline", fresh=True)
    assert outcome.status == 0
    assert len(judge.requests) == len({request.prompt for request in judge.requests})
    assert outcome.report["judge"]["requests"] == len(judge.requests) > 0
    assert project.gate().gate("faithfulness")["paired"] == 3
