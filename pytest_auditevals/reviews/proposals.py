"""What the current reviews of a run ask to change in its goldset, and which of that is in dispute."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, get_args

from pytest_auditevals.errors import some
from pytest_auditevals.files.hashing import hash_data
from pytest_auditevals.gate.reconcile import RecordedTrial
from pytest_auditevals.goldset.manifest import fold
from pytest_auditevals.goldset.rewriting import Cells
from pytest_auditevals.grouping import grouped
from pytest_auditevals.reviews.format import Review
from pytest_auditevals.reviews.screens import differs_from_key
from pytest_auditevals.reviews.store import Reviewed, disagreements, opinion
from pytest_auditevals.schema.outcomes import Outcome

# In the order in which they are made. `widen` lets one more wording count as a finding, and `narrow` stops
# some from counting. `recount` is a miss that the expert denies, and `unclear` is a verdict against the
# answer key with no correction. `label` makes a draft a case.
Change = Literal["status", "widen", "narrow", "add", "recount", "drop", "citations", "unclear", "label"]


@dataclass
class Proposal:
    id: str
    case_id: str
    change: Change
    # The status, the citations, a new finding's description, or a finding's id with any wordings.
    value: tuple[str, ...]
    trials: list[RecordedTrial] = field(default_factory=list)  # of the case, by each system that was reviewed
    reviews: list[Review] = field(default_factory=list)
    dispute: str = ""
    given: Cells = field(default_factory=dict)  # the user's own cells for its finding, from --set

    @property
    def reviewers(self) -> list[str]:
        return sorted({review.reviewer for review in self.reviews})

    @property
    def finding_id(self) -> str:
        """That a new finding gets. It is how a second `apply` knows that the finding is there."""
        return f"review-{self.id}"

    @property
    def title(self) -> str:
        value, subject = "; ".join(self.value), self.reviews[0].subject
        if self.change == "widen":
            titles = {finding.id: finding.title for finding in self.trials[0].case.findings}
            return f"count {self.value[1]!r} as the finding: {titles.get(self.value[0], self.value[0])}"
        return {
            "narrow": f"do not count {some(map(repr, self.value[1:]), 3)} as the finding: {subject}",
            "recount": f"scored as missed, but the model did raise it: {subject or value}",
            "label": value if len(value) < 200 else f"{value[:197]}...",
            "status": f"expect the status {value!r}",
            "citations": f"expect the citations: {value or 'none'}",
            "drop": f"drop the finding: {subject or value}",
            "add": f"add the finding: {value}",
            "unclear": f"{opinion(self.reviews[0])}: {subject or 'the answer'}",
        }[self.change]


def proposals(goldset: Reviewed) -> list[Proposal]:
    return _of_drafts(goldset) if goldset.of_drafts else _of_answers(goldset)


def _of_drafts(goldset: Reviewed) -> list[Proposal]:
    """One for each draft that somebody finished. One that nobody did stays a draft."""
    finished = (review for review in goldset.current() if review.label in ("yes", "no"))
    found = []
    for case_id, said in sorted(grouped(finished, lambda review: review.case_id).items()):
        id = hash_data([goldset.name, case_id])[:8]
        dispute = _disputed(said) if len(set(map(opinion, said))) > 1 else ""
        found.append(Proposal(id, case_id, "label", (opinion(said[0]),), [], said, dispute))
    return found


def _of_answers(goldset: Reviewed) -> list[Proposal]:
    reviews = [review for review in goldset.current() if review.kind != "question"]
    found: dict[str, Proposal] = {}
    for review in reviews:
        trials = goldset.by_system[review.system].by_case[review.case_id]
        for change, value in _asked_for(review, trials):
            id = hash_data([goldset.name, review.case_id, change, [*map(fold, value)]])[:8]
            proposal = found.setdefault(id, Proposal(id, review.case_id, change, value))
            if all(each.system != review.system for each in proposal.reviews):
                proposal.trials += trials
            proposal.reviews.append(review)
    by_case = grouped(found.values(), lambda proposal: proposal.case_id)
    reviews_by_case = grouped(reviews, lambda review: review.case_id)
    for id, proposal in list(found.items()):
        others = by_case[proposal.case_id]
        if any(other.change == "drop" and other.value == (proposal.finding_id,) for other in others):
            del found[id]  # It was added, and then taken back.
        proposal.dispute = _dispute(proposal, others, reviews_by_case[proposal.case_id])
    return sorted(
        found.values(), key=lambda each: (each.case_id, get_args(Change).index(each.change), each.id)
    )


def _asked_for(review: Review, trials: list[RecordedTrial]) -> Iterator[tuple[Change, tuple[str, ...]]]:
    if review.verdict == "key_wrong":
        if review.corrected_status:
            yield "status", (review.corrected_status,)
        if review.corrected_citations is not None:
            yield "citations", tuple(sorted(set(review.corrected_citations)))
        if review.drop_finding and review.finding_id:
            yield "drop", (review.finding_id,)
        elif not review.corrected_status and review.corrected_citations is None:
            yield "unclear", (review.key,)
    elif review.verdict == "model_right" and review.kind == "issue":
        wording = " ".join(review.subject.split())
        yield ("widen", (review.same_as, wording)) if review.same_as else ("add", (wording,))
    elif review.verdict == "model_right" and review.kind == "finding" and missing(review.finding_id, trials):
        yield "recount", (review.finding_id,)
    elif review.verdict == "model_wrong" and review.kind == "finding":
        if wordings := _credited(review, trials):
            yield "narrow", (review.finding_id, *wordings)
    elif (
        review.verdict == "model_wrong" and review.kind == "case" and not (review.also_missed or review.quote)
    ):
        meant = [trial for trial in trials if not review.attempts or trial.repeat in review.attempts]
        if not any(map(differs_from_key, meant)):  # Then the answer key is as wrong as the model.
            yield "unclear", (review.key,)
    if missed := review.also_missed or review.quote:
        yield "add", (" ".join(missed.split()),)


def _credited(review: Review, trials: list[RecordedTrial]) -> list[str]:
    """The issues that count as the finding, in the attempts that the verdict is about."""
    id = review.finding_id
    if review.attempts:
        trials = [trial for trial in trials if trial.repeat in review.attempts]
    elif missing(id, trials):  # It is about those.
        return []
    found = (trial for trial in trials if id in trial.marks.surfaced)
    return sorted({t.answer.issues[index].text for t in found if t.answer for index in t.marks.matches[id]})


def missing(finding_id: str, trials: list[RecordedTrial]) -> list[RecordedTrial]:
    """Those that a finding's screen shows as misses."""
    expected = any(finding.id == finding_id for finding in trials[0].case.findings)
    return [
        t
        for t in trials
        if expected and t.outcome is not Outcome.ERROR and finding_id not in t.marks.surfaced
    ]


