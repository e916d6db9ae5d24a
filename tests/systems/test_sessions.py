"""What a system is sent for a turn of a conversation, and for a case that names its user."""

import json
from functools import partial

import pytest
from support.rag_service import Reply, events

from pytest_rageval import Recorder, evaluate

TURNS = {"id": "chat", "turns": [{"query": q, "expected_answer": "ok"} for q in ("One?", "Two?")]}
LONE = {"id": "lone", "query": "Lone?", "expected_answer": "ok"}
HISTORY = [{"role": "user", "content": "One?"}, {"role": "assistant", "content": "ok"}]
ASKING = {"q": "{{query}}"}


@pytest.fixture(autouse=True)
def no_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def errors(cases, system):
    rows = evaluate(cases, system, ["answer_match"]).rows()
    return [row.get("error") for row in rows]


def over_http(server, cases, handle, **http):
    server.handle = handle if callable(handle) else lambda request: handle
    return errors(cases, {"http": {"url": server.url, **http}, "concurrency": 1})


def bodies(server):
    return [request.body for request in server.requests]


def test_a_function_gets_our_session_and_then_the_one_that_it_hands_back():
    seen = []

    def ask(query, session):
        seen.append((query, session))
        return {"answer": "ok", "session": "theirs"}

    assert not any(errors([TURNS, LONE, LONE | {"id": "other", "query": "Other?"}], ask))
    sessions = dict(seen)
    assert sessions["Two?"] == "theirs"
    assert len(set(sessions.values())) == 4


def test_a_session_of_another_kind_is_left_alone():
    database, seen = object(), []

    def ask(query, history=None, session=None):
        seen.append((session, history))
        return "ok"

    errors([TURNS], partial(ask, session=database))
    assert seen == [(database, None), (database, HISTORY)]


def test_a_function_that_cannot_converse_or_be_asked_as_a_user():
    first, _ = errors([TURNS], lambda query: "ok")
    assert "(query, history=None)" in first and "(query, session=None)" in first
    assert "as_user=None" in errors([LONE | {"as_user": "ann"}], lambda query: "ok")[0]
    assert errors([LONE | {"as_user": "ok"}], lambda query, as_user: as_user) == [None]


def test_our_session_is_fresh_for_each_conversation_and_each_lone_case(server):
    cases = [TURNS, TURNS | {"id": "again"}, LONE, LONE | {"id": "more", "query": "More?"}]
    assert not any(over_http(server, cases, {"answer": "ok"}, url=server.url + "/{{session}}"))
    chats = {}
    for request in server.requests:
        chats.setdefault(request.path, []).append(request.body)
    # The service keeps the history, so it isn't sent as well.
    assert sorted(chats.values(), key=str) == [
        [{"query": "Lone?"}],
        [{"query": "More?"}],
        *[[{"query": "One?"}, {"query": "Two?"}]] * 2,
    ]


def test_an_issued_id_is_left_out_at_first_and_keeps_its_type(server):
    http = {"body": ASKING | {"chat": "{{session}}"}, "headers": {"X-Chat": "{{session}}"}}
    over_http(server, [TURNS], {"answer": "ok", "meta": {"chat": 0}}, session="meta.chat", **http)
    assert bodies(server) == [{"q": "One?"}, {"q": "Two?", "chat": 0}]
    assert [request.headers.get("x-chat") for request in server.requests] == [None, "0"]


@pytest.mark.parametrize(
    ("http", "said"),
    [
        ({"body": ASKING}, "no place for the earlier turns"),
        ({"body": ASKING | {"id": "{{session}}"}, "session": "chat"}, "handed back no id"),
        ({"session": "chat"}, "handed back no id"),
        ({"session": "chat.id"}, "under which key"),
        ({"session": "cookie"}, "set no cookie"),
    ],
)
def test_a_turn_is_never_asked_as_if_it_were_the_first(server, http, said):
    first, second = over_http(server, [TURNS], {"answer": "ok"}, **http)
    assert (first, said in second, len(server.requests)) == (None, True, 1)


CHAT = {"choices": [{"message": {"content": "ok"}}]}
MESSAGES = [*HISTORY, {"role": "user", "content": "Two?"}]


@pytest.mark.parametrize(
    ("service", "reply", "key", "messages"),
    [
        (
            "dify",
            events(
                {"event": "message", "answer": "ok", "conversation_id": "s1"},
                {"event": "message_end"},
            ),
            "conversation_id",
            None,
        ),
        ("ragflow", {"data": {"answer": "ok", "id": 1, "session_id": "s1"}}, "session_id", None),
        ("bedrock", {"output": {"text": "ok"}, "sessionId": "s1"}, "sessionId", None),
        ("azure-chat", {"output_text": "ok", "session_state": "s1"}, "session_state", MESSAGES),
    ],
)
def test_a_service_that_issues_its_ids(server, service, reply, key, messages):
    assert not any(over_http(server, [TURNS], reply, service=service))
    first, second = bodies(server)
    assert (key in first, second[key], second.get("messages")) == (False, "s1", messages)


@pytest.mark.parametrize(
    ("service", "reply", "key"),
    [
        ("anythingllm", {"type": "textResponse", "textResponse": "ok"}, "sessionId"),
        ("fastgpt", CHAT, "chatId"),
    ],
)
def test_a_service_that_takes_our_ids(server, service, reply, key):
    assert not any(over_http(server, [LONE, TURNS], reply, service=service))
    lone, first, second = sorted(bodies(server), key=lambda body: str(body.get("messages", body)))
    assert first[key] == second[key] != lone.get(key)
    assert "One?" not in json.dumps(second)


