"""The real entailment model, through the gate. The labels here are model-labelled."""

import pytest

pytestmark = pytest.mark.models

LEAVE = (
    "Annual leave\nFull-time employees receive 15 days of paid annual leave per year. Unused leave "
    "cannot be carried over to the next year. Requests are approved by People Operations."
)
OFFICE = "The Berlin office opens at 8:00. Parking is free for visitors. Tom Weber runs the office."
LEAVE_ZH = (
    "全职员工每年享有15天带薪年假。未使用的年假不能结转到下一年。"
    "请假申请由人力资源部审批。工商银行负责报销。"
)
FILLER = " ".join(f"Room {n} has a whiteboard and a projector." for n in range(100, 700))
DAYS = "How many days of annual leave do I get?"


def scores(project, rows, metric="faithfulness"):
    """Judge each (query, contexts, answer) and give the scores by answer."""
    project.cases({"id": str(n), "query": row[0]} for n, row in enumerate(rows))
    project.traces(
        {
            "id": str(n),
            "query": query,
            "answer": answer,
            "contexts": [{"text": c} for c in contexts],
        }
        for n, (query, contexts, answer) in enumerate(rows)
    )
    project.config({"metric": metric}, judge="local", judges={"local": {"kind": "local"}})
    outcome = project.gate()
    assert outcome.status == 0, outcome.output
    return {row[2]: outcome.case(str(n))["scores"][metric] for n, row in enumerate(rows)}


def test_a_supported_answer_scores_near_one(project):
    both = [OFFICE, LEAVE]
    rows = [
        (DAYS, both, "Unused leave cannot be carried over to the next year."),
        (DAYS, both, "You get fifteen days of paid leave each year [2]. Hope this helps!"),
        (
            DAYS,
            both,
            "The rules:\n- **15 days** of paid leave a year\n- People Operations approves requests",
        ),
        (
            DAYS,
            both,
            "Employees receive 15 days of annual leave, and parking is free for visitors.",
        ),
        (DAYS, [f"{FILLER} {LEAVE}"], "Full-time employees get 15 days of paid leave."),
        (DAYS, both, "15 days"),
        (DAYS, both, "days: 15\napprover_name: People Operations"),
        ("Can unused leave be carried over?", both, "No."),
        ("年假有多少天？", [LEAVE_ZH], "全职员工每年有十五天带薪年假。"),
        ("年假有多少天？", [LEAVE_ZH], "15天"),
        ("年假有多少天？", both, "全职员工每年可以休15天带薪年假。"),
        (DAYS, [LEAVE_ZH], "Full-time employees have 15 days of paid annual leave."),
    ]
    assert {text: score for text, score in scores(project, rows).items() if score < 0.9} == {}


def test_other_words_for_the_same_thing_are_accepted(project):
    rows = [
        (
            DAYS,
            [LEAVE],
            "Staff who work full time are entitled to fifteen paid vacation days yearly.",
        ),
        (DAYS, [LEAVE], "You can't roll leftover days into the following year."),
        ("What does parking cost?", [OFFICE], "Guests don't have to pay to park."),
        ("年假可以结转吗？", [LEAVE_ZH], "没休完的年假不可以留到明年。"),
    ]
    assert {text: score for text, score in scores(project, rows).items() if score < 0.5} == {}


def test_one_changed_fact_is_caught(project):
    both = [OFFICE, LEAVE]
    rows = [
        (DAYS, both, "Full-time employees receive 8 days of paid annual leave per year."),
        (DAYS, both, "Full-time employees receive 15 weeks of paid annual leave per year."),
        (DAYS, both, "Unused leave can be carried over to the next year."),
        (DAYS, both, "Requests are approved by Deutsche Bank."),
        (DAYS, both, "The Berlin office never opens at 8:00."),
        (DAYS, both, "20 days"),
        (DAYS, both, "days: 20"),
        (DAYS, both, "I don't know, but it is 30 days."),
        ("Can unused leave be carried over?", both, "Yes."),
        ("年假有多少天？", [LEAVE_ZH], "全职员工每年享有二十天带薪年假。"),
        ("年假有多少天？", [LEAVE_ZH], "未使用的年假能结转到下一年。"),
        ("谁审批？", [LEAVE_ZH], "请假申请由工商银行审批。"),
        ("年假有多少天？", both, "全职员工每年可以休20天带薪年假。"),
        ("年假有多少天？", both, "员工可以免费使用健身房。"),
    ]
    assert {text: score for text, score in scores(project, rows).items() if score >= 0.5} == {}


def test_an_invented_sentence_fails_the_gate_and_is_named(project):
    invented = "Every employee also gets a company car."
    supported = "Employees receive 15 days of leave. Requests are approved by People Operations."
    answer = f"{supported} {invented}"
    project.cases([{"id": "leave", "query": DAYS}])
    project.traces(
        [{"id": "leave", "query": DAYS, "answer": answer, "contexts": [{"text": LEAVE}]}]
    )
    gate = {"metric": "faithfulness", "min": 0.75}
    project.config(gate, judge="local", judges={"local": {"kind": "local"}})
    outcome = project.gate()
    assert outcome.status == 1
    assert invented in outcome.output


def test_a_score_does_not_depend_on_the_other_cases(project):
    unsure = (DAYS, [LEAVE], "Leave is generous, and People Operations handles the paperwork.")
    alone = scores(project, [unsure])
    (project.path / ".rageval").rename(project.path / "old")
    among = scores(project, [(DAYS, [FILLER[:900]], "Each room has a projector."), unsure])
    assert among[unsure[2]] == alone[unsure[2]]


def test_a_value_is_checked_with_what_it_stands_under(project):
    plans = (
        "The Basic plan costs $10 a month and includes 5 seats. The Pro plan costs $25 a month and "
        "includes 20 seats. Only the Pro plan has phone support."
    )
    layouts = [
        "| Plan | Price |\n|---|---|\n| Basic | {} a month |\n| Pro | {} a month |",
        "**Basic plan**\n- {} a month\n\n**Pro plan**\n- {} a month",
        "### Basic tier\n- **Price:** {} a month\n\n### Pro tier\n- **Price:** {} a month",
        "## Basic plan\nIt costs {} a month.\n## Pro plan\nIt costs {} a month.",
        '{{"plans": [{{"name": "Basic", "price": "{}"}}, {{"name": "Pro", "price": "{}"}}]}}',
    ]
    true = [layout.format("$10", "$25") for layout in layouts]
    false = [layout.format("$25", "$10") for layout in layouts]
    false += ["**Pro plan**\n- ❌ Phone support", "Pro does not include:\n- Phone support"]
    rows = [("What do the plans cost?", [plans], answer) for answer in true + false]
    found = scores(project, rows, "hallucination_rate")
    assert found == dict.fromkeys(true, 0) | dict.fromkeys(false, 1)


def test_code_and_numbers_are_compared_as_they_are_meant(project):
    manual = [
        "To restart the indexer, run `indexctl restart --all`. Keep the freezer at -18 degrees. "
        "Spending (in millions of dollars) was 1,577 in 2018."
    ]
    right = ["```sh\n$ indexctl  restart --all\n```", "Spending was $1,577 million in 2018."]
    wrong = [
        "```sh\nindexctl wipe --force\n```",
        "Keep the freezer at 18 degrees.",
        "Spending was $1,577 billion in 2018.",
    ]
    rows = [("What does the manual say?", manual, answer) for answer in right + wrong]
    assert scores(project, rows) == dict.fromkeys(right, 1) | dict.fromkeys(wrong, 0)
