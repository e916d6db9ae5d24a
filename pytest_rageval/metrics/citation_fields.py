"""Take the citations out of an answer that is a JSON object, as structured output is."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from pytest_rageval.metrics.citation_sources import Sources
from pytest_rageval.model import Citation
from pytest_rageval.text.answer import as_list, json_object
from pytest_rageval.text.patterns import pattern
from pytest_rageval.text.sources import EXTENSION, URL, is_title

# Keys, without case and punctuation.
_KIND = r"(?:source|passage|context|chunk|doc|document|citation)"
_ID = r"(?:id|index|number|url)"
_LIST = pattern(rf"(?:used|cited)?(?:sources|citations|references|{_KIND}{_ID}s)(?:used|cited)?")
# These are also ordinary fields, as a river's source is.
_ONE = pattern(rf"source|citation|reference|{_KIND}{_ID}")
_NAME = pattern(rf"(?:{_KIND}|file)(?:{_ID}|name|title|path)?|{_ID}|ur[il]|link|name|title")
_QUOTE = pattern(r"quote|citedtext|snippet|excerpt|content|text")
_BETWEEN_FILES = pattern(rf"[,;，；] ?(?=\S+{EXTENSION}|{URL})", re.IGNORECASE)
_FILE_OR_ADDRESS = pattern(rf"{EXTENSION}|{URL}", re.IGNORECASE)


def split_fields(answer: str, sources: Sources) -> tuple[str, list[Citation]]:
    """Return the text that the statements are read from, and the citations in its fields."""
    found: list[Citation] = []

    def rest(value: object, is_whole: bool) -> object:
        if isinstance(value, list):
            return [rest(item, False) for item in value]
        if not isinstance(value, dict):
            return value
        citing = [key for key, item in value.items() if _cites(_plain(key), item, sources)]
        # The parser would take what is left under such a key for a list of sources.
        aside = {*citing, *filter(is_title, value)}
        kept = {key: rest(item, False) for key, item in value.items() if key not in aside}
        texts = [item for item in kept.values() if isinstance(item, str)]
        # In a list of claims, each object's sources are for its own words.
        statement = "" if is_whole else max(texts, key=len, default="")
        for key in citing:
            found.extend(replace(each, statement=statement) for each in _citations(value[key]))
        return kept

    with suppress(RecursionError):
        if fields := json_object(answer):
            return as_list(rest(fields, True)), found
    return answer, []


def _cites(key: str, value: object, sources: Sources) -> bool:
    if _LIST.fullmatch(key) or not _ONE.fullmatch(key):
        return bool(_LIST.fullmatch(key))
    name = str(value)
    is_id = sources.named(name) or sources.is_ruled_out(name) or _FILE_OR_ADDRESS.search(name)
    return bool(is_id or isinstance(value, int | dict | list))


def _citations(value: object) -> Iterator[Citation]:
    if isinstance(value, list):
        yield from (each for item in value for each in _citations(item))
    elif isinstance(value, dict) and all(key.strip("[]").isdecimal() for key in value):
        for key, item in value.items():
            yield from (replace(each, marker=key) for each in _citations(item))
    elif isinstance(value, dict):
        yield _from_object(value)
    elif value not in (None, "") and not isinstance(value, bool):
        yield from (Citation([name]) for name in _BETWEEN_FILES.split(str(value)))


def _from_object(item: dict[str, object]) -> Citation:
    fields = {_plain(key): str(value) for key, value in item.items() if value not in (None, "")}
    page = next((f"#page={fields[key]}" for key in fields if re.fullmatch(r"page\w*", key)), "")
    named = [value for key, value in fields.items() if _NAME.fullmatch(key)]
    names = [n if n.isdecimal() or "#" in n else n + page for n in named]
    # Beside a name, a number is what the answer's markers call the item.
    number = next(filter(str.isdecimal, names), "") if len(names) > 1 else ""
    quote = next((value for key, value in fields.items() if _QUOTE.fullmatch(key)), "")
    return Citation(names, quote, number and f"[{number}]")


def _plain(key: str) -> str:
    return re.sub(r"[\W_]", "", key).lower()
