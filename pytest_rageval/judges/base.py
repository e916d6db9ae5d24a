"""What a judge has to provide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from pytest_rageval.errors import JudgeError
from pytest_rageval.model import Question, Verdict

# Called once for each question, with its index, as soon as its outcome is known.
Deliver = Callable[[int, Verdict | JudgeError], None]


@dataclass(frozen=True, slots=True)
class Identity:
    """Who is really judging. It holds no address and no secret."""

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
        """The settings as written, less address and secrets: the last identity's cache key."""

    def identify(self) -> Identity:
        """Check the server or model, importing neither ragas nor torch.

        Raises JudgeUnreachable when nothing answers, and JudgeError when the wrong thing does.
        """

    def cannot_score(self, metric: str) -> str | None:
        """Why this judge can't score the metric, with the fix; None when it can."""

    def calls_needed(self, questions: Sequence[Question]) -> int:
        """About how many model calls these questions take."""

    def judge(self, questions: Sequence[Question], deliver: Deliver) -> None:
        """Answer each question. Called only after `identify`, and only for cache misses."""
