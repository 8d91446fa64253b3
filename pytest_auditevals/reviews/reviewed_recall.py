"""Recall as the expert would have scored it, from as much of the review as they have done."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import fsum

from pytest_auditevals.gate.reconcile import Result
from pytest_auditevals.reviews.format import Review
from pytest_auditevals.reviews.screens import Screen, screens
from pytest_auditevals.stats.reviewed import wrong_among
from pytest_auditevals.wording import percent


@dataclass(frozen=True)
class ReviewedRecall:
    goldset: str
    system: str
    scored: float
    value: float | None  # None until a sampled pass is reviewed
    interval: tuple[float, float]  # 95%. It covers what was not reviewed, and not other documents.
    passes: int  # findings that were found in every repeat
    passes_reviewed: int
    passes_overturned: int
    disagreements: int
    disagreements_reviewed: int

    def __str__(self) -> str:
        bounds = f"from {percent(self.interval[0])} to {percent(self.interval[1])}"
        if self.value is None:
            scored = (
                f"not known yet (anywhere {bounds}), since none of this run's sample of passes is reviewed"
            )
        else:
            scored = f"about {percent(self.value)}, {bounds}"
        return (
            f"As the expert would have scored it: {scored}. Reviewed: {self.passes_reviewed} of "
            f"{self.passes} findings that were always found, and {self.disagreements_reviewed} of "
            f"{self.disagreements} others."
        )


def recall_as_reviewed(result: Result, reviews: Iterable[Review]) -> ReviewedRecall | None:
    """`reviews` are each reviewer's last. None if no finding of this result has a verdict."""
    by_key, plan = defaultdict[str, list[Review]](list), result.plan
    own = [each for each in reviews if (each.goldset, each.system) == (plan.goldset, plan.system)]
    shown = screens([result]) if own and not result.unasked else []  # Its recall would be biased.
    answers = {screen.key: screen.answer_hash for screen in shown}
    for review in own:
        is_ruling = review.verdict in ("model_right", "model_wrong") or review.drop_finding
        if is_ruling and not review.blind and review.answer_hash == answers.get(review.key):
            by_key[review.key].append(review)
    # By case and finding: the repeats that raised it in other words.
    reworded = defaultdict[tuple[str, str], set[int]](set)
    for screen in (each for each in shown if each.kind == "issue"):
        meant = {review.same_as * (review.verdict == "model_right") for review in by_key[screen.key]}
        if len(meant) == 1:
            reworded[screen.case.id, meant.pop()] |= set(screen.repeats)
    findings = [s for s in shown if s.finding and s.kind == "finding"]
    if not any(by_key[s.key] or _reworded(s, reworded) for s in findings):
        return None
    scored = fsum(map(_share, findings)) / len(findings)
    findings = [s for s in findings if not (by_key[s.key] and all(r.drop_finding for r in by_key[s.key]))]
    passes = [s for s in findings if _share(s) == 1]
    settled, unsettled = list[float](), list[float]()
    for screen in (s for s in findings if s.disputed or _share(s) < 1):
        # Where reviewers differ, nothing is settled.
        verdicts, also = {review.verdict for review in by_key[screen.key]}, _reworded(screen, reworded)
        if verdicts == {"model_right"}:
            meant_attempts = (n for review in by_key[screen.key] for n in review.attempts or screen.repeats)
            settled.append(_share(screen, [*also, *meant_attempts]))
        else:
            is_settled = verdicts == {"model_wrong"} or (also and not verdicts)
            (settled if is_settled else unsettled).append(_share(screen, also))
    sample = _sample(result, passes, by_key)
    overturned = {s.key for s in passes if any(review.verdict == "model_wrong" for review in by_key[s.key])}
    wrong = len(sample & overturned)
    fewest, most = (max(each, len(overturned)) for each in wrong_among(len(passes), len(sample), wrong))
    likely = max(len(passes) * wrong / (len(sample) or 1), len(overturned))
    known, total = len(passes) + fsum(settled), len(findings) or 1
    return ReviewedRecall(
        plan.goldset,
        plan.system,
        scored,
        value=(known + fsum(unsettled) - likely) / total if sample or not passes else None,
        interval=((known - most) / total, (known + len(unsettled) - fewest) / total),
        passes=len(passes),
        passes_reviewed=len(sample),
        passes_overturned=wrong,
        disagreements=len(settled) + len(unsettled),
        disagreements_reviewed=len(settled),
    )


def _reworded(screen: Screen, reworded: dict[tuple[str, str], set[int]]) -> set[int]:
    return reworded.get((screen.case.id, screen.finding.id), set()) if screen.finding else set()


def _share(screen: Screen, credited: Iterable[int] = ()) -> float:
    """Of the repeats, those that found it. No expert can credit one that has no usable answer."""
    trials, also = screen.result.by_case[screen.case.id], set(credited)
    id = screen.finding.id if screen.finding else ""
    found = [id in t.marks.surfaced or (t.repeat in also and t.marks.answered) for t in trials]
    return sum(found) / len(found)


def _sample(result: Result, passes: list[Screen], by_key: dict[str, list[Review]]) -> set[str]:
    """The passes that were drawn and reviewed.

    Labels are mended where an earlier sample was wrong, so what is left of that sample flatters them. It
    counts only as a part of the whole new one.
    """
    drawn = {screen.key for screen in passes if screen.sampled}
    if all(by_key[key] for key in drawn):
        return drawn
    return {key for key in drawn if any(r.sampled and r.run in ("", result.header.id) for r in by_key[key])}
