"""The regression bar: a result against a baseline, by exact tests on the cases that both have."""

from pytest_auditevals.gate.reconcile import Result
from pytest_auditevals.goldset.model import Goldset
from pytest_auditevals.schema.outcomes import Outcome, Verdict
from pytest_auditevals.schema.reasons import Why
from pytest_auditevals.schema.regression import Baseline, CaseMisses, Fall, MissesByRepeat, SameCases
from pytest_auditevals.schema.summary import AgainstBaseline
from pytest_auditevals.stats import reruns
from pytest_auditevals.stats.reruns import Pair

_Pairs = dict[tuple[str, str | None], Pair]  # by case, and by finding unless it is the whole case
_NAMED = 10  # of the cases that fell only as a part of the total


def misses_by_repeat(result: Result) -> MissesByRepeat:
    """A trial's misses are the findings that it missed, or one if it failed in another way."""
    found = {}
    for id, trials in result.by_case.items():
        own = {f.id: [int(f.id not in t.marks.surfaced) for t in trials] for f in trials[0].case.findings}
        whole = [
            max(sum(misses[i] for misses in own.values()), int(trial.outcome is not Outcome.PASS))
            for i, trial in enumerate(trials)
        ]
        found[id] = CaseMisses(whole, own)
    return found


def on_same_cases(before: MissesByRepeat, after: MissesByRepeat, goldset: Goldset) -> SameCases:
    """Of the cases that both have. There must be one."""
    ids = [id for id in after if id in before]
    pairs: _Pairs = {(id, None): Pair(before[id].whole, after[id].whole) for id in ids}
    cases = [*pairs.values()]
    # A finding can be lost in a case that failed already. One that is all of its case needs no second test.
    for id in ids:
        for name, misses in after[id].findings.items():
            if (pair := Pair(before[id].findings[name], misses)) != pairs[id, None]:
                pairs[id, name] = pair
    p_value, falls = _test(pairs, goldset)
    swapped = {key: Pair(pair.after, pair.before) for key, pair in pairs.items()}
    then, now = zip(*cases, strict=True)
    return SameCases(
        finding="worse" if falls else "better" if _test(swapped, goldset)[1] else "no change found",
        cases=len(ids),
        before=(sum(map(sum, then)), sum(map(len, then))),
        after=(sum(map(sum, now)), sum(map(len, now))),
        p_value=p_value,
        fell=falls,
        lost=[id for id in ids if not any(before[id].whole) and all(after[id].whole)],
        too_few_repeats=not reruns.notices_a_lost_case(
            [*pairs.values()], min(map(len, then)), min(map(len, now))
        ),
    )


def _test(pairs: _Pairs, goldset: Goldset) -> tuple[float, list[Fall]]:
    """The total's p-value, and what fell if the second is worse."""
    p_value = reruns.total_p_value([pair for (_, finding), pair in pairs.items() if finding is None])
    level, falls = reruns.case_level([*pairs.values()]), []
    for (id, finding), pair in pairs.items():
        before, after = ((sum(misses), len(misses)) for misses in pair)
        if after[0] * before[1] > before[0] * after[1]:
            title = next((each.title for each in goldset.by_id[id].findings if each.id == finding), "")
            falls.append(Fall(id, title, before, after, pair.p_value, pair.p_value <= level))
    # Rounded, so that the order of equals does not depend on a machine's last digits.
    falls.sort(key=lambda fall: round(fall.p_value, 12))
    alone = [fall for fall in falls if fall.beyond_chance]
    return p_value, alone or (falls[:_NAMED] if p_value <= reruns.TOTAL_LEVEL else [])


def judge_baseline(
    result: Result, baseline: Baseline, assertions: list[str], *, lost: bool
) -> AgainstBaseline:
    """Errors count as misses, so with any `lost`, a fall proves as little as the lack of one."""
    same = on_same_cases(baseline.misses, misses_by_repeat(result), result.goldset)
    reasons = []
    if same.finding == "worse":
        why = Why.CASES_FELL if same.fell[0].beyond_chance else Why.TOTAL_FELL
        reasons.append(why(run=baseline.run, cases=[*dict.fromkeys(fall.case_id for fall in same.fell)]))
    if dropped := [name for name in baseline.assertions if name not in assertions]:
        reasons.append(Why.ASSERTIONS_DROPPED(run=baseline.run, assertions=dropped))
    return AgainstBaseline(
        **vars(same),
        run=baseline.run,
        system=baseline.system,
        verdict=Verdict.INCOMPLETE if lost else Verdict.FAIL if reasons else Verdict.PASS,
        reasons=[] if lost else reasons,
        added=[id for id in result.by_case if id not in baseline.misses],
        removed=[id for id in baseline.misses if id not in result.by_case],
    )
