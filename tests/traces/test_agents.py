"""An agent's steps, its tokens and its conversation, read from spans."""

import json

import pytest
from support.spans import as_lines, documents, flat, observation, otlp, span

from pytest_rageval import evaluate
from pytest_rageval.datasets.traces import read_traces

ONE, TWO = "Everyone gets 25 days of leave.", "Parking is free for all staff."
COUNTS = {"llm.token_count.prompt": 45, "llm.token_count.completion": 5}
ASKED = {"input": "Leave?", "output": "25"}


def model(start, counts=COUNTS):
    return span("ChatModel", "LLM", start, start + 1, counts)


def search(start, text=ONE):
    found = documents([{"id": text[:5], "content": text}])
    return span("Retriever", "RETRIEVER", start, start + 1, {"input": "leave"} | found)


def tool(name, start, output, *children):
    given = {"tool.name": name, "input": {"query": "leave"}} | (
        {"output": output} if output else {}
    )
    return span(name, "TOOL", start, start + 1, given, *children)


@pytest.fixture
def read(tmp_path):
    def one(*children, kind="AGENT", export=lambda spans: json.dumps(otlp(spans)), **attributes):
        path = tmp_path / "spans.jsonl"
        path.write_text(export(flat(span("app", kind, 0, 20, ASKED | attributes, *children))))
        [trace] = read_traces([path]).traces
        return trace.response

    return one


def steps_of(response):
    return [(s.tool, s.query, s.contexts and [p.text for p in s.contexts]) for s in response.steps]


def test_each_tool_is_one_step_with_the_search_inside_it(read):
    response = read(
        model(0),
        tool("handbook", 1, "Two days.", search(1)),
        tool("calculator", 2, "25", tool("calculator", 2, "25")),
        tool("wiki", 3, {"type": "tool", "data": {"content": "", "artifact": [{"text": TWO}]}}),
        search(4),
        model(5),
    )
    assert steps_of(response) == [
        ("handbook", "leave", [ONE]),
        ("calculator", "leave", None),
        ("wiki", "leave", [TWO]),
        ("Retriever", "leave", [ONE]),
    ]
    assert [passage.text for passage in response.contexts] == [ONE, TWO]
    assert response.usage == {"input_tokens": 90, "output_tokens": 10}


def test_genai_tools(read):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.call.arguments": '{"query": "leave"}',
        "gen_ai.tool.call.result": ONE,
    }
    response = read(span("execute_tool handbook", None, 1, 2, attributes), model(3))
    assert steps_of(response) == [("handbook", "leave", [ONE])]
    assert ([p.text for p in response.contexts], response.contexts_unknown) == ([ONE], None)


def test_only_an_agent_is_known_to_have_retrieved_nothing(read):
    idle = read(model(0))
    assert (idle.steps, idle.contexts_unknown) == ([], None)
    chain = read(model(0), kind="CHAIN")
    assert chain.steps is None and chain.contexts_unknown
    assert read(tool("handbook", 1, None), model(2)).contexts_unknown
    calling = {"llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "handbook"}
    assert read(model(0, calling), model(2)).steps is None


def test_some_of_the_calls_tokens_are_not_the_whole(read):
    calls = model(0, {}), search(1), model(2)
    assert read(*calls).usage == {}
    total = {"llm.token_count.prompt": 90, "llm.token_count.completion": 10}
    assert read(*calls, **total).usage == {"input_tokens": 90, "output_tokens": 10}
    assert read(model(0, {"llm.token_count.total": 7}), *calls[1:]).usage == {"total_tokens": 57}


def test_the_session_and_the_citations(read):
    for name in ("session.id", "gen_ai.conversation.id"):
        assert read(search(0), model(1, {name: "s1"})).session == "s1"

    def langfuse(spans):
        return as_lines(observation(each) | {"sessionId": "s2"} for each in spans)

    assert read(search(0), model(1), export=langfuse).session == "s2"
    cited = read(search(0), model(1), output={"answer": "25", "citations": ["Every"]}).citations
    assert [citation.names for citation in cited] == [["Every"]]


def test_an_uncounted_call_beside_another_is_the_same_only_with_its_model_and_time(read):
    def usage(name, end):
        counted = span("ChatOpenAI", "LLM", 1, 8, COUNTS | {"llm.model_name": "gpt-4o"})
        named = {"llm.model_name": name} if name else {}
        return read(counted, span("Other", "LLM", 2, end, named)).usage

    assert usage("gpt-4o-2024-08-06", 7) == {"input_tokens": 45, "output_tokens": 5}
    assert usage("claude", 7) == usage(None, 7) == usage("gpt-4o", 3) == {}


def test_a_total_that_is_more_than_both_sides_is_kept(read):
    usage = read(model(0, COUNTS | {"llm.token_count.total": 900}), model(2)).usage
    assert usage == {"input_tokens": 90, "output_tokens": 10, "total_tokens": 950}


def test_who_asked(read, tmp_path):
    def user(*children, **options):
        read(*children, **options)
        return read_traces([tmp_path / "spans.jsonl"]).traces[0].extras["as_user"]

    def langfuse(spans):
        return as_lines(observation(each) | {"userId": "bob"} for each in spans)

    assert user(search(0), model(1, {"user.id": "ann"})) == "ann"
    assert user(search(0), model(1), **{"enduser.id": 7}) == "7"
    assert user(search(0), model(1), export=langfuse) == "bob"


def test_which_tools_search(read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(read(tool("profile", 1, TWO), search(2), model(3)).contexts) == 1
    orders = tool("search_orders", 2, [{"id": "o1", "text": "Two chairs."}])
    read(tool("profile", 1, TWO), orders, tool("handbook", 3, ONE), model(4))
    system = {"replay": "spans.jsonl", "search_tools": ["handbook"]}
    [row] = evaluate([{"query": "Leave?", "expected_quotes": [ONE]}], system, ["precision"]).rows()
    assert row["precision"] == 1


def test_a_structured_answer(read):
    call = {"id": "1", "name": "Out", "args": {"answer": "25 days"}}
    messages = [
        {"type": "human", "content": "Leave?"},
        {"type": "ai", "content": "", "tool_calls": [call]},
        {"type": "tool", "tool_call_id": "1", "content": "Returning structured response: …"},
    ]
    response = read(model(0), output={"messages": messages, "structured_response": call["args"]})
    assert (response.answer, response.steps) == ("25 days", [])
