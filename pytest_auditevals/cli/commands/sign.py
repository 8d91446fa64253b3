"""`auditevals sign`."""

from typing import Annotated

import typer

from pytest_auditevals.cli.output import GoldsetArgument, JsonFlag, print_json, print_table, say
from pytest_auditevals.errors import InputError
from pytest_auditevals.wording import count


def sign(
    goldset: GoldsetArgument,
    by: Annotated[str, typer.Option(metavar="NAME", help="The person who checked the labels.")],
    note: Annotated[str, typer.Option(metavar="TEXT", help="Their role, or what they checked.")] = "",
    overrule: Annotated[
        bool, typer.Option("--overrule", help="The labels stand, though an expert asked for changes.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Record who signed off a goldset's content. It is a record, not a legal e-signature."""
    from pytest_auditevals.files.text import shown
    from pytest_auditevals.goldset.columns import SIGNATURES
    from pytest_auditevals.goldset.load import load_goldset
    from pytest_auditevals.reviews import signatures
    from pytest_auditevals.reviews.apply import open_objections
    from pytest_auditevals.schema.reasons import Why

    if (objections := open_objections(goldset)) and not overrule:
        raise InputError(f"{Why.OBJECTIONS(cases=sorted(set(objections.values())))}.")
    signature, new = signatures.sign(goldset, by, note, tuple(objections))
    if as_json:
        print_json(signature.model_dump() | {"new": new})
        return
    say(f"{'Signed' if new else 'Already signed'} off by {signature.by} at {signature.at}.")
    print_table(
        ["rows", "cases", "content hash"],
        [[name, signature.cases[name], hash] for name, hash in signature.hashes.items()],
    )
    if "test" not in signature.hashes:
        say("It covers no test split: there is none, or its labels are not here.")
    if drafts := load_goldset(goldset).drafts:
        say(f"It leaves out {count(drafts, 'draft')}, which no run will test until an expert labels them.")
    say(f"Commit {shown(goldset / SIGNATURES)}. Any edit to the content makes it unsigned again.")
