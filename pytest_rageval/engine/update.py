"""Accepting a run as the baseline."""

from pytest_rageval.datasets.select import smoke_subset
from pytest_rageval.engine.outcome import Outcome
from pytest_rageval.engine.project import Project
from pytest_rageval.errors import InputError
from pytest_rageval.files.paths import shown
from pytest_rageval.gate.base import GateResult
from pytest_rageval.gate.baseline import Baseline, pruned, split_slot, to_rerun, updated
from pytest_rageval.gate.drift import forgets_best
from pytest_rageval.gate.pairing import Comparison
from pytest_rageval.gate.updating import with_unchanged_lines
from pytest_rageval.model import went_wrong
from pytest_rageval.store.baselines import change_baseline
from pytest_rageval.text.counting import listed, number, plural


def update_baseline(project: Project, outcome: Outcome) -> list[str]:
    """Write a run that passed into the baseline. Returns what changed, or why nothing did."""
    if outcome.status != "passed":
        blocking = [g.gate.id for g in outcome.gates if g.is_red]
        why = f"{listed(blocking)} did not pass" if blocking else "no gate was measured"
        return [f"The baseline was not updated: {why}."]

    try:
        old, new = change_baseline(project.config, lambda old: _accepted(project, outcome, old))
    except (OSError, InputError) as error:
        outcome.unfinished = f"The baseline could not be written, and is as it was: {error}"
        return [outcome.unfinished]
    return _describe_update(shown(project.config.settings.baseline), old, new, outcome)


def _accepted(project: Project, outcome: Outcome, old: Baseline) -> Baseline:
    run = outcome.run
    metrics = {r.gate.metric.name: r.gate.metric for r in outcome.gates if r.cases}
    new = updated(old, run, metrics)
    left_out = {r.gate.id for r in outcome.gates if not project.is_for_another_judge(r.gate)}
    left_out -= {result.gate.id for result in outcome.gates if result.status == "passed"}
    if not (run.smoke or run.tags or left_out):
        wanted = _wanted(project, new, outcome)
        for case_id, names in _added_since(project.standard.working or Baseline(), old).items():
            wanted.setdefault(case_id, set()).update(names)
        new = pruned(new, wanted)
    # A gate that was left out shares its scores with any other on the same metric.
    gates = [
        gate
        for gate in project.config.case_gates
        if gate.metric.name in metrics and not project.is_for_another_judge(gate)
    ]
    varies = any(gate.only_the_whole_counts for gate in gates)
    smoke = smoke_subset(project.cases, project.config.settings.smoke) if varies else []
    return with_unchanged_lines(old, new, run, gates, project.standard, {c.id for c in smoke})


def _added_since(start: Baseline, now: Baseline) -> dict[str, set[str]]:
    """The metrics that another update stored during this run. It may know of newer cases."""
    added = {}
    for case_id, entry in now.entries.items():
        known = start.entries[case_id]["scores"] if case_id in start.entries else {}
        if slots := entry["scores"].keys() - known.keys():
            added[case_id] = {split_slot(slot)[0] for slot in slots}
    return added


def _wanted(project: Project, baseline: Baseline, outcome: Outcome) -> dict[str, set[str]]:
    """Return, for each case, the metrics that today's gates use. The others are pruned."""
    gates = project.config.gates
    wanted = {
        case.id: {g.metric.name for g in gates if g.applies_to(case)}
        for case in project.cases
        if case.id in baseline.entries
    }
    # A user's function says only when it is run that it doesn't apply.
    ran = [checked.gate for checked in outcome.gates if checked.cases]
    for result in outcome.run.results:
        unscored = {gate.metric.name for gate in ran if gate.covers(result.case)}
        wanted.get(result.case.id, set()).difference_update(unscored - result.scores.keys())
    return wanted


def _is_recorded(result: GateResult, paired: Comparison, old: Baseline, new: Baseline) -> bool:
    """Whether the update recorded a change in the gate's metric, for any case."""

    def values(baseline: Baseline) -> dict[tuple[str, str], float | None]:
        return {
            (case_id, slot): stored["value"]
            for case_id, entry in baseline.entries.items()
            for slot, stored in entry["scores"].items()
            if split_slot(slot)[0] == result.gate.metric.name
        }

    has_moved = bool(paired.won or paired.lost)
    if has_moved and not result.gate.only_the_whole_counts:
        return True
    return bool(has_moved or paired.delta) and values(old) != values(new)


def _describe_update(path: str, old: Baseline, new: Baseline, outcome: Outcome) -> list[str]:
    lines = [f"Updated {path}: {plural(len(new.entries), 'case')}."]
    changed = sum(entry != old.entries.get(case_id) for case_id, entry in new.entries.items())
    if new.entries == old.entries:
        return [f"{lines[0]} No line changed, since nothing that is gated did."]
    if old.entries and changed:
        lines[0] += f" {plural(changed, 'line')} changed."
    for result in (g for g in outcome.gates if not g.gate.on_labels):
        paired, name = result.comparison, result.gate.id
        if result.scored and not (paired and paired.pairs):
            lines.append(f"  {name}: {number(result.value)}, new")
        elif paired and _is_recorded(result, paired, old, new):
            line = f"  {name}: {number(paired.before)} → {number(paired.after)}"
            lines.append(line + (f"; worse: {listed(paired.lost)}" if paired.lost else ""))
        if result.gate.rules.max_drift is not None and forgets_best(
            result.gate, old, new, outcome.run
        ):
            lines.append(f"  {name}: a loss past max_drift is accepted, and drift counts from here")
    edited = {i for g in outcome.gates if g.comparison for i in g.comparison.edited}
    erred = [result.case.id for result in outcome.run.results if went_wrong(result)]
    groups = {
        "added": new.entries.keys() - old.entries.keys() if old.entries else set(),
        "edited": edited,
        "removed": old.entries.keys() - new.entries.keys(),
        "measured again after a merge": (to_rerun(old).keys() & new.entries) - to_rerun(new).keys(),
        "still to be measured after a merge, by a full run with each judge": to_rerun(new).keys(),
        "not stored, since they went wrong": set(erred),
    }
    return lines + [f"  {what}: {listed(sorted(ids))}" for what, ids in groups.items() if ids]
