"""Tell whether a trace is of a case's question, or of one turn of a conversation."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from itertools import takewhile

from pytest_rageval.datasets.traces import Trace
from pytest_rageval.errors import NoResponse
from pytest_rageval.files.jsondata import fingerprint
from pytest_rageval.model import Case, asked, extras_of, history_of
from pytest_rageval.text.normalize import one_line, squash

_UNDATED = datetime.min.replace(tzinfo=UTC)

# Each session's traces, oldest first.
Sessions = Mapping[str | None, list[Trace]]


def other_question(trace: Trace, case: Case) -> str:
    """Say how the trace's question differs from the case's. What it leaves unsaid doesn't."""
    both = trace.query and case.query
    if both and trace.query != case.query and squash(trace.query) != squash(case.query):
        return f"another query: {one_line(trace.query)!r}"
    differing = trace.extras and differences(trace, case)
    return f"other {' and '.join(differing)}" if differing else ""


def is_exactly(trace: Trace, case: Case) -> bool:
    return trace.query == case.query and (trace.extras or {}) == extras_of(case)


def is_by_its_user(trace: Trace, case: Case) -> bool:
    """What someone else was told says nothing about this user, so the trace must name them."""
    return not case.as_user or (trace.extras or {}).get("as_user") == case.as_user


def differences(trace: Trace, case: Case) -> list[str]:
    return [
        name
        for name, value in (trace.extras or {}).items()
        if value != getattr(case, name) and fingerprint(value) != fingerprint(getattr(case, name))
    ]


def time_of(trace: Trace) -> datetime:
    return datetime.fromisoformat(trace.recorded_at) if trace.recorded_at else _UNDATED


def traces_of_turn(
    turn: Case, own: list[Trace], alike: list[Trace], cases: list[Case], sessions: Sessions
) -> list[Trace]:
    """Return the traces that followed the same questions, whatever the system answered to those.

    `own` have the turn's id or row. `alike` and `cases` have its query. Raises NoResponse.
    """
    wanted = _questions(history_of(turn, [""] * len(turn.earlier_turns)))
    rivals = {case.id for case in cases if asked(case, "") != asked(turn, "")}

    def fits(trace: Trace, before: list[str] | None) -> bool:
        extras = _beside_history(trace.extras or {})
        return before in (None, wanted) and not other_question(replace(trace, extras=extras), turn)

    def could_be_no_others(trace: Trace, before: list[str] | None) -> bool:
        said = _beside_history(trace.extras or {}).keys() == _beside_history(extras_of(turn)).keys()
        says_all = said and (before is not None or not wanted)
        return is_by_its_user(trace, turn) and trace.id not in rivals and (says_all or not rivals)

    # Not by its session, since some systems hand back another id with each turn.
    found = [trace for trace in own if fits(trace, _asked_before(trace, turn, {}))]
    for trace in (trace for trace in alike if all(trace is not each for each in own)):
        before = _asked_before(trace, turn, sessions)
        found += [trace] if fits(trace, before) and could_be_no_others(trace, before) else []
    # Several conversations may open alike, and each have its own recording.
    others = {case.id for case in cases} - {turn.id}
    if found:
        return [trace for trace in found if trace.id not in others] or found
    if own or alike:
        raise NoResponse(
            f"the trace at {(own or alike)[-1].place} is not of this turn: it was asked in another "
            "way, or not after this conversation's earlier questions. Record the conversation "
            "again, with each turn's `session`, `history` or id."
        )
    raise NoResponse("no trace has this id or query. Record the conversation.")


def _asked_before(trace: Trace, turn: Case, sessions: Sessions) -> list[str] | None:
    """The questions that came before the trace's own, or None if it doesn't say."""
    history = (trace.extras or {}).get("history")
    if history and history != turn.history:
        return _questions(history)
    if not (trace.session and sessions):
        return None
    earlier = takewhile(lambda other: other is not trace, sessions[trace.session])
    queries = [squash(other.query) for other in earlier if not other.error]
    *wanted, _ = script = [
        *(squash(each["query"]) for each in turn.earlier_turns),
        squash(turn.query),
    ]
    # A test may use one session id for every recording of its conversation.
    if queries[:1] == script[:1] and queries[len(queries) - len(wanted) :] == wanted:
        queries = wanted
    return [*_questions(turn.history), *queries] if all(queries) else None


def _questions(history: list[dict[str, str]]) -> list[str]:
    return [squash(message["content"]) for message in history if message["role"] == "user"]


def _beside_history(extras: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in extras.items() if name != "history"}
