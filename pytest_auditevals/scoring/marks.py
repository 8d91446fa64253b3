"""One reply held against its case's labels. Assertions, observations and reports all read this."""

from dataclasses import dataclass, field

from pytest_auditevals.goldset.model import Case, Finding, Goldset
from pytest_auditevals.scoring.matching import beyond_depth, match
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
    # By the id of a finding that was missed:
    near_misses: dict[str, str] = field(default_factory=dict)  # how it was raised and did not count
    causes: dict[str, str] = field(default_factory=dict)

    def miss_cause(self, finding_id: str) -> str:
        return NO_ANSWER if self.answer is None else self.causes[finding_id]


def mark(goldset: Goldset, case: Case, reply: Reply) -> Marks:
    answer = reply.answer if reply.state == "ok" else None
    if answer is None:
        reached = set[str]() if reply.knows_retrieval else None
        return Marks(None, False, {}, set(), [*case.expected_citations], [], [], [], reached)
    right_status = not case.expected_status or answer.status == case.expected_status
    matches, near_misses = match(goldset.manifest, case, answer, reply.judgements)
    surfaced = set()
    for finding in case.findings:
        if not (found := matches[finding.id]):
            continue
        if not right_status:
            near_misses[finding.id] = f"It was raised, but under the status {answer.status!r}."
        elif why := beyond_depth(goldset.manifest.depth, finding, answer, found):
            near_misses[finding.id] = why
        else:
            surfaced.add(finding.id)
    chosen = [set(ids) for ids in (reply.supplied, answer.retrieved) if ids is not None]
    limits = chosen if goldset.corpus is None else [*chosen, goldset.passages(case).keys()]
    welcome = {*case.expected_citations, *case.acceptable_citations}
    known = reply.knows_retrieval or answer.retrieved is not None
    reached = {id for id in welcome if all(id in each for each in limits)} if known else None
    return Marks(
        answer=answer,
        right_status=right_status,
        matches=matches,
        surfaced=surfaced,
        uncited=[id for id in case.expected_citations if id not in answer.cited],
        unsupplied=[id for id in answer.cited if any(id not in each for each in limits)],
        known_wrong=[id for id in answer.cited if id in case.known_wrong_citations],
        extra=[id for id in answer.cited if id not in welcome],
        reached=reached,
        near_misses=near_misses,
        causes={f.id: _cause(case, f, reached, bool(chosen)) for f in case.findings if f.id not in surfaced},
    )


def _cause(case: Case, finding: Finding, reached: set[str] | None, retrieves: bool) -> str:
    if reached is None:
        return UNKNOWN
    if not retrieves:  # The model had everything.
        return NOT_USED
    if finding.citations:
        return NOT_RETRIEVED if reached.isdisjoint(finding.citations) else NOT_USED
    # Which of the case's passages this finding needs is not labelled, so they must all tell one story.
    fates = {NOT_USED if id in reached else NOT_RETRIEVED for id in case.expected_citations}
    return fates.pop() if len(fates) == 1 else UNKNOWN
