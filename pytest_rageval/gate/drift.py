"""The best accepted state of a gate, from which `max_drift` is measured.

It is the baseline as it stood when the gate's value was best. Taking each case's own best instead
would ratchet on noise, and count a trade of one case for another as a loss.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from pytest_rageval.gate.base import Gate
from pytest_rageval.gate.baseline import Baseline, Stored, slot_of, to_rerun
from pytest_rageval.gate.pairing import Comparison, Pair, has_tag
from pytest_rageval.gate.standard import Standard
from pytest_rageval.gate.statistics import EPSILON
from pytest_rageval.model import JudgeRecord, Run


def since_best(
    gate: Gate, paired: Comparison, baseline: Baseline, judge: JudgeRecord | None
) -> Comparison:
    """Compare the same cases with the gate's best state, instead of with the baseline's latest."""
    slot = _slot(gate, judge)
    pairs = []
    for case_id, before, after in paired.pairs:
        best = baseline.entries[case_id]["scores"][slot].get("best", {})
        pairs.append(Pair(case_id, best.get(gate.rules.tag or "", before), after))
    return replace(comparison_of(gate, paired.against, pairs), conversations=paired.conversations)


def with_best(
    new: Baseline, old: Baseline, gates: Iterable[Gate], run: Run, standard: Standard
) -> Baseline:
    """Carry each gate's best state into the baseline that replaces `old`.

    The new baseline becomes the best state if it is no worse, or if it is past `max_drift`, since
    to record it then is to accept the loss. In a pull request, only --rag-accept does that.
    """
    # Nor does the update that finishes a merge: nobody has seen what the two sides add up to.
    is_merging = bool(standard.working and to_rerun(standard.working))
    may_accept = standard.accept or not (standard.is_pull_request or is_merging)
    for gate in gates:
        if gate.rules.max_drift is None:
            continue
        slot, tag = _slot(gate, run.judge), gate.rules.tag or ""
        now = {i: stored["value"] for i, stored in _scores(gate, new, run).items()}
        found = [_from_best(gate, each, new, now, run) for each in (old, standard.at_ref) if each]
        paired = max(found, key=lambda each: each.drop)
        is_accepted = may_accept and paired.drop > gate.rules.max_drift + EPSILON
        pairs = [] if is_accepted or paired.drop <= EPSILON else paired.pairs
        new = _marked(new, slot, tag, {p.case_id: p.before for p in pairs if p.before != p.after})
    return new


def forgets_best(gate: Gate, old: Baseline, new: Baseline, run: Run) -> bool:
    """Whether the best state in `new` is worse than in `old`, as after recording it afresh."""
    kept = {i: _best(gate, stored) for i, stored in _scores(gate, new, run).items()}
    return _from_best(gate, old, new, kept, run).drop > EPSILON


def _from_best(
    gate: Gate, old: Baseline, new: Baseline, values: Mapping[str, float | None], run: Run
) -> Comparison:
    """Compare the best state in `old` with some values for the cases in `new`."""
    before, after, pairs = _scores(gate, old, run), _scores(gate, new, run), []
    rescored = {
        result.case.id.removesuffix(f"@{old.name}"): score.value
        for result in run.former
        if (score := result.scores.get(gate.metric.name)) and score.value is not None
    }
    for case_id in sorted(before.keys() & after.keys()):
        was, now, value = before[case_id], after[case_id], values[case_id]
        best = _best(gate, was)
        if best is None or value is None or was["value"] is None or now["value"] is None:
            continue
        if was["key"] != now["key"]:
            # An edited case starts from its new score, but still owes what its old wording has
            # lost: up to today, if that was asked again.
            best = now["value"] + (best - rescored.get(case_id, was["value"]))
        pairs.append(Pair(case_id, best, value))
    return comparison_of(gate, old.name, pairs)


def _scores(gate: Gate, baseline: Baseline, run: Run) -> dict[str, Stored]:
    slot = _slot(gate, run.judge)
    return {
        case_id: entry["scores"][slot]
        for case_id, entry in baseline.entries.items()
        if slot in entry["scores"] and has_tag(entry["tags"], gate.rules.tag)
    }


def _best(gate: Gate, stored: Stored) -> float | None:
    return stored.get("best", {}).get(gate.rules.tag or "", stored["value"])


def comparison_of(gate: Gate, against: str, pairs: list[Pair]) -> Comparison:
    losses = sorted((gate.metric.gain(pair.before, pair.after), pair.case_id) for pair in pairs)
    lost = [case_id for gain, case_id in losses if -gain > gate.rules.case_tolerance + EPSILON]
    return Comparison(gate.metric, against, pairs, lost=lost)


def _marked(baseline: Baseline, slot: str, tag: str, bests: dict[str, float]) -> Baseline:
    entries = dict(baseline.entries)
    for case_id, entry in baseline.entries.items():
        stored = entry["scores"].get(slot)
        if stored is None or stored.get("best", {}).get(tag) == bests.get(case_id):
            continue
        best = {other: value for other, value in stored.get("best", {}).items() if other != tag}
        best |= {tag: bests[case_id]} if case_id in bests else {}
        changed: Stored = {**stored, "best": dict(sorted(best.items()))}
        if not best:
            del changed["best"]
        entries[case_id] = {**entry, "scores": entry["scores"] | {slot: changed}}
    return replace(baseline, entries=entries)


def _slot(gate: Gate, judge: JudgeRecord | None) -> str:
    return slot_of(gate.metric, judge.identity if judge else "")
