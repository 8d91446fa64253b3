repeats: 5
bars:
  - name: every deviation that needs a lawyer
    metric: recall
    where: {severity: [critical, major]}
    per: failure_type
    max_misses: 0
  # An overall rate would hide a type of clause that is never caught.
  - {name: recall per clause type, metric: recall, per: failure_type, at_least: 0.6}
  - {name: no deviation passed as clean, metric: false_pass_rate, max_misses: 0}
  - {name: few standard contracts escalated, metric: false_alarm_rate, at_most: 0.1}
  - {name: deviations are real, metric: issue_precision, at_least: 0.8}
