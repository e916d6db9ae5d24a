"""Turn a file's rows into records: map each column to its field, and check and convert its value.

This is not a pydantic model. Every field would need its parser as a validator all the same, to read
lists that are spelled out in a cell, and pydantic then takes a third longer and saves no code.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pytest_rageval.datasets.cells import REPLY, Cell, Parser, is_filled
from pytest_rageval.datasets.columns import META, TEXT_FIELDS, ColumnPlan, Columns, is_deepeval
from pytest_rageval.datasets.datafile import DataFile, Row
from pytest_rageval.datasets.hints import advice_for_text, unread_passages
from pytest_rageval.datasets.names import ADDED_LATER, normalized
from pytest_rageval.datasets.reshaping import Reshaper
from pytest_rageval.datasets.responses import OUTPUT_FIELDS, status_error
from pytest_rageval.datasets.rows import rows_of
from pytest_rageval.datasets.values import BadValue, as_mapping, is_blank
from pytest_rageval.errors import InputError, Problem, suggest, usage_error
from pytest_rageval.files.jsonpath import compile_path
from pytest_rageval.files.memory import collector_paused
from pytest_rageval.model import Place
from pytest_rageval.text.counting import plural

T = TypeVar("T")
# Builds a record from its parsed fields, its other columns and its place. Raises BadValue.
Build = Callable[[dict[str, Any], dict[str, Any], Place], T]

# A file's first line may name its format. This is the newest version of each that we can read.
HEADERS = {"rageval-cases": 1, "rageval-run": 1, "rageval-traces": 1}
_TEXT_COLUMNS = ("retrievedcontexts", "retrievedcontext", "retrievalcontext", "expectedanswer")


def read_records(
    path: Path,
    columns: Columns,
    parsers: dict[str, Parser],
    build: Build[T],
    rows: Callable[[DataFile], Iterable[Row]] = rows_of,
) -> tuple[list[T], DataFile]:
    """Read one file, parsing the fields in `parsers`. Problems are left in the file, not raised."""
    seen: set[str] = set()
    with collector_paused():
        while True:
            file = columns.file(path)
            parser = _RowParser(file, columns, parsers, seen)
            records = parser.read(rows(file), build)
            # A column that first appears late can change what earlier rows mean, as `ground_truth`
            # does for `answer`. The file is then read again, with all its columns known.
            if all(columns.plan(keys, seen) == steps.plan for keys, steps in parser.steps.items()):
                return records, file


def absent_columns(
    columns: Columns, files: list[DataFile], fields: frozenset[str]
) -> list[Problem]:
    """Report a `columns:` entry that no file has, since its field would be left out unseen."""
    present = {column for file in files for column in (*file.columns, *file.taken)}
    spelled = {normalized(name) for name in present if columns.knows(name)}
    problems = []
    for column, target in columns.given.items():
        if present and target in fields and normalized(column) not in spelled:
            holder = columns.paths.get(column)
            fix = _path_fix(column) if holder in present else suggest(column, present)
            place = Place(files[0].name)
            problems.append(Problem(place, f"columns.{target}", f"no column {column!r}", fix))
    return problems


def _path_fix(path: str) -> str:
    try:
        compile_path(path)
    except ValueError as error:
        return f"It is not a valid path either: {error}."
    return "No row has that path: check each step after the first."


def is_header(values: dict[str, Any], place: Place) -> bool:
    """Whether a row only names the file's format. Raises InputError if the version is too new."""
    name, version = values.get("format"), values.get("version")
    if not isinstance(name, str) or name not in HEADERS:
        return False
    if not isinstance(version, int) or version > HEADERS[name]:
        message = f"written by a newer pytest-rageval ({name} version {version})"
        raise usage_error(message, "Upgrade pytest-rageval.", place)
    return True


class _Steps(NamedTuple):
    """What to do with the rows that have one set of columns."""

    plan: ColumnPlan
    # (column, field, entry, parser, cell). `entry` is "region" for the column filters.region.
    parse: list[tuple[str, str, str, Parser, Cell]]
    keep: list[str]


