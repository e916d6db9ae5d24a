"""Finding the cases that cost more than a gate allows."""

from pytest_rageval.gate.base import GateResult
from pytest_rageval.metrics.base import Metric
from pytest_rageval.model import Run


def is_budget(metric: Metric) -> bool:
    """Whether it counts tokens, money or steps. One case's latency is only noise."""
    return metric.is_cost and metric.percentile is None


def over_budget(gate: GateResult, run: Run) -> set[str]:
    """The cases behind a failed gate on such a metric. No score shows that without the limits."""
    metric, most = gate.gate.metric, gate.gate.rules.max
    if gate.status != "failed" or not is_budget(metric):
        return set()
    rose = {case_id for each in (gate.comparison, gate.drift) if each for case_id in each.lost}
    return {
        result.case.id
        for result in run.results + run.former
        if (score := result.scores.get(metric.name))
        and score.value
        and (result.case.id in rose or (most is not None and score.value > most))
    }
