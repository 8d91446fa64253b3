"""What fell since a baseline, in the same words in every output."""

from pytest_auditevals.errors import some
from pytest_auditevals.report.words import case_name
from pytest_auditevals.schema.outcomes import Verdict
from pytest_auditevals.schema.regression import Fall, SameCases
from pytest_auditevals.schema.summary import AgainstBaseline
from pytest_auditevals.wording import count

_STATES = {Verdict.PASS: "no worse", Verdict.FAIL: "FAILED"}


def totals(same: SameCases) -> str:
    then, now = (f"{count(misses, 'miss')} in {count(n, 'trial')}" for misses, n in (same.before, same.after))
    return f"{then}, and now {now}"


def on_these_cases(same: SameCases) -> str:
    return f"On these {count(same.cases, 'case')}: {same.finding} ({totals(same)})."


def headline(baseline: AgainstBaseline) -> str:
    state = _STATES.get(baseline.verdict, "unproven")
    if baseline.verdict is Verdict.PASS and baseline.lost:
        state = "cannot tell"
    return (
        f"Against the baseline {baseline.run}: {state} ({count(baseline.cases, 'case')}: {totals(baseline)})."
    )


def change(fall: Fall) -> str:
    then, now = (f"{count(misses, 'miss')} in {repeats}" for misses, repeats in (fall.before, fall.after))
    return f"{then} repeats, and now {now}"


def falls(same: SameCases) -> list[str]:
    return [
        f"{case_name(fall.case_id)}{f' ({fall.finding})' if fall.finding else ''}: {change(fall)}"
        for fall in same.fell
    ]


def limits(same: SameCases) -> list[str]:
    unseen = same.too_few_repeats and not same.fell
    lines = ["There are too few repeats to notice one lost case. Give both runs ten."] * unseen
    if isinstance(same, AgainstBaseline):
        apart = {"Not in the baseline": same.added, "Only in the baseline": same.removed}
        lines += [f"{where}, so not compared: {some(ids)}." for where, ids in apart.items() if ids]
    return lines


def details(baseline: AgainstBaseline) -> list[str]:
    """While errors count as misses, no case is said to have fallen."""
    if baseline.verdict is Verdict.PASS and baseline.lost:
        return [f"Always passed, and now never: {some(map(case_name, baseline.lost))}.", *limits(baseline)]
    return [*(falls(baseline) if baseline.verdict is Verdict.FAIL else ()), *limits(baseline)]
