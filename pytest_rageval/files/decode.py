"""Text files in the encodings that editors and spreadsheets save."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pytest_rageval.errors import InputError, Problem, usage_error
from pytest_rageval.files.limits import MAX_LINE
from pytest_rageval.files.paths import missing, shown
from pytest_rageval.model import Place

_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_WESTERN = frozenset(
    "àáâãäåæçèéêëìíîïñòóôõöøùúûüÿœßÀÁÂÄÅÆÇÈÉÊÍÎÑÓÔÖØÚÜ€£¥©®™°±²µ§·×½¼¿¡«»‘’“”„–—…•\xa0"
)
_CONFLICT = re.compile(r"<{7}( |$)|>{7}( |$)|={7}$")
_SAVE_AS_UTF8 = 'Save it as UTF-8 (in Excel: "CSV UTF-8").'
_BLOCK = 1 << 20


def read_text(path: Path) -> str:
    """The file's text, with no byte-order mark and with every line ending in a line feed."""
    with reading(path):
        return path.read_text(detect_encoding(path)).lstrip("\ufeff")


def read_lines(path: Path) -> Iterator[str]:
    """The lines of `read_text`, one at a time."""
    with reading(path), path.open(encoding=detect_encoding(path)) as stream:
        number = 0
        while line := stream.readline(MAX_LINE + 1):
            number += 1
            if len(line) > MAX_LINE:
                message = f"the line is longer than {MAX_LINE:,} characters"
                raise usage_error(message, "Put each row on a line.", Place(shown(path), number))
            # Files joined with `cat` have a mark in the middle.
            yield line.lstrip("\ufeff") if line[0] == "\ufeff" else line


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the operating system's refusal to read `path` into an InputError."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(missing(path)) from None
    except OSError as error:
        message = f"can't be read: {error.strerror or error}"
        raise usage_error(message, "Name a readable file.", Place(shown(path))) from None


def conflict_marker(line: str, place: Place) -> Problem | None:
    if not _CONFLICT.match(line):
        return None
    return Problem(
        place, "", "a merge-conflict marker", "Finish the merge, and remove the markers."
    )


def detect_encoding(path: Path) -> str:
    """A codec that decodes the whole file. It leaves a byte-order mark in the text."""
    with path.open("rb") as stream:
        head = stream.read(4096)
        declared = next((name for bom, name in _BOMS.items() if head.startswith(bom)), None)
        encoding = declared or _unmarked_utf16(head) or "utf-8"
        decoder = codecs.getincrementaldecoder(encoding)()
        stream.seek(0)
        try:
            while block := stream.read(_BLOCK):
                if "\x00" in decoder.decode(block):
                    raise _not_text(path)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return _legacy_encoding(path, encoding, guess=encoding == "utf-8" and not declared)
    return encoding


def _unmarked_utf16(head: bytes) -> str | None:
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) <= max(len(head) // 20, 4 * min(even, odd)):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _legacy_encoding(path: Path, tried: str, *, guess: bool) -> str:
    data = path.read_bytes()
    text = data.decode(tried, errors="replace")
    if "\x00" in text:
        raise _not_text(path)
    bad = text.count("\ufffd")
    # Mostly valid UTF-8 is damaged UTF-8, whatever else would decode it.
    if guess and sum(map(len, _NOT_ASCII.findall(text))) - bad <= bad:
        if _is_chinese(data):
            return "gb18030"
        if _is_western(data):
            return "cp1252"
    place = Place(shown(path), text.count("\n", 0, text.find("\ufffd")) + 1)
    message = f"not valid {tried.upper()}: the file is damaged, or in an encoding that is not read"
    raise usage_error(message, _SAVE_AS_UTF8, place)


def _is_chinese(data: bytes) -> bool:
    """Nearly any bytes decode as GBK, but only real Chinese keeps to its common characters."""
    try:
        foreign = "".join(_NOT_ASCII.findall(data.decode("gb18030")))
    except UnicodeDecodeError:
        return False
    leads = foreign.encode("gb2312", errors="ignore")[::2]
    # Korean and Japanese in EUC share these codes, but stay out of the upper common rows.
    upper_rows = sum(0xC9 <= lead <= 0xD7 for lead in leads)
    rare_rows = sum(lead > 0xD7 or 0xA4 <= lead <= 0xA8 for lead in leads)
    common = len(leads) - rare_rows
    return common >= 0.75 * len(foreign) and (len(leads) < 30 or upper_rows > len(leads) / 20)


def _is_western(data: bytes) -> bool:
    runs = _NOT_ASCII.findall(data.decode("cp1252", errors="replace"))
    return all(len(run) <= 3 and _WESTERN.issuperset(run) for run in runs)


def _not_text(path: Path) -> InputError:
    return usage_error("not a text file: it holds NUL bytes", _SAVE_AS_UTF8, Place(shown(path)))
