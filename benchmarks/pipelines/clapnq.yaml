# Five retrievers on CLAPNQ. Run it with `python benchmarks/pipelines.py clapnq`.
version: 1
cases: ../../../shared/data/clapnq/cases.jsonl
evidence: ids

systems:
  bm25:
    reference: &usual
      corpus: ../../../shared/data/clapnq/corpus.jsonl
      top_k: 3
  dense:
    reference: {<<: *usual, retriever: dense}
  parent:
    reference: {<<: *usual, retriever: parent}
  hybrid:
    reference: {<<: *usual, retriever: hybrid}
  hybrid+rerank:
    reference: {<<: *usual, retriever: hybrid, rerank: true, candidates: 3}

gates:
  - {metric: mrr@3}
  - {metric: hit@1}
  - {metric: recall@3}
