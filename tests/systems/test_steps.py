"""An agent's steps and a response's citations, from Python, from services and through Recorder."""

import json

import pytest
from support.rag_service import events
from support.services import ask

from pytest_rageval import Case, Passage, Recorder, Response, evaluate
from pytest_rageval.datasets.traces import read_traces
from pytest_rageval.model import Step
from pytest_rageval.systems.coerce import to_response

TEXT = "Everyone gets 25 days of leave."
ONE, TWO = {"id": "d1", "text": TEXT}, {"id": "d2", "text": "Parking is free."}
FOUND = [Step("search", "leave", [Passage(**ONE)])]
OURS = [{"tool": "search", "query": "leave", "contexts": [ONE]}]


def call(tool, result, arguments=None, **beside):
    function = {"name": tool, "arguments": json.dumps(arguments or {"query": "leave"})}
    return [
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1", "function": function}]},
        {"role": "tool", "tool_call_id": "1", "content": result, **beside},
    ]


def run(*messages):
    earlier = [{"role": "user", "content": "Parking?"}, *call("search", [TWO])]
    last = {"role": "assistant", "content": "25"}
    return {"messages": [*earlier, {"role": "user", "content": "Leave?"}, *messages, last]}


@pytest.mark.parametrize(
    "given",
    [
        {"steps": OURS},
        {"steps": FOUND, "contexts": None},
        {"steps": [{"name": "search", "args": {"k": 3, "query": "leave"}, "output": [ONE]}]},
        {"steps": [{"tool": "search", "input": "leave", "result": json.dumps({"hits": [ONE]})}]},
        {"intermediate_steps": [({"tool": "search", "tool_input": "leave"}, [ONE])]},
        run(*call("search", "Found one.", artifact=[ONE])),
        run(*call("search", json.dumps([ONE]))),
        run(*call("search", f"[Document(id='d1', metadata={{}}, page_content='{TEXT}')]")),
        run(*call("search", [{"type": "text", "text": json.dumps([ONE])}])),
    ],
)
def test_the_shapes_of_steps(server, given):
    given = given if "messages" in given else given | {"answer": "25"}
    expected = Response("25", FOUND[0].contexts, steps=FOUND)
    assert to_response(given) == expected
    if given.get("steps") is not FOUND:
        response = ask(server, given)
        response.timings = {}
        assert response == expected


@pytest.mark.parametrize(
    ("tool", "result", "texts"),
    [
        ("handbook", TEXT, [TEXT]),
        ("search_docs", "25", ["25"]),
        ("search_docs", "No relevant documents found.", []),
        ("search_docs", "[]", []),
        ("calculator", "The result of the sum is 50.", None),
        ("get_weather", "It is sunny in Paris today.", None),
        ("days_left", "12", None),
        ("orders", '[{"id": 7, "total": 20}]', None),
    ],
)
def test_a_tools_text_is_a_passage_unless_it_plainly_is_not(tool, result, texts):
    response = to_response(run(*call(tool, result)))
    [step] = response.steps
    assert (step.contexts and [passage.text for passage in step.contexts]) == texts
    assert ([p.text for p in response.contexts], response.contexts_unknown) == (texts or [], None)


def test_the_steps_passages_come_in_order_and_once_unless_the_response_has_its_own():
    steps = [
        {"tool": "a", "contexts": [TWO, ONE]},
        "calculator",
        {"contexts": [ONE | {"score": 1}]},
    ]
    assert [p.id for p in to_response({"steps": steps}).contexts] == ["d2", "d1"]
    assert to_response({"steps": steps, "contexts": []}).contexts == []
    assert to_response(Response("25", steps=FOUND)).contexts == FOUND[0].contexts
    assert to_response(run()) == Response("25", steps=[])


