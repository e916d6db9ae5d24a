"""`rageval cases promote`, and where drafts land."""

import pytest
import yaml
from support.drafts import stored
from support.scenario import REFUSAL, build

RECALL = {"metric": "recall@5"}
MINE = {"query": "How long is parental leave?", "expected_evidence_ids": ["x"]}


def promote(project, *args):
    return project.cli("cases", "promote", *args)


def from_text(project, *questions, args=()):
    project.write("asked.txt", "\n".join(questions))
    return promote(project, "asked.txt", *args)


@pytest.fixture
def mine(project):
    project.cases([MINE])
    project.config(RECALL)


def test_the_most_asked_come_first_and_a_logged_answer_is_not_ground_truth(project, mine):
    answered = {"answer": "Level 9.", "contexts": [{"id": "wrong", "text": "Level 9."}]}
    log = [
        {"query": "Is there a gym?", "filters": {"site": "Oslo"}},
        {"query": "where can i park", **answered},
        {"query": "how long is parental leave", **answered},
        *[{"id": "request-7", "query": "Where can I park?", **answered}] * 2,
    ]
    project.jsonl("log.jsonl", log)

    outcome = promote(project, "log.jsonl")

    _, park, gym = stored(project)
    assert "5 questions, 2 repeated, 1 already among the cases." in outcome.output
    assert park.keys() == {"id", "query", "tags", "meta", "review"}
    assert (park["query"], park["tags"], park["review"]) == (
        log[-1]["query"],
        ["promoted"],
        "draft",
    )
    assert park["meta"] == {"logged_answer": "Level 9.", "times_asked": 3}
    assert gym["filters"] == {"site": "Oslo"}


@pytest.mark.parametrize(
    ("first", "second", "drafts"),
    [
        ("How do I reset my password?", "Hi, how do I reset my passwords please", 1),
        ("年假有多少天？", "请问年假有多少天呢", 1),
        ("公司工会的现任主席是谁？", "公司工会的现任副主席是谁？", 2),
        ("Is the limit 15 days?", "Is the limit fifteen days?", 1),
        ("Who approves my travel?", "When is my travel approved?", 2),
        ("Who approves internal travel?", "Who approves international travel?", 2),
        ("Do I get paid annual leave?", "Do contractors get paid annual leave?", 2),
        (
            "北京办公室的员工出差住宿每晚的报销上限是多少？",
            "上海办公室的员工出差住宿每晚的报销上限是多少？",
            2,
        ),
        (
            "Which travel costs can new remote staff claim back in Spain?",
            "Which travel costs can new remote staff not claim back in Spain?",
            2,
        ),
    ],
)
def test_what_counts_as_the_same_question(project, mine, first, second, drafts):
    from_text(project, first, second)
    assert len(stored(project)) == 1 + drafts


def test_a_second_run_goes_on_and_brings_back_nothing_rejected_or_reworded(project, mine):
    questions = ["Is there a gym?", "wifi pw", "Where can I park?"]
    assert "1 left for another run" in from_text(project, *questions, args=["--count=2"]).output
    _, gym, wifi = stored(project)
    project.cli("cases", "review", gym["id"], "--reject")
    project.cli("cases", "review", wifi["id"], "--set=query=How do guests get online?", "--accept")

    from_text(project, *questions)

    assert [case["query"] for case in stored(project)[3:]] == ["Where can I park?"]
    assert "No draft was added" in from_text(project, *questions).output


def test_a_table_under_its_own_column_names(project, mine):
    project.write("log.csv", "时间,问题,回答\n2026-01-05,食堂几点开门？,七点\n")
    promote(project, "log.csv")
    assert (stored(project)[1]["query"], stored(project)[1]["meta"]) == (
        "食堂几点开门？",
        {"logged_answer": "七点"},
    )


def test_the_worst_cases_of_a_run_over_a_log(project, mine, judge):
    answers = {"fine": "A is so.", "half": "A is so. B is so.", "mute": REFUSAL}
    rows = [
        {"query": f"{name} topic", "answer": answer, "contexts": [{"id": "a", "text": "A is so."}]}
        for name, answer in answers.items()
    ]
    project.jsonl("log.jsonl", rows)
    config = {"cases": "log.jsonl", "system": {"replay": "log.jsonl"}, **judge.settings}
    project.write("log.yaml", yaml.safe_dump(config | {"gates": [{"metric": "faithfulness"}]}))
    assert project.gate("--rag-config=log.yaml").status == 0

    promote(project, "--run=log.yaml")

    _, mute, half = stored(project)
    assert (mute["query"], half["query"]) == ("mute topic", "half topic")
    assert mute["meta"] == {"diagnosis": "false_refusal", "logged_answer": REFUSAL}
    assert "expected_answer" not in half


def test_a_runs_cases_that_are_still_there_are_not_added_again(project):
    build(project, RECALL, missed=[2, 3])
    project.cases([case for case in stored(project) if case["id"] != "c3"])

    outcome = promote(project, "--run=last")

    assert "2 questions, 1 already among the cases." in outcome.output
    assert stored(project)[-1]["expected_evidence_ids"] == ["d3"]


@pytest.mark.parametrize(
    ("cases", "lands", "advice"),
    [
        (["cases.jsonl", "more/drafts.yaml"], "more/drafts.yaml", None),
        ("new.csv", "new.csv", None),
        ("sets/*.jsonl", "sets/drafts.jsonl", None),
        ("qrels.txt", "drafts.jsonl", "cases: ['qrels.txt', 'drafts.jsonl']"),
        ("traces.jsonl", "drafts.jsonl", "cases: ['traces.jsonl', 'drafts.jsonl']"),
    ],
)
def test_drafts_land_where_cases_reads_or_it_says_what_to_add(project, mine, cases, lands, advice):
    project.write("qrels.txt", "1 0 d1 1\n2 0 d2 1\n")
    project.traces([{"query": "Old?", "answer": "Yes."}])
    project.config(RECALL, cases=cases)

    outcome = from_text(project, "Is there a gym?")

    assert f"Added 1 draft to {lands}." in outcome.output
    assert ("doesn't read that file" in outcome.output) == bool(advice)
    assert "No draft was added" in from_text(project, "Is there a gym?").output
    if advice:
        assert advice in outcome.output
        project.config(RECALL, **yaml.safe_load(advice))
    assert "Is there a gym?" in project.cli("cases", "review", "--list").output


def test_drafts_are_not_written_where_they_would_gate_unreviewed(project, mine):
    project.config(RECALL, columns={"review": "meta"})
    outcome = from_text(project, "Is there a gym?")
    assert (outcome.status, stored(project)) == (4, [MINE])
    assert "drafts would gate unreviewed" in outcome.output


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"query": "Gym?"}\n{"query": "cut', "log.jsonl:2"),
        ('{"said": "Gym?"}\n', "no question was found"),
    ],
)
def test_a_bad_log_adds_nothing(project, mine, content, message):
    project.write("log.jsonl", content)
    outcome = promote(project, "log.jsonl")
    assert (outcome.status, stored(project)) == (4, [MINE])
    assert message in outcome.output
