"""Holding a measurement against a bar."""

from typing import Any

from pytest_auditevals.gate.bars import Bar
from pytest_auditevals.gate.judges import vet_judges
from pytest_auditevals.gate.measurements import Rate, Tallies
from pytest_auditevals.gate.trials import Result
from pytest_auditevals.goldset.model import Case, Goldset
from pytest_auditevals.scoring.marks import Marks
from pytest_auditevals.scoring.observations import Observation, observe
from pytest_auditevals.stats.intervals import Interval
from pytest_auditevals.systems.answer import Answer, Issue


def shortfalls(bar: Bar, value: float | None, bounds: Interval | None, misses: int = 0) -> list[str]:
    """Each way in which a measurement fails the bar. `bounds` are one-sided, at the bar's confidence."""
    if value is None:
        return ["there are no observations"]
    found = []
    if bar.max_misses is not None and misses > bar.max_misses:
        found.append(f"{misses} went wrong, and the bar allows {bar.max_misses or 'none'}")
    low, high = bounds or (value, value)
    if bar.at_least is not None and min(value, low) < bar.at_least:
        found.append(f"the {'value' if value < bar.at_least else 'lower bound'} is under the bar")
    if bar.at_most is not None and max(value, high) > bar.at_most:
        found.append(f"the {'value' if value > bar.at_most else 'upper bound'} is over the bar")
    return found


def bounds_of(bar: Bar, rate: Rate) -> Interval | None:
    if not bar.confidence or not rate.tallies:
        return None
    return (rate.rerun_interval if bar.interval == "rerun" else rate.interval)(1 - bar.confidence)


def judged(
    bar: Bar, measurement: dict[str, Any], bounds: Interval | None, reasons: list[str]
) -> dict[str, Any]:
    """A bar's entry in the summary: what it asks, what was measured, and whether that is enough."""
    asked = bar.model_dump(include={"at_least", "at_most", "max_misses", "confidence"}, exclude_none=True)
    bound = {"bound": bounds[0] if bar.at_least is not None else bounds[1]} if bounds else {}
    return {
        "name": bar.title,
        "per": bar.per,
        **measurement,
        **asked,
        **bound,
        "verdict": "fail" if reasons else "pass",
        "reasons": reasons,
    }


def judge_bars(result: Result, tallies: Tallies) -> list[dict[str, Any]]:
    bars, entries = result.bars.of(result.plan.system), []
    possible = (
        perfect_run(result.goldset, min(2, result.plan.repeats)) if any(bar.per for bar in bars) else tallies
    )
    for bar in bars:
        for rate in slices(bar, tallies, possible):
            bounds = bounds_of(bar, rate)
            vetting = vet_judges(result, bar, rate)
            reasons = shortfalls(bar, rate.value, bounds, rate.misses) + vetting.reasons
            missed = [t for t in rate.tallies if t.favourable < t.total] if reasons else []
            measurement = rate.to_data() | vetting.figures | {"misses": rate.misses}
            measurement["missed"] = [
                {
                    "case_id": t.case.id,
                    "what": _what(t.case, rate.metric, t.subject),
                    "misses": t.total - t.favourable,
                    "total": t.total,
                    "unanswered": t.unanswered,
                }
                for t in sorted(missed, key=lambda t: t.favourable - t.total)[:20]
            ]
            entries.append(judged(bar, measurement, bounds, reasons))
    return entries


def unproven_zero_miss(result: Result, tallies: Tallies) -> list[str]:
    """`assert_zero_miss` is a bar too, and cannot rest on a judge that has not earned it."""
    reasons = []
    for check in result.zero_miss_checks if result.goldset.judges else ():
        bar = Bar(metric="recall", where=check.arguments, max_misses=0)
        vetting = vet_judges(result, bar, tallies.rate(bar.metric, bar.where))
        reasons += [f"{check.title} cannot hold: {reason}" for reason in vetting.reasons]
    return reasons


def _what(case: Case, metric: str, subject: str) -> str:
    return next(f.title for f in case.findings if f.id == subject) if metric == "recall" else subject


def slices(bar: Bar, tallies: Tallies, possible: Tallies) -> list[Rate]:
    """What a bar judges. A value of `per` that the run never observed is there too, and empty."""
    if not bar.per:
        return [tallies.rate(bar.metric, bar.where)]
    due = possible.rates(bar.metric, bar.per, bar.where)
    empty = {value: Rate(bar.metric, rate.where, []) for value, rate in due.items()}
    return list((empty | tallies.rates(bar.metric, bar.per, bar.where)).values()) or [
        Rate(bar.metric, bar.where, [])
    ]


def perfect_run(goldset: Goldset, repeats: int) -> Tallies:
    """The observations of a system that gets everything right."""
    always = ["pass_rate", "answer_rate", *goldset.manifest.metrics]
    rows = []
    for case in goldset.cases:
        cited = [*(case.expected_citations or case.acceptable_citations)]
        answer = Answer(case.expected_status, [Issue(finding.id) for finding in case.findings], cited, "")
        marks = Marks(answer, True, {}, set(), [], [], [], [], set())
        seen = [
            Observation(metric, True, subject) for metric, _, subject in observe(goldset, case, marks, {})
        ]
        seen += [Observation(metric, True) for metric in always]
        rows += [(case, repeat, seen) for repeat in range(1, repeats + 1)]
        if repeats > 1:
            rows.append((case, 0, [Observation("flake_rate", True)]))
    return Tallies(rows)
