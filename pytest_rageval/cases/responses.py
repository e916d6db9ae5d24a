"""Each field of a response, from a trace or from what a system returned."""

import re
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

from pytest_rageval.cases import cells
from pytest_rageval.cases.cells import Cell, Parser, is_clean_id
from pytest_rageval.files.jsondata import dumps
from pytest_rageval.files.values import (
    BadValue,
    as_flag,
    as_id,
    as_mapping,
    as_number,
    as_text,
    as_time,
    is_blank,
    is_nothing,
)
from pytest_rageval.model import Case, Passage, Response
from pytest_rageval.text.counting import plural

# In order of preference. The later ones are LangChain's, LlamaIndex's and the search engines'.
_ID = ("id", "chunk_id", "passage_id", "node_id", "id_", "_id", "chunkId")
_TEXT = ("text", "page_content", "pageContent", "content", "chunk", "passage", "snippet", "body")
_DOC_ID = ("doc_id", "document_id", "docId", "documentId", "ref_doc_id", "source")
_SCORE = ("score", "_score", "relevance_score", "similarity")
_META = ("meta", "metadata", "payload", "_source")
_KNOWN = frozenset(_ID + _TEXT + _DOC_ID + _SCORE + _META)
_NOT_META = _KNOWN | {"node", "document", "embedding", "vector"}
_OWN = frozenset(("id", "text", "doc_id", "score", "meta"))

_TOKEN = re.compile(r"[^\s\u0e00-\u0eff\u3000-\u9fff\uff00-\uffef]{1,500}")
_FILE_OR_CHUNK = re.compile(r"[^\n，。]{1,200}(#[\w=-]+|\.(pdf|md|txt|html?|docx?|xlsx?|pptx?))")
_PROSE = re.compile(r"[.!?]['\")]?(\s*$)|[，。！？；\n]|(\S+\s+){12}|[\u3400-\u9fff]{30}")


class Undecided(Passage):
    """A bare string, held as the text, that may as well be an id. `settle` replaces it."""

    __slots__ = ()


def passages(value: Any, cell: Cell) -> list[Passage]:
    found = value if type(value) is list else cells.items(value, cell)
    if not found:
        return []
    if type(found[0]) is str and all(type(item) is str for item in found):
        return _from_strings(found, holds_text=cell.holds_text)
    if isinstance(found[0], list | tuple):
        return _from_pairs(found, cell)
    if all(isinstance(item, str) for item in found):  # numpy's strings
        return passages(list(map(str, found)), cell)
    return [_passage(item) for item in found]


def _from_pairs(pairs: list[Any], cell: Cell) -> list[Passage]:
    """(passage, score), as vector stores give them."""
    for pair in pairs:
        is_pair = isinstance(pair, list | tuple) and len(pair) == 2
        if not is_pair or isinstance(pair[0], list | tuple) or not isinstance(pair[1], Real):
            raise BadValue("a list inside the list of passages", "Give one flat, ranked list.")
    found = passages([item for item, _ in pairs], cell)
    for passage, (_, score) in zip(found, pairs, strict=True):
        passage.score = as_number(score)
    return found


def _from_strings(strings: list[str], *, holds_text: bool = False) -> list[Passage]:
    """A list is all ids or all texts."""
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


def settle(response: Response, case: Case | None) -> Response:
    """Decide by what the case expects whether phrases such as "Leave Policy" are ids or texts."""
    if not (is_undecided(response.contexts) or is_undecided(response.candidates)):
        return response
    contexts, candidates = _settled(response.contexts, case), _settled(response.candidates, case)
    return replace(response, contexts=contexts, candidates=candidates)


def is_undecided(found: list[Passage]) -> bool:
    return bool(found) and type(found[0]) is Undecided


def _settled(found: list[Passage], case: Case | None) -> list[Passage]:
    if not is_undecided(found):
        return found
    ids = {*case.expected_evidence_ids, *case.forbidden_evidence_ids} if case else set()
    by_id_alone = case is not None and ids and not case.expected_quotes
    if by_id_alone or any(passage.text.strip() in ids for passage in found):
        return [Passage(passage.text.strip(), score=passage.score) for passage in found]
    return [Passage("", passage.text, score=passage.score) for passage in found]


def _passage(item: Any) -> Passage:
    if type(item) is dict and item.keys() <= _OWN:
        name, text, score = item.get("id", ""), item.get("text", ""), item.get("score")
        document, meta = item.get("doc_id"), item.get("meta")
        if (
            type(name) is str
            and type(text) is str
            and (score is None or (type(score) is float and score - score == 0))
            and (document is None or (type(document) is str and is_clean_id(document)))
            and (meta is None or type(meta) is dict)
            and (name or text)
            and is_clean_id(name)
        ):
            return Passage(name, text, document, score, meta)
    return _unusual_passage(item)


def _unusual_passage(item: Any) -> Passage:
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
    """A Passage, a LangChain Document, a LlamaIndex node or a search client's hit."""
    node = getattr(item, "node", item)
    found = {name: getattr(node, name, None) for name in _KNOWN}
    found = {name: value for name, value in found.items() if not callable(value)}
    if callable(content := getattr(node, "get_content", None)):
        found["text"] = content()
    found["score"] = getattr(item, "score", None)
    if not any(value is not None for value in found.values()):
        fix = 'Give a mapping such as {"id": ..., "text": ...}.'
        raise BadValue(f"a {type(item).__name__} is not a passage", fix)
    return _from_mapping(found)


