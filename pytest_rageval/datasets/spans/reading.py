"""Read a set of files, of which any may be a tracing tool's export."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from pytest_rageval.datasets import names
from pytest_rageval.datasets.cells import Parser
from pytest_rageval.datasets.columns import USUAL_COLUMNS, Columns
from pytest_rageval.datasets.datafile import DataFile, Row
from pytest_rageval.datasets.formats.jsonrows import json_values
from pytest_rageval.datasets.options import DEFAULT_OPTIONS, setting_for
from pytest_rageval.datasets.records import Build, read_records
from pytest_rageval.datasets.rows import READERS, recognize
from pytest_rageval.datasets.spans.conventions import GENERATE
from pytest_rageval.datasets.spans.exports import (
    COLUMNS,
    MARKS,
    is_lookalike,
    is_plain_row,
    records_in,
    span_of,
)
from pytest_rageval.datasets.spans.messages import answer_in
from pytest_rageval.datasets.spans.requests import Request, asked_in, requests_in, response_in
from pytest_rageval.datasets.spans.retrieval import is_search
from pytest_rageval.datasets.spans.span import Span, convention_of, trees, walk
from pytest_rageval.datasets.values import BadValue
from pytest_rageval.errors import InputError
from pytest_rageval.files.limits import TOO_DEEP
from pytest_rageval.files.memory import collector_paused
from pytest_rageval.model import Place
from pytest_rageval.text.counting import plural

T = TypeVar("T")

_HEAD_BYTES = 256 * 1024
# Fields that say nothing of a file's kind, since the tools have columns of such names too.
_SHARED_FIELDS = ("id", "meta", "tags", "recorded_at", *names.ADDED_LATER)
_SPAN_ID = re.compile(r'"(?:spanId|span_id|context\.span_id|id)"\s*:\s*"([^"]+)"')


@dataclass(slots=True)
class _Export:
    file: DataFile
    spans: list[Span] = field(default_factory=list)
    # The shape of each span, by its ids. Langfuse writes each observation twice.
    shapes: dict[tuple[str, str], str] = field(default_factory=dict)
    # Those whose outermost span is in this file. The rest of them may be in others.
    requests: list[Request] = field(default_factory=list)
    other_traces: int = 0
    # Whether it is only a table of questions and answers, and so is read as rows.
    is_plain: bool = True
    # The keys of Langfuse's records, to which a team may have added columns of its own.
    keys: set[str] = field(default_factory=set)


def read_files(
    paths: Sequence[Path],
    columns_of: Callable[[Path], Columns],
    parsers: dict[str, Parser],
    build: Build[T],
) -> Iterator[tuple[list[T], DataFile]]:
    """Yield each file's records, as `read_records` does. An export has one for each request."""
    with collector_paused():
        exports = {path: found for path in paths if (found := _read_spans(path, columns_of(path)))}
        sizes = Counter(trace for trace, _ in {ids for e in exports.values() for ids in e.shapes})
        exports = {
            path: export
            for path, export in exports.items()
            if not export.is_plain or any(sizes[span.trace] > 1 for span in export.spans)
        }
        _find_requests(list(exports.values()))
    for path in paths:
        if path in exports:
            yield _records(exports[path], parsers, build), exports[path].file
        else:
            yield read_records(path, columns_of(path), parsers, build)


def holds_spans(path: Path, columns: Columns) -> bool:
    return _read_spans(path, columns) is not None


def _records(export: _Export, parsers: dict[str, Parser], build: Build[T]) -> list[T]:
    file = export.file
    # The config's `columns:` are for other files: these rows have our own names.
    columns = Columns(DEFAULT_OPTIONS, "replay")
    rows = partial(_rows, export.requests, "answer" in parsers)
    records, parsed = read_records(file.path, columns, parsers, build, rows)
    file.problems += parsed.problems
    file.rows, file.columns = parsed.rows, parsed.columns
    return records


def _read_spans(path: Path, columns: Columns) -> _Export | None:
    """Return None for any other file, whose faults are left for its own reader to report."""
    if setting_for(path, columns.options.rows) or not _may_hold_spans(path):
        return None
    # pandas writes the span's id twice, and a known column may not repeat.
    file = DataFile(path, (COLUMNS - {"context.span_id"}).__contains__, columns.options)
    export = _Export(file)
    try:
        recognize(file)
        values = _values(file)
        # A Collector's file may start with metrics, or with a batch of no spans.
        first = list(islice(values, 1))
        while first and not any(True for _ in records_in(first[-1][0])):
            first = list(islice(values, 1))
        if not (first and _is_export(first[0][0], columns)):
            return None
    except (InputError, RecursionError):
        return None
    try:
        for value, line, text in chain(first, values):
            _add_spans(value, line, text, export)
    except InputError as error:
        file.problems += error.problems
    # To Langfuse, `context` is no column. To OpenTelemetry, it holds a span's ids.
    is_ours = "context" in export.keys or _has_our_columns(export.keys, columns)
    return None if is_ours else export


def _may_hold_spans(path: Path) -> bool:
    """Rule out most files by their first bytes, so that they are not parsed twice."""
    try:
        with path.open("rb") as stream:
            head = stream.read(_HEAD_BYTES).replace(b"\0", b"")  # It may be in UTF-16.
    except OSError:
        return False
    marks = (*MARKS, "resourceMetrics", "resourceLogs")
    return head.startswith(b"PAR1") or any(mark.encode() in head for mark in marks)


