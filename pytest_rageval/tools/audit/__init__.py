"""`rageval audit`: plant known faults in a kept run, and show which of them the gates catch.

The run is scored on today's cases and gates. The system is never asked.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_rageval.engine.judging import judging
from pytest_rageval.engine.project import Options, Project, open_project
from pytest_rageval.engine.respond import result_of
from pytest_rageval.engine.score import needed_by, score_each
from pytest_rageval.errors import JudgeError, usage_error
from pytest_rageval.gate.base import Gate
from pytest_rageval.gate.baseline import baseline_of
from pytest_rageval.gate.noise import measure_noise
from pytest_rageval.gate.standard import Standard
from pytest_rageval.judges.session import JudgeSession
from pytest_rageval.model import Result, Run, Status, asked, has_answer
from pytest_rageval.progress import Progress
from pytest_rageval.reports.describe import judge_notes, labelled
from pytest_rageval.store.runs import find_run, read_run
from pytest_rageval.text.counting import listed, plural
from pytest_rageval.tools import say
from pytest_rageval.tools.audit.faults import FAULTS, Fault, Planter
from pytest_rageval.tools.audit.optional_faults import OPTIONAL_FAULTS
from pytest_rageval.tools.audit.report import fault_lines, noise_lines
from pytest_rageval.tools.audit.strengths import sensitivity


@dataclass
class _Audit:
    run: Run
    # The gates that pass without a fault, on which the faults are tried.
    gates: list[Gate]
    warnings: list[str] = field(default_factory=list)
    # Whether the judge failed on anything, which leaves the audit incomplete.
    has_errors: bool = False


def audit(config_path: Path, run_name: str, judge_name: str | None, *, no_judge: bool) -> Status:
    project = open_project(config_path, Options(judge=judge_name, no_judge=no_judge))
    kept, progress = read_run(find_run(project.config, run_name)), Progress()
    run = replace(kept, results=_responses_to_todays_cases(project, kept))
    state = _Audit(run, [])
    if unused := len(project.cases) - len(run.results):
        why = "the run has no response for them"
        state.warnings.append(f"{plural(unused, 'case')} left out: {why}")
    gates, faults = _usable_gates(project, state), []
    with judging(project.config, judge_name, [gate.metric for gate in gates], progress) as judge:
        run.judge = judge.record if judge else None
        score_each(needed_by(gates, run.results), judge)
        standard = _keep_passing_gates(project, gates, state)
        planter = Planter(run.results, project.diagnose, scoring=project.config.settings.scoring)
        tried = (*FAULTS, *OPTIONAL_FAULTS)
        for done, fault in enumerate(tried, 1):
            planted = _plant_and_score(planter, fault, state, judge)
            if planted or fault in FAULTS:
                faults.append(sensitivity(fault, run, planted, state.gates, standard))
            progress.step("planting faults", done, len(tried))
    noise = [found for gate in gates if (found := measure_noise(gate, run.results))]
    lines = [*fault_lines(run, state.gates, faults), *noise_lines(noise)]
    lines += labelled("judge", judge_notes(run.judge)) + labelled("warning", state.warnings)
    say("\n".join(lines).rstrip())
    return "error" if state.has_errors else "passed"


def _keep_passing_gates(project: Project, gates: list[Gate], state: _Audit) -> Standard:
    """Make the run its own baseline, so that a relative rule sees only the planted fault."""
    metrics = {gate.metric.name: gate.metric for gate in gates}
    standard = Standard(baseline_of(state.run, metrics), known_ids=project.standard.known_ids)
    for gate in gates:
        result = gate.check(state.run, standard)
        if result.status == "passed":
            state.gates.append(gate)
        else:
            state.has_errors |= bool(result.errors)
            why = result.findings[0].message
            state.warnings.append(f"{gate.id} left out: it doesn't pass without a fault ({why})")
    if not state.gates and state.has_errors:
        scores = (score for result in state.run.results for score in result.scores.values())
        raise JudgeError(f"the run can't be scored: {next(s.error for s in scores if s.error)}")
    return standard


def _responses_to_todays_cases(project: Project, kept: Run) -> list[Result]:
    """Take the run's responses, without their scores, for the cases that still ask the same."""
    recorded = {result.case.id: result for result in kept.results}
    results = [
        result_of(case, [old.response, *old.repeats])
        for case in project.cases
        if (old := recorded.get(case.id)) and old.response and asked(old.case) == asked(case)
    ]
    if not results:
        raise usage_error("the run has no response to any of today's cases", "Run the gate again.")
    return results


def _usable_gates(project: Project, state: _Audit) -> list[Gate]:
    responses = [result.response for result in state.run.results if result.response]
    has_answers = any(map(has_answer, responses))
    gates, left_out = [], dict[str, list[str]]()
    for gate in project.config.gates:
        why = project.why_skipped(gate)
        if gate.metric.needs_answer and not has_answers:
            why = "the run has no answers"
        if why:
            left_out.setdefault(why.replace("--rag-", "--"), []).append(gate.id)
        elif not gate.on_labels:
            gates.append(gate)
    state.warnings += [f"{listed(ids)} left out: {why}" for why, ids in left_out.items()]
    return gates


def _plant_and_score(
    planter: Planter, fault: Fault, state: _Audit, judge: JudgeSession | None
) -> dict[str, Result]:
    """Plant the fault in every case that can have it, and score those once for all strengths."""
    planted = {}
    unmoved = {gate.metric.name for gate in state.gates if not fault.moves(gate.metric)}
    for clean in state.run.results:
        if result := planter.plant(fault, clean):
            planted[clean.case.id] = result
            result.scores = {name: s for name, s in clean.scores.items() if name in unmoved}
    score_each(needed_by(state.gates, planted.values()), judge)
    errors = {i: s.error for i, r in planted.items() for s in r.scores.values() if s.error}
    if errors:
        state.has_errors = True
        count, first = plural(len(errors), "case"), next(iter(errors.values()))
        state.warnings.append(f"{fault.name}: {count} left out, being unscored ({first})")
    return {case_id: result for case_id, result in planted.items() if case_id not in errors}
