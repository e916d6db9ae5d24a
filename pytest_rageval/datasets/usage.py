"""Read what a response cost, under the names that each provider and library gives it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from numbers import Number
from typing import Any

from pytest_rageval.datasets.cells import Cell
from pytest_rageval.datasets.names import normalized
from pytest_rageval.datasets.values import BadValue, as_number, printed_value
from pytest_rageval.model import SIDES

Usage = dict[str, float]
TOTAL, COST = "total_tokens", "cost"

# In order of preference, and in any spelling. After ours come OpenAI's, Gemini's, Ollama's,
# LlamaIndex's, Pydantic AI's, FastGPT's and Langfuse's.
_NAMES = {
    "input_tokens": "input_tokens prompt_tokens prompt_token_count prompt_eval_count"
    " prompt_llm_token_count request_tokens tool_call_input_tokens input",
    "output_tokens": "output_tokens completion_tokens candidates_token_count eval_count"
    " completion_llm_token_count response_tokens tool_call_output_tokens output",
    TOTAL: "total_tokens total_token_count total_llm_token_count tokens total",
    COST: "cost total_cost total_price cost_usd total_cost_usd",
}
# What a count leaves out and is listed beside it: Anthropic's and Bedrock's cached tokens, and
# Gemini's reasoning and tool results. OpenAI's counts include all theirs.
_LISTED_APART = {
    "input_tokens": "cache_creation_input_tokens cache_read_input_tokens cache_write_input_tokens",
    "prompt_token_count": "tool_use_prompt_token_count",
    "candidates_token_count": "thoughts_token_count",
}
# Keys that hold the whole usage, beside which the others are its parts or repeat it.
_HOLDERS = ("usage_metadata", "token_usage", "usage", "total", "tokens")
_KNOWN = {
    normalized(name): name
    for names in (*_NAMES.values(), *_LISTED_APART.values(), *_HOLDERS)
    for name in names.split()
}
_OURS = frozenset(_NAMES) - {TOTAL}
_DEEPEST = 3
# What a result may have beside its answer, in place of a `usage` or apart from it.
_LOOSE = frozenset((*SIDES, TOTAL, COST, "prompt_tokens", "completion_tokens", "tokens"))


def usage(value: Any, cell: Cell | None = None) -> Usage:
    """Read the counts that we know. Systems put much else under this name, which is no error."""
    # Our own form, which recorded traces have by the thousand.
    is_ours = type(value) is dict and tuple(value) == SIDES
    if is_ours and all(type(count) is int and count >= 0 for count in value.values()):
        return dict(value)
    return _read(printed_value(value), _DEEPEST)


def with_loose(given: Any, result: Mapping[Any, Any]) -> Any:
    """Complete a raw `usage` from the numbers at the top of its result."""
    if _LOOSE.isdisjoint(result):
        return given
    # Under such names, anything but a number is something else, and a zero is no more than a blank.
    loose = usage({key: result[key] for key in _LOOSE if isinstance(result.get(key), Number)})
    if not loose.get(COST):
        loose.pop(COST, None)
    if (own := usage(given)).keys() - {COST}:
        loose = {COST: loose[COST]} if COST in loose else {}
    return loose | own if any(loose.values()) else given


def added(parts: Iterable[Usage]) -> Usage:
    """Add up several calls. What one of them doesn't report is not known of the whole."""
    each = list(map(with_total, parts))
    names = [name for name in _NAMES if each and all(name in part for part in each)]
    return without_needless_total({name: sum(part[name] for part in each) for name in names})


def spent_on(calls: Iterable[Any]) -> dict[str, Any]:
    """Return a response's `usage` and `versions`, given the replies of its calls to a model."""
    replies = [[reply, *(part(reply, key) for key in _REPLY_PARTS)] for reply in calls]
    counts = added(next(filter(None, map(_usage_in, parts)), {}) for parts in replies)
    models = {next(filter(None, map(model_in, parts)), None) for parts in replies}
    # One price can't stand for several models.
    is_named = counts and len(models) == 1 and None not in models
    named = {"versions": {"model": models.pop()}} if is_named else {}
    return {"usage": counts} | named if counts else {}


