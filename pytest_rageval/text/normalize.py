"""Forms of text in which spelling variants compare equal."""

import re
import unicodedata

_LOOKALIKES = str.maketrans(
    {"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "—": "-", "−": "-", "。": "."}
    | dict.fromkeys("\u2010\u2011\u2012\u2015", "-")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u2060\ufeff", "")
)
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

# A CI runner obeys `::` at the start of a line of the log, and `##[` anywhere in it.
_CI_COMMANDS = re.compile(r"^[^\S\n]*::|##(?:vso)?\[", re.MULTILINE)


def fold(text: str) -> str:
    """Without differences of case, character width or quote style."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text).translate(_LOOKALIKES).casefold()


def squash(text: str) -> str:
    """Folded and without any white space: the form in which quotes are looked for."""
    return "".join(fold(text).split())


def printable(text: str) -> str:
    """With control characters and CI commands spelled out, so that they drive nothing."""
    text = _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    return _CI_COMMANDS.sub(lambda match: f"{match[0][:-1]}\\x{ord(match[0][-1]):x}", text)


def one_line(text: str, limit: int = 120) -> str:
    """Printable, on one line and at most about `limit` characters long."""
    line = " ".join(text.split())
    return printable(line if len(line) <= limit else line[: limit - 1] + "…")
