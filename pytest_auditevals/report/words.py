"""How figures and verdicts are put into words, the same in every output."""

from collections.abc import Sequence

from pytest_auditevals.goldset.filters import describe
from pytest_auditevals.schema.outcomes import MissCause, Verdict
from pytest_auditevals.schema.summary import (
    AgainstBaseline,
    BarResult,
    JudgedBar,
    Rate,
    RateBar,
    Summary,
    Usage,
)
from pytest_auditevals.scoring.metrics import metric_of
from pytest_auditevals.wording import as_given, count, dollars, percent, result_title

MEANINGS = {
    Verdict.PASS: "Every bar was met.",
    Verdict.NONE: "Nothing failed, but there are no bars to meet.",
    Verdict.PARTIAL: "Only part of the run was chosen, so the bars were not judged.",
    Verdict.FAIL: "A bar was broken, or a trial failed with no bar to tolerate it.",
    Verdict.INCOMPLETE: "Some trials have no result, so the run proves nothing yet.",
}
INTERVAL = "average over such documents"
_CLOSE = 0.1  # A bar that a rerun turns this often is a close call.
MISS_CAUSES = {
    MissCause.NOT_RETRIEVED: "never reached the model",
    MissCause.NOT_USED: "reached it",
    MissCause.UNKNOWN: "retrieval unknown",
    MissCause.NO_ANSWER: "no usable answer",
}


def case_name(id: str, files: Sequence[str] = ()) -> str:
    """An id with no letter in it would be read as a count, and says nothing of its document."""
    if any(character.isalpha() for character in id):
        return id
    return f"case {id}" + (f" ({', '.join(files)})" if files else "")


def system_name(system: str) -> str:
    """Code that a test calls itself goes by that test's id, of which a reader needs only the last part."""
    return system.rpartition("::")[2].removeprefix("test_").replace("_", " ") if "::" in system else system


def title(goldset: str, system: str) -> str:
    return result_title(goldset, system_name(system))


def faults(rate: Rate) -> str:
    """As "10 flagged, 5 with no answer". Blank if every trial had an answer."""
    if not rate.unanswered:
        return ""
    metric = metric_of(rate.metric)
    own = (rate.total - rate.count if metric.higher_is_better else rate.count) - rate.unanswered
    return (f"{own:,} {metric.fault}, " if own else "") + f"{rate.unanswered:,} with no answer"


def faults_in(metric: str, against: int, unanswered: int, total: int) -> str:
    """Of one case, as "missed in 3 of 10, no answer in 2"."""
    if against == unanswered:
        return f"no answer in {unanswered} of {total}"
    own = f"{metric_of(metric).fault} in {against - unanswered} of {total}"
    return own + (f", no answer in {unanswered}" if unanswered else "")


def meaning(summary: Summary) -> str:
    empty = summary.verdict is Verdict.NONE and not summary.results
    if summary.verdict is Verdict.FAIL and summary.baseline and summary.baseline.verdict is Verdict.FAIL:
        return "It does not hold up against the baseline."
    return "No goldset test ran." if empty else MEANINGS[summary.verdict]


def so_far(rate: Rate) -> str:
    """Of a result that stopped early."""
    counted = f"{rate.count}/{rate.total} so far" if rate.total else "not measured"
    return counted if rate.value is None else f"{percent(rate.value)} by case ({counted})"


def span(interval: tuple[float, float] | None) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}" if interval else ""


def cost(usage: Usage) -> str:
    partly_known = usage.cost is None and usage.known_cost
    known = dollars(usage.cost) + (f" (at least {dollars(usage.known_cost)})" if partly_known else "")
    return known + (
        f", and up to {dollars(usage.doubtful_cost)} for failed calls" if usage.doubtful_cost else ""
    )


def bar_state(bar: BarResult | AgainstBaseline) -> str:
    return {Verdict.PASS: "met", Verdict.FAIL: "BROKEN"}.get(bar.verdict, "unproven")


def bar_name(bar: BarResult) -> str:
    return f"{bar.name} ({describe(bar.where)})" if bar.where else bar.name


def _level(bar: BarResult, value: float) -> str:
    if not isinstance(bar, Rate):  # A lift, an AUROC.
        return f"{value:.4g}"
    return percent(value, bar.at_most if bar.at_least is None else bar.at_least)


def _misses(bar: BarResult, number: int) -> str:
    return count(number, "false alarm" if bar.metric == "false_alarm_rate" else "miss")


def required(bar: BarResult, *, as_share: bool = False) -> str:
    levels = {"at least": bar.at_least, "at most": bar.at_most}
    asked = [
        f"{side} {as_given(level) if as_share else _level(bar, level)}"
        for side, level in levels.items()
        if level is not None
    ]
    asked += [f"{as_given(bar.confidence)} sure"] if bar.confidence else []
    asked += [] if bar.max_misses is None else [f"at most {_misses(bar, bar.max_misses)}"]
    return ", ".join(asked)


def _wrong(bar: RateBar) -> str:
    return faults(bar) or ("" if bar.max_misses is None else _misses(bar, bar.misses))


def measured(bar: BarResult) -> str:
    if isinstance(bar, RateBar) and bar.stopped:
        settled = f"settled in round {bar.round}" if bar.round else ""
        return ", ".join(filter(None, [so_far(bar), _wrong(bar), settled]))
    if bar.value is None:
        return "no observations"
    bound = [] if bar.bound is None else [f"bound {_level(bar, bar.bound)}"]
    if not isinstance(bar, RateBar):
        return ", ".join([_level(bar, bar.value), *bound])
    level = bar.corrected if isinstance(bar, JudgedBar) else None
    corrected = "" if level is None else f"corrected {_level(bar, level)}"
    value = f"{_level(bar, bar.value)} ({bar.count}/{bar.total})"
    return ", ".join(
        filter(None, [value, _wrong(bar), *bound, corrected, "by citation" if bar.by_citation else ""])
    )


def close_call(bar: BarResult) -> str:
    chance = bar.rerun_turns if isinstance(bar, RateBar) else None
    if chance is None or chance < _CLOSE:
        return ""
    other = "break" if bar.verdict is Verdict.PASS else "meet"
    return f"Close call: about {round(chance * 10)} in 10 reruns of the same system would {other} it."


def bar_failure(bar: BarResult) -> list[str]:
    """Why a bar is broken, then what was missed."""
    lines = [f"required {required(bar)}; measured {measured(bar)}: {'; '.join(map(str, bar.reasons))}"]
    for each in bar.missed if isinstance(bar, RateBar) else ():
        name = case_name(each.case_id)
        what = f": {each.what}" if each.what else ""
        lines.append(f"{name}{what} ({faults_in(bar.metric, each.misses, each.unanswered, each.total)})")
    if isinstance(bar, RateBar) and bar.more_missed:
        lines.append(f"and {bar.more_missed:,} more")
    return lines
