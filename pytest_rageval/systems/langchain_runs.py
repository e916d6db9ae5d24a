"""Watch what a chain does while it runs: its result shows only some of its calls, or none."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pytest_rageval.datasets.agent_messages import found_in_result
from pytest_rageval.datasets.cells import Cell
from pytest_rageval.datasets.tool_results import Guessed, Recorded, as_passages, query_in, searches
from pytest_rageval.datasets.usage import spent_on
from pytest_rageval.model import Passage, Step
from pytest_rageval.text.normalize import squash


@dataclass(eq=False)
class _Run:
    step: Step
    is_tool: bool
    # The tool or the retriever that it ran inside.
    around: "_Run | None"
    has_retriever: bool = False


@dataclass
class Watched:
    # One for each call to a model.
    replies: list[Any] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)
    was_offered_tools: bool = False
    # Whether a retriever found passages, of which no prompt has any.
    has_unused_finds: bool = False
    _runs: dict[Any, _Run] = field(default_factory=dict)
    _parents: dict[Any, Any] = field(default_factory=dict)

    def steps(self, shown: list[Step], *, with_retrievers: bool) -> list[Step]:
        """Return the calls to tools that the result no longer shows, and then those that it does.

        A result has the last word on what a tool returned, which a middleware may have changed.
        """
        left = Counter(step.tool for step in shown)
        lost: list[_Run] = []
        for run in reversed(self._runs.values()):
            name = run.step.tool
            if run.is_tool and not run.around and left[name]:
                left[name] -= 1
                same = [step for step in shown if step.tool == name][left[name]]
                _confirm(same, run)
            elif run.is_tool or not run.around:
                _confirm(run.step, run)
                lost.insert(0, run)
        # A retriever may have run inside a tool that is a plain function, which no callback sees.
        if left.total() or not (with_retrievers or any(run.is_tool for run in lost)):
            lost = [run for run in lost if run.is_tool]
        self._keep_what_was_sent([run.step for run in lost if not run.is_tool])
        is_recorded = isinstance(shown, Recorded) or not shown
        return (Recorded if is_recorded else list)([*(run.step for run in lost), *shown])

    def _keep_what_was_sent(self, steps: list[Step]) -> None:
        """The chain's own code may filter what a retriever found, as by the user's rights."""
        if not self.prompts or not any(step.contexts for step in steps):
            return
        self.prompts = list(map(squash, self.prompts))
        for step in steps:
            step.contexts = step.contexts and list(filter(self._was_sent, step.contexts))
        self.has_unused_finds = not any(step.contexts for step in steps)

    def _was_sent(self, passage: Passage) -> bool:
        # A prompt may cut a passage short, or print it with escapes.
        starts = [squash(text)[:40] for text in (passage.text, repr(passage.text)[1:-1])]
        return any(start in prompt for prompt in self.prompts for start in starts)

    def start(
        self, run_id: Any, parent: Any, step: Step | None = None, *, is_tool: bool = False
    ) -> None:
        self._parents[run_id] = parent
        if step and parent:
            while parent and parent not in self._runs:
                parent = self._parents.get(parent)
            self._runs[run_id] = _Run(step, is_tool, around := self._runs.get(parent))
            if around and not is_tool:
                around.has_retriever = True

    def end(self, run_id: Any, result: Any, *, failed: bool = False) -> None:
        if not (run := self._runs.get(run_id)):
            return
        if failed:
            run.step.contexts = [] if not run.is_tool or searches(run.step.tool) else None
        elif run.is_tool:
            run.step.contexts = found_in_result(run.step.tool, result)
        else:
            run.step.contexts = as_passages(list(result), Cell())


def _confirm(step: Step, run: _Run) -> None:
    """A tool that ran a retriever is a search, whatever its name."""
    if run.has_retriever and isinstance(step.contexts, Guessed):
        step.contexts = list(step.contexts)


@contextmanager
def watching(watched: Watched) -> Iterator[None]:
    """Leaves the chain's own callbacks alone."""
    variable, handler = _hook()
    token = variable.set(handler(watched))
    try:
        yield
    finally:
        variable.reset(token)


@cache
def _hook() -> tuple[ContextVar[Any], Any]:
    from langchain_core.callbacks import BaseCallbackHandler
    from langchain_core.tracers.context import register_configure_hook

    class Handler(BaseCallbackHandler):
        run_inline = True

        def __init__(self, watched: Watched) -> None:
            self._watched = watched

        def on_chain_start(self, serialized: Any, inputs: Any, **run: Any) -> None:
            self._watched.start(run["run_id"], run["parent_run_id"])

        def on_tool_start(self, serialized: Any, input_str: str, **run: Any) -> None:
            step = Step(serialized["name"], query_in(run.get("inputs") or input_str))
            self._watched.start(run["run_id"], run["parent_run_id"], step, is_tool=True)

        def on_retriever_start(self, serialized: Any, query: str, **run: Any) -> None:
            step = Step(run.get("name") or "retriever", query_in(query))
            self._watched.start(run["run_id"], run["parent_run_id"], step)

        def on_tool_end(self, output: Any, **run: Any) -> None:
            self._watched.end(run["run_id"], output)

        def on_retriever_end(self, documents: Any, **run: Any) -> None:
            self._watched.end(run["run_id"], documents)

        def on_tool_error(self, error: BaseException, **run: Any) -> None:
            self._watched.end(run["run_id"], None, failed=True)

        on_retriever_error = on_tool_error

        def on_chat_model_start(self, serialized: Any, messages: Any, **run: Any) -> None:
            self.on_llm_start(
                serialized, [str(m.content) for each in messages for m in each], **run
            )

        def on_llm_start(self, serialized: Any, prompts: list[str], **run: Any) -> None:
            self._watched.prompts += prompts
            given = run.get("invocation_params") or {}
            # A tool that must be called only shapes the reply, as a grader's does.
            if given.get("tools") and given.get("tool_choice") in (None, "auto"):
                self._watched.was_offered_tools = True

        def on_llm_end(self, response: Any, **_: Any) -> None:
            first = next((each[0] for each in response.generations if each), None)
            message = getattr(first, "message", None)
            self._watched.replies.append(message if spent_on([message]) else response.llm_output)

    variable: ContextVar[Any] = ContextVar("rageval_runs", default=None)
    register_configure_hook(variable, inheritable=True)
    return variable, Handler
