"""Describe gates, scores and runs in plain text. Each report escapes that text for itself."""

import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from pytest_rageval.config.load import Config
from pytest_rageval.config.schema import DEFAULT_NAME
from pytest_rageval.engine.outcome import Outcome, overall_status
from pytest_rageval.errors import InputError
from pytest_rageval.files.jsondata import dumps
from pytest_rageval.gate.base import UPGRADE_RULE, Finding, GateResult
from pytest_rageval.gate.pairing import Comparison
from pytest_rageval.gate.statistics import EPSILON, summarize_known
from pytest_rageval.metrics.base import Metric
from pytest_rageval.metrics.evidence import passage_name
from pytest_rageval.model import (
    SYNTHETIC,
    Claim,
    JudgeRecord,
    Response,
    Result,
    Run,
    Score,
    Step,
)
from pytest_rageval.text.counting import listed, number, plural
from pytest_rageval.text.normalize import one_line

# The last warnings are shown, since those about the run itself come after those about its files.
WARNINGS_SHOWN = 10
GATE_HEADINGS = ("gate", "status", "baseline", "now", "change", "95% interval", "won/lost", "cases")


def verdict(*outcomes: Outcome) -> str:
    status = overall_status(list(outcomes))
    words = {"error": "could not be measured", "skipped": "no verdict yet"}.get(status, status)
    return f"{words} (incomplete)" if any(outcome.incomplete for outcome in outcomes) else words


def gate_status(result: GateResult) -> str:
    reported_only = result.status == "passed" and not result.gate.rules.has_rule
    return "reported" if reported_only else result.status


def red_first(gates: Sequence[GateResult]) -> list[GateResult]:
    return sorted(gates, key=urgency)


def urgency(result: GateResult) -> int:
    return ("failed", "error", "passed", "reported", "skipped").index(gate_status(result))


def gate_cells(result: GateResult) -> tuple[str, ...]:
    """Make a gate's row of the table that has `GATE_HEADINGS`."""
    paired = result.comparison
    return (
        result.gate.id,
        gate_status(result),
        number(paired.before if paired else None),
        number(result.value),
        number(paired.delta if paired else None, signed=True),
        interval(paired),
        won_lost(paired) if paired and paired.matched else "-",
        counts(result),
    )


def reasons(result: GateResult) -> list[Finding]:
    """List why a gate is red, but for skips and upgrades, which are said once for the run."""
    return [f for f in result.findings if f.status != "skipped" and f.rule != UPGRADE_RULE]


def distinct_claims(result: Result) -> dict[str, tuple[Claim, ...]]:
    """Collect the judged claims by metric, without repeating one under another metric's name."""
    claims = {name: score.claims for name, score in result.scores.items() if score.claims}
    if claims.get("hallucination_rate") == claims.get("faithfulness"):
        claims.pop("hallucination_rate", None)
    said: set[tuple[str, bool, str]] = set()
    for name in filter(is_of_citations, claims):
        claims[name] = tuple(c for c in claims[name] if (c.text, c.supported, c.reason) not in said)
        said |= {(claim.text, claim.supported, claim.reason) for claim in claims[name]}
    return claims


def is_of_citations(metric: str) -> bool:
    return metric.startswith("citation_")


def verdict_on(metric: str, supported: bool) -> str:
    """A wrongly cited statement may well be true, so it is not called unsupported."""
    words = ("miscited", "well cited") if is_of_citations(metric) else ("unsupported", "supported")
    return words[supported]


def score_text(score: Score) -> str:
    if score.value is not None:
        return number(score.value)
    return "unanswered" if score.unanswered else "not scored"


def change(before: float | None, score: Score) -> str:
    now = score_text(score)
    return now if before in (None, score.value) else f"{number(before)} → {now}"


def direction(gain: float) -> str:
    return "worse" if gain < -EPSILON else "better" if gain > EPSILON else ""


def answer_text(response: Response) -> str:
    """Return the answer, followed by any extracted fields."""
    fields = response.fields or ""
    parts = (response.answer, fields if isinstance(fields, str) else dumps(fields).decode())
    return "\n".join(dict.fromkeys(filter(None, parts)))


def errors_of(result: Result) -> str:
    """Say why the system gave no response, or why each missing score could not be made."""
    scores = result.scores.items()
    return result.error or "\n".join(f"{name}: {s.error}" for name, s in scores if s.error)


