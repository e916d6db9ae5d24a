"""Fill in a request template. What is filled in is never read again, so a query stays text."""

import re
from typing import Any
from urllib.parse import quote

from pytest_rageval.config.http import PLACEHOLDER
from pytest_rageval.errors import NoResponse
from pytest_rageval.files.jsondata import dumps
from pytest_rageval.model import Case

_ABSENT = object()
# A case need not have a user, and a session has no id until the service hands one back.
_OPTIONAL = {"as_user": None, "session": None}
_NOT_IN_A_HEADER = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def values_of(case: Case) -> dict[str, Any]:
    """Return the parts of a case that a template may use. The expected values are left out."""
    return {
        "query": case.query,
        "id": case.id,
        "filters": case.filters,
        "history": case.history,
        "inputs": case.inputs,
        "messages": [*case.history, {"role": "user", "content": case.query}],
    } | ({"as_user": case.as_user} if case.as_user else {})


def fill(template: Any, values: dict[str, Any]) -> Any:
    """Replace the placeholders in a JSON template.

    One that stands alone keeps its value's type, and is left out if the case has no value for it.
    """
    if isinstance(template, dict):
        filled = {key: fill(item, values) for key, item in template.items()}
        return {key: item for key, item in filled.items() if item is not _ABSENT}
    if isinstance(template, list):
        items: list[Any] = []
        for item in template:
            # So that a system message can stand before the conversation.
            alone = isinstance(item, str) and PLACEHOLDER.fullmatch(item)
            spread = alone and alone[1] in ("messages", "history")
            items += fill(item, values) if spread else [fill(item, values)]
        return [item for item in items if item is not _ABSENT]
    if not isinstance(template, str):
        return template
    if alone := PLACEHOLDER.fullmatch(template):
        return _look_up(alone[1], values)
    return PLACEHOLDER.sub(lambda match: _as_text(match, values), template)


def fill_url(url: str, values: dict[str, Any]) -> str:
    # Dots too: a query of ".." must not climb the path.
    return PLACEHOLDER.sub(lambda m: quote(_as_text(m, values), safe="").replace(".", "%2E"), url)


def fill_headers(headers: dict[str, str], values: dict[str, Any]) -> dict[str, str]:
    """Fill in the headers. One that needs a value which is null is left out."""
    filled = {}
    for name, template in headers.items():
        needed = {key: _look_up(key, _OPTIONAL | values) for key in PLACEHOLDER.findall(template)}
        for key, value in needed.items():
            # Asked as nobody, a service may find nothing, and so pass a gate on what is forbidden.
            if value is _ABSENT:
                fix = "Give it a value, or null to send no such header."
                raise NoResponse(f"the case has no `{key}` for the header {name}. {fix}")
        if any(value is None for value in needed.values()):
            continue
        text = PLACEHOLDER.sub(lambda match: _as_text(match, values), template)
        if _NOT_IN_A_HEADER.search(text):
            problem = f"the header {name} would hold a line break or a control character"
            raise NoResponse(f"{problem}. Take it out of the case's `{'`, `'.join(needed)}`.")
        filled[name] = text.strip(" ")
    return filled


def _look_up(name: str, values: dict[str, Any]) -> Any:
    value: Any = values
    for key in name.split("."):
        if not isinstance(value, dict) or key not in value:
            return _ABSENT
        value = value[key]
    return value


def _as_text(match: re.Match[str], values: dict[str, Any]) -> str:
    value = _look_up(match[1], values)
    if match[1] == "context_texts":
        return "\n\n".join(value)
    if value is _ABSENT:
        return ""
    return value if isinstance(value, str) else dumps(value).decode()
