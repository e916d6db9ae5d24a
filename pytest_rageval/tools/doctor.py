"""`rageval doctor`: try the system, the judge and the clone, and say what to fix."""

import shlex
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from pytest_rageval.config.services import FILL_IN
from pytest_rageval.engine.judging import judge_of, unscorable_metrics
from pytest_rageval.engine.project import Options, Project, open_project
from pytest_rageval.engine.respond import respond
from pytest_rageval.engine.score import needed_by, score_each, score_or_question, score_results
from pytest_rageval.engine.variation import ask_repeatedly, gates_with_noise, remedy_for, varies
from pytest_rageval.errors import InputError, JudgeError
from pytest_rageval.files.paths import shown
from pytest_rageval.files.yamldata import flow_yaml
from pytest_rageval.gate.base import Gate
from pytest_rageval.gate.baseline import to_rerun
from pytest_rageval.metrics.evidence import evidence_of, evidence_ranks, scored_by_quotes
from pytest_rageval.model import Case, Passage, Response, Result, Score, Status, extras_of
from pytest_rageval.progress import Progress
from pytest_rageval.reports.describe import cases_needed
from pytest_rageval.store import merge_driver
from pytest_rageval.text.counting import first_warnings, listed, number, plural
from pytest_rageval.text.normalize import one_line, printable
from pytest_rageval.tools import say

_CASES_REPEATED, _ROUNDS = 5, 3
_TRUE = "The library opens at nine in the morning."
# Only one of its two statements is in the passage, which exposes a judge that always says the same.
_PROBE = Response(
    f"{_TRUE} The library lends bicycles to its members.",
    [Passage("library", f"{_TRUE} It is closed on Sundays.")],
)


class Check(NamedTuple):
    # A note is worth reading, but doesn't stop the gate from measuring.
    status: Literal["ok", "note", "FIX"]
    subject: str
    text: str


def doctor(config_path: Path, system: str | None, judge: str | None) -> Status:
    """Print each check as it is made. Nothing is stored, and the cache is not used."""
    project = open_project(config_path, Options(system=system, judge=judge))
    to_fix = 0
    for check in _checks(project, Progress()):
        to_fix += check.status == "FIX"
        label = f"{check.status:6}{check.subject:10}"
        say(label + printable(check.text).replace("\n", "\n" + " " * len(label)))
    say("", f"{plural(to_fix, 'thing')} to fix." if to_fix else "Nothing to fix.")
    return "failed" if to_fix else "passed"


def _checks(project: Project, progress: Progress) -> Iterator[Check]:
    gates = [gate for gate in project.config.gates if not project.is_for_another_judge(gate)]
    yield from _cases(project, gates)
    for subject, checks in (("system", _system), ("judge", _judge)):
        try:
            yield from checks(project, gates, progress)
        except (InputError, JudgeError) as error:
            yield Check("FIX", subject, str(error))
    yield from _baseline(project, gates)


def _baseline(project: Project, gates: list[Gate]) -> Iterator[Check]:
    path, root = project.config.settings.baseline, project.config.root
    baseline, command = project.standard.working, project.standard.commands.update
    if baseline and (ids := sorted(to_rerun(baseline))):
        yield Check(
            "FIX", "baseline", f"both sides of a merge changed {listed(ids)}. Run: {command}"
        )
    elif baseline:
        yield Check("ok", "baseline", f"{plural(len(baseline.entries), 'case')} in {baseline.name}")
    elif any(gate.rules.is_relative for gate in gates):
        yield Check("note", "baseline", f"there is no {shown(path)} yet. Record it: {command}")
    else:
        return
    has_attribute = merge_driver.has_attribute(path, root)
    if has_attribute and merge_driver.has_driver(root):
        yield Check("ok", "git", "it merges the baseline by case")
    elif has_attribute is not None:
        steps = [] if merge_driver.has_driver(root) else [shlex.join(merge_driver.config_command())]
        if not has_attribute:
            line, file = merge_driver.attribute_for(path, root)
            steps.append(f"add this line to {shown(file)}: {line}")
        text = "this clone lacks the baseline's merge driver. `rageval init` sets it up, or:"
        yield Check("note", "git", "\n".join([text, *steps]))


def _cases(project: Project, gates: list[Gate]) -> Iterator[Check]:
    counts = f"{plural(len(project.cases), 'case')}, {plural(len(gates), 'gate')}"
    yield Check("ok", "config", f"{project.config.source.shown}: {counts}")
    yield from (Check("note", "cases", warning) for warning in first_warnings(project.warnings))
    for gate in gates:
        if not gate.on_labels and not any(map(gate.applies_to, project.cases)):
            needed = cases_needed(gate.metric, gate.rules.tag)
            fix = f"It needs {needed}. Add one, or remove the gate."
            yield Check("FIX", "cases", f"{gate.place}: {gate.id} applies to no case. {fix}")


