"""The settings in thresholds.yaml that decide how built-in metrics score."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pytest_rageval.metrics.evidence import EvidenceMode

# What "[1]" names: the first passage, the second one, or the passage whose id is 1.
CitationNumbers = Literal["from_1", "from_0", "ids"]
# In `prices`, it stands for every model that has no price of its own.
ANY_MODEL = "*"


class Price(NamedTuple):
    """What a million tokens cost."""

    input: float
    output: float


@dataclass(frozen=True)
class Scoring:
    evidence: EvidenceMode = "quotes"
    citation_numbers: CitationNumbers = "from_1"
    # By model.
    prices: Mapping[str, Price] = field(default_factory=dict)


DEFAULT_SCORING = Scoring()
