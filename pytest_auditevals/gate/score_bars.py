"""Tests that measure a table of scores: their figures go before the same bars and verdict as any other."""

from pytest_auditevals.gate.bars import judged, shortfalls
from pytest_auditevals.schema.bars import Bar
from pytest_auditevals.schema.header import ScoredPlan
from pytest_auditevals.schema.measurement import ACROSS_SEEDS, ALL, Measurement
from pytest_auditevals.schema.reasons import Reason, Why
from pytest_auditevals.schema.summary import BarResult

# What a bar means if it does not say. It is held to every budget and every set of days.
_UNLESS_NAMED = {"seed": "worst", "segment": ALL, "point": ALL}


def judge_figures(plan: ScoredPlan, figures: list[Measurement]) -> list[BarResult]:
    entries = []
    for bar in plan.bars.bars if plan.bars else ():
        same = [figure for figure in figures if figure.metric == bar.metric]
        selected = [figure for figure in same if _selects(bar, dict(figure.where))]
        for figure in selected:
            bounds = figure.interval if bar.confidence else None
            reasons = shortfalls(bar, figure.value, bounds)
            if bar.confidence and not bounds:
                reasons.append(Why.NO_INTERVAL())
            entries.append(judged(bar, figure, bounds, reasons))
        if absent := _absent(bar, same, selected):
            entries.append(judged(bar, Measurement(bar.metric, bar.where, None), None, [absent]))
    return entries


def _selects(bar: Bar, where: dict[str, str]) -> bool:
    named = {*bar.filter.values, *(key for key, _, _ in bar.filter.limits), bar.per}
    if any(where.get(key, value) != value for key, value in _UNLESS_NAMED.items() if key not in named):
        return False
    if bar.per and bar.per not in where:
        return False
    if bar.per in _UNLESS_NAMED and where[bar.per] in (ALL, *ACROSS_SEEDS):
        return False  # `per: seed` means each seed, and not their worst or mean.
    return bar.filter.selects(where)


def _absent(bar: Bar, same: list[Measurement], selected: list[Measurement]) -> Reason | None:
    """What the bar names that the test did not measure, if anything."""
    for key, wanted in bar.filter.values.items():
        measured = {figure.where[key].casefold() for figure in same if key in figure.where}
        if unknown := [typed for folded, typed in wanted.items() if folded not in measured]:
            return Why.SLICE_NOT_MEASURED(metric=bar.metric, key=key, values=unknown)
    return None if selected else Why.NOT_MEASURED(metric=bar.metric)
