"""Signs that a claim is a source's sentence with one fact changed.

Overlap can't see these, and an entailment model misses some of them in a long sentence.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from pytest_rageval.judges.local.words import Kind, Word, content

# How many words around a spot have to agree for it to be the same spot in both texts.
_ANCHOR = 3
_LOOK = 8
_MAX_NEGATION_GAP = 3
_MAX_SWAP = 10


class Edits(NamedTuple):
    # The share of the claim's words that stand in the evidence in the same order.
    copied: float
    negation: bool
    # The claim is a copy but for one stretch, where the evidence says something else.
    swapped: str


def edits(claim: Sequence[Word], evidence: Sequence[Word]) -> Edits:
    matcher = SequenceMatcher(None, _stems(claim), _stems(evidence), autojunk=False)
    steps = matcher.get_opcodes()
    agreeing = [end - start if tag == "equal" else 0 for tag, start, end, _, _ in steps]
    negation = False
    differences = []
    for index, (tag, start, end, other_start, other_end) in enumerate(steps):
        if tag == "equal":
            continue
        ours, theirs = claim[start:end], evidence[other_start:other_end]
        before = agreeing[index - 1] if index else 0
        after = agreeing[index + 1] if index + 1 < len(steps) else 0
        # Past the claim's ends, only the words that touch it take part.
        if not index:
            theirs = theirs[len(theirs) - min(len(theirs), len(ours) or 1) :]
        elif not after:
            theirs = theirs[: len(ours)]
        if before + after >= _ANCHOR and max(len(ours), len(theirs)) <= _MAX_NEGATION_GAP:
            negation |= _denies(ours) != _denies(theirs)
        if content(ours):
            differences.append((ours, theirs))
    swapped = ""
    if 0 < len(differences) <= 2 and sum(len(ours) for ours, _ in differences) <= _MAX_SWAP:
        swapped = next((spelled(ours) for ours, theirs in differences if content(theirs)), "")
    return Edits(sum(agreeing) / max(len(claim), 1), negation, swapped)


def displaced(claim: Sequence[Word], sentences: Sequence[Sequence[Word]], kind: Kind) -> str:
    """A number or a name in the claim whose surroundings, in the sources, hold another one."""
    for at, word in enumerate(claim):
        if word.kind != kind:
            continue
        own = rival = 0
        for sentence in sentences:
            for other_at, other in enumerate(sentence):
                if other.stem == word.stem:
                    own = max(own, _shared_surroundings(claim, at, sentence, other_at))
                elif other.kind == kind:
                    rival = max(rival, _shared_surroundings(claim, at, sentence, other_at))
        if rival >= _ANCHOR and rival > own + 1:
            return word.text
    return ""


def spelled(sequence: Sequence[Word]) -> str:
    texts = [word.text for word in sequence]
    return (" " if any(text.isascii() for text in texts) else "").join(texts)


def _shared_surroundings(
    ours: Sequence[Word], at: int, theirs: Sequence[Word], other_at: int
) -> int:
    before = ours[max(0, at - _LOOK) : at][::-1], theirs[max(0, other_at - _LOOK) : other_at][::-1]
    after = ours[at + 1 : at + 1 + _LOOK], theirs[other_at + 1 : other_at + 1 + _LOOK]
    return sum(
        1
        for side in (before, after)
        for _ in takewhile(lambda pair: pair[0].stem == pair[1].stem, zip(*side, strict=False))
    )


def _stems(sequence: Sequence[Word]) -> list[str]:
    return [word.stem for word in sequence]


def _denies(sequence: Sequence[Word]) -> bool:
    return any(word.kind == "negation" for word in sequence)
