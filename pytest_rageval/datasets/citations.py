"""Read a response's own list of citations. Systems put anything under this name, so none raises."""

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pytest_rageval.datasets.cells import Cell
from pytest_rageval.datasets.names import normalized
from pytest_rageval.datasets.values import BadValue, as_id, is_nothing, literal
from pytest_rageval.model import Citation
from pytest_rageval.text.patterns import pattern
from pytest_rageval.text.sources import EXTENSION

Fields = dict[str, Any]

# Keys, without case and punctuation. Names come in order, the most exact first.
_KINDS = ("passage", "context", "source", "reference", "citation", "doc", "document")
_IDS = ("chunkid", "nodeid", "id", *(f"{kind}id" for kind in _KINDS[:5]))
_ADDRESSES = ("url", "uri", "link", "href", "sourceurl")
_DOCUMENTS = (
    *("docid", "documentid", "fileid", "refdocid", "sourcepage", *_KINDS, "filepath", "filename"),
    *("file", "path", "sourcename", "documentname", "documenttitle", "title", "name"),
)
_PAGES = ("pagelabel", "pagenumber", "page", "startpagenumber", "pages", "pagenumbers")
_NUMBERS = tuple(kind + end for kind in ("", *_KINDS[:6]) for end in ("number", "index"))
# Anthropic's and Gemini's, which count from 0.
_FROM_0 = ("documentindex", "searchresultindex")
_LIST_FROM_0 = "groundingchunkindices"
_QUOTES = ("quote", "citedtext", "snippet", "excerpt", "pagecontent", "content", "text")
_STATEMENTS = ("statement", "claim", "sentence", "fact", "answertext")
_MARKERS = ("marker", "label", "ref")
_STARTS, _ENDS = ("start", "startindex"), ("end", "endindex")
# Under these stand the sources of one part of the answer, whose words are then the `text`.
_SOURCES = (
    *("retrievedreferences", "sources", "documents", "citations", "annotations", "references"),
    *("documentids", "sourceids", "docids", "chunkids", "ids"),
)
# These hold more of the item's own fields. The second kind is about the passage only, so that its
# offsets are not the answer's.
_WRAPPERS = (
    *("filecitation", "urlcitation", "citation", "generatedresponsepart", "textresponsepart"),
    *("span", "segment"),
)
_ABOUT_PASSAGE = pattern(r"node|document|source|metadata|meta|content|web|\w*location")
_KNOWN = frozenset(
    (
        *_IDS,
        *_ADDRESSES,
        *_DOCUMENTS,
        *_NUMBERS,
        *_FROM_0,
        *_QUOTES,
        *_SOURCES,
        *_WRAPPERS,
        *_MARKERS,
    )
)
_LABELLED = pattern(r"(\[\^?\d{1,3}\]):?\s+(\S.*)", re.DOTALL)
_PROSE = pattern(r"(?:\S+\s+){4}\S.*[.!?]$|(?:\S+\s+){12}|[。！？]|[\u3400-\u9fff]{30}")
_DEPTH = 5


def citations(value: Any, cell: Cell) -> list[Citation] | None:
    """Return None for a value that is no list of citations, such as a count or a flag."""
    if isinstance(value, str):
        value = None if is_nothing(value) else _from_cell(value.strip())
    if value is None or isinstance(value, int | float | bytes):
        return None
    try:
        return list(_read(value, _DEPTH))
    except Exception:  # An object of the team's own may raise anything when it is looked into.
        return [Citation([f"a {type(value).__name__} that can't be read"])]


def _from_cell(text: str) -> Any:
    with suppress(BadValue):
        if text[0] in "[({" and isinstance(parsed := literal(text), list | tuple | dict):
            return parsed
    return [text] if _PROSE.search(text) else re.split(r"\s*[;|\n]\s*|,\s*(?=\S+(?:,|$))", text)


def _read(value: Any, depth: int) -> Iterator[Citation]:
    if isinstance(value, Citation):
        yield _as_stored({name: getattr(value, name) for name in Citation.__slots__}) or Citation()
    elif value is None or isinstance(value, bool) or not depth:
        return
    elif isinstance(value, str | float) or hasattr(value, "urn") or _whole(value) is not None:
        if name := _name(value):
            yield _from_name(name)
    elif isinstance(value, Mapping):
        yield from _from_mapping(value, depth)
    elif isinstance(value, Iterable) and not hasattr(type(value), "model_fields"):
        items = sorted(value, key=str) if isinstance(value, Set) else list(value)
        match items:
            case [passage, float()] if depth < _DEPTH:  # with its score
                items = [passage]
            case [str(file), int(page)] if depth < _DEPTH and re.search(EXTENSION, file):
                items = [f"{file}#page={page}"]
        for item in items:
            yield from _read(item, depth - 1)
    elif attributes := _attributes(value):
        yield from _from_fields(_flat(attributes, depth), depth)
    else:
        yield Citation([_name(value) or type(value).__name__])


def _from_name(name: str) -> Citation:
    if labelled := _LABELLED.fullmatch(name):
        return replace(_from_name(labelled[2]), marker=labelled[1])
    return Citation([name], quote=name if _PROSE.search(name) else "")


