"""Taking a project's gates through the pipeline."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from pytest_rageval.engine.conclude import conclude, store_outcome
from pytest_rageval.engine.judging import judge_of, unscorable_metrics
from pytest_rageval.engine.outcome import Outcome
from pytest_rageval.engine.project import Project
from pytest_rageval.engine.respond import result_of
from pytest_rageval.engine.resume import ResponseLog
from pytest_rageval.engine.score import needed_by, score_each
from pytest_rageval.errors import InputError, JudgeError
from pytest_rageval.gate.base import Gate, GateResult
from pytest_rageval.model import Case, Result, Run, asked
from pytest_rageval.progress import Progress
from pytest_rageval.systems.base import System
from pytest_rageval.systems.calling import Reply
from pytest_rageval.systems.secrets import held_a_secret, secret_warnings

if TYPE_CHECKING:
    from pytest_rageval.judges.session import JudgeSession


def run_gates(project: Project, progress: Progress, system: System | None = None) -> Outcome:
    """Run all of a project's gates, on its configured system unless another is given."""
    gates = project.gates
    with closing(Runner(project, progress, lambda: system)) as runner:
        runner.plan(gates)
        checked = [runner.check(gate) for gate in gates]
    outcome = conclude(project, runner.run, checked)
    store_outcome(project, outcome)
    return outcome


