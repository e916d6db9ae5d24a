"""Find the values in an `http:` section that must stay out of messages and stored runs."""

import os
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from pytest_rageval.config.http import PLACEHOLDER, HttpConfig
from pytest_rageval.files.secrets import remember
from pytest_rageval.text.credentials import (
    is_credential,
    is_key_in_header,
    keys_within,
    looks_random,
    looks_secret,
)


def remember_request(config: HttpConfig, users_headers: list[dict[str, str]]) -> None:
    """Note the credentials in an `http:` section, and all else that it took from variables."""
    endpoints = [config, *([config.retrieve] if config.retrieve else [])]
    parts = list(_texts("", [[e.url, e.headers, e.params, e.body] for e in endpoints]))
    parts += _texts("", users_headers)
    for name, text in parts:
        if not PLACEHOLDER.search(text) and is_credential(name):
            remember(text, is_key=looks_secret(name, text))
        for key in keys_within(PLACEHOLDER.sub("", text)):
            remember(key)
    headers = [header for endpoint in endpoints for header in endpoint.headers.items()]
    headers += [header for each in users_headers for header in each.items()]
    urls = [urlsplit(endpoint.url) for endpoint in endpoints]
    origins = [f"{url.scheme}://{url.netloc.rpartition('@')[2]}" for url in urls]
    for value in map(str.strip, os.environ.copy().values()):
        # A message has to say which service failed, so its bare address stays.
        is_address = any(value.rstrip("/") in origin for origin in origins)
        if not is_address and any(value in text for _, text in parts):
            sent_as = (name for name, text in headers if value in text)
            is_key = looks_random(value) or any(is_key_in_header(name, value) for name in sent_as)
            remember(value, is_key=is_key)


def remember_headers(headers: dict[str, str]) -> None:
    """Keep a key that a case put in a header out of messages."""
    for name, text in headers.items():
        if is_credential(name):
            remember(text.rpartition(" ")[2], is_key=False)


def _texts(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _texts(str(key), item)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(name, item)
