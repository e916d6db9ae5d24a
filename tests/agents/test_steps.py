"""The metrics and the diagnosis of an agent's steps."""

import pytest

from pytest_rageval import NotMeasured, assert_rag, evaluate, score

CASE = {"id": "A", "query": "Leave and pay?", "expected_evidence_ids": ["leave", "pay"]}


def search(query, *found):
    return {"tool": "search", "query": query, "contexts": [{"id": name} for name in found]}


def values(scores):
    return {name: each.value for name, each in scores.items()}


def test_metrics_with_no_k_cover_the_passages_of_all_steps_once_each(project):
    steps = [search("a", *(f"x{n}" for n in range(6)), "leave"), search("b", "leave", "pay")]
    names = ["recall", "hit", "precision", "mrr", "recall@5", "steps"]

    scores = score(CASE, {"answer": "So.", "steps": steps}, names)

    assert values(scores) == dict(zip(names, [1, 1, 2 / 8, 1 / 7, 0, 2], strict=True))
    few = score(CASE, ["leave"], ["precision", "ndcg", "ndcg@9"])
    assert few["precision"].value == 1 > few["ndcg"].value == few["ndcg@9"].value
    assert values(score(CASE, [], ["precision", "recall"])) == {"precision": 0, "recall": 0}


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        ({"steps": []}, "never_searched"),
        ({"steps": [{"tool": "calculator", "query": "1+1"}], "contexts": []}, "never_searched"),
        ({"contexts": []}, "retrieval_miss"),
        ({"steps": [search("a")]}, "retrieval_miss"),
        ({"steps": [search("a", "leave")]}, "retrieval_miss"),
        (
            {"steps": [search("a", "leave"), search("b", "pay")], "contexts": ["pay"]},
            "lost_evidence",
        ),
        (
            {
                "steps": [search("a", "leave", "pay")],
                "candidates": ["leave", "pay"],
                "contexts": ["pay"],
            },
            "ranked_low",
        ),
        ({"steps": [search("a", "leave"), search("b", "pay")]}, "ok"),
    ],
)
def test_the_diagnosis_tells_where_the_evidence_went_missing(project, response, cause):
    result = evaluate([CASE], lambda query: {"answer": "So."} | response, ["recall"])
    assert result.rows()[0]["diagnosis"] == cause


def test_the_failure_and_explain_show_each_steps_query_and_finds(project):
    steps = [search("年假", "leave"), {"tool": "calculator", "query": "3*5"}, search("pay", "pay")]
    project.cases([CASE])
    project.traces([{"id": "A", "answer": "So.", "steps": steps, "contexts": ["pay"]}])
    project.config({"metric": "recall", "min": 1})

    failure, explained = project.gate().output, project.cli("explain", "A").output

    assert "leave (found at step 1, and then lost)" in failure
    assert 'step 1:      search "年假" found leave' in failure
    assert "Start with how the agent's finds are merged" in failure
    assert "1. search  年假\n     found leave  [evidence]  [not passed on]" in explained
    assert "2. calculator  3*5\n  3. search  pay" in explained


def test_steps_alone_say_what_was_retrieved(project):
    project.traces([{"id": "A", "answer": "So.", "steps": []}])
    assert (
        evaluate([CASE], {"replay": "traces.jsonl"}, ["hit"]).rows()[0]["diagnosis"]
        == "never_searched"
    )
    assert score(CASE, {"answer": "So.", "steps": []}, "context_size")["context_size"].value == 0


def test_a_case_says_which_tools_must_and_must_not_be_used(project):
    case = {"query": "Q?", "expected_tools": [{"name": "Search"}], "forbidden_tools": "web*"}
    assert_rag(case, {"answer": "So.", "steps": [search("a")]}, {"tool_use": 1})

    with pytest.raises(AssertionError, match="wrong_tool") as raised:
        assert_rag(case, {"answer": "So.", "steps": [{"tool": "web_fetch"}]}, {"tool_use": 1})
    assert "did not use Search; must not use web" in str(raised.value)


@pytest.mark.parametrize("metric", ["steps", "tool_use"])
def test_steps_that_are_not_known_are_unmeasured_and_not_none(project, metric):
    case = {"query": "Q?", "forbidden_tools": ["web"]}
    with pytest.raises(NotMeasured, match="no `steps`"):
        score(case, {"answer": "So.", "contexts": []}, [metric])
    assert score(case, {"answer": "So.", "steps": []}, [metric])[metric].value == (
        metric != "steps"
    )


def test_a_users_own_metric_keeps_a_name_that_is_now_built_in(project):
    project.write("own.py", "half = lambda case, r: 0.5 * (case.meta['expected_tools'] == ['x'])")
    names = ["recall", "steps", "cost", "tokens", "tool_use", "citation_recall", "access_leaks"]
    project.cases([{"query": "Q?", "expected_tools": ["x"]}])
    project.traces([{"query": "Q?", "answer": "So.", "steps": 3}])
    metrics = {name: {"python": "own:half"} for name in names}
    project.config(*({"metric": name, "min": 0.5} for name in names), metrics=metrics)

    outcome = project.gate()

    assert (outcome.status, outcome.report["cases"][0]["diagnosis"]) == (0, "ok")
    assert outcome.report["cases"][0]["scores"] == dict.fromkeys(names, 0.5)


def test_the_steps_of_an_inner_agent_count_whatever_their_passages_are_called(project):
    inner = [{"tool": "web_search", "sources": ["leave"]}, {"tool": "search", "context": ["pay"]}]
    response = {"answer": "So.", "steps": [{"tool": "researcher", "steps": inner}]}
    scores = score(CASE | {"forbidden_tools": ["web_*"]}, response, ["steps", "tool_use", "recall"])
    assert values(scores) == {"steps": 3, "tool_use": 0, "recall": 1}
