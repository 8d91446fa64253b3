"""Findings that were credited in prose, where only a judge can tell a complaint from approval."""

from pytest_auditevals.gate.reconcile import Result
from pytest_auditevals.schema.reasons import Reason, Why


def unjudged_prose(result: Result) -> list[Reason]:
    """A system that lists an issue says that it is a problem. A paragraph may as well be praise."""
    if result.header.rules < 4 or result.goldset.manifest.verbatim:  # Earlier runs keep their verdicts.
        return []
    ids = {
        trial.case.id: None
        for trial in result.trials
        if trial.answer and trial.answer.is_prose
        for finding in trial.case.findings
        if finding.id in trial.marks.surfaced and not (finding.judge or finding.item)
    }
    return [Why.PROSE_UNJUDGED(cases=[*ids])] if ids else []
