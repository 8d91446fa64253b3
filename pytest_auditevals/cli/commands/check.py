"""`auditevals check`: explain a goldset, and fail if its splits leak or its bars cannot work."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pytest_auditevals.cli.output import (
    JsonFlag,
    SystemsOption,
    print_json,
    print_table,
    say,
    say_list,
    systems_near,
)
from pytest_auditevals.errors import InputError, some
from pytest_auditevals.wording import count, percent

if TYPE_CHECKING:
    from pytest_auditevals.preflight.check import GoldsetCheck


def check(
    folder: Annotated[
        Path | None, typer.Argument(metavar="GOLDSET", help="The folder that holds manifest.yaml.")
    ] = None,
    text: Annotated[
        Path | None,
        typer.Option(metavar="DOCUMENT", help="Print the text that a system is shown of this file."),
    ] = None,
    system: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Estimate a run of this system, or PROVIDER/MODEL. May be repeated."
        ),
    ] = None,
    systems: SystemsOption = None,
    repeats: Annotated[int | None, typer.Option(min=1, help="By default `repeats` in the bars.")] = None,
    bars: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use these in place of bars.yaml.")
    ] = None,
    split: Annotated[
        Literal["dev", "selection", "calibration", "test"] | None,
        typer.Option(help="Size and price this split (default: every row but those of test)."),
    ] = None,
    call: Annotated[
        bool, typer.Option("--call", help="Make one real call to each --system, on the longest case.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Explain a goldset: what it holds, what its size can show, what no bar covers, and what a run costs."""
    if text:
        _print_text(text, folder, as_json)
        return
    if folder is None:
        raise InputError("name a goldset's folder, or a document with --text.")
    from pytest_auditevals.preflight.check import check_goldset

    known = systems_near(folder, systems)
    found = check_goldset(
        folder, split=split, bars_path=bars, repeats=repeats, systems=known, names=system or [], call=call
    )
    if as_json:
        print_json(found)
    else:
        _print_counts(found)
        say_list("\nColumns read as tags, which no model is shown", found.tags)
        if found.cases:
            _print_size(found)
        waiting = [f"{count(found.drafts, 'draft')}: pytest --audit-draft"] if found.drafts else []
        say_list("\nWhat to label next", waiting + [each.words for each in found.to_label])
        say_list("\nWhat no bar covers", found.uncovered)
        stopped = [f"{each.name}: {some(each.stopped_by, 3) or 'NO BAR'}" for each in found.decoys]
        say_list("\nDecoys, which do no work, and the bars that stop them", stopped)
        say_list("\nWorth a look", found.notes)
        say_list("\nA run, estimated", [f"{each.system}: {each.words}" for each in found.estimates])
        say_list("\nOne real call", [line for each in found.calls for line in each.lines()])
        say_list("\nProblems", found.problems)
        say(f"\n{_conclusion(found)}")
    raise typer.Exit(1 if found.problems else 0)


def _print_text(document: Path, goldset: Path | None, as_json: bool) -> None:
    from pytest_auditevals.preflight.documents import document_text

    reading = document_text(document, goldset)
    if as_json:
        print_json({"text": reading.text, "page_starts": reading.page_starts})
    elif sys.stdout.isatty():
        say(reading.text)
    else:  # Exactly, whatever the locale, for a file or a pipe.
        sys.stdout.buffer.write(reading.text.removesuffix("\n").encode() + b"\n")


def _conclusion(found: "GoldsetCheck") -> str:
    if found.problems:
        return "The check failed."
    if found.notes:
        return f'The check passed, with {count(len(found.notes), "warning")} under "Worth a look".'
    return "No problems."


def _print_counts(found: "GoldsetCheck") -> None:
    corpus = "no corpus" if found.passages is None else count(found.passages, "passage")
    parts = [count(found.cases, "case"), count(found.documents, "document"), corpus]
    parts += [count(found.drafts, "draft")] if found.drafts else []
    standing = f"signed off by {found.signed_by}" if found.signed_by else found.provenance
    say(f"{found.goldset} ({standing}): {', '.join(parts)}")
    if not found.cases:
        return
    say("")
    print_table(
        ["Split", "Cases", "Groups", "Findings", "Expected statuses"],
        [
            [each.split, each.cases, each.groups]
            + (
                ["", "labels kept apart"]
                if each.withheld
                else [each.findings, ", ".join(f"{n} {status}" for status, n in each.statuses.items())]
            )
            for each in found.splits
        ],
    )
    if found.failure_types:
        splits = [each.split for each in found.splits if not each.withheld]
        splits = splits if len(splits) > 1 else []
        say("")
        print_table(
            ["Failure type", "Cost", "Findings", "Groups", *splits],
            [
                [each.failure_type, f"{each.cost:g}", each.findings, each.groups]
                + [each.by_split.get(split, 0) for split in splits]
                for each in found.failure_types
            ],
        )


def _print_size(found: "GoldsetCheck") -> None:
    from pytest_auditevals.scoring.metrics import METRICS

    size, rows = found.size, f" of the {found.split} split" if found.split else ""
    sure = f"{size.confidence:.0%} sure"
    say(f"\nThe most that a perfect run{rows} could show on average over such documents, {sure}")
    print_table(
        ["Measurement", "Labels", "Groups", "At best"],
        [
            [
                f"  {each.where['failure_type']}" if each.where else METRICS[each.metric].label,
                each.observations,
                each.groups,
                f"at least {percent(each.at_least)}"
                if each.at_least is not None
                else f"at most {percent(each.at_most)}",
            ]
            for each in size.perfect_run
        ],
    )
    needs = ", ".join(f"{need.groups} for {need.at_least:.0%}" for need in size.groups_needed)
    say(f"More repeats do not raise these. More groups do: with no miss, it takes {needs}.")
    say(
        f"With {count(size.repeats, 'repeat')}, a case that fails {size.miss_rate_seen:.0%} of the "
        f"time or more shows it, {sure}. A rarer flake can hide."
    )
