"""The CSV export: one row a case, for a spreadsheet."""

from collections.abc import Iterator

from pytest_rageval.datasets.spreadsheet import MAX_CELL, csv_line
from pytest_rageval.engine.outcome import Outcome
from pytest_rageval.metrics.evidence import passage_name
from pytest_rageval.model import Response
from pytest_rageval.reports import describe
from pytest_rageval.reports.case_view import CaseViewer

_ABOUT = ("id", "query", "tags", "diagnosis")
_TEXTS = (
    "expected_answer",
    "answer",
    "baseline_answer",
    "refused",
    "retrieved",
    "unsupported_claims",
    "errors",
)
_CUT = " [cut]"


def render(outcomes: list[Outcome]) -> str:
    metrics = [metric.name for metric in describe.scored_metrics(*outcomes)]
    config = ["config"] if len(outcomes) > 1 else []
    scores = [column for name in metrics for column in (name, f"{name} baseline")]
    lines = [csv_line([*config, *_ABOUT, *scores, *_TEXTS], ",")]
    for outcome in outcomes:
        named = [outcome.config.source.shown] if config else []
        lines += [csv_line(map(_fitting, named + row), ",") for row in _rows(outcome, metrics)]
    # Without a byte order mark, Excel reads UTF-8 in the machine's own code page.
    return "\ufeff" + "\r\n".join(lines) + "\r\n"


def _rows(outcome: Outcome, metrics: list[str]) -> Iterator[list[object]]:
    viewer = CaseViewer.of(outcome)
    for result in outcome.run.results:
        case, response, scores = result.case, result.response or Response(), result.scores
        row: list[object] = [case.id, case.query, "; ".join(case.tags), result.diagnosis]
        for name in metrics:
            score = scores.get(name)
            before = score and viewer.before(case, name, score)[0]
            row += [score and score.value, before and before.value]
        entry = viewer.entry(case)
        yield [
            *row,
            case.expected_answer,
            describe.answer_text(response),
            entry and entry.get("answer"),
            result.refused,
            "; ".join(map(passage_name, response.contexts)),
            "\n".join(
                f"{name}: {claim.text}"
                for name, claims in describe.distinct_claims(result).items()
                for claim in claims
                if not claim.supported
            ),
            describe.errors_of(result),
        ]


def _fitting(value: object) -> object:
    """Cut a text to fit a cell, or Excel spills it into the next row. An emoji counts as two."""
    if not isinstance(value, str) or len(value) < MAX_CELL // 2:
        return value
    units, room = value.encode("utf-16-le", "replace"), 2 * (MAX_CELL - len(_CUT) - 1)
    return value if len(units) <= room else units[:room].decode("utf-16-le", "ignore") + _CUT
