"""Finding the recorded trace of each turn."""

import json

import pytest
from support.chat import RECALL, chat_project, conversation

from pytest_rageval import Recorder, evaluate

CASES = [conversation("leave"), conversation("pay")]


def turns():
    """Each turn's conversation, number, earlier questions and trace, interleaved."""
    for number in range(3):
        for case in CASES:
            *earlier, turn = case["turns"][: number + 1]
            trace = {"query": turn["query"], "contexts": turn["expected_evidence_ids"]}
            yield case["id"], number + 1, [each["query"] for each in earlier], trace


def history(questions):
    return [m for q in questions for m in (["user", q], ["assistant", "Whatever it said."])]


def replayed(project, cases=CASES):
    return evaluate(cases, {"replay": "traces.jsonl"}, ["recall"])


@pytest.mark.parametrize(
    "said",
    [
        lambda name, number, earlier: {"id": f"{name}/{number}"},
        lambda name, number, earlier: {"session": f"s-{name}"},
        lambda name, number, earlier: {"conversation_id": name},
        lambda name, number, earlier: {"history": history(earlier)},
    ],
    ids=["id", "session", "conversation_id", "history"],
)
def test_follow_ups_that_read_alike_get_their_own_conversations_traces(project, said):
    project.traces([trace | said(*about) for *about, trace in turns()])
    assert [row["recall"] for row in replayed(project).rows()] == [1] * 6


def test_the_recorder_and_a_row_of_turns_give_the_same(project):
    recorder = Recorder("traces.jsonl")
    for name, _, _, trace in turns():
        recorder.record(trace["query"], trace["contexts"], session=name)
    assert replayed(project).gates[0].value == 1

    rows = [{"turns": [t for name, _, _, t in turns() if name == case["id"]]} for case in CASES]
    project.traces(rows)
    assert replayed(project).gates[0].value == 1


def test_a_trace_that_could_be_another_conversations_is_not_used(project):
    project.traces([trace for *_, trace in turns()])
    assert "each turn's `session`, `history` or id" in replayed(project).rows()[1]["error"]

    project.traces([trace for name, _, _, trace in turns() if name == "pay"])
    assert replayed(project, CASES[1:]).gates[0].value == 1


def test_a_trace_that_followed_other_questions_is_not_used(project):
    project.traces([t | {"session": name} for name, number, _, t in turns() if number != 2])
    skipping = {"id": "pay", "turns": [CASES[1]["turns"][0], CASES[1]["turns"][2]]}
    assert replayed(project, [skipping]).gates[0].value == 1

    project.traces([trace | {"session": name} for name, _, _, trace in turns()])
    assert "is not of this turn" in replayed(project, [skipping]).rows()[1]["error"]


def test_a_kept_run_replays_to_the_same_scores(project):
    chat_project(project)
    project.config(RECALL, system={"replay": ".rageval/runs/*.jsonl"}, keep_runs=0)

    outcome = project.gate()

    assert (outcome.status, outcome.gate("recall")["paired"]) == (0, 9)


def test_an_older_recording_does_not_stand_in_for_a_conversation_that_broke(project):
    first, second, _ = (t for name, _, _, t in turns() if name == "pay")
    case = {"turns": CASES[1]["turns"][:2]}

    def recorded(*sessions):
        rows = zip([first, second, first, second | {"contexts": []}], sessions, strict=True)
        at = "2026-01-0{}T00:00:00Z".format
        project.traces(
            [t | {"session": s, "recorded_at": at(n)} for n, (t, s) in enumerate(rows, 1)]
        )
        return replayed(project, [case]).rows()[1]

    assert recorded("a", "a", "a", "a")["recall"] == recorded("a", "a", "b", "b")["recall"] == 0
    assert "keeps the conversation" in recorded("a", "a", "b", "c")["error"]


def test_a_promoted_follow_up_has_the_history_of_its_session(project):
    chat_project(project, cases=CASES[:1])
    rows = [{"query": q, "answer": "Yes.", "session": "s"} for q in ("Gym?", "And a pool?")]

    project.cli("cases", "promote", project.jsonl("log.jsonl", rows), "--to", "new.jsonl")

    drafts = [json.loads(line) for line in (project.path / "new.jsonl").read_text().splitlines()]
    [follow_up] = [draft for draft in drafts if draft.get("query") == "And a pool?"]
    assert [message["content"] for message in follow_up["history"]] == ["Gym?", "Yes."]
    assert "conversation" not in follow_up
