"""Find the retrieved passages that a citation's name, number or quote stands for."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_rageval.metrics.scoring import CitationNumbers
from pytest_rageval.model import Passage
from pytest_rageval.text.normalize import fold, one_line
from pytest_rageval.text.patterns import pattern
from pytest_rageval.text.references import ADDRESS, ANY_ADDRESS
from pytest_rageval.text.source_names import (
    address_forms,
    counts_from_0,
    file_parts,
    form_of,
    number_in,
    pages_in,
    quoted_parts,
    spelled,
    without_pages,
    wording,
)
from pytest_rageval.text.sources import EXTENSION, KIND, PAGE

# Indexes into `Sources.all`.
Found = tuple[int, ...]

# Keys of a passage's metadata, in lower case and without underscores.
_NAME_KEY = pattern(
    r"(?:source|doc|document|file|page)?(?:id|name|title|path|ur[il]|link)"
    r"|source(?:file|page)?|file|href|docnmkwd|documentkeyword"
)
_PAGE_KEY = pattern(r"pages?(?:label|numbers?|num|no)?|.*documentpagenumber")
_OPENING = pattern(rf"{KIND} ?\d{{1,3}}(?=\s|$)", re.IGNORECASE)
# Labels with which a prompt's template opens each passage. They may be all the names there are.
_LABELS = [
    pattern(rf"^[ \t]*{label}", re.IGNORECASE | re.MULTILINE)
    for label in (
        rf"[\[【](\d{{1,3}}|{KIND} ?:?\d{{1,3}}|[\w#.=/-]+)[\]】](?!\():?",
        rf"({KIND} ?\d{{1,3}})[:：]",
        rf"\[?([^\s:：\[][^\n:：]{{0,150}}?{EXTENSION}|https?://\S+?)(?:\]:?|:(?=\s)|：)",
    )
]
_LINK = pattern(r"\[([^\[\]]*)\]\(([^()\s]+)[^()]*\)")
_BETWEEN_PIECES = pattern(r"\s[-–—|]\s|[,:;]\s|:(?=\d+$)|[，：；《》“”\"()（）*\[\]]")
_FILE = pattern(EXTENSION, re.IGNORECASE)
_SHORTEST_QUOTE = 12


@dataclass(frozen=True)
class Source:
    """What can be cited: a passage, or one of several that were joined into one text."""

    passage: int
    text: str
    id: str = ""
    # The label that opens its text, if that is a number.
    number: int | None = None
    # Its document's file names, titles and addresses.
    documents: tuple[str, ...] = ()
    pages: frozenset[int] = frozenset()

    @property
    def names(self) -> tuple[str, ...]:
        return (self.id, *self.documents) if self.id else self.documents

    @cached_property
    def addresses(self) -> set[str]:
        return address_forms(*self.names)

    @cached_property
    def links(self) -> set[str]:
        """The addresses that its text gives."""
        return address_forms(*ANY_ADDRESS.findall(self.text))

    @cached_property
    def files(self) -> list[tuple[list[str], set[str], set[str]]]:
        heading = re.match(r"\s*#*([^\n]{1,100})\n", self.text)
        return [file_parts(each) for each in (*self.names, *(heading.groups() if heading else ()))]

    @cached_property
    def folded(self) -> str:
        return fold(self.text)

    @cached_property
    def wording(self) -> str:
        return wording(self.text)


class Sources:
    def __init__(self, passages: Sequence[Passage], numbers: CitationNumbers) -> None:
        self.all = [source for n, each in enumerate(passages) for source in _sources(n, each)]
        self.numbers = numbers
        self._is_one_text = len(passages) == 1

    @cached_property
    def have_addresses(self) -> bool:
        return any(ADDRESS.match(name) for source in self.all for name in source.names)

    @cached_property
    def have_files(self) -> bool:
        names = (name for source in self.all for name in source.names)
        return any(_FILE.search(name) and not ADDRESS.match(name) for name in names)

    @cached_property
    def have_documents(self) -> bool:
        """Whether any passage has a name that a list of sources could show."""
        return self.have_addresses or self.have_files or any(each.documents for each in self.all)

    def position(self, index: int) -> int:
        """Return a source's place, from 0. Parts count only if one text is all there is."""
        return index if self._is_one_text else self.all[index].passage

    def shown(self, index: int) -> str:
        """Return a source as a message names it."""
        name, passage = next(iter(self.all[index].names), ""), f"passage {self.position(index) + 1}"
        return f"{passage} ({one_line(name, 80)})" if name else passage

    def with_id(self, name: str) -> Found:
        return self._where(lambda source: fold(source.id) == fold(name))

    def named(self, name: str) -> Found:
        if (number := number_in(name)) is not None:
            return self._numbered(name, number)
        if found := self.with_id(name):
            return found
        if address := ADDRESS.search(name):
            wanted = address_forms(address[0])
            found = self._where(lambda source: wanted & source.addresses)
        else:
            found = self._in_document(without_pages(name))
        pages = pages_in(name)
        return tuple(n for n in found if _agree(pages, self.all[n].pages))

    def mentioning(self, name: str) -> Found:
        """Find the passages in whose text an address or a name stands."""
        if address := ADDRESS.search(name):
            wanted = address_forms(address[0])
            return self._where(lambda source: wanted & source.links)
        name = fold(name).removeprefix("mailto:").removeprefix("tel:")
        if number_in(name) is not None or re.fullmatch(KIND, name):
            return ()
        whole = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])", re.ASCII)
        return self._where(lambda source: name in source.folded and whole.search(source.folded))

    def holding(self, quote: str) -> Found:
        """Find the passages that have a quote's words, whatever its punctuation and markup."""
        parts = quoted_parts(quote)
        return self._where(lambda source: parts and all(part in source.wording for part in parts))

    def lack(self, quote: str, found: Found) -> bool:
        """Whether a quote is in none of these passages, and is no longer copy of one either."""
        said = "".join(quoted_parts(quote))
        if len(said.encode()) < _SHORTEST_QUOTE or set(found) & set(self.holding(quote)):
            return False
        return not any(
            2 * sum(len(part) for part in quoted_parts(source.text) if part in said)
            >= len(source.wording)
            for source in (self.all[index] for index in found)
        )

    def is_ruled_out(self, name: str) -> bool:
        """Whether the passages have names of this very form, so that no other reading is tried."""
        if ADDRESS.match(name):
            return self.have_addresses
        return form_of(name) != "0" and form_of(name) in self._forms

    def would_have(self, name: str) -> bool:
        """Whether the name is a file's, and the passages say which files they are from."""
        return self.have_files and bool(_FILE.search(name)) and not ADDRESS.search(name)

    @cached_property
    def _forms(self) -> set[str]:
        return {form_of(name) for source in self.all for name in source.names}

    def _numbered(self, name: str, number: int) -> Found:
        # "[doc3]" is an id where passages have such ids.
        if self.is_ruled_out(name):
            return self._where(lambda source: spelled(name) in map(spelled, source.names))
        by_id = self._where(lambda source: number_in(source.id) == number)
        if self.numbers == "ids":
            return by_id or self._where(lambda source: source.number == number)
        labels = [source.number for source in self.all]
        if labels and None not in labels and len(set(labels)) == len(labels):
            return self._where(lambda source: source.number == number)
        position = number - (self.numbers == "from_1" and not counts_from_0(name))
        found = tuple(n for n in range(len(self.all)) if self.position(n) == position)
        return found or (by_id if position >= 0 else ())

    def _in_document(self, name: str) -> Found:
        if not re.search(r"\w", name):  # It was only a page.
            return self._where(lambda source: source.pages)
        links = [part for link in _LINK.findall(name) for part in reversed(link)]
        rest = re.sub(PAGE, ",", name, flags=re.IGNORECASE)
        if (number := rest.strip(" ,，")).isdecimal():  # as in "[1, p. 4]"
            return self.named(number)
        pieces = [piece.strip(" .,，。") for piece in (*links, *_BETWEEN_PIECES.split(rest))]
        # A title, a number or a quote can't make up for the wrong file.
        pieces = list(filter(self.would_have, pieces)) or pieces
        for piece in filter(None, (name.strip(" .,，。"), *pieces)):
            file = file_parts(piece)
            found = (
                self.with_id(piece)
                or tuple(n for n, source in enumerate(self.all) if _is_in(*file, source))
                or (self._opening(piece) if not self.would_have(name) else ())
                or (self.holding(piece) if _is_quoted(piece, name) else ())
            )
            if found:
                return found
        return ()

    def _opening(self, name: str) -> Found:
        opening = _OPENING.match(name)
        return self.named(opening[0]) if opening else ()

    def _where(self, matches: Callable[[Source], object]) -> Found:
        return tuple(index for index, source in enumerate(self.all) if matches(source))


