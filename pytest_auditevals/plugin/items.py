"""Running one item: how it ended, for pytest's report and for the record."""

import inspect
import shlex
import traceback
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import pytest

from pytest_auditevals.files.text import printable
from pytest_auditevals.plugin.collection import Collection, find_slot, name_of_test
from pytest_auditevals.plugin.link import Link
from pytest_auditevals.plugin.own_system import OwnSystem
from pytest_auditevals.plugin.scored_fixture import Scored
from pytest_auditevals.plugin.trial_fixture import Ended, GoldsetFacts, State, Trial
from pytest_auditevals.schema.bars import Bar
from pytest_auditevals.schema.codec import encode
from pytest_auditevals.schema.events import Execution, ScoredExecution
from pytest_auditevals.schema.marks import Check, Miss
from pytest_auditevals.schema.messages import Turn
from pytest_auditevals.schema.outcomes import Cause, Outcome, TrialId
from pytest_auditevals.scoring.showing import answer_lines, shortened
from pytest_auditevals.scoring.tolerance import tolerance
from pytest_auditevals.systems.secrets import redact
from pytest_auditevals.wording import UNASKED

_STATE = pytest.StashKey[State]()
_CALLED = pytest.StashKey[bool]()
_UNASKED = pytest.StashKey[bool]()
_SCORED = pytest.StashKey[Scored]()
# Who calls `pytest.fail` for a test that could not end: at its time-out, or if it is async with no plugin.
_FAILED_BY = {"pytest_timeout": Cause.TIME_OUT, "_pytest.python": Cause.NEVER_RUN}
_NO_ASSERTION = "call trial.assert_status(), or another assertion that this goldset's labels can fail"


class Items:
    def __init__(self, collection: Collection, ask: Link) -> None:
        project = collection.project
        self._collection, self._ask = collection, ask
        timeout = project.config.getini("audit_timeout")
        self._own = OwnSystem(ask, project.root, project.systems_path.parent, timeout)
        self._facts: dict[str, GoldsetFacts] = {}

    def open_trial(self, item: pytest.Item) -> Trial:
        suite = self._collection.slot_of(item).target.suite
        if suite.path not in self._facts:
            replaying = bool(item.config.getoption("audit_replay"))
            self._facts[suite.path] = GoldsetFacts(suite.scope, replaying=replaying)
        return Trial(self._state(item), self._own, self._facts[suite.path])

    def _state(self, item: pytest.Item) -> State:
        if _STATE not in item.stash:
            slot = self._collection.slot_of(item)
            system = slot.target.system or name_of_test(item)
            item.stash[_STATE] = State(
                slot,
                TrialId(slot.target.suite.goldset.name, system, slot.case.id, slot.repeat),
                self._collection.project.options.draft,
            )
        return item.stash[_STATE]

    def open_scored(self, item: pytest.Item) -> Scored:
        if not item.get_closest_marker("scored"):
            pytest.fail("The fixture scored needs @pytest.mark.scored on the test.", pytrace=False)
        item.stash[_SCORED] = Scored(self._collection.project.root)
        return item.stash[_SCORED]

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if item.nodeid in self._collection.skipped:  # No answer is coming, whatever its condition says now.
            pytest.skip("its skip marker held when it was collected")
        if self._collection.in_rounds and find_slot(item):  # Before any fixture is set up for it.
            reply = self._ask(Turn(trial=self._state(item).id)).reply
            if reply and reply.cause == Cause.UNASKED:
                item.stash[_UNASKED] = True
                pytest.skip(UNASKED)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: Any) -> None:
        """A draft's test is run only if it has to call the system itself."""
        if self._collection.project.options.draft and (slot := find_slot(pyfuncitem)) and slot.target.system:
            _ = pyfuncitem.funcargs["trial"].output

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, object]:
        try:
            return (yield)
        except Ended:
            return None  # Its report is written below. A traceback would take longer than the trial.
        finally:
            item.stash[_CALLED] = True  # Subtests make reports too, but before this.

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # Outermost, so that xfail cannot undo it.
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if item.stash.get(_CALLED, False):
            item.stash[_CALLED], raised = False, call.excinfo and call.excinfo.value
            if find_slot(item):
                self._conclude(item, self._state(item), raised, report)
            elif item.get_closest_marker("scored"):
                _conclude_scored(item.stash.get(_SCORED, None), raised, report)
        elif call.when == "setup" and item.stash.get(_UNASKED, False):
            vars(report).update(
                auditevals=encode(Execution(Outcome.ERROR, Cause.UNASKED)), auditevals_unasked=True
            )
        elif call.when == "setup" and call.excinfo and isinstance(call.excinfo.value, Ended):
            self._conclude(item, self._state(item), None, report)  # A fixture read the answer.
        elif call.when == "teardown" and _STATE in item.stash:
            del item.stash[_STATE]  # A rerun starts afresh.
        _blank(report)
        return report

    def _conclude(self, item: pytest.Item, state: State, raised: BaseException | None, report: Any) -> None:
        state.closed = True
        if item.config.getoption("htmlpath", None):
            from pytest_auditevals.plugin.pytest_html import attach_answer

            attach_answer(item.config, report, state.reply)
        ended = _execution(state, raised)
        outcome, cause, detail = ended.outcome, ended.cause, ended.detail
        if outcome is Outcome.INVALID and state.cut_short:
            named = _mentions(getattr(item, "function", None), "assert_zero_miss")
            ended.cut_short = {"before_zero_miss": named}
        report.auditevals = encode(ended)
        if outcome is Outcome.PASS:
            report.auditevals_drafted = state.of_a_draft
            return
        misses = list(dict.fromkeys(m.message for c in ended.checks if c.name != "assert" for m in c.misses))
        lines = [f"{outcome.capitalize()} ({cause}){': ' + detail if detail else ''}"] if cause else misses
        text = printable("\n".join(lines))
        vars(report).pop("wasxfail", None)
        if bars := self._tolerating(state, ended):
            names = ", ".join(dict.fromkeys(repr(bar.title) for bar in bars))
            report.outcome, report.longrepr, report.auditevals_tolerated = "skipped", text, outcome.value
            report.wasxfail = f"{' '.join(text.splitlines())} Counted by: {printable(names)}."
        elif raised and report.longrepr and not isinstance(report.longrepr, tuple):
            report.outcome = "failed"
            report.sections += [("Also missed", text)] if misses and not cause else []
            report.sections += [("Answer", answer)] if (answer := _answer(state)) else []
        else:
            report.outcome, report.longrepr = "failed", "\n".join(filter(None, [text, _answer(state)]))
        if cause in (Cause.USAGE, Cause.STOPPED):
            item.session.shouldfail = printable(f"auditevals stopped the run: {detail}")

    def _tolerating(self, state: State, ended: Execution) -> list[Bar]:
        if self._collection.partial or state.reply is None:
            return []
        suite = state.slot.target.suite
        return tolerance(suite.goldset, suite.bars.of(state.id.system), state.slot.case, state.reply, ended)


