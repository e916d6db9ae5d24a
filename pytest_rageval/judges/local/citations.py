"""Settle whether cited passages support a statement from the verdict on faithfulness."""

from pytest_rageval.judges.local import hypotheses
from pytest_rageval.judges.local.evidence import PassageIndex
from pytest_rageval.metrics.citation_question import CitationQuestion
from pytest_rageval.metrics.citation_sources import Found
from pytest_rageval.model import Claim, Verdict
from pytest_rageval.text.claims import quoted
from pytest_rageval.text.words import content, words

# Passages don't support a statement if this share of its words stand only in other passages, or
# the second share in others that it cites too. The model would overlook one missing clause.
_ONLY_ELSEWHERE, _ONLY_IN_OTHER_CITED = 0.3, 0.1


class Shortcuts:
    """What can be told with no model, once each claim was checked against all the passages."""

    def __init__(
        self, question: CitationQuestion, faithfulness: Verdict, stems: list[set[str]]
    ) -> None:
        """`stems` are those of each source's words."""
        self._question, self._stems = question, stems
        self._claims = faithfulness.claims

    def supports(self, index: int, sources: Found) -> bool | None:
        """Whether the sources support the statement at this index, or None if a model must say."""
        question, claims = self._question, self._claims_of(index)
        cited = {source for citation in question.cited[index] for source in citation}
        stated = words(question.statements[index].text)
        found = set(content(stated)) & set().union(*self._stems)
        lacking = found.difference(*(self._stems[n] for n in sources))
        beside = lacking & set().union(*(self._stems[n] for n in cited))
        if len(lacking) > max(_ONLY_ELSEWHERE * len(found), 1):
            return False
        if len(beside) > max(_ONLY_IN_OTHER_CITED * len(found), 1):
            return False
        if not claims:
            return None
        if not all(claim.supported for claim in claims):
            # Other passages can mislead the judge, so the cited ones get a look of their own.
            return None if cited.issuperset(sources) else False
        passages = {question.sources[n][1] for n in sources}
        # Another passage has one ordinary word by chance, but not a number, a name or a "not".
        is_whole = len(lacking) <= 1 and all(w.kind == "plain" for w in stated if w.stem in lacking)
        is_own = is_whole and all(claim.passage in passages for claim in claims)
        # The verdict doesn't say which part of a joined text it was about.
        others = (passage for n, (_, passage) in enumerate(question.sources) if n not in sources)
        is_all = len(sources) == len(question.sources)
        return True if is_all or (is_own and passages.isdisjoint(others)) else None

    def _claims_of(self, index: int) -> list[Claim]:
        statement = self._question.statements[index]
        texts = {quoted(statement)}
        if not any(claim.text in texts for claim in self._claims):
            texts = set(map(quoted, hypotheses.clauses(statement, PassageIndex([]))))
        claims = [claim for claim in self._claims if claim.text in texts]
        return claims if len(claims) == len(texts) else []
