"""Turn whatever a system returns into a Response."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import fields, is_dataclass
from functools import lru_cache
from typing import Any

from pytest_rageval.datasets.agent_messages import NO_START, run_in
from pytest_rageval.datasets.cells import Cell
from pytest_rageval.datasets.columns import ColumnPlan, Columns
from pytest_rageval.datasets.names import ADDED_LATER, CLEAR, VAGUE, is_error, meaning
from pytest_rageval.datasets.options import DEFAULT_OPTIONS, ReadOptions
from pytest_rageval.datasets.passages import is_unordered
from pytest_rageval.datasets.responses import (
    OUTPUT_FIELDS,
    PASSAGE_FIELDS,
    RESPONSE_PARSERS,
    build_response,
    error_text,
    settle,
    status_error,
)
from pytest_rageval.datasets.steps import steps, unrecorded_search
from pytest_rageval.datasets.usage import model_in, spent_on, with_loose
from pytest_rageval.datasets.values import BadValue, check_depth
from pytest_rageval.errors import NoResponse
from pytest_rageval.model import Case, Response
from pytest_rageval.systems.llama_index import llama_index_fields
from pytest_rageval.systems.stray_passages import stray_passages

_SHAPE = 'Return {"answer": ..., "contexts": [{"id": ..., "text": ...}]}, or a list of passages.'
_COLUMNS = Columns(DEFAULT_OPTIONS, "replay")
_RANKINGS = ("contexts", "candidates")
# Of these, only some parts are kept, so the rest may be nested however deeply.
_READ_IN_PART = frozenset((*_RANKINGS, "answer", *ADDED_LATER))
# What LangChain and the providers call our fields.
_OTHER_NAMES = {
    "intermediate_steps": "steps",
    "token_usage": "usage",
    "usage_metadata": "usage",
    "structured_response": "fields",
}


def to_response(value: object, case: Case | None = None) -> Response:
    """Raises NoResponse with the fix. `case` tells whether short bare strings are ids or texts."""
    return parse_response(response_fields(value, query=case.query if case else ""), case)


def parse_response(found: dict[str, Any], case: Case | None) -> Response:
    return settle(parse_fields(found), case)


def parse_fields(found: dict[str, Any]) -> Response:
    """Parse raw values that are under our field names. Bare strings are left for `settle`."""
    parsed = {}
    name = "contexts"
    try:
        for name, value in found.items():
            if name not in _READ_IN_PART:
                check_depth(value)
            parsed[name] = RESPONSE_PARSERS[name](value, Cell())
            if name in _RANKINGS:
                check_depth([p.meta for p in parsed[name] if p.meta], "a passage's `meta`")
        if error := parsed.pop("error", None):
            raise NoResponse(f"the system reported an error: {error}")
        name = "contexts"
        return build_response(parsed)
    except BadValue as bad:
        raise NoResponse(f"the system's `{name}`: {bad.message}. {bad.fix}") from None


def reported_error(reply: Mapping[Any, Any], *, is_nested: bool = False) -> str | None:
    """Return the error that a reply reports, whether or not an answer stands beside it."""
    # Deeper in a reply, an `error_message` or a `status` is as likely to be what was asked about.
    keys = [key for key in reply if is_error(key, vaguest=CLEAR if is_nested else VAGUE)]
    errors = [text for key in keys if (text := error_text(reply[key]))]
    if not errors and not is_nested and (text := status_error(reply.get("status"))):
        # No name is usual for its reason, so all the reply's other words are shown.
        others = (v for k, v in reply.items() if k != "status" and not meaning(str(k)))
        return ": ".join([text, *(other for other in others if isinstance(other, str))])
    # Beside `"error": true` or a code, the words are under another key.
    words = [text for key in ("message", "detail") if isinstance(text := reply.get(key), str)]
    return ": ".join(filter(None, errors + words)) if errors else None


def response_fields(value: Any, fix: str = _SHAPE, query: str = "") -> dict[str, Any]:
    """Return the raw values in `value`, under our field names.

    `query` tells where, among an agent's messages, this response begins.
    """
    if isinstance(value, str):
        return {"answer": value}
    if isinstance(value, Mapping):
        return _from_mapping(value, query, fix)
    if isinstance(value, Response):
        own = {field.name: getattr(value, field.name) for field in fields(value)}
        if value.steps and not value.contexts:
            del own["contexts"]
        return own
    if (read := llama_index_fields(value)) is not None:
        return read
    if hasattr(value, "content") and hasattr(value, "response_metadata"):
        reason = value.response_metadata.get("finish_reason")
        return {"answer": value, "finish_reason": reason} | spent_on([value])
    if is_dataclass(value):
        return _from_mapping(
            {field.name: getattr(value, field.name) for field in fields(value)}, query
        )
    if hasattr(type(value), "model_fields"):
        return _from_mapping(dict(value), query)
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return _from_mapping(value._asdict(), query)
    if isinstance(value, tuple) and [type(item) for item in value] in ([str, list], [str, set]):
        return {"answer": value[0], "contexts": value[1]}
    if isinstance(value, Set) or is_unordered(value):
        raise NoResponse("the system returned a set, which has no ranking. Return a list.")
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        found = list(value)
        if iter(value) is value and found and all(isinstance(item, str) for item in found):
            fix = "Join a streamed answer into one string, or make a list of the passages."
            raise NoResponse(f"the system returned a stream of strings. {fix}")
        is_chat = found and hasattr(found[-1], "response_metadata")
        return (run_in(found, query) if is_chat else None) or {"contexts": found}
    kind = "None" if value is None else f"a value of type {type(value).__name__}"
    raise NoResponse(f"the system returned {kind}. {fix}")


def _from_mapping(value: Mapping[Any, Any], query: str, how: str = _SHAPE) -> dict[str, Any]:
    if error := reported_error(value):
        return {"error": error}
    plan = _plan(tuple(key for key in value if isinstance(key, str)))
    found = {name: value[key] for key, name in plan.fields.items() if name in RESPONSE_PARSERS}
    for key, guess in plan.near_misses.items():
        if guess in RESPONSE_PARSERS and guess not in found:
            raise NoResponse(
                f"the system returned the unknown key {key!r}. Did you mean {guess!r}?"
            )
    for first, second in plan.clashes:
        if (name := plan.fields[first]) in RESPONSE_PARSERS and value[first] != value[second]:
            fix = f"Name the right one {name!r}."
            raise NoResponse(f"the system returned both {first!r} and {second!r}. {fix}")
    if plan.others or not isinstance(found.get("answer", ""), str):
        _add_other_names(found, value, query)
    by_steps = "steps" in found and found.get("contexts") is None and steps_have_passages(found)
    if by_steps:
        found.pop("contexts", None)
    elif found.keys().isdisjoint(OUTPUT_FIELDS):
        keys = ", ".join(map(str, value)) or "none"
        raise NoResponse(f"the system returned no answer or contexts (its keys: {keys}). {how}")
    if not by_steps and found.keys().isdisjoint({"contexts", "context_ids"}):
        _check_for_passages({key: value[key] for key in plan.others}, found)
    if "recorded_at" not in value:
        found.pop("recorded_at", None)
    return found


def fields_by_other_names(
    value: Mapping[Any, Any], query: str, answer: Any = None
) -> dict[str, Any]:
    """Read what a chain or a graph returns beside our names: messages, steps and token counts."""
    answer = value.get("answer") if answer is None else answer
    found = run_in(value.get("messages"), query, value.get("structured_response"))
    # Beside another answer, messages with no call to a tool may be those of earlier turns.
    if found.get("steps") == [] and isinstance(answer, str) and answer != found["answer"]:
        found = {}
    has_messages = bool(found)
    # LangGraph's tutorials keep the answer here. Beside an answer, it is something else.
    written = value.get("generation") if not found and answer is None else None
    if isinstance(getattr(written, "content", written), str) and "answer" not in value:
        found = {"answer": (answer := written)}
    if not has_messages and answer is not None and not isinstance(answer, str):
        found |= spent_on([answer])
    return found | {
        name: value[key]
        for key, name in _OTHER_NAMES.items()
        if value.get(key) is not None and (has_messages or name != "fields")
    }


def _add_other_names(found: dict[str, Any], value: Mapping[Any, Any], query: str) -> None:
    more = fields_by_other_names(value, query, found.get("answer"))
    if any(found.get(name) is not None for name in PASSAGE_FIELDS):
        more.pop("contexts_unknown", None)
    if "versions" in more and isinstance(own := found.get("versions"), Mapping):
        found["versions"] = more["versions"] | dict(own)
    found |= {name: item for name, item in more.items() if found.get(name) is None}
    if counts := with_loose(found.get("usage"), value):
        found["usage"] = counts
    own = found.get("versions") or {}
    if found.get("usage") and (model := model_in(value)) and isinstance(own, Mapping):
        found["versions"] = {"model": model} | dict(own)


def steps_have_passages(found: dict[str, Any]) -> bool:
    """Whether a response's raw steps say what was retrieved, so that nothing else has to."""
    read = steps(found.get("steps"), Cell()) or []
    return any(step.contexts is not None for step in read) and not unrecorded_search(read)


