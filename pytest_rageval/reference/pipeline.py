"""A small, real RAG pipeline: the example's system, and a yardstick for a team's own."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from pytest_rageval.config.reference import ReferenceConfig
from pytest_rageval.files.jsondata import fingerprint
from pytest_rageval.judges.models import load_cross_encoder
from pytest_rageval.metrics.filters import matches
from pytest_rageval.model import Passage, Response
from pytest_rageval.progress import Progress
from pytest_rageval.reference.bm25 import BM25
from pytest_rageval.reference.corpus import read_corpus, search_text
from pytest_rageval.reference.dense import embed
from pytest_rageval.reference.extractive import extract, refusal
from pytest_rageval.reference.search import Mask, best, build_retriever
from pytest_rageval.text.tokens import tokenize

Fields = Mapping[str, Any] | None
History = Sequence[Mapping[str, str]] | None


class Pipeline:
    """Reads, indexes and loads its models when it is built, so that no case pays for that."""

    def __init__(
        self,
        settings: ReferenceConfig,
        cache_dir: Path | None = None,
        progress: Progress | None = None,
    ) -> None:
        progress = progress or Progress()
        corpus = read_corpus(settings.corpus)
        self.warnings = corpus.warnings
        self._settings = settings
        self._chunks = corpus.chunks(settings)
        self._index = BM25.build(map(tokenize, map(search_text, self._chunks)))
        embedder = partial(embed, settings=settings, progress=progress)
        self._search = build_retriever(settings, self._chunks, self._index, embedder)
        self._reranker = settings.rerank and load_cross_encoder(
            settings.rerank_model, settings.device
        )
        self._versions = {"corpus": fingerprint(corpus.documents, 4), **_versions(settings)}
        self._masks: dict[str, Mask] = {}

    def retrieve(
        self, query: str, filters: Fields = None, history: History = None, inputs: Fields = None
    ) -> Response:
        """The ranked passages, with no answer. `inputs` are for other systems, and are ignored."""
        settings = self._settings
        response = Response(versions=dict(self._versions))
        query = _standalone(query, history)
        with _timed(response, "retrieve"):
            scores = self._search(query, self._allowed(filters))
            response.candidates = ranked = [
                replace(self._chunks[position], score=float(scores[position]))
                for position in best(scores, max(settings.candidates, settings.top_k))
            ]
        if self._reranker and ranked:
            with _timed(response, "rerank"):
                ranked = self._rerank(query, ranked)
        response.contexts = ranked[: settings.top_k]
        return response

    def ask(
        self, query: str, filters: Fields = None, history: History = None, inputs: Fields = None
    ) -> Response:
        response = self.retrieve(query, filters, history, inputs)
        with _timed(response, "generate"):
            question = _standalone(query, history)
            answer = extract(
                question, response.contexts, self._index.rarity, self._settings.min_match
            )
            response.answer, response.refused = answer or refusal(query), answer is None
        return response

    def close(self) -> None:
        self._masks.clear()

    def _allowed(self, filters: Fields) -> Mask:
        key = fingerprint(filters or {})
        if key not in self._masks:
            self._masks[key] = np.array([matches(chunk.meta, filters) for chunk in self._chunks])
        return self._masks[key]

    def _rerank(self, query: str, passages: list[Passage]) -> list[Passage]:
        pairs = [(query, search_text(passage)) for passage in passages]
        scores = self._reranker.predict(pairs, batch_size=4, show_progress_bar=False)
        order = np.argsort(-scores, kind="stable")
        return [replace(passages[position], score=float(scores[position])) for position in order]


def _standalone(query: str, history: History) -> str:
    """A follow-up such as "and in the US?" means little without the question before it."""
    earlier = [turn["content"] for turn in history or () if turn["role"] == "user"]
    return " ".join([*earlier[-1:], query])


@contextmanager
def _timed(response: Response, stage: str) -> Iterator[None]:
    start = perf_counter()
    yield
    response.timings[stage] = perf_counter() - start


def _versions(settings: ReferenceConfig) -> dict[str, str]:
    """The settings that are in effect, so that a failure can show which of them changed."""
    names = ["retriever", "top_k", "chunking", "chunk_size", "chunk_overlap", "min_match"]
    if settings.retriever != "bm25":
        names += ["embedding_model"]
    names += {"hybrid": ["fusion", "dense_weight"], "parent": ["child_size"]}.get(
        settings.retriever, []
    )
    if settings.rerank:
        names += ["rerank_model", "candidates"]
    return {name: str(value) for name in names if (value := getattr(settings, name))}
