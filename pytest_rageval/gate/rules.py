"""The gate rules: from a run's scores and a baseline to a gate's status."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from pytest_rageval.config.gates import Gate
from pytest_rageval.files.memory import collector_paused
from pytest_rageval.gate.baseline import Baseline, slot_of, split_slot
from pytest_rageval.gate.pairing import Comparison, compare, holds
from pytest_rageval.gate.result import UPGRADE_RULE, Finding, GateResult
from pytest_rageval.gate.statistics import EPSILON, summarize
from pytest_rageval.model import Result, Run, Score, Status
from pytest_rageval.text.counting import listed, number, plural

UNANSWERED_SLACK = 0.05
UNANSWERED_WITHOUT_BASELINE = 0.2
UNPAIRED_SHARE = 0.1

Scored = tuple[Result, Score]


@dataclass(frozen=True)
class Standard:
    """What a run is held against."""

    # The working tree's baseline, and the one that --rag-baseline names.
    working: Baseline | None
    other: Baseline | None = None
    # The ids of all of today's cases, in this run or not.
    known_ids: Collection[str] = ()
    # Gate on the working tree's baseline even though another is named.
    accept: bool = False
    # The run is to become the baseline, so relative rules don't fail it.
    updating: bool = False
    update_command: str = "pytest --rag-gate --rag-update-baseline"
    rejudge_command: str = "rageval baseline rejudge"


@collector_paused()
def check_gate(gate: Gate, run: Run, standard: Standard) -> GateResult:
    metric = gate.metric
    covered = [result for result in run.results if gate.covers(result.case)]
    scored = [(r, r.scores[metric.name]) for r in covered if metric.name in r.scores]
    values = [score.value for _, score in scored if score.value is not None]
    outcome = GateResult(
        gate,
        "passed",
        value=summarize(values, metric.percentile) if values else None,
        cases=len(covered),
        applicable=len(scored),
        scored=len(values),
        unanswered=sum(score.unanswered for _, score in scored),
        errors=sum(bool(result.error or score.error) for result, score in scored),
    )
    _compare(outcome, run, standard)
    subset = run.smoke or bool(run.tags)
    findings = list(_findings(outcome, scored, subset))
    # Where the judge never answered, nothing says which baseline scores would have been its.
    judge_unknown = metric.judged and not (run.judge and run.judge.identity)
    if gate.rules.is_relative and outcome.comparison and outcome.comparison.outdated:
        message = "an earlier version of pytest-rageval scored its baseline; see the run's summary"
        findings.append(Finding("error", UPGRADE_RULE, message, relative=True))
    elif scored and gate.rules.is_relative and not (judge_unknown and findings):
        findings += _nothing_to_compare(outcome, run, standard)
    if standard.updating:
        findings = [finding for finding in findings if not finding.relative]
    outcome.findings = findings
    outcome.status = _status(outcome)
    outcome.worst = _worst(outcome, scored)
    return outcome


def _compare(outcome: GateResult, run: Run, standard: Standard) -> None:
    def against(baseline: Baseline | None) -> Comparison | None:
        found = compare(outcome.gate, run, baseline, standard.known_ids) if baseline else None
        # Having nothing for this subset's cases is not the same as having nothing for the gate.
        has_gate = found and baseline and (found.matched or holds(baseline, outcome.gate, run))
        return found if has_gate else None

    other = against(standard.other)
    if other and not standard.accept:
        outcome.comparison = other
        return
    outcome.comparison, outcome.since_ref = against(standard.working), other
    outcome.baseline_is_new = bool(standard.other and not other and outcome.comparison)


def _findings(outcome: GateResult, scored: Sequence[Scored], subset: bool) -> Iterator[Finding]:
    gate = outcome.gate
    if not scored:
        why = f"{gate.metric.name} needs {gate.metric.applies_to}"
        if not outcome.cases:
            why = f"none has the tag {gate.rules.tag!r}"
        where = " of this subset" if subset else ""
        yield Finding("skipped" if subset else "error", "", f"it applies to no case{where}: {why}")
    else:
        yield from _errors(gate, scored)
        yield from _limits(outcome, subset)
        if gate.rules.has_rule and gate.metric.watches_unanswered:
            yield from _unanswered(outcome, subset)
        if outcome.value is None and (gate.rules.has_rule or outcome.errors):
            yield Finding("error", "", "no case has a score, so nothing was measured")
    if outcome.comparison and gate.rules.has_rule:
        yield from _drop(outcome, outcome.comparison)
        yield from _regressions(gate, outcome.comparison)
        yield from _unpaired(gate, outcome.comparison)


def _errors(gate: Gate, scored: Sequence[Scored]) -> Iterator[Finding]:
    system = sum(bool(result.error) for result, _ in scored)
    unscored = sum(bool(score.error) and not result.error for result, score in scored)
    limit = gate.rules.max_errors
    if system + unscored <= limit:
        return
    parts = [f"the system gave no response to {plural(system, 'case')}"] if system else []
    if unscored:
        parts.append(f"{plural(unscored, 'case')} could not be scored")
    message = f"{' and '.join(parts)}; max_errors is {limit}"
    yield Finding("failed" if system > limit else "error", "max_errors", message)


def _limits(outcome: GateResult, subset: bool) -> Iterator[Finding]:
    before = outcome.comparison.before if outcome.comparison else None
    for rule, sign, side in (("min", 1, "below"), ("max", -1, "above")):
        limit = getattr(outcome.gate.rules, rule)
        if limit is None or outcome.value is None:
            continue
        if subset and before is not None and sign * (limit - before) > EPSILON:
            yield _missed_by_baseline(rule, limit, before)
        elif sign * (limit - outcome.value) > EPSILON:
            yield Finding(
                "failed", rule, f"{number(outcome.value, limit)} is {side} {rule} {limit:g}"
            )


def _unanswered(outcome: GateResult, subset: bool) -> Iterator[Finding]:
    rule, limit, paired = "max_unanswered", outcome.gate.rules.max_unanswered, outcome.comparison
    before = paired.unanswered_before / paired.matched if paired and paired.matched else None
    overall = (outcome.unanswered, outcome.applicable)
    if limit is None and paired and paired.outdated:
        if outcome.gate.rules.is_relative:  # an error already, until the baseline is scored again
            return
        # What counts as a refusal may have changed, so the old share is only a rough guide.
        unanswered = paired.unanswered_before + paired.outdated_unanswered
        before = unanswered / (paired.matched + len(paired.outdated))
        checks = [(overall, max(before + UNANSWERED_SLACK, UNANSWERED_WITHOUT_BASELINE), "")]
    elif limit is None and paired and before is not None:
        # A few added cases may be hard ones, so they are held only to the limit for no baseline.
        same_cases, slack = (paired.unanswered_after, paired.matched), before + UNANSWERED_SLACK
        checks = [
            (same_cases, slack, f" (the baseline's share + {UNANSWERED_SLACK})"),
            (overall, max(slack, UNANSWERED_WITHOUT_BASELINE), " (with the added cases)"),
        ]
    elif limit is None:
        checks = [(overall, UNANSWERED_WITHOUT_BASELINE, " (the default with no baseline)")]
    elif subset and before is not None and before > limit + EPSILON:
        yield _missed_by_baseline(rule, limit, before)
        return
    else:
        checks = [(overall, limit, "")]
    for (count, total), most, source in checks:
        if count / total > most + EPSILON:
            message = f"{count} of {plural(total, 'case')} were refused or left empty"
            relative = limit is None and before is not None
            yield Finding("failed", rule, f"{message}; {rule} is {most:.3g}{source}", relative)
            return


def _missed_by_baseline(rule: str, limit: float, before: float) -> Finding:
    why = f"the baseline itself is at {number(before, limit)} on this subset"
    return Finding("skipped", rule, f"{rule} {limit:g} is skipped: {why}")


def _drop(outcome: GateResult, paired: Comparison) -> Iterator[Finding]:
    rules = outcome.gate.rules
    if rules.max_drop is None or paired.before is None or paired.after is None:
        return
    drop = -paired.metric.gain(paired.before, paired.after)
    if drop <= rules.max_drop + EPSILON:
        return
    message = f"it is worse by {number(drop, rules.max_drop)}; max_drop is {rules.max_drop:g}"
    if rules.confidence is None:
        yield Finding("failed", "max_drop", message, relative=True)
    elif paired.p_worse <= 1 - rules.confidence + EPSILON:
        message += f", and the paired test agrees (p = {paired.p_worse:.2g})"
        yield Finding("failed", "max_drop", message, relative=True)
    else:
        message = (
            f"inconclusive: {message}, but chance could explain it "
            f"(p = {paired.p_worse:.2g} at confidence {rules.confidence:g})"
        )
        if rules.on_inconclusive == "pass":
            outcome.notes.append(message)
        else:
            fix = "; add cases or `repeats`, or set `on_inconclusive: pass`"
            yield Finding("error", "confidence", message + fix, relative=True)


def _regressions(gate: Gate, paired: Comparison) -> Iterator[Finding]:
    limit = gate.rules.max_regressions
    if limit is not None and len(paired.lost) > limit:
        message = f"{plural(len(paired.lost), 'case')} got worse; max_regressions is {limit}"
        yield Finding("failed", "max_regressions", message, relative=True)


def _unpaired(gate: Gate, paired: Comparison) -> Iterator[Finding]:
    limit = gate.rules.max_unpaired
    if limit is None:
        limit = UNPAIRED_SHARE if gate.rules.max_regressions is None else 0
    if paired.held and len(paired.unpaired) / paired.held > limit + EPSILON:
        why = "being edited, removed or untagged"
        if paired.refusals_changed:
            why = "since `refusals` has changed"
        message = (
            f"{len(paired.unpaired)} of the baseline's {plural(paired.held, 'case')} can't be "
            f"compared, {why} ({listed(paired.unpaired)}); max_unpaired is {limit:g}"
        )
        yield Finding("error", "max_unpaired", message, relative=True)


def _nothing_to_compare(outcome: GateResult, run: Run, standard: Standard) -> list[Finding]:
    paired, metric = outcome.comparison, outcome.gate.metric
    if paired and (paired.pairs or (paired.matched and outcome.gate.rules.max_drop is None)):
        return []
    if paired and outcome.value is None:  # already an error: it is this run that has no scores
        return []
    why = "no case pairs with the baseline" if paired else f"the baseline has no {metric.name}"
    if standard.working is None and not (standard.other and standard.other.entries):
        why = "there is no baseline"
    elif not paired and metric.judged and run.judge and standard.working:
        slots = {slot for entry in standard.working.entries.values() for slot in entry["scores"]}
        if slot_of(metric, run.judge.identity) not in slots:
            judges = standard.working.judges
            others = {
                str(judges.get(identity, {}).get("model", identity))
                for name, identity in map(split_slot, slots)
                if name == metric.name
            }
            why += f" from this judge ({run.judge.model}, with these settings)"
            why += f", only from {listed(sorted(others))}" if others else ""
    message = f"{why} to compare with. Record one: {standard.update_command}"
    if paired:
        message = f"{why}. Record a new one: {standard.update_command}"
    return [Finding("error", "baseline", message, relative=True)]


def _status(outcome: GateResult) -> Status:
    statuses = {finding.status for finding in outcome.findings}
    if "failed" in statuses or "error" in statuses:
        return "failed" if "failed" in statuses else "error"
    rules, skipped = outcome.gate.rules, {finding.rule for finding in outcome.findings}
    absolute = {r for r in ("min", "max", "max_unanswered") if getattr(rules, r) is not None}
    nothing_checked = "" in skipped or (skipped and not rules.is_relative and absolute <= skipped)
    return "skipped" if nothing_checked else "passed"


def _worst(outcome: GateResult, scored: Sequence[Scored]) -> list[str]:
    metric, lost = outcome.gate.metric, outcome.comparison.lost if outcome.comparison else []
    erred = sorted(result.case.id for result, score in scored if result.error or score.error)
    rules = {finding.rule for finding in outcome.findings if not finding.relative}
    weak: list[tuple[float, str]] = []
    if "max_unanswered" in rules:
        weak += [(-float("inf"), result.case.id) for result, score in scored if score.unanswered]
    if rules & {"min", "max"}:
        best = float(metric.higher_is_better) if metric.bounded else 0.0
        weak += [
            (metric.gain(best, score.value), result.case.id)
            for result, score in scored
            if score.value is not None and score.value != best
        ]
    return list(dict.fromkeys([*erred, *lost, *(case_id for _, case_id in sorted(weak))]))
