"""The `prices:` section, from which `cost` is worked out."""

from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field

from pytest_rageval.config.base import AlsoWrittenAs
from pytest_rageval.files.section import Section
from pytest_rageval.metrics.scoring import ANY_MODEL


class PriceConfig(Section):
    input: float = Field(ge=0, validation_alias=AliasChoices("input", "input_tokens"))
    """What a million input tokens cost."""
    output: float = Field(ge=0, validation_alias=AliasChoices("output", "output_tokens"))
    """What a million output tokens cost."""


def _by_model(value: Any) -> Any:
    is_one = (
        isinstance(value, dict) and value and not any(isinstance(v, dict) for v in value.values())
    )
    return {ANY_MODEL: value} if is_one else value


Prices = Annotated[dict[str, PriceConfig], BeforeValidator(_by_model), AlsoWrittenAs("object")]
