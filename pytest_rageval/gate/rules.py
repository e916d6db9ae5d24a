"""The usual kind of gate, and its rules: from scores and a baseline to a status."""

from collections.abc import Iterator, Sequence

from pytest_rageval.files.memory import collector_paused
from pytest_rageval.gate.base import UPGRADE_RULE, Finding, Gate, GateResult, worst_of
from pytest_rageval.gate.baseline import Baseline, slot_of
from pytest_rageval.gate.coverage import nothing_to_compare, unpaired, unrecorded
from pytest_rageval.gate.drift import since_best
from pytest_rageval.gate.drops import DROP_RULES, drop_findings
from pytest_rageval.gate.merging import rerun_findings
from pytest_rageval.gate.pairing import Comparison, compare, has_scores, has_tag
from pytest_rageval.gate.settings import RULES
from pytest_rageval.gate.standard import Standard
from pytest_rageval.gate.statistics import EPSILON, summarize, summarize_known
from pytest_rageval.model import Case, Result, Run, Score, Status
from pytest_rageval.text.counting import number, plural

UNANSWERED_SLACK = 0.05
UNANSWERED_WITHOUT_BASELINE = 0.2

Scored = tuple[Result, Score]


class CaseGate(Gate):
    """Holds a metric, over the cases or those with one tag, to limits and to the baseline."""

    def covers(self, case: Case) -> bool:
        return (tag := self.rules.tag) is None or tag in case.tags

    def check(self, run: Run, standard: Standard) -> GateResult:
        return _check(self, run, standard)


@collector_paused()
def _check(gate: Gate, run: Run, standard: Standard) -> GateResult:
    metric = gate.metric
    covered = [result for result in run.results if gate.covers(result.case)]
    scored = [(r, r.scores[metric.name]) for r in covered if metric.name in r.scores]
    values = [score.value for _, score in scored if score.value is not None]
    checked = GateResult(
        gate,
        "passed",
        value=summarize(values, metric.percentile) if values else None,
        cases=len(covered),
        applicable=len(scored),
        scored=len(values),
        unanswered=sum(score.unanswered for _, score in scored),
        errors=sum(bool(result.error or score.error) for result, score in scored),
    )
    _compare(checked, run, standard)
    subset = run.smoke or bool(run.tags)
    findings = list(_findings(checked, scored, subset, standard.updating))
    if gate.rules.max_drift is not None and checked.comparison and checked.baseline:
        checked.drift = since_best(gate, checked.comparison, checked.baseline, run.judge)
        findings += _drift(checked, checked.comparison, checked.drift, subset)
    if gate.rules.has_rule:
        findings += rerun_findings(gate, run, standard)
    # Where the judge never answered, nothing says which baseline scores would have been its.
    judge_unknown = metric.judged and not (run.judge and run.judge.identity)
    if gate.rules.is_relative and checked.comparison and checked.comparison.outdated:
        message = "an earlier version of pytest-rageval scored its baseline; see the run's summary"
        findings.append(Finding("error", UPGRADE_RULE, message, relative=True))
    elif scored and gate.rules.is_relative and not (judge_unknown and findings):
        findings += nothing_to_compare(checked, run, standard) or unrecorded(checked, run, standard)
    if standard.updating:
        findings += _limits_after_update(checked, scored, run, standard) if subset else ()
        findings = [finding for finding in findings if not finding.relative]
    checked.findings = findings
    checked.status = status_of(checked)
    checked.worst = _worst(checked, scored)
    return checked


def _compare(checked: GateResult, run: Run, standard: Standard) -> None:
    gate = checked.gate
    metric, tag, tolerance = gate.metric, gate.rules.tag, gate.rules.case_tolerance
    ids, share = standard.known_ids, gate.case_share

    def against(baseline: Baseline) -> Comparison | None:
        found = compare(metric, run, baseline, ids, tag=tag, tolerance=tolerance, share=share)
        # Having nothing for this subset's cases is not the same as having nothing for the gate.
        return found if found.matched or has_scores(baseline, metric, run, tag) else None

    checked.baseline = standard.working
    for baseline in standard.binding:
        if found := against(baseline):
            checked.baseline, checked.comparison = baseline, found
            break
    if standard.only_reported:
        checked.since_ref = against(standard.only_reported)
    if standard.other and checked.comparison:
        checked.baseline_is_new = checked.baseline is standard.working and not checked.since_ref


def _findings(
    checked: GateResult, scored: Sequence[Scored], subset: bool, updating: bool
) -> Iterator[Finding]:
    gate = checked.gate
    if not scored:
        why = f"{gate.metric.name} needs {gate.metric.applies_to}"
        if not checked.cases:
            why = f"none has the tag {gate.rules.tag!r}"
        where = " of this subset" if subset else ""
        yield Finding("skipped" if subset else "error", "", f"it applies to no case{where}: {why}")
    else:
        yield from _errors(gate, scored)
        yield from _limits(checked, subset, updating)
        if gate.rules.has_rule and gate.metric.watches_unanswered:
            yield from _unanswered(checked, subset)
        if checked.value is None and (gate.rules.has_rule or checked.errors):
            yield Finding("error", "", "no case has a score, so nothing was measured")
    if checked.comparison and gate.rules.has_rule:
        for rule in DROP_RULES:
            yield from drop_findings(checked, checked.comparison, rule)
        yield from _regressions(gate, checked.comparison)
        yield from unpaired(gate, checked.comparison)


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


