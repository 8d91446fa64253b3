"""Ownership checks at onboarding: every owner above the threshold, also through holding companies."""

import pytest


@pytest.mark.goldset("goldsets/ownership-v1", system="share-registers")
def test_owners(trial):
    trial.assert_status()
    trial.assert_recall()
    trial.assert_zero_miss(amount={"above": 25})
