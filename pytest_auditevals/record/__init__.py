"""The run folder. docs/record.md describes its files."""
