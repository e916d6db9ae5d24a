"""The plain data that all the other modules pass around. Nothing here reads or writes a file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar, cast

T = TypeVar("T")

Status = Literal["passed", "failed", "error", "skipped"]
# The tag of the cases that a model drafted.
SYNTHETIC = "synthetic"


class Place(NamedTuple):
    """Where something stands in a user's file. Line 0 means the file as a whole."""

    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True, slots=True)
class Session:
    """One playing of a conversation. Each repeat has its own."""

    # Made up by us.
    id: str
    # The latest id that the system handed back. None on the first turn.
    issued: str | None = None


@dataclass(slots=True)
class Case:
    """One question, and what a good response to it holds."""

    query: str
    id: str = ""
    expected_answer: str | None = None
    accepted_answers: list[str] = field(default_factory=list)
    # Id to relevance grade, all above 0. A plain list reads as grade 1.
    expected_evidence_ids: dict[str, float] = field(default_factory=dict)
    expected_quotes: list[str] = field(default_factory=list)
    forbidden_evidence_ids: list[str] = field(default_factory=list)
    filters: dict[str, Any] = field(default_factory=dict)
    should_refuse: bool = False
    required_facts: list[str] = field(default_factory=list)
    must_not_contain: list[str] = field(default_factory=list)
    expected_fields: dict[str, Any] = field(default_factory=dict)
    rubric: str | None = None
    history: list[dict[str, str]] = field(default_factory=list)
    inputs: dict[str, Any] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    meta: dict[str, Any] = field(default_factory=dict)
    # Only accepted cases gate.
    review: Literal["accepted", "draft", "rejected"] = "accepted"
    place: Place = field(default=Place(), compare=False)
    # The config's `refusals`, by which its responses are read. No file of cases sets it.
    own_refusals: list[str] = field(default_factory=list)
    # The fields below are rare. Their defaults are shared, so that they cost a large run nothing.
    required_tools: Sequence[str] = ()
    forbidden_tools: Sequence[str] = ()
    # Who asks, and what they may read: for each key of a passage, the values that they may see.
    as_user: str | None = None
    user_rights: dict[str, Any] | None = None
    # A conversation's cases, mappings or queries. Once loaded, each turn is a case of its own.
    turns: Sequence[Any] = ()
    # For such a turn: the conversation's id, and the query and extras of each turn before it.
    conversation: str = ""
    earlier_turns: Sequence[dict[str, Any]] = ()
    # Only while a turn is being asked.
    session: Session | None = field(default=None, compare=False)
    # Reads the corpus, for a case with `user_rights`.
    documents: Callable[[], Sequence["Passage"]] | None = field(
        default=None, compare=False, repr=False
    )


# The fields of a case that no file of cases sets, and those of them that a run doesn't store.
NOT_STORED = ("place", "session", "documents")
SET_BY_US = ("own_refusals", "conversation", "earlier_turns", *NOT_STORED)
# The fields of a case that the system is given beside its query.
EXTRAS = ("filters", "history", "inputs", "as_user")


def extras_of(case: Case) -> dict[str, Any]:
    """Those of the case's filters, history, inputs and user that are not empty."""
    return {name: value for name in EXTRAS if (value := getattr(case, name))}


def asked(case: Case, query: str | None = None) -> tuple[Any, ...]:
    """All that the system is given for a case. Cases that are equal in this ask the same thing.

    `query` stands in for the case's own, to compare questions more loosely than letter by letter.
    """
    usual = case.query if query is None else query, case.filters, case.history, case.inputs
    # Only where they are used, since stored fingerprints were made of the first four.
    return (
        (*usual, case.as_user, case.earlier_turns) if case.as_user or case.conversation else usual
    )


def history_of(case: Case, answers: Sequence[str]) -> list[dict[str, str]]:
    """The history of a conversation's turn, given the answers to the turns before it."""
    history = list(case.history)
    for turn, answer in zip(case.earlier_turns, answers, strict=False):
        history.append({"role": "user", "content": turn["query"]})
        history.append({"role": "assistant", "content": answer})
    return history


def unit_of(case: Case) -> str:
    """The id of what is chosen, sharded and counted as one: the conversation, or else the case."""
    return case.conversation or case.id


