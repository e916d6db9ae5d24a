"""The metrics of relevance and similarity, which use a reranker and embeddings."""

from functools import lru_cache
from typing import Any

from pytest_rageval.config.local_judge import LocalJudgeConfig
from pytest_rageval.judges.local import short_answers
from pytest_rageval.judges.local.signals import chance
from pytest_rageval.judges.models import load_cross_encoder, load_embedder
from pytest_rageval.model import Question, Verdict
from pytest_rageval.text.answer import parse_answer
from pytest_rageval.text.claims import yes_or_no
from pytest_rageval.text.words import split_to_fit

_QUERY_TOKENS = 80
_TEXT_TOKENS = 220
# Sizes are estimates, so a piece is kept well inside what the model reads.
_FILL = 0.6
_VECTORS_KEPT = 1024


def context_relevance(question: Question, settings: LocalJudgeConfig) -> Verdict:
    chances = [
        max(
            chance("relevant_context", context_signals(q, text, settings)) for q in _asked(question)
        )
        for text in question.contexts
    ]
    best = max(chances, default=0.0)
    if best < 0.5:
        return Verdict(best, reason="no passage is about the question")
    return Verdict(best, reason=f"passage {chances.index(best) + 1} fits the question best")


def answer_relevancy(question: Question, settings: LocalJudgeConfig) -> Verdict:
    answer = parse_answer(question.answer).plain or question.answer
    lines = answer.strip().splitlines()
    if all(short_answers.is_fragment(line) or short_answers.is_field(line) for line in lines):
        if short_answers.asks_amount(question.query) and yes_or_no(lines[0]) is not None:
            return Verdict(0.0, reason="the question asks for an amount")
        if len(lines) == 1 or all(map(short_answers.is_field, lines)):
            return Verdict(1.0, reason="too short to have a topic of its own")
    best = max(
        chance("relevant_answer", answer_signals(query, answer, settings))
        for query in _asked(question)
    )
    return Verdict(best, reason="" if best >= 0.5 else "the answer is about something else")


def same_meaning(question: Question, settings: LocalJudgeConfig) -> float:
    """Return how similar the answer and the expected answer are, whatever their markup."""
    answer, expected = (parse_answer(t).plain or t for t in (question.answer, question.reference))
    return similarity(answer, expected, settings)


def context_signals(query: str, text: str, settings: LocalJudgeConfig) -> dict[str, float]:
    """Return the reranker's logit for the part of the text that fits the query best."""
    import torch

    pairs = [
        (q, part)
        for q in split_to_fit(query, _QUERY_TOKENS)
        for part in split_to_fit(text, _TEXT_TOKENS)
    ]
    logits = load_cross_encoder(settings.reranker, settings.device).predict(
        pairs, batch_size=1, activation_fn=torch.nn.Identity(), show_progress_bar=False
    )
    return {"reranked": float(logits.max())}


def answer_signals(query: str, answer: str, settings: LocalJudgeConfig) -> dict[str, float]:
    return context_signals(query, answer, settings) | {
        "similarity": similarity(query, answer, settings)
    }


def similarity(one: str, other: str, settings: LocalJudgeConfig) -> float:
    """Return the cosine of two texts' embeddings, limited to between 0 and 1."""
    embedder = load_embedder(settings.embeddings, settings.device)
    return min(max(float(_embed(one, embedder) @ _embed(other, embedder)), 0.0), 1.0)


@lru_cache(_VECTORS_KEPT)
def _embed(text: str, embedder: Any) -> Any:
    """Embed a text. One that is too long for the model gets the mean of its pieces."""
    parts = split_to_fit(text, int((embedder.max_seq_length or 512) * _FILL))
    vectors = embedder.encode(
        parts, batch_size=1, normalize_embeddings=True, show_progress_bar=False
    )
    total = [len(part) + 1 for part in parts] @ vectors
    return total / (total @ total) ** 0.5


def _asked(question: Question) -> list[str]:
    """Return the query alone, and also as a follow-up to the user's last turn."""
    earlier = [content for role, content in question.history if role == "user"]
    return [question.query, *(f"{turn} {question.query}" for turn in earlier[-1:])]