# Where LangChain's messages and LlamaIndex's replies keep what the provider sent.
_REPLY_PARTS = ("response_metadata", "raw")


def _usage_in(reply: Any) -> Usage:
    found = (usage(part(reply, key)) for key in _HOLDERS[:3])
    # A model that was called has read something, so zeros only mean that nothing was counted.
    return next((counts for counts in found if any(counts.values())), {})


def model_in(reply: Any) -> str | None:
    names = (part(reply, key) for key in ("model_name", "model", "modelVersion"))
    return next((name for name in names if name and isinstance(name, str)), None)


def part(value: Any, key: str) -> Any:
    """Return a mapping's item or an object's attribute, or None."""
    if isinstance(value, Mapping):
        return value.get(key)
    return None if callable(found := getattr(value, key, None)) else found


def _read(value: Any, depth: int) -> Usage:
    if not depth or value is None or isinstance(value, str | int | float):
        return {}
    if isinstance(value, list | tuple):
        return added(_read(item, depth - 1) for item in value)
    is_mapping = isinstance(value, Mapping)
    keys = value if is_mapping else [*dir(value), *(part(value, "model_extra") or ())]
    given = {name: part(value, key) for key in keys if (name := _known(key))}
    if found := _counts(given):
        return found
    if holder := next((key for key in _HOLDERS if isinstance(given.get(key), Mapping)), None):
        return _read(given[holder], depth - 1)
    # One for each model or stage, as LangChain's callback gives them.
    inner = value.values() if is_mapping else ()
    return _read([item for item in inner if isinstance(item, Mapping)], depth)


@lru_cache(maxsize=4096)
def _known(key: object) -> str | None:
    return _KNOWN.get(normalized(key)) if isinstance(key, str) and key[:1] != "_" else None


def _counts(given: dict[str, Any]) -> Usage:
    numbers = {name: n for name, value in given.items() if (n := _number(value)) is not None}
    keys = {
        field: key
        for field, names in _NAMES.items()
        if (key := next(filter(numbers.__contains__, names.split()), None))
    }
    found = {field: numbers[key] for field, key in keys.items()}
    if found.get(TOTAL) != sum(found.get(side, 0) for side in SIDES):
        for field, key in keys.items():
            found[field] += sum(numbers.get(n, 0) for n in _LISTED_APART.get(key, "").split())
    if not _OURS.issuperset(keys.values()):
        # Servers that imitate OpenAI's API send 0, -1 or, as FastGPT does, 1 in place of a count,
        # and Dify gives a price of 0 for a model whose price it doesn't know.
        is_counted = any(count > 1 for field, count in found.items() if field != COST)
        is_priced = found.get(COST) or (is_counted and keys.get(COST) == COST)
        found = {f: n for f, n in found.items() if (is_priced if f == COST else is_counted)}
    return without_needless_total({f: n if f == COST else round(n) for f, n in found.items()})


def _number(value: Any) -> float | None:
    with suppress(BadValue):
        if not isinstance(value, bool) and (number := as_number(value)) is not None:
            return number if number >= 0 else None
    return None


def with_total(counts: Usage) -> Usage:
    return {TOTAL: sum(counts[side] for side in SIDES)} | counts if _has_sides(counts) else counts


def _has_sides(counts: Usage) -> bool:
    return all(side in counts for side in SIDES)


def without_needless_total(counts: Usage) -> Usage:
    """A total is kept if it says more than the two sides, which may leave out reasoning."""
    is_needless = _has_sides(counts) and counts.get(TOTAL, 0) <= sum(counts[s] for s in SIDES)
    return {k: v for k, v in counts.items() if k != TOTAL} if is_needless else counts
