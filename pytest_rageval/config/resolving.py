"""Making metrics and gates from the `metrics:` and `gates:` sections."""

import re
from collections.abc import Collection, Iterator
from functools import cache, partial
from typing import Any

from pytest_rageval.config.checking import Key, Source
from pytest_rageval.config.metrics import MetricConfig
from pytest_rageval.errors import Problem, suggest
from pytest_rageval.files.importing import import_callable
from pytest_rageval.gate.agreement_gate import AgreementGate
from pytest_rageval.gate.base import Gate, gate_id
from pytest_rageval.gate.rules import CaseGate
from pytest_rageval.gate.settings import GateConfig
from pytest_rageval.metrics.agreement import JUDGE_AGREEMENT
from pytest_rageval.metrics.base import Metric
from pytest_rageval.metrics.custom import function_metric, prompt_metric
from pytest_rageval.metrics.registry import find_metric, is_reserved, nearest_metric
from pytest_rageval.metrics.scoring import Scoring

_IN_THE_METRICS_UNIT = ("min", "max", "max_drop", "max_drift", "case_tolerance")


def resolve_metrics(
    raw: dict[str, Any], source: Source, problems: list[Problem]
) -> dict[str, Metric | None]:
    """Users' own metrics by name; None for one that has problems."""
    metrics: dict[str, Metric | None] = dict.fromkeys(raw)
    for name, section in raw.items():
        key = ("metrics", name)
        checked = source.check(MetricConfig, section, key)
        problems += checked.problems + checked.unset
        if is_reserved(name):
            problems.append(source.problem(key, "a built-in metric has this name", "Rename it."))
        elif not re.fullmatch(r"[\w.@-]+", name):
            problems.append(source.problem(key, "not a usable name", "Use letters, digits and _."))
        elif checked.value:
            metrics[name] = _own_metric(name, checked.value, source)
    return metrics


def resolve_gates(
    raw: list[Any],
    own: dict[str, Metric | None],
    scoring: Scoring,
    judges: Collection[str],
    source: Source,
    problems: list[Problem],
) -> list[Gate]:
    gates: dict[str, Gate] = {}
    for index, section in enumerate(raw):
        key = ("gates", index)
        checked = source.check(GateConfig, section, key)
        problems += checked.problems + checked.unset
        written = section.get("metric") if isinstance(section, dict) else None
        name = checked.value.metric if checked.value else written
        if not isinstance(name, str):
            continue
        metric = own[name] if name in own else find_metric(name, scoring)
        if metric is None and name not in own:
            message = f"unknown metric {name!r}"
            problems.append(source.problem((*key, "metric"), message, nearest_metric(name, own)))
        if metric is None or checked.value is None:
            continue
        kind = AgreementGate if metric is JUDGE_AGREEMENT else CaseGate
        gate = kind(metric, checked.value, source.place(key))
        problems += _contradictions(gate, judges, source, key)
        for field in () if metric.bounded else _IN_THE_METRICS_UNIT:
            if str(section.get(field)).strip().endswith("%"):
                message = f"a limit on {metric.name} is in its own unit, not a share"
                fix = "Write the amount."
                if not metric.higher_is_better:
                    fix = "Write the amount, or `max_increase: 20%` for a share of the baseline."
                problems.append(source.problem((*key, field), message, fix))
        if first := gates.get(gate.id):
            message = f"the gate on line {first.place.line} also has the id {gate.id!r}"
            problems.append(source.problem(key, message, "Merge them, or give one a `name`."))
        gates.setdefault(gate.id, gate)
    return list(gates.values())


def limits_as_written(raw_config: Any) -> dict[str, dict[str, Any]]:
    """Read each gate's limits, by its id, from an old config that may no longer be valid."""
    written = raw_config.get("gates") if isinstance(raw_config, dict) else None
    limits = {}
    for gate in written if isinstance(written, list) else []:
        if isinstance(gate, dict) and isinstance(name := gate.get("metric"), str):
            metric = find_metric(name)
            subject = gate_id(metric.name if metric else name, gate.get("tag"), gate.get("name"))
            implied = () if gate.get("name") else ("metric", "tag")
            limits[subject] = {k: v for k, v in gate.items() if k not in ("name", *implied)}
    return limits


def _own_metric(name: str, settings: MetricConfig, source: Source) -> Metric:
    better = settings.higher_is_better
    if settings.prompt and settings.labels:
        return prompt_metric(name, settings.prompt, settings.labels, higher_is_better=better)
    place = source.place(("metrics", name, "python"))
    load = partial(import_callable, settings.python or "", source.root, place, f"metrics.{name}")
    return function_metric(
        name,
        cache(load),
        settings.version,
        higher_is_better=better,
        bounded=settings.bounded,
        timeout=settings.timeout,
        concurrency=settings.concurrency,
    )


def _contradictions(
    gate: Gate, judges: Collection[str], source: Source, key: Key
) -> Iterator[Problem]:
    """Report the settings that could never pass, or that would silently do nothing."""
    rules, metric = gate.rules, gate.metric

    def problem(field: str, message: str, fix: str) -> Problem:
        return source.problem((*key, field), message, fix)

    yield from (problem(*unusable) for unusable in gate.unusable_settings())
    for field in _IN_THE_METRICS_UNIT:
        limit = getattr(rules, field)
        if metric.bounded and limit is not None and not 0 <= limit <= 1:
            fix = f"Write {limit / 100:g} for {limit:g}%." if 1 < limit <= 100 else "Change it."
            if metric.is_own and not metric.judged:
                fix += " If it has no such bounds, give the metric `bounded: false`."
            yield problem(field, f"{metric.name} lies between 0 and 1, and {limit:g} doesn't", fix)
    if rules.min is not None and rules.max is not None and rules.min > rules.max:
        yield problem("min", "is above `max`, so nothing could pass", "Swap them.")
    is_amount = not (metric.bounded or metric.higher_is_better)
    if rules.max_increase is not None and not is_amount:
        why = "lies between 0 and 1" if metric.bounded else "is better when it is higher"
        message = f"is for costs such as tokens or latency, and {metric.name} {why}"
        fix = "Use `max_drop` to limit a loss."
        if metric.is_own and not metric.judged:
            fix += " For a cost, give the metric `bounded: false` and `higher_is_better: false`."
        yield problem("max_increase", message, fix)
    if rules.confidence is not None and not rules.limits_the_change:
        fix = "Add `max_drop` or `max_increase`." if is_amount else "Add `max_drop`."
        yield problem("confidence", "does nothing without `max_drop`", fix)
    if rules.max_unanswered is not None and not metric.watches_unanswered:
        fix = "Put it on a gate that scores answers, such as faithfulness."
        yield problem("max_unanswered", f"does nothing for {metric.name}", fix)
    if rules.judge is not None and rules.judge not in judges:
        yield problem("judge", f"unknown judge {rules.judge!r}", suggest(rules.judge, judges))
    if "::" in gate.id:
        yield problem("name", "pytest reserves `::` in a name", "Give the gate another `name`.")
