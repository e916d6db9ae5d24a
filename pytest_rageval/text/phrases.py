"""Whether a text says a phrase, whatever its case, width, spacing or way of writing numbers."""

import re
from functools import lru_cache

from pytest_rageval.text.normalize import fold
from pytest_rageval.text.numbers import with_digits

# Scripts that put spaces between words, where a match must not begin or end inside one.
_LETTER = r"[a-z\u00df-\u024f\u0370-\u052f]"
_UNIT = re.compile(rf"\d+(?:\.\d+)*|{_LETTER}+|\S")
_MARKUP = str.maketrans("", "", "*`")


def mentions(text: str, phrase: str) -> bool:
    """Whole words and numbers only: "15" is in "fifteen days", and not in "150" or "1.15"."""
    wanted = canonical(phrase)
    return bool(wanted) and f" {wanted} " in f" {_units(text)} "


def canonical(text: str) -> str:
    """The form in which two values are the same value."""
    return _units(text.strip().rstrip(".。!！") or text)


@lru_cache(maxsize=256)
def _units(text: str) -> str:
    folded = with_digits(fold(text).translate(_MARKUP))
    # A hyphen after a word joins, as in "15-day"; before a number alone, it is a sign.
    folded = re.sub(r"(?<=\w)-(?=\w)", " ", folded)
    folded = re.sub(r"(?<![\d.])(\d+)(?:\.0+|(\.\d*[1-9])0+)(?!\.?\d)", r"\1\2", folded)
    return " ".join(_UNIT.findall(folded))
