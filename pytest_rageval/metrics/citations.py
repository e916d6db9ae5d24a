"""The metrics of an answer's citations."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from pytest_rageval.metrics import citation_reasons as reasons
from pytest_rageval.metrics import judged
from pytest_rageval.metrics.base import (
    Attempt,
    Metric,
    Pending,
    Unscorable,
    passage_texts,
    retrieved,
    with_answer_version,
)
from pytest_rageval.metrics.citation_question import CitationQuestion, CitationVerdict, Finding
from pytest_rageval.metrics.citation_reading import Citations, Cited, read_citations
from pytest_rageval.metrics.citation_scope import CitedAnswer, covered
from pytest_rageval.metrics.citation_sources import Sources
from pytest_rageval.metrics.scoring import Scoring
from pytest_rageval.model import Claim, Response, Score, Verdict
from pytest_rageval.text.answer import as_markdown
from pytest_rageval.text.claims import claims_in, without_bare_replies
from pytest_rageval.text.counting import plural
from pytest_rageval.text.outline import Statement
from pytest_rageval.text.references import ADDRESS, own_statements
from pytest_rageval.text.source_names import number_in

_NO_CITATION = "the answer cites nothing"

_Scorer = Callable[[Attempt, CitedAnswer], Score | Pending]


def citations_of(response: Response, scoring: Scoring) -> list[Cited]:
    """Return the response's citations and links, each with the passages that it names."""
    cited, answer = read_citations(response, scoring).cited, response.answer or ""
    return cited if as_markdown(answer) == answer else [replace(c, span=None) for c in cited]


def _score(scorer: _Scorer, scoring: Scoring, attempt: Attempt) -> Score | Pending:
    stated = claims_in(judged.asserted(attempt))
    if not stated:
        return Score(None, unanswered=True, note="refused" if attempt.refused else "no answer")
    retrieved(attempt.response)
    key = f"citations {scoring.citation_numbers}"
    if key not in attempt.shared:
        attempt.shared[key] = _read(attempt, stated, read_citations(attempt.response, scoring))
    return scorer(attempt, attempt.shared[key])


def _read(attempt: Attempt, stated: list[Statement], found: Citations) -> CitedAnswer:
    _require_names(attempt.response, found)
    statements = own_statements(found.text, claims_in(found.text))
    if attempt.refused:
        statements = [s for s in statements if s.text in {each.text for each in stated}]
    if not statements:  # Extracted fields have no place in the text, so all is cited for all.
        everything = list(range(len(stated)))
        return CitedAnswer(stated, found.sources, [(cited, everything) for cited in found.cited])
    statements = without_bare_replies(statements)
    citations = [
        (cited, [index for index, each in enumerate(statements) if each.span in spans])
        for cited, spans in zip(found.cited, covered(found.text, found.cited), strict=True)
    ]
    return CitedAnswer(statements, found.sources, citations)


def _require_names(response: Response, found: Citations) -> None:
    """A citation is not called invalid where no citation of its kind could have been found."""
    sources = found.sources
    if not sources.all or any(cited.sources or cited.misquote for cited in found.cited):
        return
    for cited in found.cited:
        is_address = ADDRESS.fullmatch(cited.name) and cited.own is None
        if not cited.name or (is_address and not sources.have_addresses):
            passage_texts(response)  # Its text is all that could have it.
        elif number_in(cited.name) is not None and sources.numbers != "ids":
            continue
        elif not any(source.names or source.number for source in sources.all):
            raise Unscorable(
                f"the answer cites {reasons.shown(cited)}, but the passages have no names; "
                "return each passage's `id`, or its file or address as `doc_id`"
            )


def _validity(attempt: Attempt, answer: CitedAnswer) -> Score:
    invalid = [(cited, indexes) for cited, indexes in answer.citations if not cited.sources]
    claims = [reasons.invalid(answer, cited, indexes) for cited, indexes in invalid]
    valid = [cited for cited, _ in answer.citations if cited.sources]
    # A link that a passage gives is the answer's content, and can't stand in for its citations.
    if all(cited.role == "mention" for cited in valid):
        valid = []
    return _share(attempt, answer, len(valid), len(valid) + len(invalid), claims)


