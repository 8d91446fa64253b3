# Prior-art search over fictional abstracts. The cases have no question, so the claim itself is the query.
provenance: fixture
labelled_by: a language model (model-labelled)
corpus: ../../corpus/prior-art-v1.csv
depth: 3  # The attorney reads three references. A fourth might as well not be there.
statuses: [searched]
failure_types:
  decisive: {cost: 10, description: The closest reference. It discloses most of the claim}
  secondary: {cost: 3, description: A reference that supplies the remaining feature}
