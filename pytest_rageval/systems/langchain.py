"""Call the `invoke` or `ainvoke` of a LangChain chain or a LangGraph graph."""

import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from functools import cache
from typing import Any
from uuid import uuid4

from pytest_rageval.datasets.usage import spent_on
from pytest_rageval.errors import NoResponse
from pytest_rageval.model import Case, Response, copied, extras_of
from pytest_rageval.systems.coerce import to_response

_QUESTION_KEYS = ("input", "question", "query")
# Under `configurable`: the name that chains use, and the one that graphs use.
_SESSION_KEYS = ("session_id", "thread_id")


def is_invoke(function: Callable[..., Any]) -> bool:
    is_named = getattr(function, "__name__", "") in ("invoke", "ainvoke")
    return is_named and hasattr(getattr(function, "__self__", None), "get_input_schema")


class Chain:
    def __init__(self, invoke: Any) -> None:
        self._invoke, chain = invoke, invoke.__self__
        declared = _declared_keys(chain)
        self._takes_messages = "messages" in declared and set(declared).isdisjoint(_QUESTION_KEYS)
        self._question_keys = _question_keys(chain, declared)
        self._keeps_state = bool(getattr(chain, "checkpointer", None)) or any(
            spec.id in _SESSION_KEYS for spec in getattr(chain, "config_specs", ())
        )
        self._history_key = next(
            (key for key in ("chat_history", "history", "messages") if key in declared), None
        )
        # A graph drops the keys that it doesn't declare. A chain's schema may just lack them.
        is_graph = hasattr(chain, "checkpointer")
        takes_history = self._history_key or (self._question_keys and not is_graph)
        self._can_converse = self._keeps_state or takes_history or _reads_config(chain)

    def ask(self, case: Case) -> Response | Awaitable[Response]:
        if case.session and not self._can_converse:
            raise NoResponse(
                "the chain has no way to know a conversation's earlier turns. Have it take "
                "`messages` or `chat_history`, or give it a checkpointer or a message history."
            )
        extras = copied(extras_of(case))
        if self._keeps_state and case.earlier_turns:
            extras.pop("history", None)
        given: Any = case.query
        if self._question_keys or self._takes_messages:
            given, extras = self._mapping(case.query, **extras), {}
        # The config has the user and the session. The rest go to the chain's first step.
        extras.pop("as_user", None)
        if case.session:
            extras.pop("history", None)
        replies: list[Any] = []
        with _collecting(replies):
            result = self._invoke(copy(given), **self._config(case), **extras)

        async def awaited() -> Response:
            with _collecting(replies):
                return self._response(await result, given, replies, case)

        if inspect.isawaitable(result):
            return awaited()
        return self._response(result, given, replies, case)

    def _response(self, result: Any, given: Any, replies: list[Any], case: Case) -> Response:
        if isinstance(result, dict) and isinstance(given, dict):
            # A chain hands its input back, and an input named `status` is not the chain's.
            result = {k: v for k, v in result.items() if k not in given or v != given[k]}
            if self._takes_messages and isinstance(result.get("messages"), list):
                result["messages"] = _since(given["messages"][-1], result["messages"])
        response = copied(to_response(result, case))
        # The result shows only some of the calls to a model, and a parsed answer none.
        if replies and not (isinstance(result, dict) and result.get("usage")):
            spent = spent_on(replies)
            own = result.get("versions") if isinstance(result, dict) else None
            if not (isinstance(own, dict) and "model" in own):
                response.versions.pop("model", None)
            response.usage = spent.get("usage", {})
            response.versions = spent.get("versions", {}) | response.versions
        return response

    def _mapping(
        self, query: str, history: Any = (), inputs: Any = None, **others: Any
    ) -> dict[str, Any]:
        from langchain_core.messages import convert_to_messages

        if self._takes_messages:
            messages = convert_to_messages([*history, ("user", query)])
            return {**(inputs or {}), "messages": messages, **others}
        key = self._history_key or "chat_history"
        given = {key: convert_to_messages(history), **(inputs or {})}
        return given | dict.fromkeys(self._question_keys, query) | others

    def _config(self, case: Case) -> dict[str, Any]:
        given = {"as_user": case.as_user} if case.as_user else {}
        if case.session or self._keeps_state:
            given |= dict.fromkeys(_SESSION_KEYS, case.session.id if case.session else str(uuid4()))
        return {"config": {"configurable": given}} if given else {}


def _declared_keys(chain: Any) -> list[str]:
    try:
        return list(chain.get_input_jsonschema().get("properties", {}))
    except Exception:  # LangChain infers the schema from users' code, which may defeat it.
        return list(getattr(chain, "channels", ()))


def _question_keys(chain: Any, declared: list[str]) -> list[str]:
    """Name the keys under which the chain takes its question; none if it takes a string."""
    if keys := [key for key in _QUESTION_KEYS if key in declared]:
        return keys
    first = chain
    while inner := vars(first).get("bound") or vars(first).get("first"):
        first = inner
    # `assign` takes only a mapping, even where its schema can't say with which keys.
    return list(_QUESTION_KEYS) if type(first).__name__ == "RunnableAssign" else []


def _reads_config(chain: Any) -> bool:
    """Whether it is a function of the user's that is given the config, and so the session."""
    functions = filter(callable, map(vars(chain).get, ("func", "afunc")))
    return any(
        "config" in getattr(getattr(f, "__code__", None), "co_varnames", ()) for f in functions
    )


def _since(question: Any, messages: list[Any]) -> list[Any]:
    """Drop the graph's own rewordings of the question, which would pass for later turns."""
    ids = [getattr(message, "id", None) for message in messages]
    if question.id is None or question.id not in ids:
        return messages
    later = messages[ids.index(question.id) + 1 :]
    return [question, *(message for message in later if getattr(message, "type", "") != "human")]


@contextmanager
def _collecting(replies: list[Any]) -> Iterator[None]:
    """Collect the reply of every model that is called, and leave the chain's callbacks alone."""
    variable, collector = _hook()
    token = variable.set(collector(replies))
    try:
        yield
    finally:
        variable.reset(token)


@cache
def _hook() -> tuple[ContextVar[Any], Any]:
    from langchain_core.callbacks import BaseCallbackHandler
    from langchain_core.tracers.context import register_configure_hook

    class Collector(BaseCallbackHandler):
        run_inline = True

        def __init__(self, replies: list[Any]) -> None:
            self._replies = replies

        def on_llm_end(self, response: Any, **_: Any) -> None:
            first = next((each[0] for each in response.generations if each), None)
            message = getattr(first, "message", None)
            self._replies.append(message if spent_on([message]) else response.llm_output)

    variable: ContextVar[Any] = ContextVar("rageval_replies", default=None)
    register_configure_hook(variable, inheritable=True)
    return variable, Collector
