"""Gather a response's citations from its text and its own list, and resolve each one."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from pytest_rageval.metrics.citation_candidates import meant_as_citations
from pytest_rageval.metrics.citation_fields import split_fields
from pytest_rageval.metrics.citation_sources import Found, Sources
from pytest_rageval.metrics.scoring import Scoring
from pytest_rageval.model import Citation, Response
from pytest_rageval.text.answer import parse_answer
from pytest_rageval.text.normalize import fold, one_line
from pytest_rageval.text.references import (
    ADDRESS,
    Reference,
    names_in,
    own_statements,
    references_in,
)
from pytest_rageval.text.source_names import number_in
from pytest_rageval.text.sources import makes_statement
from pytest_rageval.text.spans import Span

# `marker`: for the statement at its span. `tied`: for the part of the answer that it is `about`.
# `listed`: for the whole answer. `mention`: for no statement, as a link that a passage gives.
Role = Literal["marker", "tied", "listed", "mention"]


@dataclass(frozen=True, slots=True)
class Cited:
    """One citation or link, and what it names."""

    marker: str
    # Where the marker stands in the answer. Two spans are equal, as in "[1-3]", or apart.
    span: Span | None
    # Indexes into the response's contexts. Empty if it names nothing that was retrieved.
    passages: tuple[int, ...] = ()
    # The same, as indexes into `Sources.all`.
    sources: Found = ()
    name: str = ""
    role: Role = "marker"
    about: Span | None = None
    # The item of the response's own list that it stands for.
    own: int | None = None
    # Its quote, if the passages that it names don't have it. It then counts as naming nothing.
    misquote: str = ""


@dataclass(frozen=True)
class Citations:
    # The text that the spans refer to. It has the answer's offsets, unless the answer is JSON.
    text: str
    sources: Sources
    cited: list[Cited]


def read_citations(response: Response, scoring: Scoring) -> Citations:
    sources = Sources(response.contexts, scoring.citation_numbers)
    text, in_fields = split_fields(response.answer or "", sources)
    references = meant_as_citations(references_in(text), text, sources)
    own = _with_statements(response.citations or in_fields, text, sources)
    own = _numbered(own, references, sources)
    items = [_from_own(index, item, text, sources) for index, item in enumerate(own)]
    entries = [(r, _from_entry(r, text, sources)) for r in references if r.kind == "entry"]
    by_label = {_label(entry.label): cited for entry, cited in entries if entry.label}
    for item, cited in zip(own, items, strict=True):
        by_label |= {_label(each.name): cited for each in names_in(item.marker)}
    placed = [cited for cited in items if cited.span or cited.about]
    written = [
        (reference.kind, _from_text(reference, by_label, sources))
        for reference in references
        if reference.kind != "entry" and not any(_overlap(reference.span, c.span) for c in placed)
    ]
    inline = [cited for kind, cited in written if kind != "attributed"]
    listed = [cited for _, cited in entries] + [cited for cited in items if cited not in placed]
    found = _with_lists([*inline, *placed], listed)
    # "According to the Handbook" is only a citation where the answer has no better ones.
    role: Role = "mention" if any(cited.role != "mention" for cited in found) else "marker"
    found += [replace(cited, role=role) for kind, cited in written if kind == "attributed"]
    found += [link for entry, cited in entries for link in _unknown_link(entry, cited, sources)]
    found = [replace(c, passages=_passages(c.sources, sources)) for c in found]
    for reference in references:
        if reference.candidate and reference.kind != "attributed":
            text = _hidden(text, reference.candidate, reference.kind == "cell")
    return Citations(text, sources, found)


def _numbered(own: list[Citation], references: list[Reference], sources: Sources) -> list[Citation]:
    """Number a plain list if the markers count its items, and not the passages.

    They do in a list of addresses, as Perplexity's, and where they would name an unlisted passage.
    """
    if not own or any(item.marker or item.statement or item.start is not None for item in own):
        return own
    first = int(sources.numbers != "from_0")
    listed = {index for item in own for index in _named_by(item, sources)}
    names = [min(item.names, key=str.isdecimal, default="") for item in own]
    counting = (r.name for r in references if number_in(r.name) in range(first, first + len(own)))
    is_counted = all(map(ADDRESS.match, names)) or (
        all(number_in(name) is None for name in names)
        and any(listed.isdisjoint(sources.named(name)) for name in counting)
    )
    return [replace(c, marker=f"[{n}]") for n, c in enumerate(own, first)] if is_counted else own


def _from_own(index: int, item: Citation, text: str, sources: Sources) -> Cited:
    found = _named_by(item, sources)
    name = next(iter(item.names), "")
    # Nor does a true id make up for an invented address.
    for address in filter(ADDRESS.match, item.names if sources.have_addresses else ()):
        if not (sources.named(address) or sources.mentioning(address)):
            found, name = (), address
    shown = name or (f'"{one_line(item.quote, 60)}"' if item.quote else item.marker or "nothing")
    cited = Cited(shown, None, (), found, name, "listed", own=index)
    if found and item.quote not in item.names and sources.lack(item.quote, found):
        cited = replace(cited, sources=(), misquote=item.quote)
    about = _part_of(text, item)
    if about is None:
        return cited
    # Offsets may be those of a marker, or of the spot where one belongs.
    start, end = about
    markers = [(a, b) for a, b in parse_answer(text).marker_spans if a <= start < end <= b]
    if markers or (start < end and text[start:end] == item.marker):
        start, end = markers[0] if markers else about
        marker = text[start:end].lstrip()
        return replace(cited, marker=marker, span=(end - len(marker), end), role="marker")
    return replace(cited, role="tied" if start < end else "marker", about=about)


def _named_by(item: Citation, sources: Sources) -> Found:
    """Go by the first name that fits, and among a document's passages by the number or quote."""
    numbers = [name for name in item.names if name.strip("[]").isdecimal()]
    names = [name for name in item.names if name not in numbers]
    holding = sources.holding(item.quote)
    found: Found = ()
    # Beside a name, a number may only be the item's place in its list.
    for name in names if names and sources.have_documents else [*names, *numbers]:
        found = sources.with_id(name) or sources.named(name)
        if not found and ADDRESS.match(name):
            found = sources.mentioning(name)
        if found or sources.is_ruled_out(name):
            break
    else:
        # A true quote doesn't make up for a source that none of the passages is from.
        found = () if set(names) - {item.quote} and sources.have_documents else holding
    for narrower in (holding, *map(sources.with_id, numbers)):
        found = tuple(index for index in found if index in narrower) or found
    return found


