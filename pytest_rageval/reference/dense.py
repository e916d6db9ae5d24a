"""Search by meaning, with a sentence-transformers model."""

from collections.abc import Callable

import numpy as np

from pytest_rageval.config.reference import ReferenceConfig
from pytest_rageval.judges.models import load_embedder
from pytest_rageval.progress import Progress
from pytest_rageval.reference.bm25 import Scores

BATCH = 32


def embed(
    texts: list[str], settings: ReferenceConfig, progress: Progress
) -> Callable[[str], Scores]:
    """Embed the texts now, and return what gives a query's cosine similarity to each."""
    model = load_embedder(settings.embedding_model, settings.device)
    options = {"normalize_embeddings": True, "show_progress_bar": False}
    matrix = model.encode_document(texts, **options)
    return lambda query: (matrix @ model.encode_query(query, **options)).astype(np.float64)
