"""The parsers for the fields of a response, in a trace or as a system returned it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pytest_rageval.datasets import cells
from pytest_rageval.datasets.cells import Cell, Parser
from pytest_rageval.datasets.citations import citations
from pytest_rageval.datasets.names import normalized
from pytest_rageval.datasets.passages import is_undecided, passages, ranked, settled
from pytest_rageval.datasets.steps import passages_of, steps, unrecorded_search
from pytest_rageval.datasets.tool_results import SEARCH_TOOLS, settle_guesses
from pytest_rageval.datasets.usage import usage
from pytest_rageval.datasets.values import (
    BadValue,
    as_flag,
    as_mapping,
    as_number,
    as_text,
    as_time,
    check_depth,
    is_blank,
    is_nothing,
)
from pytest_rageval.files.jsondata import dumps
from pytest_rageval.model import Case, Passage, Response
from pytest_rageval.text.counting import plural

# What services and spreadsheets put under `error` when there was none.
_NO_ERROR = frozenset(
    {"false", "0", "0.0", "200", "no", "ok", "success", "成功", "no error", "[]", "{}"}
)
_CODES = frozenset({"code", "errcode", "errorcode", "errno", "status", "statuscode"})
ONLY_CITATIONS = (
    "the response has `citations`, but no `contexts`. Give all that was retrieved as `contexts`, "
    "even if that is the same list."
)


def settle(response: Response, case: Case | None) -> Response:
    """Decide by what the case expects whether phrases such as "Leave Policy" are ids or texts."""
    if response.steps and has_undecided_steps(response):
        found = [
            replace(s, contexts=s.contexts and settled(s.contexts, case)) for s in response.steps
        ]
        contexts = passages_of(found) if is_from_steps(response) else response.contexts
        response = replace(response, contexts=contexts, steps=found)
    if not (is_undecided(response.contexts) or is_undecided(response.candidates)):
        return response
    contexts, candidates = settled(response.contexts, case), settled(response.candidates, case)
    return replace(response, contexts=contexts, candidates=candidates)


def has_undecided_steps(response: Response) -> bool:
    return any(is_undecided(step.contexts or []) for step in response.steps or ())


def is_from_steps(response: Response) -> bool:
    """Whether the response's passages are the very ones that its steps found."""
    return list(map(id, response.contexts)) == list(map(id, passages_of(response.steps or ())))


def answer(value: Any, cell: Cell) -> str | None:
    """Return the answer untrimmed, since it is judged as it is. An empty one is still an answer."""
    if type(value) is str:
        return "" if cell.in_table and value == "nan" else value
    # A chat message, whose content may be a list of blocks.
    value = getattr(value, "content", value)
    if isinstance(value, list) and all(isinstance(b, Mapping) and "type" in b for b in value):
        return "".join(as_text(block.get("text")) for block in value if block["type"] == "text")
    if isinstance(value, Mapping):
        fix = "Give the text here, and extracted values as `fields`."
        raise BadValue("expected the answer's text, got a mapping", fix)
    return None if is_blank(value) and not isinstance(value, str) else str(as_text(value))


def _fields(value: Any, cell: Cell) -> dict[str, Any] | str | None:
    if callable(dump := getattr(value, "model_dump", None)):
        try:
            value = dump(mode="json")
        except ValueError as error:
            raise BadValue(f"it can't be stored: {error}", "Give plain data.") from None
    if isinstance(value, Mapping):
        return dict(value)
    if not isinstance(value, str):
        return None if is_blank(value) else dumps(value).decode()
    if not cell.in_table:
        return value
    try:
        return None if is_nothing(value) else as_mapping(value)
    except BadValue:
        return value  # output that can't be parsed counts against the system


def _timings(value: Any, cell: Cell) -> dict[str, float]:
    seconds = {stage: as_number(time) for stage, time in cells.mapping(value, cell).items()}
    if any(time is not None and time < 0 for time in seconds.values()):
        raise BadValue("a time is negative", "Give the seconds that each stage took.")
    # Under any other spelling, the total would be added to the stages that it already includes.
    return {
        "total" if str(stage).lower() == "total" else stage: time
        for stage, time in seconds.items()
        if time is not None
    }


def _versions(value: Any, cell: Cell) -> dict[str, str]:
    return {name: str(v) for name, v in cells.mapping(value, cell).items() if v is not None}


