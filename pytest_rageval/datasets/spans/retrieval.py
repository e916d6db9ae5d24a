"""Work out which passages a request's answer was given, and which it had before reranking."""

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from pytest_rageval.datasets.cells import Cell
from pytest_rageval.datasets.passages import PASSAGE_KEYS, passages
from pytest_rageval.datasets.spans.attributes import decoded, listed
from pytest_rageval.datasets.spans.conventions import (
    ATTRIBUTES,
    GENERATE,
    KINDS_BY_NAME,
    REDACTED,
    RERANK,
    RETRIEVE,
    TOOL,
)
from pytest_rageval.datasets.spans.messages import answer_in, turns_in
from pytest_rageval.datasets.spans.span import Span, convention_of, outermost, walk
from pytest_rageval.datasets.tool_results import is_ruled_out
from pytest_rageval.datasets.values import BadValue, as_number, literal
from pytest_rageval.files.jsondata import dumps, loads
from pytest_rageval.model import Passage

# Keys under which a request returns the passages that it used. `sources` is often only the cited.
_USED_KEYS = ("context", "contexts", "source_documents", "source_nodes", "retrieved_contexts")
_PASSAGE_LISTS = (*_USED_KEYS, "documents", "docs", "nodes", "passages", "chunks")
# Keys under which a search returns its hits. `content` is an MCP tool's.
_HIT_KEYS = (
    *(*_PASSAGE_LISTS, "retrieved_documents", "results", "matches", "hits", "points"),
    *("output", "result", "sources", "content"),
)
# How instrumentors print LlamaIndex's nodes, and LangChain's documents.
_PRINTED_NODE = re.compile(r"<?NodeWithScore\(node=\w+\(id_='?(.+?)'?[,)].*score=([^)]+)\)>?", re.S)
_PRINTED_DOCUMENT = re.compile(r"page_content='(.*?)'(?: metadata=(\{.*\}))?", re.S)
_NOT_INSIDE = {RETRIEVE: GENERATE, RERANK: RETRIEVE}
_RAISE_LIMITS = (
    "Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT, which is 128 by default, "
    "and unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"
)


@dataclass(slots=True)
class Retrieval:
    contexts: list[Passage] = field(default_factory=list)
    candidates: list[Passage] = field(default_factory=list)
    # Why the passages, or only their text, are not known, and which setting records them.
    unknown: str | None = None


def is_search(span: Span) -> bool:
    return span.kind in (RETRIEVE, RERANK)


def was_sent(call: Span, *texts: str) -> bool:
    """Whether a model's prompt holds any of the texts."""
    sent = call.get("prompt") or call.get("input")
    parts = [str(sent), *(turn["content"] for turn in turns_in(sent))]
    return any(text in part for text in texts for part in parts)


def was_given(call: Span, found: list[Passage]) -> bool:
    """Whether a model's prompt holds the start of any of the passages, which it may cut short."""
    return was_sent(call, *filter(None, (passage.text.strip()[:40] for passage in found)))


def name_searches(root: Span) -> None:
    """Give a kind to the searches and rerankings that were traced without one."""
    for span in walk([root]):
        if span.get("documents") and span.kind in ("", GENERATE):
            _add_search(span)
    spans = walk([root])
    # Around a real retriever, a name such as `retrieve_documents` is only a wrapper's.
    has_retriever = any(span.kind == RETRIEVE for span in spans)
    for kind in (RERANK,) if has_retriever else (RETRIEVE, RERANK):
        for span in (s for s in spans if s.id and not s.kind and _kind_by_name(s.name) == kind):
            if kind == RETRIEVE and span.role == TOOL and is_ruled_out(span.tool):
                continue
            # The whole request may have such a name too.
            holds_more = any(inner.kind == _NOT_INSIDE[kind] for inner in walk([span]))
            # A reranking counts whatever its output, or what it dropped would be scored.
            if not holds_more and (kind == RERANK or span.error or _found_by(span) is not None):
                span.kind = kind


def _add_search(span: Span) -> None:
    """A span with documents is a search, unless it also answers. Then it holds an untimed one."""
    is_outermost = span.parent is not None and span.parent.parent is None
    has_answer = is_outermost and answer_in(span.get("output")) is not None
    if has_answer or any(inner.kind == GENERATE for inner in walk([span])):
        found = {
            name: span.attributes[name]
            for name in ATTRIBUTES["documents"]
            if name in span.attributes
        }
        search = replace(span, kind=RETRIEVE, end=None, error="", attributes=found, children=[])
        search.role = ""
        search.parent = span
        span.children.insert(0, search)
    else:
        span.kind = RETRIEVE


@lru_cache(maxsize=1024)
def _kind_by_name(name: str) -> str:
    return next((kind for kind, names in KINDS_BY_NAME.items() if names.match(name)), "")


