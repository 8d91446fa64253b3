"""The file that a report exports: an expert's reviews, as JSON or as CSV."""

import json
from datetime import UTC
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
)

from pytest_auditevals.errors import InputError, refuse
from pytest_auditevals.files.hashing import hash_data
from pytest_auditevals.files.tables import read_table
from pytest_auditevals.files.text import read_text, shown
from pytest_auditevals.files.workbook import is_workbook
from pytest_auditevals.reviews.screens import Kind

FORMAT = 2  # It added `attempts`, `quote` and `draft`.
Ruling = Literal["model_right", "model_wrong", "key_wrong", "unsure"]
_NO_CITATIONS = "(none)"  # In a CSV, as against a blank, which corrects nothing.
_NO_SUCH_FIELD = "a review has no such field, so it would be lost. Move it to `comment`, or remove it."
_EXPORT_AGAIN = "Export it from the report again."


def _as_a_cell_holds_it(text: str) -> str:
    """So that a review is the same one, whether it came as JSON or as CSV."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _from_a_cell(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


Text = Annotated[str, AfterValidator(_as_a_cell_holds_it)]
Chance = Annotated[float, Field(gt=0, le=1)]  # of being drawn for review
Name = Annotated[Text, Field(min_length=1)]


class _Exported(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class DraftFinding(_Exported):
    issue: Text = ""  # the id of the drafted issue that was confirmed. Blank if the expert added it.
    description: Text = ""
    quote: Text = ""
    failure_type: Text = ""
    severity: Text = ""
    drafted_by: tuple[Text, ...] = ()


class DraftLabels(_Exported):
    """What an expert made of a draft. They count only with the `label` yes."""

    status: Text = ""
    findings: tuple[DraftFinding, ...] = ()
    rejected: tuple[Text, ...] = ()  # ids of drafted issues
    quote: Text = ""  # the words that satisfy the rule


class Review(_Exported):
    """What one reviewer said of one screen."""

    reviewer: Name
    time: Annotated[AwareDatetime, AfterValidator(lambda time: time.astimezone(UTC))]  # of the last change
    # What it is about.
    run: Text = ""
    key: Name
    kind: Kind
    goldset: Name
    system: Text
    case_id: Name
    finding_id: Text = ""
    subject: Text = ""  # the finding's description, the issue as raised, or the claim put to the judge
    citations: tuple[Text, ...] = ()  # of an issue: its own, or else its answer's
    failure_type: Text = ""  # the finding's; for an issue that the expert accepts, their choice, if any
    answer_hash: Name
    attempts: tuple[int, ...] = ()  # the repeats that the verdict is about
    chance: Chance = 1.0
    sampled: bool = True  # False: the reviewer chose a screen from outside the queue.
    blind: bool = False
    # What the expert said. `model_right` on an issue proposes it as a finding, unless it is `same_as` one.
    verdict: Ruling | None = None
    same_as: Text = ""  # the id of the expected finding that the issue puts in other words
    separate: bool = False  # The issue is none of the findings that its attempts missed.
    corrected_status: Text = ""  # This and the next two go with `key_wrong`.
    corrected_citations: tuple[Text, ...] | None = None  # all that the case should expect. None: as they are
    drop_finding: bool = False
    comment: Text = ""
    also_missed: Text = ""
    quote: Text = ""  # the document's words, where it also missed something
    # In the labelling view: the judge, the key of its question, and the expert's own reply to that.
    judge: Text = ""
    question: Text = ""
    label: Literal["yes", "no", "unsure"] | None = None
    # On a draft, `label` is yes once it is labelled, and no for a plant that is not a defect.
    draft: Annotated[DraftLabels, BeforeValidator(_from_a_cell)] = DraftLabels.model_construct()

    @property
    def is_sure(self) -> bool:
        return (self.verdict or self.label or "unsure") != "unsure"

    @cached_property
    def id(self) -> str:
        """The same for the same review, however often and in whichever form it is imported."""
        return hash_data(self.model_dump(mode="json", exclude_defaults=True))[:16]


def read_reviews(path: Path) -> list[Review]:
    """The reviews of an exported file of either form. The CSV may have been saved as a workbook."""
    text = "" if is_workbook(path) else read_text(path)
    rows = _json_rows(shown(path), text) if text.lstrip().startswith(("{", "[")) else _table_rows(path)
    reviews, problems = [], list[str]()
    for place, row in rows:
        try:
            reviews.append(Review.model_validate(row))
        except ValidationError as error:
            problems += [
                f"{place}: {'.'.join(map(str, each['loc']))}: "
                + (_NO_SUCH_FIELD if each["type"] == "extra_forbidden" else f"{each['msg']}. {_EXPORT_AGAIN}")
                for each in error.errors()
            ]
    refuse(problems)
    return reviews


def _check_format(place: str, number: object) -> None:
    try:
        known = float(str(number)) in range(1, FORMAT + 1)
    except ValueError:
        known = False
    if not known:
        remedy = "Upgrade pytest-auditevals." if str(number).isdecimal() else _EXPORT_AGAIN
        raise InputError(f"{place}: has format {number!r}, and this release reads 1 to {FORMAT}. {remedy}")


def _json_rows(file: str, text: str) -> list[tuple[str, Any]]:
    try:
        data = json.loads(text)
        _check_format(file, data["format"])
        return [(f"{file}: review {number}", row) for number, row in enumerate(data["reviews"], 1)]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{file}: damaged, or not a file of reviews. {_EXPORT_AGAIN}") from None


def _table_rows(path: Path) -> list[tuple[str, Any]]:
    """The report puts an apostrophe before a cell that a spreadsheet would not keep as text."""
    table = read_table(path, ["format", "reviewer", "time", "key", "answer_hash"], by_value=["chance"])
    refuse(table.problems)
    rows = []
    for row in table.rows:
        _check_format(row.place, row["format"])
        cells: dict[str, Any] = {
            name: cell.removeprefix("'") for name, cell in row.cells.items() if cell and name != "format"
        }
        for name in cells.keys() & {"citations", "corrected_citations", "attempts"}:
            cells[name] = [] if cells[name] == _NO_CITATIONS else cells[name].split("\n")
        if "chance" in cells:  # At most 1, so a comma in it can only be a decimal one.
            cells["chance"] = cells["chance"].replace(",", ".")
        rows.append((row.place, cells))
    return rows
