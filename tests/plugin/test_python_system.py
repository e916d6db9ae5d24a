"""A Python callable as the system."""

import pytest
from support.scenario import SYSTEM, calls, cases

RECALL = {"metric": "recall@5", "min": 1}


def run(project, source, *arguments, rows=None, gate=RECALL, fresh=False, **system):
    project.cases(rows or cases(3))
    project.write("app.py", source)
    project.config(gate, system={"python": "app:ask", **system})
    return project.gate(*arguments, fresh=fresh)


def test_an_async_system_is_asked_concurrently_on_one_loop(project):
    source = """
import asyncio
loops, everyone = set(), asyncio.Barrier(3)

async def ask(query):
    loops.add(asyncio.get_running_loop())
    await everyone.wait()
    assert len(loops) == 1
    return ["d" + query[-1]]
"""
    assert run(project, source, timeout=20).status == 0


def test_a_sync_system_stays_on_the_thread_that_built_it(project):
    source = """
import sqlite3
db = sqlite3.connect(":memory:")

def ask(query):
    return [db.execute("select 'd' || ?", query[-1]).fetchone()[0]]
"""
    assert run(project, source).status == 0


def test_it_gets_what_a_case_has_and_never_the_expected_values(project):
    source = """
def ask(query, **given):
    answer = repr([query, given])
    given.get("history", []).clear()
    return {"answer": answer}
"""
    turns = [{"role": "user", "content": "hi"}]
    extras = {"filters": {"region": "EU"}, "history": turns, "inputs": {"user": 1}}
    rows = [
        {"query": "plain", "expected_answer": "['plain', {}]"},
        {"query": "full", "expected_answer": repr(["full", extras]), **extras},
    ]
    assert run(project, source, rows=rows, gate={"metric": "answer_match", "min": 1}).status == 0


def test_filters_are_never_dropped_for_a_system_that_doesnt_take_them(project):
    outcome = run(project, SYSTEM, rows=[cases(1)[0] | {"filters": {"region": "EU"}}])
    assert outcome.status == 1
    assert "declare it as (query, filters=None)" in outcome.output


def test_a_system_that_reuses_its_objects_is_scored_on_what_it_returned(project):
    source = """
from pytest_rageval import Passage, Response
response = Response(contexts=[Passage()])

def ask(query):
    response.contexts[0].id = "d" + query[-1]
    return response
"""
    assert run(project, source).status == 0


@pytest.mark.parametrize(
    ("kind", "trouble", "says"),
    [
        ("def", "raise KeyError('index')", "KeyError: 'index' (at app.py:6)"),
        ("def", "raise SystemExit(0)", "SystemExit"),
        ("async def", "raise SystemExit(0)", "SystemExit"),
        ("def", "pytest.skip('later')", "later"),
        ("def", "return None", "None"),
    ],
)
def test_a_case_on_which_it_raises_scores_the_worst_value(project, kind, trouble, says):
    source = f"""
import pytest

{kind} ask(query):
    if query.endswith("1"):
        {trouble}
    return ["d" + query[-1]]
"""
    outcome = run(project, source)
    assert outcome.status == 1
    assert [case["scores"]["recall@5"] for case in outcome.report["cases"]] == [1, 0, 1]
    assert says in outcome.case("c1")["errors"]["system"]
    assert outcome.case("c1")["diagnosis"] == "system_error"


@pytest.mark.parametrize(
    ("kind", "hang", "concurrency"),
    [
        ("def", "time.sleep(600)", 1),
        ("def", "time.sleep(600)", 3),
        ("def", "while True: swallow()", 1),
        ("async def", "await asyncio.sleep(600)", 3),
        ("async def", "time.sleep(600)", 1),
    ],
)
def test_a_hang_costs_only_its_own_case_and_the_process_ends(project, kind, hang, concurrency):
    source = f"""
import asyncio, time

def swallow():
    try:
        time.sleep(600)
    except Exception:
        pass

{kind} ask(query):
    if query.endswith("1"):
        {hang}
    return ["d" + query[-1]]
"""
    outcome = run(project, source, fresh=True, timeout=1, concurrency=concurrency)
    assert outcome.status == 1
    assert [case["scores"]["recall@5"] for case in outcome.report["cases"]] == [1, 0, 1]
    assert "timed out after 1 s" in outcome.case("c1")["errors"]["system"]


@pytest.mark.parametrize(
    ("arguments", "step"),
    [
        ((), "ask"),
        (("-k", "recall_at_5"), "retrieve"),
        (("--rag-retrieval-only",), "retrieve"),
    ],
)
def test_a_run_that_needs_no_answer_doesnt_generate(project, arguments, step):
    project.cases(cases(1))
    project.write("app.py", SYSTEM)
    system = {"python": "app:ask", "retrieve": "app:retrieve"}
    project.config(RECALL, {"metric": "answer_match"}, system=system)
    assert project.gate(*arguments).status == 0
    assert calls(project) == [f"{step} question 0"]


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_a_system_that_cant_be_imported_exits_4(project, workers):
    outcome = run(
        project, "def answer(query): pass\ndef asks(q): pass", *workers, fresh=bool(workers)
    )
    assert outcome.status == 4
    assert (
        "thresholds.yaml:5: system.python: app has no 'ask'. Did you mean 'asks'?" in outcome.output
    )
    assert "Traceback" not in outcome.output
