"""The `judge_agreement` gate, which has no cases and no baseline."""

from collections.abc import Iterator

from pytest_rageval.config.checking import Key, Source
from pytest_rageval.config.gates import Gate
from pytest_rageval.errors import Problem
from pytest_rageval.model import Case

_USABLE = ("metric", "name", "judge", "min", "max_errors")


class AgreementGate(Gate):
    def covers(self, case: Case) -> bool:
        return False

    def unusable_settings(self, source: Source, key: Key) -> Iterator[Problem]:
        for field in self.rules.model_dump(exclude=set(_USABLE), exclude_defaults=True):
            message = f"does nothing for {self.metric.name}, which is measured on all the labels"
            yield source.problem((*key, field), message, "Use `min`, such as 0.8.")
