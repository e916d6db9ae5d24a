import pytest
from support import scenario
from support.judge_server import JudgeServer, Reply
from support.rag_service import RagService

RECALL = {"metric": "recall@5", "max_drop": 0.05}
FAITHFULNESS = {"metric": "faithfulness", "min": 0.5}


def doctor(project, status, *args):
    outcome = project.cli("doctor", *args)
    assert outcome.status == status, outcome.output
    return outcome.output


def with_system(project, returns, *gates, **settings):
    project.write("app.py", f"def ask(query):\n    return {returns}\n")
    scenario.build(project, *gates, accepted=False, system={"python": "app:ask"}, **settings)


def test_it_asks_a_few_cases_and_stores_nothing(project):
    project.write("app.py", scenario.SYSTEM)
    scenario.build(project, RECALL, accepted=False, system={"python": "app:ask"})
    output = doctor(project, 0)
    assert len(scenario.calls(project)) == 1 + 5 * 2
    assert "it gave the same responses to 5 cases twice" in output
    assert "1. [d0] Leave is 15 days." in output
    assert "--rag-update-baseline" in output
    assert not (project.path / ".rageval").exists()


@pytest.mark.parametrize(
    ("returns", "gate", "advice"),
    [
        ("1 / 0", RECALL, "ZeroDivisionError: division by zero (at app.py:2)"),
        ("{'answer': 'Yes.'}", RECALL, "no list of passages for recall@5"),
        ("[{'text': 'Leave is 15 days.'}]", RECALL, "the passages have no ids"),
        ("[{'id': 'd0'}]", {"metric": "answer_match", "min": 0.5}, "no answer for answer_match"),
        ("[{'id': 'd0'}]", RECALL | {"tag": "P0"}, "recall@5[P0] applies to no case"),
    ],
)
def test_what_is_wrong_with_the_system_comes_with_its_fix(project, returns, gate, advice):
    with_system(project, returns, gate)
    assert advice in doctor(project, 1)


def test_ids_of_another_form_are_shown_beside_the_expected_ones(project):
    with_system(project, "[{'id': 'docs/d0.pdf'}]", RECALL)
    output = doctor(project, 0)
    assert "[docs/d0.pdf]" in output
    assert "none of this case's evidence came back: d0" in output


def test_a_service_with_another_shape_or_none(project):
    with RagService(lambda request: {"data": {"hits": []}}) as service:
        system = {"http": {"url": service.url, "contexts": "hits", "retries": 0}}
        scenario.build(project, RECALL, accepted=False, system=system)
        assert "It has: data.hits (a list)" in doctor(project, 1)
    assert "Is the service running?" in doctor(project, 1)


def test_a_fixture_is_left_to_pytest(project):
    scenario.build(project, RECALL, accepted=False, system=None)
    assert "pytest --rag-gate --rag-smoke" in doctor(project, 0)


def test_the_system_and_the_judge_are_both_reported(project, monkeypatch):
    monkeypatch.delenv("JUDGE_URL", raising=False)
    judges = {"j": {"kind": "vllm", "url": "${JUDGE_URL}", "model": "m"}}
    scenario.build(
        project, FAITHFULNESS, accepted=False, system={"python": "no:ask"}, judges=judges
    )
    output = doctor(project, 1)
    assert "No module named 'no'" in output
    assert "Set the environment variable JUDGE_URL" in output


def test_the_judge_is_really_asked_however_full_the_cache(project):
    with JudgeServer() as server:
        gates = FAITHFULNESS, {"metric": "context_recall"}
        scenario.build(project, *gates, count=1, judges={"j": server.config(retries=0)})
        assert "real/model-a: scored faithfulness, context_recall" in doctor(project, 0)
        server.script = lambda request: Reply(status=401, body={"error": "bad key"})
        assert "401" in doctor(project, 1)
    assert "FIX   judge" in doctor(project, 1)


def test_a_judge_that_always_says_yes_is_noticed(project):
    def agreeing(request):
        claims = request.given["statements"] if request.kind == "verdicts" else ()
        verdicts = [{"statement": claim, "reason": "", "verdict": 1} for claim in claims]
        return {"statements": verdicts} if verdicts else None

    with JudgeServer() as server:
        server.script = agreeing
        with_system(project, "[{'id': 'd0'}]", RECALL, judges={"j": server.config()})
        assert "no gate needs one" in doctor(project, 0)
        assert "half invented" in doctor(project, 1, "--judge", "j")


def test_passages_with_no_text_are_noticed_for_a_judged_gate(project):
    with JudgeServer() as server:
        returns = "{'answer': 'Leave is 15 days.', 'contexts': [{'id': 'd0'}]}"
        with_system(project, returns, FAITHFULNESS, judges={"j": server.config()})
        assert "faithfulness can't be scored: the passages have ids but no" in doctor(project, 1)


@pytest.mark.models
def test_the_embedded_judge_is_in_order(project):
    scenario.build(project, FAITHFULNESS, accepted=False, judge="local")
    assert "ok    judge     local, " in doctor(project, 0)


def test_a_gate_on_labels_needs_no_case(project):
    project.jsonl("labels.jsonl", [])
    with JudgeServer() as server:
        settings = {"labels": "labels.jsonl", "judges": {"j": server.config()}}
        gate = {"metric": "judge_agreement", "min": 0.8}
        scenario.build(project, gate, accepted=False, **settings)
        assert "real/model-a" in doctor(project, 0)


def test_an_agent_that_is_named_without_its_method(project):
    project.write("app.py", "class Agent:\n    def invoke(self, given): ...\nagent = Agent()\n")
    scenario.build(project, RECALL, accepted=False, system={"python": "app:agent"})
    assert "app:agent.invoke" in doctor(project, 1)


def test_a_conversations_second_turn_is_played(project):
    lone = {"id": "lone", "query": "Leave?", "expected_answer": "15"}
    project.cases([lone, {"id": "chat", "turns": [{"query": "One?"}, {"query": "Two?"}]}])
    with RagService(lambda request: {"answer": "15"}) as service:
        for body, status, said in [
            ({"q": "{{query}}"}, 1, "no place for the earlier turns"),
            ({"q": "{{messages}}"}, 0, "it answered this second turn"),
        ]:
            system = {"http": {"url": service.url, "body": body}}
            project.config({"metric": "answer_match", "min": 1}, system=system)
            assert said in doctor(project, status)
