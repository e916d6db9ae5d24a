"""Whether a user's rights cover a passage, by what it and the corpus say about it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple

from pytest_rageval.metrics.copied_text import QuoteIndex, words_in
from pytest_rageval.metrics.evidence import document_of
from pytest_rageval.metrics.filters import matches
from pytest_rageval.model import Case, Passage
from pytest_rageval.text.counting import listed

Rights = Mapping[str, Any]

# The keys of `rights` that are about a passage's name rather than its `meta`. They take patterns.
_NAMES: dict[str, Callable[[Passage], str]] = {
    "id": lambda passage: passage.id,
    "doc_id": lambda passage: document_of(passage) or passage.id,
}
_ANYTHING = "*"


class Corpus(NamedTuple):
    quotes: QuoteIndex
    by_id: dict[str, Passage]
    # The keys that rights can name.
    keys: set[str]


def corpus_of(case: Case) -> Corpus:
    return _indexed(case.documents)


def outside_rights(case: Case, passage: Passage) -> str:
    """Say why the case's rights don't cover a passage, or return ""."""
    if not (rights := case.user_rights):
        return ""
    corpus, meta = corpus_of(case), passage.meta or {}
    # What the passage says of itself holds even where the corpus is more lenient.
    if why := _why_outside(
        passage, {key: rights[key] for key in rights if key in meta and key not in _NAMES}
    ):
        return why
    if source := document_named(corpus, passage):
        return _why_outside(_as_part_of(source, passage), rights)
    if not (why := _why_outside(passage, rights)) or not corpus.by_id:
        return why
    holders = corpus.quotes.holding(words) if (words := words_in(passage.text)) else ()
    reasons = [_why_outside(_as_part_of(each, passage), rights) for each in holders]
    return min(reasons) if reasons else f"{why}, and the corpus doesn't hold it"


def document_named(corpus: Corpus, passage: Passage) -> Passage | None:
    """Find a passage's document by its id, or by its file's path, of which the id is the end."""
    for name in filter(None, (passage.id, document_of(passage))):
        folders = re.sub(r"\.\w{2,8}$", "", name.replace("\\", "/")).split("/")
        for known in (name, *("/".join(folders[n:]) for n in range(len(folders)))):
            # Without its extension, "hr/pay" is another id than "pay", and no path to it.
            if known in corpus.by_id and (known == name or "/".join(folders) != name):
                return corpus.by_id[known]
    return None


def _as_part_of(document: Passage, passage: Passage) -> Passage:
    meta = (passage.meta or {}) | (document.meta or {})
    doc_id = document_of(document) or document.id
    return replace(passage, id=passage.id or document.id, doc_id=doc_id, meta=meta)


def _why_outside(passage: Passage, rights: Rights) -> str:
    """A passage that lacks one of the keys is covered only if null is among that key's values."""
    meta = passage.meta or {}
    for key, given in rights.items():
        allowed = list(given) if isinstance(given, list | tuple | set) else [given]
        if _ANYTHING in allowed:
            continue
        if name := _NAMES[key](passage) if key in _NAMES else "":
            if not any(fnmatchcase(name, str(pattern)) for pattern in allowed):
                return f"its {key} is {name}"
        elif key in _NAMES or key not in meta:
            if None not in allowed:
                return f"it has no {key!r}"
        elif not matches(meta, {key: allowed}):
            value = meta[key] if isinstance(meta[key], list) else [meta[key]]
            return f"its {key} is {listed(list(map(str, value))) or 'nobody'}"
    return ""


@lru_cache(maxsize=2)
def _indexed(read: Callable[[], Sequence[Passage]] | None) -> Corpus:
    documents = read() if read else []
    keys = {key for document in documents for key in document.meta or ()} | _NAMES.keys()
    return Corpus(QuoteIndex(documents), {document.id: document for document in documents}, keys)
