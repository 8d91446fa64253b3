"""The record, reconciled with the plan: every planned trial once, with its outcome and observations."""

import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pytest_auditevals.files.writing import read_log
from pytest_auditevals.gate.bars import Bars, tolerating_bars, trial_observations
from pytest_auditevals.goldset.model import Case, Goldset
from pytest_auditevals.record.header import ResultPlan
from pytest_auditevals.record.run import REPLIES, Run
from pytest_auditevals.scoring.checks import Check, check_findings
from pytest_auditevals.scoring.marks import Marks, mark
from pytest_auditevals.scoring.observations import Observation, observe
from pytest_auditevals.systems.reply import Reply, TrialId

OUTCOMES = ("pass", "miss", "invalid", "error")  # best first
NEVER_RUN = Reply("error", "never run")


@dataclass(slots=True)
class Trial:
    case: Case
    repeat: int
    outcome: str
    cause: str  # of an `invalid` or an `error`
    detail: str
    reply: Reply  # It may hold an answer that does not count, as when the test crashed.
    marks: Marks
    checks: list[Check]
    observations: list[Observation]
    tolerated: bool

    @property
    def messages(self) -> list[str]:
        """What went wrong, in words."""
        if self.cause:
            return [f"{self.cause}: {self.detail}" if self.detail else self.cause]
        return list(dict.fromkeys(miss.message for check in self.checks for miss in check.misses))


@dataclass
class Result:
    """One goldset against one system."""

    plan: ResultPlan
    goldset: Goldset
    bars: Bars
    trials: list[Trial]

    @cached_property
    def by_case(self) -> dict[str, list[Trial]]:
        by_case = defaultdict(list)
        for trial in self.trials:
            by_case[trial.case.id].append(trial)
        return dict(by_case)

    @cached_property
    def zero_miss_checks(self) -> list[Check]:
        """One for each filter that the tests gave `assert_zero_miss`."""
        called = (
            check for trial in self.trials for check in trial.checks if check.name == "assert_zero_miss"
        )
        return list({check.title: check for check in called}.values())


class _Execution(NamedTuple):
    """A line of results.jsonl, in a fraction of the memory."""

    item: str
    test: str
    current: bool  # of the last sitting
    outcome: str
    cause: str
    detail: str
    checks: tuple[Check, ...]
    cut_short: dict[str, bool] | None


def score_run(run: Run) -> list[Result]:
    replies = {TrialId(*line["trial"]): Reply.from_data(line) for line in read_log(run.folder / REPLIES)}
    reported: defaultdict[TrialId, list[_Execution]] = defaultdict(list)
    shared: dict[str, tuple[Check, ...]] = {}  # Most trials have the very same checks.
    for line in run.results():
        current, outcome = line["sitting"] == len(run.header.sittings), sys.intern(line["outcome"])
        # Resuming is how an error is made good. It erases no miss.
        if current or outcome in ("miss", "invalid"):
            if (key := repr(checks := line.get("checks", ()))) not in shared:
                shared[key] = tuple(map(Check.from_data, checks))
            why = line.get("cause", ""), line.get("detail", "")
            execution = _Execution(
                line["item"], line["test"], current, outcome, *why, shared[key], line.get("cut_short")
            )
            reported[TrialId(*line["trial"])].append(execution)
    return [_score_result(run, plan, replies, reported) for plan in run.header.results]


def _score_result(
    run: Run,
    plan: ResultPlan,
    replies: dict[TrialId, Reply],
    reported: defaultdict[TrialId, list[_Execution]],
) -> Result:
    goldset = run.goldset(plan.snapshot)
    result = Result(plan, goldset, Bars.model_validate(plan.bars or {}), [])
    bars = result.bars.of(plan.system)
    planned = Counter(
        TrialId(plan.goldset, plan.system, case_id, repeat)
        for cases in (*plan.items.values(), *plan.skipped.values())
        for case_id in cases
        for repeat in cases[case_id]
    )
    order = {case.id: i for i, case in enumerate(goldset.cases)}
    ids = sorted(planned, key=lambda id: (order[id.case_id], id.repeat))
    read = {id: replies[id] for id in ids if id in replies}
    # A system that only has metrics of its own is not held to the built-in ones.
    has_answers = any(reply.answer for reply in read.values()) or any(
        case.expected_status or case.findings or case.expected_citations for case in goldset.cases
    )
    knows_retrieval = any(
        reply.knows_retrieval or (reply.answer and reply.answer.retrieved is not None)
        for reply in read.values()
    )
    no_answer = Reply("error", knows_retrieval=knows_retrieval)
    cut_short, shared = [], dict[tuple[Observation, ...], list[Observation]]()
    for id in ids:
        case, reply, executions = goldset.by_id[id.case_id], read.get(id, NEVER_RUN), reported.pop(id, [])
        lost = len({each.item for each in executions if each.current}) < planned[id]
        outcome, cause, detail = _outcome(reply, executions, lost)
        checks = _checks(executions)
        marks = mark(goldset, case, reply if outcome in ("pass", "miss") and reply.answer else no_answer)
        seen = trial_observations(goldset, bars, case, outcome, checks)
        if has_answers:
            seen += observe(goldset, case, marks, reply.judgements)
        seen = shared.setdefault(tuple(seen), seen)
        result.trials.append(
            Trial(case, id.repeat, outcome, cause, detail, reply, marks, checks, seen, False)
        )
        if ends := [each.cut_short["before_zero_miss"] for each in executions if each.cut_short]:
            cut_short.append((result.trials[-1], any(ends)))
    _hold_to_zero_miss(result, cut_short)
    for trial in result.trials:
        if trial.outcome in ("miss", "invalid") and not run.header.partial:
            invalid = trial.outcome == "invalid"
            trial.tolerated = bool(
                tolerating_bars(bars, trial.case, trial.checks, trial.observations, invalid=invalid)
            )
    return result


def _outcome(reply: Reply, executions: list[_Execution], lost: bool) -> tuple[str, str, str]:
    """The worst that the reply or any execution of any test says, with its cause and detail."""
    said = [(each.outcome, each.cause, each.detail) for each in executions]
    if reply.state != "ok":
        said.append((reply.state, reply.cause, reply.detail))
    if lost:
        said.append(("error", NEVER_RUN.cause, ""))
    return max(said, key=lambda each: OUTCOMES.index(each[0]))


def _checks(executions: list[_Execution]) -> list[Check]:
    """Each test's checks once, however often it ran, and every miss that any of its executions had."""
    by_test: dict[str, list[Check]] = {}
    for each in sorted(executions, key=lambda each: (-OUTCOMES.index(each.outcome), -len(each.checks))):
        kept = by_test.setdefault(each.test, [])
        kept += [
            c for c in each.checks if c not in kept and (c.misses or all(k.title != c.title for k in kept))
        ]
    return [check for checks in by_test.values() for check in checks]


def _hold_to_zero_miss(result: Result, cut_short: list[tuple[Trial, bool]]) -> None:
    """A test ends where it reads an invalid answer. An `assert_zero_miss` further down still holds.

    Other trials show what its filter is. If none reached one that the test's code names, all findings count.
    """
    seen = [check.arguments for check in result.zero_miss_checks] if cut_short else []
    for trial, named in cut_short:
        for where in seen or ([{}] if named else []):
            if (
                due := check_findings("assert_zero_miss", trial.case, trial.marks, where)
            ) not in trial.checks:
                trial.checks.append(due)
