"""Finding out whether a system varies, and what that does to the gates."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pytest_rageval.datasets.select import smoke_subset
from pytest_rageval.engine.project import Project
from pytest_rageval.engine.respond import respond, result_of
from pytest_rageval.files.jsondata import fingerprint
from pytest_rageval.gate.base import Gate
from pytest_rageval.gate.baseline import response_hash
from pytest_rageval.model import Response, Result
from pytest_rageval.progress import Progress
from pytest_rageval.systems.base import System

if TYPE_CHECKING:
    from pytest_rageval.gate.noise import Remedy


def gates_with_noise(project: Project) -> list[Gate]:
    """The gates whose noise is measured. Latency varies in any system, and with the machine."""
    gates = project.config.case_gates
    return [g for g in gates if g.metric.percentile is None and not project.why_skipped(g)]


def ask_repeatedly(
    project: Project, system: System, progress: Progress, *, most_cases: int, rounds: int
) -> list[Result]:
    """Ask some cases twice and, only if any response differs, `rounds` times in all.

    The results have no scores yet. A case on which the system went wrong has only its error.
    """
    gates = gates_with_noise(project)
    gated = [case for case in project.cases if any(gate.applies_to(case) for gate in gates)]
    cases, answers = smoke_subset(gated, most_cases), any(g.metric.needs_answer for g in gates)
    first = respond(system, cases, progress, answers=answers, repeats=2)
    if not any(map(varies, first)):
        return first
    more = respond(system, cases, progress, answers=answers, repeats=rounds - 2)
    return [
        result_of(one.case, _responses(one) + _responses(other)) if one.response else one
        for one, other in zip(first, more, strict=True)
    ]


def varies(result: Result) -> bool:
    return len({_what_is_scored(each) for each in _responses(result)}) > 1


def _what_is_scored(response: Response) -> object:
    tools = [step.tool for step in response.steps or ()]
    return response_hash(response), response.refused, fingerprint([response.usage, tools])


def remedy_for(project: Project, results: Sequence[Result]) -> "Remedy":
    """What would quiet the gates on all their cases, from a scored sample that has repeats."""
    from pytest_rageval.gate.noise import remedy  # numpy is slow to import

    sizes = [(gate, sum(map(gate.applies_to, project.cases))) for gate in gates_with_noise(project)]
    return remedy(sizes, results, project.config.settings.repeats)


def _responses(result: Result) -> list[Response]:
    return [result.response, *result.repeats] if result.response else []
