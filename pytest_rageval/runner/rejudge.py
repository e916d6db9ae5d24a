"""Carrying the baseline over to another judge, by rescoring the responses that it was made from."""

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace

from pytest_rageval.config.agreement import AgreementGate
from pytest_rageval.config.gates import Gate
from pytest_rageval.errors import InputError, usage_error
from pytest_rageval.files.paths import shown
from pytest_rageval.gate.baseline import Baseline, Entry, baseline_of, response_hash, split_slot
from pytest_rageval.gate.result import GateResult
from pytest_rageval.gate.rules import Standard, check_gate
from pytest_rageval.gate.statistics import summarize
from pytest_rageval.metrics.base import pairing_key
from pytest_rageval.model import JudgeRecord, Result, Run, Status
from pytest_rageval.progress import Progress
from pytest_rageval.runner.evaluation import Evaluation
from pytest_rageval.runner.project import Project
from pytest_rageval.runner.scoring import score_results
from pytest_rageval.store.baselines import write_baseline
from pytest_rageval.store.runs import find_run, kept_runs, read_run
from pytest_rageval.text.counting import listed, number, plural


@dataclass
class Rejudged:
    # The baseline was written only if this is "passed".
    status: Status
    judge: JudgeRecord
    # What was done, or why nothing was.
    lines: list[str] = field(default_factory=list)


def rejudge(project: Project, run_name: str, progress: Progress) -> Rejudged:
    """Add this judge's scores to the baseline. Nothing else in it changes."""
    config, old = project.config, project.standard.working
    gates = [gate for gate in config.gates if gate.metric.judged and not project.why_skipped(gate)]
    # That gate is about labels, and has no baseline.
    gates = [gate for gate in gates if not isinstance(gate, AgreementGate)]
    if not gates:
        fix = "Add one, such as `{metric: faithfulness, max_drop: 0.05}`."
        raise usage_error("no gate uses this judge", fix, config.source.place(("gates",)))
    if old is None or not old.entries:
        fix = f"Record one: {project.standard.update_command}"
        raise usage_error("there is no baseline to carry over", fix)
    kept = read_run(find_run(config, run_name))
    results = _baseline_results(project, kept, old, gates)

    evaluation = Evaluation(project, progress)
    try:
        evaluation.plan(gates)
        session = evaluation.session
        session.open()
        answered = {r.case.id for r in results if _has_answer(r) and _wants_answer(r, old)}
        score_results([r for r in results if r.case.id in answered], gates, session.ask)
        unanswered = [r for r in results if r.case.id not in answered]
        score_results(unanswered, [g for g in gates if not g.metric.needs_answer], session.ask)
    finally:
        evaluation.close()

    run = replace(kept, results=results, judge=session.record)
    new = _with_scores(old, baseline_of(run, {gate.metric.name: gate.metric for gate in gates}))
    every = [check_gate(gate, run, Standard(new, updating=True)) for gate in gates]
    checked = [result for result in every if result.applicable]
    if not checked:
        fix = "Use a run that has the answers: one made without --rag-retrieval-only."
        raise usage_error(f"the run {kept.id} has nothing that a judged gate scores", fix)
    statuses = {result.status for result in checked}
    if statuses & {"failed", "error"}:
        status: Status = "failed" if "failed" in statuses else "error"
        return Rejudged(status, session.record, _refusal(checked, results))
    write_baseline(config.settings.baseline, new)
    head = f"Updated {shown(config.settings.baseline)} from the run {kept.id}."
    left = [
        f"  {result.gate.id}: not carried over, since the run has nothing for it to score"
        for result in every
        if not result.applicable
    ]
    return Rejudged("passed", session.record, [head, *_describe(old, new, run, checked), *left])


def _baseline_results(
    project: Project, run: Run, baseline: Baseline, gates: Sequence[Gate]
) -> list[Result]:
    """The run's unscored results for the baseline's cases, once they are known to be its own.

    A case that differs is not just left out: with no score from the new judge it would count as
    added, and adding never blocks.
    """
    shared = _shared(run, baseline)
    if shared and not (differing := _differing(run, baseline, gates)):
        # With the baseline's tags, so that each gate covers the cases that it covered then.
        tags = {case_id: entry["tags"] for case_id, entry in baseline.entries.items()}
        return [replace(r, case=replace(r.case, tags=tags[r.case.id]), scores={}) for r in shared]
    what = "has a response to none of the baseline's cases"
    if shared:
        what = f"is not what the baseline was made from: {'; '.join(differing)}"
    fitting: list[tuple[int, int, str]] = []
    for path in reversed(kept_runs(project.config)):
        with suppress(InputError):
            other = read_run(path)
            if _shared(other, baseline) and not _differing(other, baseline, gates):
                fitting.append((-len(_shared(other, baseline)), len(fitting), other.id))
    fix = (
        f"Use the run {min(fitting)[2]}, which is."
        if fitting
        else "Run the gate on the commit that recorded the baseline, and use that run."
    )
    accept = f"To accept today's responses instead: {project.standard.update_command}"
    raise usage_error(f"the run {run.id} {what}", f"{fix} {accept}")


