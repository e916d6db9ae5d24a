"""The top level of thresholds.yaml."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from pytest_rageval.config.base import AlsoWrittenAs, ConfigPath, OneOrMore, T
from pytest_rageval.config.prices import Prices
from pytest_rageval.files.jsonpath import compile_path
from pytest_rageval.files.section import Section
from pytest_rageval.gate.settings import AdviceConfig
from pytest_rageval.metrics.evidence import EvidenceMode
from pytest_rageval.metrics.scoring import CitationNumbers, Price, Scoring

CONFIG_VERSION = 1
DEFAULT_NAME = "thresholds.yaml"


def _wording(text: str) -> str:
    if not any(character.isalpha() for character in text):
        raise ValueError("has no words; write what the system says when it declines")
    return text


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        message = f"unknown encoding {name!r}; write one such as utf-8, gbk, big5 or cp1252"
        raise ValueError(message) from None
    return name


def _json_path(text: str) -> str:
    compile_path(text)
    return text


def _for_every_file(value: Any) -> Any:
    return value if isinstance(value, dict) else {"*": value}


# A setting by the pattern of a file's name. A lone value holds for every file.
ByFile = Annotated[
    dict[Annotated[str, Field(pattern=r"[^./]")], T],
    BeforeValidator(_for_every_file),
    AlsoWrittenAs("string"),
]


class Settings(Section):
    """The sections typed `Any` are checked one by one, so that all their problems show at once."""

    version: Literal[1] = 1
    """The version of this file's format."""
    cases: OneOrMore[ConfigPath] = Field(min_length=1)
    """Ground truth: a file, a glob or a list."""
    columns: dict[str, str] = {}
    """Column names that don't map by themselves, as `field: column`."""
    rows: ByFile[Annotated[str, AfterValidator(_json_path)]] = {}
    """A JSONPath to the rows inside a nested JSON or YAML file, or one for each `file: path`."""
    encoding: ByFile[Annotated[str, AfterValidator(_encoding)]] = {}
    """The cases' encoding, where the detected one is wrong, or one for each `file: encoding`."""
    evidence: EvidenceMode = "quotes"
    """What scores a case that has both quotes and ids."""
    corpus: OneOrMore[ConfigPath] | None = None
    """The documents, so that evidence which has left them is noticed."""
    baseline: ConfigPath = Field(default=Path("baseline.jsonl"), validate_default=True)
    """The accepted scores, meant for git."""
    system: Any = None
    """The system under test, or the name of one among `systems`."""
    systems: dict[str, Any] = {}
    """Named variants of the system."""
    repeats: int = Field(default=1, ge=1, le=100)
    """How many times a system that varies is asked each case."""
    refusals: OneOrMore[Annotated[str, AfterValidator(_wording)]] = []
    """Your system's own ways of declining, as plain phrases. They add to the built-in ones."""
    citation_numbers: CitationNumbers = "from_1"
    """What `[1]` cites: the first passage, the second (`from_0`), or the one whose id is 1."""
    prices: Prices = {}
    """What a million `input` and `output` tokens cost, or one such pair for each model."""
    users: dict[str, Any] = {}
    """The users that a case's `as_user` may name, with their `rights` and `headers`."""
    judge: str | None = None
    """The default among `judges`."""
    judges: dict[str, Any] = {}
    """Judges by name."""
    labels: OneOrMore[ConfigPath] | None = None
    """People's labels, for the `judge_agreement` gate."""
    cache: ConfigPath = Field(default=Path(".rageval/cache"), validate_default=True)
    """The folder of cached verdicts."""
    smoke: int = Field(default=10, ge=1)
    """How many cases the smoke subset has."""
    keep_runs: int = Field(default=20, ge=0)
    """How many runs are kept under .rageval/runs."""
    keep_runs_mb: float = Field(default=500, gt=0)
    """The most megabytes that they may take together. The newest is kept whatever its size."""
    advice: AdviceConfig = Field(default_factory=lambda: AdviceConfig.model_construct())
    """The levels at which the advice changes."""
    metrics: dict[str, Any] = {}
    """Your own metrics, by name."""
    gates: list[Any] = Field(min_length=1)
    """What is measured, and the limits."""

    @property
    def scoring(self) -> Scoring:
        prices = {model: Price(each.input, each.output) for model, each in self.prices.items()}
        return Scoring(self.evidence, self.citation_numbers, prices)
