"""`rageval cases anchor`."""

import json

import pytest
from support.drafts import stored
from support.reference import HANDBOOK, HANDBOOK_CASES, rows
from support.scenario import accept, baseline_text

from pytest_rageval.text.normalize import squash

STRICT = [{"metric": name, "max_regressions": 0} for name in ("recall@5", "ndcg@5")]
LEAVE = "Leave is booked online. Staff get 28 days a year. It is paid."
CASE = {
    "id": "c",
    "query": "How much leave?",
    "expected_answer": "28 days",
    "expected_evidence_ids": ["leave#1"],
}


def anchor(project, *args):
    return project.cli("cases", "anchor", *args)


def replayed(project, contexts, *gates, case=None, **settings):
    project.cases([CASE | (case or {})])
    retrace(project, contexts)
    project.config(*(gates or STRICT), **settings)
    accept(project)


def retrace(project, contexts):
    passages = [{"id": name, "text": text} for name, text in contexts.items()]
    project.traces([{"id": "c", "answer": "28 days", "contexts": passages}])


def test_the_handbooks_cases_keep_their_baseline_and_survive_rechunking(project):
    def configure(**chunking):
        project.config(*STRICT, system={"reference": {"corpus": str(HANDBOOK), **chunking}})

    def recall(**chunking):
        configure(**chunking)
        return project.gate().gate("recall@5")["value"]

    # Without ids of their own, too: the derived ones must not move.
    unread = ("id", "expected_quotes")
    bare = [{k: v for k, v in case.items() if k not in unread} for case in rows(HANDBOOK_CASES)]
    project.cases(bare)
    configure()
    before = accept(project).gate("recall@5")
    by_ids = recall(chunking="size", chunk_size=2000)
    configure()

    outcome = anchor(project)

    count = before["scored"]
    assert f"Anchored {count} cases, and carried {2 * count} of their {2 * count}" in outcome.output
    assert [{k: v for k, v in c.items() if k not in unread} for c in stored(project)] == bare
    after = project.gate()
    assert (after.status, after.gate("recall@5")["baseline"]) == (0, before["value"])
    assert by_ids < 0.6 < 0.8 < recall(chunking="size", chunk_size=2000)
    assert "Anchored 0 cases." in anchor(project).output


def test_the_chosen_sentence_is_one_that_clapnqs_annotators_chose(project, shared_data):
    corpus = shared_data / "clapnq" / "corpus.jsonl"
    labelled = [c for c in rows(corpus.with_name("cases.jsonl")) if c.get("expected_quotes")]
    project.cases([case | {"expected_quotes": []} for case in labelled])
    project.config(*STRICT, system={"reference": {"corpus": str(corpus)}})

    anchor(project)

    passages = {squash(row["text"]) for row in rows(corpus)}
    pairs = [
        (squash(ours["expected_quotes"][0]), list(map(squash, theirs["expected_quotes"])))
        for ours, theirs in zip(stored(project), labelled, strict=True)
        if ours["expected_quotes"]
    ]
    agree = [
        any(quote in theirs or theirs in quote for theirs in chosen)
        for quote, chosen in pairs
        if quote not in passages
    ]
    print(f"{len(pairs)} of {len(labelled)} anchored; {sum(agree)} of {len(agree)} sentences agree")
    assert len(agree) > len(labelled) / 2
    assert sum(agree) >= 0.95 * len(agree)


def test_a_dry_run_shows_the_answering_sentence_and_writes_nothing(project):
    replayed(project, {"leave#1": LEAVE})
    before = baseline_text(project)
    outcome = anchor(project, "--dry-run")
    assert "c: Staff get 28 days a year.\nWould anchor 1 case, and carry 2 of" in outcome.output
    assert (stored(project), baseline_text(project)) == ([CASE], before)


def test_the_quote_grows_until_a_superseded_copy_does_not_hold_it(project):
    replayed(project, {"old#1": "Staff get 28 days a year. It is unpaid.", "leave#1": LEAVE})
    anchor(project)
    assert stored(project)[0]["expected_quotes"] == ["Staff get 28 days a year. It is paid."]
    assert project.gate().status == 0


def test_with_nothing_to_go_by_the_whole_passage_is_quoted(project):
    replayed(project, {"leave#1": LEAVE}, case={"query": "Holidays?", "expected_answer": None})
    anchor(project)
    assert stored(project)[0]["expected_quotes"] == [LEAVE]


