import pytest

GOOD = {"id": "a", "query": "Leave?", "expected_evidence_ids": ["leave"], "tags": ["P0"]}


@pytest.fixture
def validate(project):
    project.write("corpus/leave.md", "Staff get 15 days of paid leave.")

    def run(*cases, gate=None, **settings):
        project.cases([GOOD, *cases])
        settings = {"system": {"python": "absent:ask"}, "corpus": "corpus"} | settings
        project.config(gate or {"metric": "recall@5"}, **settings)
        return project.cli("validate")

    return run


def test_it_shows_the_mapping_and_the_coverage(project):
    project.write(
        "qa.csv", "问题,answer,标准答案,标签,owner\n年假？,十五天,15天,事实,hr\n病假？,五天,,,hr\n"
    )
    project.config({"metric": "answer_match"}, cases="qa.csv", system={"replay": "qa.csv"})
    outcome = project.cli("validate")
    assert outcome.status == 0
    lines = [" ".join(line.split()) for line in outcome.output.splitlines()]
    assert lines[:6] == [
        "qa.csv as cases: 2 rows, csv",
        "问题 -> query",
        "标准答案 -> expected_answer",
        "标签 -> tags",
        "not read: answer",
        "to meta: owner",
    ]
    assert {"as named: answer", "(all) 2 0 1 0", "事实 1 0 1 0", "answer_match 1", "Valid."} <= set(
        lines
    )


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"id": "a"}, "id: duplicate id 'a'"),
        ({"expected_evidence_ids": ["gone"]}, "expected_evidence_ids: not in the corpus: 'gone'"),
        (
            {"expected_quotes": ["15  DAYS", "20 days"]},
            "expected_quotes: not in the corpus: '20 days'.",
        ),
        ({"should_refuse": True, "expected_quotes": ["15 days"]}, "should_refuse: the case should"),
        (
            {"expected_evidence_ids": ["leave#chunk_0"], "forbidden_evidence_ids": ["leave"]},
            "forbidden_evidence_ids: 'leave' is forbidden",
        ),
        ({"expected_answer": "Fifteen days", "must_not_contain": ["15 days"]}, "must_not_contain:"),
    ],
)
def test_a_faulty_case_exits_4(validate, case, message):
    outcome = validate({"query": "Other?"} | case)
    assert outcome.status == 4
    assert f"cases.jsonl:2: {message}" in outcome.output


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"id": "b", "query": "leave ？"}, "repeats the question at cases.jsonl:1, but expects"),
        ({"query": "b", "review": "draft", "expected_quotes": ["gone"]}, "not in the corpus"),
        ({"query": "b", "forbidden_evidence_ids": ["laeve-2023"]}, "not in the corpus"),
    ],
)
def test_a_doubtful_case_gets_a_warning(validate, case, message):
    outcome = validate(case)
    assert outcome.status == 0
    assert message in outcome.output
    assert "Valid, with 1 warning." in outcome.output


def test_the_same_query_under_other_filters_is_no_repeat(validate):
    assert "Valid.\n" in validate({"query": "Leave?", "filters": {"region": "EU"}}).output


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({"metric": "hit@5", "tag": "p0"}, "no case has the tag 'p0'. Did you mean 'P0'?"),
        ({"metric": "answer_match"}, "it applies to no case"),
        ({"metric": "recal@5"}, "Did you mean 'recall@5'?"),
    ],
)
def test_a_gate_that_could_not_be_measured(validate, gate, message):
    outcome = validate(gate=gate)
    assert (outcome.status, message in outcome.output) == (4, True)


def test_a_fault_in_the_columns_map_gets_its_line(validate):
    assert (
        "thresholds.yaml:8: columns.qeury: not a field" in validate(columns={"qeury": "q"}).output
    )


def test_it_says_when_there_is_no_corpus(validate):
    outcome = validate({"query": "b", "expected_quotes": ["gone"]}, corpus=None)
    assert (outcome.status, "Evidence was not checked" in outcome.output) == (0, True)


def test_it_names_cases_without_a_trace(validate, project):
    project.traces([{"id": "a", "contexts": ["leave"]}])
    outcome = validate({"id": "b", "query": "Pay?"}, system={"replay": "traces.jsonl"})
    assert "cases.jsonl:2: b: no trace" in outcome.output


def test_it_notices_filters_that_the_request_leaves_out(validate):
    system = {"http": {"url": "http://127.0.0.1/ask", "body": {"q": "{{query}}"}}}
    outcome = validate({"query": "b", "filters": {"region": "EU"}}, system=system)
    assert "cases.jsonl:2: filters: the request doesn't send" in outcome.output


def test_it_needs_no_secrets(validate):
    outcome = validate(system={"http": {"url": "${RAGEVAL_TEST_UNSET}"}})
    assert (outcome.status, "is not set" in outcome.output) == (0, True)