@dataclass(slots=True)
class Passage:
    """One retrieved piece of text. Either the id or the text may be empty."""

    id: str = ""
    text: str = ""
    doc_id: str | None = None
    score: float | None = None
    meta: dict[str, Any] | None = None


@dataclass(slots=True)
class Step:
    """One call to a tool, on an agent's way to its answer."""

    tool: str = ""
    query: str = ""
    # What it found. None for a tool that is no search, or whose finds were not recorded.
    contexts: list[Passage] | None = None


@dataclass(slots=True)
class Citation:
    """One item of a response's own list of citations."""

    # What it calls its passage, the most exact first: a number, id, file with a page, or address.
    names: list[str] = field(default_factory=list)
    # The passage's words, if it gives any.
    quote: str = ""
    # How the answer's text refers to it, such as "[1]".
    marker: str = ""
    # The part of the answer that it is for, by its words or by its offsets.
    statement: str = ""
    start: int | None = None
    end: int | None = None


@dataclass(slots=True)
class Response:
    """What the system under test returned. The order of `contexts` is the ranking."""

    # None when nothing was generated, as in a retrieval-only run.
    answer: str | None = None
    contexts: list[Passage] = field(default_factory=list)
    # None leaves it to the answer's wording.
    refused: bool | None = None
    # A string is extraction output that still has to be parsed.
    fields: dict[str, Any] | str | None = None
    # Seconds by stage; `total` is the whole call.
    timings: dict[str, float] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    candidates: list[Passage] = field(default_factory=list)
    prompt: str | None = None
    finish_reason: str | None = None
    # ISO 8601 with an offset.
    recorded_at: str | None = None
    # The names of the fields above in which a secret was replaced with ***.
    secrets_hidden_in: list[str] = field(default_factory=list)
    # Why it is not known what was retrieved, with the fix. Empty `contexts` alone mean "nothing".
    # Beside passages that have no text, it says why their text is not known.
    contexts_unknown: str | None = None
    # Why a trace doesn't say what was answered, with the fix.
    answer_unknown: str | None = None
    # Those of `input_tokens`, `output_tokens` and `cost` that are known. `total_tokens` is there
    # only if the two sides don't add up to it.
    usage: dict[str, float] = field(default_factory=dict)
    # None leaves them to the markers in the answer.
    citations: list[Citation] | None = None
    # None when they are not known. An empty list means that no tool was called.
    steps: list[Step] | None = None
    # The id under which a system that keeps state wants the conversation's next turn.
    session: str | None = None
    # For a turn of a conversation: what the system had answered to the turns before it.
    earlier_answers: Sequence[str] = ()


# The two counts of tokens in a response's `usage`.
SIDES = ("input_tokens", "output_tokens")


class Redacted(Response):
    """A response whose secrets were hidden in this process, which still has the original."""

    # Not a field, so that it is never stored, printed or copied along.
    __slots__ = ("original",)
    original: Response


@dataclass(frozen=True, slots=True)
class Question:
    """What a judge is asked. Verdicts are cached by these fields, so fill only those needed."""

    metric: str
    query: str = ""
    # Earlier turns, as (role, content).
    history: tuple[tuple[str, str], ...] = ()
    answer: str = ""
    contexts: tuple[str, ...] = ()
    reference: str = ""
    accepted: tuple[str, ...] = ()
    rubric: str = ""
    # For the metric "label": a user's prompt, already filled in, and its allowed labels.
    prompt: str = ""
    labels: tuple[str, ...] = ()


@dataclass(slots=True)
class Claim:
    """One statement that a judge checked."""

    text: str
    supported: bool
    reason: str = ""
    # Index of the context that bears on it most, where the judge can tell.
    passage: int | None = None


@dataclass(slots=True)
class Verdict:
    """A judge's answer to a question."""

    # From 0 to 1. None when the text states nothing to check, or for the metric "label".
    value: float | None
    claims: list[Claim] = field(default_factory=list)
    label: str = ""
    reason: str = ""


