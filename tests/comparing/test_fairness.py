"""No variant gains by refusing, failing or being scored on fewer cases."""

import pytest
from support.comparing import RECALL, compare, difference, values, variants
from support.judge_server import Reply
from support.scenario import REFUSAL, cases, traces

FAITHFULNESS = {"metric": "faithfulness"}
INVENTED = "Leave is unlimited."


def answering(text, numbers):
    return traces(40, answers=dict.fromkeys(numbers, text))


def test_refusing_all_but_the_easy_cases_loses_on_faithfulness(project, judge):
    recorded = {"bold": answering(INVENTED, range(8)), "shy": answering(REFUSAL, range(30))}
    variants(project, recorded, FAITHFULNESS, **judge.settings)

    outcome = compare(project)

    assert values(outcome, "faithfulness") == {"bold": 0.8, "shy": 0.25}
    assert len(outcome.report["metrics"]["faithfulness"]["shy"]["forfeits"]) == 30
    assert outcome.report["winner"] == "bold"
    asked = len(judge.requests)
    assert compare(project).report["metrics"] == outcome.report["metrics"]
    assert len(judge.requests) == asked


def test_a_refusal_does_not_avoid_forbidden_text(project):
    rows = [case | {"must_not_contain": ["unlimited"]} for case in cases(40)]
    recorded = {"bold": answering(INVENTED, range(10)), "shy": answering(REFUSAL, range(10))}
    variants(project, recorded, {"metric": "forbidden_text"}, rows=rows)
    assert values(compare(project), "forbidden_text") == {"bold": 0.25, "shy": 0.25}


def test_refusing_everything_does_not_win_on_the_cases_to_refuse(project):
    rows = cases(20) + [
        {"id": f"c{n}", "query": f"question {n}", "should_refuse": True} for n in range(20, 40)
    ]
    recorded = {
        "bold": traces(40),
        "mute": answering(REFUSAL, range(40)),
        "wise": answering(REFUSAL, range(20, 35)),
    }
    variants(project, recorded, {"metric": "false_answer_rate"}, rows=rows)

    outcome = compare(project)

    assert difference(outcome, "mute", "false_answer_rate")["result"] == "differs by refusing"
    assert outcome.report["winner"] == "wise"
    assert compare(project, "mute", "bold").report["winner"] is None


@pytest.mark.parametrize("metric", ["forbidden@5", "context_size"])
def test_retrieving_nothing_does_not_win(project, metric):
    rows = [case | {"forbidden_evidence_ids": ["other"]} for case in cases(40)]
    empty = [trace | {"contexts": []} for trace in traces(40)]
    variants(project, {"some": traces(40, second=range(20)), "none": empty}, rows=rows)
    assert compare(project, f"--metric={metric}").report["winner"] == "some"


@pytest.mark.parametrize("metric", ["recall@5", "latency_p50"])
def test_a_case_without_a_response_counts_against_the_variant(project, metric):
    steady = traces(40, missed=range(5), timings={"total": 1})
    steady[0]["timings"] = {"total": 9}
    variants(project, {"steady": steady, "patchy": traces(40, timings={"total": 0.1})[30:]})

    outcome = compare(project, f"--metric={metric}")

    assert outcome.report["metrics"][metric]["patchy"]["cases"] == 40
    assert outcome.report["winner"] == "steady"
    assert "patchy gave no response to 30 cases" in outcome.output


def test_beating_a_system_that_is_down_is_no_win(project):
    down = [{"id": f"c{n}", "error": "connection refused"} for n in range(40)]
    variants(project, {"down": down, "up": traces(40)})
    outcome = compare(project)
    assert (outcome.status, outcome.report["winner"]) == (75, None)
    assert "No winner: down gave no response to any case." in outcome.output


def test_a_users_metric_that_skips_one_variants_cases_does_not_flatter_it(project):
    body = "return None if 'skip' in response.answer else '15' in response.answer"
    project.write("own.py", f"def right(case, response):\n    {body}\n")
    recorded = {"plain": answering(INVENTED, range(10)), "sly": answering("skip", range(20))}
    variants(project, recorded, {"metric": "right"}, metrics={"right": {"python": "own:right"}})
    assert values(compare(project), "right") == {"plain": 0.75, "sly": 0.5}


def test_only_the_refused_repeats_are_forfeited(project):
    project.write(
        "app.py",
        "from itertools import count\n"
        "calls = count()\n"
        "def ask(query, shy=False):\n"
        "    refuse = shy and next(calls) < 10\n"
        "    return {'answer': 'No idea.' if refuse else '15 days', 'refused': refuse}\n",
    )
    project.cases(cases(10))
    project.config({"metric": "answer_match"}, system={"python": "app:ask"}, repeats=4)
    outcome = compare(project, "--grid=shy=false,true")
    assert values(outcome, "answer_match") == {"shy=false": 1, "shy=true": 0.75}


@pytest.mark.parametrize(("allowed", "status", "winner"), [(0, 75, None), (1, 0, "new")])
def test_a_case_that_the_judge_fails_on_is_left_out_for_all(
    project, judge, allowed, status, winner
):
    judge.script = lambda request: Reply("no", 400) if "garbled" in request.prompt else None
    recorded = {"old": answering(INVENTED, range(20)), "new": answering("It is garbled.", [39])}
    variants(project, recorded, FAITHFULNESS | {"max_errors": allowed}, **judge.settings)

    outcome = compare(project)

    assert (outcome.status, outcome.report["winner"]) == (status, winner)
    assert values(outcome, "faithfulness") == pytest.approx({"old": 19 / 39, "new": 1})
    assert "1 case could not be scored" in outcome.output


def test_a_judge_that_is_down_stops_it_before_any_system_runs(project, judge):
    variants(project, {"a": traces(40), "b": traces(40)}, RECALL, FAITHFULNESS, **judge.settings)
    judge.stop()

    outcome = compare(project)

    assert (outcome.status, outcome.report) == (75, None)
    assert "variant 1" not in outcome.output
    assert "faithfulness left out: --no-judge" in compare(project, "--no-judge").output
