"""`max_increase`: a limit on a cost that is a share of the baseline."""

import json
import re
from random import Random

import pytest
import yaml
from support.pull_requests import TARGET, open_pull_request
from support.scenario import accept, baseline_text, cases, traces

from pytest_rageval import InputError, evaluate
from pytest_rageval.datasets.select import smoke_subset
from pytest_rageval.model import Case

TOKENS = {"metric": "tokens", "max_increase": "20%"}
COUNT = 20


@pytest.fixture(autouse=True)
def _away_from_the_example(project):
    """The `project` fixture moves to an empty folder."""


def run(amounts, gate=TOKENS, **options):
    def ask(query):
        amount = amounts[int(query.split()[-1])]
        usage = {"input_tokens": round(amount), "output_tokens": 0, "cost": amount}
        return {"answer": "15 days", "usage": usage, "timings": {"total": 1, "llm": amount}}

    return evaluate(cases(len(amounts)), ask, [gate], **options)


def changed(before, after, gate=TOKENS):
    return run(after, gate, baseline=run(before, {"metric": gate["metric"]}))


def spend(project, amounts):
    usages = ({"usage": {"input_tokens": round(n), "output_tokens": 0}} for n in amounts)
    project.traces(trace | usage for trace, usage in zip(traces(len(amounts)), usages, strict=True))


def noisy(seed, level=1000):
    luck = Random(seed)
    return [level * luck.uniform(0.9, 1.1) for _ in range(COUNT)]


def start(project, amounts, gate=TOKENS, **settings):
    project.cases(cases(len(amounts)))
    project.config(gate, **settings)
    spend(project, amounts)
    accept(project)


@pytest.mark.parametrize("metric", ["tokens", "cost", "latency_p50.llm"])
@pytest.mark.parametrize("limit", ["20%", 0.2])
def test_the_limit_is_a_share_of_the_baseline(metric, limit):
    gate = {"metric": metric, "max_increase": limit}
    assert changed([1000] * 3, [1200] * 3, gate).status == "passed"
    result = changed([1000] * 3, [1201] * 3, gate)
    assert result.status == "failed"
    assert "it is 20.1% more than the baseline; max_increase is 20%" in str(result)
    assert "limits: max_increase 20%" in str(result)


def test_a_small_cost_keeps_its_digits_and_only_real_rises_are_named():
    text = str(changed([0.00042] * 2, [0.00043, 0.00105], TOKENS | {"metric": "cost"}))
    assert "cost 0.00042 → 0.00074 (+0.00032" in text
    assert "0 won, 1 lost of 2" in text


def test_a_baseline_of_zero_leaves_no_room_and_no_baseline_is_an_error():
    assert changed([0, 0], [0, 0]).status == "passed"
    assert "rose by 0.500 from a baseline of 0" in str(changed([0, 0], [0, 1]))
    result = run([5, 5])
    assert (result.status, "there is no baseline" in str(result)) == ("error", True)


def test_confidence_asks_the_paired_test():
    gate = TOKENS | {"confidence": 0.95}
    assert "inconclusive: it is 50% more" in str(changed([10] * 8, [50] + [10] * 7, gate))
    assert changed([10] * 8, [15] * 8, gate).status == "failed"


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        (TOKENS | {"max_increase": 20}, "Write a percentage with its sign, such as 20%"),
        (TOKENS | {"max_increase": 1.2}, "could be a percentage, a factor or an amount"),
        (TOKENS | {"max_increase": "2x"}, "should be a percentage"),
        (TOKENS | {"max_increase": "-5%"}, "greater than or equal to 0"),
        (TOKENS | {"max_increase": None}, "has no value"),
        (TOKENS | {"metric": "recall@5"}, "recall@5 lies between 0 and 1"),
        (TOKENS | {"metric": "false_refusal_rate"}, "Use `max_drop`"),
        ({"metric": "tokens", "max_drop": "5%"}, "`max_increase: 20%`"),
    ],
)
def test_a_limit_that_could_be_misread_is_refused(gate, message):
    with pytest.raises(InputError, match=message):
        run([1], gate)


