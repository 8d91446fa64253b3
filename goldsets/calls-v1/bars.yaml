repeats: 5
bars:
  # No bar on issue_precision: most replies in a good call are not disclosures.
  - {name: every disclosure in time, metric: recall, per: failure_type, max_misses: 0}
  - {name: every call is completed, metric: answer_rate, max_misses: 0}