def test_a_score_that_the_quote_would_change_is_listed_and_not_carried(project):
    project.write("docs/leave.md", LEAVE)
    overlapping = {"leave#0": "Staff get 28 days a year.", "leave#1": LEAVE}
    replayed(project, overlapping, corpus="docs")

    outcome = anchor(project)

    assert "not carried: c: ndcg@5 would go from 0.631 to 1.000" in outcome.output
    assert "--rag-update-baseline" in outcome.output
    assert project.gate().statuses == {"recall@5": "passed", "ndcg@5": "error"}


def test_a_regression_since_the_baseline_is_not_hidden_by_anchoring(project):
    corpus = {"leave#1": LEAVE, "pay#1": "Pay comes monthly."}
    project.jsonl("corpus.jsonl", [{"id": name, "text": text} for name, text in corpus.items()])
    replayed(project, corpus, corpus="corpus.jsonl")
    retrace(project, {"pay#1": corpus["pay#1"]})

    assert "carried 2 of their 2" in anchor(project).output

    assert project.gate().statuses == {"recall@5": "failed", "ndcg@5": "failed"}


def test_scores_of_passages_that_have_changed_are_not_carried(project):
    replayed(project, {"leave#1": LEAVE})
    before = baseline_text(project)
    retrace(project, {"leave#1": f"{LEAVE} Ask first."})
    outcome = anchor(project)
    assert "recall@5 was scored on passages whose text has changed" in outcome.output
    assert (baseline_text(project), "expected_quotes" in stored(project)[0]) == (before, True)


def test_a_chunk_id_that_now_names_other_text_is_not_anchored_to_it(project):
    replayed(project, {"leave#1": LEAVE})
    retrace(project, {"leave#1": "Sick leave needs a note."})
    assert "may no longer be the text that was labelled" in anchor(project).output
    assert stored(project) == [CASE]


def test_only_the_scores_that_read_the_evidence_are_touched(project):
    project.write("own.py", "def quoted(case, response):\n    return not case.expected_quotes\n")
    gates = [{"metric": name} for name in ("recall@5", "answer_match", "quoted")]
    replayed(project, {"leave#1": LEAVE}, *gates, metrics={"quoted": {"python": "own:quoted"}})
    before = json.loads(baseline_text(project).splitlines()[1])["scores"]

    assert "not carried: c: quoted is your own function" in anchor(project).output

    after = json.loads(baseline_text(project).splitlines()[1])["scores"]
    assert [name for name in before if before[name] != after[name]] == ["recall@5"]


def test_a_score_from_before_the_case_was_edited_stays_unpaired(project):
    replayed(project, {"pay#1": "Pay comes monthly.", "leave#1": LEAVE}, STRICT[0])
    project.cases([CASE | {"expected_evidence_ids": ["pay#1"]}])
    before = baseline_text(project)
    assert "Anchored 1 case." in anchor(project).output
    assert baseline_text(project) == before


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        (["leave#1", "gone#4"], "not anchored: c: gone#4 is not a passage of `corpus`"),
        ({"leave#1": 2, "pay#1": 1}, "its evidence has grades"),
        (["leave#1", "pay"], "pay is a whole document"),
        (["pay#1"], "the text of pay#1 is not in exactly one place"),
        (["leave"], "Left alone, since whole documents are named: 1 case."),
    ],
)
def test_what_cannot_be_anchored_is_listed_and_left_whole(project, evidence, message):
    contexts = {"leave#1": LEAVE, "pay#1": "Pay comes monthly.", "copy#1": "Pay comes monthly."}
    replayed(project, contexts, case={"expected_evidence_ids": evidence})
    before = stored(project)
    assert message in anchor(project).output
    assert stored(project) == before


def test_a_fixtures_passages_come_from_the_last_run(project):
    system = f"lambda query: [{{'id': 'leave#1', 'text': {LEAVE!r}}}]"
    fixture = f"@pytest.fixture(scope='session')\ndef rag_system():\n    return {system}\n"
    project.write("conftest.py", f"import pytest\n{fixture}")
    replayed(project, {}, system=None)
    assert "Anchored 1 case, and carried 2" in anchor(project).output


def test_a_file_that_cannot_hold_quotes_keeps_its_baseline(project):
    project.write("qrels.txt", "c 0 leave#1 1\n")
    replayed(project, {"leave#1": LEAVE}, cases="qrels.txt")
    before = baseline_text(project)
    assert "TREC and BEIR files hold only ids" in anchor(project).output
    assert baseline_text(project) == before


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [("", {}, "ids without text"), (LEAVE, {"evidence": "ids"}, "quotes would not be used")],
)
def test_where_quotes_would_not_score_nothing_is_written(project, text, settings, message):
    replayed(project, {"leave#1": text}, **settings)
    outcome = anchor(project)
    assert (outcome.status, stored(project)) == (4, [CASE])
    assert message in outcome.output
