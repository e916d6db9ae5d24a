"""A project: the config, cases and baselines that a run reads before it starts."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pytest_rageval.config.load import Config, read_config
from pytest_rageval.config.resolving import limits_as_written
from pytest_rageval.config.schema import DEFAULT_NAME
from pytest_rageval.datasets.case_settings import apply_config, documents_of
from pytest_rageval.datasets.columns import placed
from pytest_rageval.datasets.load import CaseSet, load_cases
from pytest_rageval.datasets.select import shard_of, smoke_subset, tagged, with_tags
from pytest_rageval.engine.target import Branch, Target, differences, target_of, with_target_limits
from pytest_rageval.errors import InputError, Problem, suggest, usage_error
from pytest_rageval.files.paths import expand
from pytest_rageval.gate.advice import limits_changed
from pytest_rageval.gate.base import Gate, GateResult, left_to_merge, without_measuring
from pytest_rageval.gate.baseline import Baseline
from pytest_rageval.gate.diagnosis import Diagnoser
from pytest_rageval.gate.standard import Commands, Standard
from pytest_rageval.gate.target import check_pull_request
from pytest_rageval.gate.turns import first_turns_first
from pytest_rageval.metrics.base import Metric
from pytest_rageval.metrics.evidence import CorpusIndex, evidence_of
from pytest_rageval.model import Case, Run
from pytest_rageval.progress import Progress
from pytest_rageval.store.baselines import read_baseline
from pytest_rageval.store.target import Other, read_other_baseline
from pytest_rageval.systems.base import System
from pytest_rageval.systems.registry import open_system
from pytest_rageval.text.counting import plural

if TYPE_CHECKING:
    from pytest_rageval.datasets.labels import LabelSet

T = TypeVar("T")

_MEND_THE_TARGET = (
    "This run can't be compared with the target branch. If it mends that file, "
    "have a reviewer set the label for --rag-accept."
)


@dataclass(frozen=True)
class Options:
    """The `--rag-*` options that choose the cases, system, judge and baseline of a run."""

    smoke: bool = False
    tags: tuple[str, ...] = ()
    shard: tuple[int, int] | None = None
    system: str | None = None
    judge: str | None = None
    no_judge: bool = False
    retrieval_only: bool = False
    update: bool = False
    baseline: str | None = None
    accept: bool = False
    resume: bool = False
    # False for a Python call on cases or gates of its own, which the target branch never had.
    held_to_target: bool = True
    # True for a Python call on cases of its own, whose evidence need not be in the `corpus`.
    other_cases: bool = False

    def why_skipped(self, metric: Metric) -> str | None:
        """Why these options leave a metric out, if they do."""
        if self.retrieval_only and (metric.judged or metric.needs_answer):
            return "--rag-retrieval-only: no judge and no generation"
        return "--rag-no-judge" if self.no_judge and metric.judged else None


@dataclass(frozen=True)
class Project:
    config: Config
    options: Options
    # All the cases that gate, and those of them that this run has.
    cases: list[Case]
    selected: list[Case]
    standard: Standard
    limits_changed: list[str]
    warnings: list[str]
    target: Target
    # Under --rag-accept: how the config and the cases differ from the target branch's.
    accepted: list[str]

    @cached_property
    def gates(self) -> list[Gate]:
        """The config's gates, then those that only the target branch has."""
        own = {gate.id for gate in self.config.gates}
        return self.config.gates + [gate for gate in self.target.gates if gate.id not in own]

    def to_measure(self, gate: Gate) -> list[Gate]:
        """The gate and the target's gate with its id, except what the options leave out."""
        twins = [g for g in self.target.gates if g.id == gate.id and g is not gate]
        return [each for each in (gate, *twins) if not self._left_out(each)]

    @property
    def flags(self) -> str:
        """The flags that repeat this run's choice of config, judge and system for pytest."""
        return _flags(self.config, self.options)

    def why_skipped(self, gate: Gate) -> str | None:
        """Why the options leave this gate out, if they do."""
        return None if self.to_measure(gate) else self._left_out(gate)

    def _left_out(self, gate: Gate) -> str | None:
        if why := self.options.why_skipped(gate.metric):
            return why
        if self.options.no_judge and gate.rules.judge:
            return "--rag-no-judge"
        if self.is_for_another_judge(gate):
            return f"it applies only under the judge {gate.rules.judge!r}"
        return None

    def is_for_another_judge(self, gate: Gate) -> bool:
        judge = self.options.judge or self.config.judge
        return judge is not None and gate.rules.judge not in (None, judge)

    def new_run(self) -> Run:
        """A run that starts now, and has no results yet."""
        now, options = datetime.now(UTC), self.options
        return Run(
            id=f"{now:%Y%m%dT%H%M%S%f}"[:-3] + f"-{os.urandom(2).hex()}",
            started_at=now.isoformat(timespec="seconds"),
            system=options.system or self.config.system or "",
            smoke=options.smoke,
            tags=sorted(options.tags),
            shard=options.shard,
        )

    def open_system(self, progress: Progress, own: System | None = None) -> System:
        """The configured system, or `own`, once it is known that it can be asked these cases."""
        system = own or open_system(self.config, self.cases, progress, self.options.system)
        if system is None:
            fix = (
                "Add `system:`, or (for pytest) a session-scoped `rag_system` fixture "
                "in a conftest.py beside or above this file."
            )
            raise InputError(self.config.source.problem(("system",), "missing", fix))
        textless = next((case for case in self.selected if not case.query), None)
        if textless and not system.recorded:
            fix = "Add the queries' text, or replay a run, which is matched by id."
            raise InputError(Problem(textless.place, "query", "there is nothing to ask", fix))
        return system

    def check(self, gate: Gate, run: Run) -> GateResult:
        """The gate's result on a run that has been scored for it."""
        if why := self.why_skipped(gate):
            return without_measuring(gate, "skipped", why)
        if self.options.shard:
            return left_to_merge(gate)
        if self.options.accept or not self.standard.at_ref:
            result = gate.check(run, self.standard)
        else:
            parts = self.to_measure(gate)
            target = next(iter(self.target.among(parts)), None)
            own = next((part for part in parts if part is not target), None)
            result = check_pull_request(own, target, run, self.standard)
        if result.is_red and any(each.case.conversation for each in run.results + run.former):
            result.worst = first_turns_first(result, run)
        return result

    @cached_property
    def labels(self) -> "LabelSet":
        """The labelled rows for `judge_agreement`. Raises InputError if any can't be judged."""
        from pytest_rageval.engine.labels import checked_labels

        return checked_labels(self.config)

    @cached_property
    def diagnose(self) -> Diagnoser:
        """Call it with a scored result to get the cause of its fault."""
        metrics = {gate.metric.name: gate.metric for gate in self.target.gates + self.config.gates}
        return Diagnoser(metrics, self.config.settings.evidence, self._missing_from_corpus)

    def _missing_from_corpus(self, case: Case) -> list[str]:
        return self._corpus.missing(case, self.config.settings.evidence) if self._corpus else []

    @cached_property
    def _corpus(self) -> CorpusIndex | None:
        sources, reference = self.config.corpus_of(self.options.system)
        if not sources or (self.options.other_cases and not reference):
            return None
        from pytest_rageval.datasets.corpus import load_corpus

        try:
            index = load_corpus(self.config, sources).index(reference)
        except InputError as error:
            self.warnings.append(f"the corpus can't be checked for stale cases: {error}")
            return None
        # A corpus that holds no case's evidence names things differently, and proves nothing.
        mode = self.config.settings.evidence
        with_evidence = (case for case in self.cases if evidence_of(case, mode))
        return index if any(not index.missing(case, mode) for case in with_evidence) else None


