"""An expert's word on a draft, as the cells that make it a case."""

import contextlib
from collections.abc import Collection

from pytest_auditevals.errors import InputError, refuse, some
from pytest_auditevals.files.tables import Row
from pytest_auditevals.goldset import plants
from pytest_auditevals.goldset.columns import CASES, DRAFT, FINDINGS, LABELS, PLANTS
from pytest_auditevals.goldset.folder import Folder
from pytest_auditevals.goldset.labels import UNTYPED, Labels
from pytest_auditevals.goldset.load import load_drafts, load_goldset
from pytest_auditevals.goldset.model import Case, Corpus
from pytest_auditevals.goldset.problems import Problems
from pytest_auditevals.goldset.quotes import letters
from pytest_auditevals.goldset.rewriting import Cells, Edits
from pytest_auditevals.record.history import find_run
from pytest_auditevals.reviews.case_rows import CaseRows, with_cells
from pytest_auditevals.reviews.drafts import draft_hash
from pytest_auditevals.reviews.format import DraftFinding, Review
from pytest_auditevals.reviews.proposals import Proposal
from pytest_auditevals.reviews.store import Reviewed
from pytest_auditevals.schema.header import Header
from pytest_auditevals.scoring.omissions import keywords_for
from pytest_auditevals.wording import count


