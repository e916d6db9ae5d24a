"""The `system:` section: what is being tested."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from pytest_rageval.config.base import ConfigPath, OneOrMore
from pytest_rageval.config.http import HttpConfig
from pytest_rageval.config.reference import ReferenceConfig
from pytest_rageval.files.section import Section

KINDS = ("python", "replay", "http", "reference")
_DURATION = r"^([0-9]{1,6}(?:\.[0-9]+)?) ?(s|m|h|d|w|(?:second|minute|hour|day|week)s?)$"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def _duration(value: object) -> timedelta:
    # A bare number could mean seconds or days.
    match = re.match(_DURATION, str(value).strip())
    if not match or not float(match[1]):
        raise ValueError("write a length of time with its unit, such as 90m, 12h or 7d")
    return timedelta(seconds=float(match[1]) * _SECONDS[match[2][0]])


Duration = Annotated[
    timedelta, BeforeValidator(_duration), WithJsonSchema({"type": "string", "pattern": _DURATION})
]


class SystemConfig(Section):
    python: str | None = None
    """A sync or async callable, as `module:name`."""
    retrieve: str | None = None
    """A callable that only retrieves. It is used instead of `python` when no answer is needed."""
    replay: OneOrMore[ConfigPath] | None = None
    """Recorded traces: a file, a glob or a list."""
    max_age: Duration | None = None
    """With `replay`, a trace older than this is an error, since it doesn't test today's code."""
    http: HttpConfig | None = None
    """A service reached over HTTP."""
    reference: ReferenceConfig | None = None
    """The built-in pipeline, on your own documents."""
    search_tools: OneOrMore[str] | None = None
    """The agent's tools that find passages, by name or as in `kb_*`. By default it is guessed."""
    timeout: float = Field(default=120, gt=0)
    """Seconds that one case may take."""
    concurrency: int | None = Field(default=None, ge=1)
    """How many cases are asked at once."""

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @property
    def inputs(self) -> list[Path]:
        """The files, folders and globs that the system reads."""
        return [*(self.replay or ()), *(self.reference.corpus if self.reference else ())]

    @model_validator(mode="after")
    def _exactly_one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"give exactly one of {', '.join(KINDS)}")
        if self.retrieve and not self.python:
            raise ValueError("`retrieve` goes beside `python`")
        if self.max_age and not self.replay:
            raise ValueError("`max_age` goes beside `replay`")
        return self
