"""Tokens and cost, in each provider's and service's own shape."""

from types import SimpleNamespace

import pytest
from support.rag_service import events
from support.services import ask

from pytest_rageval import score
from pytest_rageval.systems.coerce import to_response

COUNTS = {"input_tokens": 90, "output_tokens": 10}
OPENAI = {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100}
HALF = {"prompt_tokens": 45, "completion_tokens": 5}
CACHED = {"cache_read_input_tokens": 70, "cache_creation_input_tokens": 15}


@pytest.mark.parametrize(
    ("given", "read"),
    [
        (OPENAI | {"prompt_tokens_details": {"cached_tokens": 70}}, COUNTS),
        (SimpleNamespace(**OPENAI, total_cost=0.5), COUNTS | {"cost": 0.5}),
        ({"input_tokens": 5, "output_tokens": 10} | CACHED, COUNTS),
        # LiteLLM repeats Anthropic's cached tokens, but has already added them.
        ({"prompt_tokens": 90, "completion_tokens": 10} | CACHED, COUNTS),
        ({"inputTokens": 20, "outputTokens": 10, "cacheReadInputTokens": 70}, COUNTS),
        ({"promptTokenCount": 90, "candidatesTokenCount": 4, "thoughtsTokenCount": 6}, COUNTS),
        ({"billed_units": {"input_tokens": 80, "output_tokens": 9}, "tokens": COUNTS}, COUNTS),
        ({"small": HALF, "large": HALF}, COUNTS),
        ([HALF, HALF], COUNTS),
        ([HALF, {"total_tokens": 50}], {"total_tokens": 100}),
        (OPENAI | {"total_tokens": 900}, COUNTS | {"total_tokens": 900}),
        ([HALF, None], {}),
        ({"total_tokens": "100"}, {"total_tokens": 100}),
        ({"input_tokens": 0, "output_tokens": 0}, {"input_tokens": 0, "output_tokens": 0}),
        (dict.fromkeys(OPENAI, 0), {}),
        (dict.fromkeys(OPENAI, 1), {}),
        (OPENAI | {"total_price": "0.0000"}, COUNTS),
        ({"input_tokens": True, "output_tokens": -1, "cost": "free"}, {}),
        ("Take twice a day.", {}),
    ],
)
def test_the_shapes_of_usage(given, read):
    assert to_response({"answer": "15", "usage": given}).usage == read


@pytest.mark.parametrize(
    ("beside", "read"),
    [
        (COUNTS | {"cost": 0.5}, COUNTS | {"cost": 0.5}),
        ({"tokens": 100}, {"total_tokens": 100}),
        ({"usage": OPENAI, "cost": 0.5, "tokens": 7}, COUNTS | {"cost": 0.5}),
        ({"usage": COUNTS | {"cost": 0.5}, "cost": 20}, COUNTS | {"cost": 0.5}),
        *(({"cost": price}, {}) for price in ("20", {"EUR": 20}, -1, 0, True, float("nan"), 1j)),
    ],
)
def test_numbers_beside_the_answer(beside, read):
    assert to_response({"answer": "15"} | beside).usage == read


def test_the_libraries_own_replies():
    from langchain_core.messages import AIMessage
    from llama_index.core.callbacks import TokenCountingHandler
    from llama_index.core.callbacks.token_counting import TokenCountingEvent
    from llama_index.core.llms import CompletionResponse
    from openai.types import CompletionUsage

    counted = COUNTS | {"total_tokens": 100}
    message = AIMessage("15", usage_metadata=counted, response_metadata={"model_name": "m"})
    older = AIMessage("15", response_metadata={"token_usage": OPENAI})
    completion = CompletionResponse(text="15", raw={"usage": CompletionUsage(**OPENAI)})
    counter = TokenCountingHandler(tokenizer=str.split)
    counter.llm_token_counts.append(TokenCountingEvent("", "", 10, 90))
    for value in (
        message,
        older,
        completion,
        {"answer": message},
        {"answer": "15", "usage": counter},
    ):
        assert score("Leave?", value, ["tokens.input", "tokens"])["tokens"].value == 100
    assert to_response(message).versions == {"model": "m"}


def chunk(text, **beside):
    return {"choices": [{"delta": {"content": text}}], **beside}


def chat(**beside):
    return {"choices": [{"message": {"content": "15"}, "finish_reason": "stop"}], **beside}


def spent(*counts):
    return [("usage", dict(zip(COUNTS, each, strict=True))) for each in counts]


