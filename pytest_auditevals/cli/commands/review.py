"""`auditevals review import` and `auditevals review apply`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pytest_auditevals.cli.output import JsonFlag, RunArgument, print_json, print_table, say
from pytest_auditevals.errors import some
from pytest_auditevals.wording import count

if TYPE_CHECKING:
    from pytest_auditevals.reviews.apply import Fate
    from pytest_auditevals.reviews.store import Imported

app = typer.Typer()
review = typer.Typer(help="Bring experts' verdicts back from the report.", no_args_is_help=True)
app.add_typer(review, name="review")


@review.command("import")
def import_(
    run: RunArgument,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Exported: JSON, CSV or .xlsx.")],
    as_json: JsonFlag = False,
) -> None:
    """Keep exported reviews beside the goldset. No label is changed."""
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
            "stale": [one.model_dump(mode="json") for one in each.stale],
            "disagreements": [
                [one.model_dump(mode="json") for one in s] for s in each.disagreements.values()
            ],
        }
        for each in imported
    ]
    print_json({"goldsets": goldsets})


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
    from pytest_auditevals.record.run import find_run
    from pytest_auditevals.reviews.apply import plan_changes

    found: list[dict[str, Any]] = []
    for changes in plan_changes(find_run(run), settings or (), skip or ()):
        by_hand = any(each.is_workbook for each in changes.rewrites)
        found.append(
            {
                "goldset": changes.name,
                "changes": [_fate(each) for each in changes.fates],
                "stale": changes.stale,
                "cautions": changes.cautions,
                "diff": "" if by_hand else "\n".join(each.diff() for each in changes.rewrites),
                "by_hand": [step for each in changes.rewrites for step in each.steps()] if by_hand else [],
                "written": write and bool(changes.rewrites) and not by_hand,
            }
        )
        if found[-1]["written"]:
            changes.write()
        if not as_json:
            _print_changes(found[-1], run)
    if as_json:
        print_json({"goldsets": found})
    raise typer.Exit(write and any(each["by_hand"] for each in found))


def _fate(fate: Fate) -> dict[str, Any]:
    about = {key: getattr(fate.proposal, key) for key in ("id", "case_id", "change", "title", "reviewers")}
    return about | {"state": fate.state, "notes": list(fate.notes)}


def _print_changes(found: dict[str, Any], run: str) -> None:
    from pytest_auditevals.report.words import case_name

    by_state = {
        state: [c for c in found["changes"] if c["state"] == state] for state in ("ready", "held", "done")
    }
    ready, held, done = map(len, by_state.values())
    say(f"{found['goldset']}: {count(ready, 'change')} to make, {held} held back, {done} already made.")
    if found["stale"]:
        say(f"Left out: {count(found['stale'], 'stale review')}, of answers that have changed.")
    for state, heading in [("ready", "To make"), ("held", "Held back")]:
        if by_state[state]:
            say(f"\n{heading}:")
        for each in by_state[state]:
            who = ", ".join(each["reviewers"])
            say(f"  {each['id']}  {case_name(each['case_id'])}: {each['title']} ({who})")
            for note in each["notes"]:
                say(f"            {note}")
    for caution in found["cautions"]:
        say(f"\nCheck: {caution}")
    if found["by_hand"]:
        say("\nA workbook is never rewritten, since its formulas could be lost. Make these changes by hand:")
        say("\n".join(f"  {step}" for step in found["by_hand"]))
    elif found["diff"]:
        say(f"\n{found['diff']}\n")
        say(
            f"Written. Any sign-off is undone. To score the same answers again: pytest --audit-replay={run}"
            if found["written"]
            else "Nothing was written. Add --write to make these changes."
        )
