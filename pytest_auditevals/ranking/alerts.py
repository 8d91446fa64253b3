"""Precision under a daily alert budget, beside what chance and a perfect ranker would get."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypedDict, cast

import numpy as np

from pytest_auditevals.errors import InputError
from pytest_auditevals.ranking.columns import time_column
from pytest_auditevals.ranking.days import Days, TopCounts, count_days, tally
from pytest_auditevals.ranking.figures import (
    Measured,
    across_seeds,
    figure,
    listed,
    name_seeds,
    seeds_note,
    series,
)
from pytest_auditevals.ranking.resampling import Array, Resamples
from pytest_auditevals.ranking.source import ScoreTable, open_database
from pytest_auditevals.schema.measurement import ALL, Measurement, Plot

BINDING, HIGH_VOLUME = "binding", "high-volume"
_THIN_SHARE = 0.1  # of a typical day's units
_DRIVEN = 1.25  # Other days drive a pooled figure when they move it by this factor.
_CURVE_POINTS = 20


class Pooled(TypedDict):
    """The figures of one or more days. None where there is nothing to measure."""

    precision: float | None
    precision_worst_case: float | None
    precision_best_case: float | None
    null: float | None
    ceiling: float | None
    lift: float | None
    recall: float | None
    alerts: float
    hits: float
    positives: float


class DayRow(Pooled):
    day: str
    budget: int
    seed: str
    binding: bool
    high_volume: bool
    units: float


@dataclass(frozen=True)
class Alerts(Measured):
    lead: dict[str, str]  # for each budget, the set of days to read first
    per_day: list[DayRow]


def measure_alerts(
    path: str | PathLike[str],
    *,
    unit: str | Sequence[str],
    time: str,
    score: str | Sequence[str],
    label: str,
    budget: int | Sequence[int],
    segment: str | None = None,
    high_volume: int | None = None,
    time_format: str | None = None,
    timezone: str = "UTC",
) -> Alerts:
    """Take each day's top `budget` accounts. Every figure has the keys budget, days, segment and seed."""
    units, seeds, budgets = listed(unit, "unit"), name_seeds(score, label), _check_budgets(budget)
    notes: list[str] = []
    with open_database(timezone) as database:
        source = ScoreTable(
            database, Path(path), [*units, time, *seeds, label, *([segment] if segment else [])]
        )
        times = time_column(source, time, time_format, notes)
        days = count_days(
            source, units=units, time=times, seeds=seeds, label=label, segment=segment, depth=max(budgets)
        )
    whole = days.segments[ALL]
    if whole.positives.sum() in (0, whole.units.sum()):
        raise InputError(
            f"{source.file}: by the column {label!r}, {'every' if whole.positives.any() else 'no'} account "
            "is positive, from the first row to the last. With one class only there is nothing to rank. "
            "Export both classes."
        )
    least = _least_high_volume(whole.units) if high_volume is None else high_volume
    sets = {
        k: {ALL: whole.units > 0, BINDING: whole.units > k, HIGH_VOLUME: whole.units >= least}
        for k in budgets
    }
    resamples = Resamples(len(days.dates))
    figures = across_seeds({seed: _figures(days, seed, sets, resamples) for seed in seeds})
    pooled = Measured(figures, [], [])
    lead = {str(k): _choose_lead(pooled, k, least, notes) for k in budgets}
    notes += [note for k in budgets for note in _budget_notes(pooled, k, seeds)]
    if segment and sum(each.units.sum() for each in days.segments.values()) > 2 * whole.units.sum():
        notes.append(
            "An account with rows in several segments on one day counts in each, so segments overlap."
        )
    daily = {k: {seed: _per_day(days, seed, k, sets[k]) for seed in seeds} for k in budgets}
    leading = lead[str(budgets[0])]
    plots = [
        _budget_curve(days, seeds, budgets, leading, sets[budgets[0]][leading]),
        *(_plot(f"Precision per day, at {k:,} alerts a day", "day", days.dates, daily[k]) for k in budgets),
    ]
    per_day = [row for k in budgets for seed in seeds for row in daily[k][seed]]
    return Alerts(figures, plots, [*notes, seeds_note(seeds)], lead, per_day)


