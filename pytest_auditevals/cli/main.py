"""The entry point: gathers the commands, and turns bad input into exit status 2."""

import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from pytest_auditevals.errors import InputError
from pytest_auditevals.files.text import printable

# The pages of docs/guide, and then what the guide leaves to the reference.
_SECTIONS = {
    "1. A first run": ["init"],
    "2. Your own documents and labels": ["add", "plant", "review"],
    "3. A real model": ["check", "plan"],
    "4. The daily loop": ["show", "runs", "compare"],
    "5. Review and release": ["report", "sign", "lock", "verify", "export", "merge"],
    "Further evidence": ["agreement", "autonomy", "release_check"],
    "Systems that give risk scores": ["alerts", "scores", "leakage"],
}

app = typer.Typer(
    help="Prepare goldsets, and look into runs. A run itself is made by `pytest cases/`. "
    "Exit 1 means that a check did not hold, and 2 bad input.",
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


for _section, _names in _SECTIONS.items():
    for _name in _names:
        _command = getattr(import_module(f"pytest_auditevals.cli.commands.{_name}"), _name)
        if isinstance(_command, typer.Typer):
            app.add_typer(_command, name=_name, rich_help_panel=_section)
        else:
            app.command(rich_help_panel=_section)(_command)


def main(args: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(args, prog_name="auditevals")
    except (InputError, OSError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
