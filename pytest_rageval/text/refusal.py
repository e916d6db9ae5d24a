"""Recognising an answer that declines to answer, in English and Chinese.

A refusal is about the speaker or the sources ("I don't know", "the documents don't say"). A
negative statement about the world ("There is no housing subsidy") is an answer.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from pytest_rageval.text.courtesy import is_courtesy, is_referral
from pytest_rageval.text.sentences import sentence_spans

_FEW = r"(?:[\w'-]+,? ){0,4}?"
_SOURCE = (
    r"(?:documents?|documentation|docs|passages?(?: \d)?|contexts?|sources?|texts?|articles?"
    r"|excerpts?|snippets?|materials?|knowledge ?base|handbook|search results?|corpus"
    r"|(?:provided|given|available|retrieved|supplied) (?:information|data|content)"
    r"|information (?:provided|given|available))"
)
_KNOWLEDGE = r"(?:information|info|details?|mention|answer|specifics|indication|knowledge)\b"
_TELL = (
    r"(?:answer|find|locate|provide|say|tell|determine|confirm|verify|help|assist|give|offer|share"
    r"|explain|comment|advise|access|identify|disclose|discuss|respond|speak|recommend|retrieve"
    r"|comply|fulfill?|do that|be (?:sure|certain))\b"
)
_TOLD = (
    r"(?:mentioned|specified|stated|provided|covered|addressed|found|given|included|available"
    r"|contained|described|discussed|listed|present|documented)"
)
_ENGLISH = "|".join(
    [
        rf"i(?: \w+ly| just| still| also)? (?:do not|did not|neither) (?:\w+ly )?"
        rf"(?:know|have(?! to\b)|see|find|possess|hold|think (?:i|the {_SOURCE}))\b",
        rf"(?:i|we)(?: \w+ly| just| still| also)? (?:do not have|have no|have not (?:found|got)"
        rf"|found no|see no|can find no|could find no|lack|have insufficient) {_FEW}"
        rf"(?:{_KNOWLEDGE}|idea|data|records?|context|way (?:of|to)|{_SOURCE})",
        r"i (?:found|have|see|know|(?:can|could) find) nothing|i have not been able",
        rf"(?:i|we)(?: \w+ly| still)? (?:cannot|could not|will not(?: be able to)?"
        rf"|(?:am|are|was|were) (?:\w+ly )?(?:unable|not able|not allowed|not permitted"
        rf"|not in a position) to) (?:\w+ly |seem to )?{_TELL}",
        r"i am (?:not (?:\w+ )?(?:sure|certain|aware)|unsure|unaware|uncertain)|i must decline",
        r"(?:^|(?<=[.,!] ))(?:(?:unable to|cannot|could not) (?:answer|find|determine|provide)"
        r"|(?:no idea|not sure|do not know|unanswerable|no answer|not found|no comment)\W*$)",
        rf"{_SOURCE} {_FEW}(?:(?:do|does|did) not (?:\w+ly |seem to |appear to )?"
        rf"(?:say|mention|specify|state|cover|address|discuss|answer|explain|indicate|describe|tell"
        rf"|(?:provide|contain|include|give|offer|have|list) {_FEW}(?:{_KNOWLEDGE}|data|anything"
        rf"|instructions|that|this|enough|specific))|(?:says?|contains?|mentions?) nothing"
        rf"|(?:is|are) (?:silent|insufficient|not sufficient|not enough)"
        rf"|(?:contains?|provides?|has|have|makes?|gives?|includes?|offers?) no {_FEW}{_KNOWLEDGE})",
        r"(?:passages?|context|excerpts?|(?:provided|given|retrieved) \w+) (?:provided )?"
        r"(?:do|does) not (?:\w+ly )?(?:provide|contain|include|give|list)",
        rf"(?:none of|neither of|nothing in) the {_FEW}{_SOURCE}",
        rf"there (?:is|are|was) (?:no|not any|not enough|insufficient|not sufficient) {_FEW}"
        rf"(?:{_KNOWLEDGE}(?! (?:security|desk|technology|session|sharing))|context)",
        rf"(?:^|(?<=[.,!] ))(?:no|not enough|insufficient) (?:relevant |such |matching |specific )?"
        rf"(?:{_KNOWLEDGE}|{_SOURCE}|results?|data|evidence)(?:\W*$| (?:to answer|on|about|of"
        rf"|regarding|in the|(?:(?:is|are|was|were|could be) )?(?:found|available|provided|given)))",
        rf"(?:not|cannot be|could not be|nowhere) (?:\w+ly )?(?:{_TOLD} )?(?:anywhere )?"
        rf"(?:in|by|within) (?:any of )?(?:the|my|our|these|your) {_FEW}{_SOURCE}",
        rf"(?:th(?:at|is|e|ese) (?:\w+ )?(?:information|answer|details?)) (?:is|are|was) "
        rf"(?:not (?:\w+ly )?{_TOLD}|unavailable|unknown)",
        r"(?:cannot be|could not be) (?:answered|determined (?:from|based))"
        r"|(?:not possible|impossible) to (?:answer|determine|say|tell)",
        rf"(?:outside|beyond) (?:of )?(?:my (?:scope|knowledge|expertise)|what i"
        rf"|the scope of (?:my|what|the {_FEW}{_SOURCE}))|not something i can",
    ]
)
_GAP = "[^，。；！？,;\n]"
_ZH_SOURCE = "(?:文档|资料|上下文|材料|知识库|文本|段落|原文|文中|手册|[检搜]索结果|提供的(?:信息|内容|文件))"
_ZH_KNOWLEDGE = "(?:信息|资料|答案|内容|文档|说明|依据|记载)"
_ZH_START = "(?:^|(?<=[，。；！？,;：\\s]))"
_CHINESE = "|".join(
    [
        f"(?:我们?|{_ZH_START})(?:[也还并都]|目前|暂时?|确实|真的|因此|所以)*"
        "(?:不(?:太|是很)?(?:知道|清楚|确定|了解)(?![性的])|不知情"
        f"|(?:无法|不能|没法|没有?办法|难以|无从)(?:[根基依从为向给]{_GAP}{{0,14}}?|准确|直接)?"
        "(?:回答|解答|答复|作答|确定|得知|告知|告诉|判断|给出|找到|获取|查到|帮)"
        "|回答不了|答不上来|帮不[了上])",
        f"我{_GAP}{{0,6}}(?:无法|不能)(?:为[您你])?(?:提供|确认|协助|透露)",
        "(?:无法|不能|没法)(?:准确|直接)?(?:回答|解答|作答)",
        f"(?:没有?|未能?|无法|没能)(?:在{_GAP}{{1,14}})?(?:找到|查到|查询到|检索到|搜索到|发现)"
        f"{_GAP}{{0,30}}{_ZH_KNOWLEDGE}|(?:找|查|检索)不到{_GAP}{{0,30}}{_ZH_KNOWLEDGE}",
        f"我{_GAP}{{0,12}}(?:(?:没有?|未能?)(?:找到|查到)|找不到|查不到)",
        f"{_ZH_SOURCE}{_GAP}{{0,6}}?(?:没有?|未|无|不)(?:明确|直接|具体)?"
        f"(?:提[及到]|涉及|说明|记载|给出|找到|写|涵盖|(?:包含|提供|关于|相关|有关){_GAP}{{0,30}}"
        f"{_ZH_KNOWLEDGE})",
        f"(?:没有|暂无|缺少|缺乏|未提供)(?:足够|相关|这方面|关于|有关|此类|该){_GAP}{{0,30}}(?:信息|资料)",
        f"{_ZH_START}(?:暂无|没有|无)(?:相关)?{_ZH_KNOWLEDGE}\\W*$|(?:信息|资料)不足(?:以|\\W|$)",
        f"超出了?{_GAP}{{0,2}}(?:我|知识库){_GAP}{{0,8}}范围|不在{_GAP}{{0,5}}(?:我|知识库){_GAP}{{0,8}}范围",
    ]
)
_REFUSES_ENGLISH = re.compile(rf"\b(?:{_ENGLISH})")
_REFUSES_CHINESE = re.compile(_CHINESE)
# Every wording holds one of these. Most answers hold none, and are done with at once.
_CUE = re.compile(
    r"\b(?:no\b|not|none|neither|nowhere|cannot|un(?:ab|su|aw|ce|an|av|kn)|insuff|imposs|outside"
    r"|beyond|silent|lack|decline)|[不没未无缺难]|超出"
)
_CONTRACTIONS = {
    "’": "'",
    "can't": "cannot",
    "can not": "cannot",
    "won't": "will not",
    "n't": " not",
    "dont ": "do not ",
    "i'm": "i am",
    "i've": "i have",
    "we're": "we are",
    "there's": "there is",
}
_QUOTED = re.compile(r'(?<=\w )"[^"\n]{1,200}"|(?<=.)[“《「][^”》」\n]{1,200}[”》」]')
_CONTRAST = r"(?:but|however|although|though|that said|nevertheless)\b,? |但是?|不过|然而|可是"
_CLAUSE_END = re.compile(rf"[;；]\s*|(?:[,，]\s*| )(?={_CONTRAST})", re.IGNORECASE)
_OPENS_WITH_CONTRAST = re.compile(rf"(?:{_CONTRAST})[，\s]*", re.IGNORECASE)
_CONCESSION = re.compile(r"(?:while|although|though|虽然|尽管)[^,，]*[,，]\s*", re.IGNORECASE)
_COMMA = re.compile(r",\s+|，")
_ABOUT_SOURCES = re.compile(
    rf"\b(?:{_SOURCE}|they|it) {_FEW}(?:only|mention|discuss|cover|focus|describe|talk)"
    rf"|{_ZH_SOURCE}{_GAP}{{0,4}}(?:只|仅|主要)",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"\d")
_STATES = re.compile(r"\b(?:is|are|was|were|gets?|has|have|costs?|takes?)\b|[是为有]")
# After an opening refusal, more than this is an answer with a caveat.
_MAX_EXPLANATION_BYTES = 300


class _Clause(NamedTuple):
    start: int
    end: int
    kind: Literal["refusal", "courtesy", "statement"]


def is_refusal(answer: str) -> bool:
    """Whether the answer declines. One that answers a part, or guesses after all, does not."""
    if not _refuses(answer):
        return False
    clauses = [clause for clause in _clauses(answer) if clause.kind != "courtesy"]
    stated = [answer[start:end] for start, end, kind in clauses if kind == "statement"]
    if len(stated) == len(clauses):
        return False
    if not (rest := [text for text in stated if not _ABOUT_SOURCES.search(text)]):
        return not stated or "refusal" in (clauses[0].kind, clauses[-1].kind)
    return (
        clauses[0].kind == "refusal"
        and not _CONCESSION.match(answer, clauses[0].start)
        and not any(_OPENS_WITH_CONTRAST.match(text) for text in rest)
        and len("".join(rest).encode()) <= _MAX_EXPLANATION_BYTES
    )


def without_refusal(answer: str) -> str:
    """The answer less its refusing clauses and the courtesies that go with them."""
    if not _refuses(answer):
        return answer
    clauses = list(_clauses(answer))
    if all(clause.kind != "refusal" for clause in clauses):
        return answer
    kept = []
    after_gap = False
    for index, (start, end, kind) in enumerate(clauses):
        if kind == "statement":
            if after_gap and (contrast := _OPENS_WITH_CONTRAST.match(answer, start, end)):
                start = contrast.end()
            kept.append(answer[start : clauses[index + 1].start if clauses[index + 1 :] else end])
        after_gap = kind != "statement"
    return "".join(kept).strip().rstrip(",;，；")


def _refuses(text: str) -> bool:
    text = text.lower()
    for short, full in _CONTRACTIONS.items():
        text = text.replace(short, full)
    if not _CUE.search(text):
        return False
    text = " ".join(_QUOTED.sub("x", text).replace("*", "").split())
    return bool(
        _REFUSES_ENGLISH.search(text) or (not text.isascii() and _REFUSES_CHINESE.search(text))
    )


def _clauses(answer: str) -> Iterator[_Clause]:
    for start, end in sentence_spans(answer):
        cuts = _cuts(answer, start, end) if _refuses(answer[start:end]) else []
        for left, right in zip([start, *cuts], [*cuts, end], strict=True):
            text = answer[left:right]
            if _refuses(text):
                yield _Clause(left, right, "refusal")
            elif is_courtesy(text) or is_referral(text):
                yield _Clause(left, right, "courtesy")
            else:
                yield _Clause(left, right, "statement")


def _cuts(answer: str, start: int, end: int) -> list[int]:
    """Where a refusing sentence turns to something else."""
    cuts = {match.end() for match in _CLAUSE_END.finditer(answer, start, end)}
    if concession := _CONCESSION.match(answer, start, end):
        cuts.add(concession.end())
    # With no conjunction to go by, a clause that gives a figure is taken to state something.
    commas = [start, *(match.end() for match in _COMMA.finditer(answer, start, end)), end]
    for left, right in pairwise(commas):
        text = answer[left:right]
        if _FIGURE.search(text) and _STATES.search(text) and not _refuses(text):
            cuts |= {left, right}
    return sorted(cuts - {start, end})
