repeats: 5
bars:
  - {name: every owner above 25%, metric: recall, where: {amount: {above: 25}}, max_misses: 0}
  - {name: owners of 10% or more, metric: recall, at_least: 0.9}
  - {name: no broken chain called traced, metric: false_pass_rate, max_misses: 0}
  - {name: right status, metric: status_accuracy, at_least: 0.9}
  # Without this, listing every name in the file would pass.
  - {name: few people wrongly named, metric: issue_precision, at_least: 0.9}
