"""A case's `turns`, played against the system's own answers."""

import asyncio
import json
import threading

import pytest
from support.chat import RECALL, TOPICS, calls, chat_project, conversation, ids
from support.pull_requests import TARGET, open_pull_request

from pytest_rageval import Case, InputError, evaluate, score

GATES = ["recall"]


def test_each_turn_sees_the_opening_and_the_systems_own_answers_without_reasoning(project):
    seen = []

    def ask(query, history):
        seen.append([message["content"] for message in history])
        return f"<think>Hm.</think>Answer {len(seen)}."

    turns = [{"query": "One?", "expected_answer": "Never said"}, "Two?", Case("Three?")]
    case = {"id": "C", "history": [{"role": "system", "content": "Be brief."}], "turns": turns}

    result = evaluate([case], ask, ["refusal_accuracy"])

    assert [row["id"] for row in result.rows()] == ["C/1", "C/2", "C/3"]
    assert seen[2] == ["Be brief.", "One?", "Answer 1.", "Two?", "Answer 2."]


def test_conversations_run_side_by_side_and_each_has_a_fresh_session(project):
    together, sessions = threading.Barrier(3, timeout=20), {}

    async def ask(query, session):
        await asyncio.to_thread(together.wait)
        sessions.setdefault(session, []).append(query)
        return "Yes."

    cases = [{"turns": [f"{topic} 1", f"{topic} 2"]} for topic in TOPICS]
    for _ in range(2):
        assert evaluate(cases, ask, ["refusal_accuracy"])

    assert sorted(sessions.values()) == sorted([case["turns"] for case in cases] * 2)


def test_repeats_are_separate_playings(project):
    sessions = {}

    def ask(query, session):
        sessions.setdefault(session, []).append(query)
        return f"Playing {len(sessions)}."

    project.write("thresholds.yaml", "repeats: 3")
    [_, second] = evaluate([{"turns": ["One?", "Two?"]}], ask, ["refusal_accuracy"]).results

    assert list(sessions.values()) == [["One?", "Two?"]] * 3
    answers = [list(each.earlier_answers) for each in (second.response, *second.repeats)]
    assert answers == [["Playing 1."], ["Playing 2."], ["Playing 3."]]


def test_a_failure_names_the_first_turn_that_went_wrong(project):
    chat_project(project)
    project.write("memory.txt", "1")

    outcome = project.gate()

    assert outcome.gate("recall")["lost"] == [f"{t}/{n}" for t in sorted(TOPICS) for n in (2, 3)]
    assert "leave first went wrong here, at turn 2; then leave/3" in outcome.output
    assert "asked last:  Tell me about leave" in outcome.output
    assert "Next: rageval explain leave/2" in outcome.output
    assert outcome.report["runs"][0]["first_wrong_turns"] == ["leave/2", "pay/2", "travel/2"]
    assert "assistant: See leave-1." in project.cli("explain", "leave/2").output
    project.write("memory.txt", "2")
    assert "first wrong turn: leave/3, pay/3, travel/3" in project.gate().output


def test_a_turn_that_was_as_weak_in_the_baseline_is_not_where_it_went_wrong(project):
    case = conversation("leave")
    case["turns"][0]["expected_evidence_ids"] = ["never-found"]
    chat_project(project, {"metric": "recall", "min": 0.5}, cases=[case])
    project.write("memory.txt", "2")

    output = project.gate().output

    assert "leave first went wrong here, at turn 3" in output
    assert "leave/1, which shows a fault of its own: retrieval_miss" in output


def test_after_a_turn_that_fails_the_rest_are_not_asked_and_not_green(project):
    chat_project(project, cases=[conversation("leave")])
    project.write("fails.txt", "Go on")

    outcome = project.gate()

    assert (outcome.status, calls(project)) == (1, ["Tell me about leave", "Go on"])
    assert (
        "earlier turn leave/2 got no response: RuntimeError: down"
        in outcome.case("leave/3")["errors"]["system"]
    )


