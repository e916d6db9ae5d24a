"""The usual ways of declining to answer, in English and Chinese.

A refusal is about the speaker or the sources ("I don't know", "the documents don't say"). A
negative statement about the world ("There is no housing subsidy") is an answer.

The long patterns stay strings: `re` compiles each when it is first needed, and many runs need none.
"""

import re

_FEW = r"(?:[\w'-]+,? ){0,4}?"
_SOURCE = (
    r"(?:documents?|documentation|docs|passages?(?: \d)?|contexts?|sources?|texts?|articles?"
    r"|excerpts?|snippets?|materials?|knowledge ?base|handbook|search results?|corpus"
    r"|(?:provided|given|available|retrieved|supplied) (?:information|data|content)"
    r"|information (?:provided|given|available|i have))\b"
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
_I = r"i(?: \w+ly| just| still| also)?"
_CANNOT = (
    r"(?:cannot|could not|will not be able to|(?:am|are|was|were) (?:\w+ly )?"
    r"(?:unable|not able|not allowed|not permitted|not in a position) to) (?:\w+ly |seem to )?"
)
_START = r"(?:^|(?<=[.,!:] ))"
_ENGLISH_WORDINGS = [
    # The speaker doesn't know, or can't say. "We" is often the company, and states its policy.
    rf"{_I} (?:do not|did not|neither) (?:\w+ly )?"
    rf"(?:know|have(?! to\b)|see|find|possess|hold|think (?:i|the {_SOURCE}))\b",
    rf"(?:{_I}|we) (?:do not have|have no|have not (?:found|got)|found no|see no|(?:can|could) find"
    rf" no|lack|have insufficient) {_FEW}(?:{_KNOWLEDGE}|idea|data(?! cent)|records?|way (?:of|to)"
    rf"|{_SOURCE})",
    r"i (?:found|have|see|know|(?:can|could) find) nothing|i have not been able|i must decline",
    rf"{_I} (?:{_CANNOT}|will not ){_TELL}",
    rf"we {_CANNOT}(?:answer|find|locate|determine|say|tell|(?:provide|give) {_FEW}{_KNOWLEDGE})",
    r"i am (?:not (?:\w+ )?(?:sure|certain|aware)|unsure|unaware|uncertain)",
    rf"{_START}(?:unable to|cannot|could not) (?:answer|find|determine|provide|help|say)",
    rf"{_START}(?:no (?:idea|answer|comment)|not (?:sure|found|specified|mentioned|stated|provided)"
    r"|do not know|unanswerable|unknown|n/a)\W*$",
    r"(?:outside|beyond) (?:of )?(?:my (?:scope|knowledge|expertise)|what i\b"
    rf"|the scope of (?:my|what|the {_FEW}{_SOURCE}))|not something i can",
    # The sources don't say.
    rf"{_SOURCE} {_FEW}(?:do|does|did) not (?:\w+ly |seem to |appear to )?"
    r"(?:(?:say|mention|specify|state|cover|address|discuss|answer|explain|indicate|describe|tell)\b"
    rf"|(?:provide|contain|include|give|offer|have|list) {_FEW}"
    rf"(?:{_KNOWLEDGE}|data|anything|instructions|that|this|enough|specific))",
    rf"{_SOURCE} {_FEW}(?:(?:says?|contains?|mentions?) nothing|(?:is|are) (?:silent|insufficient"
    r"|not sufficient|not enough)|(?:contains?|provides?|has|have|makes?|gives?|includes?|offers?)"
    rf" no {_FEW}{_KNOWLEDGE})",
    r"(?:passages?|context|excerpts?|(?:provided|given|retrieved) \w+) (?:provided )?"
    r"(?:do|does) not (?:\w+ly )?(?:provide|contain|include|give|list)",
    rf"(?:none of|neither of|nothing in) the {_FEW}{_SOURCE} {_FEW}(?:say|mention|specif|state"
    r"|cover|address|discuss|answer|explain|indicate|describe|provide|contain|relevant|relate)",
    rf"(?:(?<!must )(?<!should )(?<!may )not|cannot be|nowhere) (?:be (?=found))?(?:\w+ly )?"
    rf"(?:{_TOLD} )?(?:anywhere )?(?:in|by|within) (?:any of )?(?:the|my|our|these|your) {_FEW}"
    rf"{_SOURCE}",
    # There is no information.
    rf"there (?:is|are|was) (?:no|not any|not enough|insufficient|not sufficient) {_FEW}"
    rf"(?:{_KNOWLEDGE}(?! (?:security|desk|technology|session|sharing))|context)",
    rf"{_START}(?:no|not enough|insufficient) (?:relevant |such |matching |specific )?"
    rf"(?:{_KNOWLEDGE}|{_SOURCE}|results?|data|evidence)(?:\W*$| (?:to answer|on|about|of|regarding"
    r"|in the|(?:(?:is|are|was|were|could be) )?(?:found|available|provided|given))\b)",
    r"th(?:at|is|e|ese) (?:\w+ )?(?:information|answer|details?) (?:is|are|was) "
    rf"(?:not (?:\w+ly )?{_TOLD}|unavailable|unknown)",
    r"(?:cannot|could not) be (?:answered|determined (?:from|based))"
    r"|(?:not possible|impossible) to (?:answer|determine|say|tell)",
]
_ENGLISH = rf"\b(?:{'|'.join(_ENGLISH_WORDINGS)})"

_GAP = "[^，。；！？,;\n]"
_ZH_SOURCE = (
    "(?:文档|资料|上下文|材料|知识库|文本|段落|原文|文中|手册"
    "|[检搜]索结果|提供的(?:信息|内容|文件))"
)
_ZH_KNOWLEDGE = "(?:信息|资[料息]|答案|内容|文档|说明|依据|记载)"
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
        f"(?:没有|暂无|缺少|缺乏|未提供)(?:足够|相关|这方面|关于|有关|此类|该){_GAP}{{0,30}}"
        "(?:信息|资[料息])(?![的时者])",
        f"{_ZH_START}(?:暂无|没有|无)(?:相关)?{_ZH_KNOWLEDGE}\\W*$|(?:信息|资料)不足(?:以|\\W|$)",
        f"超出了?{_GAP}{{0,2}}(?:我|知识库){_GAP}{{0,8}}范围|不在{_GAP}{{0,5}}(?:我|知识库){_GAP}{{0,8}}范围",
    ]
)
# Every wording holds one of these. Most answers hold none, and are done with at once.
_CUE = re.compile(
    r"\b(?:no\b|not|none|neither|nowhere|cannot|un(?:ab|su|aw|ce|an|av|kn)|insuff|imposs|outside"
    r"|beyond|silent|lack|decline|n/a)|[不没沒未无無缺难難]|超出"
)
_ABOUT_SOURCES = (
    rf"\b(?:{_SOURCE}|they|it) {_FEW}(?:only|mention|discuss|cover|focus|describe|talk)"
    rf"|{_ZH_SOURCE}{_GAP}{{0,4}}(?:只|仅|主要)"
)
_NOT_THE_SPEAKER = re.compile(r"\b(?:war|part|phase|type|level|class|grade|tier|title) i\b")
_SIMPLIFIED = str.maketrans(
    "無沒難們確關資訊檔識庫據並說記載尋詢檢幫這內圍辦夠暫給斷獲來",
    "无没难们确关资息档识库据并说记载寻询检帮这内围办够暂给断获来",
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


def declines(text: str) -> bool:
    """Whether a refusal's wording stands anywhere in the text, outside quotation marks."""
    text = text.lower()
    for short, full in _CONTRACTIONS.items():
        text = text.replace(short, full)
    if not _CUE.search(text):
        return False
    text = " ".join(_QUOTED.sub("x", _NOT_THE_SPEAKER.sub("x", text)).replace("*", "").split())
    return bool(
        re.search(_ENGLISH, text)
        or (not text.isascii() and re.search(_CHINESE, text.translate(_SIMPLIFIED)))
    )


def describes_sources(text: str) -> bool:
    """Whether it says what the sources are about, as a refusal's explanation does."""
    return bool(re.search(_ABOUT_SOURCES, text.lower()))
