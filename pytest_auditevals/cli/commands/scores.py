"""`auditevals scores`."""

from pathlib import Path
from typing import Annotated

import typer

from pytest_auditevals.cli.output import JsonFlag, print_json, print_table, say
from pytest_auditevals.ranking.figures import RELIABILITY, Measured
from pytest_auditevals.ranking.printing import number, seeds_to_show, with_interval
from pytest_auditevals.schema.measurement import ALL


def scores(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Scored rows, as CSV or Parquet.")],
    score: Annotated[list[str], typer.Option(metavar="COLUMN", help="The risk score. Once for each seed.")],
    label: Annotated[str, typer.Option(metavar="COLUMN", help="1 for a positive row, else 0.")],
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="What makes rows alike, such as the account.")
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Says which rows are for calibration and for the test."),
    ] = None,
    point: Annotated[
        list[str] | None,
        typer.Option(
            metavar="AIM",
            help="An operating point: f1, recall=0.9, precision=0.5, false_alarm_rate=0.01 or threshold=0.5.",
        ),
    ] = None,
    calibration_split: Annotated[
        str, typer.Option(metavar="NAME", help="The split that thresholds are chosen on.")
    ] = "calibration",
    test_split: Annotated[str, typer.Option(metavar="NAME", help="The split that is measured.")] = "test",
    as_json: JsonFlag = False,
) -> None:
    """How well risk scores rank, whether they are calibrated, and what their thresholds give."""
    from pytest_auditevals.ranking.scores import measure_scores

    found = measure_scores(
        file,
        score=score,
        label=label,
        group=group,
        split=split,
        point=point or (),
        calibration_split=calibration_split,
        test_split=test_split,
    )
    if as_json:
        print_json(found.as_json(point=ALL, seed="worst"))
        return
    seeds = seeds_to_show(score)
    columns = [found.select(point=ALL, seed=seed) for seed in seeds]
    print_table(
        ["figure (95%)", *seeds],
        [[metric, *(with_interval(column[metric]) for column in columns)] for metric in columns[0]],
    )
    _print_points(found, seeds)
    _print_reliability(found)
    say("", *found.notes)


def _print_points(found: Measured, seeds: list[str]) -> None:
    metrics = ["threshold", "alerts", "precision", "recall", "false_alarm_rate"]
    rows = []
    for point in dict.fromkeys(each.where["point"] for each in found.figures if each.where["point"] != ALL):
        for seed in seeds:
            at = found.select(point=point, seed=seed)
            threshold = "-" if at["threshold"].value is None else at["threshold"].value
            rows.append([point, seed, threshold, *(with_interval(at[metric]) for metric in metrics[1:])])
    if rows:
        say("")
        print_table(["point", "seed", *metrics], rows)


def _print_reliability(found: Measured) -> None:
    for plot in found.plots:
        if plot["title"] == RELIABILITY:
            lines = [line for line in plot["series"] if not line["reference"]]
            say("")
            print_table(
                ["reliability", plot["x_label"], plot["y_label"]],
                [[line["name"], number(float(x)), number(y)] for line in lines for x, y in line["points"]],
            )
