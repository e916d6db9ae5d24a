"""thresholds.yaml: what is refused, and how it is said."""

import pytest
from support.scenario import accept, baseline_text, build

HEAD = "cases: cases.jsonl\nsystem: {replay: traces.jsonl}\n"
GATE = "gates:\n  - {metric: recall@5}\n"


def gates(*lines):
    return HEAD + "gates:\n" + "".join(f"  - {line}\n" for line in lines)


BAD = [
    (HEAD + GATE + "basline: b.jsonl", ":5: basline: unknown key. Did you mean 'baseline'?"),
    (
        gates("{metric: recal@10}"),
        ":4: gates[0].metric: unknown metric 'recal@10'. Did you mean 'recall@10'?",
    ),
    (gates("{metric: recall@0}"), "unknown metric"),
    (gates("{metric: recall5}"), "Did you mean 'recall@5'?"),
    (
        gates("{metric: mrr@5, maxdrop: 1}"),
        "gates[0].maxdrop: unknown key. Did you mean 'max_drop'?",
    ),
    (gates("{metric: mrr@5, min: 85}"), "Write 0.85 for 85%."),
    (gates("{metric: mrr@5, min: high}"), "gates[0].min: got 'high'. Write a number."),
    (gates("{metric: mrr@5, min: }"), "gates[0].min: has no value"),
    (gates("{metric: mrr@5, min: .nan}"), "gates[0].min"),
    (gates("{metric: latency_p95, max_drop: 20%}"), "in its own unit"),
    (gates("{metric: mrr@5, min: true}"), "should be a number"),
    (gates("{metric: mrr@5, max_drop: -0.1}"), "gates[0].max_drop"),
    (gates("{metric: mrr@5, min: 0.9, max: 0.1}"), "nothing could pass"),
    (gates("{metric: mrr@5, confidence: 0.95}"), "does nothing without `max_drop`"),
    (gates("{metric: mrr@5, on_inconclusive: pas}"), "Did you mean 'pass'?"),
    (gates("{metric: mrr@5, judge: gpu}"), "unknown judge 'gpu'"),
    (gates("{min: 0.5}"), "gates[0].metric: missing"),
    (gates("recall@5"), "Write a mapping"),
    (
        gates("{metric: mrr@5}", "{metric: MRR@5, min: 0.1}"),
        ":5: gates[1]: the gate on line 4 also",
    ),
    (gates("{metric: faithfulness}"), "no judge is chosen"),
    (HEAD + "gates: []", "gates: is empty"),
    (GATE, "cases: missing"),
    ("", "holds no settings"),
    (HEAD + GATE + "version: 2", "Upgrade pytest-rageval"),
    (
        HEAD + GATE + "judges:\n  j: {kind: vlm}",
        ":6: judges.j.kind: unknown kind 'vlm'. Did you mean 'vllm'?",
    ),
    (
        HEAD + GATE + "judges:\n  j: {kind: local, modle: x}",
        "judges.j.modle: unknown key. Did you mean 'model'?",
    ),
    (
        GATE + "cases: cases.jsonl\nsystem:\n  reference: {corpus: x, topk: 1}",
        "Did you mean 'top_k'?",
    ),
    (GATE + "cases: cases.jsonl\nsystem: app:ask", "Write `system: {python: app:ask}`"),
    (GATE + "cases: case.jsonl\nsystem: {replay: traces.jsonl}", "Did you mean 'cases.jsonl'?"),
    (
        HEAD + GATE + "metrics:\n  m: {prompt: 'Is {anser} ok?', labels: [a, b]}",
        "Did you mean 'answer'?",
    ),
]


@pytest.mark.parametrize(("text", "says"), BAD, ids=[says for _, says in BAD])
def test_bad_config_exits_4_with_the_place_and_the_fix(project, text, says):
    build(project, {"metric": "recall@5"}, accepted=False)
    project.write("thresholds.yaml", text)
    outcome = project.gate()
    assert outcome.status == 4, outcome.output
    assert says in outcome.output
    assert "Traceback" not in outcome.output


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_all_problems_show_at_once_and_the_baseline_is_untouched(project, workers):
    build(project, {"metric": "recall@5"})
    before = baseline_text(project)
    project.write("thresholds.yaml", gates("{metric: recal@5, min: x}") + "smok: 3")
    project.write("cases.jsonl", '{"id": 1, "query": "a"}\n{"id": "1", "query": "b"}\n{"id": 2}\n')
    project.write("traces.jsonl", '{"id": 1, "answer": "a"}\n{"id": 2,\n')
    outcome = project.gate("--rag-update-baseline", *workers, fresh=bool(workers))
    assert outcome.status == 4
    for place in (
        "thresholds.yaml:4: gates[0].metric",
        "thresholds.yaml:4: gates[0].min",
        "thresholds.yaml:5: smok",
        "cases.jsonl:2: id",
        "cases.jsonl:3: query",
        "traces.jsonl:2",
    ):
        assert place in outcome.output
    assert baseline_text(project) == before


def test_no_config_says_how_to_get_one(project):
    outcome = project.gate()
    assert outcome.status == 4
    assert "rageval init" in outcome.output


def test_limits_as_people_write_them(project):
    build(project, {"metric": "recall@5"}, missed=(0,), accepted=False)
    project.write(
        "thresholds.yaml", gates("{metric: nDCG@10, min: 90%}", "{metric: hit@1, min: '0.91'}")
    )
    assert project.gate().statuses == {"ndcg@10": "passed", "hit@1": "failed"}


def test_a_variable_is_needed_only_when_its_section_is_used(project, judge, monkeypatch):
    gpu = {"kind": "vllm", "url": "${JUDGE_URL}", "model": "${MODEL:-judge}"}
    judged = ({"metric": "recall@5"}, {"metric": "faithfulness"})
    build(project, *judged, count=1, accepted=False, judge="gpu", judges={"gpu": gpu})
    monkeypatch.setenv("JUDGE_URL", "")
    outcome = project.gate()
    assert outcome.status == 4
    assert "judges.gpu.url: ${JUDGE_URL} is not set" in outcome.output
    skipping = project.gate("--rag-no-judge")
    assert (skipping.status, skipping.statuses["faithfulness"]) == (0, "skipped")
    monkeypatch.setenv("JUDGE_URL", judge.url)
    assert project.gate().statuses["faithfulness"] == "passed"


def test_a_secret_reaches_no_file_or_message(project, judge, monkeypatch):
    secret = "sk-very-secret"
    monkeypatch.setenv("KEY", secret)
    settings = {"judge": "j", "judges": {"j": judge.config(api_key="${KEY}")}}
    build(project, {"metric": "faithfulness"}, count=1, **settings)
    accept(project, "--rag-markdown=r.md", "--rag-html=r.html", "--junitxml=junit.xml")
    assert judge.requests[0].headers["authorization"] == f"Bearer {secret}"
    files = [path for path in project.path.rglob("*") if path.is_file()]
    assert not [path for path in files if secret.encode() in path.read_bytes()]
    project.config({"metric": "recall@5"}, judges={"j": judge.config(timeout="${KEY}")})
    outcome = project.gate()
    assert outcome.status == 4
    assert secret not in outcome.output


def test_the_embedded_judge_can_be_named_by_a_variable(project):
    build(project, {"metric": "recall@5"}, accepted=False, judge="${UNSET_JUDGE:-local}")
    assert project.gate().status == 0
