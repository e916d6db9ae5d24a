import json
import subprocess
import sys

from pytest_rageval import Recorder

WRITER = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pytest_rageval import Recorder

recorder = Recorder("traces.jsonl")
with ThreadPoolExecutor(4) as pool:
    list(pool.map(lambda n: recorder.record(f"{sys.argv[1]} {n}", "long " * 5000), range(20)))
assert not {"pytest", "pydantic", "numpy", "httpx", "yaml", "openpyxl"} & set(sys.modules)
"""


def lines_of(project):
    return (project.path / "traces.jsonl").read_text().splitlines()


def test_what_is_recorded_replays(project):
    recorder = Recorder("logs/traces.jsonl", versions={"index": 3, "prompt": "v1"})
    response = {"answer": "15", "contexts": ["Leave Policy"], "versions": {"prompt": "v2"}}
    recorder.record("Leave?", response, filters={"region": "EU"})
    recorder.record("Leave?", ["other"], filters={"region": "US"})
    case = {"query": "Leave?", "filters": {"region": "EU"}, "expected_evidence_ids": "Leave Policy"}
    project.cases([case])
    project.config({"metric": "hit@1", "min": 1}, system={"replay": "logs/*", "max_age": "1h"})
    assert project.gate().status == 0
    header, trace, _ = map(
        json.loads, (project.path / "logs/traces.jsonl").read_text().splitlines()
    )
    assert header == {"format": "rageval-traces", "version": 1}
    assert trace["versions"] == {"index": "3", "prompt": "v2"}


def test_a_failure_replaces_an_older_success(project):
    recorder = Recorder("traces.jsonl")
    for outcome in (["a"], TimeoutError("index offline")):
        recorder.record("Leave?", outcome, id=7)
    project.cases([{"id": 7, "query": "Leave?", "expected_evidence_ids": ["a"]}])
    project.config({"metric": "hit@1", "min": 1})
    outcome = project.gate()
    assert (outcome.status, "TimeoutError: index offline" in outcome.output) == (1, True)


def test_threads_and_processes_share_one_file(project):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    queries = [json.loads(line)["query"] for line in lines_of(project)[1:]]
    assert sorted(queries) == sorted(f"{name} {n}" for name in "abc" for n in range(20))


def test_a_torn_line_does_not_spoil_the_next(project):
    project.write("traces.jsonl", '{"query": "cut of')
    Recorder("traces.jsonl").record("Leave?", "15")
    assert json.loads(lines_of(project)[1])["answer"] == "15"


def test_recording_never_breaks_the_application(project, caplog):
    (project.path / "folder").mkdir()
    Recorder("folder").record("Leave?", "15")
    Recorder("traces.jsonl").record("", "15")
    Recorder("traces.jsonl").record("Leave?", None)
    assert len(caplog.records) == 3
    assert "returned None" in json.loads(lines_of(project)[1])["error"]
