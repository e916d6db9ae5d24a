"""Decide which statements each citation is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_rageval.metrics.citation_reading import Cited
from pytest_rageval.metrics.citation_sources import Sources
from pytest_rageval.text.answer import parse_answer
from pytest_rageval.text.outline import Statement
from pytest_rageval.text.patterns import pattern
from pytest_rageval.text.references import own_statements
from pytest_rageval.text.spans import Span, blanked

# A list or a table belongs to the paragraph that leads into it.
_PARAGRAPH_END = pattern(r"\n[ \t\r]*\n(?!\s*(?:[-*+•] |\d+[.)、]|\|)|[ \t\r\n])|\n(?=#{1,6} )")
_LINE_END = pattern(r"\n(?=\s*(?:[-*+•] |\d+[.)、]|\|))")
_LEAD_IN = pattern(r"\s*(?:#{1,6} .*|\*\*[^*]+\*\*|.*[:：][*_]*)\s*")


@dataclass(frozen=True)
class CitedAnswer:
    statements: list[Statement]
    sources: Sources
    # Each citation, with the indexes of the statements that it is for.
    citations: list[tuple[Cited, list[int]]]

    def cited_for(self, index: int) -> list[Cited]:
        return [cited for cited, indexes in self.citations if index in indexes]


def covered(text: str, citations: Sequence[Cited]) -> list[list[Span]]:
    """Return, for each citation, the spans of the statements that it is for."""
    answer = parse_answer(text)
    spans = list(dict.fromkeys(each.span for each in own_statements(text, answer.statements)))
    bare = blanked(text, answer.marker_spans)
    own = [_own(bare, spans, cited) for cited in citations]
    taken = {
        span
        for cited, each in zip(citations, own, strict=True)
        for span in each
        if cited.role != "listed"
    }
    return [
        each + _shared(bare, spans, taken, _spot(cited), each) if cited.role == "marker" else each
        for cited, each in zip(citations, own, strict=True)
    ]


def _own(text: str, spans: list[Span], cited: Cited) -> list[Span]:
    if cited.role in ("listed", "mention"):
        return list(spans) if cited.role == "listed" else []
    if cited.role == "tied" and cited.about:
        start, end = cited.about
        if inside := [span for span in spans if span[0] < end and start < span[1]]:
            return inside
    at = _spot(cited)
    start, end = _around(text, at, re.compile("\n"))
    # A sentence may open with its source, as in "Passage 2 says that ...".
    before = [span for span in spans if span[0] < at + bool(cited.span)]
    # A marker belongs to the sentence before it, unless it opens a line or ends a lead-in.
    if before and before[-1][1] > start:
        return before[-1:]
    if after := [span for span in spans if at <= span[0] < end]:
        return after[:1]
    return [] if _LEAD_IN.fullmatch(text, start, end) else before[-1:]


def _shared(text: str, spans: list[Span], taken: set[Span], at: int, own: list[Span]) -> list[Span]:
    """Return the statements with no marker of their own that a marker also stands for."""
    start, end = _around(text, at, re.compile("\n"))
    if _LEAD_IN.fullmatch(text, start, end) and not any(at < a < end for a, _ in spans):
        first = next((a for a, _ in spans if a >= end), end)
        last = _around(text, first, _PARAGRAPH_END)[1]
        return [span for span in spans if end <= span[0] < last and span not in taken]
    if not own:
        return []
    # The last sentence of a paragraph, or else of a list's item, if no other in it has a marker.
    first, last = _around(text, own[0][0], _PARAGRAPH_END)
    item = _around(text, own[0][0], _LINE_END)
    for start, end in ((first, last), (max(first, item[0]), min(last, item[1]))):
        *others, closing = [span for span in spans if start <= span[0] < end] or own
        if closing == own[0] and taken.isdisjoint(others):
            return others
    return []


def _spot(cited: Cited) -> int:
    return (cited.span or cited.about or (0, 0))[0]


def _around(text: str, at: int, boundary: re.Pattern[str]) -> Span:
    """Return the stretch between the two boundaries on either side of an offset."""
    start = 0
    for found in boundary.finditer(text):
        if found.start() >= at:
            return start, found.start()
        start = found.end()
    return start, len(text)
