"""Answers to a validator's questions, from runs on record."""
