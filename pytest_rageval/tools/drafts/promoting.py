"""Draft cases from what people really asked: logged questions, or the worst cases of a run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_rageval.config.load import Config, load_config
from pytest_rageval.datasets.cells import CASE_PARSERS
from pytest_rageval.datasets.columns import Columns
from pytest_rageval.datasets.load import derived_id
from pytest_rageval.datasets.names import ASKED_FIELDS
from pytest_rageval.datasets.options import ReadOptions, setting_for
from pytest_rageval.datasets.responses import RESPONSE_PARSERS
from pytest_rageval.datasets.spans.reading import read_files
from pytest_rageval.errors import InputError, Problem, usage_error
from pytest_rageval.files.decode import read_lines
from pytest_rageval.files.paths import expand, shown
from pytest_rageval.gate.advice import is_failing
from pytest_rageval.gate.statistics import summarize
from pytest_rageval.metrics.base import as_played
from pytest_rageval.metrics.registry import find_metric
from pytest_rageval.model import SYNTHETIC, Case, Place, Response, Result
from pytest_rageval.store.runs import find_run, read_run
from pytest_rageval.text.counting import plural
from pytest_rageval.text.normalize import squash
from pytest_rageval.tools.drafts import say_lines
from pytest_rageval.tools.drafts.drafts_file import DraftsFile
from pytest_rageval.tools.drafts.similarity import QuestionIndex

PROMOTED = "promoted"
# What the system said is kept in `meta`, which no metric reads, for the review to look at.
LOGGED_ANSWER = "logged_answer"
_PARSERS = {name: CASE_PARSERS[name] for name in ASKED_FIELDS - {"id"}}
_PARSERS |= {name: RESPONSE_PARSERS[name] for name in ("answer", "session")}


def promote(
    config_path: Path, logs: Sequence[Path], run: str | None, count: int, to: Path | None
) -> None:
    """Add up to `count` drafts from a run, or else from logs."""
    if bool(logs) == bool(run):
        raise usage_error("give either log files or --run", "For example: logs/traces.jsonl")
    config = load_config(config_path)
    drafts = DraftsFile(config, to)
    cases = _worst_cases(config, run) if run else _logged_questions(config, logs)
    for case in cases:
        # A log names real people. A draft is asked as one only if the config knows them.
        if case.as_user in config.users:
            case.user_rights = None
        elif not case.user_rights:
            case.as_user = None
    groups = list(_groups(cases))
    # A case is also known by its id, which stays the same when a review rewords the question.
    new = [group for group in groups if not any(map(drafts.is_known, group))]
    if not run:
        new.sort(key=len, reverse=True)
    for group in new[:count]:
        usual = Counter(case.query for case in group).most_common(1)[0][0]
        draft = next(case for case in reversed(group) if case.query == usual)
        draft.tags = [PROMOTED, *draft.tags]
        draft.meta |= {"times_asked": len(group)} if len(group) > 1 else {}
        drafts.add(draft)
    drafts.save()
    others = {
        "repeated": len(cases) - len(groups),
        "already among the cases": len(groups) - len(new),
        "left for another run, or a higher --count": len(new[count:]),
    }
    told = [f"{number:,} {why}" for why, number in others.items() if number]
    say_lines([f"{', '.join([plural(len(cases), 'question'), *told])}.", *drafts.summary()])


def _logged_questions(config: Config, logs: Sequence[Path]) -> list[Case]:
    """Make a case of each line or row that has a question."""
    cases: list[Case] = []
    problems = []
    paths, columns = expand(logs), Columns(ReadOptions.of(config), "replay")
    tables = [path for path in paths if path.suffix.lower() != ".txt"]
    # All at once, since one trace may be spread over several exports.
    read = dict(zip(tables, read_files(tables, lambda _: columns, _PARSERS, _case), strict=True))
    for path in paths:
        if path not in read:
            encoding = setting_for(path, config.settings.encoding)
            lines = (line.strip() for line in read_lines(path, encoding))
            found = [Case(line) for line in lines if line]
        else:
            rows, file = read[path]
            problems += file.problems
            found = [case for case in rows if case.query]
            if file.spans:
                say_lines(f"warning: {warning}" for warning in file.warnings)
        if not found and not problems and not (path in read and file.spans):
            fix = "Name its column with `columns: {query: YOUR COLUMN}`, or give a .txt file."
            problems.append(Problem(Place(shown(path)), "query", "no question was found", fix))
        cases += found
    if problems:
        raise InputError(*problems)
    _add_histories(cases)
    return cases


def _add_histories(cases: list[Case]) -> None:
    """A follow-up means little alone, so it gets what was said before it in its session."""
    said: dict[str, list[dict[str, str]]] = {}
    for case in (case for case in cases if case.conversation):
        earlier, case.conversation = said.setdefault(case.conversation, []), ""
        case.history = case.history or earlier.copy()
        earlier.append({"role": "user", "content": case.query})
        earlier.append({"role": "assistant", "content": case.meta.get(LOGGED_ANSWER, "")})


def _worst_cases(config: Config, name: str) -> list[Case]:
    """Return a run's cases that lost points, worst first. A config's name means its last run."""
    if Path(name).suffix.lower() in (".yaml", ".yml"):
        config, name = load_config(Path(name)), "last"
    results = [r for r in read_run(find_run(config, name)).results if r.case.query]
    ranked = sorted(((_shortfall(config, r), r) for r in results), key=lambda item: -item[0])
    return [_from_result(result) for lost, result in ranked if lost or is_failing(result)]


def _groups(cases: Sequence[Case]) -> Iterator[list[Case]]:
    """Group the cases that ask the same question, in the order of each group's first case."""
    questions = QuestionIndex()
    by_id: dict[str, list[Case]] = {}
    for case in cases:
        case.id = derived_id(case)
        if case.id not in by_id:
            if twin := questions.find(case):
                by_id[case.id] = by_id[twin.id]
            else:
                questions.add(case)
                by_id[case.id] = []
        by_id[case.id].append(case)
    return (group for case_id, group in by_id.items() if group[0].id == case_id)


def _case(values: dict[str, Any], others: dict[str, Any], place: Place) -> Case:
    answer = values.pop("answer", None)
    values["conversation"] = values.pop("session", None) or ""
    return Case(values.pop("query", ""), **values, meta={LOGGED_ANSWER: answer} if answer else {})


def _from_result(result: Result) -> Case:
    answer = result.response.answer if result.response else None
    # Tags such as P0 or holdout describe the set that the case came from.
    tags = [tag for tag in result.case.tags if tag == SYNTHETIC]
    # A turn becomes a case of its own, with the history that it had.
    case = as_played(result.case, result.response or Response())
    case = replace(case, tags=tags, conversation="", earlier_turns=())
    case.meta = {"diagnosis": result.diagnosis} | ({LOGGED_ANSWER: answer} if answer else {})
    if answer and squash(answer) == squash(case.expected_answer or ""):
        case.expected_answer = None  # a log that was read as cases expects what it recorded
    return case


def _shortfall(config: Config, result: Result) -> float:
    """Measure how far the case's scores are from the best possible, from 0 to 1."""
    gaps = []
    for name, score in result.scores.items():
        metric = config.own_metrics.get(name) or find_metric(name)
        if score.unanswered:
            gaps.append(1.0)
        elif metric and metric.worst is not None and score.value is not None:
            gaps.append(1 - abs(score.value - metric.worst))
    return summarize(gaps) if gaps else 0.0
