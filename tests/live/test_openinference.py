"""Apps traced by the real OpenInference instrumentors replay as they answered when asked directly.

`.ci/live openinference` runs these in an environment that has the instrumentors.
"""

import json
import os
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import pytest
from support.spans import gate

pytestmark = [
    pytest.mark.live,
    pytest.mark.skipif(not os.environ.get("RAGEVAL_LIVE_TRACING"), reason="see .ci/live.d"),
]

BOTH = ["reranked", "conversation", "streamed", "search"]
APPS = [
    *(f"langchain_apps:{app}" for app in ["retrieval_chain", "piped", "retrieval_qa", *BOTH]),
    *(f"llama_index_apps:{app}" for app in ["query_engine", "cut_off", "fused", *BOTH]),
    *(f"langchain_apps:{app}" for app in ["multi_query", "graph", "agent"]),
]
CASES = [
    {
        "id": "leave",
        "query": "How many days of annual leave do employees get?",
        "expected_answer": "25 days",
        "expected_evidence_ids": ["leave"],
        "forbidden_evidence_ids": ["sick"],
    },
    {
        "id": "receipts",
        "query": 'Are receipts needed for "small" expense claims?',
        "expected_answer": "above 20 EUR",
        "expected_quotes": ["Receipts are needed above 20 EUR."],
    },
    {
        "id": "zh",
        "query": "员工有几天年假？",
        "expected_answer": "15",
        "expected_evidence_ids": ["年假"],
    },
    {"id": "miss", "query": "Xylophone?", "expected_answer": "no", "expected_quotes": ["Hotels"]},
]
HISTORY = [{"role": "user", "content": "I'm new."}, {"role": "assistant", "content": "Welcome!"}]
RETRIEVAL = ["recall@2", "mrr@5", "forbidden@5", "context_size"]
ANSWERS = ["answer_match", "false_refusal_rate"]


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent / "traced")


@contextmanager
def traced(project, **settings):
    """Trace all that runs inside, and export it in both of the SDK's forms of JSON."""
    from google.protobuf.json_format import MessageToJson
    from openinference.instrumentation import TraceConfig
    from openinference.instrumentation.langchain import LangChainInstrumentor
    from openinference.instrumentation.llama_index import LlamaIndexInstrumentor
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace import TracerProvider, export

    class OtlpLines(export.SpanExporter):
        def export(self, spans):
            print(MessageToJson(encode_spans(spans), indent=None), file=otlp)
            return export.SpanExportResult.SUCCESS

    instrumentors = [LangChainInstrumentor(), LlamaIndexInstrumentor()]
    with (
        (project.path / "otlp.jsonl").open("w", encoding="utf-8") as otlp,
        (project.path / "console.json").open("w", encoding="utf-8") as console,
    ):
        provider = TracerProvider()
        # Small batches, so that each trace is spread over several lines.
        provider.add_span_processor(export.BatchSpanProcessor(OtlpLines(), max_export_batch_size=5))
        provider.add_span_processor(
            export.SimpleSpanProcessor(export.ConsoleSpanExporter(out=console))
        )
        for instrumentor in instrumentors:
            instrumentor.instrument(tracer_provider=provider, config=TraceConfig(**settings))
        try:
            yield provider.get_tracer("app")
        finally:
            for instrumentor in instrumentors:
                instrumentor.uninstrument()
            provider.shutdown()


def measured(outcome):
    return {
        name: (
            outcome.case(name)["scores"],
            row.get("answer"),
            [(passage["id"], passage["text"]) for passage in row["contexts"]],
        )
        for name, row in outcome.rows.items()
    }


@pytest.mark.parametrize("app", APPS)
def test_a_replay_scores_as_the_app_did(project, app):
    is_chat = app.endswith("conversation")
    project.cases([case | {"history": HISTORY} if is_chat else case for case in CASES])
    gates = RETRIEVAL if app.endswith("search") else RETRIEVAL + ANSWERS
    with traced(project):
        direct = gate(project, *gates, python=app)

    assert direct.status == 0, direct.output
    assert any(scores.get("mrr@5") for scores, *_ in measured(direct).values())
    for export in ("otlp.jsonl", "console.json"):
        replayed = gate(project, *gates, replay=export)
        assert replayed.status == 0, replayed.output
        assert measured(replayed) == measured(direct)


