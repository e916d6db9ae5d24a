"""Each gate rule, by its exit status; and all of them again under xdist."""

from dataclasses import dataclass, field

import pytest
from support.scenario import REFUSAL, accept, build, cases, traces


@dataclass
class Rule:
    """One gate, on ten cases that all scored well in the baseline."""

    gate: dict
    status: str
    says: str = ""
    now: dict = field(default_factory=dict)
    # Cases whose trace is gone, whose row is gone, and whose evidence was edited.
    unrecorded: tuple = ()
    removed: tuple = ()
    edited: tuple = ()


def recall(**limits):
    return {"metric": "recall@5", **limits}


def match(**limits):
    return {"metric": "answer_match", **limits}


THREE_MISSED = {"missed": (0, 1, 2)}
SIX_MISSED = {"missed": range(6)}
TWO_REFUSED = {"answers": {0: REFUSAL, 1: ""}}

RULES = {
    "min-met": Rule(recall(min=0.6), "passed", now=THREE_MISSED),
    "min-exactly": Rule(recall(min=0.7), "passed", now=THREE_MISSED),
    "min-missed": Rule(recall(min=0.71), "failed", "0.700 is below min 0.71", THREE_MISSED),
    "max-exactly": Rule({"metric": "false_refusal_rate", "max": 0.2}, "passed", now=TWO_REFUSED),
    "max-passed": Rule(
        {"metric": "false_refusal_rate", "max": 0.1}, "failed", "above", TWO_REFUSED
    ),
    # 1 - 0.7 is 0.30000000000000004.
    "drop-exactly": Rule(recall(max_drop=0.3), "passed", now=THREE_MISSED),
    "drop-too-far": Rule(recall(max_drop=0.29), "failed", "worse by 0.300", THREE_MISSED),
    "drop-where-lower-is-better": Rule(
        {"metric": "false_refusal_rate", "max_drop": 0.1}, "failed", "worse by 0.200", TWO_REFUSED
    ),
    "regressions-allowed": Rule(recall(max_regressions=3), "passed", now=THREE_MISSED),
    "regressions": Rule(recall(max_regressions=2), "failed", "3 cases got worse", THREE_MISSED),
    "within-tolerance": Rule(
        {"metric": "mrr@5", "max_regressions": 0, "case_tolerance": 0.5},
        "passed",
        now={"second": (0,)},
    ),
    "past-tolerance": Rule(
        {"metric": "mrr@5", "max_regressions": 0, "case_tolerance": 0.49},
        "failed",
        "1 case got worse",
        {"second": (0,)},
    ),
    "unanswered-by-default": Rule(match(min=0.5), "failed", "baseline's share + 0.05", TWO_REFUSED),
    "unanswered-allowed": Rule(match(min=0.5, max_unanswered=0.2), "passed", now=TWO_REFUSED),
    "unanswered": Rule(match(max_unanswered=0.1), "failed", "2 of 10 cases were", TWO_REFUSED),
    "unanswered-needs-a-rule": Rule(match(), "passed", now=TWO_REFUSED),
    "system-error": Rule(recall(min=0.1), "failed", "max_errors is 0", unrecorded=(0,)),
    "system-error-with-no-rule": Rule(recall(), "failed", "max_errors is 0", unrecorded=(0,)),
    "system-error-allowed": Rule(recall(min=0.9, max_errors=1), "passed", unrecorded=(0,)),
    "system-error-scores-worst": Rule(
        recall(min=0.91, max_errors=1), "failed", "0.900 is below", unrecorded=(0,)
    ),
    "unpaired-a-tenth": Rule(recall(max_drop=0), "passed", removed=(0,)),
    "unpaired": Rule(recall(max_drop=0), "error", "(c1, c0)", removed=(0,), edited=(1,)),
    "unpaired-allowed": Rule(recall(max_drop=0, max_unpaired=0.2), "passed", removed=(0, 1)),
    "unpaired-beside-regressions": Rule(recall(max_regressions=0), "error", "is 0", removed=(0,)),
    "failure-outranks-error": Rule(
        recall(min=1, max_regressions=0), "failed", "max_unpaired", {"missed": (5,)}, removed=(0,)
    ),
    "confident-drop": Rule(
        recall(max_drop=0.1, confidence=0.95), "failed", "p = 0.016", SIX_MISSED
    ),
    "inconclusive": Rule(recall(max_drop=0.1, confidence=0.95), "error", "p = 0.12", THREE_MISSED),
    "inconclusive-passes": Rule(
        recall(max_drop=0.1, confidence=0.95, on_inconclusive="pass"),
        "passed",
        "inconclusive",
        THREE_MISSED,
    ),
}
EXIT = {"passed": 0, "failed": 1, "error": 75}


