"""What `rageval audit` prints."""

from collections.abc import Iterator, Sequence

from pytest_rageval.gate.base import Gate
from pytest_rageval.gate.noise import FALSE_ALARMS, Noise
from pytest_rageval.gate.settings import percent
from pytest_rageval.gate.statistics import EPSILON
from pytest_rageval.model import Run
from pytest_rageval.reports.tables import table
from pytest_rageval.text.counting import listed, number, plural
from pytest_rageval.text.normalize import one_line
from pytest_rageval.tools.audit.strengths import CAUGHT, SHARES, Sensitivity, draws_for


def fault_lines(run: Run, gates: Sequence[Gate], faults: Sequence[Sensitivity]) -> Iterator[str]:
    ruled = [gate for gate in gates if gate.rules.has_rule]
    cases = plural(len(run.results), "case")
    yield one_line(f"Run {run.id}: {cases}, {plural(len(ruled), 'gate')} with a rule")
    yield ""
    yield "How often a gate turns red, by the share of the possible cases that a fault hits"
    yield f"({draws_for(run)} draws each; caught means in {CAUGHT:.0%} of them):"
    yield ""
    shares = ["one", *(f"{share:.0%}" for share in SHARES[1:])]
    yield from table([["fault", "possible", *shares, "smallest caught", "by"], *map(_row, faults)])
    missed = [line for found in faults if (line := _why_not_caught(found))]
    yield from ("", *(missed or ["Every fault is caught at some strength."]), "")


def _row(found: Sensitivity) -> list[str]:
    rates = [f"{strength.rate:.0%}" for strength in found.strengths] or ["-"] * len(SHARES)
    caught, by = "never" if found.possible else "not tried", "-"
    if smallest := found.smallest:
        caught = plural(smallest.cases, "case")
        by = listed([gate for gate, _ in smallest.gates.most_common()], 3)
    return [found.fault.name, f"{found.possible:,}", *rates, caught, by]


def _why_not_caught(found: Sensitivity) -> str:
    name, wanted = found.fault.name, found.fault.seen_by
    if not found.possible:
        return f"Not tried: {name}. No case of this run can have it; it takes {wanted}."
    if found.smallest:
        return ""
    if found.moved:
        fix = f"It moves {listed(found.moved)}: add or tighten a rule there."
        return one_line(f"No gate sees: {name}. {fix}", 400)
    return f"No gate sees: {name}. Add a gate on {wanted}."


def noise_lines(noise: list[Noise]) -> Iterator[str]:
    if not noise:
        yield "Noise is not measured: for a system that varies, set `repeats: 5` and run the gate."
        return
    if not any(found.varying for found in noise):
        yield "No noise: every repeat of every case scored the same."
        return
    yield from ("Noise between two runs of the unchanged system, from its repeats:", "")
    rows = [("gate", "cases that vary", "standard deviation", "false alarms", "proposal")]
    for found in noise:
        varying = f"{found.varying:,} of {found.cases:,}"
        alarms = f"{found.false_alarms:.0%}" if found.gate.rules.is_relative else "-"
        proposal = "; ".join(_proposals(found)) or "-"
        rows.append((found.gate.id, varying, number(found.deviation), alarms, proposal))
    yield from table(rows)
    yield ""


def _proposals(found: Noise) -> Iterator[str]:
    rules, drop = found.gate.rules, f"max_drop: {found.quiet_drop():g}"
    prefers_share = rules.max_increase is not None or found.gate.metric.is_cost
    if prefers_share and (share := found.quiet_increase()) is not None:
        increase = f"max_increase: {percent(max(share, rules.max_increase or 0))}"
        if rules.max_drop is None:
            drop = increase
        elif rules.max_increase is not None:
            drop = f"max_drop: {max(rules.max_drop, found.quiet_drop()):g} with {increase}"
    is_tested = rules.confidence is not None and rules.on_inconclusive == "pass"
    if found.too_far.mean() > FALSE_ALARMS and not is_tested:
        if rules.max_drift is not None:
            drop += f" with max_drift: {max(rules.max_drift, 2 * found.quiet_drop()):g}"
        yield f"{drop}, or {{confidence: 0.95, on_inconclusive: pass}}"
    if found.too_many.mean() > FALSE_ALARMS:
        yield from (f"{name}: {value:g}" for name, value in found.quiet_regressions().items())
    if not rules.is_relative and found.deviation > EPSILON:
        yield drop
