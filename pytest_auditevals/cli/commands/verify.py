"""`auditevals verify`: a run's hashes and figures, computed again."""

from pathlib import Path
from typing import Annotated

import typer

from pytest_auditevals.cli.output import JsonFlag, RunArgument, print_json, say


def verify(
    name: RunArgument,
    seal: Annotated[
        str | None, typer.Option(metavar="SHA256", help="The hash that seal.json must have, kept elsewhere.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check that no file of a run was changed, and that every figure follows from its record."""
    from pytest_auditevals.evidence.verify import verify
    from pytest_auditevals.files.text import shown
    from pytest_auditevals.record.history import find_run
    from pytest_auditevals.record.run import SEAL, Run
    from pytest_auditevals.record.seal import seal_hash

    # A folder that has lost its run.json is a run that fails, not a name that is unknown.
    run = Run(Path(name).absolute()) if Path(name, SEAL).is_file() else find_run(name)
    found = verify(run)
    digest = seal_hash(run)
    if seal is not None and seal.strip().lower() != digest:
        found.problems.append(f"{SEAL} has the hash {digest}, not the one given")
    summary = found.opened.summary if found.opened and not found.problems else None
    if as_json:
        figures = {"figures": found.figures, "replies": found.replies, "seal": digest}
        about = {key: getattr(summary, key, None) for key in ("run", "verdict")}
        print_json({"verified": not found.problems, "problems": found.problems, **about, **figures})
    elif summary is None:
        say("\n  ".join([f"NOT VERIFIED: {shown(run.folder)}", *found.problems]))
    else:
        say(
            f"Verified {summary.run}, whose verdict is {summary.verdict}: every file is as it was "
            f"sealed, and {found.figures:,} figures and {found.replies:,} replies follow from the record.\n"
            f"Seal: {digest}"
        )
    raise typer.Exit(1 if found.problems else 0)
