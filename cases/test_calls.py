"""Call compliance: every required disclosure, before the turn at which it is due."""

import pytest


@pytest.mark.goldset("goldsets/calls-v1", system="fixed-script")
def test_call(trial):
    trial.assert_zero_miss()
