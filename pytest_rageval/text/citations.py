"""How answers point at their sources: markers, and lists of sources."""

import re

from pytest_rageval.text.assertions import states_fact
from pytest_rageval.text.spans import CODE, Span

KIND = (
    r"(?:passages?|documents?|sources?|contexts?|docs?|excerpts?|chunks?|snippets?|references?"
    r"|refs?|citations?|cite|(?:search )?results?|id"
    r"|文档|资料|来源|段落|片段|参考(?:资料|文献)?|引用)"
)
_AND = r"(?:\s?[,;，、；&–-]\s?(?:and )?| and |[和及])"
NUMBERED = rf"{KIND}[ _:：#.-]{{0,2}}\d+(?:{_AND}(?:{KIND}[ _:：#]{{0,2}})?\d+)*"
_URL = r"(?:https?://|www\.)[^\s<>\])）】]+"
_EXTENSION = r"\.(?:pdf|docx?|md|mdx|txt|html?|xlsx?|csv|pptx?|jsonl?|rst|epub)\b(?:#[\w=.-]+)?"
_PAGE = (
    r"(?:\b(?:pages?|pp?\.|sections?|chapters?|slides?|steps?|para\.?)|§)"
    r"\s?\d+(?:(?:[.–-]|, )\d+\b(?! [a-z]))*"
    r"|第\s?[\d一二三四五六七八九十.-]+\s?[页章节条段]"
)
SEE = r"(?:see(?: also)?|from|per|in|based on|according to|as \w+ in|[参详]?见|根据|来自|引自)"
_TITLE = (
    r"(?:(?:cited|data|information|relevant|key|retrieved) )?"
    r"(?:sources?|references?|citations?|footnotes?|bibliography|works cited|refs?)"
    r"(?: (?:used|cited|consulted|documents?|files?|list)| (?:and|&) \w+|\(s\))?"
    r"|(?:documents?|passages?) (?:used|cited|consulted|referenced)|further reading|learn more"
    r"|(?:参考|引用|信息|资料|数据|文档)?(?:来源|出处)(?:文档|文件)?|(?:参考|引用|相关)(?:资料|文献|文档|链接|文件)"
    r"|参考|引用|参见|出典|参照|출처|참고 ?(?:문헌|자료)|quellen?|fuentes?|referencias|références"
)

# What may stand between round brackets, which mostly hold an aside and not a source.
_NAMES_SOURCE = re.compile(
    rf"(?:{SEE}:? ?)?(?:{NUMBERED}|{_URL}|{_PAGE}|\[[^\]]+\]\([^)]+\)|\[\d{{1,3}}\]"
    rf"|[^,，]{{1,120}}{_EXTENSION}|《[^》]+》)(?:[,，]? ?(?:{_PAGE}))*"
    rf"|[^,，]{{1,80}}[,，] ?(?:{_PAGE})"
    r"|(?-i:[A-Z][\w-]+(?: et al\.?,?| (?:&|and) [A-Z][\w-]+,) \d{4}[a-z]?)",
    re.IGNORECASE,
)
# What may also stand between square ones: numbers, a footnote's name, or an id.
_MARKER = re.compile(
    rf"\^?\d{{1,3}}(?:{_AND}\^?\d{{1,3}})*\^?|\^[\w-]+|[^†]*†.*|{KIND}|cite_start|Data: .+\)"
    rf"|{KIND}[_:：] ?\S+|(?=.*[a-z])(?=.*[\d_#])(?!\d+[a-z]{{1,6}}$)(?a:[\w#/:.=-]+)",
    re.IGNORECASE,
)
_LINK_MARKER = re.compile(rf"\^?\d{{1,3}}\^?|{KIND}|{NUMBERED}", re.IGNORECASE)
_INTRODUCED = re.compile(rf"(?:{_TITLE})\s?[:：]\s?(.+)", re.IGNORECASE)
_CAPITALISED = re.compile(r"[A-Z][\w'’-]*(?:[ ,:–-]+(?:[A-Z\d][\w'’.-]*|of|and|the|for|&))+")
_TARGET = r"\((?:[^()\s]|\([^()\s]*\))*(?: \"[^\"]*\")?\)"
_CANDIDATE = re.compile(
    rf"{CODE}|(?<![ \t])[ \t]*(?:"
    rf"(?:%(?=\[\d+\]%))?\\?[\[【［〔]{{1,2}}(?P<square>[^\[\]【】［］〔〕\n]{{1,200}}?)\\?[\]】］〕]{{1,2}}"
    rf"(?:(?P<target>{_TARGET})|%)?"
    rf"|[(（](?P<round>(?:[^()（）\n]|{_TARGET}){{1,300}}?)[)）]"
    r"|(?P<certain><(?P<tag>ref|source_id|source|citation)\b[^<>]*>[^<>]{0,120}</(?P=tag)>"
    r"|(?:(?<=[^\W\d]{3})|(?<=[^\w)]))(?:<sup>[\[\]\d, ]+</sup>|(?<! )[¹²³⁴-⁹][⁰¹²³⁴-⁹]*(?!\w))"
    r"|<sup>\[[\d, ]+\]</sup>|##\d+\$\$|\ue200[^\ue201]{0,200}\ue201"
    r"|:contentReference\[[^\]]*\]\{[^}]*\}))"
)
# After these, "[1, 5]" is a value.
_BEFORE_VALUE = re.compile(r"(?:\b(?:is|are|range|interval|list|array|returns)|[=为是])$")
_REFERENCE = re.compile(
    rf"{_URL}|(?<!\S)\S+{_EXTENSION}|{_PAGE}|{NUMBERED}|《[^》]*》|\b(?:v|version )\d+(?:\.\d+)*"
    r"|\b(?:score|relevance|similarity|相似度|相关度)\W{1,3}[\d.]+%?",
    re.IGNORECASE,
)
_NUMBER_WITHOUT_UNIT = re.compile(r"(?<![$€£¥\d,.])\d[\d,.]*+(?! [a-z]| ?[%天元个小周岁人次])")
_SOURCES_TITLE = re.compile(_TITLE, re.IGNORECASE)


