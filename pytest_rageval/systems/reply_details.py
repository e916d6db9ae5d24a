"""Find what a service's reply says beside its answer and passages: usage, steps and citations."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from pytest_rageval.config.http import Endpoint
from pytest_rageval.config.services import SERVICES, Paths, Service
from pytest_rageval.datasets.steps import CONTEXT_KEYS
from pytest_rageval.datasets.usage import Usage, added, model_in, usage, with_loose
from pytest_rageval.datasets.values import printed_value
from pytest_rageval.errors import NoResponse
from pytest_rageval.files.jsonpath import MISSING, parents
from pytest_rageval.systems.coerce import fields_by_other_names
from pytest_rageval.systems.events import Event, Reply
from pytest_rageval.systems.service_passages import to_passages

DETAILS = ("usage", "steps", "citations")
# Where any reply may have them. Each is also looked for beside the answer.
_USUAL: dict[str, Paths] = {
    "usage": (
        *("usage", "token_usage", "usage_metadata", "usageMetadata"),
        *("metadata.usage", "meta.usage", "data.usage", "x_groq.usage"),
    ),
    "steps": ("steps", "intermediate_steps", "step"),
    "citations": (
        "citations",
        *(
            f"choices[0].{key}.{n}"
            for key in ("message", "delta")
            for n in ("annotations", "citations")
        ),
    ),
}
# Anthropic's stream counts the input in its first event, and the output in its last.
_EARLY_USAGE = "message_start.message.usage"
_LABELS = ("type", "event", "id", "time", "timestamp")


def details_in(reply: Reply, endpoint: Endpoint, query: str) -> dict[str, Any]:
    """Return raw values under our field names. What the reply doesn't have is left out."""
    service = SERVICES.get(endpoint.service or reply.looks_like or "")
    found = _as_python_result(reply, endpoint, service, query)
    for name, read in (("usage", _usage), ("steps", _steps), ("citations", _citations)):
        if getattr(endpoint, name) is not None:
            found.pop(name, None)
        values = (read(reply, path) for path in paths_of(name, endpoint, service))
        if (value := next((value for value in values if value is not None), None)) is not None:
            found[name] = value
    for holder in _beside_the_answer(reply, endpoint) if endpoint.usage is None else ():
        if isinstance(holder, dict) and (counts := with_loose(found.get("usage"), holder)):
            found["usage"] = counts
    if isinstance(found.get("steps"), list):
        calls = [call for step in found["steps"] for call in _calls(step, service)]
        found["steps"] = [_with_passages(call, endpoint, service) for call in calls]
    if found.get("usage") and (model := _model(reply, service)):
        found["versions"] = {"model": model}
    return found


def paths_of(name: str, endpoint: Endpoint, service: Service | None) -> list[str]:
    if (given := getattr(endpoint, name)) is not None:
        return [given] if given else []
    beside = [f"{parent}.{name}" for parent in parents(endpoint.answer or "")]
    return [*(getattr(service, name) if service else ()), *_USUAL[name], *beside]


def _beside_the_answer(reply: Reply, endpoint: Endpoint) -> list[Any]:
    if reply.is_stream:  # A count beside a piece of the answer may be that piece's.
        return [e.value for e in reply.events[:-4:-1] if e.usual_ending or e.is_trailer]
    event = reply.events[0]
    return [event.value, *map(event.find, parents(endpoint.answer or "")[:1])]


def _as_python_result(
    reply: Reply, endpoint: Endpoint, service: Service | None, query: str
) -> dict[str, Any]:
    """Read a chain's or a graph's result that was sent as JSON, such as an agent's messages."""
    if reply.is_stream:
        return {}
    paths = [*(service.result if service else ()), *parents(endpoint.answer or "")[:1], "$"]
    holders = (x for x in map(reply.events[0].find, paths) if isinstance(x, dict))
    return next(filter(None, (fields_by_other_names(each, query) for each in holders)), {})


def _at(reply: Reply, path: str) -> list[tuple[Event, Any]]:
    found = []
    for event in reply.events:
        if (value := event.find(path)) is MISSING:
            continue
        if path in event.named and isinstance(event.value, dict):
            # The path is the event's name. Beside its label, it may hold just one value.
            rest = [item for key, item in event.value.items() if key not in ("type", "event")]
            is_wrapped = len(rest) == 1 and isinstance(rest[0], list | dict)
            value = (
                rest[0] if is_wrapped else value if isinstance(value, list | dict) else event.value
            )
        found.append((event, value))
    return found


