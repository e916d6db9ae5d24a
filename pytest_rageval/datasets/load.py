"""Load cases from the files that `cases:` names, or from Python values."""

from collections import Counter
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pytest_rageval.config.load import Config
from pytest_rageval.datasets import names
from pytest_rageval.datasets.cells import CASE_PARSERS
from pytest_rageval.datasets.columns import Columns, case_columns
from pytest_rageval.datasets.consistency import lookalike_tags
from pytest_rageval.datasets.conversations import conversation_problems, turns_of
from pytest_rageval.datasets.datafile import DataFile, Role, Row
from pytest_rageval.datasets.hints import advice_for_query
from pytest_rageval.datasets.options import DEFAULT_OPTIONS, ReadOptions
from pytest_rageval.datasets.records import (
    absent_columns,
    read_records,
)
from pytest_rageval.datasets.spans.reading import read_files
from pytest_rageval.datasets.values import BadValue, check_depth, described
from pytest_rageval.errors import InputError, Problem, usage_error
from pytest_rageval.files.jsondata import fingerprint
from pytest_rageval.files.paths import expand
from pytest_rageval.model import Case, Place, asked
from pytest_rageval.text.normalize import one_line


@dataclass(slots=True)
class CaseSet:
    # In file order, drafts and rejected ones included.
    cases: list[Case]
    warnings: list[Problem]
    files: list[DataFile]


def load_cases(config: Config) -> CaseSet:
    """Read the config's cases, or raise one InputError with all that is wrong."""
    return read_cases(config.cases, ReadOptions.of(config))


def read_cases(sources: list[Path], options: ReadOptions = DEFAULT_OPTIONS) -> CaseSet:
    """Read the cases in some files and globs, or raise one InputError with all that is wrong."""
    loaded = CaseSet([], [], [])
    problems: list[Problem] = []
    columns_of = partial(case_columns, options=options)
    for cases, file in read_files(expand(sources), columns_of, CASE_PARSERS, build_case):
        problems += sorted(_problems_in(file, cases), key=lambda problem: problem.place)
        loaded.cases += cases
        loaded.warnings += file.warnings
        loaded.files.append(file)
    if not options.has_users and any("as_user" in file.columns.values() for file in loaded.files):
        loaded.warnings += _without_users(loaded.cases)
    expected = names.CASE_FIELDS - names.ASKED_FIELDS
    problems += absent_columns(Columns(options, "cases"), loaded.files, expected)
    return _with_ids(loaded, problems)


def _without_users(cases: list[Case]) -> list[Problem]:
    """Where nothing else speaks of users, `as_user` is the team's own column, as it once was."""
    every = [each for case in cases for each in (case, *case.turns)]
    named = [] if any(case.user_rights for case in every) else [c for c in every if c.as_user]
    for case in named:
        case.as_user = None
    message, fix = "is only kept in meta", "To ask as these users, name them under `users:`."
    return [Problem(case.place, "as_user", message, fix) for case in named[:1]]


def _problems_in(file: DataFile, cases: list[Case]) -> list[Problem]:
    if file.format == "trec-run":
        message, fix = "this is a TREC run", "Give it as `replay`, and the qrels as `cases`."
    elif not cases and not file.problems:
        message, fix = "the file has no cases", 'Add one, such as {"query": "..."}.'
        if file.is_table:
            fix = "Start with a header that has a `query` column, and add rows below it."
    else:
        return file.problems + _missing_queries(file, cases)
    return [Problem(Place(file.name), "", message, fix)]


def cases_from_values(
    items: Iterable[object], name: str = "cases", role: Role = "cases"
) -> CaseSet:
    """Check and copy cases that were written in Python, as if each were a row of a JSONL file."""
    items = list(items)
    rows = [_as_row(item, Place(f"{name}[{index}]")) for index, item in enumerate(items)]
    if not rows:
        raise usage_error("there are no cases", 'Give one, such as {"query": "..."}.', Place(name))
    columns = Columns(DEFAULT_OPTIONS, role)
    cases, file = read_records(Path(name), columns, CASE_PARSERS, build_case, lambda _: rows)
    for item, case in () if file.problems else zip(items, cases, strict=True):
        if isinstance(item, Case):  # It may be a turn that was loaded before.
            case.conversation, case.earlier_turns = item.conversation, item.earlier_turns
    return _with_ids(CaseSet(cases, file.warnings, [file]), _problems_in(file, cases))


