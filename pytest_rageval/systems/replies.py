"""Read a response out of a service's reply, which is one JSON value or a stream of events."""

import re
from typing import Any

from pytest_rageval.config.http import Endpoint, HttpConfig
from pytest_rageval.config.services import SERVICES, Service
from pytest_rageval.datasets import names
from pytest_rageval.datasets.agent_messages import NO_START
from pytest_rageval.datasets.cells import Cell
from pytest_rageval.datasets.responses import PASSAGE_FIELDS, RESPONSE_PARSERS
from pytest_rageval.datasets.steps import steps
from pytest_rageval.errors import NoResponse
from pytest_rageval.files.jsonpath import MISSING, compile_path
from pytest_rageval.model import Case, Response
from pytest_rageval.systems.coerce import parse_response, response_fields, steps_have_passages
from pytest_rageval.systems.events import Event, Reply, not_json
from pytest_rageval.systems.failures import check_succeeded
from pytest_rageval.systems.outline import (
    no_such_path,
    paths_in,
    unread_list,
    unread_passages,
    unread_text,
)
from pytest_rageval.systems.pieces import answer_in, as_text
from pytest_rageval.systems.reply_details import DETAILS, details_in, paths_of
from pytest_rageval.systems.service_passages import gathered, listed_at, to_passages

_SET_PATHS = "Set `answer` and `contexts` to their paths in the reply."
_NONE_READ = "no passages are read, since `contexts` is false. Set it to their path in the reply."
_ODD_STEPS = "the reply's `steps` can't be read. Set `contexts` to the path of its passages."
_PATHS = ("answer", "contexts", "refused", "fields", "versions", "finish_reason")
_CHAT = {"answer": "choices[0].message.content", "finish_reason": "choices[0].finish_reason"}


def read_reply(reply: Reply, endpoint: Endpoint, case: Case | None) -> tuple[Response, Any]:
    """Return the response, and its passages as the service gave them. Raises NoResponse."""
    check_succeeded(reply, endpoint)
    try:
        response, raw = _read(reply, endpoint, case)
    except NoResponse as error:
        raise NoResponse(_with_advice(str(error), reply, endpoint)) from None
    if response.contexts_unknown and endpoint.contexts is not False:
        response.contexts_unknown = _with_advice(response.contexts_unknown, reply, endpoint)
    return response, raw


def _with_advice(problem: str, reply: Reply, endpoint: Endpoint) -> str:
    """Name the service that the reply is from, if naming it in the config would help."""
    name = reply.looks_like
    if name is None or name == endpoint.service:
        return problem
    try:
        response, _ = _read(reply, Endpoint(url=endpoint.url, service=name), None)
    except NoResponse:
        return problem
    if not response.contexts and (endpoint.contexts or response.contexts_unknown):
        return problem
    advice = f"the reply looks like that of {SERVICES[name].title}, so set `service: {name}`"
    in_place = " in place of the paths" if _paths_of(endpoint) or endpoint.passage else ""
    return f"{advice}{in_place}. As it is, {problem}"


def _read(reply: Reply, endpoint: Endpoint, case: Case | None) -> tuple[Response, Any]:
    service = SERVICES.get(endpoint.service or "")
    if reply.is_plain_text and (service or endpoint.answer or endpoint.contexts):
        raise not_json(reply.events[0].text)
    query = case.query if case else ""
    if service or reply.is_stream:
        found = _from_events(reply, endpoint)
    else:
        found = _from_json(reply.events[0].value, endpoint, query)
    found = _with_details(found, details_in(reply, endpoint, query), endpoint)
    _check_paths(reply, endpoint, found)
    # The passages of a separate search are the ones that count.
    if endpoint.contexts is False or (isinstance(endpoint, HttpConfig) and endpoint.retrieve):
        found = {name: value for name, value in found.items() if name not in PASSAGE_FIELDS}
        return parse_response(found | {"contexts": [], "contexts_unknown": _NONE_READ}, case), None
    if service and not endpoint.contexts:
        listed = listed_at(service.contexts + service.search_results, reply, service)
        if listed is None:
            service = None  # Passages that were found by a usual name have the usual keys too.
        else:
            found["contexts"] = listed
    raw = (found["contexts"] or []) if "contexts" in found else None
    if raw is not None and found.get("contexts_unknown") is NO_START:
        del found["contexts_unknown"]
    if raw:
        if found.get("citations") == raw and not endpoint.citations:
            del found["citations"]  # They are all that was found, whether or not it is cited.
        found["contexts"] = to_passages(raw, endpoint.passage, service)
    elif (raw is None or endpoint.service) and steps_have_passages(found):
        found.pop("contexts", None)
    elif "context_ids" not in found:
        # A service's empty list is believed, unless its table says otherwise.
        unread = None if service or endpoint.contexts else _unread(reply, endpoint, found)
        withheld = _withheld(reply, endpoint, found)
        why = (withheld or unread) if endpoint.service else (unread or withheld)
        found["contexts_unknown"] = why or found.get("contexts_unknown")
        if endpoint.service:
            found.setdefault("contexts", [])
    response = parse_response(found, case)
    if service and raw and response.contexts and not any(p.text for p in response.contexts):
        response.contexts_unknown = f"{service.title} sent no text. {service.passages_fix}"
    if "steps" in found and response.steps is None and "contexts" not in found:
        has_some = isinstance(found["steps"], list) and not endpoint.service
        response.contexts_unknown = response.contexts_unknown or (_ODD_STEPS if has_some else None)
    return response, raw


