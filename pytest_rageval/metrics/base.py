"""The `Metric` class, and the helpers that metrics share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pytest_rageval.files.jsondata import fingerprint
from pytest_rageval.model import (
    Case,
    Passage,
    Question,
    Response,
    Score,
    Verdict,
    asked,
    history_of,
)
from pytest_rageval.text.answer import Answer, parse_answer
from pytest_rageval.text.language import unread_language
from pytest_rageval.text.refusal import is_refusal

# Raise it whenever answers come to be read differently, and tell those who upgrade how.
ANSWER_VERSION = 2
ANSWER_CHANGE = (
    "answers are now read without reasoning, citation markers and lists of sources, "
    "numbers are compared by value, and more refusals are recognised"
)


class Unscorable(Exception):
    """The response lacks what the metric needs. The message says what to change."""


SECRET_IS_GONE = (
    "a secret in this response was replaced with *** before it was stored, so what the system "
    "said can't be checked; ask the system again, without --rag-resume, or record a new trace"
)


@dataclass(slots=True)
class Attempt:
    """One response to one case, which is what a metric scores."""

    case: Case
    response: Response
    refused: bool
    # Work that several metrics share, kept by whichever needs it first.
    shared: dict[str, Any]

    @property
    def answer(self) -> Answer:
        return parse_answer(self.response.answer or "")

    @property
    def original(self) -> Response:
        """The response with its secrets, if they are still at hand. Put none of it in a note."""
        return getattr(self.response, "original", self.response)

    @property
    def blank(self) -> bool:
        return not (self.refused or self.answer.shown or self.response.fields)

    @property
    def unanswered(self) -> bool:
        """Whether a question that should be answered was refused or left empty."""
        return (self.refused or self.blank) and not self.case.should_refuse


def as_played(case: Case, response: Response) -> Case:
    """The case as the system saw it: for a conversation's turn, with the history that it had."""
    if not response.earlier_answers:
        return case
    return replace(case, history=history_of(case, response.earlier_answers))


def refuses(case: Case, response: Response) -> bool:
    """Whether the response is a refusal, by the system's own flag or else by its wording."""
    if response.refused is not None:
        return response.refused
    answer = response.answer or ""
    return bool(answer) and is_refusal(answer, case.query, case.own_refusals)


def unread(case: Case, response: Response) -> str | None:
    """Return the answer's language if it is one in which we can't recognise a refusal."""
    if response.refused is not None:
        return None
    return unread_language(parse_answer(response.answer or "").plain, case.own_refusals)


class Pending(NamedTuple):
    """A score that waits for the judge."""

    question: Question
    finish: Callable[[Verdict], Score]


@dataclass(frozen=True, slots=True)
class Metric:
    name: str
    # The fields of a case that it reads, which scores pair by. Empty when it doesn't apply.
    reads: Callable[[Case], object]
    # None only from a user's function, to say that it doesn't apply.
    score: Callable[[Attempt], float | Score | Pending | None]
    # What a case needs for it to apply, in a user's words.
    applies_to: str = "any case"
    needs_answer: bool = False
    # Whether refusing could flatter it, so that its gates watch the unanswered share.
    watches_unanswered: bool = False
    # The kind of Question that it puts to the judge.
    judged: str | None = None
    higher_is_better: bool = True
    # Whether it lies between 0 and 1.
    bounded: bool = True
    # Summed up by this percentile rather than by the mean.
    percentile: float | None = None
    # For a metric of the ranking: its name without the `@k`, and the k, if it has one.
    family: str = ""
    k: int | None = None
    # Whether it measures what answering took, and so needs an answer but doesn't read it.
    is_cost: bool = False
    # Whether it is one of the config's `metrics`.
    is_own: bool = False
    # Change it whenever the same response would score differently.
    version: str = "1"
    # The versions before this one, by which an upgrade is told from an edit, and what changed.
    earlier_versions: tuple[str, ...] = ()
    change: str = ""

    @property
    def worst(self) -> float | None:
        """What a case scores when the system raises. An unbounded metric has no worst value."""
        return float(not self.higher_is_better) if self.bounded else None

    def gain(self, before: float, after: float) -> float:
        """How much better `after` is; negative when it is worse."""
        return after - before if self.higher_is_better else before - after


def with_answer_version(metric: Metric) -> Metric:
    """Tie a metric's version to ANSWER_VERSION. Use it for every metric that reads the answer."""
    raised = [f"{metric.version}.{number}" for number in range(2, ANSWER_VERSION + 1)]
    *earlier, version = metric.version, *raised
    return replace(metric, version=version, earlier_versions=tuple(earlier), change=ANSWER_CHANGE)


def pairing_key(metric: Metric, case: Case, version: str | None = None) -> str | None:
    """Fingerprint what was asked and what the metric reads. None if the metric doesn't apply.

    A score is compared with the baseline's only when both have the same key.
    """
    read = metric.reads(case)
    if not read:
        return None
    key = fingerprint((asked(case), read, version or metric.version), 5)
    # Other wordings would score the same answer differently, so editing them can't pass unseen.
    if metric.needs_answer and case.own_refusals:
        return f"{key}+{fingerprint(sorted(set(case.own_refusals)), 3)}"
    return key


def differ_in_refusals(key: str, other: str) -> bool:
    """Whether two pairing keys were made under different `refusals`."""
    return key.partition("+")[2] != other.partition("+")[2]


def every_case(case: Case) -> bool:
    return True


def answerable(case: Case) -> bool:
    return not case.should_refuse


def accepted_answers(case: Case) -> list[str]:
    """The expected answer first, then its accepted variants."""
    answers = [case.expected_answer, *case.accepted_answers]
    return [] if case.should_refuse else [answer for answer in answers if answer]


def retrieved(response: Response) -> list[Passage]:
    """Return the passages, so that unread ones are never scored as none."""
    if response.contexts_unknown and not response.contexts:
        raise Unscorable(response.contexts_unknown)
    return response.contexts


def passage_texts(response: Response) -> tuple[str, ...]:
    texts = tuple(passage.text for passage in retrieved(response))
    if any(text.strip() for text in texts):
        return texts
    if texts and response.contexts_unknown:
        raise Unscorable(response.contexts_unknown)
    if any(passage.id for passage in response.contexts):
        raise Unscorable("the passages have ids but no text; return each passage's `text` too")
    return ()
