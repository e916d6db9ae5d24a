# The example: the reference pipeline on a company handbook. Run `pytest --rag-gate thresholds.yaml`.
version: 1
cases: ground_truth/cases.jsonl
baseline: ground_truth/baseline.jsonl

system:
  reference:
    corpus: ground_truth/corpus
    retriever: bm25
    top_k: 5

judge: local
judges:
  local: {kind: local}
  gpu: {kind: vllm, url: "${JUDGE_URL}", model: Qwen/Qwen3-32B}

cache: .rageval/cache
smoke: 10

gates:
  - {metric: recall@5, min: 0.80, max_drop: 0.05}
  - {metric: mrr@5, max_drop: 0.03}
  - {metric: hit@5, tag: P0, max_regressions: 0}
  - {metric: refusal_accuracy, min: 0.75, max_drop: 0.05}
  - {metric: context_recall, min: 0.70, max_drop: 0.05}
  - {metric: faithfulness, min: 0.85, max_drop: 0.07}
  - {metric: hallucination_rate, max_regressions: 0}
  # No rule: reported only.
  - {metric: ndcg@5}
  - {metric: forbidden@5}
  - {metric: answer_match}
