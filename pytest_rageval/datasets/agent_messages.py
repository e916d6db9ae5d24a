"""Read an agent's run out of its messages: LangChain's, as objects or JSON, or OpenAI's."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pytest_rageval.datasets.tool_results import Recorded, found_by, query_in, searches
from pytest_rageval.datasets.usage import part, spent_on
from pytest_rageval.model import Passage, Step

ROLES = {
    **dict.fromkeys(("user", "human", "humanmessage"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "aimessage", "aimessagechunk"), "assistant"),
    **dict.fromkeys(("system", "developer", "systemmessage"), "system"),
    **dict.fromkeys(("tool", "function", "toolmessage"), "tool"),
}


class _Message(NamedTuple):
    role: str
    # An object or a mapping.
    body: Any


def run_in(messages: Any) -> dict[str, Any]:
    """Return a response's fields, from the messages since the last question.

    They are empty unless these are messages, and the model has replied.
    """
    if not isinstance(messages, list | tuple):
        return {}
    run: list[_Message] = []
    for item in reversed(messages):
        if (message := _message(item)) is None:
            return {}
        if message.role == "user":
            break
        run.insert(0, message)
    if not (replies := [message.body for message in run if message.role == "assistant"]):
        return {}
    # A tool may end the run with its own result.
    last = next(message.body for message in run[::-1] if message.role != "system")
    reason = part(part(last, "response_metadata"), "finish_reason")
    found = {"answer": part(last, "content") or "", "steps": _steps(run), **spent_on(replies)}
    return found | ({"finish_reason": reason} if isinstance(reason, str) else {})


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


def _steps(run: list[_Message]) -> list[Step]:
    steps: list[Step] = []
    waiting: list[tuple[Any, Step]] = []
    for message in run:
        calls = part(message.body, "tool_calls")
        for call in calls if isinstance(calls, list) else ():
            function = part(call, "function") or call
            arguments = part(function, "args") or part(function, "arguments")
            steps.append(Step(str(part(function, "name") or ""), query_in(arguments)))
            waiting.append((part(call, "id"), steps[-1]))
        if message.role == "tool":
            _add_result(message.body, waiting, steps)
    return steps if waiting else Recorded(steps)


def _add_result(result: Any, waiting: list[tuple[Any, Step]], steps: list[Step]) -> None:
    # Calls that run side by side may finish in any order.
    ids = [call for call, _ in waiting]
    if (own := part(result, "tool_call_id")) in ids or (ids and own is None):
        _, step = waiting.pop(ids.index(own) if own in ids else 0)
    else:
        steps.append(step := Step(str(part(result, "name") or "")))
    step.contexts = _found_in(step.tool, result)