def _limits(checked: GateResult, subset: bool, updating: bool) -> Iterator[Finding]:
    before = checked.comparison.before if checked.comparison else None
    for rule, sign, side in (("min", 1, "below"), ("max", -1, "above")):
        limit = getattr(checked.gate.rules, rule)
        if limit is None or checked.value is None:
            continue
        # A hard subset may stay past the limit, but an update may not take it further.
        further = updating and before is not None and sign * (before - checked.value) > EPSILON
        if subset and before is not None and sign * (limit - before) > EPSILON and not further:
            yield _missed_by_baseline(rule, limit, before)
        elif sign * (limit - checked.value) > EPSILON:
            yield Finding(
                "failed", rule, f"{number(checked.value, limit)} is {side} {rule} {limit:g}"
            )


def _limits_after_update(
    checked: GateResult, scored: Sequence[Scored], run: Run, standard: Standard
) -> Iterator[Finding]:
    """Hold the whole baseline to `min` and `max`, as it would be with a subset's scores in it."""
    gate, entries = checked.gate, standard.working.entries if standard.working else {}
    slot = slot_of(gate.metric, run.judge.identity if run.judge else "")
    old = {
        case_id: stored["value"]
        for case_id, entry in entries.items()
        if (stored := entry["scores"].get(slot)) and has_tag(entry["tags"], gate.rules.tag)
    }
    new = old | {result.case.id: score.value for result, score in scored}
    before, after = (summarize_known(each.values(), gate.metric.percentile) for each in (old, new))
    if before is not None and after is not None and gate.metric.gain(before, after) < -EPSILON:
        for finding in _limits(GateResult(gate, "passed", value=after), False, False):
            yield finding._replace(message=f"with the baseline's other cases, {finding.message}")


def _unanswered(checked: GateResult, subset: bool) -> Iterator[Finding]:
    rule, limit, paired = "max_unanswered", checked.gate.rules.max_unanswered, checked.comparison
    before = paired.unanswered_before / paired.matched if paired and paired.matched else None
    overall = (checked.unanswered, checked.applicable)
    if limit is None and paired and paired.outdated:
        if checked.gate.rules.is_relative:  # an error already, until the baseline is scored again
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


def _drift(
    checked: GateResult, paired: Comparison, drift: Comparison, subset: bool
) -> Iterator[Finding]:
    limit = checked.gate.rules.max_drift or 0
    if subset and paired.before is not None and drift.drop - paired.drop > limit + EPSILON:
        yield _missed_by_baseline("max_drift", limit, paired.before)
    else:
        yield from drop_findings(checked, drift, "max_drift")


def _regressions(gate: Gate, paired: Comparison) -> Iterator[Finding]:
    limit = gate.rules.max_regressions
    if limit is not None and gate.metric.percentile is not None:
        why = (
            "max_regressions doesn't apply to latency, which varies from call to call; use max_drop"
        )
        yield Finding("skipped", "max_regressions", why)
    elif limit is not None and len(paired.lost) > limit:
        message = f"{plural(len(paired.lost), 'case')} got worse; max_regressions is {limit}"
        yield Finding("failed", "max_regressions", message, relative=True)


def status_of(checked: GateResult) -> Status:
    if (status := worst_of(finding.status for finding in checked.findings)) != "passed":
        return status
    rules, skipped = checked.gate.rules, {finding.rule for finding in checked.findings}
    written = {rule for rule in RULES if getattr(rules, rule) is not None} - {"max_unpaired"}
    nothing_checked = "" in skipped or (written and written <= skipped)
    return "skipped" if nothing_checked else "passed"


def _worst(checked: GateResult, scored: Sequence[Scored]) -> list[str]:
    metric, lost = checked.gate.metric, checked.comparison.lost if checked.comparison else []
    if checked.drift and any(finding.rule == "max_drift" for finding in checked.findings):
        lost = lost + checked.drift.lost
    erred = sorted(result.case.id for result, score in scored if result.error or score.error)
    rules = {finding.rule for finding in checked.findings if not finding.relative}
    weak: list[tuple[float, str]] = []
    if "max_unanswered" in rules:
        weak += [(-float("inf"), result.case.id) for result, score in scored if score.unanswered]
    if rules & {"min", "max"}:
        # An unbounded metric has no best value, but for a cost of nothing.
        best = (1.0 if metric.bounded else None) if metric.higher_is_better else 0.0
        weak += [
            (metric.gain(best or 0, score.value), result.case.id)
            for result, score in scored
            if score.value is not None and score.value != best
        ]
    return list(dict.fromkeys([*erred, *lost, *(case_id for _, case_id in sorted(weak))]))
