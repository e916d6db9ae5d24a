"""Find the words in which an answer talks about its sources. No source could support those."""

import re

from pytest_rageval.text.assertions import has_figure
from pytest_rageval.text.citations import SEE
from pytest_rageval.text.patterns import pattern
from pytest_rageval.text.sources import KIND, NUMBERED, PAGE
from pytest_rageval.text.spans import Span

_QUALITY = (
    r"(?:given|provided|retrieved|above|available|three|supplied|relevant|search|first|second"
    r"|third|last)"
)
_SOURCES = (
    rf"(?:{NUMBERED}|(?:the|these|this) (?:{_QUALITY} )*(?:passages?|contexts?|excerpts?)"
    rf"|(?:the|these) (?:{_QUALITY} )+(?:{KIND}|information|texts?))(?: (?:you )?{_QUALITY})?"
)
# After "according to", any of these is the source. Elsewhere it may be the subject.
_ANY_SOURCE = (
    rf"(?:{_SOURCES}|(?:the|these|this|your|our) (?:{KIND}|information|texts?|documentation"
    rf"|knowledge base)(?: (?:you )?{_QUALITY})?)(?: (?:in|from) (?:{_SOURCES}|the {KIND}))?"
)
_REPORTS = (
    r"(?:also |further |\w+ly )?(?:state|say|mention|suggest|note|explain|indicate|show|confirm"
    r"|add|highlight|recommend|emphasi[sz]e|point)s?(?: out)?(?: that)?"
)
_ATTRIBUTION = pattern(
    r"(?:,\s*)?\b(?:based (?:\w+ly )?on|according to|as (?:\w+ )?(?:in|by)|(?:as )?per) "
    rf"(?:{_ANY_SOURCE}(?! of\b)\b[,:]?|,)"
    rf"|(?:^{_ANY_SOURCE}|\b{_SOURCES}) {_REPORTS}\b[:,]?|^{NUMBERED}:"
    rf"|^(?:in|from) {_SOURCES},| ?\((?:{SEE} )?{_SOURCES}\)"
    r"|^(?:根据|依据|基于|据)[^，,]{0,12}(?:文档|资料|信息|上下文|内容|材料|知识库|结果|》)\d*"
    rf"(?:\s?(?:{PAGE}))*(?:的?规定|显示)?[，,]"
    r"|^(?:文档|资料|段落)\s?\d+\s?中?(?:提到|指出|显示|表明|说明)[，,：]?",
    re.IGNORECASE,
)
# "Document 5" may be a form's name, but these only ever mean something retrieved.
_PASSAGE = pattern(
    rf"\b(?=passage|excerpt|snippet){NUMBERED}\b|\bthe (?:first|second|third|last) passage\b",
    re.IGNORECASE,
)
_NUMBERED = pattern(NUMBERED, re.IGNORECASE)
_COVERS = r"(?:discuss|cover|mention|provide|contain|describe|define|focus|address|list|relevant)"
_ABOUT_SOURCES = pattern(
    rf"none of {_SOURCES} {_COVERS}"
    rf"|{_SOURCES} (?:\w+ ){{0,2}}(?:only|solely|not|\w+n['’]t) {_COVERS}"
    rf"|{_SOURCES} (?:\w+ly )?(?:{_COVERS}\w*\b.*\b(?:not|instead)\b|(?:is|are) irrelevant)"
    r"|(?:they|it) (?:only|solely) (?:discuss|mention|describe|define)"
    r"|no [^,;]*\bmentioned\b[^,;]*$"
    rf"|no [^;]* (?:provided|given|found|listed|stated|specified) in {_SOURCES}\W*$"
    r"|(?:this|the above) (?:information|answer) (?:is|was|comes|can be) (?:\w+ ){0,2}"
    rf"(?:in|from|on|by)(?: {_ANY_SOURCE})?\W*$",
    re.IGNORECASE,
)


def without_attribution(text: str) -> str:
    """Remove the words that say where a fact comes from, such as "according to the documents"."""
    return " ".join(_PASSAGE.sub("the passage", _ATTRIBUTION.sub("", text)).split())


def without_source_numbers(text: str) -> str:
    """Remove the numbers of passages, so that "according to passage 2" states no number."""
    text = _ATTRIBUTION.sub(lambda found: re.sub(r" ?\d+", "", found[0]), text)
    return _PASSAGE.sub("the passage", text)


def numbered_source_spans(text: str) -> list[Span]:
    """Find the sources that a sentence names in words, as in "According to document 2, ..."."""
    phrases = [*_ATTRIBUTION.finditer(text), *_PASSAGE.finditer(text)]
    return sorted({n.span() for found in phrases for n in _NUMBERED.finditer(text, *found.span())})


def is_about_sources(text: str) -> bool:
    """Whether the text only says what the sources lack, as "The passage only covers travel"."""
    found = _ABOUT_SOURCES.match(text.strip("() "))
    return bool(found) and not has_figure(text) and not re.search(" (?:that|which) ", text)
