"""The settings of one gate in `gates:`, and the levels in `advice:`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from pytest_rageval.files.section import Section

_RELATIVE = ("max_drop", "max_increase", "max_drift", "max_regressions")
RULES = ("min", "max", *_RELATIVE, "max_unanswered", "max_unpaired")


def _number(value: Any) -> Any:
    if value is None:  # `min:` with nothing after it must not switch the rule off unnoticed
        raise ValueError("has no value. Give it a number, or remove it")
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}")
    if isinstance(value, str) and value.strip().endswith("%"):
        return float(value.strip().removesuffix("%")) / 100
    return value


def _share(value: Any) -> Any:
    if value is None:
        raise ValueError("has no value. Give it a percentage, such as 20%, or remove it")
    try:
        share = float(_number(value))
    except (TypeError, ValueError, OverflowError):
        raise ValueError("should be a percentage, such as 20%") from None
    if share >= 1 and "%" not in str(value):
        raise ValueError(
            "could be a percentage, a factor or an amount. "
            "Write a percentage with its sign, such as 20%, or use `max_drop` for an amount"
        )
    return share


def percent(share: float) -> str:
    return f"{100 * share:g}%"


Number = Annotated[float, BeforeValidator(_number)]
Count = Annotated[int, BeforeValidator(_number)]
NumberIfSet = Annotated[float | None, BeforeValidator(_number)]
CountIfSet = Annotated[int | None, BeforeValidator(_number)]


class GateConfig(Section):
    metric: str
    """What is measured, such as `recall@5` or `faithfulness`."""
    tag: str | None = None
    """Only the cases with this tag."""
    name: str | None = None
    """The gate's id, in place of its metric and tag."""
    judge: str | None = None
    """Apply only under this judge, since limits don't carry from one judge to another."""
    min: NumberIfSet = None
    """Fail when the value is below this."""
    max: NumberIfSet = None
    """Fail when the value is above this."""
    max_drop: NumberIfSet = Field(default=None, ge=0)
    """Fail when the value is worse than the baseline's by more than this, on the same cases."""
    max_increase: Annotated[float | None, BeforeValidator(_share)] = Field(default=None, ge=0)
    """Fail when a cost is above the baseline's by more than this share of it, such as `20%`."""
    max_drift: NumberIfSet = Field(default=None, ge=0)
    """Like `max_drop`, but from the best accepted state, so that small drops can't add up."""
    max_regressions: CountIfSet = Field(default=None, ge=0)
    """Fail when more cases than this score worse than in the baseline."""
    case_tolerance: Number = Field(default=0, ge=0)
    """How much worse one case may score before it is a regression."""
    max_unanswered: NumberIfSet = Field(default=None, ge=0, le=1)
    """The share of cases that may be refused or left empty."""
    max_errors: Count = Field(default=0, ge=0)
    """How many cases the system or the judge may go wrong on."""
    max_unpaired: NumberIfSet = Field(default=None, ge=0, le=1)
    """The share of the baseline's cases that may be edited, removed or untagged."""
    confidence: NumberIfSet = Field(default=None, ge=0.5, lt=1)
    """Fail `max_drop`, `max_increase` and `max_drift` only when a paired test is this sure."""
    on_inconclusive: Literal["error", "pass"] = "error"
    """What a drop past the limit is when the paired test doesn't agree."""

    @property
    def limits(self) -> dict[str, Any]:
        """The limits that the user set, by name."""
        limits = self.model_dump(exclude={"metric", "tag", "name", "judge"}, exclude_defaults=True)
        if self.max_increase is not None:
            limits["max_increase"] = percent(self.max_increase)
        return limits

    @property
    def has_rule(self) -> bool:
        return any(getattr(self, rule) is not None for rule in RULES)

    @property
    def is_relative(self) -> bool:
        return any(getattr(self, rule) is not None for rule in _RELATIVE)

    @property
    def limits_the_change(self) -> bool:
        """Whether a rule compares the gate's value, and not only its cases, with the baseline."""
        return (self.max_drop, self.max_increase, self.max_drift) != (None, None, None)


class AdviceConfig(Section):
    low_recall: float = Field(default=0.70, ge=0, le=1)
    """Below this recall, the advice is to fix retrieval first."""
    high_recall: float = Field(default=0.80, ge=0, le=1)
    """From this recall on, low faithfulness points at generation."""
    low_faithfulness: float = Field(default=0.85, ge=0, le=1)
    """Below this, faithfulness is low."""
