"""The statements in an answer that a source could support."""

import re

from pytest_rageval.text.courtesy import is_courtesy
from pytest_rageval.text.refusal import without_refusal
from pytest_rageval.text.sentences import LIST_MARKER, split_sentences

_SOURCE = r"(?:passages?|documents?|sources?|contexts?|docs?|excerpts?)"
_NUMBERED = rf"{_SOURCE} ?#?\d+(?:(?:,? and |, ?| ?& ?|-)(?:{_SOURCE} )?\d+)*"
_SOURCES = (
    rf"(?:{_NUMBERED}|(?:the|these|this) (?:(?:given|provided|retrieved|above|available|three) )*"
    rf"(?:{_SOURCE}|information|text)(?: (?:provided|given|above))?"
    rf"(?: in (?:{_NUMBERED}|the (?:\w+ )?{_SOURCE}))?)"
)
_CITATION = re.compile(
    r"\s*(?:\[\^?\d+(?:[,-] ?\d+)*\]|【[^】]{0,12}\d[^】]{0,12}】"
    r"|\[[\w./-]+(?:#[\w-]+|\.(?:md|pdf|txt))\]"
    rf"|[(\[](?:(?:see|from|source:|as \w+ in|according to) )?{_NUMBERED}[)\]]"
    r"|[(\[（](?:sources?|来源|出处|参见)[:：][^)\]）]{1,80}[)\]）])",
    re.IGNORECASE,
)
# Words that say where a statement comes from, which the source itself will not hold.
_ATTRIBUTION = re.compile(
    rf"(?:,\s*)?\b(?:based on|according to|as (?:\w+ )?(?:in|by)|as per) {_SOURCES}(?! of\b)\b[,:]?"
    rf"|^{_SOURCES} (?:also )?(?:states?|says?|mentions?|suggests?|notes?|explains?|indicates?)"
    rf"(?: that)?\b|^{_NUMBERED}:|^(?:answer|step \d+)[:.]"
    r"|^(?:根据|依据)[^，,]{0,8}(?:文档|资料|信息|上下文|内容|材料)(?:显示)?[，,]|^(?:答案?|回答)[:：]",
    re.IGNORECASE,
)
_CONNECTIVE = re.compile(
    r"(?:(?:additionally|also|however|furthermore|moreover|therefore|overall|finally|in addition"
    r"|in summary|in conclusion|sure|of course|certainly),\s+"
    r"|(?:此外|另外|因此|总之|首先|其次|最后|同时|然而|但是|总的来说|综上所述|好的|[您你]好)[，,])",
    re.IGNORECASE,
)
_LINK = re.compile(r"\[([^\]\n]{1,200})\]\([^)\s]{1,500}\)")
_EMPHASIS = re.compile(r"^```\w*|\*\*|`")
_SOURCE_LINE = re.compile(r"(?:sources?|references?|来源|出处|参考资料)[:：]", re.IGNORECASE)
_FIGURE = re.compile(r"\d{2}")


def split_claims(answer: str) -> list[str]:
    """The answer's sentences, less markup, citations, courtesies, lead-ins and refusals.

    A fragment such as "15 days" or "No." is a claim, to be read with the question.
    """
    claims, framing = [], []
    for sentence in split_sentences(without_refusal(answer)):
        text = plain(sentence)
        if is_courtesy(text):
            continue
        if sentence.startswith("#") or _frames(text):
            framing.append(text)
        else:
            claims.append(text)
    # An answer can't escape the judge by being all heading.
    return list(dict.fromkeys(claims or framing))


def plain(sentence: str) -> str:
    """Without list marker, markup, citations and words that only link or attribute it."""
    text = " ".join(sentence.split())
    if marker := LIST_MARKER.match(text):
        text = text[marker.end() :]
    text = _EMPHASIS.sub("", _LINK.sub(r"\1", text))
    text = _ATTRIBUTION.sub("", _CITATION.sub("", text)).strip()
    if connective := _CONNECTIVE.match(text):
        text = text[connective.end() :]
    return text.strip("| ")


def _frames(text: str) -> bool:
    """A lead-in to a list, a question or a line of sources. One with a figure states something."""
    if _SOURCE_LINE.match(text):
        return True
    return text.endswith((":", "：", "?", "？")) and not _FIGURE.search(text)
