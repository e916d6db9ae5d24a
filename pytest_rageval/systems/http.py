"""A system behind an HTTP endpoint, or behind one that retrieves and one that generates."""

import time
from collections.abc import Mapping
from contextlib import closing
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import httpx

from pytest_rageval.config.checking import Checked
from pytest_rageval.config.http import Endpoint, HttpConfig
from pytest_rageval.config.services import SERVICES
from pytest_rageval.config.systems import SystemConfig
from pytest_rageval.config.users import UserConfig
from pytest_rageval.datasets.usage import added
from pytest_rageval.errors import NoResponse
from pytest_rageval.files.jsondata import dumps
from pytest_rageval.files.secrets import quoted
from pytest_rageval.model import Case, Response
from pytest_rageval.network.retries import Transient, is_transient, retry_after, with_retries
from pytest_rageval.systems.aws import aws_region, aws_signer
from pytest_rageval.systems.base import System
from pytest_rageval.systems.events import Reply, split_reply
from pytest_rageval.systems.http_requests import Request, Requests
from pytest_rageval.systems.http_secrets import remember_request
from pytest_rageval.systems.replies import read_reply
from pytest_rageval.systems.reply_notes import notes_on

DEFAULT_CONCURRENCY = 4
MAX_REPLY_BYTES = 64 * 1024 * 1024
_FIXES = {
    401: "Check the key in `headers`.",
    403: "Check the key in `headers`.",
    404: "Check `url`.",
    405: "Check `method`.",
    400: "Check `body` against what the service expects.",
    422: "Check `body` against what the service expects.",
}


# With these, the service says that it did nothing with the request.
_TURNED_AWAY = (408, 429, 503)
_NOT_AGAIN = ". It was not sent again, since the service may have added it to the conversation"


class _NotTaken(Transient):
    """A failure after which the service can't have kept anything of the request."""


def http_system(
    settings: SystemConfig, users: Mapping[str, Checked[UserConfig]] | None = None
) -> System:
    assert settings.http is not None
    concurrency = settings.concurrency or DEFAULT_CONCURRENCY
    client = _Client(settings.http, users or {}, settings.timeout, concurrency)
    retrieve = client.retrieve if settings.http.retrieve else None
    return System(client.ask, retrieve, concurrency, close=client.http.close, notes=client.notes)


