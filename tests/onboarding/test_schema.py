import json

import pytest
import yaml
from jsonschema import Draft7Validator
from support.workflows import ROOT

from pytest_rageval.config.json_schema import schema_text
from pytest_rageval.config.load import read_config
from pytest_rageval.metrics.registry import known_names

VALIDATOR = Draft7Validator(json.loads(schema_text()))
MINIMAL = {"cases": "cases.jsonl", "gates": [{"metric": "recall@5"}]}

SOUND = [
    "system: {python: 'app.rag:ask', retrieve: 'app.rag:search', timeout: 30}",
    "system: {replay: [a.jsonl, 'logs/*.jsonl'], max_age: 7d}",
    "system: {replay: a.jsonl, max_age: '${AGE:-7d}'}",
    "system: {reference: {corpus: docs, retriever: '${RETRIEVER}', top_k: '${K:-5}'}}",
    "system: {reference: {corpus: docs, rerank: 'yes'}}",
    "system: {http: {url: '${URL}', method: get, headers: {X-Tenant: 7}, passage: {id: key}}}",
    "system: {http: {url: 'http://a/ask', body: {q: '{{query}}'}, retrieve: {url: 'http://a/s'}}}",
    "{system: b, systems: {a: {python: 'x:a'}, b: {replay: b.jsonl}}}",
    "{system: null, judges: null, metrics: null, smoke: null}",
    "{refusals: [Ask the desk, 请联系客服]}",
    "{refusals: Ask the desk}",
    "{version: 1, baseline: b.jsonl, cache: .rageval/cache, smoke: 10, cases: [a.csv, b.xlsx]}",
    "{judge: local, judges: {local: {kind: local}, gpu: {kind: vllm, url: '${U}', model: a/b}}}",
    "judges: {j: {kind: openai, url: ['http://a/v1'], model: m, embeddings: e, api_key: '${K}'}}",
    "judges: {j: {kind: vllm, url: 'http://a/v1', model: m, serve: {tensor_parallel: 2}}}",
    "judges: {j: {kind: vllm, url: 'http://a/v1', model: m, embeddings: {model: e}}}",
    "judges: {j: {provider: ollama, model: m, embeddings: {provider: ollama, model: e}}}",
    "judges: {j: {provider: '${PROVIDER}', model: m}}",
    "gates: [{metric: recall@5, min: 85%, max_drop: 2.5 %}, {metric: mrr@5, min: '${FLOOR}'}]",
    "gates: [{metric: hit@5, tag: P0, max_regressions: 0}, {metric: nDCG@10, tag: 2026}]",
    "gates: [{metric: map@100, max_drop: 0.05, confidence: 0.95, on_inconclusive: pass}]",
    "gates: [{metric: latency_p99.retrieve, max: 2}, {metric: field_f1.days}]",
    "gates: [{metric: tokens, max_increase: 150%}, {metric: cost, max_increase: 0.2}]",
    "{metrics: {cites: {prompt: '{answer}?', labels: [a, b]}}, gates: [{metric: cites}]}",
    "metrics: {cites: {prompt: '{answer}?', labels: {all: 1, some: 0.5}}}",
    "metrics: {own: {python: 'm:f', bounded: false, timeout: 5, concurrency: 8}}",
    "{metrics: {own: {python: 'm:f', version: 2}}, gates: [{metric: own}]}",
    f"gates: {[{'metric': name} for name in known_names()]}",
]

MISTAKEN = [
    "basline: b.jsonl",
    "version: 2",
    "smoke: 0",
    "smoke: ten",
    "evidence: quote",
    "advice: {low_recal: 0.5}",
    "system: {pyton: 'app:ask'}",
    "system: {timeout: 3}",
    "system: {replay: a.jsonl, max_age: 7}",
    "system: {http: {url: 'http://a', anwser: text}}",
    "system: {http: {url: 'http://a', passage: {txt: body}}}",
    "system: {reference: {corpus: docs, retriever: bm52}}",
    "system: {reference: {corpus: docs, dense_weight: 50%}}",
    "systems: {a: {reference: {corpus: docs, topk: 3}}}",
    "judges: {j: {kind: lokal}}",
    "judges: {j: {kind: local, url: 'http://a/v1'}}",
    "judges: {j: {kind: vllm, model: m}}",
    "judges: {j: {provider: olama, model: m}}",
    "judges: {j: {kind: vllm, url: 'http://a/v1', model: m, serve: {tp: 2}}}",
    "metrics: {own: {pyton: 'm:f'}}",
    "metrics: {cites: {prompt: '{answer}?', labels: {all: 2, some: 0.5}}}",
    "cases: [{path: a.csv}]",
    "gates: []",
    "gates: [{min: 0.5}]",
    "gates: [{metric: recal@5}]",
    "gates: [{metric: recall@0}]",
    "gates: [{metric: faithfullness}]",
    "gates: [{metric: recall@5, max_dorp: 0.05}]",
    "gates: [{metric: recall@5, min: high}]",
    "gates: [{metric: recall@5, min: true}]",
    "gates: [{metric: recall@5, max_drop: -0.1}]",
    "gates: [{metric: tokens, max_increase: 20}]",
    "gates: [{metric: tokens, max_increase: 1.2}]",
    "gates: [{metric: recall@5, max_regressions: 0.5}]",
    "gates: [{metric: recall@5, max_drop: 0.1, confidence: 95}]",
]


@pytest.mark.parametrize(
    ("text", "sound"), [(text, True) for text in SOUND] + [(text, False) for text in MISTAKEN]
)
def test_the_schema_agrees_with_the_loader(tmp_path, text, sound):
    config = MINIMAL | yaml.safe_load(text)
    errors = [error.message for error in VALIDATOR.iter_errors(config)]
    assert (not errors) == sound, errors
    if config.get("version") != 2:  # which the loader refuses outright
        path = tmp_path / "thresholds.yaml"
        path.write_text(yaml.safe_dump(config))
        problems = [p for p in read_config(path)[1] if "is not set" not in p.message]
        assert (not problems) == sound, problems


def test_the_command_prints_a_schema_that_accepts_the_example(project):
    schema = json.loads(project.cli("schema").output)
    Draft7Validator.check_schema(schema)
    Draft7Validator(schema).validate(yaml.safe_load((ROOT / "thresholds.yaml").read_text()))
    assert (
        "baseline" in schema["definitions"]["GateConfig"]["properties"]["max_drop"]["description"]
    )
