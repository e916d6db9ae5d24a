"""What a judge has to provide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Protocol, TypeVar

from pytest_rageval.errors import JudgeError
from pytest_rageval.files.jsondata import fingerprint
from pytest_rageval.model import JudgeRecord, Question, Verdict
from pytest_rageval.text.outline import Statement

T = TypeVar("T")

# Called once for each question or call, with its index, as soon as its outcome is known.
Deliver = Callable[[int, T | JudgeError], None]

# The fields that every stored key was made from, in their order. Never change this list.
_ALWAYS_KEYED = (
    *("metric", "query", "history", "answer", "contexts"),
    *("reference", "accepted", "rubric", "prompt", "labels"),
)


@dataclass(frozen=True, slots=True)
class SupportQuestion(Question):
    """Whether the contexts support one statement of an answer. The verdict is 1 or 0."""

    statement: Statement = field(kw_only=True)
    # Whether it is a bare value that opens the answer, and so is read together with the query.
    with_query: bool = False


def question_key(question: Question, judge: str | None = None, size: int = 16) -> str:
    """Fingerprint a question, with the judge that it is put to if there is one.

    A field added to Question counts only where it is used, so cached verdicts outlive the change.
    """
    keyed = {name: getattr(question, name) for name in _ALWAYS_KEYED}
    for added in sorted(fields(question), key=lambda added: added.name):
        if added.name not in keyed and (value := getattr(question, added.name)) != added.default:
            keyed[added.name] = value
    return fingerprint([judge, keyed] if judge else keyed, size, sort_keys=False)


def add_note(record: JudgeRecord, text: str) -> None:
    if text not in record.notes:
        record.notes.append(text)


@dataclass(frozen=True, slots=True)
class Identity:
    """The model and the settings behind a judge's verdicts. It holds no address and no secret."""

    # The real model, not the alias that it is served under.
    model: str
    # All else that scores pair by: sampling settings, other models, the method's version.
    settings: dict[str, Any]
    # What can change a verdict without making scores incomparable, such as a library's version.
    # It is part of the cache key only.
    build: dict[str, Any] = field(default_factory=dict)


class Judge(Protocol):
    """Creating a judge is cheap: it imports no model library and opens no connection."""

    def configured(self) -> dict[str, Any]:
        """Return the settings, less address and secrets. They find the last identity again."""

    def identify(self, last: Identity | None) -> Identity:
        """Check the server or model, importing neither ragas nor torch.

        `last` is what the same settings came to in an earlier run, if the cache knows.
        Raises JudgeUnreachable when nothing answers, and JudgeError when the wrong thing does.
        """

    def cannot_score(self, metric: str) -> str | None:
        """Say why this judge can't score the metric, with the fix. Return None if it can."""

    def calls_needed(self, questions: Sequence[Question]) -> int:
        """Estimate how many model calls these questions take."""

    def judge(self, questions: Sequence[Question], deliver: Deliver[Verdict]) -> None:
        """Answer each question. Called only after `identify`, and only for cache misses."""
