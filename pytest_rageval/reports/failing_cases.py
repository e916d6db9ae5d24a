"""Find the cases that a run's gates point at, and say what went wrong with each."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from pytest_rageval.engine.outcome import Outcome
from pytest_rageval.gate.base import GateResult
from pytest_rageval.gate.budget import is_budget
from pytest_rageval.metrics.agents import found_at, searches
from pytest_rageval.metrics.base import Metric, accepted_answers
from pytest_rageval.metrics.evidence import (
    EvidenceMode,
    evidence_of,
    evidence_ranks,
    passage_name,
    scored_by_quotes,
)
from pytest_rageval.metrics.near_quotes import near_quote
from pytest_rageval.model import Case, Response, Result, Score, Step
from pytest_rageval.reports import describe
from pytest_rageval.text.counting import listed
from pytest_rageval.text.normalize import one_line

PIECES_SHOWN = 3
STEPS_SHOWN = 6


class GateOnCase(NamedTuple):
    """A gate that the case fails, or scores worse on."""

    gate: GateResult
    # The baseline's value, where the case pairs.
    before: float | None


@dataclass
class FailingCase:
    result: Result
    # Gates that didn't pass come first.
    gates: list[GateOnCase] = field(default_factory=list)
    # Whether it scores worse than in the baseline.
    regressed: bool = False

    @property
    def red_gates(self) -> list[GateResult]:
        return [each.gate for each in self.gates if each.gate.is_red]

    @property
    def changes(self) -> str:
        """The case's scores, as in `recall@5 1.000 → 0.000, mrr@5 0.500 → 0.000`."""
        scores = self.result.scores
        return listed(
            [
                f"{gate.gate.id} {describe.change(before, scores[gate.gate.metric.name])}"
                for gate, before in self.gates
            ],
            4,
        )

    def evidence(self, mode: EvidenceMode) -> list[tuple[str, str]]:
        """List what was expected and what came back, for the gates that the case fails."""
        gates = self.red_gates or [self.gates[0].gate]
        found: dict[tuple[str, str], None] = {}
        for metric in (gate.gate.metric for gate in gates[:PIECES_SHOWN]):
            score = self.result.scores[metric.name]
            if error := self.result.error or score.error:
                found |= dict.fromkeys([("query", self.result.case.query), ("error", error)])
            else:
                found |= dict.fromkeys(case_evidence(metric, self.result, score, mode))
        return [(label.strip(), text) for label, text in found if text]


def failing_cases(outcome: Outcome) -> list[FailingCase]:
    """List the cases that got worse or are behind a red gate, the worst regressions first."""
    results = {result.case.id: result for result in outcome.run.results + outcome.run.former}
    failing: dict[str, FailingCase] = {}
    for gate in describe.red_first(outcome.gates):
        paired = gate.comparison
        before = {pair.case_id: pair.before for pair in paired.pairs} if paired else {}
        lost = dict.fromkeys(paired.lost if paired else ())
        for case_id in gate.worst if gate.is_red else lost:
            if case_id in results and gate.gate.metric.name in results[case_id].scores:
                case = failing.setdefault(case_id, FailingCase(results[case_id]))
                case.gates.append(GateOnCase(gate, before.get(case_id)))
                case.regressed |= case_id in lost
    return sorted(failing.values(), key=lambda case: (not case.regressed, -len(case.red_gates)))


def evidence_places(
    case: Case, response: Response, mode: EvidenceMode
) -> Iterator[tuple[str, str, float]]:
    """Yield each piece of evidence, where it was found, and its rank (infinite for a miss)."""
    ranks = evidence_ranks(case, response.contexts, mode)
    among = evidence_ranks(case, response.candidates, mode)
    by_id = response.contexts and not scored_by_quotes(case, mode)
    absent = "not known" if response.contexts_unknown and not by_id else "not retrieved"
    steps = found_at(case, response, mode)
    for piece in evidence_of(case, mode):
        missed = f"found at step {steps[piece]}, and then lost" if piece in steps else absent
        if piece in among and len(searches(response)) < 2:
            missed = f"only a candidate, at {among[piece]}"
        yield piece, f"at rank {ranks[piece]}" if piece in ranks else missed, ranks.get(piece, inf)


def near_quote_lines(
    case: Case, quote: str, response: Response, mode: EvidenceMode
) -> list[tuple[str, str]]:
    """If a passage holds nearly all of a missed quote, say how they differ and what to do."""
    near = near_quote(case, quote, response.contexts) if scored_by_quotes(case, mode) else None
    if near is None:
        return []
    lines = [("nearly", f"the passage at rank {near.rank} holds nearly all of this quote")]
    for difference in near.differences[:PIECES_SHOWN]:
        ours, theirs = (one_line(side, 80) for side in difference)
        if ours and theirs:
            lines.append(("but", f'it has "{theirs}" where the quote has "{ours}"'))
        else:
            lines.append(("but", f'it lacks "{ours}"' if ours else f'it adds "{theirs}"'))
    if not near.differences:
        lines.append(("but", "its punctuation or markup differs"))
    fix = "shorten the quote to what the passage holds, or copy it again from the passage"
    if near.changes_fact:
        fix = f"that may be the very fact, so this counts as a miss; if it is not, {fix}"
    return [*lines, ("to do", fix)]


def case_evidence(
    metric: Metric, result: Result, score: Score, mode: EvidenceMode
) -> Iterator[tuple[str, str]]:
    """Yield what was expected and what came back, as far as this metric reads them."""
    case, response = result.case, result.response or Response()
    for turn, answer in list(zip(case.earlier_turns, response.earlier_answers, strict=False))[-1:]:
        yield from (("asked last", turn["query"]), ("  answered", answer or "(empty)"))
    if case.query:
        yield "query", case.query
    if case.as_user:
        yield "as user", case.as_user
    if metric.family and metric.higher_is_better:
        pieces = sorted(evidence_places(case, response, mode), key=lambda place: -place[2])
        for piece, where, rank in pieces[:PIECES_SHOWN]:
            near = near_quote_lines(case, piece, response, mode) if rank == inf else []
            yield "expected", f"{one_line(piece, 150)} ({where})"
            yield from ((f"  {label}", text) for label, text in near)
    if response.steps is not None and (
        metric.family or metric.is_cost or metric.name == "tool_use"
    ):
        yield from _steps(response.steps)
    if is_budget(metric):
        yield from [("usage", ", ".join(describe.usage_parts(response)))] if response.usage else ()
    elif metric.needs_answer:
        if metric.name.startswith("answer_") and accepted_answers(case):
            yield "expected", " | ".join(accepted_answers(case))
        yield "answer", describe.answer_text(response) or "(empty)"
    else:
        names = [passage_name(passage) for passage in response.contexts]
        none = "not known" if response.contexts_unknown else "nothing"
        yield "retrieved", listed(names, metric.k or 5) or none
    unsupported = [claim for claim in score.claims if not claim.supported]
    for claim in unsupported[:PIECES_SHOWN]:
        yield describe.verdict_on(metric.name, False), claim.text
        if claim.reason:
            yield "  because", claim.reason
    if score.note:
        yield "note", score.note


def _steps(steps: list[Step]) -> Iterator[tuple[str, str]]:
    for count, step in enumerate(steps[:STEPS_SHOWN], 1):
        yield f"step {count}", describe.step_text(step)
    if not steps or steps[STEPS_SHOWN:]:
        yield "steps", f"{len(steps)} in all" if steps else "no tool was called"
