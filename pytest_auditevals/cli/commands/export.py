"""`auditevals export`: the evaluated configuration, for a production application."""

from pathlib import Path
from typing import Annotated

import typer

from pytest_auditevals.cli.output import JsonFlag, RunArgument, as_json_text, print_json, say


def export(
    name: RunArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The JSON file to write.")],
    system: Annotated[str | None, typer.Option(help="Which system, if the run has several.")] = None,
    goldset: Annotated[
        str | None, typer.Option(help="Whose request, if it differs between goldsets.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a system's prompt, model and settings with their verdict. Exit 1 if it or the gate failed."""
    from pytest_auditevals.evidence.export import export
    from pytest_auditevals.files.writing import write_file
    from pytest_auditevals.gate.opening import open_run
    from pytest_auditevals.record.seal import check_output

    check_output(output)
    data = export(opened := open_run(name), system, goldset)
    write_file(output, as_json_text(data) + "\n")
    shut = data.gate_passed is False
    if as_json:
        print_json(data)
    else:
        run, verdict = opened.summary.run, data.verdict
        outcome = (
            f"from {run}, which FAILED its gate (the verdict on the bars alone is {verdict})"
            if shut
            else f"with the verdict {verdict} from {run}"
        )
        say("\n  ".join([f"Wrote {output}: {data.name}, {outcome}.", *data.cautions]))
    raise typer.Exit(1 if shut or data.verdict.fails else 0)
