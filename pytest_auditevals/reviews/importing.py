"""`review import`: an expert's files, added to what is kept beside each goldset."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_auditevals.errors import InputError, refuse, some
from pytest_auditevals.files.text import shown
from pytest_auditevals.record.run import Run
from pytest_auditevals.record.sitting import now
from pytest_auditevals.reviews.format import Review, read_reviews
from pytest_auditevals.reviews.grades import add_labels, labels_from, read_labels
from pytest_auditevals.reviews.journal import append_journal
from pytest_auditevals.reviews.store import (
    StoredReview,
    by_journal,
    disagreements,
    reviewed_goldsets,
    stored_reviews,
)


@dataclass(frozen=True)
class Imported:
    goldset: str
    files: list[str]  # where they are kept
    new: int
    known: int
    new_labels: int  # of a judge's questions
    stale: list[Review]  # among those read
    comments: list[Review]  # the new ones that have any
    disagreements: list[list[Review]]  # of one screen each, among all that are kept


def import_reviews(run: Run, files: Sequence[Path]) -> list[Imported]:
    """Nothing is written unless every file can be read."""
    by_goldset = _read(run, files)
    goldsets = reviewed_goldsets(run, by_goldset)
    kept = {
        name: {r.id for drafts in (False, True) for r in stored_reviews(each.folder, drafts=drafts)}
        for name, each in goldsets.items()
    }
    places = {name: by_journal(each.folder, by_goldset[name].values()) for name, each in goldsets.items()}
    for each in goldsets.values():
        read_labels(each.folder)  # A damaged file is refused here, before the other one is added to.
    imported, when = [], now()
    for name, goldset in goldsets.items():
        reviews = list(by_goldset[name].values())
        new = [review for review in reviews if review.id not in kept[name]]
        for file, own in places[name].items():
            append_journal(
                file, [StoredReview(imported=when, review=r) for r in own if r.id not in kept[name]]
            )
        imported.append(
            Imported(
                goldset=name,
                files=[shown(file) for file in places[name]],
                new=len(new),
                known=len(reviews) - len(new),
                new_labels=add_labels(goldset.folder, labels_from(reviews, run.header.id, goldset.results)),
                # An expert's second file holds their first again, whose drafts may be cases by now.
                stale=[r for r in reviews if goldset.is_stale(r) and (r.kind != "draft" or r in new)],
                comments=[review for review in new if review.comment],
                disagreements=disagreements(goldset.current()),
            )
        )
    return imported


def _read(run: Run, files: Sequence[Path]) -> dict[str, dict[str, Review]]:
    """By goldset and id."""
    names, problems = {plan.goldset for plan in run.header.results}, []
    by_goldset: defaultdict[str, dict[str, Review]] = defaultdict(dict)
    for file in files:
        try:
            reviews = read_reviews(file)
        except InputError as error:
            problems += error.problems
            continue
        if not reviews:
            problems.append(f"{shown(file)}: holds no review. Export it again after reviewing.")
        for review in reviews:
            if review.goldset not in names:
                problems.append(
                    f"{shown(file)}: has reviews of the goldset {review.goldset!r}, and the run "
                    f"{run.header.id} is of {some(sorted(names)) or 'none'}. Name the run that was "
                    f"reviewed{f', {review.run}' if review.run else ''}."
                )
            by_goldset[review.goldset][review.id] = review
    refuse(problems)
    return by_goldset
