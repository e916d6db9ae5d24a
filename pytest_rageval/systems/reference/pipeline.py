"""A small, real RAG pipeline: the example's system, and a yardstick for a team's own."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock
from time import perf_counter
from typing import Any

import numpy as np

from pytest_rageval.config.reference import ReferenceConfig
from pytest_rageval.datasets.corpus import Corpus, read_corpus, search_text
from pytest_rageval.errors import Problem
from pytest_rageval.files.jsondata import fingerprint
from pytest_rageval.judges.cache import Cache
from pytest_rageval.judges.models import load_cross_encoder, model_revision
from pytest_rageval.metrics.filters import matches
from pytest_rageval.model import Passage, Place, Response
from pytest_rageval.progress import Progress
from pytest_rageval.systems.reference.dense import dense_index
from pytest_rageval.systems.reference.extractive import extract, refusal
from pytest_rageval.systems.reference.keyword import keyword_index
from pytest_rageval.systems.reference.search import Mask, best, build_retriever

Fields = Mapping[str, Any] | None
History = Sequence[Mapping[str, str]] | None

# On a CPU, larger batches lose more to padding than they gain.
RERANK_BATCH = 4


class Pipeline:
    """Reads, indexes and loads its models when it is built, so that no case pays for that."""

    def __init__(
        self,
        settings: ReferenceConfig,
        cache_dir: Path | None = None,
        progress: Progress | None = None,
        corpus: Corpus | None = None,
    ) -> None:
        corpus = corpus or read_corpus(settings.corpus)
        self.warnings = list(corpus.warnings)
        self._settings = settings
        self._chunks = chunks = corpus.chunks(settings)
        self._reranker: Any = settings.rerank and load_cross_encoder(
            settings.rerank_model, settings.device
        )
        reporter = progress or Progress()
        with closing(Cache(cache_dir, self._warn)) as cache:
            embed = partial(dense_index, settings, cache, reporter, self._warn)
            self._index = keyword_index(list(map(search_text, chunks)), settings, cache, reporter)
            self._search = build_retriever(settings, chunks, self._index, embed)
        self._versions = {"corpus": fingerprint(corpus.documents, 4), **_versions(settings)}
        self._masks = {fingerprint({}): np.ones(len(chunks), dtype=bool)}
        # Cases may come from several threads, and the models' tokenizers can't be shared.
        self._lock = Lock()
        if settings.answer_url:
            from pytest_rageval.systems.reference.generative import Generator

            self._generator = Generator(settings, self._warn)

    def retrieve(
        self, query: str, filters: Fields = None, history: History = None, **ignored: Any
    ) -> Response:
        """Find and rank passages without answering. A case's inputs and user are ignored."""
        settings = self._settings
        response = Response(versions=dict(self._versions))
        query = _standalone(query, history)
        # Worked out once for each filter, so it is no part of the stage's time.
        allowed = self._allowed(filters)
        with self._lock, _timed(response, "retrieve"):
            scores = self._search(query, allowed)
            response.candidates = ranked = [
                replace(self._chunks[position], score=float(scores[position]))
                for position in best(scores, max(settings.candidates, settings.top_k))
            ]
        if self._reranker:
            with self._lock, _timed(response, "rerank"):
                ranked = self._rerank(query, ranked) if ranked else []
        response.contexts = ranked[: settings.top_k]
        return response

    def ask(
        self, query: str, filters: Fields = None, history: History = None, **ignored: Any
    ) -> Response:
        settings = self._settings
        response = self.retrieve(query, filters, history)
        if settings.answer_url and response.contexts:
            with _timed(response, "generate"):
                self._generator.answer(response, query, history or ())
            return response
        with _timed(response, "generate"):
            question = _standalone(query, history)
            answer = extract(question, response.contexts, self._index.rarity, settings.min_match)
            response.answer, response.refused = answer or refusal(query), answer is None
        return response

    def _warn(self, message: str) -> None:
        if (problem := Problem(Place(), "", message)) not in self.warnings:
            self.warnings.append(problem)

    def _allowed(self, filters: Fields) -> Mask:
        key = fingerprint(filters or {})
        if key not in self._masks:
            self._masks[key] = np.array([matches(chunk.meta, filters) for chunk in self._chunks])
        return self._masks[key]

    def _rerank(self, query: str, passages: list[Passage]) -> list[Passage]:
        pairs = [(query, search_text(passage)) for passage in passages]
        scores = self._reranker.predict(pairs, batch_size=RERANK_BATCH, show_progress_bar=False)
        order = np.argsort(-scores, kind="stable")
        return [replace(passages[position], score=float(scores[position])) for position in order]


def _standalone(query: str, history: History) -> str:
    """Put the previous question before a follow-up, since "and in the US?" means little alone."""
    earlier = [turn["content"] for turn in history or () if turn["role"] == "user"]
    return " ".join([*earlier[-1:], query])


@contextmanager
def _timed(response: Response, stage: str) -> Iterator[None]:
    start = perf_counter()
    yield
    response.timings[stage] = perf_counter() - start


def _versions(settings: ReferenceConfig) -> dict[str, str]:
    """List the settings that are in effect, so that a failure can show which of them changed."""
    names = ["retriever", "top_k", "chunking", "chunk_size"]
    names += ["chunk_overlap"] if settings.chunk_overlap else []
    names += ["fusion", "dense_weight"] if settings.retriever == "hybrid" else []
    names += ["child_size"] if settings.retriever == "parent" else []
    names += ["candidates"] if settings.rerank else []
    names += ["answer_model", "max_tokens"] if settings.answer_url else ["min_match"]
    values = {name: getattr(settings, name) for name in names}
    if settings.retriever != "bm25":
        values["embedding_model"] = _model_version(settings.embedding_model)
    if settings.rerank:
        values["rerank_model"] = _model_version(settings.rerank_model)
    return {name: str(value) for name, value in values.items() if value is not None}


def _model_version(name: str) -> str:
    """Name a model and its revision, without its folder, which differs between machines."""
    return f"{Path(name).name}@{(model_revision(name) or '')[:8]}"
