"""Read an agent's steps."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

from pytest_rageval.datasets.agent_messages import found_in_result, run_in
from pytest_rageval.datasets.cells import Cell
from pytest_rageval.datasets.tool_results import (
    Guessed,
    Recorded,
    as_passages,
    is_ruled_out,
    query_in,
    searches,
)
from pytest_rageval.datasets.usage import part
from pytest_rageval.datasets.values import printed_value
from pytest_rageval.model import Passage, Step
from pytest_rageval.text.patterns import pattern

# Each in order of preference. The later ones are LangChain's, LlamaIndex's and OpenAI's.
_TOOL = ("tool", "tool_name", "toolName", "name", "action")
_QUERY = (
    *("query", "queries", "args", "arguments", "input", "tool_input", "action_input"),
    *("tool_kwargs", "raw_input", "input_parameters", "parameters"),
)
CONTEXT_KEYS = (
    *("contexts", "documents", "docs", "passages", "chunks", "hits", "context_ids", "sources"),
    *("retrieved_contexts", "retrieved_documents", "source_documents", "source_nodes"),
)
_RESULT = ("results", "output", "result", "observation", "tool_output", "raw_output", "context")
# Keys under which a step keeps its call apart from its result.
_CALL = ("action", "function", "kwargs")
# A chat message has one of these.
_MESSAGE = ("content", "kwargs", "data")
_DEEPEST = 5
# Not a sentence, as a list of instructions or of thoughts has.
_TOOL_NAME = pattern(r"[\w./:-]{1,80}")


def steps(value: Any, cell: Cell) -> list[Step] | None:
    """Return None for a value of another shape: systems put much else under this name."""
    value = printed_value(value)
    if not isinstance(value, list | tuple):
        return None
    if _first(list(value[-1:]), _MESSAGE) is not None and (run := run_in(value)):
        return cast(list[Step] | None, run.get("steps"))
    items = list(_with_inner_steps(value, _DEEPEST))
    found = [_step(item, cell) for item in items]
    if None in found:
        return None
    is_recorded = isinstance(value, Recorded) or all(map(_has_result, items, found))
    return (Recorded if is_recorded else list)(filter(None, found))


def _with_inner_steps(items: Iterable[Any], depth: int) -> Iterator[Any]:
    """A tool that is an agent itself lists the steps that it took."""
    for item in items:
        yield item
        if depth and isinstance(item, dict) and isinstance(inner := item.get("steps"), list):
            yield from _with_inner_steps(inner, depth - 1)


def passages_of(found: Iterable[Step]) -> list[Passage]:
    """Return all that the steps found, in order, once each."""
    first: dict[object, Passage] = {}
    for step in found:
        for passage in step.contexts or ():
            # Teams also give all of a document's chunks one id.
            first.setdefault((passage.text, passage.id or passage.doc_id), passage)
    return list(first.values())


def unrecorded_search(found: list[Step]) -> Step | None:
    """Return a step that may have found passages, if there is no telling what was retrieved."""
    silent = [] if isinstance(found, Recorded) else [s for s in found if s.contexts is None]
    is_alone = len(silent) == len(found)
    doubtful = (True, None) if is_alone else (True,)
    return next((step for step in silent if searches(step.tool) in doubtful), None)


def _has_result(item: Any, step: Step | None) -> bool:
    has_passages = step is not None and step.contexts is not None
    return has_passages or isinstance(item, list | tuple) or _first([item], _RESULT) is not None


def _step(item: Any, cell: Cell) -> Step | None:
    if type(item) is Step and type(item.tool) is type(item.query) is str:
        is_read = not item.contexts or isinstance(item.contexts, Guessed)
        own = item.contexts if is_read else as_passages(item.contexts, cell)
        return Step(item.tool, item.query, own)
    if isinstance(item, str):
        return Step(item) if _TOOL_NAME.fullmatch(item) else None
    if isinstance(item, list | tuple):  # LangChain's pair of an action and its observation
        item = {"action": item[0], "observation": item[1]} if len(item) == 2 else None
    calls = [item]
    while len(calls) < 3 and (inner := _first([calls[-1]], _CALL)) and not isinstance(inner, str):
        calls.append(inner)
    tool, arguments = _tool(calls), _first(calls, _QUERY)
    contexts, result = _first([item], CONTEXT_KEYS), _first([item], _RESULT)
    if not tool and arguments is None and contexts is None:
        return None
    found = found_in_result(tool, result) if contexts is None else as_passages(contexts, cell)
    if found is not None and is_ruled_out(tool):
        found = Guessed(found)  # They may have to be taken out of the response's passages too.
    is_text = isinstance(part(item, "query"), str)  # which stays as it is, even if it is JSON
    return Step(tool, arguments if is_text else query_in(arguments), found)


def _tool(calls: list[Any]) -> str:
    names = (part(call, key) for call in calls for key in _TOOL)
    if name := next((name for name in names if name and isinstance(name, str)), None):
        return name
    # OpenAI's own tools have only a type, such as file_search_call.
    kind = part(calls[0], "type")
    return kind.removesuffix("_call") if isinstance(kind, str) and kind.endswith("_call") else ""


def _first(items: list[Any], keys: tuple[str, ...]) -> Any:
    return next((v for item in items for key in keys if (v := part(item, key)) is not None), None)
