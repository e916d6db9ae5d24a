"""Read a response's own list of citations."""

from typing import Any

from pytest_rageval.datasets.cells import Cell
from pytest_rageval.model import Citation


def citations(value: Any, cell: Cell) -> list[Citation] | None:
    return [Citation([str(item)]) for item in value] if isinstance(value, list) else None