def _from_mapping(item: Mapping[Any, Any], depth: int) -> Iterator[Citation]:
    if stored := _as_stored(item):
        yield stored
    elif _KNOWN.intersection(fields := _flat(item, depth)) and not _is_by_marker(item):
        yield from _from_fields(fields, depth)
    else:
        for key, source in item.items():
            for cited in _read(source, depth - 1):
                if _PROSE.search(key := str(key)):
                    yield replace(cited, statement=key)
                else:
                    names = cited.names if key.strip("[^]").isdecimal() else [*cited.names, key]
                    yield replace(cited, names=names, marker=key)


def _is_by_marker(item: Mapping[Any, Any]) -> bool:
    return all(re.search(r"\d\W*$", str(key)) for key in item)


def _as_stored(item: Mapping[Any, Any]) -> Citation | None:
    """Read a citation as we write one."""
    names = item.get("names")
    if not (isinstance(names, list | tuple | str) and item.keys() <= set(Citation.__slots__)):
        return None
    quote, marker, statement = (_text(item, (key,)) for key in ("quote", "marker", "statement"))
    names = [names] if isinstance(names, str) else names
    offsets = _whole(item.get("start")), _whole(item.get("end"))
    return Citation([str(name) for name in names], quote, marker, statement, *offsets)


def _from_fields(fields: Fields, depth: int) -> Iterator[Citation]:
    start, end = (_whole(_first(fields, keys)) for keys in (_STARTS, _ENDS))
    statement = _text(fields, _STATEMENTS)
    if isinstance(indexes := fields.get(_LIST_FROM_0), list):
        fields["sources"] = [{_FROM_0[0]: index} for index in indexes]
    # A block of the answer with no citation, and a file that the model made.
    if fields.get("type") == "file_path" or fields.keys() == {"type", "text"}:
        return
    if lists := [fields[key] for key in _SOURCES if key in fields]:
        statement = statement or _text(fields, ("text",))
        for cited in _read(next((each for each in lists if each is not None), None), depth - 1):
            is_tied = cited.statement or cited.start is not None
            yield cited if is_tied else replace(cited, statement=statement, start=start, end=end)
        return
    marker = _name(_first(fields, _MARKERS))
    # OpenAI's: `text` is the marker, and `index` is the spot in the answer.
    if fields.get("type") == "file_citation":
        marker = _name(fields.pop("text", None))
        if start is None:
            start = end = _whole(fields.pop("index", None))
    names, number = _names(fields), _whole(_first(fields, _NUMBERS))
    if number is not None:
        names.append(f"[{number}]")
    # Beside a name, a small number is what the answer's markers call the item.
    label = _whole(fields.get("id")) if number is None else number
    if len(names) > 1 and not marker and label is not None and label < 1000:
        marker = f"[{label}]"
    quote = _text(fields, _QUOTES)
    yield Citation(
        names or ([marker] if marker and not quote else []), quote, marker, statement, start, end
    )


def _names(fields: Fields) -> list[str]:
    pages = re.findall(r"(?<![.\d])\d{1,5}", str(_first(fields, _PAGES)))
    page = f", pages {', '.join(pages)}" if len(pages) > 1 else "".join(f"#page={n}" for n in pages)
    documents = (_name(fields.get(key)) for key in (*_ADDRESSES, *_DOCUMENTS))
    names = [
        *(_name(fields.get(key)) for key in _IDS),
        *(n + page if n and "#" not in n else n for n in documents),
        *(f"document_index={n}" for key in _FROM_0 if (n := _whole(fields.get(key))) is not None),
    ]
    return list(dict.fromkeys(filter(None, names)))


def _flat(item: Mapping[Any, Any], depth: int) -> Fields:
    """Return an item's fields with those of its wrappers. The outer ones win."""
    own = {normalized(str(key)): value for key, value in item.items()}
    inner: Fields = {}
    for key, value in list(own.items()):
        is_about_passage = _ABOUT_PASSAGE.fullmatch(key)
        if depth and (is_about_passage or key in _WRAPPERS):
            nested = value if isinstance(value, Mapping) else _attributes(value)
            found = _flat(nested, depth - 1)
            if is_about_passage:
                others = (*_STARTS, *_ENDS, *_SOURCES, *_NUMBERS, *_MARKERS, "type")
                found = {name: each for name, each in found.items() if name not in others}
            inner = found | inner
            if nested:
                del own[key]
    return inner | {
        key: value for key, value in own.items() if value is not None or key not in inner
    }


def _attributes(value: Any) -> Fields:
    """Return the fields of a pydantic model, a dataclass, a Document or a node."""
    if hasattr(value, "__fspath__"):
        return {}
    names = [*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())]
    found = {name: getattr(value, name, None) for name in names if not name.startswith("_")}
    if callable(content := getattr(value, "get_content", None)):
        found["text"] = content()
    return found


def _first(fields: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _text(fields: Mapping[str, Any], keys: tuple[str, ...]) -> str:
    return next(
        (fields[key] for key in keys if isinstance(fields.get(key), str) and fields[key]), ""
    )


def _name(value: Any) -> str:
    try:
        return as_id(value)
    except BadValue:
        return ""


def _whole(value: Any) -> int | None:
    is_scalar = isinstance(value, str | float) or hasattr(value, "__index__")
    return int(name) if is_scalar and re.fullmatch(r"[0-9]{1,18}", name := _name(value)) else None
