version: 1
cases: cases.jsonl
baseline: baseline.jsonl
systems:
  recorded: {replay: traces.jsonl}
  kept: {replay: run.jsonl}
users:
  intern: {rights: {group: [staff]}}
prices: {input: 2, output: 10}
citation_numbers: from_1
gates:
  - {metric: recall, max_regressions: 0}
  - {metric: tool_use, max_regressions: 0}
  - {metric: access_leaks, max_regressions: 0}
  - {metric: citation_validity, max_regressions: 0}
  - {metric: cost, max_increase: 20%}
  - {metric: steps, max_increase: 20%}
