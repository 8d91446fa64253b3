"""A bar that rests on a judge is only as good as the judge."""

from dataclasses import dataclass, field
from typing import Any

from pytest_auditevals.gate.bars import Bar
from pytest_auditevals.gate.measurements import Rate
from pytest_auditevals.gate.trials import Result

_ON_FINDINGS = ("recall", "issue_precision", "pass_rate", "flake_rate")


@dataclass(frozen=True)
class Vetting:
    reasons: list[str] = field(default_factory=list)  # why the bar cannot pass
    figures: dict[str, Any] = field(default_factory=dict)  # for the bar's entry in the summary


def vet_judges(result: Result, bar: Bar, rate: Rate) -> Vetting:
    judges = {finding.judge for finding in rate.findings} if rate.metric in _ON_FINDINGS else set()
    if rate.metric == "citation_support":
        judges = {result.goldset.manifest.citation_judge}
    return Vetting([f"the judge {judge} has not been measured" for judge in sorted(judges - {""})])
