"""Work out what a service is sent for a case: who asks, and how it knows the earlier turns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import httpx

from pytest_rageval.config.checking import Checked
from pytest_rageval.config.http import (
    COOKIE,
    PLACEHOLDER,
    Endpoint,
    HttpConfig,
    Turn,
    placeholders_in,
)
from pytest_rageval.config.users import UserConfig
from pytest_rageval.errors import NoResponse
from pytest_rageval.files.jsondata import dumps
from pytest_rageval.model import Case, extras_of
from pytest_rageval.systems.events import Reply
from pytest_rageval.systems.http_secrets import remember_headers
from pytest_rageval.systems.template import fill, fill_headers, fill_url, values_of

# These say nothing of the question, so beside them the default request is still sent.
_WHO_ASKS = frozenset(("session", "as_user"))
_HISTORY = frozenset(("history", "messages"))


@dataclass
class Request:
    """The templates of one request, and the values to fill them with."""

    endpoint: Endpoint
    params: dict[str, Any]
    body: Any
    headers: dict[str, str]
    values: dict[str, Any]
    cookies: httpx.Cookies
    # The placeholders that get a new id at each try.
    made_up: tuple[str, ...] = ("uuid",)
    # Whether the service remembers it, so that a second try would be a second turn.
    adds_to_state: bool = False

    def placeholders(self) -> set[str]:
        return placeholders_in([self.endpoint.url, self.params, self.body, self.headers])

    def build(self, client: httpx.Client, seconds: float) -> httpx.Request:
        values = self.values | {name: str(uuid4()) for name in self.made_up}
        url = httpx.URL(fill_url(self.endpoint.url, values))
        if params := fill(self.params, values):
            url = url.copy_merge_params({key: _parameter(value) for key, value in params.items()})
        filled = fill_headers(self.headers, values)
        remember_headers(filled)
        headers, content = httpx.Headers(filled, encoding="utf-8"), None
        if self.body is not None:
            headers.setdefault("content-type", "application/json")
            content = dumps(fill(self.body, values))
        request = client.build_request(
            self.endpoint.method, url, content=content, headers=headers, timeout=seconds
        )
        self.cookies.set_cookie_header(request)
        return request


class Requests:
    def __init__(self, config: HttpConfig, users: Mapping[str, Checked[UserConfig]]) -> None:
        self._config, self._users = config, users
        endpoints = [config, *([config.retrieve] if config.retrieve else [])]
        self._in_headers = PLACEHOLDER.findall(repr([each.headers for each in endpoints]))
        self._session_paths = [path for each in endpoints for path in each.session_paths()]
        self._cookies: dict[bytes, httpx.Cookies] = {}
        # An id that came as a number is sent back as one.
        self._as_issued: dict[str, str | int] = {}

    def to(self, endpoint: Endpoint, case: Case, visit: str, retrieved: dict[str, Any]) -> Request:
        """Raises NoResponse if the request would lose the case's user or its earlier turns.

        `visit` is an id that the search and the generation for one case share.
        """
        values = values_of(case) | retrieved
        turn: Turn | None = ("later" if case.earlier_turns else "first") if case.session else None
        body = endpoint.full_body(has_history=bool(case.history), turn=turn)
        own_headers = self._headers_of_user(endpoint, case)
        headers = self._headers(endpoint, own_headers)
        params, cookies = endpoint.params or {}, httpx.Cookies()
        request = Request(endpoint, params, body, headers, values, cookies)
        if body is None and endpoint.placeholders() <= _WHO_ASKS:
            self._add_default(request, case)
        sent = request.placeholders()
        if case.as_user and self._searches(endpoint) and not (own_headers or "as_user" in sent):
            raise NoResponse(
                f"the case is asked as {case.as_user!r}, but the request would not say so. Put "
                f'"{{{{as_user}}}}" in its `body` or `headers`, or give that user `headers` under '
                "`users`."
            )
        request.cookies = self._cookies_of(case, visit, has_session="session" in sent)
        if case.session:
            self._add_session(request, case, sent)
        elif not self._session_paths and self._config.retrieve:
            values["session"] = visit
        elif not self._session_paths:
            request.made_up = ("uuid", "session")
        return request

    def issued_in(self, reply: Reply, endpoint: Endpoint) -> str | None:
        """Return the id that a reply hands back for its conversation."""
        found = (e.find(path) for e in reply.events[::-1] for path in endpoint.session_paths())
        for value in found:
            if type(value) in (str, int) and value != "":
                self._as_issued[str(value)] = value
                return str(value)
        return None

    def _searches(self, endpoint: Endpoint) -> bool:
        return endpoint is (self._config.retrieve or self._config)

    def _add_default(self, request: Request, case: Case) -> None:
        """With no template, a request has all that the case has."""
        names = ["query", *extras_of(case)]
        has_place, path = "session" in request.placeholders(), request.endpoint.session
        if case.earlier_turns and (has_place or path == COOKIE):
            names = [name for name in names if name != "history"]
        is_get = request.endpoint.method == "GET"
        names += ["contexts"] if "contexts" in request.values and not is_get else []
        template = {name: f"{{{{{name}}}}}" for name in names}
        if case.session and not has_place and path != COOKIE and (case.session.issued or path):
            # It goes back under the name that it came by.
            key = (path or "session").rpartition(".")[2]
            if case.earlier_turns and (key == "id" or not key.isidentifier()):
                raise NoResponse(
                    f"`session: {path}` doesn't show under which key the service takes its id "
                    'back. Write a `body` that has "{{query}}" and "{{session}}".'
                )
            template.setdefault(key, "{{session}}")
        if is_get:
            request.params = template | request.params
        else:
            request.body = template

    def _add_session(self, request: Request, case: Case, sent: set[str]) -> None:
        assert case.session is not None
        if issued := case.session.issued:
            request.values["session"] = self._as_issued.get(issued, issued)
        elif not self._session_paths:
            request.values["session"] = case.session.id
        named = request.endpoint.session
        # Beside the history, an id matters only if the config asks for it.
        if not sent.isdisjoint(_HISTORY) and not (named and "session" in sent):
            return
        has_id = "session" in sent and "session" in request.values
        # Any load balancer sets cookies, so they are not taken for a session unasked.
        request.adds_to_state = has_id or (named == COOKIE and bool(request.cookies))
        # A separate search may need no more than the question.
        if request.adds_to_state or not case.earlier_turns or request.endpoint is not self._config:
            return
        if "session" in sent:
            raise NoResponse(
                f"the service handed back no id at `session: {self._session_paths[0]}`, so the "
                "conversation can't go on. Set `session` to the id's path in the reply."
            )
        if named == COOKIE:
            raise NoResponse(
                "the service set no cookie, so with `session: cookie` the conversation can't go on."
            )
        raise NoResponse(
            "the case is a turn of a conversation, but the request has no place for the earlier "
            'turns. Put "{{messages}}" or "{{history}}" in `body`, or "{{session}}" for a service '
            "that keeps state."
            + (" If its cookie does that, set `session: cookie`." if request.cookies else "")
        )

    def _is_main_host(self, endpoint: Endpoint) -> bool:
        return _origin(endpoint.url) == _origin(self._config.url)

    def _headers_of_user(self, endpoint: Endpoint, case: Case) -> dict[str, str]:
        user = self._users.get(case.as_user or "")
        headers = user.use().headers if user else {}
        if self._is_main_host(endpoint):
            return headers
        # Another host gets only those that take the place of one of its own.
        named = {name.lower() for name in endpoint.headers}
        return {name: text for name, text in headers.items() if name.lower() in named}

    def _headers(self, endpoint: Endpoint, of_user: dict[str, str]) -> dict[str, str]:
        # A key meant for one host is never sent to another.
        main = self._config.headers if self._is_main_host(endpoint) else {}
        layers = (main, endpoint.headers, of_user)
        latest = {name.lower(): (name, text) for layer in layers for name, text in layer.items()}
        return dict(latest.values())

    def _cookies_of(self, case: Case, visit: str, *, has_session: bool) -> httpx.Cookies:
        """A cookie may hold an identity or a chat, so neither is given another's."""
        is_apart = case.as_user or self._in_headers or has_session
        owner = case.session.id if case.session else visit if is_apart else None
        names = [name for name in self._in_headers if name.startswith(("inputs", "filters"))]
        identity = fill([f"{{{{{name}}}}}" for name in names], values_of(case))
        key = dumps([owner, case.as_user, identity])
        return self._cookies.setdefault(key, httpx.Cookies())


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _parameter(value: Any) -> Any:
    items = value if isinstance(value, list) else [value]
    return dumps(value).decode() if any(isinstance(x, dict | list) for x in items) else value
