"""`auditevals autonomy`."""

from typing import Annotated

import typer

from pytest_auditevals.cli.output import GoldsetArgument, JsonFlag, print_json, print_table, say, say_list
from pytest_auditevals.errors import InputError
from pytest_auditevals.grouping import grouped
from pytest_auditevals.wording import as_given, count, percent


def autonomy(
    goldset: GoldsetArgument,
    system: Annotated[str | None, typer.Option(metavar="NAME", help="Default: each that was run.")] = None,
    releases: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many of the last test runs must hold.")
    ] = 3,
    max_miss_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="In place of the bars on recall, such as 0.05.")
    ] = None,
    confidence: Annotated[float, typer.Option(metavar="LEVEL", help="Of the one-sided upper bound.")] = 0.95,
    as_json: JsonFlag = False,
) -> None:
    """Whether each failure type may go without a human check, and if not, what is lacking."""
    from pytest_auditevals.reviews import autonomy as evidence

    if max_miss_rate is not None and not 0 < max_miss_rate < 1:
        raise InputError(
            f"--max-miss-rate is {max_miss_rate:g}. Give a rate above 0 and under 1, as in 0.05."
        )
    if not 0.5 <= confidence < 1:
        raise InputError(f"--confidence is {confidence:g}. Give a level from 0.5 to under 1, as in 0.95.")
    found = evidence.autonomy(goldset, evidence.Policy(releases, confidence, max_miss_rate), system)
    if as_json:
        print_json(found)
        raise typer.Exit(not found.autonomous)
    say(
        f"{found.goldset}: {count(found.releases_logged, 'release')} on the test split. The miss "
        f"rate's {as_given(confidence)} upper bound must be within the bar in the last {releases}."
    )
    rows = []
    for step in found.steps:
        bar = next((each.bar for each in step.releases[::-1] if each.bar), None)
        bounds = ", ".join(percent(each.upper_bound, bar) for each in step.releases)
        verdict = "yes" if step.autonomous else "NO"
        rows.append(
            [step.system or "-", step.failure_type, verdict, percent(bar) if bar else "-", bounds or "-"]
        )
    print_table(["system", "failure type", "without a human", "bar", "upper bounds, oldest first"], rows)
    for (name, reasons), steps in grouped(found.steps, lambda step: (step.system, (*step.lacking,))).items():
        types = ", ".join(step.failure_type for step in steps)
        say_list(f"\nLacking for {name + ' / ' if name else ''}{types}:", (f"- {each}" for each in reasons))
    raise typer.Exit(not found.autonomous)
