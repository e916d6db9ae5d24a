"""What each tracing convention calls the things that we read, and how to have them recorded."""

import re
from typing import NamedTuple

REDACTED = "__REDACTED__"

# What a span does. The first three are also the names of a response's timings.
RETRIEVE, RERANK, GENERATE = "retrieve", "rerank", "generate"
# Work beside the answer, whose text and tokens are not the answer's.
ASIDE = "aside"
# A span's part in an agent. It may have one of the kinds above too, as a tool that searches has.
AGENT, TOOL = "agent", "tool"


class Convention(NamedTuple):
    name: str
    # Each thing that a span may record, and the attributes that hold it.
    attributes: dict[str, str]
    # How to record the `question`, the `answer`, a `retrieval` span, its `documents`, their `text`.
    settings: dict[str, str]


_SHOW_DOCUMENTS = "OPENINFERENCE_HIDE_RETRIEVAL_DOCUMENTS and OPENINFERENCE_HIDE_OUTPUTS"
OPENINFERENCE = Convention(
    "OpenInference",
    {
        "kind": "openinference.span.kind",
        "input": "input.value",
        "output": "output.value",
        "query": "reranker.query",
        "prompt": "llm.input_messages llm.prompts",
        "reply": "llm.output_messages",
        "documents": "retrieval.documents reranker.output_documents",
        "candidates": "reranker.input_documents",
        "input_tokens": "llm.token_count.prompt",
        "output_tokens": "llm.token_count.completion",
        "cost": "llm.cost.total",
        "model": "llm.model_name",
        "finish_reason": "llm.finish_reason",
        "session": "session.id",
        "user": "user.id enduser.id",
        "tool": "tool.name",
        "tools": "llm.tools",
        "total_tokens": "llm.token_count.total",
    },
    {
        "question": "Unset OPENINFERENCE_HIDE_INPUTS, or set input.value on the outermost span",
        "answer": "Unset OPENINFERENCE_HIDE_OUTPUTS, or set output.value on the outermost span",
        "retrieval": "Trace the search as a RETRIEVER span with retrieval.documents, "
        "and export all of a trace's spans",
        "documents": f"Unset {_SHOW_DOCUMENTS}, or set retrieval.documents on that span. "
        "For an empty result, set its output.value to []",
        "text": f"Unset {_SHOW_DOCUMENTS}, or set each one's document.content",
    },
)

_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"
_OR_BOTH = "; or, under OpenInference, unset OPENINFERENCE_GENAI_SEMCONV_ONLY"
GENAI = Convention(
    "GenAI",
    {
        "kind": "gen_ai.operation.name",
        "query": "gen_ai.retrieval.query.text",
        "output": "gen_ai.tool.call.result",
        "prompt": "gen_ai.input.messages gen_ai.prompt",
        "reply": "gen_ai.output.messages gen_ai.completion",
        "documents": "gen_ai.retrieval.documents",
        "input_tokens": "gen_ai.usage.input_tokens gen_ai.usage.prompt_tokens",
        "output_tokens": "gen_ai.usage.output_tokens gen_ai.usage.completion_tokens",
        "model": "gen_ai.response.model gen_ai.request.model",
        "finish_reason": "gen_ai.response.finish_reasons",
        "session": "gen_ai.conversation.id",
        "tool": "gen_ai.tool.name",
        "tools": "gen_ai.tool.definitions",
        "arguments": "gen_ai.tool.call.arguments",
        "error": "exception.message error.type",
    },
    {
        "question": f"Set {_CAPTURE}, which records gen_ai.input.messages",
        "answer": f"Set {_CAPTURE}, which records gen_ai.output.messages{_OR_BOTH}",
        "retrieval": "Trace the search as a span whose gen_ai.operation.name is retrieval, "
        "with gen_ai.retrieval.documents",
        "documents": f"Set {_CAPTURE}, which records gen_ai.retrieval.documents{_OR_BOTH}",
        "text": "GenAI's schema has only ids and scores, so add a `content` to each of "
        "gen_ai.retrieval.documents, or score by id with `evidence: ids`",
    },
)

_CAPTURE_IO = "Leave LANGFUSE_OBSERVE_DECORATOR_IO_CAPTURE_ENABLED on"
LANGFUSE = Convention(
    "Langfuse",
    {
        "kind": "langfuse.observation.type",
        "input": "langfuse.observation.input langfuse.trace.input",
        "output": "langfuse.observation.output langfuse.trace.output",
        "usage": "langfuse.observation.usage_details",
        "costs": "langfuse.observation.cost_details",
        "cost": "langfuse.observation.total_cost",
        "model": "langfuse.observation.model.name",
        "tags": "langfuse.trace.tags",
        "session": "langfuse.session.id",
        "user": "langfuse.user.id",
    },
    {
        "question": f"{_CAPTURE_IO}, and export the `input` field",
        "answer": f"{_CAPTURE_IO}, and export the `output` field",
        "retrieval": 'Trace the search with @observe(as_type="retriever"), '
        "and export the observations as well as the traces",
        "documents": f"{_CAPTURE_IO}, and make the list of passages that observation's `output`",
        "text": "Give each passage in the retriever's `output` its `text`",
    },
)

# Where a span follows several, the first has the say.
CONVENTIONS = (OPENINFERENCE, LANGFUSE, GENAI)
# OpenTelemetry's own, which the Langfuse SDK writes too. They don't tell a span's convention.
SHARED_ATTRIBUTES = frozenset({"session.id", "user.id", "enduser.id"})

# The values of `kind`, in lower case.
KINDS = {
    **dict.fromkeys(("retriever", "retrieval"), RETRIEVE),
    **dict.fromkeys(("reranker", "rerank"), RERANK),
    **dict.fromkeys(("llm", "generation", "chat", "text_completion", "generate_content"), GENERATE),
    **dict.fromkeys(("embedding", "embeddings", "guardrail", "evaluator"), ASIDE),
}
ROLES = {"agent": AGENT, "invoke_agent": AGENT, "tool": TOOL, "execute_tool": TOOL}
# A span of no such kind counts as one by its name, if its output is a list of passages. That is
# how LlamaIndex's postprocessors appear, and searches that are traced by hand.
KINDS_BY_NAME = {
    RERANK: re.compile(r"(?i)(?!should|need|load|init|build|create).*(re-?rank|postprocess_nodes)"),
    RETRIEVE: re.compile(r"(?i)(?!.*quer(y|ies)).*(retriev|search)"),
}

# Each attribute's convention, and each thing's attributes in order of preference.
CONVENTION_OF = {
    name: convention
    for convention in CONVENTIONS
    for names in convention.attributes.values()
    for name in names.split()
}
ATTRIBUTES = {
    thing: [name for each in CONVENTIONS for name in each.attributes.get(thing, "").split()]
    for convention in CONVENTIONS
    for thing in convention.attributes
}
