"""Read what an answer's markers, links and list of sources name."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from pytest_rageval.text.answer import Answer, parse_answer
from pytest_rageval.text.attribution import numbered_source_spans
from pytest_rageval.text.candidates import Form, candidates_in
from pytest_rageval.text.citations import SEE
from pytest_rageval.text.outline import Statement
from pytest_rageval.text.patterns import pattern
from pytest_rageval.text.sources import (
    AND,
    EXTENSION,
    KIND,
    NUMBERED,
    TITLE,
    URL,
    is_title,
    names_document,
)
from pytest_rageval.text.spans import CODE, Span, blanked

_IN_ADDRESS = r"[^\s<>\[\]()\"`|\u3000-\u303f\uff00-\uffef]"
_REST = rf"(?:{_IN_ADDRESS}|\({_IN_ADDRESS}*\))+(?<![.,;:!?*_'”])"
_HOST = r"(?-i:(?<![A-Za-z\d_@./-])(?:[a-z\d-]{1,63}\.){1,5}(?:com|org|net|gov|edu|io|cn)(?=/\w))"
_ADDRESS = rf"(?:https?://|\bwww\.|{_HOST}){_REST}"
ADDRESS = pattern(_ADDRESS, re.IGNORECASE)
# A passage may also give one as "example.com/help".
ANY_ADDRESS = pattern(
    rf"{_ADDRESS}|(?<![a-z\d@.-])(?:[a-z\d-]+\.)+[a-z]{{2,}}(?:/{_REST})?", re.IGNORECASE
)
_LINK = pattern(
    r"\[(?P<words>(?:[^\[\]\n]|\[[^\[\]\n]*\]){0,300})\]"
    r"\(<?(?P<target>(?:[^()\s<>]|\([^()\s]*\))*)>?(?: \"[^\"]*\")?\)"
    rf"|{_ADDRESS}",
    re.IGNORECASE,
)
# Targets that lead nowhere, so that the link's words are the name. The first two are FastGPT's.
_NO_TARGET = pattern(r"CITE|QUOTE|#.*|")
_BRACKETS = "[]【】［］〔〕()（）\\%*_` \t\r"
_WRAPPING = pattern(
    rf"</?\w+>|<\w+ \w+=[\"']?|[\"']?>(?=<)|^\W*(?:{SEE}(?:\b|(?<=[^ -~])):? ?)?"
    rf"(?:(?:{TITLE}|cite|{KIND}(?![:：]\s?\d))\s?[:：]\s?)?|\ue200cite\ue202|\ue201",
    re.IGNORECASE,
)
# Other spellings of RAGFlow's "[ID:0]", and of ChatGPT's "【3†source】".
_FROM_0 = pattern(r"##(\d+)\$\$|:contentReference\[\D*(\d+)\].*")
_DAGGER = pattern(rf".*†(.+{EXTENSION})\W*|\W*(.*)†.*")
_NUMBERS = pattern(rf"{NUMBERED}|\^?\d+(?>(?:{AND}|[\]\[, ]+)\^?\d+)*\^?", re.IGNORECASE)
_NUMBER = pattern(r"(\d{1,18})(?:\s?[–-]\s?(\d{1,3})\b)?")
_LONGEST_RANGE = 50
_ENCLOSING = ("bracketed", "cell")
# A comma parts two ids or files, but not a title from its page or its year.
_BETWEEN_NAMES = pattern(
    r"\s*[;；\ue202]\s*|\]\W*\["
    rf"|(?:[,，、]\s*| and )(?=[^,，;]*{EXTENSION}|{NUMBERED}"
    r"|(?!\d+\b|pp?\.|第|§)[^\s,，]+(?:[,，]|$))",
    re.IGNORECASE,
)
# GraphRAG's "[Data: Sources (1, 2); Reports (7, +more)]".
_DATA = pattern(r"\[Data: .*\)\]")
_NO_NAME = pattern(r"\W*(?:none|n/a|无|暂无)?\W*", re.IGNORECASE)
# A file's name is no code, though it is often written so.
_FILE_AS_CODE = pattern(rf"`([^`\n]{{1,200}}{EXTENSION})`")
_OPENS_ENTRY = pattern(rf"\s*\[\^?\w+\]:? *(?:{URL}|\S+{EXTENSION})")
_OPENS_ITEM = pattern(r"\s*(?:[-*+•] |\d+[.)、]|(?P<marker>[\[【]\^?\w+[\]】]))")
_LABEL = pattern(
    rf"^[\s|>*+-]*(?:(\d{{1,3}})(?:[.)]\s|、|\s*\|)|([¹²³⁴-⁹][⁰¹²³⁴-⁹]*)|({KIND} ?\d+)\**[:：])"
    rf"|[\[【]\^?(\d+|{KIND} ?\d+|(?<=\^)[\w-]+)\^?[\]】](?!\()",
    re.IGNORECASE,
)
_LIST_TITLE = pattern(r"[\W_]*([^:：\[]{1,40}?)[*_]*(?:[:：][*_]*|$)")


@dataclass(frozen=True, slots=True)
class Reference:
    """One thing that an answer points to. "[1, 2]" is two of them."""

    name: str
    # How it is written, and where. The numbers of a range share one span.
    marker: str
    span: Span
    # An `entry` stands in a list of sources.
    kind: Literal["marker", "link", "entry"] | Form = "marker"
    # What the markers call an entry: its number, or its footnote's name.
    label: str = ""
    # For words that may or may not name a source: where they stand, with those beside them.
    candidate: Span | None = None


def references_in(raw: str) -> list[Reference]:
    """Return the answer's references in order. Reasoning and code hold none."""
    answer = parse_answer(raw)
    shown = _shown(raw, answer)
    lines = source_lines(shown, answer)
    found = [entry for start, end in lines for entry in _entries(shown[start:end], start)]
    text = blanked(shown, [*lines, *(code.span() for code in re.finditer(CODE, shown))])
    markers = [(a, b) for a, b in answer.marker_spans if text[a:b].strip()]
    found += [each for a, b in markers for each in names_in(text[a:b], a)]
    text = blanked(text, markers)
    links = list(_LINK.finditer(text))
    found += [
        Reference(link["target"] or link[0], link[0], link.span(), "link")
        for link in links
        if not link["words"] or not _NO_TARGET.fullmatch(link["target"])
    ]
    text = blanked(text, (link.span() for link in links))
    candidates = [
        replace(each, kind=form, candidate=(start, end))
        for form, (start, end) in candidates_in(text, shown)
        for each in names_in(text[start:end], start)
    ]
    text = blanked(text, (c.candidate for c in candidates if c.candidate and c.kind in _ENCLOSING))
    for statement in answer.statements:
        start, end = statement.span
        for a, b in numbered_source_spans(text[start:end]):
            found += names_in(text[start + a : start + b], start + a)
    named = (
        replace(each, marker=raw[at]) if shown[at := slice(*each.span)] == each.marker else each
        for each in [*found, *candidates]
        if not _NO_NAME.fullmatch(each.name)
    )
    return sorted(dict.fromkeys(named), key=lambda reference: reference.span)


