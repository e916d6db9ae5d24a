"""Say what is wrong with a citation, or with a statement that has no good one."""

from collections.abc import Sequence

from pytest_rageval.metrics.citation_question import Finding
from pytest_rageval.metrics.citation_reading import Cited
from pytest_rageval.metrics.citation_scope import CitedAnswer
from pytest_rageval.model import Claim
from pytest_rageval.text.claims import quoted
from pytest_rageval.text.counting import listed
from pytest_rageval.text.normalize import one_line
from pytest_rageval.text.references import ADDRESS
from pytest_rageval.text.source_names import number_in


def invalid(answer: CitedAnswer, cited: Cited, indexes: list[int]) -> Claim:
    is_placed = indexes and (cited.role != "listed" or len(indexes) == 1)
    text = quoted(answer.statements[indexes[-1]]) if is_placed else shown(cited)
    return Claim(text, False, _names_nothing(cited, answer))


def wrong(
    answer: CitedAnswer, cited: Cited, indexes: list[int], findings: Sequence[Finding]
) -> Claim:
    """Describe a citation that supports none of the statements that it is for."""
    lacking = [index for index in indexes if not findings[index].supporting]
    # The last is the one that a marker stands in.
    index = ([n for n in lacking if findings[n].better is not None] or lacking or indexes)[-1]
    is_for_all = cited.role == "listed" and len(indexes) > 1
    named = _named(cited, answer)
    if not cited.sources:
        reason = _names_nothing(cited, answer)
    elif is_for_all:
        reason = f"it cites {named}, which supports none of the answer's statements"
    else:
        does = "does not support it" if lacking else "adds nothing to its other citations"
        reason = f"it cites {named}, which {does}"
    if lacking and not (is_for_all and findings[index].better is None):
        return _with_advice(answer, index, reason, findings[index])
    return Claim(shown(cited) if is_for_all else quoted(answer.statements[index]), False, reason)


def unsupported(answer: CitedAnswer, index: int, finding: Finding) -> Claim:
    """Describe a statement that its citations, if it has any, don't support."""
    cited = answer.cited_for(index)
    if valid := list(dict.fromkeys(_named(each, answer) for each in cited if each.sources)):
        verb = "does" if len(valid) == 1 else "do"
        reason = f"it cites {listed(valid)}, which {verb} not support it"
    else:
        reason = _names_nothing(cited[0], answer) if cited else "it has no citation"
    return _with_advice(answer, index, reason, finding)


def shown(cited: Cited) -> str:
    """Return a citation as it is written, with what the list of sources says that it is."""
    marker = one_line(cited.marker, 100)
    is_plain = cited.name in cited.marker or number_in(cited.name) is not None
    return marker if is_plain else f"{marker} ({one_line(cited.name, 100)})"


def _named(cited: Cited, answer: CitedAnswer) -> str:
    numbers = list(dict.fromkeys(str(answer.sources.position(n) + 1) for n in cited.sources))
    return f"{one_line(cited.marker, 100)} (passage{'s' * (len(numbers) > 1)} {listed(numbers)})"


def _names_nothing(cited: Cited, answer: CitedAnswer) -> str:
    sources = answer.sources
    if cited.misquote:
        quote = one_line(cited.misquote, 100)
        return f'it cites {shown(cited)}, which does not have the quote "{quote}"'
    if address := ADDRESS.search(cited.name):
        return f"it links to {one_line(address[0], 200)}, which no retrieved passage has"
    count = sources.position(len(sources.all) - 1) + 1 if sources.all else 0
    among = f"none of the {count} retrieved passages" if count > 1 else "no retrieved passage"
    is_from_0 = count and number_in(cited.name) == 0 and sources.numbers == "from_1"
    hint = " (if the first is 0, set `citation_numbers: from_0`)" if is_from_0 else ""
    return f"it cites {shown(cited)}, which names {among}{hint}"


def _with_advice(answer: CitedAnswer, index: int, reason: str, finding: Finding) -> Claim:
    text, better = quoted(answer.statements[index]), finding.better
    if better is None:
        return Claim(text, False, f"{reason}, and no retrieved passage supports it")
    reason = f"{reason}; it should cite {answer.sources.shown(better)}"
    reason += ", together with what supports the rest" if finding.needs_several else ""
    return Claim(text, False, reason, answer.sources.all[better].passage)
