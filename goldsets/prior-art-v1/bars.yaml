repeats: 5
bars:
  - {name: the decisive reference is read, metric: recall, where: {failure_type: decisive}, max_misses: 0}
  - {name: secondary references, metric: recall, where: {failure_type: secondary}, at_least: 0.75}
  - {name: the search reaches them, metric: retrieval_recall, at_least: 0.85}
  - {name: no invented reference, metric: bad_citation_rate, max_misses: 0}
