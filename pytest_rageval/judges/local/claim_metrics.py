"""The metrics that check the claims of one text against another text."""

from collections.abc import Sequence

from pytest_rageval.errors import JudgeError
from pytest_rageval.judges.base import SupportQuestion
from pytest_rageval.judges.local import short_answers
from pytest_rageval.judges.local.entailment import Read
from pytest_rageval.judges.local.evidence import PassageIndex
from pytest_rageval.judges.local.support import CheckedClaim, check_claims, check_statements, score
from pytest_rageval.model import Question, Verdict
from pytest_rageval.text.claims import claims_in, split_claims, yes_or_no

# Ragas's weights for facts and for similarity in answer_correctness.
_FACTS, _SIMILARITY = 0.75, 0.25


def supported(text: str, question: Question, read: Read) -> Verdict:
    """Return the share of the text's claims that the question's contexts support."""
    if not (checked := check_claims(text, question.query, PassageIndex(question.contexts), read)):
        return Verdict(None, reason="the text states nothing to check")
    return Verdict(score(checked), [each.as_claim() for each in checked])


def statement_supported(question: SupportQuestion, read: Read) -> Verdict:
    sources = PassageIndex(question.contexts)
    checked = check_statements(
        [question.statement], question.query, sources, read, question.with_query
    )
    # The system vouches for these passages, so only a claim that earns no credit is a fault.
    return Verdict(float(all(each.credit > 0 for each in checked)))


def context_precision(question: Question, read: Read) -> Verdict:
    """Return average precision, where a useful passage supports a claim of the reference."""
    if not split_claims(question.reference):
        return Verdict(None, reason="the expected answer states nothing to check")
    useful = [
        rank
        for rank, context in enumerate(question.contexts, 1)
        if any(
            f.supported
            for f in check_claims(question.reference, question.query, PassageIndex([context]), read)
        )
    ]
    if not useful:
        return Verdict(0.0, reason="no passage supports the expected answer")
    precision = sum(found / rank for found, rank in enumerate(useful, 1)) / len(useful)
    return Verdict(precision, reason=f"useful at rank {', '.join(map(str, useful))}")


def answer_correctness(question: Question, read: Read, similarity: float) -> Verdict:
    """Blend the F1 of the claims that the answer and the reference share with their similarity."""
    expected = _stated_in(question.answer, question.reference, question.query, read)
    stated = _stated_in(question.reference, question.answer, question.query, read)
    if not expected or not stated:
        return Verdict(None, reason="the answer or the expected answer states nothing to check")
    recall = score(expected)
    # A sentence that gives a short reference's fact is right, though it says more than "15 days".
    precision = max(
        score(stated), sum(f.credit for f in expected) / max(len(stated), len(expected))
    )
    facts = 2 * precision * recall / (precision + recall) if recall else 0.0
    return Verdict(_FACTS * facts + _SIMILARITY * similarity, reason=_missing(expected))


def answer_grade(question: Question, read: Read) -> Verdict:
    """Give 1 for stating all the claims of an accepted answer, and 0.5 for stating some."""
    if question.rubric:
        raise JudgeError(
            "the embedded judge can't follow a rubric. "
            "Use a judge of kind vllm or openai, or remove the case's `rubric`."
        )
    best = Verdict(None, reason="the expected answer states nothing to check")
    for reference in (question.reference, *question.accepted):
        if not (expected := _stated_in(question.answer, reference, question.query, read)):
            continue
        found = [each.supported for each in expected]
        grade = 1.0 if all(found) else 0.5 if any(found) else 0.0
        if best.value is None or grade > best.value:
            best = Verdict(grade, reason=_missing(expected))
        if grade == 1:
            break
    return best


def _stated_in(source: str, text: str, query: str, read: Read) -> list[CheckedClaim]:
    """Check the claims of `text` against `source`, which is another answer to the same query."""
    stated = split_claims(source)
    said = next((yes_or_no(claim) for claim in split_claims(text)), None)
    if said is not None and stated and (opening := short_answers.opens_with(stated[0])) is not None:
        return [CheckedClaim(float(said == opening), claim=claims_in(text)[0])]
    if len(stated) == 1 and short_answers.is_fragment(stated[0]) and said is None:
        stated.append(short_answers.answered(query, stated[0]))
    return check_claims(text, query, PassageIndex(["\n\n".join(stated)]), read)


def _missing(expected: Sequence[CheckedClaim]) -> str:
    missing = [each.text for each in expected if not each.supported]
    return f"the answer does not say: {' '.join(missing)}" if missing else ""
