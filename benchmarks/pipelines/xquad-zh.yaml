# Five retrievers on XQuAD in Chinese. Run it with `python benchmarks/pipelines.py xquad-zh`.
version: 1
cases: ../../../shared/data/xquad-zh/cases.jsonl
evidence: ids
# Five questions from each of the 48 articles.
smoke: 240

systems:
  bm25:
    reference: &usual
      corpus: ../../../shared/data/xquad-zh/corpus.jsonl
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