class Labelling:
    """As `Correcting`, for a goldset's drafts."""

    def __init__(self, reviewed: Reviewed) -> None:
        self._reviewed, folder = reviewed, reviewed.folder
        self._edits = Edits(Folder(folder), CASES, FINDINGS, PLANTS)
        self._today, self._drafts = load_goldset(folder), load_drafts(folder).by_id
        self._left = set(self._drafts)
        self._corpus = Corpus(self._today.corpus) if self._today.corpus else None
        header = reviewed.results[0].header
        self._headers: dict[str, Header | None] = {"": header, header.id: header}
        self._rows = {
            (name, row["plant_id" if name == PLANTS else "case_id"]): row
            for name, rewrite in self._edits.items()
            for row in rewrite.rows
        }

    def is_made(self, proposal: Proposal) -> bool:
        if (id := proposal.case_id) in self._drafts:
            return False
        if (CASES, id) not in self._rows and (PLANTS, id) not in self._rows:
            raise InputError("stale: the draft is no longer in the goldset")
        if proposal.dispute or not self._says(id, proposal.reviews[0]):
            raise InputError("it is no longer a draft, and has other labels. Edit those by hand")
        return True

    def make(self, proposal: Proposal) -> list[str]:
        case, review = self._drafts[proposal.case_id], proposal.reviews[0]
        if draft_hash(case) != review.answer_hash:
            raise InputError("stale: the document or the question was edited after this run")
        notes = (self._plant if case.edit else self._case)(case, review, ", ".join(proposal.reviewers))
        self._left.remove(case.id)
        return notes

    def finish(self) -> Edits:
        return self._edits

    def cautions(self) -> list[str]:
        cautions = [f"{count(len(self._left), 'draft')} still to be labelled."] if self._left else []
        reviews = self._reviewed.current()
        finished = {each.case_id for each in reviews if each.label in ("yes", "no")}
        if begun := self._left & {each.case_id for each in reviews if not each.label} - finished:
            cautions.append(f"Begun in the report, and not finished: {some(sorted(begun))}.")
        return cautions

    def check_written(self) -> None:
        if load_goldset(self._reviewed.folder).drafts != len(self._left):
            raise InputError("the drafts would not be read back as planned.")

    def _says(self, id: str, review: Review) -> bool:
        """Whether a row that is no longer a draft still says what the review does."""
        if (case := self._today.by_id.get(id)) is None or review.label == "no":
            return case is None and review.label == "no"
        said = review.draft
        same = case.expected_status == said.status and len(case.findings) == len(said.findings)
        return same or bool(case.edit)

    def _plant(self, case: Case, review: Review, by: str) -> list[str]:
        row, cells = self._rows[PLANTS, case.id], {DRAFT: "rejected", "labelled_by": by}
        if review.label == "yes":
            said = next(iter(review.draft.findings), DraftFinding())
            cells |= {DRAFT: "", "failure_type": said.failure_type or UNTYPED, "severity": said.severity}
            cells |= {"description": said.description} if said.description else {}
            twin, manifest, problems = self._today.by_id[row["case_id"]], self._today.manifest, Problems()
            plants.labelled(
                case, twin, with_cells(row, **cells), Labels(manifest, problems), manifest, self._corpus
            )
            refuse(problems)
        self._edits[PLANTS].put([row], [with_cells(row, **cells)])
        by_keywords = review.label == "yes" and row["keywords"] and not row["replacement"]
        return [f"it has no quote of its own, so it rests on: {row['keywords']}"] if by_keywords else []

    def _case(self, case: Case, review: Review, by: str) -> list[str]:
        row, said, manifest = self._rows[CASES, case.id], review.draft, self._today.manifest
        if own := self._rows.get((FINDINGS, case.id)):
            raise InputError(f"{own.place}: the expert never saw this finding of the draft. Remove it first")
        if not said.status or (said.status == manifest.clean and said.findings):
            raise InputError("the review has no status, or calls a case with findings clean. Export it again")
        findings, notes, models = list[Cells](), [], self._drafters(review)
        for number, finding in enumerate(said.findings, 1):
            cells = {
                "case_id": case.id,
                "finding_id": f"f{number}",
                "failure_type": finding.failure_type or UNTYPED,
                "severity": finding.severity,
                "description": finding.description,
                "quote": finding.quote,
                "labelled_by": by,
            }
            alone = [letters(each.quote) for each in said.findings].count(letters(finding.quote)) == 1
            if not (finding.quote and alone) and not manifest.judge:
                cells["keywords"] = _keywords(finding, case, manifest.language)
                notes.append(f"f{number} has no quote of its own, so it rests on: {cells['keywords']}")
            findings.append(cells | _credits(finding.drafted_by, models))
        # The labels of its row were suggestions. The passages that its question rests on still hold.
        cells = {column: "" for column in (*LABELS, DRAFT) if column != "expected_citations"}
        cells |= {"expected_status": said.status, "quote": "" if findings else said.quote, "labelled_by": by}
        cells |= _credits(models, models)
        new = tuple(Row(f"finding {each['finding_id']}", each) for each in findings)
        CaseRows(self._today, case, after := with_cells(row, **cells), new, ()).read()
        self._edits[CASES].put([row], [after])
        self._edits[FINDINGS].put([], new)
        return notes

    def _drafters(self, review: Review) -> dict[str, str]:
        """Each system's model, in the run whose report the expert had, which may not be the one applied."""
        if review.run not in self._headers:
            self._headers[review.run] = None
            with contextlib.suppress(InputError):
                self._headers[review.run] = find_run(review.run).header
        if header := self._headers[review.run]:
            plans = (plan for plan in header.results if plan.goldset == self._reviewed.name)
            return {plan.system: plan.config.model if plan.config else "" for plan in plans}
        return {system: "" for each in review.draft.findings for system in each.drafted_by} or {"unknown": ""}


def _keywords(finding: DraftFinding, case: Case, language: str) -> str:
    """From the expert's words. One word would credit any issue on the topic, so the question adds more."""
    for wording in (finding.description, f"{finding.description} {case.question}"):
        if ";" in (found := keywords_for(wording, case, language)):
            break
    if found:
        return found
    raise InputError(
        f"{finding.description!r} has no quote, and does not name what is missing, so any issue would count "
        "as it. Have the expert name it, or type the label"
    )


def _credits(systems: Collection[str], models: dict[str, str]) -> Cells:
    """A finding's blank cell would take its case's value."""
    theirs = dict.fromkeys(filter(None, map(models.get, systems)))
    return {
        "drafted_by": "; ".join(systems) or "nobody",
        "drafted_with": "; ".join(theirs) or "none" * any(models.values()),
    }
