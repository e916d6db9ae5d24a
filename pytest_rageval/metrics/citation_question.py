"""What the citation metrics ask a judge, and what it answers."""

from dataclasses import dataclass, field

from pytest_rageval.metrics.citation_sources import Found
from pytest_rageval.model import Question, Verdict
from pytest_rageval.text.outline import Statement


@dataclass(frozen=True, slots=True)
class CitationQuestion(Question):
    """The fields of faithfulness's question, and what each statement cites."""

    # The text of each source, and the index of the context that it is or is part of.
    sources: tuple[tuple[str, int], ...] = ()
    statements: tuple[Statement, ...] = ()
    # For each statement, the sources of each of its citations.
    cited: tuple[tuple[Found, ...], ...] = ()


@dataclass(frozen=True, slots=True)
class Finding:
    """What became of one statement."""

    # Those of its citations that support it, alone or together. Empty if they don't.
    supporting: tuple[Found, ...] = ()
    # If they don't: a source that does, or that supplies what they lack.
    better: int | None = None
    # Whether it takes several sources, so that `better` is not enough by itself.
    needs_several: bool = False


@dataclass(slots=True)
class CitationVerdict(Verdict):
    findings: list[Finding] = field(default_factory=list)
