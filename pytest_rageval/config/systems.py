"""The `system:` section: what is being tested."""

from typing import Self

from pydantic import Field, model_validator

from pytest_rageval.config.base import ConfigPath, OneOrMore, Section

KINDS = ("python", "replay")


class SystemConfig(Section):
    python: str | None = None
    """A sync or async callable, as `module:name`."""
    retrieve: str | None = None
    """A callable beside `python` for the runs that need no answer."""
    replay: OneOrMore[ConfigPath] | None = None
    """Recorded traces: a file, a glob or a list."""
    timeout: float = Field(default=120, gt=0)
    """Seconds that one case may take."""
    concurrency: int | None = Field(default=None, ge=1)
    """Cases asked at once."""

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @model_validator(mode="after")
    def _exactly_one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"give exactly one of {', '.join(KINDS)}")
        if self.retrieve and not self.python:
            raise ValueError("`retrieve` goes beside `python`")
        return self