def names_in(marker: str, at: int = 0) -> list[Reference]:
    """Return what one marker names. It stands at the offset `at`."""
    at, marker = at + len(marker) - len(marker.lstrip()), marker.strip()
    parts = list(_parts(marker))
    if len(parts) == 1:
        return [Reference(parts[0][0], marker, (at, at + len(marker)))]
    found, after = [], 0
    for name, written in parts:
        start = marker.find(written, after)
        after = max(start, after)
        span = (at + start, at + start + len(written)) if start >= 0 else (at, at + len(marker))
        found.append(Reference(name, f"[{name}]", span))
    return found


def _parts(marker: str) -> Iterator[tuple[str, str]]:
    """Yield each name in a marker, with the characters that stand for it."""
    if links := list(_LINK.finditer(marker)):
        for link in links:
            is_named = link["words"] and _NO_TARGET.fullmatch(link["target"])
            yield link["words"].strip("[]^") if is_named else link["target"] or link[0], link[0]
        return
    if found := _FROM_0.fullmatch(marker):
        yield f"ID:{found[1] or found[2]}", marker
        return
    if _DATA.fullmatch(marker):
        yield from ((number, number) for number in re.findall(r"\d{1,9}", marker))
        return
    if found := _DAGGER.fullmatch(marker):
        yield found[1] or found[2], marker
        return
    inside = _WRAPPING.sub("", marker.strip(_BRACKETS).removeprefix("<sup>")).strip(_BRACKETS)
    if marker.startswith("<"):
        inside = re.sub(r"<[^<>]*>", "", marker).strip(_BRACKETS) or inside
    if _NUMBERS.fullmatch(digits := unicodedata.normalize("NFKC", inside)):
        kind = re.split(r"\^?\d", digits)[0]
        for number in _NUMBER.finditer(digits):
            first, last = int(number[1]), int(number[2] or number[1])
            if not number[2] or not first < last <= first + _LONGEST_RANGE:
                yield kind + number[0], number[0]
            else:
                yield from ((f"{kind}{n}", number[0]) for n in range(first, last + 1))
    elif inside != "cite_start":
        names = (name.strip("^* ") for name in _BETWEEN_NAMES.split(inside))
        yield from ((name, name) for name in names if name)


