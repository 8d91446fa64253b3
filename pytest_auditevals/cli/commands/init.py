"""`auditevals init`: a small working project, with its CI workflow."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from pytest_auditevals.cli.output import JsonFlag, QuestionsOption, print_json, say, say_list
from pytest_auditevals.errors import InputError

_EXAMPLE = """\
  pytest cases/ --audit-gate --audit-report=report.html
  auditevals check {goldset}
Then put your own documents and rows in {goldset}, and your system in cases/systems.yaml."""
_OWN = """\
  Put your system in cases/systems.yaml, and name it in cases/test_review.py.
  pytest cases/ --audit-draft --audit-report=drafts.html   (an expert confirms or corrects its answers there)
  auditevals review import latest THEIR-FILE.json
  auditevals review apply latest --write
  auditevals check {goldset}
  pytest cases/ --audit-report=report.html
Or label rows of {goldset}/eval_verification.csv yourself, and clear their `draft` cells.
Or put your own table in its place, and name its headers under `columns:` in {goldset}/manifest.yaml."""


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The project's folder. It may exist.")],
    documents: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", exists=True, file_okay=False, help="Make a draft row for each document here."
        ),
    ] = None,
    questions: QuestionsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a project: a small example, or draft rows for your documents. Nothing is overwritten."""
    from pytest_auditevals.cli.starter import create_project

    if questions and not documents:
        raise InputError("--questions are asked of your own documents. Name their folder with --documents.")
    starter = create_project(folder, documents, questions)
    files = sorted(starter.files)
    if as_json:
        print_json(
            {"folder": str(folder), "goldset": starter.goldset, "files": files, "notes": starter.notes}
        )
        return
    say_list(f"Wrote, in {folder}:", files)
    say(*starter.notes)
    say("\nNext:" if folder.resolve() == Path.cwd() else f"\nNext:\n  cd {shlex.quote(str(folder))}")
    say((_OWN if documents else _EXAMPLE).format(goldset=starter.goldset))
