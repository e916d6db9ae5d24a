"""An answer in its parts: reasoning, statements, a list of sources, and courtesies."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from pytest_rageval.text.outline import Outline, Statement, read_outline
from pytest_rageval.text.reasoning import reasoning_spans
from pytest_rageval.text.spans import Span, blanked, without

_ANSWERS_KEPT = 512
# What is left of a table or a line whose words were taken out.
_BARE_MARKUP = re.compile(
    r"^\|.*\n\|[-|: ]+$(?!\n\|)|^[ \t]*(?:\d+[.)])?[^\w\n`|{}\[\]]*$\n?", re.MULTILINE
)


@dataclass(frozen=True, slots=True)
class Answer:
    reasoning: tuple[str, ...]
    statements: tuple[Statement, ...]
    sources: tuple[str, ...]
    courtesies: tuple[str, ...]
    # All that a user is shown, as it was written: everything but the reasoning.
    shown: str
    # The Markdown that a judge reads: no reasoning, citation markers, sources or courtesies.
    text: str
    # The words alone, a line for each block: no reasoning, markers, sources or markup.
    plain: str


@lru_cache(_ANSWERS_KEPT)
def parse_answer(raw: str) -> Answer:
    thoughts = reasoning_spans(raw)
    shown = without(raw, thoughts).strip()
    outline = _read_json(shown, (0, len(raw))) or read_outline(blanked(raw, thoughts, "\n"))
    set_aside = [*outline.sources, *outline.courtesies]
    text = without(raw, [*thoughts, *outline.markers, *set_aside])
    return Answer(
        reasoning=_texts(raw, thoughts),
        statements=tuple(outline.statements),
        sources=_texts(raw, outline.sources),
        courtesies=_texts(raw, outline.courtesies),
        shown=shown,
        text=_tidied(text) if set_aside else text.strip(),
        plain="\n".join(outline.lines),
    )


def _read_json(text: str, span: Span) -> Outline | None:
    """An answer that is one JSON object reads as a list of its values, labelled by their keys."""
    try:
        value = json.loads(re.sub(r"\A```(?:json)?|```\Z", "", text))
        listed = "\n".join(_as_list(value, "")) if isinstance(value, dict) else ""
    except (ValueError, RecursionError):
        return None
    found = read_outline(listed)
    statements = [replace(statement, span=span) for statement in found.statements]
    return Outline(statements, lines=found.lines) if listed else None


def _as_list(value: object, indent: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{indent}- {key}:"
            yield from _as_list(item, f"{indent}  ")
    elif isinstance(value, list):
        for item in value:
            yield from _as_list(item, indent)
    elif value is not None:
        yield f"{indent}- " + str(value).replace("\n", f"\n{indent}  ")


def _texts(raw: str, spans: list[Span]) -> tuple[str, ...]:
    return tuple(raw[start:end].strip() for start, end in spans)


def _tidied(text: str) -> str:
    kept = _BARE_MARKUP.sub(lambda line: "" if line[0].strip() else line[0], text)
    return re.sub(r"\n{3,}", "\n\n", kept).strip()
