"""Holding an answer against its case's labels. The marks go on record, so a run is marked once."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from itertools import filterfalse

from pytest_auditevals.goldset.model import Case, Finding, Goldset
from pytest_auditevals.goldset.quotes import find_quote
from pytest_auditevals.schema.answer import Answer
from pytest_auditevals.schema.events import Reply
from pytest_auditevals.schema.marks import Closest, Marks, Referral
from pytest_auditevals.schema.outcomes import MissCause
from pytest_auditevals.schema.reasons import Why
from pytest_auditevals.scoring.denials import complaint
from pytest_auditevals.scoring.judging import claims, describes, pair_key
from pytest_auditevals.scoring.matching import Issues, beyond_depth
from pytest_auditevals.scoring.words import likeness

# Raise this with any change that could mark an answer differently. `verify` marks a run's answers again
# only under the rules that it had.
RULES_VERSION = 4
_OUT_OF_BOUNDS = (Why.TOO_LONG, Why.NO_POSITION, Why.TOO_LATE)


def marks_of(case: Case, reply: Reply) -> Marks:
    return reply.marks or unanswered(case, knows_retrieval=reply.knows_retrieval)


def unanswered(case: Case, *, knows_retrieval: bool) -> Marks:
    return Marks(uncited=case.expected_citations, reached=frozenset() if knows_retrieval else None)


def raising(issues: Issues, finding: Finding, judgements: dict[str, bool]) -> list[int]:
    """The indexes of the issues that meet every rule."""
    found, said = issues.eligible(finding), issues.answer.issues
    if not finding.judge:
        return found
    return [
        index
        for index in found
        if judgements.get(pair_key(finding, said[index]))
        or (judgements.get(describes(finding, said[index]).key) and issues.tells_apart(finding, index))
    ]


def mark(goldset: Goldset, case: Case, reply: Reply, *, explain: bool = True) -> Marks | None:
    """`explain` seeks the issue that came closest to each missed finding, on which no figure rests."""
    if reply.state != "ok" or (answer := reply.answer) is None:
        return None
    right_status = answer.is_prose or case.expected_status in ("", answer.status)
    issues = Issues(goldset, case, answer)
    matches = {f.id: found for f in case.findings if (found := raising(issues, f, reply.judgements))}
    matched = {index for found in matches.values() for index in found}
    surfaced, closest, near_misses = set(), {}, {}
    for finding in case.findings:
        if found := matches.get(finding.id, []):
            too_deep = beyond_depth(goldset.manifest.depth, finding, answer, found)
            if why := too_deep if right_status else Why.WRONG_STATUS(status=answer.status):
                closest[finding.id], near_misses[finding.id] = Closest(found[0], why), why
            else:
                surfaced.add(finding.id)
        elif explain and (nearest := issues.closest(finding, matched)):
            closest[finding.id] = nearest
            # A judge was not asked about such an issue, so it may be about anything.
            if nearest.reason.code in _OUT_OF_BOUNDS and not finding.judge:
                near_misses[finding.id] = nearest.reason
    cited, welcome = answer.cited, {*case.expected_citations, *case.acceptable_citations}
    chosen = [ids for ids in (reply.supplied, answer.retrieved) if ids is not None]
    supplied = welcome.union(cited).intersection(*chosen)
    if goldset.corpus is not None:
        supplied = goldset.passages(case).keys() & supplied
    known = reply.knows_retrieval or answer.retrieved is not None
    reached = frozenset(welcome & supplied) if known else None
    marks = Marks(
        status=answer.status,
        right_status=right_status,
        matches=matches,
        surfaced=frozenset(surfaced),
        near_misses=near_misses,
        closest=closest,
        quotes={i: find_quote(x.quote, case.text) for i, x in enumerate(answer.issues) if x.quote.strip()},
        causes={f.id: _cause(case, f, reached, bool(chosen)) for f in case.findings if f.id not in surfaced},
        true_issues=_true_issues(matches),
        false_issues=_false_issues(answer, matched, goldset.manifest.language),
        cited=tuple(cited),
        uncited=_without(case.expected_citations, cited),
        unsupplied=_without(cited, supplied),
        known_wrong=tuple(filter(case.known_wrong_citations.__contains__, cited)),
        extra=_without(cited, welcome),
        reached=reached,
    )
    return _with_rulings(marks, goldset, case, issues, reply.judgements) if goldset.judges else marks


def _with_rulings(
    marks: Marks, goldset: Goldset, case: Case, issues: Issues, judgements: dict[str, bool]
) -> Marks:
    """With what the judges were asked, and what the citation judge upheld."""
    checked = [*claims(goldset, case, issues.answer)]
    upheld = [(id, bool(question and judgements.get(question.key))) for id, question in checked]
    asked = (question for _, question in checked if question and question.key in judgements)
    referrals = [*_referrals(issues, case), *(Referral(q.kind, q.judge, q.subject, q.claim) for q in asked)]
    return replace(
        marks,
        supported=tuple(id for id, yes in upheld if yes),
        unsupported=tuple(id for id, yes in upheld if not yes),
        referrals=tuple(referrals),
    )


def _without(ids: Iterable[str], others: Container[str]) -> tuple[str, ...]:
    return tuple(filterfalse(others.__contains__, ids))


def _referrals(issues: Issues, case: Case) -> Iterator[Referral]:
    """The order spares an expert reading, and says nothing of the judge's view."""
    for finding in case.findings:
        if finding.judge and (found := issues.eligible(finding)):
            found.sort(key=lambda index: -likeness(finding.description, issues.answer.issues[index].text))
            yield Referral("describes", finding.judge, finding.id, issues=tuple(found))


def _false_issues(answer: Answer, matched: set[int], language: str) -> int:
    """Prose has no status with which to say that all is well, so saying it is no false alarm."""
    if not answer.is_prose:
        return len(answer.issues) - len(matched)
    others = (issue for index, issue in enumerate(answer.issues) if index not in matched)
    return sum(bool(complaint(issue.text, language)) for issue in others)


def _true_issues(matches: dict[str, list[int]]) -> int:
    """A finding makes one issue true. Saying it again in other words must not dilute invented ones."""
    credited: set[int] = set()
    for found in sorted(matches.values(), key=len):
        credited.add(next(filterfalse(credited.__contains__, found), found[0]))
    return len(credited)


def _cause(case: Case, finding: Finding, reached: frozenset[str] | None, retrieves: bool) -> MissCause:
    if reached is None:
        return MissCause.UNKNOWN
    if not retrieves:  # The model had everything.
        return MissCause.NOT_USED
    if finding.citations:
        return MissCause.NOT_RETRIEVED if reached.isdisjoint(finding.citations) else MissCause.NOT_USED
    # Which of the case's passages this finding needs is not labelled, so they must all tell one story.
    fates = {MissCause.NOT_USED if c in reached else MissCause.NOT_RETRIEVED for c in case.expected_citations}
    return fates.pop() if len(fates) == 1 else MissCause.UNKNOWN
