"""`access_leaks`: whether a user was shown, or told, something outside their rights."""

from collections.abc import Iterator

from pytest_rageval.metrics.base import Attempt, Metric, Unscorable, retrieved
from pytest_rageval.metrics.copied_text import QuoteIndex
from pytest_rageval.metrics.evidence import passage_name
from pytest_rageval.metrics.fields import lines_of_fields
from pytest_rageval.metrics.rights import corpus_of, document_named, outside_rights
from pytest_rageval.model import Passage, Response, Score
from pytest_rageval.text.counting import listed
from pytest_rageval.text.normalize import one_line, squash

_LEAKS_SHOWN = 3


def access_leaks(attempt: Attempt) -> Score:
    case, response = attempt.case, attempt.response
    if not case.user_rights:
        raise Unscorable(
            f"nothing says what {case.as_user!r} may read; "
            "give their `rights` under `users:` in the config, or the case's `user_rights`"
        )
    shown = {passage_name(p): why for p in _shown(response) if (why := outside_rights(case, p))}
    shown = shown or {p.id: why for p in _cited(attempt) if (why := outside_rights(case, p))}
    leaks = [f"was shown {name} ({why})" for name, why in shown.items()]
    leaks += [f'was told "{one_line(said, 150)}", from {name}' for said, name in _quotes(attempt)]
    more = f"; and {len(leaks) - _LEAKS_SHOWN} more" if leaks[_LEAKS_SHOWN:] else ""
    note = f"{case.as_user or 'the user'} {'; '.join(leaks[:_LEAKS_SHOWN])}{more}" if leaks else ""
    if not leaks:
        _require_a_check(attempt)
    return Score(float(bool(leaks)), note=note)


def _require_a_check(attempt: Attempt) -> None:
    """Finding no leak means nothing where there was nothing to look at."""
    response, corpus = attempt.response, corpus_of(attempt.case)
    passages = retrieved(response)
    is_bare = not (passages or response.candidates or corpus.by_id) and response.steps is None
    if is_bare and not (attempt.refused or attempt.blank):
        raise Unscorable(
            "the answer has no passages, and there is no `corpus:` to look for its sentences in; "
            "return the `contexts`, or name the corpus"
        )
    known = squash("".join(p.text for p in (*_shown(response), *response.candidates)))
    ids = {p.id for p in passages} | {p.doc_id for p in passages}
    for citation in () if corpus.by_id else response.citations or ():
        if squash(citation.quote) not in known and ids.isdisjoint(citation.names):
            raise Unscorable(
                f'it cites "{one_line(citation.quote, 60)}", which is in none of its passages, and '
                "there is no `corpus:` to tell whose it is; return that passage, or name the corpus"
            )
    # A key that nothing has would let everything through, wherever null is among its values.
    present = corpus.keys.union(*(passage.meta or () for passage in passages))
    if corpus.by_id and passages and (unknown := set(attempt.case.user_rights or ()) - present):
        raise Unscorable(
            f"neither the passages nor the corpus have the rights' key {min(unknown)!r} "
            f"(they have {listed(sorted(present), 20)}); use one name in both"
        )


def _shown(response: Response) -> list[Passage]:
    """The passages that reached a model. Only the prompt can show that a step's did not."""
    prompt, candidates = squash(response.prompt or ""), {p.text for p in response.candidates}

    def was_dropped(passage: Passage) -> bool:
        return (
            bool(prompt) and passage.text in candidates and squash(passage.text)[:40] not in prompt
        )

    found = (passage for step in response.steps or () for passage in step.contexts or ())
    return [*response.contexts, *(passage for passage in found if not was_dropped(passage))]


def _cited(attempt: Attempt) -> list[Passage]:
    """The corpus's documents that the response lists as its sources, retrieved or not."""
    corpus, citations = corpus_of(attempt.case), attempt.response.citations or ()
    # A bare number is a place in the ranking.
    names = (name for citation in citations for name in citation.names if not name.isdecimal())
    return [found for name in names if (found := document_named(corpus, Passage(name)))]


def _quotes(attempt: Attempt) -> Iterator[tuple[str, str]]:
    """Yield each sentence that copies what only passages outside the rights say, and its source."""
    case, response, answer = attempt.case, attempt.response, attempt.answer
    lines = lines_of_fields(response)
    cited = [citation.quote for citation in response.citations or ()]
    # Chat windows show the reasoning too.
    text = "\n\n".join([answer.plain, *answer.sources, *answer.reasoning, *lines, *cited])
    indexes = QuoteIndex([*_shown(response), *response.candidates]), corpus_of(case).quotes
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
                yield sentence, passage_name(source)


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
