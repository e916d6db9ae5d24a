"""What a run says as a whole: where to look first, and what differs from the baseline."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pytest_rageval.config.schema import AdviceConfig
from pytest_rageval.gate.baseline import Baseline
from pytest_rageval.gate.diagnosis import CAUSES, RETRIEVAL_CAUSES
from pytest_rageval.gate.result import GateResult
from pytest_rageval.gate.statistics import EPSILON, summarize
from pytest_rageval.model import Result, Run
from pytest_rageval.text.counting import listed, plural

_NO_FAULT = ("ok", "undetermined", "")


def is_failing(result: Result) -> bool:
    return result.diagnosis not in _NO_FAULT


def advise(run: Run, gates: Sequence[GateResult], levels: AdviceConfig) -> str:
    """One sentence. Retrieval comes first, since no prompt can use a passage it never got."""
    causes = Counter(result.diagnosis for result in _blamed(run, gates))
    if not run.results:
        return ""
    top, count = min(causes.items(), key=lambda item: (-item[1], item[0]), default=("", 0))
    if top == "system_error":
        return f"The system gave no response to {plural(count, 'case')}: fix that first."
    if top == "stale_case":
        return f"The evidence of {plural(count, 'case')} has left the corpus: update those first."
    names = dict.fromkeys(name for gate in gates for name in [gate.gate.metric.name])
    recall_name = next(
        (
            n
            for family in ("recall@", "context_recall", "hit@")
            for n in names
            if n.startswith(family)
        ),
        "",
    )
    recall, faithfulness = _mean(run, recall_name), _mean(run, "faithfulness")
    if recall is not None and recall < levels.low_recall - EPSILON:
        return (
            f"Fix retrieval first and leave the prompt alone: {recall_name} is {recall:.2f}, "
            "so the evidence often never reaches the generator."
        )
    recall_is_high = recall is not None and recall >= levels.high_recall - EPSILON
    if recall_is_high and faithfulness is not None and faithfulness < levels.low_faithfulness:
        return (
            f"Look at generation (the prompt or the model): {recall_name} is {recall:.2f}, "
            f"so the evidence is there, but faithfulness is {faithfulness:.2f}."
        )
    if not top:
        unmeasured = any(gate.status in ("error", "failed") for gate in gates)
        return "No case shows a fault" + (": see the gates' own reasons." if unmeasured else ".")
    stage = "retrieval" if top in RETRIEVAL_CAUSES else "generation"
    lead = "Start with" if any(gate.status == "failed" for gate in gates) else "Most room is in"
    return f"{lead} {stage}: in {plural(count, 'case')}, {CAUSES[top]} ({top})."


def weak_tags(run: Run, gates: Sequence[GateResult]) -> list[tuple[str, int, int]]:
    """Tags whose cases fail at least twice as often as the other cases, by their excess."""
    failing = _blamed(run, gates)
    totals = Counter(tag for result in run.results for tag in set(result.case.tags))
    ranked = []
    for tag, count in Counter(tag for r in failing for tag in set(r.case.tags)).items():
        others = len(run.results) - totals[tag]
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
            if old.get(name) != new.get(name) and not unknown:
                before.setdefault(name, set()).add(old.get(name, "none"))
                after.setdefault(name, set()).add(new.get(name, "none"))
    return [
        f"{name}: {listed(sorted(before[name]), 3)} → {listed(sorted(after[name]), 3)}"
        for name in sorted(before)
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


def _blamed(run: Run, gates: Sequence[GateResult]) -> list[Result]:
    """The cases behind the failed gates; with none of those, all that show a fault."""
    named = {case_id for gate in gates if gate.status == "failed" for case_id in gate.worst}
    failing = [result for result in run.results if is_failing(result)]
    return [result for result in failing if result.case.id in named] or failing


def _mean(run: Run, name: str) -> float | None:
    scores = (r.scores[name] for r in run.results if name in r.scores and not r.error)
    values = [score.value for score in scores if score.value is not None]
    return summarize(values) if values else None
