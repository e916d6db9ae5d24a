"""What an answer costs: the size of its context, and time."""

from pytest_rageval.metrics.base import Attempt, Metric, Unscorable, every_case, passage_texts

# Stages that a run without generation still goes through.
_RETRIEVAL_STAGES = ("retrieve", "rerank")

METRICS = [
    Metric(
        "context_size",
        every_case,
        lambda attempt: float(sum(map(len, passage_texts(attempt.response)))),
        higher_is_better=False,
        bounded=False,
    )
]


def latency_metric(percentile: str, stage: str | None) -> Metric:
    def score(attempt: Attempt) -> float:
        timings = attempt.response.timings
        if (stage or "total") in timings:
            return timings[stage or "total"]
        if timings and not stage:
            return sum(timings.values())
        raise Unscorable(
            f"the response has no `timings` entry for {stage or 'total'!r}; return one"
        )

    return Metric(
        f"latency_p{percentile}" + (f".{stage}" if stage else ""),
        every_case,
        score,
        needs_answer=stage not in _RETRIEVAL_STAGES,
        higher_is_better=False,
        bounded=False,
        percentile=float(percentile),
    )
