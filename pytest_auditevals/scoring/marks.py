"""One reply held against its case's labels. Assertions, observations and reports all read this."""

from dataclasses import dataclass

from pytest_auditevals.goldset.model import Case, Goldset
from pytest_auditevals.scoring.matching import matching_issues
from pytest_auditevals.systems.answer import Answer
from pytest_auditevals.systems.reply import Reply

# Why a finding was missed, as far as retrieval goes.
NOT_RETRIEVED, NOT_USED, UNKNOWN, NO_ANSWER = "never_reached", "reached_not_used", "unknown", "no_answer"


@dataclass(frozen=True, slots=True)
class Marks:
    answer: Answer | None  # None: nothing usable came, so everything counts against the system.
    right_status: bool
    matches: dict[str, list[int]]  # by finding id: the indexes of the issues that meet its rules
    surfaced: set[str]  # finding ids
    uncited: list[str]  # expected, and not cited
    unsupplied: list[str]  # cited, and never given to the system
    known_wrong: list[str]
    extra: list[str]  # cited, and neither expected nor acceptable
    reached: set[str] | None  # Which of the labels' citations reached the model. None: not known.

    def miss_cause(self, case: Case, finding_id: str) -> str:
        finding = next(each for each in case.findings if each.id == finding_id)
        needed = finding.citations or case.expected_citations
        if self.answer is None:
            return NO_ANSWER
        if self.reached is None or not needed:
            return UNKNOWN
        return NOT_USED if self.reached.intersection(needed) else NOT_RETRIEVED


def mark(goldset: Goldset, case: Case, reply: Reply) -> Marks:
    answer = reply.answer if reply.state == "ok" else None
    if answer is None:
        reached = set[str]() if reply.knows_retrieval else None
        return Marks(None, False, {}, set(), [*case.expected_citations], [], [], [], reached)
    right_status = not case.expected_status or answer.status == case.expected_status
    matches = {finding.id: matching_issues(finding, answer, reply.judgements) for finding in case.findings}
    depth = goldset.manifest.depth or len(answer.issues)
    corpus = None if goldset.corpus is None else goldset.passages(case)
    limits = [each for each in (corpus, reply.supplied, answer.retrieved) if each is not None]
    welcome = {*case.expected_citations, *case.acceptable_citations}
    known = reply.knows_retrieval or answer.retrieved is not None
    return Marks(
        answer=answer,
        right_status=right_status,
        matches=matches,
        surfaced={id for id, found in matches.items() if right_status and found and found[0] < depth},
        uncited=[id for id in case.expected_citations if id not in answer.cited],
        unsupplied=[id for id in answer.cited if any(id not in each for each in limits)],
        known_wrong=[id for id in answer.cited if id in case.known_wrong_citations],
        extra=[id for id in answer.cited if id not in welcome],
        reached={id for id in welcome if all(id in each for each in limits)} if known else None,
    )
