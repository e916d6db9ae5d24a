"""Change and add cases in a user's file, under that file's own column names."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_rageval.datasets.cells import CASE_PARSERS
from pytest_rageval.datasets.codec import case_to_dict
from pytest_rageval.datasets.columns import TEXT_FIELDS, Columns, case_columns
from pytest_rageval.datasets.datafile import DataFile
from pytest_rageval.datasets.editing.edits import Edits, Inside, Values
from pytest_rageval.datasets.editing.rows import rewrite_rows
from pytest_rageval.datasets.load import build_case
from pytest_rageval.datasets.options import ReadOptions
from pytest_rageval.datasets.records import is_header, read_records
from pytest_rageval.datasets.rows import read_rows
from pytest_rageval.datasets.spans.reading import holds_spans
from pytest_rageval.datasets.values import printed_value
from pytest_rageval.errors import usage_error
from pytest_rageval.files.jsonpath import KeyPath, compile_path
from pytest_rageval.model import Case

# A loaded case, and the new value of each field to set, as `case_to_dict` would give it.
Update = tuple[Case, dict[str, Any]]


def update_cases(updates: Sequence[Update], options: ReadOptions) -> None:
    """Set fields of loaded cases, each in the file that it came from. Raises InputError."""
    for name in dict.fromkeys(case.place.file for case, _ in updates):
        path = Path(name)
        columns = case_columns(path, options)
        cases, file = _read(path, columns)
        rows = list(read_rows(path, columns))
        positions = (index for index, row in enumerate(rows) if not is_header(*row))
        stored = dict(zip(positions, cases, strict=True))
        indexes: dict[tuple[int, str], list[int]] = {}
        for index, case in stored.items():
            indexes.setdefault((case.place.line, case.query), []).append(index)
        edits = Edits()
        for case, values in updates:
            if case.place.file != name:
                continue
            if case.conversation:
                case = _whole_conversation(case, values)
            same = indexes.get((case.place.line, case.query), [])
            found = [index for index in same if stored[index].id in ("", case.id)]
            if len(found) != 1:
                message = "the case is no longer here, or can't be told from another"
                raise usage_error(message, "Give each case an id, and try again.", case.place)
            row = rows[found[0]].values
            _set_fields(edits.updates.setdefault(found[0], {}), values, row, file, columns)
        rewrite_rows(path, edits, columns)


def _whole_conversation(turn: Case, values: Values) -> Case:
    """A conversation is accepted or rejected as one. Nothing else of a turn can be set."""
    if values.keys() - {"review"}:
        raise usage_error(f"{turn.id} is a turn of a conversation", "Edit it by hand.", turn.place)
    return Case("", turn.conversation, place=turn.place)


def append_cases(path: Path, cases: Sequence[Case], options: ReadOptions) -> None:
    """Add cases at the end of a file, which is created if it is missing. Raises InputError."""
    columns = case_columns(path, options)
    file = _read(path, columns)[1] if path.exists() else columns.file(path)
    edits = Edits(additions=[{} for _ in cases])
    for case, addition in zip(cases, edits.additions, strict=True):
        values = {name: value for name, value in case_to_dict(case).items() if value != ""}
        _set_fields(addition, values, {}, file, columns)
    rewrite_rows(path, edits, columns)


def _read(path: Path, columns: Columns) -> tuple[list[Case], DataFile]:
    if holds_spans(path, columns):
        fix = "Make cases of it with `rageval cases promote`, and edit those."
        raise columns.file(path).error(0, "a tracing tool's export is never rewritten", fix)
    cases, file = read_records(path, columns, CASE_PARSERS, build_case)
    file.check()
    return cases, file


def _set_fields(
    edit: Values, values: Values, row: Values, file: DataFile, columns: Columns
) -> None:
    """Add the values to a row's edit, under the file's own columns. The row's are preferred."""
    for field, value in values.items():
        # Every unknown column counts as `meta`, but none of them is the column for it.
        theirs = [column for column, target in file.columns.items() if target == field != "meta"]
        column = ([name for name in theirs if name in row] or theirs or [field])[0]
        held = printed_value(row.get(column)) if file.is_table else row.get(column)
        if field in TEXT_FIELDS and column != field and isinstance(held, dict):
            message = f"{column!r} holds an object, and setting it would lose the rest"
            raise file.error(0, message, "Edit it by hand.")
        if field == "expected_answer" and isinstance(held, list) and held[1:]:
            value = [value, *held[1:]]
        is_path = not file.is_table and columns.paths.get(column) in file.columns
        *outer, last = _keys_to(column, row, file) if is_path and column not in row else [column]
        holder: dict[Any, Any] = edit
        for key in outer:
            holder = holder.setdefault(key, Inside())
        holder[last] = value


def _keys_to(path: str, row: Values, file: DataFile) -> KeyPath:
    """Return where to write a column that `columns:` gives as a path.

    Where the row has no room for it, the whole path is the key, which is read back the same.
    """
    with suppress(ValueError):
        for keys, _ in compile_path(path).locate(row):
            if compile_path(path).selects_one:
                return keys
            fix = "Edit it by hand, or give `columns:` a path to one value."
            raise file.error(0, f"{path!r} selects several values, so it can't be set", fix)
    names = tuple(path.removeprefix("$.").split("."))
    holder: Any = row
    for name in names[:-1]:
        holder = holder.get(name, {}) if isinstance(holder, dict) else None
    return names if isinstance(holder, dict) and all(map(str.isidentifier, names)) else (path,)
