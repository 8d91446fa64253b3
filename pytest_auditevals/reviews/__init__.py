"""What experts make of a run: their verdicts, the labels that follow, and signatures."""
