"""Control testing: every seeded exception, and no control wrongly called effective."""

import pytest


@pytest.mark.goldset("goldsets/controls-v1", system="column-rules")
def test_control(trial):
    trial.assert_status()
    trial.assert_zero_miss()
