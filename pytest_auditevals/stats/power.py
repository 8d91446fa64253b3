"""The chance that a run will pass a bar or find a difference, by seeded simulation of its design."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pytest_auditevals.stats.intervals import Interval, exact_interval, exact_lower, group_lower
from pytest_auditevals.stats.paired import sign_flip_p_values

Rates = NDArray[np.float64]
Counts = NDArray[np.int64]

CASES_AT_ONCE = 250_000  # Bounds the memory used, and by default the time too.
DRAWS = 999  # Fewer than a real comparison draws. The test stays valid and loses next to no power.


@dataclass(frozen=True)
class Design:
    """A goldset's shape, and how a system behaves on it."""

    groups: int
    cases_per_group: int
    repeats: int
    rate: float  # The true rate of hits.
    correlation: float  # Between the results of two cases of one group.
    consistency: float  # Between two repeats of one case, beyond what their group explains.

    @property
    def cases(self) -> int:
        return self.groups * self.cases_per_group

    @property
    def trials(self) -> int:
        return self.cases * self.repeats


@dataclass(frozen=True)
class Power:
    power: float
    interval: Interval  # The simulation's own error, at 95%.
    simulations: int


def bar_power(
    design: Design,
    at_least: float,
    confidence: float | None = None,
    *,
    rerun: bool = False,
    simulations: int | None = None,
    seed: int = 0,
) -> Power:
    """How often the rate, and with `confidence` its lower bound too, is at least the bar."""
    rng = np.random.default_rng(seed)

    def passes(hits: Counts) -> bool:
        count = int(hits.sum())
        met = count / design.trials >= at_least - 1e-12
        if not met or confidence is None:
            return met
        if rerun:
            return exact_lower(count, design.trials, 1 - confidence) >= at_least
        return group_lower((hits / (design.trials // design.groups)).tolist(), 1 - confidence) >= at_least

    def passed(runs: int) -> int:
        return sum(map(passes, _hits(rng, design, _case_rates(rng, design, runs))))

    return _power(design, simulations, passed)


def difference_power(
    design: Design,
    difference: float,
    similarity: float,
    confidence: float = 0.95,
    *,
    simulations: int | None = None,
    seed: int = 0,
) -> Power:
    """How often the sign-flip test finds the difference in its true direction, or any if there is none."""
    rng = np.random.default_rng(seed)

    def found(runs: int) -> int:
        first, second = simulate_pairs(rng, design, difference, similarity, runs)
        differences = second - first
        # The rows of one call share its draws, and with them its luck, so it gets only a few.
        batches = np.array_split(differences, 1 + runs // 100)
        p_values = np.concatenate([sign_flip_p_values(batch, DRAWS) for batch in batches])
        called = p_values <= 1 - confidence + 1e-12
        return int((called & (differences.sum(axis=1) * difference >= 0)).sum())

    return _power(design, simulations, found)


def simulate_pairs(
    rng: np.random.Generator, design: Design, difference: float, similarity: float, runs: int
) -> tuple[Rates, Rates]:
    """Two systems' observed rates, by run and group.

    In a share `similarity` of the groups both find the same cases hard. The second then gets some cases
    always right (or always wrong), clustered by group, so that its true rate is `difference` higher.
    """
    first = _case_rates(rng, design, runs)
    by_group = (runs, design.groups, 1)
    second = np.where(rng.random(by_group) < similarity, first, _case_rates(rng, design, runs))
    if difference:
        room = 1 - design.rate if difference > 0 else design.rate
        changed = _spread(rng, np.full(by_group, min(1.0, abs(difference) / room)), design.correlation)
        second = np.where(rng.random(second.shape) < changed, float(difference > 0), second)
    trials = design.trials // design.groups
    return _hits(rng, design, first) / trials, _hits(rng, design, second) / trials


def _power(design: Design, simulations: int | None, successes: Callable[[int], int]) -> Power:
    at_once = max(1, CASES_AT_ONCE // design.cases)
    total = simulations or min(2_000, max(200, at_once))
    count = sum(successes(min(at_once, total - done)) for done in range(0, total, at_once))
    return Power(count / total, exact_interval(count, total), total)


def _case_rates(rng: np.random.Generator, design: Design, runs: int) -> Rates:
    """True rates, by run, group and case."""
    groups = _spread(rng, np.full((runs, design.groups, 1), float(design.rate)), design.correlation)
    return _spread(rng, groups.repeat(design.cases_per_group, axis=2), design.consistency)


def _spread(rng: np.random.Generator, means: Rates, correlation: float) -> Rates:
    """Rates around these means, such that two trials at one rate have this correlation."""
    if correlation == 0:
        return means
    if correlation == 1:
        return (rng.random(means.shape) < means).astype(np.float64)
    size = 1 / correlation - 1
    return rng.beta(means * size + 1e-12, (1 - means) * size + 1e-12)  # Beta takes no parameter of 0.


def _hits(rng: np.random.Generator, design: Design, case_rates: Rates) -> Counts:
    hits: Counts = rng.binomial(design.repeats, case_rates).sum(axis=2)
    return hits
