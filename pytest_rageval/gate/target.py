"""Holding a pull request to the target branch's standard as well as its own.

A gate is checked up to three times, and the worst result stands:

1. on today's cases against the target's baseline, which is what the reports usually show;
2. on today's cases against the working tree's baseline, as the target will see it after the merge;
3. as the target wrote it, on the target's cases and against the target's baseline.
"""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from pytest_rageval.gate.base import Finding, Gate, GateResult, worst_of
from pytest_rageval.gate.baseline import Baseline, earlier_judges, slot_of, split_slot
from pytest_rageval.gate.coverage import ABOUT_RECORDING, UNRECORDED_RULE
from pytest_rageval.gate.drift import comparison_of, forgets_best
from pytest_rageval.gate.drops import DROP_RULES, is_too_far
from pytest_rageval.gate.pairing import Comparison, Pair, conversations_of, has_tag
from pytest_rageval.gate.rules import status_of
from pytest_rageval.gate.standard import Standard
from pytest_rageval.model import Case, Run
from pytest_rageval.text.counting import listed

JudgeChange = Literal["", "address", "settings"]

TARGET_RULE = "target"
# An edit to the cases sets these off in the first check. The other two see every case.
_ABOUT_EDITS = {"baseline", "max_unpaired", "max_unanswered", "max_drift"}


@dataclass(frozen=True)
class TargetGate(Gate):
    """One of the target branch's gates, with that branch's cases and baseline."""

    as_written: Gate
    # The target's cases in this run, by the ids that they have here; its baseline, by the same.
    cases: Mapping[str, Case]
    standard: Standard
    # Why it can't be measured, if that is known before the run.
    obstacle: str = ""
    # How today's judge differs from the target's, as the two configs have them.
    judge_change: JudgeChange = ""
    # A user's function decides for itself which cases it scores.
    scores_every_case: bool = True

    @property
    def needs_judge(self) -> bool:
        return super().needs_judge and not self.obstacle

    def covers(self, case: Case) -> bool:
        return not self.obstacle and case.id in self.cases and self.as_written.covers(case)

    def check(self, run: Run, standard: Standard) -> GateResult:
        run = replace(run, results=[r for r in run.results + run.former if r.case.id in self.cases])
        if why := self.obstacle or self._other_judge(run) or self._not_asked(run):
            result = GateResult(self.as_written, "error", [Finding("error", TARGET_RULE, why)])
        else:
            result = self.as_written.check(run, self.standard)
            if not result.comparison:  # the target never recorded it, so there is nothing to lose
                result = _without(result, {"baseline"})
        return result

    def _other_judge(self, run: Run) -> str:
        baseline = self.standard.working or Baseline()
        if not (self.metric.judged and run.judge and run.judge.identity):
            return ""
        slots = {slot for entry in baseline.entries.values() for slot in entry["scores"]}
        recorded = {by for name, by in map(split_slot, slots) if name == self.metric.name}
        others = recorded - {run.judge.identity, *earlier_judges(baseline, run.judge)}
        # The same settings at another address may reach another model.
        may_differ = self.judge_change == "address" or (
            self.rules.is_relative and others == recorded
        )
        if self.judge_change != "settings" and not (others and may_differ):
            return ""
        why = f"it was set under another judge than {run.judge.model} with today's settings"
        return f"{why}, so its scores can't be compared"

    def _not_asked(self, run: Run) -> str:
        """Only a merge can lack results, when its shards weren't told about the target."""
        name, every = self.metric.name, self.scores_every_case
        done = {r.case.id for r in run.results if name in r.scores or not every}
        lacking = [i for i, case in self.cases.items() if i not in done and self.applies_to(case)]
        fix = "Give each shard the same --rag-baseline"
        return f"the shards have no score for {listed(lacking)}. {fix}" if lacking else ""


def check_pull_request(
    own: Gate | None, target: Gate | None, run: Run, standard: Standard
) -> GateResult:
    """Check a gate of today's config, the target's gate with the same id, or both."""
    results = _check_own(own, target, run, standard) if own else []
    if target:
        held = target.check(run, standard)
        # Accepting settles even a limit that is absolute, since it leaves only today's limits.
        held.findings = [
            # And only accepting settles a gap in the target's baseline.
            f._replace(relative=True, rule=TARGET_RULE if f.rule in ABOUT_RECORDING else f.rule)
            for f in held.findings
        ]
        held.baseline = standard.at_ref
        results.append(_introduced(held, f"as on {held.baseline and held.baseline.name}"))
    result = _worst_of(results)
    is_settled = result.is_red or standard.updating
    if own and target and not is_settled and (why := _lowered(own, target, run, standard)):
        result.findings.append(Finding("error", "baseline", why))
        result.status = "error"
    return result


