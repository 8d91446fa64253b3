"""How often each 95% interval holds the true mean of the groups' rates. Exits 1 if ours falls short.

Run: python benchmarks/coverage.py
"""

import itertools
import sys

import numpy as np

from pytest_auditevals.stats.intervals import exact_interval, group_interval

RUNS = 2_000
GROUPS = (5, 10, 30, 100)
RATES = (0.5, 0.8, 0.95, 0.99)


# Each shape draws the groups' true rates, with the given mean.
def alike(rng, rate, size):
    return np.full(size, rate)


def spread(rng, rate, size):
    return rng.beta(2 * rate, 2 * (1 - rate), size)


def all_or_nothing(rng, rate, size):
    return (rng.random(size) < rate).astype(float)


def rare_collapse(rng, rate, size):
    """Half of the misses come from the few groups that fail entirely."""
    collapsed = (1 - rate) / 2
    return np.where(rng.random(size) < collapsed, 0, rate / (1 - collapsed))


SHAPES = (alike, spread, all_or_nothing, rare_collapse)
SIZES = {
    "3 trials": lambda rates: np.full(rates.shape, 3),
    "30 trials": lambda rates: np.full(rates.shape, 30),
    "5 to 100 trials, more where it misses": lambda rates: (5 + 95 * (1 - rates)).astype(int),
}


def standard_errors(hits, trials):
    rates = hits / trials
    margin = 1.96 * rates.std(ddof=1) / len(rates) ** 0.5
    return rates.mean() - margin, rates.mean() + margin


METHODS = {
    "group_interval": lambda hits, trials: group_interval((hits / trials).tolist()),
    "pooled trials": lambda hits, trials: exact_interval(int(hits.sum()), int(trials.sum())),
    "mean ± 1.96 standard errors": standard_errors,
}


def main():
    rng = np.random.default_rng(0)
    results = {name: [] for name in METHODS}
    for groups, rate, shape, size in itertools.product(GROUPS, RATES, SHAPES, SIZES):
        rates = shape(rng, rate, (RUNS, groups))
        trials = SIZES[size](rates)
        hits = rng.binomial(trials, rates)
        for name, method in METHODS.items():
            low, high = np.array(list(map(method, hits, trials))).T
            design = f"{groups} groups, rate {rate}, {shape.__name__}, {size}"
            results[name].append((np.mean((low <= rate) & (rate <= high)), np.mean(low > rate), design))
    for name, rows in results.items():
        covered, too_high, designs = zip(*rows, strict=True)
        print(f"{name}, over {len(rows)} designs of {RUNS} runs:")
        print(f"  median coverage {np.median(covered):.1%}")
        print(f"  worst coverage {min(covered):.1%} ({designs[np.argmin(covered)]})")
        print(f"  lower bound above the truth at worst {max(too_high):.1%} ({designs[np.argmax(too_high)]})")
    allowance = 3 * (0.95 * 0.05 / RUNS) ** 0.5  # The simulation's own noise.
    return int(min(results["group_interval"])[0] < 0.95 - allowance)


if __name__ == "__main__":
    sys.exit(main())
