"""Holding a measurement against a bar."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pytest_auditevals.gate.judge_grades import vet_judges
from pytest_auditevals.gate.measurements import Slice, Tallies, Tally, has_fixed_total
from pytest_auditevals.gate.reconcile import Result
from pytest_auditevals.goldset.model import Goldset
from pytest_auditevals.schema.bars import Bar
from pytest_auditevals.schema.marks import Marks
from pytest_auditevals.schema.measurement import Measurement
from pytest_auditevals.schema.outcomes import Outcome, Verdict
from pytest_auditevals.schema.reasons import Reason, Why
from pytest_auditevals.schema.summary import BarResult, JudgedBar, Missed, RateBar
from pytest_auditevals.scoring.metrics import METRICS, Marked, Observation, metric_of, observe, steadiness
from pytest_auditevals.stats.intervals import Interval
from pytest_auditevals.stats.reruns import chance_of_turning

_LISTED = 20  # of what a broken bar missed


def shortfalls(bar: Bar, value: float | None, bounds: Interval | None, misses: int = 0) -> list[Reason]:
    """Each way in which a measurement fails the bar. `bounds` are one-sided, at the bar's confidence."""
    if value is None:
        return [Why.NO_OBSERVATIONS()]
    found = []
    if bar.max_misses is not None and misses > bar.max_misses:
        found.append(Why.TOO_MANY_MISSES(misses=misses, allowed=bar.max_misses or "none"))
    low, high = bounds or (value, value)
    if bar.at_least is not None and min(value, low) < bar.at_least:
        found.append(Why.VALUE_UNDER() if value < bar.at_least else Why.BOUND_UNDER())
    if bar.at_most is not None and max(value, high) > bar.at_most:
        found.append(Why.VALUE_OVER() if value > bar.at_most else Why.BOUND_OVER())
    return found


def allowed_misses(bar: Bar, total: int) -> int:
    """The most of `total` observations that may be unfavourable, as far as the value decides."""
    higher = metric_of(bar.metric).higher_is_better

    def breaks(misses: int) -> bool:
        return bool(shortfalls(bar, (total - misses if higher else misses) / total, None, misses))

    return bisect_left(range(total + 1), True, key=breaks) - 1


def bounds_of(bar: Bar, rate: Slice) -> Interval | None:
    if not bar.confidence or not rate.tallies:
        return None
    return (rate.rerun_interval if bar.interval == "rerun" else rate.interval)(1 - bar.confidence)


def judged(bar: Bar, measured: Measurement, bounds: Interval | None, reasons: list[Reason]) -> BarResult:
    return BarResult(
        measured.metric,
        measured.where,
        measured.value,
        measured.interval,
        name=bar.title,
        per=bar.per,
        verdict=Verdict.FAIL if reasons else Verdict.PASS,
        reasons=reasons,
        **bar.model_dump(include={"at_least", "at_most", "max_misses", "confidence"}),
        bound=bounds[0 if bar.at_least is not None else 1] if bounds else None,
    )


def bar_slices(result: Result, tallies: Tallies) -> Iterator[tuple[Bar, Slice]]:
    bars, possible = result.own_bars, tallies
    if any(bar.per for bar in bars):
        possible = perfect_run(result.goldset, min(2, result.plan.repeats))
    return ((bar, rate) for bar in bars for rate in judged_slices(bar, tallies, possible))


def judge_bars(result: Result, tallies: Tallies) -> Iterator[RateBar]:
    # Where no repeat ever differed from another, nothing suggests that a rerun would.
    varies = result.header.format > 1 and any(
        len({tuple(trial.observations) for trial in trials}) > 1 for trials in result.by_case.values()
    )
    for bar, rate in bar_slices(result, tallies):
        entry = judge_slice(result, bar, rate)
        foreseeable = varies and not isinstance(entry, JudgedBar)
        yield replace(entry, rerun_turns=_rerun_turns(bar, rate)) if foreseeable else entry


