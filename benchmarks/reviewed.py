"""Coverage of a judge's corrected bound, and of recall as reviewed.

docs/reference/statistics.md has the figures.
"""

import sys
from itertools import product

import numpy as np

from pytest_auditevals.gate.judge_grades import ALL_TYPES, Grade
from pytest_auditevals.schema.bars import JudgeBar
from pytest_auditevals.stats.agreement import Graded
from pytest_auditevals.stats.intervals import exact_interval
from pytest_auditevals.stats.reviewed import wrong_among


def corrected(labelled, true, catches, runs, upholds=0.98, findings=300):
    """The mean corrected recall of a system, and how often its 95% bound holds, on 60 labels of another's."""
    rng, values, held = np.random.default_rng(0), [], []
    for _ in range(runs):
        truth = rng.random(60) < labelled
        said = rng.random(60) < np.where(truth, upholds, 1 - catches)
        rows = [
            Graded(bool(t), bool(s), 1.0, str(i)) for i, (t, s) in enumerate(zip(truth, said, strict=True))
        ]
        grade = Grade.of("judge", ALL_TYPES, {"gap": rows}, JudgeBar())
        hits = rng.binomial(findings, true * upholds + (1 - true) * (1 - catches))
        judged, low = hits / findings, exact_interval(hits, findings, 0.05)[0]
        values.append(
            judged * grade.true_share(True, judged) + (1 - judged) * grade.true_share(False, judged)
        )
        held.append(low * grade.least_true(low, 0.95) <= true)
    return np.mean(values), np.mean(held)


def reviewed(passes, sample, wrong_share, runs):
    """How often the interval holds the number of wrong passes, and its mean width as a share of them all."""
    wrong = round(passes * wrong_share)
    seen = np.random.default_rng(0).hypergeometric(wrong, passes - wrong, sample, runs)
    intervals = {count: wrong_among(passes, sample, count) for count in set(seen)}
    low, high = np.array([intervals[count] for count in seen]).T
    return np.mean((low <= wrong) & (wrong <= high)), np.mean(high - low) / passes


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 1000
    print("labelled system, true recall, judge catches: mean corrected, bound holds")
    for design in product((0.5, 0.8), (0.6, 0.95), (0.9, 0.99)):
        print(*design, *(f"{each:.1%}" for each in corrected(*design, runs)))
    print("passes, reviewed, share wrong: interval holds, width")
    for design in product((25, 250), (10, 20), (0.04, 0.1, 0.3)):
        print(*design, *(f"{each:.1%}" for each in reviewed(*design, 20 * runs)))
