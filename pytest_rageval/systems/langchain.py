"""Call the `invoke` or `ainvoke` of a LangChain chain or a LangGraph graph."""

import inspect
from collections.abc import Awaitable, Callable
from copy import copy
from typing import Any
from uuid import uuid4

from pytest_rageval.datasets.agent_messages import NO_START
from pytest_rageval.datasets.responses import PASSAGE_FIELDS
from pytest_rageval.datasets.tool_results import settle_guesses
from pytest_rageval.datasets.usage import part, spent_on, with_loose
from pytest_rageval.errors import NoResponse
from pytest_rageval.model import Case, Response, copied, extras_of
from pytest_rageval.systems.coerce import parse_response, response_fields
from pytest_rageval.systems.langchain_runs import Watched, watching

_FIX = "Keep the passages in the state, or the result, as `contexts` or `documents`."
_UNSEEN = f"the graph has no tools and ran no retriever, so a node may have searched unseen. {_FIX}"
_UNUSED = f"a retriever ran, but no prompt shows which of its passages were used. {_FIX}"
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
        self._tools = _tools_of(chain)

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
        watched = Watched()
        with watching(watched):
            result = self._invoke(copy(given), **self._config(case), **extras)

        async def awaited() -> Response:
            with watching(watched):
                return self._response(await result, given, watched, case)

        if inspect.isawaitable(result):
            return awaited()
        return self._response(result, given, watched, case)

    def _response(self, result: Any, given: Any, watched: Watched, case: Case) -> Response:
        query = case.query
        if isinstance(result, dict) and isinstance(given, dict):
            # A chain hands its input back, and an input named `status` is not the chain's.
            result = {k: v for k, v in result.items() if k not in given or v != given[k]}
            if self._takes_messages and (run := _since(given["messages"][-1], result)):
                result["messages"], query = run, ""
        found = response_fields(result, query=query)
        if all(part(result, key) is None for key in ("steps", "intermediate_steps")):
            self._add_steps(found, watched, part(given, "messages") or [])
        response = copied(parse_response(found, case))
        if watched.replies and not (isinstance(result, dict) and result.get("usage")):
            spent, state = spent_on(watched.replies), result if isinstance(result, dict) else {}
            if not (isinstance(own := state.get("versions"), dict) and "model" in own):
                response.versions.pop("model", None)
            response.usage = with_loose(spent.get("usage", {}), state)
            response.versions = spent.get("versions", {}) | response.versions
        return response

    def _add_steps(self, found: dict[str, Any], watched: Watched, messages: list[Any]) -> None:
        has_own = any(found.get(name) is not None for name in PASSAGE_FIELDS)
        is_cut = found.get("contexts_unknown") is NO_START
        is_chat = "steps" in found
        steps = watched.steps(found.get("steps") or [], with_retrievers=is_chat or not has_own)
        # A tool that keeps its documents as an artifact shows how this graph's searches look.
        formats = (getattr(tool, "response_format", "") for tool in self._tools)
        settle_guesses(steps, has_search="content_and_artifact" in formats)
        if steps or (is_cut and self._tools):
            found["steps"] = steps
            if is_cut:
                del found["contexts_unknown"]
        if has_own:
            return
        if watched.has_unused_finds:
            found["contexts_unknown"] = _UNUSED
        elif is_chat and not (steps or self._tools or watched.was_offered_tools):
            if watched.prompts and set(watched.prompts) <= {str(m.content) for m in messages}:
                return  # The model was sent nothing but the conversation.
            found["contexts_unknown"] = found.get("contexts_unknown") or _UNSEEN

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


def _tools_of(chain: Any) -> list[Any]:
    """Return the tools of a graph's ToolNodes."""
    nodes = nodes.values() if isinstance(nodes := getattr(chain, "nodes", None), dict) else ()
    by_name = (getattr(getattr(node, "bound", None), "tools_by_name", {}) for node in nodes)
    return [tool for tools in by_name for tool in tools.values()]


def _since(question: Any, state: dict[str, Any]) -> list[Any] | None:
    """Find the question by its id, since a graph may reword it, and drop the later rewordings."""
    messages = messages if isinstance(messages := state.get("messages"), list) else []
    ids = [getattr(message, "id", None) for message in messages]
    if question.id is None or question.id not in ids:
        return None
    later = messages[ids.index(question.id) + 1 :]
    return [question, *(message for message in later if getattr(message, "type", "") != "human")]
