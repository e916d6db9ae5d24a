"""Read an agent's run out of its messages: LangChain's, as objects or JSON, or OpenAI's."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pytest_rageval.datasets.names import meaning
from pytest_rageval.datasets.tool_results import Recorded, as_json, found_by, query_in, searches
from pytest_rageval.datasets.usage import part, spent_on
from pytest_rageval.datasets.values import printed_value
from pytest_rageval.model import Passage, Step
from pytest_rageval.text.normalize import squash

ROLES = {
    **dict.fromkeys(("user", "human", "humanmessage"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "aimessage", "aimessagechunk"), "assistant"),
    **dict.fromkeys(("system", "developer", "systemmessage"), "system"),
    **dict.fromkeys(("tool", "function", "toolmessage"), "tool"),
}
NO_START = (
    "the question is not among the agent's `messages`, so some of its steps may be missing too, as "
    "after a summary. Name the agent's own `invoke` as the system, or return `steps` and `usage`."
)
# How LangChain answers the call by which a model gives its `response_format`.
_STRUCTURED = "Returning structured response:"


class _Message(NamedTuple):
    role: str
    # An object or a mapping.
    body: Any


def run_in(messages: Any, query: str = "", structured: Any = None) -> dict[str, Any]:
    """Return a response's fields, from the messages since the query, or else the last question.

    They are empty unless these are messages, and the model has replied. `structured` is the
    state's `structured_response`.
    """
    if not isinstance(messages, list | tuple):
        return {}
    chat: list[_Message] = []
    for item in messages:
        if message := _message(item):
            chat.append(message)
        else:
            chat.clear()
    asked = [at for at, message in enumerate(chat) if message.role == "user"]
    ending = chat[asked[-1] + 1 :] if asked else chat
    if not (replies := _replies(ending)) or (not asked and len(chat) < len(messages)):
        return {}
    # A tool may end the run with its own result.
    last = next(message.body for message in ending[::-1] if message.role != "system")
    found = {"answer": part(last, "content") or ""}
    if isinstance(reason := part(part(last, "response_metadata"), "finish_reason"), str):
        found["finish_reason"] = reason
    schema, data = _structured(replies[-1], last, structured)
    if data:
        found |= {"answer": _answer_among(data), "fields": data}
    if (start := _start(chat, asked, query)) is None:
        return found | {"contexts_unknown": NO_START}
    return found | {"steps": _steps(chat[start:], schema), **spent_on(_replies(chat[start:]))}


def _replies(run: list[_Message]) -> list[Any]:
    return [message.body for message in run if message.role == "assistant"]


def _start(chat: list[_Message], asked: list[int], query: str) -> int | None:
    """Find where the query was asked. A graph may add user messages, or replace them."""
    if not asked:  # They are the run's own, unless its beginning was cut off.
        return 0 if not query or chat[0].role == "assistant" else None
    own = [at for at in asked if not part(part(chat[at].body, "additional_kwargs"), "lc_source")]
    if not query:
        return asked[-1] if asked[-1] in own else None
    query, texts = squash(query), {at: squash(_text(chat[at].body)) for at in own}
    same = [at for at in own if texts[at] == query] or [at for at in own if query in texts[at]]
    # Words that are repeated before they were answered begin no new turn.
    while same[1:] and all(map(_calls, _replies(chat[same[-2] : same[-1]]))):
        same.pop()
    return same[-1] if same else None


def _text(message: Any) -> str:
    blocks = content if isinstance(content := part(message, "content"), list) else [content]
    texts = (part(block, "text") or block for block in blocks)
    return " ".join(text for text in texts if isinstance(text, str))


def _calls(reply: Any) -> list[tuple[Any, str, Any]]:
    """Return the id, the tool and the arguments of each call that a reply makes."""
    found = []
    for call in calls if isinstance(calls := part(reply, "tool_calls"), list) else ():
        function = part(call, "function") or call
        arguments = part(function, "args") or part(function, "arguments")
        found.append((part(call, "id"), str(part(function, "name") or ""), arguments))
    return found


def _structured(reply: Any, last: Any, given: Any) -> tuple[str | None, Any]:
    """Return the tool that stands for a `response_format`, if one does, and the values given."""
    is_marked = last is not reply and _text(last).startswith(_STRUCTURED)
    if given is None and not is_marked:
        return None, None
    names = given if isinstance(given, Mapping) else dir(given)
    calls = [c for c in _calls(reply) if c[0] == part(last, "tool_call_id")]
    tool, data = (calls[0][1], calls[0][2]) if calls else (None, _text(last))
    data = printed_value(data)
    # With a checkpointer, the state may still hold an earlier turn's values.
    if isinstance(data, Mapping) and (is_marked or (data and all(key in names for key in data))):
        return tool, data
    return None, None


def _answer_among(data: Mapping[Any, Any]) -> str:
    named = sorted((found[1], found[0], str(key)) for key in data if (found := meaning(str(key))))
    texts = (data[key] for _, field, key in named if field.rstrip("?") == "answer")
    return next((text for text in texts if isinstance(text, str)), None) or as_json(data)


def found_in_result(tool: str, result: Any) -> list[Passage] | None:
    """Return the passages that a tool returned, whether or not a message holds them."""
    message = _message(result) if not isinstance(result, list | tuple) else None
    is_message = message is not None and message.role == "tool"
    return _found_in(tool, message.body) if message and is_message else found_by(tool, result)


def _found_in(tool: str, message: Any) -> list[Passage] | None:
    if part(message, "status") == "error":
        return [] if searches(tool) else None
    return found_by(tool, part(message, "content"), part(message, "artifact"))


def _message(item: Any) -> _Message | None:
    if isinstance(item, list | tuple) and len(item) == 2:
        item = {"role": item[0], "content": item[1]}
    role = part(item, "role") or part(item, "type")
    if isinstance(item, Mapping):
        # LangChain wraps a message in two ways, of which one names only its class.
        path = item["id"] if "lc" in item and isinstance(item.get("id"), list) else []
        wrapped = (item.get(key) for key in ("kwargs", "data"))
        item = next((inner for inner in wrapped if isinstance(inner, Mapping)), item)
        role = path[-1] if path else role
    known = ROLES.get(role.lower()) if isinstance(role, str) else None
    return _Message(known, item) if known else None


def _steps(run: list[_Message], schema: str | None) -> list[Step]:
    steps: list[Step] = []
    waiting: list[tuple[Any, Step]] = []
    for message in run:
        for call, tool, arguments in _calls(message.body):
            steps.append(Step(tool, query_in(arguments)))
            waiting.append((call, steps[-1]))
        if message.role == "tool":
            _add_result(message.body, waiting, steps)
    steps = [step for step in steps if step.tool != schema]
    return steps if waiting else Recorded(steps)


def _add_result(result: Any, waiting: list[tuple[Any, Step]], steps: list[Step]) -> None:
    # Calls that run side by side may finish in any order.
    ids = [call for call, _ in waiting]
    if (own := part(result, "tool_call_id")) in ids or (ids and own is None):
        _, step = waiting.pop(ids.index(own) if own in ids else 0)
    else:
        steps.append(step := Step(str(part(result, "name") or "")))
    step.contexts = _found_in(step.tool, result)
