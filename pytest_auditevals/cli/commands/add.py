"""`auditevals add`: draft rows for new documents."""

from pathlib import Path
from typing import Annotated

import typer

from pytest_auditevals.cli.output import (
    GoldsetArgument,
    JsonFlag,
    QuestionsOption,
    print_json,
    say,
    say_by_hand,
)
from pytest_auditevals.wording import count


def add(
    goldset: GoldsetArgument,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Documents, or folders of them.")],
    questions: QuestionsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Add a draft row for each new document and question, for `pytest --audit-draft` to have labelled."""
    from pytest_auditevals.growing.adding import add_drafts

    added = add_drafts(goldset, paths, questions)
    if as_json:
        print_json(added)
    else:
        asked = f" x {count(added.questions, 'question')}" if added.questions else ""
        size = count(added.documents, "document") + asked
        known = f" {added.known:,} had a row already." if added.known else ""
        say(f"{added.goldset}: {count(added.rows, 'new draft')}, for {size}.{known}")
        if added.copied:
            say(f"Copied {count(len(added.copied), 'file')} into the goldset's documents.")
        say(*added.notes)
        say_by_hand(added.by_hand)
        if added.rows:
            say("Next: pytest --audit-draft --audit-system=NAME --audit-report=drafts.html")
    raise typer.Exit(bool(added.by_hand))