def source_lines(text: str, answer: Answer) -> list[Span]:
    """Return the lines of the list of sources, less any statement that shares one of them."""
    quoting = list(_quoting_entries(text, answer))
    lines = set(quoting)
    stated = [statement.span for statement in answer.statements]
    for start, end in answer.source_spans:
        if any(a <= start < b for a, b in quoting):
            continue
        first, last = text.rfind("\n", 0, start) + 1, f"{text}\n".index("\n", end)
        if any(first < b <= start for _, b in stated):
            before = max(b for _, b in stated if b <= start)
            first = min(a for a, _ in answer.source_spans if a >= before)
        lines.add((first, min([last, *(a for a, _ in stated if a >= end)])))
    return sorted(lines)


def own_statements(raw: str, statements: Iterable[Statement]) -> list[Statement]:
    """Leave out what the list of sources says of them, which needs no citation."""
    quoting = _quoting_lines(raw)
    return [each for each in statements if not any(a <= each.span[0] < b for a, b in quoting)]


@lru_cache(maxsize=16)
def _quoting_lines(raw: str) -> tuple[Span, ...]:
    answer = parse_answer(raw)
    return tuple(_quoting_entries(_shown(raw, answer), answer))


def _shown(raw: str, answer: Answer) -> str:
    return _FILE_AS_CODE.sub(r"*\1*", blanked(raw, answer.reasoning_spans, "\n"))


def _quoting_entries(text: str, answer: Answer) -> Iterator[Span]:
    """Find the entries that also tell what their source says, and so are among the statements."""
    starts = {start for start, _ in answer.source_spans}
    stated = [statement.span[0] for statement in answer.statements]
    is_in_list = False
    for line in re.finditer(r"[^\r\n]*\S", text):
        start, end = line.span()
        if not (stated and stated[0] < start):
            continue
        item = _OPENS_ITEM.match(line[0]) if is_in_list else None
        is_listed = item and (item["marker"] or names_document(line[0]))
        if (is_listed or _OPENS_ENTRY.match(line[0])) and any(start <= at < end for at in stated):
            yield start, end
        is_heading = is_title(line[0].strip("#*_:： ")) and not starts.isdisjoint(range(start, end))
        is_in_list = bool(item) or is_heading


def _entries(line: str, at: int) -> Iterator[Reference]:
    if (title := _LIST_TITLE.match(line)) and is_title(title[1].strip()):
        line, at = line[title.end() :], at + title.end()
    labels = list(_LABEL.finditer(line))
    # In "Billing FAQ [1]" the marker follows its entry.
    opening = line[: labels[0].start()] if labels else line
    if re.search(r"\w", opening) and (not labels or _LINK.search(opening)):
        bullet = len(opening) - len(opening.lstrip(" \t>|*+•-"))
        for each in names_in(opening[bullet:].rstrip(" .。|\r"), at + bullet):
            yield Reference(each.name, each.marker, each.span, "entry")
    for label, following in zip(labels, [*labels[1:], None], strict=False):
        number = unicodedata.normalize("NFKC", label[label.lastindex or 0])
        written = line[label.start() : following.start() if following else None].rstrip(
            " ,;.，；。\r"
        )
        name = written[len(label[0]) :].strip(" :：|*-–—")
        name = name if re.search(r"\w", name) and name not in ("and", "和") else ""
        written = written if name else label[0]
        end = at + label.start() + len(written)
        written = written.lstrip(" \t>|*+-")
        span = (end - len(written), end)
        yield Reference(name or number, written, span, "entry", number if name else "")
