"""The embedded judge's other metrics, on the real models. The labels here are model-labelled."""

import pytest

pytestmark = pytest.mark.models

DAYS = "How many days of annual leave do I get?"
LEAVE = "Full-time employees receive 15 days of paid annual leave per year."
NOTICE = "Leave requests need two weeks of notice."
PARKING = "The car park behind the office is free for visitors."
LEAVE_ZH = "全职员工每年享有15天带薪年假。"
PARKING_ZH = "办公楼后面的停车场对访客免费开放。"


def run(project, metric, rows):
    """Each row holds a case's and a response's fields."""
    rows = [{"id": str(n), "query": DAYS, **row} for n, row in enumerate(rows)]
    project.cases({k: v for k, v in row.items() if k not in ("answer", "contexts")} for row in rows)
    project.traces(
        {
            "id": row["id"],
            "answer": row.get("answer", ""),
            "contexts": [{"text": text} for text in row.get("contexts", [LEAVE])],
        }
        for row in rows
    )
    project.config({"metric": metric}, judge="local", judges={"local": {"kind": "local"}})
    return project.gate()


def scores(project, metric, rows):
    outcome = run(project, metric, rows)
    assert outcome.status == 0, outcome.output
    return [outcome.case(str(n))["scores"][metric] for n in range(len(rows))]


def test_context_recall_is_the_share_of_the_reference_that_was_retrieved(project):
    both = "Employees get 15 days of annual leave. Requests need two weeks of notice."
    rows = [
        {"expected_answer": "15 days", "contexts": [PARKING, LEAVE]},
        {"expected_answer": "15 days", "contexts": [PARKING]},
        {"expected_answer": both, "contexts": [LEAVE, PARKING]},
        {"expected_answer": both, "contexts": [LEAVE, NOTICE]},
        {"query": "年假有几天？", "expected_answer": "十五天", "contexts": [LEAVE_ZH]},
    ]
    assert scores(project, "context_recall", rows) == pytest.approx([1, 0, 0.5, 1, 1], abs=0.1)


def test_context_precision_weighs_by_rank(project):
    orders = [[LEAVE, PARKING], [PARKING, LEAVE], [LEAVE, PARKING, f"{NOTICE} {LEAVE}"], [PARKING]]
    rows = [{"expected_answer": "15 days", "contexts": contexts} for contexts in orders]
    assert scores(project, "context_precision", rows) == [1, 0.5, 0.833, 0]


def test_context_relevance_finds_the_passage_about_the_question(project):
    rows = [
        {"contexts": [PARKING, f"{PARKING} " * 60 + f"{LEAVE} " * 12]},
        {"contexts": [PARKING]},
        {"query": "年假有几天？", "contexts": [LEAVE_ZH]},
        {"query": "年假有几天？", "contexts": [PARKING_ZH]},
    ]
    found = [score >= 0.5 for score in scores(project, "context_relevance", rows)]
    assert found == [True, False, True, False]


def test_answer_relevancy_tells_an_answer_to_another_question(project):
    history = [{"role": "user", "content": "How much annual leave do employees get?"}]
    rows = [
        {"answer": "You get 15 days."},
        {"answer": "15"},
        {"query": "年假有几天？", "answer": LEAVE_ZH},
        {"query": "And in Spain?", "history": history, "answer": "Annual leave is 22 days."},
        {"answer": PARKING},
        {"answer": "Yes."},
        {"query": "年假有几天？", "answer": PARKING_ZH},
    ]
    on_topic = [score >= 0.5 for score in scores(project, "answer_relevancy", rows)]
    assert on_topic == [True] * 4 + [False] * 3


def test_answer_grade_gives_full_half_and_no_marks(project):
    carry = {"query": "Can I carry leave over?", "expected_answer": "No."}
    rows = [
        {"expected_answer": "15 days", "answer": "You get fifteen days of leave."},
        {"expected_answer": "three weeks", "accepted_answers": ["15 days"], "answer": "15 days"},
        {"expected_answer": "You get 15 days of annual leave.", "answer": "15 days"},
        {**carry, "answer": "No, it expires in December."},
        {"expected_answer": f"{LEAVE} {NOTICE}", "answer": LEAVE},
        {"expected_answer": "15 days", "answer": "You get 150 days of leave."},
        {**carry, "answer": "Yes, for a year."},
    ]
    assert scores(project, "answer_grade", rows) == [1, 1, 1, 1, 0.5, 0, 0]


def test_answer_correctness_orders_right_padded_and_wrong(project):
    answers = [LEAVE, f"{LEAVE} {PARKING}", LEAVE.replace("15", "20")]
    rows = [{"expected_answer": LEAVE, "answer": answer} for answer in answers]
    rows.append({"expected_answer": "15 days", "answer": LEAVE})
    right, padded, wrong, fuller = scores(project, "answer_correctness", rows)
    assert right == 1 > padded > 0.5 > wrong
    assert fuller > 0.75


def test_answer_similarity_reads_all_of_a_long_answer(project):
    long = f"{PARKING} " * 20
    answers = [LEAVE, LEAVE_ZH, long + f"{LEAVE} " * 20, long]
    rows = [{"expected_answer": LEAVE, "answer": answer} for answer in answers]
    same, translated, at_the_end, absent = scores(project, "answer_similarity", rows)
    assert same == 1 > translated > at_the_end > absent + 0.2


def test_a_rubric_is_that_cases_error(project):
    rows = [{"expected_answer": LEAVE, "answer": LEAVE, "rubric": "Be polite."}]
    outcome = run(project, "answer_grade", rows)
    assert outcome.status == 75
    assert "can't follow a rubric" in outcome.case("0")["errors"]["answer_grade"]
