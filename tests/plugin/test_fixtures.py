"""The fixtures for users' own tests, and `rag_system`."""

import pytest
from support.scenario import SYSTEM, calls, cases

GATES = ({"metric": "recall@5", "min": 1}, {"metric": "answer_match", "min": 1})
OWN_TESTS = """
def test_cases(rag_cases):
    assert [case.id for case in rag_cases] == ["c0", "c1", "c2"]

def test_each(rag_case, rag_response):
    assert rag_response.contexts[0].id in rag_case.expected_evidence_ids
    rag_response.contexts.clear()
    rag_case.expected_evidence_ids.clear()

def test_run(rag_run):
    assert [result.scores["recall@5"].value for result in rag_run.results] == [1, 1, 1]
    assert {result.diagnosis for result in rag_run.results} == {"ok"}
"""
FIXTURE = """
import pytest
import app

@pytest.fixture(scope="session")
def index():
    return app

@pytest.fixture(scope="{scope}")
def rag_system(index):
    return index.ask
"""


@pytest.fixture
def app(project):
    project.cases(cases(3))
    project.write("app.py", SYSTEM)
    project.write("pytest.ini", "[pytest]\npythonpath = .")
    project.config(*GATES, system=None)
    return project


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
@pytest.mark.parametrize("source", ["config", "fixture"])
def test_the_system_answers_each_case_once_for_all_gates_tests_and_workers(app, source, workers):
    if source == "config":
        app.config(*GATES, system={"python": "app:ask", "retrieve": "app:retrieve"})
    else:
        app.write("conftest.py", FIXTURE.format(scope="session"))
    app.write("test_own.py", OWN_TESTS)
    outcome = app.gate(*workers, fresh=bool(workers))
    assert outcome.status == 0, outcome.output
    assert "7 passed" in outcome.output
    assert calls(app) == [f"ask question {n}" for n in range(3)]


def test_the_default_rag_system_asks_the_configured_one(app):
    app.config(*GATES, system={"python": "app:ask"})
    app.write(
        "test_own.py", "def test(rag_system): assert rag_system('a 7').contexts[0].id == 'd7'"
    )
    assert app.gate().status == 0


def test_a_conftest_beside_a_config_that_pytest_never_walks_to(app):
    for name in ("thresholds.yaml", "cases.jsonl"):
        app.write(f"apps/hr/{name}", (app.path / name).read_bytes())
    app.write("apps/conftest.py", FIXTURE.format(scope="session"))
    app.write("tests/test_own.py", "def test(): pass")
    outcome = app.gate("tests", "--rag-config=apps/hr/thresholds.yaml")
    assert (outcome.status, len(calls(app))) == (0, 3)


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_a_fixture_below_the_config_exits_4(app, workers):
    app.config(*GATES, system={"python": "app:ask"})
    app.write("tests/conftest.py", FIXTURE.format(scope="session"))
    app.write("tests/test_own.py", "def test(): pass")
    outcome = app.gate(*workers, fresh=bool(workers))
    assert (outcome.status, calls(app)) == (4, [])
    assert "tests/conftest.py:9: rag_system" in outcome.output
    assert "Move it to conftest.py" in outcome.output


@pytest.mark.parametrize(
    ("file", "scope", "system", "says"),
    [
        ("conftest.py", "function", None, "scope='session'"),
        ("conftest.py", "session", {"python": "app:ask"}, "Remove one of the two"),
        ("test_own.py", "session", None, "Move it to conftest.py"),
        ("unrelated.py", "session", None, "Add `system:`"),
    ],
)
def test_any_other_place_or_scope_exits_4(app, file, scope, system, says):
    app.config(*GATES, system=system)
    app.write(file, FIXTURE.format(scope=scope) + "\ndef test(): pass")
    outcome = app.gate()
    assert (outcome.status, calls(app)) == (4, [])
    assert says in outcome.output


@pytest.mark.parametrize("trouble", ["pytest.skip('no index')", "1 / 0"])
def test_a_fixture_that_gives_no_system_is_not_a_pass(app, trouble):
    fixture = FIXTURE.format(scope="session").replace("return index.ask", trouble)
    app.write("conftest.py", fixture)
    outcome = app.gate()
    assert (outcome.status, outcome.report["status"]) == (75, "error")
