"""The one metric that measures the judge, on people's labels, rather than the system on cases."""

from pytest_rageval.metrics.base import Metric

JUDGE_AGREEMENT = Metric(
    "judge_agreement",
    reads=lambda case: None,
    score=lambda attempt: None,
    applies_to="the file that `labels:` names",
    judged="faithfulness",
)
