"""What a run says as a whole: the advice, the weak tags and the new failures."""

import pytest
from support.scenario import PASSAGE, REFUSAL, build, cases, traces

RECALL = {"metric": "recall@5"}
INVENTED = "Every employee also gets a company horse."
RETRIEVAL = "Fix retrieval first and leave the prompt alone"
GENERATION = "Look at generation"


def advice(project, *gates, count=20, settings=None, **faults):
    build(project, *gates, count=count, accepted=False, **settings or {})
    project.traces(traces(count, **faults))
    return project.gate().report["advice"]


@pytest.mark.parametrize(
    ("missed", "invented", "levels", "expected"),
    [
        (7, 10, {}, f"{RETRIEVAL}: recall@5 is 0.65"),
        (6, 10, {}, "Most room is in generation: in 10 cases"),
        (5, 4, {}, "Most room is in retrieval: in 5 cases, the evidence was not retrieved"),
        (4, 4, {}, f"{GENERATION} (the prompt or the model): recall@5 is 0.80"),
        (0, 3, {}, "Most room is in generation: in 3 cases"),
        (0, 0, {}, "No case shows a fault."),
        (1, 10, {"low_recall": 0.99}, RETRIEVAL),
        (5, 4, {"high_recall": 0.75}, GENERATION),
        (0, 1, {"low_faithfulness": 0.99}, GENERATION),
    ],
)
def test_the_levels_of_recall_and_faithfulness(project, judge, missed, invented, levels, expected):
    """On 20 cases, so each is 0.05: a value exactly on a level is not low."""
    answers = dict.fromkeys(range(20 - invented, 20), INVENTED)
    settings = {"advice": levels, **judge.settings}

    said = advice(
        project,
        RECALL,
        {"metric": "faithfulness"},
        settings=settings,
        missed=range(missed),
        answers=answers,
    )

    assert said.startswith(expected)


def test_it_follows_the_failed_gate_and_not_the_commonest_cause(project):
    refusals = {"metric": "false_refusal_rate", "max": 0}

    said = advice(project, RECALL, refusals, missed=[0, 1, 2], answers={9: REFUSAL})

    assert said.startswith("Start with generation: in 1 case, an answerable question was refused")


def test_a_failed_gate_whose_cases_have_no_cause_is_named(project):
    ranking = advice(project, RECALL, {"metric": "mrr@5", "min": 0.9}, second=range(10))
    size = advice(project, RECALL, {"metric": "context_size", "max": 5})

    assert ranking == "Start with ranking: the evidence is found, but mrr@5 wants it higher."
    assert size.startswith("Start with context_size: the scores at hand don't say")


def test_missing_responses_come_before_low_recall(project):
    build(project, RECALL, accepted=False)
    project.traces(traces(4))

    assert project.gate().report["advice"].startswith("The system gave no response to 6 cases")


def test_stale_cases_come_before_low_recall(project):
    project.jsonl("corpus.jsonl", [{"id": "d0", "text": PASSAGE}])

    said = advice(project, RECALL, count=4, settings={"corpus": "corpus.jsonl"}, missed=[1, 2, 3])

    assert said.startswith("The evidence of 3 cases has left the corpus")


def test_a_run_that_the_judge_failed_on_is_not_called_faultless(project, judge):
    judge.stop()

    said = advice(project, {"metric": "faithfulness"}, count=2, settings=judge.settings)

    assert said == "The scores at hand can't vouch for 2 cases, nor name a cause."


def test_the_loss_is_concentrated_in_tags_that_fail_twice_as_often(project):
    tags = {
        "all": range(20),
        "chinese": [0, 1, 2, 3],
        "even": range(0, 20, 2),
        "lone": [5],
        "fine": [10, 11],
    }
    build(project, RECALL | {"max_drop": 0}, count=20, tags=tags)
    project.traces(traces(20, missed=[0, 1, 2, 5]))

    outcome = project.gate()

    assert outcome.report["runs"][0]["weak_tags"] == ["chinese"]
    assert "loss is concentrated in: chinese (3 of 4)" in outcome.output


def new_failures(project, *args, **faults):
    project.traces(traces(20, **faults))
    return project.gate(*args).report["runs"][0]["new_failures"]


def test_failures_are_new_only_once(project):
    build(project, RECALL, count=20, accepted=False)

    assert new_failures(project, missed=[1]) is None
    assert new_failures(project, missed=[1, 2]) == ["c2"]
    assert new_failures(project, missed=[1, 2]) == []
    project.traces(traces(20, missed=[3]))
    assert "new since the last run: c3" in project.gate().output


def test_a_run_that_could_not_have_seen_a_failure_is_passed_over(project, judge):
    build(project, RECALL, {"metric": "faithfulness"}, count=20, accepted=False, **judge.settings)
    project.cases(cases(20, {"few": [0]}))
    invented = {"answers": {7: INVENTED}}
    new_failures(project, **invented)
    new_failures(project, "--rag-no-judge", **invented)
    new_failures(project, "--rag-tag=few", **invented)

    assert new_failures(project, missed=[9], **invented) == ["c9"]
