from importlib.util import find_spec

# The plugin loads by itself once installed. Naming it gives a plain error when it is not.
pytest_plugins = ["pytest_auditevals.plugin", "pytester"]

# One example needs an extra. Skipping it would make every run of the others `partial`.
collect_ignore = [] if find_spec("duckdb") and find_spec("sklearn") else ["cases/test_alerts.py"]


def pytest_report_header():
    return [f"left out until the `scores` extra is installed: {name}" for name in collect_ignore]
