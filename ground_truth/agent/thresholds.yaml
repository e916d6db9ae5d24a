# The example's third system: an agent that cites, converses and has a bill. See ../README.md.
version: 1
cases: cases.jsonl
baseline: baseline.jsonl
corpus: ../corpus

systems:
  sound: {python: "assistant:sound"}
  miscited: {python: "assistant:miscited"}
  wordy: {python: "assistant:wordy"}
  hasty: {python: "assistant:hasty"}
  forgetful: {python: "assistant:forgetful"}
  leaky: {python: "assistant:leaky"}

# null lets them read the documents that name no region.
users:
  us-employee: {rights: {region: [US, null]}}
  cn-employee: {rights: {region: [CN, null]}}

prices: {input: 2.5, output: 10}

judge: local
cache: ../../.rageval/cache

gates:
  - {metric: recall, max_regressions: 0}
  - {metric: tool_use, min: 1}
  - {metric: access_leaks, max: 0}
  - {metric: citation_validity, min: 1}
  - {metric: citation_precision, max_drop: 0.05}
  - {metric: citation_recall, max_drop: 0.05}
  - {metric: tokens, max_increase: 20%}
  - {metric: cost, max_increase: 20%}
  - {metric: steps, max_increase: 20%}
