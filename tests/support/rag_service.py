"""A scripted RAG service on loopback. `handle` takes a Request and returns JSON or a Reply."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    params: dict
    headers: dict
    body: object
    port: int


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    content_type: str = "application/json"
    headers: dict = field(default_factory=dict)
    # Promise more than is sent, and close the connection.
    cut: bool = False


def events(*items):
    """A server-sent stream. An item is its data, or a pair of the event's name and its data."""
    blocks = []
    for item in items:
        name, data = item if isinstance(item, tuple) else (None, item)
        text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
        blocks.append((f"event: {name}\n" if name else "") + f"data: {text}\n\n")
    return Reply("".join(blocks), content_type="text/event-stream")


class RagService:
    def __init__(self, handle=None):
        self.handle = handle
        self.requests = []
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service = self
        self._server.handle_error = lambda *_: None  # a client that gave up
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        url = urlsplit(self.path)
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        body, params = json.loads(raw) if raw else None, dict(parse_qsl(url.query))
        request = Request(self.command, url.path, params, headers, body, self.client_address[1])
        self.server.service.requests.append(request)
        reply = self.server.service.handle(request)
        if not isinstance(reply, Reply):
            reply = Reply(json.dumps(reply, ensure_ascii=False))
        content = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        for name, value in {"content-type": reply.content_type, **reply.headers}.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(content) + reply.cut))
        self.end_headers()
        self.wfile.write(content)
        self.close_connection = reply.cut

    do_GET = do_POST

    def log_message(self, *_):
        pass