def retrieval_of(tops: list[Span], output: Any) -> Retrieval:
    """Read the passages of a request, given its outermost spans and what it returned."""
    searches = sorted(filter(is_search, walk(tops)), key=lambda span: span.end or span.start)
    found = {span: _found_by(span) for span in searches if not span.error}
    given = [_as_passages(span.get("candidates")) for span in searches]
    seen = _once([p for each in (*given, *found.values()) for p in each or ()])
    ranking, silent = _last_ranking(tops, found)
    returned = _in_output(output, _USED_KEYS if searches else _PASSAGE_LISTS)
    if returned == []:
        # A service that wasn't asked for its sources returns none, whatever its model was given.
        calls = sorted((s for s in walk(tops) if s.kind == GENERATE), key=lambda s: s.start)
        returned = None if calls and was_given(calls[-1], ranking) else returned
    if returned is not None:
        # What the request returned has the last word, unless it is not the passages themselves.
        returned = _completed(returned, seen)
        ranked = {_key(p) for p in seen}
        if not searches or all(p.text and (silent or _key(p) in ranked) for p in returned):
            ranking, silent = returned, None
    elif not searches:
        fix = convention_of(walk(tops)).settings["retrieval"]
        return Retrieval(unknown=f"the trace has no retrieval step. {fix}")
    if silent:
        is_cut = silent.is_cut or (silent.get("documents") and not listed(silent.get("documents")))
        fix = _RAISE_LIMITS if is_cut else convention_of(walk(tops)).settings["documents"]
        problem = f"the span {silent.name!r} doesn't hold the passages that it found. {fix}"
        return Retrieval(unknown=problem)
    contexts = _completed(ranking, seen)
    is_reranked = list(map(_key, seen)) != list(map(_key, _once(contexts)))
    retrieval = Retrieval(contexts, seen if is_reranked else [])
    if contexts and not any(passage.text for passage in contexts):
        fix = convention_of(searches or tops).settings["text"]
        retrieval.unknown = f"the trace doesn't hold the passages' text. {fix}"
    return retrieval


def _last_ranking(
    tops: list[Span], found: dict[Span, list[Passage] | None]
) -> tuple[list[Passage], Span | None]:
    """Return the passages left after every search and reranking, or a span that doesn't say."""

    def counts(span: Span) -> bool:
        """A search that wraps others speaks for them, if it recorded anything."""
        if span not in found:
            return False
        is_blank = found[span] is None and not (span.is_cut or span.get("documents"))
        return not (is_blank and any(inner in found for inner in walk(span.children)))

    # Each is a list of searches, in which a reranking takes the place of those that fed it.
    rounds: list[list[Span]] = []
    for span in outermost(tops, counts):
        if span.kind == RERANK:
            before = rounds[-1] if rounds else []
            found[span] = _kept_by(span, [p for each in before for p in found[each] or ()])
            apart = [other for other in before if _is_other_branch(other, span, found)]
            rounds[-1:] = [[*(before if _is_beside(span, before, found) else apart), span]]
        elif rounds and rounds[-1][-1].kind == RETRIEVE:
            rounds[-1].append(span)
        else:
            rounds.append([span])
    last = [span for spans in rounds for span in spans]
    silent = next((span for span in last if found[span] is None), None)
    lists = [found[span] or [] for span in last]
    # One search's repeats are its own ranking. Among several, a passage counts once.
    return lists[0] if len(lists) == 1 else _once([p for each in lists for p in each]), silent


def _is_other_branch(search: Span, rerank: Span, found: dict[Span, list[Passage] | None]) -> bool:
    """Whether a search ran apart from a reranking and its own search, and sent it nothing."""
    branch = walk([rerank.parent or rerank])
    if search in branch or not any(span.kind == RETRIEVE for span in branch):
        return False
    sent = {passage.text for passage in _as_passages(rerank.get("candidates")) or ()}
    return bool(sent) and sent.isdisjoint(passage.text for passage in found[search] or ())


def _is_beside(span: Span, before: list[Span], found: dict[Span, list[Passage] | None]) -> bool:
    """Whether a reranking had a search of its own: it kept a hit that those before it did not."""
    if not before or any(other.kind != RERANK or found[other] is None for other in before):
        return False
    kept = {_key(p) for other in before for p in found[other] or ()}
    searched = {_key(p) for other in found if other.kind == RETRIEVE for p in found[other] or ()}
    return any(_key(p) in searched - kept for p in found[span] or ())