def _sources(index: int, passage: Passage) -> Iterator[Source]:
    meta = {re.sub("[_ -]", "", fold(str(k))): v for k, v in (passage.meta or {}).items()}
    names = [passage.doc_id, *(value for key, value in meta.items() if _NAME_KEY.fullmatch(key))]
    documents = [name for name in names if isinstance(name, str) and name]
    pages = {
        page for key, value in meta.items() if _PAGE_KEY.fullmatch(key) for page in _ints(value)
    }
    for label, text in _sections(passage.text):
        number = number_in(label)
        own = (label, *documents) if label and number is None else tuple(documents)
        named = (page for name in (passage.id, *own) for page in pages_in(name))
        yield Source(index, text, passage.id, number, own, frozenset({*pages, *named}))


def _sections(text: str) -> list[tuple[str, str]]:
    """Split a text that opens with a label at each label of that form."""
    form = next((form for form in _LABELS if form.match(text.lstrip())), None)
    if form is None:
        return [("", text)]
    parts = form.split(text.lstrip())[1:]
    return [(label, body.strip()) for label, body in zip(parts[::2], parts[1::2], strict=True)]


def _ints(value: object) -> list[int]:
    numbers = [] if isinstance(value, Mapping) else re.findall(r"(?<![.\d])\d{1,5}", str(value))
    return list(map(int, numbers))


def _is_in(path: list[str], extension: set[str], part: set[str], source: Source) -> bool:
    """Whether a file is the source's document, and no other part of it."""
    same = [
        kind
        for other, kind, _ in source.files
        if path[-1] and path[-len(other) :] == other[-len(path) :]
    ]
    parts = {each for *_, parts in source.files for each in parts}
    return bool(same) and _agree(extension, set().union(*same)) and _agree(part, parts)


def _agree(cited: frozenset[int] | set[str], known: frozenset[int] | set[str]) -> bool:
    """What either side leaves unsaid can't disagree."""
    return not cited or not known or not cited.isdisjoint(known)


def _is_quoted(piece: str, name: str) -> bool:
    return len(piece) >= _SHORTEST_QUOTE and (f'"{piece}' in name or f"“{piece}" in name)
