"""Scoring from a test, a script or a notebook: `score`, `assert_rag` and `evaluate`.

They use the same engine and cache as `pytest --rag-gate`, and a model is loaded once a process.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from pytest_rageval.arguments import Arguments, CaseLike, JudgeLike, PathLike
from pytest_rageval.engine.judging import judging
from pytest_rageval.engine.outcome import Outcome
from pytest_rageval.engine.project import Project
from pytest_rageval.engine.respond import result_of
from pytest_rageval.engine.runner import run_gates
from pytest_rageval.engine.score import score_results
from pytest_rageval.errors import InputError, JudgeError, NotMeasured
from pytest_rageval.files.paths import shown
from pytest_rageval.files.secrets import known_secrets
from pytest_rageval.metrics.base import Metric
from pytest_rageval.model import Place, Response, Result, has_answer
from pytest_rageval.progress import Progress
from pytest_rageval.reports.failure import failure_text
from pytest_rageval.reports.python import Evaluation, Scores, as_baseline
from pytest_rageval.systems.base import System
from pytest_rageval.systems.secrets import redact, secret_warnings
from pytest_rageval.text.normalize import printable

P = ParamSpec("P")
T = TypeVar("T")

# The project of the test that `pytest --rag-gate` is running, if it is running one.
_gated: Project | None = None


def _raises_at_the_caller(function: Callable[P, T]) -> Callable[P, T]:
    """Leave our frames out of the tracebacks of the errors that users are meant to read."""

    @wraps(function)
    def wrapper(*positional: P.args, **keywords: P.kwargs) -> T:
        __tracebackhide__ = True
        try:
            return function(*positional, **keywords)
        except (_Failed, NotMeasured, InputError) as error:
            bare = AssertionError(str(error)) if isinstance(error, _Failed) else error
        raise bare.with_traceback(None)

    return wrapper


class _Failed(Exception):
    """Becomes a plain AssertionError, whereas one from a fault of ours keeps its traceback."""


@_raises_at_the_caller
def score(
    case: CaseLike,
    response: object,
    metrics: str | Iterable[str],
    *,
    judge: JudgeLike = None,
    config: PathLike | None = None,
) -> Scores:
    """Score one response on some metrics.

    Args:
        case: A `Case`, a mapping with a case's fields, or just the query.
        response: Anything that a Python system may return, such as
            `{"answer": ..., "contexts": [...]}`, a `Response` or a list of passages.
        metrics: Names such as "faithfulness" or "recall@5", or of the config's own `metrics`.
        judge: "local" for the embedded judge, the name of one of the config's `judges`, or a
            mapping of a judge's settings. By default it is the config's, or else "local".
        config: The file that gives the judges, the cache and your own metrics. By default it is
            the thresholds.yaml in the current folder or above it. There need not be one.

    Returns:
        A dict from each name to its `Score`, whose `value` is always a number.

    Raises:
        NotMeasured: A metric doesn't apply to the case, or could not be scored.
        InputError: An argument or the config is wrong.

    Example:
        >>> case = {"query": "How long is leave?", "expected_answer": "15 days"}
        >>> score(case, "Leave is 15 days.", ["answer_match"])["answer_match"].value
        1.0
    """
    arguments = Arguments(_caller(), config, judge, _gated)
    wanted = arguments.metrics(metrics, "metrics")
    _skip_if_left_out(arguments, wanted.values())
    case, given = arguments.use_one_case(case, response)
    _require_what_is_read(arguments, given, wanted)
    result, chosen = (
        result_of(case, redact([given], [case], known_secrets())),
        list(wanted.values()),
    )
    try:
        with judging(
            arguments.config, arguments.options.judge, chosen, Progress(brief=True)
        ) as session:
            score_results([result], chosen, session)
    except JudgeError as error:
        raise NotMeasured(printable(f"the judge can't be used: {error}")) from None
    arguments.warn(secret_warnings([result]))
    arguments.warn(session.record.notes if session else ())
    reasons = [f"{name}: {why}" for name, m in wanted.items() if (why := _why_no_value(result, m))]
    if reasons:
        raise NotMeasured(printable("\n".join(reasons)))
    scores: dict[str, Any] = {name: result.scores[m.name] for name, m in wanted.items()}
    return Scores(scores)


@_raises_at_the_caller
def assert_rag(
    case: CaseLike,
    response: object,
    limits: Mapping[str, float],
    *,
    judge: JudgeLike = None,
    config: PathLike | None = None,
) -> None:
    """Assert that one response keeps some limits.

    Args:
        case, response, judge, config: As for `score`.
        limits: For each metric its floor, or its ceiling if a lower value is better.

    Raises:
        AssertionError: A limit is missed, or a question that has an answer was refused. The
            message is that of a failed gate: what was expected, what came back, and the cause.
        NotMeasured: No limit is missed, but a metric doesn't apply or could not be scored.
        InputError: An argument or the config is wrong.

    Example:
        >>> case = {"query": "How long is leave?", "must_not_contain": ["10 days"]}
        >>> assert_rag(case, "Leave is 15 days.", {"forbidden_text": 0})
    """
    arguments = Arguments(_caller(), config, judge, _gated)
    if not isinstance(limits, Mapping):
        raise arguments.error("limits", "is not a mapping", 'Write it like {"faithfulness": 0.8}.')
    metrics = arguments.metrics(limits, "limits")
    try:
        arguments.use_gates(
            {"metric": name, "min" if metric.higher_is_better else "max": limits[name]}
            for name, metric in metrics.items()
        )
    except InputError as error:
        raise InputError(
            *(replace(problem, field="limits") for problem in error.problems)
        ) from None
    _, given = arguments.use_one_case(case, response)
    _require_what_is_read(arguments, given, metrics)
    arguments.system = System(lambda _: given, recorded=True)
    outcome, failures = _run(arguments, arguments.project(), Progress(brief=True))
    arguments.warn(secret_warnings(outcome.run.results))
    arguments.warn(outcome.run.judge.notes if outcome.run.judge else ())
    if failures:
        raise (_Failed if outcome.status == "failed" else NotMeasured)("\n\n".join(failures))
    _skip_if_left_out(arguments, metrics.values())


@_raises_at_the_caller
def evaluate(
    cases: Iterable[Any] | PathLike | None = None,
    system: Callable[..., Any] | Mapping[str, Any] | str | None = None,
    gates: Iterable[Any] | None = None,
    *,
    judge: JudgeLike = None,
    baseline: PathLike | Evaluation | None = None,
    update_baseline: bool = False,
    config: PathLike | None = None,
) -> Evaluation:
    """Ask a system every case, score its responses and check the gates.

    Whatever is left out comes from the config, so `evaluate(config="thresholds.yaml")` gives the
    verdict that `pytest --rag-gate` would. A failed gate raises nothing: look at the result.

    Args:
        cases: A list of cases as `score` takes them, a DataFrame, or the path of a file of cases.
        system: A sync or async function of the query, the name of one of the config's `systems`,
            or a mapping as in `system:`, such as `{"replay": "traces.jsonl"}`.
        gates: Each is a metric's name, to be only reported, or a mapping as in `gates:`, such as
            `{"metric": "recall@5", "min": 0.8}`.
        baseline: What rules such as `max_drop` compare with: a baseline's path, "git:REF", or an
            earlier result. The config's is used only with the config's cases.
        update_baseline: If the run passes, write it to the baseline's file.
        judge, config: As for `score`.

    Returns:
        The result, with its `status`, its `gates` and its `rows()`. A notebook shows it as a table.

    Raises:
        InputError: An argument, the config or a file is wrong.

    Example:
        >>> cases = [{"query": "How long is leave?", "expected_evidence_ids": ["leave"]}]
        >>> evaluate(cases, lambda query: [{"id": "leave"}], [{"metric": "mrr@5", "min": 1}]).status
        'passed'
    """
    arguments = Arguments(_caller(), config, judge, _gated)
    if cases is not None:
        arguments.use_cases(cases)
    if system is not None:
        arguments.use_system(system)
    if gates is not None:
        arguments.use_gates(gates)
    if baseline is not None:
        earlier = as_baseline(baseline) if isinstance(baseline, Evaluation) else baseline
        arguments.use_baseline(earlier, must_exist=not update_baseline)
    outcome, failures = _run(arguments, arguments.project(update=update_baseline), Progress())
    if not failures:
        _skip_if_left_out(arguments, (gate.metric for gate in arguments.config.gates))
    return Evaluation(outcome, failures)


@contextmanager
def in_gated_run(project: Project | None) -> Iterator[None]:
    """For the plugin: while a test runs, calls use this project's config, judge and system."""
    global _gated
    before, _gated = _gated, project
    try:
        yield
    finally:
        _gated = before