def _usage(reply: Reply, path: str) -> Any:
    sent: list[Usage] = []
    for _, value in _at(reply, path):
        # A path to one number, such as `stats.total_tokens`, names it by its last key.
        is_one = isinstance(value, int | float)
        counts = usage({path.rpartition(".")[2]: value} if is_one else value)
        sent = [counts] if isinstance(value, list) else [*sent, counts]
    if not (found := _spent([counts for counts in sent if counts])):
        return None
    early = _at(reply, _EARLY_USAGE) if "input_tokens" not in found else []
    return usage(early[0][1]) | found if early else found


def _spent(sent: list[Usage]) -> Usage:
    """Events have the totals so far, unless a count falls. Then each call has its own."""

    def falls(before: Usage, after: Usage) -> bool:
        return any(count < before.get(name, 0) for name, count in after.items())

    is_by_call = any(map(falls, sent, sent[1:]))
    calls: list[Usage] = []
    for counts in sent:
        latest = calls[-1] if calls else {}
        has_other_prompt = (latest | counts).get("input_tokens") != latest.get("input_tokens")
        if not calls or (is_by_call and (has_other_prompt or falls(latest, counts))):
            calls.append(counts)
        else:
            calls[-1] = latest | counts
    # The last event may add them all up.
    earlier = {name: count for name, count in added(calls[:-1]).items() if name != "cost"}
    ends_in_total = earlier and earlier.items() <= calls[-1].items()
    return calls[-1] if ends_in_total else added(calls)


def _steps(reply: Reply, path: str) -> Any:
    if not (values := _at(reply, path)) or not reply.is_stream:
        return values[0][1] if values else None
    # A step is sent again when its result is there.
    latest: dict[object, Any] = {}
    for at, step in enumerate(_joined(values, may_repeat=True)):
        name = step.get("id") if isinstance(step, dict) else None
        earlier = latest.get(key := name if name and isinstance(name, str) else at)
        latest[key] = earlier | step if earlier else step
    return list(latest.values())


def _citations(reply: Reply, path: str) -> Any:
    values = _at(reply, path)
    found = (_joined(values) if reply.is_stream else values[0][1]) if values else None
    # Chat APIs always have this list, and an empty one leaves the markers in the text to be read.
    return None if not found and "annotations" in path else found


def _joined(values: Sequence[tuple[Event, Any]], *, may_repeat: bool = False) -> list[Any]:
    """Join what a stream's events hold: single items, further items, or all of them so far.

    With `may_repeat`, one item that is sent again on its own has happened again.
    """
    lists = [value for _, value in values if value and isinstance(value, list)]
    grows = any(len(b) > len(a) and b[: len(a)] == a for a, b in pairwise(lists))
    found: list[Any] = []
    for event, value in values:
        items = value if isinstance(value, list) else [value]
        is_all = isinstance(value, list) and all(item in items for item in found)
        if is_all and may_repeat and len(items) == 1 and not grows:
            is_all = event.shape != values[0][0].shape or _has_words(event)
        found = max(list(items), found, key=len) if is_all else found + items
    return found


def _has_words(event: Event) -> bool:
    """Whether it also has a piece of the answer, or a status, and so repeats the whole state."""
    return any(isinstance(event.value[k], str) for k in event.keys if k not in _LABELS)


def _calls(step: Any, service: Service | None) -> Iterator[Any]:
    """Split a step that lists all the tools of one round, each with its input and result."""
    if not (service and service.tool_separator and isinstance(step, dict) and "tool" in step):
        yield step
        return
    by_tool = {key: printed_value(step.get(key)) for key in ("tool_input", "observation")}
    for tool in filter(None, str(step["tool"] or "").split(service.tool_separator)):
        own = {k: v.get(tool, v) if isinstance(v, dict) else v or None for k, v in by_tool.items()}
        yield {"tool": tool} | own


def _with_passages(step: Any, endpoint: Endpoint, service: Service | None) -> Any:
    """Read a step's passages by the same paths as the response's own."""
    for key in (*CONTEXT_KEYS, "results") if isinstance(step, dict) else ():
        if isinstance(step.get(key), list):
            with suppress(NoResponse):
                return step | {"contexts": to_passages(step[key], endpoint.passage, service)}
    return step


def _model(reply: Reply, service: Service | None) -> str | None:
    paths = (*(service.model if service else ()), "$", "message_start.message")
    names = (model_in(event.find(path)) for path in paths for event in reply.events[::-1])
    return next(filter(None, names), None)
