# Ownership checks at onboarding, on fictional companies. `amount` is the percentage owned.
provenance: fixture
labelled_by: a language model (model-labelled)
statuses: [traced, incomplete]
clean_status: traced
failure_types:
  direct_owner: {cost: 5, description: An owner who is on the applicant's own register}
  indirect_owner: {cost: 10, description: An owner behind holding companies or nominees}