def open_project(path: Path, options: Options) -> Project:
    """Read a config and the files that it names. Raises one InputError with all their problems."""
    config, problems = read_config(path)
    if config is None:
        raise InputError(*problems)
    return project_of(config, options, problems)


def project_of(
    config: Config,
    options: Options,
    known_problems: Sequence[Problem] = (),
    *,
    cases: CaseSet | None = None,
    baseline: Baseline | None = None,
) -> Project:
    """Read the files that a config names, except where `cases` or `baseline` is given instead."""
    problems = list(known_problems)

    def attempt(read: Callable[..., T], *arguments: Any) -> T | None:
        try:
            return read(*arguments)
        except InputError as error:
            problems.extend(problem for problem in error.problems if problem not in problems)
            return None

    found = cases or attempt(load_cases, config)
    gating = [case for case in found.cases if case.review == "accepted"] if found else []
    attempt(apply_config, gating, config, options.system)
    selected = attempt(_select, config, gating, options) if found else None
    working = baseline or attempt(read_baseline, config.settings.baseline)
    other = None
    if options.baseline is not None:
        other = attempt(read_other_baseline, options.baseline, config, gating)
    if other and not options.accept:
        problems += [replace(problem, fix=_MEND_THE_TARGET) for problem in other.problems]
    system = attempt(config.system_section, options.system)
    if options.judge and options.judge not in config.judges:
        message, fix = f"unknown judge {options.judge!r}", suggest(options.judge, config.judges)
        problems.append(Problem(config.source.place(("judges",)), "", message, fix))
    if problems and system and system.value and system.value.replay:
        attempt(open_system, config, gating, Progress(), options.system)
    if problems or found is None or selected is None:
        raise InputError(*(placed(problem, config.source) for problem in problems))

    ids, commands = {case.id for case in gating}, _commands(config, options)
    standard = Standard(
        working, other and other.baseline, ids, options.accept, options.update, commands
    )
    standard = replace(standard, is_pull_request=standard.at_ref is not None)
    warnings = [str(warning) for warning in found.warnings]
    if drafts := sum(case.review == "draft" for case in found.cases):
        warnings.append(
            f"{plural(drafts, 'draft case')} left out until accepted: rageval cases review"
        )
    project = Project(config, options, gating, selected, standard, [], warnings, Target(), [])
    return _held_to(project, other) if other else project


