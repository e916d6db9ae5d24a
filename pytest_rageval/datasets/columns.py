"""Decide which column of a file holds which field."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_rageval.datasets import names
from pytest_rageval.datasets.datafile import DataFile, Role
from pytest_rageval.datasets.names import (
    ASKED_FIELDS,
    CASE_FIELDS,
    FIELDS,
    RESPONSE_FIELDS,
    normalized,
)
from pytest_rageval.datasets.options import DEFAULT_OPTIONS, ReadOptions
from pytest_rageval.datasets.values import is_blank, printed_value
from pytest_rageval.errors import InputError, Problem, suggest
from pytest_rageval.files.jsonpath import MISSING, compile_path
from pytest_rageval.files.paths import is_among
from pytest_rageval.model import Place

if TYPE_CHECKING:
    from pytest_rageval.config.checking import Source

META = "meta"
TEXT_FIELDS = ("query", "answer", "expected_answer")
_MAPPINGS = (
    *("filters", "inputs", "meta", "expected_fields"),
    *("fields", "timings", "versions", "usage"),
)
# What logs call these. Anywhere else, such names are too likely to mean something else.
_LOGGED = {
    **dict.fromkeys(("sessionid", "conversationid", "threadid"), "session"),
    **dict.fromkeys(("tokenusage", "usagemetadata"), "usage"),
    **dict.fromkeys(("inputtokens", "prompttokens"), "usage.input_tokens"),
    **dict.fromkeys(("outputtokens", "completiontokens"), "usage.output_tokens"),
    "totaltokens": "usage.total_tokens",
    "intermediatesteps": "steps",
}
_DEEPEVAL = ("retrievalcontext", "expectedoutput", "actualoutput")
# A name that may be a JSONPath, unlike `Answer [final]`. The group is its first key.
_PATH = re.compile(r"""(?=.*(?:\.|(?<! )\[).)(?:\$(?=[.\[]))?\.?(?:\[['"])?([^.\['"]*)""")


@dataclass(slots=True)
class ColumnPlan:
    """The field of each column, for the rows that have one set of columns."""

    # Column to field. A field such as "filters.region" is one entry of a mapping.
    fields: dict[str, str] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)
    # Pairs of columns that have an equal claim to one field.
    clashes: list[tuple[str, str]] = field(default_factory=list)
    # Unknown column to the field that it may have meant.
    near_misses: dict[str, str] = field(default_factory=dict)


class Columns:
    """Maps columns to fields in files of one role, by the config's `columns:` and known names."""

    def __init__(self, options: ReadOptions, role: Role, *, of_traces: bool = False) -> None:
        self.options, self.role, self._of_traces = options, role, of_traces
        usable = ASKED_FIELDS | RESPONSE_FIELDS if role == "replay" else FIELDS
        # A traces file keeps its `answer` when the cases file's `answer` is the expected one.
        self.given = {
            column: target
            for column, target in _directed(options.columns).items()
            if target is None or target in usable
        }
        # Each path and its first key. With `response.answer` named, `response` only holds it.
        self.paths = {name: match[1] for name in self.given if (match := _PATH.match(name))}
        self._named = dict.fromkeys(self.paths.values()) | self.given
        self._by_spelling = {normalized(name) or name: to for name, to in self._named.items()}

    def nested_values(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return a column for each path in `columns:` that leads to a value in the row."""
        # In a table, the path leads into JSON that is written in a cell.
        opened = {key: printed_value(values[key]) for key in self.paths.values() if key in values}
        row, nested = values | opened, {}
        for path in self.paths:
            # A name that is not a valid path may still be a column's name.
            with suppress(ValueError):
                if (
                    is_blank(row.get(path))
                    and (found := compile_path(path).find(row)) is not MISSING
                ):
                    nested[path] = found
        return nested

    def knows(self, name: str) -> bool:
        return self._meaning(name) is not None

    def field_of(self, column: str) -> str | None:
        return meaning[0] if (meaning := self._meaning(column)) else None

    def overrules(self, column: str, usual: str) -> bool:
        """Whether `columns:` reads a column as another field, or picks a text out of it."""
        spelling = normalized(column)
        for name, target in self.given.items():
            if normalized(name) == spelling and name not in self.paths and target != usual:
                return True
            if self.paths.get(name) == column and target in TEXT_FIELDS:
                return True
        return False

    def file(self, path: Path) -> DataFile:
        return DataFile(path, self.knows, self.options, self.role)

    def plan(self, keys: Iterable[str], in_file: Collection[str]) -> ColumnPlan:
        """Give each of a row's keys its field. `in_file` holds the columns of all the rows."""
        plan = ColumnPlan()
        claims = []
        for key in keys:
            meaning = self._meaning(key)
            if meaning and (target := self._settle(key, meaning[0], in_file)):
                claims.append((meaning[1], key, target))
            else:
                plan.others.append(key)
        taken: dict[str, tuple[int, str]] = {}
        for rank, key, target in sorted(claims, key=lambda claim: claim[0]):
            if target in taken and normalized(key) == "groundtruths":
                target = "accepted_answers"
            if target not in taken:
                taken[target] = (rank, key)
                plan.fields[key] = target
            elif target == "error" and taken[target][0] != names.EXPLICIT:
                plan.fields[key] = target  # An empty `error` must not hide what `errors` holds.
            elif (
                taken[target][0] == rank
                and target != META
                and target.partition(".")[0] not in names.ADDED_LATER
            ):
                plan.clashes.append((taken[target][1], key))
            else:
                plan.others.append(key)
        for key in plan.others:
            is_known = self.knows(key) or normalized(key) in self._by_spelling
            guess = None if is_known else names.near_miss(key)
            if guess and (guess not in taken or normalized(guess) == f"{normalized(key)}s"):
                plan.near_misses[key] = guess
        return plan

    def _meaning(self, key: str) -> tuple[str, int] | None:
        """Return the field that a column stands for, and how surely."""
        if (spelling := normalized(key) or key) in self._by_spelling:
            target = self._named.get(key, self._by_spelling[spelling])
            return (target, names.EXPLICIT) if target else None
        if target := _entry_of_mapping(key):
            return target, names.OWN
        if self._of_traces and spelling in _LOGGED:
            return _LOGGED[spelling], names.CLEAR
        return names.meaning(key)

    def _settle(self, key: str, target: str, in_file: Collection[str]) -> str | None:
        """Decide whether an `answer` or `contexts` column is what was expected or returned."""
        if target not in (names.ANY_ANSWER, names.ANY_CONTEXTS):
            return target
        meanings = set(filter(None, map(self._meaning, in_file)))
        found = {name for name, _ in meanings}
        has_expected = "expected_answer" in found
        # A `result` beside an `answer` is more often "pass" than a second answer.
        has_actual = not meanings.isdisjoint({("answer", names.EXPLICIT), ("answer", names.CLEAR)})
        if target == names.ANY_ANSWER:
            if has_actual:
                return None if has_expected else "expected_answer"
            return "answer" if has_expected or self.role != "cases" else "expected_answer"
        if normalized(key) == "context" and is_deepeval(in_file):
            return "expected_quotes"
        # Beside a recorded answer they are what was retrieved, not what should have been.
        recorded = has_actual or (has_expected and names.ANY_ANSWER in found)
        if self.role != "cases" or (recorded and found.isdisjoint({"contexts", "context_ids"})):
            return "contexts"
        return "expected_quotes"


def is_deepeval(columns: Iterable[str]) -> bool:
    return any(normalized(name) in _DEEPEVAL for name in columns)


def _entry_of_mapping(column: str) -> str | None:
    """Read a name such as `Filters.region`, which pandas gives to one entry of a mapping."""
    head, _, entry = column.partition(".")
    mapping = next((name for name in _MAPPINGS if normalized(name) == normalized(head)), None)
    if not (mapping and entry):
        return None
    # Where the header was capitalized, so was the stage. Other mappings' keys are the user's text.
    return f"{mapping}.{entry.lower() if mapping == 'timings' != head else entry}"


def case_columns(path: Path, options: ReadOptions) -> Columns:
    return Columns(options, "both" if is_among(path, options.replays) else "cases")


def placed(problem: Problem, config: "Source") -> Problem:
    """Give a problem with `columns:` its line in the config, which the readers don't know."""
    if problem.place.file or not problem.field.startswith("columns."):
        return problem
    return replace(problem, place=config.place(tuple(problem.field.split(".", 1))))


def _directed(columns: dict[str, str]) -> dict[str, str | None]:
    """Map each column to its field, from `field: column` or its reverse. None means `meta`."""
    directed: dict[str, str | None] = {}
    problems = []
    for key, value in columns.items():
        # Read forward, this would hand the expected values to the metrics as the system's own.
        feeds_expected = key in RESPONSE_FIELDS and value in CASE_FIELDS - ASKED_FIELDS
        if value == META != key:
            directed[key] = None
        elif key in FIELDS and not feeds_expected:
            if value in directed:
                message = f"the column {value!r} is given to two fields"
                problems.append(Problem(Place(), f"columns.{key}", message, "Keep one of them."))
            directed[value] = key
        elif value in FIELDS:
            directed[key] = value
        else:
            fix = f"Write `field: your column`. {suggest(key, FIELDS - {'error'})}"
            problems.append(Problem(Place(), f"columns.{key}", "not a field", fix))
    if problems:
        raise InputError(*problems)
    return directed


USUAL_COLUMNS = Columns(DEFAULT_OPTIONS, "cases")
