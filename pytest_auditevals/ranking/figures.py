"""What a measurement of scores gives: figures for bars to judge, plots, and notes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from statistics import fmean

from pytest_auditevals.errors import InputError, some
from pytest_auditevals.schema.measurement import ACROSS_SEEDS, SCORE_METRICS, Measurement, Plot, Series

RELIABILITY = "Reliability"  # The title of the plot that the terminal shows too.

# Where neither direction is better, the worst seed is the one farthest from this.
_IDEAL = {"calibration_slope": 1.0, "calibration_intercept": 0.0}


@dataclass(frozen=True)
class Measured:
    figures: list[Measurement]
    plots: list[Plot]
    notes: list[str]

    def select(self, **where: str) -> dict[str, Measurement]:
        """The figures at exactly this `where`, by metric."""
        return self._by_where.get(frozenset(where.items()), {})

    @cached_property
    def _by_where(self) -> dict[frozenset[tuple[str, str]], dict[str, Measurement]]:
        found: dict[frozenset[tuple[str, str]], dict[str, Measurement]] = {}
        for each in self.figures:
            found.setdefault(frozenset(each.where.items()), {})[each.metric] = each
        return found

    def as_json(self, **headline: str) -> dict[str, object]:
        """Everything, after the values at the `where` of the headline."""
        values = {metric: each.value for metric, each in self.select(**headline).items()}
        return {"format": 1, "where": headline, **values, **asdict(self)}


def figure(
    metric: str, where: dict[str, str], value: float | None, interval: Sequence[float] | None = None
) -> Measurement:
    """A figure without the last digits, which depend on the processor and could tip a bar."""
    if value is None:
        return Measurement(metric, where, None)
    value = _rounded(value, 12)
    if not interval:
        return Measurement(metric, where, value)
    low, high = (_rounded(bound, 6) for bound in interval)
    return Measurement(metric, where, value, (min(low, value), max(high, value)))


def _rounded(value: float, digits: int) -> float:
    return float(f"{round(float(value), 13):.{digits}g}") + 0.0


def listed(names: str | Sequence[str], what: str) -> list[str]:
    """One column or several, as a list."""
    columns = [names] if isinstance(names, str) else list(dict.fromkeys(names))
    if not columns:
        raise InputError(f"No {what} column is given. Name at least one.")
    return columns


def name_seeds(score: str | Sequence[str], label: str) -> list[str]:
    seeds = listed(score, "score")
    if label in seeds:
        raise InputError(f"The column {label!r} is given as both score and label. Name the model's score.")
    if len(seeds) > 1 and (taken := [seed for seed in seeds if seed in ACROSS_SEEDS]):
        raise InputError(f"The score column {taken[0]!r} is named like a summary of seeds. Rename it.")
    return seeds


def seeds_note(seeds: Sequence[str]) -> str:
    if len(seeds) == 1:
        return (
            "This is a single seed: how much the figures change when the model is trained again is unknown."
        )
    return (
        f"The {len(seeds)} score columns ({some(seeds)}) are seeds. The worst seed is found for each figure."
    )


def across_seeds(by_seed: Mapping[str, list[Measurement]]) -> list[Measurement]:
    """The seeds' figures, which come in one order, with their worst, mean and best, under the key `seed`."""
    found = [
        replace(each, where={**each.where, "seed": seed}) for seed, own in by_seed.items() for each in own
    ]
    for summary in ACROSS_SEEDS:
        found += [_summarise(same, summary) for same in zip(*by_seed.values(), strict=True)]
    return found


def _summarise(same: Sequence[Measurement], summary: str) -> Measurement:
    metric, where = same[0].metric, {**same[0].where, "seed": summary}
    values = [each.value for each in same if each.value is not None]
    intervals = [each.interval for each in same if each.interval]
    if len(values) < len(same):
        return Measurement(metric, where, None)
    if len({(each.value, each.interval) for each in same}) == 1:
        return Measurement(metric, where, same[0].value, same[0].interval)
    if metric == "threshold":  # Each seed has a scale of its own.
        return Measurement(metric, where, None)
    higher = SCORE_METRICS[metric]
    bounds = list(zip(*intervals, strict=True)) if len(intervals) == len(same) else []
    if summary == "mean" or (higher is None and metric not in _IDEAL):
        return figure(metric, where, fmean(values), [fmean(each) for each in bounds])
    if higher is None:
        ranked = sorted(zip(values, same, strict=True), key=lambda pair: abs(pair[0] - _IDEAL[metric]))
        value, chosen = ranked[-1 if summary == "worst" else 0]
        return Measurement(metric, where, value, chosen.interval)
    pick = min if higher == (summary == "worst") else max
    return figure(metric, where, pick(values), [pick(each) for each in bounds])


def series(
    name: str, xs: Sequence[float | str], ys: Sequence[float | None], *, reference: bool = False
) -> Series:
    points = [
        (_rounded(x, 6) if isinstance(x, float) else x, _rounded(y, 6))
        for x, y in zip(xs, ys, strict=True)
        if y is not None
    ]
    return {"name": name, "points": points, "reference": reference}
