"""Findings that were credited in prose, where only a judge can tell a complaint from approval."""

from pytest_auditevals.gate.reconcile import Result
from pytest_auditevals.goldset.model import Case, Goldset
from pytest_auditevals.schema.reasons import Reason, Why


def by_words(goldset: Goldset, case: Case) -> set[str]:
    """The ids of its findings that praise in the right words would raise."""
    return {f.id for f in case.findings if not (f.judge or goldset.manifest.verbatim)}


def unjudged_prose(result: Result) -> list[Reason]:
    """A system that lists an issue says that it is a problem. A paragraph may as well be praise."""
    if result.header.rules < 4:  # Earlier runs keep their verdicts.
        return []
    ids = {
        trial.case.id: None
        for trial in result.trials
        if trial.answer
        and trial.answer.is_prose
        and trial.marks.surfaced & by_words(result.goldset, trial.case)
    }
    return [Why.PROSE_UNJUDGED(cases=[*ids])] if ids else []
