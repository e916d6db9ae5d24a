"""Sentences that are only good manners, and state nothing that a source could support."""

import re

_PHRASE = re.compile(
    r"\b(?:(?:i|we)(?:'m| am| are)? )?(?:so |very |really )?(?:sorry|apologi[sz]e|afraid)"
    r"(?: (?:for|about) (?:the|any|that)(?: \w+)?)?"
    r"|\b(?:my )?apologies|\bunfortunately|\bas an ai(?: language model| assistant)?"
    r"|\b(?:hello|hi|hey)(?: there)?\b|\b(?:sure(?: thing)?|of course|certainly|okay|ok)\b"
    r"|\b(?:(?:that|this)(?:'s| is) an? |what an? )?(?:great|good|excellent|interesting) question"
    r"|\bthank(?:s| you)(?: for (?:asking|reaching out|your \w+|the question))?"
    r"|\byou(?:'re| are) welcome|\bgood luck|\benjoy\b|\bhave a (?:nice|great|good) day"
    r"|\b(?:i )?hope (?:this|that|it|these)(?: \w+)? (?:helps?|helpful|answers your question)"
    r"|\b(?:i(?:'d|'m| would| am|'ll| will)? (?:be )?)?(?:happy|glad) (?:to|i could) "
    r"(?:help|assist)(?: you)?(?: with that)?|\bi can help(?: you)?(?: with that)?"
    r"|\b(?:please )?(?:let me know|(?:feel free|do not hesitate|don't hesitate) to (?:ask|let me"
    r"|reach out))\b\D*"
    r"|\bif you (?:have|need) (?:any )?(?:\w+ )?(?:questions|help|assistance|information)"
    r"(?: or \w+(?: \w+)?)?"
    r"|\b(?:is there anything else|would you like|do you want me|can i help|how (?:can|may) i"
    r"|(?:could|can) you (?:please )?(?:clarify|rephrase|provide|tell|specify|give))\b\D*"
    r"|\b(?:but|however|and|again|so|therefore)\b"
    r"|(?:非常|很|十分|实在)?(?:抱歉|对不起|不好意思|遗憾)|[您你]好|好的|当然|不客气|请谅解"
    r"|(?:谢谢|感谢)(?:[您你]的?\w{0,4})?|(?:这是一?个)?很?好的?问题|祝[您你]\w{0,8}"
    r"|希望\w{0,12}(?:帮助|帮到[您你]|有用)|很高兴\w{0,8}|作为一?个?(?:ai|人工智能)\w{0,4}"
    r"|如果?[您你]?还?(?:有|需要?)\w{0,6}(?:问题|疑问|帮助)|(?:欢迎|请)(?:随时|继续)\w{0,6}"
    r"|还有什么\w{0,10}吗|但是?|不过",
    re.IGNORECASE,
)
_REFERRAL = re.compile(
    r"(?:(?:but|however|so|instead),? )?(?:(?:for|if|to) [^,]{1,80}, )?"
    r"(?:please |kindly |you (?:\w+ )?(?:may|might|could|can|should|will)(?: \w+ to)? "
    r"|i(?:'d| would)? (?:recommend|suggest|advise)(?: that)?(?: you)? "
    r"|it(?:'s| is| would be| may be) (?:best|better|advisable|recommended) to )?"
    r"(?:contact|consult|ask|check|refer|reach|try|rephras|provid|visit|look|speak|talk|search)"
    r"(?:e|ing)?\b"
    r"|(?:但是?|不过)?(?:如[^，]{1,20}，)?我?(?:请|建议|[您你]可以|可以?)[您你]?\w{0,6}?"
    r"(?:联系|咨询|询问|查阅|查看|参考|提供|换|确认|核实)",
    re.IGNORECASE,
)
_CHECKABLE = re.compile(r"\d|@|https?:")
_WORD = re.compile(r"\w")


def is_courtesy(sentence: str) -> bool:
    """A greeting, an apology, thanks or an offer of more help, and nothing else."""
    return not _WORD.search(_PHRASE.sub("", sentence.replace("’", "'")))


def is_referral(sentence: str) -> bool:
    """Advice to ask elsewhere. With a number or an address in it, it is a claim."""
    return bool(_REFERRAL.match(sentence.replace("’", "'"))) and not _CHECKABLE.search(sentence)
