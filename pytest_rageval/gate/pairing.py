"""Comparing a run's scores with a baseline's, on the same cases."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from pytest_rageval.gate.baseline import (
    Baseline,
    Entry,
    earlier_judges,
    is_stale,
    keys_of_any_version,
    slot_of,
)
from pytest_rageval.gate.statistics import (
    EPSILON,
    Units,
    mean_interval,
    percentile_interval,
    sign_flip_p,
    summarize,
    unit_sums,
    units_of,
)
from pytest_rageval.metrics.base import Metric, differ_in_refusals
from pytest_rageval.model import Case, Result, Run


class Pair(NamedTuple):
    case_id: str
    before: float
    after: float


@dataclass
class Comparison:
    metric: Metric
    # The name of the baseline.
    against: str
    # The cases that have a value on both sides.
    pairs: list[Pair] = field(default_factory=list)
    # How many cases pair at all, and how many of those went unanswered then and now.
    matched: int = 0
    unanswered_before: int = 0
    unanswered_after: int = 0
    # How many of the gate's cases the baseline holds.
    held: int = 0
    won: list[str] = field(default_factory=list)
    # Worst first. A case that the baseline answered and this run didn't is lost.
    lost: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    untagged: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)
    refusals_changed: bool = False
    # Scored by another version of the metric or the judge, and how many of those went unanswered.
    outdated: list[str] = field(default_factory=list)
    outdated_unanswered: int = 0
    # By the id of each case that is a turn: its conversation.
    conversations: dict[str, str] = field(default_factory=dict)

    @property
    def unpaired(self) -> list[str]:
        return self.edited + self.removed + self.untagged

    @cached_property
    def before(self) -> float | None:
        return self._summary([pair.before for pair in self.pairs])

    @cached_property
    def after(self) -> float | None:
        return self._summary([pair.after for pair in self.pairs])

    @property
    def delta(self) -> float | None:
        return None if self.before is None or self.after is None else self.after - self.before

    @property
    def drop(self) -> float:
        """How much worse the run is. It is negative if the run is better, and 0 with no pairs."""
        known = self.before is not None and self.after is not None
        return -self.metric.gain(self.before or 0, self.after or 0) if known else 0.0

    @cached_property
    def units(self) -> Units:
        if not self.conversations:
            return None
        return units_of(self.conversations.get(pair.case_id, "") for pair in self.pairs)

    @property
    def gains(self) -> Sequence[float]:
        """What each unit gained: a lone case, or all the turns of a conversation together."""
        gains = [self.metric.gain(pair.before, pair.after) for pair in self.pairs]
        return unit_sums(gains, self.units)

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        if not self.pairs:
            return None
        if self.metric.percentile is not None:
            _, before, after = zip(*self.pairs, strict=True)
            return percentile_interval(before, after, self.metric.percentile, self.units)
        changes = [pair.after - pair.before for pair in self.pairs]
        bounded, scale = self.metric.bounded, self.before or 0
        return mean_interval(changes, self.units, bounded=bounded, scale=scale)

    @cached_property
    def p_worse(self) -> float:
        """How often chance alone would look at least this much worse."""
        return sign_flip_p(self.gains)

    def _summary(self, values: Sequence[float]) -> float | None:
        return summarize(values, self.metric.percentile) if values else None


def conversations_of(cases: Iterable[Case]) -> dict[str, str]:
    return {case.id: case.conversation for case in cases if case.conversation}


def compare(
    metric: Metric,
    run: Run,
    baseline: Baseline,
    known_ids: Collection[str] = (),
    *,
    tag: str | None = None,
    tolerance: float = 0,
    share: float = 0,
) -> Comparison:
    """Pair the run's scores with the baseline's, on the cases with `tag`, or on all.

    `known_ids` are the ids of all of today's cases, whether this run had them or not. A case is
    won or lost when its score moves by more than `tolerance`, and by more than `share` of it.
    """
    comparison = Comparison(metric, baseline.name)
    slots, entries = _slots(metric, run, baseline), baseline.entries
    losses = (
        _pair(result, entries.get(result.case.id), slots, tag, tolerance, share, comparison)
        for result in run.results
    )
    comparison.lost = [case_id for _, case_id in sorted(filter(None, losses))]

    ran = {result.case.id for result in run.results}
    for case_id in baseline.entries.keys() - ran:
        entry = baseline.entries[case_id]
        if entry["scores"].keys().isdisjoint(slots) or not has_tag(entry["tags"], tag):
            continue
        # A subset by tag answers for the cases that had its tags; other subsets only for their own.
        tagged_as_subset = not set(run.tags).isdisjoint(entry["tags"])
        if not run.smoke and (tagged_as_subset or not run.tags):
            comparison.held += 1
            (comparison.untagged if case_id in known_ids else comparison.removed).append(case_id)
    for listing in (comparison.won, comparison.added, comparison.stale):
        listing.sort()
    for listing in (comparison.edited, comparison.removed, comparison.untagged):
        listing.sort()
    return comparison


def has_scores(baseline: Baseline, metric: Metric, run: Run, tag: str | None) -> bool:
    """Whether the baseline has any score for the metric, under any version of the run's judge."""
    slots = _slots(metric, run, baseline)
    entries = baseline.entries.values()
    return any(
        s in entry["scores"] and has_tag(entry["tags"], tag) for s in slots for entry in entries
    )


