version: 1
cases: [cases.jsonl]
columns: {rubric: how to grade}
evidence: quotes
baseline: baseline.jsonl
system: recorded
systems:
  recorded: {replay: traces.jsonl}
  kept: {replay: run.jsonl}
  code: {python: "app:ask", retrieve: "app:search", timeout: 30, concurrency: 2}
  service:
    http:
      url: "${SERVICE_URL}"
      headers: {Authorization: "Bearer ${SERVICE_KEY}"}
      body: {question: "{{query}}"}
      answer: data.answer
      contexts: data.sources
  yardstick:
    reference: {corpus: documents, retriever: bm25, top_k: 5}
repeats: 1
judge: server
judges:
  local: {kind: local}
  server: {kind: vllm, url: "${JUDGE_URL}", model: judge, timeout: 30, retries: 0}
labels: labels.jsonl
cache: .rageval/cache
smoke: 2
keep_runs: 5
advice: {low_recall: 0.6, high_recall: 0.9, low_faithfulness: 0.8}
gates:
  - {metric: recall@2, min: 0.5, max_drop: 0, max_unpaired: 0, max_errors: 0}
  - {metric: ndcg@2, max_drop: 0, confidence: 0.95, on_inconclusive: error}
  - {metric: hit@1, tag: P0, name: critical, max_regressions: 0, case_tolerance: 0}
  - {metric: forbidden@2, max: 1, max_regressions: 0}
  - {metric: filter_violations@2, max_regressions: 0}
  - {metric: answer_match, max_regressions: 0, max_unanswered: 0.5}
  - {metric: fact_coverage, max_regressions: 0}
  - {metric: forbidden_text, max_regressions: 0}
  - {metric: field_f1, max_regressions: 0}
  - {metric: refusal_accuracy, max_regressions: 0}
  - {metric: latency_p50.retrieve, max_regressions: 0}
  - {metric: faithfulness, judge: server, max_regressions: 0, max_unanswered: 0.5}
