"""The overview's words and choices that take more than a template should work out."""

from dataclasses import dataclass

from pytest_auditevals.goldset.filters import describe
from pytest_auditevals.goldset.manifest import fold
from pytest_auditevals.grouping import grouped
from pytest_auditevals.report import words
from pytest_auditevals.report.html import scored
from pytest_auditevals.schema.marks import Marks
from pytest_auditevals.schema.measurement import Measurement
from pytest_auditevals.schema.outcomes import Verdict
from pytest_auditevals.schema.reasons import Reason, Why
from pytest_auditevals.schema.summary import BarResult, GoldsetSummary, Rate, RateBar, ResultSummary, Summary
from pytest_auditevals.scoring.metrics import metric_of
from pytest_auditevals.stats.intervals import exact_interval
from pytest_auditevals.wording import count, percent

# Each verdict's tone, and its word for a reader who has not met the five verdicts.
VERDICTS = {
    "pass": ("good", "Passed"),
    "fail": ("bad", "Failed"),
    "incomplete": ("bad", "Incomplete"),
    "partial": ("warn", "Partial run"),
    "none": ("warn", "No verdict"),
}
SIGNS = {"good": "✓", "bad": "✗", "warn": "!", "plain": ""}
GOLDSET_STATUSES = {
    "signed off": "Signed off",
    "fixture": "Not signed off: made for trying things out, and confirmed by no expert",
    "unsigned": "Not signed off: no expert has confirmed them as they now stand",
}
MISS_CAUSES = {
    "never_reached": "The passage that it needed never reached it",
    "reached_not_used": "It had the passage that it needed",
    "unknown": "Not known whether it had the passage",
    "no_answer": "There was no usable answer",
}
# What the names that engineers give to bars stand for.
GLOSSARY = {
    "recall": ("Recall", "The share of the expected findings that it found. It is not a product recall."),
    "issue_precision": ("Precision", "The share of the issues that it raised which the answer key expects."),
    "false_pass_rate": ("False pass", "A case that is not clean, which it passed as clean."),
    "false_alarm_rate": ("False alarm", "A clean case, which it flagged."),
    "flake_rate": ("Steady", "Of a case: all attempts at it pass, or all fail. Otherwise luck decides."),
}
_OUTCOMES = {
    "pass": "passed",
    "miss": "got something wrong",
    "invalid": "gave an unusable answer",
    "error": "ended with no result",
    "unasked": "were not asked, and count in no figure",
}


def plain(name: str) -> str:
    return name.replace("_", " ")


def metric_name(metric: str) -> str:
    return metric_of(metric).label or plain(metric)


def outcomes(trials: dict[str, int]) -> str:
    return ", ".join(f"{trials[name]:,} {said}" for name, said in _OUTCOMES.items() if trials.get(name))


def headline(summary: Summary) -> tuple[str, str]:
    """The page's tone and first words. A run that fails the process is never headed as anything milder."""
    tone, word = VERDICTS[summary.verdict]
    if summary.verdict.fails or not summary.failed:
        return tone, word + ", and stopped early" * bool(summary.stopped)
    return "bad", "Not accepted for release" if summary.gate else f"{word}, with failures"


@dataclass(frozen=True)
class WholeBar:
    """A bar as the user wrote it. With `per`, the summary has an entry for each of its slices."""

    entries: list[BarResult]  # the worst first
    broken: int  # how many of them

    @property
    def worst(self) -> BarResult:
        return self.entries[0]

    @property
    def unmet(self) -> list[BarResult]:
        return [entry for entry in self.entries if entry.verdict is not Verdict.PASS]


def _could_yet_be_met(bar: BarResult) -> bool:
    """If every trial that has no answer came out right."""
    if not isinstance(bar, RateBar) or not bar.unanswered:
        return False
    misses = bar.misses - bar.unanswered
    value = 1 - misses / bar.total if metric_of(bar.metric).higher_is_better else misses / bar.total
    within = (bar.at_least or 0) <= value <= (1 if bar.at_most is None else bar.at_most)
    return within and (bar.max_misses is None or misses <= bar.max_misses)


def is_broken(result: ResultSummary, bar: BarResult) -> bool:
    """In an incomplete result, only if the trials that are lost could not mend it."""
    return bar.verdict is Verdict.FAIL and not (
        result.verdict is Verdict.INCOMPLETE and _could_yet_be_met(bar)
    )


