"""A finding that an expert added: its type, its severity, its rule, and its case's status."""

import re
from dataclasses import replace

from pytest_auditevals.errors import InputError, some
from pytest_auditevals.files.tables import Row
from pytest_auditevals.goldset.filters import distinct
from pytest_auditevals.goldset.manifest import STATUSES, fold
from pytest_auditevals.goldset.model import Case, Finding, Goldset
from pytest_auditevals.reviews.case_rows import NEW_ROW, CaseRows, with_cells, with_finding_rows
from pytest_auditevals.reviews.proposals import Proposal, is_accepted, missing
from pytest_auditevals.reviews.rules import (
    raising,
    set_option,
)


def add_finding(rows: CaseRows, proposal: Proposal) -> CaseRows:
    manifest, case, given = rows.goldset.manifest, rows.read(), proposal.given
    if missed := _missed_beside(proposal, case):
        titles = some(repr(finding.title) for finding in missed)
        if "failure_type" not in given and not any(review.separate for review in proposal.reviews):
            raise InputError(
                f"attempts that raised it missed {titles}, so it may be that in other words",
                *(f"if it is {f.title!r}: {set_option(proposal.id, 'same_as', f.id)}" for f in missed[:5]),
                f"if it is a separate problem, and both are required: --set {proposal.id}.failure_type=NAME",
            )
        rows = rows.noting(f"an answer must then raise both this and {titles}")
    cells = {
        "case_id": case.id,
        "finding_id": proposal.finding_id,
        "failure_type": given.get("failure_type") or _failure_type(rows.goldset, proposal),
        "description": proposal.value[0],
        "labelled_by": ", ".join(proposal.reviewers),
    }
    selected = [each.quote for each in proposal.reviews if each.quote and not is_accepted(each, proposal)]
    cells |= ({"quote": " [...] ".join(dict.fromkeys(selected))} if selected else {}) | given
    if "severity" not in cells and (severity := _severity(rows.goldset, cells["failure_type"], proposal)):
        cells["severity"] = severity
    new = Row(NEW_ROW, cells)
    declared = manifest.failure_types.get(cells["failure_type"])
    judge = manifest.judge or (declared and declared.judge)
    if not (new["keywords"] or new["item"] or new["quote"] or new["citations"] or judge):
        new, rows = _with_rule(new, rows, proposal)
    rows = with_finding_rows(rows)
    if case.expected_status == manifest.clean:
        if rows.case.expected_status != manifest.clean:
            raise InputError("disputed: another correction makes the case clean. Leave one out with --skip")
        status = _status_of_a_finding(rows.goldset, proposal)
        rows = rows.with_cells(expected_status=status).noting(
            f"the case was clean, and now expects {status!r}"
        )
    return replace(rows, findings=(*rows.findings, new))


def _missed_beside(proposal: Proposal, case: Case) -> list[Finding]:
    """The findings that an accepted issue may be, in other words."""
    if not any(is_accepted(review, proposal) for review in proposal.reviews):
        return []
    trials = [trial for trial in proposal.trials if raising([trial.reply], proposal.value[0])]
    return [finding for finding in case.findings if trials and missing(finding.id, trials)]


def _failure_type(goldset: Goldset, proposal: Proposal) -> str:
    chosen = {review.failure_type for review in proposal.reviews if is_accepted(review, proposal)} - {""}
    reviewed = proposal.trials[0].case
    if not (chosen or reviewed.findings) and (
        question := reviewed.question
    ):  # As in a draft, its question's.
        chosen = {
            f.failure_type for case in goldset.cases if case.question == question for f in case.findings
        }
    if len(chosen) != 1:
        known = ", ".join(sorted(distinct(chosen or goldset.failure_types).values())) or "any name"
        raise InputError(f"it needs a failure type: --set {proposal.id}.failure_type=NAME ({known})")
    return chosen.pop()


def _severity(goldset: Goldset, failure_type: str, proposal: Proposal) -> str:
    """That of the other findings of its type. Left blank, it would take its case's, which is another's."""
    rated = [tags for case in goldset.cases for tags in case.finding_tags.values() if tags["severity"]]
    alike = [tags for tags in rated if fold(tags["failure_type"]) == fold(failure_type)]
    choices = sorted(distinct(tags["severity"] for tags in alike or rated).values())
    if len(choices) > 1:
        raise InputError(f"it needs a severity: --set {proposal.id}.severity=NAME ({', '.join(choices)})")
    return "".join(choices)


def _with_rule(new: Row, rows: CaseRows, proposal: Proposal) -> tuple[Row, CaseRows]:
    """An accepted issue's own wording is a rule that can never take another issue for it."""
    option = f"--set '{proposal.id}.keywords=WORD; WORD|WORD'"
    if not any(is_accepted(review, proposal) for review in proposal.reviews):
        raise InputError(f"it needs a rule that says when an issue raises it: {option}")
    wording = proposal.value[0]
    siblings = (
        f for case in rows.goldset.cases for f in case.findings if f.failure_type == new["failure_type"]
    )
    if next(siblings, Finding("", "")).item and "|" not in wording:
        return with_cells(new, item=wording), rows
    phrases = [part.strip(" .") for part in re.split(r"[;|]|,(?!\d)|(?<!\d),", wording)]
    note = f"only this wording will count as raising it. For a looser rule: {option}"
    return with_cells(new, keywords="; ".join(filter(None, phrases))), rows.noting(note)


def _status_of_a_finding(goldset: Goldset, proposal: Proposal) -> str:
    """A finding on a case that is expected to be clean could only be surfaced by calling it clean."""
    wording, manifest = fold(proposal.value[0]), goldset.manifest
    answers = [answer for trial in proposal.trials if (answer := trial.reply.answer)]
    said = {each.status for each in answers if wording in map(fold, each.issues)} - {manifest.clean}
    others = set(manifest.flagging)
    for choices in (said - {manifest.abstain}, others & {STATUSES[1]}, others):
        if len(choices) == 1:
            return choices.pop()
    raise InputError("the case is expected to be clean. Correct its expected_status first")
