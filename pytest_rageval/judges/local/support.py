"""Check how well the passages support each claim of a text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pytest_rageval.judges.local import hypotheses, short_answers
from pytest_rageval.judges.local.entailment import Read, Reading
from pytest_rageval.judges.local.evidence import EVIDENCE_TOKENS, Evidence, PassageIndex
from pytest_rageval.judges.local.signals import (
    NO_SUPPORT,
    chance,
    doubt,
    fragment_signals,
    logistic,
    model_signals,
    sentence_signals,
)
from pytest_rageval.model import Claim
from pytest_rageval.text.claims import claims_in, quoted, without_bare_replies, yes_or_no
from pytest_rageval.text.language import main_language
from pytest_rageval.text.outline import Statement
from pytest_rageval.text.quantities import unmatched_numbers
from pytest_rageval.text.words import Word, content, is_chinese, split_to_fit, token_count, words

# A claim earns no credit if its chance of being supported is below the first of these, and full
# credit above the second.
_NO_CREDIT, _FULL_CREDIT = 0.3, 0.9
# Shared words say little about a claim this short, so a model that is this sure overrides them.
_SHORT_TOKENS = 22
_SURE_LOGIT = 3.5
_SEES_CONTRADICTION = 0.3
_NO_CLAIM = Statement("", (), (0, 0))
_ENUMERATOR = re.compile(r"(?<=[:：;；,，] )\(?\d\)|(?<=[:：;；，])[(（]?\d[)）、]")
_FIELD_NAME = re.compile(r"[a-z][\w.-]*", re.ASCII)


@dataclass(frozen=True, slots=True)
class CheckedClaim:
    # The chance that the claim is supported.
    chance: float
    doubt: str = NO_SUPPORT
    passage: int | None = None
    # The signals that gave the chance, or None if it was settled without them.
    signals: dict[str, float] | None = None
    claim: Statement = _NO_CLAIM

    @property
    def text(self) -> str:
        return quoted(self.claim)

    @property
    def supported(self) -> bool:
        return self.chance >= 0.5

    @property
    def credit(self) -> float:
        return min(max((self.chance - _NO_CREDIT) / (_FULL_CREDIT - _NO_CREDIT), 0.0), 1.0)

    def as_claim(self) -> Claim:
        reason = "the passage says this" if self.supported else self.doubt
        return Claim(self.text, self.supported, reason, self.passage)


def score(checked: Sequence[CheckedClaim]) -> float:
    """Return the share of the claims that are supported, counting each by its credit."""
    return sum(each.credit for each in checked) / len(checked)


def check_claims(text: str, question: str, sources: PassageIndex, read: Read) -> list[CheckedClaim]:
    return check_statements(without_bare_replies(claims_in(text)), question, sources, read)


def check_statements(
    claims: list[Statement], question: str, sources: PassageIndex, read: Read, direct: bool = True
) -> list[CheckedClaim]:
    """`direct` says that the first of them opens the answer."""
    question = split_to_fit(question, hypotheses.CLAIM_TOKENS)[-1]
    checker = _Checker(question, sources, read, main_language(" ".join(c.text for c in claims)))
    checked = []
    claims = [part for claim in claims for part in hypotheses.clauses(claim, sources)]
    for claim in claims:
        # Bare values that open an answer are read with the question. Among other lines, though,
        # a missing full stop only marks a heading or an item.
        stop = "." if len(claims) > 1 else ""
        direct = direct and claim.kind == "prose" and short_answers.is_fragment(claim.text + stop)
        checked.append(replace(checker.claim(claim, direct and not claim.context), claim=claim))
    return checked


@dataclass(frozen=True, slots=True)
class _Checker:
    question: str
    sources: PassageIndex
    read: Read
    language: str

    def claim(self, claim: Statement, direct: bool) -> CheckedClaim:
        if not self.sources.sentences:
            return CheckedClaim(0.0)
        if not claim.context and (said_yes := yes_or_no(claim.text)) is not None:
            return self._yes_or_no(said_yes)
        whole = (
            claim.text
            if hypotheses.stands_alone(claim)
            else ": ".join([*claim.context[-1:], claim.text])
        )
        if (passage := self.sources.verbatim(whole)) is not None:
            return CheckedClaim(1.0, passage=passage)
        if claim.kind == "code":
            return _weakest([self._code(line) for line in hypotheses.code_lines(claim.text)])
        if direct:
            statement = short_answers.answered(self.question, claim.text)
            return self._or_translated(self._fragment(claim.text, statement), statement)
        is_field = claim.context and all(map(_FIELD_NAME.fullmatch, claim.context[-2:]))
        if is_field and short_answers.is_fragment(claim.text) and (found := self._field(claim)):
            return found
        parts = hypotheses.of_statement(claim, self.sources.counts)
        return _weakest([self._or_translated(self._sentence(part), part) for part in parts])

    def _sentence(self, claim: str) -> CheckedClaim:
        stated = words(claim)
        evidence = self.sources.evidence(stated, words(self.question))
        passage = evidence.passage_about(stated)
        # The models overlook signs and scales, so a number that no passage has settles it.
        if absent := _absent_figures(claim, f"{self.sources.text}\n{self.question}"):
            return CheckedClaim(0.0, f'no passage has "{absent[0]}"', passage)
        signals, suspect = sentence_signals(claim, self.question, self.sources, evidence)
        reading = self.read(evidence.text, claim)
        # If only the model's doubt makes the claim unsupported, ask again with other evidence. The
        # small model is not asked again about English: it doubts so much that this would double its
        # time.
        hoped = reading._replace(entailed=1.0, contradicted=0.0)
        may_look = reading.by_english_model or is_chinese(claim)
        if may_look and reading.entailed < 0.5 <= _chance(claim, signals, hoped):
            reading = max(reading, self.read(self._second_look(stated, evidence, reading), claim))
        return CheckedClaim(
            _chance(claim, signals, reading),
            suspect or doubt(reading),
            passage,
            signals | model_signals(reading),
        )

    def _second_look(self, claim: list[Word], evidence: Evidence, first: Reading) -> str:
        if not first.by_english_model or first.contradicted <= _SEES_CONTRADICTION:
            # Words in common can miss the sentence that matters.
            return self.sources.widened(evidence, claim).text
        # The English model can take the step before or after for a contradiction.
        return evidence.text if evidence.could_be_mixed_up(claim) else evidence.closest.text

    def _fragment(self, claim: str, statement: str) -> CheckedClaim:
        stated, asked = words(claim), words(self.question)
        evidence = self.sources.evidence(stated, asked)
        passage = evidence.passage_about([*stated, *asked])
        if absent := unmatched_numbers(claim, self.sources.text):
            return CheckedClaim(0.0, f'no passage has "{absent[0]}"', passage)
        reading = self.read(evidence.text, statement, rough=True)
        signals = fragment_signals(stated, asked, evidence) | model_signals(reading)
        return CheckedClaim(chance("fragment", signals), doubt(reading), passage, signals)

    def _field(self, claim: Statement) -> CheckedClaim | None:
        """Check only a field's value, since its name is a programmer's word that no passage has."""
        stated = words(claim.text)
        evidence = self.sources.evidence(stated, words(f"{claim.context[-1]} {self.question}"))
        if absent := unmatched_numbers(claim.text, evidence.text):
            return CheckedClaim(0.0, f'no passage has "{absent[0]}"')
        if (stems := set(content(stated))) and stems <= set(content(evidence.words)):
            return CheckedClaim(1.0, passage=evidence.closest.passage)
        return None

    def _code(self, line: str) -> CheckedClaim:
        holding = (
            n for n, text in enumerate(self.sources.passages) if hypotheses.has_code(text, line)
        )
        if (passage := next(holding, None)) is not None:
            return CheckedClaim(1.0, passage=passage)
        return self._sentence(split_to_fit(line, hypotheses.CLAIM_TOKENS)[0])

    def _yes_or_no(self, said_yes: bool) -> CheckedClaim:
        asked = words(self.question)
        evidence = self.sources.evidence(asked, ())
        reading = self.read(evidence.text, short_answers.affirmed(self.question))
        agrees, disagrees = reading[:2][:: 1 if said_yes else -1]
        why = "the passage says the opposite" if disagrees > 0.5 else NO_SUPPORT
        return CheckedClaim(agrees, why, evidence.passage_about(asked))

    def _or_translated(self, best: CheckedClaim, claim: str) -> CheckedClaim:
        """Also try the passages in other languages, which share no words and so are read whole."""
        language = main_language(claim, unless_clear=self.language)
        for index, passage in enumerate(self.sources.passages):
            if self.sources.languages[index] == language:
                continue
            if unmatched_numbers(claim, f"{passage}\n{self.question}"):
                continue
            for window in split_to_fit(passage, EVIDENCE_TOKENS):
                if (
                    best.credit < 1
                    and (entailed := self.read(window, claim).entailed) > best.chance
                ):
                    best = CheckedClaim(entailed, passage=index)
        return best


def _chance(claim: str, signals: dict[str, float], reading: Reading) -> float:
    """Return the probability that the claim adds nothing to the passages and changes nothing."""
    signals = signals | model_signals(reading)
    other = "chinese" if is_chinese(claim) else "other"
    grounded = chance("english" if reading.by_english_model else other, signals)
    if token_count(claim) <= _SHORT_TOKENS:
        if not signals["new_name"]:
            grounded = max(grounded, logistic(signals["entailed"] - _SURE_LOGIT))
        if signals["new_words"] and reading.by_english_model:
            grounded = min(grounded, logistic(signals["entailed"] + _SURE_LOGIT))
    return min(grounded, chance("unchanged", signals))


def _absent_figures(claim: str, source: str) -> list[str]:
    """Return the claim's numbers in digits that the source lacks, other than "1)" and "2)".

    Numbers in words are left out, since they often just count what the passage lists.
    """
    numbers = unmatched_numbers(_ENUMERATOR.sub("", claim), source)
    return [number for number in numbers if re.search(r"\d", number)]


def _weakest(checked: list[CheckedClaim]) -> CheckedClaim:
    return min(checked, key=lambda each: each.chance)
