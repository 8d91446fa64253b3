"""`auditevals review import` and `auditevals review apply`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pytest_auditevals.cli.output import JsonFlag, RunArgument, print_json, print_table, say, say_by_hand
from pytest_auditevals.errors import some
from pytest_auditevals.grouping import grouped
from pytest_auditevals.wording import count

if TYPE_CHECKING:
    from pytest_auditevals.reviews.apply import Applied
    from pytest_auditevals.reviews.importing import Imported

review = typer.Typer(help="Bring experts' verdicts back from the report.", no_args_is_help=True)


@review.command("import")
def import_(
    run: RunArgument,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Exported: JSON, CSV or .xlsx.")],
    as_json: JsonFlag = False,
) -> None:
    """Keep exported reviews beside the goldset. No label is changed."""
    from pytest_auditevals.record.history import find_run
    from pytest_auditevals.reviews.importing import import_reviews

    imported = import_reviews(find_run(run), files)
    if as_json:
        print_json({"goldsets": imported})
    else:
        for each in imported:
            _print_imported(each)


def _print_imported(imported: Imported) -> None:
    from pytest_auditevals.reviews.store import opinion

    say(f"{some(imported.files)}: {count(imported.new, 'new review')}, {imported.known:,} already there.")
    if imported.new_labels:
        say(f"{count(imported.new_labels, 'new label')} for a judge: `auditevals agreement` gives its grade.")
    if stale := imported.stale:
        runs = some(sorted({each.run for each in stale if each.run}))
        say(
            f"{len(stale):,} stale, of answers that this run does not have: "
            f"{some(dict.fromkeys(each.case_id for each in stale))}. They are kept, and not applied."
            + (f" They were made on the run {runs}." if runs else "")
        )
    disputed = [each for said in imported.disagreements for each in said]
    for heading, reviews in [
        (f"Reviewers disagree on {count(len(imported.disagreements), 'item')}:", disputed),
        ("Comments:", [each for each in imported.comments if each not in disputed]),
    ]:
        if reviews:
            say(f"\n{heading}")
            print_table(
                ["case", "about", "reviewer", "said", "comment"],
                [
                    [r.case_id, r.subject[:200] or "the answer", r.reviewer, opinion(r), r.comment]
                    for r in reviews
                ],
            )


@review.command()
def apply(
    run: RunArgument,
    write: Annotated[bool, typer.Option("--write", help="Change the goldset's files.")] = False,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="ID.COLUMN=VALUE", help="A cell of a finding, such as its keywords."),
    ] = None,
    skip: Annotated[list[str] | None, typer.Option(metavar="ID", help="Leave this change out.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the label changes and new findings that the imported reviews propose, as a diff."""
    from pytest_auditevals.record.history import find_run
    from pytest_auditevals.reviews.apply import apply_reviews

    applied = []
    for each in apply_reviews(find_run(run), settings or (), skip or (), write):
        applied.append(each)
        if not as_json:  # At once, since the next goldset may fail to be written.
            _print_applied(each, run)
    if as_json:
        print_json({"goldsets": applied})
    raise typer.Exit(write and any(each.by_hand for each in applied))


def _print_applied(applied: Applied, run: str) -> None:
    from pytest_auditevals.report.words import case_name

    by_state = grouped(applied.changes, lambda fate: fate.state)
    ready, held, done = by_state["ready"], by_state["held"], by_state["done"]
    say(
        f"{applied.goldset}: {count(len(ready), 'change')} to make, {len(held)} held back, "
        f"{len(done)} already made."
    )
    if applied.stale:
        say(f"Left out: {count(applied.stale, 'stale review')}, of answers that have changed.")
    for fates, heading in [(ready, "To make"), (held, "Held back")]:
        if fates:
            say(f"\n{heading}:")
        for fate in fates:
            say(f"  {fate.id}  {case_name(fate.case_id)}: {fate.title} ({', '.join(fate.reviewers)})")
            say(*(f"            {note}" for note in fate.notes))
    say_by_hand(applied.by_hand)
    say(*[f"\n{applied.diff}\n"] * bool(applied.diff))
    # After the diff, which can be long.
    say(*(f"Check: {caution}" for caution in applied.cautions))
    if held and applied.diff:
        say(f"Check: {count(len(held), 'change')} held back, as listed above.")
    if applied.diff:
        # A run of drafts has no verdict to replay, and the new cases have more repeats to make.
        option = "reuse" if ready[0].change == "label" else "replay"
        say(
            f"Written. Any sign-off is undone. To score the same answers again: pytest --audit-{option}={run}"
            if applied.written
            else "Nothing was written. Add --write to make these changes."
        )
