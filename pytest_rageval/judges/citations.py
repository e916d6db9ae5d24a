"""Judge an answer's citations with small questions: do these passages support this statement?

Each such verdict is cached by itself. What is asked next depends on the last answers, so the
questions of all the answers are put to the judge together, in a few rounds.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_rageval.errors import JudgeError
from pytest_rageval.judges.base import SupportQuestion
from pytest_rageval.judges.local.citations import Shortcuts
from pytest_rageval.judges.local.short_answers import is_fragment
from pytest_rageval.metrics.citation_question import CitationQuestion, CitationVerdict, Finding
from pytest_rageval.metrics.citation_sources import Found
from pytest_rageval.model import Question, Verdict
from pytest_rageval.text.claims import quoted
from pytest_rageval.text.words import content, words

Outcome = Verdict | JudgeError
Ask = Callable[[Sequence[Question]], list[Outcome]]
# Yields the sets of sources that it wants tried, and is sent whether each supports the statement.
_Search = Generator[list[Found], list[bool], Finding]
# How many passages are tried alone, in search of the one that should have been cited.
_CANDIDATES = 4


def judge_citations(
    questions: Sequence[CitationQuestion], ask: Ask, embedded: bool
) -> list[Outcome]:
    """The embedded judge starts from its verdict on faithfulness, which settles most statements."""
    answers = {question: _Answer(question) for question in questions}
    if embedded:
        whole = [
            Question("faithfulness", q.query, q.history, q.answer, q.contexts) for q in answers
        ]
        for answer, verdict in zip(answers.values(), ask(whole), strict=True):
            answer.start_from(verdict)
    checks = [check for answer in answers.values() for check in answer.checks]
    while waiting := [(check, sources) for check in checks for sources in check.advance()]:
        verdicts = ask([check.question(sources) for check, sources in waiting])
        for (check, sources), verdict in zip(waiting, verdicts, strict=True):
            if isinstance(verdict, JudgeError):
                check.answer.error = verdict
            else:
                check.known[sources] = verdict.value == 1
    return [answers[question].outcome() for question in questions]


@dataclass
class _Answer:
    question: CitationQuestion
    shortcuts: Shortcuts | None = None
    error: JudgeError | None = None

    def start_from(self, faithfulness: Outcome) -> None:
        if isinstance(faithfulness, JudgeError):
            self.error = faithfulness
        else:
            self.shortcuts = Shortcuts(self.question, faithfulness, self.stems)

    @cached_property
    def checks(self) -> list["_Check"]:
        return [_Check(self, index) for index in range(len(self.question.statements))]

    @cached_property
    def stems(self) -> list[set[str]]:
        return [set(content(words(text))) for text, _ in self.question.sources]

    def outcome(self) -> Outcome:
        return self.error or CitationVerdict(None, findings=[c.finding for c in self.checks])


class _Check:
    """The search for one statement's finding, and the verdicts that it has had so far."""

    def __init__(self, answer: _Answer, index: int) -> None:
        self.answer = answer
        self.known: dict[Found, bool] = {}
        self.finding = Finding()
        self._index = index
        self._search: _Search | None = _search(answer.question.cited[index], self._closest_first)
        self._wanted = next(self._search)

    def advance(self) -> list[Found]:
        """Go on as far as the known verdicts allow. Return what the judge has to be asked."""
        while self._search and not self.answer.error:
            if unknown := [sources for sources in self._wanted if not self._is_known(sources)]:
                return unknown
            try:
                self._wanted = self._search.send([self.known[each] for each in self._wanted])
            except StopIteration as done:
                self.finding, self._search = done.value, None
        return []

    def question(self, sources: Found) -> SupportQuestion:
        asked = self.answer.question
        statement = asked.statements[self._index]
        # Among other lines, a missing full stop only marks a heading or an item.
        is_bare = is_fragment(statement.text + "." * (len(asked.statements) > 1))
        return SupportQuestion(
            "citation_support",
            asked.query,
            asked.history,
            contexts=tuple(asked.sources[index][0] for index in sources),
            statement=statement,
            with_query=is_bare and not (self._index or statement.context),
        )

    def _is_known(self, sources: Found) -> bool:
        shortcuts = self.answer.shortcuts
        if shortcuts and sources not in self.known:
            settled = shortcuts.supports(self._index, sources)
            self.known |= {} if settled is None else {sources: settled}
        return sources in self.known

    def _closest_first(self, cited: Found) -> list[int]:
        """Rank the sources by the statement's words that they have and the cited ones lack."""
        question, stems = self.answer.question, self.answer.stems
        stated = set(content(words(quoted(question.statements[self._index]))))
        lacking = stated.difference(*(stems[index] for index in cited))
        readable = (index for index, (text, _) in enumerate(question.sources) if text.strip())
        return sorted(readable, key=lambda n: (-len(stated & stems[n]), -len(lacking & stems[n])))


def _search(citations: Sequence[Found], closest_first: Callable[[Found], list[int]]) -> _Search:
    alone = yield list(citations)
    if any(alone):
        return Finding(tuple(each for each, holds in zip(citations, alone, strict=True) if holds))
    if len(citations) > 1 and (yield [_joined(citations)])[0]:
        # Together they do. One that the others can do without adds nothing.
        kept = list(citations)
        for citation in reversed(citations):
            rest = [each for each in kept if each != citation]
            if (yield [_joined(rest)])[0]:
                kept = rest
        return Finding(tuple(kept))
    cited = _joined(citations)
    ranked = closest_first(cited)
    others = [index for index in ranked if index not in cited]
    if not others or not (yield [tuple(sorted(ranked))])[0]:
        return Finding()
    for candidates in (others[:1], others[1:_CANDIDATES]):
        holding = yield [(index,) for index in candidates]
        if any(holding):
            return Finding(better=candidates[holding.index(True)])
    # It takes several passages, of which this is the closest that isn't cited.
    return Finding(better=others[0], needs_several=True)


def _joined(citations: Iterable[Found]) -> Found:
    return tuple(sorted({index for sources in citations for index in sources}))
