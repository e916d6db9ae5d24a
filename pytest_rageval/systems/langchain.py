"""Call the `invoke` or `ainvoke` of a LangChain chain or a LangGraph graph."""

import inspect
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from pytest_rageval.errors import NoResponse
from pytest_rageval.model import Case, copied, extras_of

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
        self._question_keys = _question_keys(chain, declared)
        self._takes_messages = "messages" in declared and not self._question_keys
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

    def __call__(self, case: Case) -> Any:
        if case.session and not self._can_converse:
            raise NoResponse(
                "the chain has no way to know a conversation's earlier turns. Have it take "
                "`messages` or `chat_history`, or give it a checkpointer or a message history."
            )
        extras = copied(extras_of(case))
        if self._keeps_state and case.earlier_turns:
            extras.pop("history", None)
        config = self._config(case)
        if not (self._question_keys or self._takes_messages):
            # These are in the config. The rest go to the chain's first step, as keywords.
            extras.pop("as_user", None)
            if case.session:
                extras.pop("history", None)
            return self._invoke(case.query, **config, **extras)
        given = self._mapping(case.query, **extras)

        def added(result: Any) -> Any:
            # A chain hands its input back, and an input named `status` is not the chain's.
            if not isinstance(result, dict):
                return result
            return {k: v for k, v in result.items() if k not in given or v != given[k]}

        async def awaited(result: Any) -> Any:
            return added(await result)

        result = self._invoke(dict(given), **config)
        return awaited(result) if inspect.isawaitable(result) else added(result)

    def _mapping(
        self, query: str, history: Any = (), inputs: Any = None, **others: Any
    ) -> dict[str, Any]:
        from langchain_core.messages import convert_to_messages

        if self._takes_messages:
            messages = convert_to_messages([*history, ("user", query)])
            return {**(inputs or {}), "messages": messages, **others}
        key = (self._history_key if history else None) or "chat_history"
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
