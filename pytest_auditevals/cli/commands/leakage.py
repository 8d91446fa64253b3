"""`auditevals leakage`."""

from pathlib import Path
from typing import Annotated

import typer

from pytest_auditevals.cli.commands.alerts import Time, TimeFormat, Timezone, Unit
from pytest_auditevals.cli.output import JsonFlag, print_json, print_table, say
from pytest_auditevals.ranking.printing import number


def leakage(
    train: Annotated[Path, typer.Argument(metavar="TRAIN", help="The rows that the model learned from.")],
    test: Annotated[Path, typer.Argument(metavar="TEST", help="The rows that it is measured on.")],
    unit: Unit,
    time: Time,
    ring: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The scheme that a row belongs to; blank for none.")
    ] = None,
    time_format: TimeFormat = None,
    timezone: Timezone = "UTC",
    as_json: JsonFlag = False,
) -> None:
    """Check that training ends before the test begins, and that no account or ring is on both sides."""
    from pytest_auditevals.ranking.leakage import measure_leakage

    found = measure_leakage(
        train, test, unit=unit, time=time, ring=ring, time_format=time_format, timezone=timezone
    )
    counts = {each.metric: each.value for each in found.figures}
    leaks = any(counts.values())
    if as_json:
        print_json(found.as_json() | {"leaks": leaks})
    else:
        print_table(["check", "found"], [[metric, number(count)] for metric, count in counts.items()])
        say("", *found.notes, "The pair leaks." if leaks else "No leakage was found.")
    raise typer.Exit(1 if leaks else 0)
