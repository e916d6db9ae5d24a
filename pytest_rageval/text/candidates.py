"""Find words that stand where a citation would. Only the passages can tell whether they are one."""

from collections.abc import Iterator
from typing import Literal

from pytest_rageval.text.blocks import split_blocks
from pytest_rageval.text.citations import is_value
from pytest_rageval.text.patterns import pattern
from pytest_rageval.text.sources import EXTENSION, PAGE, is_doubtful_title, is_title, names_document
from pytest_rageval.text.spans import Span

Form = Literal["bracketed", "aside", "attributed", "cell"]

CLAUSE_END = r"(?=[ *_]*(?:[.,;!?。，；！？|\r\n\[【]|$))"
_ENCLOSED = pattern(
    r"(?P<bracketed>[\[【][^\[\]【】\n]{1,200}[\]】])"
    rf"|[(（][^()（）\[\]【\n]{{1,200}}[)）]{CLAUSE_END}"
)
_ATTRIBUTED = pattern(
    r"\b(?:(?i:according to|based on|as \w+ in|as per)|Per) +(?:the |our )?"
    rf"([^\s,;:\[(][^,;:\[(【\n]{{0,80}}?(?:, (?:{PAGE}))?)(?=[,;:]|\.(?:\s|$))"
    rf"|(?:根据|依据|按照|[参详]见)(《[^《》\n]{{1,80}}》(?:{PAGE})?|[^\s，。\[【（]{{1,80}}{EXTENSION})"
)


def candidates_in(text: str, answer: str) -> Iterator[tuple[Form, Span]]:
    """`text` is the answer with its code, links and certain markers blanked."""
    found: list[tuple[Form, Span]] = [("cell", span) for span in _source_cells(answer)]
    for words in _ENCLOSED.finditer(text):
        if not is_value(text, len(text[: words.start()].rstrip(" \t")), words.end()):
            found.append(("bracketed" if words["bracketed"] else "aside", words.span()))
    found += [("attributed", each.span(each.lastindex or 0)) for each in _ATTRIBUTED.finditer(text)]
    reached = 0
    for form, (start, end) in sorted(found, key=lambda candidate: candidate[1][0]):
        # Words around a marker or a link are no second citation.
        if start >= reached and text[start:end] == answer[start:end]:
            reached = end
            yield form, (start, end)


def _source_cells(answer: str) -> Iterator[Span]:
    """Find the cells of a table that stand under a header such as "Source"."""
    for row in split_blocks(answer) if "|" in answer else ():
        end = 0
        for header, cell in zip(row.headers, row.cells, strict=False):
            if (start := row.text.find(cell, end)) >= 0:
                end = start + len(cell)
                title = header.strip("*_ ")
                if names_document(cell) if is_doubtful_title(title) else is_title(title):
                    yield row.start + start, row.start + end