def _check_own(gate: Gate, target: Gate | None, run: Run, standard: Standard) -> list[GateResult]:
    first = gate.check(run, standard)
    paired = first.comparison if first.baseline is standard.at_ref else None
    if not (paired and (standard.has_target or paired.added or paired.edited)):
        return [first]
    left_to_others = {UNRECORDED_RULE}
    if standard.has_target:
        left_to_others |= _ABOUT_EDITS
    if target and target.rules == gate.rules and (paired.edited or paired.removed):
        left_to_others.update(DROP_RULES)  # here they would be over fewer cases, and so stricter
    after_merge = gate.check(run, replace(standard, other=None))
    return [
        _without(first, left_to_others),
        _introduced(after_merge, "against this branch's baseline"),
    ]


def _without(result: GateResult, rules: set[str]) -> GateResult:
    """Leave out what these rules found by comparing with a baseline."""
    result.findings = [f for f in result.findings if not (f.relative and f.rule in rules)]
    result.status = status_of(result)
    return result


def _introduced(result: GateResult, words: str) -> GateResult:
    result.findings = [f._replace(message=f"{words}: {f.message}") for f in result.findings]
    return result


def _worst_of(results: list[GateResult]) -> GateResult:
    """The first result with the worst status, with what the other checks found beyond it."""
    status = worst_of(result.status for result in results)
    shown = next((result for result in results if result.status == status), results[0])
    findings: dict[tuple[str, str], Finding] = {}
    for finding in (finding for result in results for finding in result.findings):
        findings.setdefault((finding.status, finding.rule), finding)
    paired, own = shown.comparison, results[0].comparison
    if paired and own and paired is not own:
        edits = {name: getattr(own, name) for name in ("added", "edited", "removed", "untagged")}
        paired = replace(paired, **edits)
    return replace(shown, findings=list(findings.values()), comparison=paired)


def _lowered(own: Gate, target: Gate, run: Run, standard: Standard) -> str:
    """Notice a baseline that is worse than the system. It would let the next pull request drop."""
    ref, working, rules = standard.at_ref, standard.working, target.rules
    if not (ref and working):
        return ""
    change = understated(target, run, ref, working)
    too_many = rules.max_regressions is not None and len(change.lost) > rules.max_regressions
    too_far = is_too_far(rules, change)
    if too_far and rules.confidence is not None:
        too_far = change.p_worse <= 1 - rules.confidence
    if too_far or (too_many and target.metric.percentile is None):
        worse = "lower" if target.metric.higher_is_better else "higher"
        what = f"has {worse} scores than this run and {ref.name} for {listed(change.lost)}"
    elif None not in (own.rules.max_drift, rules.max_drift) and forgets_best(
        target, ref, working, run
    ):
        what = f"lacks the best accepted scores that {ref.name} keeps for max_drift"
    else:
        return ""
    again = f"{standard.commands.update} --rag-baseline={shlex.quote(ref.name)}"
    return f"this branch's baseline {what}. Record it again: {again}"


def understated(gate: Gate, run: Run, ref: Baseline, working: Baseline) -> Comparison:
    """Compare what a branch has recorded with the worse of the run's and the target's scores."""
    metric, pairs = gate.metric, []
    slot = slot_of(metric, run.judge.identity if run.judge else "")
    for result in run.results:
        old, new = (each.entries.get(result.case.id) for each in (ref, working))
        was, now = old and old["scores"].get(slot), new and new["scores"].get(slot)
        score = result.scores.get(metric.name)
        if not (was and now and score and has_tag(result.case.tags, gate.rules.tag)):
            continue
        if score.value is None or score.unanswered or score.key != now["key"]:
            continue
        due = score.value
        if was["key"] == now["key"]:
            if was["value"] is None or was.get("unanswered"):
                continue
            due = was["value"] if metric.gain(was["value"], due) > 0 else due
        # With no value, or marked as unanswered, a case guards nothing.
        recorded = now["value"] if not now.get("unanswered") else None
        worst = metric.worst if metric.worst is not None else due - metric.gain(0, 9 * abs(due))
        pairs.append(Pair(result.case.id, due, worst if recorded is None else recorded))
    conversations = conversations_of(result.case for result in run.results)
    return replace(comparison_of(gate, ref.name, pairs), conversations=conversations)
