"""The settings of the embedded judge."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationInfo

from pytest_rageval.config.base import Section


def _folder_or_name(name: str, info: ValidationInfo) -> str:
    folder = (info.context or {}).get("root", Path()) / Path(name).expanduser()
    return str(folder) if name.startswith((".", "~")) or folder.is_dir() else name


# A name on the Hugging Face hub, or a folder, which is resolved against the config file's.
ModelName = Annotated[str, Field(min_length=1), AfterValidator(_folder_or_name)]


class LocalJudgeConfig(Section):
    """A judge that runs inside the test process, and needs no GPU, server or key."""

    kind: Literal["local"]
    model: ModelName = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
    """The entailment model: a name on the Hugging Face hub, or a folder."""
    embeddings: ModelName = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """The embedding model: a name on the Hugging Face hub, or a folder."""
    reranker: ModelName = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    """The model that scores relevance: a name on the Hugging Face hub, or a folder."""
    device: str | None = None
    """A torch device such as `cpu` or `cuda:1`. By default CUDA where there is one."""