def _system(project: Project, gates: list[Gate], progress: Progress) -> Iterator[Check]:
    if (settings := project.config.system_settings(project.options.system)) is None:
        text = (
            "there is no `system:`. Add one; or, for a rag_system fixture, which only pytest can "
            f"build, try: pytest --rag-gate{project.flags} --rag-smoke"
        )
        yield Check("note", "system", text)
        return
    # A service that is asked to search a collection of that name may just find nothing.
    if settings.http and FILL_IN in str([settings.http.url, settings.http.body]):
        yield Check("FIX", "system", f"`url` or `body` still says {FILL_IN}. Put your value there.")
        return
    # Use the case that the most gates apply to.
    case = max(
        project.cases,
        key=lambda case: (sum(gate.applies_to(case) for gate in gates), len(extras_of(case))),
    )
    gates = [gate for gate in gates if gate.applies_to(case)]
    answers = any(gate.metric.needs_answer for gate in gates)
    with closing(project.open_system(progress)) as system:
        [result] = respond(system, [case], progress, answers=answers)
        notes, repeated = system.notes(), []
        # Only a second turn shows whether the system can be told the earlier ones.
        turn = next((each for each in project.cases if len(each.earlier_turns) == 1), None)
        is_untried = result.response and not case.earlier_turns
        later = respond(system, [turn], progress) if turn and is_untried else []
        if result.response and not system.recorded:
            repeated = ask_repeatedly(
                project, system, progress, most_cases=_CASES_REPEATED, rounds=_ROUNDS
            )
    warnings = first_warnings([str(warning) for warning in system.warnings])
    yield from (Check("note", "system", note) for note in warnings + notes)
    asked = _asked(case)
    if result.response is None:
        yield Check("FIX", "system", f"{asked}\n{result.error}")
        return
    yield Check("ok", "system", "\n".join([asked, *_describe_response(result.response)]))
    yield from _missing_parts(result, result.response, gates)
    yield from _unscorable(result, gates, project)
    for each in later:
        said = each.error or "it answered this second turn of a conversation"
        yield Check("FIX" if each.error else "ok", "system", f"{_asked(each.case)}\n{said}")
    yield from _variation(project, repeated, progress)


def _asked(case: Case) -> str:
    return f"{case.id}: {one_line(case.query, 80)}".removesuffix(": ")


def _variation(project: Project, asked: list[Result], progress: Progress) -> Iterator[Check]:
    if failed := next((result for result in asked if result.error), None):
        yield Check("note", "system", f"asked again, it failed on {failed.case.id}: {failed.error}")
    results = [result for result in asked if result.response]
    cases = plural(len(results), "case")
    if not (differing := sum(map(varies, results))):
        if results:
            yield Check("ok", "system", f"it gave the same responses to {cases} twice")
        return
    gates = gates_with_noise(project)
    score_each(needed_by([gate for gate in gates if not gate.metric.judged], results), None)
    if any(gate.metric.judged for gate in gates):
        # What is wrong with the judge is reported below.
        with suppress(InputError, JudgeError):
            judge = judge_of(project.config, project.options.judge, progress, cached=False)
            with closing(judge):
                score_each(needed_by(gates, results), judge)
    found = remedy_for(project, results)
    lines = [f"it varies: asked {_ROUNDS} times, {differing} of {cases} gave different responses."]
    if not found.before:
        lines.append("No score changed, so it may need no repeats or confidence.")
    elif not found.settings and found.repeats == project.config.settings.repeats:
        lines.append(f"That moves {listed(list(found.before))}, but seldom past a limit.")
    else:
        worst = max(found.before.values(), key=lambda noise: noise.false_alarms)
        alarms = f"about {worst.false_alarms:.0%} of runs"
        lines.append(f"That alone would turn {worst.gate.id} red in {alarms}. Set:")
        lines.append(f"  repeats: {found.repeats}")
        # `on_inconclusive: pass` lets real drops through, which so few cases can't justify.
        lines += [
            f"  on {name}: {flow_yaml(safe)}"
            for name, each in found.settings.items()
            if (safe := {key: value for key, value in each.items() if key != "on_inconclusive"})
        ]
    lines.append("This is a small sample. `rageval suggest` measures more, given a baseline.")
    yield Check("note", "system", "\n".join(lines))


