"""Read what a tool was asked, and tell whether what it returned is passages."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from pytest_rageval.datasets.cells import Cell
from pytest_rageval.datasets.passages import TEXT_KEYS, passages
from pytest_rageval.datasets.usage import part
from pytest_rageval.datasets.values import BadValue, check_depth, printed_value
from pytest_rageval.files.jsondata import dumps
from pytest_rageval.model import Passage, Step
from pytest_rageval.text.patterns import pattern

# What a word in a tool's name says of it. A name with words of both kinds is a search's.
_SEARCHES = pattern(
    r"(?<!\bre)search|retriev|look ?up"
    r"|\b(find|query|kb|rag|docs?|documents?|knowledge|dataset|wiki|faq)\b"
    "|检索|搜索|查询|知识"
)
_DOES_NOT_SEARCH = pattern(
    r"calc|math|arithmetic|interpreter|\b(add|sum|subtract|multiply|divide|convert|python|repl"
    r"|time|date|datetime|clock|weather|send|create|update|delete|write|cancel|book|refund"
    r"|transfer|handoff|escalate|think)\b|计算"
)
_QUERY_KEYS = ("query", "queries", "question", "q", "search_query", "input", "__arg1")
# Where a tool's result, or an object of a library's, keeps its passages.
_HOLDERS = (
    *("contexts", "documents", "docs", "source_documents", "source_nodes", "passages", "chunks"),
    *("results", "hits", "matches", "context", "raw_output"),
)
_ID_KEYS = ("chunk_id", "passage_id", "doc_id", "document_id", "node", "node_id")
_NOTHING_FOUND = pattern(
    r"(?i)\W*(none|null|nothing( (was )?found)?|not found|no (\w+ ){0,3}found|no (results?|matches)"
    r"|(未|没有)找到.{0,8})\W*"
)
# A result of a tool of unknown kind is a passage only if it reads as a sentence.
_SENTENCE = pattern(r"([^\W\d]+\W+(\d\S*\s+)*){3}[^\W\d]|[\u3400-\u9fff]{6}")


class Recorded(list[Step]):
    """Steps whose results were all seen, so that one with no `contexts` is no search."""


class Guessed(list[Passage]):
    """What a tool returned that may be no search, to be read in the light of the other steps."""


# The `search_tools` of the system whose responses are being read.
SEARCH_TOOLS: ContextVar[Sequence[str] | None] = ContextVar("search_tools", default=None)


@contextmanager
def searching_with(tools: Sequence[str] | None) -> Iterator[None]:
    token = SEARCH_TOOLS.set(tools)
    try:
        yield
    finally:
        SEARCH_TOOLS.reset(token)


def searches(tool: str) -> bool | None:
    """Whether a tool is a search, going by `search_tools` or its name. None if neither says."""
    if tool and (named := SEARCH_TOOLS.get()) is not None:
        return any(fnmatchcase(tool.casefold(), name.casefold()) for name in named)
    return _by_name(tool)


def is_ruled_out(tool: str) -> bool:
    return SEARCH_TOOLS.get() is not None and searches(tool) is False


def settle_guesses(steps: Sequence[Step], *, has_search: bool = False) -> None:
    """Beside a plain search, what another tool says is no passage."""
    if guesses := [step for step in steps if isinstance(step.contexts, Guessed)]:
        has_search = has_search or any(
            searches(step.tool) or not isinstance(step.contexts, Guessed | None) for step in steps
        )
        for step in guesses:
            is_other = has_search or is_ruled_out(step.tool)
            step.contexts = None if is_other else list(step.contexts or ())


@lru_cache(maxsize=1024)
def _by_name(tool: str) -> bool | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", tool).lower()
    return True if _SEARCHES.search(words) else False if _DOES_NOT_SEARCH.search(words) else None


def query_in(arguments: Any) -> str:
    """Return the words that a tool was asked, or all its arguments if none of them is that."""
    value = printed_value(arguments)
    if isinstance(value, Mapping):
        key = next((key for key in _QUERY_KEYS if value.get(key)), None)
        value = value[key] if key else next(iter(value.values())) if len(value) == 1 else value
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "; ".join(value)
    if isinstance(value, Mapping | list):
        return as_json(value) if value else ""
    return "" if value is None else str(value)


def found_by(tool: str, result: Any, artifact: Any = None) -> list[Passage] | None:
    """Return the passages in a tool's result, or None if it is no search.

    `artifact` is what the tool kept beside the text that the model was shown.
    """
    if is_ruled_out(tool):
        return None
    kind = searches(tool)
    for value in (artifact, result):
        # Of a tool that acts, a list is passages only if it is plainly that.
        if (found := _documents(value, is_search=kind is True)) or (
            found == [] and kind is not False
        ):
            return found if found or kind or value is artifact else Guessed()
    if kind is False or result is None:
        return None
    blocks = result if isinstance(result, list) and all(map(_is_block, result)) else [result]
    lists = [_in_text(part(b, "text") if _is_block(b) else b, bool(kind)) for b in blocks]
    if all(each is None for each in lists):
        return None
    found = [passage for each in lists for passage in each or ()]
    is_plain = kind or any(each and not isinstance(each, Guessed) for each in lists)
    return found if is_plain else Guessed(found)


def as_passages(value: Any, cell: Cell) -> list[Passage] | None:
    with suppress(BadValue):
        found = passages(value, cell)
        check_depth([passage.meta for passage in found if passage.meta])
        return found
    return None


def as_json(value: Any) -> str:
    try:
        check_depth(value)
    except BadValue:
        return ""
    return dumps(value).decode()


def _is_block(item: Any) -> bool:
    """Whether it is a piece of a message's content, as an MCP tool's result is."""
    return isinstance(item, Mapping) and item.get("type") == "text" and "text" in item


def _documents(value: Any, *, is_search: bool, depth: int = 3) -> list[Passage] | None:
    value = printed_value(value)
    if value is None or isinstance(value, str | int | float) or not depth:
        return None
    if not isinstance(value, list | tuple):
        inner = (part(value, key) for key in _HOLDERS)
        lists = (_documents(each, is_search=is_search, depth=depth - 1) for each in inner)
        if (found := next((each for each in lists if each is not None), None)) is not None:
            return found
        value = [value] if is_search or part(value, "page_content") else [None]
    # LangChain's JSON has a document's fields under `kwargs`.
    items = [part(item, "kwargs") or item for item in value]
    are_documents = all(_is_document(item, is_search) for item in items)
    return as_passages(items, Cell()) if are_documents else None


def _is_document(item: Any, is_search: bool) -> bool:
    if isinstance(item, list | tuple):  # with its score
        return len(item) == 2 and not isinstance(item[0], list | tuple) and is_search
    if isinstance(item, str):
        return is_search or bool(_SENTENCE.search(item))
    if _is_block(item):
        return False
    # A row of a table has an id too, but no more of a passage than its score.
    is_hit = is_search and isinstance(item, Mapping) and item.keys() <= {"id", "score"}
    return is_hit or any(part(item, key) for key in (*TEXT_KEYS, *_ID_KEYS))


def _in_text(value: Any, is_search: bool) -> list[Passage] | None:
    if (found := _documents(value, is_search=is_search)) is not None:
        return found
    is_data = isinstance(printed_value(value), Mapping | list)
    if is_data and is_search and not isinstance(value, str):
        value = as_json(value)
    if not isinstance(value, str) or (is_data and not is_search):
        return None
    if not value.strip() or _NOTHING_FOUND.fullmatch(value):
        return [] if is_search or value.strip() else None
    return Guessed([Passage("", value)]) if is_search or _SENTENCE.search(value) else None
