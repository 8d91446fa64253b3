"""The screens that an expert reviews, one thing on each, and the queue that orders them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from pytest_auditevals.files.hashing import sha256
from pytest_auditevals.gate.reconcile import RecordedTrial, Result
from pytest_auditevals.goldset.labels import severity_rank
from pytest_auditevals.goldset.manifest import fold
from pytest_auditevals.goldset.model import Case, Finding
from pytest_auditevals.grouping import grouped
from pytest_auditevals.reviews.drafts import Draft, draft_hash, drafts_of
from pytest_auditevals.reviews.sampling import to_label
from pytest_auditevals.reviews.suspects import suspect_labels
from pytest_auditevals.schema.answer import Issue
from pytest_auditevals.schema.events import Reply
from pytest_auditevals.schema.outcomes import Outcome
from pytest_auditevals.scoring.judging import Question

Kind = Literal["finding", "issue", "case", "question", "draft"]
# The least sample of passed findings, or half as many as there are disagreements. Clean cases are drawn
# apart, or they would crowd out the findings, on which recall as reviewed rests.
_PASSES = 20


@dataclass(slots=True)
class Screen:
    """An expected `finding`, a raised `issue`, a `case`'s whole answer, a judge's `question`, a `draft`."""

    key: str  # The same in every run, whatever the order of rows.
    kind: Kind
    result: Result
    case: Case
    answer_hash: str
    # The repeats that missed the finding, raised the issue, got the case wrong, or led to the question.
    repeats: list[int]
    # Model and answer key disagree, or the judge said no. Always false in a blind queue.
    disputed: bool
    finding: Finding | None = None  # also that of a `describes` question
    issue: Issue | None = None
    question: Question | None = None
    draft: Draft | None = None
    chance: float = 1.0  # that a screen like this one had of being sampled
    sampled: bool = True  # Whether it is in the queue. The rest can still be opened and reviewed.
    suspect: bool = False  # Most of the run's systems agree against this case's labels.


def screens(results: Iterable[Result], *, blind: bool = False) -> list[Screen]:
    """The review queue in its order, then the screens that were not sampled, then the judges' questions.

    Blind screens are made from the answers alone: one for each kind of answer to a case, and each issue.
    """
    answers, asked, by_goldset = list[Screen](), dict[str, Screen](), defaultdict(list)
    for result in results:
        own = [screen for trials in result.by_case.values() for screen in _of_case(result, trials, blind)]
        if not blind:
            drawn = max(_PASSES, sum(screen.disputed and screen.sampled for screen in own) // 2)
            _sample(findings := [each for each in own if each.kind == "finding"], drawn)
            _sample([each for each in own if each.kind == "case"], _PASSES // 2 if findings else drawn)
        answers += own
        by_goldset[result.plan.goldset].append(result)
        for screen in _questions(result, blind):
            asked.setdefault(screen.key, screen)
    _mark_suspects(answers, by_goldset)
    sittings = {goldset: to_label(of_goldset) for goldset, of_goldset in by_goldset.items()}
    for screen in asked.values():
        screen.sampled = screen.answer_hash in sittings[screen.result.plan.goldset]
    # Keys are hashes, so their order says nothing of the judge's replies.
    labelling = sorted(asked.values(), key=lambda screen: (not screen.sampled, screen.key))
    return (sorted(answers, key=_blind_order) if blind else _queue(answers)) + labelling


def draft_screens(results: Iterable[Result]) -> list[Screen]:
    """One for each case, however many systems answered it."""
    return [
        Screen(
            _hash(d.result.plan.goldset, d.case.id, "draft"),
            "draft",
            d.result,
            d.case,
            draft_hash(d.case),
            [],
            d.differs,
            draft=d,
        )
        for d in drafts_of(results)
    ]


def answer_hash(trials: list[RecordedTrial]) -> str:
    """Of what one case asked and the distinct answers that it got. No label or score goes into it."""
    case, distinct = trials[0].case, sorted({_said(trial.reply) for trial in trials})
    return _hash(_text_hash(case.text), case.question, *distinct)


def _said(reply: Reply) -> str:
    if (answer := reply.answer) is None:
        return ascii((reply.state, str(reply.cause), reply.output))
    issues = [(issue.text, issue.citations, issue.position) for issue in answer.issues]
    return ascii((answer.status, issues, answer.citations, answer.rationale))


_text_hash = lru_cache(maxsize=64)(sha256)


def _hash(*parts: str) -> str:
    return sha256("\0".join(parts))[:16]


def _of_case(result: Result, trials: list[RecordedTrial], blind: bool) -> Iterator[Screen]:
    case, shown, plan = trials[0].case, answer_hash(trials), result.plan

    def screen(kind: Kind, subject: str, repeats: list[int]) -> Screen:
        key = _hash(plan.goldset, plan.system, case.id, kind, subject)
        return Screen(key, kind, result, case, shown, repeats, bool(repeats) and not blind)

    # An error is nothing that the model did, so it is nothing for an expert to rule on.
    answered = [trial for trial in trials if trial.outcome is not Outcome.ERROR]
    if blind:
        # One verdict cannot be about answers that contradict each other.
        kinds = grouped(trials, lambda trial: _gist(trial.reply))
        for gist, alike in kinds.items():
            repeats = [trial.repeat for trial in alike]
            yield screen("case", gist, repeats) if len(kinds) > 1 else screen("case", "", [])
        if result.goldset.manifest.verbatim:
            return  # Its issues are the lines that were said, and no claims to judge one by one.
    else:
        for finding in case.findings:
            made = screen(
                "finding", finding.id, [t.repeat for t in answered if finding.id not in t.marks.surfaced]
            )
            made.finding, made.sampled = finding, bool(answered)
            yield made
        wrong = [trial for trial in answered if differs_from_key(trial)]
        # Only where the screen of a missed finding does not already show all that went wrong.
        if not case.findings or any(len(trial.marks.surfaced) == len(case.findings) for trial in wrong):
            made = screen("case", "", [trial.repeat for trial in wrong])
            made.sampled = bool(answered)
            yield made
    raised: dict[str, Screen] = {}
    for trial in trials:
        answer = trial.reply.answer if blind else trial.answer
        matched = () if blind else {index for found in trial.marks.matches.values() for index in found}
        for index, issue in enumerate(answer.issues if answer else ()):
            if index in matched:
                continue
            if (wording := fold(issue)) not in raised:
                raised[wording] = screen("issue", wording, [trial.repeat])
                raised[wording].issue = issue
                # Most paragraphs of prose claim nothing, and would bury the findings in the queue.
                raised[wording].sampled = blind or trial.marks.status != ""
            elif raised[wording].repeats[-1] != trial.repeat:
                raised[wording].repeats.append(trial.repeat)
    yield from raised.values()


def _gist(reply: Reply) -> str:
    return ascii((reply.answer.status, bool(reply.answer.issues)) if reply.answer else reply.state)


def differs_from_key(trial: RecordedTrial) -> bool:
    """Also in what the tests happened not to assert."""
    marks = trial.marks
    wrong_status = marks.answered and not marks.right_status
    missed = len(marks.surfaced) < len(trial.case.findings)
    return bool(
        trial.outcome is not Outcome.PASS or wrong_status or missed or marks.known_wrong or marks.unsupplied
    )


def _questions(result: Result, blind: bool) -> Iterator[Screen]:
    for trial, question, upheld in result.judged_questions():
        case, describes = trial.case, question.kind == "describes"
        # A finding's description is part of the answer key.
        if not (blind and describes):
            yield Screen(
                _hash(result.plan.goldset, "question", question.key),
                "question",
                result,
                case,
                answer_hash=question.key,
                repeats=[trial.repeat],
                disputed=not blind and not upheld,
                finding=case.finding(question.subject) if describes else None,
                question=question,
            )


def _mark_suspects(found: list[Screen], by_goldset: Mapping[str, list[Result]]) -> None:
    """Only disagreements, of which a blind queue has none."""
    suspects = {(each.goldset, each.case_id) for own in by_goldset.values() for each in suspect_labels(own)}
    for screen in found if suspects else ():
        screen.suspect = screen.disputed and (screen.result.plan.goldset, screen.case.id) in suspects


def _sample(stratum: list[Screen], most: int) -> None:
    """Keep every disagreement, and a draw of the passes that is the same until the labels change."""
    passes = [each for each in stratum if each.sampled and not each.disputed]
    # Every system draws in the same order, so that their samples fall on the same cases.
    passes.sort(key=lambda s: _hash(s.result.plan.goldset_hash, s.case.id, s.finding.id if s.finding else ""))
    drawn = min(len(passes), most)
    for rank, screen in enumerate(passes):
        screen.chance, screen.sampled = float(f"{drawn / len(passes):.6g}"), rank < drawn


def _queue(found: list[Screen]) -> list[Screen]:
    """A goldset at a time, so that the reader stays in one kind of work. The most urgent one opens it all."""
    ranked = sorted((each for each in found if each.sampled), key=_urgency)
    by_goldset = grouped(ranked, lambda screen: screen.result.plan.goldset)
    queue = [screen for own in by_goldset.values() for screen in _mixed(own)]
    return queue + [each for each in found if not each.sampled]


def _mixed(ranked: list[Screen]) -> list[Screen]:
    """The disagreements in their order, with a pass after every second one, or as far apart as they last."""
    disputed = [each for each in ranked if each.disputed]
    passes = sorted((each for each in ranked if not each.disputed), key=lambda screen: screen.key)
    gap = max(2, len(disputed) / max(1, len(passes)))
    places = [*enumerate(disputed, 1), *((rank * gap, each) for rank, each in enumerate(passes, 1))]
    return [screen for _, screen in sorted(places, key=lambda place: place[0])]


def _urgency(screen: Screen) -> tuple[bool, bool, int, float, bool, float, str, str]:
    goldset, finding = screen.result.goldset, screen.finding
    rank = severity_rank(
        screen.case.finding_tags[finding.id]["severity"] if finding else "", goldset.manifest
    )
    cost = goldset.cost(finding.failure_type) if finding else 0
    share = len(screen.repeats) / len(screen.result.by_case[screen.case.id])
    is_issue = screen.kind == "issue"
    return not screen.disputed, not screen.suspect, rank, -cost, is_issue, -share, screen.case.id, screen.key


def _blind_order(screen: Screen) -> tuple[str, str, bool, int, str]:
    """Cases are shuffled, since rows are often sorted by their labels. A case's screens stay together."""
    goldset = screen.result.plan.goldset
    return goldset, _hash(screen.case.id), screen.kind == "issue", -len(screen.repeats), screen.key
