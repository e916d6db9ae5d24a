"""The table of known services: what each is sent, and how its replies are read.

A whole reply is read as a stream of one event. A path points into an event, and may start with the
event's name. A condition is a JSONPath filter on the same. Of several paths, the first that finds
something is used.
"""

from dataclasses import dataclass, field
from typing import Any

FILL_IN = "FILL IN"
Paths = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Service:
    title: str
    # The endpoint of a default installation.
    url: str
    # What `rageval init` writes. The key may be unset, since not every installation has one.
    headers: dict[str, str] = field(default_factory=dict)
    body: dict[str, Any]
    # Added to the body for a case that has a history.
    with_history: dict[str, Any] = field(default_factory=dict)
    # Laid over the body for a turn of a conversation.
    with_session: dict[str, Any] = field(default_factory=dict)
    # Where it hands back a conversation's id, unless it takes one that the client made up.
    session: Paths = ()
    # The keys of the body that only the user can give.
    to_fill_in: dict[str, Any] = field(default_factory=dict)

    # A reply is this service's if each of these conditions holds for some event.
    marks: tuple[str, ...]
    # Conditions under which an event reports a failure, each with any advice.
    failures: dict[str, str] = field(default_factory=dict)
    reason: Paths = ()
    # The condition of the event without which a stream is unfinished, if there is one.
    end: str = ""

    answer: Paths
    # The condition of an event whose text replaces the pieces before it.
    replaces: str = ""
    # The condition of an event whose text replaces them only if it starts with them.
    may_repeat: str = ""
    # The condition of an event whose text is no part of the answer, though it is at the same path.
    aside: str = ""
    # Text that an event stands for without holding it, by the event's condition.
    implied_text: dict[str, str] = field(default_factory=dict)

    contexts: Paths
    # Where the passages are in a reply that only searches, and so has no answer.
    search_results: Paths = ()
    # Whether passages are spread over steps or citations that repeat them.
    repeats_passages: bool = False
    # The keys under which one source has a list, with an item for each of its passages.
    parallel_lists: tuple[str, ...] = ()
    # Paths inside a passage; all those of `text` are joined. With none, the usual names are read.
    passage: dict[str, Paths] = field(default_factory=dict)
    # For a passage that is a string: a pattern whose groups are fields of the passage.
    label: str = ""
    # The condition under which no passages doesn't mean that none were retrieved.
    withheld: str = ""
    # Whether it sends an empty list when it found nothing, so that no list means withheld.
    always_lists: bool = False
    # What makes the service send its passages.
    passages_fix: str

    # These three come before the usual places. A list of usages has one for each call to a model.
    usage: Paths = ()
    steps: Paths = ()
    citations: Paths = ()
    # Objects that name the model.
    model: Paths = ()
    # What stands between the tools of a step that calls several.
    tool_separator: str = ""
    # Where a whole reply has what the Python function behind it returned.
    result: Paths = ()


def _bearer(variable: str) -> dict[str, str]:
    return {"Authorization": f"Bearer ${{{variable}:-}}"}


_CHAT_ANSWER = ("choices[0].delta.content", "choices[0].message.content")
_CHAT_END = "@ == '[DONE]' || length(@.choices[0].finish_reason) > 0"
_CHAT_FAILURES = {
    # vLLM says `abort`, and DeepSeek the last two.
    "match(@.choices[0].finish_reason, 'error|abort|aborted|insufficient_system_resource')"
    " || @.object == 'error'": ""
}
_RAGFLOW_ERROR = "search(@.data.answer, '[*][*]ERROR[*][*]')"
_MESSAGE = "output[?@.type == 'message' && @.phase != 'commentary'].content[*]"
_SEARCH = "output[?@.type == 'file_search_call']"
_SEARCH_WITHOUT_RESULTS = "output[?@.type == 'file_search_call' && !(length(@.results) >= 0)]"