def _shared(run: Run, baseline: Baseline) -> list[Result]:
    return [r for r in run.results if r.response is not None and r.case.id in baseline.entries]


def _differing(run: Run, baseline: Baseline, gates: Sequence[Gate]) -> list[str]:
    found: dict[str, list[str]] = {}
    for result in _shared(run, baseline):
        entry = baseline.entries[result.case.id]
        if not _same_response(result, entry):
            found.setdefault("other responses to", []).append(result.case.id)
        elif not _same_case(result, entry, gates):
            found.setdefault("edits to", []).append(result.case.id)
    return [
        f"it has {how} {plural(len(ids), 'case')} ({listed(ids)})" for how, ids in found.items()
    ]


def _same_response(result: Result, entry: Entry) -> bool:
    assert result.response is not None
    # Where one side generated no answer, its hash is the passages' half alone.
    shorter, longer = sorted([response_hash(result.response), entry["response"]], key=len)
    both_answered = _has_answer(result) and "answer" in entry
    same_refusal = not both_answered or result.refused == entry.get("refused", False)
    return longer.startswith(shorter) and same_refusal


def _same_case(result: Result, entry: Entry, gates: Sequence[Gate]) -> bool:
    keys: dict[str, set[str | None]] = {}
    for slot, stored in entry["scores"].items():
        keys.setdefault(split_slot(slot)[0], set()).add(stored["key"])
    return result.case.query == entry["query"] and all(
        pairing_key(gate.metric, result.case) in keys[gate.metric.name]
        for gate in gates
        if gate.metric.name in keys
    )


def _has_answer(result: Result) -> bool:
    response = result.response
    return bool(response and (response.answer is not None or response.fields or response.refused))


def _wants_answer(result: Result, baseline: Baseline) -> bool:
    return "answer" in baseline.entries[result.case.id]


def _with_scores(old: Baseline, scored: Baseline) -> Baseline:
    new = deepcopy(old)
    new.judges = scored.judges | new.judges
    for case_id, entry in scored.entries.items():
        new.entries[case_id]["scores"] |= entry["scores"]
    return new


def _refusal(checked: Sequence[GateResult], results: Sequence[Result]) -> list[str]:
    lines = ["The baseline was not changed."]
    findings = [(r.gate.id, f) for r in checked for f in r.findings if f.status != "skipped"]
    lines += [f"  {gate_id}: {finding.message}" for gate_id, finding in findings]
    errors = [(r.case.id, s.error) for r in results for s in r.scores.values() if s.error]
    lines += [f"  {case_id}: {error}" for case_id, error in errors[:1]]
    if any(finding.rule in ("min", "max") for _, finding in findings):
        lines.append(
            "Limits don't carry from one judge to another: set one for this judge, in a gate "
            "with `judge:`, and run this again. The verdicts are cached."
        )
    return lines


def _describe(old: Baseline, new: Baseline, run: Run, checked: Sequence[GateResult]) -> list[str]:
    identity = run.judge.identity if run.judge else ""
    lines, lacking = [], set()
    for metric in {result.gate.metric.name: result.gate.metric for result in checked}.values():
        by_judge: dict[str, dict[str, float | None]] = {identity: {}}
        for case_id, entry in new.entries.items():
            for slot, stored in entry["scores"].items():
                name, judge = split_slot(slot)
                if name == metric.name:
                    by_judge.setdefault(judge, {})[case_id] = stored["value"]
        now = by_judge.pop(identity)
        scored = sum(value is not None for value in now.values())
        line = f"  {metric.name}: {_mean(now, now)} on {plural(scored, 'case')}"
        for judge, values in by_judge.items():
            model = old.judges.get(judge, {}).get("model", judge)
            line += f"; {_mean(values, now)} by {model}, whose scores are kept"
        lines.append(line)
    judged = {result.gate.metric.name for result in checked}
    for case_id, entry in new.entries.items():
        slots = [split_slot(slot) for slot in entry["scores"]]
        by_others = {name for name, judge in slots if judge}
        if (by_others & judged) - {name for name, judge in slots if judge == identity}:
            lacking.add(case_id)
    if lacking:
        lines.append(
            f"  not carried over, so not yet compared under this judge: {listed(sorted(lacking))}. "
            "Rejudge a run that has them."
        )
    if any(result.repeats for result in run.results):
        lines.append(
            "  Only the first of each case's repeats could be checked against the baseline."
        )
    return lines


def _mean(values: dict[str, float | None], among: dict[str, float | None]) -> str:
    found = [value for case_id, value in values.items() if value is not None and case_id in among]
    return number(summarize(found) if found else None)