def test_without_its_id_a_service_gets_the_history(server):
    over_http(server, [TURNS], CHAT, service="fastgpt", body={"chatId": None})
    assert bodies(server)[1]["messages"] == MESSAGES


def test_a_cookie_stays_in_its_conversation_and_with_its_user(server):
    def handle(request):
        return Reply('{"answer": "ok"}', headers={"set-cookie": f"n={len(server.requests)}"})

    turns = [{"query": "Q", "expected_answer": "ok", "as_user": user} for user in "aaba"]
    cases = [{"id": name, "turns": turns} for name in "xy"]
    body = {"id": "{{id}}", "history": "{{history}}", "user": "{{as_user}}"}
    assert not any(over_http(server, cases, handle, body=body))
    numbers = {request.body["id"]: f"n={n}" for n, request in enumerate(server.requests, 1)}
    sent = {request.body["id"]: request.headers.get("cookie") for request in server.requests}
    for name in "xy":
        expected = [None, numbers[f"{name}/1"], None, numbers[f"{name}/2"]]
        assert [sent[f"{name}/{n}"] for n in (1, 2, 3, 4)] == expected
    assert over_http(server, [TURNS], handle, body=ASKING, session="cookie") == [None, None]
    assert server.requests[-1].headers["cookie"] == f"n={len(server.requests) - 1}"


def test_a_load_balancers_cookie_is_no_session(server):
    reply = Reply('{"answer": "ok"}', headers={"set-cookie": "AWSALB=1"})
    _, second = over_http(server, [TURNS], reply, body=ASKING)
    assert "no place for the earlier turns" in second and "`session: cookie`" in second


def test_with_no_body_an_id_goes_back_under_its_own_name(server):
    reply = {"answer": "ok", "data": {"conversation_id": "s1"}}
    assert not any(over_http(server, [TURNS], reply, session="data.conversation_id"))
    later = {"query": "Two?", "history": HISTORY, "conversation_id": "s1"}
    assert bodies(server) == [{"query": "One?"}, later]


@pytest.mark.parametrize(
    ("status", "carried", "requests"),
    [(500, "session", 1), (429, "session", 3), (500, "history", 3)],
)
def test_a_turn_that_may_have_been_kept_is_not_sent_again(server, status, carried, requests):
    def handle(request):
        return {"answer": "ok"} if server.requests[1:] else Reply(status=status)

    first, _ = over_http(server, [TURNS], handle, body=ASKING | {carried: f"{{{{{carried}}}}}"})
    assert len(server.requests) == requests
    assert ("not sent again" in (first or "")) == (requests == 1)


def test_each_user_has_their_own_headers_which_are_secret(project, server):
    token = "tok-9f2c41d7e8ab5530"
    users = {
        "ann": {"headers": {"authorization": f"Bearer {token}"}},
        "bob": {"headers": {"Authorization": "${BOBS_TOKEN}"}},
        "eve": {},
    }
    cases = [LONE | {"id": name, "as_user": name} for name in users]
    project.cases([*cases, LONE])
    http = {"url": server.url, "body": ASKING, "headers": {"Authorization": "Bearer service"}}
    project.config({"metric": "answer_match", "min": 1}, system={"http": http}, users=users)
    step = {"tool": "search", "query": token, "contexts": [{"id": "d", "text": token}]}
    server.handle = lambda request: {"answer": "ok", "steps": [step], "citations": [token]}

    outcome = project.gate()

    sent = sorted(request.headers["authorization"] for request in server.requests)
    assert sent == ["Bearer service", f"Bearer {token}"]
    assert "${BOBS_TOKEN} is not set" in outcome.output
    assert "asked as 'eve', but the request would not say so" in outcome.output
    [run] = (project.path / ".rageval" / "runs").glob("*.jsonl")
    assert '"query":"***"' in run.read_text()
    assert token not in run.read_text() + outcome.output + json.dumps(outcome.report)


def test_a_users_token_is_not_sent_to_another_host(project, server):
    server.handle = lambda request: {"answer": "ok", "contexts": ["d1"]}
    project.cases([LONE | {"as_user": "ann"}])
    search = {"url": server.url.replace("127.0.0.1", "localhost"), "body": ASKING}
    users = {"ann": {"headers": {"X-Token": "hers"}}}
    for headers, status in (({}, 1), ({"X-Token": "anyone"}, 0)):
        http = {"url": server.url, "retrieve": search | {"headers": headers}}
        project.config({"metric": "answer_match", "min": 1}, system={"http": http}, users=users)
        assert project.gate().status == status
    assert [request.headers["x-token"] for request in server.requests] == ["hers", "hers"]


def test_the_recorder_writes_the_session_and_the_user(tmp_path):
    recorder = Recorder("traces.jsonl")
    for session, user, answer in ((1, "ann", "ok"), (2, "bob", "no")):
        for query in ("One?", "Two?"):
            recorder.record(query, answer, session=session, as_user=user)
    last = json.loads((tmp_path / "traces.jsonl").read_text().splitlines()[-1])
    assert (last["session"], last["as_user"]) == ("2", "bob")
    result = evaluate([TURNS | {"as_user": "ann"}], {"replay": "traces.jsonl"}, ["answer_match"])
    assert [row["answer_match"] for row in result.rows()] == [1, 1]
