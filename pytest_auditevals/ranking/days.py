"""From rows to days: the counts that say what any budget would have caught on each day."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pytest_auditevals.errors import InputError
from pytest_auditevals.ranking.columns import (
    as_written,
    id_column,
    is_whole,
    label_column,
    name_column,
    read_id,
    score_column,
)
from pytest_auditevals.ranking.resampling import Array
from pytest_auditevals.ranking.source import Column, ScoreTable, checked
from pytest_auditevals.schema.measurement import ALL

_MOST_SEGMENTS = 200


@dataclass(frozen=True)
class Top:
    """Each day's highest scores, one entry for each day and score. Equal scores are one entry."""

    day: np.ndarray
    units: Array
    positives: Array
    ahead: Array  # units of that day with a higher score, in any segment
    tied: Array  # units of that day with this score, in any segment


@dataclass(frozen=True)
class Segment:
    units: Array  # by day
    positives: Array
    tops: dict[str, Top]  # by seed


@dataclass(frozen=True)
class Days:
    dates: list[str]
    segments: dict[str, Segment]  # the first is ALL


@dataclass(frozen=True)
class TopCounts:
    """What a budget gives on each day. Where scores tie at the cut, counts are expected values."""

    alerts: Array
    hits: Array
    fewest_hits: Array
    most_hits: Array
    possible_hits: Array
    random_alerts: Array
    random_hits: Array


def tally(days: Days, segment: str, seed: str, budget: int) -> TopCounts:
    """A segment has no budget of its own: it gets those of the day's top alerts that fall in it."""
    own, everyone = days.segments[segment], days.segments[ALL].units
    top = own.tops[seed]

    def by_day(counts: Array) -> Array:
        return np.bincount(top.day, counts, len(days.dates)).astype(float)

    places = np.clip(budget - top.ahead, 0, top.tied)
    taken = places * top.units / top.tied
    alerts, slots = by_day(taken), np.minimum(budget, everyone)
    return TopCounts(
        alerts=alerts,
        hits=by_day(places * top.positives / top.tied),
        fewest_hits=by_day(np.maximum(0, taken - (top.units - top.positives))),
        most_hits=by_day(np.minimum(taken, top.positives)),
        possible_hits=np.minimum(own.positives, alerts),
        random_alerts=slots * own.units / everyone,
        random_hits=slots * own.positives / everyone,
    )


def count_days(
    source: ScoreTable,
    *,
    units: Sequence[str],
    time: Column,
    seeds: Sequence[str],
    label: str,
    segment: str | None,
    depth: int,
) -> Days:
    """Count each day's units, and keep its `depth` highest scores. Only these leave the database."""
    _gather_units(source, units, time, seeds, label, segment)
    fetch = source.database.fetch
    totals = fetch("SELECT day::VARCHAR, count(*), count_if(positive) FROM units GROUP BY day ORDER BY day")
    index = {date: i for i, (date, _, _) in enumerate(totals)}
    counts = {ALL: np.array([row[1:] for row in totals], float).T}
    if segment:
        query = (
            "SELECT segment, day::VARCHAR, count(*), count_if(positive) FROM members GROUP BY ALL ORDER BY 1"
        )
        for name, date, *both in fetch(query):
            counts.setdefault(name, np.zeros((2, len(index))))[:, index[date]] = both
    depth = min(depth, int(counts[ALL][0].max()))
    tops = {seed: _tops(source, f"s{i}", depth, list(counts)) for i, seed in enumerate(seeds)}
    return Days(
        list(index),
        {
            name: Segment(both[0], both[1], {seed: tops[seed][name] for seed in seeds})
            for name, both in counts.items()
        },
    )


