"""How well passages support each claim of a text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pytest_rageval.judges.local import questions
from pytest_rageval.judges.local.entailment import Reading
from pytest_rageval.judges.local.evidence import EVIDENCE_TOKENS, Sources
from pytest_rageval.judges.local.signals import (
    Signals,
    chance,
    fragment_signals,
    logistic,
    sentence_signals,
)
from pytest_rageval.model import Claim
from pytest_rageval.text.claims import split_claims
from pytest_rageval.text.words import content, is_chinese, pieces, size, words

CLAIM_TOKENS = 120
# A claim earns nothing below the first chance of being supported, and full credit above the second.
_NO_CREDIT, _FULL_CREDIT = 0.1, 0.9
# A short claim in other words shares little with its source. There, a model this sure is believed.
_SHORT_TOKENS = 22
_SURE_LOGIT = 3.5
_NO_SUPPORT = "no passage says this"

Read = Callable[[str, str], Reading]


@dataclass(frozen=True, slots=True)
class Finding:
    text: str
    # The chance that the claim is supported.
    chance: float
    doubt: str = _NO_SUPPORT
    passage: int | None = None
    # What the weights were applied to; None where they were not needed.
    signals: Signals | None = None

    @property
    def supported(self) -> bool:
        return self.chance >= 0.5

    @property
    def credit(self) -> float:
        return min(max((self.chance - _NO_CREDIT) / (_FULL_CREDIT - _NO_CREDIT), 0.0), 1.0)

    def as_claim(self) -> Claim:
        reason = "the passage says this" if self.supported else self.doubt
        return Claim(self.text, self.supported, reason, self.passage)


def score(findings: Sequence[Finding]) -> float:
    """The share of the claims that are supported, each by its credit."""
    return sum(finding.credit for finding in findings) / len(findings)


def claims_of(text: str) -> list[str]:
    return [piece for claim in split_claims(text) for piece in pieces(claim, CLAIM_TOKENS)]


def check(text: str, question: str, sources: Sources, read: Read) -> list[Finding]:
    claims = claims_of(text)
    # In "No. Parking is for visitors.", the sentence says what the "No." means.
    claims = [claim for claim in claims if questions.yes_or_no(claim) is None] or claims
    question = pieces(question, CLAIM_TOKENS)[-1]
    return [
        _check_claim(claim, question, sources, read, direct=not index)
        for index, claim in enumerate(claims)
    ]


def _check_claim(claim: str, question: str, sources: Sources, read: Read, direct: bool) -> Finding:
    if not sources.sentences:
        return Finding(claim, 0.0)
    if (said_yes := questions.yes_or_no(claim)) is not None:
        return _yes_or_no(claim, said_yes, question, sources, read)
    if field := questions.as_field(claim):
        statement = "{} is {}.".format(*field)
        finding = _field(claim, statement, field[1], question, sources, read)
    elif direct and questions.is_fragment(claim):
        statement = questions.answered(question, claim)
        finding = _fragment(claim, statement, question, sources, read)
    else:
        statement = claim
        finding = _sentence(claim, question, sources, read)
    if finding.credit == 1:
        return finding
    return max(finding, _translated(claim, statement, sources, read), key=lambda f: f.chance)


def _sentence(claim: str, question: str, sources: Sources, read: Read) -> Finding:
    stated, asked = words(claim), words(question)
    if copied := sources.verbatim(claim):
        return Finding(claim, 1.0, passage=copied.passage)
    evidence = sources.evidence(stated, asked)
    signals = sentence_signals(stated, asked, sources, evidence, read(evidence.text, claim))
    grounded = chance("chinese" if is_chinese(claim) else "english", signals.values)
    if (
        size(claim) <= _SHORT_TOKENS
        and not signals.values["new_number"] + signals.values["new_name"]
    ):
        grounded = max(grounded, logistic(signals.values["entailed"] - _SURE_LOGIT))
    supported = min(grounded, chance("unchanged", signals.values))
    passage = evidence.passage_about(stated)
    return Finding(claim, supported, signals.doubt, passage, signals)


def _fragment(claim: str, statement: str, question: str, sources: Sources, read: Read) -> Finding:
    stated, asked = words(claim), words(question)
    if (copied := sources.verbatim(claim)) is not None:
        return Finding(claim, 1.0, passage=copied.passage)
    evidence = sources.evidence(stated, asked)
    signals = fragment_signals(stated, asked, evidence, read(evidence.text, statement))
    passage = evidence.passage_about([*stated, *asked])
    return Finding(claim, chance("fragment", signals.values), signals.doubt, passage, signals)


def _field(
    claim: str, statement: str, value: str, question: str, sources: Sources, read: Read
) -> Finding:
    """A field's name is the programmer's word, not the passage's, so only its value is sought."""
    stated = words(value)
    evidence = sources.evidence(stated, words(f"{claim} {question}"))
    if (stems := set(content(stated))) and stems <= set(content(evidence.words)):
        return Finding(claim, 1.0, passage=evidence.closest.passage)
    if number := _absent_number(value, evidence.text):
        return Finding(claim, 0.0, f'no passage has "{number}"')
    entailed = read(evidence.text, statement).entailed
    return Finding(claim, entailed, passage=evidence.passage_about(words(claim)))


def _yes_or_no(claim: str, said_yes: bool, question: str, sources: Sources, read: Read) -> Finding:
    asked = words(question)
    evidence = sources.evidence(asked, ())
    agrees, disagrees = read(evidence.text, questions.affirmed(question))[:: 1 if said_yes else -1]
    doubt = "the passage says the opposite" if disagrees > 0.5 else _NO_SUPPORT
    return Finding(claim, agrees, doubt, evidence.passage_about(asked))


def _translated(claim: str, statement: str, sources: Sources, read: Read) -> Finding:
    """A passage in the other language shares no words with the claim: the model reads all of it."""
    best = Finding(claim, 0.0)
    chinese = is_chinese(statement)
    for index, passage in enumerate(sources.passages):
        if sources.chinese[index] == chinese or _absent_number(claim, passage):
            continue
        for window in pieces(passage, EVIDENCE_TOKENS):
            if (entailed := read(window, statement).entailed) > best.chance:
                best = Finding(claim, entailed, passage=index)
            if best.credit == 1:
                return best
    return best


def _absent_number(claim: str, text: str) -> str:
    found = {word.stem for word in words(text)}
    numbers = (word for word in words(claim) if word.kind == "number")
    return next((word.text for word in numbers if word.stem not in found), "")
