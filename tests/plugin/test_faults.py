"""Things that go wrong around a run: a crash, Ctrl-C, kill -9, a full disk."""

import signal

import pytest
from support.scenario import SYSTEM, baseline_text, build, cases, traces

RECALL = {"metric": "recall@5", "max_drop": 0.05}


def test_a_crashed_worker_is_not_a_pass_and_blocks_no_other_gate(project):
    crash_once = """
import os
sound = ask

def ask(query):
    marker = Path(__file__).with_name("crashed")
    if not marker.exists():
        marker.touch()
        os._exit(1)
    return sound(query)
"""
    project.cases(cases(3))
    project.write("app.py", SYSTEM + crash_once)
    project.config({"metric": "recall@5"}, {"metric": "mrr@5"}, system={"python": "app:ask"})
    outcome = project.gate("-n", "2", "--rag-update-baseline", fresh=True)
    assert outcome.status == 75
    assert sorted(outcome.statuses.values()) == ["error", "passed"]
    assert "crashed" in outcome.output
    assert not (project.path / "baseline.jsonl").exists()


def test_ctrl_c_is_not_a_pass_and_writes_no_baseline(project):
    project.cases(cases(3))
    project.write("app.py", "def ask(query): raise KeyboardInterrupt")
    project.config(RECALL, system={"python": "app:ask"})
    outcome = project.gate("--rag-update-baseline", fresh=True)
    assert (outcome.status, outcome.report) == (2, None)
    assert not (project.path / "baseline.jsonl").exists()


# Signals the process once the new baseline is partly written.
MID_WRITE = """
import os, sys

def watch(event, arguments):
    if event == "open" and ".baseline.jsonl." in str(arguments[0]):
        sys.setprofile(count)

lines = 0

def count(frame, event, argument):
    global lines
    lines += event == "call" and frame.f_code.co_name == "dumps"
    if lines == 150:
        sys.setprofile(None)
        os.kill(os.getpid(), {number})

sys.addaudithook(watch)
"""


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_dying_while_writing_leaves_the_old_baseline(project, number):
    build(project, RECALL, count=200)
    before = baseline_text(project)
    project.traces(traces(200, missed=range(50)))
    conftest = project.write("conftest.py", MID_WRITE.format(number=int(number)))
    assert project.gate("--rag-update-baseline", fresh=True).status not in (0, 75)
    assert baseline_text(project) == before
    conftest.unlink()
    assert project.gate("--rag-update-baseline").status == 0
    assert baseline_text(project) != before
    assert not list(project.path.glob(".baseline*"))


NO_ROOM = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
"""


def test_a_full_disk_keeps_the_verdict_and_the_old_baseline(project):
    build(project, RECALL, count=200)
    before = baseline_text(project)
    project.traces(traces(200, missed=(0,)))
    project.write("conftest.py", NO_ROOM)
    checking = project.pytest("--rag-gate", fresh=True)
    assert checking.status == 0
    assert "the run was not kept" in checking.output
    updating = project.pytest("--rag-gate", "--rag-update-baseline", fresh=True)
    assert updating.status == 75
    assert "could not be written" in updating.output
    assert baseline_text(project) == before
    assert not list(project.path.rglob("*.tmp"))