def _kept_by(span: Span, searched: list[Passage]) -> list[Passage] | None:
    """Read a reranking, which may give passages only by their place among those it was sent."""
    if (kept := _found_by(span)) is not None:
        are_numbers = kept and all(not p.text and p.id.isdecimal() for p in kept)
        are_places = (
            are_numbers and searched and not {p.id for p in kept} <= {p.id for p in searched}
        )
        return None if are_places else kept
    output = decoded(span.get("output"))
    hits = listed(output.get("results") if isinstance(output, dict) else output) or []
    given = _as_passages(span.get("candidates")) or searched
    places: list[Any] = [hit.get("index") if isinstance(hit, dict) else None for hit in hits]
    if places and all(type(place) is int and 0 <= place < len(given) for place in places):
        return [given[place] for place in places]
    return None


def _found_by(span: Span) -> list[Passage] | None:
    documents = None if span.is_cut else _as_passages(span.get("documents"))
    if documents and all(passage.text for passage in documents):
        return documents
    given = decoded(span.get("output"))
    # A graph's step returns its state, where the passages are under a name of the team's choice.
    own = [key for key in given if _are_documents(given[key])] if isinstance(given, dict) else []
    ranked = [key for key in own if span.kind == RERANK and "rank" in key]
    output = _in_output(given, (*ranked, *_HIT_KEYS, *(own if len(own) == 1 else ())), bare=True)
    return output if documents is None else _completed(documents, output or [])


def _are_documents(value: Any) -> bool:
    has_some = isinstance(value, list) and bool(value) and not turns_in(value)
    return has_some and all(isinstance(item, dict) for item in value)


def _in_output(output: Any, keys: tuple[str, ...], *, bare: bool = False) -> list[Passage] | None:
    output = decoded(output)
    if isinstance(output, dict):
        inner = (_in_output(output[key], keys, bare=True) for key in keys if key in output)
        return next((found for found in inner if found is not None), None)
    return _as_passages(output) if bare else None


def _as_passages(value: Any) -> list[Passage] | None:
    if (items := listed(value)) is None:
        return None
    if any(isinstance(item, float) for item in items):
        return None  # These are scores.
    if len(items) == 1 and isinstance(items[0], list) and not _is_pair(items[0]):
        items = items[0]  # Vector stores answer a batch of queries.
    try:
        if all(isinstance(item, dict) for item in items):
            return [_passage_in(dumps(item)) for item in items]
        return passages(list(map(_readable, items)), Cell())
    except BadValue:
        return None


@lru_cache(maxsize=4096)
def _passage_in(document: bytes) -> Passage:
    """A trace repeats a document in span after span, and so does one trace after another."""
    return passages([_readable(loads(document.decode()))], Cell())[0]


def _is_pair(items: list[Any]) -> bool:
    return len(items) == 2 and isinstance(items[1], int | float)


def _readable(item: Any) -> Any:
    """Turn a recorded document into one of the shapes in which systems return passages."""
    if isinstance(item, str):
        if node := _PRINTED_NODE.fullmatch(item):
            return {"id": node[1], "score": as_number(node[2])}
        if printed := _PRINTED_DOCUMENT.fullmatch(item):
            return {"text": printed[1], "metadata": literal(printed[2] or "{}")}
        return {} if item == REDACTED else item
    if not isinstance(item, dict):
        return item
    for wrapper in ("document", "kwargs"):
        if isinstance(inner := item.get(wrapper), dict):
            item = inner if wrapper == "kwargs" else {**item, wrapper: None, **inner}
    if isinstance(item.get("metadata"), str):
        meta = decoded(item["metadata"])
        item = {**item, "metadata": meta if isinstance(meta, dict) else None}
    return {k: v for k, v in item.items() if not (k in PASSAGE_KEYS and v == REDACTED)}


def _key(passage: Passage) -> tuple[str, str | None]:
    # Teams also give all of a document's chunks one id.
    return passage.text, passage.id or passage.doc_id


def _once(found: list[Passage]) -> list[Passage]:
    """Drop repeats, and the bare ids of passages that are also there with their text."""
    whole = {passage.id for passage in found if passage.text}
    first: dict[object, Passage] = {}
    for passage in found:
        if passage.text or passage.id not in whole:
            first.setdefault(_key(passage), passage)
    return list(first.values())


def _completed(found: list[Passage], known: list[Passage]) -> list[Passage]:
    """Fill in passages that are given by only their id or their text from a fuller record."""
    by_id = {passage.id: passage for passage in known[::-1] if passage.id}
    by_text = {passage.text: passage for passage in known[::-1] if passage.text}

    def completed(passage: Passage) -> Passage:
        if passage.text and (passage.id or passage.doc_id):
            return passage
        fuller = by_text.get(passage.text) if passage.text else by_id.get(passage.id)
        if fuller is None:
            return passage
        return fuller if passage.score is None else replace(fuller, score=passage.score)

    return list(map(completed, found))
