"""The third step: diagnosing each case, advising on the run, and storing what is to be kept."""

from collections.abc import Iterator, Sequence

from pytest_rageval.engine.outcome import Outcome, run_header
from pytest_rageval.engine.project import Project
from pytest_rageval.engine.resume import run_finished
from pytest_rageval.engine.update import update_baseline
from pytest_rageval.files.memory import collector_paused
from pytest_rageval.gate import advice
from pytest_rageval.gate.agreement import by_metric, summary_of
from pytest_rageval.gate.base import GateResult
from pytest_rageval.gate.budget import over_budget
from pytest_rageval.gate.coverage import UNRECORDED_RULE
from pytest_rageval.gate.statistics import EPSILON
from pytest_rageval.gate.turns import first_wrong_turns
from pytest_rageval.gate.upgrade import upgrade_message
from pytest_rageval.model import Run
from pytest_rageval.store.calibrations import last_calibration, remember
from pytest_rageval.store.git import head_commit
from pytest_rageval.store.runs import keep_run, kept_headers
from pytest_rageval.text.counting import listed, number


@collector_paused()
def conclude(project: Project, run: Run, gates: list[GateResult]) -> Outcome:
    """Make the outcome of a scored run, from the results of its gates. It writes nothing."""
    config, baseline = project.config, project.standard.for_reports
    costly = {case_id for gate in gates for case_id in over_budget(gate, run)}
    for result in run.results + run.former:
        result.diagnosis = project.diagnose(result)
        if costly and result.diagnosis == "ok" and result.case.id in costly:
            result.diagnosis = "high_cost"
    earlier = kept_headers(config) if config.settings.keep_runs else ()
    about_labels = map(str, project.labels.warnings) if run.labels is not None else ()
    run.commit = head_commit(config.root)
    return Outcome(
        config,
        run,
        gates,
        project.standard,
        baseline,
        incomplete=_why_incomplete(project, gates),
        advice=advice.advise(run, gates, config.settings.advice),
        weak_tags=advice.weak_tags(run, gates),
        first_wrong_turns=first_wrong_turns(run, gates),
        new_failures=advice.new_failures(run, gates, earlier),
        versions_changed=advice.versions_changed(run, baseline),
        limits_changed=project.limits_changed,
        accepted=[*project.accepted, *_accepted_losses(gates)],
        upgrade=upgrade_message(gates, run, project.standard),
        calibration=summary_of(by_metric(run.labels or ())) or last_calibration(config, run.judge),
        warnings=[*project.warnings, *about_labels, *run.warnings],
    )


@collector_paused()
def store_outcome(project: Project, outcome: Outcome) -> None:
    """Store the run and the judge's calibration, and update the baseline if that was asked for."""
    config, run = project.config, outcome.run
    if run.judge and run.labels:
        outcome.warnings += remember(config, run.judge, "labels", summary_of(by_metric(run.labels)))
    if project.options.update:
        outcome.update = update_baseline(project, outcome)
    if run.results:
        try:
            keep_run(config, run, run_header(outcome))
        except OSError as error:
            outcome.warnings.append(f"the run was not kept: {error}")
    outcome.warnings += run_finished(project, outcome.status, run)


def _accepted_losses(gates: Sequence[GateResult]) -> Iterator[str]:
    for result in (each for each in gates if each.gate.rules.has_rule):
        if (since := result.since_ref) and (since.lost or since.drop > EPSILON):
            worse = f"; worse: {listed(since.lost, len(since.lost))}" if since.lost else ""
            yield f"{result.gate.id}: {number(since.before)} → {number(since.after)}{worse}"
        if since and since.outdated:
            yield f"{result.gate.id}: scored by another version, and not compared"


def _why_incomplete(project: Project, gates: Sequence[GateResult]) -> list[str]:
    options, size = project.options, f"{len(project.selected)} of {len(project.cases)} cases"
    chosen = [
        "the smoke subset" if options.smoke else "",
        f"the tag {', '.join(options.tags)}" if options.tags else "",
        f"shard {options.shard[0]}/{options.shard[1]}" if options.shard else "",
    ]
    reasons = [f"only {' of '.join(filter(None, chosen))} ({size})"] if any(chosen) else []
    skipped: dict[str, list[str]] = {}
    for result in gates:
        for finding in result.findings:
            if finding.status == "skipped":
                verb = "" if finding.rule == UNRECORDED_RULE else " skipped"
                skipped.setdefault(f"{verb}: {finding.message}", []).append(result.gate.id)
    return reasons + [listed(ids) + why for why, ids in skipped.items()]