def _describe_response(response: Response) -> Iterator[str]:
    if response.answer:
        yield f"answer: {one_line(response.answer, 80)}"
    for rank, passage in enumerate(response.contexts[:3], 1):
        name, text = one_line(passage.id, 40) or "no id", one_line(passage.text, 60) or "no text"
        yield f"{rank}. [{name}] {text}"
    seconds = response.timings.get("total")
    yield plural(len(response.contexts), "passage") + (f" in {seconds:.2f} s" if seconds else "")
    if response.usage:
        counts = [f"{name} {value:,.10g}" for name, value in response.usage.items()]
        model = response.versions.get("model")
        yield f"usage: {', '.join(counts)}" + (f" ({model})" if model else "")
    if response.steps == []:
        yield "steps: no tool was called"
    for place, step in enumerate(response.steps or (), 1):
        found = "" if step.contexts is None else f", {plural(len(step.contexts), 'passage')}"
        yield f"step {place}: {step.tool or 'no tool name'}({one_line(step.query, 60)}){found}"
    if response.citations:
        names = [one_line((c.names or [c.quote])[0], 40) for c in response.citations]
        yield f"citations: {listed(names, 5)}"


def _missing_parts(result: Result, response: Response, gates: list[Gate]) -> Iterator[Check]:
    how = "Return it as `{0}`, or for a service set `{0}:` to its path in the reply."
    needing = [gate for gate in gates if gate.metric.needs_answer]
    if needing and not (response.answer or response.fields or result.refused):
        text = f"there is no answer for {listed([gate.id for gate in needing])} to score."
        gated = any(gate.rules.has_rule for gate in needing)
        yield Check("FIX" if gated else "note", "system", f"{text} {how.format('answer')}")
    ranking = [gate.id for gate in gates if gate.metric.k or gate.metric.judged]
    if response.contexts_unknown and not response.contexts:
        if not ranking:  # Otherwise `_unscorable` says it.
            yield Check(
                "note", "system", f"the passages can't be scored: {response.contexts_unknown}"
            )
    elif ranking and not response.contexts:
        text = f"there is no list of passages for {listed(ranking)} to score."
        yield Check("FIX", "system", f"{text} {how.format('contexts')}")


def _unscorable(result: Result, gates: list[Gate], project: Project) -> Iterator[Check]:
    assert result.response is not None
    # Whether a judged metric can read the response shows before any judge is asked.
    errors: dict[str, list[str]] = {}
    for name, metric in {gate.metric.name: gate.metric for gate in gates}.items():
        if isinstance(score := score_or_question(metric, result), Score) and score.error:
            errors.setdefault(score.error, []).append(name)
    for error, metrics in errors.items():
        yield Check("FIX", "system", f"{listed(metrics)} can't be scored: {error}")
    case, passages, mode = result.case, result.response.contexts, project.config.settings.evidence
    evidence = list(evidence_of(case, mode))
    if evidence and passages and not errors and not evidence_ranks(case, passages, mode):
        kind = "quotes" if scored_by_quotes(case, mode) else "ids"
        text = (
            f"none of this case's evidence came back: {one_line(listed(evidence, 3))}\n"
            f"That may be a miss. If every case scores 0, the {kind} differ from the system's."
        )
        yield Check("note", "system", text)


def _judge(project: Project, gates: list[Gate], progress: Progress) -> Iterator[Check]:
    config, judged = project.config, [gate for gate in gates if gate.metric.judged]
    if not judged and not project.options.judge:
        yield Check("ok", "judge", "no gate needs one")
        return
    metrics = [
        config.metric("faithfulness"),
        *(gate.metric for gate in judged if not gate.on_labels),
    ]
    result = Result(Case("When does the library open?", expected_answer=_TRUE), _PROBE)
    with closing(judge_of(config, project.options.judge, progress, cached=False)) as judge:
        problems = unscorable_metrics(judge, config, metrics)
        yield from (Check("FIX", "judge", str(problem)) for problem in problems)
        judge.open()
        left_out = {problem.field for problem in problems}
        score_results(
            [result], [metric for metric in metrics if metric.name not in left_out], judge
        )
    record = judge.record
    yield from (Check("note", "judge", note) for note in record.notes)
    errors = {score.error: metric for metric, score in result.scores.items() if score.error}
    yield from (Check("FIX", "judge", f"{metric}: {error}") for error, metric in errors.items())
    if errors:
        return
    value = result.scores["faithfulness"].value or 0
    if 0.25 <= value <= 0.75:
        text = f"{record.name}, {record.model}: scored {listed(list(result.scores))}"
        yield Check("ok", "judge", f"{text} in {record.seconds:.1f} s")
    else:
        text = f"gave faithfulness {number(value)} to an answer that is half invented."
        fix = "Measure it with `rageval check-judge`, or change it."
        yield Check("FIX", "judge", f"{record.model} {text} {fix}")
