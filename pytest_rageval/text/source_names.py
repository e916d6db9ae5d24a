"""Read a source's number, pages, file, address or quote, so that its spellings compare equal."""

import re
from urllib.parse import unquote

from pytest_rageval.text.normalize import fold
from pytest_rageval.text.patterns import pattern
from pytest_rageval.text.sources import EXTENSION, KIND

_NUMBER = pattern(
    rf"\[?(?:(?P<from_0>(?-i:ID): ?|document_index=)|{KIND}[ _:：#.-]{{0,2}}|(?-i:[SDR#]))?"
    r"(?P<n>\d{1,9})\]?",
    re.IGNORECASE,
)
_RANGE = r"(\d{1,5})(?: ?[–-] ?(\d{1,5}))?"
_PAGES = pattern(
    rf"\b(?:pages|pp\.?)[ :=]{{0,2}}{_RANGE}(?:(?:, ?| and ){_RANGE})*"
    rf"|(?:#page=|\b(?:page|p\.?)[ :=]{{0,2}}|第 ?){_RANGE}(?: ?页)?",
    re.IGNORECASE,
)
# A quote may leave words out, and join sentences that stand apart.
_BETWEEN_QUOTED = pattern(r"\.{3}|…|\[[^\[\]]*\]|[.!?](?=\s)|[。！？\n]")
_NOT_WORDING = pattern(r"</?\w+>|(?!(?<=\d)\.\d)[\W_]")
# Chinese leaves no space after an address.
_RUN_ON = pattern(r"(?<=[a-zA-Z\d])[\u3400-\u9fff].*")


def number_in(name: str) -> int | None:
    """Return the number of a name such as "2", "doc2" or "Passage 2"."""
    found = _NUMBER.fullmatch(name)
    return int(found["n"]) if found else None


def pages_in(name: str) -> frozenset[int]:
    written = (each for pages in _PAGES.finditer(name) for each in re.findall(_RANGE, pages[0]))
    ranges = (range(int(a), int(b or a) + 1) for a, b in written)
    return frozenset(page for pages in ranges for page in pages)


def spelled(name: str) -> str:
    """Return a name in which "doc-1", "doc_1" and "Doc 1" are the same."""
    return re.sub(r"(?<=[^\W\d])[ _-](?=\d)", "", fold(name))


def form_of(name: str) -> str:
    return re.sub(r"\d+", "0", spelled(name))


def quoted_parts(quote: str) -> list[str]:
    return list(filter(None, map(wording, _BETWEEN_QUOTED.split(quote))))


def address_forms(*urls: str) -> set[str]:
    return {_address(each) for url in urls for each in (url, _RUN_ON.sub("", url))}


def _address(url: str) -> str:
    """Return an address without what leaves the page the same."""
    url = re.sub(r"(?i)^(?:https?://)?(?:www\.)?|#(?![/!]).*|(?<=[?&])utm_\w+=[^&#]*&?", "", url)
    host, slash, path = unquote(url).rstrip("?&/").partition("/")
    return host.lower() + slash + path


def file_parts(name: str) -> tuple[list[str], set[str], set[str]]:
    """Return a name's path without punctuation, and its extension and "#" part if it has them."""
    name, _, part = fold(unquote(without_pages(name))).partition("#")
    extension = re.search(f"{EXTENSION}$", name)
    steps = re.split(r"[/\\]", name[: extension.start()] if extension else name)
    path = [re.sub(r"[\W_]", "", step) for step in steps]
    return path, {extension[0]} if extension else set(), {part} - {""}


def without_pages(name: str) -> str:
    return _PAGES.sub("", name)


def counts_from_0(name: str) -> bool:
    """Whether a number is written in the way of a system whose first passage is 0."""
    found = _NUMBER.fullmatch(name)
    return bool(found and found["from_0"])


def wording(text: str) -> str:
    """Return a text without its case, spaces, punctuation and tags."""
    return _NOT_WORDING.sub("", fold(text))
