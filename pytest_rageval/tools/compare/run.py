"""Run each variant on the same cases and judge. No run is kept, and no baseline is written."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from pytest_rageval.engine.judging import judging
from pytest_rageval.engine.project import Project
from pytest_rageval.engine.respond import respond
from pytest_rageval.engine.score import score_each
from pytest_rageval.errors import usage_error
from pytest_rageval.gate.base import gate_id
from pytest_rageval.gate.pairing import has_tag
from pytest_rageval.metrics.agreement import JUDGE_AGREEMENT
from pytest_rageval.metrics.base import Metric
from pytest_rageval.metrics.cost import latency_metric
from pytest_rageval.model import Case, JudgeRecord, Result, unit_of
from pytest_rageval.progress import Progress
from pytest_rageval.reports.describe import cases_needed
from pytest_rageval.text.counting import listed
from pytest_rageval.tools.compare.variants import Variant

HOLDOUT = "holdout"
LATENCY = latency_metric("50", None)


@dataclass(frozen=True)
class Criterion:
    """Something that the variants are compared on: a metric, over the cases with a tag or all."""

    id: str
    metric: Metric
    tag: str | None = None
    # How many cases may go unscored before it counts as not measured.
    max_errors: int = 0

    def covers(self, case: Case) -> bool:
        return has_tag(case.tags, self.tag)


@dataclass
class VariantRuns:
    # The first decides which variant wins.
    criteria: list[Criterion]
    # By variant, a result for each case, in one order.
    results: dict[str, list[Result]] = field(default_factory=dict)
    judge: JudgeRecord | None = None
    warnings: list[str] = field(default_factory=list)
    # Tokens and cost, which are shown whether or not they are among the criteria.
    spending: list[Metric] = field(default_factory=list)


def run_variants(
    project: Project, variants: Sequence[Variant], names: Sequence[str]
) -> VariantRuns:
    """Ask and score every variant, on the metrics with these names, or else on the gates'."""
    config, runs = project.config, VariantRuns([], warnings=list(project.warnings))
    progress = Progress()
    runs.criteria = _criteria(project, names, runs.warnings)
    metrics = [criterion.metric for criterion in runs.criteria]
    answers, repeats = any(metric.needs_answer for metric in metrics), config.settings.repeats
    # The judge comes first, so that one which is down says so before the systems take their time.
    with judging(config, project.options.judge, metrics, progress) as judge:
        runs.judge = judge.record if judge else None
        for number, variant in enumerate(variants, 1):
            progress.note(f"variant {number} of {len(variants)}: {variant.label}")
            own = variant.open(config, project.cases, progress)
            with closing(project.open_system(progress, own)) as system:
                runs.results[variant.label] = respond(
                    system, project.selected, progress, answers=answers, repeats=repeats
                )
            runs.warnings += [w for w in map(str, system.warnings) if w not in runs.warnings]
        runs.spending = _spending(project, runs)
        always = [LATENCY, *runs.spending]
        # All at once, so that a server is kept full and equal responses are judged once.
        work = [
            (result, [*(c.metric for c in runs.criteria if c.covers(result.case)), *always])
            for results in runs.results.values()
            for result in results
        ]
        score_each(work, judge)
    return runs


def _spending(project: Project, runs: VariantRuns) -> list[Metric]:
    """A user's own `tokens` or `cost` takes the built-in one's place, where it is compared on."""
    results = (result for column in runs.results.values() for result in column)
    known = {name for result in results if result.response for name in result.response.usage}
    is_priced = "cost" in known or (known and project.config.settings.prices)
    expected = {"tokens": known - {"cost"}, "cost": is_priced}
    compared = {c.metric.name for c in runs.criteria if not (c.tag or c.metric.higher_is_better)}
    metrics = map(project.config.metric, expected)
    return [m for m in metrics if (m.name in compared if m.is_own else expected[m.name])]


def held_out_units(cases: Iterable[Case]) -> set[str]:
    """A conversation is held out whole, since its other turns would give the tagged one away."""
    return {unit_of(case) for case in cases if HOLDOUT in case.tags}


def _criteria(project: Project, names: Sequence[str], warnings: list[str]) -> list[Criterion]:
    held = held_out_units(project.selected)
    choosing = [case for case in project.selected if unit_of(case) not in held]
    if not choosing:
        fix = "Leave most cases without the tag: the choice is made on those."
        raise usage_error(f"every case is tagged `{HOLDOUT}`", fix)
    wanted = [Criterion(metric.name, metric) for metric in map(project.config.metric, names)] or [
        Criterion(gate.id, gate.metric, gate.rules.tag, gate.rules.max_errors)
        for gate in project.config.gates
        if not project.is_for_another_judge(gate)
    ]
    usable: dict[str, Criterion] = {}
    left_out: dict[str, list[str]] = {}
    for each in wanted:
        why = "--no-judge" if project.options.why_skipped(each.metric) else None
        if not any(each.covers(case) and each.metric.reads(case) for case in choosing):
            why = f"it needs {cases_needed(each.metric, each.tag)}"
        if each.metric is JUDGE_AGREEMENT:
            why = "it measures the judge, not the system"
        if why and names:
            raise usage_error(f"{each.id} can't be compared: {why}", "Name another --metric.")
        if why:
            left_out.setdefault(why, []).append(each.id)
        else:
            usable.setdefault(gate_id(each.metric.name, each.tag), each)
    reasons = [f"{listed(ids)} left out: {why}" for why, ids in left_out.items()]
    if not usable:
        message = "; ".join(["no metric can be compared", *reasons])
        raise usage_error(message, "Name one with --metric.")
    warnings += reasons
    return list(usable.values())
