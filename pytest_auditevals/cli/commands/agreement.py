"""`auditevals agreement`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pytest_auditevals.cli.output import JsonFlag, print_json, print_table, say
from pytest_auditevals.errors import InputError
from pytest_auditevals.wording import count, percent, result_title

if TYPE_CHECKING:
    from pytest_auditevals.reviews.agreement import ConcordByType, JudgeConcord
    from pytest_auditevals.stats.agreement import Estimate

_LISTED = 20  # disagreements


def _column(help: str) -> Any:
    return typer.Option(metavar="COLUMN", help=help)


def agreement(
    source: Annotated[
        str,
        typer.Argument(metavar="FILE|RUN", help="A table of labels, or a run whose reviews are imported."),
    ],
    human: Annotated[str | None, _column("People's labels, taken as the truth.")] = None,
    judge: Annotated[str | None, _column("The judge's labels.")] = None,
    positive: Annotated[str | None, typer.Option(metavar="LABEL", help="The positive class.")] = None,
    per: Annotated[str | None, _column("Figures for each value. Default: failure_type, if there.")] = None,
    chance: Annotated[str | None, _column("Each row's chance of being sampled for review.")] = None,
    group: Annotated[str | None, _column("What makes rows alike, such as the document.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Hold a run's recall, or a judge, against people. Exit 1: a bar may not yet rest on the run's judge."""
    from pytest_auditevals.gate.opening import OpenedRun
    from pytest_auditevals.record.history import find_run
    from pytest_auditevals.reviews.agreement import run_agreement, table_agreement

    if human and judge:
        found = table_agreement(
            Path(source), human, judge, positive=positive, per=per, chance=chance, group=group
        )
        (print_json if as_json else _print_figures)(found)
        return
    if Path(source).is_file() or any((human, judge, positive, per, chance, group)):
        raise InputError("a table needs both --human COLUMN and --judge COLUMN, and a run takes no column.")
    if (run := find_run(source)).header.in_rounds:
        OpenedRun.of(run).refuse_if_stopped("measuring agreement")
    measured = run_agreement(run)
    if as_json:
        print_json(measured)
    else:
        for recall in measured.results:
            say(f"{result_title(recall.goldset, recall.system)}: recall {percent(recall.scored)}. {recall}")
        for each in measured.judges:
            _print_judge(each)
    raise typer.Exit(not measured.validated)


def _print_judge(found: "JudgeConcord") -> None:
    say(f"{found.goldset}: the judge {found.judge} ({found.fingerprint})")
    if found.rows:
        _print_figures(found)
    else:
        say("No labels yet. Fill in the report's labelling view, then use `auditevals review import`.")
    say("")
    for grade in found.grades:
        bound, required = percent(grade.bound, grade.required), percent(grade.required)
        name, caught = grade.failure_type, grade.catches_misses
        if grade.validated:
            say(f"{name}: validated. It catches at least {bound} of true misses, and {required} is required.")
        else:
            say(f"{name}: NOT validated: {grade.lacking}.")
            if grade.labels and (caught is None or caught > grade.required):
                groups = count(grade.groups_with_a_miss, "finding")
                say(f"  Label true misses of more findings ({groups} so far): a weak system's run has them.")


def _print_figures(found: "ConcordByType") -> None:
    from pytest_auditevals.report.words import span

    def rate(estimate: "Estimate | None") -> str:
        if estimate is None or estimate.value is None:
            return "-"
        return f"{percent(estimate.value)} ({span(estimate.interval)})"

    print_table(
        ["", "rows", "agreement", "kappa", "true-positive rate (95%)", "true-negative rate (95%)"],
        [
            [
                name,
                each.rows,
                percent(each.agreement),
                "-" if each.kappa is None else f"{each.kappa:.3f}",
                rate(each.true_positive_rate),
                rate(each.true_negative_rate),
            ]
            for name, each in [("all", found), *found.failure_types.items()]
        ],
    )
    if found.positive is None:
        say("Name the positive class with --positive to get the two rates.")
    else:
        say(f"The positive class is {found.positive!r}.")
    if found.weighted:
        say("Figures are weighted by the chance of being sampled. The matrix counts rows.")
    if found.unlabelled:
        say(f"Left out: {count(found.unlabelled, 'row')} with no human label.")
    say("")
    matrix = found.confusion
    print_table(
        ["people said", *(f"judge: {label}" for label in matrix)],
        [[label, *row.values()] for label, row in matrix.items()],
    )
    if differing := [*map(vars, found.disagreements)]:
        more = f" (the first {_LISTED}; --json has them all)" if len(differing) > _LISTED else ""
        say(f"\n{count(len(differing), 'disagreement')}{more}:")
        columns = [key for key in differing[0] if any(each[key] for each in differing)]
        print_table(columns, [[each[key][:200] for key in columns] for each in differing[:_LISTED]])