@dataclass(slots=True)
class Score:
    """One metric on one case. A metric that doesn't apply has no Score at all.

    `value` is the number, `note` explains it in words, and for a judged metric `claims` lists
    each statement that was checked, with its `text`, whether it is `supported`, and the `reason`.
    """

    # None when the judge failed, or when the case was left unanswered.
    value: float | None
    # A fingerprint of the metric's version and of what it read of the case. A score is compared
    # with the baseline's only when their keys are equal.
    key: str = ""
    # Why the judge or a user's metric could not score it.
    error: str | None = None
    unanswered: bool = False
    note: str = ""
    claims: tuple[Claim, ...] = ()
    # Each repeat's value, when the system was asked more than once.
    samples: tuple[float, ...] = ()


@dataclass(slots=True)
class Result:
    """A case with the system's response to it, its scores and its diagnosis."""

    case: Case
    response: Response | None = None
    # Why the system gave no response: it raised, timed out or left no trace.
    error: str | None = None
    refused: bool = False
    # The responses after the first, when the system was asked more than once.
    repeats: list[Response] = field(default_factory=list)
    scores: dict[str, Score] = field(default_factory=dict)
    diagnosis: str = ""


@dataclass(slots=True)
class JudgeRecord:
    """Which judge scored a run, and what that cost."""

    name: str
    kind: str
    model: str = ""
    # A fingerprint of the real model and its settings: what judged scores pair by.
    identity: str = ""
    # False when the server was down and its last verified identity stood in.
    verified: bool = True
    requests: int = 0
    cache_hits: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0
    notes: list[str] = field(default_factory=list)
    # The version of the embedded judge's method, by which an upgrade is told from another judge.
    method: int | None = None
    # The provider that the config names, or that its URL shows.
    provider: str | None = None


JUDGE_COSTS = ("requests", "cache_hits", "prompt_tokens", "completion_tokens", "seconds")


@dataclass(slots=True)
class JudgedLabel:
    """A person's yes or no on one response, beside the judge's."""

    # The row's index among the labelled rows.
    row: int
    metric: str
    label: bool
    # Both None when the judge failed, or when the response states nothing to judge.
    verdict: bool | None = None
    value: float | None = None
    error: str = ""
    reason: str = ""


@dataclass(slots=True)
class Run:
    """The results of all the cases that were run together, and how they were chosen."""

    results: list[Result] = field(default_factory=list)
    judge: JudgeRecord | None = None
    id: str = ""
    started_at: str = ""
    commit: str | None = None
    system: str = ""
    # How the cases were narrowed; all unset on a full run.
    smoke: bool = False
    tags: list[str] = field(default_factory=list)
    shard: tuple[int, int] | None = None
    # For the `judge_agreement` gate. None until the labels have been judged.
    labels: list[JudgedLabel] | None = None
    warnings: list[str] = field(default_factory=list)
    # In a pull request: the target branch's versions of the cases that were edited or removed.
    # Their ids end in the ref, as in `GT-001@git:main`.
    former: list[Result] = field(default_factory=list)


def has_answer(response: Response | None) -> bool:
    """Whether anything was generated: text, even if it is empty, or fields, or a refusal."""
    return bool(response and (response.answer is not None or response.fields or response.refused))


def went_wrong(result: Result) -> bool:
    """Whether the system or any metric failed on the case."""
    return bool(result.error) or any(score.error for score in result.scores.values())


def copied(value: T) -> T:
    """A copy of our records, to hand to users' code, which may sort or change what it is given.

    Unlike `deepcopy`, it is quick, and shares what it doesn't know, such as a lock in a `meta`.
    """
    data: Any = value
    if isinstance(value, list):
        data = [copied(item) for item in value]
    elif isinstance(value, dict):
        data = {key: copied(item) for key, item in value.items()}
    elif type(value) is tuple:
        data = tuple(copied(item) for item in data)
    elif isinstance(value, set):
        data = set(value)
    elif isinstance(value, _RECORDS):
        kind = next(kind for kind in _RECORDS if isinstance(value, kind))
        data = kind(*[copied(getattr(value, name)) for name in kind.__match_args__])
    return cast(T, data)


_RECORDS: tuple[Any, ...] = (
    *(Passage, Response, Case, Step, Citation),
    *(Claim, Score, Result, JudgeRecord, Run),
)
