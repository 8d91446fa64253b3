"""Refusing, before any call is paid for, a bar that selects nothing or could never be met."""

from collections.abc import Collection

from pytest_auditevals.errors import InputError, refuse, suggest
from pytest_auditevals.files.settings import SettingsFile
from pytest_auditevals.gate.bars import Bar, Bars
from pytest_auditevals.gate.judging import bounds_of, perfect_run, shortfalls, slices
from pytest_auditevals.gate.measurements import Tallies
from pytest_auditevals.goldset.filters import describe
from pytest_auditevals.goldset.model import Goldset
from pytest_auditevals.scoring.observations import METRICS, higher_is_better, tags_of
from pytest_auditevals.systems.config import MODEL_PROVIDERS

_NEEDS_COMPANY = {"flake_rate", "issue_precision", "citation_precision", "citation_support"}
_COMPANY = {"pass_rate", "recall", "citation_recall"}
_OBSERVED_ON = {
    "status_accuracy": "cases with an expected status",
    "false_pass_rate": "cases expected not to be clean (see clean_status)",
    "false_alarm_rate": "cases expected to be clean (see clean_status)",
    "recall": "findings",
    "issue_precision": "cases whose findings have keywords, an item or a judge",
    "citation_recall": "expected citations",
    "citation_precision": "cases with expected citations",
    "citation_support": "citations for a citation_judge to check",
    "retrieval_recall": "expected citations",
    "flake_rate": "cases with two repeats or more",
}


def check_bars(file: SettingsFile, goldset: Goldset, repeats: int, systems: Collection[str] | None) -> None:
    """`systems` are the names that a bar may list, or None if they are not known."""
    bars, problems = file.validate(Bars), []
    metrics = [*METRICS, *goldset.manifest.metrics]
    if bars.primary and bars.primary not in metrics:
        problems.append(
            f"{file.place('primary')}: no metric {bars.primary!r}. {suggest(bars.primary, metrics)}"
        )
    needs_all = any(bar.interval == "rerun" for bar in bars.bars)
    perfect = perfect_run(
        goldset, max(repeats, bars.repeats) if needs_all else min(2, max(repeats, bars.repeats))
    )
    for index, bar in enumerate(bars.bars):
        try:
            if bar.metric not in metrics:
                raise InputError(f"there is no metric {bar.metric!r}. {suggest(bar.metric, metrics)}")
            _check_levels(bar)
            _check_systems(bar, bars, systems)
            _check_slices(bar, perfect)
        except InputError as error:
            place = file.place("bars", index)
            problems += [f"{place}: bar {bar.title!r} on {goldset.name}: {each}" for each in error.problems]
    refuse(problems)


def _check_levels(bar: Bar) -> None:
    right, wrong = ("at_least", "at_most") if higher_is_better(bar.metric) else ("at_most", "at_least")
    if getattr(bar, wrong) is not None:
        raise InputError(f"{wrong} would reward a worse {bar.metric}. Use {right}.")
    if (level := getattr(bar, right)) is not None and not 0 <= level <= 1:
        raise InputError(f"{right} is {level:g}, and a rate lies between 0 and 1. Write 0.8 or 80%.")


def _check_systems(bar: Bar, bars: Bars, systems: Collection[str] | None) -> None:
    for name in bar.systems or ():
        # PROVIDER/MODEL, an export and a `trial.run` test's id are names only in the runs that have them.
        passing = "::" in name or name.partition("/")[0] in MODEL_PROVIDERS or name.endswith(".json")
        if systems is not None and name not in systems and not passing:
            raise InputError(f"there is no system {name!r}. {suggest(name, systems)}")
    if bar.metric in _NEEDS_COMPANY:
        for name in bar.systems or [""]:
            if not any(other.metric in _COMPANY for other in bars.of(name)):
                raise InputError(
                    f"a worse system can have a better {bar.metric}. Add a bar on pass_rate or recall."
                )


def _check_slices(bar: Bar, perfect: Tallies) -> None:
    among = [tags for t in perfect.tallies(bar.metric) for tags in tags_of(t.case, bar.metric, t.subject)]
    what = _OBSERVED_ON.get(bar.metric, "cases")
    bar.filter.check(among, what)
    if bar.per and not any(tags.get(bar.per) and bar.filter.selects(tags) for tags in among):
        keys = {key for tags in among for key, value in tags.items() if value}
        raise InputError(f"per: {bar.per!r} is not a tag of the {what}. {suggest(bar.per, keys)}")
    for rate in slices(bar, perfect, perfect) if bar.confidence else ():
        if shortfalls(bar, rate.value, bounds := bounds_of(bar, rate)) and bounds:
            size = (
                f"{rate.total} observations" if bar.interval == "rerun" else f"{len(rate.by_group())} groups"
            )
            where = f" ({describe(rate.where)})" if rate.where else ""
            best = bounds[0] if bar.at_least is not None else bounds[1]
            raise InputError(
                f"even a perfect run could not meet it: with {size}{where}, the best bound is {best:.3f}. "
                "Add documents (`auditevals plan cases` says how many), or ask for less."
            )
