"""Telling a refusal from an answer, and finding what is said beside one."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from pytest_rageval.text.courtesy import is_courtesy, is_referral
from pytest_rageval.text.refusal_wordings import declines, describes_sources
from pytest_rageval.text.sentences import sentence_spans

_CONTRAST = r"(?:but|however|although|though|that said|nevertheless)\b,? |但是?|不过|然而|可是"
_CLAUSE_END = re.compile(
    rf"[;；]\s*|(?:[,，]\s*| )(?={_CONTRAST})|, (?=so )| (?=and I\b|\(not )| [-–—] |—",
    re.IGNORECASE,
)
_OPENS_WITH_CONTRAST = re.compile(rf"(?:{_CONTRAST})[，\s]*", re.IGNORECASE)
_CONCESSION = re.compile(r"(?:while|although|though|虽然|尽管)[^,，]*[,，]\s*", re.IGNORECASE)
_COMMA = re.compile(r",\s+|，")
# A clause that could stand alone: it has a verb, and no word that ties it to the refusal.
_STATES = re.compile(
    r"(?!(?:if|as|to|for|since|because|when|what|whether|how|which|or|such|based|regarding)\b"
    r"|如果|关于|对于|至于|根据|因为|由于|作为)"
    r".*(?:\b(?:is|are|was|were|gets?|has|have|costs?|takes?)\b|是(?!否|什么|多少)|[为有]\d)",
    re.IGNORECASE,
)
# After an opening refusal, more than this is an answer with a caveat.
_MAX_EXPLANATION_BYTES = 300


class _Clause(NamedTuple):
    start: int
    end: int
    kind: Literal["refusal", "courtesy", "statement"]


def is_refusal(answer: str, query: str = "", own: Sequence[str] = ()) -> bool:
    """Whether the answer declines. One that answers a part, or guesses after all, does not."""
    if not declines(answer):
        return False
    clauses = [clause for clause in _clauses(answer) if clause.kind != "courtesy"]
    stated = [answer[start:end] for start, end, kind in clauses if kind == "statement"]
    if len(stated) == len(clauses):
        return False
    if not (rest := [text for text in stated if not describes_sources(text)]):
        return not stated or "refusal" in (clauses[0].kind, clauses[-1].kind)
    return (
        clauses[0].kind == "refusal"
        and not _CONCESSION.match(answer, clauses[0].start)
        and not any(_OPENS_WITH_CONTRAST.match(text) for text in rest)
        and len("".join(rest).encode()) <= _MAX_EXPLANATION_BYTES
    )


def without_refusal(answer: str, own: Sequence[str] = ()) -> str:
    """The answer less its refusing clauses and the courtesies that go with them."""
    if not declines(answer):
        return answer
    clauses = list(_clauses(answer))
    if all(clause.kind != "refusal" for clause in clauses):
        return answer
    kept = []
    after_gap = False
    for index, (start, end, kind) in enumerate(clauses):
        if kind == "statement":
            if after_gap and (contrast := _OPENS_WITH_CONTRAST.match(answer, start, end)):
                start = contrast.end()
            kept.append(answer[start : clauses[index + 1].start if clauses[index + 1 :] else end])
        after_gap = kind != "statement"
    return "".join(kept).strip().rstrip(",;，；")


def _clauses(answer: str) -> Iterator[_Clause]:
    for start, end in sentence_spans(answer):
        cuts = _cuts(answer, start, end) if declines(answer[start:end]) else []
        for left, right in zip([start, *cuts], [*cuts, end], strict=True):
            text = answer[left:right]
            if declines(text):
                yield _Clause(left, right, "refusal")
            elif is_courtesy(text) or is_referral(text):
                yield _Clause(left, right, "courtesy")
            else:
                yield _Clause(left, right, "statement")


def _cuts(answer: str, start: int, end: int) -> list[int]:
    """Where a refusing sentence turns to something else."""
    cuts = {match.end() for match in _CLAUSE_END.finditer(answer, start, end)}
    if concession := _CONCESSION.match(answer, start, end):
        cuts.add(concession.end())
    commas = [start, *(match.end() for match in _COMMA.finditer(answer, start, end)), end]
    for left, right in pairwise(commas):
        text = answer[left:right]
        if _STATES.match(text) and not declines(text):
            cuts |= {left, right}
    # "The date is, I fear, not in the documents" refuses only when read whole.
    edges = sorted(cuts | {start, end})
    return edges[1:-1] if any(declines(answer[a:b]) for a, b in pairwise(edges)) else []
