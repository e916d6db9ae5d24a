"""Tell citations from words that only stand where one would, such as "[Save]" or "rows[0]"."""

import re
from itertools import groupby

from pytest_rageval.metrics.citation_sources import Sources
from pytest_rageval.text.candidates import CLAUSE_END
from pytest_rageval.text.patterns import pattern
from pytest_rageval.text.references import Reference
from pytest_rageval.text.source_names import number_in, pages_in
from pytest_rageval.text.sources import EXTENSION, PAGE, names_document

# A name has the first of these shapes that fits.
_SHAPES = {
    "number": pattern(r"\d+"),
    "file": pattern(rf".*{EXTENSION}(?:\W+(?:{PAGE}))*\W*", re.IGNORECASE),
    "id": pattern(r"(?!sic$)[a-z\d][\w/.:#-]+", re.ASCII),
    "title": pattern(r"\W*[^\W\da-z].*"),
}
_SLUG = pattern(r"[a-z]+(?:-[a-z]+)+")
_CLAUSE_END = pattern(CLAUSE_END)
_INDEXED = pattern(r"[A-Za-z_]\w{0,40}\Z", re.ASCII)


def meant_as_citations(references: list[Reference], text: str, sources: Sources) -> list[Reference]:
    """Keep the candidates that name a passage, or that are written as others which do."""
    groups = [list(group) for _, group in groupby(references, lambda r: r.candidate or r)]
    citing = [group for group in groups if _names_passage(group, sources)]
    styles = {_style(each) for group in citing for each in group}
    for each in references:
        is_bare_title = _shape(each.name) == "title" and each.marker[1:-1] == each.name
        if each.kind == "marker" and is_bare_title and sources.named(each.name):
            styles.add(("aside" if each.marker[0] in "(（" else "bracketed", "title"))

    def is_meant(group: list[Reference]) -> bool:
        if not group[0].candidate:
            return not (_is_index(group[0], text, sources) or _is_aside(group[0].name, sources))
        return group in citing or all(
            _is_invented(each, _style(each) in styles, len(group), text, sources) for each in group
        )

    return [each for group in filter(is_meant, groups) for each in group]


def _names_passage(group: list[Reference], sources: Sources) -> bool:
    kind, names = group[0].kind, [each.name for each in group]
    if not group[0].candidate:
        return False
    if kind in ("aside", "attributed"):
        return all(
            number_in(name) is None
            and (
                sources.with_id(name) or (_shape(name) in ("file", "title") and sources.named(name))
            )
            for name in names
        )
    # In "[1, 2024]" and "[1, apples]", the 1 is no passage's number.
    if any(map(str.isdecimal, names)) and not all(_could_number(n, sources) for n in names):
        return False
    return any(map(sources.named, names))


def _is_invented(each: Reference, is_usual: bool, count: int, text: str, sources: Sources) -> bool:
    """Whether a candidate that names no passage is a citation all the same."""
    name, shape = each.name, _shape(each.name)
    if each.kind == "cell":
        return is_usual or shape == "file" or (sources.have_documents and names_document(name))
    if each.kind == "bracketed" and shape == "number":
        return _could_number(name, sources) and (count == 1 or is_usual)
    if each.kind == "bracketed" and shape == "id":
        has_slugs = any(_SLUG.fullmatch(source.id) for source in sources.all)
        return is_usual or bool(has_slugs and _SLUG.fullmatch(name))
    if sources.mentioning(name.strip("《》")):
        return False
    if shape == "file":  # An aside may well name a file to edit.
        return is_usual or each.kind != "aside"
    if shape == "id" and sources.is_ruled_out(name):
        return True
    if each.kind == "bracketed":
        return is_usual and bool(_CLAUSE_END.match(text, each.span[1]))
    return is_usual and (names_document(name) if shape == "title" else bool(re.search(r"\d", name)))


def _could_number(name: str, sources: Sources) -> bool:
    lengths = {len(source.id) for source in sources.all if source.id.isdecimal()}
    return name.isdecimal() and len(name) in {1, 2, 3, *lengths}


def _is_index(marker: Reference, text: str, sources: Sources) -> bool:
    """Whether a marker is code that has no backticks, as in "rows[0]"."""
    start, end = marker.span
    word = _INDEXED.search(text, max(start - 41, 0), start)
    if not (word and re.fullmatch(r"\[\d+\]", text[start:end])):
        return False
    is_first = marker.name == "0" and (len(word[0]) == 1 or not _CLAUSE_END.match(text, end))
    is_code = (is_first or "_" in word[0]) and not sources.named(marker.name)
    return is_code or any(word[0] + marker.marker in source.text for source in sources.all)


def _is_aside(name: str, sources: Sources) -> bool:
    """Whether it only points to a part that no passage could be, as "(see step 2)" does."""
    have_pages = any(source.pages for source in sources.all)
    return bool(re.fullmatch(PAGE, name, re.IGNORECASE)) and not (have_pages and pages_in(name))


def _style(each: Reference) -> tuple[str, str]:
    return each.kind, "" if each.kind == "cell" else _shape(each.name)


def _shape(name: str) -> str:
    return next((shape for shape, form in _SHAPES.items() if form.fullmatch(name)), "")