@pytest.mark.parametrize(
    "beside",
    [
        {"citations": [ONE]},
        {"citations": ["d1"]},
        {"steps": ["rewrite", "retrieve"]},
        {"steps": ["First I looked it up.", "Then I answered."]},
        {"steps": [{"stage": 1, "found": ["d1"]}]},
        {"steps": [*OURS, {"tool": "web_search", "query": "leave"}]},
    ],
)
def test_what_does_not_say_what_was_retrieved_is_not_scored_as_nothing(server, beside):
    for response in (
        to_response({"answer": "25"} | beside),
        ask(server, {"answer": "25"} | beside),
    ):
        assert (response.answer, response.contexts) == ("25", [])
        assert "contexts" in response.contexts_unknown


def endless():
    loop = {"tool": "search"}
    loop |= {"args": loop, "contexts": [{"id": "d", "meta": loop}], "action": loop, "usage": loop}
    return loop


@pytest.mark.parametrize("name", ["usage", "steps", "citations", "session", "messages"])
def test_no_shape_under_a_later_name_spoils_a_response(name):
    odd = [3, True, "{", "[" * 5000, b"x", object(), {1: 2}, {"a"}, [None], [[]], [[1, 2]], [{}]]
    odd += [[{"contexts": 7.5j}], [{"role": "ai", "tool_calls": [1]}], endless(), [endless()]]
    for value in odd:
        response = to_response({"answer": "25", "contexts": [ONE], name: value})
        assert (response.answer, response.contexts) == ("25", FOUND[0].contexts)


def test_llama_index_s_tool_calls():
    from llama_index.core.agent.workflow import AgentOutput, ToolCallResult
    from llama_index.core.base.response.schema import Response as Answer
    from llama_index.core.llms import ChatMessage
    from llama_index.core.schema import NodeWithScore, TextNode
    from llama_index.core.tools import ToolOutput

    found = Answer("25", [NodeWithScore(node=TextNode(id_="d1", text=TEXT))])
    asked = {"input": "leave"}
    output = ToolOutput(content="25", tool_name="search", raw_input=asked, raw_output=found)
    result = AgentOutput(response=ChatMessage(content="25"), current_agent_name="a")
    result.tool_calls.append(
        ToolCallResult(
            tool_name="search",
            tool_kwargs=asked,
            tool_id="1",
            tool_output=output,
            return_direct=False,
        )
    )
    assert to_response(result) == Response("25", FOUND[0].contexts, steps=FOUND)


def thought(name, tool="", **values):
    return {"event": "agent_thought", "id": name, "tool": tool, **values}


DIFY = [{"event": "agent_message", "answer": "25"}, {"event": "message_end"}]
INPUT = json.dumps({"dataset_1": {"query": "leave"}, "calculator": {"expression": "5*5"}})
OBSERVED = json.dumps({"dataset_1": TEXT, "calculator": "25"})
CITED = {"type": "file_citation", "filename": "leave.md", "file_id": "f1", "index": 2}
OUTPUT = [
    {
        "type": "file_search_call",
        "queries": ["leave"],
        "results": [{"text": TEXT, "filename": "leave.md"}],
    },
    {"type": "web_search_call", "action": {"type": "search", "query": "law"}},
    {"type": "message", "content": [{"text": "25", "annotations": [CITED]}]},
]