def _values(file: DataFile) -> Iterator[tuple[Any, int, str]]:
    if file.format in ("json", "jsonl"):
        return json_values(file)
    return ((row.values, row.place.line, "") for row in READERS[file.format](file))


def _is_export(value: Any, columns: Columns) -> bool:
    record, layout = next(records_in(value))
    if layout is None or is_lookalike(record, layout):
        return False
    row = value[0] if isinstance(value, list) else value
    return not _has_our_columns({*record, *(row if isinstance(row, dict) else ())}, columns)


def _has_our_columns(keys: set[str], columns: Columns) -> bool:
    """Whether the config names one of the keys, or one is a field that no span would give."""
    for column, target in columns.given.items():
        is_usual = (names.meaning(column) or [None])[0] == target
        if target and not is_usual and not keys.isdisjoint({column, columns.paths.get(column)}):
            return True
    fields = filter(None, map(USUAL_COLUMNS.field_of, keys - COLUMNS))
    return any(name.partition(".")[0] not in _SHARED_FIELDS for name in fields)


def _add_spans(value: Any, line: int, text: str, export: _Export) -> None:
    file, lines = export.file, _lines_by_id(text, line)
    # A trace's download is no table, even if it has no observations.
    export.is_plain &= not (isinstance(value, dict) and "trace" in value)
    try:
        for record, layout in records_in(value):
            name = record.get("spanId") or record.get("context.span_id") or record.get("id")
            place = Place(file.name, lines.get(str(name), line))
            try:
                if layout is None:
                    fix = "Keep other rows in a file of their own."
                    raise BadValue("not a span, unlike the rows before it", fix)
                export.is_plain = export.is_plain and is_plain_row(record, layout)
                export.keys.update(record if layout.is_langfuse else ())
                export.spans.append(span := span_of(record, layout, place))
                export.shapes[span.trace, span.id] = layout.shape
            except BadValue as bad:
                # A program wrote the file, so one fault is likely to be in thousands of spans.
                if all(problem.fix != bad.fix for problem in file.problems):
                    file.add(bad.at(place))
    except RecursionError:
        file.report(line, TOO_DEEP, "Export it again.")


def _lines_by_id(text: str, line: int) -> dict[str, int]:
    """Find the line of each span's id, in a document that has many lines."""
    lines: dict[str, int] = {}
    reached = 0
    for match in _SPAN_ID.finditer(text):
        line += text.count("\n", reached, match.start())
        reached = match.start()
        lines.setdefault(match[1], line)
    return lines


def _find_requests(exports: list[_Export]) -> None:
    by_name = {export.file.name: export for export in exports}
    unasked: dict[str, list[Request]] = {name: [] for name in by_name}
    for root in trees(span for export in exports for span in export.spans):
        try:
            requests = requests_in(root)
        except RecursionError:
            by_name[root.place.file].file.report(root.place.line, TOO_DEEP, "Remove the trace.")
            continue
        by_name[root.place.file].other_traces += not requests
        for request in requests:
            name = request.tops[0].place.file
            (by_name[name].requests if request.question else unasked[name]).append(request)
    for export in exports:
        _drop_other_work(export)
    has_any = any(export.requests for export in exports)
    for export in exports:
        _report(export, [r for r in unasked[export.file.name] if r.steps], has_any)


def _drop_other_work(export: _Export) -> None:
    """Beside real requests, a lone call to a model or a span with no steps is some other job."""
    searches = any(is_search(step) for request in export.requests for step in request.steps)
    has_steps = any(request.steps for request in export.requests)

    def has_the_work(request: Request) -> bool:
        top = request.tops[0]
        if not request.steps:
            return bool(top.error or (not has_steps and answer_in(top.get("output")) is not None))
        is_lone_call = top.kind == GENERATE and not any(map(is_search, request.steps))
        return not (searches and is_lone_call)

    # A guardrail or a cache may answer a request in no steps. Its span is named like the others.
    usual = {r.tops[0].name for r in export.requests if len(r.tops) == 1 and has_the_work(r)} - {""}
    kept = [r for r in export.requests if r.tops[0].name in usual or has_the_work(r)]
    kept.sort(key=lambda request: request.tops[0].start)
    export.other_traces += len(export.requests) - len(kept)
    export.requests = kept


def _report(export: _Export, unasked: list[Request], has_any: bool) -> None:
    file = export.file
    counts = Counter(export.shapes.values())
    file.spans = " and ".join(plural(count, shape) for shape, count in counts.items())
    if export.other_traces:
        file.spans += f"; {plural(export.other_traces, 'trace')} of other work left out"
    # Without one request in any file, every case would fail for a reason that hides this one.
    tell = file.warn if has_any else file.report
    if unasked:
        fix = convention_of(walk(unasked[0].tops)).settings["question"]
        message = f"the question was not recorded for {plural(len(unasked), 'request')}"
        tell(unasked[0].tops[0].place.line, f"{message}, which no case can match", f"{fix}.")
    elif not has_any and not file.problems:
        fix = convention_of(export.spans).settings["question"]
        tell(0, f"none of its {plural(len(export.spans), 'span')} has a question", f"{fix}.")


def _rows(requests: list[Request], with_responses: bool, file: DataFile) -> Iterator[Row]:
    for request in requests:
        top = request.tops[0]
        try:
            rest = response_in(request) if with_responses else {"tags": top.get("tags")}
            yield Row(asked_in(request) | rest, top.place)
        except RecursionError:
            file.report(top.place.line, TOO_DEEP, "Remove the trace.")
