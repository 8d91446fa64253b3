"""`auditevals init`: a small working project, with its CI workflow."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from pytest_auditevals.cli.output import JsonFlag, print_json, say

app = typer.Typer()

_EXAMPLE = """\
  pytest cases/ --audit-gate --audit-report=report.html
  auditevals check {goldset}
Then put your own documents and rows in {goldset}, and your system in cases/systems.yaml."""
_OWN = """\
  Label each row of {goldset}/eval_verification.csv. Nothing runs until every row has a label.
    question          what the reviewer is asked; copy the row, with a new case_id, to ask another
    expected_status   verified, issues found or incomplete
    planted_issue     for `issues found`: what is wrong, with its failure_type and severity
    keywords          words that a right answer must use: ; between words, | between alternatives.
                      They match whole: `chain` does not match "chained", so write chain|chained
  Or put your own table in its place, and name its headers under `columns:` in {goldset}/manifest.yaml.
  auditevals check {goldset}
  pytest cases/ --audit-report=report.html   (the baseline passes everything, so your bars should fail it)
Then put your system in cases/systems.yaml, and name it in cases/test_review.py."""


@app.command("init")
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The project's folder. It may exist.")],
    documents: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", exists=True, file_okay=False, help="Make a row to label for each document here."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a project: a small example, or rows to label for your documents. Nothing is overwritten."""
    from pytest_auditevals.cli.starter import create_project

    starter = create_project(folder, documents)
    files = sorted(starter.files)
    if as_json:
        print_json(
            {"folder": str(folder), "goldset": starter.goldset, "files": files, "notes": starter.notes}
        )
        return
    say("\n  ".join([f"Wrote, in {folder}:", *files]))
    for note in starter.notes:
        say(note)
    say("\nNext:" if folder.resolve() == Path.cwd() else f"\nNext:\n  cd {shlex.quote(str(folder))}")
    say((_OWN if documents else _EXAMPLE).format(goldset=starter.goldset))
