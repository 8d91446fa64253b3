"""`auditevals compare`: two systems paired by case, or many ranked."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pytest_auditevals.cli.output import (
    JsonFlag,
    MarkdownOption,
    OnlyGoldset,
    print_json,
    print_table,
    say,
    say_list,
)
from pytest_auditevals.errors import InputError, some

if TYPE_CHECKING:
    from pytest_auditevals.schema.comparison import Compared, Comparison


_LISTED, _SHOWN = 12, 4


def compare(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="RUN...", help="One with several systems, two (the baseline first), or more."),
    ] = None,
    last: Annotated[int | None, typer.Option(metavar="N", min=1, help="Or the last N runs.")] = None,
    metric: Annotated[
        str | None,
        typer.Option(help="The metric to lead with. Default: `primary` in bars.yaml, or pass_rate."),
    ] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="TAG=VALUE", help="Only this slice. May be repeated.")
    ] = None,
    baseline: Annotated[str | None, typer.Option(help="The system to hold every other against.")] = None,
    system: Annotated[str | None, typer.Option(help="Hold only this system against the baseline.")] = None,
    goldset: OnlyGoldset = None,
    max_drop: Annotated[
        float | None, typer.Option(help="Exit 1 if the metric got worse by more than this, such as 0.02.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write an HTML view here.")
    ] = None,
    markdown: MarkdownOption = None,
    verbose: Annotated[
        bool, typer.Option("-v", "--verbose", help="Print every pair and flipped case.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Is the second better than the first? Three or more systems or runs are ranked."""
    if max_drop is not None and not 0 <= max_drop < 1:
        raise InputError(f"--max-drop is {max_drop:g}, but must be from 0 to below 1. Two points is 0.02.")
    if bool(names) == bool(last):
        raise InputError("name the runs, as in `auditevals compare previous latest`, or else give --last N.")
    wanted = _filter(where or [])
    from pytest_auditevals.evidence.compare import compare
    from pytest_auditevals.files.writing import write_file, write_output
    from pytest_auditevals.gate.opening import open_run
    from pytest_auditevals.record.history import last_runs
    from pytest_auditevals.record.seal import check_output

    for path in filter(None, (output, markdown)):
        check_output(path)
    found = compare(
        [open_run(name) for name in (last_runs(last) if last else names or ())],
        metric=metric,
        where=wanted,
        baseline=baseline,
        system=system,
        goldset=goldset,
        max_drop=max_drop,
    )
    if output:
        from pytest_auditevals.report.html import render_comparison

        write_file(output, render_comparison(found))
    if markdown:
        from pytest_auditevals.report.markdown import comparison_markdown

        write_output(markdown, comparison_markdown(found))
    if as_json:
        print_json(found)
    else:
        _print(found, verbose)
    raise typer.Exit(1 if found.gate and not found.gate.passed else 0)


def _filter(typed: list[str]) -> dict[str, list[str]]:
    wanted: dict[str, list[str]] = {}
    for each in typed:
        tag, _, value = each.partition("=")
        if not (tag and value):
            raise InputError(f"--where {each!r} is not TAG=VALUE. Write it like severity=critical.")
        wanted.setdefault(tag, []).append(value)
    return wanted


def _print(found: "Compared", verbose: bool) -> None:
    from pytest_auditevals.goldset.filters import describe
    from pytest_auditevals.report import comparing

    among = f", where {describe(found.where)}" if found.where else ""
    rankings = comparing.rankings(found)
    for goldset, rows in rankings.items():
        say(f"{goldset}, ranked by {rows[0].metric}{among}")
        header, *cells = comparing.ranking_rows(rows)
        print_table(header, cells)
        suspects = [comparing.suspicion(each) for each in found.suspect_labels if each.goldset == goldset]
        title = f"Suspect labels: {len(suspects)}. The key is wrong there, or the case hard."
        say_list(title, suspects[: None if verbose else _SHOWN])
        _say_how_many_more(len(suspects), verbose)
        say("")
    say(*found.notes)
    for each in found.comparisons:
        if each.goldset in rankings and not verbose:
            say(f"{each.title}. {each.conclusion}")
        else:
            say(f"{each.title}{among}\n{each.conclusion}")
            _print_pair(each, verbose)
    if rankings:
        say("To see two in full, name just their runs, or give --baseline NAME --system NAME.")
    if found.not_compared:
        say(f"Not compared: {some(found.not_compared, _LISTED)}")
    if gate := found.gate:
        say(f"Regression gate (--max-drop {gate.max_drop:g}): {'passed' if gate.passed else 'FAILED'}")
        say(*(f"  {reason}" for reason in gate.reasons))


def _print_pair(comparison: "Comparison", verbose: bool) -> None:
    from pytest_auditevals.report import changes, comparing

    same = comparison.on_these_cases
    say("\n  ".join([changes.on_these_cases(same), *changes.falls(same), *changes.limits(same)]))
    say(*comparison.notes, "", comparing.flips_in_all(comparison))
    for name, listed in comparing.changed_cases(comparison).items():
        say(f"  {name}: {some(listed, len(listed) if verbose else _LISTED)}")
    say("")
    header, *rows = comparing.difference_rows(comparison)
    print_table(header, rows)
    say("Differences are in points. A metric that is not marked primary is exploratory.")
    say(*comparing.caveats(comparison))
    _print_answers(comparison, verbose)
    settings = comparing.changed_settings(comparison)
    say("\n  ".join(["Settings that differ:", *settings]) if settings else "No setting differs.")
    say_list("The prompt's changes:", comparison.prompt_diff)
    say("")


def _print_answers(comparison: "Comparison", verbose: bool) -> None:
    from pytest_auditevals.report.comparing import side_names
    from pytest_auditevals.scoring.showing import shortened

    shown = [*zip(comparison.flips, comparison.flipped_answers, strict=True)][: None if verbose else _SHOWN]
    for flip, both in shown:
        sides = both.first, both.second
        cells = ["\n".join([*(s.lines if verbose else shortened(s.lines, 8)), *s.messages]) for s in sides]
        say(f"\n{flip.case_id}, {flip.change}")
        names = zip(side_names(comparison), sides, strict=True)
        print_table([f"{name}, repeat {s.repeat}: {s.outcome}" for name, s in names], [cells], widest=64)
    _say_how_many_more(len(comparison.flips), verbose)
    say("")


def _say_how_many_more(total: int, verbose: bool) -> None:
    if total > _SHOWN and not verbose:
        say(f"  and {total - _SHOWN} more: use -v, or -o FILE")
