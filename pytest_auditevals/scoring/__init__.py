"""Pure: a case and a reply in, observations and checks out."""
