"""The metrics of an answer's citations."""

from collections.abc import Callable
from dataclasses import replace

from pytest_rageval.metrics.base import Metric
from pytest_rageval.metrics.citation_reading import Cited, read_citations
from pytest_rageval.metrics.scoring import Scoring
from pytest_rageval.model import Response
from pytest_rageval.text.answer import as_markdown


def citations_of(response: Response, scoring: Scoring) -> list[Cited]:
    """Return the response's citations and links, each with the passages that it names."""
    cited, answer = read_citations(response, scoring).cited, response.answer or ""
    return cited if as_markdown(answer) == answer else [replace(c, span=None) for c in cited]


METRICS: dict[str, Callable[[Scoring], Metric]] = {}
