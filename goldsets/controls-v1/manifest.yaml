# Control testing at a fictional insurer. Every exception in the samples was seeded.
provenance: fixture
labelled_by: a language model (model-labelled)
statuses: [effective, not effective, incomplete]
clean_status: effective
failure_types:
  segregation_of_duties: {cost: 10, description: One person prepared and approved}
  no_valid_approval: {cost: 10, description: "No approval, or one beyond the approver's limit"}
  access_not_removed: {cost: 8, description: A leaver's access outlasted the deadline}
  late: {cost: 3, description: The approval came after the event}