def _check_budgets(budget: int | Sequence[int]) -> list[int]:
    budgets = list(dict.fromkeys(budget)) if isinstance(budget, list | tuple | range) else [budget]
    whole = [each for each in budgets if type(each) is int and 0 < each < 2**53]
    if not whole or len(whole) < len(budgets):
        raise InputError(
            f"The budget is {budget!r}. Give the alerts of one day as a whole number, 1 or more."
        )
    return whole


def _least_high_volume(units: Array) -> int:
    """The typical day is that of the median unit, since most days may be thin."""
    ordered = np.sort(units)
    typical = ordered[np.searchsorted(ordered.cumsum(), ordered.sum() / 2)]
    return int(np.ceil(round(typical * _THIN_SHARE, 6)))


def _ratio(top: float, bottom: float) -> float | None:
    return float(top / bottom) if bottom else None


def _pool(counts: TopCounts, positives: Array, chosen: np.ndarray | int) -> Pooled:
    """All hits over all alerts on the chosen days, and the rest likewise: never a mean of days."""
    alerts, hits = counts.alerts[chosen].sum(), counts.hits[chosen].sum()
    precision = _ratio(hits, alerts)
    null = _ratio(counts.random_hits[chosen].sum(), counts.random_alerts[chosen].sum())
    return {
        "precision": precision,
        "precision_worst_case": _ratio(counts.fewest_hits[chosen].sum(), alerts),
        "precision_best_case": _ratio(counts.most_hits[chosen].sum(), alerts),
        "null": null,
        "ceiling": _ratio(counts.possible_hits[chosen].sum(), alerts),
        "lift": precision / null if precision is not None and null else None,
        "recall": _ratio(hits, positives[chosen].sum()),
        "alerts": float(alerts),
        "hits": float(hits),
        "positives": float(positives[chosen].sum()),
    }


def _figures(
    days: Days, seed: str, sets: dict[int, dict[str, np.ndarray]], resamples: Resamples
) -> list[Measurement]:
    found = []
    for budget, named in sets.items():
        for segment, own in days.segments.items():
            counts = tally(days, segment, seed, budget)
            for name, members in named.items():
                chosen = members & (own.units > 0)
                pooled = _pool(counts, own.positives, chosen)
                values = cast(dict[str, float | None], pooled) | {
                    "units": own.units[chosen].sum(),
                    "days": chosen.sum(),
                    "nonbinding_days": (chosen & ~named[BINDING]).sum(),
                }
                bounds = _intervals(counts, own.positives, chosen, pooled["null"], resamples)
                where = {"budget": str(budget), "days": name, "segment": segment}
                found += [
                    figure(metric, where, value, bounds.get(metric)) for metric, value in values.items()
                ]
    return found


def _intervals(
    counts: TopCounts, positives: Array, chosen: np.ndarray, null: float | None, resamples: Resamples
) -> dict[str, tuple[float, float]]:
    """Days are the groups: the bounds are for other days like these."""
    hits = resamples.totals(counts.hits * chosen)

    def of_hits(bottom: Array, most: float = 1.0) -> tuple[float, float]:
        return resamples.ratio_interval(hits, resamples.totals(bottom), bottom[bottom > 0].mean(), most)

    bottoms = {"precision": counts.alerts * chosen, "recall": positives * chosen}
    bounds = {metric: of_hits(bottom) for metric, bottom in bottoms.items() if bottom.any()}
    if null and "precision" in bounds:
        # The hits that chance would get from these alerts. They are resampled too: the null varies by day.
        chance = counts.random_hits * chosen
        low, high = of_hits(chance, counts.alerts[chosen].sum() / chance.sum())
        if not np.allclose(counts.alerts[chosen], counts.random_alerts[chosen]):
            # A segment's share of the alerts varies as well, which only the bounds on precision include.
            low, high = (bound / null for bound in bounds["precision"])
        bounds["lift"] = low, high
    return bounds


