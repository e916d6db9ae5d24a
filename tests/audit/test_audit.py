"""`rageval audit`: faults planted in a kept run."""

import re
from collections import Counter

import pytest
from support import scenario
from support.judge_server import Reply

RECALL = {"metric": "recall@2", "max_drop": 0.05}
FAITHFULNESS = {"metric": "faithfulness", "max_drop": 0.05}


def record(project, *gates, count=40, unanswerable=0, case=lambda n: {}, **settings):
    """A sound run: case `cN` finds the passage `dN` and repeats its first sentence."""
    cases, traces = [], []
    for n in range(count + unanswerable):
        fact, asked = f"Office {n} opens at nine.", {"id": f"c{n}", "query": f"When is {n} open?"}
        texts = {f"d{n}": f"{fact} It has 12 desks.", f"x{n}": "Lunch is served downstairs."}
        expected = {"expected_evidence_ids": [f"d{n}"], "expected_answer": fact} | case(n)
        cases.append(asked | (expected if n < count else {"should_refuse": True}))
        contexts = [{"id": name, "text": text} for name, text in texts.items()]
        traces.append(
            asked | {"answer": fact if n < count else scenario.REFUSAL, "contexts": contexts}
        )
    project.cases(cases)
    project.traces(traces)
    project.config(*gates, **settings)
    return project.gate("--rag-update-baseline")


def row(outcome, fault):
    """The rates, the smallest strength caught, and the gates."""
    [line] = [line for line in outcome.output.splitlines() if line.startswith(f"{fault}  ")]
    _, _, *cells = re.split(r"\s{2,}", line)
    return cells[:7], cells[7], "".join(cells[8:])


def test_it_finds_the_smallest_strength_that_the_real_rules_catch(project):
    record(project, RECALL)
    kept = {path: path.read_bytes() for path in project.path.rglob("*.jsonl")}

    outcome = project.cli("audit")

    # Two of 40 cases are exactly on the limit, which passes.
    caught = (["0%", "0%", "0%", "100%", "100%", "100%", "100%"], "4 cases", "recall@2")
    assert outcome.status == 0
    assert row(outcome, "evidence dropped") == row(outcome, "evidence demoted") == caught
    assert {path: path.read_bytes() for path in project.path.rglob("*.jsonl")} == kept


def test_it_names_the_faults_that_no_gate_sees(project):
    record(project, RECALL, {"metric": "answer_match"})

    outcome = project.cli("audit")

    assert row(outcome, "invented sentence")[1] == row(outcome, "stale copy")[1] == "never"
    assert "No gate sees: invented sentence. Add a gate on faithfulness or" in outcome.output
    assert "No gate sees: refusal. It moves answer_match: add or tighten" in outcome.output
    assert "Not tried: missing refusal." in outcome.output
    assert "Noise is not measured" in outcome.output


def test_strict_gates_catch_one_case_of_every_fault(project, judge):
    metrics = ["recall@2", "forbidden@2", "faithfulness", "refusal_accuracy"]
    gates = [{"metric": metric, "max_regressions": 0} for metric in metrics]
    superseded = lambda n: {"forbidden_evidence_ids": [f"old{n}"]}  # noqa: E731
    record(project, *gates, count=8, unanswerable=2, case=superseded, **judge.settings)

    outcome = project.cli("audit")

    assert "Every fault is caught at some strength." in outcome.output
    for fault, gates in {
        "evidence dropped": "recall@2",
        "evidence demoted": "recall@2",
        "stale copy": "forbidden@2",
        "invented sentence": "faithfulness",
        "answer to another question": "faithfulness",
        "refusal": "faithfulness, refusal_accuracy",
        "missing refusal": "refusal_accuracy",
    }.items():
        assert row(outcome, fault)[1:] == ("1 case", gates)


def test_each_planted_case_is_judged_once_even_with_no_cache(project, judge):
    project.write(".rageval/cache", "a file, so nothing can be cached")
    record(project, FAITHFULNESS, count=10, **judge.settings)
    judge.requests.clear()

    outcome = project.cli("audit")

    # The sound run, the invented sentences and the answers to other questions.
    verdicts = Counter(request.prompt for request in judge.requests if request.kind == "verdicts")
    assert (len(verdicts), set(verdicts.values())) == (30, {1})
    assert row(outcome, "evidence dropped")[1] == "never", "an answer may stay faithful without it"


def test_a_gate_on_a_tag_catches_only_when_its_cases_are_hit(project):
    tagged = lambda n: {"tags": ["P0"] * (n < 4)}  # noqa: E731
    strict = {"metric": "hit@2", "tag": "P0", "max_regressions": 0}
    record(project, strict, {"metric": "recall@2"}, case=tagged)

    rates, smallest, gates = row(project.cli("audit"), "evidence dropped")

    assert 0 < int(rates[3][:-1]) < 80
    assert (smallest, gates) == ("20 cases", "hit@2[P0]")


def test_it_tries_todays_limits_on_any_kept_run(project):
    first = record(project, RECALL).report["runs"][0]["id"]
    project.traces(scenario.traces(0))
    project.gate()
    project.config(
        RECALL | {"max_drop": 0.01, "confidence": 0.95}, {"metric": "precision@2", "min": 0.9}
    )

    outcome = project.cli("audit", first)

    assert row(outcome, "evidence dropped")[1:] == ("1 case", "recall@2 (inconclusive)")
    assert "precision@2 left out: it doesn't pass without a fault" in outcome.output
    assert project.cli("audit").status == 4, "the last run holds no response"


def test_cases_that_name_no_evidence_lose_their_best_passage(project, judge):
    unlabelled = lambda n: {"expected_evidence_ids": []}  # noqa: E731
    record(
        project,
        {"metric": "context_recall", "min": 0.9},
        count=10,
        case=unlabelled,
        **judge.settings,
    )

    assert row(project.cli("audit"), "evidence dropped")[1:] == ("2 cases", "context_recall")


@pytest.mark.parametrize("trouble", ["down", "fails on some"])
def test_a_judge_in_trouble_exits_75_and_can_be_left_out(project, judge, trouble):
    record(project, RECALL, FAITHFULNESS, count=4, **judge.settings)
    judge.script = lambda request: Reply("no", 400) if "is 1 open" in request.prompt else None
    if trouble == "down":
        judge.stop()

    outcome, without = project.cli("audit"), project.cli("audit", "--no-judge")

    assert outcome.status == 75 and "left out, being unscored" in outcome.output
    assert without.status == 0 and "faithfulness left out: --no-judge" in without.output
