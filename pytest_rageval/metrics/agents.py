"""Metrics of an agent's steps: how many it took, and with which tools."""

import re
from fnmatch import fnmatchcase

from pytest_rageval.metrics.base import Attempt, Metric, Unscorable, every_case
from pytest_rageval.metrics.cost import spending_metric
from pytest_rageval.metrics.evidence import EvidenceMode, evidence_ranks
from pytest_rageval.model import Case, Response, Score, Step
from pytest_rageval.text.counting import listed

_SEARCH = re.compile(r"search|retriev|look.?up|find|query|检索|搜索|查询", re.IGNORECASE)


def searches(response: Response) -> list[Step]:
    """The steps that looked for passages. One whose finds are not recorded goes by its name."""
    return [s for s in response.steps or () if s.contexts is not None or _SEARCH.search(s.tool)]


def found_at(case: Case, response: Response, mode: EvidenceMode) -> dict[str, int]:
    """For each piece of evidence that a step found, the first such step, counted from 1."""
    first: dict[str, int] = {}
    for number, step in enumerate(response.steps or (), 1):
        first = dict.fromkeys(evidence_ranks(case, step.contexts or (), mode), number) | first
    return first


def _steps(response: Response) -> list[Step]:
    if response.steps is None:
        raise Unscorable(
            "the response has no `steps` that can be read; return them as "
            '[{"tool": ..., "query": ..., "contexts": [...]}], or [] if no tool was called'
        )
    return response.steps


def tool_use(attempt: Attempt) -> Score:
    case, steps = attempt.case, _steps(attempt.response)
    if not all(step.tool for step in steps):
        raise Unscorable("a step doesn't name its tool; return each step's `tool`")

    def is_used(tool: str) -> bool:
        return any(fnmatchcase(step.tool.casefold(), tool.casefold()) for step in steps)

    faults = {
        "did not use": [tool for tool in case.required_tools if not is_used(tool)],
        "must not use": [tool for tool in case.forbidden_tools if is_used(tool)],
    }
    note = "; ".join(f"{what} {listed(tools)}" for what, tools in faults.items() if tools)
    return Score(float(not note), note=note)


def _tools_of(case: Case) -> object:
    lists = [sorted(case.required_tools), sorted(case.forbidden_tools)]
    return any(lists) and lists


METRICS = [
    spending_metric("steps", every_case, lambda attempt: len(_steps(attempt.response))),
    Metric(
        "tool_use",
        _tools_of,
        tool_use,
        "cases with required_tools or forbidden_tools",
        needs_answer=True,
    ),
]
