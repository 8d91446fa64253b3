"""Is the second system better than the first? Paired by case, tested over groups.

See docs/reference/compare.md.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import fsum

from pytest_auditevals.errors import InputError, some, suggest
from pytest_auditevals.evidence import pairing, ranking
from pytest_auditevals.evidence.flips import flips_of
from pytest_auditevals.evidence.instructions import instructions_of, prompt_diff
from pytest_auditevals.evidence.pairing import Side
from pytest_auditevals.gate.measurements import Tallies, observation_rows
from pytest_auditevals.gate.opening import OpenedRun
from pytest_auditevals.gate.regression import misses_by_repeat, on_same_cases
from pytest_auditevals.goldset.filters import Where, describe
from pytest_auditevals.reviews.suspects import suspect_labels
from pytest_auditevals.schema.comparison import (
    Compared,
    Comparison,
    Difference,
    DropGate,
    SideRate,
)
from pytest_auditevals.scoring.metrics import metric_of
from pytest_auditevals.stats.paired import LEVEL, TIE, holm, paired_difference
from pytest_auditevals.wording import points

_BY_ASSERTIONS = ("pass_rate", "flake_rate")


def compare(
    runs: list[OpenedRun],
    *,
    metric: str | None = None,
    where: Where | None = None,
    baseline: str | None = None,
    system: str | None = None,
    goldset: str | None = None,
    max_drop: float | None = None,
) -> Compared:
    """The systems of one run, or those of two, in pairs. Three or more systems or runs are ranked."""
    for run in runs:
        run.refuse_if_unfinished("a comparison")
    where, by_run = where or {}, [pairing.sides(run, goldset) for run in runs]
    firsts, seconds, pairs = by_run[0], list[Side](), list[tuple[Side, Side]]()
    if len(runs) > 2:
        _check_rankable(runs, baseline, max_drop)
        firsts = pairing.of_system([side for own in by_run for side in own], system)
        if not (fields := ranking.fields(firsts)):
            raise InputError("no goldset has three results in these runs. Compare two runs at a time.")
    else:
        fields = {} if system else ranking.fields([side for own in by_run for side in own])
        ranked = fields if max_drop is None else ()  # A gate with no pair to judge would pass.
        if len(runs) == 1:
            pairs = pairing.pair_in_one_run(firsts, baseline, system, ranked)
        else:
            seconds = pairing.of_system(by_run[1], system)
            in_both = system in {side.system for side in firsts}
            firsts = pairing.of_system(firsts, baseline or (system if in_both else None))
            pairs = pairing.pair_across_runs(firsts, seconds, not baseline, ranked)
    left = [side for side in (*firsts, *seconds) if not any(side in pair for pair in pairs)]
    pairs = [(first, second) for first, second in (_sliced(pair, where) for pair in pairs)]
    tested = [_differences(first, second, metric, where) for first, second in pairs]
    _adjust([row for rows in tested for row in rows])
    comparisons = [_comparison(*pair, rows, where) for pair, rows in zip(pairs, tested, strict=True)]
    gate = None
    if max_drop is not None:
        reasons = [
            f"{each.title}: {reason}"
            for pair, each in zip(pairs, comparisons, strict=True)
            for reason in _regressions(*pair, each, max_drop)
        ]
        reasons += [f"{s.entry.title} is not in the second run" for s in left if seconds and s in firsts]
        gate = DropGate(max_drop, not reasons, reasons)
    summaries = [run.summary for run in runs]
    unpaired = [
        f"{side.entry.title} of {side.opened.summary.run}" for side in left if side.goldset not in fields
    ]
    unpaired += [f"{e.title} of {s.run} (scores have no cases to pair)" for s in summaries for e in s.scores]
    repeated = ("metric", "difference", "interval", "p_value", "flips") if len(comparisons) == 1 else ()
    found = Compared(
        runs=[summary.run for summary in summaries],
        where=where,
        gate=gate,
        comparisons=comparisons,
        not_compared=unpaired,
        **{key: getattr(comparisons[0], key) for key in repeated},
    )
    for field in fields.values():
        _add_ranking(found, _sliced(field, where), metric)
    return found


def _check_rankable(runs: list[OpenedRun], baseline: str | None, max_drop: float | None) -> None:
    if baseline or max_drop is not None:
        raise InputError("--baseline and --max-drop are for one or two runs. Three or more are only ranked.")
    for id, times in Counter(run.summary.run for run in runs).items():
        if times > 1:
            raise InputError(f"the run {id} is named twice, and would agree with itself. Name it once.")


def _sliced(sides: Sequence[Side], where: Where) -> list[Side]:
    """With only the cases that are in the slice on any side."""
    ids = {id for side in sides for id in side.selected(where)}
    if not all(ids & side.result.by_case.keys() for side in sides) and where:
        raise InputError(
            f"{sides[0].goldset}: there are no observations with {describe(where)}. Check --where."
        )
    return [side.narrowed(ids) for side in sides]


def _add_ranking(found: Compared, field: list[Side], metric: str | None) -> None:
    ids = ranking.common_cases(field)
    rows = ranking.rank([side.narrowed(set(ids)) for side in field], metric, found.where)
    found.ranking += rows
    found.suspect_labels += suspect_labels([side.result for side in field], ids, found.where)
    notes = [*ranking.limits(field, ids, rows), *_standing(field)]
    found.notes += [note for note in notes if note not in found.notes]


def _title(first: Side, second: Side) -> str:
    def name(side: Side) -> str:
        summary = side.opened.summary
        run = f" in {summary.run}" + (f" ({summary.note})" if summary.note else "")
        return side.system + ("" if first.opened is second.opened else run)

    return f"{second.goldset}: {name(second)} against {name(first)}"


def _differences(first: Side, second: Side, metric: str | None, where: Where) -> list[Difference]:
    """That of the chosen metric comes first."""
    name, (ids, _) = _title(first, second), pairing.match_cases(first.result, second.result)
    if not ids:
        raise InputError(
            f"{name}: no case is the same in both. Replay the older run against today's labels with "
            "--audit-replay, and compare that."
        )
    # The baseline's bars came first. A primary metric that is named only afterwards is a choice of the data.
    primary = first.result.bars.primary
    rows = {row.metric: row for row in _rows(first, second, ids, where, primary)}
    chosen = metric or primary or "pass_rate"
    if chosen not in rows:
        among = f" with {describe(where)}" if where else ""
        remedy = suggest(chosen, rows) if rows else "Check --where."
        raise InputError(f"{name}: the two have no observations of {chosen!r}{among} in common. {remedy}")
    return [rows.pop(chosen), *rows.values()]


def _comparison(first: Side, second: Side, rows: list[Difference], where: Where) -> Comparison:
    ids, cases = pairing.match_cases(first.result, second.result)
    unmatched = pairing.unmatched_evidence(first, second, ids)
    notes = [*_limits(rows[0], any(row.role == "primary" for row in rows))]
    notes += [f"The evidence was not matched: {unmatched}."] if unmatched else []
    flips, answers, expected_flips = flips_of(first.result, second.result, ids, where)
    before, after = (misses_by_repeat(side.result) for side in (first, second))
    return Comparison(
        **vars(rows[0]),
        title=_title(first, second),
        goldset=second.goldset,
        first=first.about(),
        second=second.about(),
        metrics=rows,
        on_these_cases=on_same_cases({id: before[id] for id in ids}, after, second.result.goldset),
        flips=flips,
        flipped_answers=answers,
        expected_flips=expected_flips,
        cases=cases,
        settings=pairing.setting_differences(first, second),
        prompt_diff=prompt_diff(*(instructions_of(side.opened.run, side.result) for side in (first, second))),
        evidence_matched=not unmatched,
        notes=notes + _notes(first, second),
        conclusion=_conclusion(rows[0]),
    )


def _rows(first: Side, second: Side, ids: list[str], where: Where, primary: str) -> Iterator[Difference]:
    # The baseline's cases serve for both, so that a group has the same members on either side.
    cases = {id: first.result.goldset.by_id[id] for id in ids}
    tallies = [
        Tallies(
            (cases[c.id], repeat, seen) for c, repeat, seen in observation_rows(side.result) if c.id in cases
        )
        for side in (first, second)
    ]
    for metric in first.result.metrics:
        if metric == "flake_rate" and first.result.plan.repeats != second.result.plan.repeats:
            continue  # More repeats show more flakes.
        before, after = (each.slice(metric, where) for each in tallies)
        rates = _in_common(before.by_group(), after.by_group())
        if not rates[0]:
            continue
        paired, by_case = paired_difference(*rates), _in_common(before.by_case(), after.by_case())
        yield Difference(
            metric=metric,
            role="primary" if metric == primary and not where else "exploratory",
            higher_is_better=metric_of(metric).higher_is_better,
            by_citation=metric_of(metric).of_findings and any(f.by_citation for f in before.findings),
            rates=[
                SideRate(side.count, side.total, side.value, fsum(groups) / len(groups))
                for side, groups in zip((before, after), rates, strict=True)
            ],
            difference=paired.difference,
            case_weighted=(fsum(by_case[1]) - fsum(by_case[0])) / len(by_case[0]) if by_case[0] else None,
            interval=paired.interval,
            p_value=paired.p_value,
            groups=paired.groups,
            unpaired_groups=len(before.by_group().keys() ^ after.by_group()),
            differing=paired.differing,
            too_few_groups=paired.least_p_value > LEVEL,
        )


def _in_common(first: dict[str, float], second: dict[str, float]) -> tuple[list[float], list[float]]:
    keys = sorted(first.keys() & second)
    return [first[key] for key in keys], [second[key] for key in keys]


def _notes(first: Side, second: Side) -> list[str]:
    notes = []
    if first.result.plan.repeats != second.result.plan.repeats:
        notes.append("The repeats differ, and with more of them a case is less likely to pass every one.")
    if first.result.plan == second.result.plan and first.opened.summary.run == second.opened.summary.run:
        notes.append("Both sides are the same result of the same run.")
    return notes + _standing([first, second])


def _standing(sides: list[Side]) -> list[str]:
    """What weakens any of them as evidence. What several have in common is said once."""
    notes, cautioned = [], dict[str, dict[str, None]]()
    if len({tuple(side.entry.assertions) for side in sides}) > 1:
        notes.append("The tests' assertions differ, so a pass does not mean the same for each.")
    by_run = len({side.system for side in sides}) < len(sides)
    for side in sides:
        summary = side.opened.summary
        notes += [f"{summary.run} is a replay of {summary.replay_of}."] if summary.replay_of else []
        notes += [f"{summary.run} took answers from {summary.reuse.run}."] if summary.reuse else []
        notes += [f"{summary.run} is partial: {reason}." for reason in summary.reasons]
        for caution in side.entry.provenance.cautions:
            cautioned.setdefault(str(caution), {})[
                f"{side.system} in {summary.run}" if by_run else side.system
            ] = None
    return [*dict.fromkeys(notes), *(f"{some(systems, 12)}: {each}" for each, systems in cautioned.items())]


def _adjust(tested: list[Difference]) -> None:
    """The primary tests are one family, however many systems there are, and all the rest another."""
    for role in ("primary", "exploratory"):
        rows = [row for row in tested if row.role == role]
        for row, adjusted in zip(rows, holm([row.p_value for row in rows]), strict=True):
            row.adjusted_p_value = adjusted
            if adjusted <= LEVEL:
                row.finding = "better" if (row.difference > 0) == row.higher_is_better else "worse"
            row.caveat = _caveat(row)


def _caveat(row: Difference) -> str:
    holds_zero, (first, second) = row.interval[0] <= 0 <= row.interval[1], row.rates
    caveats, found = [], row.adjusted_p_value <= LEVEL
    if row.unpaired_groups:
        caveats.append("The difference is over only the groups in which both have observations.")
    if not (found or holds_zero):
        caveats.append("The interval leaves out 0, but the corrected p-value decides.")
    if found and holds_zero:
        caveats.append(
            "The interval holds 0, since it allows for other documents unlike any of these. The p-value "
            "decides, and says that on these documents the difference is more than chance."
        )
    if found and ((second.value or 0) - (first.value or 0)) * row.difference <= 0:
        caveats.append("The pooled rates do not show it, since there the largest documents weigh the most.")
    return " ".join(caveats)


def _conclusion(row: Difference) -> str:
    said = f"The second is {row.finding}" if row.adjusted_p_value <= LEVEL else "No difference was found"
    corrected = f", or {row.adjusted_p_value:.3g} with Holm's correction" * (
        row.adjusted_p_value != row.p_value
    )
    figures = f"{points(row.difference)} points, p = {row.p_value:.3g}{corrected}"
    return f"{said} on {row.metric} ({row.role}): {figures}. {row.caveat}".strip()


def _limits(row: Difference, has_primary: bool) -> Iterator[str]:
    if row.too_few_groups:
        yield (
            f"Too few groups differ for the test to tell: {row.differing} of {row.groups}, and it "
            "takes 6. That does not make the two equal."
        )
    if row.unpaired_groups:
        yield f"Groups left out, since only one side has {row.metric} in them: {row.unpaired_groups}."
    if not has_primary:
        yield "Every test here is exploratory. Only the `primary` metric of the baseline's bars.yaml is not."


def _regressions(first: Side, second: Side, comparison: Comparison, max_drop: float) -> Iterator[str]:
    metric = comparison.metric
    drop = -comparison.difference if comparison.higher_is_better else comparison.difference
    if drop > max_drop + TIE:
        yield f"{metric} got worse by {drop:.6g}, and --max-drop is {max_drop:g}"
    # Either would let a regression pass unmeasured.
    if unrun := [id for id in comparison.cases.removed if id in second.result.goldset.by_id]:
        yield f"the second left out cases that are still in its goldset: {some(unrun)}"
    dropped = [name for name in first.entry.assertions if name not in second.entry.assertions]
    if dropped and metric in _BY_ASSERTIONS:
        yield f"the second was not held to {some(dropped)}, which makes its {metric} easier"
