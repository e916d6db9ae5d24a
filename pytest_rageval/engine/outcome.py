"""The outcome of a run, which every report renders, and its exit status."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pytest_rageval.config.load import Config
from pytest_rageval.errors import EXIT_STATUS
from pytest_rageval.files.jsondata import fingerprint
from pytest_rageval.gate.base import SHARD_RULE, GateResult
from pytest_rageval.gate.baseline import Baseline
from pytest_rageval.gate.standard import Standard
from pytest_rageval.model import SYNTHETIC, Result, Run, Status
from pytest_rageval.store.runs import RUN_FIELDS


@dataclass
class Outcome:
    """The run of one config, with its gates' results and what there is to say about it."""

    config: Config
    run: Run
    gates: list[GateResult]
    standard: Standard
    # The baseline that reports show beside the run.
    baseline: Baseline | None = None
    # Why this isn't the whole gate; empty when it is.
    incomplete: list[str] = field(default_factory=list)
    advice: str = ""
    # Tags in which the loss is concentrated, each as (tag, failing cases, cases).
    weak_tags: list[tuple[str, int, int]] = field(default_factory=list)
    # For each conversation behind a failed gate, the id of the turn at which it went wrong.
    first_wrong_turns: list[str] = field(default_factory=list)
    # Ids of cases that were ok in the last kept run; None when there is no such run.
    new_failures: list[str] | None = None
    versions_changed: list[str] = field(default_factory=list)
    limits_changed: list[str] = field(default_factory=list)
    # What --rag-accept let through: each difference from the target branch's standard.
    accepted: list[str] = field(default_factory=list)
    # Why scores by an earlier version of this package don't pair, and what to do, in sentences.
    upgrade: list[str] = field(default_factory=list)
    # What an update of the baseline accepted, or why it wrote nothing.
    update: list[str] = field(default_factory=list)
    # The judge's last calibration in a sentence; empty without a judge.
    calibration: str = ""
    warnings: list[str] = field(default_factory=list)
    # What was asked for and could not be done, such as writing the baseline.
    unfinished: str = ""
    # Whether the user asked for tests of their own and for no gate, so that no verdict is due.
    tests_only: bool = False

    @property
    def status(self) -> Status:
        statuses = {gate.status for gate in self.gates}
        if "failed" in statuses:
            return "failed"
        if self.unfinished:
            return "error"
        shared_out = any(f.rule == SHARD_RULE for gate in self.gates for f in gate.findings)
        if (shared_out or self.tests_only) and "error" not in statuses:
            return "skipped"
        return "error" if "error" in statuses or self.checked_nothing else "passed"

    @cached_property
    def generated(self) -> list[Result]:
        """The results of the cases that a model drafted."""
        return [result for result in self.run.results if SYNTHETIC in result.case.tags]

    @property
    def checked_nothing(self) -> bool:
        """Whether every rule was skipped. A gate that is only reported doesn't make up for that."""
        with_rules = [result for result in self.gates if result.gate.rules.has_rule]
        # Recording scores is worth doing even where no rule is about them.
        only_records = self.standard.updating and not self.standard.is_pull_request
        counted = with_rules if with_rules and not only_records else self.gates
        return all(result.status == "skipped" for result in counted)


def overall_status(outcomes: list[Outcome]) -> Status:
    """The status of several configs' runs together. A run that measured no gate is left out."""
    ran = [
        o
        for o in outcomes
        if not o.checked_nothing or o.unfinished or any(gate.is_red for gate in o.gates)
    ] or outcomes
    statuses = {outcome.status for outcome in ran}
    order: tuple[Status, ...] = ("failed", "error", "skipped", "passed")
    return next(status for status in order if status in statuses)


def exit_status(outcomes: list[Outcome], unwritten: list[str]) -> int:
    """The exit status of a gated run. `unwritten` are the reports that could not be written."""
    return EXIT_STATUS[overall_status(outcomes)] or (EXIT_STATUS["error"] if unwritten else 0)


def run_header(outcome: Outcome) -> dict[str, Any]:
    """The first line of a kept run. It says enough that a trend needs no other line."""
    run = outcome.run
    return {
        **{name: getattr(run, name) for name in RUN_FIELDS},
        "status": outcome.status,
        "complete": not outcome.incomplete,
        "gates": [
            {
                "id": g.gate.id,
                "metric": g.gate.metric.name,
                "version": g.gate.metric.version,
                "status": g.status,
                "value": g.value,
            }
            for g in outcome.gates
        ],
        "ok": [result.case.id for result in run.results if result.diagnosis == "ok"],
        **(_for_merging(outcome) if run.shard else {}),
    }


def _for_merging(outcome: Outcome) -> dict[str, Any]:
    unmeasured = {
        result.gate.id: [result.status, finding.message]
        for result in outcome.gates
        for finding in result.findings
        if finding.rule != SHARD_RULE
    }
    return {"config": fingerprint(outcome.config.raw), "unmeasured": unmeasured}