@pytest.mark.parametrize(
    ("http", "reply", "steps"),
    [
        (
            {"service": "dify"},
            events(
                thought("a"),
                thought("a", "dataset_1;calculator", tool_input=INPUT, observation=""),
                thought("a", "dataset_1;calculator", tool_input=INPUT, observation=OBSERVED),
                thought("b"),
                *DIFY,
            ),
            [("dataset_1", "leave", 1), ("calculator", "5*5", None)],
        ),
        ({"service": "dify"}, events(thought("a"), *DIFY), []),
        ({"service": "dify"}, events(*DIFY), None),
        (
            {"service": "openai-responses"},
            {"output": OUTPUT},
            [("file_search", "leave", 1), ("web_search", "law", None)],
        ),
        ({"service": "openai-responses"}, {"output": OUTPUT[2:]}, []),
        (
            {"service": "langserve"},
            {"output": run(*call("search", [ONE]))},
            [("search", "leave", 1)],
        ),
        ({"answer": "messages[-1].content"}, run(*call("search", [ONE])), [("search", "leave", 1)]),
        (
            {"steps": "trace", "passage": {"id": "key", "text": "words"}},
            {"answer": "25", "trace": [{"tool": "kb", "hits": [{"key": 1, "words": TEXT}]}]},
            [("kb", "", 1)],
        ),
        (
            {"steps": "tool"},
            events(("tool", OURS[0]), ("tool", OURS[0]), {"token": "25"}),
            [("search", "leave", 1)] * 2,
        ),
        ({}, events(*[{"steps": OURS}] * 3, {"token": "25"}), [("search", "leave", 1)] * 3),
        (
            {},
            events(*[{"steps": OURS * n} for n in (1, 1, 2, 2)], {"token": "25"}),
            [("search", "leave", 1)] * 2,
        ),
        (
            {},
            events(*[{"steps": OURS, "token": token} for token in "25"]),
            [("search", "leave", 1)],
        ),
        ({}, events({"steps": OURS}, "25", ("done", {"steps": OURS})), [("search", "leave", 1)]),
        ({"steps": False}, {"answer": "25", "contexts": [], "steps": OURS}, None),
    ],
)
def test_a_replys_steps(server, http, reply, steps):
    response = ask(server, reply, **http)
    read = response.steps and [
        (s.tool, s.query, s.contexts and len(s.contexts)) for s in response.steps
    ]
    assert (response.answer, read, response.contexts_unknown) == ("25", steps, None)
    assert [passage.text for passage in response.contexts] == ([TEXT] if steps else [])


REFERENCE = {"content": {"text": TEXT}, "location": {"s3Location": {"uri": "leave.md"}}}
LEAVE = {"id": "leave.md", "text": TEXT}


@pytest.mark.parametrize(
    ("http", "reply", "count"),
    [
        ({}, {"answer": "25", "contexts": [LEAVE], "citations": ["leave.md"]}, 1),
        (
            {"citations": "meta.used"},
            {"answer": "25", "contexts": [], "meta": {"used": ["leave.md"]}},
            1,
        ),
        (
            {},
            events({"token": "25"}, *[("citations", ["leave.md", "b.md"][:n]) for n in (1, 2)]),
            2,
        ),
        ({"citations": "cite"}, events({"token": "25"}, ("cite", LEAVE), ("cite", TWO)), 2),
        ({}, events({"token": "25"}, {"type": "citations", "data": ["leave.md"]}), 1),
        ({"service": "openai-responses"}, {"output": OUTPUT}, 1),
        (
            {"service": "bedrock"},
            {"output": {"text": "25"}, "citations": [{"retrievedReferences": [REFERENCE]}]},
            1,
        ),
        ({"contexts": "citations[*]"}, {"answer": "25", "citations": [LEAVE]}, None),
        ({"citations": False}, {"answer": "25", "contexts": [], "citations": [LEAVE]}, None),
        (
            {"service": "openai-chat"},
            {
                "choices": [
                    {
                        "message": {
                            "content": "25",
                            "annotations": [],
                            "context": {"citations": [LEAVE]},
                        }
                    }
                ]
            },
            None,
        ),
    ],
)
def test_a_replys_citations(server, http, reply, count):
    cited = ask(server, reply, **http).citations
    assert (cited and len(cited)) == count
    assert not count or "leave.md" in cited[0].names


