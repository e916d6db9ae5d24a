"""The example at the repository's root, run on a copy."""

import shutil
from collections import Counter

import pytest
import yaml
from support.reference import HANDBOOK, HANDBOOK_CASES, ROOT, rows

from pytest_rageval.config.reference import ReferenceConfig
from pytest_rageval.datasets.corpus import read_corpus
from pytest_rageval.text.normalize import squash

INVENTED = "Every employee also receives a free electric scooter."
INVENTING_SYSTEM = f"""
from pytest_rageval.config.reference import ReferenceConfig
from pytest_rageval.systems.reference.pipeline import Pipeline

pipeline = Pipeline(ReferenceConfig(corpus="ground_truth/corpus"))

def ask(query, filters=None):
    response = pipeline.ask(query, filters)
    if not response.refused:
        response.answer += " {INVENTED}"
    return response
"""
LIST_HEAVY_IMPORTS = """
import sys

def pytest_unconfigure():
    print("heavy:", sorted({"torch", "ragas", "transformers", "scipy", "pypdf"} & set(sys.modules)))
"""


@pytest.fixture
def example(project):
    left_by_runs = shutil.ignore_patterns("__pycache__", ".rageval")
    shutil.copytree(ROOT / "ground_truth", project.path / "ground_truth", ignore=left_by_runs)
    shutil.copy(ROOT / "thresholds.yaml", project.path)
    return project


def change_system(example, change):
    config = yaml.safe_load((ROOT / "thresholds.yaml").read_bytes())
    example.write("thresholds.yaml", yaml.safe_dump(config | {"system": change(config["system"])}))


def failed(outcome):
    return {gate for gate, status in outcome.statuses.items() if status == "failed"}


def test_every_quote_stands_in_the_chunk_that_its_case_names():
    corpus = read_corpus([HANDBOOK])
    chunks = {chunk.id: chunk for chunk in corpus.chunks(ReferenceConfig(corpus=HANDBOOK))}
    documents = {document.id for document in corpus.documents}
    assert len(documents) >= 30
    assert corpus.warnings == []
    for case in rows(HANDBOOK_CASES):
        evidence = [squash(chunks[name].text) for name in case.get("expected_evidence_ids", [])]
        assert bool(evidence) != case.get("should_refuse", False), case["id"]
        for quote in case.get("expected_quotes", []):
            assert any(squash(quote) in text for text in evidence), case["id"]
        assert documents.issuperset(case.get("forbidden_evidence_ids", [])), case["id"]


def test_the_cases_cover_each_kind_and_ten_are_smoke():
    cases = rows(HANDBOOK_CASES)
    tags = Counter(tag for case in cases for tag in case["tags"])
    kinds = ["fact", "cross-document", "unanswerable", "version", "filtered", "paraphrase", "zh"]
    assert len(cases) >= 60
    assert min(tags[kind] for kind in kinds) >= 5
    assert tags["smoke"] == 10


def test_it_passes_without_being_a_walkover(example):
    outcome = example.gate("--rag-no-judge")
    assert outcome.status == 0, outcome.output
    assert outcome.gate("recall@5")["delta"] == 0
    assert outcome.gate("recall@5")["value"] < 0.95


def test_top_k_1_fails_the_retrieval_gates_and_names_the_cases(example):
    change_system(example, lambda system: {"reference": system["reference"] | {"top_k": 1}})
    outcome = example.gate("--rag-no-judge")
    assert outcome.status == 1
    assert failed(outcome) == {"recall@5", "mrr@5", "hit@5[P0]"}
    assert "GT-036" in outcome.output
    assert "top_k" in outcome.output


@pytest.mark.models
def test_smoke_passes_then_costs_nothing_then_catches_an_invented_sentence(example):
    first = example.gate("--rag-smoke")
    assert first.status == 0, first.output
    assert first.statuses["faithfulness"] == first.statuses["context_recall"] == "passed"
    assert first.report["judge"]["requests"] > 0

    example.write("conftest.py", LIST_HEAVY_IMPORTS)
    second = example.gate("--rag-smoke", fresh=True)
    assert second.status == 0, second.output
    assert second.report["judge"]["requests"] == 0
    assert "heavy: []" in second.output
    assert second.gate("faithfulness")["value"] == first.gate("faithfulness")["value"]

    example.write("inventing.py", INVENTING_SYSTEM)
    change_system(example, lambda system: {"python": "inventing:ask"})
    third = example.gate("--rag-smoke")
    assert third.status == 1
    assert failed(third) == {"faithfulness", "hallucination_rate"}
    assert INVENTED in third.output
    assert "GT-001" in third.output


@pytest.mark.models
def test_the_assistant_passes_in_another_style_and_fails_with_a_planted_sentence(example):
    def run(system):
        return example.gate("ground_truth/chat/thresholds.yaml", "--rag-system", system)

    recorded = run("recorded")
    assert recorded.status == 0, recorded.output
    cases = recorded.report["cases"]
    wrong = {case["id"] for case in cases if case["scores"].get("hallucination_rate")}
    assert wrong == {"CH-007", "CH-018", "CH-058"}

    restyled = run("restyled")
    assert restyled.status == 0, restyled.output

    planted = run("planted")
    assert failed(planted) == {"hallucination_rate"}
    assert "Late claims are paid at 50% of their value." in planted.output


AGENT = "ground_truth/agent/thresholds.yaml"


@pytest.mark.parametrize(
    ("system", "gates", "cause"),
    [
        ("wordy", {"tokens", "cost"}, "high_cost"),
        ("hasty", {"recall"}, "retrieval_miss"),
        ("forgetful", {"recall"}, "retrieval_miss"),
        ("leaky", {"access_leaks"}, "access_leak"),
    ],
)
def test_each_broken_agent_fails_its_own_gate(example, system, gates, cause):
    outcome = example.gate(AGENT, "--rag-system", system, "--rag-no-judge")
    assert (outcome.status, failed(outcome)) == (1, gates)
    assert {case["diagnosis"] for case in outcome.report["cases"]} - {"ok"} == {cause}


def test_the_audit_shows_which_of_the_agents_faults_its_gates_see(example):
    assert example.gate(AGENT, "--rag-no-judge").status == 0

    lines = example.cli("audit", "--config", AGENT, "--no-judge").output.splitlines()

    caught = {line.split("  ")[0]: line.split("  ")[-1].strip() for line in lines}
    assert caught["invented citation"] == caught["citations dropped"] == "citation_validity"
    assert caught["passage leaked"] == "access_leaks"
    assert caught["wrong tool"] == "tool_use"
    assert caught["steps repeated"] == "steps"
    assert set(caught["tokens doubled"].split(", ")) <= {"tokens", "cost"}
    assert "recall" in caught["search skipped"]
    assert "recall" in caught["conversation forgotten"]
    assert "No gate sees: crossed citation. Add a gate on citation_precision." in lines


@pytest.mark.models
def test_the_agent_passes_under_the_judge_and_a_crossed_citation_names_the_right_passage(example):
    assert example.gate(AGENT).status == 0

    outcome = example.gate(AGENT, "--rag-system", "miscited", "--rag-tag", "citation")

    assert failed(outcome) >= {"citation_precision", "citation_recall"}
    [claim, *_] = outcome.case("AG-001")["claims"]["citation_precision"]
    assert "pay-and-reviews#chunk_0" in claim["reason"]
