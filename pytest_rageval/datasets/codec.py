"""Convert cases and responses to the plain mappings that we store, and back without loss."""

from dataclasses import fields
from typing import Any

from pytest_rageval.model import NOT_STORED, Case, Citation, Passage, Response, Step

_APART = ("id", "query", "review", "turns", *NOT_STORED)
_CASE_FIELDS = [f.name for f in fields(Case) if f.name not in _APART]
_RESPONSE_FIELDS = [f.name for f in fields(Response)]
# For these an empty value differs from none: "" is an answer, and False is a verdict.
_OPTIONAL = {f.name for kind in (Case, Response) for f in fields(kind) if f.default is None}


def case_to_dict(case: Case) -> dict[str, Any]:
    """Return the case as a mapping, without its empty fields and its `place`."""
    data = {"id": case.id, "query": case.query} | _filled(case, _CASE_FIELDS)
    grades = case.expected_evidence_ids
    if grades and all(grade == 1 for grade in grades.values()):
        data["expected_evidence_ids"] = list(grades)
    if case.review != "accepted":
        data["review"] = case.review
    return data


def case_from_dict(data: dict[str, Any]) -> Case:
    case = Case(data.get("query", ""), data.get("id", ""), review=data.get("review", "accepted"))
    for name in data.keys() & _CASE_FIELDS:
        setattr(case, name, data[name])
    if isinstance(evidence := data.get("expected_evidence_ids"), list):
        case.expected_evidence_ids = dict.fromkeys(evidence, 1.0)
    return case


def response_to_dict(response: Response) -> dict[str, Any]:
    data = _filled(response, _RESPONSE_FIELDS)
    # Always there: having retrieved nothing is a response, where a trace with no field is not.
    data["contexts"] = [_passage_to_dict(passage) for passage in response.contexts]
    if response.candidates:
        data["candidates"] = [_passage_to_dict(passage) for passage in response.candidates]
    if response.steps:
        data["steps"] = [_step_to_dict(step) for step in response.steps]
    if response.citations:
        data["citations"] = [_citation_to_dict(citation) for citation in response.citations]
    return data


def response_from_dict(data: dict[str, Any]) -> Response:
    """Build a response, passing over keys that are not its own, such as a trace's `id`."""
    response = Response(**{name: data[name] for name in data.keys() & _RESPONSE_FIELDS})
    response.contexts = [Passage(**passage) for passage in data.get("contexts", ())]
    response.candidates = [Passage(**passage) for passage in data.get("candidates", ())]
    if response.steps:
        response.steps = [_step_from_dict(step) for step in data["steps"]]
    if response.citations:
        response.citations = [Citation(**citation) for citation in data["citations"]]
    return response


def _step_to_dict(step: Step) -> dict[str, Any]:
    data: dict[str, Any] = {"tool": step.tool, "query": step.query}
    if step.contexts is not None:
        data["contexts"] = [_passage_to_dict(passage) for passage in step.contexts]
    return data


def _step_from_dict(data: dict[str, Any]) -> Step:
    found = [Passage(**passage) for passage in data["contexts"]] if "contexts" in data else None
    return Step(data["tool"], data["query"], found)


def _citation_to_dict(citation: Citation) -> dict[str, Any]:
    values = ((f.name, getattr(citation, f.name)) for f in fields(citation))
    return {name: value for name, value in values if value not in ("", None)}


def _filled(record: Case | Response, names: list[str]) -> dict[str, Any]:
    return {
        name: value
        for name in names
        if (value := getattr(record, name)) or (value is not None and name in _OPTIONAL)
    }


def _passage_to_dict(passage: Passage) -> dict[str, Any]:
    data: dict[str, Any] = {"id": passage.id} if passage.id else {}
    if passage.doc_id is not None:
        data["doc_id"] = passage.doc_id
    if passage.text:
        data["text"] = passage.text
    if passage.score is not None:
        data["score"] = passage.score
    if passage.meta is not None:
        data["meta"] = passage.meta
    return data
