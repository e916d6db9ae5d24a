"""A quote that a passage holds nearly all of."""

import pytest

CHUNK = (
    "Staff get 15 days of annual leave. Requests go to the line manager two weeks ahead. "
    "Unused days lapse at the end of March."
)
CHINESE = "员工每年享有十五天带薪年假。申请须提前两周交给直属经理。未休完的假期于三月底失效。"
NEARLY = "the passage at rank 2 holds nearly all of this quote"


def gate(project, *pairs):
    """Each pair is a case's quote and the passage that comes second for it."""
    project.cases(
        {"id": f"c{n}", "query": f"Leave {n}?", "expected_quotes": [quote]}
        for n, (quote, _) in enumerate(pairs)
    )
    project.traces(
        {"id": f"c{n}", "contexts": ["Lunch is served downstairs.", passage]}
        for n, (_, passage) in enumerate(pairs)
    )
    project.config({"metric": "hit@3", "min": 1})
    return project.gate()


@pytest.mark.parametrize(
    ("quote", "passage", "difference"),
    [
        (f"{CHUNK}\n\nSource: intranet/leave", CHUNK, 'it lacks "Source: intranet/leave"'),
        (f"# Leave policy\n{CHUNK}", f"{CHUNK} Ask HR.", 'it lacks "Leave policy"'),
        (CHUNK, CHUNK.replace("ahead.", "ahead. Page 3 of 9."), 'it adds "Page 3 of 9"'),
        (CHUNK, CHUNK.replace("annual leave", "**annual leave**"), "punctuation or markup"),
        (f"{CHINESE}\n来源：内网", CHINESE, 'it lacks "来源：内网"'),
    ],
)
def test_the_quote_is_blamed_and_not_retrieval(project, quote, passage, difference):
    outcome = gate(project, (quote, passage))

    assert (outcome.status, outcome.case("c0")["diagnosis"]) == (1, "inexact_quote")
    assert outcome.report["advice"].startswith("Fix the quotes first")
    for text in (NEARLY, difference, "shorten the quote"):
        assert text in outcome.output
        assert text in project.cli("explain", "c0").output


@pytest.mark.parametrize(
    ("old", "new"),
    [("15", "12"), ("March", "June"), ("lapse", "never lapse"), (" two weeks ahead", "")],
)
def test_a_passage_with_another_fact_is_still_a_miss(project, old, new):
    outcome = gate(project, (CHUNK, CHUNK.replace(old, new)))
    assert outcome.case("c0")["diagnosis"] == "retrieval_miss"
    assert "that may be the very fact" in outcome.output


@pytest.mark.parametrize("passage", [CHUNK[:35], "", "Staff park behind the building."])
def test_a_part_of_the_quote_is_not_nearly_all(project, passage):
    outcome = gate(project, (CHUNK, passage))
    assert outcome.case("c0")["diagnosis"] == "retrieval_miss"
    assert NEARLY not in outcome.output


def test_the_advice_on_recall_leaves_such_cases_out(project):
    inexact, missed, found = (f"{CHUNK} Source: hr", CHUNK), (CHUNK, "Other."), (CHUNK, CHUNK)
    outcome = gate(project, *[inexact] * 2, *[missed] * 3, *[found] * 7)
    assert outcome.report["advice"].startswith("Start with retrieval: in 3 cases")
