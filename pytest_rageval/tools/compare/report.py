"""Show a comparison as a table for the terminal, and as JSON."""

from typing import Any

from pytest_rageval.files.jsondata import dumps
from pytest_rageval.reports import describe
from pytest_rageval.reports.tables import table
from pytest_rageval.text.counting import number
from pytest_rageval.text.normalize import one_line
from pytest_rageval.tools.compare import wording
from pytest_rageval.tools.compare.decision import Decision, Difference
from pytest_rageval.tools.compare.spending import Spending
from pytest_rageval.tools.compare.tables import ScoreTable

REPORT_VERSION = 1
_HEADINGS = (
    *("metric", "variant", "value", "95% interval", "change", "95% interval"),
    *("won/lost", "p", "forfeits", "result"),
)


def lines(decision: Decision) -> list[str]:
    rows = [
        _cells(scores, name, differences.get(name), is_first=name == decision.first)
        for scores, differences in decision.shown
        for name in decision.variants
    ]
    for index, (name, seconds) in enumerate(decision.latencies.items()):
        median, slow = map(wording.duration, seconds)
        title = "" if index else "latency p50"
        rows.append([title, name, median, f"p95 {slow}", "", "", "", "", "-", ""])
    texts = ["", wording.method(decision), *wording.notes(decision), "", wording.verdict(decision)]
    return [*table([_HEADINGS, *rows]), *(one_line(text, 600) for text in texts)]


def as_json(decision: Decision) -> bytes:
    holdout, frontier = decision.holdout, decision.frontier
    report = {
        "version": REPORT_VERSION,
        "measured": decision.is_measured,
        "verdict": wording.verdict(decision),
        "winner": None if holdout and holdout.gain <= 0 else decision.winner,
        "level_with": decision.level_with,
        "holdout": holdout
        and _difference_json(holdout) | {"result": wording.holdout_check(holdout)},
        "metrics": {
            scores.criterion.id: _by_variant(scores, decision.differences[scores.criterion.id])
            for scores in decision.tables
        },
        "spending": {
            each.table.criterion.id: _spending_json(decision, each) for each in decision.spending
        },
        "frontier": frontier
        and {
            "quality": frontier.quality.id,
            "cost": frontier.cost.id,
            "unbeaten": frontier.unbeaten,
        },
        "tags": [{"tag": tag, **_difference_json(found)} for tag, found in decision.tags],
        "latency": {
            name: {"p50": p50, "p95": p95} for name, (p50, p95) in decision.latencies.items()
        },
        "notes": list(wording.notes(decision)),
    }
    return dumps(report) + b"\n"


def _cells(scores: ScoreTable, name: str, found: Difference | None, *, is_first: bool) -> list[str]:
    title = f"{scores.criterion.id} ({len(scores.cases):,})" if is_first else ""
    if name not in scores.values:
        return [title, name, "-", "-", "", "", "", "", "-", wording.UNMEASURED]
    bounds = scores.interval(name)
    forfeits = str(len(scores.forfeits[name]) or "-")
    cells = [
        title,
        name,
        number(scores.value(name)),
        " to ".join(map(number, bounds)) if bounds else "-",
    ]
    if not found or not scores.cases:
        return [*cells, "", "", "", "", forfeits, ""]
    paired = found.paired
    change = [number(paired.delta, signed=True), describe.interval(paired)]
    test = [describe.won_lost(paired), wording.p_value(found.p)]
    return [*cells, *change, *test, forfeits, found.result]


def _spending_json(decision: Decision, spending: Spending) -> dict[str, Any]:
    scores = spending.table
    found = _by_variant(scores, decision.spending_differences[scores.criterion.id])
    found |= {name: {"value": None, "unmeasured": why} for name, why in spending.unmeasured.items()}
    return {name: found[name] for name in decision.variants}


def _by_variant(scores: ScoreTable, differences: dict[str, Difference]) -> dict[str, Any]:
    return {name: _variant_json(scores, name, differences.get(name)) for name in scores.values}


def _variant_json(scores: ScoreTable, name: str, found: Difference | None) -> dict[str, Any]:
    return {
        "value": scores.value(name),
        "interval": scores.interval(name),
        "cases": len(scores.cases),
        "forfeits": scores.forfeits[name],
        "difference": found and _difference_json(found),
    }


def _difference_json(found: Difference) -> dict[str, Any]:
    return {
        "variant": found.variant,
        "against": found.against,
        "delta": found.paired.delta,
        "interval": found.paired.interval,
        "won": found.paired.won,
        "lost": found.paired.lost,
        "p": found.p,
        "result": found.result,
    }
