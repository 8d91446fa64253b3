"""`auditevals review import` and `auditevals review apply`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pytest_auditevals.cli.output import JsonFlag, RunArgument, print_json, print_table, say, say_by_hand
from pytest_auditevals.errors import some
from pytest_auditevals.wording import count

if TYPE_CHECKING:
    from pytest_auditevals.reviews.apply import Changes
    from pytest_auditevals.reviews.importing import Imported
    from pytest_auditevals.reviews.labelling import Labelling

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
    from pytest_auditevals.reviews.apply import plan_changes

    planned = plan_changes(find_run(run), settings or (), skip or ())
    for changes in planned:
        if write and changes.diff:
            changes.write()
        if not as_json:
            _print_changes(changes, run, write)
    if as_json:
        print_json({"goldsets": [_as_json(changes, write) for changes in planned]})
    raise typer.Exit(write and any(changes.by_hand for changes in planned))


def _as_json(changes: Changes | Labelling, write: bool) -> object:
    about = ("id", "case_id", "change", "title", "reviewers")
    fates = [
        {key: getattr(fate.proposal, key) for key in about} | {"state": fate.state, "notes": fate.notes}
        for fate in changes.fates
    ]
    rest = {key: getattr(changes, key) for key in ("stale", "cautions", "diff", "by_hand")}
    return {"goldset": changes.name, "changes": fates, **rest, "written": write and bool(changes.diff)}


def _print_changes(changes: Changes | Labelling, run: str, written: bool) -> None:
    from pytest_auditevals.report.words import case_name
    from pytest_auditevals.reviews.labelling import Labelling

    ready, held, done = (
        [f for f in changes.fates if f.state == state] for state in ("ready", "held", "done")
    )
    say(
        f"{changes.name}: {count(len(ready), 'change')} to make, {len(held)} held back, "
        f"{len(done)} already made."
    )
    if changes.stale:
        say(f"Left out: {count(changes.stale, 'stale review')}, of answers that have changed.")
    for fates, heading in [(ready, "To make"), (held, "Held back")]:
        if fates:
            say(f"\n{heading}:")
        for fate in fates:
            asked = fate.proposal
            say(f"  {asked.id}  {case_name(asked.case_id)}: {asked.title} ({', '.join(asked.reviewers)})")
            for note in fate.notes:
                say(f"            {note}")
    for caution in changes.cautions:
        say(f"\nCheck: {caution}")
    if changes.by_hand:
        say_by_hand(changes.by_hand)
    elif changes.diff:
        say(f"\n{changes.diff}\n")
        # A run of drafts has no verdict to replay, and the new cases have more repeats to make.
        option = "reuse" if isinstance(changes, Labelling) else "replay"
        say(
            f"Written. Any sign-off is undone. To score the same answers again: pytest --audit-{option}={run}"
            if written
            else "Nothing was written. Add --write to make these changes."
        )