ONES = dict.fromkeys(OPENAI, 1)
NODES = [
    {
        "moduleType": "datasetSearchNode",
        "inputTokens": 7,
        "queryExtensionResult": {"inputTokens": 30, "outputTokens": 4},
    },
    {"moduleType": "tools", "toolCallInputTokens": 60, "toolCallOutputTokens": 6},
]
THOUGHT = {"props": {"model": "m", "token_usage": HALF}}
RESPONSE = {"output": [{"type": "message", "content": [{"text": "15"}]}], "usage": COUNTS}


@pytest.mark.parametrize(
    ("http", "reply", "read"),
    [
        (
            {},
            events(chunk("1", usage=HALF), chunk("5", usage=OPENAI), chunk("", usage=None)),
            COUNTS,
        ),
        ({}, events("15", ("usage", OPENAI)), COUNTS),
        ({}, events("15", *spent((60, 1), (60, 4), (10, 3), (20, 3))), COUNTS),
        ({}, events("15", *spent((80, 6), (10, 4), (90, 10))), COUNTS),
        ({}, events("15", ("done", {"cost": 0.5} | COUNTS)), COUNTS | {"cost": 0.5}),
        ({}, events({"token": "15", "tokens": 2}), {}),
        ({"answer": "text"}, {"text": "15", "usage": OPENAI, "cost": 2}, COUNTS | {"cost": 2}),
        ({"usage": "usage"}, {"answer": "15", "usage": OPENAI, "cost": 2}, COUNTS),
        (
            {"answer": "delta.text"},
            events(
                {"type": "message_start", "message": {"usage": COUNTS | {"output_tokens": 1}}},
                {"type": "content_block_delta", "delta": {"text": "15"}},
                {"type": "message_delta", "usage": {"output_tokens": 10}},
            ),
            COUNTS,
        ),
        ({"answer": "out.text"}, {"out": {"text": "15", "usage": OPENAI}}, COUNTS),
        (
            {"usage": "stats.calls"},
            {"answer": "15", "usage": HALF, "stats": {"calls": OPENAI}},
            COUNTS,
        ),
        ({"usage": "tokens"}, {"answer": "15", "tokens": 100}, {"total_tokens": 100}),
        ({"usage": "$"}, {"answer": "15", "prompt_eval_count": 90, "eval_count": 10}, COUNTS),
        ({"usage": "absent"}, chat(usage=OPENAI), {}),
        ({"usage": False}, chat(usage=OPENAI), {}),
        (
            {"service": "dify"},
            {"answer": "15", "metadata": {"usage": OPENAI | {"total_price": "0.002"}}},
            COUNTS | {"cost": 0.002},
        ),
        ({"service": "fastgpt"}, chat(usage=ONES, responseData=NODES), COUNTS),
        ({"service": "fastgpt"}, chat(usage=ONES), {}),
        (
            {"service": "anythingllm"},
            {"type": "textResponse", "textResponse": "15", "metrics": OPENAI},
            COUNTS,
        ),
        (
            {"service": "azure-chat"},
            {"output_text": "15", "context": {"thoughts": [THOUGHT, {}, THOUGHT]}},
            COUNTS,
        ),
        (
            {"service": "azure-chat"},
            {"output_text": "15", "context": {"thoughts": [THOUGHT, {"props": {"model": "m"}}]}},
            {},
        ),
        ({"service": "langserve"}, {"output": {"content": "15", "usage_metadata": COUNTS}}, COUNTS),
        (
            {"service": "openai-responses"},
            events({"type": "response.completed", "response": RESPONSE}),
            COUNTS,
        ),
    ],
)
def test_a_replys_usage(server, http, reply, read):
    response = ask(server, reply, **http)
    assert (response.answer, response.usage) == ("15", read)


@pytest.mark.parametrize(
    ("search", "answer", "read"), [(HALF, HALF, COUNTS), (None, OPENAI, COUNTS), (HALF, None, {})]
)
def test_a_separate_search_adds_its_usage(server, search, answer, read):
    replies = iter([{"contexts": ["d1"], "usage": search}, {"answer": "15", "usage": answer}])
    assert ask(server, lambda request: next(replies), retrieve={"url": server.url}).usage == read


def test_a_reply_that_names_its_model_is_priced_by_it(project, server):
    server.handle = lambda request: chat(usage=OPENAI, model="large", citations=["leave.md"])
    project.cases([{"id": "a", "query": "Leave?"}])
    prices = {"small": {"input": 1, "output": 1}, "large": {"input": 1000, "output": 1000}}
    project.config({"metric": "cost"}, system={"http": {"url": server.url}}, prices=prices)
    assert project.gate().gate("cost")["value"] == pytest.approx(0.1)
    shown = project.cli("doctor").output
    assert "usage: input_tokens 90, output_tokens 10 (large)" in shown
    assert "citations: leave.md" in shown
