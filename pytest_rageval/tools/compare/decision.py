"""Decide which variants differ, which one wins, and whether the holdout cases agree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from pytest_rageval.gate.base import gate_id
from pytest_rageval.gate.pairing import Comparison, Pair, conversations_of
from pytest_rageval.gate.rules import UNANSWERED_SLACK
from pytest_rageval.gate.statistics import EPSILON, summarize
from pytest_rageval.model import Result, unit_of
from pytest_rageval.tools.compare.run import LATENCY, VariantRuns, held_out_units
from pytest_rageval.tools.compare.significance import ALPHA, changes_needed, holm, two_sided_p
from pytest_rageval.tools.compare.spending import Frontier, Spending, frontier_of, spending_of
from pytest_rageval.tools.compare.tables import ScoreTable, score_table, unanswered_share

BETTER, WORSE, SAME = "better", "worse", "no measurable difference"
BY_REFUSING = "differs by refusing"


@dataclass
class Difference:
    """How one variant differs from another, on one metric."""

    variant: str
    against: str
    paired: Comparison
    p: float
    # Whether the side that leads on the cases to refuse does so by refusing more of all cases.
    by_refusing: bool = False

    @property
    def gain(self) -> float:
        return self.paired.metric.gain(0, self.paired.delta or 0)

    @property
    def changed(self) -> int:
        """How many lone cases and conversations changed, which is all that the test can use."""
        return sum(abs(gain) > EPSILON for gain in self.paired.gains)

    @property
    def result(self) -> str:
        if self.p > ALPHA:
            return SAME
        return BY_REFUSING if self.by_refusing else BETTER if self.gain > 0 else WORSE


@dataclass
class Decision:
    runs: VariantRuns
    # By variant, the results that the decision is made on: all but the holdout's.
    results: dict[str, list[Result]]
    tables: list[ScoreTable]
    # The deciding metric on the holdout.
    holdout_table: ScoreTable
    # By criterion, each other variant against the first.
    differences: dict[str, dict[str, Difference]] = field(default_factory=dict)
    winner: str | None = None
    # The variants that the winner is not measurably ahead of.
    level_with: list[str] = field(default_factory=list)
    # The winner against the first (or, if it is the first, the runner-up) on the holdout.
    holdout: Difference | None = None
    # The tags within which a variant differs from the first, on the deciding metric.
    tags: list[tuple[str, Difference]] = field(default_factory=list)
    spending: list[Spending] = field(default_factory=list)
    # Like `differences`, by the name of the metric, where both variants have its figure.
    spending_differences: dict[str, dict[str, Difference]] = field(default_factory=dict)
    frontier: Frontier | None = None

    @property
    def variants(self) -> list[str]:
        return list(self.results)

    @property
    def first(self) -> str:
        return self.variants[0]

    @property
    def deciding(self) -> ScoreTable:
        return self.tables[0]

    @property
    def shown(self) -> list[tuple[ScoreTable, dict[str, Difference]]]:
        """The criteria and then the spending, each once and with its differences."""
        by_name = {
            each.table.criterion.id: each.table for each in self.spending if each.table.cases
        }
        shown = []
        for scores in self.tables:
            name = gate_id(scores.criterion.metric.name, scores.criterion.tag)
            if scores.cases:
                by_name.pop(name, None)
            # One variant with no usage empties a criterion, but the others' figures are known.
            if name not in by_name:
                shown.append((scores, self.differences[scores.criterion.id]))
        return shown + [(table, self.spending_differences[n]) for n, table in by_name.items()]

    @property
    def comparisons(self) -> int:
        return sum(map(len, self.differences.values()))

    @property
    def held_out(self) -> int:
        return len(self.runs.results[self.first]) - len(self.results[self.first])

    @property
    def unmeasured(self) -> list[ScoreTable]:
        return [s for s in self.tables if not s.cases or len(s.unscored) > s.criterion.max_errors]

    @property
    def down(self) -> list[str]:
        """The variants that gave no response at all, and so are out of order rather than bad."""
        return [name for name, results in self.results.items() if all(r.error for r in results)]

    @property
    def is_measured(self) -> bool:
        return not self.unmeasured and not self.down

    @property
    def latencies(self) -> dict[str, tuple[float, float]]:
        """The median and the 95th percentile, in seconds, of each variant that was timed."""
        found = {}
        for name, results in self.results.items():
            scores = (result.scores.get(LATENCY.name) for result in results)
            if seconds := [score.value for score in scores if score and score.value is not None]:
                found[name] = summarize(seconds, 50), summarize(seconds, 95)
        return found


def decide(runs: VariantRuns) -> Decision:
    results = _split(runs, holdout=False)
    tables = [score_table(criterion, results) for criterion in runs.criteria]
    decision = Decision(
        runs, results, tables, score_table(runs.criteria[0], _split(runs, holdout=True))
    )
    first, *others = decision.variants
    for scores in decision.tables:
        decision.differences[scores.criterion.id] = {
            v: _difference(decision, scores, v, first) for v in others
        }
    _correct_p_values([found for row in decision.differences.values() for found in row.values()])
    _add_spending(decision)
    if decision.is_measured:
        decision.frontier = frontier_of(tables, decision.spending)
        decision.tags = _by_tag(decision)
        _find_winner(decision)
    return decision


def _add_spending(decision: Decision) -> None:
    first, *others = decision.variants
    decision.spending = [spending_of(metric, decision.results) for metric in decision.runs.spending]
    rows = decision.spending_differences
    for scores in (each.table for each in decision.spending):
        names = [name for name in others if {first, name} <= scores.values.keys()]
        rows[scores.criterion.id] = {n: _difference(decision, scores, n, first) for n in names}
    # Corrected apart, so that reporting usage can't make a lead in quality harder to show.
    _correct_p_values([difference for row in rows.values() for difference in row.values()])
    for scores, row in decision.shown:
        if scores.criterion.tag is None and scores.criterion.metric.name in rows:
            rows[scores.criterion.metric.name] = row  # one p for a figure that is a criterion too


def _find_winner(decision: Decision) -> None:
    scores, first = decision.deciding, decision.first
    points = decision.frontier.points if decision.frontier else {}
    costs = {name: point.cost for name, point in points.items()}
    # Of equals, the cheapest. One whose cost is not known comes last.
    ranked = sorted(
        decision.differences[scores.criterion.id].values(),
        key=lambda found: (-found.gain, costs.get(found.variant, math.inf)),
    )
    if best := next((found.variant for found in ranked if found.result == BETTER), None):
        winner, rival = best, first
        rest = [name for name in decision.variants if name not in (first, winner)]
        # The winner was picked after seeing the scores, so p is corrected for every possible pair.
        pairs = math.comb(len(decision.variants), 2)
        leads = [_difference(decision, scores, winner, name) for name in rest]
        decision.level_with = [
            d.against for d in leads if d.result != BETTER or d.p * pairs > ALPHA
        ]
    elif all(found.result == WORSE for found in ranked):
        winner, rival = first, ranked[0].variant
    else:
        return
    decision.winner = winner
    if decision.holdout_table.cases:
        decision.holdout = _difference(decision, decision.holdout_table, winner, rival)


def _by_tag(decision: Decision) -> list[tuple[str, Difference]]:
    scores, (first, *others) = decision.deciding, decision.variants
    found = []
    for tag in sorted({tag for case in scores.cases for tag in case.tags}):
        part = scores.only(lambda case, tag=tag: tag in case.tags)  # type: ignore[misc]
        if len(part.cases) < len(scores.cases):
            found += [(tag, _difference(decision, part, name, first)) for name in others]
    # A test with too few changes can't pass even by chance, so the correction doesn't count it.
    found = [(tag, d) for tag, d in found if d.changed >= changes_needed(1)]
    _correct_p_values([difference for _, difference in found])
    return [(tag, d) for tag, d in found if d.result in (BETTER, WORSE)]


def _difference(decision: Decision, scores: ScoreTable, variant: str, against: str) -> Difference:
    metric = scores.criterion.metric
    ids = [case.id for case in scores.cases]
    pairs = list(map(Pair, ids, scores.values[against], scores.values[variant]))
    gains = [metric.gain(pair.before, pair.after) for pair in pairs]
    paired = Comparison(metric, against, pairs, matched=len(pairs))
    paired.conversations = conversations_of(scores.cases)
    paired.won = [name for name, gain in zip(ids, gains, strict=True) if gain > EPSILON]
    paired.lost = [name for name, gain in zip(ids, gains, strict=True) if gain < -EPSILON]
    difference = Difference(variant, against, paired, 1.0)
    # The test is of the sum of the gains, so it can't back a percentile that moved the other way.
    if difference.gain * math.fsum(gains) > 0:
        difference.p = two_sided_p(paired.gains)
    if metric.needs_answer and all(case.should_refuse for case in scores.cases):
        more = unanswered_share(decision.results[variant]) - unanswered_share(
            decision.results[against]
        )
        leader_refuses_more = math.copysign(1, difference.gain) * more
        difference.by_refusing = leader_refuses_more > UNANSWERED_SLACK + EPSILON
    return difference


def _correct_p_values(differences: Sequence[Difference]) -> None:
    for difference, p in zip(differences, holm([d.p for d in differences]), strict=True):
        difference.p = p


def _split(runs: VariantRuns, *, holdout: bool) -> dict[str, list[Result]]:
    held = held_out_units(result.case for result in next(iter(runs.results.values())))
    return {
        name: [result for result in results if (unit_of(result.case) in held) == holdout]
        for name, results in runs.results.items()
    }