def _dispute(proposal: Proposal, of_case: list[Proposal], reviews: list[Review]) -> str:
    """Who says otherwise: on the same screen, of another system's answer, or by another correction."""
    own = [each for each in proposal.reviews if proposal.change != "add" or is_accepted(each, proposal)]
    disputed = [(one, said) for said in disagreements(reviews) for one in own if one in said]
    against = [each for one, said in disputed for each in said if opinion(each) != opinion(one)]
    names = {name.casefold() for name in proposal.reviewers}
    # That another system really missed a finding says nothing of this one.
    topics = set() if proposal.change in ("recount", "narrow") else set(map(_topic, own))
    against += [
        each
        for each in reviews
        if each.verdict == "model_wrong"
        and _topic(each) in topics
        and each.reviewer.casefold() not in names
        and not all(_of_other_attempts(each, one) for one in own)
    ]
    if proposal.change in ("status", "citations"):
        rivals = (each for each in of_case if each.change == proposal.change and each is not proposal)
        against += [review for rival in rivals for review in rival.reviews]
    return _disputed(against)


def _disputed(against: list[Review]) -> str:
    said = dict.fromkeys(f"{each.reviewer} says {opinion(each)}" for each in against)
    return f"disputed: {some(said)}" if said else ""


def is_accepted(review: Review, proposal: Proposal) -> bool:
    """Whether a new finding is an issue that the model raised, as against one that it also missed."""
    return review.kind == "issue" and fold(review.subject) == fold(proposal.value[0])


def _of_other_attempts(one: Review, other: Review) -> bool:
    known = one.system == other.system and one.attempts and other.attempts
    return bool(known) and set(one.attempts).isdisjoint(other.attempts)


def _topic(review: Review) -> tuple[str, str]:
    return review.kind, fold(review.subject) if review.kind == "issue" else review.finding_id
