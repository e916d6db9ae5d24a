"""Find the stretches of a text that are copied from some documents."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from pytest_rageval.model import Passage
from pytest_rageval.text.normalize import fold
from pytest_rageval.text.patterns import pattern
from pytest_rageval.text.sentences import split_sentences
from pytest_rageval.text.tokens import CJK, is_cjk

# Lengths count a word as 2 and a CJK character as 1. A whole sentence is a quote from the first
# length on, and any run of words from the second.
_SENTENCE, _RUN = 10, 20
_WORD = pattern(rf"[{CJK}]|[^\W_{CJK}]+")

Words = tuple[str, ...]


class QuoteIndex:
    """Documents, searched without regard to case, spacing, punctuation and markup."""

    def __init__(self, documents: Sequence[Passage]) -> None:
        self.documents = documents

    def quoted_in(self, text: str) -> Iterator[tuple[str, Words, int]]:
        """Yield each sentence of the text that quotes, with the words and a document's index."""
        for sentence in split_sentences(text):
            words = words_in(sentence)
            for start in range(len(words)):
                for end, length in _ends(words, start):
                    if length >= _SENTENCE:
                        for index in self._index.get(hash(words[start:end]), ()):
                            yield sentence, words[start:end], index

    def holding(self, words: Words) -> Iterator[Passage]:
        wanted = _joined(words)
        return (
            doc for doc, text in zip(self.documents, self._texts, strict=True) if wanted in text
        )

    @cached_property
    def _texts(self) -> list[str]:
        return [_joined(words_in(document.text)) for document in self.documents]

    @cached_property
    def _index(self) -> dict[int, tuple[int, ...]]:
        index: dict[int, tuple[int, ...]] = {}
        for position, document in enumerate(self.documents):
            for key in set(map(hash, _quotable(document.text))):
                index[key] = (*index.get(key, ()), position)
        return index


def words_in(text: str) -> Words:
    return tuple(_WORD.findall(fold(text)))


def _quotable(text: str) -> Iterator[Words]:
    for words in map(words_in, split_sentences(text)):
        for start in range(len(words)):
            *_, (end, length) = _ends(words, start)
            if length >= _RUN or (start == 0 and length >= _SENTENCE):
                yield words[start:end]


def _ends(words: Words, start: int) -> Iterator[tuple[int, int]]:
    """Yield the end and the length of each run from `start`, up to the first that is a quote."""
    length = 0
    for end in range(start + 1, len(words) + 1):
        length += 1 if is_cjk(words[end - 1]) else 2
        yield end, length
        if length >= _RUN:
            return


def _joined(words: Words) -> str:
    return f" {' '.join(words)} "
