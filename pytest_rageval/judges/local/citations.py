"""Settle whether cited passages support a statement from the verdict on faithfulness."""

from functools import cached_property

from pytest_rageval.judges.local import hypotheses
from pytest_rageval.judges.local.evidence import PassageIndex
from pytest_rageval.metrics.citation_question import CitationQuestion
from pytest_rageval.metrics.citation_sources import Found
from pytest_rageval.model import Claim, Verdict
from pytest_rageval.text.claims import quoted
from pytest_rageval.text.words import content, words

_ELSEWHERE = 0.3


class Shortcuts:
    """What can be told with no model, once each claim was checked against all the passages."""

    def __init__(self, question: CitationQuestion, faithfulness: Verdict) -> None:
        self._question = question
        self._claims = faithfulness.claims

    def supports(self, index: int, sources: Found) -> bool | None:
        """Whether the sources support the statement at this index, or None if a model must say."""
        claims = self._claims_of(index)
        if not claims:
            return None
        if not all(claim.supported for claim in claims):
            return False
        if len(sources) == len(self._question.sources):
            return True
        stated = set(content(words(self._question.statements[index].text)))
        found = stated & set().union(*self._stems)
        elsewhere = found.difference(*(self._stems[n] for n in sources))
        if len(elsewhere) > _ELSEWHERE * len(found):
            return False
        passages = {self._question.sources[n][1] for n in sources}
        if not elsewhere and all(claim.passage in passages for claim in claims):
            return True
        return None

    def _claims_of(self, index: int) -> list[Claim]:
        statement = self._question.statements[index]
        texts = {quoted(statement)}
        if not any(claim.text in texts for claim in self._claims):
            texts = set(map(quoted, hypotheses.clauses(statement, PassageIndex([]))))
        claims = [claim for claim in self._claims if claim.text in texts]
        return claims if len(claims) == len(texts) else []

    @cached_property
    def _stems(self) -> list[set[str]]:
        return [set(content(words(text))) for text, _ in self._question.sources]
