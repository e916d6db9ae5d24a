"""The `system: {http: ...}` section: a service reached over HTTP."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, WithJsonSchema, field_validator, model_validator

from pytest_rageval.config.services import SERVICES
from pytest_rageval.errors import suggest
from pytest_rageval.files.jsonpath import compile_path
from pytest_rageval.files.section import Section

PLACEHOLDER = re.compile(r"\{\{\s*([\w.-]+)\s*\}\}")
_ASKED = ("query", "id", "filters", "history", "inputs", "messages", "uuid", "session", "as_user")
_RETRIEVED = ("contexts", "context_ids", "context_texts")
_QUESTION = frozenset(("query", "messages"))
# As `session`, it says that the service knows a conversation by its cookies.
COOKIE = "cookie"
# Which turn of a conversation a request is for.
Turn = Literal["first", "later"]


def _checked_path(path: str) -> str:
    try:
        compile_path(path)
    except ValueError as error:
        raise ValueError(f"not a path into the reply: {error}") from None
    return path


def _known_service(name: str) -> str:
    if name not in SERVICES:
        raise ValueError(f"not a known service. {suggest(name, SERVICES)}")
    return name


def _can_be_sent(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        text = PLACEHOLDER.sub("", value.strip())
        if not re.fullmatch(r"[\w-]+", name, re.ASCII) or not re.fullmatch(r"[ -~]*", text):
            raise ValueError(f"the header {name!r} must be plain ASCII on one line")
    return {name: value.strip() for name, value in headers.items()}


Headers = Annotated[dict[str, str], AfterValidator(_can_be_sent)]
ReplyPath = Annotated[str, AfterValidator(_checked_path)]
ServiceName = Annotated[
    str, AfterValidator(_known_service), WithJsonSchema({"type": "string", "enum": list(SERVICES)})
]


class PassagePaths(Section):
    """Paths inside one passage. What is left out is found under its usual names."""

    id: ReplyPath | None = None
    text: ReplyPath | None = None
    doc_id: ReplyPath | None = None
    score: ReplyPath | None = None
    meta: ReplyPath | None = None


class Endpoint(Section):
    url: str
    """May hold placeholders, such as {{query}}."""
    service: ServiceName | None = None
    """A known service, whose request and paths are filled in. Any key beside it wins."""
    method: Literal["GET", "POST", "PUT"] = "POST"
    headers: Headers = Field(default_factory=dict, repr=False)
    """Take secrets from the environment, as in `Bearer ${API_KEY}`. May hold placeholders."""
    aws_region: str | None = None
    """Sign each request with your AWS credentials. For Bedrock's own hosts it is in the URL."""
    params: dict[str, Any] | None = None
    """The query string. A GET sends query={{query}} unless this or the URL says otherwise."""
    body: dict[str, Any] | list[Any] | None = None
    """The JSON to send. By default the query, and the filters, history and inputs of a case."""
    answer: ReplyPath | None = None
    """Where the answer is in the reply, or in each event of a stream."""
    contexts: ReplyPath | Literal[False] | None = None
    """Where the ranked list of passages is, or false to read none."""
    passage: PassagePaths | None = None
    refused: ReplyPath | None = None
    fields: ReplyPath | None = None
    versions: ReplyPath | None = None
    finish_reason: ReplyPath | None = None
    usage: ReplyPath | Literal[False] | None = None
    """Where the tokens and the cost are, or false to read none. By default, in the usual places."""
    steps: ReplyPath | Literal[False] | None = None
    """Where the list of an agent's calls to tools is, or false to read none."""
    citations: ReplyPath | Literal[False] | None = None
    """Where the list of what the answer cites is, or false to go by the markers in its text."""
    session: ReplyPath | None = None
    """Where the service hands back a conversation's id, for {{session}}; or `cookie`."""
    error: ReplyPath | Literal[False] | None = None
    """Where a reply reports its error, or false if none does. By default, under the usual names."""
    end: ReplyPath | Literal[False] | None = None
    """The name or the path of the event that ends a stream, or false if none does."""
    cumulative: bool | None = None
    """Whether each event of a stream holds the whole answer so far. By default it is detected."""

    @field_validator("url")
    @classmethod
    def _is_web_address(cls, url: str) -> str:
        # The message leaves the URL out, since it may hold a key.
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must start with http:// or https:// and a host")
        if "{{" in parts.netloc:
            raise ValueError("a placeholder can't stand in the host")
        return url.strip()

    @field_validator("method", mode="before")
    @classmethod
    def _any_case(cls, method: object) -> object:
        return method.upper() if isinstance(method, str) else method

    @field_validator("end", mode="before")
    @classmethod
    def _done_is_no_path(cls, end: object) -> object:
        # Unquoted, YAML reads it as a list.
        return "$['[DONE]']" if end in ("[DONE]", ["DONE"]) else end

    def full_body(self, *, has_history: bool = True, turn: Turn | None = None) -> Any:
        """Return the body's template: the service's, with the keys of `body` laid over it.

        A `body` that sends the question itself is a whole request, and stands alone.
        """
        is_whole = isinstance(self.body, list) or placeholders_in(self.body) & _QUESTION
        if not self.service or is_whole or self.method == "GET":
            return self.body
        service = SERVICES[self.service]
        with_history = service.with_history if has_history else {}
        if turn:
            # From the second turn on, the service has the history, unless `body` took its id out.
            first = with_history if turn == "first" else {}
            body = _merged(service.body | first | service.with_session, self.body)
            if "session" in placeholders_in(body):
                return body
        return _merged(service.body | with_history, self.body)

    def session_paths(self) -> tuple[str, ...]:
        """Where a reply hands back a conversation's id. With none, the id is ours to make up."""
        if self.session:
            return () if self.session == COOKIE else (self.session,)
        return SERVICES[self.service].session if self.service else ()

    def placeholders(self) -> set[str]:
        """Name those outside the headers. A request that has none sends all that a case has."""
        return placeholders_in([self.url, self.params, self.full_body()])

    def header_placeholders(self) -> set[str]:
        return placeholders_in(self.headers)

    def check_placeholders(self, allowed: tuple[str, ...]) -> None:
        used, in_headers = self.placeholders(), self.header_placeholders()
        for names, valid in ((used, allowed), (in_headers, _ASKED)):
            for name in sorted(names - set(valid)):
                raise ValueError(f"unknown placeholder {{{{{name}}}}}. {suggest(name, valid)}")
        if self.body is not None and self.method == "GET":
            raise ValueError("a GET has no body: use `params`")
        if self.body is not None and (used | in_headers).isdisjoint({"query", "messages", "id"}):
            raise ValueError('the request never sends the question: put "{{query}}" in `body`')


class HttpConfig(Endpoint):
    retrieve: Endpoint | None = None
    """A separate search endpoint. It is asked first, and alone when no answer is needed."""
    retries: int = Field(default=2, ge=0, le=10)
    """Further tries after a failed connection, a 408, a 429 or a 5xx."""

    @model_validator(mode="after")
    def _placeholders_exist(self) -> Self:
        self.check_placeholders(_ASKED + _RETRIEVED if self.retrieve else _ASKED)
        if self.retrieve:
            self.retrieve.check_placeholders(_ASKED)
            if self.contexts or self.passage:
                raise ValueError("with `retrieve`, `contexts` and `passage` go inside it")
        return self


def placeholders_in(template: Any) -> set[str]:
    return {name.partition(".")[0] for name in PLACEHOLDER.findall(repr(template))}


def _merged(base: Any, given: Any) -> Any:
    """Lay one JSON value over another. A null takes a key away."""
    if not (isinstance(base, dict) and isinstance(given, dict)):
        return base if given is None else given
    kept = [key for key in base | given if key not in given or given[key] is not None]
    return {key: _merged(base.get(key), given.get(key)) for key in kept}
