"""The metrics that need no model, on answers as LLMs write them."""

import pytest


def score(project, metric, answer, **case):
    project.cases([{"id": "a", "query": "What is the rule?", **case}])
    project.traces([{"id": "a", "answer": answer}])
    project.config({"metric": metric})
    return project.gate().case("a")["scores"][metric]


@pytest.mark.parametrize(
    ("answer", "expected", "value"),
    [
        ("<think>It says 15 days, or 10.</think>You get 10 days.", "15 days", 0),
        ("<think>Maybe 15 days, but wait", "15 days", 0),
        ("You need three approvers [2].", "2", 0),
        ("According to passage 2, you need three.", "2", 0),
        ("Five are needed:\n1. the manager\n2. the director", "2", 0),
        ("It began in 2019 [handbook-2024.pdf].", "2024", 0),
        ('You get 10 days.\n\nSources:\n[1] "Staff get 15 days"', "15 days", 0),
        ("You get ~~20 days~~ 15 days. Shall I explain the 20 days?", "20 days", 0),
        ("You get **15** [1] days.", "15 days", 1),
        ("Mail [the team](mailto:hr@example.com).", "hr@example.com", 1),
        ("It is free [fees.pdf].", "fees.pdf", 1),
        ("Call __init__ first.", "__init__", 1),
        ("Answer: [42]", "42", 1),
    ],
)
def test_answer_match_reads_what_is_stated(project, answer, expected, value):
    assert score(project, "answer_match", answer, expected_answer=expected) == value


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        ("<think>The secret plan is obsolete.</think>You get 15 days.", 0),
        ("You get 15 days.\n\nSources:\n- The Secret Plan", 1),
        ("It is in the **secret** plan.", 1),
    ],
)
def test_forbidden_text_is_looked_for_in_all_that_is_shown(project, answer, value):
    assert score(project, "forbidden_text", answer, must_not_contain=["secret plan"]) == value


def test_fields_are_read_after_the_reasoning(project):
    answer = '<think>Is it {"days": 10}?</think>\n{"days": 15, "ids": [1, 2]}'
    assert score(project, "field_f1", answer, expected_fields={"days": 15, "ids": [1, 2]}) == 1


def test_reasoning_alone_is_neither_an_answer_nor_a_refusal(project):
    assert score(project, "refusal_accuracy", "<think>Let me see, the rule is") == 0