def judge_slice(result: Result, bar: Bar, rate: Slice) -> RateBar:
    bounds, vetting = bounds_of(bar, rate), vet_judges(result, bar, rate)
    entry = rate_bar(bar, rate, bounds, shortfalls(bar, rate.value, bounds, rate.misses) + vetting.reasons)
    return JudgedBar(**vars(vetting) | vars(entry)) if vetting.judges else entry


def rate_bar(bar: Bar, rate: Slice, bounds: Interval | None, reasons: list[Reason]) -> RateBar:
    measured, missed = rate.measure(), _missed(rate) if reasons else []
    return RateBar(
        **vars(measured) | vars(judged(bar, measured, bounds, reasons)),
        misses=rate.misses,
        missed=missed[:_LISTED],
        more_missed=len(missed[_LISTED:]) or None,
    )


def _rerun_turns(bar: Bar, rate: Slice) -> float | None:
    if bar.confidence or rate.repeats < 2 or not has_fixed_total(bar.metric):
        return None
    misses = [tally.misses for tally in rate.tallies]
    return chance_of_turning(misses, rate.repeats, allowed_misses(bar, rate.total))


def _missed(rate: Slice) -> list[Missed]:
    def what(tally: Tally) -> str:
        return (
            tally.case.finding(tally.subject).title if metric_of(rate.metric).of_findings else tally.subject
        )

    wrong = sorted((t for t in rate.tallies if t.misses), key=lambda t: -t.misses)
    return [Missed(t.case.id, what(t), t.misses, t.total, t.unanswered) for t in wrong]


def zero_miss_objections(result: Result, tallies: Tallies, *, vet: bool) -> Iterator[Reason]:
    """`assert_zero_miss` is a bar too: it holds where a test never reached it, and needs a proven judge."""
    broken = defaultdict(list)
    for trial in result.trials:
        for check in (check for check in trial.unreached if check.misses):
            broken[check.title].append(trial.case.id)
    for title, ids in broken.items():
        yield Why.ZERO_MISS_BROKEN(assertion=title, cases=[*dict.fromkeys(ids)])
    for check in result.zero_miss_checks if vet and result.goldset.judges else ():
        bar = Bar(metric="recall", where=dict(check.arguments), max_misses=0)
        for reason in vet_judges(result, bar, tallies.slice(bar.metric, bar.where)).reasons:
            yield Why.ZERO_MISS_UNPROVEN(assertion=check.title, reason=reason)


def judged_slices(bar: Bar, tallies: Tallies, possible: Tallies) -> list[Slice]:
    """What a bar judges. A value of `per` that the run never observed is there too, and empty."""
    if not bar.per:
        return [tallies.slice(bar.metric, bar.where)]
    due = possible.slices(bar.metric, bar.per, bar.where, blank=bar.covers_blank)
    empty = {value: Slice(bar.metric, rate.where, []) for value, rate in due.items()}
    seen = tallies.slices(bar.metric, bar.per, bar.where, blank=bar.covers_blank)
    return list((empty | seen).values()) or [Slice(bar.metric, bar.where, [])]


def perfect_run(goldset: Goldset, repeats: int) -> Tallies:
    """The observations of a system that gets everything right."""
    rows = []
    for case in goldset.cases:
        cited = case.expected_citations or case.acceptable_citations
        marks = Marks(
            status=case.expected_status,
            true_issues=len(case.findings),
            quotes={i: () for i, f in enumerate(case.findings) if f.quote or goldset.manifest.quotes},
            cited=cited,
            reached=frozenset(),
        )
        due = observe(Marked(goldset.manifest, case, Outcome.PASS, marks), METRICS)
        seen = [each._replace(favourable=True) for each in due]
        seen += [Observation(metric, True) for metric in goldset.manifest.metrics]
        rows += [(case, repeat, seen) for repeat in range(1, repeats + 1)]
        rows.append((case, 0, steadiness([Outcome.PASS] * repeats)))
    return Tallies(rows)
