"""Put a comparison into words. They are plain text, which the table and the chart escape."""

from collections.abc import Iterator

from pytest_rageval.gate.baseline import response_hash
from pytest_rageval.model import SYNTHETIC
from pytest_rageval.reports import describe
from pytest_rageval.text.counting import listed, number, plural
from pytest_rageval.tools.compare.decision import (
    BETTER,
    BY_REFUSING,
    SAME,
    WORSE,
    Decision,
    Difference,
)
from pytest_rageval.tools.compare.run import HOLDOUT
from pytest_rageval.tools.compare.significance import changes_needed

UNMEASURED = "unmeasured"


def verdict(decision: Decision) -> str:
    metric, first, winner = decision.deciding.criterion.id, decision.first, decision.winner
    if decision.down:
        return f"No winner: {listed(decision.down)} gave no response to any case."
    if decision.unmeasured:
        unmeasured = [scores.criterion.id for scores in decision.unmeasured]
        return f"No winner: {listed(unmeasured)} could not be measured."
    if winner is None:
        results = {found.result for found in decision.differences[metric].values()}
        if results == {SAME}:
            return f"No measurable difference in {metric}."
        return f"No variant is measurably better than {first} on {metric}."
    if decision.holdout and decision.holdout.gain <= 0:
        return f"{winner} leads on {metric}, but the holdout does not bear it out."
    if decision.level_with:
        return (
            f"{winner} beats {first} on {metric}, with no measurable lead over "
            f"{listed(decision.level_with)}."
        )
    return f"{winner} wins on {metric}."


def holdout_check(found: Difference) -> str:
    if found.result == BETTER:
        return "confirmed"
    if found.result == WORSE:
        return "contradicted"
    return "ahead, within chance" if found.gain > 0 else "not ahead"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:,.2f} s"
    return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms"


def method(decision: Decision) -> str:
    """Say how many cases were used, and how the variants were tested."""
    cases = plural(len(decision.results[decision.first]), "case")
    if count := len({r.case.conversation for r in decision.results[decision.first]} - {""}):
        cases += f" ({plural(count, 'conversation')} among them, each tested as one)"
    held = f", and {decision.held_out:,} held out" if decision.held_out else ""
    return (
        f"{cases}{held}. Each variant is tested against {decision.first}; "
        f"p is corrected for {plural(decision.comparisons, 'comparison')}."
    )


def notes(decision: Decision) -> Iterator[str]:
    """Yield what the reader should know beside the verdict, each line with a label."""
    yield from _about_the_winner(decision)
    yield from _about_the_spending(decision)
    for tag, found in decision.tags:
        moved = describe.movement(found.paired)
        yield f"tag {tag}: {found.variant} is {found.result}: {moved}, p {p_value(found.p)}"
    if not decision.tags and decision.is_measured and any(c.tags for c in decision.deciding.cases):
        metric = decision.deciding.criterion.id
        yield f"tags: none shows a measurable difference in {metric} by itself"
    yield from _about_the_cases(decision)
    yield from (f"judge: {text}" for text in describe.judge_notes(decision.runs.judge))
    yield from (f"warning: {text}" for text in decision.runs.warnings)


def _about_the_winner(decision: Decision) -> Iterator[str]:
    metric, first, winner = decision.deciding.criterion.id, decision.first, decision.winner
    if found := decision.holdout:
        text = f"{found.variant} against {found.against}: {describe.movement(found.paired)}"
        yield f"{HOLDOUT}: {holdout_check(found)}. {text}, p {p_value(found.p)}"
    elif winner:
        yield f"{HOLDOUT}: none to check the winner on. Tag some cases `{HOLDOUT}`"
    for criterion, row in ((scores.criterion.id, row) for scores, row in decision.shown):
        for name, found in row.items():
            if winner and (name, found.result) == (winner, WORSE):
                yield f"trade-off: {winner} is worse than {first} on {criterion}"
            elif found.result == BETTER and criterion != metric and winner in (None, first):
                yield f"trade-off: {name} is better on {criterion}; --metric chooses what decides"
            elif found.result == BY_REFUSING:
                ahead = name if found.gain > 0 else first
                yield f"refusals: {ahead} leads on {criterion}, but refuses more answerable cases"
    most = max(found.changed for found in decision.differences[metric].values())
    needed = changes_needed(decision.comparisons)
    if decision.is_measured and not winner and 0 < most < needed:
        has_turns = any(case.conversation for case in decision.deciding.cases)
        changed = f"{most} of the cases and conversations" if has_turns else plural(most, "case")
        text = f"{metric} changed on at most {changed}, and the test needs {needed}"
        yield f"too few cases: {text}. Add cases, or compare fewer variants and metrics"


def _about_the_spending(decision: Decision) -> Iterator[str]:
    if frontier := decision.frontier:
        both, points = f"{frontier.quality.id} and {frontier.cost.id}", frontier.points
        best = [f"{name} ({', '.join(map(number, points[name]))})" for name in frontier.unbeaten]
        yield f"not beaten on both {both}: {listed(best, 8)}"
        rivals = [name for name in frontier.unbeaten if name in decision.level_with]
        winner = points.get(decision.winner or "")
        if winner and rivals and (cost := points[rivals[0]].cost) < winner.cost:
            figures = f"{frontier.cost.id} {number(cost)} against {number(winner.cost)}"
            yield f"cheaper: {rivals[0]} is not measurably behind {decision.winner}, with {figures}"
    # One cause, such as no usage, is said once for all its variants and metrics.
    by_reason: dict[str, tuple[dict[str, None], dict[str, None]]] = {}
    for each in decision.spending:
        for name, why in each.unmeasured.items():
            metrics, names = by_reason.setdefault(why, ({}, {}))
            metrics[each.table.criterion.id] = names[name] = None
    for why, (metrics, names) in by_reason.items():
        yield f"{UNMEASURED}: the {' and '.join(metrics)} of {listed(list(names))}: {why}"


def _about_the_cases(decision: Decision) -> Iterator[str]:
    deciding = decision.deciding
    real = deciding.only(lambda case: SYNTHETIC not in case.tags)
    if generated := len(deciding.cases) - len(real.cases):
        values = ", ".join(f"{name} {number(real.value(name))}" for name in decision.variants)
        alone = f"; {deciding.criterion.id} on the real ones: {values}" if real.cases else ""
        yield f"{SYNTHETIC}: {generated:,} of {plural(len(deciding.cases), 'case')}{alone}"
    seen: dict[tuple[str, ...], str] = {}
    for name, results in decision.results.items():
        if failed := [result for result in results if result.error]:
            example = f"{failed[0].case.id}: {failed[0].error}"
            yield f"errors: {name} gave no response to {plural(len(failed), 'case')} ({example})"
        hashes = tuple(
            f"{response_hash(r.response)} {r.response.usage}" if r.response else "" for r in results
        )
        if (twin := seen.setdefault(hashes, name)) != name and any(hashes):
            yield f"identical: {name} gave the very same responses as {twin}"
    if any(ids for scores, _ in decision.shown for ids in scores.forfeits.values()):
        yield "forfeits: cases that failed, were refused or came back empty score the worst value"
    tables = [(scores.criterion.id, scores) for scores, _ in decision.shown]
    for label, scores in [*tables, (HOLDOUT, decision.holdout_table)]:
        if scores.unscored:
            case_id, why = next(iter(scores.unscored.items()))
            count = plural(len(scores.unscored), "case")
            yield f"{label}: {count} could not be scored, so left out for all ({case_id}, {why})"