def stage(project, rule):
    """Record the baseline, then make the change."""
    build(project, rule.gate)
    rows = cases(10)
    for n in rule.edited:
        rows[n]["expected_evidence_ids"].append("another")
    project.cases(row for n, row in enumerate(rows) if n not in rule.removed)
    project.traces(row for n, row in enumerate(traces(10, **rule.now)) if n not in rule.unrecorded)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_rule(project, rule):
    stage(project, rule)
    outcome = project.gate()
    assert outcome.status == EXIT[rule.status], outcome.output
    assert outcome.report["status"] == rule.status
    assert rule.says in outcome.output


def test_every_rule_gives_the_same_under_xdist(project):
    configs = []
    for name, rule in RULES.items():
        stage(project, rule)
        (project.path / name).mkdir()
        for file in ("thresholds.yaml", "cases.jsonl", "traces.jsonl", "baseline.jsonl"):
            (project.path / file).rename(project.path / name / file)
        configs.append(f"--rag-config={name}/thresholds.yaml")
    alone, spread = project.gate(*configs), project.gate(*configs, "-n", "2", fresh=True)
    assert [gate["status"] for gate in spread.report["gates"]] == [r.status for r in RULES.values()]
    assert spread.status == alone.status == 1
    assert spread.report["gates"] == alone.report["gates"]
    assert spread.report["cases"] == alone.report["cases"]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("min-met", ()), ("unpaired", ()), ("unpaired", ("-x",)), ("min-missed", ("-x",))],
)
def test_exit_status_under_xdist(project, name, arguments):
    stage(project, RULES[name])
    assert project.gate("-n", "2", *arguments, fresh=True).status == EXIT[RULES[name].status]


def test_a_comparison_shows_the_change_its_interval_and_the_cases(project):
    build(project, recall(max_drop=0.05), missed=(9,))
    project.traces(traces(10, missed=(0, 1, 2), versions={"index": "v2"}))
    outcome = project.gate()
    gate = outcome.gate("recall@5")
    assert (gate["value"], gate["baseline"], gate["scored"], gate["errors"]) == (0.7, 0.9, 10, 0)
    assert gate["delta"] == pytest.approx(-0.2)
    assert gate["interval"][0] < -0.2 < 0 < gate["interval"][1]
    assert (gate["won"], gate["lost"]) == (["c9"], ["c0", "c1", "c2"])
    for line in (
        "recall@5 0.900 → 0.700 (-0.200, 95% interval",
        "1 won, 3 lost of 10",
        "c0  1.000 → 0.000  retrieval_miss  (cases.jsonl:1)",
        "d0 (not retrieved)",
        "retrieved:   other",
        "index: none → v2",
        "rageval explain c0",
        "If this is intended: pytest --rag-gate --rag-update-baseline",
    ):
        assert line in outcome.output
    assert "Traceback" not in outcome.output


def test_a_relative_rule_with_no_baseline_is_an_error_that_names_the_command(project):
    build(project, recall(min=0.5, max_drop=0.05), accepted=False)
    outcome = project.gate()
    assert outcome.status == 75
    assert "pytest --rag-gate --rag-update-baseline" in outcome.output
    project.traces(traces(10, **SIX_MISSED))
    assert project.gate().status == 1


def test_allowed_errors_dont_hide_a_missing_baseline(project):
    build(project, recall(max_drop=0.05, max_errors=1), accepted=False)
    project.traces(traces(9))
    assert project.gate().status == 75


