"""Add up a request's time and tokens. Spans nest and overlap, and nothing may count twice."""

from typing import Any

from pytest_rageval.datasets.spans.attributes import decoded
from pytest_rageval.datasets.spans.conventions import ASIDE, GENERATE, RERANK, RETRIEVE
from pytest_rageval.datasets.spans.span import Span, lineage, walk
from pytest_rageval.datasets.usage import COST, TOTAL, usage, with_total, without_needless_total
from pytest_rageval.metrics.cost import model_names
from pytest_rageval.model import SIDES


def timings_of(tops: list[Span]) -> dict[str, float]:
    """Return the seconds of each stage, without those of an earlier one that ran inside it."""
    spans = [span for span in walk(tops) if span.end is not None]
    # A span around a call to a model may have that kind too, and time much else.
    around = {outer for span in spans if span.kind == GENERATE for outer in lineage(span.parent)}
    timed = [span for span in spans if span.kind != GENERATE or span not in around]
    timings: dict[str, float] = {}
    counted: list[Span] = []
    for stage in (RERANK, RETRIEVE, GENERATE):
        if own := [span for span in timed if span.kind == stage]:
            counted += own
            timings[stage] = _seconds_covered(counted) - sum(timings.values())
    if spans:
        # A streamed answer goes on after the span that started it has ended.
        timings["total"] = max(s.end or 0 for s in spans) - min(s.start for s in spans)
    stages = (RETRIEVE, RERANK, GENERATE, "total")
    return {stage: round(max(timings[stage], 0), 6) for stage in stages if stage in timings}


def usage_of(tops: list[Span]) -> dict[str, float]:
    """Sum the innermost spans' counts, since those around them repeat or total them."""
    spans = walk(tops, lambda span: span.kind == ASIDE)
    counts = {span: own for span in spans if span.kind != ASIDE and (own := _own_usage(span))}
    calls = [span for span in spans if _is_call(span)] if counts else []
    sums = {name: _sum_of(name, counts, calls) for name in (*SIDES, TOTAL, COST)}
    return without_needless_total({name: n for name, n in sums.items() if n is not None})


def _sum_of(name: str, counts: dict[Span, dict[str, float]], calls: list[Span]) -> float | None:
    """Return None unless every call to a model is counted, or the sum would pass for the whole."""
    having = [span for span in counts if name in counts[span]]
    around = {outer for span in having for outer in lineage(span.parent)}
    counted = [span for span in having if span not in around]
    for call in calls:
        if call in around or any(_is_same_call(call, other) for other in counted):
            continue
        # A span around it may have the total, which then stands for all inside it.
        if (outer := next((span for span in lineage(call) if span in having), None)) is None:
            return None
        counted = [span for span in counted if outer not in lineage(span)] + [outer]
    once = [span for span in counted if not any(_repeats(span, o, counts) for o in counted)]
    return sum(counts[span][name] for span in once) if once else None


def _is_call(span: Span) -> bool:
    # LlamaIndex gives this kind to a model's helpers too, such as `_prepare_chat_with_tools`.
    return span.kind == GENERATE and not span.error and "._" not in span.name


def _is_same_call(call: Span, other: Span) -> bool:
    """Whether the other span holds it, or is the framework's or the client's own span for it."""
    if other in lineage(call):
        return True
    inner, outer = sorted((call, other), key=lambda span: (span.end or 0) - span.start)
    is_within = outer.start <= inner.start and (inner.end or 0) <= (outer.end or 0)
    # Calls that run side by side overlap too.
    models = {model_names(str(span.get("model") or ""))[-1] for span in (call, other)}
    is_alike = len(models) == 1 and "" not in models and call.name != other.name
    fills_it = (inner.end or 0) - inner.start >= ((outer.end or 0) - outer.start) / 2
    return is_within and fills_it and is_alike and other.kind == GENERATE


def _repeats(span: Span, other: Span, counts: dict[Span, dict[str, float]]) -> bool:
    """Whether a framework's span times the same call as the client's, which is not its child."""
    if span.name == other.name or span.start > other.start or (span.end or 0) < (other.end or 0):
        return False
    is_outer = (span.start, other.end or 0, span.name) < (other.start, span.end or 0, other.name)
    return is_outer and all(counts[span].get(n) == counts[other].get(n) for n in SIDES)


def _own_usage(span: Span) -> dict[str, float]:
    given = {name: value for name in (*SIDES, TOTAL, COST) if (value := span.get(name)) is not None}
    if isinstance(details := decoded(span.get("usage")), dict):
        given = details | given | _totals(details)
    if isinstance(costs := decoded(span.get("costs")), dict):
        given["cost"] = given.get("cost") or costs.get("total") or sum(_totals(costs).values())
    # Langfuse writes 0 for what it doesn't know.
    found = {name: count for name, count in usage(given).items() if count} if given else {}
    return with_total(found)


def _totals(details: dict[str, Any]) -> dict[str, float]:
    """Langfuse's `input` leaves out what it lists apart, such as `input_cached_tokens`."""
    totals: dict[str, float] = {}
    for key, count in details.items():
        side = next((side for side in ("input", "output") if side in key.split("_")), None)
        if side and not key.endswith("cost") and str(count).replace(".", "", 1).isdecimal():
            totals[f"{side}_tokens"] = totals.get(f"{side}_tokens", 0) + float(count)
    return totals


def _seconds_covered(spans: list[Span]) -> float:
    covered = reached = 0.0
    for span in sorted(spans, key=lambda span: span.start):
        end = max(span.end or 0, reached)
        covered += max(end - max(span.start, reached), 0)
        reached = end
    return covered
