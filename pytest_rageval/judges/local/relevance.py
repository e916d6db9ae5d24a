"""The metrics that a reranker or embeddings give: is this about that?"""

from typing import Any

from pytest_rageval.config.local_judge import LocalJudgeConfig
from pytest_rageval.judges.local import questions
from pytest_rageval.judges.local.words import pieces
from pytest_rageval.judges.models import load_cross_encoder, load_embedder
from pytest_rageval.model import Question, Verdict

_QUERY_TOKENS = 100
_TEXT_TOKENS = 220


def context_relevance(question: Question, settings: LocalJudgeConfig) -> Verdict:
    chances = [_answers(question, context, settings) for context in question.contexts]
    best = max(chances, default=0.0)
    if best < 0.5:
        return Verdict(best, reason="no passage is about the question")
    return Verdict(best, reason=f"passage {chances.index(best) + 1} fits the question best")


def answer_relevancy(question: Question, settings: LocalJudgeConfig) -> Verdict:
    answer = question.answer.strip()
    if questions.is_fragment(answer):
        if questions.asks_amount(question.query) and questions.yes_or_no(answer) is not None:
            return Verdict(0.0, reason="the question asks for an amount")
        return Verdict(1.0, reason="too short to have a topic of its own")
    chance = _answers(question, answer, settings)
    return Verdict(chance, reason="" if chance >= 0.5 else "the answer is about something else")


def answer_similarity(question: Question, settings: LocalJudgeConfig) -> Verdict:
    return Verdict(similarity(question.answer, question.reference, settings))


def similarity(one: str, other: str, settings: LocalJudgeConfig) -> float:
    """The cosine of two texts' embeddings, held between 0 and 1."""
    embedder = load_embedder(settings.embeddings, settings.device)
    return min(max(float(_embed(one, embedder) @ _embed(other, embedder)), 0.0), 1.0)


def _embed(text: str, embedder: Any) -> Any:
    """A text too long for the model is the mean of its pieces, each embedded alone."""
    parts = pieces(text, int((embedder.max_seq_length or 512) * 0.6))
    vectors = embedder.encode(
        parts, batch_size=1, normalize_embeddings=True, show_progress_bar=False
    )
    total = sum(vector * max(len(part), 1) for vector, part in zip(vectors, parts, strict=True))
    return total / (total @ total) ** 0.5


def _answers(question: Question, text: str, settings: LocalJudgeConfig) -> float:
    """How likely the best part of the text is to answer the query, alone or as a follow-up."""
    earlier = [content for role, content in question.history if role == "user"]
    queries = [question.query, *(f"{turn} {question.query}" for turn in earlier[-1:])]
    reranker = load_cross_encoder(settings.reranker, settings.device)
    pairs = [
        (asked, part)
        for query in queries
        for asked in pieces(query, _QUERY_TOKENS)
        for part in pieces(text, _TEXT_TOKENS)
    ]
    import torch

    return float(
        reranker.predict(
            pairs, batch_size=1, show_progress_bar=False, activation_fn=torch.nn.Sigmoid()
        ).max()
    )
