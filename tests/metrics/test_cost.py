"""`tokens` and `cost`."""

import pytest
from support.pull_requests import TARGET, open_pull_request

from pytest_rageval import NotMeasured, score

USAGE = {"input_tokens": 1000, "output_tokens": 200}
PRICES = {"input": 2, "output": 10}


def value(metric, **response):
    return score("Q?", {"answer": "So.", **response}, metric)[metric].value


def record(project, *gates, usage=USAGE, **settings):
    project.cases([{"id": name, "query": f"{name}?"} for name in "ab"])
    project.traces([{"id": name, "answer": "So.", "usage": usage} for name in "ab"])
    project.config(*gates, **settings)


def test_tokens_and_cost_come_from_the_usage_and_the_prices(project):
    project.write("thresholds.yaml", f"prices: {PRICES}")
    names = ["tokens", "tokens.input", "tokens.output", "cost"]
    assert [value(name, usage=USAGE) for name in names] == [1200, 1000, 200, 0.004]
    assert value("cost", usage=USAGE | {"cost": 0.5}) == 0.5
    assert value("tokens", usage={"total_tokens": 70}) == 70


def test_each_model_may_have_its_own_price(project):
    project.write("thresholds.yaml", f"prices: {{large: {PRICES}, small: {{input: 1, output: 0}}}}")
    assert value("cost", usage=USAGE, versions={"model": "small"}) == 0.001
    with pytest.raises(NotMeasured, match="'other' has no price"):
        value("cost", usage=USAGE, versions={"model": "other"})
    with pytest.raises(NotMeasured, match="doesn't name its model"):
        value("cost", usage=USAGE)


def test_neither_a_cost_of_0_nor_hidden_reasoning_is_free(project):
    unpriced = {"prompt_tokens": 1000, "completion_tokens": 200, "cost": 0.0}
    assert value("cost", usage=unpriced) == 0
    project.write("thresholds.yaml", f"prices: {PRICES}")
    assert [value("cost", usage=each) for each in (unpriced, {"cost": 0})] == [0.004, 0]
    reasoned = USAGE | {"total_tokens": 2000}
    assert [value(name, usage=reasoned) for name in ("tokens", "cost")] == [2000, 0.012]


def test_a_dated_or_prefixed_model_finds_its_price(project):
    prices = {"gpt-4o": 1, "gpt-4o-2024-05-13": 2, "*": 3}
    listed = {model: {"input": 1000 * price, "output": 0} for model, price in prices.items()}
    project.write("thresholds.yaml", f"prices: {listed}")
    models = ["gpt-4o-2024-08-06", "openai/gpt-4o", "azure/gpt-4o-2024-05-13", "gpt-4o-mini"]
    assert [value("cost", usage=USAGE, versions={"model": m}) for m in models] == [1, 1, 2, 3]


@pytest.mark.parametrize(
    ("metric", "usage", "message"),
    [
        ("tokens", None, "has no `usage`"),
        ("cost", {}, "has no `usage`"),
        ("tokens", {"output_tokens": 5}, "has no input_tokens"),
        ("cost", USAGE, "add `prices:"),
    ],
)
def test_what_is_not_known_is_unmeasured_and_never_free(project, metric, usage, message):
    with pytest.raises(NotMeasured, match=message):
        value(metric, usage=usage)


def test_the_cases_that_cost_more_are_named_high_cost(project):
    record(project, {"metric": "tokens", "max_increase": "20%"})
    assert project.gate("--rag-update-baseline").status == 0
    traces = [{"id": "a", "answer": "So.", "usage": USAGE}, {"id": "b", "answer": "So."}]
    project.traces(traces)
    assert project.gate().status == 75

    project.traces([traces[0], traces[1] | {"usage": USAGE | {"input_tokens": 2200}}])
    outcome = project.gate()

    assert [case["diagnosis"] for case in outcome.report["cases"]] == ["ok", "high_cost"]
    assert "usage:       input_tokens 2200, output_tokens 200" in outcome.output
    assert outcome.report["advice"].startswith("Start with cost")


def test_lowering_the_prices_hides_nothing(project):
    gate = {"metric": "cost", "max_increase": "20%"}
    record(project, gate, prices=PRICES)
    assert project.gate("--rag-update-baseline").status == 0
    open_pull_request(project)
    doubled = {name: 2 * count for name, count in USAGE.items()}
    record(project, gate, usage=doubled, prices={"input": 1, "output": 5})

    assert project.gate().status == 75
    assert project.gate("--rag-update-baseline").status == 0
    assert project.gate(TARGET).status == 1
    assert "accepted: `prices` is changed" in project.gate(TARGET, "--rag-accept").output


def test_a_bad_price_names_its_line(project):
    record(project, {"metric": "cost"}, prices={"input": -1, "outptu": 2})
    output = project.gate().output
    assert "prices.input: got -1" in output
    assert "Did you mean 'output'?" in output


def test_the_price_for_any_other_model_is_not_for_one_that_is_not_named(project):
    project.write("thresholds.yaml", f"prices: {{large: {PRICES}, '*': {{input: 1, output: 0}}}}")
    assert [value("cost", usage=USAGE, model=name) for name in ("large", "x")] == [0.004, 0.001]
    with pytest.raises(NotMeasured, match="doesn't name its model"):
        value("cost", usage=USAGE)


def test_a_log_may_have_its_counts_in_columns(project):
    record(project, {"metric": "tokens"}, system={"replay": "log.csv"})
    project.write("log.csv", "id,answer,prompt_tokens,completion_tokens\na,So.,9,1\nb,So.,9,\n")
    first, second = project.gate().report["cases"]
    assert first["scores"] == {"tokens": 10}
    assert "has no output_tokens" in second["errors"]["tokens"]