def _gather_units(
    source: ScoreTable,
    units: Sequence[str],
    time: Column,
    seeds: Sequence[str],
    label: str,
    segment: str | None,
) -> None:
    """Make the table `units`, of each account's days, and `members`, which has them once per segment."""
    accounts = [id_column(source, name) for name in units]
    scores, positive = [score_column(source, seed) for seed in seeds], label_column(source, label)
    segments = [name_column(source, segment)] if segment else []
    fetch = partial(source.fetch, reading=[*accounts, time, *scores, positive, *segments])
    numeric = all(is_whole(source, name) for name in units)  # Numbers group faster than their digits.
    ids = [checked(source.cell(name)) if numeric else as_written(source, name) for name in units]
    cells = [
        f"{time.checked}::DATE AS day",
        f"{positive.checked} AS positive",
        *(f"{each} AS u{i}" for i, each in enumerate(ids)),
        *(f"{each.checked} AS s{i}" for i, each in enumerate(scores)),
        *(f"{each.checked} AS segment" for each in segments),
    ]
    # The cells are read in a step of their own, or else DuckDB reads them again for each of a row's ids.
    each_id = f"unnest([{', '.join(f'u{i}' for i in range(len(ids)))}])" if len(ids) > 1 else "u0"
    rows = f"SELECT *, {each_id} AS written FROM (SELECT {', '.join(cells)} FROM {source.view})"
    merged = ", ".join(["bool_or(positive) AS positive", *(f"max(s{i}) AS s{i}" for i in range(len(seeds)))])
    keys = "day, segment" if segment else "day"
    # Reading an id takes as long as grouping by it. So rows are grouped by the id as it is written, and
    # only the groups' ids are read. Where that changes one, as from 42.0 to 42, groups are merged.
    unit = "written" if numeric else checked(read_id("written"))
    fetch(
        "CREATE TABLE parts AS SELECT * EXCLUDE (written), unit <> written AS changed "
        f"FROM (SELECT {keys}, written, {unit} AS unit, {merged} FROM ({rows}) GROUP BY {keys}, written)"
    )
    if segment or fetch("FROM parts WHERE changed LIMIT 1"):
        fetch(f"CREATE TABLE units AS SELECT day, unit, {merged} FROM parts GROUP BY day, unit")
    else:
        fetch("ALTER TABLE parts RENAME TO units")
    for column in segments:
        _check_segments(source, column)
        fetch(
            "CREATE TABLE members AS SELECT * EXCLUDE (unit) FROM units "
            "JOIN (SELECT DISTINCT day, unit, segment FROM parts) USING (day, unit)"
        )


def _check_segments(source: ScoreTable, column: Column) -> None:
    names = source.fetch("SELECT DISTINCT segment FROM parts")
    if len(names) > _MOST_SEGMENTS:
        raise InputError(
            f"{source.file}: the column {column.name!r} has {len(names):,} different values. "
            f"Use a column with at most {_MOST_SEGMENTS} segments."
        )
    if (ALL,) in names:
        start = source.find(column.name, f"{column.sql} = '{ALL}'")[0]
        raise InputError(f"{start}, which stands for all segments together. Rename that segment.")


def _tops(source: ScoreTable, score: str, depth: int, segments: Sequence[str]) -> dict[str, Top]:
    connection = source.database.connection
    # Finding the cut first spares sorting the units below it, which are nearly all of them.
    cut = f"list_min(max({score}, {depth}))" if depth < 100_000 else f"min({score})"
    connection.execute(
        f"CREATE OR REPLACE TABLE cuts AS SELECT day, {cut} AS cut, "
        "row_number() OVER (ORDER BY day) - 1 AS number FROM units GROUP BY day"
    )
    connection.execute(
        "CREATE OR REPLACE TABLE levels AS SELECT *, "
        "sum(tied) OVER (PARTITION BY day ORDER BY score DESC) - tied AS ahead FROM ("
        f"SELECT day, number, {score} AS score, count(*) AS tied, count_if(positive) AS positives "
        f"FROM units JOIN cuts USING (day) WHERE {score} >= cut GROUP BY ALL) QUALIFY ahead < {depth}"
    )
    query = f"SELECT '{ALL}' AS segment, number, tied AS units, positives, ahead, tied FROM levels"
    if len(segments) > 1:
        query += (
            " UNION ALL SELECT segment, number, count(*), count_if(positive), ahead, tied FROM members "
            f"JOIN levels ON members.day = levels.day AND {score} = score GROUP BY ALL"
        )
    names, day, *counts = connection.execute(f"FROM ({query}) ORDER BY number, ahead").fetchnumpy().values()
    chosen = {name: np.asarray(names) == name for name in segments}
    return {
        name: Top(np.asarray(day)[rows], *(np.asarray(each, float)[rows] for each in counts))
        for name, rows in chosen.items()
    }