def _with_details(
    found: dict[str, Any], details: dict[str, Any], endpoint: Endpoint
) -> dict[str, Any]:
    kept = {k: v for k, v in found.items() if k not in DETAILS or getattr(endpoint, k) is None}
    if endpoint.answer:  # A path that finds nothing is an error.
        details.pop("answer", None)
    if "versions" in details and isinstance(own := kept.get("versions"), dict):
        kept["versions"] = details["versions"] | own
    return details | kept | {name: details[name] for name in DETAILS if name in details}


def _paths_of(endpoint: Endpoint) -> dict[str, str]:
    return {name: path for name in _PATHS if (path := getattr(endpoint, name))}


def _from_json(reply: Any, endpoint: Endpoint, query: str) -> dict[str, Any]:
    paths = _paths_of(endpoint)
    if "answer" not in paths and compile_path(_CHAT["answer"]).find(reply) is not MISSING:
        paths = _CHAT | paths
    if "answer" in paths or "contexts" in paths:
        found = _by_name(reply, paths)
    else:
        found = response_fields(_without_set_aside(reply, endpoint), _SET_PATHS, query)
    for name, path in paths.items():
        value = compile_path(path).find(reply)
        if value is not MISSING:
            found[name] = as_text(value) or value if name == "answer" else value
        elif name in ("answer", "contexts"):
            found.pop(name, None)
    return found


def _without_set_aside(reply: Any, endpoint: Endpoint) -> Any:
    """Drop what `error:`, `contexts: false` and the paths to details have already ruled on."""
    if isinstance(reply, dict) and endpoint.error is not None:
        reply = {k: value for k, value in reply.items() if k != "status" and not names.is_error(k)}
    if isinstance(reply, dict):
        paths = (getattr(endpoint, name) for name in DETAILS)
        own = {path for path in paths if path and not names.meaning(path)}
        reply = {key: value for key, value in reply.items() if key not in own}
    if isinstance(reply, dict) and endpoint.contexts is False:
        reply = {k: value for k, value in reply.items() if not isinstance(value, list)}
    return reply


def _by_name(reply: Any, paths: dict[str, str]) -> dict[str, Any]:
    """Find the fields that have no path in the config, but a name that we know in the reply."""
    used = {re.split(r"[.\[]", path.lstrip("$."))[0] for path in paths.values()}
    found: dict[str, Any] = {}
    keys = [key for key in reply if key not in used] if isinstance(reply, dict) else []
    for rank, name, key in sorted((m[1], m[0], key) for key in keys if (m := names.meaning(key))):
        value = reply[key]
        name = name.rstrip("?")
        fits = {"answer": str, "contexts": list}.get(name)
        sure = isinstance(value, fits) if fits else rank == names.OWN
        if name in RESPONSE_PARSERS and name != "error" and sure and value is not None:
            found.setdefault(name, value)
    return found