def _precision(attempt: Attempt, answer: CitedAnswer, findings: Sequence[Finding]) -> Score:
    counted = [(c, indexes) for c, indexes in answer.citations if indexes]
    claims = [
        reasons.wrong(answer, cited, indexes, findings)
        for cited, indexes in counted
        if not any(cited.sources in findings[index].supporting for index in indexes)
    ]
    return _share(attempt, answer, len(counted) - len(claims), len(counted), claims)


def _recall(attempt: Attempt, answer: CitedAnswer, findings: Sequence[Finding]) -> Score:
    claims = [
        reasons.unsupported(answer, index, finding)
        for index, finding in enumerate(findings)
        if not finding.supporting
    ]
    value = 1 - len(claims) / len(findings)
    note = "" if answer.citations else _NO_CITATION
    return Score(value, unanswered=attempt.refused, note=note, claims=tuple(claims))


def _judged(
    finish: Callable[[Attempt, CitedAnswer, Sequence[Finding]], Score],
    attempt: Attempt,
    answer: CitedAnswer,
) -> Score | Pending:
    count = len(answer.statements)
    if finish is _precision and not answer.citations:
        return finish(attempt, answer, [])
    asked = judged.faithfulness(attempt)
    if isinstance(asked, Score):  # Nothing was retrieved.
        return finish(attempt, answer, [Finding()] * count)
    if blank := [c for c, _ in answer.citations if c.sources and not _has_text(c, answer.sources)]:
        passage = answer.sources.shown(blank[0].sources[0])
        raise Unscorable(f"{passage} is cited but has no text; return each passage's `text`")
    cited = (
        dict.fromkeys(c.sources for c in answer.cited_for(n) if c.sources) for n in range(count)
    )
    question = CitationQuestion(
        "citations",
        *(asked.question.query, asked.question.history),
        *(asked.question.answer, asked.question.contexts),
        sources=tuple((source.text, source.passage) for source in answer.sources.all),
        statements=tuple(replace(s, span=(0, 0), citations=()) for s in answer.statements),
        cited=tuple(map(tuple, cited)),
    )

    def scored(verdict: Verdict) -> Score:
        assert isinstance(verdict, CitationVerdict)
        return finish(attempt, answer, verdict.findings)

    return Pending(question, scored)


def _has_text(cited: Cited, sources: Sources) -> bool:
    return any(sources.all[index].text.strip() for index in cited.sources)


def _share(
    attempt: Attempt, answer: CitedAnswer, right: int, count: int, claims: list[Claim]
) -> Score:
    """Score a share of the citations. The note says what such a share can't: how few there are."""
    total = len(answer.statements)
    bare = sum(not answer.cited_for(index) for index in range(total))
    note = f"no citation for {bare} of {plural(total, 'statement')}" if bare else ""
    value = right / count if count else 0.0
    note = note if count else _NO_CITATION
    return Score(value, unanswered=attempt.refused, note=note, claims=tuple(claims))


def _metric(name: str, scorer: _Scorer, asks: str | None, scoring: Scoring) -> Metric:
    metric = Metric(
        name,
        lambda case: not case.should_refuse and scoring.citation_numbers,
        partial(_score, scorer, scoring),
        "cases without should_refuse",
        needs_answer=True,
        watches_unanswered=True,
        judged=asks,
    )
    return with_answer_version(metric)


METRICS: dict[str, Callable[[Scoring], Metric]] = {
    name: partial(_metric, name, scorer, asks)
    for name, scorer, asks in (
        ("citation_validity", _validity, None),
        ("citation_precision", partial(_judged, _precision), "citations"),
        ("citation_recall", partial(_judged, _recall), "citations"),
    )
}