def test_other_answers_pair_but_an_edited_question_unpairs_the_turns_after_it(project):
    chat_project(project)
    project.write("app.py", (project.path / "app.py").read_text().replace("See", "Read"))
    edited = conversation("pay")
    edited["turns"][1]["query"] = "Carry on"
    project.cases([conversation("leave"), conversation("travel"), edited])

    gate = project.gate().gate("recall")

    assert (gate["paired"], gate["edited"]) == (7, ["pay/2", "pay/3"])


def test_subsets_and_shards_keep_a_conversation_whole(project):
    tagged = conversation("pay")
    tagged["turns"][2]["tags"] = ["smoke"]
    chat_project(project, cases=[conversation("leave"), conversation("travel"), tagged], smoke=1)
    whole = ["pay/1", "pay/2", "pay/3"]

    assert ids(project.gate("--rag-smoke")) == ids(project.gate("--rag-tag=smoke")) == whole
    calls(project)
    for index in (1, 2):
        project.pytest("--rag-gate", f"--rag-shard={index}/2", f"--rag-json={index}.json")
    assert len(calls(project)) == 9
    assert project.cli("merge", "1.json", "2.json").status == 0


def test_gates_on_single_turns_play_the_conversation_once(project):
    case = conversation("leave")
    case["turns"][1]["tags"], case["turns"][2]["tags"] = ["second"], ["third"]
    chat_project(project, RECALL | {"tag": "third"}, RECALL | {"tag": "second"}, cases=[case])

    outcome = project.gate("--rag-retrieval-only")

    assert [gate["value"] for gate in outcome.report["gates"]] == [1, 1]
    assert calls(project) == ["Tell me about leave", "Go on", "What else"]


def test_resuming_plays_again_only_the_conversation_that_was_cut_short(project):
    chat_project(project, cases=[conversation("leave"), {"id": "short", "turns": ["Hi", "Bye"]}])
    project.write("fails.txt", "What else")
    assert project.gate().status == 1
    project.write("fails.txt", "")
    calls(project)

    outcome = project.gate("--rag-resume")

    assert outcome.status == 0
    assert "reused 2 responses" in outcome.output
    assert calls(project) == ["Tell me about leave", "Go on", "What else"]


def test_a_pull_request_cannot_hide_forgetting_by_rewording_or_removing_turns(project):
    chat_project(project, cases=[conversation("leave")])
    open_pull_request(project)
    project.write("memory.txt", "1")
    easier = conversation("leave")
    easier["turns"][1:] = [easier["turns"][1] | {"query": "More on leave"}]
    project.cases([easier])
    assert project.gate("--rag-update-baseline").status == 0

    outcome = project.gate(TARGET)

    assert outcome.status == 1
    assert "first wrong turn: leave/2@git:main" in outcome.output


def test_the_judge_and_a_users_metric_see_the_history_that_was_played(project, judge):
    project.write("own.py", "depth = lambda case, response: len(case.history) / 4")
    own = {"metrics": {"depth": {"python": "own:depth"}}}
    gates = {"metric": "faithfulness"}, {"metric": "depth"}

    outcome = chat_project(project, *gates, cases=[conversation("pay")], **own, **judge.settings)

    assert [case["scores"]["depth"] for case in outcome.report["cases"]] == [0, 0.5, 1]
    assert any("assistant: See pay-2." in request.prompt for request in judge.requests)


