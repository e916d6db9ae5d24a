"""Quality against cost, and conversations, in `rageval compare`."""

from xml.etree import ElementTree

import pytest
from support.comparing import RECALL, compare, difference, variants
from support.scenario import REFUSAL, traces

PRICES = {"input": 0.3, "output": 1.2}


def spending(tokens, **how):
    return traces(40, usage={"input_tokens": tokens, "output_tokens": 100}, **how)


def figures(outcome, metric):
    return {name: row["value"] for name, row in outcome.report["spending"][metric].items()}


FOUR = {
    "small": spending(1000, missed=range(16)),
    "large": spending(3000),
    "wasteful": spending(4000, missed=range(8)),
    "silent": traces(40, missed=range(20)),
}


def test_ungated_usage_is_set_against_quality_and_none_is_not_free(project):
    variants(project, FOUR, prices=PRICES)
    outcome = compare(project)

    assert (outcome.status, outcome.report["winner"]) == (0, "large")
    expected = {"small": 1100, "large": 3100, "wasteful": 4100, "silent": None}
    assert figures(outcome, "tokens") == expected
    assert figures(outcome, "cost")["small"] == pytest.approx(0.00042)
    assert outcome.report["frontier"]["unbeaten"] == ["small", "large"]
    for text in (
        "not beaten on both recall@5 and cost: small (0.600, 0.00042), large (1.000, 0.0010)",
        "trade-off: large is worse than small on cost",
        "unmeasured: the tokens and cost of silent: the response has no `usage`",
        "p is corrected for 3 comparisons",
    ):
        assert text in outcome.output
    chart = list(ElementTree.parse(project.path / ".rageval/compare.svg").getroot().itertext())
    assert (chart.count("unmeasured"), chart.count("recall@5 against cost")) == (2, 1)


def test_of_equals_the_cheapest_wins_and_a_cheaper_rival_is_named(project):
    recorded = {
        "poor": spending(500, missed=range(20)),
        "silent": traces(40),
        "dear": spending(9000),
        "fair": spending(3000),
        "thrifty": spending(1000, missed=[0]),
    }
    variants(project, recorded, prices={"some-model": PRICES})
    outcome = compare(project)
    assert outcome.report["winner"] == "fair"
    assert "thrifty is not measurably behind fair, with tokens 1100 against 3100" in outcome.output
    assert "the cost of poor, dear, fair, thrifty: the response doesn't name its" in outcome.output


def test_a_gated_figure_is_shown_once_and_must_be_known_for_all(project):
    variants(project, FOUR, RECALL, {"metric": "tokens"})
    outcome = compare(project)
    assert (outcome.status, outcome.report["winner"]) == (75, None)
    assert figures(outcome, "tokens")["large"] == 3100

    outcome = compare(project, "large", "small", "--metric=tokens", "--metric=recall@5")
    assert (outcome.report["winner"], outcome.output.count("tokens (40)")) == ("small", 1)
    assert outcome.report["frontier"]["quality"] == "recall@5"
    assert "cost" not in outcome.report["spending"]


def test_refusing_or_leaving_usage_out_saves_nothing(project):
    refusing = spending(10, answers=dict.fromkeys(range(40), REFUSAL))
    patchy = spending(10)[:20] + traces(40)[20:]
    variants(project, {"usual": spending(1000), "refusing": refusing, "patchy": patchy})
    outcome = compare(project)
    assert figures(outcome, "tokens") == {"usual": 1100, "refusing": 1100, "patchy": None}
    assert "in 20 of 40 cases" in outcome.output


def test_a_users_own_cost_takes_the_built_in_ones_place(project):
    project.write(
        "own.py", "def cost(case, response):\n    return 9000 - response.usage['input_tokens']"
    )
    own = {"cost": {"python": "own:cost", "bounded": False, "higher_is_better": False}}
    variants(project, FOUR, metrics=own, prices=PRICES)
    assert list(compare(project).report["spending"]) == ["tokens"]

    outcome = compare(project, "small", "large", "--metric=recall@5", "--metric=cost")
    assert figures(outcome, "cost") == {"small": 8000, "large": 6000}
    assert outcome.report["frontier"]["unbeaten"] == ["large"]


@pytest.mark.parametrize(("count", "length", "wins"), [(2, 6, False), (6, 2, True)])
def test_a_conversation_is_one_piece_of_evidence(project, count, length, wins):
    def conversation(name, **last):
        turns = [{"query": f"{name} {n}", "expected_evidence_ids": ["d"]} for n in range(length)]
        return {"id": name, "turns": [*turns[:-1], turns[-1] | last]}

    project.cases(
        [*(conversation(f"C{n}") for n in range(count)), conversation("H", tags=["holdout"])]
    )
    project.write(
        "app.py",
        "def ask(query, finds, history=None):\n"
        "    return {'answer': 'Yes.', 'contexts': [{'id': 'd' if finds else 'x'}]}",
    )
    project.config(RECALL, system={"python": "app:ask"})
    outcome = compare(project, "--grid=finds=false,true")

    _, better = outcome.report["metrics"]["recall@5"]
    found = difference(outcome, better)
    assert (len(found["won"]), found["p"]) == (12, 2 / 2**count)
    assert outcome.report["winner"] == (better if wins else None)
    assert f"each tested as one), and {length} held out" in outcome.output
