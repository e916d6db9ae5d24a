"""Split an answer into its parts: reasoning, statements, a list of sources and courtesies."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from pytest_rageval.text.outline import Outline, Statement, read_outline
from pytest_rageval.text.patterns import pattern
from pytest_rageval.text.reasoning import reasoning_spans
from pytest_rageval.text.sources import without_references
from pytest_rageval.text.spans import Span, blanked, without

# Marks where a source or a courtesy was removed, so that the markup around it can be removed too.
_GONE = "\ufdd1"
_LEFT_BEHIND = pattern(
    rf"^\|.*\n\|[-|: ]+\n(?={_GONE})"
    rf"|^(?:[-*_]{{3,}}\s+)?[ \t]*(?:(?!\A)\d+[.)])?[^\w\n]*{_GONE}[^\w\n]*$\n?",
    re.MULTILINE,
)
# Keys of a JSON answer that are about the answer, and not part of it.
_ABOUT_ANSWER = pattern(r"(?:\w+_)?(?:confidence|reasoning|thoughts?|usage)(?:_\w+)?", re.I)
_LITERAL = pattern(r"[@_\\<>{}\[\]`*]|://|\w\.[a-z]{2,}\b")


@dataclass(frozen=True, slots=True)
class Answer:
    reasoning: tuple[str, ...]
    statements: tuple[Statement, ...]
    sources: tuple[str, ...]
    # The answer as the user sees it: everything but the reasoning.
    shown: str
    # The Markdown that a judge reads: no reasoning, citation markers, sources or courtesies.
    text: str
    # Only the words, one line for each block: no reasoning, markers, sources or markup.
    plain: str
    # Where these parts stand in the answer as the system wrote it.
    reasoning_spans: tuple[Span, ...] = ()
    marker_spans: tuple[Span, ...] = ()
    source_spans: tuple[Span, ...] = ()


@lru_cache(maxsize=512)
def parse_answer(raw: str) -> Answer:
    thoughts = reasoning_spans(raw)
    shown = without(raw, thoughts).strip()
    outline = _read_json(shown, (0, len(raw))) or read_outline(blanked(raw, thoughts, "\n"))
    marked = blanked(raw, [*outline.sources, *outline.courtesies], _GONE)
    return Answer(
        reasoning=_texts(raw, thoughts),
        statements=tuple(outline.statements),
        sources=_texts(raw, outline.sources),
        shown=shown,
        text=_tidied(without(marked, [*thoughts, *outline.markers])),
        plain="\n".join(outline.lines),
        reasoning_spans=tuple(thoughts),
        marker_spans=tuple(outline.markers),
        source_spans=tuple(outline.sources),
    )


def as_markdown(raw: str) -> str:
    """Return the answer itself, or the list that a JSON answer is read as."""
    return as_list(json_object(raw)) or raw


def json_object(raw: str) -> dict[str, object]:
    """Return the fields of an answer that is one JSON object, and none of any other."""
    return _json_object(without(raw, reasoning_spans(raw)).strip())


def as_list(value: object) -> str:
    """Write a JSON value as a Markdown list, with its keys as labels."""
    try:
        return "\n".join(_as_list(value, ""))
    except RecursionError:
        return ""


def is_blank(raw: str) -> bool:
    """Whether the user would see nothing. It is far quicker than parsing the answer."""
    return not without(raw, reasoning_spans(raw)).strip()


def is_literal(phrase: str) -> bool:
    """Whether a phrase is an address, a page number or code, which only `Answer.shown` keeps."""
    return bool(_LITERAL.search(phrase)) or not without_references(phrase)


def _read_json(text: str, span: Span) -> Outline | None:
    """Read an answer that is one JSON object as a list of its values, labelled by their keys."""
    if not (listed := as_list(_json_object(text))):
        return None
    found = read_outline(listed)
    statements = [replace(statement, span=span) for statement in found.statements]
    return Outline(statements, lines=found.lines)


def _json_object(text: str) -> dict[str, object]:
    try:
        value = json.loads(re.sub(r"\A```(?:json)?|```\Z", "", text))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _as_list(value: object, indent: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            if not _ABOUT_ANSWER.fullmatch(key):
                yield f"{indent}- {key}:"
                yield from _as_list(item, f"{indent}  ")
    elif isinstance(value, list):
        for item in value:
            # In a list of objects, each object's first value is taken as its name.
            name, *rest = list(item.items()) if isinstance(item, dict) and item else [("", None)]
            if rest and isinstance(name[1], str):
                item = {name[1]: dict(rest)}
            yield from _as_list(item, indent)
    elif value is not None:
        yield f"{indent}- " + str(value).replace("\n", f"\n{indent}  ")


def _texts(raw: str, spans: list[Span]) -> tuple[str, ...]:
    return tuple(raw[start:end].strip() for start, end in spans)


def _tidied(text: str) -> str:
    if _GONE not in text:
        return text.strip()
    kept = re.sub(f"{_GONE}+ ?", "", _LEFT_BEHIND.sub("", text))
    return re.sub(r"\n{3,}", "\n\n", kept).strip()
