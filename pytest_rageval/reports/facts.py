"""Wordings and figures that several reports share. They give plain text; each report escapes it."""

import shlex
from collections import Counter
from collections.abc import Sequence

from pytest_rageval.config.schema import DEFAULT_NAME
from pytest_rageval.gate.pairing import Comparison
from pytest_rageval.gate.result import GateResult, Outcome
from pytest_rageval.gate.statistics import summarize
from pytest_rageval.metrics.base import Metric
from pytest_rageval.model import JudgeRecord, Result
from pytest_rageval.text.counting import listed, number, plural

SYNTHETIC = "synthetic"


def limits(result: GateResult) -> str:
    written = result.gate.rules.limits.items()
    text = ", ".join(
        f"{rule} {v}" if isinstance(v, str) else f"{rule} {v:g}" for rule, v in written
    )
    return text or "reported only"


def interval(paired: Comparison | None) -> str:
    if paired is None or paired.interval is None:
        return "-"
    return " to ".join(number(bound, signed=True) for bound in paired.interval)


def movement(paired: Comparison) -> str:
    """Such as `0.900 → 0.810 (-0.090, 95% interval -0.140 to -0.040; 1 won, 10 lost of 100)`."""
    within = f", 95% interval {interval(paired)}" if paired.interval else ""
    return (
        f"{number(paired.before)} → {number(paired.after)} ({number(paired.delta, signed=True)}"
        f"{within}; {len(paired.won)} won, {len(paired.lost)} lost of {paired.matched})"
    )


def counts(result: GateResult) -> str:
    """How many cases were scored, and what became of the others."""
    parts = {
        "scored": result.scored,
        "n/a": result.cases - result.applicable,
        "unanswered": result.unanswered,
        "errors": result.errors,
    }
    return ", ".join(f"{count:,} {what}" for what, count in parts.items() if count) or "-"


def mean_of(metric: Metric, results: Sequence[Result]) -> float | None:
    scores = (result.scores.get(metric.name) for result in results)
    values = [score.value for score in scores if score and score.value is not None]
    return summarize(values, metric.percentile) if values else None


def synthetic_split(outcome: Outcome, result: GateResult) -> tuple[float | None, float | None]:
    """The gate's value on real and on generated cases; the latter are easier."""
    gate = result.gate
    covered = [r for r in outcome.run.results if gate.covers(r.case)] if result.scored else []
    generated = [r for r in covered if SYNTHETIC in r.case.tags]
    if not generated:
        return result.value, None
    real = [r for r in covered if SYNTHETIC not in r.case.tags]
    return mean_of(gate.metric, real), mean_of(gate.metric, generated)


def gate_notes(outcome: Outcome, result: GateResult) -> list[str]:
    """What is worth knowing about a gate beside its findings."""
    notes, paired = list(result.notes), result.comparison
    if result.baseline_is_new:
        notes.append("new: the other baseline has nothing for it, so the working tree's is used")
    if result.since_ref:
        notes.append(f"since {result.since_ref.origin}: {movement(result.since_ref)}")
        if result.since_ref.unpaired:
            notes.append(f"no longer compared with it: {listed(result.since_ref.unpaired)}")
    if paired and paired.stale:
        notes.append(
            f"{plural(len(paired.stale), 'baseline score')} stale, from responses that a later "
            f"update replaced ({listed(paired.stale, 3)}); update with this gate selected"
        )
    real, generated = synthetic_split(outcome, result)
    if generated is not None:
        notes.append(f"{number(real)} on real cases, {number(generated)} on {SYNTHETIC} ones")
    return notes


def case_changes(outcome: Outcome) -> dict[str, list[str]]:
    """The cases left out of the pairing, by what happened to them."""
    compared = [result.comparison for result in outcome.gates if result.comparison]
    changes = {
        what: sorted({case_id for paired in compared for case_id in getattr(paired, what)})
        for what in ("added", "edited", "removed", "untagged")
    }
    return {what: ids for what, ids in changes.items() if ids}


def causes(outcome: Outcome) -> list[tuple[str, int]]:
    counted = Counter(result.diagnosis for result in outcome.run.results)
    return sorted(counted.items(), key=lambda item: (-item[1], item[0]))


def judge_line(judge: JudgeRecord) -> str:
    cost = [plural(judge.requests, "call"), f"{judge.cache_hits:,} cached"]
    if tokens := judge.prompt_tokens + judge.completion_tokens:
        cost.append(plural(tokens, "token"))
    if judge.requests:
        cost.append(f"{judge.seconds:.1f} s")
    model = (judge.model or "unknown model") + ("" if judge.verified else ", not verified")
    return f"{judge.name} ({judge.kind}: {model}): {', '.join(cost)}"


def run_notes(outcome: Outcome) -> list[tuple[str, str]]:
    """What every report says of the run as a whole, as (label, text)."""
    notes = [("advice", outcome.advice)] if outcome.advice else []
    if outcome.run.results:
        notes.append(
            ("causes", ", ".join(f"{count:,} {cause}" for cause, count in causes(outcome)))
        )
    if outcome.weak_tags:
        tags = (f"{tag} ({bad} of {total})" for tag, bad, total in outcome.weak_tags)
        notes.append(("loss is concentrated in", ", ".join(tags)))
    if outcome.new_failures:
        notes.append(("new since the last run", listed(outcome.new_failures, 10)))
    origins = dict.fromkeys(g.comparison.origin for g in outcome.gates if g.comparison)
    notes += [("baseline", origin) for origin in origins]
    notes += [(f"{what}, not paired", listed(ids)) for what, ids in case_changes(outcome).items()]
    notes += [("version changed", change) for change in outcome.versions_changed]
    notes += [("limit changed", change) for change in outcome.limits_changed]
    if judge := outcome.run.judge:
        notes += [("judge", text) for text in (judge_line(judge), *judge.notes)]
    notes += [("calibration", outcome.calibration)] if outcome.calibration else []
    notes += [("incomplete", reason) for reason in outcome.incomplete]
    return notes + [("warning", warning) for warning in outcome.warnings]


def explain_command(config_file: str, case_id: str) -> str:
    config = "" if config_file == DEFAULT_NAME else f" --config {shlex.quote(config_file)}"
    return f"rageval explain {shlex.quote(case_id)}{config}"
