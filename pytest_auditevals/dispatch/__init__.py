"""The dispatcher: a child process that fetches answers ahead of the tests, and records every attempt."""
