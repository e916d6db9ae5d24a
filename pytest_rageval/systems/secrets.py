"""Keep secrets out of all that a system gives back, and so out of every report and stored file."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from operator import attrgetter
from typing import Any

from pytest_rageval.files.jsondata import dumps
from pytest_rageval.files.secrets import Secrets
from pytest_rageval.model import Case, Citation, Passage, Redacted, Response, Result, Step
from pytest_rageval.text.counting import listed
from pytest_rageval.text.credentials import Secret

_FIELDS = [f.name for f in fields(Response)]
_beside_passages = attrgetter(*(name for name in _FIELDS if name not in ("contexts", "candidates")))


def redact(
    replies: Sequence[Response | str], cases: Iterable[Case], secrets: Secrets
) -> list[Response | str]:
    """Hide the secrets in responses and error messages. Many at once take the least time."""
    # Hardly any response holds one, and logs repeat their passages. So search them all together.
    responses = (reply for reply in replies if isinstance(reply, Response))
    found = _suspects(secrets.in_responses, responses)
    return [
        secrets.hide_in_error(reply) if isinstance(reply, str) else _cleaned(reply, case, found)
        for reply, case in zip(replies, cases, strict=True)
    ]


def held_a_secret(result: Result) -> bool:
    if result.response and result.response.secrets_hidden_in:
        return True
    return bool(result.repeats) and any(again.secrets_hidden_in for again in result.repeats)


def secret_warnings(results: Iterable[Result]) -> list[str]:
    if not (ids := [result.case.id for result in results if held_a_secret(result)]):
        return []
    return [
        f"a secret was replaced with *** in the response to {listed(ids, 10)}. "
        "Find out why the system gave it away, and change it if others may have seen it."
    ]


def hidden_in_fields(data: dict[str, Any], secrets: list[Secret]) -> dict[str, Any]:
    """Hide the secrets in a trace or in a response's fields, and note which fields held one."""
    clean = {name: hidden_in(value, secrets) for name, value in data.items()}
    changed = {name for name in data if name in _FIELDS and dumps(clean[name]) != dumps(data[name])}
    if changed:
        clean["secrets_hidden_in"] = sorted(changed.union(data.get("secrets_hidden_in", ())))
    return clean


def hidden_in(value: Any, secrets: list[Secret]) -> Any:
    """Return a copy of a response, or of any data, without the secrets."""
    if isinstance(value, str):
        for secret in secrets:
            value = secret.hide(value)
        return value
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, dict):
        return {hidden_in(k, secrets): hidden_in(item, secrets) for k, item in value.items()}
    if isinstance(value, list):
        return [hidden_in(item, secrets) for item in value]
    if isinstance(value, Response | Passage | Step | Citation):
        parts = {f.name: hidden_in(getattr(value, f.name), secrets) for f in fields(value)}
        return replace(value, **parts)
    # Any other object is judged by what would be stored of it.
    stored = json.loads(dumps(value))
    return value if (clean := hidden_in(stored, secrets)) == stored else clean


def _cleaned(response: Response, case: Case, suspects: list[Secret]) -> Response:
    if not suspects or not (found := _suspects(suspects, [response])):
        return response
    # What the case itself spells out is no secret, and its scores may depend on it.
    written = dumps(case).decode()
    parts = {name: getattr(response, name) for name in _FIELDS}
    clean = hidden_in_fields(parts, [s for s in found if s.hide(written) == written])
    if not clean["secrets_hidden_in"]:
        return response
    redacted = Redacted(**clean)
    redacted.original = response
    return redacted


def _suspects(secrets: list[Secret], responses: Iterable[Response]) -> list[Secret]:
    """Return those of the secrets that the responses may hold."""
    if not secrets:
        return []
    texts: set[str] = set()
    rest: list[Any] = []
    for response in responses:
        rest += _beside_passages(response)
        for p in response.contexts + response.candidates:
            rest.append(p.id)
            if p.text or p.doc_id or p.meta:
                texts.add(p.text)
                rest += (p.doc_id, p.meta)
    everything = "\n".join([dumps(list(filter(None, rest))).decode(), *texts])
    return [secret for secret in secrets if any(trace in everything for trace in secret.traces)]