def bars(result: ResultSummary) -> list[WholeBar]:
    """Those that are not met come first, and of them those that count single misses."""

    def margin(bar: BarResult) -> tuple[bool, bool, float]:
        higher = metric_of(bar.metric).higher_is_better if bar.at_most is None else False
        goodness = (bar.value or 0) * (1 if higher else -1)
        return bar.verdict is Verdict.PASS, not is_broken(result, bar), goodness

    ranked = sorted(result.bars, key=lambda bar: bar.verdict is Verdict.PASS or bar.max_misses is None)
    entries = grouped(ranked, lambda bar: (bar.name, bar.metric, words.required(bar)))
    whole = [
        WholeBar(sorted(own, key=margin), sum(is_broken(result, bar) for bar in own))
        for own in entries.values()
    ]
    return sorted(whole, key=lambda bar: (not bar.unmet, not bar.broken))


def measure_name(measured: Measurement) -> str:
    """What was measured, and of which part."""
    if not isinstance(measured, Rate):
        setting = scored.setting(measured.where)
        return scored.name(measured.metric) + (f" ({setting})" if setting else "")
    parts = (
        f"type “{plain(value)}”"
        if key == "failure_type" and isinstance(value, str)
        else plain(describe({key: value}))
        for key, value in measured.where.items()
    )
    return metric_name(measured.metric) + (f" ({', '.join(parts)})" if measured.where else "")


def measured(bar: BarResult) -> str:
    """In the terms of what is required: a count of misses beside a count, and a share beside a share."""
    if isinstance(bar, RateBar) and bar.stopped:
        return words.measured(bar)
    if isinstance(bar, RateBar) and bar.total and bar.at_least is None and bar.at_most is None:
        metric = metric_of(bar.metric)
        own = f"{bar.misses - bar.unanswered:,} of {bar.total:,} {metric.fault}"
        if metric.higher_is_better:
            own = f"{bar.count:,} of {bar.total:,}, with {bar.misses - bar.unanswered:,} {metric.fault}"
        return (
            own
            + (f", {bar.unanswered:,} with no answer" if bar.unanswered else "")
            + ", by citation" * bool(bar.by_citation)
        )
    if isinstance(bar, RateBar) or bar.value is None:
        return words.measured(bar)
    level = bar.at_most if bar.at_least is None else bar.at_least
    bound = "" if bar.bound is None else f", bound {scored.figure(bar.metric, bar.bound, level)}"
    return scored.figure(bar.metric, bar.value, level) + bound


def required(bar: BarResult) -> str:
    if isinstance(bar, RateBar) and bar.max_misses == 0 and bar.at_least is None and bar.at_most is None:
        return f"none {metric_of(bar.metric).fault}"
    return words.required(bar, as_share=not isinstance(bar, RateBar) and scored.is_share(bar.metric))


def unplain(bar: BarResult) -> list[Reason]:
    """Why it is broken, where what was required and measured does not show that."""
    evident = (Why.TOO_MANY_MISSES, Why.VALUE_UNDER, Why.VALUE_OVER)
    return [reason for reason in bar.reasons if reason.code not in evident]


def other_reasons(result: ResultSummary) -> list[Reason]:
    """Those that the overview does not put in words of its own."""
    return [each for each in result.reasons if each.code not in (Why.BARS_BROKEN, Why.NOT_TOLERATED)]


def run_reason(reason: Reason) -> str:
    """Which test files were named is nothing to a manager."""
    if reason.code is Why.NOT_NAMED and isinstance(left_out := reason.details["goldsets"], list):
        return f"This run left out {count(len(left_out), 'other set')} of cases, named at the end."
    return str(reason)


def subject(summary: Summary) -> str:
    """What the verdict is of."""
    if len(summary.results) == 1:
        return title(summary.results[0])
    goldsets = {result.goldset for result in summary.goldsets}
    if len(goldsets) != 1 or summary.scores:
        return ""
    alike = sum(result.verdict is summary.verdict for result in summary.results)
    some = f"{alike} of " if 0 < alike < len(summary.results) else ""
    return f"{some}{len(summary.results)} systems on {min(goldsets)}"


def unit(rate: Rate) -> str:
    """What a tile's rate counts."""
    if metric_of(rate.metric).of_findings:
        return "findings"
    return "cases" if rate.metric == "flake_rate" else "trials"


def cautions(result: GoldsetSummary, *, technical: bool) -> list[Reason]:
    """How the system was reached means little to a manager, so it stands with the other technical facts."""
    return [each for each in result.provenance.cautions if (each.code is Why.INDIRECT) == technical]


