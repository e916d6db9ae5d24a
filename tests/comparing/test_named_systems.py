"""`systems:` and `--rag-system`, under pytest."""

from support.comparing import variants
from support.scenario import accept, traces

TWO = {"old": traces(10), "new": traces(10, missed=range(4))}


def test_the_first_system_is_the_default_and_another_is_gated_on_the_same_baseline(project):
    variants(project, TWO, {"metric": "recall@5", "max_drop": 0.1}, count=10)
    assert accept(project).gate("recall@5")["value"] == 1

    outcome = project.gate("--rag-system=new")

    assert outcome.status == 1
    assert (outcome.gate("recall@5")["value"], outcome.gate("recall@5")["baseline"]) == (0.6, 1)


def test_system_names_the_default_among_them(project):
    variants(project, TWO, count=10, system="new")
    assert project.gate().gate("recall@5")["value"] == 0.6
    assert project.gate("--rag-system=old").gate("recall@5")["value"] == 1


def test_an_unknown_name_gets_the_nearest(project):
    variants(project, TWO, count=10)
    outcome = project.gate("--rag-system=neww")
    assert outcome.status == 4
    assert "unknown system 'neww'. Did you mean 'new'?" in outcome.output


def test_a_variable_is_needed_only_by_the_system_that_uses_it(project, monkeypatch):
    monkeypatch.delenv("STAGING_TRACES", raising=False)
    systems = {"old": {"replay": "traces-0.jsonl"}, "staging": {"replay": "${STAGING_TRACES}"}}
    variants(project, TWO, count=10, systems=systems)

    assert project.gate().status == 0
    outcome = project.gate("--rag-system=staging")
    assert outcome.status == 4
    assert "${STAGING_TRACES} is not set" in outcome.output
