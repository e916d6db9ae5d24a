"""Make each turn of a conversation a case of its own."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pytest_rageval.errors import Problem
from pytest_rageval.model import Case, extras_of

# What a conversation says for all its turns. A turn adds to these, or gives its own value.
_MAPPINGS = ("filters", "inputs", "meta")
_LISTS = ("tags", "forbidden_evidence_ids", "must_not_contain", "forbidden_tools")
_VALUES = ("rubric", "as_user", "user_rights")
_OF_ONE_TURN = (
    *("expected_answer", "expected_evidence_ids", "expected_quotes", "should_refuse"),
    *("accepted_answers", "required_facts", "expected_fields", "required_tools"),
)


def turns_of(conversation: Case) -> Iterator[Case]:
    """Yield the turns, as `ID/1`, `ID/2` and so on."""
    reviews = {conversation.review, *(turn.review for turn in conversation.turns)}
    review: Any = next(state for state in ("rejected", "draft", "accepted") if state in reviews)
    earlier: list[dict[str, Any]] = []
    for number, written in enumerate(conversation.turns, 1):
        turn = replace(
            written,
            id=f"{conversation.id}/{number}",
            conversation=conversation.id,
            earlier_turns=earlier.copy() or (),
            history=conversation.history,
            review=review,
        )
        for name in (*_MAPPINGS, *_LISTS, *_VALUES):
            shared, own = getattr(conversation, name), getattr(written, name)
            if shared and name in _MAPPINGS:
                setattr(turn, name, shared | own)
            elif shared and name in _LISTS:
                setattr(turn, name, list(dict.fromkeys([*shared, *own])))
            elif shared and not own:
                setattr(turn, name, shared)
        if written.id:
            turn.meta = {"turn_id": written.id} | turn.meta
        earlier.append(as_earlier_turn(turn))
        yield turn


def as_earlier_turn(turn: Case) -> dict[str, Any]:
    """All that it takes to ask the turn again. The opening history is the same for every turn."""
    return {"query": turn.query} | {k: v for k, v in extras_of(turn).items() if k != "history"}


def conversation_problems(conversation: Case) -> Iterator[Problem]:
    place = conversation.place
    for name in _OF_ONE_TURN:
        if getattr(conversation, name):
            yield Problem(
                place, name, "stands beside `turns`", "Put it in the turn that it is for."
            )
    for index, turn in enumerate(conversation.turns):
        field = f"turns[{index}]"
        if turn.turns:
            yield Problem(place, field, "has turns of its own", "Write one flat list of turns.")
        elif not turn.query:
            yield Problem(place, f"{field}.query", "missing or empty", "Write the question.")
        if turn.history:
            message = "a turn's history is the system's own earlier answers"
            fix = "Put what comes before the first turn in a `history` beside `turns`."
            yield Problem(place, f"{field}.history", message, fix)