def step_text(step: Step, most: int = 5) -> str:
    """Describe a step, as in `search "sick leave" found leave#1, leave#2`."""
    parts = [step.tool or "a tool", f'"{step.query}"' if step.query else ""]
    if step.contexts is not None:
        parts += ["found", listed(list(map(passage_name, step.contexts)), most) or "nothing"]
    return " ".join(filter(None, parts))


def usage_parts(response: Response) -> list[str]:
    return [f"{name} {round(count, 8)}" for name, count in response.usage.items()]


def run_line(run: Run) -> str:
    """Identify a run, as in `run 20260301T…, 74 cases, commit 1a2b3c4d`."""
    parts = [
        f"run {run.id}",
        plural(len(run.results), "case"),
        "smoke subset" if run.smoke else "",
        f"tag {listed(run.tags)}" if run.tags else "",
        f"shard {run.shard[0]}/{run.shard[1]}" if run.shard else "",
        f"system {run.system}" if run.system else "",
        f"commit {run.commit[:8]}" if run.commit else "",
    ]
    return ", ".join(filter(None, parts))


def limits(result: GateResult) -> str:
    written = result.gate.rules.limits.items()
    texts = (f"{rule} {v}" if isinstance(v, str) else f"{rule} {v:g}" for rule, v in written)
    return ", ".join(texts) or "reported only"


def interval(paired: Comparison | None) -> str:
    if paired is None or paired.interval is None:
        return "-"
    return " to ".join(number(bound, signed=True) for bound in paired.interval)


def won_lost(paired: Comparison) -> str:
    return f"{len(paired.won)}/{len(paired.lost)}"


def movement(paired: Comparison) -> str:
    """Describe a change: `0.900 → 0.810 (-0.090, 95% interval …; 1 won, 10 lost of 100)`."""
    within = f", 95% interval {interval(paired)}" if paired.interval else ""
    return (
        f"{number(paired.before)} → {number(paired.after)} ({number(paired.delta, signed=True)}"
        f"{within}; {len(paired.won)} won, {len(paired.lost)} lost of {paired.matched})"
    )


def counts(result: GateResult) -> str:
    """Say how many cases were scored, and what became of the others."""
    parts = {
        "scored": result.scored,
        "n/a": result.cases - result.applicable,
        "unanswered": result.unanswered,
        "errors": result.errors,
    }
    return ", ".join(f"{count:,} {what}" for what, count in parts.items() if count) or "-"


def value_of(metric: Metric, results: Sequence[Result]) -> float | None:
    scores = (result.scores.get(metric.name) for result in results)
    return summarize_known((score.value for score in scores if score), metric.percentile)


def gate_notes(outcome: Outcome, result: GateResult) -> list[str]:
    """List what is worth knowing about a gate beside its findings."""
    notes, paired = list(result.notes), result.comparison
    if result.baseline_is_new:
        notes.append("new: the other baseline has nothing for it, so the working tree's is used")
    if result.since_ref:
        if result.since_ref.matched or not result.since_ref.outdated:
            notes.append(f"since {result.since_ref.against}: {movement(result.since_ref)}")
        if result.since_ref.unpaired:
            notes.append(f"no longer compared with it: {listed(result.since_ref.unpaired)}")
    if paired and paired.stale:
        notes.append(
            f"{plural(len(paired.stale), 'baseline score')} stale, from responses that a later "
            f"update replaced ({listed(paired.stale, 3)}); update with this gate selected"
        )
    gate = result.gate
    generated = [r for r in outcome.generated if gate.covers(r.case)] if result.scored else []
    # Generated cases are easier, so their value is given apart.
    if (on_generated := value_of(gate.metric, generated)) is not None:
        covered = [r for r in outcome.run.results if gate.covers(r.case)]
        real = value_of(gate.metric, [r for r in covered if SYNTHETIC not in r.case.tags])
        notes.append(f"{number(real)} on real cases, {number(on_generated)} on {SYNTHETIC} ones")
    return notes


def _unpaired_cases(outcome: Outcome) -> dict[str, list[str]]:
    """Group the cases that were not compared with the baseline by what happened to them."""
    compared = [result.comparison for result in outcome.gates if result.comparison]
    changes = {
        what: sorted({case_id for paired in compared for case_id in getattr(paired, what)})
        for what in ("added", "edited", "removed", "untagged")
    }
    return {what: ids for what, ids in changes.items() if ids}


def causes(outcome: Outcome) -> list[tuple[str, int]]:
    counted = Counter(result.diagnosis for result in outcome.run.results)
    return sorted(counted.items(), key=lambda item: (-item[1], item[0]))