def _run(arguments: Arguments, project: Project, progress: Progress) -> tuple[Outcome, list[str]]:
    """Run the gates. Returns the outcome, and the text of each gate that didn't pass."""
    outcome = run_gates(project, progress, arguments.system)
    return outcome, [failure_text(g, project, outcome.run) for g in outcome.gates if g.is_red]


def _require_what_is_read(
    arguments: Arguments, response: Response, metrics: dict[str, Metric]
) -> None:
    """Leaving the answer or the passages out must not score as saying or finding nothing wrong."""
    for name, metric in metrics.items():
        if metric.is_cost or arguments.options.why_skipped(metric):
            continue
        if metric.needs_answer and not has_answer(response):
            raise NotMeasured(f"{name}: the response has no `answer`")
        if not (metric.needs_answer or metric.higher_is_better or arguments.gave_passages):
            raise NotMeasured(f"{name}: the response has no `contexts`")


def _why_no_value(result: Result, metric: Metric) -> str:
    made = result.scores.get(metric.name)
    if made is None:
        return f"it doesn't apply to this case, only to {metric.applies_to}"
    if made.value is None:
        return made.error or "the answer is a refusal or empty, so there is nothing to score"
    return ""


def _skip_if_left_out(arguments: Arguments, metrics: Iterable[Metric]) -> None:
    """Under `--rag-no-judge`, a test that needs the judge is skipped, as a gate would be."""
    for metric in metrics:
        if why := arguments.options.why_skipped(metric):
            from unittest import SkipTest

            raise SkipTest(f"{metric.name}: {why}")


def _caller() -> Place:
    """The line of the user's code that called us."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__") == __name__:
        frame = frame.f_back
    path = Path(frame.f_code.co_filename)
    # A notebook's cell has a made-up file, whose name would tell nobody anything.
    is_real = "__file__" in frame.f_globals and path.is_file()
    return Place(shown(path), frame.f_lineno) if is_real else Place("this call")