def _held_to(project: Project, other: Other) -> Project:
    """Add the target branch's gates and cases or, under --rag-accept, list how they differ."""
    config, options = project.config, project.options
    if other.config is None:
        unread = [f"{p.place} can't be read: {p.message}" for p in other.problems]
        return replace(project, accepted=unread)
    changes = limits_changed(*(limits_as_written(each.raw) for each in (other.config, config)))
    project = replace(project, limits_changed=changes)
    if not options.held_to_target:
        return project
    if not _has_its_corpus(other.config):
        for case in other.cases:
            case.documents = case.documents and documents_of(config, options.system)
    chosen = tagged(other.cases, options.tags) if options.tags else list(other.cases)
    selected = _select(other.config, chosen, replace(options, tags=())) if chosen else []
    own = _branch(config, project.cases, project.selected, options)
    ref = _branch(other.config, other.cases, selected, options)
    ref = replace(ref, cases_in_git=other.cases_in_git)
    if other.config.path.resolve() != config.path.resolve():
        project.warnings.append(
            f"this config is taken to have moved from {other.config.source.shown}"
        )
    if options.accept:
        limits = [change for change in changes if not change.endswith(": added")]
        return replace(project, accepted=[*limits, *differences(own, ref)])
    seen = {case.id for case in (*other.cases, *project.selected)}
    seen |= project.standard.working.entries.keys() if project.standard.working else set()
    new_elsewhere = [case for case in project.cases if case.id not in seen]
    return replace(
        project,
        config=with_target_limits(own, ref),
        standard=replace(project.standard, has_target=True, new_elsewhere=new_elsewhere),
        target=target_of(own, ref, other.baseline, project.standard.commands),
    )


def _has_its_corpus(config: Config) -> bool:
    """The target's corpus is read from the working tree, where a pull request may have moved it."""
    try:
        expand(config.settings.corpus or [])
    except InputError:
        return False
    return True


def _branch(
    config: Config, cases: Sequence[Case], selected: list[Case], options: Options
) -> Branch:
    # A name that only the pull request knows must not switch off the target's gates for its judge.
    judge = options.judge if options.judge in config.judges else config.judge
    system = options.system if options.system in config.systems else config.system
    return Branch(config, cases, selected, judge, system)


def _select(config: Config, cases: list[Case], options: Options) -> list[Case]:
    if not cases:
        fix = "Add a case, or accept drafts with `rageval cases review`."
        raise usage_error("there is no case to gate on", fix, config.source.place(("cases",)))
    if options.tags:
        cases = with_tags(cases, options.tags)
    if options.smoke:
        cases = smoke_subset(cases, config.settings.smoke)
    if options.shard:
        index, count = options.shard
        cases = [case for case in cases if shard_of(case, count) == index]
    return cases


def _commands(config: Config, options: Options) -> Commands:
    # Neither of the two tools asks a system.
    for_tools = _flags(config, replace(options, system=None), "--")
    without = (
        " --rag-retrieval-only" * options.retrieval_only or " --rag-no-judge" * options.no_judge
    )
    return Commands(
        f"pytest --rag-gate{_flags(config, options)}{without} --rag-update-baseline",
        f"rageval baseline rejudge{for_tools}" + (" --no-judge" if options.no_judge else ""),
        f"rageval calibrate{for_tools}",
    )


def _flags(config: Config, options: Options, prefix: str = "--rag-") -> str:
    chosen = {
        "config": config.source.shown if config.source.shown != DEFAULT_NAME else None,
        "judge": options.judge,
        "system": options.system,
    }
    return "".join(
        f" {prefix}{flag}={shlex.quote(value)}" for flag, value in chosen.items() if value
    )
