import csv
import math
from collections import defaultdict

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.stats import binomtest

from pytest_auditevals.stats.intervals import exact_interval, group_interval, pass_hat_k, weighted_lower

RATES = st.lists(st.floats(0, 1) | st.sampled_from([0, 1, 5e-324, 1e-17, 1 - 1e-16]), max_size=30)
ALPHA = st.sampled_from([1e-6, 0.005, 0.025, 0.05, 0.25])


@pytest.mark.parametrize(
    ("rates", "interval"),
    [
        ([1] * 8 + [0] * 2, (0.443905, 0.974789)),
        ([1] * 10, (0.691503, 1)),
        ([0.8] * 10, (0.588284, 0.849568)),
        ([1, 0.7, 1, 0, 0.9], (0.264416, 0.965403)),
        ([], (0, 1)),
    ],
)
def test_worked_group_intervals(rates, interval):
    assert group_interval(rates) == pytest.approx(interval, abs=1e-6)


@pytest.mark.parametrize(("deviations", "limit"), [(0, 3.0), (1, 4.7), (2, 6.2), (3, 7.6)])
def test_aicpa_upper_limits_for_100_items(deviations, limit):
    assert math.ceil(exact_interval(deviations, 100, 0.05)[1] * 1000) / 10 == limit


@given(st.integers(0, 200), st.integers(0, 200), ALPHA)
@example(100_000, 1, 0.025)
def test_rates_of_0_and_1_give_clopper_pearson(hits, misses, alpha):
    if not hits + misses:
        misses = 1
    theirs = tuple(binomtest(hits, hits + misses).proportion_ci(1 - 2 * alpha))
    assert exact_interval(hits, hits + misses, alpha) == pytest.approx(theirs, abs=1e-8)
    assert group_interval([1] * hits + [0] * misses, alpha) == pytest.approx(theirs, abs=1e-8)


@given(RATES, ALPHA)
@example([1e-200], 0.025)
@example([1e-90] * 3, 0.025)
def test_the_interval_is_ordered_and_holds_the_mean(rates, alpha):
    low, high = group_interval(rates, alpha)
    assert 0 <= low < high <= 1
    if rates:
        assert low <= math.fsum(rates) / len(rates) <= high


@given(RATES, ALPHA)
def test_the_opposite_rates_give_the_mirrored_interval(rates, alpha):
    low, high = group_interval([1 - rate for rate in rates], alpha)
    assert group_interval(rates, alpha) == pytest.approx((1 - high, 1 - low), abs=1e-9)


@given(RATES)
def test_more_confidence_is_wider_and_order_does_not_matter(rates):
    wide, narrow = group_interval(rates, 0.005), group_interval(rates, 0.05)
    assert wide[0] <= narrow[0] <= narrow[1] <= wide[1]
    assert group_interval(rates[::-1], 0.05) == narrow


@given(st.floats(0, 1), st.integers(1, 10**7), ALPHA)
@example(5e-324, 1, 0.025)
def test_fractional_successes_stay_inside_their_interval(rate, n, alpha):
    low, high = exact_interval(rate * n, n, alpha)
    assert 0 <= low <= rate <= high <= 1


def test_one_heavy_group_lowers_a_weighted_bound():
    even = weighted_lower([(1, 1, 20)], 0.025)
    assert weighted_lower([(1, 5, 20)], 0.025, imagined=5) == pytest.approx(even)
    assert weighted_lower([(1, 1, 19), (1, 30, 1)], 0.025, imagined=30) < even / 2


def test_pass_hat_k_stops_at_the_fewest_repeats():
    assert pass_hat_k([(2, 2), (2, 4)]) == pytest.approx([0.75, (1 + 1 / 6) / 2])
    assert pass_hat_k([]) == []


def test_pass_hat_k_reproduces_tau_bench(public_data):
    rewards = defaultdict(list)
    for row in csv.DictReader((public_data / "taubench-airline/trials.csv").read_text().splitlines()):
        rewards[row["task_id"]].append(int(row["reward"]))
    figures = pass_hat_k([(sum(task), len(task)) for task in rewards.values()])
    assert [round(figure, 3) for figure in figures] == [0.420, 0.273, 0.220, 0.200]
