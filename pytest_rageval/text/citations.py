"""Find the markers with which an answer cites its sources."""

import re

from pytest_rageval.text.patterns import pattern
from pytest_rageval.text.sources import (
    AND,
    EXTENSION,
    KIND,
    NUMBERED,
    PAGE,
    TITLE,
    URL,
    makes_statement,
    names_document,
)
from pytest_rageval.text.spans import CODE, Span

SEE = r"(?:see(?: also)?|from|per|in|based on|according to|as \w+ in|[参详]?见|根据|来自|引自)"

# What may stand between round brackets, which mostly hold an aside and not a source.
_NAMES_SOURCE = pattern(
    rf"(?:{SEE}:? ?)?(?:{NUMBERED}|{URL}|{PAGE}|\[[^\]]+\]\([^)]+\)|\[\d{{1,3}}\]"
    rf"|[^,，]{{1,120}}{EXTENSION}|《[^》]+》)(?:[,，]? ?(?:{PAGE}))*"
    rf"|(?-i:[^a-z])[^,，]{{1,80}}[,，] ?(?:{PAGE})"
    r"|(?-i:[A-Z][\w-]+(?: et al\.?,?| (?:&|and) [A-Z][\w-]+,) \d{4}[a-z]?)",
    re.IGNORECASE,
)
# What may also stand between square ones: numbers, a footnote's name, or an id.
_MARKER = pattern(
    rf"\^?\d\d?(?:{AND}\^?\d\d?)*\^?|\^[\w-]+|[^†]*†.*|{KIND}|cite_start|Data: .+\)"
    rf"|{KIND}[_:：] ?\S+|(?=.*[a-z])(?=.*[\d_#])(?!\d+[a-z]{{1,6}}$)(?a:[\w#/:.=-]+)",
    re.IGNORECASE,
)
_LINK_MARKER = pattern(rf"\^?\d{{1,3}}\^?|{KIND}|{NUMBERED}", re.IGNORECASE)
_INTRODUCED = pattern(rf"(?:{TITLE})\s?[:：]\s?(.+)", re.IGNORECASE)
_TARGET = r"\((?:[^()\s]|\([^()\s]*\))*(?: \"[^\"]*\")?\)"
_CANDIDATE = pattern(
    rf"{CODE}|(?<![ \t])[ \t]*(?:"
    rf"(?:%(?=\[\d+\]%))?\\?[\[【［〔]{{1,2}}(?P<square>[^\[\]【】［］〔〕\n]{{1,200}}?)\\?[\]】］〕]{{1,2}}"
    rf"(?:(?P<target>{_TARGET})|%)?"
    rf"|[(（](?P<round>(?:[^()（）\n]|{_TARGET}){{1,300}}?)[)）]"
    r"|(?P<certain><(?P<tag>ref|source_id|source|citation)\b[^<>]*>[^<>]{0,120}</(?P=tag)>"
    r"|(?:(?<=[^\W\d]{3})|(?<=[^\w)]))(?:<sup>[\[\]\d, ]+</sup>|(?<! )[¹²³⁴-⁹][⁰¹²³⁴-⁹]*(?!\w))"
    r"|<sup>\[[\d, ]+\]</sup>|##\d+\$\$|\ue200[^\ue201]{0,200}\ue201"
    r"|:contentReference\[[^\]]*\]\{[^}]*\}))"
)
# After these, or before a unit, "[1, 5]" is a value.
_BEFORE_VALUE = pattern(r"(?:\b(?:is|are|be|range|interval|list|array|returns)|[=为是])$")
_UNIT = pattern(r"个|[天元年周岁%]")


def citation_spans(text: str) -> list[Span]:
    """Find the citation markers in one block of Markdown. A span includes the space before it."""
    spans = []
    at = 0
    while found := _CANDIDATE.search(text, at):
        if found["certain"] or _cites(found):
            spans.append(found.span())
        elif found["round"]:
            # An aside can hold a marker.
            at = found.start("round")
            continue
        at = found.end()
    return spans


def is_value(text: str, start: int, end: int) -> bool:
    """Whether brackets stand where a value does. `start` is before the space that leads to them."""
    before, after = text[max(start - 12, 0) : start], text[end : end + 12]
    # In "Answer: [42]" nothing else could be the answer, unlike in "Source: [2]".
    is_all_there_is = before.endswith((":", "：")) and not after.strip(" .。")
    if is_all_there_is and not _INTRODUCED.search(f"{before} 1"):
        return True
    return bool(_BEFORE_VALUE.search(before) or (_UNIT.match(after) and before[-1:].isalpha()))


def _cites(found: re.Match[str]) -> bool:
    inside = (found["square"] or found["round"] or "").strip(" *_")
    if introduced := _INTRODUCED.fullmatch(inside):
        return not makes_statement(introduced[1])
    names = any(
        all(map(_NAMES_SOURCE.fullmatch, re.split(joint, inside))) for joint in ("; ?|；", ", ")
    )
    if found["round"]:
        return names and not makes_statement(re.sub(rf"\[[^\]]*\](?:{_TARGET})?", "", inside))
    before = found.string[max(found.start() - 12, 0) : found.start()]
    after = found.string[found.end() : found.end() + 12]
    if found["target"]:
        # A link's words are part of the sentence, unless they only number a source or follow it.
        follows = before.endswith((".", "。")) and not after.strip(" .。")
        return bool(_LINK_MARKER.fullmatch(inside)) or (
            found["target"] in ("(CITE)", "(QUOTE)") or (follows and not makes_statement(inside))
        )
    if not inside or is_value(found.string, *found.span()):
        return False
    ends_sentence = before.endswith((".", "。")) or (before and not re.match(r" *\w", after))
    is_title = ends_sentence and not inside[0].islower() and names_document(inside)
    return bool(_MARKER.fullmatch(inside) or ((names or is_title) and not makes_statement(inside)))