def _from_mapping(item: Mapping[str, Any]) -> Passage:
    if isinstance(node := item.get("node") or item.get("document"), Mapping):
        item = {**item, **node}
    if "id_" in item and isinstance(related := item.get("relationships"), Mapping):
        # A LlamaIndex node as JSON. Its relation "1" is its document.
        source = related["1"].get("node_id") if isinstance(related.get("1"), Mapping) else None
        item = {key: item[key] for key in item.keys() & _KNOWN} | {"ref_doc_id": source}
    meta = as_mapping(_first(item, _META))
    text = as_text(_first(item, _TEXT) or _first(meta, _TEXT[:2]) or meta.get("content"))
    # Stores invent ids of their own, and the one that the team chose is then in the metadata.
    name, chosen = as_id(_first(item, _ID)), _scalar(meta, _ID[:3])
    if chosen and (not name or re.fullmatch(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", name)):
        name = chosen
    document = _scalar(item, _DOC_ID[:4]) or _scalar(meta, _DOC_ID[:2])
    document = document or _scalar(item, _DOC_ID) or _scalar(meta, ("source", "file_name"))
    if not (name or text or document):
        keys = ", ".join(str(key) for key, value in item.items() if value is not None) or "none"
        fix = "Name them `id` and `text`."
        raise BadValue(f"a passage has neither an id nor a text (its keys: {keys})", fix)
    meta = {key: value for key, value in item.items() if key not in _NOT_META} | meta
    return Passage(name, text, document or None, as_number(_first(item, _SCORE)), meta or None)


def _first(item: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if not is_blank(item.get(key))), None)


def _scalar(item: Mapping[str, Any], keys: tuple[str, ...]) -> str:
    value = _first(item, keys)
    return "" if isinstance(value, Mapping | list | bool) else as_id(value)


def answer(value: Any, cell: Cell) -> str | None:
    """As it was given, since it is judged as it is. An empty answer is still an answer."""
    if type(value) is str:
        return "" if cell.in_table and value == "nan" else value
    # A chat message, whose content may be a list of blocks.
    value = getattr(value, "content", value)
    if isinstance(value, list) and all(isinstance(b, Mapping) and "type" in b for b in value):
        return "".join(as_text(block.get("text")) for block in value if block["type"] == "text")
    if isinstance(value, Mapping):
        fix = "Give the text here, and extracted values as `fields`."
        raise BadValue("expected the answer's text, got a mapping", fix)
    return None if is_blank(value) and not isinstance(value, str) else str(as_text(value))


def _fields(value: Any, cell: Cell) -> dict[str, Any] | str | None:
    if callable(dump := getattr(value, "model_dump", None)):
        value = dump(mode="json")
    if isinstance(value, Mapping):
        return dict(value)
    if not isinstance(value, str):
        return None if is_blank(value) else dumps(value).decode()
    if not cell.in_table:
        return value
    try:
        return None if is_nothing(value) else as_mapping(value)
    except BadValue:
        return value  # output that can't be parsed counts against the system


def _timings(value: Any, cell: Cell) -> dict[str, float]:
    seconds = {stage: as_number(time) for stage, time in cells.mapping(value, cell).items()}
    if any(time is not None and time < 0 for time in seconds.values()):
        raise BadValue("a time is negative", "Give the seconds that each stage took.")
    return {stage: time for stage, time in seconds.items() if time is not None}


def _versions(value: Any, cell: Cell) -> dict[str, str]:
    return {name: str(v) for name, v in cells.mapping(value, cell).items() if v is not None}


def _any_text(value: Any, cell: Cell) -> str | None:
    if isinstance(value, Mapping | list):
        return dumps(value).decode() if value else None
    return None if value is False or is_nothing(value) else str(value)


RESPONSE_PARSERS: dict[str, Parser] = {
    "answer": answer,
    "contexts": passages,
    "context_ids": cells.identifiers,
    "refused": lambda value, cell: as_flag(value),
    "fields": _fields,
    "timings": _timings,
    "versions": _versions,
    "candidates": passages,
    "prompt": _any_text,
    "finish_reason": cells.text,
    "recorded_at": lambda value, cell: as_time(value),
    "error": _any_text,
}
# A trace with none of these recorded no response.
OUTPUT_FIELDS = frozenset(("answer", "contexts", "context_ids", "refused", "fields"))


def build_response(values: dict[str, Any]) -> Response:
    """From parsed fields, which must all be a response's."""
    ids = values.pop("context_ids", None)
    response = Response(**values)
    if ids and not response.contexts:
        response.contexts = [Passage(name) for name in ids]
    elif ids:
        if len(ids) != len(response.contexts):
            message = f"{plural(len(ids), 'id')} for {plural(len(response.contexts), 'passage')}"
            raise BadValue(message, "Give one id for each passage, in the same order.")
        response.contexts = [
            # Beside a column of ids, even one bare word is a text.
            Passage(name, p.text or (p.id if p.id != name else ""), p.doc_id, p.score, p.meta)
            for name, p in zip(ids, response.contexts, strict=True)
        ]
    return response
