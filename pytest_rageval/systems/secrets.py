"""Keeping what an HTTP request took from the environment out of messages and stored runs."""

import os
import re
from urllib.parse import quote, urlsplit

from pytest_rageval.config.http import HttpConfig
from pytest_rageval.files.jsondata import dumps

_CREDENTIAL = re.compile(r"authorization|api.?key|token|secret|password|cookie", re.IGNORECASE)
# A shorter value is a setting, or a placeholder such as "none".
_SHORTEST = 8


class Secrets:
    def __init__(self, config: HttpConfig) -> None:
        endpoints = [config, *([config.retrieve] if config.retrieve else [])]
        written = "".join(e.url + dumps([e.headers, e.params, e.body]).decode() for e in endpoints)
        origins = [
            f"{u.scheme}://{u.netloc.rpartition('@')[2]}"
            for u in (urlsplit(e.url) for e in endpoints)
        ]
        named = [
            (name, value.strip()) for name, value in os.environ.items() if value.strip() in written
        ]
        named += [
            (name, value.rpartition(" ")[2])
            for endpoint in endpoints
            for name, value in endpoint.headers.items()
            if _CREDENTIAL.search(name)
        ]
        # A message has to say which service failed, so its bare address stays.
        named = [(n, v) for n, v in named if not any(v.rstrip("/") in origin for origin in origins)]
        self._all = _longest_first({value for _, value in named})
        self._credentials = _longest_first({v for name, v in named if _CREDENTIAL.search(name)})

    def hide(self, message: str) -> str:
        """Services echo a request in their errors."""
        return _without(message, self._all)

    def hide_in_reply(self, text: str) -> str:
        """Only credentials: a tenant's name from the environment may well be part of an id."""
        return _without(text, self._credentials)


def _longest_first(values: set[str]) -> list[str]:
    forms = {form for v in values if len(v) >= _SHORTEST for form in (v, quote(v, safe=""))}
    return sorted(forms, key=len, reverse=True)


def _without(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, "***")
    return text
