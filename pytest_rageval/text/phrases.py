"""Whether a text says a phrase, whatever its case, width, spacing or way of writing numbers."""

import re
from functools import lru_cache

from pytest_rageval.text.amounts import read
from pytest_rageval.text.dates import MONTHS, Date
from pytest_rageval.text.normalize import fold
from pytest_rageval.text.numbers import find_numbers, respelled, uses_decimal_comma

# Stands for a number's sign, which then can't be taken for a hyphen or a dash.
_MINUS = "¬"
# Scripts that put spaces between words, where a match must not begin or end inside one.
_LETTER = r"[a-z\u00df-\u024f\u0370-\u052f]"
_TOKEN = re.compile(rf"{_MINUS}?\d+(?:\.\d+)*|{_LETTER}+|\S")
_JOINING_HYPHEN = re.compile(r"-(?<=\w-)(?=\w)")
_TRAILING_ZEROS = re.compile(r"(?<![\d.])(\d+)(?:\.0+|(\.\d*[1-9])0+)(?!\.?\d)")
_DIGIT = re.compile(r"\d")
# An expected answer taken from a table "in millions" leaves out the scale. "$25" is a price.
_BARE_FIGURE = re.compile(rf" (?:[$€£¥] (?={_MINUS}?\d{{4}}))?{_MINUS}?[\d.]+ ")
_MARKUP = str.maketrans("", "", "*`\u00ad\u200b\u200c\u200d\u2060\ufeff")


def mentions(text: str, phrase: str) -> bool:
    """Whole words and numbers only: "15" is in "fifteen days", and not in "150" or "-15"."""
    phrase = _trimmed(phrase)
    wanted, by_value = _as_written(phrase), _by_value(phrase)
    if not _DIGIT.search(by_value):
        return bool(wanted.strip()) and _words(phrase) in _words(text)
    if wanted in _as_written(text):
        return True
    if _BARE_FIGURE.fullmatch(wanted) and wanted in _as_written(text, scaled=False):
        return True
    # A phrase is too short to show its language, so "1.234" is read as the text would mean it.
    if re.search(r"\d[./ ]\d", phrase) and uses_decimal_comma(text):
        by_value = _by_value(phrase, decimal_comma=True)
    said = _by_value(text)
    return any(by_value.replace("¥", to) in said.replace("¥", to) for to in ("yuan", "yen"))


def canonical(text: str) -> str:
    """The form in which two values are the same value."""
    return _by_value(_trimmed(text)).strip()


def _trimmed(text: str) -> str:
    return text.strip().rstrip(".。!！") or text


@lru_cache(maxsize=256)
def _words(text: str) -> str:
    """The words, numbers and marks of a text, each between spaces."""
    folded = _JOINING_HYPHEN.sub(" ", fold(text).translate(_MARKUP))
    if "0" in folded:
        folded = _TRAILING_ZEROS.sub(r"\1\2", folded)
    return f" {' '.join(_TOKEN.findall(folded))} "


@lru_cache(maxsize=256)
def _as_written(text: str, scaled: bool = True) -> str:
    """With numbers in digits and all else left in place, so that part of a date is still found."""
    text = text.translate(_MARKUP).lower()
    numbers = find_numbers(text)
    if not scaled:
        numbers = [number._replace(value=number.figure) for number in numbers]
    # Folding would run the digits of "1½" and "10²" together.
    return _words(re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞²³¹⁰-⁹])", " ", respelled(text, numbers, _MINUS)))


@lru_cache(maxsize=256)
def _by_value(text: str, decimal_comma: bool | None = None) -> str:
    """With each amount, date and time in one spelling."""
    text = text.translate(_MARKUP)
    amounts, moments = read(text, decimal_comma)
    spellings = []
    for amount, following in zip(amounts, [*amounts[1:], None], strict=False):
        written = text[amount.start : amount.end]
        # Leading zeros belong to a code.
        value = written if written.isdecimal() and written[0] == "0" else ""
        spelling = (value or f"{amount.value:f}".replace("-", _MINUS)) + " " * bool(amount.unit)
        spelling += f"{amount.unit} " if amount.unit else ""
        if amount.opens_range and following:
            spellings.append((amount.start, following.start, f"{spelling} "))
        else:
            spellings.append((amount.start, amount.end, spelling))
    for moment in moments:
        if isinstance(moment, Date):
            # In this order, "May 2018" and "May 18" are both part of the whole date.
            parts = (moment.year, MONTHS[moment.month - 1].split()[0], moment.day)
            spelling = " ".join(str(part) for part in parts if part)
        else:
            spelling = f"{moment.hour}:{moment.minute:02}"
        spellings.append((moment.start, moment.end, spelling))
    pieces, position = [], 0
    for start, end, spelling in sorted(spellings):
        pieces += [text[position:start], spelling]
        position = end
    # A hyphen that joined a unit to the next word now stands alone.
    return _words("".join([*pieces, text[position:]])).replace(" - ", " ")
