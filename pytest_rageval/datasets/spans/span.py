"""A span, whichever tool exported it, and the trees that spans form."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pytest_rageval.datasets.spans.conventions import (
    ATTRIBUTES,
    CONVENTION_OF,
    CONVENTIONS,
    SHARED_ATTRIBUTES,
    Convention,
)
from pytest_rageval.model import Place


@dataclass(slots=True, eq=False)
class Span:
    trace: str
    id: str
    parent_id: str
    name: str
    # In seconds since 1970. `end` is None where the export doesn't give it.
    start: float
    end: float | None
    # Only those in the table of conventions, and not yet decoded, since few are ever read.
    attributes: dict[str, Any]
    place: Place
    kind: str = ""
    role: str = ""
    error: str = ""
    # Whether the SDK dropped some of its attributes.
    is_cut: bool = False
    parent: "Span | None" = field(default=None, repr=False)
    children: list["Span"] = field(default_factory=list, repr=False)

    @property
    def tool(self) -> str:
        return str(self.get("tool") or self.name.removeprefix("execute_tool "))

    def get(self, thing: str) -> Any:
        for name in ATTRIBUTES[thing]:
            if name in self.attributes:
                return self.attributes[name]
        return None


def trees(spans: Iterable[Span]) -> Iterator[Span]:
    """Link the spans, and yield one root for each trace. A span exported twice counts once."""
    traces: dict[str, dict[str, Span]] = {}
    for span in spans:
        traces.setdefault(span.trace, {})[span.id] = span
    for trace, by_id in traces.items():
        in_order = sorted(by_id.values(), key=lambda span: span.start)
        # Langfuse has a record for the trace itself. Elsewhere, parents may be in another service.
        first = in_order[0]
        root = by_id.get("") or Span(trace, "", "", "", first.start, None, {}, first.place)
        for span in in_order:
            if span is not root:
                parent = by_id.get(span.parent_id, root)
                span.parent = root if span in lineage(parent) else parent
                span.parent.children.append(span)
        if "" in by_id and (failed := [c for c in root.children if c.error and not c.kind]):
            # That record has no status of its own.
            root.name, root.error = failed[-1].name, failed[-1].error
        yield root


def lineage(span: Span | None) -> Iterator[Span]:
    """Yield a span and those above it."""
    while span:
        yield span
        span = span.parent


def walk(spans: list[Span], stop: Callable[[Span], object] | None = None) -> list[Span]:
    """List the spans and all below them, parents first, but nothing below one that is a `stop`."""
    found, waiting = [], spans[::-1]
    while waiting:
        found.append(span := waiting.pop())
        if span.children and not (stop and stop(span)):
            waiting += span.children[::-1]
    return found


def outermost(spans: list[Span], is_wanted: Callable[[Span], object]) -> list[Span]:
    """List the wanted spans that are inside no other, in the order in which they started."""
    return sorted(filter(is_wanted, walk(spans, is_wanted)), key=lambda span: span.start)


def convention_of(spans: Iterable[Span]) -> Convention:
    names = {name for span in spans for name in span.attributes} - SHARED_ATTRIBUTES
    used = {CONVENTION_OF[name].name for name in names}
    return next((each for each in CONVENTIONS if each.name in used), CONVENTIONS[0])