def citation_spans(text: str) -> list[Span]:
    """The markers in one block of Markdown, each with the space before it."""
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


def is_reference(phrase: str) -> bool:
    """Whether a phrase that a case asks for is itself an address, a file, a page or a marker."""
    return not without_references(phrase) or bool(citation_spans(phrase))


def is_sources_title(text: str) -> bool:
    return bool(_SOURCES_TITLE.fullmatch(text))


def without_references(text: str) -> str:
    """What an entry in a list of sources says beside addresses, file names and pages."""
    return _REFERENCE.sub("", text).strip(' ,;:，；：–—-"“”()')


def says_something(entry: str) -> bool:
    """Whether what poses as a source is a statement. Brackets and footers don't excuse a fact."""
    said = without_references(entry)
    lower_case = len(re.findall(r"\b[a-z]{2,}\b", said))
    if said.isascii() and lower_case < len(re.findall(r"\b[A-Z]\w+", said)):
        return False
    is_sentence = said == entry.strip() and said.endswith((".", "。")) and lower_case >= 5
    return is_sentence or states_fact(_NUMBER_WITHOUT_UNIT.sub("", said))


def _cites(found: re.Match[str]) -> bool:
    inside = (found["square"] or found["round"] or "").strip(" *_")
    if introduced := _INTRODUCED.fullmatch(inside):
        return not says_something(introduced[1])
    names = any(
        all(map(_NAMES_SOURCE.fullmatch, re.split(joint, inside))) for joint in ("; ?|；", ", ")
    )
    if found["round"]:
        return names and not says_something(re.sub(rf"\[[^\]]*\](?:{_TARGET})?", "", inside))
    before = found.string[max(found.start() - 12, 0) : found.start()]
    after = found.string[found.end() : found.end() + 12]
    if found["target"]:
        # A link's words are part of the sentence, unless they only number a source or follow it.
        follows = before.endswith((".", "。")) and not after.strip(" .。")
        return bool(_LINK_MARKER.fullmatch(inside)) or (
            found["target"] in ("(CITE)", "(QUOTE)") or (follows and not says_something(inside))
        )
    if not inside or _BEFORE_VALUE.search(before):
        return False
    ends_sentence = before.endswith((".", "。")) or (before and not re.match(r" *\w", after))
    is_title = ends_sentence and _CAPITALISED.fullmatch(inside)
    return bool(_MARKER.fullmatch(inside) or ((names or is_title) and not says_something(inside)))
