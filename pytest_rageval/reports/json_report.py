"""The JSON report."""

from dataclasses import asdict
from typing import Any

from pytest_rageval.engine.outcome import Outcome, overall_status, run_header
from pytest_rageval.files.jsondata import dumps
from pytest_rageval.gate.base import GateResult
from pytest_rageval.gate.pairing import Comparison
from pytest_rageval.model import JUDGE_COSTS, Result
from pytest_rageval.reports import describe
from pytest_rageval.store.rows import rows_of
from pytest_rageval.store.runs import RUN_VERSION

REPORT_VERSION = 1


def render(outcomes: list[Outcome]) -> bytearray:
    """Write the report. With several configs, each gate and case names its `config`."""
    several = len(outcomes) > 1

    def of(outcome: Outcome) -> dict[str, str]:
        return {"config": outcome.config.source.shown} if several else {}

    report = {
        "version": REPORT_VERSION,
        "status": overall_status(outcomes),
        "complete": not any(outcome.incomplete for outcome in outcomes),
        "incomplete": [reason for outcome in outcomes for reason in outcome.incomplete],
        "advice": " ".join(outcome.advice for outcome in outcomes).strip(),
        "gates": [_gate(o, result) | of(o) for o in outcomes for result in o.gates],
        "judge": _judge(outcomes),
        "runs": [_run(outcome) for outcome in outcomes],
    }
    if outcomes[0].run.shard:
        report["shard"] = _shard(outcomes)
    # Case by case, so that 100,000 of them are never all held as dicts.
    text = bytearray(dumps(report)[:-1] + b',"cases":[')
    for outcome in outcomes:
        for result in outcome.run.results:
            text += b"\n" if text.endswith(b"[") else b",\n"
            text += dumps(_case(result) | of(outcome))
    text += b"]}\n"
    return text


def _shard(outcomes: list[Outcome]) -> dict[str, list[dict[str, Any]]]:
    """Give each config's run as it would be kept, for `rageval merge` to read."""
    return {
        outcome.config.source.shown: [
            {"format": "rageval-run", "version": RUN_VERSION, **run_header(outcome)},
            *rows_of(outcome.run),
        ]
        for outcome in outcomes
    }


def _gate(outcome: Outcome, result: GateResult) -> dict[str, Any]:
    gate = result.gate
    data = {
        "id": gate.id,
        "metric": gate.metric.name,
        "tag": gate.rules.tag,
        "status": result.status,
        "value": result.value,
        **_comparison(result.comparison or Comparison(gate.metric, "")),
        "scored": result.scored,
        "not_applicable": result.cases - result.applicable,
        "unanswered": result.unanswered,
        "errors": result.errors,
        "limits": gate.rules.limits,
        "reasons": [finding.message for finding in result.findings],
        "notes": describe.gate_notes(outcome, result),
        "baseline_is_new": result.baseline_is_new,
    }
    return data | ({"since_ref": _comparison(result.since_ref)} if result.since_ref else {})


def _comparison(paired: Comparison) -> dict[str, Any]:
    listings = ("won", "lost", "added", "edited", "removed", "untagged", "stale", "outdated")
    return {
        "baseline": paired.before,
        "delta": paired.delta,
        "interval": paired.interval,
        "paired": len(paired.pairs),
        **{name: getattr(paired, name) for name in listings},
    }


def _case(result: Result) -> dict[str, Any]:
    scores = result.scores.items()
    data = {
        "id": result.case.id,
        "query": result.case.query,
        "tags": result.case.tags,
        "scores": {name: score.value for name, score in scores if score.value is not None},
        "errors": {name: score.error for name, score in scores if score.error},
        "refused": result.refused,
        "diagnosis": result.diagnosis,
    }
    if result.case.conversation:
        data["conversation"] = result.case.conversation
    if result.error:
        data["errors"] = {"system": result.error}
    if claims := {name: score.claims for name, score in scores if score.claims}:
        data["claims"] = claims
    if notes := {name: score.note for name, score in scores if score.note}:
        data["notes"] = notes
    return data


def _judge(outcomes: list[Outcome]) -> dict[str, Any]:
    judges = [asdict(outcome.run.judge) for outcome in outcomes if outcome.run.judge]
    costs = {name: sum(judge[name] for judge in judges) for name in JUDGE_COSTS}
    return (judges[0] if len(judges) == 1 else {}) | costs


def _run(outcome: Outcome) -> dict[str, Any]:
    return {
        "config": outcome.config.source.shown,
        "id": outcome.run.id,
        "commit": outcome.run.commit,
        "system": outcome.run.system,
        "judge": outcome.run.judge,
        "calibration": outcome.calibration or None,
        "weak_tags": [tag for tag, _, _ in outcome.weak_tags],
        "first_wrong_turns": outcome.first_wrong_turns,
        "new_failures": outcome.new_failures,
        "versions_changed": outcome.versions_changed,
        "limits_changed": outcome.limits_changed,
        "accepted": outcome.accepted,
        "upgrade": outcome.upgrade,
        "warnings": outcome.warnings,
    }
