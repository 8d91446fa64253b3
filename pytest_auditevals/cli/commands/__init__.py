"""One thin module per command, each with a Typer named `app`.

All of them load for `--help`, so each imports what does its work inside the command's function.
"""
