"""Ask a scripted service one case, as a run does."""

import json
from contextlib import closing

from pytest_rageval import Case
from pytest_rageval.config.systems import SystemConfig
from pytest_rageval.systems.http import http_system
from support.rag_service import Reply


def lines(*items, content_type="application/x-ndjson"):
    return Reply("".join(json.dumps(item) + "\n" for item in items), content_type=content_type)


def ask(server, reply, case=None, **http):
    server.handle = reply if callable(reply) else lambda request: reply
    settings = SystemConfig(http={"url": server.url, "retries": 0, **http})
    with closing(http_system(settings)) as system:
        return system.ask(case or Case("Leave?", "a"))
