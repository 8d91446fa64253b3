"""The `auditevals` command: all that happens outside a test run."""
