"""Advice on a whole run: where to look first, and what has changed since the baseline."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from pytest_rageval.gate.base import UPGRADE_RULE, GateResult
from pytest_rageval.gate.baseline import Baseline
from pytest_rageval.gate.budget import is_budget
from pytest_rageval.gate.diagnosis import CAUSES, RETRIEVAL_CAUSES
from pytest_rageval.gate.settings import AdviceConfig
from pytest_rageval.gate.statistics import EPSILON, summarize_known
from pytest_rageval.metrics.base import Metric
from pytest_rageval.model import Result, Run
from pytest_rageval.text.counting import listed, plural

_NO_FAULT = ("ok", "undetermined", "")
# In the order in which they are taken for "recall".
_RECALLS = ("recall", "context_recall", "hit")
_BY_RANK = ("mrr", "ndcg", "map")
_STAGES = dict.fromkeys(RETRIEVAL_CAUSES, "retrieval") | {
    **dict.fromkeys(("never_searched", "wrong_tool"), "the agent's choice of tools"),
    "lost_evidence": "how the agent's finds are merged",
    "wrong_citation": "the citations",
    "high_cost": "cost",
}
# These say more than the run's level of recall or faithfulness does.
_PRECISE = ("never_searched", "lost_evidence", "wrong_tool", "wrong_citation")


def is_failing(result: Result) -> bool:
    return result.diagnosis not in _NO_FAULT


def advise(run: Run, gates: Sequence[GateResult], levels: AdviceConfig) -> str:
    """Say in one sentence where to look first.

    Retrieval comes before generation, since no prompt can use a passage that it never got.
    """
    failed = [result for result in gates if result.status == "failed"]
    if first := next((result.gate.advice for result in failed if result.gate.advice), ""):
        return first
    if not run.results:
        return ""
    causes = Counter(r.diagnosis for r in _cases_at_fault(run, gates) if is_failing(r))
    top, count = min(causes.items(), key=lambda item: (-item[1], item[0]), default=("", 0))
    if leaks := causes["access_leak"]:
        return f"Fix access control first: in {plural(leaks, 'case')}, {CAUSES['access_leak']}."
    if top == "system_error":
        return f"The system gave no response to {plural(count, 'case')}: fix that first."
    if top == "stale_case":
        return f"The evidence of {plural(count, 'case')} has left the corpus: update those first."
    if top == "inexact_quote":
        return (
            f"Fix the quotes first: in {plural(count, 'case')}, a retrieved passage holds nearly "
            "all of the expected quote. Shorten each quote to the words that answer the question, "
            "or copy it again from the passage."
        )
    if failed and all(is_budget(result.gate.metric) for result in failed):
        return f"Start with cost: only {listed([r.gate.id for r in failed])} failed (high_cost)."
    if not (failed and top in _PRECISE) and (by_levels := _by_levels(run, gates, levels)):
        return by_levels
    if top:
        stage = _STAGES.get(top, "generation")
        lead = "Start with" if failed else "Most room is in"
        return f"{lead} {stage}: in {plural(count, 'case')}, {CAUSES[top]} ({top})."
    if ranking := [r.gate.id for r in failed if r.gate.metric.family in _BY_RANK]:
        return f"Start with ranking: the evidence is found, but {ranking[0]} wants it higher."
    if failed:
        return (
            f"Start with {failed[0].gate.id}: the scores at hand don't say which stage is at fault."
        )
    if unclear := sum(r.diagnosis == "undetermined" for r in run.results if r.scores):
        return f"The scores at hand can't vouch for {plural(unclear, 'case')}, nor name a cause."
    unmeasured = any(
        f.status == "error" and f.rule != UPGRADE_RULE for result in gates for f in result.findings
    )
    return "No case shows a fault" + (": see the gates' own reasons." if unmeasured else ".")


def _by_levels(run: Run, gates: Sequence[GateResult], levels: AdviceConfig) -> str:
    # A gate without a tag speaks for more of the run.
    ordered = sorted((r for r in gates if r.scored), key=lambda r: r.gate.rules.tag is not None)
    metrics = [result.gate.metric for result in ordered if not result.gate.metric.is_own]
    name = next((m.name for kind in _RECALLS for m in metrics if kind in (m.family, m.name)), "")
    if (recall := _mean(run, name)) is None:
        return ""
    # An inexact quote lowers recall through no fault of retrieval.
    fair = _mean(Run([r for r in run.results if r.diagnosis != "inexact_quote"]), name)
    if fair is not None and max(recall, fair) < levels.low_recall - EPSILON:
        return (
            f"Fix retrieval first and leave the prompt alone: {name} is {recall:.2f}, "
            "so the evidence often never reaches the generator."
        )
    faithfulness = _mean(run, "faithfulness")
    is_unfaithful = faithfulness is not None and faithfulness < levels.low_faithfulness - EPSILON
    if recall >= levels.high_recall - EPSILON and is_unfaithful:
        return (
            f"Look at generation (the prompt or the model): {name} is {recall:.2f}, "
            f"so the evidence is there, but faithfulness is {faithfulness:.2f}."
        )
    return ""


def new_failures(
    run: Run, gates: Sequence[GateResult], kept: Iterable[dict[str, Any]]
) -> list[str] | None:
    """Return the failing cases that were ok in the last comparable kept run, if there is one.

    A run with fewer cases, fewer gates, another judge or other metric versions is passed over.
    """
    measured = {result.gate.id: result.gate.metric for result in gates if result.value is not None}
    subset = (run.smoke, run.tags, run.shard and list(run.shard))
    for header in kept:
        then = {gate["id"]: gate for gate in header["gates"] if gate["value"] is not None}
        same_judge = not run.judge or (header["judge"] or {}).get("identity") == run.judge.identity
        if (
            header["system"] == run.system
            and same_judge
            and (header["smoke"], header["tags"], header["shard"]) in (subset, (False, [], None))
            and all(i in then and same_version(metric, then[i]) for i, metric in measured.items())
        ):
            was_ok = set(header["ok"])
            return [r.case.id for r in run.results if is_failing(r) and r.case.id in was_ok]
    return None


def same_version(metric: Metric, kept_gate: dict[str, Any]) -> bool:
    """Whether a kept run used today's version of the metric. Old runs don't record a version."""
    first = (*metric.earlier_versions, metric.version)[0]
    return bool(kept_gate.get("version", first) == metric.version)


def weak_tags(run: Run, gates: Sequence[GateResult]) -> list[tuple[str, int, int]]:
    """Return up to three tags whose cases fail at least twice as often as the other cases."""
    failing = _cases_at_fault(run, gates)
    results = run.results + run.former
    totals = Counter(tag for result in results for tag in set(result.case.tags))
    ranked = []
    for tag, count in Counter(tag for r in failing for tag in set(r.case.tags)).items():
        others = len(results) - totals[tag]
        rate, other_rate = count / totals[tag], (len(failing) - count) / max(others, 1)
        if others and count >= 2 and rate >= 2 * other_rate:
            ranked.append((-(rate - other_rate) * totals[tag], tag, count))
    return [(tag, count, totals[tag]) for _, tag, count in sorted(ranked)[:3]]


def versions_changed(run: Run, baseline: Baseline | None) -> list[str]:
    before: dict[str, set[str]] = {}
    after: dict[str, set[str]] = {}
    for result in run.results if baseline else ():
        entry = baseline.entries.get(result.case.id) if baseline else None
        if entry is None or result.response is None:
            continue
        old, new = entry.get("versions", {}), result.response.versions
        for name in (old.keys() | new.keys()) if old != new else ():
            # A run without generation has nothing to say about the generator's versions.
            unknown = name not in new and result.response.answer is None
            # The model is read along with the usage, which older baselines were recorded without.
            unknown |= name == "model" and name not in old and bool(result.response.usage)
            if old.get(name) != new.get(name) and not unknown:
                before.setdefault(name, set()).add(old.get(name, "none"))
                after.setdefault(name, set()).add(new.get(name, "none"))
    # An update leaves most lines alone, so one with the new version shows that it was accepted.
    entries = baseline.entries.values() if baseline and before else ()
    recorded = {pair for entry in entries for pair in entry.get("versions", {}).items()}
    return [
        f"{name}: {listed(sorted(before[name]), 3)} → {listed(sorted(after[name]), 3)}"
        for name in sorted(before)
        if any((name, version) not in recorded for version in after[name])
    ]


def limits_changed(old: dict[str, dict[str, Any]], new: dict[str, dict[str, Any]]) -> list[str]:
    changes = [f"{gate}: removed" for gate in old if gate not in new]
    for gate, limits in new.items():
        if gate not in old:
            changes.append(f"{gate}: added")
            continue
        changes += [
            f"{gate}: {rule} {old[gate].get(rule, 'none')} → {limits.get(rule, 'none')}"
            for rule in {**old[gate], **limits}
            if old[gate].get(rule) != limits.get(rule)
        ]
    return changes


def _cases_at_fault(run: Run, gates: Sequence[GateResult]) -> list[Result]:
    """The cases behind the failed gates. If no gate failed, all the cases that show a fault."""
    named = {case_id for gate in gates if gate.status == "failed" for case_id in gate.worst}
    if not any(gate.status == "failed" for gate in gates):
        return [result for result in run.results if is_failing(result)]
    behind = [result for result in run.results + run.former if result.case.id in named]
    return [result for result in behind if result.diagnosis != "ok"] or behind


def _mean(run: Run, name: str) -> float | None:
    scores = (r.scores[name] for r in run.results if name in r.scores and not r.error)
    return summarize_known(score.value for score in scores)
