"""The judge that asks a model on a server: `kind: vllm` or `kind: openai`."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

from pytest_rageval.config.judges import ServerJudgeConfig
from pytest_rageval.config.providers import PROVIDERS, provider_of
from pytest_rageval.errors import JudgeError, require_extra
from pytest_rageval.judges.base import Deliver, Identity, add_note
from pytest_rageval.judges.cache import Cache
from pytest_rageval.judges.models import model_revision
from pytest_rageval.judges.server.batches import batched, part_of
from pytest_rageval.judges.server.calls import Call
from pytest_rageval.judges.server.chat import Chat
from pytest_rageval.judges.server.dialect import Dialect
from pytest_rageval.judges.server.embeddings import Embedder
from pytest_rageval.judges.server.fleet import Fleet
from pytest_rageval.judges.temperature import note_sampling
from pytest_rageval.model import JudgeRecord, Question, Verdict
from pytest_rageval.network.eventloop import run_async

Item = TypeVar("Item")
T = TypeVar("T")

# Raise METHOD when scores stop being comparable with earlier ones: baselines pair by it.
METHOD = 1
# Raise PROMPTS with any change to a prompt, a schema or a check. Cached verdicts are found without
# importing Ragas, so this stands for them in the key.
PROMPTS = 1

SAMPLING = {"temperature": 0, "top_p": 1, "seed": 0}
# Chat calls for one question; context_precision makes one for each context.
_CALLS = {
    "faithfulness": 2,
    "citations": 1,
    "citation_support": 1,
    "context_recall": 1,
    "context_precision": 1,
    "context_relevance": 2,
    "answer_relevancy": 1,
    "answer_correctness": 3,
    "answer_similarity": 0,
    "answer_grade": 1,
    "label": 1,
}


class ServerJudge:
    def __init__(self, settings: ServerJudgeConfig, record: JudgeRecord, cache: Cache) -> None:
        self._settings = settings
        self._record = record
        self._cache = cache
        self._chat = Fleet(settings, record)
        self._embeddings: Fleet | None = None
        if settings.embeddings.url:
            # The judge's timeout and limits, with the endpoint's own address, model and key.
            its_own = dict(settings.embeddings) | {"url": [settings.embeddings.url]}
            self._embeddings = Fleet(settings.model_copy(update=its_own), record, chats=False)
        self._identity: Identity | None = None
        self._dialect: Dialect | None = None
        record.provider = provider_of(settings.provider, settings.url[0]).name or None
        # Threads take turns, so that together they keep to the concurrency limit.
        self._turn = threading.Lock()

    def configured(self) -> dict[str, Any]:
        settings = self._settings
        return {
            "model": settings.model,
            "max_tokens": settings.max_tokens,
            "extra_body": settings.extra_body,
            "embeddings": self._local_embeddings(),
            "versions": [METHOD, PROMPTS],
            **({"provider": settings.provider} if settings.provider else {}),
        }

    def identify(self, last: Identity | None) -> Identity:
        settings = self._settings
        served = run_async(self._chat.identify(last.model if last else None))
        # The identity holds what is asked for, and not how one server needs that worded.
        request: dict[str, Any] = dict(SAMPLING)
        if settings.provider or served.provider.thinking_off_by_default:
            request |= served.provider.thinking_off
        elif settings.kind == "vllm":
            request |= PROVIDERS["vllm"].thinking_off
        build = {"prompts": PROMPTS, "max_tokens": settings.max_tokens, "ragas": _ragas_version()}
        if self._embeddings is None:
            embeddings = self._local_embeddings()
            build["embeddings"] = model_revision(settings.embeddings.model)
        else:
            before = last.settings.get("embeddings") if last else None
            embeddings = run_async(self._embeddings.identify(before)).model
        self._identity = Identity(
            served.model,
            {"method": METHOD, "request": request | settings.extra_body, "embeddings": embeddings},
            build,
        )
        self._dialect = Dialect(
            served.provider, settings.model, settings.max_tokens, request, settings.extra_body
        )
        why = "the model ignores it" if served.ignores_temperature else self._dialect.why_sampled()
        if why:
            note_sampling(why, self._identity, self._record, self._cache)
        return self._identity

    def cannot_score(self, metric: str) -> str | None:
        return None if metric in _CALLS else f"a server judge has no metric {metric!r}"

    def calls_needed(self, questions: Sequence[Question]) -> int:
        return sum(
            len(q.contexts) if q.metric == "context_precision" else _CALLS[q.metric]
            for q, _ in batched(questions)
        )

    def judge(self, questions: Sequence[Question], deliver: Deliver[Verdict]) -> None:
        require_extra("ragas", "ragas", f"The judge {self._record.name!r}")
        from pytest_rageval.judges.server.scoring import score

        batches = batched(questions)

        def deliver_each(index: int, outcome: Verdict | JudgeError) -> None:
            question, members = batches[index]
            for place, member in enumerate(members):
                deliver(member, part_of(question, outcome, place))

        with self._turn:
            run_async(self._work([q for q, _ in batches], _prompt_start, score, deliver_each))

    def complete(self, calls: Sequence[Call[T]], deliver: Deliver[T]) -> None:
        async def ask(call: Call[T], chat: Chat, _: Embedder, rank: int) -> T:
            return await chat.ask(call, rank)

        with self._turn:
            run_async(self._work(calls, lambda call: call.prompt, ask, deliver))

    async def _work(
        self,
        items: Sequence[Item],
        sort_key: Callable[[Item], Any],
        answer: Callable[[Item, Chat, Embedder, int], Awaitable[T]],
        deliver: Deliver[T],
    ) -> None:
        assert self._identity is not None and self._dialect is not None
        pool = self._chat.pool()
        endpoint = self._embeddings.pool() if self._embeddings else None
        chat = Chat(pool, self._dialect, self._identity, self._cache)
        embedder = Embedder(self._settings.embeddings.model, endpoint)
        todo = enumerate(sorted(range(len(items)), key=lambda index: sort_key(items[index])))

        async def worker() -> None:
            for rank, index in todo:
                try:
                    deliver(index, await answer(items[index], chat, embedder, rank))
                except JudgeError as error:
                    deliver(index, error)

        try:
            async with aclosing(pool), self._chat.watching(pool), asyncio.TaskGroup() as group:
                # More than can be in flight, so that a request is always ready to take a slot.
                for _ in range(min(len(items), 2 * self._chat.most_in_flight)):
                    group.create_task(worker())
                    await asyncio.sleep(0)
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        finally:
            if lessons := self._dialect.lessons():
                how = ", ".join(lessons)
                add_note(
                    self._record, f"The server refused our usual request, so it was sent {how}."
                )
            self._cache.release()
            if endpoint:
                await endpoint.aclose()

    def _local_embeddings(self) -> str:
        name = self._settings.embeddings.model
        # A folder's path differs from one checkout to the next.
        return (model_revision(name) or name) if Path(name).is_dir() else name


def _prompt_start(question: Question) -> tuple[Any, ...]:
    """Return a sort key that puts prompts which begin alike together, for the prefix cache."""
    if question.metric in ("faithfulness", "citation_support"):  # the contexts come first
        return question.metric, question.contexts
    return question.metric, question.history, question.query, question.contexts, question.prompt


def _ragas_version() -> str | None:
    try:
        return metadata.version("ragas")
    except metadata.PackageNotFoundError:
        return None
