"""Find the requests in a trace, and write each as the row that `Recorder` would have written."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from typing import Any, NamedTuple

from pytest_rageval.datasets.agent_messages import run_in
from pytest_rageval.datasets.names import is_error
from pytest_rageval.datasets.responses import error_text
from pytest_rageval.datasets.spans.attributes import decoded, listed
from pytest_rageval.datasets.spans.conventions import ASIDE, GENERATE, RERANK, RETRIEVE
from pytest_rageval.datasets.spans.costs import timings_of, usage_of
from pytest_rageval.datasets.spans.messages import answer_in, extras_in, question_in, turns_in
from pytest_rageval.datasets.spans.retrieval import (
    is_search,
    name_searches,
    retrieval_of,
    was_given,
    was_sent,
)
from pytest_rageval.datasets.spans.span import Span, convention_of, lineage, outermost, walk
from pytest_rageval.datasets.spans.tools import with_steps
from pytest_rageval.model import Passage

# LlamaIndex puts these words in place of an answer when it retrieved nothing.
_NO_ANSWER = "Empty Response"
_VERDICT = re.compile(r"(?is)\W*(yes|no|true|false|pass|fail|是|否|[01](\.\d+)?)\W*|\s*\{.*\}\s*")
_OTHER_JOB = re.compile(r"(?i)title|suggest|follow.?up|grade|judge|evaluat|moderat")
_LABELLED = re.compile(r"(?m)^[^:：\n]{1,40}[:：] *(\S.*\S)")


class Request(NamedTuple):
    id: str
    # Empty where it was not recorded.
    question: str
    # One span around all the work or, where no span has the question, the steps side by side.
    tops: list[Span]
    # The spans above those, innermost first, if they served no other request.
    around: list[Span]
    # Its searches and calls to a model, in order, without what ran inside a search.
    steps: list[Span]


def requests_in(root: Span) -> list[Request]:
    """Most traces hold one request. A script's may hold many, and an indexing job's has none."""
    name_searches(root)
    groups = list(_groups(root))
    is_one = len(groups) == 1
    return [
        Request(
            root.trace if is_one else f"{root.trace}-{tops[0].id}",
            _question(tops),
            tops,
            list(lineage(tops[0].parent)) if is_one else [],
            _steps(tops),
        )
        for tops in groups
    ]


def asked_in(request: Request) -> dict[str, Any]:
    first = request.tops[0]
    # What a model is sent may hold examples, which are no history.
    is_prompt = first.kind == GENERATE and not first.children
    given = None if is_prompt else first.get("input") or first.get("prompt")
    extras = extras_in(given, request.question)
    return {"id": request.id, "query": request.question, **extras}


def response_in(request: Request) -> dict[str, Any]:
    tops, steps = request.tops, request.steps
    row: dict[str, Any] = {"recorded_at": datetime.fromtimestamp(tops[0].start, UTC).isoformat()}
    if session := _anywhere("session", tops):
        row["session"] = session
    # Only for a trace: a case with a user would need a system that takes one, and their rights.
    if type(user := _anywhere("user", tops)) in (str, int, float):
        row["as_user"] = user
    # What is returned further out may be a script's own result, unless it joins separate steps.
    own = [] if tops[-1].kind else tops[-1:]
    holders = own + request.around if len(tops) == 1 else request.around + own
    output = next(filter(None, (decoded(span.get("output")) for span in holders)), None)
    if failure := _failure(request, output):
        return row | {"error": f"the trace {request.id} failed{failure}"}
    calls, retrieval = with_steps(tops, request.question, output, retrieval_of(tops, output))
    row["steps"] = calls
    if isinstance(output, dict) and "citations" in output:
        row["citations"] = output["citations"]
    row |= {"contexts": retrieval.contexts, "candidates": retrieval.candidates}
    outside = set(lineage(tops[-1].parent))
    writer = _writer(steps, retrieval.contexts)
    writers = [span for span in lineage(writer) if span not in outside][::-1]
    answer = _answer([*holders, *writers])
    if isinstance(output, dict) and (given := output.get("structured_response")):
        run = run_in(output.get("messages"), structured=given)
        answer = run["answer"] if "fields" in run else answer
    if answer is None:
        fix = convention_of(walk(tops)).settings["answer"]
        row["answer_unknown"] = f"the trace doesn't hold an answer. {fix}"
    row |= {"answer": "" if answer == _NO_ANSWER else answer, "contexts_unknown": retrieval.unknown}
    return row | {"timings": timings_of(tops), "usage": usage_of(tops)} | _about_call(writers)


def _anywhere(thing: str, tops: list[Span]) -> Any:
    """Return what may be on any span of the request or around it."""
    spans = chain(tops, lineage(tops[0].parent), walk(tops))
    return next(filter(None, (span.get(thing) for span in spans)), None)


def _writer(steps: list[Span], contexts: list[Passage]) -> Span | None:
    """Return the call to a model that wrote the answer."""
    # A call that ended before the last search only reworded the question or chose a tool.
    searched = max((step.end or step.start for step in steps if is_search(step)), default=0)
    calls = [s for s in steps if s.kind == GENERATE and (s.end or searched) >= searched]
    while len(calls) > 1 and _is_other_job(calls[-1], calls[:-1], contexts):
        calls.pop()
    return calls[-1] if calls else None


def _is_other_job(call: Span, earlier: list[Span], contexts: list[Passage]) -> bool:
    """Whether a call came after the answer, as one does that grades it or names the chat."""
    before = {span for other in earlier for span in lineage(other)}
    if any(_OTHER_JOB.search(span.name) for span in lineage(call) if span not in before):
        return True
    replies = filter(None, (_answer([other]) for other in earlier))
    if was_sent(call, *(reply for reply in replies if not _VERDICT.fullmatch(reply))):
        # Otherwise it refines, translates or combines those replies.
        return bool(_VERDICT.fullmatch(_answer([call]) or ""))
    return not was_given(call, contexts) and any(was_given(other, contexts) for other in earlier)


def _groups(root: Span) -> Iterator[list[Span]]:
    waiting = [root]
    while waiting:
        span = waiting.pop()
        if _own_question(span) and not _is_batch(span):
            yield [span]
        elif any(map(_is_whole, span.children)):
            waiting += [c for c in span.children[::-1] if _is_whole(c) or _is_cut_short(c)]
        else:
            parts = outermost([span], lambda s: s.kind or _own_question(s))
            parts = [part for part in parts if part.kind != ASIDE]
            # Beside real steps, a span that only has an input is a detail, such as a template.
            yield from _rounds([part for part in parts if _steps([part])] or parts)


def _is_batch(span: Span) -> bool:
    """Whether its input lists the questions of the several whole requests inside it."""
    given = listed(span.get("input")) or []
    if len(given) < 2:
        return False
    questions = {_own_question(child) for child in span.children if _is_whole(child)} - {""}
    return len(questions) > 1 and questions <= set(map(question_in, given))


def _rounds(parts: list[Span]) -> Iterator[list[Span]]:
    """Split steps that stand side by side where a search starts on another question."""
    kinds = [[step.kind for step in _steps([part])] for part in parts]
    calls = [index for index, own in enumerate(kinds) if GENERATE in own]
    start, has_searched = 0, False
    for index, own in enumerate(kinds):
        if RETRIEVE in own and has_searched:
            question, later = _question(parts[start:index]), bisect_left(calls, index)
            if later == len(calls):
                is_new = _question([parts[index]]) != question
            else:  # A second search for one question is followed by a prompt that repeats it.
                is_new = GENERATE in kinds[index - 1] and not was_sent(
                    parts[calls[later]], question
                )
            if is_new:
                yield parts[start:index]
                start = index
        has_searched |= RETRIEVE in own
    if parts:
        yield parts[start:]


def _steps(tops: list[Span]) -> list[Span]:
    spans = walk(tops, lambda span: span.kind in (RETRIEVE, RERANK, ASIDE))
    return sorted((s for s in spans if s.kind not in ("", ASIDE)), key=lambda span: span.start)


def _is_whole(span: Span) -> bool:
    """Whether it holds a search, and then a call to a model."""
    kinds = [step.kind for step in _steps([span])]
    return RETRIEVE in kinds and GENERATE in kinds[kinds.index(RETRIEVE) :]


def _is_cut_short(span: Span) -> bool:
    """Whether it is a request that failed, or that found nothing to answer from."""
    has_work = span.error or any(map(is_search, _steps([span])))
    return bool(not span.kind and has_work and _own_question(span))


def _own_question(span: Span) -> str:
    if span.kind == ASIDE or not span.attributes:
        return ""
    things = ("prompt", "input") if span.kind == GENERATE else ("query", "input", "prompt")
    return next(filter(None, (question_in(span.get(thing)) for thing in things)), "")


def _question(tops: list[Span]) -> str:
    first, last = _own_question(tops[0]), _own_question(tops[-1])
    if tops[0].kind != GENERATE or len(tops) == 1:
        return first or next(filter(None, map(_own_question, filter(is_search, tops))), last)
    # A model that is asked first rewords the question, so the search may not have it as it was.
    searched = (_own_question(top) for top in tops if is_search(top))
    # Of a question and a prompt that was built around it, the question is the shorter.
    shared = [text for text in (first, last) if text and text in first and text in last]
    # Two prompts that were built around it each have it after a label, such as "Question:".
    labelled = (text for text in _LABELLED.findall(first)[::-1] if text in last)
    found = chain(shared, (text for text in searched if text and text in first), labelled)
    return next(found, last or first)


def _failure(request: Request, output: Any) -> str:
    """Say where the request failed. A step that failed is forgiven if a later try succeeded."""
    failed = [span for span in (*request.tops, *request.around) if span.error and not span.kind]
    for kind in (RETRIEVE, RERANK, GENERATE):
        tries = [step for step in request.steps if step.kind == kind]
        for span in (step for step in tries if step.error):
            ended = span.end or span.start
            later = (s for s in tries if s.start >= ended or s in lineage(span.parent))
            failed += [] if any(not s.error for s in later) else [span]
    if failed:
        # The innermost span names the step at fault.
        span = max(failed, key=lambda span: span.start)
        return f" in {span.name!r}: {span.error}"
    keys = filter(is_error, output) if isinstance(output, dict) else ()
    return next((f": {text}" for key in keys if (text := error_text(output[key]))), "")


def _answer(spans: list[Span]) -> str | None:
    """Prefer what the request returned, and then the spans on the way down to the model."""
    for span in spans:
        if span.get("reply") is not None:
            answer = answer_in(span.get("reply"))
        else:
            answer = answer_in(span.get("output"))
        if answer is not None:
            return answer
    return None


def _about_call(writers: list[Span]) -> dict[str, Any]:
    calls = [span for span in writers[::-1] if span.kind == GENERATE]
    model, reason, sent = (
        next(filter(None, (call.get(thing) for call in calls)), None)
        for thing in ("model", "finish_reason", "prompt")
    )
    sent = sent or (calls[0].get("input") if calls else None)
    turns = [f"{turn['role']}: {turn['content']}" for turn in turns_in(sent)]
    reason = (listed(reason) or [reason])[0]
    return {
        "versions": {"model": model} if isinstance(model, str) else {},
        "finish_reason": reason if isinstance(reason, str) else None,
        "prompt": "\n".join(turns) or question_in(sent),
    }
