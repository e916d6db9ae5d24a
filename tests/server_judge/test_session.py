"""The session as the rest of the package calls it."""

import asyncio
import io
import sys

import pytest
from pydantic import BaseModel

from pytest_rageval.config.judges import ServerJudgeConfig
from pytest_rageval.errors import JudgeError
from pytest_rageval.judges.server.calls import Call, object_of
from pytest_rageval.judges.session import JudgeSession
from pytest_rageval.model import Question
from pytest_rageval.progress import Progress


class Draft(BaseModel):
    query: str


@pytest.fixture
def open_session(server):
    sessions = []

    def open_one(cache_dir):
        settings = ServerJudgeConfig(**server.config())
        sessions.append(JudgeSession("j", settings, cache_dir, Progress(io.StringIO())))
        return sessions[-1]

    yield open_one
    for session in sessions:
        session.close()


def test_it_asks_once_for_duplicates_from_inside_an_event_loop(server, open_session):
    session = open_session(None)
    yes, no = (
        Question("faithfulness", "Why?", (), "It rains.", (c,)) for c in ("It rains.", "No.")
    )

    async def ask():
        return session.ask([yes, no, yes])

    assert [verdict.value for verdict in asyncio.run(ask())] == [1, 0, 1]
    assert len(server.requests) == 3
    session.ask([yes])
    assert len(server.requests) == 5


def test_plain_calls_are_validated_and_cached_without_ragas(
    server, open_session, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, "ragas", None)
    server.script = lambda r: {"query": 7 if r.prompt.startswith("bad") else f"{r.prompt}?"}
    schema = object_of(query={"type": "string"})
    calls = [Call(prompt, schema, Draft.model_validate) for prompt in ("b", "bad", "a", "b")]

    first = open_session(tmp_path).complete(calls, "drafting")
    server.stop()
    second = open_session(tmp_path).complete(calls, "drafting")

    assert len(server.requests) == 4
    for outcomes, cause in ((first, "query is invalid"), (second, "not in the cache")):
        error = outcomes.pop(1)
        assert isinstance(error, JudgeError) and cause in str(error)
        assert [draft.query for draft in outcomes] == ["b?", "a?", "b?"]
