"""What a pilot run says about the repeats that a real one needs."""

from dataclasses import dataclass

from pytest_auditevals.errors import InputError
from pytest_auditevals.gate.opening import OpenedRun


@dataclass(frozen=True)
class Flake:
    result: str
    case_id: str
    finding: str | None  # None: the case as a whole
    misses: int
    total: int

    @property
    def rate(self) -> float:
        return self.misses / self.total

    def __str__(self) -> str:
        finding = f", {self.finding!r}" if self.finding else ""
        return f"{self.case_id}{finding} ({self.result}), missed in {self.misses} of {self.total}"


def flakes(pilot: OpenedRun) -> tuple[Flake, Flake]:
    """Of the findings that come and go, the most and the least often missed. With none, of such cases."""
    pilot.refuse_if_unfinished("a pilot")
    run, results = pilot.summary.run, pilot.summary.goldsets
    found = [
        Flake(result.title, each.case_id, each.description, each.total - each.found, each.total)
        for result in results
        for each in result.findings
        if each.flaky
    ] or [
        Flake(result.title, each.case_id, None, each.total - each.passed, each.total)
        for result in results
        for each in result.cases
        if each.flaky
    ]
    if not found:
        raise InputError(
            f"nothing came and went between repeats in the run {run}, so it shows no miss rate. "
            "Run a pilot with more --repeats, or give the --miss-rate that you would not want to overlook."
        )
    return max(found, key=lambda each: each.rate), min(found, key=lambda each: each.rate)