def _with_statements(own: list[Citation], text: str, sources: Sources) -> list[Citation]:
    """A list's `text` may be the answer's words, which shows once a passage lacks them."""
    said = [item for item in own if item.quote and not item.statement and item.quote in text]
    if all(set(_named_by(item, sources)) & set(sources.holding(item.quote)) for item in said):
        return own
    return [replace(item, statement=item.quote, quote="") if item in said else item for item in own]


def _part_of(text: str, item: Citation) -> Span | None:
    """Find the part of the answer that an item is for. Words are surer than offsets."""
    start = item.start if item.start is not None else item.end
    if words := item.statement.strip().rstrip(".。"):
        spaced = r"\s+".join(map(re.escape, words.split()))
        spans = [found.span() for found in re.finditer(spaced, text, re.IGNORECASE)]
        if spans:
            return min(spans, key=lambda span: abs(span[0] - (start or 0)))
    if start is None or not 0 <= start <= len(text):
        return None
    # Offsets that fit the quote are those of its place in the passage.
    if (
        item.quote
        and item.end == start + len(item.quote)
        and not text.startswith(item.quote, start)
    ):
        return None
    return start, min(max(start, item.end or 0), len(text))


def _from_entry(entry: Reference, text: str, sources: Sources) -> Cited:
    name = entry.name
    found = sources.named(name) or _mentioning(name, sources)
    # Titles can't be held against passages that have none, so the entry's number is all there is.
    # The same goes for an entry that only sums its passage up.
    is_summary = makes_statement(name) and not (sources.would_have(name) or ADDRESS.search(name))
    is_unchecked = (is_summary or not sources.have_documents) and not sources.is_ruled_out(name)
    if not found and entry.label and is_unchecked and not number_in(name):
        found = sources.named(entry.label)
    role: Role = "marker" if not entry.label and _is_under_paragraph(entry, text) else "listed"
    return Cited(entry.marker, entry.span, (), found, entry.name, role)


