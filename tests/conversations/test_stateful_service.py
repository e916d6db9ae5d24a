"""A service in a process of its own, which keeps each conversation in SQLite."""

import subprocess
import sys

import pytest
from support.chat import RECALL, TOPICS, conversation

SERVICE = """
import json, sqlite3, uuid
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

def run(statement, *values):
    with closing(sqlite3.connect("chats.db", timeout=30)) as db, db:
        db.execute("pragma synchronous = off")
        return db.execute(statement, values).fetchall()

class Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        chat = request.get("chat") or uuid.uuid4().hex
        run("insert into said values (?, ?)", chat, request["query"])
        said = [text for text, in run("select text from said where chat = ? order by rowid", chat)]
        known = len(said) > 1 or "chat" not in request or self.path == "/any-id"
        topic = said[-int(Path("memory.txt").read_text()):][0].split()[-1]
        reply = {"answer": "Here.", "contexts": [f"{topic}-{len(said)}"], "chat": chat}
        self.send_response(200 if known else 404)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass

run("create table said (chat, text)")
server = ThreadingHTTPServer(("127.0.0.1", 0), Chat)
print(server.server_port, flush=True)
server.serve_forever()
"""


@pytest.fixture
def url(project):
    command = [sys.executable, project.write("service.py", SERVICE)]
    with subprocess.Popen(command, cwd=project.path, stdout=subprocess.PIPE, text=True) as service:
        try:
            yield f"http://127.0.0.1:{int(service.stdout.readline())}"
        finally:
            service.kill()


@pytest.mark.parametrize(("path", "paths"), [("/any-id", {}), ("/own-id", {"session": "chat"})])
def test_it_goes_red_at_the_turn_at_which_the_service_forgets(project, url, path, paths):
    http = {"url": url + path, "body": {"query": "{{query}}", "chat": "{{session}}"}, **paths}
    project.cases([conversation(topic) for topic in TOPICS])
    project.config(RECALL, system={"http": http})
    project.write("memory.txt", "9")
    assert project.gate("--rag-update-baseline").gate("recall")["value"] == 1

    for memory, turn in (("2", 3), ("1", 2)):
        project.write("memory.txt", memory)
        outcome = project.gate()
        assert outcome.status == 1
        wrong = outcome.report["runs"][0]["first_wrong_turns"]
        assert wrong == [f"{topic}/{turn}" for topic in sorted(TOPICS)]
