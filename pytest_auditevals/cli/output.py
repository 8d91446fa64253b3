"""What commands share: their common arguments, and printing a table for people or JSON with --json."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pytest_auditevals.files.text import printable

if TYPE_CHECKING:
    from pytest_auditevals.systems.catalogue import Systems

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
RunArgument = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's folder, id or note, 'latest' or 'previous'.")
]
GoldsetArgument = Annotated[
    Path, typer.Argument(metavar="GOLDSET", help="The folder that holds manifest.yaml.")
]
OnlySystem = Annotated[str | None, typer.Option(help="Only this system.")]
OnlyGoldset = Annotated[str | None, typer.Option(help="Only this goldset.")]
QuestionsOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A table with a `question` column, to ask of each document."),
]
SystemsOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        exists=True,
        dir_okay=False,
        help="By default the nearest cases/systems.yaml above GOLDSET.",
    ),
]
MarkdownOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write Markdown here, for a pull request or a job summary."),
]
RootOption = Annotated[
    Path | None,
    typer.Option(
        exists=True,
        file_okay=False,
        help="pytest's rootdir, where audit.lock lives. By default it is found from the run's goldsets.",
    ),
]


def systems_near(goldset: Path, given: Path | None) -> "Systems":
    from pytest_auditevals.systems.catalogue import Systems

    usual = Path("cases/systems.yaml")
    above = (parent / usual for parent in goldset.resolve().parents)
    return Systems(given or next((path for path in above if path.exists()), usual))


def print_json(data: object) -> None:
    print(as_json_text(data))


def as_json_text(data: object) -> str:
    def typed(value: object) -> object:
        from pytest_auditevals.schema.codec import to_data

        return value.isoformat().replace("+00:00", "Z") if isinstance(value, datetime) else to_data(value)

    return json.dumps(data, indent=2, allow_nan=False, default=typed)


def say(*lines: str) -> None:
    """Print lines that may hold users' or models' words."""
    for line in lines:
        print(printable(line))


def say_list(title: str, lines: Iterable[str]) -> None:
    """Nothing, if there are no lines."""
    if indented := [f"  {line}" for line in lines]:
        say(title, *indented)


def say_by_hand(steps: Sequence[str]) -> None:
    say_list(
        "\nOnly CSV is rewritten: a workbook could lose its formulas. Make these changes by hand:", steps
    )


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], widest: int | None = None) -> None:
    """A cell with more characters than `widest` is wrapped."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = [Column(printable(header), overflow="fold", max_width=widest) for header in headers]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200  # A log has no edge to wrap at.
    console.print(table)
