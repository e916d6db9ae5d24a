"""Read a short answer, such as "15 days" or "No.", together with its question."""

import re

from pytest_rageval.text.claims import yes_or_no
from pytest_rageval.text.words import is_chinese, words

_AUXILIARY = r"(?:is|are|was|were|am|do|does|did|can|could|may|must|should|will|would|has|have|had)"
_HAS_VERB = re.compile(rf"\b{_AUXILIARY}(?:n['’]t|not)?\b|[是了]", re.I)
_INVERTED = re.compile(
    rf"({_AUXILIARY}) ((?:(?:the|an?|my|our|your|this|that|all|any) )?\S+) (.*)", re.I | re.S
)
_ASKING = re.compile(
    r"\b(?:how (?:many|much|long|old|often|far|soon)|who(?:m|se)?|what|which|when|where)\b"
    r"|什么时候|多长时间|哪一?年|哪[里儿个些位种一]?|多少|多久|多大|何时|(?<!为)什么|谁|几",
    re.I,
)
_ASKS_AMOUNT = re.compile(
    r"\bhow (?:many|much|old)\b|\b(?:what|which) year\b|多少|几[天个年次]", re.I
)
_A_NOT_A = re.compile(r"(.)[不没](?=\1)|是否|[吗么]$")
_FIELD = re.compile(r"([\w.-]+(?: [\w.-]+){0,3}): (.+)")
_MAX_PHRASE_WORDS = 3
_MAX_UNSTOPPED_WORDS = 8


def is_fragment(claim: str) -> bool:
    """Whether a claim is too short to be a statement by itself."""
    length = len(words(claim)) / (1.6 if is_chinese(claim) else 1)
    limit = _MAX_PHRASE_WORDS if claim.endswith((".", "。", "!", "！")) else _MAX_UNSTOPPED_WORDS
    return yes_or_no(claim) is not None or (length <= limit and not _HAS_VERB.search(claim))


def opens_with(claim: str) -> bool | None:
    """Return True or False for an opening yes or no, as in "No, it is closed.", else None."""
    return yes_or_no(re.split("[,，;；:：]", claim, maxsplit=1)[0])


def after_yes_or_no(claim: str) -> str:
    """Drop an opening "Yes," or "No,", which answers the question and isn't part of the claim."""
    rest = re.split("[,，;；:：]", claim, maxsplit=1)[-1].strip()
    return rest if opens_with(claim) is not None and words(rest) else claim


def asks_amount(question: str) -> bool:
    return bool(_ASKS_AMOUNT.search(question))


def is_field(line: str) -> bool:
    """Whether a line is a name with its value, such as "notice_days: 30"."""
    match = _FIELD.fullmatch(line)
    return bool(match and (is_fragment(match[2]) or re.fullmatch(r"[a-z][\w.]*", match[1])))


def affirmed(question: str) -> str:
    """Turn a question into what "yes" would state: "Can I park?" becomes "I can park."."""
    asked = question.strip().rstrip("?？")
    if is_chinese(asked):
        return _A_NOT_A.sub("", asked.replace("能否", "能").replace("可否", "可以")) + "。"
    if not (match := _INVERTED.fullmatch(asked)):
        return f"{asked}."
    verb = "" if match[1].lower() in ("do", "does") else f"{match[1].lower()} "
    return f"{match[2]} {verb}{match[3]}."


def answered(question: str, fragment: str) -> str:
    """Put the answer in place of the question word. The grammar is rough, which is enough."""
    asked, answer = question.strip().rstrip("?？"), fragment.rstrip(".。")
    if not (match := _ASKING.search(asked)):
        return f"{question} {fragment}".strip()
    rest = asked[match.end() :]
    # "How many days" with "15 days" would say the unit twice.
    unit = max((n for n in range(1, len(answer)) if rest.startswith(answer[-n:])), default=0)
    return asked[: match.start()] + answer + rest[unit:] + ("。" if is_chinese(asked) else ".")
