"""Send each question to the function for its metric."""

from pytest_rageval.config.local_judge import LocalJudgeConfig
from pytest_rageval.judges.base import SupportQuestion
from pytest_rageval.judges.local import claim_metrics, relevance
from pytest_rageval.judges.local.entailment import Read
from pytest_rageval.model import Question, Verdict


def score(question: Question, settings: LocalJudgeConfig, read: Read) -> Verdict:
    if isinstance(question, SupportQuestion):
        return claim_metrics.statement_supported(question, read)
    match question.metric:
        case "faithfulness":
            return claim_metrics.supported(question.answer, question, read)
        case "context_recall":
            return claim_metrics.supported(question.reference, question, read)
        case "context_precision":
            return claim_metrics.context_precision(question, read)
        case "answer_grade":
            return claim_metrics.answer_grade(question, read)
        case "answer_correctness":
            similarity = relevance.same_meaning(question, settings)
            return claim_metrics.answer_correctness(question, read, similarity)
        case "answer_similarity":
            return Verdict(relevance.same_meaning(question, settings))
        case "context_relevance":
            return relevance.context_relevance(question, settings)
        case "answer_relevancy":
            return relevance.answer_relevancy(question, settings)
    raise NotImplementedError(question.metric)
