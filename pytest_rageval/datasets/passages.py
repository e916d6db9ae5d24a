"""Read ranked passages in any of the shapes that systems and logs give them."""

import re
from collections.abc import Mapping, MappingView, Sequence, Set
from math import isfinite
from numbers import Real
from typing import Any

from pytest_rageval.datasets import cells
from pytest_rageval.datasets.cells import Cell, is_clean_id
from pytest_rageval.datasets.known_layouts.tools import deepeval_source
from pytest_rageval.datasets.values import (
    BadValue,
    as_id,
    as_mapping,
    as_number,
    as_text,
    described,
    is_blank,
    literal,
)
from pytest_rageval.model import Case, Passage
from pytest_rageval.text.patterns import pattern

# In order of preference. The later ones are LangChain's, LlamaIndex's and the search engines'.
_ID = ("id", "chunk_id", "passage_id", "node_id", "id_", "_id", "chunkId")
TEXT_KEYS = (
    *("text", "page_content", "pageContent", "content"),
    *("chunk", "passage", "snippet", "body", "contents"),
)
_DOC_ID = ("doc_id", "document_id", "docId", "documentId", "ref_doc_id", "source")
_SCORE = ("score", "_score", "relevance_score", "similarity")
_META = ("meta", "metadata", "payload", "_source")
PASSAGE_KEYS = frozenset(_ID + TEXT_KEYS + _DOC_ID + _SCORE + _META)
_NOT_META = PASSAGE_KEYS - {"source"} | {"embedding", "vector"}