@pytest.mark.parametrize("gate", [TOKENS, {"metric": "tokens", "max": 2000}])
def test_an_update_records_a_real_move_and_no_noise(project, gate):
    def update(amounts):
        run(amounts, gate, baseline="baseline.jsonl", update_baseline=True)
        return baseline_text(project)

    first = update(noisy(0))
    assert update(noisy(1)) == first
    cheaper = update([800] * COUNT)
    assert cheaper.count('"value":800') == COUNT


def test_an_update_settles_a_rise_that_only_the_smoke_subset_shows(project):
    start(project, [1000] * COUNT, smoke=2)
    chosen = smoke_subset([Case("", f"c{n}") for n in range(COUNT)], 2)[0].id
    spend(project, [2000 if f"c{n}" == chosen else 1000 for n in range(COUNT)])
    assert "it is 50% more than the baseline" in project.gate("--rag-smoke").output
    accept(project)
    assert project.gate("--rag-smoke").status == 0


def test_a_pull_request_may_vary_but_not_loosen_the_limit_or_inflate_the_baseline(project):
    start(project, noisy(0))
    open_pull_request(project)
    first = baseline_text(project)
    spend(project, noisy(1))
    accept(project, TARGET, "--rag-markdown=report.md")
    assert baseline_text(project) == first
    assert "Regressions" not in (project.path / "report.md").read_text()

    project.config(TOKENS | {"max_increase": "90%"})
    spend(project, noisy(2, 1500))
    outcome = project.gate(TARGET)
    assert outcome.status == 1
    assert "max_increase 20% → 90%" in outcome.output

    project.config(TOKENS)
    accept(project)
    spend(project, noisy(3))
    outcome = project.gate(TARGET)
    assert outcome.status == 75
    assert "this branch's baseline has higher scores than this run" in outcome.output


@pytest.mark.parametrize("name", ["cost", "steps", "recall", "own"])
@pytest.mark.parametrize(("value", "kept"), [(0.1, 0.7), (0.9, 0.6)])
def test_a_merge_keeps_the_better_best_state_of_a_metric_that_may_be_a_users(
    project, name, value, kept
):
    for side, best in (("base", 0.5), ("ours", 0.6), ("theirs", 0.7)):
        score = {"value": value, "key": "k", "response": "r", "best": {"": best}}
        line = {"id": "c0", "query": "q", "tags": [], "retrieved": [], "response": "r"}
        header = {"format": "rageval-baseline", "version": 1, "judges": {}}
        project.jsonl(side, [header, line | {"scores": {name: score}}])
    assert project.cli("baseline", "merge", "base", "ours", "theirs").status == 0
    merged = json.loads((project.path / "ours").read_text().splitlines()[1])
    assert merged["scores"][name]["best"] == {"": kept}


def test_suggest_and_audit_speak_of_a_varying_cost_in_shares(project):
    project.write(
        "app.py",
        "from random import Random\nluck = Random(0)\n\ndef ask(query):\n"
        "    return {'answer': '15 days', 'usage': {'cost': 0.0004 * luck.uniform(0.5, 1.5)}}",
    )
    project.cases(cases(10))
    project.config(
        {"metric": "cost", "max_increase": "2%"}, system={"python": "app:ask"}, repeats=5
    )
    accept(project)

    proposed = re.search(r"max_increase: (\d+)%, or", project.cli("audit").output)
    # Ten cases of five calls, each within 50%, differ between runs by about 6%.
    assert 10 < int(proposed[1]) < 20
    [gate] = yaml.safe_load(project.cli("suggest").output.partition("\ngates:")[2])
    assert 0.0005 < gate["max"] < 0.0006
    assert (gate["max_increase"], gate["confidence"]) == ("2%", 0.99)
