"""How well one set of labels matches another: a judge against people, or statuses against the goldset.

A pair is (true label, given label). A row's weight is 1 / its chance of being sampled for review.
Only the intervals need scipy, so they import it when called.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum, inf
from typing import NamedTuple

from pytest_auditevals.errors import InputError


@dataclass(frozen=True)
class ClassFigures:
    """A figure with nothing in its denominator is None."""

    support: float
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True)
class Agreement:
    confusion: dict[str, dict[str, float]]  # True label, then given label.
    agreement: float | None
    kappa: float | None
    classes: dict[str, ClassFigures]
    macro_f1: float | None


@dataclass(frozen=True)
class Estimate:
    """A rate, and the rows and groups behind it. With no rows it is None, in the interval (0, 1)."""

    value: float | None
    interval: tuple[float, float]
    rows: int
    groups: int


class Graded(NamedTuple):
    """One question that both people and a judge answered. True is "yes", which makes a hit."""

    truth: bool
    judged: bool
    weight: float
    group: str


def label_agreement(
    pairs: Sequence[tuple[str, str]],
    weights: Sequence[float] | None = None,
    *,
    labels: Sequence[str] | None = None,
) -> Agreement:
    """The confusion matrix and the figures read from it.

    `labels` names the classes and their order. Any other label, such as one for "no answer", stays in
    the matrix and counts against recall, but is no class. A class that never occurs is left out of macro-F1.
    """
    seen = sorted({label for pair in pairs for label in pair})
    names = list(dict.fromkeys([*(labels or []), *seen]))
    confusion: dict[str, dict[str, float]] = {name: dict.fromkeys(names, 0) for name in names}
    for (truth, given), weight in zip(pairs, _checked(weights, len(pairs)), strict=True):
        confusion[truth][given] += weight
    true_totals = {name: sum(confusion[name].values()) for name in names}
    given_totals = {name: sum(row[name] for row in confusion.values()) for name in names}
    classes = {
        name: ClassFigures(
            support=true_totals[name],
            precision=_ratio(confusion[name][name], given_totals[name]),
            recall=_ratio(confusion[name][name], true_totals[name]),
            f1=_ratio(2 * confusion[name][name], true_totals[name] + given_totals[name]),
        )
        for name in labels or names
    }
    total = fsum(true_totals.values())
    agreed = fsum(confusion[name][name] for name in names)
    by_chance = fsum(true_totals[name] * given_totals[name] for name in names)
    scores = [figures.f1 for figures in classes.values() if figures.f1 is not None]
    return Agreement(
        confusion=confusion,
        agreement=_ratio(agreed, total),
        kappa=_ratio(agreed * total - by_chance, total * total - by_chance),
        classes=classes,
        macro_f1=_ratio(fsum(scores), len(scores)),
    )


def true_rates(
    rows: Sequence[Graded], *, weighted: bool = True, alpha: float = 0.025
) -> tuple[Estimate, Estimate]:
    """The true-positive and the true-negative rate, with `alpha` in each tail. True is the positive class.

    With equal weights, and a group for each row, the intervals are Clopper-Pearson's.
    """
    # A thin sample of one verdict may hold none of the judge's mistakes, so the imagined group is as heavy
    # as a row with that verdict. If a weighted sample has no such row, nothing bounds those mistakes.
    unsampled = inf if weighted else 1.0
    heaviest = {
        verdict: max((row.weight for row in rows if row.judged == verdict), default=unsampled)
        for verdict in (True, False)
    }

    def rate(truth: bool) -> Estimate:
        of_class = [(row.judged == truth, row) for row in rows if row.truth == truth]
        return _estimate(of_class, alpha, unseen_miss=heaviest[not truth], unseen_hit=heaviest[truth])

    return rate(True), rate(False)


def corrected_rate(judged_rate: float, rows: Sequence[Graded], *, alpha: float = 0.025) -> Estimate:
    """The rate of True that people would have found, had they reviewed all that the judge did.

    Each of the judge's two verdicts is scaled by how often its reviews say True, so oversampling either
    verdict cannot bias it. An unreviewed False stays False; with no review of a True there is no value.
    The interval covers the review's sampling error, and not the judged rate's own.
    """
    upheld, overturned = (
        _estimate([(row.truth, row) for row in rows if row.judged == verdict], alpha)
        for verdict in (True, False)
    )

    def mix(of_true: float | None, of_false: float | None) -> float:
        return judged_rate * (of_true or 0.0) + (1 - judged_rate) * (of_false or 0.0)

    known = upheld.rows > 0 or judged_rate == 0
    return Estimate(
        value=mix(upheld.value, overturned.value) if known else None,
        interval=(
            mix(upheld.interval[0], overturned.interval[0]),
            mix(upheld.interval[1], overturned.interval[1]),
        ),
        rows=len(rows),
        groups=len({row.group for row in rows}),
    )


def more_groups_needed(miss_rates: Sequence[float], at_most: float, alpha: float = 0.05) -> int | None:
    """How many more groups with no miss bring the miss rate's upper bound down to `at_most`.

    None if a billion would not, as with a bar of 0.
    """
    from pytest_auditevals.stats.intervals import weighted_lower

    so_far = [(1 - rate, 1.0, 1) for rate in miss_rates]

    def enough(more: int) -> bool:
        return 1 - weighted_lower([*so_far, (1.0, 1.0, more)], alpha) <= at_most

    if enough(0):  # Asked apart, because one more group can loosen the bound a little.
        return 0
    counts = range(10**9)
    return bisect_left(counts, True, key=enough) if enough(counts[-1]) else None


def _estimate(
    outcomes: Sequence[tuple[bool, Graded]], alpha: float, unseen_miss: float = 0.0, unseen_hit: float = 0.0
) -> Estimate:
    """The weighted share of hits. `unseen_*` is the weight that a row absent from the sample could have."""
    from pytest_auditevals.stats.intervals import weighted_lower

    if not outcomes:
        return Estimate(None, (0.0, 1.0), 0, 0)
    hits: dict[str, float] = defaultdict(float)
    totals: dict[str, float] = defaultdict(float)
    for hit, row in outcomes:
        hits[row.group] += hit * row.weight
        totals[row.group] += row.weight
    value = fsum(hits.values()) / fsum(totals.values())

    def lower(of_hits: bool, unseen: float) -> float:
        if unseen == inf:
            return 0.0
        rates = [
            ((hits[key] if of_hits else size - hits[key]) / size, size, 1) for key, size in totals.items()
        ]
        return weighted_lower(rates, alpha, imagined=max(unseen, *totals.values()))

    interval = lower(True, unseen_miss), 1 - lower(False, unseen_hit)
    return Estimate(value, interval, len(outcomes), len(totals))


def _checked(weights: Sequence[float] | None, rows: int) -> Sequence[float]:
    if weights is None:
        return [1] * rows
    for weight in weights:
        if not 0 < weight < inf:
            raise InputError(
                f"A weight of {weight} cannot be used. Give 1 / the row's chance of being sampled."
            )
    return weights


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