def test_a_recorded_response_replays_the_same(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    steps = [*OURS, {"tool": "search", "query": '{"a": 1}', "contexts": []}, "calculator"]
    given = {"answer": "25", "steps": steps, "usage": {"total_tokens": 9}, "citations": [CITED]}
    phrases = {"answer": "25", "steps": [{"tool": "search", "contexts": ["Leave Policy"]}]}
    idle = {"messages": [("user", "None?"), ("assistant", "25")]}
    recorder = Recorder("traces.jsonl")
    for query, value in (("Leave?", given), ("None?", idle), ("Phrase?", phrases)):
        recorder.record(query, value)
    first, second, _ = (trace.response for trace in read_traces([tmp_path / "traces.jsonl"]).traces)
    first.recorded_at = None
    assert (first, second.steps) == (to_response(given), [])
    case = Case("Phrase?", "a", expected_evidence_ids={"Leave Policy": 1})
    for system in ({"replay": "traces.jsonl"}, lambda query: phrases):
        assert evaluate([case], system, ["recall"]).rows()[0]["recall"] == 1


LEAVE_CASE = {"query": "Leave?", "expected_quotes": [TEXT], "forbidden_tools": ["web_search"]}
PROFILE = call("get_profile", "The user is a full time employee.")


@pytest.fixture(params=["python", "async", "http", "logged", "recorded"])
def row_of(request, project):
    """Score a result that arrives in each of the ways that one can."""

    def row(result, metrics, **settings):
        if request.param == "http":
            server = request.getfixturevalue("server")
            server.handle = lambda request: result
            system = {"http": {"url": server.url}}
        elif request.param == "recorded":
            Recorder("traces.jsonl").record("Leave?", result)
            system = {"replay": "traces.jsonl"}
        elif request.param == "logged":
            project.traces([{"query": "Leave?", "answer": "25", "steps": result["messages"]}])
            system = {"replay": "traces.jsonl"}
        else:
            name = f"app_{len(list(project.path.glob('*.py')))}"
            kind = "async def" if request.param == "async" else "def"
            project.write(f"{name}.py", f"{kind} ask(query):\n    return {result!r}\n")
            system = {"python": f"{name}:ask"}
        return evaluate([LEAVE_CASE], system | settings, metrics).rows()[0]

    return row


def test_what_another_tool_says_is_no_passage_beside_a_search(row_of):
    assert row_of(run(*PROFILE, *call("handbook", [ONE])), ["precision"])["precision"] == 1


def test_search_tools_say_which_tools_find_passages(row_of):
    both = run(*PROFILE, *call("Handbook_EN", TEXT))
    assert row_of(both, ["precision"])["precision"] == 0.5
    assert row_of(both, ["precision"], search_tools="handbook_*")["precision"] == 1
    idle = row_of(run(*PROFILE), ["recall"], search_tools=["handbook"])
    assert (idle["recall"], idle["diagnosis"]) == (0, "never_searched")


@pytest.mark.parametrize("row_of", ["python", "http", "recorded"], indirect=True)
def test_a_run_starts_at_its_question_or_is_not_known(row_of):
    metrics, found = ["steps", "tool_use", "recall"], call("search", [ONE])
    for again in ("Annual leave?", "Leave?"):
        rewritten = run(*call("web_search", "[]"), {"role": "user", "content": again}, *found)
        row = row_of(rewritten, metrics)
        assert [row[name] for name in metrics] == [2, 0, 1]
    summarised = [("user", "So far, they asked about leave."), *found, ("assistant", "25")]
    row = row_of({"messages": summarised}, metrics)
    assert [row.get(name) for name in ("answer", *metrics)] == ["25", None, None, None]
    assert "not among the agent's `messages`" in row_of({"messages": summarised}, ["hit"])["error"]
    assert row_of({"messages": summarised, "contexts": [ONE]}, ["recall"])["recall"] == 1


def test_a_generation_is_the_answer_only_where_there_is_no_other():
    state = {"question": "Leave?", "documents": [ONE], "generation": "25"}
    assert to_response(state).answer == "25"
    assert to_response(state | {"result": "26"}).answer == "26"
    assert to_response(state | {"answer": "26"}).answer == "26"
    assert to_response(state | {"generation": 3}).answer is None