def _from_events(reply: Reply, endpoint: Endpoint) -> dict[str, Any]:
    found: dict[str, Any] = {}
    paths = {"finish_reason": _CHAT["finish_reason"]} | _paths_of(endpoint)
    lists: list[tuple[Event, list[Any]]] = []
    for event in reply.events:
        values = _by_name(event.named, {}) | _by_name(event.value, {})
        values |= {name: event.find(path) for name, path in paths.items()}
        values.pop("answer", None)
        if isinstance(passages := values.pop("contexts", None), list):
            lists.append((event, passages))
        elif isinstance(passages, dict):
            lists.append((event, [*(lists.pop()[1] if lists else ()), passages]))
        for name, value in values.items():
            if value is not MISSING and (value or name not in found):
                found[name] = value
    if lists:
        found["contexts"] = gathered(lists)
    elif endpoint.contexts:
        # Only as a last resort, since the pieces of the answer may be at the same path.
        texts = [x for event in reply.events if isinstance(x := event.find(endpoint.contexts), str)]
        if len(texts) == 1:
            found["contexts"] = texts[0]
    if (answer := answer_in(reply, endpoint)) is not None:
        found["answer"] = answer
    return found


def _check_paths(reply: Reply, endpoint: Endpoint, found: dict[str, Any]) -> None:
    """A path must find something, and only the reply to a search may lack an answer."""
    service = SERVICES.get(endpoint.service or reply.looks_like or "")
    for name in ("answer", "contexts"):
        if name in found or not (path := getattr(endpoint, name)):
            continue
        if name == "contexts" and service and _found_nothing(path, reply, service):
            found[name] = []
        elif reply.is_stream:
            fix = "`rageval doctor` shows the paths that they have."
            raise NoResponse(f"no event of the stream has `{name}: {path}`. {fix}")
        else:
            raise no_such_path(name, path, reply.events[0].value)
    if "answer" in found or not (endpoint.service or reply.is_stream):
        return
    if endpoint.service and service and not endpoint.contexts:
        is_search = listed_at(service.search_results, reply, service) is not None
    else:
        is_search = "contexts" in found
    if not is_search and reply.is_stream:
        raise NoResponse("no answer was found in the stream. Set `answer` to its path in an event.")
    if not is_search:
        has = paths_in(reply.events[0].value)
        raise NoResponse(f"no answer was found. Set `answer` to its path. The reply has: {has}")


def _found_nothing(path: str, reply: Reply, service: Service) -> bool:
    """Dify and RAGFlow leave the key out when they found nothing, so their own path isn't wrong."""
    is_own = path.removeprefix("$.").removesuffix("[*]") in service.contexts
    has_some = listed_at(service.contexts, reply, service) or unread_passages(reply, ())
    return is_own and not has_some


def _withheld(reply: Reply, endpoint: Endpoint, found: dict[str, Any]) -> str | None:
    """Say so if the reply shows that its service didn't send the passages."""
    if not (service := SERVICES.get(endpoint.service or reply.looks_like or "")):
        return None
    lacks_list = endpoint.service and service.always_lists and "contexts" not in found
    if lacks_list or any(event.holds(service.withheld) for event in reply.events):
        return f"{service.title} left its passages out of the reply. {service.passages_fix}"
    return None


def _unread(reply: Reply, endpoint: Endpoint, found: dict[str, Any]) -> str | None:
    """Say where the reply seems to hold passages, so that they are not scored as none."""
    # An empty `contexts` is meant. An empty `results` may be something else than the passages.
    if any(event.find("contexts") == [] for event in reply.events):
        return None
    paths = [*_paths_of(endpoint).values(), _CHAT["answer"]]
    is_own_json = not (reply.is_stream or endpoint.service or "contexts" in found)
    if found.get("contexts_unknown") is NO_START:
        return None
    if steps(found.get("steps"), Cell()) is not None:
        paths += [*paths_of("steps", endpoint, None), "messages"]
    # These lists have a meaning of their own, so they fail only the metrics of the passages.
    details = [path for name in DETAILS for path in paths_of(name, endpoint, None)]
    if is_own_json and (path := unread_list(reply.events[0].value, paths + details)):
        fix = f"Set `contexts: {path}`, or `contexts: false` if they are none."
        raise NoResponse(f"the reply seems to hold passages. {fix}")
    path = unread_passages(reply, paths)
    if not path and "contexts" not in found:
        answer = as_text(found.get("answer")) or ""
        path = unread_text(reply, answer, is_known_service=bool(endpoint.service))
    fix = f'Set `contexts: {path}`. If they are none, have the service send `"contexts": []`.'
    return f"the reply seems to hold passages. {fix}" if path else None
