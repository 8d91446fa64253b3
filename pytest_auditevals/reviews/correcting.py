"""An expert's corrections of a goldset's cases, as edits of its tables."""

from collections.abc import Sequence
from dataclasses import replace

from pytest_auditevals.errors import InputError, some
from pytest_auditevals.files.tables import Row
from pytest_auditevals.goldset import plants
from pytest_auditevals.goldset.columns import CASES, DRAFT, FINDINGS, PLANTS, RATIONALES
from pytest_auditevals.goldset.folder import Folder
from pytest_auditevals.goldset.load import load_goldset
from pytest_auditevals.goldset.manifest import fold
from pytest_auditevals.goldset.model import Case
from pytest_auditevals.goldset.rewriting import Edits
from pytest_auditevals.grouping import grouped
from pytest_auditevals.reviews.case_rows import CaseRows, with_cells
from pytest_auditevals.reviews.proposals import Proposal
from pytest_auditevals.reviews.relabelling import is_made, relabel
from pytest_auditevals.reviews.signatures import is_test_split
from pytest_auditevals.reviews.store import Reviewed

_OF_A_CASE = (CASES, FINDINGS, RATIONALES)


class Correcting:
    """A method that raises `InputError` says why the proposal is held back."""

    def __init__(self, reviewed: Reviewed) -> None:
        self._path, folder = reviewed.folder, Folder(reviewed.folder)
        self._apart = bool(folder.manifest.test_labels) and is_test_split(reviewed.results[0].goldset)
        self._today = load_goldset(self._path, test_labels=self._apart)
        self._edits = Edits(folder, *_OF_A_CASE, PLANTS, test=self._apart)
        self._rows = {
            name: grouped(self._edits[name].rows, lambda row: row["case_id"]) for name in _OF_A_CASE
        }
        self._plants = {row["plant_id"]: row for row in self._edits[PLANTS].rows}
        self._changed: dict[str, CaseRows] = {}
        self._changed_plants: dict[str, Row] = {}

    def is_made(self, proposal: Proposal) -> bool:
        case = self._today.by_id.get(proposal.case_id)
        plant = self._plants.get(proposal.case_id)
        if plant and fold(plant[DRAFT]) == "rejected":
            return True
        if case is None or not (plant or self._rows[CASES][case.id]):
            raise InputError("stale: the case is no longer in the goldset, or not in this split")
        return not proposal.given and is_made(proposal, case, self._today)

    def is_unedited(self, proposal: Proposal) -> bool:
        """Whether its case is as it was in the run."""
        case = self._today.by_id.get(proposal.case_id)
        return case is not None and case.hash == proposal.trials[0].case.hash

    def make(self, proposal: Proposal) -> Sequence[str] | None:
        """What else it does. None if it was made before, with these very cells."""
        case = self._today.by_id[proposal.case_id]
        if case.edit:
            return self._make_on_plant(proposal, case, self._today.by_id[case.edit.twin])
        (row,), findings, rationales = (tuple(table[case.id]) for table in self._rows.values())
        rows = self._changed.get(case.id) or CaseRows(self._today, case, row, findings, rationales)
        changed = relabel(replace(rows, notes=()), proposal)
        if proposal.given and is_made(proposal, case, self._today) and changed.read() == rows.read():
            return None
        if changed.findings and self._edits[FINDINGS].path.parent.is_file():
            raise InputError(f"test_labels is one file. Make it a folder, to hold {FINDINGS}")
        self._changed[case.id] = changed
        return changed.notes

    def _make_on_plant(self, proposal: Proposal, case: Case, twin: Case) -> Sequence[str]:
        """A plant is one finding. It can be rejected, or be given other keywords."""
        today, row = self._today, self._changed_plants.get(case.id) or self._plants[case.id]
        about, finding = plants.label_rows(twin, row, today.manifest, today.passages(case) or None)
        changed = relabel(CaseRows(today, case, about, (finding,), ()), proposal)
        if not changed.findings or changed.row["expected_status"] == today.manifest.clean:
            self._changed_plants[case.id] = with_cells(row, **{DRAFT: "rejected"})
            return ["it is a plant, so it is rejected, and the clean case stays"]
        rules = {column: changed.findings[0][column] for column in plants.RULE_COLUMNS}
        if (changed.row, changed.findings) != (about, (with_cells(finding, **rules),)):
            raise InputError(
                f"it is a plant, of which only the keywords can be changed here. Edit {row.place}"
            )
        self._changed_plants[case.id] = with_cells(row, **rules)
        return changed.notes

    def finish(self) -> Edits:
        for id, row in self._changed_plants.items():
            self._edits[PLANTS].put([self._plants[id]], [row])
        for id, rows in self._changed.items():
            for name, after in {
                CASES: (rows.row,),
                FINDINGS: rows.findings,
                RATIONALES: rows.rationales,
            }.items():
                self._edits[name].put(self._rows[name][id], after)
        return self._edits

    def cautions(self) -> list[str]:
        cases = (rows.read() for rows in self._changed.values())
        odd = [c.id for c in cases if c.findings and c.expected_status == self._today.manifest.clean]
        return [f"{some(odd)} would be expected both to be clean and to raise a finding."] if odd else []

    def check_written(self) -> None:
        planned = self._today.by_id | {id: rows.read() for id, rows in self._changed.items()}
        loaded = load_goldset(self._path, test_labels=self._apart).by_id
        if wrong := [id for id in planned | loaded if _labels(loaded.get(id)) != _labels(planned.get(id))]:
            raise InputError(f"{some(wrong)} would not be read back as planned.")


def _labels(case: Case | None) -> object:
    if case is None or case.edit:  # A plant's citations follow its twin's.
        return None
    # A column that the other rows lack gives them blank tags.
    return replace(case, findings=tuple(replace(finding, tags={}) for finding in case.findings))