_UUID = pattern(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_PLAIN_IDS = pattern(r"[\w/#:-]+", re.ASCII)
_JOINED_IDS = pattern(r"[\w/#:.-]+([,;|] ?[a-zA-Z_/#:.-]*\d[\w/#:.-]*)+", re.ASCII)
_TOKEN = pattern(r"[^\s\u0e00-\u0eff\u3000-\u9fff\uff00-\uffef]{1,500}")
_FILE_OR_CHUNK = pattern(r"[^\n，。]{1,200}(#[\w=-]+|\.(pdf|md|txt|html?|docx?|xlsx?|pptx?))")
_PROSE = pattern(r"[.!?]['\")]?(\s*$)|[，。！？；\n]|(\S+\s+){12}|[\u3400-\u9fff]{30}")
_SET_ITERATOR = type(iter(set[str]()))


class Undecided(Passage):
    """A bare string that could be a text or an id, until `settled` decides by the case."""

    __slots__ = ()


def is_unordered(value: Any) -> bool:
    """Whether its order follows the hash seed, as a set's does, also once printed into a cell."""
    if isinstance(value, str):
        return value.startswith("{") and isinstance(literal(value), list)
    # A dict's keys and an ordered set are sets too, but they keep their order.
    return isinstance(value, Set | _SET_ITERATOR) and not isinstance(value, MappingView | Sequence)


def ranked(value: Any) -> Any:
    if type(value) is not list and is_unordered(value):
        raise BadValue("a set has no ranking", "Give a list, with the best passage first.")
    return value


def passages(value: Any, cell: Cell) -> list[Passage]:
    found = _passages(ranked(value), cell)
    shared = cell.strings.setdefault
    for p in found:
        p.id = shared(p.id, p.id)
        if p.text:
            if p.text.startswith("deepeval_"):
                p.doc_id, p.text = deepeval_source(p.text)
            p.text = shared(p.text, p.text)
        if p.doc_id:
            p.doc_id = shared(p.doc_id, p.doc_id)
    return found


def _passages(value: Any, cell: Cell) -> list[Passage]:
    found = cells.items(value, cell)
    if not found:
        return []
    if type(found[0]) is dict:
        return _all_clean(found) or [_passage(item) for item in found]
    if isinstance(found[0], list | tuple):
        return _from_pairs(found, cell)
    try:
        joined = "/".join(found)
    except TypeError:
        return [_passage(item) for item in found]
    if not cell.holds_text and _PLAIN_IDS.fullmatch(joined) and all(found):
        return list(map(Passage, map(str, found)))
    if isinstance(value, str) and len(found) == 1 and _JOINED_IDS.fullmatch(joined):
        cell.warnings.append((f"{described(value)} is read as one passage", cells.AS_LIST))
    return _from_strings(list(map(str, found)), holds_text=cell.holds_text)


def _all_clean(found: list[Any]) -> list[Passage] | None:
    """Build passages that have our own keys and need no conversion, or return None.

    Most do, and this is twenty times as fast as `_from_mapping`, and as fast as pydantic.
    """
    try:
        built = [Passage(**item) for item in found]
    except TypeError:
        return None
    for p in built:
        name, score = p.id, p.score
        if not (
            type(name) is str
            and type(p.text) is str
            and (name.isalnum() or ((name or p.text) and is_clean_id(name)))
            and (score is None or (type(score) is float and isfinite(score)))
            and (p.doc_id is None or (type(p.doc_id) is str and is_clean_id(p.doc_id)))
            and (p.meta is None or type(p.meta) is dict)
        ):
            return None
    return built


def _from_pairs(pairs: list[Any], cell: Cell) -> list[Passage]:
    """Read (passage, score) pairs, as vector stores give them."""
    for pair in pairs:
        is_pair = isinstance(pair, list | tuple) and len(pair) == 2
        if not is_pair or isinstance(pair[0], list | tuple) or not isinstance(pair[1], Real):
            raise BadValue("a list inside the list of passages", "Give one flat, ranked list.")
    found = _passages([item for item, _ in pairs], cell)
    for passage, (_, score) in zip(found, pairs, strict=True):
        passage.score = as_number(score)
    return found


def _from_strings(strings: list[str], *, holds_text: bool = False) -> list[Passage]:
    """Read bare strings as all ids or as all texts, or leave that undecided."""
    if all(map(_looks_like_id, strings)):
        if not holds_text:
            return [Passage(item if is_clean_id(item) else as_id(item)) for item in strings]
    elif holds_text or any(len(item) > 200 or _PROSE.search(item) for item in strings):
        return [Passage("", item) for item in strings]
    return [Undecided("", item) for item in strings]


def _looks_like_id(text: str) -> bool:
    if _TOKEN.fullmatch(text):
        return text[-1] not in ".!?"
    return text.count(" ") < 8 and _FILE_OR_CHUNK.fullmatch(text) is not None


def is_undecided(found: list[Passage]) -> bool:
    return bool(found) and type(found[0]) is Undecided


def settled(found: list[Passage], case: Case | None) -> list[Passage]:
    if not is_undecided(found):
        return found
    ids = {*case.expected_evidence_ids, *case.forbidden_evidence_ids} if case else set()
    by_id_alone = case is not None and ids and not case.expected_quotes
    if by_id_alone or any(passage.text.strip() in ids for passage in found):
        return [Passage(p.text.strip(), "", p.doc_id, p.score) for p in found]
    return [Passage("", p.text, p.doc_id, p.score) for p in found]


def _passage(item: Any) -> Passage:
    if isinstance(item, Passage):
        own = {name: getattr(item, name) for name in Passage.__slots__}
        return (_all_clean([own]) or [_from_mapping(own)])[0]
    if isinstance(item, str):
        return Passage(as_id(item)) if _looks_like_id(item) else Passage("", item)
    if isinstance(item, Mapping):
        return _from_mapping(item)
    if is_blank(item):
        raise BadValue("a passage is empty", "Give each one an id or a text.")
    if hasattr(item, "__index__") or isinstance(item, float) or hasattr(item, "urn"):
        return Passage(as_id(item))  # a number or a UUID
    return _from_object(item)


def _from_object(item: Any) -> Passage:
    """Read a LangChain Document, a LlamaIndex node or a search client's hit."""
    node = getattr(item, "node", item)
    found = {name: getattr(node, name, None) for name in PASSAGE_KEYS}
    found = {name: value for name, value in found.items() if not callable(value)}
    if callable(content := getattr(node, "get_content", None)):
        found["text"] = content()
    found["score"] = getattr(item, "score", None)
    if not any(value is not None for value in found.values()):
        fix = 'Give a mapping such as {"id": ..., "text": ...}.'
        raise BadValue(f"a {type(item).__name__} is not a passage", fix)
    return _from_mapping(found)


def _from_mapping(item: Mapping[str, Any]) -> Passage:
    item = _unwrapped(item)
    meta = as_mapping(_first(item, _META))
    # Other libraries keep some of these in the metadata. In our own `meta` they mean nothing.
    theirs = {} if item.get("meta") else meta
    text = as_text(_first(item, TEXT_KEYS) or _first(theirs, TEXT_KEYS[:4]))
    # Stores invent ids of their own, and the one that the team chose is then in the metadata.
    name, chosen = as_id(_first(item, _ID)), _scalar(theirs, _ID[:3])
    if chosen and (not name or _UUID.fullmatch(name)):
        name = chosen
    document = _scalar(item, _DOC_ID[:4]) or _scalar(theirs, _DOC_ID[:2])
    document = document or _scalar(item, _DOC_ID) or _scalar(theirs, ("source", "file_name"))
    if not (name or text or document):
        keys = ", ".join(str(key) for key, value in item.items() if value) or "none"
        fix = "Name them `id` and `text`."
        raise BadValue(f"a passage has neither an id nor a text (its keys: {keys})", fix)
    meta = {k: v for k, v in item.items() if k not in _NOT_META and v is not None} | meta
    return Passage(name, text, document or None, as_number(_first(item, _SCORE)), meta or None)


def _unwrapped(item: Mapping[str, Any]) -> Mapping[str, Any]:
    for key in ("node", "document"):
        if isinstance(inner := item.get(key), Mapping):
            item = {name: value for name, value in item.items() if name != key} | dict(inner)
    if isinstance(content := item.get("content"), Mapping) and "text" in content:
        # Bedrock's, whose location holds one address under the name of its kind of store.
        stores = as_mapping(item.get("location")).values()
        addresses = (a for store in stores if isinstance(store, Mapping) for a in store.values())
        item = {"source": next(addresses, item.get("name")), **item, "content": content["text"]}
    if "id_" in item and isinstance(related := item.get("relationships"), Mapping):
        # A LlamaIndex node as JSON. Its relation "1" is its document.
        source = related["1"].get("node_id") if isinstance(related.get("1"), Mapping) else None
        item = {key: item[key] for key in item.keys() & PASSAGE_KEYS} | {"ref_doc_id": source}
    return item


def _first(item: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if not is_blank(item.get(key))), None)


def _scalar(item: Mapping[str, Any], keys: tuple[str, ...]) -> str:
    value = _first(item, keys)
    return "" if isinstance(value, Mapping | list | bool) else as_id(value)
