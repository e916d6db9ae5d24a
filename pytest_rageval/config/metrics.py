"""The `metrics:` section, which adds users' own metrics."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from pytest_rageval.config.base import AlsoWrittenAs
from pytest_rageval.errors import suggest
from pytest_rageval.files.section import Section
from pytest_rageval.metrics.custom import PLACEHOLDER, PLACEHOLDERS


def _label_scores(labels: Any) -> Any:
    if isinstance(labels, list) and len(labels) > 1:
        labels = {label: 1 - index / (len(labels) - 1) for index, label in enumerate(labels)}
    if not isinstance(labels, dict):
        raise ValueError("give two or more labels, best first, or a map from label to score")
    return {str(k).lower() if isinstance(k, bool) else str(k): v for k, v in labels.items()}


LabelScores = Annotated[
    dict[str, Annotated[float, Field(ge=0, le=1)]],
    BeforeValidator(_label_scores),
    AlsoWrittenAs("array"),
    Field(min_length=2),
]


class MetricConfig(Section):
    python: str | None = None
    """A function of a case and a response, as `module:name`, that returns a score."""
    version: str = "1"
    """Change it when the function's scores change meaning."""
    prompt: str | None = None
    """A question for the judge, with placeholders such as {query}, {answer} and {contexts}."""
    labels: LabelScores | None = None
    """The replies that the judge may give: a list, best first, or a map from label to score."""
    higher_is_better: bool = True
    bounded: bool = True
    """False lets the function return any number, and not only 0 to 1."""
    timeout: float = Field(default=60, gt=0)
    """How many seconds one call to an async function may take."""
    concurrency: int = Field(default=4, ge=1, le=256)
    """How many calls to an async function are awaited at once."""

    @model_validator(mode="after")
    def _function_or_prompt(self) -> Self:
        if (self.python is None) == (self.prompt is None):
            raise ValueError("give either `python` or `prompt`")
        if (self.prompt is None) != (self.labels is None):
            raise ValueError("`prompt` and `labels` go together")
        if self.prompt and (keys := self.model_fields_set & {"bounded", "timeout", "concurrency"}):
            raise ValueError(f"`{min(keys)}` is for a `python` function, not a prompt; remove it")
        used = PLACEHOLDER.findall(self.prompt or "")
        for name in used:
            if name not in PLACEHOLDERS:
                raise ValueError(f"unknown placeholder {{{name}}}. {suggest(name, PLACEHOLDERS)}")
        if self.prompt and not {"answer", "contexts"} & set(used):
            raise ValueError(
                "the prompt shows the judge nothing to score: add {answer} or {contexts}"
            )
        return self