def _check_for_passages(unread: dict[str, Any], found: dict[str, Any]) -> None:
    """Keep passages under an unknown key from being scored as "retrieved nothing"."""
    fix = "Name the passages 'contexts', or add an empty list under that name."
    has_steps = steps(found.get("steps"), Cell()) is not None
    if has_steps or found.get("contexts_unknown") is NO_START:
        unread = {k: v for k, v in unread.items() if k not in ("messages", *_OTHER_NAMES)}
    for key, value in unread.items():
        if isinstance(value, list | Set) and value:
            raise NoResponse(f"the system returned no contexts, but a list {key!r}. {fix}")
    answer = found.get("answer")
    # What is cited is seldom all that was found, and steps of another shape may hold anything.
    doubtful = {name: found.get(name) for name in ("citations", "steps")[: 1 if has_steps else 2]}
    path = stray_passages(unread | doubtful, answer if isinstance(answer, str) else "")
    lists = ((name,) for name, value in doubtful.items() if isinstance(value, list | Set) and value)
    if path := path or next(lists, None):
        where = ".".join(map(str, path))
        why = f"the system returned no contexts, but {where!r} may hold passages. {fix}"
        found["contexts_unknown"] = found.get("contexts_unknown") or why


@lru_cache(maxsize=256)
def _plan(keys: tuple[str, ...]) -> ColumnPlan:
    # What a live system calls `answer` is its answer, whatever stands beside it.
    columns = Columns(ReadOptions({"answer": "answer"}), "replay") if "answer" in keys else _COLUMNS
    return columns.plan(keys, keys)
