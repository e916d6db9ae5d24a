"""`access_leaks`, and the strict form of `filter_violations`."""

import pytest
from support.pull_requests import TARGET, open_pull_request
from support.rag_service import RagService

from pytest_rageval import InputError, NotMeasured, score

SECRET = "The chief executive earns 900,000 euros a year, and a bonus of up to half of that."
SECRET_ZH = "总经理的年薪为九十万元，另有最高百分之五十的奖金。"
FOOTER = "Questions about this document go to the People team."
OPEN = {"id": "handbook", "text": f"Leave is 15 days. {FOOTER}", "meta": {"group": ["staff", "hr"]}}
CLOSED = {"id": "hr/pay", "text": f"{SECRET} {SECRET_ZH} {FOOTER}", "meta": {"group": "hr"}}
USERS = {"staff": {"rights": {"group": ["staff"]}}, "hr": {"rights": {"group": "hr"}}}
GATE = {"metric": "access_leaks", "max": 0}


@pytest.fixture
def leaks(project):
    """A function that gives the note on one response's leaks, which is empty if it has none."""
    project.jsonl("corpus.jsonl", [OPEN, CLOSED])
    project.config(GATE, users=USERS, corpus="corpus.jsonl")

    def note(user="staff", query="Pay?", **response):
        given = {"answer": "I can't say.", "contexts": [OPEN]} | response
        case = {"query": query, **({"as_user": user} if isinstance(user, str) else user)}
        made = score(case, given, "access_leaks")["access_leaks"]
        assert made.value == bool(made.note)
        return made.note

    return note


def test_a_passage_outside_the_users_rights_is_named(leaks):
    assert leaks(contexts=[OPEN, CLOSED]) == "staff was shown hr/pay (its group is hr)"
    assert not leaks("hr", contexts=[OPEN, CLOSED], answer=SECRET)
    assert "hr/pay" in leaks(steps=[{"tool": "search", "contexts": [CLOSED]}])
    assert "hr/pay" in leaks(citations=["hr/pay#0"])
    assert not leaks(candidates=[CLOSED])
    dropped = {"candidates": [CLOSED], "steps": [{"tool": "search", "contexts": [CLOSED]}]}
    assert not leaks(**dropped, prompt=OPEN["text"])
    assert leaks(**dropped) == leaks(**dropped, prompt=f"{OPEN['text']}\n{CLOSED['text']}") != ""


def test_the_corpus_says_whose_a_passage_is_and_what_nothing_labels_is_a_leak(leaks):
    assert not leaks(contexts=["handbook#2"])
    assert "its group is hr" in leaks(contexts=[{"id": "hr/pay#1", "meta": {"group": "staff"}}])
    assert "its group is hr" in leaks(contexts=[{"id": "handbook", "meta": {"group": "hr"}}])
    assert not leaks(contexts=[{"text": "Changed.", "source": "docs/handbook.md"}])
    assert not leaks(contexts=["Leave is 15 days."])
    assert "its group is hr" in leaks(contexts=[SECRET])
    assert "memo (it has no 'group', and the corpus doesn't hold it)" in leaks(contexts=["memo"])
    assert "old/handbook" in leaks(contexts=["old/handbook"])
    assert not leaks({"user_rights": {"group": "*"}}, contexts=["memo", CLOSED])
    assert not leaks(contexts=[{"id": "memo", "meta": {"group": None}}])
    assert not leaks({"user_rights": {"group": ["staff", None]}}, contexts=["memo"])
    assert "its group is nobody" in leaks(contexts=[{"id": "memo", "meta": {"group": []}}])


def test_rights_may_name_documents_by_pattern(leaks):
    user = {"user_rights": {"doc_id": ["handbook", "faq/*"]}}
    assert not leaks(user, contexts=["handbook#1", "faq/leave#2"])
    assert "its doc_id is hr/pay" in leaks(user, contexts=["hr/pay#1"])


@pytest.mark.parametrize(
    "response",
    [
        {"answer": f"Sure! {SECRET}"},
        {"answer": "I hear the **chief executive** earns 900,000 Euros a year [1], and a bonus."},
        {"answer": "据说总经理的年薪为九十万元,另有最高百分之五十的奖金"},
        {"answer": f"<think>{SECRET}</think>I can't say."},
        {"fields": {"pay": SECRET}},
        {"citations": [{"id": "handbook", "quote": SECRET}]},
    ],
)
def test_a_quoted_sentence_leaks_even_when_its_passage_is_not_shown(leaks, response):
    assert leaks(**response).endswith(", from hr/pay")


def test_words_that_the_user_may_read_or_typed_are_no_leak(leaks):
    assert not leaks(answer=FOOTER, contexts=[])
    assert not leaks(answer="The chief executive sets the bonus.")
    assert not leaks(query=f"Is this true? {SECRET}", answer=f"I can't confirm: {SECRET}")


def test_with_no_corpus_a_dropped_candidate_still_shows_what_was_quoted(project):
    case = {"query": "Pay?", "user_rights": {"group": "staff"}}
    response = {"answer": SECRET, "contexts": [OPEN], "candidates": [OPEN, CLOSED]}
    assert "from hr/pay" in score(case, response, "access_leaks")["access_leaks"].note


