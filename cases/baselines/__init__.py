"""Rules that stand in for a model, so that the examples run with no key. Each reads only its request."""
