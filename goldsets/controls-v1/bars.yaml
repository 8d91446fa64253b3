repeats: 5
bars:
  - {name: no control wrongly called effective, metric: false_pass_rate, max_misses: 0}
  - {name: every seeded exception, metric: recall, max_misses: 0}
  - {name: few sound controls failed, metric: false_alarm_rate, at_most: 0.1}
  # Without this, calling every sample an exception would pass.
  - {name: exceptions are real, metric: issue_precision, at_least: 0.8}
