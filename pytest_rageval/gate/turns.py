"""Finding the turn at which a conversation first went wrong. Later ones often only follow it."""

from collections.abc import Iterable, Sequence

from pytest_rageval.gate.base import GateResult
from pytest_rageval.model import Case, Result, Run, unit_of


def first_turns_first(result: GateResult, run: Run) -> list[str]:
    """The gate's worst cases, with each conversation's together and its first wrong turn ahead."""
    cases = {each.case.id: each for each in run.results + run.former}
    lost = set(result.comparison.lost if result.comparison else ())
    groups: dict[str, list[Result]] = {}
    for case_id in result.worst:
        each = cases.get(case_id) or Result(Case("", case_id))
        groups.setdefault(unit_of(each.case), []).append(each)

    def order(turn: Result) -> tuple[bool, int]:
        # A turn that was just as weak in the baseline is not where this run went wrong.
        return not (turn.error or turn.case.id in lost), len(turn.case.earlier_turns)

    return [turn.case.id for group in groups.values() for turn in sorted(group, key=order)]


def first_wrong_turns(run: Run, gates: Sequence[GateResult]) -> list[str]:
    """For each conversation behind a failed gate, its first turn that any failed gate points at."""
    turns = {r.case.id: r.case for r in run.results + run.former if r.case.conversation}
    failed = [result for result in gates if result.status == "failed"] if turns else []
    found = [
        turn
        for result in failed
        for turn in _one_of_each(turns[case_id] for case_id in result.worst if case_id in turns)
    ]
    earliest = _one_of_each(sorted(found, key=lambda turn: len(turn.earlier_turns)))
    return sorted(turn.id for turn in earliest)


def _one_of_each(turns: Iterable[Case]) -> list[Case]:
    first: dict[str, Case] = {}
    for turn in turns:
        first.setdefault(turn.conversation, turn)
    return list(first.values())
