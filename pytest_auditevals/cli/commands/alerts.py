"""`auditevals alerts`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pytest_auditevals.cli.output import JsonFlag, print_json, print_table, say
from pytest_auditevals.ranking.printing import number, seeds_to_show, with_interval
from pytest_auditevals.schema.measurement import ALL

if TYPE_CHECKING:
    from pytest_auditevals.ranking.alerts import Alerts, DayRow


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
    sets = list(dict.fromkeys(each.where["days"] for each in found.figures))
    rows = []
    for segment in segments:
        for budget, lead in found.lead.items():
            for days in dict.fromkeys([lead, *sets] if segment == ALL else [lead, ALL]):
                for seed in seeds if segment == ALL else seeds[:1]:
                    at = found.select(budget=budget, days=days, segment=segment, seed=seed)
                    value = {metric: each.value for metric, each in at.items()}
                    count = f"{days}: {number(value['days'])}"
                    precision = with_interval(at["precision"])
                    rows.append(
                        [
                            segment,
                            budget,
                            count,
                            seed,
                            precision,
                            *_beside(value),
                            number(value["nonbinding_days"]),
                        ]
                    )
    headers = ["segment", "budget", "days", "seed", "precision (95%)", *_BESIDE, "non-binding"]
    skip = len(segments) == 1
    print_table(headers[skip:], [row[skip:] for row in rows])


_BESIDE = ["null", "ceiling", "lift", "recall", "hits", "ties"]


def _beside(value: Mapping[str, float | None]) -> list[str]:
    worst, best = value["precision_worst_case"], value["precision_best_case"]
    return [
        *(number(value[metric]) for metric in ("null", "ceiling", "lift", "recall")),
        f"{number(value['hits'])}/{number(value['alerts'])}",
        f"{number(worst)} to {number(best)}" if worst != best else "",
    ]


def _print_days(per_day: list["DayRow"]) -> None:
    print_table(
        ["day", "budget", "seed", "accounts", "positive", "precision", *_BESIDE, ""],
        [
            [
                *(row[key] for key in ("day", "budget", "seed")),
                *(number(row[key]) for key in ("units", "positives", "precision")),
                *_beside(row),
                "non-binding" if not row["binding"] else "" if row["high_volume"] else "thin",
            ]
            for row in per_day
        ],
    )
