"""Every review ever imported, kept beside the goldset. Nothing in it is changed or removed."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pytest_auditevals.errors import InputError
from pytest_auditevals.files.settings import read_settings
from pytest_auditevals.gate.reconcile import Result, reconcile
from pytest_auditevals.goldset.columns import CASES, REVIEWS
from pytest_auditevals.goldset.folder import Folder
from pytest_auditevals.goldset.load import load_goldset
from pytest_auditevals.goldset.manifest import MANIFEST, Manifest
from pytest_auditevals.grouping import grouped
from pytest_auditevals.record.run import Run
from pytest_auditevals.reviews.drafts import draft_hash
from pytest_auditevals.reviews.format import Review
from pytest_auditevals.reviews.grades import asked_in
from pytest_auditevals.reviews.journal import Entry, read_journal
from pytest_auditevals.reviews.screens import answer_hash


class StoredReview(Entry):
    imported: str
    review: Review


def stored_reviews(goldset_folder: Path, *, drafts: bool = False) -> list[Review]:
    """Of answers, or else of `drafts`. Oldest first, and each once, even if two branches imported it."""
    files = filter(None, [goldset_folder / REVIEWS, _beside_test_labels(goldset_folder)])
    by_id = {each.review.id: each.review for file in files for each in read_journal(file, StoredReview)}
    wanted = (review for review in by_id.values() if (review.kind == "draft") == drafts)
    return sorted(wanted, key=lambda review: review.time)


def _beside_test_labels(folder: Path) -> Path | None:
    """A review quotes its case's labels, so it is kept wherever they are."""
    if not (apart := read_settings(folder / MANIFEST).validate(Manifest).test_labels):
        return None
    labels = folder / apart
    return labels / REVIEWS if labels.is_dir() else labels.with_name(f"{labels.name}.{REVIEWS}")


def by_journal(folder: Path, reviews: Iterable[Review]) -> dict[Path, list[Review]]:
    apart = _beside_test_labels(folder)
    withheld = {case.id for case in load_goldset(folder).withheld} if apart else set()
    by_file = grouped(reviews, lambda each: apart if apart and each.case_id in withheld else folder / REVIEWS)
    if apart in by_file:
        Folder(folder).source(CASES, test=True)  # which refuses if the labels are not here
    return by_file


def latest(reviews: Iterable[Review]) -> list[Review]:
    """Each reviewer's last word on each screen of each answer. `reviews` are oldest first."""
    return list({(each.key, each.answer_hash, each.reviewer.casefold()): each for each in reviews}.values())


class EarlierReviews(NamedTuple):
    reviews: list[Review]
    problems: list[str]  # If some cannot be read, the run still gets its report.


def reviews_of(run: Run, results: list[Result]) -> EarlierReviews:
    """Only of the cases that ran: a review quotes labels, and those of another split may be held out."""
    ran = {(result.plan.goldset, case_id) for result in results for case_id in result.by_case}
    reviews, problems = list[Review](), list[str]()
    for folder in dict.fromkeys(filter(None, (run.goldset_folder(result.plan) for result in results))):
        try:
            reviews += [
                each
                for each in latest(stored_reviews(folder, drafts=run.header.options.draft))
                if (each.goldset, each.case_id) in ran
            ]
        except InputError as error:
            problems.append(f"Earlier reviews are not shown: {error}")
    return EarlierReviews(reviews, problems)


def disagreements(reviews: Iterable[Review]) -> list[list[Review]]:
    """By screen, where the reviewers who were sure say different things. `reviews` are the current ones."""
    reviews = [review for review in reviews if review.is_sure]
    # A blind report asks about each kind of answer apart, under keys of its own.
    sighted = {about: review.key for review in reviews if not review.blind for about in _answers(review)}
    by_screen = grouped(reviews, lambda each: next(filter(None, map(sighted.get, _answers(each))), each.key))
    return [said for said in by_screen.values() if len(set(map(opinion, said))) > 1]


def _answers(review: Review) -> list[tuple[str, str, int]]:
    """The attempts whose whole answer was judged."""
    return [(review.system, review.case_id, attempt) for attempt in review.attempts if review.kind == "case"]


def opinion(review: Review) -> str:
    """What the reviewer decided, in words."""
    if review.kind == "draft":
        return _of_a_draft(review)
    words = [(review.verdict or review.label or "no verdict").replace("_", " ")]
    if review.verdict == "model_right" and review.same_as:
        words.append(f"the finding {review.same_as} in other words")
    if review.verdict == "key_wrong":
        words += [f"status {review.corrected_status}"] if review.corrected_status else []
        if review.corrected_citations is not None:
            words.append(f"citations {'; '.join(sorted(review.corrected_citations)) or 'none'}")
        words += ["drop the finding"] if review.drop_finding else []
    return ", ".join(words)


def _of_a_draft(review: Review) -> str:
    if review.label != "yes":
        return "not a defect" if review.label == "no" else review.label or "unfinished"
    findings = []
    for each in review.draft.findings:
        words = each.quote or each.description
        findings.append(" ".join(filter(None, (each.severity, each.failure_type, words and repr(words)))))
    return ", ".join([review.draft.status or "a defect", *sorted(findings)])


@dataclass
class Reviewed:
    """One goldset of a run: its answers, and the folder that keeps their reviews."""

    name: str
    folder: Path
    results: list[Result]

    @property
    def of_drafts(self) -> bool:
        return self.results[0].header.options.draft

    @cached_property
    def by_system(self) -> dict[str, Result]:
        return {result.plan.system: result for result in self.results}

    @cached_property
    def _answers(self) -> dict[tuple[str, str], str]:
        return {
            (system, case_id): draft_hash(trials[0].case) if self.of_drafts else answer_hash(trials)
            for system, result in self.by_system.items()
            for case_id, trials in result.by_case.items()
        }

    @cached_property
    def _questions(self) -> set[str]:
        return {asked.question.key for asked in asked_in(self.results)}

    def has_case_of(self, review: Review) -> bool:
        return self._key(review) in self._answers

    def _key(self, review: Review) -> tuple[str, str]:
        """A draft's labels hold whichever system drafted it."""
        return self.results[0].plan.system if self.of_drafts else review.system, review.case_id

    def is_stale(self, review: Review) -> bool:
        """Whether the answer that was reviewed is not this run's."""
        if review.kind == "question":
            return review.answer_hash not in self._questions
        return review.answer_hash != self._answers.get(self._key(review))

    def current(self) -> list[Review]:
        return [review for review in self._latest() if not self.is_stale(review)]

    def stale_count(self) -> int:
        return sum(self.has_case_of(review) and self.is_stale(review) for review in self._latest())

    def _latest(self) -> list[Review]:
        return latest(stored_reviews(self.folder, drafts=self.of_drafts))


def reviewed_goldsets(run: Run, names: Iterable[str] | None = None) -> dict[str, Reviewed]:
    """The run's goldsets by name, or just these."""
    found: dict[str, Reviewed] = {}
    wanted = None if names is None else set(names)
    for result in reconcile(run):
        plan = result.plan
        if wanted is None or plan.goldset in wanted:
            if (folder := run.goldset_folder(plan)) is None:
                raise InputError(
                    f"the goldset {plan.goldset} is not at {plan.path}, where its reviews are kept. Run "
                    "this command in the project's folder."
                )
            found.setdefault(plan.goldset, Reviewed(plan.goldset, folder, [])).results.append(result)
    return found
