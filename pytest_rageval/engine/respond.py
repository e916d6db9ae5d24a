"""The first step: asking the system each case."""

from collections.abc import Iterator, Sequence

from pytest_rageval.engine.conversations import Arrived, Known, play
from pytest_rageval.files.memory import collector_paused
from pytest_rageval.metrics.base import refuses
from pytest_rageval.model import Case, Response, Result
from pytest_rageval.progress import Progress
from pytest_rageval.systems.base import System
from pytest_rageval.systems.calling import Reply, ask_live, ask_recorded


def respond(
    system: System,
    cases: Sequence[Case],
    progress: Progress,
    *,
    answers: bool = True,
    repeats: int = 1,
    known: Known | None = None,
    arrived: Arrived | None = None,
) -> list[Result]:
    """Ask the system each case, and return the results in the same order.

    Without `answers`, a system that can retrieve without generating is asked to do only that.
    `known` gives the response to a case and repeat that needn't be asked again, and `arrived` is
    told of each new reply at once.
    """
    repeats = 1 if system.recorded else repeats
    lone = [case for case in cases if not case.conversation]
    turns = [case for case in cases if case.conversation]
    of_lone = _ask_each(system, lone, progress, answers, repeats, known, arrived)
    of_turns = iter(play(system, turns, progress, repeats, known, arrived))
    with collector_paused():
        return [result_of(c, next(of_turns if c.conversation else of_lone)) for c in cases]


def _ask_each(
    system: System,
    cases: list[Case],
    progress: Progress,
    answers: bool,
    repeats: int,
    known: Known | None,
    arrived: Arrived | None,
) -> Iterator[list[Reply]]:
    """Ask the cases now, and return each one's replies."""
    ask = system.ask if answers else system.retrieve or system.ask
    # Round by round, so that the repeats of one case don't share a moment's luck.
    asked = cases * repeats
    replies: list[Reply] = [""] * len(asked)
    if known:
        replies = [known(case, index // len(cases)) or "" for index, case in enumerate(asked)]
    missing = [index for index, reply in enumerate(replies) if not reply]
    todo = [asked[index] for index in missing]
    arriving = (
        ask_recorded(ask, todo)
        if system.recorded
        else ask_live(ask, todo, system.timeout, system.concurrency)
    )
    for done, (position, reply) in enumerate(arriving, 1):
        index = missing[position]
        replies[index] = reply
        if arrived:
            arrived(asked[index], index // len(cases), reply)
        progress.step("asking the system", done, len(todo))
    return (replies[index :: len(cases)] for index in range(len(cases)))


def result_of(case: Case, replies: Sequence[Reply]) -> Result:
    """Make a result that has no scores yet. If any of the repeats failed, the case has failed."""
    responses = [reply for reply in replies if isinstance(reply, Response)]
    if len(responses) < len(replies):
        return Result(case, error=next(reply for reply in replies if isinstance(reply, str)))
    return Result(case, responses[0], refused=refuses(case, responses[0]), repeats=responses[1:])
