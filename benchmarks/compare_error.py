"""How often a comparison calls equal systems different, and finds a real gain. Exits 1 if it errs too often.

Run: python benchmarks/compare_error.py
"""

import sys

import numpy as np

from pytest_auditevals.stats.intervals import exact_interval
from pytest_auditevals.stats.paired import paired_difference
from pytest_auditevals.stats.power import Design, simulate_pairs

RUNS = 4_000


def main():
    rng = np.random.default_rng(0)
    too_often = False
    print("groups  true gain  called different (95% interval)  interval holds the gain")
    for gain in (0, 0.1):
        for groups in (10, 30, 90):
            design = Design(groups, cases_per_group=3, repeats=10, rate=0.7, correlation=0.3, consistency=0.7)
            first, second = simulate_pairs(rng, design, gain, similarity=0.5, runs=RUNS)
            results = list(map(paired_difference, first.tolist(), second.tolist()))
            called = sum(result.p_value <= 0.05 and result.difference * gain >= 0 for result in results)
            held = sum(result.interval[0] <= gain <= result.interval[1] for result in results)
            low, high = exact_interval(called, RUNS)
            too_often |= gain == 0 and low > 0.05
            print(
                f"{groups:6}  {gain:9}  {called / RUNS:16.1%} ({low:.1%} to {high:.1%})  {held / RUNS:20.1%}"
            )
    return int(too_often)


if __name__ == "__main__":
    sys.exit(main())