def test_no_pair_is_an_error_even_where_unpaired_cases_are_allowed(project):
    build(project, recall(max_drop=0.05, max_unpaired=1))
    project.cases({**row, "expected_evidence_ids": ["other"]} for row in cases(10))
    outcome = project.gate()
    assert outcome.status == 75
    assert "no case pairs" in outcome.output


def test_added_cases_never_block(project):
    build(project, recall(max_drop=0, max_regressions=0), match(max_drop=0))
    project.cases(cases(20))
    answers = dict.fromkeys(range(10, 16), "12 days") | dict.fromkeys(range(16, 20), REFUSAL)
    project.traces(traces(20, missed=range(10, 20), answers=answers))
    outcome = project.gate()
    assert outcome.status == 0
    assert outcome.gate("recall@5")["value"] == 0.5
    assert outcome.gate("recall@5")["delta"] == 0
    assert "added, not paired: c10" in outcome.output


def test_scores_pair_by_only_what_the_metric_reads(project):
    build(project, recall(max_regressions=0), match(max_regressions=0))
    project.cases(
        {**row, "tags": ["new"], "meta": {"by": "x"}, "expected_answer": "15"} for row in cases(10)
    )
    assert project.gate().statuses == {"recall@5": "passed", "answer_match": "error"}


def test_an_edited_query_doesnt_pair(project):
    build(project, recall(max_regressions=0))
    project.cases([{**cases(1)[0], "query": "easier"}, *cases(10)[1:]])
    project.traces([{**traces(1)[0], "query": "easier"}, *traces(10)[1:]])
    assert project.gate().gate("recall@5")["edited"] == ["c0"]


def test_untagging_a_case_doesnt_get_it_past_a_gate(project):
    build(project, {"metric": "hit@5", "tag": "P0", "max_regressions": 0}, tags={"P0": (0, 1)})
    project.cases(cases(10, {"P0": (1,)}))
    project.traces(traces(10, missed=(0,)))
    outcome = project.gate()
    assert outcome.status == 75
    assert outcome.gate("hit@5[P0]")["untagged"] == ["c0"]


@pytest.mark.parametrize("gate", [recall(tag="typo", min=0.5), {"metric": "fact_coverage"}])
def test_a_gate_that_applies_to_no_case_is_an_error(project, gate):
    build(project, gate, accepted=False)
    outcome = project.gate()
    assert outcome.status == 75
    assert "applies to no case" in outcome.output


def test_cases_that_a_metric_doesnt_apply_to_are_counted_and_have_no_score(project):
    build(project, recall(min=1), accepted=False)
    project.cases([*cases(9), {"id": "c9", "query": "question 9", "should_refuse": True}])
    outcome = project.gate()
    assert outcome.status == 0
    assert outcome.case("c9")["scores"] == {}
    assert "9 scored, 1 n/a" in outcome.output


def test_with_no_baseline_a_fifth_of_the_cases_may_go_unanswered(project):
    build(project, match(min=0.1), accepted=False)
    project.traces(traces(10, **TWO_REFUSED))
    assert project.gate().status == 0
    project.traces(traces(10, answers=dict.fromkeys(range(3), REFUSAL)))
    assert project.gate().status == 1


def test_the_unanswered_limit_follows_the_baseline(project):
    build(project, match(min=0.1), count=20)
    project.traces(traces(20, answers=dict.fromkeys(range(8), REFUSAL)))
    accept(project)
    project.traces(traces(20, answers=dict.fromkeys(range(9), REFUSAL)))
    assert project.gate().status == 0
    project.traces(traces(20, answers=dict.fromkeys(range(10), REFUSAL)))
    assert project.gate().status == 1


def test_refusing_most_of_the_added_cases_is_not_a_pass(project):
    build(project, match(max_drop=0), count=3)
    project.cases(cases(30))
    project.traces(traces(30, answers=dict.fromkeys(range(3, 30), REFUSAL)))
    outcome = project.gate()
    assert outcome.status == 1
    assert "27 of 30 cases were refused" in outcome.output
