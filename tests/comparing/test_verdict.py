"""What `rageval compare` concludes, and what it leaves alone."""

import re
from xml.etree import ElementTree

import pytest
from support.comparing import RECALL, compare, difference, values, variants
from support.scenario import accept, baseline_text, traces

WEAK = traces(40, missed=range(20))


def test_a_clear_winner_with_its_figures(project):
    timed = traces(40, missed=[0, 1, 39], timings={"retrieve": 0.02, "generate": 0.1})
    variants(project, {"old": WEAK, "new": timed}, RECALL, {"metric": "answer_match"})

    outcome = compare(project)

    assert outcome.status == 0
    assert values(outcome) == {"old": 0.5, "new": 0.925}
    found = difference(outcome, "new")
    assert (len(found["won"]), found["lost"], found["result"]) == (18, ["c39"], "better")
    assert found["interval"][0] < found["delta"] == pytest.approx(0.425)
    assert difference(outcome, "new", "answer_match")["result"] == "no measurable difference"
    assert outcome.report["latency"] == {"new": pytest.approx({"p50": 0.12, "p95": 0.12})}
    assert re.search(r"new +0\.925 +0\.\d+ to 0\.\d+ +\+0\.425 .* 18/1 .* better", outcome.output)
    assert re.search(r"latency p50 +new +120 ms", outcome.output)
    assert "new wins on recall@5." in outcome.output


def test_a_higher_mean_within_chance_is_no_measurable_difference(project):
    variants(project, {"old": WEAK, "new": traces(40, missed=range(8, 24))})
    outcome = compare(project)
    assert values(outcome) == {"old": 0.5, "new": 0.6}
    assert (outcome.status, outcome.report["winner"]) == (0, None)
    assert "No measurable difference in recall@5." in outcome.output


def test_p_is_two_sided_and_corrected_for_every_comparison(project):
    recorded = {"old": WEAK, "six better": traces(40, missed=range(14))}
    variants(project, recorded | {"same": WEAK})

    alone, among_others = compare(project, "old", "six better"), compare(project)

    assert difference(alone, "six better")["p"] == 2 / 2**6
    assert alone.report["winner"] == "six better"
    assert difference(among_others, "six better")["p"] == 2 * 2 / 2**6
    assert among_others.report["winner"] is None
    assert "changed on at most 6 cases, and the test needs 7" in among_others.output
    assert "same gave the very same responses as old" in among_others.output


def test_the_order_of_the_names_chooses_the_first_and_it_can_win(project):
    variants(project, {"old": WEAK, "new": traces(40)})
    outcome = compare(project, "new", "old")
    assert difference(outcome, "old")["result"] == "worse"
    assert outcome.report["winner"] == "new"


def test_a_winner_is_not_said_to_beat_a_variant_that_it_only_edges(project):
    variants(project, {"old": WEAK, "good": traces(40, missed=[0]), "best": traces(40)})
    outcome = compare(project)
    assert "best beats old on recall@5, with no measurable lead over good." in outcome.output


def test_the_first_metric_decides_and_a_loss_on_another_is_named(project):
    new = traces(40, answers=dict.fromkeys(range(20), "Ten days."))
    variants(project, {"old": WEAK, "new": new}, RECALL, {"metric": "answer_match"})

    assert "trade-off: new is worse than old on answer_match" in compare(project).output
    by_answers = compare(project, "--metric=answer_match", "--metric=recall@5")
    assert by_answers.report["winner"] == "old"
    assert "trade-off: new is better on recall@5" in by_answers.output


def test_lower_is_better_where_the_metric_says_so(project):
    recorded = {"slow": traces(40, timings={"total": 2}), "quick": traces(40, timings={"total": 1})}
    variants(project, recorded, {"metric": "latency_p50"})
    assert compare(project).report["winner"] == "quick"


def test_retrievers_that_give_no_answer_can_be_compared_on_latency(project):
    def timed(seconds):
        return [trace | {"answer": None} for trace in traces(40, timings={"total": seconds})]

    variants(project, {"slow": timed(2), "quick": timed(1)}, {"metric": "latency_p50"})
    assert values(compare(project), "latency_p50") == {"slow": 2, "quick": 1}


def test_tags_that_differ_are_found_even_when_they_cancel_out(project):
    tags = {"zh": range(10), "en": range(10, 20), "other": range(20, 40)}
    recorded = {"old": traces(40, missed=range(10)), "new": traces(40, missed=range(10, 20))}
    variants(project, recorded, tags=tags)

    outcome = compare(project)

    assert outcome.report["winner"] is None
    found = {row["tag"]: row["result"] for row in outcome.report["tags"]}
    assert found == {"zh": "better", "en": "worse"}
    assert "tag zh: new is better: 0.000 → 1.000" in outcome.output


def test_synthetic_cases_are_shown_apart(project):
    variants(project, {"old": WEAK, "new": traces(40)}, tags={"synthetic": range(20, 40)})
    expected = "synthetic: 20 of 40 cases; recall@5 on the real ones: old 0.000, new 1.000"
    assert expected in compare(project).output


@pytest.mark.parametrize(
    ("old_misses", "new_misses", "check", "winner"),
    [
        (range(30, 40), (), "confirmed", "new"),
        ([30], (), "ahead, within chance", "new"),
        ((), (), "not ahead", None),
        ((), range(30, 40), "contradicted", None),
    ],
)
def test_the_holdout_checks_the_winner(project, old_misses, new_misses, check, winner):
    recorded = {"old": traces(40, [*range(15), *old_misses]), "new": traces(40, new_misses)}
    variants(project, recorded, tags={"holdout": range(30, 40)})

    outcome = compare(project)

    assert values(outcome) == {"old": 0.5, "new": 1}
    assert (outcome.report["holdout"]["result"], outcome.report["winner"]) == (check, winner)
    assert ("the holdout does not bear it out" in outcome.output) == (winner is None)


def test_the_holdout_cannot_make_a_winner(project):
    variants(project, {"old": WEAK, "new": traces(40)}, tags={"holdout": range(20)})
    outcome = compare(project)
    assert (outcome.report["winner"], outcome.report["holdout"]) == (None, None)
    assert "20 cases, and 20 held out" in outcome.output


def test_the_baseline_and_the_kept_runs_stay_as_they_are(project):
    variants(project, {"old": WEAK, "new": traces(40)}, {"metric": "recall@5", "max_drop": 0})
    accept(project)
    runs = project.path / ".rageval" / "runs"
    before = baseline_text(project), sorted(runs.rglob("*"))

    assert compare(project).status == 0

    assert (baseline_text(project), sorted(runs.rglob("*"))) == before
    assert (project.path / ".rageval" / "compare.svg").exists()


def test_the_chart_stands_alone_draws_to_scale_and_keeps_names_as_text(project):
    odd = "<b>新</b> & \x1b[31m"
    variants(project, {"old": WEAK, "mid": traces(40, missed=range(10)), odd: traces(40)})

    outcome = compare(project, "--chart=out/chart.svg")

    text = (project.path / "out" / "chart.svg").read_text()
    svg = ElementTree.fromstring(text)
    assert "<b>新</b> & \\x1b[31m" in [label.text for label in svg.findall(".//{*}text")]
    assert "\x1b" not in outcome.output
    old, mid, new = (float(dot.get("cx")) for dot in svg.findall(".//{*}circle"))
    assert 0 < mid - old == pytest.approx(new - mid, abs=0.2)
    assert "prefers-color-scheme: dark" in text
    assert not re.search(r"href|url\(|@import|<script", text)
