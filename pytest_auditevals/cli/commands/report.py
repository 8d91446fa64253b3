"""`auditevals report`."""

from pathlib import Path
from typing import Annotated

import typer

from pytest_auditevals.cli.output import JsonFlag, RunArgument, print_json, say

app = typer.Typer()
_UNFINISHED = "the run was killed, or has not ended yet"


@app.command()
def report(
    run: RunArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The HTML file to write.")],
    blind: Annotated[bool, typer.Option("--blind", help="Leave out the answer key and the scores.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a run's HTML report, with the reviews imported so far. The run need not have finished."""
    from pytest_auditevals.evidence.opening import check_output, open_run
    from pytest_auditevals.files.text import shown
    from pytest_auditevals.files.writing import write_file
    from pytest_auditevals.gate.summary import summarize
    from pytest_auditevals.gate.trials import score_run
    from pytest_auditevals.record.run import SEAL, find_run
    from pytest_auditevals.report.html import render_report

    found = find_run(run)
    check_output(output)
    if (found.folder / SEAL).is_file():
        found, summary, results = open_run(found.folder)
    else:
        results = score_run(found)
        summary = summarize(found, results)
        # Even with every answer on record, what is checked at a run's end never was.
        summary["verdict"] = "incomplete"
        summary["reasons"].insert(0, _UNFINISHED)
        summary["gate"] = summary["gate"] and {"passed": False, "reasons": [_UNFINISHED]}
    write_file(output, render_report(found, summary, results, blind=blind))
    if as_json:
        print_json(
            {"run": summary["run"], "file": str(output), "blind": blind, "verdict": summary["verdict"]}
        )
    else:
        say(
            f"Wrote {shown(output)}: the {'blind ' * blind}report of {summary['run']} ({summary['verdict']})."
        )
