"""`auditevals report`."""

from pathlib import Path
from typing import Annotated

import typer

from pytest_auditevals.cli.output import JsonFlag, RunArgument, print_json, say
from pytest_auditevals.errors import InputError


def report(
    run: RunArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The HTML file to write.")],
    blind: Annotated[bool, typer.Option("--blind", help="Leave out the answer key and the scores.")] = False,
    queue: Annotated[bool, typer.Option("--queue", help="Hold only the cases in the review queue.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a run's HTML report, with the reviews imported so far. The run need not have finished."""
    from pytest_auditevals.files.text import shown
    from pytest_auditevals.files.writing import write_file
    from pytest_auditevals.gate.opening import open_as_it_stands
    from pytest_auditevals.record.seal import check_output
    from pytest_auditevals.report.html import render_report

    if blind and queue:
        raise InputError(
            "--queue chooses cases by the answer key, which --blind must not show. Give one of them."
        )
    check_output(output)
    opened = open_as_it_stands(run)
    write_file(output, render_report(opened, blind=blind, queue=queue))
    id, verdict = opened.summary.run, opened.summary.verdict
    if as_json:
        print_json({"run": id, "file": str(output), "blind": blind, "verdict": verdict})
    else:
        say(f"Wrote {shown(output)}: the {'blind ' * blind}report of {id} ({verdict}).")
