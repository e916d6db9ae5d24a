"""Read an agent's steps."""

from collections.abc import Mapping
from typing import Any

from pytest_rageval.datasets.cells import Cell
from pytest_rageval.datasets.passages import passages
from pytest_rageval.model import Step


def steps(value: Any, cell: Cell) -> list[Step] | None:
    if not (isinstance(value, list) and all(isinstance(item, Mapping) for item in value)):
        return None
    return [
        Step(
            str(item.get("tool", "")),
            str(item.get("query", "")),
            passages(item["contexts"], cell) if "contexts" in item else None,
        )
        for item in value
    ]