# A reply is recognised as the first row that fits, so one that extends another's shape comes first.
SERVICES = {
    "dify": Service(
        title="Dify",
        url="http://localhost/v1/chat-messages",
        headers=_bearer("DIFY_API_KEY"),
        # An agent app refuses to answer in blocking mode.
        body={
            "query": "{{query}}",
            "inputs": "{{inputs}}",
            "response_mode": "streaming",
            "user": "rageval",
        },
        with_session={"conversation_id": "{{session}}"},
        session=("conversation_id",),
        marks=(
            "@.event && @.task_id || @.metadata.retriever_resources"
            " || match(@.event, '(agent_)?message') && @.answer && (@.id || @.message_id)",
        ),
        failures={"match(@.workflow_finished.data.status, 'failed|stopped')": ""},
        reason=("data.error", "data.status"),
        # A chat's passages come after its workflow has finished. A workflow app has no message.
        end="@.message_end || @.event == 'workflow_finished' && @.workflow_run_id && !@.message_id",
        answer=("answer", "text_chunk.data.text"),
        replaces="@.message_replace",
        contexts=("metadata.retriever_resources",),
        passage={
            "id": ("segment_id",),
            "text": ("content",),
            "doc_id": ("document_name", "document_id"),
            "score": ("score",),
            "meta": ("doc_metadata",),
        },
        withheld="@.data.node_type == 'knowledge-retrieval' && @.data.outputs.result[0]",
        passages_fix="Turn on Citations and Attributions in the app's features.",
        usage=("metadata.usage", "workflow_finished.data"),
        steps=("agent_thought",),
        tool_separator=";",
    ),
    "ragflow": Service(
        title="RAGFlow",
        url="http://localhost:9380/api/v1/chat/completions",
        headers=_bearer("RAGFLOW_API_KEY"),
        body={"question": "{{query}}", "stream": False},
        with_history={"messages": "{{messages}}", "pass_all_history_messages": True},
        with_session={"session_id": "{{session}}"},
        session=("data.session_id",),
        to_fill_in={"chat_id": FILL_IN},
        marks=(f"@.data.answer && @.data.reference && (@.code == 0 || {_RAGFLOW_ERROR})",),
        failures={
            "@.code && @.code != 0": "",
            # Its model's failure is passed on as text.
            _RAGFLOW_ERROR: "",
            "@.data.session_id && @.data.id == null && !@.data.final && !@.data.prompt": (
                "That is only the greeting of a new session. Use /api/v1/chat/completions, or on a "
                "RAGFlow that lacks it, put a `session_id` in `body`."
            ),
        },
        reason=("data.answer", "message"),
        end="@.data == true",
        answer=("data.answer",),
        replaces="@.data.final == true"
        " || !@.data.final && (@.data.reference.chunks[0] || @.data.prompt)",
        # Before there was `final`, each event held the whole answer so far.
        may_repeat="@.data.answer && !@.data.final",
        implied_text={
            "@.data.start_to_think == true": "<think>",
            "@.data.end_to_think == true": "</think>",
        },
        contexts=("data.reference.chunks",),
        search_results=("data.chunks",),
        passage={
            "id": ("id", "chunk_id"),
            "text": ("content", "content_with_weight"),
            "doc_id": ("document_name", "docnm_kwd", "document_keyword", "document_id"),
            "score": ("similarity",),
            "meta": ("document_metadata",),
        },
        withheld="length(@.data.reference.chunks) > 0",
        passages_fix="Put the assistant's `chat_id` in `body`, and turn on its Show quote.",
    ),
    "fastgpt": Service(
        title="FastGPT",
        url="http://localhost:3000/api/v1/chat/completions",
        headers=_bearer("FASTGPT_API_KEY"),
        body={"messages": "{{messages}}", "variables": "{{inputs}}", "detail": True},
        with_session={
            "chatId": "{{session}}",
            "messages": [{"role": "user", "content": "{{query}}"}],
        },
        marks=("@.responseData[*].moduleType || @.flowResponses || @.flowNodeStatus",),
        failures={
            f"length(@.{nodes}[-1].{key}) > 0": ""
            for nodes in ("responseData", "flowResponses")
            for key in ("error", "errorText")
        }
        | {"@.code && @.code != 200": ""},
        reason=("message", "responseData[-1].errorText", "flowResponses[-1].errorText"),
        # The passages may come after [DONE]. Only without `detail` is that event unnamed.
        end="@.flowResponses && @.flowResponses != '' || @.message == '[DONE]'",
        answer=(*_CHAT_ANSWER, "choices[0].message.content[*].text.content"),
        # A search may be nested in a tool call, a plugin or a loop.
        contexts=("responseData..quoteList[*]", "flowResponses..quoteList[*]"),
        repeats_passages=True,
        passage={
            "id": ("id",),
            "text": ("q", "a"),
            "doc_id": ("sourceName", "sourceId"),
            "score": ("score[0].value", "score"),
        },
        withheld="@.choices[0].message && !@.responseData || @.message == '[DONE]'",
        passages_fix="Send `detail: true` in `body`, with the app's own key.",
        # Its `usage` is always 1 and 1. A node that writes no tokens has only embedded or reranked.
        usage=tuple(
            f"{nodes}..[?@.outputTokens > 0 || @.toolCallOutputTokens > 0]"
            for nodes in ("responseData", "flowResponses")
        ),
    ),
    "open-webui": Service(
        title="Open WebUI",
        url="http://localhost:3000/api/chat/completions",
        headers=_bearer("OPEN_WEBUI_API_KEY"),
        # Older versions give their sources only in a stream.
        body={"messages": "{{messages}}", "stream": True},
        to_fill_in={"model": FILL_IN, "files": [{"type": "collection", "id": FILL_IN}]},
        marks=("@.sources[0].document[0] && @.sources[0].source",),
        failures=_CHAT_FAILURES | {"@.detail && !@.choices": ""},
        reason=("detail",),
        end=_CHAT_END,
        answer=_CHAT_ANSWER,
        contexts=("sources",),
        parallel_lists=("document", "metadata", "distances"),
        passage={
            "text": ("document",),
            "doc_id": ("metadata.source", "metadata.name", "metadata.file_id", "source.name"),
            "score": ("distances",),
            "meta": ("metadata",),
        },
        passages_fix="Name the knowledge under `files` in `body`.",
    ),
    "anythingllm": Service(
        title="AnythingLLM",
        url=f"http://localhost:3001/api/v1/workspace/{FILL_IN}/chat",
        headers=_bearer("ANYTHINGLLM_API_KEY"),
        # Without a session of its own, a case would have the earlier cases as its history.
        body={"message": "{{query}}", "mode": "query", "sessionId": "{{session}}"},
        marks=("match(@.type, 'textResponse(Chunk)?|abort') && @.textResponse && @.sources",),
        failures={"@.type == 'abort'": ""},
        reason=("error",),
        # The last piece says `close` too, but the sources may still be to come.
        end="@.finalizeResponseStream"
        " || @.close == true && (@.type == 'textResponse' || @.sources[0])",
        answer=(
            "textResponseChunk.textResponse",
            "textResponse.textResponse",
            "finalizeResponseStream.textResponse",
        ),
        replaces="match(@.type, 'textResponse|finalizeResponseStream')",
        aside="@.type == 'statusResponse'",
        contexts=("sources",),
        passage={
            "id": ("id",),
            "text": ("text", "chunk"),
            "doc_id": ("title",),
            "score": ("score",),
        },
        passages_fix="Check that the workspace has embedded documents.",
        usage=("metrics",),
        model=("metrics",),
    ),
    "lightrag": Service(
        title="LightRAG",
        url="http://localhost:9621/query",
        headers={"X-API-Key": "${LIGHTRAG_API_KEY:-}"},
        body={"query": "{{query}}", "include_references": True, "include_chunk_content": True},
        with_history={"conversation_history": "{{history}}"},
        marks=("@.references[0].reference_id && @.references[0].file_path || @.llm_generated",),
        failures={
            "@.llm_generated == false && match(@.response, 'No relevant context found.*')": (
                "It says that when a query raised or its model gave no text. Look in its log."
            )
        },
        reason=("response",),
        answer=("response",),
        contexts=("references",),
        parallel_lists=("content",),
        passage={"text": ("content",), "doc_id": ("file_path",)},
        always_lists=True,
        passages_fix="Send `include_references` and `include_chunk_content` as true in `body`.",
    ),
    "langserve": Service(
        title="LangServe",
        url="http://localhost:8000/invoke",
        body={"input": {"input": "{{query}}", "chat_history": "{{history}}"}},
        marks=("@.metadata.run_id", "@.output || @.data"),
        end="@.end",
        answer=tuple(
            f"{top}{key}"
            for top in ("output", "data")
            for key in (".answer", ".answer.content", ".result", ".content", ".output", "")
        ),
        contexts=tuple(
            f"{top}.{key}"
            for top in ("output", "data")
            for key in ("context", "source_documents", "docs", "documents", "contexts", "sources")
        ),
        search_results=("output",),
        withheld="length(@.output.context) > 0 || length(@.data.context) > 0",
        passages_fix="Have the chain return its documents, as a list under `context`.",
        usage=("output.usage", "data.usage_metadata", "data.answer.usage_metadata"),
        steps=("output.steps",),
        citations=("output.citations", "data.citations"),
        model=("output.response_metadata",),
        result=("output",),
    ),
    "azure-chat": Service(
        title="Azure's RAG chat app",
        url="http://localhost:50505/chat",
        body={"messages": "{{messages}}"},
        # It only files the chat under this, and still reads the history from `messages`.
        with_session={"session_state": "{{session}}"},
        session=("session_state", "sessionState", "choices[0].session_state"),
        marks=("@.context.data_points || @.choices[0].context.data_points",),
        answer=("message.content", "output_text", "delta.content", "delta", *_CHAT_ANSWER),
        contexts=tuple(
            f"{top}context.data_points{key}" for top in ("", "choices[0].") for key in (".text", "")
        ),
        label=r"(?P<id>(?P<doc_id>[^#\n]{1,300}?)(#\S*)?): ",
        withheld="@.context.data_points.citations[0]",
        passages_fix="Leave `send_text_sources` on in the request's overrides.",
        usage=("context.thoughts[?@.props.model].props",),
        model=("context.thoughts[-1].props",),
    ),
    "bedrock": Service(
        title="Amazon Bedrock",
        url="https://bedrock-agent-runtime.us-east-1.amazonaws.com/retrieveAndGenerate",
        body={"input": {"text": "{{query}}"}},
        with_session={"sessionId": "{{session}}"},
        session=("sessionId",),
        to_fill_in={
            "retrieveAndGenerateConfiguration": {
                "type": "KNOWLEDGE_BASE",
                "knowledgeBaseConfiguration": {"knowledgeBaseId": FILL_IN, "modelArn": FILL_IN},
            }
        },
        marks=("@.output.text && @.sessionId || @.retrievalResults",),
        answer=("output.text",),
        contexts=("citations[*].retrievedReferences[*]",),
        search_results=("retrievalResults",),
        repeats_passages=True,
        passage={
            "id": ("metadata.x-amz-bedrock-kb-chunk-id",),
            "text": ("content.text",),
            "doc_id": ("location..uri", "location..url", "location..id"),
            "score": ("score",),
            "meta": ("metadata",),
        },
        passages_fix="It sends only the passages that the answer cites.",
    ),
    "openai-responses": Service(
        title="OpenAI's Responses API",
        url="https://api.openai.com/v1/responses",
        headers=_bearer("OPENAI_API_KEY"),
        body={"input": "{{messages}}", "include": ["file_search_call.results"]},
        to_fill_in={
            "model": FILL_IN,
            "tools": [{"type": "file_search", "vector_store_ids": [FILL_IN]}],
        },
        marks=(
            "@.object == 'response'"
            " || match(@.type, 'response[.](created|output_text[.]delta|failed|incomplete)')",
        ),
        failures={
            "match(@.type, 'response[.](failed|incomplete)')": "",
            "@.output && match(@.status, 'failed|incomplete|cancelled|queued|in_progress')": "",
            "@.output[?@.type == 'file_search_call' && @.status == 'failed']"
            " || @.item.type == 'file_search_call' && @.item.status == 'failed'": (
                "Its file search failed."
            ),
        },
        reason=tuple(
            f"{top}{key}"
            for top in ("response.", "item.", "")
            for key in ("error.message", "incomplete_details.reason", "status")
        ),
        end="@.type == 'response.completed'",
        answer=(
            "$['response.output_text.delta'].delta",
            "$['response.refusal.delta'].delta",
            *(f"{top}{_MESSAGE}.{key}" for top in ("", "response.") for key in ("text", "refusal")),
        ),
        replaces="@.type == 'response.completed'",
        aside="@.delta && search(@.type, 'reasoning|_call')",
        contexts=(f"{_SEARCH}.results[*]", f"response.{_SEARCH}.results[*]", "item.results"),
        repeats_passages=True,
        passage={
            "text": ("text",),
            "doc_id": ("filename", "file_id"),
            "score": ("score",),
            "meta": ("attributes",),
        },
        withheld=f"@.{_SEARCH_WITHOUT_RESULTS} || @.response.{_SEARCH_WITHOUT_RESULTS}",
        passages_fix="Send a `file_search` tool and `include: [file_search_call.results]`.",
        usage=("response.usage",),
        steps=tuple(f"{top}output[?match(@.type, '.*_call')]" for top in ("", "response.")),
        citations=tuple(f"{top}{_MESSAGE}.annotations[*]" for top in ("", "response.")),
        model=("response",),
    ),
    "openai-chat": Service(
        title="OpenAI's chat API",
        url="http://localhost:8000/v1/chat/completions",
        headers=_bearer("RAG_API_KEY"),
        body={"messages": "{{messages}}"},
        to_fill_in={"model": FILL_IN},
        # Not `choices` alone: home-made streams borrow that, and have no ending.
        marks=("@.choices[0].finish_reason || @.object == 'chat.completion.chunk'",),
        failures=_CHAT_FAILURES,
        reason=("error.message", "choices[0].error.message", "message"),
        end=_CHAT_END,
        answer=(
            *_CHAT_ANSWER,
            "choices[0].message.content[?@.type == 'text'].text",
            "choices[0].message.refusal",
            "choices[0].delta.refusal",
        ),
        # Some servers end a stream with the whole message.
        may_repeat="@.choices[0].message",
        # Where Azure OpenAI puts them. The API itself has no place for passages.
        contexts=("choices[0].message.context.citations", "choices[0].delta.context.citations"),
        passage={"text": ("content",), "doc_id": ("filepath", "url", "title")},
        passages_fix="Set `contexts` to where your server puts them.",
    ),
}
