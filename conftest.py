# The plugin loads by itself once installed. Naming it gives a plain error when it is not.
pytest_plugins = ["pytest_auditevals.plugin", "pytester"]
