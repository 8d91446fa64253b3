"""One case of a run: what was sent, each distinct answer, and how it was marked."""

from dataclasses import dataclass, replace
from typing import Any

from pytest_auditevals.gate.reconcile import RecordedTrial, Result, reconcile
from pytest_auditevals.goldset.model import Finding
from pytest_auditevals.record.one_case import OneCase
from pytest_auditevals.schema.events import Answered
from pytest_auditevals.schema.outcomes import Outcome
from pytest_auditevals.schema.reasons import Reason
from pytest_auditevals.scoring.checks import explain_with_closest, rules_in_words, why_missed
from pytest_auditevals.scoring.showing import answer_lines


@dataclass(frozen=True)
class ExpectedFinding:
    finding_id: str
    failure_type: str
    description: str
    rules: list[str]


@dataclass(frozen=True)
class MarkedFinding:
    finding_id: str
    found: bool
    issues: list[int]  # from 1: those that raised it, or else the closest
    reason: Reason | None  # the rule that was failed
    explanation: str


@dataclass(frozen=True)
class DistinctAnswer:
    repeats: list[int]
    outcome: Outcome
    output: Any
    lines: list[str]
    steps: list[Any]
    findings: list[MarkedFinding]
    messages: list[str]  # what else went wrong


@dataclass(frozen=True)
class ShownCase:
    goldset: str
    system: str
    case_id: str
    question: str
    text: str
    expected_status: str
    expected_citations: list[str]
    expected_findings: list[ExpectedFinding]
    tags: dict[str, str]
    sent: list[Any]  # each distinct request, as it was sent
    recorded_in: list[str]  # or else the rows that the answers were read from
    answers: list[DistinctAnswer]  # the worst first
    unasked: list[int]  # repeats
    edit: str = ""  # of a plant, in words
    draft: bool = False  # It has no labels, so an answer's `pass` says only that it was usable.


def shown_cases(run: OneCase) -> list[ShownCase]:
    """One for each goldset and system that has the case."""
    return [replace(_shown(run, result), draft=run.header.options.draft) for result in reconcile(run)]


def _shown(run: OneCase, result: Result) -> ShownCase:
    plan, case = result.plan, result.trials[0].case if result.trials else result.unasked[0][0]
    attempts = [
        each for each in run.attempts() if each.trial[:2] == (plan.goldset, plan.system) and not each.judge
    ]
    attempts = sorted(attempts, key=lambda each: each.trial.repeat)
    recorded = plan.config is not None and plan.config.spec.is_recorded
    requests = dict.fromkeys(each.request for each in attempts if each.request and not recorded)
    answers: dict[str, DistinctAnswer] = {}
    for trial in result.trials:
        answer = _answer(trial)
        answers.setdefault(repr(answer), answer).repeats.append(trial.repeat)
    return ShownCase(
        plan.goldset,
        plan.system,
        case.id,
        case.question,
        case.text,
        case.expected_status,
        [*case.expected_citations],
        [ExpectedFinding(f.id, f.failure_type, f.title, rules_in_words(f)) for f in case.findings],
        tags={name: value for name, value in case.tags.items() if value},
        sent=[run.request(name).body for name in requests],
        recorded_in=[each.source for each in attempts if isinstance(each, Answered) and each.source],
        answers=sorted(answers.values(), key=lambda each: (-each.outcome.badness, -len(each.repeats))),
        unasked=[repeat for _, repeat in result.unasked],
        edit=f"{case.edit.original.strip()!r} became {case.edit.replacement!r}" if case.edit else "",
    )


def _answer(trial: RecordedTrial) -> DistinctAnswer:
    reply, misses = trial.reply, (miss for check in trial.checks for miss in check.misses)
    of_findings = {miss.message for miss in misses if "recall" in miss.metrics}
    return DistinctAnswer(
        [],
        trial.outcome,
        reply.output,
        answer_lines(reply),
        reply.steps,
        [_marked(finding, trial) for finding in trial.case.findings],
        [message for message in trial.messages if message not in of_findings],
    )


def _marked(finding: Finding, trial: RecordedTrial) -> MarkedFinding:
    marks, id = trial.marks, finding.id
    if id in marks.surfaced:
        return MarkedFinding(id, True, [index + 1 for index in marks.matches[id]], None, "")
    closest = marks.closest.get(id)
    issues, reason = ([closest.issue + 1], closest.reason) if closest else ([], why_missed(finding, marks))
    return MarkedFinding(id, False, issues, reason, explain_with_closest(finding, marks))
