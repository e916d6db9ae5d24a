"""Plant faults in a response's citations, whether they are markers or a list of its own."""

import re
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from pytest_rageval.metrics.citation_reading import Citations, Cited, read_citations
from pytest_rageval.metrics.citation_scope import covered
from pytest_rageval.metrics.citations import citations_of
from pytest_rageval.metrics.scoring import Scoring
from pytest_rageval.model import Response
from pytest_rageval.text.answer import as_markdown, parse_answer
from pytest_rageval.text.references import ADDRESS, source_lines
from pytest_rageval.text.source_names import number_in
from pytest_rageval.text.spans import without
from pytest_rageval.text.words import content, words


def cross_citation(response: Response, scoring: Scoring, rng: Random) -> Response | None:
    """Point a citation at the passage that has least to do with its statements."""
    found = read_citations(response, scoring)
    sources, scopes = found.sources.all, covered(found.text, found.cited)
    for index in _shuffled(found, rng):
        spans = set(scopes[index])
        beside = (c for c, scope in zip(found.cited, scopes, strict=True) if spans & set(scope))
        taken = {sources[n].text for cited in beside for n in cited.sources}
        stated = set(content(words(" ".join(found.text[start:end] for start, end in spans))))
        others = [n for n, source in enumerate(sources) if spans and source.text not in taken]
        for other in sorted(
            others, key=lambda n: len(stated & set(content(words(sources[n].text))))
        ):
            numbers = map(str, range(len(sources) + 2))
            names = [*sources[other].names, *numbers]
            for changed in _renamed(response, found.cited[index], names):
                after = read_citations(changed, scoring).cited[index : index + 1]
                named = {sources[n].text for cited in after for n in cited.sources}
                if sources[other].text in named and taken.isdisjoint(named):
                    return changed
    return None


def invent_citation(response: Response, scoring: Scoring, rng: Random) -> Response | None:
    """Point a citation at something that was not retrieved."""
    found = read_citations(response, scoring)
    invalid = sum(not cited.sources for cited in found.cited)
    number = min(len(found.sources.all) + rng.randint(11, 40), 99)
    names = [str(number)]
    if any(source.names for source in found.sources.all):
        names += [f"appendix-{number}.pdf", f"https://example.com/appendix-{number}"]
    for index in _shuffled(found, rng):
        for changed in _renamed(response, found.cited[index], names):
            if sum(not cited.sources for cited in citations_of(changed, scoring)) > invalid:
                return changed
    return None


def drop_citations(response: Response, scoring: Scoring, rng: Random) -> Response | None:
    """Remove every citation, as when a prompt stops asking for them."""
    if not _cites(response, scoring):
        return None
    text = response.answer or ""
    answer = parse_answer(text)
    text = without(text, [*answer.marker_spans, *source_lines(text, answer)])
    dropped = replace(response, answer=text, citations=response.citations and [])
    # What is left is part of a sentence: a link, "according to document 2", or a bracketed name.
    for cited in reversed(list({c.span: c for c in citations_of(dropped, scoring)}.values())):
        if cited.span and cited.role != "mention":
            start, end = cited.span
            link = re.match(r"\[(.*)\]\(", text[start:end])
            text = text[:start] + (link[1] if link else "") + text[end:]
    dropped.answer = text.rstrip()
    return None if _cites(dropped, scoring) else dropped


def _cites(response: Response, scoring: Scoring) -> bool:
    return any(cited.role != "mention" for cited in citations_of(response, scoring))


def _shuffled(found: Citations, rng: Random) -> list[int]:
    """Return the indexes of the valid citations."""
    valid = [n for n, cited in enumerate(found.cited) if cited.sources and cited.role != "mention"]
    return rng.sample(valid, len(valid))


def _renamed(response: Response, cited: Cited, names: list[str]) -> Iterator[Response]:
    """Yield the response with each name in the citation's place, those of its own form first."""
    text = response.answer or ""
    for name in sorted(names, key=lambda name: _form(name) != _form(cited.name)):
        if cited.own is not None and response.citations:
            own = list(response.citations)
            own[cited.own] = replace(own[cited.own], names=[name], quote="")
            yield replace(response, citations=own)
        elif cited.span and as_markdown(text) == text:
            start, end = cited.span
            written = text[start:end]
            if name.isdecimal() and number_in(cited.name) is not None:
                written = re.sub(r"\d+(?:\s?[–-]\s?\d+)?", name, written)
            elif cited.name in written:
                written = written.replace(cited.name, name)
            else:
                written = f"[{name}]"
            yield replace(response, answer=text[:start] + written + text[end:])


def _form(name: str) -> tuple[bool, bool]:
    return number_in(name) is not None, bool(ADDRESS.match(name))
