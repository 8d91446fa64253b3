"""A copy of the rows that label one case, which can be read as the loader would read them."""

from dataclasses import dataclass, replace

from pytest_auditevals.errors import refuse
from pytest_auditevals.files.tables import Row
from pytest_auditevals.goldset.labels import Labels
from pytest_auditevals.goldset.model import Case, Finding, Goldset, Passage
from pytest_auditevals.goldset.problems import Problems

NEW_ROW = "the new row"


@dataclass(frozen=True)
class CaseRows:
    """A case's labels as they are typed. A row that is not in a file yet has the line 0."""

    goldset: Goldset
    case: Case  # as it is today, before any change
    row: Row
    findings: tuple[Row, ...]
    rationales: tuple[Row, ...]
    notes: tuple[str, ...] = ()

    @property
    def known(self) -> dict[str, Passage] | None:
        return None if self.goldset.corpus is None else self.goldset.passages(self.case)

    def read(self) -> Case:
        """Raises `InputError` if the goldset would no longer load."""
        problems = Problems()
        labels = Labels(self.goldset.manifest, problems)
        case = labels.read(self.case, self.row, self.findings, self.rationales, self.known)
        refuse(problems)
        return case

    def finding_of(self, row: Row) -> Finding:
        return replace(self, findings=(row,), rationales=()).read().findings[0]

    def with_cells(self, **cells: str) -> "CaseRows":
        return replace(self, row=with_cells(self.row, **cells))

    def noting(self, *notes: str) -> "CaseRows":
        return replace(self, notes=(*self.notes, *notes))


def with_cells(row: Row, **cells: str) -> Row:
    """A blank cell adds no column."""
    return replace(row, cells=row.cells | {k: v for k, v in cells.items() if v or k in row.cells})


def with_finding_rows(rows: CaseRows) -> CaseRows:
    """Rows in findings.csv replace the shorthand finding, so it must move there before one is written."""
    if rows.findings or not (planted := rows.read().findings):
        return rows
    moved = replace(rows, findings=tuple(_as_row(rows.row, finding) for finding in planted))
    return moved.noting("the case's planted issue is now a row of its findings, and is edited there")


def _as_row(row: Row, finding: Finding) -> Row:
    cells = {
        "case_id": row["case_id"],
        "finding_id": finding.id,
        "failure_type": finding.failure_type,
        "description": finding.description,
        "severity": finding.severity,
        "citations": "; ".join(finding.citations),
        "keywords": row["keywords"],
    }
    return with_cells(Row(NEW_ROW, cells), quote=finding.quote)
