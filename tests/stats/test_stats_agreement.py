import math
import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from pytest_auditevals.errors import InputError
from pytest_auditevals.stats.agreement import (
    Graded,
    corrected_rate,
    label_agreement,
    more_groups_needed,
    true_rates,
)
from pytest_auditevals.stats.intervals import exact_interval, group_interval

LABEL = st.sampled_from("abcd")


def graded(pairs, weights=None, groups=None):
    design = zip(pairs, weights or [1] * len(pairs), groups or range(len(pairs)), strict=True)
    return [Graded(*pair, weight, str(group)) for pair, weight, group in design]


def same(ours, theirs):
    return math.isnan(theirs) if ours is None else ours == pytest.approx(theirs, abs=1e-9)


@pytest.mark.filterwarnings("ignore")  # scikit-learn warns of each undefined figure.
@given(
    st.lists(st.tuples(LABEL, LABEL, st.floats(1, 50)), min_size=1, max_size=30),
    st.booleans(),
    st.sampled_from([None, ["c", "a", "b"]]),
)
def test_figures_equal_scikit_learns(rows, weighted, labels):
    truth, said, weights = map(list, zip(*rows, strict=True))
    weights = weights if weighted else None
    ours = label_agreement(list(zip(truth, said, strict=True)), weights, labels=labels)

    matrix = metrics.confusion_matrix(truth, said, labels=list(ours.confusion), sample_weight=weights)
    assert [n for row in ours.confusion.values() for n in row.values()] == pytest.approx(matrix.ravel())
    assert same(ours.agreement, metrics.accuracy_score(truth, said, sample_weight=weights))
    assert same(ours.kappa, metrics.cohen_kappa_score(truth, said, sample_weight=weights))
    options = {"labels": labels, "sample_weight": weights, "zero_division": math.nan}
    assert same(ours.macro_f1, metrics.f1_score(truth, said, average="macro", **options))
    theirs = zip(*metrics.precision_recall_fscore_support(truth, said, **options), strict=True)
    for figures, expected in zip(ours.classes.values(), theirs, strict=True):
        assert all(map(same, (figures.precision, figures.recall, figures.f1, figures.support), expected))


def test_no_rows_give_no_figures():
    figures = label_agreement([])
    assert (figures.agreement, figures.kappa, figures.macro_f1) == (None, None, None)
    assert [(rate.value, rate.interval) for rate in true_rates([])] == [(None, (0, 1))] * 2


@pytest.mark.parametrize("weight", [0, -1, math.nan, math.inf])
def test_an_impossible_weight_is_refused(weight):
    with pytest.raises(InputError, match="chance of being sampled"):
        label_agreement([("a", "a")], [weight])


def test_importing_it_loads_no_heavy_library():
    code = "import sys, pytest_auditevals.stats.agreement; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("weights", [None, [7.0] * 50])
def test_equal_independent_rows_get_clopper_pearson(weights):
    pairs = [(True, True)] * 18 + [(True, False)] * 2 + [(False, False)] * 27 + [(False, True)] * 3
    positive, negative = true_rates(graded(pairs, weights), weighted=bool(weights))
    assert (positive.value, positive.rows, negative.value, negative.rows) == (0.9, 20, 0.9, 30)
    assert positive.interval == pytest.approx(exact_interval(18, 20))
    assert negative.interval == pytest.approx(exact_interval(27, 30))


def test_repeating_a_groups_rows_adds_no_certainty():
    pairs = [(True, True)] * 8 + [(True, False)] * 2
    positive, _ = true_rates(graded(pairs * 10, groups=list(range(10)) * 10), weighted=False)
    assert (positive.rows, positive.groups) == (100, 10)
    assert positive.interval == pytest.approx(exact_interval(8, 10))


def test_a_sample_of_one_verdict_cannot_vouch_for_the_judge():
    positive, _ = true_rates(graded([(True, True)] * 100))
    assert positive.interval == (0, 1)


def reviewed(rng, hit_chance, size=1):
    """Reviews of 600 findings: 70% truly hit, and a judge that catches 60% of the true misses.

    Every judged miss is reviewed, and few judged hits. The `size` findings of a group stand or fall together.
    """
    rows = []
    for group in range(600 // size):
        hit = rng.random() < 0.7
        rows += [(hit, rng.random() < (0.97 if hit else 0.4), group)] * size
    sample = [row for row in rows if not row[1] or rng.random() < hit_chance]
    return (
        sum(judged for _, judged, _ in rows) / len(rows),
        [(hit, judged) for hit, judged, _ in sample],
        [1 / hit_chance if judged else 1 for _, judged, _ in sample],
        [group for _, _, group in sample],
    )


@pytest.mark.parametrize(("hit_chance", "size"), [(0.02, 1), (0.2, 1), (0.05, 10), (0.5, 10)])
def test_the_rate_of_catching_misses_is_covered_when_misses_are_oversampled(hit_chance, size):
    rng = random.Random(1)
    intervals = [true_rates(graded(*reviewed(rng, hit_chance, size)[1:]))[1].interval for _ in range(200)]
    # 2.5% of 200 is 5 in each tail, and chance alone gives up to 11.
    assert sum(low > 0.6 for low, _ in intervals) <= 11
    assert sum(high < 0.6 for _, high in intervals) <= 11
    assert sum(low for low, _ in intervals) / 200 > 0.15


def test_the_corrected_rate_recovers_the_truth_where_the_textbook_correction_does_not():
    rng = random.Random(2)
    ours, textbook = [], []
    for _ in range(200):
        judged, pairs, weights, groups = reviewed(rng, 0.1)
        ours.append(corrected_rate(judged, graded(pairs, weights, groups)))
        positive, negative = (rate.value for rate in true_rates(graded(pairs), weighted=False))
        textbook.append((judged + negative - 1) / (positive + negative - 1))
    assert sum(rate.value for rate in ours) / 200 == pytest.approx(0.7, abs=0.01)
    assert sum(rate.interval[0] <= 0.7 <= rate.interval[1] for rate in ours) >= 190
    assert sum(textbook) / 200 > 0.9


def test_the_corrected_rate_weighs_rows_within_a_verdict():
    pairs = [(True, True), (False, True), (False, False)]
    assert corrected_rate(0.8, graded(pairs, [9, 1, 1])).value == pytest.approx(0.72)


def test_an_unreviewed_verdict_earns_nothing():
    assert corrected_rate(0.8, graded([(True, True)] * 5)).value == 0.8
    assert corrected_rate(0.8, graded([(True, False)] * 5)).value is None


@pytest.mark.parametrize(
    ("miss_rates", "bar", "more"),
    [([], 0.05, 59), ([0] * 10, 0.05, 49), ([1], 0.05, 92), ([0] * 59, 0.05, 0), ([0] * 10, 0, None)],
)
def test_more_groups_needed_matches_audit_sampling(miss_rates, bar, more):
    assert more_groups_needed(miss_rates, bar) == more


@given(st.lists(st.floats(0, 1), max_size=12), st.floats(0.05, 0.9))
def test_more_groups_needed_is_the_least_that_meets_the_bar(miss_rates, bar):
    more = more_groups_needed(miss_rates, bar)
    meets = [group_interval(miss_rates + [0] * k, 0.05)[1] <= bar for k in range(more + 1)]
    assert meets == [False] * more + [True]
