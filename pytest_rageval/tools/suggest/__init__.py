"""`rageval suggest`: propose limits that leave the baseline room, and settings for any noise."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pytest_rageval.config.judges import judge_kind
from pytest_rageval.engine.project import Options, Project, open_project
from pytest_rageval.errors import usage_error
from pytest_rageval.files.paths import shown
from pytest_rageval.files.yamldata import flow_yaml
from pytest_rageval.gate.base import Gate
from pytest_rageval.gate.baseline import Baseline, split_slot
from pytest_rageval.gate.statistics import (
    EPSILON,
    standard_error,
    summarize,
    typical_size,
    units_of,
)
from pytest_rageval.metrics.base import pairing_key
from pytest_rageval.model import Place
from pytest_rageval.reports.tables import table
from pytest_rageval.text.counting import listed, number
from pytest_rageval.tools import say
from pytest_rageval.tools.suggest.noise import noise_of

LEAST_ROOM = 0.05
# Time and size have no scale of their own, so their room is a share of the value.
UNBOUNDED_ROOM = 0.25
# How many standard deviations of the system's own noise a floor must allow.
NOISE_ROOM = 2.5

# Each score, with its case's conversation.
Scores = list[tuple[float, str]]


@dataclass(frozen=True)
class Suggestion:
    gate: Gate
    # The gate's line in the config, with the limit added.
    written: dict[str, Any]
    value: float | None = None
    cases: int = 0
    limit: float | None = None
    note: str = ""


def suggest(config_path: Path, *, ask: bool) -> None:
    project = open_project(config_path, Options())
    config, baseline = project.config, project.standard.working
    if baseline is None:
        fix = f"Record one: {project.standard.commands.update}"
        raise usage_error("there is no baseline yet", fix, Place(shown(config.settings.baseline)))
    remedy, about_noise = noise_of(project, ask=ask)
    found = []
    for gate, written in zip(config.gates, config.raw["gates"], strict=True):
        noise = remedy.before[gate.id].deviation if remedy and gate.id in remedy.before else 0
        scores = _scores_by_judge(gate, project, baseline)
        each = _suggest(gate, written, scores, baseline, NOISE_ROOM * noise)
        quieting = remedy.settings.get(gate.id, {}) if remedy else {}
        found.append(replace(each, written=each.written | _drift(gate) | quieting))
    rows = [("gate", "baseline", "cases", "limit", "note")]
    for each in found:
        limit = "-" if each.limit is None else f"{_rule(each.gate)} {each.limit:g}"
        rows.append((each.gate.id, number(each.value), f"{each.cases:,}", limit, each.note or "-"))
    say(*table(rows), "", *about_noise)
    repeats = remedy.repeats if remedy and remedy.repeats != config.settings.repeats else None
    if not repeats and [each.written for each in found] == config.raw["gates"]:
        say("There is nothing to change.")
        return
    say(*_reasons(project, found, repeats), f"To take these, put them in {config.source.shown}:")
    say("", *([f"repeats: {repeats}"] if repeats else []), "gates:")
    say(*(f"  - {flow_yaml(each.written)}" for each in found))


def _reasons(project: Project, found: list[Suggestion], repeats: int | None) -> Iterator[str]:
    pairs = zip(found, project.config.raw["gates"], strict=True)
    new = {key for each, old in pairs for key in each.written if each.written[key] != old.get(key)}
    only_shares = all(each.gate.rules.max_increase is not None for each in found)
    if new & {"min", "max", "max_drift"} and not only_shares:
        yield "max_drop lets small losses add up over updates; max_drift and a floor stop that."
    if "max" in new and any(each.gate.rules.max_increase is not None for each in found):
        yield "max_increase lets small rises add up over updates; a ceiling stops that."
    if "confidence" in new:
        yield "With confidence, a drop that chance could explain is inconclusive, not failed."
    if "on_inconclusive" in new:
        yield "on_inconclusive: pass lets such a drop through. More cases would be the better cure."
    if new & {"case_tolerance", "max_regressions"}:
        yield "Single cases vary too much for max_regressions as it is, so it is loosened."
    if repeats:
        yield (
            f"With repeats, a case scores the mean of {repeats} calls. "
            f"Record the baseline with them: {project.standard.commands.update}"
        )


def _drift(gate: Gate) -> dict[str, float]:
    """Let a gate lose twice its `max_drop` over all updates, as `rageval init` does."""
    rules = gate.rules
    return {"max_drift": 2 * rules.max_drop} if rules.max_drop and rules.max_drift is None else {}


def _suggest(
    gate: Gate,
    written: dict[str, Any],
    scores: dict[str, Scores],
    baseline: Baseline,
    noise: float,
) -> Suggestion:
    if gate.on_labels:
        return Suggestion(gate, written, note="it has no baseline: see `rageval calibrate`")
    if not scores:
        return Suggestion(gate, written, note="the baseline has no score for today's cases")
    metric, rule = gate.metric, _rule(gate)
    # One gate may run under several judges, and its limit has to hold under each.
    identity = min(scores, key=lambda judge: metric.gain(0, _limit(gate, scores[judge], noise)))
    values = [value for value, _ in scores[identity]]
    value, limit = summarize(values, metric.percentile), _limit(gate, scores[identity], noise)
    present, note = getattr(gate.rules, rule), ""
    if present is not None and metric.gain(present, value) < -EPSILON:
        note = f"the baseline misses your {rule} {present:g}"
    elif present is not None and metric.gain(limit, present) >= -EPSILON:
        return Suggestion(gate, written, value, len(values), present, "yours, which stays")
    if metric.bounded and metric.gain(metric.worst or 0, limit) <= 0:
        note = "any score would pass: too few cases, or too poor"
        return Suggestion(gate, written, value, len(values), note=note)
    if len(scores) > 1:
        models = [str(baseline.judges.get(judge, {}).get("model", judge)) for judge in scores]
        note = note or f"it holds under {listed(models)}"
    subject = {key: item for key, item in written.items() if key in ("metric", "tag", "name")}
    written = subject | {rule: limit} | written | {rule: limit}
    return Suggestion(gate, written, value, len(values), limit, note)


def _rule(gate: Gate) -> str:
    return "min" if gate.metric.higher_is_better else "max"


def _limit(gate: Gate, scores: Scores, noise: float) -> float:
    """Set a limit two standard errors from the value, so that new cases seldom break it."""
    metric, values = gate.metric, [value for value, _ in scores]
    units = units_of(conversation for _, conversation in scores)
    value, spread = summarize(values, metric.percentile), standard_error(values, units)
    if metric.bounded:
        # Few cases that all pass show no spread, yet the next one may fail.
        room, step = max(2 * spread, typical_size(units) / len(values), LEAST_ROOM), 0.01
    else:
        # A hundredth is little time, but may be many times the cost of an answer.
        least = 0.01 if metric.percentile is not None or not value else 0
        # Past `max_increase`, or the ceiling would fail what that rule allows.
        share = max(UNBOUNDED_ROOM, gate.rules.max_increase or 0)
        room = max(2 * spread, share * abs(value), least)
        step = 10.0 ** (math.floor(math.log10(abs(value) + room)) - 1)
    room = max(room, gate.rules.max_drop or 0, noise)
    if metric.higher_is_better:
        limit = math.floor((value - room) / step + EPSILON) * step
    else:
        limit = math.ceil((value + room) / step - EPSILON) * step
    return round(limit) if step >= 1 else round(limit, 12)


def _scores_by_judge(gate: Gate, project: Project, baseline: Baseline) -> dict[str, Scores]:
    """Collect the baseline's scores on those of the gate's cases that have not been edited."""
    scores: dict[str, Scores] = defaultdict(list)
    for case in filter(gate.covers, project.cases):
        entry, key = baseline.entries.get(case.id), pairing_key(gate.metric, case)
        for slot, stored in entry["scores"].items() if entry else ():
            name, judge = split_slot(slot)
            if name == gate.metric.name and stored["key"] == key and stored["value"] is not None:
                scores[judge].append((stored["value"], case.conversation))
    if not (gate.metric.judged and gate.rules.judge):
        return scores
    # The baseline knows a judge by its kind and real model, and the config may give an alias.
    wanted = project.config.raw.get("judges", {}).get(gate.rules.judge, {"kind": "local"})
    wanted = wanted | {"kind": judge_kind(wanted)}
    for trait in ("kind", "model"):
        alike = {
            judge: values
            for judge, values in scores.items()
            if baseline.judges.get(judge, {}).get(trait) == wanted.get(trait)
        }
        scores = alike if alike or trait == "kind" else scores
    return scores
