"""Users' own functions: unbounded, async, and with a reason."""

import asyncio
import sys

import pytest
from support.scenario import cases

from pytest_rageval import InputError, NotMeasured, assert_rag, evaluate, score

KEY = "sk-live-4f9a8b7c6d5e4f3a2b1c"


@pytest.fixture
def define(project):
    def define(body, *, is_async=False, before="", **settings):
        head = f"import asyncio, time\nfrom pytest_rageval import Score\n{before}\n"
        project.write("own.py", f"{head}{'async ' * is_async}def f(case, response):\n    {body}\n")
        project.config({"metric": "own"}, metrics={"own": {"python": "own:f", **settings}})

    yield define
    sys.modules.pop("own", None)


def run(answer="15 days", count=3, baseline=None, **rules):
    gates = [{"metric": "own", **rules}]
    return evaluate(cases(count), lambda query: answer, gates, baseline=baseline)


def values(result):
    return [row.get("own") for row in result.rows()]


def test_an_unbounded_metric_takes_limits_in_its_unit_and_as_a_share(define):
    define("return len(response.answer)", bounded=False, higher_is_better=False)
    first = run("x" * 100, max=150)
    assert (first.status, values(first)) == ("passed", [100] * 3)
    assert run("x" * 110, baseline=first, max_increase="10%").status == "passed"
    assert "it is 30% more" in str(run("x" * 130, baseline=first, max_increase="10%"))


def test_where_more_is_better_the_lowest_cases_are_named_first(define):
    define("return [5, 0, -2][int(case.id[1])]", bounded=False)
    text = str(run(min=3))
    assert text.index("c2  -2.000") < text.index("c1  0.000") < text.index("c0  5.000")
    with pytest.raises(InputError, match="own is better when it is higher"):
        run(max_increase="10%")


@pytest.mark.parametrize(
    ("returned", "bounded", "message"),
    [
        ("7", True, "returned 7; return a number from 0 to 1.*`bounded: false`"),
        ("(7, 'why')", True, "`bounded: false`"),
        ("float('nan')", True, "or a bool$"),
        ("float('nan')", False, "return a finite number"),
        ("-float('inf')", False, "return a finite number"),
        ("(0.5, 0.7)", True, r"a \(number, reason\) pair"),
        ("{'reason': 'why'}", True, r"a \(number, reason\) pair"),
        ("Score(None, error='no rates')", True, "own: no rates"),
        ("(None, 'not for this case')", True, "doesn't apply"),
    ],
)
def test_what_is_no_score_is_never_counted_as_one(define, returned, bounded, message):
    define(f"return {returned}", bounded=bounded)
    with pytest.raises(NotMeasured, match=message):
        score("q", "a", "own")


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    "returned",
    [
        "False, why",
        "{'value': 0, 'reason': why}",
        "{'score': 0, 'reason': why}",
        "Score(0, note=why)",
    ],
)
def test_the_failure_shows_the_reason_without_secrets(define, monkeypatch, returned, is_async):
    monkeypatch.setenv("RATES_API_KEY", KEY)
    define(f"return {returned}", is_async=is_async, before=f"why = 'asked with {KEY}, too rude'")
    with pytest.raises(AssertionError, match=r"note: +asked with \*\*\*, too rude"):
        assert_rag("q", "a", {"own": 1})


def test_async_calls_overlap_keep_their_cases_and_share_one_loop(define):
    # No call ends until three are waiting, and a barrier works only on the loop it first used.
    body = "await three.wait(); return None if case.id == 'c1' else int(case.id[1]) / 10"
    define(body, is_async=True, before="three = asyncio.Barrier(3)", concurrency=3, timeout=20)

    async def in_a_loop():
        return run(count=6)

    assert values(run(count=6)) == values(asyncio.run(in_a_loop())) == [0, None, 0.2, 0.3, 0.4, 0.5]


def test_a_plain_function_may_return_an_awaitable(define):
    define("return asyncio.sleep(0, 0.25)")
    assert score("q", "a", "own")["own"].value == 0.25


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("await asyncio.sleep(60)", "own gave no score within 0.2 s; raise its `timeout`"),
        ("time.sleep(3)", "a call blocks the event loop"),
        ("raise KeyError('rate')", "own raised KeyError: 'rate'"),
    ],
)
def test_an_async_call_that_goes_wrong_is_an_error_of_its_case_alone(define, body, message):
    body = f"if case.id == 'c0': {body}\n    return 1"
    define(body, is_async=True, timeout=0.2, concurrency=1)
    result = run(min=1)
    assert (result.status, values(result)) == ("error", [None, 1, 1])
    assert message in str(result)


def test_a_turn_is_scored_with_the_history_that_was_played(define):
    define("return [turn['content'] for turn in case.history] == ['one', 'said one']")
    rows = [{"id": "C", "turns": [{"query": "one"}, {"query": "two"}]}]
    assert values(evaluate(rows, lambda query, history=None: f"said {query}", ["own"])) == [0, 1]


def test_a_prompt_has_no_settings_of_a_function(project):
    prompt = {"prompt": "{answer}?", "labels": ["yes", "no"], "bounded": False}
    project.config({"metric": "own"}, metrics={"own": prompt})
    with pytest.raises(InputError, match="`bounded` is for a `python` function"):
        score("q", "a", "own")