def _blank(report: pytest.TestReport) -> None:
    """Here, since this process may be the only one that has seen the key. Other plugins write it to files."""
    if isinstance(report.longrepr, tuple):
        report.longrepr = (*report.longrepr[:2], redact.log(report.longrepr[2]))
    elif report.longrepr and (clean := redact.log(text := report.longreprtext)) != text:
        report.longrepr = clean
    report.sections = [(title, redact.log(content)) for title, content in report.sections]
    report.user_properties = [
        (name, redact(value) if isinstance(value, str) else value) for name, value in report.user_properties
    ]
    for name in vars(report).keys() & {"wasxfail", "auditevals"}:
        setattr(report, name, redact(getattr(report, name)))


def _answer(state: State) -> str:
    if not (lines := answer_lines(state.reply) if state.reply else []):
        return ""
    command = shlex.join(["auditevals", "show", "latest", state.id.case_id])
    return printable("\n  ".join([f"The answer (`{command}` has the rest):", *shortened(lines, 30)]))


def _mentions(function: Any, name: str) -> bool:
    return name in getattr(getattr(inspect.unwrap(function), "__code__", None), "co_names", ())


def _conclude_scored(scored: Scored | None, raised: BaseException | None, report: Any) -> None:
    ended = scored.measured if scored else ScoredExecution(Outcome.PASS)
    own = _raised(raised)
    if own.outcome is Outcome.PASS and not ended.inputs:
        own = Execution(
            Outcome.ERROR, "nothing measured", "call scored.alerts, scored.scores or scored.leakage"
        )
        report.outcome, report.longrepr = "failed", f"Error ({own.cause}): {own.detail}"
    report.auditevals = encode(replace(ended, outcome=own.outcome, cause=own.cause, detail=own.detail))


def _raised(raised: BaseException | None) -> Execution:
    """What the test's own code says."""
    if raised is None:
        return Execution(Outcome.PASS)
    said = redact.log(str(raised).strip())[:500]
    if isinstance(raised, pytest.skip.Exception | pytest.xfail.Exception):
        return Execution(Outcome.ERROR, "skipped", said)
    if isinstance(raised, pytest.fail.Exception):
        modules = [frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(raised.__traceback__)]
        caller = next(name for name in reversed(modules) if name != pytest.fail.__module__)
        if caller in _FAILED_BY:
            return Execution(Outcome.ERROR, _FAILED_BY[caller], said)
    if isinstance(raised, AssertionError | pytest.fail.Exception):
        return Execution(Outcome.MISS, "", f"The test's own assertion failed: {said}")
    return Execution(Outcome.ERROR, "test crashed", f"{type(raised).__name__}: {said}")


def _execution(state: State, raised: BaseException | None) -> Execution:
    reply, own, checks = state.reply, _raised(raised), tuple(state.checks)
    if state.misuse:
        return Execution(Outcome.ERROR, Cause.USAGE, state.misuse, checks)
    if reply and reply.state == "error":
        return Execution(Outcome.ERROR, reply.cause, reply.detail, checks)
    if own.outcome is Outcome.ERROR:
        return replace(own, checks=checks)
    if own.outcome is Outcome.MISS:
        checks += (Check("assert", {}, (Miss(own.detail),)),)
    if reply and (reply.state == "invalid" or state.unusable):
        return Execution(Outcome.INVALID, reply.cause, reply.detail, checks)
    if not (checks or (reply and state.of_a_draft)):
        return Execution(Outcome.ERROR, "no assertion", _NO_ASSERTION)
    return Execution(Outcome.MISS if any(check.misses for check in checks) else Outcome.PASS, checks=checks)
