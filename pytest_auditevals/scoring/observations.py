"""The one table under every figure: what each trial got right and wrong."""

from collections.abc import Iterator
from typing import NamedTuple

from pytest_auditevals.goldset.model import Case, Goldset, Tags
from pytest_auditevals.scoring.marks import Marks
from pytest_auditevals.scoring.matching import as_item, supports_question

# Each metric, and whether a higher rate is better. A user's own metrics are of the first kind.
METRICS = {
    "pass_rate": True,
    "status_accuracy": True,
    "false_pass_rate": False,
    "false_alarm_rate": False,
    "recall": True,
    "issue_precision": True,
    "citation_recall": True,
    "citation_precision": True,
    "citation_support": True,
    "bad_citation_rate": False,
    "retrieval_recall": True,
    "answer_rate": True,
    "flake_rate": False,
}
STATUS_METRICS = ("status_accuracy", "false_pass_rate", "false_alarm_rate")


class Observation(NamedTuple):
    metric: str
    favourable: bool
    subject: str = ""  # the finding's id for `recall`, the passage's for a metric per expected citation


def higher_is_better(metric: str) -> bool:
    return METRICS.get(metric, True)


def tags_of(case: Case, metric: str, subject: str) -> list[Tags]:
    """A filter selects an observation if it selects one of these. A whole trial has each finding's tags."""
    if metric == "recall":
        return [case.finding_tags[subject]]
    citing = [case.finding_tags[finding.id] for finding in case.findings if subject in finding.citations]
    return citing or [*case.finding_tags.values()] or [case.all_tags]


def observe(goldset: Goldset, case: Case, marks: Marks, judgements: dict[str, bool]) -> Iterator[Observation]:
    """The observations that follow from the answer. With no answer, each is there, and unfavourable."""
    answer, clean = marks.answer, goldset.manifest.clean
    if case.expected_status:
        yield Observation("status_accuracy", marks.right_status)
        if case.expected_status == clean:
            yield Observation("false_alarm_rate", marks.right_status)
        elif clean:
            yield Observation("false_pass_rate", answer is not None and answer.status != clean)
    for finding in case.findings:
        yield Observation("recall", finding.id in marks.surfaced, finding.id)
    for id in case.expected_citations:
        yield Observation("citation_recall", id not in marks.uncited, id)
        if marks.reached is not None:
            yield Observation("retrieval_recall", id in marks.reached, id)
    yield Observation("bad_citation_rate", answer is not None and not marks.unsupplied + marks.known_wrong)
    for hit in [id not in marks.extra for id in answer.cited] if answer else [False]:
        yield Observation("citation_precision", hit)
    # Where a citation alone surfaces a finding, any issue at all would count as a true one.
    if not any(finding.by_citation for finding in case.findings):
        for hit in _true_issues(marks):
            yield Observation("issue_precision", hit)
    if judge := goldset.manifest.citation_judge:
        for hit in _supported(goldset, case, judge, marks, judgements):
            yield Observation("citation_support", hit)


def _true_issues(marks: Marks) -> list[bool]:
    """Whether each issue matches a finding. Saying a true one again must not dilute the invented ones."""
    if marks.answer is None:
        return [False]
    matched = {index for found in marks.matches.values() for index in found}
    issues = marks.answer.issues
    # One wording can raise two findings, under different citations or at different positions.
    true = {(as_item(issues[found[0]]), found[0]) for found in marks.matches.values() if found}
    wordings = {wording for wording, _ in true}
    others = {as_item(issues[index]) for index in matched} - wordings
    return [True] * (len(true) + len(others)) + [False] * (len(issues) - len(matched))


def _supported(
    goldset: Goldset, case: Case, judge: str, marks: Marks, judgements: dict[str, bool]
) -> list[bool]:
    if marks.answer is None:
        return [False]
    passages = goldset.passages(case)
    return [
        id in passages and judgements.get(supports_question(judge, passages[id], marks.answer).key, False)
        for id in marks.answer.cited
    ]
