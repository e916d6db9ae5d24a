"""The embedded judge: small models inside the test process, with no GPU, server or key."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_rageval.config.local_judge import LocalJudgeConfig
from pytest_rageval.errors import JudgeError, require_extra
from pytest_rageval.judges.base import Deliver, Identity
from pytest_rageval.judges.models import model_revision
from pytest_rageval.model import JudgeRecord, Question, Verdict
from pytest_rageval.progress import Progress

if TYPE_CHECKING:
    from pytest_rageval.judges.local.entailment import Read

# Part of every cache key. Raise it with any change that moves scores: claims, evidence, signals or
# weights.
METHOD = 3
# Machines differ in the sixth digit, and a gate on regressions would count that.
_DIGITS = 3

_ENTAILMENT = ("model", "english_model")
_MODEL_FOR = {
    "faithfulness": _ENTAILMENT,
    "citations": _ENTAILMENT,
    "citation_support": _ENTAILMENT,
    "context_recall": _ENTAILMENT,
    "context_precision": _ENTAILMENT,
    "answer_grade": _ENTAILMENT,
    "answer_correctness": (*_ENTAILMENT, "embeddings"),
    "answer_similarity": ("embeddings",),
    "context_relevance": ("reranker",),
    "answer_relevancy": ("reranker", "embeddings"),
}


@dataclass
class LocalJudge:
    settings: LocalJudgeConfig
    record: JudgeRecord
    progress: Progress
    # Kept between batches, since it remembers what it has read.
    _read: "Read | None" = None

    def configured(self) -> dict[str, Any]:
        return self.settings.model_dump(exclude={"device"})

    def identify(self, last: Identity | None) -> Identity:
        settings = self.settings
        others = {"embeddings": _named(settings.embeddings), "reranker": _named(settings.reranker)}
        if settings.english_model:
            others["english_model"] = _named(settings.english_model)
        return Identity(_named(settings.model), {"method": METHOD, **others})

    def cannot_score(self, metric: str) -> str | None:
        if metric in _MODEL_FOR:
            return None
        return "the embedded judge can't follow a prompt. Use a judge of kind vllm or openai."

    def calls_needed(self, questions: Sequence[Question]) -> int:
        return len(questions)

    def judge(self, questions: Sequence[Question], deliver: Deliver[Verdict]) -> None:
        require_extra("sentence_transformers", "local", "The embedded judge")
        # A fully cached run never gets here, and is spared these imports.
        from pytest_rageval.judges.local import entailment, scoring

        roles = {role for question in questions for role in _MODEL_FOR.get(question.metric, ())}
        for name in sorted(filter(None, (getattr(self.settings, role) for role in roles))):
            if model_revision(name) is None and not Path(name).is_absolute():
                self.progress.note(f"{name} is not on disk yet, and is downloaded when needed")
        self._read = read = self._read or entailment.reader(self.settings)
        for index, question in enumerate(questions):
            if reason := self.cannot_score(question.metric):
                deliver(index, JudgeError(reason))
                continue
            self.record.requests += 1
            try:
                verdict = scoring.score(question, self.settings, read)
            except JudgeError as error:
                deliver(index, error)
                continue
            if verdict.value is not None:
                verdict.value = round(verdict.value, _DIGITS)
            deliver(index, verdict)


def _named(model: str) -> str:
    """Name a model the same way on every machine. A folder goes by its name and its content."""
    folder = Path(model)
    return f"{folder.resolve().name}@{model_revision(model)}" if folder.is_dir() else model