class Runner:
    """Does the work that gates need when they first need it, and none of it twice.

    pytest checks one gate at a time, and users' tests ask for single responses in between.
    """

    def __init__(
        self, project: Project, progress: Progress, own_system: Callable[[], System | None]
    ) -> None:
        """`own_system` gives a system to use in place of the configured one, or None."""
        self.project = project
        self.progress = progress
        self.planned: list[Gate] = []
        self._own_system = own_system
        self._run = project.new_run()
        self._results: dict[str, Result] = {}
        self._scored_gates: set[str] = set()
        self._wants_answers = False
        self._log = ResponseLog(project, progress, self._run.warnings)
        self._opened: list[System | JudgeSession] = []

    def plan(self, gates: Sequence[Gate], *, wants_answers: bool = False) -> None:
        """Say which gates will be checked. Raises InputError now if they couldn't be."""
        project = self.project
        self.planned = [part for gate in gates for part in project.to_measure(gate)]
        wants_answers = wants_answers or any(gate.metric.needs_answer for gate in self.planned)
        self._wants_answers = wants_answers and not project.options.retrieval_only
        judged = [gate.metric for gate in self.planned if gate.needs_judge]
        if judged and (problems := unscorable_metrics(self.judge, project.config, judged)):
            raise InputError(*problems)
        if any(gate.on_labels for gate in self.planned):
            _ = project.labels  # reading them checks them

    def check(self, gate: Gate) -> GateResult:
        if parts := self.project.to_measure(gate):
            # Judged gates go together, since they share calls and fill the server between them.
            alike = [g for g in self.planned if g.needs_judge == gate.needs_judge]
            self.measure([*parts, *alike])
        return self.project.check(gate, self.run)

    def measure(self, gates: Sequence[Gate]) -> None:
        """Get the responses and the scores that the gates need."""
        if not self._scored_gates.issuperset(gate.key for gate in gates):
            target = self.project.target
            cases = _covered(self.project.selected, gates)
            cases += _covered(target.former, target.among(gates))
            self.respond(cases)
            self.score(cases, gates)

    def respond(self, cases: Sequence[Case]) -> list[Result]:
        """Ask the system those of the cases that it hasn't been asked. Returns the new results."""
        if not (todo := [case for case in cases if case.id not in self._results]):
            return []
        ids, cases_by_id = self.project.target.ids, self._cases
        # Where a pull request changed only what is expected, today's response serves both versions.
        twins = {
            case.id: twin
            for case in todo
            if (twin := cases_by_id.get(ids.get(case.id, ""))) and asked(twin) == asked(case)
        }
        wanted = {(twin := twins.get(case.id, case)).id: twin for case in todo}
        # A conversation is played once and whole, whichever of its turns is needed first.
        if played := {case.conversation for case in wanted.values() if case.conversation}:
            wanted = {c.id: c for c in self.project.selected if c.conversation in played} | wanted
        new = self._ask([case for case in wanted.values() if case.id not in self._results])
        for case_id, twin in twins.items():
            given = self._results[twin.id]
            replies: list[Reply] = (
                [given.response, *given.repeats] if given.response else [given.error or ""]
            )
            self._results[case_id] = result_of(cases_by_id[case_id], replies)
        new += [self._results[case_id] for case_id in twins]
        # Only this process has the hidden secrets, and under xdist another one may do the scoring.
        unjudged = [gate for gate in self.planned if not gate.needs_judge]
        self._score(list(filter(held_a_secret, new)), unjudged, None)
        return new

    def _ask(self, cases: Sequence[Case]) -> list[Result]:
        # The system knows one of the target's cases by the id that it has there.
        ids = self.project.target.ids
        known = [replace(case, id=ids[case.id]) if case.id in ids else case for case in cases]
        new = self._log.respond(self.system, known, answers=self._wants_answers) if known else []
        for case, result in zip(cases, new, strict=True):
            result.case = case
            self._results[case.id] = result
        if known:
            self._take_warnings(self.system)
        return new

    def _take_warnings(self, system: System) -> None:
        kept = self._run.warnings
        known = set(kept)
        kept += [text for text in map(str, system.warnings) if text not in known]

    def score(self, cases: Sequence[Case], gates: Sequence[Gate]) -> list[Result] | None:
        """Score the cases for the gates. Returns their results, or None if that had been done."""
        if not (todo := [gate for gate in gates if gate.key not in self._scored_gates]):
            return None
        results, judge = [self._results[case.id] for case in cases], None
        if any(gate.needs_judge for gate in todo):
            judge, self._run.judge = self.judge, self.judge.record
            # The baseline goes by the judge's identity, even if there is nothing to ask it.
            with suppress(JudgeError):
                judge.open()
        self._score(results, todo, judge)
        # In a CI matrix, the labels are judged once, at the merge.
        wants_labels = any(gate.on_labels for gate in todo) and not self.project.options.shard
        if judge and wants_labels and self._run.labels is None:
            from pytest_rageval.engine.labels import judge_labels

            self._run.labels = judge_labels(self.project.config, self.project.labels.rows, judge)
        self._scored_gates.update(gate.key for gate in todo)
        return results

    def _score(
        self, results: Sequence[Result], gates: Sequence[Gate], judge: "JudgeSession | None"
    ) -> None:
        target = self.project.target
        own = needed_by(gates, (r for r in results if r.case.id not in target.ids))
        former = needed_by(target.among(gates), (r for r in results if r.case.id in target.ids))
        score_each(chain(own, former), judge)

    def catch_up(self) -> None:
        """Take in what other processes have done. A runner that works alone has nothing to do."""

    def result(self, case_id: str) -> Result:
        """One case's result, asking the system if it hasn't been asked yet."""
        self.respond([self._cases[case_id]])
        return self._results[case_id]

    @cached_property
    def _cases(self) -> dict[str, Case]:
        return {case.id: case for case in self.project.selected + self.project.target.former}

    @property
    def run(self) -> Run:
        """The run so far, with its results in the order of the cases."""
        results = self._results
        own, former = (
            [results[case.id] for case in cases if case.id in results]
            for cases in (self.project.selected, self.project.target.former)
        )
        warnings = self._run.warnings + secret_warnings(own + former)
        return replace(self._run, results=own, former=former, warnings=warnings)

    @cached_property
    def system(self) -> System:
        system = self.project.open_system(self.progress, self._own_system())
        self._opened.append(system)
        self._take_warnings(system)
        return system

    @cached_property
    def judge(self) -> "JudgeSession":
        judge = judge_of(self.project.config, self.project.options.judge, self.progress)
        self._opened.append(judge)
        return judge

    def close(self) -> None:
        for resource in self._opened:
            resource.close()


def _covered(cases: Sequence[Case], gates: Sequence[Gate]) -> list[Case]:
    return [case for case in cases if any(gate.covers(case) for gate in gates)]
