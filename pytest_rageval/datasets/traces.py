"""Load recorded responses from the files that `replay:` names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_rageval.config.load import Config
from pytest_rageval.datasets import names
from pytest_rageval.datasets.cells import CASE_PARSERS
from pytest_rageval.datasets.columns import Columns
from pytest_rageval.datasets.datafile import DataFile
from pytest_rageval.datasets.hints import advice_for_query, path_to_passages, written
from pytest_rageval.datasets.options import DEFAULT_OPTIONS, ReadOptions
from pytest_rageval.datasets.records import absent_columns
from pytest_rageval.datasets.responses import (
    OUTPUT_FIELDS,
    PASSAGE_FIELDS,
    RESPONSE_PARSERS,
    build_response,
)
from pytest_rageval.datasets.spans.conventions import LANGFUSE
from pytest_rageval.datasets.spans.exports import TRACE_MARKS
from pytest_rageval.datasets.spans.reading import read_files
from pytest_rageval.datasets.values import BadValue
from pytest_rageval.errors import InputError, Problem
from pytest_rageval.files.paths import expand, is_among
from pytest_rageval.model import EXTRAS, Place, Response
from pytest_rageval.text.normalize import one_line

_PARSERS = RESPONSE_PARSERS | {name: CASE_PARSERS[name] for name in (*names.ASKED_FIELDS, "turns")}


@dataclass(slots=True)
class Trace:
    id: str
    query: str
    # Those of filters, history, inputs and user that it gives; None when it gives none.
    extras: dict[str, Any] | None
    # None when the system failed, or when the row holds no response.
    response: Response | None
    error: str | None
    recorded_at: str | None
    place: Place
    # Traces that share it are the turns of one conversation.
    session: str | None = None
    # Only while it is read: the turns of a row that holds a whole conversation.
    turns: Sequence["Trace"] = ()


@dataclass(slots=True)
class TraceSet:
    traces: list[Trace]
    warnings: list[Problem]
    files: list[DataFile]


def load_traces(config: Config, sources: list[Path]) -> TraceSet:
    """Read the traces that one of the config's systems replays, or raise one InputError."""
    return read_traces(sources, ReadOptions.of(config))


def read_traces(sources: list[Path], options: ReadOptions = DEFAULT_OPTIONS) -> TraceSet:
    """Read the traces in some files and globs. A file that is among the cases holds both."""
    loaded = TraceSet([], [], [])
    problems: list[Problem] = []

    def columns_of(path: Path) -> Columns:
        return Columns(
            options, "both" if is_among(path, options.cases) else "replay", of_traces=True
        )

    for traces, file in read_files(_in_order(sources), columns_of, _PARSERS, _build):
        problems += _wrong_kind(file) or file.problems
        if "turns" in file.columns.values():
            traces = list(_turn_by_turn(traces))
        _mark_if_no_passages(file, traces)
        loaded.traces += traces
        loaded.warnings += file.warnings + _undated_repeat(traces)
        loaded.files.append(file)
    problems += absent_columns(Columns(options, "replay"), loaded.files, names.RESPONSE_FIELDS)
    if problems:
        raise InputError(*problems)
    return loaded


def _in_order(sources: list[Path]) -> list[Path]:
    """List the files as they are named, and those of a glob with run-9 before run-10."""

    def natural(path: Path) -> list[str | int]:
        parts = re.split(r"([0-9]+)", path.as_posix())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    expand(sources)  # It reports all the missing ones at once.
    return expand(path for source in sources for path in sorted(expand([source]), key=natural))


def _build(values: dict[str, Any], others: dict[str, Any], place: Place) -> Trace:
    name, query, error = values.pop("id", ""), values.pop("query", ""), values.pop("error", None)
    turns = values.pop("turns", ())
    if not (name or query or turns):
        fix = "Give one, to match it to a case."
        raise BadValue("the trace has neither an id nor a query", fix)
    extras = None
    if not values.keys().isdisjoint(EXTRAS):
        extras = {key: value for key in EXTRAS if (value := values.pop(key, None))}
    response = None if error or OUTPUT_FIELDS.isdisjoint(values) else build_response(values)
    recorded_at, session = values.get("recorded_at"), values.get("session")
    return Trace(name, query, extras or None, response, error, recorded_at, place, session, turns)


def _turn_by_turn(traces: list[Trace]) -> Iterator[Trace]:
    for row, trace in enumerate(traces):
        if not trace.turns:
            yield trace
        for number, turn in enumerate(trace.turns, 1):
            turn.id = trace.id and f"{trace.id}/{number}"
            turn.session = f"{trace.place.file}, row {row}"
            turn.recorded_at = turn.recorded_at or trace.recorded_at
            shared, own = trace.extras or {}, turn.extras or {}
            both = {
                n: shared[n] | own[n] for n in ("filters", "inputs") if n in shared and n in own
            }
            turn.extras = shared | own | both or None
            yield turn


def _mark_if_no_passages(file: DataFile, traces: list[Trace]) -> None:
    """A file that never mentions passages doesn't say that nothing was retrieved."""
    if not PASSAGE_FIELDS.isdisjoint(file.columns.values()):
        return
    why = (
        f"no column of {file.name} holds the passages "
        f"(found: {one_line(', '.join(file.columns), 200)}); "
        "record them as `contexts`, or name their column with `columns: {contexts: YOUR COLUMN}`"
    )
    if not file.columns.keys().isdisjoint(TRACE_MARKS):
        why = f"Langfuse's table of traces has no passages. {LANGFUSE.settings['retrieval']}"
    for trace in traces:
        # Steps say what was retrieved.
        if trace.response and trace.response.steps is None and not trace.response.contexts_unknown:
            trace.response.contexts_unknown = why


def _undated_repeat(traces: list[Trace]) -> list[Problem]:
    """Warn of an id that repeats with no time, as in a table that has a row for each passage."""
    last: dict[str, Trace] = {}
    for trace in traces:
        if not trace.id or trace.recorded_at:
            continue
        other, last[trace.id] = last.get(trace.id), trace
        # One id may have a trace for each wording of its case.
        if other and other.extras == trace.extras and trace.query in (other.query, ""):
            message = f"{trace.id!r} is also at {other.place}; only the last is replayed"
            fix = "Give a case's passages in one row, and date repeats with recorded_at."
            return [Problem(trace.place, "id", message, fix)]
    return []


def _wrong_kind(file: DataFile) -> list[Problem]:
    """Report a file whose columns are not understood once, rather than for each row."""
    fields = {target.partition(".")[0] for target in file.columns.values()}
    if not file.columns:
        return []
    if fields.isdisjoint({"id", "query"}):
        lack, wanted = "the question or its id", "query"
    elif fields.isdisjoint(OUTPUT_FIELDS | {"error"}):
        lack, wanted = "an answer or the retrieved passages", "contexts"
    else:
        return []
    message = f"no column holds {lack} (found: {one_line(', '.join(file.columns), 200)})"
    fix = f"Rename one, or add `columns: {{{wanted}: YOUR COLUMN}}` to the config."
    if wanted == "query":
        fix = advice_for_query(file) or fix
    elif path := path_to_passages(file.first_row):
        fix = f"If {path[0]!r} holds the passages, add `columns: {{contexts: {written(path)}}}`."
    if file.format == "trec-qrels":
        message, fix = "these are TREC qrels", "Give the run as `replay`."
    return [Problem(Place(file.name), "", message, fix)]
