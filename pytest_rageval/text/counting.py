"""Format numbers, counts and lists for messages."""

import math
from collections.abc import Sequence

_WARNINGS_SHOWN = 5


def number(value: float | None, beside: float | None = None, *, signed: bool = False) -> str:
    """Format with three decimals, or with more if that tells the value from the limit `beside`.

    A small value, such as a cost of 0.00042, keeps two significant digits.
    """
    if value is None:
        return "-"
    digits = 0 if abs(value) >= 1000 else 3
    if abs(value) < 0.01 and round(value, 9) != round(value, 3):
        digits = 1 - math.floor(math.log10(abs(float(f"{value:.2g}"))))
    while beside is not None and digits < 9 and round(value, digits) == round(beside, digits):
        digits += 1
    return f"{value:{'+' if signed else ''}z.{digits}f}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(items[:most])
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown


def first_warnings(warnings: list[str]) -> list[str]:
    """Keep the first few, since a messy file's warnings would push all else off the screen."""
    hidden = len(warnings) - _WARNINGS_SHOWN
    more = [f"... and {hidden:,} more: see `rageval validate`."] if hidden > 0 else []
    return warnings[:_WARNINGS_SHOWN] + more
