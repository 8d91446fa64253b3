"""Does a risk score fill a daily alert budget better than chance? Needs the `scores` extra."""

import csv
import math
import random
from datetime import date, timedelta

import pytest


def write_payments(path, seed=7):
    """Five busy days and two quiet ones of made-up payments, scored by three seeds of a made-up model."""
    draw = random.Random(seed)
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["account", "time", "suspicious", "seed0", "seed1", "seed2"])
        for day, (accounts, share) in enumerate([(3000, 0.01)] * 5 + [(30, 0.6)] * 2):
            for account in range(accounts):
                suspicious = draw.random() < share
                risk = draw.gauss(2.2 * suspicious - 4, 1)
                scores = [round(1 / (1 + math.exp(-draw.gauss(risk, 0.4))), 5) for _ in range(3)]
                table.writerow([f"A{account}", date(2026, 3, 2) + timedelta(day), int(suspicious), *scores])
    return path


@pytest.mark.scored(bars="cases/alert-bars.yaml", name="payment alerts (made-up scores)")
def test_alerts(scored, tmp_path):
    scored.alerts(
        write_payments(tmp_path / "payments.csv"),
        unit="account",
        time="time",
        score=["seed0", "seed1", "seed2"],
        label="suspicious",
        budget=[20, 50, 100],
    )
