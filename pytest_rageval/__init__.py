"""A pytest quality gate for RAG systems."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_rageval.model import Case, Passage, Response
    from pytest_rageval.systems.recorder import Recorder

__all__ = ["Case", "Passage", "Recorder", "Response"]


def __getattr__(name: str) -> object:
    # Every pytest run imports this package, so the names load on first use.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "systems.recorder" if name == "Recorder" else "model"
    return getattr(import_module(f"{__name__}.{module}"), name)
