"""Prior-art search: the decisive reference, within the three that a reviewer reads."""

import pytest


@pytest.mark.goldset("goldsets/prior-art-v1", system="word-overlap")
def test_search(trial):
    trial.assert_recall()
    trial.assert_zero_miss("decisive")
