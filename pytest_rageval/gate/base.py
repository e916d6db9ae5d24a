"""What every kind of gate has in common, and what checking one gives."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from pytest_rageval.gate.baseline import Baseline
from pytest_rageval.gate.pairing import Comparison
from pytest_rageval.gate.settings import GateConfig
from pytest_rageval.gate.standard import Standard
from pytest_rageval.metrics.base import Metric
from pytest_rageval.model import Case, Place, Run, Status

SHARD_RULE = "shard"
UPGRADE_RULE = "upgrade"
# Where no rule says otherwise, a cost that moves by less than this share has not changed.
COST_NOISE = 0.1


@dataclass(frozen=True)
class Gate(ABC):
    """A metric with its limits. Each kind of gate checks a run in its own way."""

    metric: Metric
    rules: GateConfig
    place: Place

    # Whether it measures the judge on labelled rows, and so has no cases and no baseline.
    on_labels: ClassVar[bool] = False
    # If set, a run in which this gate fails gives this advice, instead of diagnosing its cases.
    advice: ClassVar[str] = ""

    @property
    def id(self) -> str:
        return gate_id(self.metric.name, self.rules.tag, self.rules.name)

    @property
    def key(self) -> str:
        """Tells it from the target branch's gate with the same id."""
        return f"{self.id} at {self.place}"

    @property
    def needs_judge(self) -> bool:
        return bool(self.metric.judged)

    @property
    def only_the_whole_counts(self) -> bool:
        """Whether single cases are expected to vary, as latency and token counts do."""
        is_spending = self.metric.is_cost or self.rules.max_increase is not None
        return self.metric.percentile is not None or (
            is_spending and self.rules.max_regressions is None
        )

    @property
    def case_share(self) -> float:
        """By what share of its baseline score a case may move, and be neither won nor lost."""
        # Beside `max_drop`, a share could hide every case that is behind a failure.
        if not self.only_the_whole_counts or self.rules.max_drop is not None:
            return 0
        return COST_NOISE if self.rules.max_increase is None else self.rules.max_increase

    @abstractmethod
    def covers(self, case: Case) -> bool:
        """Whether the case is one of this gate's."""

    def applies_to(self, case: Case) -> bool:
        """Whether the case is one of this gate's, and has what the metric needs."""
        return self.covers(case) and bool(self.metric.reads(case))

    def unusable_settings(self) -> list[tuple[str, str, str]]:
        """Each setting that does nothing for this kind of gate, as (key, message, fix)."""
        return []

    @abstractmethod
    def check(self, run: Run, standard: Standard) -> "GateResult":
        """Hold a run that has been scored to the limits."""


def gate_id(metric: str, tag: str | None, name: str | None = None) -> str:
    return name or (f"{metric}[{tag}]" if tag else metric)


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
    # The baseline that binds this gate, and the run compared with it.
    baseline: Baseline | None = field(default=None, repr=False)
    comparison: Comparison | None = None
    # The same cases compared with the gate's best accepted state, for `max_drift`.
    drift: Comparison | None = None
    # The change from the other baseline, in a run that is gated on the working tree's.
    since_ref: Comparison | None = None
    # The other baseline had nothing for this gate, so the working tree's stood in.
    baseline_is_new: bool = False
    # Ids of the cases to look at, most telling first.
    worst: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def is_red(self) -> bool:
        return self.status in ("failed", "error")


def worst_of(statuses: Iterable[Status]) -> Status:
    """A failure outranks an error. With neither, the status is "passed"."""
    found = set(statuses)
    return "failed" if "failed" in found else "error" if "error" in found else "passed"


def left_to_merge(gate: Gate) -> GateResult:
    """The result of a gate in a shard, which has measured only its own part of the cases."""
    why = "a shard has no verdict of its own; `rageval merge` gives it"
    return GateResult(gate, "skipped", [Finding("skipped", SHARD_RULE, why)])


def without_measuring(gate: Gate, status: Literal["error", "skipped"], why: str) -> GateResult:
    return GateResult(gate, status, [Finding(status, "", why)])