def _slots(metric: Metric, run: Run, baseline: Baseline) -> list[str]:
    """The names that the score may be stored under: today's first, then earlier versions'."""
    earlier = earlier_judges(baseline, run.judge) if metric.judged else []
    return [slot_of(metric, i) for i in (run.judge.identity if run.judge else "", *earlier)]


def has_tag(tags: Collection[str], tag: str | None) -> bool:
    """Whether `tag` is among the tags. If it is None, any tags will do."""
    return tag is None or tag in tags


def _pair(
    result: Result,
    entry: Entry | None,
    slots: list[str],
    tag: str | None,
    tolerance: float,
    share: float,
    into: Comparison,
) -> tuple[float, str] | None:
    """Add one case to the comparison. If it got worse, return its (negative) gain and its id."""
    case_id, covered = result.case.id, tag is None or tag in result.case.tags
    score = result.scores.get(into.metric.name) if covered else None
    stored = entry["scores"].get(slots[0]) if entry else None
    by_earlier_judge = stored is None
    if entry and by_earlier_judge:
        stored = next(filter(None, map(entry["scores"].get, slots)), None)
    if entry is None or stored is None:
        if score is not None:
            into.added.append(case_id)
        return None
    was_covered = tag is None or tag in entry["tags"]
    into.held += was_covered
    if score is None or score.key != stored["key"] or by_earlier_judge:
        into.refusals_changed |= score is not None and differ_in_refusals(score.key, stored["key"])
        if score and {score.key, stored["key"]} <= keys_of_any_version(into.metric, result.case):
            into.outdated.append(case_id)
            into.outdated_unanswered += stored.get("unanswered", False)
        elif was_covered:
            (into.edited if covered else into.untagged).append(case_id)
        elif score is not None:
            into.added.append(case_id)
        return None
    if score.error:
        return None

    was_unanswered, before, after = stored.get("unanswered", False), stored["value"], score.value
    into.matched += 1
    into.unanswered_before += was_unanswered
    into.unanswered_after += score.unanswered
    if is_stale(entry, stored):
        into.stale.append(case_id)
    gain = 0.0
    if before is not None and after is not None:
        into.pairs.append(Pair(case_id, before, after))
        if result.case.conversation:
            into.conversations[case_id] = result.case.conversation
        gain = into.metric.gain(before, after)
        if share:
            tolerance = max(tolerance, share * abs(before))
    tolerance += EPSILON
    if (score.unanswered and not was_unanswered) or (result.error and after is None):
        return min(gain, -1.0), case_id
    if into.metric.percentile is not None:
        return None  # one call's latency is noise, and only the percentile means anything
    if gain < -tolerance:
        return gain, case_id
    if gain > tolerance or (was_unanswered and not score.unanswered and not result.error):
        into.won.append(case_id)
    return None