def scored_metrics(*outcomes: Outcome) -> list[Metric]:
    """List the gates' metrics that any case has a score for, in the order of the gates."""
    scored = {name for o in outcomes for result in o.run.results for name in result.scores}
    metrics = {result.gate.metric.name: result.gate.metric for o in outcomes for result in o.gates}
    return [metric for name, metric in metrics.items() if name in scored]


def known_metrics(config: Config, names: Iterable[str]) -> dict[str, Metric]:
    """Look up the gates' metrics and the named ones, skipping any that the config has lost."""
    metrics = {gate.metric.name: gate.metric for gate in config.gates}
    for name in dict.fromkeys(names):
        with suppress(InputError):
            metrics[name] = metrics.get(name) or config.metric(name)
    return metrics


def judge_name(judge: JudgeRecord) -> str:
    model = (judge.model or "unknown model") + ("" if judge.verified else ", not verified")
    return f"{judge.name} ({judge.provider or judge.kind}: {model})"


def judge_line(judge: JudgeRecord) -> str:
    cost = [plural(judge.requests, "call"), f"{judge.cache_hits:,} cached"]
    if tokens := judge.prompt_tokens + judge.completion_tokens:
        cost.append(plural(tokens, "token"))
    if judge.requests:
        cost.append(f"{judge.seconds:.1f} s")
    return f"{judge_name(judge)}: {', '.join(cost)}"


def judge_notes(judge: JudgeRecord | None) -> list[str]:
    """Say which judge was used and what it cost, followed by the judge's own notes."""
    return [judge_line(judge), *judge.notes] if judge else []


def measured_nothing(outcome: Outcome) -> str:
    if outcome.status != "error" or not outcome.checked_nothing:
        return ""
    if all(result.status == "skipped" for result in outcome.gates):
        return "No gate was measured, so this run can't pass."
    return "Every gate that has a rule was skipped, so this run can't pass."


def run_notes(outcome: Outcome) -> list[tuple[str, str]]:
    """List what every report says of the run as a whole, as (label, text)."""
    notes = [("advice", outcome.advice)] if outcome.advice else []
    if counted := [f"{count:,} {cause}" for cause, count in causes(outcome)]:
        notes.append(("causes", ", ".join(counted)))
    if outcome.first_wrong_turns:
        notes.append(("first wrong turn", listed(outcome.first_wrong_turns, 10)))
    if outcome.weak_tags:
        tags = (f"{tag} ({bad} of {total})" for tag, bad, total in outcome.weak_tags)
        notes.append(("loss is concentrated in", ", ".join(tags)))
    if outcome.new_failures:
        notes.append(("new since the last run", listed(outcome.new_failures, 10)))
    names = dict.fromkeys(g.comparison.against for g in outcome.gates if g.comparison)
    notes += [("baseline", name) for name in names]
    notes += [
        (f"{what}, not paired", listed(ids)) for what, ids in _unpaired_cases(outcome).items()
    ]
    if former := [result.case.id for result in outcome.run.former]:
        notes.append(("also scored, as the target branch has them", listed(former)))
    notes += [("version changed", change) for change in outcome.versions_changed]
    notes += [
        ("limit changed", change)
        for change in outcome.limits_changed
        if change not in outcome.accepted
    ]
    notes += [("accepted", change) for change in outcome.accepted]
    notes += [("judge", text) for text in judge_notes(outcome.run.judge)]
    notes += [("calibration", outcome.calibration)] if outcome.calibration else []
    notes += [("incomplete", reason) for reason in outcome.incomplete]
    notes += [("warning", warning) for warning in outcome.warnings[-WARNINGS_SHOWN:]]
    if (more := len(outcome.warnings) - WARNINGS_SHOWN) > 0:
        notes.append(("warning", f"{more:,} more: see `rageval validate`, or the JSON report"))
    return notes


def labelled(label: str, notes: Iterable[str]) -> list[str]:
    """Put each note on one line for the terminal, after a label such as "warning"."""
    return [one_line(f"{label}: {note}", 600) for note in notes]


def cases_needed(metric: Metric, tag: str | None) -> str:
    """Say what kind of case a gate or a metric needs, for when it applies to none."""
    return f"{metric.applies_to}, tagged {tag}" if tag else metric.applies_to


def config_option(config_file: str) -> str:
    """Return what a printed `rageval` command needs in order to find this config."""
    return "" if config_file == DEFAULT_NAME else f" --config {shlex.quote(config_file)}"


def explain_command(config_file: str, case_id: str) -> str:
    return f"rageval explain {shlex.quote(case_id)}{config_option(config_file)}"