def _values(pooled: Measured, budget: int, days: str) -> dict[str, float]:
    found = pooled.select(budget=str(budget), days=days, segment=ALL, seed="mean")
    return {metric: each.value for metric, each in found.items() if each.value is not None}


def _choose_lead(pooled: Measured, budget: int, least: int, notes: list[str]) -> str:
    everything = _values(pooled, budget, ALL)
    reasons = {
        HIGH_VOLUME: f"are thin (under {least:,} accounts)",
        BINDING: "have no more accounts than the budget",
    }
    for name, reason in reasons.items():
        own = _values(pooled, budget, name)
        pairs = [
            sorted((everything[metric], own[metric])) for metric in ("null", "precision") if metric in own
        ]
        if any(high > low * _DRIVEN for low, high in pairs):
            notes.append(
                f"At {budget:,} alerts a day, read the {name} days first: "
                f"{everything['days'] - own['days']:.0f} of {everything['days']:.0f} days {reason} and drive "
                f"the pooled figure. A random ranker scores {own['null']:.3g} on the {name} days and "
                f"{everything['null']:.3g} pooled; "
                f"this one {own['precision']:.3g} and {everything['precision']:.3g}."
            )
            return name
    return ALL


def _budget_notes(pooled: Measured, budget: int, seeds: Sequence[str]) -> list[str]:
    notes, values = [], _values(pooled, budget, ALL)
    if values["nonbinding_days"]:
        notes.append(
            f"On {values['nonbinding_days']:.0f} of {values['days']:.0f} days a budget of {budget:,} "
            "does not bind: every account is opened, whatever its score."
        )
    if values["precision_worst_case"] < values["precision_best_case"]:
        notes.append(
            f"At {budget:,} alerts a day, scores tie at the cut and count at their expected value. By how "
            f"ties are broken, precision over all days{' (mean of seeds)' if len(seeds) > 1 else ''} lies "
            f"between {values['precision_worst_case']:.3g} and {values['precision_best_case']:.3g}."
        )
    return notes


def _per_day(days: Days, seed: str, budget: int, sets: dict[str, np.ndarray]) -> list[DayRow]:
    whole, counts = days.segments[ALL], tally(days, ALL, seed, budget)
    return [
        {
            "day": date,
            "budget": budget,
            "seed": seed,
            "binding": bool(sets[BINDING][i]),
            "high_volume": bool(sets[HIGH_VOLUME][i]),
            "units": float(whole.units[i]),
            **_pool(counts, whole.positives, i),
        }
        for i, date in enumerate(days.dates)
    ]


def _budget_curve(
    days: Days, seeds: Sequence[str], budgets: Sequence[int], name: str, chosen: np.ndarray
) -> Plot:
    """On one set of days throughout, so that only the budget changes along the curve."""
    steps = sorted({*budgets, *np.linspace(1, max(budgets), _CURVE_POINTS).round().astype(int).tolist()})
    positives = days.segments[ALL].positives
    pools = {seed: [_pool(tally(days, ALL, seed, k), positives, chosen) for k in steps] for seed in seeds}
    return _plot(f"Precision by budget, on {name} days", "alerts a day", steps, pools)


def _plot(title: str, x_label: str, xs: Sequence[int | str], by_seed: Mapping[str, Sequence[Pooled]]) -> Plot:
    lines = [series(seed, xs, [each["precision"] for each in pools]) for seed, pools in by_seed.items()]
    any_seed = next(iter(by_seed.values()))
    lines.append(series("null", xs, [each["null"] for each in any_seed], reference=True))
    lines.append(series("ceiling", xs, [each["ceiling"] for each in any_seed], reference=True))
    return Plot(title=title, x_label=x_label, y_label="precision", series=lines)
