"""Read the question, the history and the answer in a span's input and output."""

import re
from typing import Any

from pytest_rageval.datasets.agent_messages import ROLES
from pytest_rageval.datasets.spans.attributes import Flattened, decoded, listed
from pytest_rageval.datasets.spans.conventions import REDACTED
from pytest_rageval.datasets.values import literal

Turn = dict[str, str]

# Each in order of preference.
_QUESTION_KEYS = (
    *("question", "query", "user_input", "user_query", "user_question", "query_str", "input"),
    *("str_or_query_bundle", "query_bundle", "user_msg", "user_message", "message", "messages"),
    *("prompt", "q", "kwargs", "args", "inputs", "body", "request", "data", "text", "问题"),
)
_ANSWER_KEYS = (
    *("answer", "response", "result", "output", "output_text", "final_answer", "generation"),
    *("completion", "reply", "text", "content", "data", "message", "messages", "choices"),
    *("generations", "答案", "回答"),
)
_HISTORY_KEYS = ("chat_history", "history", "conversation_history")
_TEXT_KEYS = ("content", "text", "parts", "contents", "blocks", "message_content")
# The `type` of each of the pieces that make up one reply.
_PIECES = ("text", "output_text", "thinking", "aimessagechunk")
# How instrumentors print an object that they can't store: a stream, a message or a document.
_PRINTED = re.compile(r"<[\w.<> ]*(object|generator)\b.*>$|(page_)?content=['\"]|<\w+>$")
_EVENTS = re.compile(r"""(event: ?[\w.-]+\s+)?data: ?([{\["]|.*\s+data:)""")
_ID = re.compile(r"[\w.:@/-]*", re.ASCII)
_PRINTED_MESSAGE = re.compile(r"ChatMessage\(role=<MessageRole\.\w+: '(\w+)'>")
_PRINTED_TEXT = re.compile(r"""\btext=('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")


def question_in(value: Any) -> str:
    """Return the text itself, a chat's last question, or the value of a key that names one."""
    value = _data(value)
    if isinstance(value, str):
        return value.strip()
    if turns := turns_in(value):
        return next((turn["content"] for turn in turns[::-1] if turn["role"] == "user"), "")
    if isinstance(value, list):  # A function's arguments, of which the first may be a user's id.
        texts = list(filter(None, map(question_in, value)))
        return min(texts, key=lambda text: bool(_ID.fullmatch(text)), default="")
    if not isinstance(value, dict):
        return ""
    return next(filter(None, (question_in(value.get(key)) for key in _QUESTION_KEYS)), "")


def extras_in(value: Any, question: str) -> dict[str, Any]:
    """Return the history and the filters that came with the question."""
    value = _data(value)
    given = value if isinstance(value, dict) else {"messages": value}
    if isinstance(keywords := given.get("kwargs"), dict):
        given = keywords
    chats = (turns_in(given.get(key)) for key in (*_HISTORY_KEYS, "messages"))
    turns = next(filter(None, chats), None) or _exchanges(given.get("chat_history"))
    turns = [turn for turn in turns if turn["role"] in ("user", "assistant") and turn["content"]]
    if turns[-1:] == [{"role": "user", "content": question}]:
        turns.pop()
    # A greeting before the first question doesn't make that a follow-up.
    extras: dict[str, Any] = {"history": turns} if any(t["role"] == "user" for t in turns) else {}
    return extras | ({"filters": f} if isinstance(f := given.get("filters"), dict) else {})


def _exchanges(value: Any) -> list[Turn]:
    """Read LangChain's older form of a history, a list of pairs of a question and its answer."""
    pairs = (pair for pair in listed(value) or () if isinstance(pair, list) and len(pair) == 2)
    return [
        {"role": role, "content": _text(text)}
        for pair in pairs
        for role, text in zip(("user", "assistant"), pair, strict=True)
    ]


def answer_in(value: Any) -> str | None:
    """Return the text itself, a chat's last reply, or the value of a key that names an answer."""
    value = _data(value)
    if isinstance(value, str):
        return value
    if isinstance(value, list) and value and all(_type(item) in _PIECES for item in value):
        return (
            "".join(_text((_turn(item) or {"content": item})["content"]) for item in value) or None
        )
    if turns := turns_in(value):
        return (turns[-1]["content"] or None) if turns[-1]["role"] == "assistant" else None
    if isinstance(value, list):
        # Of several texts, none is the answer: they are a stream's pieces, or passages.
        texts = [answer_in(item) for item in value if _may_be_reply(item)]
        return next(filter(None, texts)) if sum(map(bool, texts)) == 1 else None
    if not isinstance(value, dict):
        return None
    if "answer" in value and not isinstance(value["answer"], str | list | dict):
        # A `message` beside it is then only the reply's status.
        return None if value["answer"] is None else str(value["answer"])
    is_passage = "page_content" in value or "score" in value
    keys = [key for key in _ANSWER_KEYS if not (is_passage and key in _TEXT_KEYS)]
    # The model's own text may look like data, and is then still the answer.
    found = (value[key] for key in keys if key in value)
    answers = (_plain(item) if isinstance(item, str) else answer_in(item) for item in found)
    return next((text for text in answers if text is not None), None)


def _may_be_reply(item: Any) -> bool:
    """In a list, what has an id but no type is a passage."""
    if isinstance(item, dict):
        return "type" in item or "id" not in item
    return isinstance(item, list)


def _type(item: Any) -> str:
    return str(item.get("type")).lower() if isinstance(item, dict) else ""


def turns_in(value: Any) -> list[Turn]:
    """Return a chat's messages, or none unless every one of them can be read."""
    value = _data(value)
    items = value if isinstance(value, list) else [value]
    turns = []
    for item in items[0] if len(items) == 1 and _is_batch(items[0]) else items:
        if not (turn := _turn(item)):
            return []
        turns.append(turn)
    return turns


def _is_batch(item: Any) -> bool:
    return isinstance(item, list) and bool(item) and not isinstance(item[0], str)


def _turn(item: Any) -> Turn | None:
    role, content = None, item
    if isinstance(item, list) and len(item) == 2:
        role, content = item
    elif isinstance(item, str) and (printed := _PRINTED_MESSAGE.match(item)):
        role, content = printed[1], list(map(literal, _PRINTED_TEXT.findall(item)))
    elif isinstance(item, dict):
        # OpenInference and OpenAI wrap a message, and LangChain does so in two ways.
        wrapped = (item.get(key) for key in ("message", "kwargs", "data"))
        content = next((inner for inner in wrapped if isinstance(inner, dict)), item)
        path = item["id"] if "lc" in item and isinstance(item.get("id"), list) else []
        role = content.get("role") or content.get("type") or (path or [item.get("type")])[-1]
        content = [content.get(key) for key in _TEXT_KEYS]
    known = ROLES.get(role.lower()) if isinstance(role, str) else None
    return {"role": known, "content": _text(content)} if known else None


def _text(content: Any) -> str:
    """Join a message's text, without its reasoning, images and tool calls."""
    if isinstance(content, str):
        return "" if content == REDACTED else content
    if isinstance(content, list):
        return "".join(map(_text, content))
    if not isinstance(content, dict):
        return ""
    if "0" in content:
        return _text(listed(content))
    is_text = str(content.get("type", "text")).endswith("text")
    return _text([content.get(key) for key in _TEXT_KEYS]) if is_text else ""


def _data(value: Any) -> Any:
    if isinstance(value, Flattened | list):
        return listed(value)
    value = decoded(value)
    return _plain(value) if isinstance(value, str) else value


def _plain(text: str) -> str | None:
    return None if text == REDACTED or _PRINTED.match(text) or _EVENTS.match(text) else text