def _as_row(item: object, place: Place) -> Row:
    if isinstance(item, Case):
        place = item.place if item.place.file else place
        given = {name: getattr(item, name) for name in sorted(names.CASE_FIELDS)}
        item = {name: v for name, v in given.items() if v or name not in names.ADDED_LATER}
    elif isinstance(item, str):
        item = {"query": item}
    if not isinstance(item, Mapping):
        fix = 'Give a Case, a question, or a mapping such as {"query": "..."}.'
        raise usage_error(f"expected a case, got {described(item)}", fix, place)
    if isinstance(turns := item.get("turns"), list | tuple):
        rows = [_as_row(turn, place).values if isinstance(turn, Case) else turn for turn in turns]
        item = {**item, "turns": rows}
    for key, value in item.items():
        try:
            check_depth(value)
        except BadValue as bad:
            raise InputError(bad.at(place, str(key))) from None
    values = {str(key): copy(v) if isinstance(v, dict) else v for key, v in item.items()}
    return Row(values, place)


def _with_ids(loaded: CaseSet, problems: list[Problem]) -> CaseSet:
    problems += _assign_ids(loaded)
    if conversations := [case for case in loaded.cases if case.turns]:
        problems += [problem for each in conversations for problem in conversation_problems(each)]
        loaded.cases = [t for c in loaded.cases for t in (turns_of(c) if c.turns else [c])]
        problems = problems or _assign_ids(loaded)  # Another case may have a turn's id.
    if problems:
        raise InputError(*problems)
    loaded.warnings += lookalike_tags(loaded.cases)
    return loaded


def derived_id(case: Case) -> str:
    """The id of a case that has none: it changes only when what the system is asked does."""
    question = asked(case, " ".join(case.query.split()))
    return "q-" + fingerprint((*question, *map(derived_id, case.turns)), size=6)


def build_case(values: dict[str, Any], others: dict[str, Any], place: Place) -> Case:
    values.setdefault("query", "")
    answers = values.pop("expected_answer", None)
    case = Case(**values, place=place)
    if answers:
        case.expected_answer = answers[0]
        case.accepted_answers = answers[1:] + case.accepted_answers
    if others:
        case.meta = others | case.meta
    return case


def _missing_queries(file: DataFile, cases: list[Case]) -> list[Problem]:
    lacking = [case for case in cases if not (case.query or case.turns)]
    columns = file.columns
    if not lacking:
        return []
    if "turns" in columns.values() and not all(
        case.id and case.expected_evidence_ids for case in lacking
    ):
        message = "there is no question, and no list of turns"
        fix = 'Write the question, or a conversation as "turns": [{"query": "..."}, ...].'
        return [Problem(case.place, "query", message, fix) for case in lacking]
    if "query" in columns.values():
        column = next(name for name, target in columns.items() if target == "query")
        fix = "Write the question, or remove the row."
        return [Problem(case.place, column, "missing or empty", fix) for case in lacking]
    misspelt = next((name for name in columns if names.near_miss(name) == "query"), None)
    # Like TREC qrels, a file may give only ids and what is expected, and be matched by id.
    expects = any(target not in ("id", "meta", "tags", "") for target in columns.values())
    if expects and not misspelt and all(case.id for case in lacking):
        if set(columns.values()) != {"id", "expected_evidence_ids"}:
            message = "no column holds the question, so the cases can only be replayed, by id"
            fix = "If one does, name it with `columns: {query: YOUR COLUMN}`."
            fix = advice_for_query(file) or fix
            file.warnings.append(Problem(Place(file.name), "query", message, fix))
        return []
    message = f"no column holds the question (found: {one_line(', '.join(columns), 200) or 'none'})"
    fix = f"Name one `query`, or add `columns: {{query: {misspelt or 'COLUMN'}}}` to the config."
    return [Problem(lacking[0].place, "query", message, advice_for_query(file) or fix)]


def _assign_ids(loaded: CaseSet) -> list[Problem]:
    problems = []
    first: dict[str, Case] = {}
    for case in loaded.cases:
        if case.id and (other := first.setdefault(case.id, case)) is not case:
            message = f"duplicate id {case.id!r}, first used at {other.place}"
            problems.append(Problem(case.place, "id", message, "Give each case its own id."))
    repeats: Counter[str] = Counter()
    for case in loaded.cases:
        if case.id:
            continue
        case.id = base = derived_id(case)
        while case.id in first:
            repeats[base] += 1
            case.id = f"{base}-{repeats[base] + 1}"
        if case.id != base:
            message = f"repeats the question at {first[base].place}, so its id is {case.id}"
            fix = "Remove it, or give both an id."
            loaded.warnings.append(Problem(case.place, "query", message, fix))
        first[case.id] = case
    return problems