def _is_under_paragraph(entry: Reference, text: str) -> bool:
    """Whether an entry is for one paragraph, as "Source: leave.pdf" under each of them is."""
    answer = parse_answer(text)
    spans = [entry.span, *answer.source_spans]
    stated = [statement.span[0] for statement in own_statements(text, answer.statements)]
    # One list under a title of its own is the whole answer's, even with a remark after it.
    has_label = re.search("[:：]", text[text.rfind("\n", 0, entry.span[0]) + 1 : entry.span[0]])
    first, last = min(spans)[0], len(text) if has_label else max(spans)[0]
    return min(stated, default=first) < first and any(first < at < last for at in stated)


def _unknown_link(entry: Reference, cited: Cited, sources: Sources) -> list[Cited]:
    """Return the address in an entry that was resolved by its number, which vouches for no link."""
    address = ADDRESS.search(entry.name)
    if (
        not (address and cited.sources)
        or sources.named(address[0])
        or sources.mentioning(address[0])
    ):
        return []
    return [Cited(address[0], None, name=address[0], role="mention")]


def _mentioning(name: str, sources: Sources) -> Found:
    """A title may stand in its passage's text, but a file that does is another one."""
    return () if sources.would_have(name) else sources.mentioning(name)


def _from_text(reference: Reference, by_label: dict[str, Cited], sources: Sources) -> Cited:
    name, marker, span = reference.name, reference.marker, reference.span
    if entry := by_label.get(_label(name)):
        return replace(entry, marker=marker, span=span, role="marker", about=None)
    # A number that the list of sources lacks leads the reader nowhere.
    is_unlisted = number_in(name) is not None and "1" in by_label
    found = () if is_unlisted else sources.named(name)
    if not found and reference.kind == "link" and (found := sources.mentioning(name)):
        return Cited(marker, span, (), found, name, "mention")
    return Cited(marker, span, (), found or _mentioning(name, sources), name)


def _with_lists(placed: list[Cited], listed: list[Cited]) -> list[Cited]:
    """Add the listed items. Beside markers, they only add what no marker has named."""
    found = placed + [cited for cited in listed if cited.role == "marker"]
    citing = [cited for cited in found if cited.role != "mention"]
    has_markers = any(cited.sources or not ADDRESS.match(cited.name) for cited in citing)
    named = {cited.sources or cited.name for cited in citing}
    for cited in listed:
        if cited.role == "listed" and (cited.sources or cited.name) not in named:
            named.add(cited.sources or cited.name)
            found.append(replace(cited, role="mention") if has_markers else cited)
    return found


def _label(name: str) -> str:
    number = number_in(name)
    return fold(name) if number is None else str(number)


def _overlap(one: Span, other: Span | None) -> bool:
    return other is not None and one[0] < other[1] and other[0] < one[1]


def _passages(found: Found, sources: Sources) -> tuple[int, ...]:
    return tuple(dict.fromkeys(sources.all[index].passage for index in found))


def _hidden(text: str, span: Span, is_cell: bool) -> str:
    """Overwrite a marker that only the passages' names gave away, so that it is no statement's."""
    start, end = span
    marker = "[1]" if end - start == len("[1]") else f"[^{'x' * (end - start - 3)}]"
    return text[:start] + (" " * (end - start) if is_cell else marker) + text[end:]
