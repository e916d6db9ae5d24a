"""The faults that only some systems can have: of citations, cost, tools, memory and access."""

from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase
from random import Random

from pytest_rageval.metrics.agents import searches
from pytest_rageval.metrics.base import Metric
from pytest_rageval.metrics.rights import outside_rights
from pytest_rageval.metrics.scoring import Scoring
from pytest_rageval.model import Passage, Response, Result, Step
from pytest_rageval.tools.audit.citation_faults import (
    cross_citation,
    drop_citations,
    invent_citation,
)
from pytest_rageval.tools.audit.faults import Fault, Planter

_NOT_THEIRS = "someone-else"


def _of_citations(
    name: str, plant: Callable[[Response, Scoring, Random], Response | None], seen_by: str
) -> Fault:
    def in_response(
        planter: Planter, _: Result, response: Response, rng: Random
    ) -> Response | None:
        return plant(response, planter.scoring, rng)

    return Fault(name, "wrong_citation", in_response, seen_by, bears_on=_named("citation_"))


def _double_tokens(_: Planter, __: Result, response: Response, ___: Random) -> Response | None:
    doubled = {name: 2 * count for name, count in response.usage.items()}
    return replace(response, usage=doubled) if any(doubled.values()) else None


def _repeat_steps(_: Planter, __: Result, response: Response, ___: Random) -> Response | None:
    return replace(response, steps=2 * response.steps) if response.steps else None


def _skip_search(_: Planter, __: Result, response: Response, ___: Random) -> Response | None:
    if not (skipped := searches(response)):
        return None
    steps = [step for step in response.steps or () if step not in skipped]
    return replace(response, steps=steps, contexts=[], candidates=[])


def _wrong_tool(_: Planter, result: Result, response: Response, rng: Random) -> Response | None:
    case, steps = result.case, response.steps
    if steps is None or not (case.forbidden_tools or case.required_tools):
        return None
    if case.forbidden_tools:
        return replace(response, steps=[*steps, Step(rng.choice(case.forbidden_tools))])
    left_out = rng.choice(case.required_tools).casefold()
    return replace(
        response, steps=[step for step in steps if not fnmatchcase(step.tool.casefold(), left_out)]
    )


def _leak_passage(_: Planter, result: Result, response: Response, __: Random) -> Response | None:
    meta = dict.fromkeys(result.case.user_rights or (), _NOT_THEIRS)
    passage = Passage(_NOT_THEIRS, "This is for someone else.", meta=meta)
    if not outside_rights(result.case, passage):
        return None
    return replace(response, contexts=[passage, *response.contexts])


def _named(*starts: str, or_ranking: bool = False) -> Callable[[Metric], bool]:
    """Choose the metrics by how their names start. A user's own may read anything."""
    return lambda m: m.is_own or m.name.startswith(starts) or (or_ranking and not m.needs_answer)


OPTIONAL_FAULTS = (
    _of_citations("crossed citation", cross_citation, "citation_precision"),
    _of_citations("invented citation", invent_citation, "citation_validity"),
    _of_citations("citations dropped", drop_citations, "citation_recall"),
    Fault(
        "tokens doubled",
        "high_cost",
        _double_tokens,
        "tokens or cost",
        None,
        _named("tokens", "cost"),
    ),
    Fault("steps repeated", "high_cost", _repeat_steps, "steps", None, _named("steps")),
    Fault(
        "search skipped",
        "never_searched",
        _skip_search,
        "recall or tool_use",
        False,
        _named("tool_use", or_ranking=True),
    ),
    Fault("wrong tool", "wrong_tool", _wrong_tool, "tool_use", None, _named("tool_use")),
    Fault(
        "conversation forgotten",
        "retrieval_miss",
        Planter.forget,
        "recall or answer_match",
        False,
        lambda metric: not metric.is_cost and metric.name not in ("access_leaks", "tool_use"),
    ),
    Fault(
        "passage leaked",
        "access_leak",
        _leak_passage,
        "access_leaks",
        None,
        _named("access_leaks", "filter_violations"),
    ),
)