class _RowParser:
    def __init__(
        self, file: DataFile, columns: Columns, parsers: dict[str, Parser], seen: set[str]
    ) -> None:
        self._file, self._columns, self._parsers, self._seen = file, columns, parsers, seen
        self.steps: dict[tuple[str, ...], _Steps] = {}
        # By their column and fix. Only the first of each kind is shown.
        self._warnings: dict[tuple[str, str], list[Problem]] = defaultdict(list)
        self._strings: dict[str, str] = {}
        self._reshaped = Reshaper(file, columns).reshaped

    def read(self, rows: Iterable[Row], build: Build[T]) -> list[T]:
        items = []
        try:
            for values, place in rows:
                if "format" in values and is_header(values, place):
                    continue
                if (item := self._record(values, place, build)) is not None:
                    items.append(item)
        except InputError as error:
            self._file.problems += error.problems
        # Rows that share a line may share a problem too.
        self._file.problems = list(dict.fromkeys(self._file.problems))
        self._file.rows = len(items)
        for first, *more in self._warnings.values():
            also = f" (also in {plural(len(more), 'more row')})" if more else ""
            self._file.warnings.append(replace(first, message=first.message + also))
        return items

    def _record(self, values: dict[str, Any], place: Place, build: Build[T]) -> T | None:
        """Return the row's record, or None after reporting what is wrong with it."""
        try:
            values = self._reshaped(values, place.line)
            self._file.first_row = self._file.first_row or values
            keys = tuple(values)
            steps = self.steps.get(keys) or self._plan_steps(keys, place)
            if (parsed := self._parse(values, steps, place)) is None:
                return None
            others = {key: values[key] for key in steps.keep if not is_blank(values[key])}
            turns = parsed.pop("turns", None)
            # Beside a question or an answer, `turns` is the team's own column.
            if turns and not parsed.get("query") and not any(map(parsed.get, OUTPUT_FIELDS)):
                others = {k: v for k, v in others.items() if steps.plan.fields.get(k) != "turns"}
                parsed["turns"] = [self._turn(n, row, place, build) for n, row in enumerate(turns)]
                if None in parsed["turns"]:
                    return None
            return build(parsed, others, place)
        except BadValue as bad:
            self._file.add(bad.at(place))
            return None

    def _turn(self, index: int, values: dict[str, Any], place: Place, build: Build[T]) -> T | None:
        problems = self._file.problems
        known = len(problems)
        if REPLY in values:  # Not by a name that would change what other rows' `answer` means.
            reply, is_expected = values.pop(REPLY), self._columns.role == "cases"
            values |= {"accepted_answers": [reply]} if is_expected else {"answer": reply}
        record = self._record(values, place, build)
        problems[known:] = [
            replace(problem, field=f"turns[{index}].{problem.field}".rstrip("."))
            for problem in problems[known:]
        ]
        return record

    def _parse(self, values: dict[str, Any], steps: _Steps, place: Place) -> dict[str, Any] | None:
        """Return the row's fields, or None after reporting its bad values."""
        for first, second in steps.plan.clashes:
            if (target := steps.plan.fields[first]) not in self._parsers:
                continue
            if not is_filled(values[first]):
                values[first] = values[second]
            elif is_filled(values[second]) and values[first] != values[second]:
                fix = f"Say which one to read, as in `columns: {{{target}: {first}}}`."
                raise usage_error(f"{first!r} and {second!r} name one field and differ", fix, place)
        parsed: dict[str, Any] = {}
        is_sound = True
        for column, name, entry, parser, cell in steps.parse:
            try:
                if name == "error":  # Several columns may report one.
                    parsed[name] = parsed.get(name) or parser(values[column], cell)
                elif not entry:
                    parsed[name] = parser(values[column], cell)
                elif not is_blank(values[column]):
                    one = parser({entry: values[column]}, cell)
                    parsed[name] = as_mapping(parsed.get(name)) | one
            except BadValue as bad:
                self._file.add(self._with_path(bad, name, column, values).at(place, column))
                is_sound = False
            while cell.warnings:
                message, fix = cell.warnings.pop()
                self._warnings[column, fix].append(Problem(place, column, message, fix))
        has_passages = parsed.get("contexts") or parsed.get("context_ids")
        may_hide_some = steps.plan.others and not has_passages and "contexts" in self._parsers
        if may_hide_some and (why := unread_passages(values, steps.plan)):
            parsed["contexts_unknown"] = why
        return parsed if is_sound else None

    def _with_path(self, bad: BadValue, name: str, column: str, values: dict[str, Any]) -> BadValue:
        """Where a text was expected and another tool put an object, advise a path into it."""
        is_text = name in TEXT_FIELDS and column != name
        fix = advice_for_text(name, {column: values[column]}, self._file) if is_text else None
        return BadValue(bad.message, fix) if fix else bad

    def _plan_steps(self, keys: tuple[str, ...], place: Place) -> _Steps:
        columns, parsers = self._columns, self._parsers
        self._seen.update(filter(columns.knows, keys))
        plan = columns.plan(keys, self._seen)
        keeps_others = META in parsers
        steps = self.steps[keys] = _Steps(plan, [], list(plan.others) if keeps_others else [])
        fates = dict.fromkeys(keys, META if keeps_others else "")
        for column, target in plan.fields.items():
            name, _, entry = target.partition(".")
            if name in parsers:
                fates[column] = target
                steps.parse.append((column, name, entry, *self._parser_of(column, name)))
                if keeps_others and name in ADDED_LATER:
                    steps.keep.append(column)
            elif keeps_others and (columns.role == "cases" or name in ADDED_LATER):
                steps.keep.append(column)
            else:
                fates[column] = ""
        is_named = "status" in columns.given or "error" in columns.given.values()
        if "error" in parsers and "status" in plan.others and not is_named:
            steps.parse.append(("status", "error", "", status_error, Cell()))
        # An entry is added to its mapping after a column that holds the whole mapping is read.
        steps.parse.sort(key=lambda step: bool(step[2]))
        self._file.columns |= fates | {second: fates[first] for first, second in plan.clashes}
        for column, guess in plan.near_misses.items():
            if guess in parsers:
                message = f"not a field, so it is {'kept in meta' if keeps_others else 'not read'}"
                warning = Problem(place, column, message, f"Did you mean {guess!r}?")
                self._warnings.setdefault((column, ""), [warning])
        return steps

    def _parser_of(self, column: str, target: str) -> tuple[Parser, Cell]:
        parser, name = self._parsers[target], normalized(column)
        is_joined = name in ("context", "retrievalcontext") and is_deepeval(self._seen)
        cell = Cell(self._file.is_table, is_joined, name in _TEXT_COLUMNS, strings=self._strings)
        cell.is_own = column == target

        def lenient(value: Any, cell: Cell) -> Any:
            # Another tool's `metadata` or `timestamp` need not have our form.
            try:
                return parser(value, cell)
            except BadValue:
                return {column: value} if target == META else None

        return lenient if target in (META, "recorded_at") and column != target else parser, cell