def by_concern(results: list[ResultSummary]) -> list[tuple[int, ResultSummary]]:
    """Each with its number. What is lost comes first, then what failed, and then the fewest trials passed."""

    def rank(result: ResultSummary) -> tuple[bool, bool, float]:
        trials = result.trials if isinstance(result, GoldsetSummary) else {}
        asked = trials.get("planned", 0) - trials.get("unasked", 0)
        passed = trials["pass"] / asked if asked else 1
        return result.verdict is not Verdict.INCOMPLETE, result.verdict is not Verdict.FAIL, passed

    return sorted(enumerate(results), key=lambda each: rank(each[1]))


def title(result: ResultSummary) -> str:
    return words.title(result.goldset, result.system) if isinstance(result, GoldsetSummary) else result.title


def breaks_a_bar(result: GoldsetSummary, rate: Rate) -> bool:
    """Whether a bar on just this type of finding is broken. For a rate of no type, one on all of it."""
    own = (bar for bar in result.bars if bar.metric == rate.metric and is_broken(result, bar))
    if "failure_type" not in rate.where:
        return any(bar.where == rate.where for bar in own)
    return any(fold(str(bar.where.get("failure_type"))) == fold(rate.where["failure_type"]) for bar in own)


def worst_type(result: GoldsetSummary) -> Rate | None:
    """That whose share of misses weighs most. Trials with no answer say nothing of a type."""

    def harm(rate: Rate) -> float:
        return result.failure_types[rate.where["failure_type"]].cost * (missed(rate) / rate.total)

    def missed(rate: Rate) -> int:
        return rate.total - rate.count - rate.unanswered

    return max(filter(missed, result.recall_by_type), key=harm, default=None)


def css_text(text: str) -> str:
    """For a string in a style sheet, in which it can end nothing."""
    return "".join(each if each.isascii() and each.isalnum() else f"\\{ord(each):06x}" for each in text)


def rate_name(rate: Rate) -> str:
    """A trial with no answer counts against a system, but it flagged and passed nothing."""
    counted = rate.unanswered and not metric_of(rate.metric).higher_is_better
    return metric_name(rate.metric) + (", or with no answer" if counted else "")


def closest_issue(marks: Marks, finding_id: str) -> int | None:
    """An issue that counts as another finding is about that one."""
    if not (closest := marks.closest.get(finding_id)):
        return None
    raises = [id for id, found in marks.matches.items() if closest.issue in found]
    return closest.issue if finding_id in raises or not raises else None


def miss_reason(marks: Marks, finding_id: str) -> str:
    if not marks.answered:
        return MISS_CAUSES["no_answer"]
    if finding_id in marks.near_misses:
        return "It was raised, but with the wrong status, too late or at too great a length"
    # A run of format 1 does not say which issue came closest.
    if closest_issue(marks, finding_id) is not None or (marks.false_issues and not marks.closest):
        return "Another issue was raised, which did not count as this one"
    return "Nothing was said about it"


def by_split(result: GoldsetSummary) -> dict[str, dict[str, Rate]]:
    """The rates by split and metric, where a run has several splits."""
    splits: dict[str, dict[str, Rate]] = {}
    for rate in result.metrics:
        if [*rate.where] == ["split"]:
            splits.setdefault(rate.where["split"], {})[rate.metric] = rate
    return splits


def tiles(result: GoldsetSummary) -> list[Rate]:
    rates = [rate for rate in result.metrics if not rate.where and metric_of(rate.metric).tile]
    known = (rate for rate in rates if rate.value is not None)
    return sorted(known, key=lambda rate: metric_of(rate.metric).tile)[:4]


def share(rate: Rate) -> str:
    """A run that stopped in mid-round has counts alone."""
    return "so far" if rate.value is None else percent(rate.value) + " by case" * bool(rate.stopped)


def recall_bar(result: GoldsetSummary, rate: Rate) -> float | None:
    """The highest level that a bar asks of exactly this slice."""
    same = (bar for bar in result.bars if (bar.metric, bar.where) == (rate.metric, rate.where))
    return max((bar.at_least for bar in same if bar.at_least is not None), default=None)


def unseen_misses(groups: int) -> float:
    """The share that a system may miss, though it missed nothing on this many documents."""
    return 1 - exact_interval(groups, groups)[0]


def digits(value: float | None) -> str:
    if value is None:
        return "unknown"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
