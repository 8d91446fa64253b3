"""`auditevals plant`: propose defects to plant in clean cases."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from pytest_auditevals.cli.output import (
    GoldsetArgument,
    JsonFlag,
    SystemsOption,
    print_json,
    say,
    say_by_hand,
    systems_near,
)
from pytest_auditevals.errors import some
from pytest_auditevals.wording import count

if TYPE_CHECKING:
    from pytest_auditevals.growing.planting import Planted

_DROPPED = {
    "not_in_document": "whose original is not in the document",
    "not_once": "whose original stands in it more than once",
    "no_change": "that change no word",
    "not_asked_for": "for a case or a type that was not asked for",
    "known": "proposed before",
}


def plant(
    goldset: GoldsetArgument,
    system: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Ask this system, or PROVIDER/MODEL. Default: use rules."),
    ] = None,
    most: Annotated[
        int | None, typer.Option("--count", min=1, help="At most so many, spread over the documents.")
    ] = None,
    types: Annotated[
        list[str] | None,
        typer.Option("--type", metavar="NAME", help="The failure type to plant. May be repeated."),
    ] = None,
    rules: Annotated[
        list[str] | None,
        typer.Option("--rule", metavar="NAME", help="Only changed_number, weakened, negated or dropped."),
    ] = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", min=0, help="Stop before it costs more.")
    ] = None,
    systems: SystemsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Propose edits that put a defect into a clean case, as drafts in plants.csv."""
    from pytest_auditevals.growing import planting
    from pytest_auditevals.growing.by_model import Planter

    planter = None
    if system:
        known = systems_near(goldset, systems)
        above = known.path.resolve().parent
        root = above.parent if above.name == "cases" else above
        planter = Planter(system, known, root, max_cost, lambda line: print(line, file=sys.stderr))
    planted = planting.plant(goldset, most, types or (), rules or (), planter)
    if as_json:
        print_json(planted)
    else:
        _print(planted)
    raise typer.Exit(bool(planted.failures or planted.by_hand))


def _print(planted: "Planted") -> None:
    from pytest_auditevals.report.lines import usage_line

    new, clean = count(planted.rows, "new draft"), count(planted.clean_cases, "clean case")
    say(f"{planted.file}: {new}, from {clean}.")
    say(*(f"  {number:,} {name}" for name, number in planted.by_type.items()))
    say(*(f"Dropped: {number:,} {_DROPPED[code]}." for code, number in planted.dropped.items()))
    if planted.unquoted:
        say(
            f"Clean cases with no `quote` for a rule to work on: {planted.unquoted:,}. A --system needs none."
        )
    if planted.usage:
        say(f"{usage_line(planted.usage)}. Record: {planted.record}")
    if planted.failures:
        say(f"No proposals came for: {some(planted.failures)}")
    say_by_hand(planted.by_hand)
    if planted.rows:
        say("Next, for an expert to confirm them: pytest --audit-draft --audit-report=plants.html")
