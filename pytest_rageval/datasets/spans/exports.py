"""Find the spans in what each tool exports, by one table of shapes and one of names."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from pytest_rageval.datasets.spans.attributes import decoded, known_attributes
from pytest_rageval.datasets.spans.conventions import ATTRIBUTES, KINDS, ROLES
from pytest_rageval.datasets.spans.span import Span
from pytest_rageval.datasets.values import BadValue, described, is_nothing
from pytest_rageval.model import Place
from pytest_rageval.text.normalize import one_line

OBSERVATIONS, TRACES = "Langfuse observation", "Langfuse trace"
TRACE_MARKS = ("bookmarked", "htmlPath", "html_path")
_NANOSECONDS, _TRACE_ID = "startTimeUnixNano start_time_unix_nano", "traceId trace_id"
_SPAN_ID = "context context.span_id span_id"
_SPAN_KIND = "span_kind attributes.openinference.span.kind"
# A record has the first shape for which it has a key from each group.
_SHAPES = {
    "OTLP span": (_NANOSECONDS, "spanId span_id"),
    "Phoenix span": ("start_time", _SPAN_ID, "attributes", _SPAN_KIND),
    "OpenTelemetry span": ("start_time", _SPAN_ID, "attributes", "parent_id"),
    OBSERVATIONS: ("startTime start_time", "id", _TRACE_ID, "type"),
    TRACES: ("timestamp", "id", " ".join(TRACE_MARKS)),
}
# Each part of a span, and its keys in order of preference. A dot may also lead into a mapping.
_KEYS = {
    "trace": f"{_TRACE_ID} context.trace_id",
    "id": "spanId span_id context.span_id id",
    "parent": "parentSpanId parent_span_id parent_id parentObservationId parent_observation_id",
    "name": "name",
    "kind": "span_kind",
    "start": f"{_NANOSECONDS} startTime start_time timestamp",
    "end": "endTimeUnixNano end_time_unix_nano endTime end_time",
    "status": "status_code level status.code status.status_code",
    "message": "status_message statusMessage status.message status.description",
    "dropped": "droppedAttributesCount dropped_attributes_count",
}
_INPUT_AND_OUTPUT = (*ATTRIBUTES["input"], *ATTRIBUTES["output"])
_REQUIRED = {"trace": "trace id", "id": "id", "start": "start time"}
# Langfuse's columns, by the attributes that its SDK sends them as.
_LANGFUSE_KEYS = {
    "langfuse.observation.type": "type",
    "langfuse.observation.input": "input",
    "langfuse.observation.output": "output",
    "langfuse.observation.usage_details": "usageDetails usage_details usage",
    "langfuse.observation.cost_details": "costDetails cost_details",
    "langfuse.observation.total_cost": "totalCost total_cost calculatedTotalCost",
    "langfuse.observation.model.name": "model providedModelName provided_model_name",
    "langfuse.trace.tags": "tags traceTags",
    "langfuse.session.id": "sessionId session_id",
    "langfuse.user.id": "userId user_id",
}
_OBSERVATION_TYPES = frozenset((*KINDS, "span", "event", "agent", "tool", "chain"))
# Keys under which an export keeps its records.
_HOLDERS = (
    *("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans"),
    *("instrumentationLibrarySpans", "spans", "data", "trace", "traces", "observations"),
)
# What OTLP writes beside spans, or in place of them.
_NO_SPANS = frozenset(("resourceMetrics", "resourceLogs", "resource", "scope"))
_FAILED = frozenset(("2", "2.0", "ERROR", "STATUS_CODE_ERROR", "STATUSCODE.ERROR"))
# The SDKs' default limit for one span.
_MAX_ATTRIBUTES = 128
_BASE64_ID = re.compile(r"[\w+/-]{11}=|[\w+/-]{22}==")

# Every export has one of these words near its start, and in the header if it is a table.
MARKS = ("traceId", "trace_id", "resourceSpans", *TRACE_MARKS)
COLUMNS = frozenset({*MARKS, *" ".join(_KEYS.values()).split(), "input", "output", "metadata"})
COLUMNS |= {"context", "tags", "usage", "prompt"}


class Layout(NamedTuple):
    """How to read the records that have one set of keys."""

    shape: str
    # Each part, with the keys that may hold it, and the key inside where that is a mapping.
    parts: list[tuple[str, str, str]]
    # The columns such as `attributes.input.value`.
    attribute_columns: list[str]

    @property
    def is_langfuse(self) -> bool:
        return self.shape in (OBSERVATIONS, TRACES)


def is_lookalike(record: dict[str, Any], layout: Layout) -> bool:
    """Whether it only has a span's keys, as a row does whose `type` is its kind of question."""
    return layout.shape == OBSERVATIONS and str(record["type"]).lower() not in _OBSERVATION_TYPES


def is_plain_row(record: dict[str, Any], layout: Layout) -> bool:
    """Whether it is a record of Langfuse's that is no step of another, and holds only texts."""
    if not layout.is_langfuse or record.get("level") == "ERROR":
        return False
    if any(record.get(key) for key in _KEYS["parent"].split()):
        return False
    texts = (record.get("input") or "", record.get("output") or "")
    return all(type(text) is str and decoded(_unquoted(text)) == text for text in texts)


def records_in(value: Any) -> Iterator[tuple[dict[str, Any], Layout | None]]:
    """Yield the records in a document or a row. One that is no span has no layout."""
    if isinstance(value, list):
        for item in value:
            yield from records_in(item)
    elif isinstance(value, dict) and isinstance(ids := value.get("context.span_id"), dict):
        # pandas writes a mapping for each column, unless it is told otherwise.
        columns = {name: column for name, column in value.items() if isinstance(column, dict)}
        yield from records_in([{name: c.get(row) for name, c in columns.items()} for row in ids])
    elif isinstance(value, dict) and value:
        layout = _layout(tuple(value))
        holders = [] if layout and layout.shape != TRACES else [k for k in _HOLDERS if k in value]
        if layout or not (holders or _NO_SPANS.intersection(value)):
            yield value, layout
        for key in holders:
            yield from records_in(decoded(value[key]))


