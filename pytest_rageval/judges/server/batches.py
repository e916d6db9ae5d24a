"""Put the statements that cite the same passages into one call."""

from collections.abc import Sequence
from dataclasses import dataclass

from pytest_rageval.errors import JudgeError
from pytest_rageval.judges.base import SupportQuestion
from pytest_rageval.model import Question, Verdict


@dataclass(frozen=True, slots=True)
class Batch(Question):
    """Statements to check against the same contexts. Its verdict has a claim for each."""

    statements: tuple[str, ...] = ()


def batched(questions: Sequence[Question]) -> list[tuple[Question, list[int]]]:
    """Return the questions to ask, each with the indexes of those that it stands for."""
    single: list[tuple[Question, list[int]]] = []
    # By query too, so that one case's verdicts don't depend on which other cases were run.
    groups: dict[tuple[str, tuple[str, ...]], dict[int, str]] = {}
    for index, question in enumerate(questions):
        if isinstance(question, SupportQuestion):
            groups.setdefault((question.query, question.contexts), {})[index] = _worded(question)
        else:
            single.append((question, [index]))
    return single + [
        (Batch("citation_support", contexts=contexts, statements=tuple(group.values())), [*group])
        for (_, contexts), group in groups.items()
    ]


def part_of(asked: Question, outcome: Verdict | JudgeError, place: int) -> Verdict | JudgeError:
    """Return the outcome of one of the questions that `asked` stood for."""
    if isinstance(outcome, JudgeError) or not isinstance(asked, Batch):
        return outcome
    claim = outcome.claims[place]
    return Verdict(float(claim.supported), reason=claim.reason)


def _worded(question: SupportQuestion) -> str:
    """Return the statement with what gives it meaning: its labels, or the query that it answers."""
    statement = question.statement
    if question.with_query:
        return f'The answer to "{question.query}" is: {statement.text}'
    return ": ".join([*statement.context, statement.text])