@pytest.mark.parametrize("settings", [{}, {"genai_semconv_only": True}])
@pytest.mark.parametrize("app", ["searching", "searching_by_hand", "not_searching"])
def test_an_agents_steps_and_tokens_replay_as_they_were(project, app, settings):
    project.cases(CASES[:2])
    gates = ["recall", "steps", "tokens"]
    with traced(project, **settings):
        direct = gate(project, *gates, python=f"langchain_apps:{app}.invoke")

    replayed = gate(project, *gates, replay="otlp.jsonl")

    if settings and app == "not_searching":
        # These attributes don't tell an agent from a chain whose search was not traced.
        assert "the trace has no retrieval step" in replayed.output
        return
    assert (direct.status, replayed.status) == (0, 0), replayed.output
    assert measured(replayed) == measured(direct)
    for name, row in direct.rows.items():
        calls = [] if app == "not_searching" else [("handbook", f"{row['query']} rules")]
        for each in (row, replayed.rows[name]):
            assert [(step["tool"], step["query"]) for step in each["steps"]] == calls


@pytest.mark.parametrize("app", ["langchain_apps:reranked", "langchain_apps:multi_query"])
def test_genai_attributes_alone_are_enough(project, app):
    project.cases(CASES)
    with traced(project, genai_semconv_only=True):
        direct = gate(project, *RETRIEVAL + ANSWERS, python=app)

    assert "openinference.span.kind" not in (project.path / "otlp.jsonl").read_text()
    assert measured(gate(project, *RETRIEVAL + ANSWERS, replay="otlp.jsonl")) == measured(direct)


@pytest.mark.parametrize("module", ["langchain_apps", "llama_index_apps"])
def test_a_script_that_indexes_and_asks_under_one_span(project, module, monkeypatch):
    handbook, apps = import_module("handbook"), import_module(module)
    calls, complete = [], handbook.complete

    def counted(prompt):
        calls.append(complete(prompt))
        return calls[-1]

    monkeypatch.setattr(handbook, "complete", counted)
    with traced(project) as tracer:
        tracer.start_span("GET /health").end()
        with tracer.start_as_current_span("main"):
            import_module("llama_index_apps").build_index()
            for case in CASES[:2]:
                apps.reranked(case["query"])
            with pytest.raises(RuntimeError):
                apps.reranked(handbook.BREAKS_THE_MODEL)
    project.cases([*CASES[:2], {"id": "down", "query": handbook.BREAKS_THE_MODEL}])

    outcome = gate(project, "latency_p50.retrieve", replay="otlp.jsonl")

    assert outcome.status == 1
    assert "the model is overloaded" in outcome.rows["down"]["error"]
    for case, (answer, read, written) in zip(CASES[:2], calls, strict=True):
        response = outcome.rows[case["id"]]
        assert response["answer"] == answer
        assert response["usage"] == {"input_tokens": read, "output_tokens": written}
        assert (len(response["contexts"]), len(response["candidates"])) == (2, 4)
        stages = response["timings"]
        assert 0 < stages["retrieve"] + stages["generate"] <= stages["total"]

    project.cases([{"query": "Who is my manager?"}])
    assert project.cli("cases", "promote", "otlp.jsonl").status == 0
    drafts = list(map(json.loads, (project.path / "cases.jsonl").read_text().splitlines()))[1:]
    asked = [CASES[0]["query"], CASES[1]["query"], handbook.BREAKS_THE_MODEL]
    assert [draft["query"] for draft in drafts] == asked


@pytest.mark.parametrize(
    ("app", "setting", "metric"),
    [
        ("llama_index_apps:query_engine", "hide_retrieval_documents", "context_size"),
        ("llama_index_apps:reranked", "hide_outputs", "forbidden@5"),
        ("langchain_apps:piped", "hide_outputs", "answer_match"),
        ("langchain_apps:piped", "hide_inputs", "mrr@5"),
    ],
)
def test_what_was_hidden_is_not_measured_and_names_its_setting(project, app, setting, metric):
    project.cases(CASES)
    with traced(project, **{setting: True}):
        assert gate(project, metric, python=app).status == 0

    outcome = gate(project, metric, replay="otlp.jsonl")

    assert outcome.status == (4 if setting == "hide_inputs" else 75)
    assert f"OPENINFERENCE_{setting.upper()}" in outcome.output


def test_passages_that_the_sdk_dropped_are_not_missed_evidence(project):
    project.cases(CASES)
    with traced(project):
        assert gate(project, *RETRIEVAL, python="llama_index_apps:fifty_passages").status == 0

    for export in ("otlp.jsonl", "console.json"):
        outcome = gate(project, *RETRIEVAL, replay=export)
        assert outcome.status == 75
        assert "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in outcome.output
