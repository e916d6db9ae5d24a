"""Leaving a case's line alone when nothing gated has changed, so that branches seldom conflict."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from pytest_rageval.gate.base import COST_NOISE, Gate
from pytest_rageval.gate.baseline import (
    Baseline,
    Entry,
    Stored,
    is_stale,
    passages_hash,
    slot_of,
    split_slot,
)
from pytest_rageval.gate.budget import is_budget
from pytest_rageval.gate.drift import since_best, with_best
from pytest_rageval.gate.drops import is_too_far, room
from pytest_rageval.gate.pairing import compare, has_tag
from pytest_rageval.gate.standard import Standard
from pytest_rageval.gate.statistics import EPSILON
from pytest_rageval.gate.target import understated
from pytest_rageval.model import Run

# How much of a limit an update may leave unrecorded. The next run's room is off by as much.
_UNRECORDED_SHARE = 0.5


def with_unchanged_lines(
    old: Baseline,
    new: Baseline,
    run: Run,
    gates: Sequence[Gate],
    standard: Standard,
    smoke_ids: Collection[str] = (),
) -> Baseline:
    """Return `new`, with the old line of each case in which nothing gated has changed.

    One case's latency or tokens, or a move within `case_tolerance`, is no change by itself. But if
    such moves add up to a real one, for better or worse, all of that metric's scores are recorded.
    """
    identity = run.judge.identity if run.judge else ""
    earlier, at_ref = _with_reruns(old, new), standard.at_ref
    lenient = {gate.metric.name for gate in gates if _tolerance(gate)}
    smoke = replace(run, smoke=True, results=[r for r in run.results if r.case.id in smoke_ids])
    while True:
        tolerances: dict[str, list[tuple[str | None, float]]] = {}
        for gate in gates:
            tolerance = _tolerance(gate) if gate.metric.name in lenient else 0
            slot = slot_of(gate.metric, identity)
            tolerances.setdefault(slot, []).append((gate.rules.tag, tolerance))
        entries = {
            case_id: _line(old.entries[case_id], entry, tolerances)
            if old.entries.get(case_id, entry) != entry
            else entry
            for case_id, entry in new.entries.items()
        }
        found = with_best(replace(new, entries=entries), earlier, gates, run, standard)
        moved = {
            gate.metric.name
            for gate in gates
            if gate.metric.name in lenient
            and (
                _has_moved(gate, run, found)
                or _is_below(gate, run, found, at_ref)
                or _stays_red(gate, smoke, found)
            )
        }
        if not moved:
            return found
        lenient -= moved


def _tolerance(gate: Gate) -> float:
    return math.inf if gate.only_the_whole_counts else gate.rules.case_tolerance


def _line(old: Entry, new: Entry, tolerances: dict[str, list[tuple[str | None, float]]]) -> Entry:
    same, scores = set(), dict(new["scores"])
    for slot in old["scores"].keys() & scores.keys():
        covering = (most for tag, most in tolerances.get(slot, ()) if has_tag(new["tags"], tag))
        tolerance = min(covering, default=0)
        if _is_same(old["scores"][slot], scores[slot], tolerance):
            same.add(slot)
            if tolerance == math.inf:
                # Even on a line that changes, so that two branches never conflict over noise.
                scores[slot] = {**old["scores"][slot], "response": scores[slot]["response"]}
    changed: Entry = {**new, "scores": scores}
    is_edited = (old["query"], old["tags"]) != (new["query"], new["tags"])
    if is_edited or same != scores.keys() or _needs_new_passages(old, new):
        return changed
    kept = {slot: old["scores"][slot] for slot in scores}
    if confirmed := [s for s in kept if is_stale(old, kept[s]) and not is_stale(new, scores[s])]:
        if not any(is_stale(new, stored) for stored in scores.values()):
            return changed
        # Taking today's wording would make another judge's scores stale, and so on for ever.
        for slot in confirmed:
            kept[slot] = {**kept[slot], "response": old["response"][: len(kept[slot]["response"])]}
    return {**old, "scores": kept}


def _is_same(old: Stored, new: Stored, tolerance: float) -> bool:
    if any(old.get(part) != new.get(part) for part in ("key", "unanswered", "rerun")):
        return False
    if old["value"] is None or new["value"] is None:
        return old["value"] == new["value"]
    return abs(old["value"] - new["value"]) <= tolerance + EPSILON


def _needs_new_passages(old: Entry, new: Entry) -> bool:
    """Whether other passages matter by themselves.

    The baseline holds only their hash. Rejudging has to find the ones that a judge read, and
    anchoring has to know the text that an id stood for.
    """
    is_judged = any(split_slot(slot)[1] for slot in new["scores"])
    differ = passages_hash(old) != passages_hash(new)
    return differ and (is_judged or old["retrieved"] == new["retrieved"])


def _has_moved(gate: Gate, run: Run, baseline: Baseline) -> bool:
    """Whether the baseline is too far from the run, either way, to stand for it."""
    rules, paired = gate.rules, compare(gate.metric, run, baseline, tag=gate.rules.tag)
    if paired.before is None:
        return False
    drift = since_best(gate, paired, baseline, run.judge).drop
    distances = [
        (abs(paired.drop) / _UNRECORDED_SHARE, rules.max_drop),
        (abs(paired.drop) / _UNRECORDED_SHARE, room(rules, "max_increase", paired)),
        (max(abs(paired.drop) / _UNRECORDED_SHARE, drift), rules.max_drift),
        (paired.before, rules.max),
        (-paired.before, rules.min and -rules.min),
    ]
    if is_budget(gate.metric) and not rules.is_relative:
        distances.append((abs(paired.drop), COST_NOISE * paired.before))
    return any(limit is not None and found > limit + EPSILON for found, limit in distances)


def _is_below(gate: Gate, run: Run, baseline: Baseline, at_ref: Baseline | None) -> bool:
    """Whether a pull request would be refused for a baseline that is lower than its target's."""
    if at_ref is None or gate.metric.percentile is not None:
        return False
    change = understated(gate, run, at_ref, baseline)
    return is_too_far(gate.rules, change) or bool(change.lost and not gate.only_the_whole_counts)


def _stays_red(gate: Gate, smoke: Run, baseline: Baseline) -> bool:
    """Whether a rise that is small in the whole would go on failing the smoke subset."""
    if gate.metric.percentile is not None or not gate.only_the_whole_counts:
        return False
    return is_too_far(gate.rules, compare(gate.metric, smoke, baseline, tag=gate.rules.tag))


def _with_reruns(old: Baseline, new: Baseline) -> Baseline:
    """Give the scores that a merge left open their new values, so that their `best` is carried."""
    entries = dict(old.entries)
    for case_id in old.entries.keys() & new.entries.keys():
        scores, now = old.entries[case_id]["scores"], new.entries[case_id]["scores"]
        filled: dict[str, Stored] = {
            slot: {**stored, "value": now[slot]["value"]}
            for slot, stored in scores.items()
            if stored.get("rerun") and slot in now
        }
        if filled:
            entries[case_id] = {**entries[case_id], "scores": scores | filled}
    return replace(old, entries=entries)
