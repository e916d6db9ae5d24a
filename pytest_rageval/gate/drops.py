"""The rules on how far a gate's value may move from the baseline's."""

from collections.abc import Iterator

from pytest_rageval.gate.base import Finding, GateResult
from pytest_rageval.gate.pairing import Comparison
from pytest_rageval.gate.settings import GateConfig
from pytest_rageval.gate.statistics import EPSILON
from pytest_rageval.text.counting import number

# Those that are measured from the baseline's latest state. `max_drift` is from its best.
DROP_RULES = ("max_drop", "max_increase")


def room(rules: GateConfig, rule: str, paired: Comparison) -> float | None:
    """How much worse a rule lets the value get, in the metric's unit. None if it isn't set."""
    limit: float | None = getattr(rules, rule)
    if rule == "max_increase" and limit is not None:
        return limit * abs(paired.before or 0)
    return limit


def is_too_far(rules: GateConfig, paired: Comparison) -> bool:
    """Whether the change is past `max_drop` or `max_increase`."""
    limits = (room(rules, rule, paired) for rule in DROP_RULES)
    return any(limit is not None and paired.drop > limit + EPSILON for limit in limits)


def drop_findings(checked: GateResult, paired: Comparison, rule: str) -> Iterator[Finding]:
    rules = checked.gate.rules
    limit = room(rules, rule, paired)
    if limit is None or paired.drop <= limit + EPSILON:
        return
    since = f" than its best accepted value, {number(paired.before)}" if rule == "max_drift" else ""
    message = f"it is worse by {number(paired.drop, limit)}{since}; {rule} is {limit:g}"
    if rule == "max_increase":
        message = f"{_increase(paired, limit)}; {rule} is {rules.limits[rule]}"
    if rules.confidence is None:
        yield Finding("failed", rule, message, relative=True)
    elif paired.p_worse <= 1 - rules.confidence + EPSILON:
        message += f", and the paired test agrees (p = {paired.p_worse:.2g})"
        yield Finding("failed", rule, message, relative=True)
    else:
        message = (
            f"inconclusive: {message}, but chance could explain it "
            f"(p = {paired.p_worse:.2g} at confidence {rules.confidence:g})"
        )
        if rules.on_inconclusive == "pass":
            checked.notes.append(message)
        else:
            fix = "; add cases or `repeats`, or set `on_inconclusive: pass`"
            yield Finding("error", "confidence", message + fix, relative=True)


def _increase(paired: Comparison, limit: float) -> str:
    if not (size := abs(paired.before or 0)):
        return f"it rose by {number(paired.drop)} from a baseline of 0, which leaves no room"
    found, allowed = 100 * paired.drop / size, 100 * limit / size
    # With as many decimals as it takes to tell it from the limit.
    digits = next((n for n in range(9) if round(found, n) > allowed + EPSILON), 9)
    return f"it is {found:,.{digits}f}% more than the baseline"