class _Client:
    def __init__(
        self,
        config: HttpConfig,
        users: Mapping[str, Checked[UserConfig]],
        timeout: float,
        concurrency: int,
    ) -> None:
        self._config, self._timeout = config, timeout
        remember_request(config, [user.value.headers for user in users.values() if user.value])
        self._requests = Requests(config, users)
        endpoints = [config, *([config.retrieve] if config.retrieve else [])]
        self._signers = {id(endpoint): aws_signer(endpoint) for endpoint in endpoints}
        self._latest: dict[int, tuple[Endpoint, Reply]] = {}
        self.http = httpx.Client(
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=2 * concurrency),
            # A proxy from the environment can't reach this machine's own ports.
            mounts={f"all://{host}": None for host in ("localhost", "127.0.0.1", "[::1]")},
            # Each request brings the cookies of its own conversation and user.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )

    def notes(self) -> list[str]:
        return [note for each in list(self._latest.values()) for note in notes_on(*each)]

    def retrieve(self, case: Case) -> Response:
        return self._search(case, str(uuid4()), time.monotonic() + self._timeout)[0]

    def ask(self, case: Case) -> Response:
        visit, deadline = str(uuid4()), time.monotonic() + self._timeout
        if self._config.retrieve is None:
            response, _, seconds = self._call(self._config, case, visit, {}, deadline)
            response.timings["total"] = seconds
            return response
        found, raw = self._search(case, visit, deadline)
        values = {"contexts": raw}
        values["context_ids"] = [passage.id for passage in found.contexts]
        values["context_texts"] = [passage.text for passage in found.contexts]
        response, _, seconds = self._call(self._config, case, visit, values, deadline)
        # Otherwise a run that only retrieves would score other passages than a full one.
        response.contexts, response.candidates = found.contexts, found.candidates
        response.contexts_unknown = found.contexts_unknown
        response.session = response.session or found.session
        # Most searches call no model, and so report nothing.
        response.usage = added([found.usage, response.usage]) if found.usage else response.usage
        if found.steps is not None:
            response.steps = found.steps + (response.steps or [])
        response.versions = found.versions | response.versions
        total = found.timings["total"] + seconds
        response.timings = found.timings | response.timings | {"generate": seconds, "total": total}
        return response

    def _search(self, case: Case, visit: str, deadline: float) -> tuple[Response, Any]:
        endpoint = self._config.retrieve or self._config
        response, raw, seconds = self._call(endpoint, case, visit, {}, deadline)
        if raw is None and not response.contexts:
            message = f"{self._name(endpoint)} gave no passages. Set `retrieve.contexts`"
            why = response.contexts_unknown
            raise NoResponse(f"{message}: {why}" if why else f"{message}.")
        response.answer = None
        response.timings |= {"retrieve": seconds, "total": seconds}
        return response, raw

    def _call(
        self, endpoint: Endpoint, case: Case, visit: str, retrieved: dict[str, Any], deadline: float
    ) -> tuple[Response, Any, float]:
        """Return the response, its passages as the service gave them, and the last try's time."""
        try:
            request = self._requests.to(endpoint, case, visit, retrieved)

            def may_be_kept(error: Transient) -> bool:
                return request.adds_to_state and not isinstance(error, _NotTaken)

            tries, left = self._config.retries + 1, deadline - time.monotonic()
            send = with_retries(self._send, tries=tries, seconds=left, give_up=may_be_kept)
            text, content_type, seconds = send(request, deadline)
            reply = split_reply(text, content_type)
            self._latest[id(endpoint)] = endpoint, reply
            response, raw = read_reply(reply, endpoint, case)
            if case.session:
                response.session = self._requests.issued_in(reply, endpoint) or response.session
            return response, raw, seconds
        except Transient as error:
            problem = f"{error} ({error.tries} {'try' if error.tries == 1 else 'tries'})"
            problem += _NOT_AGAIN if may_be_kept(error) and self._config.retries else ""
        except NoResponse as error:
            problem = str(error)
        raise NoResponse(f"{self._name(endpoint)}: {problem}")

    def _send(self, planned: Request, deadline: float) -> tuple[str, str, float]:
        """Make one request. Return the reply's text, its content type and the seconds it took."""
        started, endpoint = time.monotonic(), planned.endpoint
        late = f"no whole reply within {self._timeout:g} s. Raise `timeout` if it needs longer."
        body = bytearray()
        try:
            request = planned.build(self.http, max(deadline - time.monotonic(), 0.001))
            if sign := self._signers[id(endpoint)]:
                sign(request)
            with closing(self.http.send(request, stream=True)) as reply:
                planned.cookies.extract_cookies(reply)
                for chunk in reply.iter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise NoResponse(f"the reply is larger than {MAX_REPLY_BYTES:,} bytes")
                    if time.monotonic() > deadline:
                        raise NoResponse(late)
        except httpx.TimeoutException:
            raise NoResponse(late) from None
        except httpx.ConnectError as error:
            raise _NotTaken(f"can't connect: {error}. Is the service running?") from None
        except (httpx.NetworkError, httpx.RemoteProtocolError) as error:
            # LangServe says what went wrong, and then drops the connection.
            last = quoted(body.decode(errors="replace").rstrip().rpartition("\n")[2])
            after = f". It had last sent: {last}" if last else ""
            raise Transient(f"the connection broke: {error}{after}") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise NoResponse(f"the request failed: {error}") from None
        if not reply.is_success:
            raise self._error(endpoint, reply, body.decode(errors="replace"))
        content_type = reply.headers.get("content-type", "").lower()
        if "amazon.eventstream" in content_type:
            raise NoResponse("AWS's binary streams are not read. Use /retrieveAndGenerate.")
        try:
            text = body.decode(reply.encoding or "utf-8").lstrip("\ufeff")
        except UnicodeDecodeError:
            raise NoResponse(f"the reply is not valid {reply.encoding}") from None
        return text, content_type, time.monotonic() - started

    def _error(self, endpoint: Endpoint, reply: httpx.Response, text: str) -> Exception:
        status = reply.status_code
        said = quoted(text, 200)
        message = f"HTTP {status}: {said or reply.reason_phrase}"
        if is_transient(reply):
            return (_NotTaken if status in _TURNED_AWAY else Transient)(message, retry_after(reply))
        if reply.has_redirect_location:
            target = reply.headers["location"].partition("?")[0]
            return NoResponse(f"HTTP {status}: it redirects to {target}. Set `url` to that.")
        return NoResponse(f"{message}. {_fix(status, endpoint)}" if status in _FIXES else message)

    def _name(self, endpoint: Endpoint) -> str:
        """Name the endpoint for a message, without its login and query string."""
        scheme, _, rest = endpoint.url.partition("?")[0].partition("://")
        return f"{endpoint.method} {scheme}://{rest.rpartition('@')[2]}"


def _fix(status: int, endpoint: Endpoint) -> str:
    service = SERVICES.get(endpoint.service or "")
    if service and status in (404, 405):
        return f"Check `url`: it is the whole endpoint, such as {urlsplit(service.url).path}."
    if service and status in (400, 422):
        missing = [key for key in service.to_fill_in if key not in (endpoint.body or ())]
        sent = quoted(dumps(endpoint.full_body(has_history=False)).decode(), 200)
        return f"Add `{'`, `'.join(missing)}` to `body`." if missing else f"Check `body`: {sent}"
    if status in (401, 403) and aws_region(endpoint):
        return "Check your AWS credentials, and what they are allowed."
    return _FIXES[status]
