"""`review apply`: each proposal's fate, the edits that follow, and writing them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pytest_auditevals.errors import InputError, refuse, suggest
from pytest_auditevals.files.tables import column_name
from pytest_auditevals.goldset.columns import COLUMNS, FINDINGS
from pytest_auditevals.record.history import find_run
from pytest_auditevals.record.run import Run
from pytest_auditevals.reviews.correcting import Correcting
from pytest_auditevals.reviews.labelling import Labelling
from pytest_auditevals.reviews.proposals import Change, Proposal, proposals
from pytest_auditevals.reviews.rules import RULES
from pytest_auditevals.reviews.signatures import overruled_changes
from pytest_auditevals.reviews.store import Reviewed, reviewed_goldsets, stored_reviews

State = Literal["ready", "held", "done"]
_OF_A_NEW_FINDING = {*COLUMNS[FINDINGS].all, "same_as"} - {"case_id", "finding_id"}
_SETTABLE: dict[Change, Collection[str]] = {
    "add": _OF_A_NEW_FINDING,
    "widen": RULES,
    "narrow": RULES,
    "recount": RULES,
}


@dataclass(frozen=True)
class Fate:
    id: str
    case_id: str
    change: Change
    title: str
    reviewers: list[str]
    state: State
    notes: Sequence[str]  # why it is held, or what else it does


@dataclass(frozen=True)
class Applied:
    goldset: str
    changes: list[Fate]
    stale: int  # reviews
    cautions: list[str]
    diff: str
    by_hand: list[str]
    written: bool


def apply_reviews(run: Run, settings: Sequence[str], skip: Collection[str], write: bool) -> Iterator[Applied]:
    """`settings` are as typed: ID.COLUMN=VALUE. Nothing is written unless every goldset loads."""
    goldsets = reviewed_goldsets(run)
    asked = {name: proposals(each) for name, each in goldsets.items()}
    by_id = {each.id: each for own in asked.values() for each in own}
    problems = [
        f"--skip {id}: there is no such change. {suggest(id, by_id)}" for id in skip if id not in by_id
    ]
    refuse([*problems, *_take_settings(settings, by_id)])
    editors = {
        name: Labelling(each) if each.of_drafts else Correcting(each) for name, each in goldsets.items()
    }
    for name, editor in editors.items():
        fates = [
            Fate(p.id, p.case_id, p.change, p.title, p.reviewers, *_decide(editor, p, p.id in skip))
            for p in asked[name]
        ]
        edits, stale = editor.finish(), goldsets[name].stale_count()
        diff = edits.diff()
        if write:
            edits.write(name, editor.check_written)
        yield Applied(name, fates, stale, editor.cautions(), diff, edits.by_hand(), write and bool(diff))


def open_objections(folder: Path) -> dict[str, str]:
    """By its id, the case of each change that an expert asked for, and that was neither made nor overruled.

    Only as far as their runs are at hand. One that is held back is settled by any edit of its case.
    """
    found = dict[str, str]()
    for name in {review.run for review in stored_reviews(folder)} - {""}:
        try:
            run = find_run(name, folder.absolute())
        except InputError:  # Only this: a run that is here and cannot be read may hold an objection.
            continue
        homes = {plan.goldset: run.goldset_folder(plan) for plan in run.header.results}
        own = [goldset for goldset, home in homes.items() if home and home.samefile(folder)]
        for reviewed in reviewed_goldsets(run, own).values():
            found |= {proposal.id: proposal.case_id for proposal in _unmade(reviewed)}
    overruled = overruled_changes(folder) if found else ()
    return {id: case_id for id, case_id in sorted(found.items()) if id not in overruled}


def _unmade(reviewed: Reviewed) -> Iterator[Proposal]:
    if asked := proposals(reviewed):
        editor = Correcting(reviewed)
        for proposal in asked:
            state, _ = _decide(editor, proposal, skipped=False)
            if state == "ready" or (state == "held" and editor.is_unedited(proposal)):
                yield proposal


def _decide(editor: Correcting | Labelling, proposal: Proposal, skipped: bool) -> tuple[State, Sequence[str]]:
    try:
        if editor.is_made(proposal):
            return "done", ()
        if skipped or proposal.dispute:
            return "held", ["skipped" if skipped else proposal.dispute]
        notes = editor.make(proposal)
    except InputError as error:
        return "held", error.problems
    return ("done", ()) if notes is None else ("ready", notes)


def _take_settings(settings: Sequence[str], by_id: dict[str, Proposal]) -> list[str]:
    """Give each proposal its cells. Returns what is wrong with them."""
    columns = {id: _SETTABLE[each.change] for id, each in by_id.items() if each.change in _SETTABLE}
    problems = []
    for typed in settings:
        name, _, value = typed.partition("=")
        id, _, column = name.partition(".")
        if not column or not value.strip():
            problems.append(f"--set {typed}: write it as ID.COLUMN=VALUE.")
        elif id not in columns:
            problems.append(f"--set {typed}: no change to a finding has that id. {suggest(id, columns)}")
        elif (column := column_name(column)) not in columns[id]:
            problems.append(f"--set {typed}: {column!r} cannot be set. {suggest(column, columns[id])}")
        else:
            by_id[id].given[column] = value.strip()
    for proposal in by_id.values():
        if same_as := proposal.given.pop("same_as", ""):
            proposal.change, proposal.value = "widen", (same_as, *proposal.value)
    return problems
