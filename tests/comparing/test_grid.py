"""`--grid`, for each kind of system, and what can be wrong with the command line."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.comparing import RECALL, compare, values, variants
from support.reference import HANDBOOK, HANDBOOK_CASES
from support.scenario import cases, traces

# The evidence of every case comes third.
APP = """
def ask(query, top_k=1, mode="plain"):
    assert type(top_k) is int
    return [] if mode == "off" else ["x", "y", "d" + query.split()[-1]][:top_k]

def retrieve(query):
    return ask(query)
"""


def python_project(project, **system):
    project.write("app.py", APP)
    project.cases(cases(10))
    project.config(RECALL, system={"python": "app:ask", **system})


def test_the_reference_pipeline_scores_as_the_gate_does_under_each_setting(project):
    def configure(**settings):
        system = {"reference": {"corpus": str(HANDBOOK), **settings}}
        project.config(RECALL, cases=str(HANDBOOK_CASES), system=system)

    configure(top_k=5)
    found = values(compare(project, "--grid", "top_k=5,1", "--grid", "chunk_size=800,150"))

    assert list(found)[:2] == ["top_k=5 chunk_size=800", "top_k=5 chunk_size=150"]
    assert len(set(found.values())) == 4
    configure(top_k=1, chunk_size=150)
    assert project.gate().gate("recall@5")["value"] == found["top_k=1 chunk_size=150"]


def test_a_python_system_gets_keyword_arguments_even_beside_a_retrieve_that_takes_none(project):
    python_project(project, retrieve="app:retrieve")
    outcome = compare(project, "--grid=top_k=2,3", "--grid=mode=plain,off")
    assert [name for name, value in values(outcome).items() if value] == ["top_k=3 mode=plain"]


def test_an_http_system_gets_them_in_its_request(project):
    class Search(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
            ids = ["x", "y", "d" + asked["q"].split()[-1]][: asked["options"]["k"]]
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"contexts": [{"id": name} for name in ids]}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Search) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        body = {"q": "{{query}}", "options": {"k": 1}}
        project.cases(cases(4))
        url = f"http://127.0.0.1:{server.server_port}/ask"
        project.config(RECALL, system={"http": {"url": url, "body": body}})
        try:
            assert values(compare(project, "--grid=k=2,3")) == {"k=2": 0, "k=3": 1}
            assert "the very same responses" in compare(project, "--grid=body.kk=2,3").output
            assert "as in body.kk or params.kk" in compare(project, "--grid=kk=2,3").output
        finally:
            server.shutdown()


def test_replay_files_and_named_systems_combine_with_a_grid(project):
    variants(project, {"a": traces(40), "b": traces(40, missed=range(10))})
    by_file = compare(project, "--grid=replay=traces-1.jsonl,traces-0.jsonl")
    assert list(values(by_file).values()) == [0.75, 1]
    crossed = compare(project, "b", "a", "--grid=timeout=1,2")
    assert list(values(crossed)) == ["b timeout=1", "b timeout=2", "a timeout=1", "a timeout=2"]


def test_the_unnamed_system_comes_first_as_default(project):
    variants(project, {"new": traces(40)}, system={"replay": "traces.jsonl"})
    project.traces(traces(40, missed=range(10)))
    assert list(values(compare(project)).items()) == [("default", 0.75), ("new", 1)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "there is nothing to compare with"),
        (["default", "nope"], "unknown system 'nope'"),
        (["--grid=top_k"], "can't read 'top_k'. Write it like top_k=3,5."),
        (["--grid=top_k=3,3"], "top_k: is repeated"),
        (["--grid=topk=3,5"], "topk: app:ask has no such argument"),
        (["--grid=filters=a,b"], "filters: comes from each case"),
        (["--grid=timeout=1,soon"], "--grid: timeout: got 'soon'"),
        (["--grid=top_k=" + ",".join(map(str, range(300)))], "that makes 300 variants"),
        (["--grid=top_k=3,5", "--metric=recal@5"], "Did you mean 'recall@5'?"),
        (["--grid=top_k=3,5", "--metric=fact_coverage"], "it needs cases with required_facts"),
        (["--grid=top_k=3,5", "--tag=P0"], "no case has the tag 'P0'"),
    ],
)
def test_a_bad_command_line_runs_nothing(project, arguments, message):
    python_project(project)
    outcome = compare(project, *arguments)
    assert outcome.status == 4
    assert message in outcome.output
    assert "variant 1" not in outcome.output


def test_every_bad_setting_of_the_reference_pipeline_is_named_at_once(project):
    project.cases(cases(3))
    project.config(RECALL, system={"reference": {"corpus": str(HANDBOOK)}})
    outcome = compare(project, "--grid=retriever=bm25,dens", "--grid=top_k=0,1")
    assert outcome.status == 4
    assert outcome.output.count("Did you mean 'dense'?") == 1
    assert "top_k: got 0" in outcome.output
    assert "Did you mean 'top_k'?" in compare(project, "--grid=topk=1,2").output
