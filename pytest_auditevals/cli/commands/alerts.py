"""`auditevals alerts`."""

from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from pytest_auditevals.cli.output import JsonFlag, print_json, print_table, say
from pytest_auditevals.ranking.printing import number, seeds_to_show, with_interval
from pytest_auditevals.schema.measurement import ALL

if TYPE_CHECKING:
    from pytest_auditevals.ranking.alerts import Alerts, DayRow, Pooled

_BESIDE = ["null", "ceiling", "lift", "recall", "hits", "ties"]

Unit = Annotated[
    list[str], typer.Option(metavar="COLUMN", help="The account. Twice for sender and receiver.")
]
Time = Annotated[str, typer.Option(metavar="COLUMN", help="The date or time of each row.")]
TimeFormat = Annotated[
    str | None, typer.Option(metavar="FORMAT", help="Such as '%d/%m/%Y %H:%M', or 'unix' for seconds.")
]
Timezone = Annotated[str, typer.Option(metavar="ZONE", help="Where days begin, for times with an offset.")]


def alerts(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Scored rows, as CSV or Parquet.")],
    unit: Unit,
    time: Time,
    score: Annotated[list[str], typer.Option(metavar="COLUMN", help="The risk score. Once for each seed.")],
    label: Annotated[str, typer.Option(metavar="COLUMN", help="1 where the row was worth an alert, else 0.")],
    budget: Annotated[list[int], typer.Option(metavar="K", help="Alerts a day. Several give a curve.")],
    segment: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also show each of its values.")
    ] = None,
    high_volume: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The fewest accounts on a high-volume day.")
    ] = None,
    time_format: TimeFormat = None,
    timezone: Timezone = "UTC",
    as_json: JsonFlag = False,
) -> None:
    """How many of each day's top K accounts were worth opening, and whether that beats chance."""
    from pytest_auditevals.ranking.alerts import measure_alerts

    found = measure_alerts(
        file,
        unit=unit,
        time=time,
        score=score,
        label=label,
        budget=budget,
        segment=segment,
        high_volume=high_volume,
        time_format=time_format,
        timezone=timezone,
    )
    if as_json:
        print_json(found.as_json(budget=str(budget[0]), days=ALL, segment=ALL, seed="worst"))
        return
    _print_pooled(found, seeds_to_show(score))
    say("", *found.notes, "")
    _print_days(found.per_day)


def _print_pooled(found: "Alerts", seeds: list[str]) -> None:
    segments = dict.fromkeys(each.where["segment"] for each in found.figures)
    sets = dict.fromkeys(each.where["days"] for each in found.figures)
    rows = []
    for segment, (budget, lead) in product(segments, found.lead.items()):
        # A segment gets fewer lines than the whole: two sets of days, and the first seed.
        shown_days, shown_seeds = ([lead, *sets], seeds) if segment == ALL else ([lead, ALL], seeds[:1])
        for days, seed in product(dict.fromkeys(shown_days), shown_seeds):
            at = found.select(budget=budget, days=days, segment=segment, seed=seed)
            setting = [segment, budget, f"{days}: {number(at['days'].value)}", seed]
            beside = _beside(cast("Pooled", {metric: each.value for metric, each in at.items()}))
            rows.append(
                [*setting, with_interval(at["precision"]), *beside, number(at["nonbinding_days"].value)]
            )
    headers = ["segment", "budget", "days", "seed", "precision (95%)", *_BESIDE, "non-binding"]
    first = 0 if len(segments) > 1 else 1
    print_table(headers[first:], [row[first:] for row in rows])


def _beside(value: "Pooled") -> list[str]:
    worst, best = value["precision_worst_case"], value["precision_best_case"]
    return [
        *map(number, (value["null"], value["ceiling"], value["lift"], value["recall"])),
        f"{number(value['hits'])}/{number(value['alerts'])}",
        f"{number(worst)} to {number(best)}" if worst != best else "",
    ]


def _print_days(per_day: list["DayRow"]) -> None:
    rows = []
    for row in per_day:
        counts = map(number, (row["units"], row["positives"], row["precision"]))
        remark = "non-binding" if not row["binding"] else "" if row["high_volume"] else "thin"
        rows.append([row["day"], row["budget"], row["seed"], *counts, *_beside(row), remark])
    print_table(["day", "budget", "seed", "accounts", "positive", "precision", *_BESIDE, ""], rows)