def span_of(record: dict[str, Any], layout: Layout, place: Place) -> Span:
    """Raises BadValue if the record can't be placed in a trace or in time."""
    parts: dict[str, Any] = {}
    for part, key, inner in layout.parts:
        value = record[key]
        if inner:
            value = value.get(inner) if isinstance(value := decoded(value), dict) else None
        if not (part in parts or value is None or value == "" or value != value):
            parts[part] = value
    if layout.shape == TRACES:
        parts["trace"], parts["id"] = parts.get("id"), ""
    for part in _REQUIRED:
        if parts.get(part) is None:
            fix = "Export the spans again, with all their fields."
            raise BadValue(f"a span has no {_REQUIRED[part]}", fix)
    # Langfuse's ids may be the team's own, and are written only one way.
    as_id = str if layout.is_langfuse else _id
    span = Span(
        as_id(str(parts["trace"])),
        as_id(str(parts["id"])),
        as_id(str(parts.get("parent", ""))),
        str(parts.get("name", "")),
        _seconds(parts["start"]),
        None if is_nothing(parts.get("end")) else _seconds(parts["end"]),
        _attributes(record, layout, parts),
        place,
    )
    # Only OTLP says how many attributes were dropped. Elsewhere, a span that is full shows it.
    is_full = isinstance(given := record.get("attributes"), dict) and len(given) == _MAX_ATTRIBUTES
    span.is_cut = is_full or parts.get("dropped") not in (None, 0, "0")
    kinds = [str(span.attributes.get(name, "")).lower() for name in ATTRIBUTES["kind"]]
    span.role = next(filter(None, map(ROLES.get, kinds)), "")
    span.kind = next(filter(None, map(KINDS.get, kinds)), "")
    if str(parts.get("status")).upper() in _FAILED or span.get("error"):
        reason = str(parts.get("message") or _exception(record) or span.get("error") or "an error")
        span.error = one_line(reason.partition("Traceback (most")[0] or reason, 300)
    return span


@lru_cache(maxsize=1024)
def _layout(keys: tuple[str, ...]) -> Layout | None:
    columns = [key for key in keys if key.startswith("attributes.")]
    present = set(keys)
    shaping = present | {"attributes"} if columns else present
    for shape, groups in _SHAPES.items():
        if all(shaping.intersection(group.split()) for group in groups):
            table = _KEYS | _LANGFUSE_KEYS if shape in (OBSERVATIONS, TRACES) else _KEYS
            parts = [
                (part, name, "") if name in present else (part, *name.partition(".")[::2])
                for part, names in table.items()
                for name in names.split()
                if name in present or name.partition(".")[0] in present
            ]
            return Layout(shape, parts, columns)
    return None


def _attributes(record: dict[str, Any], layout: Layout, parts: dict[str, Any]) -> dict[str, Any]:
    if not layout.is_langfuse:
        found = _own_attributes(record, layout.attribute_columns)
        found |= {name: _unquoted(found[name]) for name in _INPUT_AND_OUTPUT if name in found}
        # Phoenix moves this attribute to a column.
        return {"openinference.span.kind": parts["kind"]} | found if "kind" in parts else found
    found = {name: _unquoted(parts[name]) for name in _LANGFUSE_KEYS if name in parts}
    # Langfuse keeps the attributes that it has no column for, such as a retriever's documents.
    if layout.shape == OBSERVATIONS and isinstance(meta := decoded(record.get("metadata")), dict):
        with suppress(BadValue):
            kept = _own_attributes(meta, [key for key in meta if key.startswith("attributes.")])
            names = (*ATTRIBUTES["kind"], *ATTRIBUTES["documents"], *ATTRIBUTES["candidates"])
            found = {name: kept[name] for name in names if name in kept} | found
    return found


def _own_attributes(record: dict[str, Any], columns: list[str]) -> dict[str, Any]:
    if columns:
        return known_attributes({key.removeprefix("attributes."): record[key] for key in columns})
    return known_attributes(record.get("attributes"))


def _unquoted(value: Any) -> Any:
    """A text is often stored as JSON, quotes and all, and so is a function's lack of a result."""
    if isinstance(value, str) and value.startswith('"'):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(value)
    return None if value in ("null", "None") else value


def _exception(record: dict[str, Any]) -> str:
    events = decoded(record.get("events"))
    for event in events if isinstance(events, list) else ():
        with suppress(BadValue, AttributeError):
            if message := known_attributes(event.get("attributes")).get("exception.message"):
                return str(message)
    return ""


@lru_cache(maxsize=1024)
def _id(text: str) -> str:
    """Return an id in hex, as tracing tools show it."""
    if text.endswith("=") and _BASE64_ID.fullmatch(text):
        return base64.b64decode(text, b"-_").hex()
    return text.removeprefix("0x").lower()


def _seconds(value: Any) -> float:
    try:
        if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
            moment = datetime.fromisoformat(value.strip('"'))
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        # Seconds, or thousandths, millionths or billionths of them: only one gives a likely year.
        return next(s for unit in (1, 1e3, 1e6, 1e9) if 0 <= (s := float(value) / unit) < 1e11)
    except (ValueError, TypeError, OverflowError, StopIteration):
        fix = "Give it as the tool exported it: ISO 8601, or a Unix time."
        raise BadValue(f"expected a span's time, got {described(value)}", fix) from None
