"""Numbers written one way, however they were spelled."""

import re
from decimal import Decimal

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = (
    {word: value for value, word in enumerate(_SMALL.split())}
    | {word: 20 + 10 * index for index, word in enumerate(_TENS.split())}
    | {digit: value for value, digit in enumerate("零一二三四五六七八九")}
    | {"〇": 0, "两": 2}
)
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9} | {
    "trillion": 10**12,
    "十": 10,
    "百": 100,
    "千": 10**3,
    "万": 10**4,
    "亿": 10**8,
}

_GROUPED = re.compile(r"(?<![\d.])(?<!\d,)\d{1,3}(?:,\d{3})+(?!,?\d)")
_FIGURE = r"(?<![\d.])\d{1,15}(?:\.\d{1,15})?"
_BELOW_100 = (
    rf"(?:(?:{_TENS.replace(' ', '|')})(?:[ -](?:{'|'.join(_SMALL.split()[1:10])}))?"
    rf"|{_SMALL.replace(' ', '|')})\b"
)
_BELOW_1000 = rf"{_BELOW_100}(?:[ -]hundred\b(?: (?:and )?{_BELOW_100}(?! hundred))?)?"
_LARGE = r"(?:thousand|million|billion|trillion)\b"
_ENGLISH = re.compile(
    rf"(?<![a-z])(?:(?:a|{_FIGURE}) (?:hundred(?: {_LARGE})?\b|{_LARGE})"
    rf"(?: and {_BELOW_100}(?! hundred| {_LARGE}))?"
    rf"|{_BELOW_1000}(?: {_LARGE}(?: {_BELOW_1000} {_LARGE}){{0,3}}"
    rf"(?: (?:and )?{_BELOW_1000}(?! {_LARGE}))?)?)",
    re.IGNORECASE | re.ASCII,
)
_PRONOUN_BEFORE_ONE = re.compile(r"\b(?:no|this|that|which|the|any|each) $", re.IGNORECASE)

_DIGIT = "[零〇一二两三四五六七八九]"
# 千 is "kilo" in these units.
_SCALE = "(?:[十百万亿]|千(?![米克瓦卡焦赫]))"
# Words in which the characters of numbers count nothing.
_CHINESE_WORDS = (
    "[统唯万之同单逐专]一|进一步|一(?:[般些定直样起切旦致律共同并向再边经下]|方面|系列)"
    "|(?<![点时])十分(?![钟之])|十足|零[售件食钱部花]|四[川处周]|[二三]手|第三方|五金"
)
# Left to `re` to compile on first use, which English text never comes to.
_CHINESE = (
    rf"(?P<word>{_CHINESE_WORDS})|(?P<percent>百分之)?"
    rf"(?P<number>{_FIGURE} ?{_SCALE}{{1,2}}"
    rf"|(?:{_DIGIT}|十|(?<=百分之)百)(?:{_DIGIT}|{_SCALE}){{0,24}}"
    rf"|(?<=百分之){_FIGURE})"
    rf"(?:点(?P<decimals>{_DIGIT}{{1,9}})(?![十刻分])(?P<scale>[万亿]?))?"
)
_TOKEN = re.compile(r"[\d.]+|[a-z]+|[^\x00-\x7f]")


def with_digits(text: str) -> str:
    """With number words and thousands separators as plain digits: "fifteen" and "十五" are "15"."""
    text = _GROUPED.sub(lambda match: match[0].replace(",", ""), text)
    text = _ENGLISH.sub(_english, text)
    return text if text.isascii() else re.sub(_CHINESE, _chinese, text)


def _english(match: re.Match[str]) -> str:
    words = match[0].lower()
    before = match.string[max(0, match.start() - 7) : match.start()]
    if words == "one" and _PRONOUN_BEFORE_ONE.search(before):
        return match[0]
    return _plain(_value([word for word in _TOKEN.findall(words) if word not in ("a", "and")]))


def _chinese(match: re.Match[str]) -> str:
    if match["word"]:
        return match[0]
    tokens = _TOKEN.findall(match["number"])
    if len(tokens) > 1 and all(token in _VALUES for token in tokens):
        # Two digits side by side are a rough range ("三四天"); more are read out, as in a year.
        return (
            match[0] if len(tokens) == 2 else _read_out(match["number"]) + match[0][len(tokens) :]
        )
    if len(tokens) > 2 and tokens[-1] in _VALUES and _SCALES.get(tokens[-2], 0) >= 100:
        # "一万五" leaves out its last unit.
        tokens[-1] = str(_VALUES[tokens[-1]] * _SCALES[tokens[-2]] // 10)
    value = _value(tokens)
    if match["decimals"]:
        value += Decimal(f"0.{_read_out(match['decimals'])}")
        value *= _SCALES.get(match["scale"], 1)
    return _plain(value) + ("%" if match["percent"] else "")


def _read_out(digits: str) -> str:
    return "".join(str(_VALUES[digit]) for digit in digits)


def _value(tokens: list[str]) -> Decimal:
    """A scale multiplies all the smaller parts that stand before it."""
    parts: list[Decimal] = []
    for token in tokens:
        if scale := _SCALES.get(token):
            smaller: list[Decimal] = []
            # The part just before a large scale is its factor even when larger: "1500 thousand".
            while parts and (parts[-1] < scale or (scale > 100 and not smaller)):
                smaller.append(parts.pop())
            parts.append((sum(smaller, Decimal()) if smaller else Decimal(1)) * scale)
        else:
            parts.append(Decimal(_VALUES.get(token, token)))
    return sum(parts, Decimal())


def _plain(value: Decimal) -> str:
    return f"{value.normalize():f}"
