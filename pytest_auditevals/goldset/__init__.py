"""Files to cases, findings and a corpus."""
