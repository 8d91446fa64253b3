"""Tests that measure a table of scores: their figures go before the same bars and verdict as any other."""

from typing import Any

from pytest_auditevals.errors import InputError, refuse, some, suggest
from pytest_auditevals.files.settings import SettingsFile
from pytest_auditevals.gate.bars import Bar, Bars
from pytest_auditevals.gate.judging import judged, shortfalls
from pytest_auditevals.goldset.filters import Filter
from pytest_auditevals.ranking.figures import ACROSS_SEEDS, ALL, HIGHER_IS_BETTER
from pytest_auditevals.record.header import ScoredPlan

# What a bar means if it does not say. It is held to every budget and every set of days.
_UNLESS_NAMED = {"seed": "worst", "segment": ALL, "point": ALL}
_SUREST = 0.975  # One side of a two-sided 95% interval.


def check_scored_bars(file: SettingsFile) -> None:
    """Which figures a test measures is known only once it has run. All else is checked before."""
    problems = []
    for index, bar in enumerate(file.validate(Bars).bars):
        try:
            _check(bar)
        except InputError as error:
            problems.append(f"{file.place('bars', index)}: bar {bar.title!r}: {error}")
    refuse(problems)


def _check(bar: Bar) -> None:
    if bar.metric not in HIGHER_IS_BETTER:
        raise InputError(f"there is no metric {bar.metric!r}. {suggest(bar.metric, HIGHER_IS_BETTER)}")
    if bar.max_misses is not None or bar.systems or bar.interval == "rerun":
        raise InputError("max_misses, systems and interval are for goldsets. Use at_least or at_most.")
    if (bar.confidence or 0) > _SUREST:
        raise InputError(f"the intervals of scores allow a confidence of {_SUREST} at most. Ask for less.")
    higher = HIGHER_IS_BETTER[bar.metric]
    if higher is not None and (bar.at_least if higher else bar.at_most) is None:
        raise InputError(f"it would reward a worse {bar.metric}. Use {'at_least' if higher else 'at_most'}.")
    Filter.parse(bar.where)


def judge_figures(plan: ScoredPlan, figures: list[dict[str, Any]]) -> list[dict[str, Any]]:
    entries = []
    for bar in Bars.model_validate(plan.bars or {}).bars:
        same = [figure for figure in figures if figure["metric"] == bar.metric]
        selected = [figure for figure in same if _selects(bar, figure["where"])]
        for figure in selected:
            bounds = tuple(figure["interval"]) if bar.confidence and figure["interval"] else None
            reasons = shortfalls(bar, figure["value"], bounds)
            reasons += ["the figure has no interval"] if bar.confidence and not bounds else []
            entries.append(judged(bar, figure, bounds, reasons))
        if absent := _absent(bar, same, selected):
            nothing = {"metric": bar.metric, "where": bar.where, "value": None, "interval": None}
            entries.append(judged(bar, nothing, None, [absent]))
    return entries


def _selects(bar: Bar, where: dict[str, str]) -> bool:
    named = {*bar.filter.values, *(key for key, _, _ in bar.filter.limits), bar.per}
    if any(where.get(key, value) != value for key, value in _UNLESS_NAMED.items() if key not in named):
        return False
    if bar.per and (
        bar.per not in where or (bar.per in _UNLESS_NAMED and where[bar.per] in (ALL, *ACROSS_SEEDS))
    ):
        return False
    return bar.filter.selects(where)


def _absent(bar: Bar, same: list[dict[str, Any]], selected: list[dict[str, Any]]) -> str:
    """What the bar names that the test did not measure, if anything."""
    for key, wanted in bar.filter.values.items():
        measured = {figure["where"][key].casefold() for figure in same if key in figure["where"]}
        if unknown := [typed for folded, typed in wanted.items() if folded not in measured]:
            return f"the test measured no {bar.metric} with {key} {some(unknown)}"
    return "" if selected else f"the test measured no such {bar.metric}"