def _session(value: Any, cell: Cell) -> str | None:
    is_id = type(value) in (str, int) or hasattr(type(value), "urn")  # or a UUID
    return str(value) if is_id and not is_nothing(value) else None


def _any_text(value: Any, cell: Cell) -> str | None:
    if isinstance(value, Mapping | list):
        return dumps(value).decode() if value else None
    return None if value is False or is_nothing(value) else str(value)


def error_text(value: Any) -> str | None:
    """Return what an `error` says, or None if it says that there was none."""
    if isinstance(value, BaseException):
        return f"{type(value).__name__}: {value}".removesuffix(": ")
    if isinstance(value, str) and value.startswith("{"):  # as in a spreadsheet's cell
        with suppress(BadValue):
            value = as_mapping(value)
    if isinstance(value, Mapping | list | tuple | set):
        try:
            check_depth(value)
        except BadValue as bad:
            return f"`error` can't be read: {bad.message}"
        parts = list(value)
        if isinstance(value, Mapping):
            # Where there is a code, it decides, whatever the words beside it.
            codes = [
                v for k, v in value.items() if normalized(str(k)) in _CODES and not is_nothing(v)
            ]
            parts = codes or list(value.values())
        return dumps(value).decode() if any(map(error_text, parts)) else None
    if is_nothing(value) or (text := str(value)).strip().lower() in _NO_ERROR:
        return None
    return f"`error` is {text}" if text.lower() in ("true", "1") else text


def status_error(value: Any, cell: Cell | None = None) -> str | None:
    """Read a `status`, which reports an error only by that very word."""
    return "`status` is error" if isinstance(value, str) and value == "error" else None


RESPONSE_PARSERS: dict[str, Parser] = {
    "answer": answer,
    "contexts": passages,
    "context_ids": lambda value, cell: cells.identifiers(ranked(value), cell),
    "refused": lambda value, cell: as_flag(value),
    "fields": _fields,
    "timings": _timings,
    "versions": _versions,
    "candidates": passages,
    "prompt": _any_text,
    "finish_reason": cells.text,
    "recorded_at": lambda value, cell: as_time(value),
    "secrets_hidden_in": cells.identifiers,
    "usage": usage,
    "citations": citations,
    "steps": steps,
    "session": _session,
    # The engine sets it, from the turns that it has played.
    "earlier_answers": lambda value, cell: (),
    "contexts_unknown": cells.text,
    "answer_unknown": cells.text,
    "error": lambda value, cell: error_text(value),
}
PASSAGE_FIELDS = frozenset(("contexts", "context_ids"))
# A trace with none of these recorded no response.
OUTPUT_FIELDS = PASSAGE_FIELDS | {"answer", "refused", "fields"}


def build_response(values: dict[str, Any]) -> Response:
    """Build a response from its parsed fields, pairing a column of ids with the passages."""
    ids = values.pop("context_ids", None)
    response = Response(**values)
    has_own = "contexts" in values
    if response.steps:
        # A recording lists its steps' passages as its own, and knew nothing of `search_tools`.
        is_named = SEARCH_TOOLS.get() is not None and ids is None
        if is_named and response.contexts and response.contexts == passages_of(response.steps):
            response.contexts, has_own = [], False
        settle_guesses(response.steps)
    if ids is None:
        if (response.steps or response.citations) and not has_own:
            _fill_in_passages(response)
    elif not response.contexts:
        response.contexts = [Passage(name) for name in ids]
    elif ids:
        if len(ids) != len(response.contexts):
            message = f"{plural(len(ids), 'id')} for {plural(len(response.contexts), 'passage')}"
            raise BadValue(message, "Give one id for each passage, in the same order.")
        response.contexts = [
            # Beside a column of ids, even one bare word is a text.
            Passage(name, p.text or (p.id if p.id != name else ""), p.doc_id, p.score, p.meta)
            for name, p in zip(ids, response.contexts, strict=True)
        ]
    return response


def _fill_in_passages(response: Response) -> None:
    """With none of its own, a response has its steps' passages. Its citations are only some."""
    if response.steps is None:
        response.contexts_unknown = response.contexts_unknown or ONLY_CITATIONS
    elif silent := unrecorded_search(response.steps):
        response.contexts_unknown = response.contexts_unknown or (
            f"the response has no `contexts`, and neither has its step {silent.tool!r}. Give the "
            "passages of each search as that step's `contexts`, or all of them as the response's."
        )
    elif found := passages_of(response.steps):
        response.contexts, response.contexts_unknown = found, None
