"""What checking a gate gives, and what a whole run comes to."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pytest_rageval.config.gates import Gate
from pytest_rageval.config.load import Config
from pytest_rageval.gate.baseline import Baseline
from pytest_rageval.gate.pairing import Comparison
from pytest_rageval.model import Run, Status

EXIT_STATUS: dict[Status, int] = {"passed": 0, "skipped": 0, "failed": 1, "error": 75}
EXIT_BAD_INPUT = 4
SHARD_RULE = "shard"
UPGRADE_RULE = "upgrade"


class Finding(NamedTuple):
    """A rule that didn't hold, or that couldn't be checked."""

    status: Literal["failed", "error", "skipped"]
    rule: str
    message: str
    # Whether accepting the run as the baseline would settle it.
    relative: bool = False


@dataclass
class GateResult:
    gate: Gate
    status: Status
    findings: list[Finding] = field(default_factory=list)
    value: float | None = None
    # Of the gate's cases: how many the metric applies to, and how those came out.
    cases: int = 0
    applicable: int = 0
    scored: int = 0
    unanswered: int = 0
    errors: int = 0
    comparison: Comparison | None = None
    # The change from the other baseline, in a run that is gated on the working tree's.
    since_ref: Comparison | None = None
    # The other baseline had nothing for this gate, so the working tree's stood in.
    baseline_is_new: bool = False
    # Ids of the cases to look at, most telling first.
    worst: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def left_to_merge(gate: Gate) -> GateResult:
    """A gate that a shard measured its part of."""
    why = "a shard has no verdict of its own; `rageval merge` gives it"
    return GateResult(gate, "skipped", [Finding("skipped", SHARD_RULE, why)])


def without_measuring(gate: Gate, status: Literal["error", "skipped"], why: str) -> GateResult:
    return GateResult(gate, status, [Finding(status, "", why)])


@dataclass
class Outcome:
    """One config's run, with its verdict. Every report renders this."""

    config: Config
    run: Run
    gates: list[GateResult]
    # What the run was compared with.
    baseline: Baseline | None = None
    # The flags that repeat this run's choice of config, judge and system on a command line.
    flags: str = ""
    # Why this isn't the whole gate; empty when it is.
    incomplete: list[str] = field(default_factory=list)
    advice: str = ""
    # Tags in which the loss is concentrated, each as (tag, failing cases, cases).
    weak_tags: list[tuple[str, int, int]] = field(default_factory=list)
    # Ids of cases that were ok in the last kept run; None when there is no such run.
    new_failures: list[str] | None = None
    versions_changed: list[str] = field(default_factory=list)
    limits_changed: list[str] = field(default_factory=list)
    # Why scores by an earlier version of this package don't pair, and what to do, in sentences.
    upgrade: list[str] = field(default_factory=list)
    # What an update of the baseline accepted, or why it wrote nothing.
    update: list[str] = field(default_factory=list)
    # The judge's last calibration in a sentence; empty without a judge.
    calibration: str = ""
    warnings: list[str] = field(default_factory=list)
    # What was asked for and could not be done, such as writing the baseline.
    unfinished: str = ""

    @property
    def status(self) -> Status:
        statuses = {gate.status for gate in self.gates}
        if "failed" in statuses:
            return "failed"
        if self.unfinished:
            return "error"
        shared_out = any(f.rule == SHARD_RULE for gate in self.gates for f in gate.findings)
        if shared_out and "error" not in statuses:
            return "skipped"
        return "error" if "error" in statuses or "passed" not in statuses else "passed"


def overall_status(outcomes: list[Outcome]) -> Status:
    """Several applications: one whose gates were all left out doesn't spoil the others' pass."""
    ran = [o for o in outcomes if any(gate.status != "skipped" for gate in o.gates)] or outcomes
    statuses = {outcome.status for outcome in ran}
    order: tuple[Status, ...] = ("failed", "error", "skipped", "passed")
    return next(status for status in order if status in statuses)
