"""Three or more systems or runs in order, and which cannot be told from the best.

See docs/reference/compare.md.
"""

from collections.abc import Iterator
from math import fsum

from pytest_auditevals.errors import InputError, some, suggest
from pytest_auditevals.evidence.pairing import Side, by_goldset, match_cases
from pytest_auditevals.gate.measurements import Slice, Tallies
from pytest_auditevals.goldset.filters import Where
from pytest_auditevals.reviews.suspects import FEWEST
from pytest_auditevals.schema.comparison import Ranked
from pytest_auditevals.schema.outcomes import Verdict
from pytest_auditevals.scoring.metrics import metric_of
from pytest_auditevals.stats.intervals import group_interval
from pytest_auditevals.stats.paired import LEVEL, paired_difference
from pytest_auditevals.wording import count


def fields(sides: list[Side]) -> dict[str, list[Side]]:
    """By goldset, its results, where they are of three or more systems or runs."""
    return {
        name: own
        for name, own in by_goldset(sides).items()
        if max(len({s.system for s in own}), len({s.opened.summary.run for s in own})) >= FEWEST
    }


def common_cases(field: list[Side]) -> list[str]:
    """Those that ask and expect the same of all."""
    first, *others = (side.result for side in field)
    shared = set(first.by_case).intersection(*(match_cases(first, other)[0] for other in others))
    if not shared:
        raise InputError(
            f"{first.plan.goldset}: no case is the same in all the runs. Replay the older ones against "
            "today's labels with --audit-replay, and compare those."
        )
    return [id for id in first.by_case if id in shared]


def rank(field: list[Side], metric: str | None, where: Where) -> list[Ranked]:
    """`field` holds only the common cases."""
    metric = metric or field[0].result.bars.primary or "pass_rate"
    rates = [Tallies.of(side.result).slice(metric, where) for side in field]
    groups = [rate.by_group() for rate in rates]
    if not (shared := sorted(set(groups[0]).intersection(*groups))):
        raise InputError(
            f"{field[0].goldset}: the systems have no observations of {metric!r} in common. "
            + suggest(metric, set(field[0].result.metrics) - {metric})
        )
    scores = [[own[group] for group in shared] for own in groups]
    sign = -1 if metric_of(metric).higher_is_better else 1
    keys = [round(sign * fsum(own) / len(own), 9) for own in scores]
    order = sorted(range(len(field)), key=keys.__getitem__)
    return [
        _row(field[i], rates[i], scores[i], scores[order[0]], 1 + sum(k < keys[i] for k in keys), len(field))
        for i in order
    ]


def _row(side: Side, rate: Slice, scores: list[float], best: list[float], rank: int, of: int) -> Ranked:
    paired, entry = paired_difference(best, scores), side.entry
    # The best was picked after looking, so any of the others could have been the one that a system meets.
    adjusted = min(1.0, paired.p_value * (of - 1))
    return Ranked(
        **vars(side.about()),
        rank=rank,
        prompt=entry.provenance.prompt,
        bars_met=sum(bar.verdict is Verdict.PASS for bar in entry.bars),
        bars=len(entry.bars),
        metric=rate.metric,
        count=rate.count,
        total=rate.total,
        value=rate.count / rate.total,
        group_mean=fsum(scores) / len(scores),
        interval=group_interval(scores),
        groups=len(scores),
        unpaired_groups=len(rate.by_group()) - len(scores),
        difference=paired.difference,
        p_value=paired.p_value,
        adjusted_p_value=adjusted,
        tied_with_best=adjusted > LEVEL,
        too_few_groups=paired.differing > 0 and paired.least_p_value * (of - 1) > LEVEL,
    )


def limits(field: list[Side], ids: list[str], rows: list[Ranked]) -> Iterator[str]:
    """What a reader of the table must know. `field` holds every case that ran."""
    best = rows[0]
    if left := sorted({id for side in field for id in side.result.by_case} - set(ids)):
        yield f"Left out, since they are not the same in all: {count(len(left), 'case')} ({some(left)})."
    if any(row.unpaired_groups for row in rows):
        yield f"The order rests on only the {count(best.groups, 'group')} in which all have {best.metric}."
    if any(row.too_few_groups for row in rows):
        yield (
            f"For some, too few of the {count(best.groups, 'group')} differ from the best for the test to "
            "tell. That does not make them equal."
        )
    behind = [row for row in rows if not row.tied_with_best]
    if any(max(r.interval[0], best.interval[0]) <= min(r.interval[1], best.interval[1]) for r in behind):
        yield (
            "A system can be behind although its interval overlaps the best's: the intervals are for new "
            "documents, and the test pairs the systems on the same ones."
        )
    if len({side.result.bars.model_dump_json(include={"bars"}) for side in field}) > 1:
        yield "The bars differ, so they are not the same to meet."
