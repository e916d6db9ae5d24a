"""What an answer costs: the size of its context, time, tokens and money."""

from collections.abc import Callable, Mapping
from functools import partial

from pytest_rageval.metrics.base import Attempt, Metric, Unscorable, every_case, passage_texts
from pytest_rageval.metrics.scoring import ANY_MODEL, Price, Scoring
from pytest_rageval.model import SIDES, Response
from pytest_rageval.text.counting import listed
from pytest_rageval.text.patterns import pattern

# Stages that a run without generation still goes through.
_RETRIEVAL_STAGES = ("retrieve", "rerank")
_DATE = pattern(r"[-@](\d{4}-\d\d-\d\d|\d{8}|\d{4}|latest)$")
_GIVE_USAGE = 'return it as {"usage": {"input_tokens": 900, "output_tokens": 80}}'

spending_metric = partial(
    Metric, needs_answer=True, higher_is_better=False, bounded=False, is_cost=True
)


def _counts(response: Response, names: tuple[str, ...]) -> list[float]:
    if not response.usage:
        raise Unscorable(f"the response has no `usage`; {_GIVE_USAGE}")
    if missing := [name for name in names if name not in response.usage]:
        raise Unscorable(f"the response's `usage` has no {' or '.join(missing)}; {_GIVE_USAGE}")
    return [response.usage[name] for name in names]


def _tokens(*names: str) -> Callable[[Attempt], float]:
    def score(attempt: Attempt) -> float:
        if names == SIDES and "total_tokens" in attempt.response.usage:
            return attempt.response.usage["total_tokens"]
        return sum(_counts(attempt.response, names))

    return score


METRICS = [
    Metric(
        "context_size",
        every_case,
        lambda attempt: float(sum(map(len, passage_texts(attempt.response)))),
        higher_is_better=False,
        bounded=False,
    ),
    spending_metric("tokens", every_case, _tokens(*SIDES)),
    spending_metric("tokens.input", every_case, _tokens("input_tokens")),
    spending_metric("tokens.output", every_case, _tokens("output_tokens")),
]


def cost_metric(scoring: Scoring) -> Metric:
    def score(attempt: Attempt) -> float:
        response, usage = attempt.response, attempt.response.usage
        # Servers give 0 for a model whose price they don't know.
        if usage.get("cost") or ("cost" in usage and not (scoring.prices and any(usage.values()))):
            return usage["cost"]
        (read, written), price = _counts(response, SIDES), _price(response, scoring.prices)
        # What only the total counts is reasoning, which is billed as output.
        written = max(written, usage.get("total_tokens", 0) - read)
        return (read * price[0] + written * price[1]) / 1_000_000

    # Scores pair by the prices, so that lowering one can't pass for a saving.
    read = {model: list(price) for model, price in scoring.prices.items()} or True
    return spending_metric("cost", lambda case: read, score)


def model_names(model: str) -> list[str]:
    """What a model may be listed as, the most exact first: with or without provider and date."""
    parts = model.split("/")
    names = ("/".join(parts[at:]) for at in range(len(parts)))
    return [each for name in names for each in (name, _DATE.sub("", name))]


def _price(response: Response, prices: Mapping[str, Price]) -> Price:
    model = response.versions.get("model")
    for name in model_names(model or ""):
        if name in prices:
            return prices[name]
    # A model that isn't named may well be one of those that have a price of their own.
    if ANY_MODEL in prices and (model or len(prices) == 1):
        return prices[ANY_MODEL]
    if not prices:
        fix = "add `prices: {input: 2.5, output: 10}`, for a million tokens, to the config"
        raise Unscorable(f"the response's `usage` has no cost; return one, or {fix}")
    known = f"`prices` has {listed(list(prices))}"
    if model is None:
        fix = 'return it as {"versions": {"model": ...}}'
        raise Unscorable(f"the response doesn't name its model, and {known}; {fix}")
    raise Unscorable(f"the model {model!r} has no price ({known}); add it")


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

    return spending_metric(
        f"latency_p{percentile}" + (f".{stage}" if stage else ""),
        every_case,
        score,
        needs_answer=stage not in _RETRIEVAL_STAGES,
        percentile=float(percentile),
    )
