"""`auditevals review import` and `auditevals review apply`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pytest_auditevals.cli.output import JsonFlag, RunArgument, print_json, print_table, say

if TYPE_CHECKING:
    from pytest_auditevals.reviews.store import Imported

app = typer.Typer()
review = typer.Typer(help="Bring experts' verdicts back from the report.", no_args_is_help=True)
app.add_typer(review, name="review")


@review.command("import")
def import_(
    run: RunArgument,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Exported reviews, JSON or CSV.")],
    as_json: JsonFlag = False,
) -> None:
    """Keep exported reviews beside the goldset. No label is changed."""
    from pytest_auditevals.files.text import shown
    from pytest_auditevals.record.run import find_run
    from pytest_auditevals.reviews.store import import_reviews

    imported = import_reviews(find_run(run), files)
    if not as_json:
        for each in imported:
            _print_imported(each)
        return
    goldsets = [
        {
            **vars(each),
            "file": shown(each.file),
            "stale": [one.model_dump(mode="json") for one in each.stale],
            "disagreements": [
                [one.model_dump(mode="json") for one in s] for s in each.disagreements.values()
            ],
        }
        for each in imported
    ]
    print_json({"goldsets": goldsets})


def _print_imported(imported: Imported) -> None:
    from pytest_auditevals.errors import some
    from pytest_auditevals.files.text import shown
    from pytest_auditevals.report.words import count
    from pytest_auditevals.reviews.store import opinion

    say(f"{shown(imported.file)}: {count(imported.new, 'new review')}, {imported.known:,} already there.")
    if imported.new_labels:
        say(f"{count(imported.new_labels, 'new label')} for a judge: `auditevals agreement` gives its grade.")
    if stale := imported.stale:
        runs = some(sorted({each.run for each in stale if each.run}))
        say(
            f"{len(stale):,} stale, of answers that this run does not have: "
            f"{some(dict.fromkeys(each.case_id for each in stale))}. They are kept, and not applied."
            + (f" They were made on the run {runs}." if runs else "")
        )
    if imported.disagreements:
        say(f"\nReviewers disagree on {count(len(imported.disagreements), 'item')}:")
        print_table(
            ["case", "about", "reviewer", "said", "comment"],
            [
                [each.case_id, each.subject[:200] or "the answer", each.reviewer, opinion(each), each.comment]
                for said in imported.disagreements.values()
                for each in said
            ],
        )
