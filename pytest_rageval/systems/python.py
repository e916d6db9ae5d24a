"""Use a Python callable as the system under test."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any
from uuid import uuid4

from pytest_rageval.errors import NoResponse
from pytest_rageval.model import Case, Response, copied, extras_of
from pytest_rageval.systems.base import Ask, System
from pytest_rageval.systems.coerce import to_response
from pytest_rageval.systems.langchain import Chain, is_invoke

# Sync code may not be thread-safe, so it is asked one case at a time unless the config says more.
ASYNC_CONCURRENCY = 4


def python_system(ask: Callable[..., Any], retrieve: Callable[..., Any] | None = None) -> System:
    is_async = any(map(inspect.iscoroutinefunction, (ask, type(ask).__call__)))
    return System(
        _adapt(ask),
        _adapt(retrieve) if retrieve else None,
        concurrency=ASYNC_CONCURRENCY if is_async else 1,
    )


def _adapt(function: Callable[..., Any]) -> Ask:
    if is_invoke(function):
        return Chain(function).ask
    keywords = _keywords(function)

    def ask(case: Case) -> Response | Awaitable[Response]:
        value = _call(function, keywords, case)
        return _when_ready(value, case) if inspect.isawaitable(value) else _own_copy(value, case)

    return ask


def _keywords(function: Callable[..., Any]) -> dict[str, Any]:
    """Return the default of each parameter after the query."""
    try:
        _, *others = inspect.signature(function).parameters.values()
    except (ValueError, TypeError):
        return {}
    return {parameter.name: parameter.default for parameter in others}


def _call(function: Callable[..., Any], keywords: dict[str, Any], case: Case) -> Any:
    # Copies, so that a system which appends to the history can't edit the case.
    given = copied(extras_of(case))
    # With a default of another kind, `session` is a database's or an HTTP client's.
    default = keywords.get("session", ())
    needs_session = default is inspect.Parameter.empty
    if case.session and (needs_session or isinstance(default, str | None)):
        given["session"] = case.session.issued or case.session.id
        if case.earlier_turns and "history" not in keywords:
            given.pop("history", None)
    elif case.session and not _takes(function, {"history": []}):
        raise NoResponse(
            "the case is a turn of a conversation, but the system takes neither its history nor "
            "a session; declare it as (query, history=None), or if it keeps state, "
            "as (query, session=None)"
        )
    elif needs_session:
        given["session"] = str(uuid4())
    if case.session and keywords.get("history") is inspect.Parameter.empty:
        given.setdefault("history", [])
    if given and not _takes(function, given):
        wanted = ", ".join(f"{name}=None" for name in given)
        lacking = [name for name in given if name not in keywords] or list(given)
        raise NoResponse(
            f"the case has {' and '.join(lacking)}, which the system doesn't take; "
            f"declare it as (query, {wanted})"
        )
    return function(case.query, **given)


async def _when_ready(value: Awaitable[Any], case: Case) -> Response:
    return _own_copy(await value, case)


def _own_copy(value: Any, case: Case) -> Response:
    # A system may refill the same objects for its next answer.
    return copied(to_response(value, case))


def _takes(function: Callable[..., Any], given: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind_partial("", **given)
    except ValueError:  # no signature to read; the call will tell
        return True
    except TypeError:
        return False
    return True
