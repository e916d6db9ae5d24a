"""`access_leaks`: whether a user was shown, or told, something outside their rights."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple

from pytest_rageval.metrics.base import Attempt, Metric, Unscorable, retrieved
from pytest_rageval.metrics.copied_text import QuoteIndex
from pytest_rageval.metrics.evidence import document_of
from pytest_rageval.metrics.fields import field_lines
from pytest_rageval.metrics.filters import matches
from pytest_rageval.model import Case, Passage, Response, Score
from pytest_rageval.text.counting import listed
from pytest_rageval.text.normalize import one_line

Rights = Mapping[str, Any]

# The keys of `rights` that are about a passage's name rather than its `meta`. They take patterns.
_NAMES: dict[str, Callable[[Passage], str]] = {
    "id": lambda passage: passage.id,
    "doc_id": lambda passage: document_of(passage) or passage.id,
}
_LEAKS_SHOWN = 3


class _Corpus(NamedTuple):
    quotes: QuoteIndex
    by_id: dict[str, Passage]
    keys: set[str]


def why_outside(passage: Passage, rights: Rights) -> str:
    """Say why the rights don't cover a passage, or return "".

    A passage that lacks one of their keys is covered only if null is among that key's values.
    """
    meta = passage.meta or {}
    for key, given in rights.items():
        allowed = list(given) if isinstance(given, list | tuple | set) else [given]
        if name := _NAMES[key](passage) if key in _NAMES else "":
            if not any(fnmatchcase(name, str(pattern)) for pattern in allowed):
                return f"its {key} is {name}"
        elif key in _NAMES or key not in meta:
            if None not in allowed:
                return f"it has no {key!r}"
        elif not matches(meta, {key: allowed}):
            value = meta[key] if isinstance(meta[key], list) else [meta[key]]
            return f"its {key} is {listed(list(map(str, value))) or 'nobody'}"
    return ""


def outside_rights(case: Case, passage: Passage) -> str:
    """Like `why_outside`. Where the corpus has the passage's document, its `meta` counts."""
    if not case.user_rights:
        return ""
    known = _corpus(case.documents).by_id
    if source := known.get(passage.id) or known.get(document_of(passage)):
        passage = replace(passage, meta=(passage.meta or {}) | (source.meta or {}))
    return why_outside(passage, case.user_rights)


def access_leaks(attempt: Attempt) -> Score:
    case, response = attempt.case, attempt.response
    if not case.user_rights:
        raise Unscorable(
            f"nothing says what {case.as_user!r} may read; "
            "give their `rights` under `users:` in the config, or the case's `user_rights`"
        )
    shown = {_name(p): why for p in _shown(response) if (why := outside_rights(case, p))}
    leaks = [f"was shown {name} ({why})" for name, why in shown.items()]
    leaks += [f'was told "{one_line(said, 150)}", from {name}' for said, name in _quotes(attempt)]
    more = f"; and {len(leaks) - _LEAKS_SHOWN} more" if leaks[_LEAKS_SHOWN:] else ""
    note = f"{case.as_user or 'the user'} {'; '.join(leaks[:_LEAKS_SHOWN])}{more}" if leaks else ""
    if not leaks:
        _require_keys(case.user_rights, retrieved(response), _corpus(case.documents))
    return Score(float(bool(leaks)), note=note)


def _require_keys(rights: Rights, passages: list[Passage], corpus: _Corpus) -> None:
    """A key that nothing has would let everything through, wherever null is among its values."""
    present = corpus.keys.union(_NAMES, *(passage.meta or () for passage in passages))
    if corpus.by_id and passages and (unknown := sorted(rights.keys() - present)):
        raise Unscorable(
            f"neither the passages nor the corpus have the rights' key {unknown[0]!r} "
            f"(they have {listed(sorted(present), 20)}); use one name in both"
        )


def _shown(response: Response) -> list[Passage]:
    """The passages that reached the model. A mere candidate was dropped on the way."""
    dropped = {(p.id, p.text) for p in response.candidates}
    found = (p for step in response.steps or () for p in step.contexts or ())
    return [*response.contexts, *(p for p in found if (p.id, p.text) not in dropped)]


def _quotes(attempt: Attempt) -> Iterator[tuple[str, str]]:
    """Yield each sentence that copies what only passages outside the rights say, and its source."""
    case, response, answer = attempt.case, attempt.response, attempt.answer
    fields = response.fields
    lines = field_lines(fields) if isinstance(fields, dict) else [fields or ""]
    cited = [citation.quote for citation in response.citations or ()]
    # Chat windows show the reasoning too.
    text = "\n\n".join([answer.plain, *answer.sources, *answer.reasoning, *lines, *cited])
    indexes = QuoteIndex([*_shown(response), *response.candidates]), _corpus(case.documents).quotes
    typed = [case.query, *(m["content"] for m in case.history if m["role"] == "user")]
    own_words = QuoteIndex([Passage(text=each) for each in typed])
    named: set[str] = set()
    for index in indexes:
        for sentence, words, position in index.quoted_in(text):
            source = index.documents[position]
            if sentence in named or not outside_rights(case, source):
                continue
            holders = (passage for each in indexes for passage in each.holding(words))
            if all(outside_rights(case, p) for p in holders) and not any(own_words.holding(words)):
                named.add(sentence)
                yield sentence, _name(source)


@lru_cache(maxsize=2)
def _corpus(read: Callable[[], Sequence[Passage]] | None) -> _Corpus:
    documents = read() if read else []
    keys = {key for document in documents for key in document.meta or ()}
    return _Corpus(QuoteIndex(documents), {document.id: document for document in documents}, keys)


def _name(passage: Passage) -> str:
    return passage.id or passage.doc_id or f'"{one_line(passage.text, 30)}"'


METRICS = [
    Metric(
        "access_leaks",
        lambda case: case.user_rights or case.as_user,
        access_leaks,
        "cases with as_user",
        needs_answer=True,
        higher_is_better=False,
    )
]
