"""Prove that an LLM can be trusted with audit work."""
