"""The entry point: gathers the commands, and turns bad input into exit status 2."""

import importlib
import io
import pkgutil
import sys
from typing import Annotated

import typer

from pytest_auditevals.cli import commands
from pytest_auditevals.errors import InputError

app = typer.Typer(
    help="Work with goldsets and runs. Exit 1 means that a check did not hold, and 2 bad input.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # Its tracebacks can show local variables, and so keys.
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"pytest-auditevals {version('pytest-auditevals')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


for _module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{_module.name}").app)


def main(args: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(args, prog_name="auditevals")
    except (InputError, OSError) as error:
        from pytest_auditevals.files.text import printable

        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
