"""Finding a case's evidence, by id or by quote, in ranked passages or in a corpus."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Literal

from pytest_rageval.model import Case, Passage
from pytest_rageval.text.normalize import one_line, squash

EvidenceMode = Literal["quotes", "ids"]

# The same passages come back for many cases.
_squashed = lru_cache(maxsize=8192)(squash)


def scored_by_quotes(case: Case, mode: EvidenceMode) -> bool:
    return bool(case.expected_quotes) and (mode == "quotes" or not case.expected_evidence_ids)


def evidence_of(case: Case, mode: EvidenceMode) -> dict[str, float]:
    """Each piece of evidence that the case is scored by, with its grade."""
    if not scored_by_quotes(case, mode):
        return case.expected_evidence_ids
    distinct = {squash(quote): quote for quote in reversed(case.expected_quotes)}
    return dict.fromkeys(reversed(distinct.values()), 1.0)


def evidence_ranks(case: Case, passages: Sequence[Passage], mode: EvidenceMode) -> dict[str, int]:
    """The rank, from 1, by which each piece of evidence has been retrieved. Misses are absent."""
    if not scored_by_quotes(case, mode):
        return id_ranks(case.expected_evidence_ids, passages)
    ranks = {quote: quote_rank(quote, passages) for quote in evidence_of(case, mode)}
    return {quote: rank for quote, rank in ranks.items() if rank}


def id_ranks(ids: Collection[str], passages: Sequence[Passage]) -> dict[str, int]:
    """Find each id's rank. It matches a passage's id, its doc_id, or its id up to a `#`."""
    ranks: dict[str, int] = {}
    for rank, passage in enumerate(passages, 1):
        if passage.id in ids:
            ranks.setdefault(passage.id, rank)
        if passage.doc_id is not None and passage.doc_id in ids:
            ranks.setdefault(passage.doc_id, rank)
        if "#" in passage.id:
            for stem in (passage.id.partition("#")[0], passage.id.rpartition("#")[0]):
                if stem in ids:
                    ranks.setdefault(stem, rank)
    return ranks


def quote_rank(quote: str, passages: Sequence[Passage]) -> int | None:
    """The smallest k at which the top k passages hold the quote, whole or cut by their edges."""
    wanted = _squashed(quote)
    pieces: dict[str, list[list[tuple[int, int]]]] = defaultdict(list)
    for rank, passage in enumerate(passages, 1):
        text = _squashed(passage.text)
        if not text:
            continue
        if wanted in text:
            return rank
        # Only chunks of one document can continue each other.
        chunks = pieces[document_of(passage)]
        chunks.append(_spans_held(wanted, text))
        if _joins(chunks, len(wanted)):
            return rank
    return None


def document_of(passage: Passage) -> str:
    """The passage's document, or "" where nothing says which it is."""
    return passage.doc_id or passage.id.rpartition("#")[0]


def passage_name(passage: Passage) -> str:
    return passage.id or passage.doc_id or f'"{one_line(passage.text, 30)}"'


def _spans_held(quote: str, text: str) -> list[tuple[int, int]]:
    """The parts of the quote that a chunk holds if its edges cut the quote."""
    spans = [(0, _overlap(text, quote)), (len(quote) - _overlap(quote, text), len(quote))]
    start = quote.find(text)
    while start >= 0:
        spans.append((start, start + len(text)))
        start = quote.find(text, start + 1)
    return spans


def _overlap(left: str, right: str) -> int:
    """The length of the longest end of `left` with which `right` begins."""
    start = left.find(right[0], max(0, len(left) - len(right)))
    while start >= 0 and not right.startswith(left[start:]):
        start = left.find(right[0], start + 1)
    return len(left) - start if start >= 0 else 0


def _joins(chunks: list[list[tuple[int, int]]], length: int) -> bool:
    """Whether one chunk opens the quote and others finish it. No chunk can hold both its ends."""
    for opening in chunks:
        if opened := max(end for start, end in opening if start == 0):
            rest = [span for chunk in chunks if chunk is not opening for span in chunk if span[0]]
            if _covers([(0, opened), *rest], length):
                return True
    return False


def _covers(spans: list[tuple[int, int]], length: int) -> bool:
    reached = 0
    for start, end in sorted(spans):
        if start <= reached:
            reached = max(reached, end)
    return reached >= length


class CorpusIndex:
    """Tells which evidence is not in a corpus, given its documents and any chunks of them."""

    def __init__(self, passages: Iterable[Passage]) -> None:
        self._passages = list(passages)

    def has_id(self, evidence_id: str) -> bool:
        document = evidence_id.rpartition("#")[0]
        # Of a document that came without its chunks, any chunk may exist.
        return evidence_id in self._ids or (document in self._ids and document not in self._chunked)

    def has_quote(self, quote: str) -> bool:
        return squash(quote) in self._text or quote_rank(quote, self._passages) is not None

    def missing(self, case: Case, mode: EvidenceMode = "quotes") -> list[str]:
        """The evidence that the case is scored by and that the corpus lacks."""
        present = self.has_quote if scored_by_quotes(case, mode) else self.has_id
        return [piece for piece in evidence_of(case, mode) if not present(piece)]

    @cached_property
    def _chunked(self) -> set[str]:
        return {passage.id.rpartition("#")[0] for passage in self._passages}

    @cached_property
    def _ids(self) -> set[str | None]:
        return {
            name
            for passage in self._passages
            for name in (passage.id, passage.doc_id, passage.id.partition("#")[0])
        } | self._chunked - {""}

    @cached_property
    def _text(self) -> str:
        return "\n".join(squash(passage.text) for passage in self._passages)
