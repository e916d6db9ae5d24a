"""Read what an answer's markers, links and list of sources name."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pytest_rageval.text.answer import Answer, parse_answer
from pytest_rageval.text.attribution import numbered_source_spans
from pytest_rageval.text.citations import SEE
from pytest_rageval.text.patterns import pattern
from pytest_rageval.text.sources import AND, EXTENSION, KIND, NUMBERED, TITLE, is_title
from pytest_rageval.text.spans import CODE, Span, blanked

_IN_ADDRESS = r"[^\s<>\[\]()\"`|\u3000-\u303f\uff00-\uffef]"
_REST = rf"(?:{_IN_ADDRESS}|\({_IN_ADDRESS}*\))+(?<![.,;:!?*_'”])"
_ADDRESS = rf"(?:https?://|\bwww\.){_REST}"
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
_BRACKETS = "[]【】［］〔〕()（）\\%*_ \t"
_WRAPPING = pattern(
    rf"</?\w+>|<\w+ \w+=[\"']?|[\"']?>(?=<)|^\W*(?:{SEE}(?:\b|(?<=[^ -~])):? ?)?"
    rf"(?:(?:{TITLE}|cite|{KIND}(?![:：]\s?\d))\s?[:：]\s?)?|\ue200cite\ue202|\ue201",
    re.IGNORECASE,
)
# Other spellings of RAGFlow's "[ID:0]", and of ChatGPT's "【3†source】".
_FROM_0 = pattern(r"##(\d+)\$\$|:contentReference\[\D*(\d+)\].*")
_DAGGER = pattern(rf".*†(.+{EXTENSION})\W*|\W*(.*)†.*")
_NUMBERS = pattern(rf"{NUMBERED}|\^?\d+(?:(?:{AND}|[\]\[, ]+)\^?\d+)*\^?", re.IGNORECASE)
_NUMBER = pattern(r"(\d{1,18})(?:\s?[–-]\s?(\d{1,3})\b)?")
_LONGEST_RANGE = 50
# A comma parts two ids or files, but not a title from its page or its year.
_BETWEEN_NAMES = pattern(
    r"\s*[;；\ue202]\s*|\]\W*\["
    rf"|(?:[,，、]\s*| and )(?=[^,，;]*{EXTENSION}|{NUMBERED}"
    r"|(?!\d+\b|pp?\.|第|§)[^\s,，]+(?:[,，]|$))",
    re.IGNORECASE,
)
_BRACKETED = pattern(r"[\[【]([^\[\]【】\n]{1,200})[\]】]")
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
    # An `entry` stands in a list of sources. `bracketed` words may or may not name a source.
    kind: Literal["marker", "link", "entry", "bracketed"] = "marker"
    # What the markers call an entry: its number, or its footnote's name.
    label: str = ""


def references_in(raw: str) -> list[Reference]:
    """Return the answer's references in order. Reasoning and code hold none."""
    answer = parse_answer(raw)
    text = blanked(raw, answer.reasoning_spans, "\n")
    lines = source_lines(text, answer)
    found = [entry for start, end in lines for entry in _entries(text[start:end], start)]
    text = blanked(text, [*lines, *(code.span() for code in re.finditer(CODE, text))])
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
    for words in _BRACKETED.finditer(text):
        holds_marker = words[0] != raw[slice(*words.span())]
        named = [] if holds_marker else names_in(words[0], words.start())
        found += [Reference(each.name, each.marker, each.span, "bracketed") for each in named]
    text = blanked(text, (words.span() for words in _BRACKETED.finditer(text)))
    for statement in answer.statements:
        start, end = statement.span
        for a, b in numbered_source_spans(text[start:end]):
            found += names_in(text[start + a : start + b], start + a)
    return sorted(dict.fromkeys(found), key=lambda reference: reference.span)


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
        names = (name.strip("^ ") for name in _BETWEEN_NAMES.split(inside))
        yield from ((name, name) for name in names if name)


def source_lines(text: str, answer: Answer) -> list[Span]:
    """Return the lines of the list of sources, less any statement that shares one of them."""
    lines = set()
    stated = [statement.span for statement in answer.statements]
    for start, end in answer.source_spans:
        first, last = text.rfind("\n", 0, start) + 1, f"{text}\n".index("\n", end)
        if any(first < b <= start for _, b in stated):
            before = max(b for _, b in stated if b <= start)
            first = min(a for a, _ in answer.source_spans if a >= before)
        lines.add((first, min([last, *(a for a, _ in stated if a >= end)])))
    return sorted(lines)


def _entries(line: str, at: int) -> Iterator[Reference]:
    if (title := _LIST_TITLE.match(line)) and is_title(title[1].strip()):
        line, at = line[title.end() :], at + title.end()
    labels = list(_LABEL.finditer(line))
    # In "Billing FAQ [1]" the marker follows its entry.
    opening = line[: labels[0].start()] if labels else line
    if re.search(r"\w", opening) and (not labels or _LINK.search(opening)):
        bullet = len(opening) - len(opening.lstrip(" \t>|*+•-"))
        for each in names_in(opening[bullet:].rstrip(" .。|"), at + bullet):
            yield Reference(each.name, each.marker, each.span, "entry")
    for label, following in zip(labels, [*labels[1:], None], strict=False):
        number = unicodedata.normalize("NFKC", label[label.lastindex or 0])
        written = line[label.start() : following.start() if following else None].rstrip(
            " ,;.，；。"
        )
        name = written[len(label[0]) :].strip(" :：|*-–—")
        name = name if re.search(r"\w", name) and name not in ("and", "和") else ""
        written = written if name else label[0]
        end = at + label.start() + len(written)
        written = written.lstrip(" \t>|*+-")
        span = (end - len(written), end)
        yield Reference(name or number, written, span, "entry", number if name else "")
