"""Find the retrieved passages that a citation's name, number or quote stands for."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from pytest_rageval.metrics.scoring import CitationNumbers
from pytest_rageval.model import Passage
from pytest_rageval.text.normalize import fold, one_line, squash
from pytest_rageval.text.patterns import pattern
from pytest_rageval.text.references import ADDRESS, ANY_ADDRESS
from pytest_rageval.text.sources import EXTENSION, KIND, PAGE

# Indexes into `Sources.all`.
Found = tuple[int, ...]

# Keys of a passage's metadata, in lower case and without underscores.
_NAME_KEY = pattern(
    r"(?:source|doc|document|file|page)?(?:id|name|title|path|ur[il]|link)"
    r"|source(?:file|page)?|file|href|docnmkwd|documentkeyword"
)
_PAGE_KEY = pattern(r"pages?(?:label|numbers?|num|no)?|.*documentpagenumber")
_NUMBER = pattern(
    rf"\[?(?:(?P<from_0>(?-i:ID): ?|document_index=)|{KIND}[ _:：#.-]{{0,2}})?(?P<n>\d{{1,9}})\]?",
    re.IGNORECASE,
)
_OPENING = pattern(rf"{KIND} ?\d{{1,3}}(?=\s|$)", re.IGNORECASE)
_PAGES = pattern(
    r"(?:#page=|\b(?:pages?|pp?\.?)[ :=]{0,2}|第 ?)(\d{1,5})(?: ?[–-] ?(\d{1,5}))?(?: ?页)?",
    re.IGNORECASE,
)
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
_BETWEEN_PIECES = pattern(r"\s[-–—|]\s|[,:;]\s|[，：；《》“”\"()（）*\[\]]")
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


class Sources:
    def __init__(self, passages: Sequence[Passage], numbers: CitationNumbers) -> None:
        self.all = [source for n, each in enumerate(passages) for source in _sources(n, each)]
        self.numbers = numbers

    @cached_property
    def have_addresses(self) -> bool:
        return any(ADDRESS.match(name) for source in self.all for name in source.names)

    @cached_property
    def have_documents(self) -> bool:
        """Whether any passage has a name that a list of sources could show."""
        files = (re.search(EXTENSION, source.id) or source.documents for source in self.all)
        return self.have_addresses or any(files)

    def shown(self, index: int) -> str:
        """Return a source as a message names it."""
        name = next(iter(self.all[index].names), "")
        return f"passage {index + 1} ({one_line(name, 80)})" if name else f"passage {index + 1}"

    def with_id(self, name: str) -> Found:
        return self._where(lambda source: fold(source.id) == fold(name))

    def named(self, name: str) -> Found:
        if (number := number_in(name)) is not None:
            return self._numbered(name, number)
        if found := self.with_id(name):
            return found
        if address := ADDRESS.search(name):
            wanted = _address(address[0])
            found = self._where(lambda source: wanted in map(_address, source.names))
        else:
            found = self._in_document(_PAGES.sub("", name))
        pages = pages_in(name)
        return tuple(n for n in found if _agree(pages, self.all[n].pages))

    def mentioning(self, name: str) -> Found:
        """Find the passages in whose text an address or a name stands."""
        if address := ADDRESS.search(name):
            wanted = _address(address[0])
            return self._where(lambda s: wanted in map(_address, ANY_ADDRESS.findall(s.text)))
        name = fold(name).removeprefix("mailto:").removeprefix("tel:")
        if number_in(name) is not None or re.fullmatch(KIND, name):
            return ()
        whole = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])", re.ASCII)
        return self._where(lambda source: whole.search(fold(source.text)))

    def holding(self, quote: str) -> Found:
        parts = [part for part in map(squash, re.split(r"\.{3}|…", quote)) if part]
        return self._where(lambda s: parts and all(part in squash(s.text) for part in parts))

    def is_ruled_out(self, name: str) -> bool:
        """Whether the passages have names of this very form, so that no other reading is tried."""
        if ADDRESS.match(name):
            return self.have_addresses
        form = re.sub(r"\d+", "0", fold(name))
        forms = (re.sub(r"\d+", "0", fold(each)) for source in self.all for each in source.names)
        return form != "0" and form in forms

    def _numbered(self, name: str, number: int) -> Found:
        # "[doc3]" is an id where passages have such ids.
        if self.is_ruled_out(name):
            return self._where(lambda source: fold(name) in map(fold, source.names))
        by_id = self.with_id(str(number))
        if self.numbers == "ids":
            return by_id or self._where(lambda source: source.number == number)
        labels = [source.number for source in self.all]
        if labels and None not in labels and len(set(labels)) == len(labels):
            return self._where(lambda source: source.number == number)
        written = _NUMBER.fullmatch(name)
        position = number - (self.numbers == "from_1" and not (written and written["from_0"]))
        return (position,) if 0 <= position < len(self.all) else by_id

    def _in_document(self, name: str) -> Found:
        if not re.search(r"\w", name):  # It was only a page.
            return self._where(lambda source: source.pages)
        links = [part for link in _LINK.findall(name) for part in reversed(link)]
        pieces = [name, *links, *_BETWEEN_PIECES.split(re.sub(PAGE, ",", name, flags=re.I))]
        for piece in filter(None, (piece.strip(" .,，。") for piece in pieces)):
            found = (
                self.with_id(piece)
                or tuple(n for n, source in enumerate(self.all) if _is_in(piece, source))
                or (self.named(opening[0]) if (opening := _OPENING.match(piece)) else ())
                or (self.holding(piece) if _is_quoted(piece, name) else ())
            )
            if found:
                return found
        return ()

    def _where(self, matches: Callable[[Source], object]) -> Found:
        return tuple(index for index, source in enumerate(self.all) if matches(source))


def number_in(name: str) -> int | None:
    """Return the number of a name such as "2", "doc2" or "Passage 2"."""
    found = _NUMBER.fullmatch(name)
    return int(found["n"]) if found else None


def pages_in(name: str) -> frozenset[int]:
    ranges = (range(int(a), int(b or a) + 1) for a, b in _PAGES.findall(name))
    return frozenset(page for pages in ranges for page in pages)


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


def _address(url: str) -> str:
    """Return an address without what leaves the page the same."""
    url = re.sub(r"(?i)^(?:https?://)?(?:www\.)?|#(?![/!]).*|(?<=[?&])utm_\w+=[^&#]*&?", "", url)
    host, slash, path = unquote(url).rstrip("?&/").partition("/")
    return host.lower() + slash + path


def _is_in(name: str, source: Source) -> bool:
    """Whether the name is that of the source's document, and of no other part of it."""
    heading = re.match(r"\s*#*([^\n]{1,100})\n", source.text)
    path, extension, part = _file(name)
    files = [_file(each) for each in (*source.names, *(heading.groups() if heading else ()))]
    return _agree(part, {each for *_, parts in files for each in parts}) and any(
        path[-1] and path[-len(other) :] == other[-len(path) :] and _agree(extension, kind)
        for other, kind, _ in files
    )


def _file(name: str) -> tuple[list[str], set[str], set[str]]:
    """Return a name's path without punctuation, and its extension and "#" part if it has them."""
    name, _, part = fold(unquote(_PAGES.sub("", name))).partition("#")
    extension = re.search(f"{EXTENSION}$", name)
    steps = re.split(r"[/\\]", name[: extension.start()] if extension else name)
    path = [re.sub(r"[\W_]", "", step) for step in steps]
    return path, {extension[0]} if extension else set(), {part} - {""}


def _agree(cited: frozenset[int] | set[str], known: frozenset[int] | set[str]) -> bool:
    """What either side leaves unsaid can't disagree."""
    return not cited or not known or not cited.isdisjoint(known)


def _is_quoted(piece: str, name: str) -> bool:
    return len(piece) >= _SHORTEST_QUOTE and (f'"{piece}' in name or f"“{piece}" in name)
