"""One thin module per command, with a function of its name, or a Typer if it has subcommands.

All of them load for `--help`, so each imports what does its work inside the command's function.
"""
