"""Read an agent's steps out of a request's spans: its calls to tools, and its other searches."""

from dataclasses import replace
from typing import Any

from pytest_rageval.datasets.agent_messages import found_in_result, run_in
from pytest_rageval.datasets.spans.attributes import decoded, listed
from pytest_rageval.datasets.spans.conventions import AGENT, ASIDE, REDACTED, RETRIEVE, TOOL
from pytest_rageval.datasets.spans.messages import question_in
from pytest_rageval.datasets.spans.retrieval import Retrieval, is_search, retrieval_of
from pytest_rageval.datasets.spans.span import Span, lineage, walk
from pytest_rageval.datasets.steps import passages_of
from pytest_rageval.datasets.tool_results import query_in, searches, settle_guesses
from pytest_rageval.datasets.usage import part
from pytest_rageval.model import Passage, Step


def with_steps(
    tops: list[Span], question: str, output: Any, retrieval: Retrieval
) -> tuple[list[Step] | None, Retrieval]:
    """Return the steps, and the retrieval with what tools found that traced no search."""
    spans = walk(tops, lambda span: span.kind in (RETRIEVE, ASIDE))
    own = sorted(filter(_is_step, spans), key=lambda span: span.start)
    if not own:
        state = output if isinstance(output, dict) else {}
        run = run_in(state.get("messages"), question, state.get("structured_response"))
        # With no sign of an agent, the search may just not have been traced.
        is_agent = any(span.role == AGENT or span.get("tools") for span in spans)
        if run and (run.get("steps") or is_agent or len(output) == 1):
            settle_guesses((steps := run.get("steps")) or ())
        else:
            steps = [] if is_agent and not any(map(_calls_a_tool, spans)) else None
        is_known = steps is not None and retrieval.unknown and not retrieval.contexts
        return steps, Retrieval(passages_of(steps or ())) if is_known else retrieval
    if len(own) == 1 and not own[0].children and own[0].kind and not retrieval.candidates:
        # Most requests have one search, whose passages have just been read.
        return [_step(own[0], retrieval.contexts or _found(own[0]))], retrieval
    steps = [_step(span, _found(span)) for span in own]
    settle_guesses(steps)
    if not all(step.query for step in steps):
        _add_queries(steps, spans)
    bare = [(s, step) for s, step in zip(own, steps, strict=True) if not _has_search(s)]
    if len(bare) == len(own) and retrieval.unknown and not retrieval.contexts:
        is_recorded = all(_result(s) is not None or searches(t.tool) is False for s, t in bare)
        return steps, Retrieval(passages_of(steps)) if is_recorded else retrieval
    if any(step.contexts for _, step in bare) and not retrieval.unknown:
        searched = passages_of(step for step in steps if all(step is not t for _, t in bare))
        # Unless the request returned its own choice, or reranked them.
        if searched == retrieval.contexts:
            return steps, replace(retrieval, contexts=passages_of(steps))
    return steps, retrieval


def _is_step(span: Span) -> bool:
    """A search inside a tool is that tool's step, and so is a span that wraps the same tool."""
    if span.role != TOOL and span.kind != RETRIEVE:
        return False
    around = next((outer for outer in lineage(span.parent) if outer.role == TOOL), None)
    return around is None or (span.role == TOOL and span.tool != around.tool)


def _step(span: Span, found: list[Passage] | None) -> Step:
    given = span.get("query") or span.get("arguments") or span.get("input")
    query = "" if given == REDACTED else question_in(given) or query_in(given)
    return Step(span.tool, query, found)


def _add_queries(steps: list[Step], spans: list[Span]) -> None:
    """GenAI's spans of tools may lack their arguments, which the model's replies have."""
    messages = (message for span in spans for message in listed(span.get("reply")) or ())
    pieces = (piece for message in messages for piece in listed(part(message, "parts")) or ())
    calls = [piece for piece in pieces if part(piece, "type") == "tool_call"]
    if [call.get("name") for call in calls] == [step.tool for step in steps]:
        for step, call in zip(steps, calls, strict=True):
            step.query = step.query or query_in(call.get("arguments"))


def _found(span: Span) -> list[Passage] | None:
    if _has_search(span):
        found = retrieval_of([span], None)
        return found.contexts or (None if found.unknown else [])
    if span.error:
        return [] if searches(span.tool) else None
    return found_in_result(span.tool, _result(span))


def _result(span: Span) -> Any:
    return None if (output := span.get("output")) == REDACTED else decoded(output)


def _has_search(span: Span) -> bool:
    return any(map(is_search, walk([span])))


def _calls_a_tool(span: Span) -> bool:
    return "tool_call" in str(span.get("reply") or "")