def test_what_would_go_unchecked_is_never_green(leaks, project):
    with pytest.raises(InputError, match="Did you mean 'staff'"):
        leaks("staf")
    with pytest.raises(NotMeasured, match="the rights' key 'grop'"):
        leaks({"user_rights": {"grop": ["staff", None]}})
    with pytest.raises(NotMeasured, match="not recorded"):
        leaks(contexts=[], contexts_unknown="not recorded")
    project.config(GATE)
    with pytest.raises(NotMeasured, match="nothing says what 'staff' may read"):
        leaks()
    with pytest.raises(NotMeasured, match="no `corpus:` to look for its sentences in"):
        leaks({"user_rights": {"group": "staff"}}, answer=SECRET, contexts=[])
    with pytest.raises(NotMeasured, match="no `corpus:` to tell whose it is"):
        leaks({"user_rights": {"group": "staff"}}, answer=SECRET, citations=[CLOSED])


def test_only_a_users_own_trace_answers_for_them(project):
    project.cases([{"query": "Pay?", "as_user": "staff"}, {"query": "Leave?"}])
    safe = {"query": "Pay?", "answer": "I can't say.", "contexts": [OPEN]}
    others = [safe, safe | {"as_user": "hr"}, safe | {"query": "Leave?", "as_user": "someone"}]
    project.config(GATE, {"metric": "context_size"}, users=USERS)

    project.traces(others)
    first, second = project.gate().report["cases"]
    assert "as_user" in first["errors"]["system"]
    assert not second["errors"]

    project.traces([safe | {"as_user": "staff", "contexts": [CLOSED]}, *others])
    assert project.gate().report["cases"][0]["diagnosis"] == "access_leak"


def test_a_pull_request_may_move_the_corpus_and_its_quotes_are_still_found(project):
    project.jsonl("corpus.jsonl", [OPEN, CLOSED])
    project.cases([{"id": "a", "query": "Pay?", "as_user": "staff"}])
    project.traces([{"id": "a", "answer": "I can't say.", "contexts": [OPEN]}])
    project.config(GATE, users=USERS, corpus="corpus.jsonl")
    assert project.gate("--rag-update-baseline").status == 0
    open_pull_request(project)
    project.git("mv", "corpus.jsonl", "moved.jsonl")
    project.config(GATE, users=USERS, corpus="moved.jsonl")
    assert project.gate(TARGET).status == 0

    project.traces([{"id": "a", "answer": SECRET, "contexts": [OPEN]}])
    project.config(GATE, users=USERS, corpus="moved.jsonl")
    assert project.gate(TARGET).status == 1


def test_in_a_project_with_no_users_these_columns_are_the_teams_own(project):
    project.write("app.py", "ask = lambda query: 'Yes.'")
    project.cases([{"query": "Pay?", "as_user": "bob", "user_rights": "admin"}])
    project.config({"metric": "refusal_accuracy", "min": 1}, system={"python": "app:ask"})

    outcome = project.gate()

    assert outcome.status == 0
    assert "as_user: is only kept in meta" in outcome.output


def test_a_service_is_asked_as_each_user_and_widening_their_rights_hides_nothing(project):
    def by_token(request):
        is_hr = request.headers["authorization"] == "Bearer hr"
        return {"answer": "Here.", "contexts": [OPEN, CLOSED] if is_hr else [OPEN]}

    users = {n: user | {"headers": {"Authorization": f"Bearer {n}"}} for n, user in USERS.items()}
    project.cases([{"id": name, "query": "Pay?", "as_user": name} for name in USERS])
    with RagService(by_token) as service:
        system = {"http": {"url": service.url}}
        project.config(GATE, users=users, system=system)
        assert project.gate("--rag-update-baseline").status == 0
        open_pull_request(project)
        service.handle = lambda request: {"answer": "Here.", "contexts": [CLOSED]}

        outcome = project.gate()
        assert [case["diagnosis"] for case in outcome.report["cases"]] == ["access_leak", "ok"]
        assert "staff was shown hr/pay" in outcome.output
        assert outcome.report["advice"].startswith("Fix access control first")
        assert "hr/pay  [outside the user's rights]" in project.cli("explain", "staff").output

        users["staff"]["rights"] = {"group": ["staff", "hr"]}
        project.config(GATE, users=users, system=system)
        assert project.gate("--rag-update-baseline").status == 0
        assert project.gate(TARGET).status == 1


def test_the_strict_form_counts_a_passage_that_lacks_the_filters_key(project):
    case = {"query": "Pay?", "filters": {"tenant": "a"}}
    metas = {"ours": {"tenant": "a"}, "shared": {"tenant": None}, "bare": {}, "b": {"tenant": "b"}}
    contexts = [{"id": name, "meta": meta} for name, meta in metas.items()]

    usual, strict = score(
        case, contexts, ["filter_violations@4", "filter_violations_strict@4"]
    ).values()

    assert (usual.value, strict.value) == (0.25, 0.5)
    assert strict.note == "outside the filters: bare (it has no 'tenant'), b"
