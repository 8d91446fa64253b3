import csv
import itertools
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from pytest_auditevals.stats.paired import holm, least_p_value, paired_difference, verdict_flips

TENTHS = st.integers(0, 10)


def test_the_cruxeval_comparison(public_data):
    rates = defaultdict(lambda: defaultdict(float))
    for row in csv.DictReader((public_data / "cruxeval-trials/trials.csv").read_text().splitlines()):
        rates[row["model"]][row["task_id"]] += int(row["reward"]) / 10
    base, instruct = rates["deepseek-base-33b"], rates["deepseek-instruct-33b"]
    result = paired_difference(list(base.values()), [instruct[task] for task in base])
    assert (result.groups, round(result.difference, 3)) == (800, 0.013)
    assert [round(bound, 4) for bound in result.interval] == [-0.0052, 0.0312]
    assert result.p_value > 0.05


@given(st.lists(st.tuples(TENTHS, TENTHS), min_size=1, max_size=9))
def test_few_groups_get_the_p_value_of_counting_every_pattern_in_integers(pairs):
    gaps = [b - a for a, b in pairs]
    sums = [abs(sum(signed)) for signed in itertools.product(*((gap, -gap) for gap in gaps))]
    result = paired_difference([a / 10 for a, _ in pairs], [b / 10 for _, b in pairs])
    assert result.p_value == sum(total >= abs(sum(gaps)) for total in sums) / len(sums)
    assert result.p_value >= result.least_p_value


@pytest.mark.parametrize(("up", "down"), [(11, 4), (12, 4), (60, 40), (1040, 960)])
def test_equal_steps_give_the_sign_test(up, down):
    result = paired_difference([0] * up + [1] * down + [1] * 50, [1] * up + [0] * down + [1] * 50)
    assert result.differing == up + down
    assert result.p_value == pytest.approx(binomtest(up, up + down).pvalue, abs=0.006)


@given(st.lists(st.tuples(TENTHS, TENTHS), min_size=1, max_size=40))
def test_swapping_the_systems_and_reordering_the_groups_only_mirrors_the_result(pairs):
    first, second = [a / 10 for a, _ in pairs], [b / 10 for _, b in pairs]
    forth, back = paired_difference(first, second), paired_difference(second[::-1], first[::-1])
    assert forth.p_value == back.p_value
    assert forth.interval == pytest.approx((-back.interval[1], -back.interval[0]))
    assert -1 <= forth.interval[0] <= forth.difference <= forth.interval[1] <= 1


@pytest.mark.parametrize("groups", [1, 5, 6, 15, 200])
def test_a_clean_sweep_gets_the_least_p_value_and_never_0(groups):
    p_value = paired_difference([0] * groups, [1] * groups).p_value
    assert p_value == least_p_value(groups) > 0
    assert (p_value <= 0.05) == (groups >= 6)


def test_identical_systems():
    result = paired_difference([0.1 + 0.2] * 30, [0.3] * 30)
    assert (result.p_value, result.least_p_value, result.differing) == (1, 1, 0)


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]
    assert holm([]) == []


def test_flips_are_listed_by_direction():
    flips = verdict_flips([(10, 10), (0, 10), (9, 10), (3, 10)], [(0, 10), (10, 10), (10, 10), (7, 10)])
    assert (flips.gained, flips.lost) == ([1, 2], [0])
    assert flips.expected == pytest.approx(1, abs=1e-4)  # One miss in twenty always falls on one side.


def test_one_repeat_says_nothing_of_chance_flips():
    assert verdict_flips([(1, 1)], [(0, 1)]).expected is None


def test_equal_systems_flip_as_often_as_expected():
    rng = np.random.default_rng(3)
    rates = rng.beta(2, 0.7, 20_000)
    first, second = ([(int(n), repeats) for n in rng.binomial(repeats, rates)] for repeats in (10, 6))
    flips = verdict_flips(first, second)
    assert len(flips.gained + flips.lost) == pytest.approx(flips.expected, rel=0.04)
