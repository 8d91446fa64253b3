"""A draft, as the page's scripts read it."""

from pytest_auditevals.files.hashing import hash_data
from pytest_auditevals.goldset.labels import SEVERITIES
from pytest_auditevals.goldset.manifest import Manifest
from pytest_auditevals.goldset.model import Case, Edit
from pytest_auditevals.goldset.plants import flagged_status
from pytest_auditevals.goldset.quotes import Span, Spans
from pytest_auditevals.report.html.documents import ShownDocument
from pytest_auditevals.report.html.shapes import PageDraft, PageEdit, PageLabelling, PageRaised, PageSaid
from pytest_auditevals.report.words import system_name
from pytest_auditevals.reviews.drafts import Draft, Raised

_AROUND = 160  # characters on each side of an edit


def page_draft(draft: Draft, document: ShownDocument) -> PageDraft:
    case, rests_on = draft.case, draft.rests_on
    data: PageDraft = {
        "raised": [_raised(draft, each, document) for each in draft.raised],
        "said": [] if case.edit else _said(draft),
        "status": draft.status,
        "quote": draft.words(rests_on),
        "place": document.quote(case, place_of(case.edit) if case.edit else rests_on),
        "type": case.failure_type,
        "severity": case.severity,
    }
    if case.edit:
        data["edit"] = _edit(case, case.edit)
    return data


def page_labelling(manifest: Manifest) -> PageLabelling:
    return {
        "clean": manifest.clean or "",
        "abstain": manifest.abstain or "",
        "flagged": flagged_status(manifest),
        "ownTypes": not manifest.failure_types,
        "severities": manifest.severities or SEVERITIES,
        "needsSeverity": bool(manifest.severities),
    }


def cited_in(draft: Draft) -> list[str]:
    answers = (trial.answer for trial in draft.trials.values() if trial.answer and not draft.case.edit)
    return [*draft.case.expected_citations, *(id for answer in answers for id in answer.cited)]


def _raised(draft: Draft, raised: Raised, document: ShownDocument) -> PageRaised:
    wordings = {issue.text: system_name(system) for (system, _), issue in reversed(raised.wordings.items())}
    return {
        "id": hash_data([raised.first.text, raised.spans, [*raised.wordings]])[:8],
        "text": " ".join(raised.first.text.split()),
        "others": [(name, text) for text, name in wordings.items() if text != raised.first.text],
        "systems": raised.systems,
        "quote": draft.words(raised.spans),
        "place": document.quote(draft.case, raised.spans),
        "unplaced": "" if raised.spans else raised.first.quote[:500],
    }


def _said(draft: Draft) -> list[PageSaid]:
    """Each system's statuses once."""
    said: dict[tuple[str, str], PageSaid] = {}
    for (system, _), trial in draft.trials.items():
        status, why = (
            (trial.answer.status, trial.answer.rationale) if trial.answer else ("", trial.reply.cause)
        )
        said.setdefault((system, status), {"system": system_name(system), "status": status, "why": why})
    return [*said.values()]


def place_of(edit: Edit) -> Spans:
    """A removal is shown by what now stands around its place."""
    reach = 0 if edit.replacement else 30
    return (Span(max(0, edit.start - reach), edit.start + len(edit.replacement) + reach),)


def _edit(case: Case, edit: Edit) -> PageEdit:
    end = edit.start + len(edit.replacement)
    before, after = case.text[max(0, edit.start - _AROUND) : edit.start], case.text[end : end + _AROUND]
    return {
        "before": before,
        "original": edit.original,
        "replacement": edit.replacement,
        "after": after,
        "description": case.planted_issue,
    }
