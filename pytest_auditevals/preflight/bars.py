"""Refusing, before any call is paid for, a bar that selects nothing, cannot be met or cannot fail."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from math import inf

from pytest_auditevals.errors import InputError, refuse, suggest
from pytest_auditevals.files.settings import SettingsFile
from pytest_auditevals.gate.bars import bounds_of, judged_slices, perfect_run, shortfalls
from pytest_auditevals.gate.measurements import Tallies
from pytest_auditevals.goldset.filters import Filter, describe
from pytest_auditevals.goldset.model import Goldset, Tags
from pytest_auditevals.schema.bars import Bar, Bars
from pytest_auditevals.schema.measurement import SCORE_METRICS, SCORE_RANGES
from pytest_auditevals.schema.providers import model_providers
from pytest_auditevals.scoring.metrics import METRICS, metric_of, tags_of
from pytest_auditevals.wording import count

_SUREST = 0.975  # One side of the two-sided 95% interval that a figure of scores has.
_CANNOT_FAIL = "even the worst system would meet it. Ask for more, or remove it."


def check_bars(
    file: SettingsFile,
    goldset: Goldset,
    repeats: int,
    systems: Collection[str] | None,
    on_record: Sequence[Bar] = (),
) -> None:
    """`systems` are the names that a bar may list, or None if they are not known.

    `on_record` are the bars of a stored run that is taken up again, which stand even if they cannot fail.
    """
    bars, problems = file.validate(Bars), []
    metrics = {name: metric_of(name).higher_is_better for name in (*METRICS, *goldset.manifest.metrics)}
    if bars.primary and bars.primary not in metrics:
        problems.append(
            f"{file.place('primary')}: no metric {bars.primary!r}. {suggest(bars.primary, metrics)}"
        )
    repeats, needs_all = max(repeats, bars.repeats), any(bar.interval == "rerun" for bar in bars.bars)
    perfect = perfect_run(goldset, repeats if needs_all else min(2, repeats))

    def check(bar: Bar) -> None:
        level = bar.at_most if bar.at_least is None else bar.at_least
        if level is not None and not 0 <= level <= 1:
            key = "at_most" if bar.at_least is None else "at_least"
            raise InputError(f"{key} is {level:g}, and a rate lies between 0 and 1. Write 0.8 or 80%.")
        _check_systems(bar, bars, systems)
        _check_slices(bar, perfect)
        if bar not in on_record:
            _check_can_fail(bar, perfect, repeats)
            bar.filter.check_severities([*_to_be_rated(goldset, bar)])

    refuse([*problems, *_problems(file, metrics, check, f" on {goldset.name}")])


def check_scored_bars(file: SettingsFile, on_record: Sequence[Bar] = ()) -> None:
    """Which figures a test measures is known only once it has run. All else is checked before."""

    def check(bar: Bar) -> None:
        if bar.max_misses is not None or bar.systems or bar.interval == "rerun":
            raise InputError("max_misses, systems and interval are for goldsets. Use at_least or at_most.")
        if (bar.confidence or 0) > _SUREST:
            raise InputError(
                f"the intervals of scores allow a confidence of {_SUREST} at most. Ask for less."
            )
        Filter.parse(bar.where)
        least, most = SCORE_RANGES.get(bar.metric, (0, inf))
        if bar not in on_record and _is_always_met(bar, least, most):
            raise InputError(_CANNOT_FAIL)

    refuse([*_problems(file, SCORE_METRICS, check, "")])


def _problems(
    file: SettingsFile, metrics: Mapping[str, bool | None], check: Callable[[Bar], None], on: str
) -> Iterator[str]:
    """`metrics` says of each whether higher is better. `on` names the goldset, if the bars are for one."""
    for index, bar in enumerate(file.validate(Bars).bars):
        try:
            if bar.metric not in metrics:
                raise InputError(f"there is no metric {bar.metric!r}. {suggest(bar.metric, metrics)}")
            higher = metrics[bar.metric]
            right, wrong = ("at_least", "at_most") if higher else ("at_most", "at_least")
            # A figure of scores may be held to a range.
            if higher is not None and getattr(bar, wrong) is not None and (on or getattr(bar, right) is None):
                raise InputError(f"{wrong} would reward a worse {bar.metric}. Use {right}.")
            check(bar)
        except InputError as error:
            yield from (
                f"{file.place('bars', index)}: bar {bar.title!r}{on}: {each}" for each in error.problems
            )


def _check_systems(bar: Bar, bars: Bars, systems: Collection[str] | None) -> None:
    for name in bar.systems or ():
        # PROVIDER/MODEL, an export and a `trial.run` test's id are names only in the runs that have them.
        passing = "::" in name or name.partition("/")[0] in model_providers() or name.endswith(".json")
        if systems is not None and name not in systems and not passing:
            raise InputError(f"there is no system {name!r}. {suggest(name, systems)}")
    if metric_of(bar.metric).company == "needs":
        for name in bar.systems or [""]:
            if not any(metric_of(other.metric).company == "gives" for other in bars.of(name)):
                raise InputError(
                    f"a worse system can have a better {bar.metric}. Add a bar on pass_rate or recall."
                )


def _is_always_met(bar: Bar, least: float, most: float) -> bool:
    """Of its levels, for a figure that lies between these two."""
    return (bar.at_least is None or bar.at_least <= least) and (bar.at_most is None or bar.at_most >= most)


def _check_can_fail(bar: Bar, perfect: Tallies, repeats: int) -> None:
    if not _is_always_met(bar, 0, 1):
        return
    if bar.max_misses is None:
        raise InputError(_CANNOT_FAIL)
    if bar.metric in METRICS and metric_of(bar.metric).company != "needs":  # The labels fix their number.
        most = max(len(rate.tallies) for rate in judged_slices(bar, perfect, perfect)) * repeats
        if bar.max_misses >= most:
            raise InputError(f"with at most {count(most, 'observation')}, {_CANNOT_FAIL}")


def _to_be_rated(goldset: Goldset, bar: Bar) -> Iterator[Tags]:
    """Each finding, and for a bar on whole trials each case that has a problem and no finding."""
    for case in goldset.cases:
        yield from case.finding_tags.values()
        flagged = case.expected_status in goldset.manifest.flagging
        if flagged and not case.findings and not metric_of(bar.metric).of_findings:
            yield case.all_tags


def _check_slices(bar: Bar, perfect: Tallies) -> None:
    among = [tags for t in perfect.tallies(bar.metric) for tags in tags_of(t.case, bar.metric, t.subject)]
    what = metric_of(bar.metric).observed_on
    bar.filter.check(among, what)
    if bar.per and not any(tags.get(bar.per) and bar.filter.selects(tags) for tags in among):
        keys = {key for tags in among for key, value in tags.items() if value}
        raise InputError(f"per: {bar.per!r} is not a tag of the {what}. {suggest(bar.per, keys)}")
    for rate in judged_slices(bar, perfect, perfect) if bar.confidence else ():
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
