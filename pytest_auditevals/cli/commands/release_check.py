"""`auditevals release-check`: no eval figure is published without a run behind it."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from pytest_auditevals.cli.output import JsonFlag, print_json, say
from pytest_auditevals.errors import InputError

_RETRACTIONS = Path("retractions.yaml")


def release_check(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Markdown files.")],
    runs: Annotated[
        list[str] | None,
        typer.Option(
            "--run", metavar="NAME=RUN", help="The run that <!-- run: NAME --> means. May be repeated."
        ),
    ] = None,
    retractions: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Retracted figures and runs. Default: retractions.yaml, if it exists."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Fail if a figure is not backed by a named and verified run, is superseded, or is retracted."""
    named = {name: run for name, _, run in (each.partition("=") for each in runs or ())}
    if not all(named.values()):
        raise InputError("--run takes NAME=RUN, as in example=runs/example.")
    from pytest_auditevals.evidence.release import ReleaseCheck
    from pytest_auditevals.report.terminal import summary_lines
    from pytest_auditevals.schema.summary import Summary

    def printed(summary: Summary) -> list[str]:
        return [text for verbose in (False, True) for text, _ in summary_lines(summary, verbose)]

    checker = ReleaseCheck(named, retractions or (_RETRACTIONS if _RETRACTIONS.exists() else None), printed)
    figures = [figure for file in files for figure in checker.check(file)]
    counts = Counter[str](figure.status for figure in figures)
    totals = {status: counts[status] for status in ("backed", "unchecked", "failed")}
    if as_json:
        print_json({"passed": not counts["failed"], **totals, "figures": figures})
    else:
        for figure in (each for each in figures if each.problem):
            say(f"{figure.file}:{figure.line}: {figure.figure}: {figure.problem}")
        say("Figures: {backed} backed, {unchecked} marked as unchecked, {failed} failed.".format_map(totals))
    raise typer.Exit(1 if counts["failed"] else 0)
