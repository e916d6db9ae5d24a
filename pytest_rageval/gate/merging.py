"""Merging two branches' baselines, by case and by score.

A score that both changed, and differently, loses its value and is marked `rerun`. Neither side's
value was measured on the merged system, so its gate is an error until an update has measured it.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar, cast

from pytest_rageval.gate.base import Finding, Gate
from pytest_rageval.gate.baseline import (
    Baseline,
    Entry,
    Stored,
    is_stale,
    slot_of,
    split_slot,
    with_entries,
)
from pytest_rageval.gate.standard import Standard
from pytest_rageval.metrics.registry import find_metric, is_reserved
from pytest_rageval.model import Run
from pytest_rageval.text.counting import listed, plural

T = TypeVar("T")
# They describe one response, so they all come from one side.
_RESPONSE = ("answer", "refused", "retrieved", "versions", "response")


def merged(base: Baseline, ours: Baseline, theirs: Baseline) -> Baseline:
    entries, both = {}, partial(_merged_entry, leads=_leads(ours, theirs))
    for case_id in ours.entries.keys() | theirs.entries.keys():
        sides = (each.entries.get(case_id) for each in (base, ours, theirs))
        if entry := _pick(*sides, both=both):
            entries[case_id] = entry
    return with_entries(Baseline(judges=theirs.judges | ours.judges), entries)


def rerun_findings(gate: Gate, run: Run, standard: Standard) -> list[Finding]:
    """An error if a merge left open any score that the gate would compare this run with."""
    slot = slot_of(gate.metric, run.judge.identity if run.judge else "")
    for baseline, open_scores in standard.left_open:
        cases = (result.case for result in run.results if gate.covers(result.case))
        if ids := sorted(case.id for case in cases if slot in open_scores.get(case.id, ())):
            fix = f"Run this, and commit the baseline: {standard.commands.update}"
            if baseline is standard.other or baseline.name.startswith("git:"):
                fix = "Update it there, or have a reviewer set the label for --rag-accept."
            message = (
                f"{baseline.name} has no score for {plural(len(ids), 'case')} that both sides of "
                f"a merge changed ({listed(ids)}). {fix}"
            )
            return [Finding("error", "rerun", message, relative=True)]
    return []


def _pick(base: T, ours: T, theirs: T, *, both: Callable[[T, T, T], T]) -> T:
    """Take the side that changed. If both did, and differently, `both` decides."""
    if theirs in (base, ours):
        return ours
    return theirs if ours == base else both(base, ours, theirs)


def _ours(base: T, ours: T, theirs: T) -> T:
    return ours


def _leads(*sides: Baseline) -> dict[str, float]:
    """By slot: how far the best states lie above the latest scores, in all."""
    leads: dict[str, float] = defaultdict(float)
    for entry in (entry for side in sides for entry in side.entries.values()):
        for slot, stored in entry["scores"].items():
            if "best" in stored and (value := stored["value"]) is not None:
                leads[slot] += sum(best - value for best in stored["best"].values())
    return leads


def _higher_is_better(slot: str, leads: Mapping[str, float]) -> bool:
    """Git gives us no config, so a name that may be a user's own goes by where its best lies."""
    name, lead = split_slot(slot)[0], leads.get(slot, 0)
    if lead and not is_reserved(name):
        return lead > 0
    metric = find_metric(name)
    return not metric or metric.higher_is_better


def _merged_entry(
    base: Entry | None, ours: Entry | None, theirs: Entry | None, *, leads: Mapping[str, float]
) -> Entry | None:
    if ours is None or theirs is None:
        return _removed_and_changed(cast(Entry, base), cast(Entry, ours or theirs))
    sides: list[Mapping[str, Any]] = [base or {}, ours, theirs]
    keys = [key for key in {**ours, **theirs} if key not in _RESPONSE]
    fields = {key: _pick(*(side.get(key) for side in sides), both=_ours) for key in keys}
    tags = [set(side.get("tags", ())) for side in sides]
    fields["tags"] = sorted((tags[1] & tags[2]) | ((tags[1] | tags[2]) - tags[0]))

    slots = ours["scores"].keys() | theirs["scores"].keys()
    found = {
        slot: _merged_score(slot, leads, *(side.get("scores", {}).get(slot) for side in sides))
        for slot in slots
    }
    scores = {slot: stored for slot, stored in found.items() if stored}
    for side, other in ((ours, theirs), (theirs, ours)):
        # The other side reworded the question, so this side's new scores are of another wording.
        if other["query"] not in (side["query"], sides[0].get("query")):
            scores |= {s: _open(scores[s]) for s in scores.keys() - other["scores"].keys()}

    def fitted(side: Entry) -> dict[str, Stored]:
        """The scores, each as being of this side's response where the side has the same value."""
        own = side["scores"]
        return {
            slot: {**stored, "response": own[slot]["response"]}
            if _measured(own.get(slot)) == _measured(stored)
            else stored
            for slot, stored in scores.items()
        }

    def unfit(side: Entry) -> tuple[int, bool]:
        stale = sum(is_stale(side, s) for s in fitted(side).values() if not s.get("rerun"))
        return stale, base is not None and side["response"] == base["response"]

    chosen = min((ours, theirs), key=unfit)
    fields |= {key: chosen.get(key) for key in _RESPONSE} | {"scores": fitted(chosen)}
    return cast(Entry, {key: value for key, value in fields.items() if value is not None})


def _removed_and_changed(base: Entry, changed: Entry) -> Entry | None:
    """Only the merged cases can say whether it is gone, and an update reads those."""
    scores = changed["scores"]
    if all(_measured(scores[slot]) == _measured(base["scores"].get(slot)) for slot in scores):
        return None
    return {**changed, "scores": {slot: _open(stored) for slot, stored in scores.items()}}


def _merged_score(slot: str, leads: Mapping[str, float], *sides: Stored | None) -> Stored | None:
    base, ours, theirs = sides
    if _measured(theirs) in (_measured(base), _measured(ours)):
        stored = ours
    elif _measured(ours) == _measured(base):
        stored = theirs
    else:
        stored = _open(cast(Stored, ours or theirs))
    if stored is None:
        return None
    stored = stored.copy()
    stored.pop("best", None)
    by_tag = _merged_best(_higher_is_better(slot, leads), *sides)
    if best := {tag: at for tag, at in by_tag.items() if at != stored["value"]}:
        stored["best"] = best
    return stored


def _merged_best(higher_is_better: bool, *sides: Stored | None) -> dict[str, float]:
    """Merge the score's value in each gate's best state. Of two new ones, the better stands."""
    better = max if higher_is_better else min

    def both(base: float | None, *changed: float | None) -> float | None:
        return better(value for value in changed if value is not None)

    best = {}
    for tag in sorted({tag for side in sides[1:] if side for tag in side.get("best", {})}):
        values = (side.get("best", {}).get(tag, side["value"]) if side else None for side in sides)
        if (value := _pick(*values, both=both)) is not None:
            best[tag] = value
    return best


def _measured(stored: Stored | None) -> list[object] | None:
    parts = ("value", "key", "unanswered", "rerun")
    return [stored.get(part) for part in parts] if stored else None


def _open(stored: Stored) -> Stored:
    return {**stored, "value": None, "rerun": True}