def test_a_conversation_gives_its_turns_what_they_share(project):
    shared = {"tags": ["a"], "inputs": {"lang": "en", "plan": "x"}, "must_not_contain": ["no"]}
    turns = [{"问题": "One?", "tags": ["b"], "inputs": {"lang": "zh"}}, "Two?"]
    cell = json.dumps(turns).replace('"', '""')
    project.write("cases.csv", f'id,turns,tags\nC,"{cell}",a\n')

    def cases(given):
        result = evaluate(given, lambda query, **_: "Yes.", ["refusal_accuracy"])
        return [each.case for each in result.results]

    first, second = cases([shared | {"turns": turns}])
    assert (first.tags, first.inputs) == (["a", "b"], {"lang": "zh", "plan": "x"})
    assert (second.tags, second.must_not_contain) == (["a"], ["no"])
    assert [(case.id, case.tags) for case in cases("cases.csv")] == [
        ("C/1", ["a", "b"]),
        ("C/2", ["a"]),
    ]
    assert cases([second])[0].earlier_turns == second.earlier_turns


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"turns": []}], "no question, and no list of turns"),
        ([{"turns": ["One?"], "expected_answer": "15"}], "Put it in the turn that it is for"),
        ([{"turns": ["One?", {"expected_answer": "15"}]}], "turns[1].query: missing"),
        ([{"turns": [{"query": "One?", "should_refuse": "maybe"}]}], "turns[0].should_refuse"),
        ([{"turns": [{"query": "One?", "history": [["user", "Hi"]]}]}], "own earlier answers"),
        ([{"turns": [{"turns": ["One?"]}]}], "has turns of its own"),
        ([{"id": "C", "turns": ["One?"]}, {"id": "C/1", "query": "Two?"}], "duplicate id 'C/1'"),
    ],
)
def test_a_bad_conversation_is_an_error_with_its_place(project, rows, message):
    with pytest.raises(InputError, match=r"cases\.jsonl:\d") as raised:
        evaluate(project.cases(rows), lambda query: "Yes.", GATES)
    assert message in str(raised.value)


def test_beside_a_question_turns_is_the_teams_own_column(project):
    rows = [{"query": "One?", "turns": 3}, {"query": "Two?", "turns": ["a", "b"]}]
    result = evaluate(project.cases(rows), lambda query: "Yes.", ["refusal_accuracy"])
    assert [each.case.meta for each in result.results] == [{"turns": 3}, {"turns": ["a", "b"]}]


def test_one_response_cannot_be_scored_against_a_whole_conversation(project):
    with pytest.raises(InputError, match="play the conversation with `evaluate`"):
        score(conversation("pay"), "Yes.", GATES)


def test_a_draft_conversation_is_accepted_whole_and_a_turn_is_never_rewritten(project):
    chat_project(project, cases=[conversation("leave"), conversation("pay", review="draft")])

    assert "Edit it by hand" in project.cli("cases", "review", "pay/2", "--set", "rubric=x").output
    assert "Drafts left: 0" in project.cli("cases", "review", "pay/2", "--accept").output
    assert ids(project.gate())[3:] == ["pay/1", "pay/2", "pay/3"]


def test_a_chat_message_after_a_question_is_its_expected_reply(project):
    chat = [{"role": "user", "content": "Leave?"}, {"role": "assistant", "content": "15 days"}]
    rows = [{"query": "Pay?", "expected_answer": "20"}, {"turns": chat}]
    result = evaluate(project.cases(rows), lambda query, history=(): "20", ["answer_match"])
    assert [row["answer_match"] for row in result.rows()] == [1, 0]


def test_a_pull_request_that_removes_a_whole_tags_failing_cases_is_red(project):
    chat_project(
        project,
        cases=[
            conversation("leave", tags=["long"]),
            {"id": "x", "query": "On x", "expected_evidence_ids": ["x-1"]},
        ],
    )
    open_pull_request(project)
    project.write("memory.txt", "1")
    project.cases([{"id": "x", "query": "On x", "expected_evidence_ids": ["x-1"]}])

    outcome = project.gate(TARGET)

    assert (outcome.status, outcome.report["runs"][0]["weak_tags"]) == (1, ["long"])


def test_a_system_that_requires_a_history_gets_an_empty_one_at_first(project):
    result = evaluate(
        [{"turns": ["One?", "Two?"]}], lambda query, history: f"{len(history)}", ["latency_p50"]
    )
    assert [row["answer"] for row in result.rows()] == ["0", "2"]
