repeats: 5
bars:
  - {name: every material gap, metric: recall, where: {amount: {at_least: 50000}}, max_misses: 0}
  - {name: gaps of any size, metric: recall, at_least: 0.85}
  - {name: no gap passed as clean, metric: false_pass_rate, max_misses: 0}
  - {name: clauses that matter are read, metric: retrieval_recall, at_least: 0.85}
  # Without this, listing every exclusion in the wording would pass.
  - {name: gaps matter to this client, metric: issue_precision, at_least: 0.8}
