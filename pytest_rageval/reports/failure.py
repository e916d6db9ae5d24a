"""The text of a gate that didn't pass."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_rageval.config.load import Config
from pytest_rageval.engine.project import Project
from pytest_rageval.gate.advice import versions_changed
from pytest_rageval.gate.base import UPGRADE_RULE, GateResult
from pytest_rageval.gate.budget import over_budget
from pytest_rageval.gate.coverage import ABOUT_RECORDING
from pytest_rageval.gate.standard import Standard
from pytest_rageval.model import Result, Run
from pytest_rageval.reports import describe
from pytest_rageval.reports.failing_cases import case_evidence
from pytest_rageval.text.counting import listed, number, plural
from pytest_rageval.text.normalize import one_line, printable

CASES_SHOWN = 5
_LABEL = "Commit the baseline, and have a reviewer set the label for --rag-accept."


class Step(NamedTuple):
    lead: str
    command: str
    afterwards: str = ""

    def lines(self) -> list[str]:
        return [
            f"{self.lead} {self.command}",
            *([f"  {self.afterwards}"] if self.afterwards else []),
        ]


def failure_text(result: GateResult, project: Project, run: Run) -> str:
    """Say what the gate found, which cases are behind it, and what to do next."""
    if [finding.rule for finding in result.findings] == [UPGRADE_RULE]:
        return printable(f"{result.gate.id}: {result.findings[0].message}")
    paired = result.comparison
    moved = describe.movement(paired) if paired and paired.pairs else number(result.value)
    measured = f" {moved}" if result.value is not None else ": not measured"
    lines = [f"{result.gate.id}{measured}"]
    lines += [f"  {finding.message}" for finding in result.findings]
    lines.append(f"  limits: {describe.limits(result)} ({result.gate.place})")
    lines.append(f"  cases: {describe.counts(result)}")
    if result.gate.metric.judged and run.judge:
        lines.append(f"  judge: {describe.judge_line(run.judge)}")
    lines += [f"  changed: {change}" for change in versions_changed(run, result.baseline)]

    results = {each.case.id: each for each in run.results + run.former}
    worst = [results[case_id] for case_id in result.worst if case_id in results]
    lines += _cases(result, worst, project, run)
    lines.append("")
    for step in next_steps(result, project.config, project.standard):
        lines += step.lines()
    return "\n".join(printable(line).replace("\n", "\n    ") for line in lines).rstrip()


def next_steps(result: GateResult, config: Config, standard: Standard) -> list[Step]:
    """Say what to do about a red gate."""
    steps = []
    if result.worst and config.settings.keep_runs:  # `explain` reads a kept run
        steps.append(Step("Next:", describe.explain_command(config.source.shown, result.worst[0])))
    blocking = [finding for finding in result.findings if finding.status != "skipped"]
    unsaid = [finding for finding in blocking if finding.rule not in ABOUT_RECORDING]
    if unsaid and all(finding.relative for finding in blocking):
        # A pull request can't give up the best state by itself either.
        drifted = standard.has_target and any(finding.rule == "max_drift" for finding in unsaid)
        needs_label = drifted or (standard.other and result.baseline is standard.other)
        steps.append(
            Step("If this is intended:", standard.commands.update, _LABEL if needs_label else "")
        )
    return steps


def _cases(result: GateResult, worst: list[Result], project: Project, run: Run) -> Iterator[str]:
    metric, mode = result.gate.metric, project.config.settings.evidence
    # One cause, such as a judge that is down, is said once for all of its cases.
    by_error: dict[str, list[str]] = {}
    scored = []
    # By conversation: the turns that went wrong, of which only the first is shown.
    wrong_turns: dict[str, list[str]] = {}
    for case in worst:
        if error := case.error or case.scores[metric.name].error:
            by_error.setdefault(error, []).append(case.case.id)
            continue
        if case.case.conversation not in wrong_turns:
            scored.append(case)
        if case.case.conversation:
            wrong_turns.setdefault(case.case.conversation, []).append(case.case.id)
    for error, ids in list(by_error.items())[:CASES_SHOWN]:
        yield from ("", listed([one_line(case_id) for case_id in ids]), f"  {one_line(error, 700)}")
    before = {p.case_id: p.before for p in result.comparison.pairs} if result.comparison else {}
    costly = over_budget(result, run)
    for case in scored[:CASES_SHOWN]:
        score = case.scores[metric.name]
        change = describe.change(before.get(case.case.id), score)
        yield ""
        cause = "high_cost" if case.case.id in costly else project.diagnose(case)
        yield f"{one_line(case.case.id)}  {change}  {cause}  ({case.case.place})"
        turns = wrong_turns.get(case.case.conversation)
        about = _in_conversation(case, turns, project, run) if turns else ()
        for label, text in (*about, *case_evidence(metric, case, score, mode)):
            yield f"  {label + ':':<13}{one_line(text, 600 if label == 'note' else 200)}"
    rest = [c.case.id for c in scored[CASES_SHOWN:]]
    rest += [case_id for ids in list(by_error.values())[CASES_SHOWN:] for case_id in ids]
    if rest:
        yield from ("", f"{plural(len(rest), 'more case')}: {one_line(listed(rest, 20), 600)}")


def _in_conversation(
    first: Result, wrong: Sequence[str], project: Project, run: Run
) -> Iterator[tuple[str, str]]:
    name, position = first.case.conversation, len(first.case.earlier_turns)
    others = f"; then {listed(wrong[1:])}" if wrong[1:] else ""
    yield "turn", f"{name} first went wrong here, at turn {position + 1}{others}"
    for other in run.results:
        is_earlier = other.case.conversation == name and len(other.case.earlier_turns) < position
        if is_earlier and (cause := project.diagnose(other)) not in ("ok", "undetermined"):
            yield "  but see", f"{other.case.id}, which shows a fault of its own: {cause}"
            return
